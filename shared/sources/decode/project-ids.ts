import { isProjectNumber } from '../../core/scope.ts';
import { type Item, isItem, urlPart } from './fields.ts';

export type ProjectNames = [number: string, id: string];

const at = (value: unknown, key: string): unknown => (isItem(value) ? value[key] : undefined);
const textOf = (value: unknown): string =>
  typeof value === 'string' || typeof value === 'number' ? String(value) : '';

export function projectNames(number: unknown, id: unknown): ProjectNames[] {
  const names: ProjectNames = [textOf(number), textOf(id)];
  return isProjectNumber(names[0]) && names[1] !== '' && !isProjectNumber(names[1]) ? [names] : [];
}

/** A project of Resource Manager, as `gcloud projects list` or its v3 API gives it. */
export const isProject = (item: Item): boolean =>
  typeof item.projectId === 'string' && ('projectNumber' in item || /^projects\/\d+$/.test(textOf(item.name)));

/** The projects that a Google resource gives both by number and by id. */
export function projectNamesIn(item: Item): ProjectNames[] {
  const { fleet, shareSettings } = item;
  const sharers = at(shareSettings, 'projectMap');
  return [
    ...projectNames(item.projectNumber ?? urlPart(`/${textOf(item.name)}`, 'projects'), item.projectId),
    // The `id` of Compute Engine's project is not its number, but its default service account is named for that.
    ...projectNames(/^(\d+)-compute@/.exec(textOf(item.defaultServiceAccount))?.[1], item.name),
    ...projectNames(urlPart(textOf(at(fleet, 'membership')), 'projects'), at(fleet, 'project')),
    ...Object.entries(isItem(sharers) ? sharers : {}).flatMap(([key, one]) => projectNames(key, at(one, 'projectId'))),
  ];
}

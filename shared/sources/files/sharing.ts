import type { Gap } from '../../../schemas/scan.ts';
import { groupBy, unique } from '../../core/lists.ts';
import { isProjectNumber, projectScope } from '../../core/scope.ts';
import { listSome } from '../../core/words.ts';
import type { Contents } from './contents.ts';

const reservationsIn = (files: Contents[]) =>
  files.flatMap(({ decoded }) =>
    decoded.flatMap(({ place, chunk }) =>
      chunk.kind === 'reservation' ? chunk.rows.map((row) => ({ owner: place.project ?? '', row })) : [],
    ),
  );

/**
 * Compute Engine gives the projects that share a reservation by number, and clusters are known by their project's id.
 * Puts in the ids that any file gives, and gives a gap where a number that is left may be one of `projects`.
 */
export function nameSharers(files: Contents[], projects: string[]): Gap[] {
  const ids = new Map(files.flatMap(({ projectIds }) => [...projectIds]));
  const reservations = reservationsIn(files);
  for (const { row } of reservations) {
    const named = row.sharedWith.map((name) => (projects.includes(name) ? name : (ids.get(name) ?? name)));
    row.sharedWith = unique(named);
  }
  const numbered = new Set(ids.values());
  const open = unique(projects).filter((project) => project && !isProjectNumber(project) && !numbered.has(project));
  return [...groupBy(reservations, ({ owner }) => owner)].flatMap(([owner, own]) => {
    const guestsOf = ({ row }: (typeof own)[number]): string[] =>
      owner && row.sharedWith.some((name) => isProjectNumber(name) && !projects.includes(name))
        ? open.filter((project) => project !== owner && !row.sharedWith.includes(project))
        : [];
    const unsure = own.filter((one) => guestsOf(one).length > 0);
    if (unsure.length === 0) return [];
    const names = listSome(unique(unsure.map(({ row }) => row.name)));
    const guests = listSome(unique(unsure.flatMap(guestsOf)));
    const reason = `Reservations are shared by project number (${names}), and no file says whether ${guests} may use them, so nodes there that could move onto them are missed. Save gcloud projects list --format=json too.`;
    return { scope: projectScope(owner), reason };
  });
}

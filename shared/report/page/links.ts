import type { Finding, Subject } from '../../../schemas/finding.ts';
import { groupBy, keyOf } from '../../core/lists.ts';
import { clusterScope } from '../../core/scope.ts';
import { baseNameAmong } from '../../fleet/base-names.ts';
import { runsName } from '../../fleet/keys.ts';
import { type Content, html, type Markup } from './markup.ts';

type Named = Pick<Subject, 'kind' | 'name'> & Partial<Pick<Subject, 'namespace' | 'workloadKind'>>;

/** One key for a subject in a scope, and for all the workloads whose names have the form of its runs'. */
const subjectKey = (scope: string, { kind, namespace = '', workloadKind = '', name }: Named): string =>
  keyOf(scope, kind, namespace, workloadKind, kind === 'workload' ? runsName(workloadKind, name) : name);

/** Gives the findings on a subject, which for a workload are those on any of its runs. */
export function bySubject(findings: Finding[]): (scope: string, subject: Named) => Finding[] {
  const alike = groupBy(findings, ({ subject }) => subjectKey(clusterScope(subject), subject));
  const baseNames = new Set(findings.flatMap(({ subject }) => subject.baseName ?? []));
  return (scope, named) => {
    const baseName =
      named.kind === 'workload' ? baseNameAmong(baseNames, named.workloadKind ?? '', named.name) : undefined;
    return (alike.get(subjectKey(scope, named)) ?? []).filter(({ subject }) => subject.baseName === baseName);
  };
}

/** The way to a report's findings, of which the page may have only some. */
export interface Links {
  has(id: string): boolean;
  /** A link, or else the text with the command that shows the finding. */
  to(id: string, text: Content): Markup;
  /** The open findings on a subject, highest cost first. */
  on(scope: string, subject: Named): Finding[];
}

export function linksAmong(findings: Finding[], onPage: Finding[]): Links {
  const ids = new Set(onPage.map(({ id }) => id));
  return {
    has: (id) => ids.has(id),
    to: (id, text) =>
      ids.has(id)
        ? html`<a href="#${id}">${text}</a>`
        : html`${text} <span class="aside">(<code>chipwatch explain ${id}</code>)</span>`,
    on: bySubject(findings),
  };
}

/** A link to each finding, named by its rule. */
export const ruleLinks = (findings: Finding[], links: Links): Content =>
  findings.map(({ id, rule }, index) => [index > 0 && ', ', links.to(id, rule)]);

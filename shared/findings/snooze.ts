import type { StoredSnooze } from '../../schemas/alerts.ts';
import type { Metadata, Snooze, TrackedFinding } from '../../schemas/finding.ts';
import type { Renaming } from '../../schemas/scan.ts';
import { parseTime } from '../../schemas/time.ts';
import { placeOf } from '../core/scope.ts';
import { formatTime } from '../core/time.ts';
import { findingId } from '../fleet/about.ts';
import { matches } from '../fleet/match.ts';

export const SNOOZE_UNTIL = 'chipwatch.dev/snooze-until';

function annotatedSnooze({ annotations }: Metadata, finding: TrackedFinding, at: number): Snooze | null {
  const until = parseTime(annotations[SNOOZE_UNTIL] ?? '');
  const rule = annotations['chipwatch.dev/snooze-rules']?.split(',').map((name) => name.trim());
  if (until === null || until <= at || !matches({ rule }, finding)) return null;
  return {
    by: annotations['chipwatch.dev/snooze-by'] || 'an annotation',
    reason: annotations['chipwatch.dev/snooze-reason'] || 'no reason given',
    until: formatTime(until),
  };
}

/** The snooze in force: the command's, else the nearest annotation's. */
function snoozeOf(finding: TrackedFinding, stored: StoredSnooze | undefined, at: number): Snooze | null {
  if (stored && stored.until > at) return { by: stored.by, reason: stored.reason, until: formatTime(stored.until) };
  return finding.owners.map((owner) => annotatedSnooze(owner, finding, at)).find(Boolean) ?? null;
}

/** Whether a snooze names a finding as it would have been under an earlier name of its cluster. */
function namedBefore({ id, match, renamings = [] }: StoredSnooze, finding: TrackedFinding): boolean {
  const scopes = [finding.scope];
  for (const { from, to } of renamings.toReversed()) if (scopes.includes(to)) scopes.push(from);
  return scopes.slice(1).some((scope) => {
    const place = placeOf(scope);
    const subject = {
      ...finding.subject,
      ...place,
      ...(finding.subject.kind === 'cluster' && { name: place.cluster }),
    };
    return match ? matches(match, { ...finding, subject }) : findingId(finding.rule, { scope, subject }) === id;
  });
}

/** The findings with `snooze` set to the one in force at a time, from the snooze command or an annotation. */
export function withSnoozes(findings: TrackedFinding[], snoozes: StoredSnooze[], at: number): TrackedFinding[] {
  const inForce = snoozes.filter(({ until }) => until > at);
  const byId = new Map(inForce.map((snooze) => [snooze.id, snooze]));
  const others = inForce.filter(({ match, renamings }) => match || renamings).sort((a, b) => b.until - a.until);
  return findings.map((finding) => {
    const stored =
      byId.get(finding.id) ??
      others.find((snooze) => (snooze.match && matches(snooze.match, finding)) || namedBefore(snooze, finding));
    return { ...finding, snooze: snoozeOf(finding, stored, at) };
  });
}

/**
 * The snoozes after a scan, or null if none changes. Those in force note its renamings, since their findings may be closed
 * for now. One whose finding is open under a new id takes that id, by which it is then listed and lifted.
 */
export function followRenamings(
  snoozes: StoredSnooze[],
  renamings: Renaming[],
  findings: TrackedFinding[],
  at: number,
): StoredSnooze[] | null {
  const next = snoozes.flatMap((snooze): StoredSnooze[] => {
    if (snooze.until <= at) return [snooze];
    const { renamings: known = [], ...terms } = snooze;
    const added = renamings
      .filter(({ from, to }) => !known.some((one) => one.from === from && one.to === to))
      .map(({ from, to }) => ({ from, to }));
    const noted = added.length > 0 ? { ...snooze, renamings: [...known, ...added] } : snooze;
    const heirs = noted.renamings && !noted.match ? findings.filter((finding) => namedBefore(noted, finding)) : [];
    return heirs.length > 0 ? heirs.map(({ id }) => ({ ...terms, id })) : [noted];
  });
  if (next.every((snooze, index) => snooze === snoozes[index])) return null;
  // Of two that have come to name one finding, the later end stands.
  return [...new Map(next.sort((a, b) => a.until - b.until).map((snooze) => [snooze.id, snooze])).values()];
}

/** Values of the snooze annotation that are not times, and so snooze nothing. */
export const unreadableSnoozes = ({ owners }: TrackedFinding): string[] =>
  owners.flatMap(({ annotations }) => annotations[SNOOZE_UNTIL] ?? []).filter((value) => parseTime(value) === null);

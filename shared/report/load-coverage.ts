import type { Gap } from '../../schemas/scan.ts';
import { compareText, groupBy, unique } from '../core/lists.ts';
import type { Context } from '../core/ports.ts';
import { extentsQuery, storedHoursQuery } from '../ledger/queries.ts';
import { historySlot } from '../scan/markers.ts';
import { doubtfulGaps, hoursStored, uncovered, unstoredGaps } from './coverage.ts';
import { scopeMatches } from './filter.ts';
import type { Selection } from './queries.ts';

/** How much of a report's period is stored, by how much it reaches beyond that, and what its stored hours may lack. */
export async function loadCoverage(
  { warehouse, state }: Context<'warehouse' | 'state'>,
  { span, scopes, filters }: Selection,
): Promise<{ storedHours: number; gaps: Gap[] }> {
  const isSelected = ({ scope }: { scope: string }): boolean =>
    (scopes?.includes(scope) ?? true) && scopeMatches(filters, scope);
  const hours = (await warehouse.query(storedHoursQuery(span)))
    .filter(isSelected)
    .sort((a, b) => compareText(a.scope, b.scope));
  const byScope = groupBy(hours, ({ scope }) => scope);
  const marks = scopes?.map((scope) => ({ scope })) ?? (await historySlot(state).get())?.marks ?? [];
  const watched = new Set(marks.filter(isSelected).map(({ scope }) => scope));
  const whole = unique([...watched, ...byScope.keys()]).every(
    (scope) => uncovered(span, byScope.get(scope) ?? []).length === 0,
  );
  const extents = whole ? [] : (await warehouse.query(extentsQuery(span))).filter(isSelected);
  extents.sort((a, b) => compareText(a.scope, b.scope));
  const gaps = [...unstoredGaps(span, hours, extents, watched), ...doubtfulGaps(span, hours)];
  return { storedHours: hoursStored(span, hours), gaps };
}

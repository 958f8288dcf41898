import { hash } from 'node:crypto';
import type { Settings } from '../../schemas/settings/index.ts';
import { retentionOf } from '../../schemas/settings/retention.ts';
import { DAY } from '../../schemas/time.ts';
import { groupBy, keyOf, sum } from '../core/lists.ts';
import type { Query } from '../core/ports.ts';
import { covers, lengthOf, mergeSpans } from '../core/spans.ts';
import { floorTo, type Span } from '../core/time.ts';
import { type StoredDay, withPacked } from './packed/queries.ts';
import { withoutFallback, withoutScopeFilter } from './rollups/queries.ts';

/** `packId` is that of a packed copy of the day as it now stands. */
export type LedgerDay = StoredDay & { packId: string | null };

export const digestOf = ({ scope, revisions }: StoredDay): string => hash('sha1', keyOf(scope, revisions), 'base64url');

/** Packs expire with the samples. None is made or read so late that it could go while a scan runs. */
export const firstPackedDay = (at: number, { retention }: Settings): number =>
  floorTo(Math.max(0, at - retentionOf(retention).samples + 2 * DAY), DAY);

/** The longest run of days of which all the scopes are packed. */
function packedSpan(days: LedgerDay[]): Span | undefined {
  const whole = [...groupBy(days, ({ day }) => day)].filter(([, own]) => own.every(({ packId }) => packId !== null));
  return mergeSpans(whole.map(([day]) => ({ from: day, to: day + DAY }))).sort((a, b) => lengthOf(b) - lengthOf(a))[0];
}

/** A rollup's scope is a quarter of its bytes, so filtering by it pays only where that leaves out more. */
const MOST_OF_THE_LEDGER = 0.75;

/** A query with the same answer for fewer bytes, given all the stored days from `from` on. */
export function shortened<Row>(query: Query<Row>, days: readonly LedgerDay[], from: number): Query<Row> {
  const { first_hour: firstHour, scopes } = query.parameters;
  if (firstHour?.type !== 'TIMESTAMP' || firstHour.value < from) return query;
  const wanted = scopes?.type === 'STRINGS' ? new Set(scopes.value) : null;
  const all = days.filter(({ day, hours }) => day + DAY > firstHour.value && hours > 0);
  const own = all.filter(({ scope }) => wanted?.has(scope) ?? true);
  const hoursOf = (some: LedgerDay[]): number => sum(some, ({ hours }) => hours);

  let short = query;
  const span = packedSpan(own);
  if (span) {
    const packs = own.flatMap(({ scope, day, packId }) => (packId && covers(span, day) ? { scope, packId } : []));
    short = withPacked(short, span, packs);
  }
  if (all.every(({ unrolled }) => unrolled === null || unrolled < firstHour.value)) short = withoutFallback(short);
  return hoursOf(own) >= MOST_OF_THE_LEDGER * hoursOf(all) ? withoutScopeFilter(short) : short;
}

import type { Table } from '../../schemas/columns.ts';
import { TABLES } from '../../schemas/tables/index.ts';
import { DAY } from '../../schemas/time.ts';
import { groupBy, maxOf, minOf, sum, unique } from '../core/lists.ts';
import type { Warehouse } from '../core/ports.ts';
import { oneOf, param } from '../core/sql/text.ts';
import { floorTo } from '../core/time.ts';
import { scanFindingsQuery } from '../findings/queries.ts';
import { hourKey } from '../ledger/revisions.ts';
import { readsOfScanQuery } from '../scan/queries.ts';
import { type Rows, revisionsOfScanQuery, type StoredScan, spanHoursQuery, statusesBeforeQuery } from './queries.ts';
import { hasColumn, type Removal } from './removal.ts';

const OWN = 'scan_started_at = @started_at';
const secondsOf = (column: string): string => `CAST(UNIX_SECONDS(${column}) AS STRING)`;
const HOURS = `hour >= @since AND NOT (${oneOf(secondsOf('hour'), 'kept_hours')})`;
const DAYS = `day >= @since AND NOT (${oneOf(secondsOf('day'), 'kept_days')})`;

/** These hold before and after the scan's revisions are deleted. Another scan that found an hour unchanged names the same rows. */
const STAYING = `FROM ledger_revisions WHERE NOT (${OWN} AND ${HOURS})`;
const ENTRIES_ID = `write_id || ' ' || scope || ' ' || ${secondsOf('hour')}`;
const STAYING_ROLLUPS = `SELECT rollup_id ${STAYING} AND rollup_id IS NOT NULL`;
const keyOn = (column: string): string =>
  `scope || ' ' || CAST(DATE(${column}) AS STRING) || ' ' || CAST(key_id AS STRING)`;
const inWritten = (column: string): string => `${column} >= @first_day AND ${column} < @last_day`;

const CONDITIONS = new Map([
  [
    'ledger_entries',
    `${oneOf('write_id', 'ledger_writes')} AND ${HOURS} AND ${ENTRIES_ID} NOT IN (SELECT ${ENTRIES_ID} ${STAYING})`,
  ],
  ['ledger_rollups', `${inWritten('hour')} AND rollup_id NOT IN (${STAYING_ROLLUPS})`],
  [
    'rollup_keys',
    `${inWritten('day')} AND ${keyOn('day')} NOT IN (
      SELECT ${keyOn('hour')} FROM ledger_rollups WHERE ${inWritten('hour')} AND rollup_id IN (${STAYING_ROLLUPS}))`,
  ],
  ['ledger_packed', inWritten('day')],
  ['ledger_packs', inWritten('day')],
  ['ledger_revisions', `${OWN} AND ${HOURS}`],
  ['billing_samples', `${OWN} AND ${HOURS}`],
  ['invoice_hours', `${OWN} AND ${HOURS}`],
  ['incident_entries', `write_id IN (SELECT write_id FROM incident_revisions WHERE ${OWN}) AND ${DAYS}`],
  ['incident_revisions', `${OWN} AND ${DAYS}`],
  ['finding_states', `${OWN} OR ${oneOf("finding_id || ' ' || scan_id", 'void_states')}`],
  ['saving_checks', `${OWN} OR ${oneOf(`finding_id || ' ' || ${secondsOf('resolved_at')}`, 'void_checks')}`],
]);

function rowsOf(table: Table): Rows[] {
  const samples = `${table.partitionBy} >= @since AND ${oneOf('write_id', 'sample_writes')}`;
  const where =
    CONDITIONS.get(table.name) ?? (hasColumn(table, 'seen_at') ? samples : hasColumn(table, 'scan_started_at') && OWN);
  return where ? [{ table: table.name, where }] : [];
}

/** An hour goes back to the revision before the scan's, unless a later scan built on it or that revision's entries are gone. */
async function loadLedgerChange(warehouse: Warehouse, scan: StoredScan, since: number) {
  const own = (await warehouse.query(revisionsOfScanQuery(scan.startedAt))).filter(({ hour }) => hour >= since);
  const writes = new Set(own.map(({ writeId }) => writeId));
  const span = { from: minOf(own, ({ hour }) => hour) ?? 0, to: maxOf(own, ({ hour }) => hour) ?? 0 };
  const counting = (await warehouse.query(spanHoursQuery(span, null))).filter(
    ({ scanStartedAt, hour }) => scanStartedAt === scan.startedAt && hour >= since,
  );
  const others = new Map(
    (await warehouse.query(spanHoursQuery(span, scan.startedAt))).map((one) => [hourKey(one), one]),
  );
  // An hour stays in all its scopes, since the scan may have moved it from one name of a cluster to another.
  const kept = new Set(
    counting.flatMap((one) => {
      const other = others.get(hourKey(one));
      return other && other.hours > 0 && other.entries === 0 ? one.hour : [];
    }),
  );
  const going = counting.filter(({ hour }) => !kept.has(hour));
  const restored = going.flatMap((one) => others.get(hourKey(one)) ?? []);
  return {
    writes: [...writes],
    span,
    kept: [...kept],
    hours: sum(going, ({ hours }) => hours) - sum(restored, ({ hours }) => hours),
    usd: sum(going, ({ usd }) => usd ?? 0) - sum(restored, ({ usd }) => usd ?? 0),
    restoredHours: restored.length,
    stayingHours: new Set(own.map(hourKey)).size - going.length,
  };
}

/** What the scan resolved is resolved by the next one instead, and what it alone found was never resolved. */
async function loadFindingChange(warehouse: Warehouse, scan: StoredScan, later: StoredScan[]) {
  const findingsOf = async ({ writeId, at }: StoredScan) =>
    (await warehouse.query(scanFindingsQuery({ writeId, scanAt: at }))).map(({ detail }) => detail);
  const findings = await findingsOf(scan);
  const before = await warehouse.query(
    statusesBeforeQuery(
      scan,
      findings.map(({ id }) => id),
    ),
  );
  const wasOpen = new Set(before.flatMap(({ id, status }) => (status === 'resolved' ? [] : id)));
  const handedOn: Removal['handedOn'] = [];
  const voided = findings.flatMap(({ id, status }) => (status === 'resolved' ? { id, scan } : []));
  const byNext = groupBy(scan.advanced ? findings : [], ({ scope }) =>
    later.find(({ advanced, scopes }) => advanced && scopes.includes(scope)),
  );
  for (const [next, some] of byNext) {
    if (!next) continue;
    const statuses = new Map((await findingsOf(next)).map(({ id, status }) => [id, status]));
    for (const finding of some) {
      const { id, status } = finding;
      if (status === 'resolved' && wasOpen.has(id) && !statuses.has(id)) handedOn.push({ scan: next, finding });
      if (!wasOpen.has(id) && statuses.get(id) === 'resolved') voided.push({ id, scan: next });
    }
  }
  return { findings, handedOn, voided };
}

/** The scans that would have moved the history on, had they not come after a removed one with a later time. */
function overtakenBy(removed: StoredScan, remaining: StoredScan[]): string[] {
  const marks = new Map<string, number>();
  return remaining.flatMap(({ id, at, startedAt, advanced, scopes }) => {
    const freed =
      !advanced &&
      startedAt > removed.startedAt &&
      scopes.some((scope) => removed.scopes.includes(scope)) &&
      scopes.every((scope) => (marks.get(scope) ?? at) <= at);
    if (advanced || freed) for (const scope of scopes) marks.set(scope, at);
    return freed ? id : [];
  });
}

/** A scan's record and findings, and its samples, hours and incidents from `since` on. */
export async function loadScanRemoval(
  warehouse: Warehouse,
  all: StoredScan[],
  scan: StoredScan,
  since = 0,
): Promise<Removal> {
  const remaining = all.filter(({ id }) => id !== scan.id);
  const later = remaining.filter(
    ({ startedAt, scopes }) => startedAt > scan.startedAt && scopes.some((scope) => scan.scopes.includes(scope)),
  );
  const { writes, span, kept, ...ledger } = await loadLedgerChange(warehouse, scan, since);
  const { findings, handedOn, voided } = await loadFindingChange(warehouse, scan, later);
  const reads = await warehouse.query(readsOfScanQuery(scan.id, scan.at));
  // A later scan that finds a day's incidents unchanged does not store them again.
  const keptDays: number[] = [];
  for (let day = floorTo(scan.from, DAY); day <= scan.at; day += DAY) {
    if (later.some(({ from, at }) => from < day + DAY && at >= day)) keptDays.push(day);
  }
  const advancing = overtakenBy(scan, remaining);
  return {
    rows: TABLES.flatMap(rowsOf),
    parameters: {
      started_at: param.time(scan.startedAt),
      since: param.time(since),
      sample_writes: param.texts(reads.flatMap((read) => read.writes.map(({ writeId }) => writeId))),
      ledger_writes: param.texts(writes),
      first_day: param.time(floorTo(span.from, DAY)),
      last_day: param.time(floorTo(span.to, DAY) + DAY),
      kept_hours: param.texts(kept.map(String)),
      kept_days: param.texts(keptDays.map(String)),
      void_states: param.texts(voided.map((one) => `${one.id} ${one.scan.id}`)),
      void_checks: param.texts(voided.map((one) => `${one.id} ${Math.floor(one.scan.at)}`)),
    },
    scans: [scan],
    remaining: remaining.map((one) => (advancing.includes(one.id) ? { ...one, advanced: true } : one)),
    cluster: null,
    scopes: unique([...scan.scopes, ...findings.map(({ scope }) => scope)]),
    advancing,
    handedOn,
    findingIds: findings.map(({ id }) => id),
    ...ledger,
  };
}

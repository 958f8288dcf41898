import { z } from 'zod';
import { flag, nested, text, time } from '../../schemas/columns.ts';
import { BUYING_RULES, TrackedFinding } from '../../schemas/finding.ts';
import { ScanSummary } from '../../schemas/summary.ts';
import { findingStates } from '../../schemas/tables/scans.ts';
import type { Query } from '../core/ports.ts';
import { oneOf, param, type View } from '../core/sql/text.ts';
import type { Span } from '../core/time.ts';

/** A condition on a time column, which is given to each table in a statement so that all of them are pruned. */
export type Bounds = (column: string) => string;
export const UNBOUNDED: Bounds = () => 'TRUE';
/** Both ends are included: a scan at a period's end describes that period. */
export const BOUNDED: Bounds = (column) => `${column} BETWEEN @earliest AND @latest`;
export const bounds = ({ from, to }: Span) => ({ earliest: param.time(from), latest: param.time(to) });

/** A row for each finding and scan time. Of the scans made for one time, the last to start counts. */
const countedStates = (columns: string, within: Bounds): string => `
  SELECT ${columns} FROM finding_states
  WHERE ${within('scan_at')} AND write_id IN (SELECT write_id FROM scans WHERE advanced AND ${within('scan_at')})
  QUALIFY ROW_NUMBER() OVER (PARTITION BY finding_id, scan_at ORDER BY scan_started_at DESC, write_id) = 1`;

/** A scan stores every open finding of the scopes that it reads, so a scope's last rows are all that is open in it. */
const openKeys = (within: Bounds): string => `
  SELECT write_id, finding_id, scan_at FROM (
    SELECT write_id, finding_id, scan_at, status, MAX(scan_at) OVER (PARTITION BY scope) AS newest
    FROM (${countedStates('write_id, finding_id, scan_at, status, scope', within)}) AS c
  ) AS n
  WHERE scan_at = newest AND status != 'resolved'`;

/** Rows are chosen by their narrow columns, since a finding's text is repeated at every scan. */
const openStates = (columns: string[], within: Bounds): string => `
  SELECT ${columns.map((column) => `f.${column}`).join(', ')}
  FROM finding_states AS f
  JOIN (${openKeys(within)}) AS k ON f.write_id = k.write_id AND f.finding_id = k.finding_id
  WHERE ${within('f.scan_at')}`;

const INTERNAL = ['scanId', 'scanStartedAt', 'writeId', 'resolvedDetail'];
const STATE_COLUMNS = findingStates.columns.flatMap(({ key, name }) => (INTERNAL.includes(key) ? [] : name));

/** The category goes by the rule, so every stored row has one. */
const withCategory = (states: string): string => `
  SELECT ${STATE_COLUMNS.join(', ')},
    IF(rule IN (${BUYING_RULES.map((rule) => `'${rule}'`).join(', ')}), 'buying', 'waste') AS category
  FROM (${states}) AS states`;

export const historyViews: View[] = [
  {
    name: 'finding_history',
    description:
      'Each finding at each scan, from the one that opened it to the one that resolved it. Filter on scan_at.',
    sql: withCategory(countedStates(STATE_COLUMNS.join(', '), UNBOUNDED)),
  },
  {
    name: 'open_findings',
    description: 'The findings that the last scan of each cluster or project left open. Filter on scan_at.',
    sql: withCategory(openStates(STATE_COLUMNS, UNBOUNDED)),
  },
];

const Detail = z.object({ detail: nested(TrackedFinding) });
type Detail = z.infer<typeof Detail>;

/** What the last scan of each scope in a span left open, highest cost first. */
export const openFindingsQuery = (span: Span): Query<Detail> => ({
  sql: `${openStates(['detail'], BOUNDED)} ORDER BY f.usd_per_month DESC, f.finding_id`,
  parameters: bounds(span),
  row: Detail,
});

const Earliest = z.object({ earliest: time().nullable() });

/** How far back `openFindingsQuery` must look, which is seldom further than the last scan. */
export const earliestOpenQuery = (span: Span): Query<z.infer<typeof Earliest>> => ({
  sql: `SELECT MIN(scan_at) AS earliest FROM (${openKeys(BOUNDED)}) AS k`,
  parameters: bounds(span),
  row: Earliest,
});

const Resolution = z.object({
  detail: nested(TrackedFinding).nullable(),
  resolvedAt: time(),
  cameBackAt: time().nullable(),
});
export type Resolved = z.infer<typeof Resolution> & Detail;

/** When a finding that resolved was next open, by `finding_id` and `resolved_at`. */
export const comebacks = (within: Bounds): string => `
  SELECT write_id, finding_id, scan_at AS resolved_at, came_back_at FROM (
    SELECT write_id, finding_id, scan_at, status,
      LEAD(scan_at) OVER (PARTITION BY finding_id ORDER BY scan_at) AS came_back_at
    FROM (${countedStates('write_id, finding_id, scan_at, status', within)}) AS c
  ) AS steps
  WHERE status = 'resolved'`;

/** The findings that resolved in a span, each as one of its two columns has it. */
export const resolutionsQuery = (
  span: Span,
  detail: 'detail' | 'resolved_detail',
): Query<z.infer<typeof Resolution>> => ({
  sql: `
    SELECT f.${detail}, b.resolved_at, b.came_back_at
    FROM finding_states AS f
    JOIN (${comebacks(BOUNDED)}) AS b ON f.write_id = b.write_id AND f.finding_id = b.finding_id
    WHERE ${BOUNDED('f.scan_at')} AND f.status = 'resolved'`,
  parameters: bounds(span),
  row: Resolution,
});

const ScanTimes = z.object({
  writeId: text(),
  scanAt: time(),
  windowStart: time(),
  ledgerUntil: time(),
  startedAt: time(),
  advanced: flag(),
});
export type ScanTimes = z.infer<typeof ScanTimes>;

/** The last scan that finished for a time up to `latest`, or for any time. It reads no wide column. */
export const lastScanQuery = (latest: number | null): Query<ScanTimes> => ({
  sql: `
    SELECT write_id, scan_at, window_start, ledger_until, scan_started_at, advanced FROM scans
    ${latest === null ? '' : 'WHERE scan_at <= @latest'}
    ORDER BY scan_at DESC, scan_started_at DESC, write_id
    LIMIT 1`,
  parameters: latest === null ? {} : { latest: param.time(latest) },
  row: ScanTimes,
});

/** The findings that one scan stored, resolved ones too. */
export const scanFindingsQuery = ({ writeId, scanAt }: Pick<ScanTimes, 'writeId' | 'scanAt'>): Query<Detail> => ({
  sql: 'SELECT detail FROM finding_states WHERE scan_at = @scan_at AND write_id = @write_id',
  parameters: { scan_at: param.time(scanAt), write_id: param.text(writeId) },
  row: Detail,
});

const Summary = z.object({ summary: nested(ScanSummary) });

export const scanSummaryQuery = ({ writeId, scanAt }: ScanTimes): Query<z.infer<typeof Summary>> => ({
  sql: 'SELECT summary FROM scans WHERE scan_at = @scan_at AND write_id = @write_id LIMIT 1',
  parameters: { scan_at: param.time(scanAt), write_id: param.text(writeId) },
  row: Summary,
});

const StoredScan = z.object({
  id: text(),
  at: time(),
  from: time(),
  until: time(),
  startedAt: time(),
  settings: nested(z.record(z.string(), z.unknown())),
});
export type StoredScan = z.infer<typeof StoredScan>;

/** The scans made for the times in a span, both ends included, oldest first. Of several for one time, the last counts. */
export const storedScansQuery = (span: Span): Query<StoredScan> => ({
  sql: `
    SELECT scan_id, scan_at, window_start, ledger_until, scan_started_at, settings FROM scans
    WHERE ${BOUNDED('scan_at')}
    QUALIFY ROW_NUMBER() OVER (PARTITION BY scan_at ORDER BY scan_started_at DESC, write_id) = 1
    ORDER BY scan_at`,
  parameters: bounds(span),
  row: StoredScan,
});

/**
 * The last state in a span, both ends included, of each finding with one of the ids, or on a subject with one of the
 * names. `advancedOnly` leaves out scans of the past, which move no finding's history on.
 */
export const lastStatesQuery = (
  { ids, names = [], advancedOnly = false }: { ids: string[]; names?: string[]; advancedOnly?: boolean },
  span: Span,
): Query<Detail> => ({
  sql: `
    SELECT detail FROM finding_states
    WHERE ${BOUNDED('scan_at')} AND (${oneOf('finding_id', 'ids')} OR ${oneOf('name', 'names')})
      AND write_id IN (SELECT write_id FROM scans WHERE ${BOUNDED('scan_at')}${advancedOnly ? ' AND advanced' : ''})
    QUALIFY ROW_NUMBER() OVER (PARTITION BY finding_id ORDER BY scan_at DESC, scan_started_at DESC, write_id) = 1
    ORDER BY finding_id`,
  parameters: { ids: param.texts(ids), names: param.texts(names), ...bounds(span) },
  row: Detail,
});

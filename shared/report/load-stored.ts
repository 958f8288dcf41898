import type { TrackedFinding } from '../../schemas/finding.ts';
import { DIMENSIONS, type Filters, type Report } from '../../schemas/report.ts';
import type { Gap } from '../../schemas/scan.ts';
import type { ScanSummary } from '../../schemas/summary.ts';
import { CLOCK_SKEW } from '../core/clock.ts';
import { InputError } from '../core/errors.ts';
import { monthSpan } from '../core/months.ts';
import type { Context } from '../core/ports.ts';
import { scopeLabel } from '../core/scope.ts';
import { formatTime, type Span } from '../core/time.ts';
import { listSome } from '../core/words.ts';
import { noDisruption } from '../disruption/summary.ts';
import { loadResolutions } from '../findings/load-resolutions.ts';
import { markSnoozed } from '../findings/load-snoozes.ts';
import { highestCostFirst } from '../findings/order.ts';
import {
  earliestOpenQuery,
  lastScanQuery,
  openFindingsQuery,
  type ScanTimes,
  scanFindingsQuery,
  scanSummaryQuery,
} from '../findings/queries.ts';
import { loadSavings } from '../findings/savings/store.ts';
import { forgottenSince } from '../scan/forgotten.ts';
import { addNow, findingMatches, isByOwner, isWithinClusters, narrowSummary, withoutClusters } from './filter.ts';
import { gapsOf } from './gaps.ts';
import { assembleReport } from './load.ts';
import { loadDisruption, loadOwnFleet } from './load-narrowed.ts';
import { holdersQuery } from './owner-queries.ts';
import { ledgerScopesQuery, type Selection } from './queries.ts';

type Store = Context<'warehouse' | 'state'>;

/** What the user said about a period. */
export interface PeriodOptions {
  from?: number;
  to?: number;
  window?: number;
  /** An invoice month, as YYYY-MM. */
  month?: string;
}

export interface Period {
  span: Span;
  /** The last scan that is stored, whenever it ran, unless it is dated in the future. */
  newest: ScanTimes;
  /** The moment that the report describes, which the ledger of saved samples may pass. */
  end: number;
}

/** What the options leave open is taken from the last scan, so that with none the period is that scan's window. */
export async function resolvePeriod(
  { warehouse, settings, clock }: Store,
  { from, to, window, month }: PeriodOptions,
): Promise<Period> {
  if (from !== undefined && to !== undefined && window !== undefined) {
    throw new InputError('give at most two of --from, --to and --window');
  }
  const [past] = await warehouse.query(lastScanQuery(clock.now() + CLOCK_SKEW));
  const [newest] = past ? [past] : await warehouse.query(lastScanQuery(null));
  if (!newest) throw new InputError('no scan is stored here yet; run chipwatch scan first, or give --db');
  if (month !== undefined) {
    const whole = monthSpan(month);
    if (whole.from >= newest.ledgerUntil)
      throw new InputError(`${month} began after the last scan (${formatTime(newest.scanAt)})`);
    const span = { from: whole.from, to: Math.min(whole.to, newest.ledgerUntil) };
    return { span, end: Math.min(whole.to, newest.scanAt), newest };
  }
  const given = to ?? (from !== undefined && window !== undefined ? from + window : undefined);
  const end = given ?? newest.scanAt;
  const start = from ?? (given === undefined && !window ? newest.windowStart : end - (window ?? settings.scan.window));
  if (from !== undefined && start >= end) {
    const what = given === undefined ? 'the last scan' : '--to';
    throw new InputError(`--from (${formatTime(start)}) must be before ${what} (${formatTime(end)})`);
  }
  return { span: { from: start, to: given ?? newest.ledgerUntil }, end, newest };
}

const noSummary = (): ScanSummary => ({
  now: addNow([]),
  scopes: [],
  pools: [],
  quotas: [],
  reservations: [],
  priceDates: [],
  disruption: noDisruption(),
  gaps: [],
  complete: false,
});

async function periodNotes(context: Store, selection: Selection, report: Report, scan?: ScanTimes): Promise<string[]> {
  const { span, filters } = selection;
  const read = new Set(report.scopes.map(({ scope }) => scope));
  const unread = (await context.warehouse.query(ledgerScopesQuery(selection))).filter(({ scope }) => !read.has(scope));
  return [
    scan &&
      scan.scanAt > context.clock.now() + CLOCK_SKEW &&
      'This scan is dated in the future. If that is a mistake, remove it with chipwatch forget.',
    !scan &&
      'No scan had run by the end of this period, so it has no findings, and the fleet at that time is not known.',
    scan &&
      scan.ledgerUntil < span.to &&
      `The last scan up to the end of this period was at ${formatTime(scan.scanAt)}. The findings and the fleet are as it saw them.`,
    scan &&
      unread.length > 0 &&
      `The ledger includes ${listSome(unread.map(({ scope }) => scopeLabel(scope)))}, which the last scan did not read.`,
    isWithinClusters(filters) &&
      (isByOwner(filters)
        ? 'Free capacity, quota and reservations have no owner, and are left out.'
        : 'Quota is that of whole projects.'),
  ].filter((note) => typeof note === 'string');
}

/** A period's ledger, with the fleet and the findings as the last scan up to its end left them. */
export async function loadStoredReport(
  context: Store,
  { span, end, newest }: Period,
  filters: Filters,
): Promise<Report> {
  const { warehouse, clock } = context;
  const isLatest = newest.scanAt <= end;
  const [scan] = isLatest ? [newest] : await warehouse.query(lastScanQuery(end));
  const asStored = (scan && (await warehouse.query(scanSummaryQuery(scan)))[0]?.summary) ?? noSummary();
  const whole = scan ? withoutClusters(asStored, await forgottenSince(context.state, scan.startedAt)) : asStored;
  const wanted = (rows: { detail: TrackedFinding }[]): TrackedFinding[] =>
    rows.flatMap(({ detail }) => (findingMatches(filters, detail, whole) ? detail : [])).sort(highestCostFirst);

  const period = { from: span.from, to: end };
  const [reach] = await warehouse.query(earliestOpenQuery({ from: Math.min(span.from, scan?.scanAt ?? end), to: end }));
  const open = await warehouse.query(openFindingsQuery({ from: reach?.earliest ?? end, to: end }));
  // A scan that is dated in the future has kept the last real one from moving the history on.
  const overtaken = isLatest && !newest.advanced;
  const read = new Set(overtaken ? whole.scopes.map(({ scope }) => scope) : []);
  const own = overtaken ? await warehouse.query(scanFindingsQuery(newest)) : [];
  const all = [...open.filter(({ detail }) => !read.has(detail.scope)), ...own];
  const stored = wanted(all);
  // A snooze that was set since the last scan already holds.
  const findings = isLatest ? await markSnoozed(context, stored, clock.now()) : stored;
  const resolved = wanted(await loadResolutions(warehouse, period));
  const resolvedIds = new Set(resolved.map(({ id }) => id));
  const savings = (await loadSavings(context, period)).filter(({ findingId }) => resolvedIds.has(findingId));

  const selection = { span, scopes: null, filters };
  const placed = narrowSummary(whole, filters);
  const narrowed =
    scan && isWithinClusters(filters)
      ? await loadOwnFleet(
          context,
          selection,
          Math.min(scan.scanAt, scan.ledgerUntil),
          placed,
          all.map(({ detail }) => detail),
        )
      : placed;
  const holders = isWithinClusters(filters)
    ? await warehouse.query(holdersQuery({ ...selection, span: period }))
    : null;
  const isScanWindow = scan?.windowStart === span.from && scan.scanAt === end;
  const disruption =
    isScanWindow && whole === asStored && !DIMENSIONS.some((key) => filters[key])
      ? whole.disruption
      : await loadDisruption(context, period, whole, filters, holders);
  const summary = { ...narrowed, disruption };
  const ownGaps = holders ? (gaps: Gap[]) => gapsOf(gaps, holders, whole, isByOwner(filters)) : undefined;
  const report = await assembleReport(context, { selection, end, summary, findings, resolved, savings, ownGaps });
  return { ...report, notes: [...(await periodNotes(context, selection, report, scan)), ...report.notes] };
}

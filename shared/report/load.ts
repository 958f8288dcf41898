import { categoryOf, Finding, type TrackedFinding } from '../../schemas/finding.ts';
import type { Report } from '../../schemas/report.ts';
import type { Saving } from '../../schemas/savings.ts';
import type { Gap, Scan } from '../../schemas/scan.ts';
import type { Outcome, ScanSummary } from '../../schemas/summary.ts';
import { DAY } from '../../schemas/time.ts';
import { round, sum, unique } from '../core/lists.ts';
import { wholeMonths } from '../core/months.ts';
import type { Context } from '../core/ports.ts';
import type { Span } from '../core/time.ts';
import { formatTime } from '../core/time.ts';
import { count, formatUsd } from '../core/words.ts';
import { loadSavings } from '../findings/savings/store.ts';
import { LedgerReader } from '../ledger/load-reader.ts';
import { revisedQuery } from '../ledger/queries.ts';
import { LONGEST_PAUSE, reachOf } from '../ledger/schedule.ts';
import { holdsDemo } from '../scan/generated.ts';
import { loadUnitCosts } from '../serving/load.ts';
import { loadCoverage } from './load-coverage.ts';
import { loadInvoice, loadUnmatchedScopes } from './load-invoice.ts';
import { ledgerScopesQuery, type Selection, type StateTotal, selected, stateTotalsQuery } from './queries.ts';
import { DIGITS, funnelOf, ledgerTotals, totalsOf } from './totals.ts';

type Store = Context<'warehouse' | 'state'>;

export interface ReportParts {
  selection: Selection;
  /** The moment that the summary and the findings describe. */
  end: number;
  summary: ScanSummary;
  findings: TrackedFinding[];
  resolved: TrackedFinding[];
  savings: Saving[] | Promise<Saving[]>;
  /** Keeps the gaps that bear on the selection, where that is less than whole clusters. */
  ownGaps?(gaps: Gap[]): Gap[];
}

function notesOn(rows: StateTotal[], findings: Finding[]): string[] {
  const hours = (amount: (row: StateTotal) => number): number => round(sum(rows, amount));
  const backfilled = hours((row) => row.backfilledHours);
  const unpriced = hours((row) => row.unpricedHours);
  const prices = findings.flatMap((finding) => finding.prices);
  return [
    rows.length === 0 &&
      'The ledger has no hours for what this report covers. That does not mean that nothing was billed.',
    backfilled > 0 &&
      `${count(backfilled, 'hour was', 'hours were')} back-filled from past metrics. Nodes that were created and deleted without sending metrics are missing from them, so the totals are lower bounds.`,
    unpriced > 0 && `${count(unpriced, 'hour has', 'hours have')} no price. Dollar figures leave such hours out.`,
    (rows.some((row) => row.estimatedUsd > 0) || prices.some(({ origin }) => origin === 'estimate')) &&
      'Some prices are estimates: the list lacks the machine, its region or its option, or they are not known, so the nearest price stands in. Run chipwatch prices --refresh, or set your own.',
    (rows.some((row) => row.lowerBoundUsd > 0) || prices.some(({ lowerBound }) => lowerBound)) &&
      "Some prices are lower bounds: Autopilot's premium is not known. Run chipwatch prices --refresh, or set prices.autopilotPremiums.",
    findings.some((finding) => finding.cashAssumed && finding.cashUsdPerMonth) &&
      'Some cash savings are assumed: reservations were not read, and one may keep billing.',
  ].filter((note) => note !== false);
}

/** Parsing drops what only routing and checking savings need. */
const published = (findings: TrackedFinding[]): Finding[] =>
  findings.map((finding) => Finding.parse({ ...finding, category: categoryOf(finding) }));

/** What a report is about, which is known before any of it is measured. */
export type ReportSubject = Pick<Report, 'window' | 'ledgerUntil' | 'ledgerScopes' | 'filters' | 'findings'>;

const subjectOf = ({ selection, end, findings }: Omit<ReportParts, 'savings'>): ReportSubject => ({
  window: { start: formatTime(selection.span.from), end: formatTime(end) },
  ledgerUntil: formatTime(selection.span.to),
  ledgerScopes: selection.scopes,
  filters: selection.filters,
  findings: published(findings),
});

export async function assembleReport(context: Store, parts: ReportParts, subject = subjectOf(parts)): Promise<Report> {
  const { warehouse, state } = context;
  const { selection, summary } = parts;
  const { window, ledgerUntil, ledgerScopes, filters, findings } = subject;
  const [rows, { storedHours, gaps: unstored }, serving, savings] = await Promise.all([
    warehouse.query(stateTotalsQuery(selection)),
    loadCoverage(context, selection),
    loadUnitCosts(context, selection.span, selected(selection)),
    parts.savings,
  ]);
  const ledger = ledgerTotals(rows);
  const measured = sum(rows, (row) => row.measuredHours);
  const gaps = [...summary.gaps, ...unstored];
  return {
    generated: await holdsDemo(state),
    window,
    ledgerUntil,
    ledgerScopes,
    storedHours,
    filters,
    totals: totalsOf(ledger, rows, findings, savings),
    ledger,
    funnel: funnelOf(rows),
    invoice: await loadInvoice(
      context,
      selection,
      sum(rows, (row) => (row.usd ?? 0) - row.billedUsd),
    ),
    meanUtilization: measured > 0 ? round(sum(rows, (row) => row.percentHours) / measured, DIGITS) : null,
    ...summary,
    gaps: parts.ownGaps?.(gaps) ?? gaps.map(({ scope, reason }) => ({ scope, reason })),
    findings,
    resolved: published(parts.resolved),
    savings,
    serving,
    notes: notesOn(rows, findings),
  };
}

/** The scopes that a scan read, and the clusters of its projects that are gone and were billed in its window. */
async function scopesOf(reader: LedgerReader, { summary, listedProjects }: Outcome, span: Span): Promise<string[]> {
  const read = summary.scopes.map(({ scope }) => scope);
  const others = reader.days.filter(
    ({ scope, day, hours }) => hours > 0 && day + DAY > span.from && !read.includes(scope),
  );
  if (listedProjects.length === 0 || others.length === 0) return read;
  const billed = await reader.query(ledgerScopesQuery({ span, scopes: null, filters: { project: listedProjects } }));
  return unique([...read, ...billed.map(({ scope }) => scope)]);
}

async function revisionNotes({ warehouse, settings }: Context<'warehouse'>, scan: Scan): Promise<string[]> {
  const [revised] = await warehouse.query(revisedQuery(scan, reachOf(scan, settings).from - LONGEST_PAUSE));
  const usd = round(revised?.usd ?? 0);
  return usd === 0
    ? []
    : [
        `This scan ${usd > 0 ? 'raised' : 'lowered'} the cost of hours that were stored already by ${formatUsd(Math.abs(usd))}.`,
      ];
}

/** As `loadScanReport`. What `loadMore` asks of the ledger is in the same statement, and so is billed with it once. */
export async function loadScanReportWith<More>(
  context: Store,
  outcome: Outcome,
  loadMore: (context: Store, subject: ReportSubject) => Promise<More>,
): Promise<[Report, More]> {
  const { scan, summary, findings, resolved } = outcome;
  const span = { from: scan.from, to: scan.until };
  // The teams' shares go by whole invoice months.
  const reader = await LedgerReader.over(context, { from: wholeMonths(span).from, to: scan.at });
  const read = await scopesOf(reader, outcome, span);
  // A scan of the export alone reads no cluster, and reports on all that are stored.
  const unmatched = await loadUnmatchedScopes(context, span);
  const scopes = read.length === 0 && unmatched !== null ? null : unique([...read, ...(unmatched ?? [])]);
  const parts = { selection: { span, scopes, filters: {} }, end: scan.at, summary, findings, resolved };
  const subject = subjectOf(parts);
  const together = reader.together(context);
  const savings = loadSavings(together, { from: scan.from, to: scan.at }).then((stored) =>
    stored.filter(({ scope }) => read.includes(scope)),
  );
  const [report, notes, more] = await Promise.all([
    assembleReport(together, { ...parts, savings }, subject),
    revisionNotes(together, scan),
    loadMore(together, subject),
  ]);
  return [{ ...report, notes: [...report.notes, ...notes] }, more];
}

/** The report of a scan that has just ended. It holds no scan id or wall-clock time. */
export const loadScanReport = async (context: Store, outcome: Outcome): Promise<Report> =>
  (await loadScanReportWith(context, outcome, async () => null))[0];

import { categoryOf, Finding, type TrackedFinding } from '../../schemas/finding.ts';
import type { Report } from '../../schemas/report.ts';
import type { Saving } from '../../schemas/savings.ts';
import type { Gap, Scan } from '../../schemas/scan.ts';
import type { Outcome, ScanSummary } from '../../schemas/summary.ts';
import { round, sum, unique } from '../core/lists.ts';
import type { Context } from '../core/ports.ts';
import type { Span } from '../core/time.ts';
import { formatTime } from '../core/time.ts';
import { count, formatUsd } from '../core/words.ts';
import { loadSavings } from '../findings/savings/store.ts';
import { revisedQuery } from '../ledger/queries.ts';
import { LONGEST_PAUSE, reachOf } from '../ledger/schedule.ts';
import { holdsDemo } from '../scan/generated.ts';
import { loadUnitCosts } from '../serving/load.ts';
import { loadCoverage } from './load-coverage.ts';
import { loadInvoice, loadUnmatchedScopes } from './load-invoice.ts';
import { ledgerScopesQuery, type Selection, type StateTotal, selected, stateTotalsQuery } from './queries.ts';
import { DIGITS, funnelOf, ledgerTotals, totalsOf } from './totals.ts';

export interface ReportParts {
  selection: Selection;
  /** The moment that the summary and the findings describe. */
  end: number;
  summary: ScanSummary;
  findings: TrackedFinding[];
  resolved: TrackedFinding[];
  savings: Saving[];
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

export async function assembleReport(context: Context<'warehouse' | 'state'>, parts: ReportParts): Promise<Report> {
  const { warehouse, state } = context;
  const { selection, summary, savings } = parts;
  const rows = await warehouse.query(stateTotalsQuery(selection));
  const ledger = ledgerTotals(rows);
  const findings = published(parts.findings);
  const measured = sum(rows, (row) => row.measuredHours);
  const { storedHours, gaps: unstored } = await loadCoverage(context, selection);
  const gaps = [...summary.gaps, ...unstored];
  return {
    generated: await holdsDemo(state),
    window: { start: formatTime(selection.span.from), end: formatTime(parts.end) },
    ledgerUntil: formatTime(selection.span.to),
    ledgerScopes: selection.scopes,
    storedHours,
    filters: selection.filters,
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
    serving: await loadUnitCosts(context, selection.span, selected(selection)),
    notes: notesOn(rows, findings),
  };
}

/** The scopes that a scan read, and the clusters of its projects that are gone and were billed in its window. */
async function scopesOf(
  { warehouse }: Context<'warehouse'>,
  { summary, listedProjects }: Outcome,
  span: Span,
): Promise<string[]> {
  const read = summary.scopes.map(({ scope }) => scope);
  if (listedProjects.length === 0) return read;
  const billed = await warehouse.query(ledgerScopesQuery({ span, scopes: null, filters: { project: listedProjects } }));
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

/** The report of a scan that has just ended. It holds no scan id or wall-clock time. */
export async function loadScanReport(context: Context<'warehouse' | 'state'>, outcome: Outcome): Promise<Report> {
  const { scan, summary, findings, resolved } = outcome;
  const span = { from: scan.from, to: scan.until };
  const read = await scopesOf(context, outcome, span);
  // A scan of the export alone reads no cluster, and reports on all that are stored.
  const unmatched = await loadUnmatchedScopes(context, span);
  const scopes = read.length === 0 && unmatched !== null ? null : unique([...read, ...(unmatched ?? [])]);
  const stored = await loadSavings(context, { from: scan.from, to: scan.at });
  const savings = stored.filter(({ scope }) => read.includes(scope));
  const selection = { span, scopes, filters: {} };
  const report = await assembleReport(context, { selection, end: scan.at, summary, findings, resolved, savings });
  return { ...report, notes: [...report.notes, ...(await revisionNotes(context, scan))] };
}

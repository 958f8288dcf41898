import { randomUUID } from 'node:crypto';
import type { StoredSnooze } from '../../schemas/alerts.ts';
import type { Analysis } from '../../schemas/analysis.ts';
import type { RowOf } from '../../schemas/columns.ts';
import type { TrackedFinding } from '../../schemas/finding.ts';
import type { Gap, Renaming } from '../../schemas/scan.ts';
import { judgingSettings } from '../../schemas/settings/index.ts';
import type { Outcome } from '../../schemas/summary.ts';
import { findingStates, scans } from '../../schemas/tables/scans.ts';
import { parseTime } from '../../schemas/time.ts';
import { compareText, keyOf } from '../core/lists.ts';
import type { Context, State } from '../core/ports.ts';
import { scopeLabel } from '../core/scope.ts';
import { joinDecisions } from '../disruption/decisions.ts';
import { settingsFor } from '../fleet/overrides.ts';
import { retireScan } from '../scan/closing.ts';
import type { Landed } from '../scan/landed.ts';
import { historySlot, markersOf, outcomeSlot } from '../scan/markers.ts';
import { addJudgements, withCash } from './evaluate.ts';
import { advance, type Conclusion } from './history.ts';
import { snoozesSlot } from './load-snoozes.ts';
import { storeSavingChecks } from './savings/store.ts';
import { settle } from './settle.ts';
import { followRenamings, withSnoozes } from './snooze.ts';
import { joinSummaries } from './summary.ts';

/** Each once, in a fixed order, with its scope as people read it. */
function listGaps(gaps: Gap[]): Gap[] {
  const byKey = new Map(gaps.map((gap) => [keyOf(gap.scope, gap.reason), { ...gap, scope: scopeLabel(gap.scope) }]));
  return [...byKey].sort(([a], [b]) => compareText(a, b)).map(([, gap]) => gap);
}

/** Null if the scan's working state is gone, since another run has finished it. */
async function loadConclusion(
  { state, settings }: Context<'state'>,
  { plan, reads }: Landed,
  groups: number,
): Promise<Conclusion | null> {
  const markers = markersOf(state, plan.scan.id);
  const analyses: Analysis[] = [];
  for (let group = 0; group < groups; group++) {
    const analysis = await markers.analysis(group).get();
    if (analysis) analyses.push(analysis);
  }
  const [first, ...others] = analyses;
  const [measures, ledgerGaps] = [await markers.measures.get(), await markers.ledgerPart('projects').get()];
  if (!first || analyses.length < groups || !measures || !ledgerGaps) return null;

  const judgement = withCash(addJudgements(analyses));
  const summary = joinSummaries([first.summary, ...others.map((one) => one.summary)]);
  return {
    plan,
    judgement,
    endings: analyses.flatMap(({ endings }) => endings),
    summary: {
      ...summary,
      disruption: { ...measures, decisions: joinDecisions(analyses.map(({ decisions }) => decisions)) },
      gaps: listGaps([...ledgerGaps, ...[plan, ...reads, judgement].flatMap(({ gaps }) => gaps)]),
      complete: plan.gaps.length === 0 && summary.scopes.every((scope) => scope.complete),
    },
    findings: settle(judgement.drafts, plan.scan.at, settings.thresholds),
    disabledRules: (finding) => settingsFor(finding, settings).disabledRules,
  };
}

/** Marks the findings that are snoozed, and keeps the snoozes with clusters that are renamed. */
async function carrySnoozes(
  state: State,
  renamings: Renaming[],
  { scan, findings, current }: Outcome,
): Promise<TrackedFinding[]> {
  let stored: StoredSnooze[] = [];
  const changed = await snoozesSlot(state).update((before) => {
    stored = before ?? [];
    return followRenamings(stored, renamings, current ? findings : [], scan.at);
  });
  return withSnoozes(findings, changed ?? stored, scan.at);
}

async function advanceHistory({ state }: Context<'state'>, conclusion: Conclusion): Promise<Outcome> {
  const { scan, renamings } = conclusion.plan;
  let outcome: Outcome | undefined;
  await historySlot(state).update(async (before) => {
    if (before?.outcome.scan.id === scan.id) {
      outcome = before.outcome;
      return null;
    }
    // The scan before may have crashed between moving the history on and saving what it opened and resolved.
    if (before && (await markersOf(state, before.outcome.scan.id).pending.get())) {
      await outcomeSlot(state, before.outcome.scan.id).create(before.outcome);
    }
    const next = advance(before, conclusion);
    next.outcome.findings = await carrySnoozes(state, renamings, next.outcome);
    outcome = next.outcome;
    return next.history;
  });
  return outcomeSlot(state, scan.id).createOrGet(outcome as Outcome);
}

type Write = Pick<RowOf<typeof findingStates>, 'scanId' | 'scanAt' | 'scanStartedAt' | 'writeId'>;

export function findingRow(write: Write, finding: TrackedFinding): RowOf<typeof findingStates> {
  const { id, rule, status, severity, scope, subject, team, accelerators, usdPerMonth, cashUsdPerMonth } = finding;
  const { kind: subjectKind, project, cluster, namespace, name } = subject;
  return {
    ...write,
    findingId: id,
    rule,
    status,
    severity,
    scope,
    subjectKind,
    project,
    cluster,
    namespace,
    name,
    team,
    user: finding.user,
    accelerators,
    usdPerMonth,
    cashUsdPerMonth,
    summary: finding.summary,
    fix: finding.fix.summary,
    openedAt: parseTime(finding.openedAt) ?? write.scanAt,
    confirmed: finding.unconfirmed === null,
    snoozedUntil: finding.snooze && parseTime(finding.snooze.until),
    detail: finding,
    resolvedDetail: status === 'resolved' ? finding : null,
  };
}

async function storeOutcome(
  { warehouse, settings }: Context<'warehouse'>,
  { scan, summary, findings, resolved, current }: Outcome,
): Promise<void> {
  const write = { scanId: scan.id, scanAt: scan.at, scanStartedAt: scan.startedAt, writeId: randomUUID() };
  const rows = [...findings, ...resolved].map((finding) => findingRow(write, finding));
  await warehouse.append(findingStates, rows);
  await warehouse.append(scans, [
    {
      ...write,
      windowStart: scan.from,
      ledgerUntil: scan.until,
      advanced: current,
      complete: summary.complete,
      summary,
      settings: judgingSettings(settings),
    },
  ]);
}

async function outcomeOf(context: Context<'state'>, landed: Landed, groups: number): Promise<Outcome | null> {
  const saved = await outcomeSlot(context.state, landed.plan.scan.id).get();
  if (saved) return saved;
  const conclusion = await loadConclusion(context, landed, groups);
  return conclusion && advanceHistory(context, conclusion);
}

/** Finishes a scan whose groups of clusters are all judged. Two runs that do so at once write the same. */
export async function conclude(
  context: Context<'warehouse' | 'state' | 'bus'>,
  landed: Landed,
  groups: number,
): Promise<void> {
  const { scan } = landed.plan;
  const outcome = await outcomeOf(context, landed, groups);
  if (!outcome) return;
  await storeOutcome(context, outcome);
  await storeSavingChecks(context, scan, outcome.findings);
  await context.bus.publish('findings', { scan });
  await retireScan(context.state, scan);
}

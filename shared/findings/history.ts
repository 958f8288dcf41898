import type { Analysis, History, Judgement } from '../../schemas/analysis.ts';
import type { TrackedFinding } from '../../schemas/finding.ts';
import type { Plan } from '../../schemas/scan.ts';
import type { Outcome, ScanSummary } from '../../schemas/summary.ts';
import { parseTime } from '../../schemas/time.ts';
import { round } from '../core/lists.ts';
import { isClusterScope, placeOf, projectScope, scopeLabel } from '../core/scope.ts';
import { formatTime } from '../core/time.ts';
import { overlapWith } from '../fleet/claims.ts';
import { isOlder } from '../scan/order.ts';
import { highestCostFirst } from './order.ts';

export interface Conclusion {
  plan: Plan;
  summary: ScanSummary;
  /** Settled, and as if each were new. */
  findings: TrackedFinding[];
  judgement: Judgement;
  endings: Analysis['endings'];
  /** The rules that are switched off for a finding's subject. */
  disabledRules(finding: TrackedFinding): readonly string[];
}

/** The open findings: those of the last scan, and those of the scopes that it did not cover. */
export const openIn = (history: History | null): TrackedFinding[] =>
  history ? [...history.outcome.findings, ...history.elsewhere] : [];

const earlier = (a: string, b: string): string => ((parseTime(a) ?? 0) <= (parseTime(b) ?? 0) ? a : b);

/** Clusters that earlier scans knew and that this one could not even list. They count as scanned, and as not read. */
function withDarkScopes({ plan, summary }: Conclusion, marks: History['marks']): ScanSummary {
  const seen = new Set(summary.scopes.map(({ scope }) => scope));
  const failed = new Set(plan.gaps.map(({ scope }) => scope));
  const hierarchyFailed = plan.gaps.some(({ scope }) => /^(folders|organizations)\/\d+$/.test(scope));
  const nothing = {
    nodes: 0,
    accelerators: 0,
    allocated: 0,
    queued: 0,
    unpriced: 0,
    usdPerHour: null,
    complete: false,
  };
  const dark = marks
    .filter(({ scope }) => {
      const { project } = placeOf(scope);
      return (
        !seen.has(scope) &&
        !plan.listedProjects.includes(project) &&
        (hierarchyFailed || failed.has(projectScope(project)))
      );
    })
    .map(({ scope }) => ({ scope, ...nothing }));
  return { ...summary, scopes: [...summary.scopes, ...dark] };
}

const NOT_READ_IN_FULL = 'what the rule needs was not read in full';

/** Whether all that a finding's rule needs was read in its scope. */
function fullReads(judgement: Judgement): (finding: TrackedFinding) => boolean {
  const judged = new Map(judgement.judged.map(({ rule, scopes }) => [rule, new Set(scopes)]));
  return ({ rule, scope }) => judged.get(rule)?.has(scope) ?? false;
}

/** Gives the reason why an open finding that was not found again stays open, or null if it is resolved. */
function doubts({ judgement, plan }: Conclusion, wellFounded: Set<string>): (finding: TrackedFinding) => string | null {
  // What a project's quota and reservations must cover depends on all its clusters.
  const unlisted = plan.gaps.filter(
    ({ scope }) => !isClusterScope(scope) && !plan.listedProjects.includes(placeOf(scope).project),
  );
  const partlyRead = new Set(unlisted.map(({ scope }) => scope));
  const undecided = new Map(judgement.undecided.map(({ id, reason }) => [id, reason]));
  const fine = new Set(judgement.fine);
  const isReadInFull = fullReads(judgement);
  const isReadEnough = ({ id, rule, scope }: TrackedFinding): boolean =>
    !wellFounded.has(id) && judgement.judgedInPart.some((one) => one.rule === rule && one.scopes.includes(scope));
  return (finding) => {
    const { id, scope } = finding;
    if (partlyRead.has(scope)) return "the project's clusters were not listed in full";
    return (
      undecided.get(id) ?? (fine.has(id) || isReadInFull(finding) || isReadEnough(finding) ? null : NOT_READ_IN_FULL)
    );
  };
}

/** A finding that could not be confirmed keeps its last amounts, but not for capacity that a confirmed one now carries. */
function withoutOverlap(findings: TrackedFinding[]): TrackedFinding[] {
  if (findings.every(({ unconfirmed }) => unconfirmed === null)) return findings;
  const taken = overlapWith(findings.flatMap(({ unconfirmed, claimed = [] }) => (unconfirmed === null ? claimed : [])));
  return findings.map((finding) => {
    const { unconfirmed, claimed: before = [] } = finding;
    const claimed = unconfirmed === null ? before : before.filter((key) => !taken(key));
    if (claimed.length === before.length) return finding;
    const rest = (usd: number | null, digits?: number): number | null =>
      usd && round((usd * claimed.length) / before.length, digits);
    return {
      ...finding,
      claimed,
      usdPerMonth: rest(finding.usdPerMonth),
      cashUsdPerMonth: rest(finding.cashUsdPerMonth),
      usdPerHour: rest(finding.usdPerHour, 6),
    };
  });
}

/**
 * Moves the history on by one scan. Only a complete read resolves a finding. A scan that is older than the last one of
 * any of its scopes changes nothing: its outcome is not `current`, and the history is null.
 */
export function advance(before: History | null, conclusion: Conclusion): { outcome: Outcome; history: History | null } {
  const { scan, listedProjects, renamings } = conclusion.plan;
  const renamedTo = new Map(renamings.map(({ from, to }) => [from, to]));
  const marks = before?.marks ?? [];
  const summary = withDarkScopes(conclusion, marks);
  const scopes = new Set(summary.scopes.map(({ scope }) => scope));
  const isGone = (scope: string): boolean =>
    isClusterScope(scope) && !scopes.has(scope) && listedProjects.includes(placeOf(scope).project);
  const covered = (scope: string): boolean => scopes.has(scope) || isGone(scope) || renamedTo.has(scope);
  const current = !marks.some((mark) => covered(mark.scope) && isOlder(scan, mark));

  const now = formatTime(scan.at);
  const open = new Map(openIn(before).map((one) => [one.id, one]));
  const statusOf = (openedAt: string): TrackedFinding['status'] => (openedAt === now ? 'opened' : 'open');
  const partial = new Map(conclusion.judgement.drafts.map((one) => [one.id, one.partial]));
  const isReadInFull = fullReads(conclusion.judgement);
  const wellFounded = new Set(before?.wellFounded);
  const findings = conclusion.findings.map((finding): TrackedFinding => {
    const known = open.get(finding.id);
    open.delete(finding.id);
    if (!known) return finding;
    const unconfirmed = partial.get(finding.id);
    if (current && unconfirmed && (known.usdPerMonth ?? 1) > (finding.usdPerMonth ?? 0)) {
      return { ...known, status: statusOf(known.openedAt), unconfirmed };
    }
    // Series alone can show the waste again, but not what its nodes cost or whether they can go.
    if (current && wellFounded.has(known.id) && !isReadInFull(finding) && finding.accelerators <= known.accelerators) {
      return { ...known, status: statusOf(known.openedAt), unconfirmed: NOT_READ_IN_FULL };
    }
    const openedAt = earlier(known.openedAt, now);
    return { ...finding, openedAt, status: statusOf(openedAt), since: earlier(known.since, finding.since) };
  });
  if (!current) return { outcome: { scan, summary, listedProjects, findings, resolved: [], current }, history: null };

  const doubt = doubts(conclusion, wellFounded);
  const endings = new Map(conclusion.endings.map((ending) => [ending.id, ending]));
  const off = new Set(conclusion.judgement.off);
  const resolved: TrackedFinding[] = [];
  const elsewhere: TrackedFinding[] = [];
  for (const finding of open.values()) {
    const closed = { ...finding, status: 'resolved', resolvedAt: now, unconfirmed: null } as const;
    const ending = endings.get(finding.id);
    const unconfirmed = isGone(finding.scope) ? null : (doubt(finding) ?? ending?.doubt ?? null);
    // One that an overlapping scan opened has no ending here, and so is no saving.
    const resolution = ending ? ending.resolution : 'ended';
    const name = renamedTo.get(finding.scope);
    const withdrawn = name
      ? `its cluster is now known as ${scopeLabel(name)}`
      : (off.has(finding.id) || conclusion.disabledRules(finding).includes(finding.rule)) &&
        'the rule was switched off';
    if (!covered(finding.scope)) elsewhere.push(finding);
    else if (withdrawn)
      resolved.push({
        ...closed,
        usdPerMonth: 0,
        cashUsdPerMonth: 0,
        resolution: name ? 'ended' : 'disabled',
        unconfirmed: withdrawn,
      });
    else if (unconfirmed === null && resolution !== null) resolved.push({ ...closed, resolution });
    else findings.push({ ...finding, status: statusOf(finding.openedAt), unconfirmed });
  }

  const outcome = {
    scan,
    summary,
    listedProjects,
    findings: withoutOverlap(findings).sort(highestCostFirst),
    resolved: resolved.sort(highestCostFirst),
    current,
  };
  const renewed = [...scopes].map((scope) => ({ scope, at: scan.at, startedAt: scan.startedAt }));
  const founded = [
    ...findings.filter((one) => (one.unconfirmed === null ? isReadInFull(one) : wellFounded.has(one.id))),
    ...elsewhere.filter(({ id }) => wellFounded.has(id)),
  ];
  return {
    outcome,
    history: {
      outcome,
      elsewhere,
      wellFounded: founded.map(({ id }) => id),
      marks: [...marks.filter(({ scope }) => !covered(scope)), ...renewed],
    },
  };
}

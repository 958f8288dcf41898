import type { Draft } from '../../schemas/analysis.ts';
import { categoryOf, type TrackedFinding } from '../../schemas/finding.ts';
import type { Thresholds } from '../../schemas/settings/index.ts';
import type { Severity } from '../../schemas/terms.ts';
import { withAgreedLimits } from '../capacity/quota-request.ts';
import { compareText, groupBy, maxOf, roundKnown, sumKnown, unique } from '../core/lists.ts';
import { formatTime } from '../core/time.ts';
import { findingId } from '../fleet/about.ts';
import { RANK } from '../rules/rule.ts';
import { highestCostFirst, urgencyOf } from './order.ts';

const MOST_LINKS = 20;

const worthOf = (claims: Draft['claims']): number | null => roundKnown(sumKnown(claims, ({ usd }) => usd));

const rateOf = (claims: Draft['claims']): number | null =>
  roundKnown(
    sumKnown(claims, ({ usdPerHour }) => usdPerHour),
    6,
  );
const hasValue = (claims: Draft['claims']): boolean => claims.some(({ usd }) => usd !== 0);

function severityOf(draft: Draft, won: Draft['claims'], thresholds: Thresholds): Severity {
  // The finding that carries the money is the one to alert on. A fault is one whoever carries its cost.
  if (draft.rank >= RANK.cause && hasValue(draft.claims) && !hasValue(won)) return 'info';
  const urgency = urgencyOf({ run: draft.run, usdPerHour: rateOf(won), usdPerMonth: worthOf(won) });
  const isCostly =
    draft.rank < RANK.advice && (urgency ?? 0) >= (draft.criticalUsdPerMonth ?? thresholds.criticalUsdPerMonth);
  return draft.severity === 'warning' && isCostly ? 'critical' : draft.severity;
}

function findingOf(draft: Draft, won: Draft['claims'], at: number, thresholds: Thresholds): TrackedFinding {
  const {
    rank: _rank,
    claims: _claims,
    partial: _partial,
    criticalUsdPerMonth: _own,
    quotaUses: _uses,
    since,
    ...kept
  } = draft;
  return {
    ...kept,
    category: categoryOf(draft),
    severity: severityOf(draft, won, thresholds),
    usdPerMonth: worthOf(won),
    cashUsdPerMonth: roundKnown(
      sumKnown(won, ({ usd, cash }) => (usd === null || cash === null ? cash : Math.min(usd, cash))),
    ),
    usdPerHour: rateOf(won),
    cashAssumed: won.some(({ assumed }) => assumed),
    claimed: won.map(({ key }) => key),
    alternatives: [],
    alternativeTo: null,
    since: formatTime(Math.min(since ?? at, at)),
    status: 'opened',
    openedAt: formatTime(at),
    lastSeenAt: formatTime(at),
    resolvedAt: null,
    resolution: null,
    unconfirmed: null,
    snooze: null,
  };
}

/**
 * Waste is removed before what is left is bought more cheaply, and a pool is bought otherwise, above all for a year, last.
 * What is worth nothing stands in the way of neither.
 */
function turnOf(draft: Draft, worth: number | null): number {
  if (worth === 0) return 3;
  if (categoryOf(draft) === 'waste') return 0;
  return draft.subject.kind === 'pool' && draft.basis === 'steady' ? 2 : 1;
}

/** A subject's own advice is weighed by its worth alone, so its waste gives up its turn to a better way to buy. */
function withTurns(drafts: readonly Draft[]): { draft: Draft; worth: number | null; turn: number }[] {
  const all = drafts.map((draft) => {
    const worth = worthOf(draft.claims);
    return { draft, worth, turn: turnOf(draft, worth) };
  });
  const advice = all.filter(({ draft, turn }) => draft.rank === RANK.advice && turn <= 1 && draft.claims.length > 0);
  for (const own of groupBy(advice, ({ draft }) => findingId('advice', draft)).values()) {
    const bought = maxOf(own, ({ worth, turn }) => (turn === 1 ? worth : null)) ?? 0;
    for (const one of own) if ((one.worth ?? 0) < bought) one.turn = 1;
  }
  return all;
}

/**
 * Grants each piece of capacity to one finding: the one nearest the cause, and among equals the one worth most. Advice
 * is a plan whose saving holds only as a whole, so of two pieces of advice that overlap, one carries nothing.
 */
export function settle(drafts: readonly Draft[], at: number, thresholds: Thresholds): TrackedFinding[] {
  const inOrder = withTurns(drafts).sort(
    (a, b) =>
      a.draft.rank - b.draft.rank ||
      a.turn - b.turn ||
      (b.worth ?? 0) - (a.worth ?? 0) ||
      compareText(a.draft.id, b.draft.id),
  );
  const granted = new Map<string, { finding: TrackedFinding; rank: number }>();
  const findings = new Map<string, TrackedFinding>();

  for (const { draft, worth } of inOrder) {
    if (findings.has(draft.id)) continue;
    // A subject follows one piece of advice, even where two would change different accelerators of it.
    const subject = draft.rank === RANK.advice && draft.claims.length > 0 ? [findingId('advice', draft)] : [];
    const rivals = unique([...subject, ...draft.claims.map(({ key }) => key)].flatMap((key) => granted.get(key) ?? []));
    const outbid = draft.rank === RANK.advice && rivals.some(({ rank }) => rank === RANK.advice);
    const open = new Map(draft.claims.filter(({ key }) => !granted.has(key)).map((claim) => [claim.key, claim]));
    const won = outbid ? [] : [...open.values()];
    const finding = findingOf(draft, won, at, thresholds);
    const winner = { finding, rank: draft.rank };
    for (const { key } of won) granted.set(key, winner);
    if (won.length > 0) for (const key of subject) granted.set(key, winner);
    for (const rival of rivals) {
      finding.related = [...finding.related, rival.finding.id];
      if (rival.rank === draft.rank || draft.rank === RANK.advice) {
        if (won.length === 0) finding.alternativeTo ??= rival.finding.id;
        rival.finding.alternatives.push({
          id: draft.id,
          rule: draft.rule,
          summary: draft.fix.summary,
          usdPerMonth: worth,
        });
      } else if (rival.finding.related.length < MOST_LINKS)
        rival.finding.related = [...rival.finding.related, draft.id];
    }
    findings.set(draft.id, finding);
  }

  for (const finding of findings.values()) {
    // It never has a separate saving, and its fix would contradict the advice that leads on its workload.
    if (finding.rule === 'underused-gpu')
      finding.alternativeTo ??= granted.get(findingId('advice', finding))?.finding.id ?? null;
    finding.related = unique(finding.related)
      .filter((id) => findings.has(id))
      .slice(0, MOST_LINKS);
    finding.alternatives = finding.alternatives.slice(0, MOST_LINKS);
  }
  const uses = new Map(drafts.map(({ id, quotaUses = [] }) => [id, quotaUses]));
  return withAgreedLimits([...findings.values()], uses).sort(highestCostFirst);
}

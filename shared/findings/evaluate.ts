import type { Draft, Judgement, RawDraft, RawJudgement } from '../../schemas/analysis.ts';
import type { SetUp } from '../../schemas/finding.ts';
import type { Settings } from '../../schemas/settings/index.ts';
import { type CashMeter, type CashTerms, cashTermsOf, createCashMeter } from '../capacity/cash.ts';
import { messageOf } from '../core/errors.ts';
import { compareText, groupBy, round } from '../core/lists.ts';
import { HOURS_PER_MONTH } from '../core/time.ts';
import { findingId } from '../fleet/about.ts';
import { type Claim, priceKey } from '../fleet/claims.ts';
import { settingsFor } from '../fleet/overrides.ts';
import { peopleOf } from '../fleet/people.ts';
import type { Facts, HealthFacts } from '../rules/facts.ts';
import { RULES } from '../rules/index.ts';
import type { AnyRule, Fired, Verdict } from '../rules/rule.ts';
import { joinRuns } from './runs.ts';
import { Subjects } from './subjects.ts';
import { type Valuation, valuationOf, valued } from './value.ts';
import { settingsInUse, verdictsOf } from './verdicts.ts';

function rawClaim(
  { key, usdPerMonth: usd, cashUsdPerMonth: cash, node }: Claim,
  termsOf: CashTerms,
): RawDraft['claims'][number] {
  const usdPerHour = usd && usd / HOURS_PER_MONTH;
  if (!node || cash === 0) return { key, usd, cash, usdPerHour, assumed: false };
  const { falls, ...terms } = termsOf(node);
  return { key, usd, cash: falls ? cash : 0, usdPerHour, ...terms };
}

function metered({ forecast, claims, ...draft }: RawDraft, meter: CashMeter): Draft {
  const met = claims.map(({ draw, ...claim }) =>
    !draw || meter(draw) ? claim : { ...claim, cash: 0, assumed: false },
  );
  return { ...draft, claims: valued(met, forecast) };
}

function draftOf(
  rule: AnyRule,
  fired: Fired,
  valuation: Valuation,
  setUp: SetUp | null,
  termsOf: CashTerms,
  settings: Settings,
): RawDraft {
  const { basis, run, pattern } = valuation;
  const { about, severity, summary, evidence, claims } = fired;
  const { quotaUses, ...fix } = fired.fix;
  const { criticalUsdPerMonth } = settingsFor(about, settings).thresholds;
  const prices = claims.flatMap(({ price }) => (price ? [[priceKey(price), price] as const] : []));
  return {
    id: findingId(rule.id, about),
    rule: rule.id,
    rank: rule.rank,
    ...(criticalUsdPerMonth !== settings.thresholds.criticalUsdPerMonth && { criticalUsdPerMonth }),
    ...about,
    severity,
    summary,
    ...peopleOf(about, settings),
    accelerators: round(fired.accelerators, 4),
    since: fired.since ?? null,
    partial: fired.partial ?? null,
    evidence,
    fix,
    ...(quotaUses?.length && { quotaUses }),
    basis,
    run,
    pattern: pattern && { lastSpellEnd: pattern.lastSpellEnd, overdueAt: pattern.overdueAt },
    setUp,
    related: fired.related ?? [],
    prices: [...new Map(prices).values()],
    forecast: valuation,
    claims: claims.map((claim) => rawClaim(claim, termsOf)),
  };
}

const BY_RANK = RULES.toSorted((a, b) => a.rank - b.rank);

type Observer = (rule: string, verdict: Verdict, valuation: Valuation | null) => void;

/**
 * Runs every rule that is switched on and whose facts are given, and keeps the verdicts in the scopes that a group of
 * clusters `owns`. A rule that fails is a gap, and neither opens nor resolves anything. `observe` is shown each verdict.
 */
export function judge(
  facts: Facts | HealthFacts,
  settings: Settings,
  owns: (scope: string) => boolean,
  observe?: Observer,
): RawJudgement {
  const { termsOf, beyondSlots } = cashTermsOf(facts);
  const subjects = new Subjects(facts);
  const inUse = settingsInUse(facts, settings);
  const nothing = (): RawJudgement => ({
    drafts: [],
    undecided: [],
    judged: [],
    judgedInPart: [],
    fine: [],
    off: [],
    gaps: [],
    beyondSlots: [],
  });

  function judgeBy(rule: AnyRule): RawJudgement {
    const judgement = nothing();
    const verdicts = verdictsOf(rule, facts, inUse);
    if (!verdicts) return judgement;
    const scopesWith = (needs: AnyRule['needs']): string[] =>
      [...facts.clusters, ...facts.projects]
        .filter(({ scope, read }) => owns(scope) && needs.every((kind) => read.has(kind)))
        .map(({ scope }) => scope);
    const scopes = new Set(scopesWith(rule.needs));
    const observed: Parameters<Observer>[] = [];
    for (const verdict of verdicts) {
      if (!owns(verdict.about.scope)) continue;
      if (settingsFor(verdict.about, settings).disabledRules.includes(rule.id)) {
        if (verdict.verdict !== 'fine') judgement.off.push(findingId(rule.id, verdict.about));
        continue;
      }
      const valuation = verdict.verdict === 'finding' ? valuationOf(rule.rank, verdict, facts, subjects) : null;
      if (observe) observed.push([rule.id, verdict, valuation]);
      if (verdict.verdict === 'finding' && valuation)
        judgement.drafts.push(draftOf(rule, verdict, valuation, subjects.setUpOf(verdict.about), termsOf, settings));
      else if (verdict.verdict === 'unknown')
        judgement.undecided.push({ id: findingId(rule.id, verdict.about), reason: verdict.reason });
      else if (!scopes.has(verdict.about.scope)) judgement.fine.push(findingId(rule.id, verdict.about));
    }
    for (const one of observed) observe?.(...one);
    const judgedInPart = rule.needsAtLeast ? [{ rule: rule.id, scopes: scopesWith(rule.needsAtLeast) }] : [];
    return { ...judgement, judged: [{ rule: rule.id, scopes: [...scopes] }], judgedInPart };
  }

  const parts = BY_RANK.filter(({ id }) => !settings.disabledRules.includes(id)).map((rule) => {
    try {
      return judgeBy(rule);
    } catch (error) {
      return { ...nothing(), gaps: [{ scope: `rule ${rule.id}`, reason: `The rule failed: ${messageOf(error)}` }] };
    }
  });
  return { ...addJudgements(parts), beyondSlots: [...beyondSlots] };
}

/** What several sets of rules, or several groups of clusters, came to between them. */
export const addJudgements = (parts: RawJudgement[]): RawJudgement => ({
  drafts: parts.flatMap(({ drafts }) => drafts),
  undecided: parts.flatMap(({ undecided }) => undecided),
  judgedInPart: parts.flatMap(({ judgedInPart }) => judgedInPart),
  judged: [
    ...groupBy(
      parts.flatMap(({ judged }) => judged),
      ({ rule }) => rule,
    ),
  ].map(([rule, own]) => ({ rule, scopes: own.flatMap(({ scopes }) => scopes) })),
  fine: parts.flatMap(({ fine }) => fine),
  off: parts.flatMap(({ off }) => off),
  gaps: parts.flatMap(({ gaps }) => gaps),
  beyondSlots: parts[0]?.beyondSlots ?? [],
});

/** Meters the whole fleet's cash, rule by rule and then cluster by cluster, so that it is the same however they were grouped. */
export function withCash({ drafts: raw, beyondSlots, ...rest }: RawJudgement): Judgement {
  // A fault and a waste are mended apart, so neither uses up the other's reserved slots.
  const meters = { waste: createCashMeter(beyondSlots), disruption: createCashMeter(beyondSlots) };
  const byRule = groupBy(raw, ({ rule }) => rule);
  const drafts = BY_RANK.flatMap(({ id, analyzer }) =>
    (byRule.get(id) ?? [])
      .sort((a, b) => compareText(a.scope, b.scope))
      .map((draft) => metered(draft, meters[analyzer])),
  );
  return { ...rest, drafts: [...groupBy(drafts, ({ id }) => id).values()].map(joinRuns) };
}

/** Judges a fleet that is in memory as a whole. Each of several sets of facts is judged by the rules that it serves. */
export const evaluate = (
  facts: Facts | HealthFacts | [Facts, HealthFacts],
  settings: Settings,
  observe?: Observer,
): Judgement => withCash(addJudgements([facts].flat().map((some) => judge(some, settings, () => true, observe))));

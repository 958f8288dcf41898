import type { Draft, Forecast } from '../../schemas/analysis.ts';
import { DAY, HOUR } from '../../schemas/time.ts';
import { workloadKindOf } from '../catalog/workload-kinds.ts';
import { groupBy, maxOf, minOf, sum, sumKnown } from '../core/lists.ts';
import { floorHour, HOURS_PER_MONTH, hoursIn, overlap } from '../core/time.ts';
import type { Holding, Workload } from '../fleet/fleet.ts';
import { runsKeyOf } from '../fleet/keys.ts';
import { isBatch } from '../fleet/workloads.ts';
import type { Past } from '../ledger/past/facts.ts';
import { type Hour, heldHours, poolHeldHours } from '../ledger/past/hours.ts';
import type { WorkloadStretch } from '../ledger/past/queries.ts';
import { meanLevel, type Pattern, rhythmOf, typicalWeek, unbroken, WEEK, WOBBLE } from '../ledger/past/spells.ts';
import type { Facts, HealthFacts } from '../rules/facts.ts';
import { type Fired, RANK, type Waste } from '../rules/rule.ts';
import type { Subjects } from './subjects.ts';

// The one place where what a rule sees now becomes what its fix is worth in the next 730 hours.

/** In hours. */
export const SHORTEST_ONE_OFF = 24;

type Arithmetic = { pattern: Pattern | null } & (
  | { basis: 'steady'; unbrokenHours: number | null }
  | { basis: 'one-off'; hours: number; lastedHours: number; deadline: number | null }
  /** Waste is what its parts cost in the known hours. Advice is its present rate, times the share of that which was held. */
  | {
      basis: 'measured';
      knownHours: number;
      parts: { key: string; usd: number | null; usdPerHour: number | null }[];
      cashShare: number;
    }
  | { basis: 'measured'; knownHours: number; heldShare: number }
);

/** How a finding's value comes about, and whether it is about a run in hand. */
export type Valuation = Arithmetic & { run: boolean };

function deadlineOf({ sample, holdings }: Workload): number | null {
  // A Job replaces a Pod that its own deadline ends, so that counts only where there is no controller.
  const ofPods = sample ? null : maxOf(holdings, ({ pod }) => pod?.deadline ?? Number.POSITIVE_INFINITY);
  return sample?.deadline ?? (ofPods !== null && Number.isFinite(ofPods) ? ofPods : null);
}

const startOf = ({ holdings }: Workload): number | null => minOf(holdings, ({ pod }) => pod?.startedAt ?? null);

function hasEarlierRuns(run: Workload, { workloads }: Past): boolean {
  const stretches = workloads.get(runsKeyOf(run)) ?? [];
  const isThis = ({ workload }: WorkloadStretch): boolean =>
    workload === run.name && !workloadKindOf(run.kind)?.scheduled;
  const start = stretches.find(isThis)?.firstHour ?? floorHour(startOf(run) ?? 0);
  const lastHours = [
    ...groupBy(
      stretches.filter((one) => !isThis(one)),
      ({ workload }) => workload,
    ),
  ].map(([name, own]) =>
    name === run.name ? minOf(own, ({ lastHour }) => lastHour) : maxOf(own, ({ lastHour }) => lastHour),
  );
  return lastHours.some((hour) => hour !== null && hour < start);
}

/** What the scan sees counts for the time since it began, even where the ledger cannot tell. */
function withPresent(hours: Hour[], since: number, until: number, level: number, usdPerHour: number | null): Hour[] {
  if (level === 0) return hours;
  const known = new Map(hours.map((one) => [one.hour, one]));
  for (const hour of hoursIn({ from: Math.max(Math.min(since, until - 1), until - WEEK), to: until })) {
    const length = Math.min(1, (until - hour) / HOUR);
    const part = Math.max(1 / HOUR, overlap({ from: hour, to: hour + HOUR }, { from: since, to: until }) / HOUR);
    // An hour in which it began after work stays a break.
    if (known.get(hour)?.level || (known.has(hour) && hour < since && hour + HOUR < until)) continue;
    known.set(hour, { hour, length, level, usd: usdPerHour === null ? null : usdPerHour * part });
  }
  return [...known.values()].sort((a, b) => a.hour - b.hour);
}

/** Null if it is not steady: it was broken lately, it has a pattern, or most of it is new. */
function steadyFor(hours: Hour[], now: number, until: number, pattern: Pattern | null): number | null {
  const recent = unbroken(hours);
  const lasted = until - (recent[0]?.hour ?? until);
  const least = minOf(recent.slice(1, -1).slice(-24), ({ level }) => level) ?? now;
  const isSteady = !pattern && now > 0 && now <= least * WOBBLE && (recent.length === hours.length || lasted >= DAY);
  return isSteady ? lasted / HOUR : null;
}

const knownHoursIn = (hours: readonly Hour[]): number => sum(hours, ({ length }) => length);

function valueWaste(
  { hours: stored, now, parts, cashShare }: Waste,
  { claims, since }: Fired,
  until: number,
): Arithmetic {
  const usdPerMonth = sumKnown(claims, (claim) => claim.usdPerMonth);
  const hours = withPresent(stored, since ?? until, until, now, usdPerMonth && usdPerMonth / HOURS_PER_MONTH);
  const pattern = rhythmOf(hours, until);
  const unbrokenHours = steadyFor(hours, now, until, pattern);
  if (unbrokenHours !== null) return { basis: 'steady', unbrokenHours, pattern };
  const week = new Map(typicalWeek(hours, until, pattern).map((one) => [one.hour, one]));
  const wasKnown = new Set(stored.flatMap(({ hour, level }) => (level > 0 ? hour : [])));
  const measured = parts.map(({ key, hours: own }, index) => {
    const seenNow =
      index === parts.length - 1 && claims.length > 0
        ? [...week.values()].filter(({ hour }) => !wasKnown.has(hour))
        : [];
    const wasted = [...own.filter(({ hour }) => week.has(hour)), ...seenNow].filter(({ level }) => level > 0);
    const usd = sumKnown(wasted, (hour) => hour.usd);
    return { key, usd, usdPerHour: usd && usd / knownHoursIn(wasted) };
  });
  return { basis: 'measured', pattern, knownHours: knownHoursIn([...week.values()]), parts: measured, cashShare };
}

/** A pool's advice is for the nodes that it has now, so busier hours do not add to it. */
function valueAdvice(stored: Hour[], now: number, scalesUp: boolean, until: number): Arithmetic {
  const hours = withPresent(stored, until, until, now, null);
  const pattern = rhythmOf(hours, until);
  const unbrokenHours = steadyFor(hours, now, until, pattern);
  if (unbrokenHours !== null || now === 0) return { basis: 'steady', unbrokenHours, pattern };
  const week = typicalWeek(hours, until, pattern);
  const held = meanLevel(scalesUp ? week : week.map((hour) => ({ ...hour, level: Math.min(now, hour.level) })));
  return { basis: 'measured', pattern, knownHours: knownHoursIn(week), heldShare: held / now };
}

/** The rules on health do not look at the ledger, so what they find is valued as it is now. */
export function valuationOf(rank: number, fired: Fired, facts: Facts | HealthFacts, subjects: Subjects): Valuation {
  const { about, waste, claims, since } = fired;
  const { until } = facts.scan;
  const runs = subjects.runsOf(about).filter(({ holdings }) => holdings.length > 0);
  const [workload] = runs;
  const pool = subjects.poolOf(about);
  const isAdvice = rank === RANK.advice || rank === RANK.reservation;
  const isRun =
    workload?.name === about.subject.name && isBatch(workload) && claims.length > 0 && waste?.exceptional !== false;
  const run = isRun && !isAdvice;
  if (isRun && (waste?.exceptional || !('past' in facts) || !hasEarlierRuns(workload, facts.past))) {
    const lastedHours = (until - ((isAdvice ? startOf(workload) : since) ?? until)) / HOUR;
    const deadline = deadlineOf(workload);
    const most = Math.min(
      HOURS_PER_MONTH,
      deadline === null ? HOURS_PER_MONTH : Math.max(0, deadline - facts.scan.at) / HOUR,
    );
    return {
      basis: 'one-off',
      hours: Math.min(most, Math.max(SHORTEST_ONE_OFF, lastedHours)),
      lastedHours,
      deadline,
      pattern: null,
      run,
    };
  }
  const asItIs: Valuation = { basis: 'steady', unbrokenHours: null, pattern: null, run };
  if (!('past' in facts)) return asItIs;
  if (waste) return { ...valueWaste(waste, fired, until), run };
  if (!isAdvice || claims.length === 0 || fired.steady) return asItIs;
  const charged = (all: { holdings: Holding[] }[]): number =>
    sum(
      all.flatMap(({ holdings }) => holdings),
      (one) => one.charged,
    );
  if (workload)
    return { ...valueAdvice(heldHours(facts, about.scope, runsKeyOf(workload)), charged(runs), true, until), run };
  return pool ? { ...valueAdvice(poolHeldHours(facts, pool), charged(pool.nodes), false, until), run } : asItIs;
}

type Priced = Draft['claims'][number];

/** Turns claims at the present rate, with their cash metered, into claims on the next 730 hours. */
export function valued(claims: Priced[], valuation: Forecast): Priced[] {
  const times = (factor: number): Priced[] =>
    claims.map((claim) => ({
      ...claim,
      usd: claim.usd && claim.usd * factor,
      cash: claim.cash && claim.cash * factor,
    }));
  if (valuation.basis === 'steady') return claims;
  if (valuation.basis === 'one-off') return times(valuation.hours / HOURS_PER_MONTH);
  if ('heldShare' in valuation) return times(valuation.heldShare);
  const all = sum(claims, ({ usd }) => usd ?? 0);
  const cashShare = all > 0 ? sum(claims, ({ cash }) => cash ?? 0) / all : valuation.cashShare;
  const assumed = claims.some((claim) => claim.assumed);
  const past = valuation.parts
    .filter(({ usd }) => usd !== 0)
    .map(({ key, usd: inWeek, usdPerHour }) => {
      const usd = inWeek && (inWeek * HOURS_PER_MONTH) / valuation.knownHours;
      return { key, usd, cash: usd && usd * cashShare, usdPerHour: claims.length > 0 ? 0 : usdPerHour, assumed };
    });
  // What it holds now is still claimed, so that no advice counts the same hours.
  return [...times(0), ...past];
}

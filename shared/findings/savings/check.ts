import type { TrackedFinding } from '../../../schemas/finding.ts';
import type { SavingCheck, SavingStatus } from '../../../schemas/savings.ts';
import { DAY, HOUR } from '../../../schemas/time.ts';
import { groupBy, keyOf, round, sum, unique } from '../../core/lists.ts';
import { floorHour, floorTo, HOURS_PER_MONTH, hoursIn, type Span, secondsOf } from '../../core/time.ts';
import { baseNameAmong } from '../../fleet/base-names.ts';
import { poolKey, runsKey, type WorkloadName } from '../../fleet/keys.ts';
import { WEEK } from '../../ledger/past/spells.ts';
import { weekdayOf } from '../../ledger/past/weekly.ts';
import { RULES } from '../../rules/index.ts';
import { RANK } from '../../rules/rule.ts';
import type { Resolved } from '../queries.ts';
import type { HourlyCost, PoolWorkload, WholeHour } from './queries.ts';

/** For how long after a finding resolves the ledger is compared. */
export const CHECKED_FOR = 7 * DAY;
export const LAST_STAGE = CHECKED_FOR / DAY + 1;
/** A saving is confirmed by a whole day, less a few hours that may not have been read. */
const LEAST_HOURS = 20;
/** Days that held less of the week's waste than this part of their share say too little about it. */
const LEAST_INTENSITY = 0.3;
/** The parts of its promise from which a saving counts as kept, and as partly kept. */
const KEPT = 0.8;
const PARTLY_KEPT = 0.1;

export interface LedgerFacts {
  costs: HourlyCost[];
  wholeHours: WholeHour[];
  poolWorkloads: PoolWorkload[];
}

/** When the waste was last seen. A pattern is resolved only once its next spell is overdue. */
const lastWasteAt = ({ lastSeenAt, pattern }: TrackedFinding): number =>
  floorHour(Math.min(secondsOf(lastSeenAt), pattern?.lastSpellEnd ?? Number.POSITIVE_INFINITY));

/** The hours that show the waste: for steady waste as many of its last week as there were, and else that whole week. */
export function baselineOf(finding: TrackedFinding): Span {
  const to = lastWasteAt(finding);
  const start = finding.basis === 'measured' ? to - WEEK : ceilHour(secondsOf(finding.since));
  return { from: Math.min(to - HOUR, Math.max(to - WEEK, start)), to };
}

const isWeekend = (hour: number): boolean => weekdayOf(hour) >= 5;

/**
 * For each hour since the fix, the hours before it that are most like it: the same hour of the week, or of a day of the
 * same kind. For waste that was unbroken, any day is like another. An hour that has none is left out.
 */
function likeHours(finding: TrackedFinding, before: number[], after: number[]): Map<number, number[]> {
  const byTimeOfDay = groupBy(before, (hour) => hour % DAY);
  const pairs = after.map((hour): [number, number[]] => {
    const daily: number[] = byTimeOfDay.get(hour % DAY) ?? [];
    const choices = [
      daily.filter((other) => weekdayOf(other) === weekdayOf(hour)),
      daily.filter((other) => isWeekend(other) === isWeekend(hour)),
      ...(finding.basis === 'measured' ? [] : [daily, before]),
    ];
    return [hour, choices.find((some) => some.length > 0) ?? []];
  });
  return new Map(pairs.filter(([, like]) => like.length > 0));
}

const ceilHour = (time: number): number => floorHour(time + HOUR - 1);
const clamp = (value: number, most: number): number => Math.max(0, Math.min(value, most));

/** A check compares whole days since the fix, so it can tell more only when this number has risen. */
export function stageOf({ resolvedAt }: Pick<Resolved, 'resolvedAt'>, at: number): number {
  return at >= resolvedAt + CHECKED_FOR + HOUR
    ? LAST_STAGE
    : Math.max(0, Math.floor((at - ceilHour(resolvedAt)) / DAY));
}

type Hourly = Map<number, number>;

function byHour(costs: HourlyCost[], amount: (cost: HourlyCost) => number): Hourly {
  const hourly: Hourly = new Map();
  for (const cost of costs) hourly.set(cost.hour, (hourly.get(cost.hour) ?? 0) + amount(cost));
  return hourly;
}

const meanOver = (hours: number[], hourly: Hourly): number =>
  sum(hours, (hour) => hourly.get(hour) ?? 0) / hours.length;

interface PoolCosts extends Pick<HourlyCost, 'scope' | 'project' | 'pool' | 'model' | 'reserved'> {
  bill: Hourly;
  unworked: Hourly;
  /** What has been credited to a finding. It is added back to the bill, so that no other finding can claim it. */
  credited: Hourly;
}

class Ledger {
  private readonly pools: Map<string, PoolCosts[]>;
  private readonly holders: Map<string, HourlyCost[]>;
  private readonly poolWorkloads: Map<string, PoolWorkload[]>;
  private readonly whole: Set<string>;
  private readonly baseNames: ReadonlySet<string>;

  constructor({ costs, wholeHours, poolWorkloads }: LedgerFacts, baseNames: ReadonlySet<string>) {
    this.baseNames = baseNames;
    const pools = [...groupBy(costs, poolKey).values()].map((group) => ({
      ...group[0],
      bill: byHour(group, ({ usd }) => usd),
      unworked: byHour(group, ({ unworkedUsd }) => unworkedUsd),
      credited: new Map(),
    }));
    this.pools = groupBy(pools, ({ project }) => project);
    this.holders = groupBy(costs, (cost) => this.runsKeyOf(cost));
    this.poolWorkloads = groupBy(poolWorkloads, poolKey);
    this.whole = new Set(wholeHours.map(({ scope, hour }) => keyOf(scope, hour)));
  }

  /** An hour that was not read in full would look cheap, so it is left out. */
  wholeHours(scope: string, span: Span): number[] {
    return hoursIn(span).filter((hour) => hour + HOUR <= span.to && this.whole.has(keyOf(scope, hour)));
  }

  /** `own` are the finding's pools. `billed` adds where their cost can go without leaving the bill. */
  poolsOf({ scope, subject, pools }: TrackedFinding): { own: PoolCosts[]; billed: PoolCosts[] } {
    const all = this.pools.get(subject.project) ?? [];
    const names = subject.kind === 'reservation' ? [subject.name] : pools;
    const own = all.filter((pool) => pool.scope === scope && names.includes(pool.pool ?? ''));
    // A node that goes may leave its reservation unused, and a reservation may have been filled instead of shrunk.
    const isCounterpart = (other: PoolCosts): boolean =>
      own.some(({ model, reserved }) => other.model === model && other.reserved !== reserved);
    return { own, billed: [...own, ...all.filter(isCounterpart)] };
  }

  private runsKeyOf(one: WorkloadName): string {
    const baseName = baseNameAmong(this.baseNames, one.workloadKind, one.workload ?? '');
    return runsKey(baseName === undefined ? one : { ...one, baseName });
  }

  costsOf(workload: WorkloadName): HourlyCost[] {
    return this.holders.get(this.runsKeyOf(workload)) ?? [];
  }

  /** What the finding's workloads cost in other pools, such as the new pool that a fix asks for. */
  elsewhere({ scope, subject, pools }: TrackedFinding): Hourly {
    const poolWorkloads =
      subject.kind === 'pool' ? (this.poolWorkloads.get(poolKey({ scope, pool: subject.name })) ?? []) : [];
    const workloads = subject.kind === 'workload' ? [{ ...subject, scope, workload: subject.name }] : poolWorkloads;
    const costs = unique(workloads.flatMap((workload) => this.costsOf(workload)));
    return byHour(costs, ({ pool, usd }) => (pools.includes(pool ?? '') ? 0 : usd));
  }
}

type Measured = Pick<
  SavingCheck,
  'status' | 'beforeUsdPerHour' | 'afterUsdPerHour' | 'freedUsdPerMonth' | 'savedUsdPerMonth' | 'savedUsd'
>;

const unmeasured = (status: SavingStatus): Measured => ({
  status,
  beforeUsdPerHour: null,
  afterUsdPerHour: null,
  freedUsdPerMonth: null,
  savedUsdPerMonth: null,
  savedUsd: null,
});

/** Null while the hours since are not like any in which it wasted. */
function measure(
  ledger: Ledger,
  finding: TrackedFinding,
  baseline: number[],
  like: Map<number, number[]>,
  until: number,
): Measured | null {
  const { scope, subject, basis } = finding;
  const after = [...like.keys()];
  const before = (hourly: Hourly): number => sum(like.values(), (hours) => meanOver(hours, hourly)) / like.size;
  const { own, billed } = ledger.poolsOf(finding);
  const elsewhere = ledger.elsewhere(finding);
  const held = ledger.costsOf({ ...subject, scope, workload: subject.name });
  const isWorkload = subject.kind === 'workload';
  const costs = isWorkload ? [byHour(held, ({ usd }) => usd)] : own.map(({ bill }) => bill);
  const unworked = isWorkload ? [byHour(held, ({ unworkedUsd }) => unworkedUsd)] : own.map((pool) => pool.unworked);

  // A weekday may hold more or less of a week's waste than its share, and the fall in it is scaled to match.
  const wasted = RULES.find(({ id }) => id === finding.rule)?.rank === RANK.advice ? costs : unworked;
  const intensity =
    basis === 'measured' ? sum(wasted, before) / sum(wasted, (hourly) => meanOver(baseline, hourly)) : 1;
  if (!(intensity >= LEAST_INTENSITY)) return null;
  const fall = (hourly: Hourly): number => (before(hourly) - meanOver(after, hourly)) / intensity;
  const unclaimedFall = ({ bill, credited }: PoolCosts): number => fall(bill) + fall(credited);
  const billFall = sum(billed, unclaimedFall) + fall(elsewhere);
  const falls = isWorkload
    ? [sum(costs, fall), sum(unworked, fall)]
    : [billFall, sum(unworked, fall) + Math.min(0, fall(elsewhere))];

  const hours =
    basis === 'one-off' && finding.usdPerHour ? (finding.usdPerMonth ?? 0) / finding.usdPerHour : HOURS_PER_MONTH;
  const promised = (finding.usdPerMonth ?? 0) / hours;
  const promisedCash = (finding.cashUsdPerMonth ?? 0) / hours;
  // A workload that was only stopped for a while has saved nothing that lasts.
  const lastHours = after.filter((hour) => hour > (after.at(-1) ?? 0) - DAY / 4);
  const isBack =
    isWorkload &&
    basis === 'steady' &&
    sum(unworked, before) > 0 &&
    sum(unworked, (hourly) => meanOver(lastHours, hourly)) >= KEPT * sum(unworked, before);
  const freed = isBack && wasted === unworked ? 0 : clamp(Math.max(...falls), promised);
  const saved = clamp(billFall, Math.min(freed, promisedCash));

  const shares = billed.map((pool) => ({ pool, share: Math.max(0, unclaimedFall(pool)) }));
  const allShares = sum(shares, ({ share }) => share);
  for (const hour of saved > 0 && allShares > 0 ? hoursIn({ from: baselineOf(finding).to, to: until }) : []) {
    for (const { pool, share } of shares) {
      pool.credited.set(hour, (pool.credited.get(hour) ?? 0) + (saved * intensity * share) / allShares);
    }
  }

  const kept = freed >= KEPT * promised && saved >= KEPT * promisedCash;
  // Stopping one run saves an amount once.
  const month = basis === 'one-off' ? 0 : HOURS_PER_MONTH;
  const bills = [...own.map(({ bill }) => bill), elsewhere];
  return {
    status: kept ? 'saved' : freed >= PARTLY_KEPT * promised ? 'partly_saved' : 'not_saved',
    beforeUsdPerHour: round(sum(bills, before), 4),
    afterUsdPerHour: round(
      sum(bills, (bill) => meanOver(after, bill)),
      4,
    ),
    freedUsdPerMonth: round(freed * month),
    savedUsdPerMonth: round(saved * month),
    savedUsd: round(saved * intensity * Math.min(hours, after.length)),
  };
}

/**
 * Compares the ledger before and after each finding. `resolved` is newest first: where a workload went and its empty
 * node went later, the cash belongs to the later finding.
 */
export function checkSavings(resolved: Resolved[], facts: LedgerFacts, at: number): SavingCheck[] {
  const ledger = new Ledger(facts, new Set(resolved.flatMap(({ detail }) => detail.subject.baseName ?? [])));
  return resolved.map(({ detail: finding, resolvedAt, cameBackAt }) => {
    const { id, rule, scope, subject, team, usdPerMonth, cashUsdPerMonth } = finding;
    const until = cameBackAt ?? at;
    const before = ledger.wholeHours(scope, baselineOf(finding));
    const since = ceilHour(resolvedAt);
    const days = floorTo(Math.min(until - since, CHECKED_FOR), DAY);
    const like = likeHours(finding, before, ledger.wholeHours(scope, { from: since, to: since + days }));
    const known = usdPerMonth !== null && before.length > 0;
    const measured =
      (known && like.size >= LEAST_HOURS && measure(ledger, finding, before, like, until)) ||
      unmeasured(known && at < since + CHECKED_FOR ? 'checking' : 'unknown');
    const { kind: subjectKind, project, cluster, namespace, name } = subject;
    return {
      ...{ findingId: id, rule, scope, subjectKind, project, cluster, namespace, name, team },
      ...measured,
      promisedUsdPerMonth: usdPerMonth,
      promisedCashUsdPerMonth: cashUsdPerMonth,
      checkedHours: like.size,
      resolvedAt,
      checkedAt: at,
    };
  });
}

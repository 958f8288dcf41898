import { HOUR } from '../../../schemas/time.ts';
import { sum, sumKnown } from '../../core/lists.ts';
import { hoursIn } from '../../core/time.ts';
import type { Pool } from '../../fleet/fleet.ts';
import { poolKey } from '../../fleet/keys.ts';
import type { FleetWithPast } from './facts.ts';
import type { PoolStretch, WorkloadStretch } from './queries.ts';

/** One known hour of a subject. Hours in which nothing says how much it wasted are left out of its list. */
export interface Hour {
  hour: number;
  /** The part of the hour that has passed. */
  length: number;
  /** The accelerators concerned, on average; 0 breaks a spell. */
  level: number;
  /** What they cost in the hour. */
  usd: number | null;
}

export const hoursOf = ({ firstHour, lastHour }: { firstHour: number; lastHour: number }): number[] =>
  hoursIn({ from: firstHour, to: lastHour + HOUR });

type Amount = { hours: number; usd: number | null } | 'unknown';

const NONE = { hours: 0, usd: 0 };

/** `amountOf` gets the stretches that cover an hour, in thousandths, and the part of the hour that has passed. */
function hourByHour<Row extends { firstHour: number; lastHour: number }>(
  { past, scan }: FleetWithPast,
  scope: string,
  stretches: readonly Row[],
  amountOf: (rows: Row[], length: number) => Amount,
): Hour[] {
  const edges = stretches.flatMap(({ firstHour, lastHour }) => [firstHour, lastHour + HOUR]).sort((a, b) => b - a);
  const hours: Hour[] = [];
  // Most stretches last for days, and the amount changes only at their edges.
  let amount: Amount | undefined;
  for (const hour of past.read.get(scope) ?? []) {
    const length = Math.min(1, (scan.until - hour) / HOUR);
    for (; (edges.at(-1) ?? Number.POSITIVE_INFINITY) <= hour; edges.pop()) amount = undefined;
    if (!amount || length < 1) {
      const rows = stretches.filter(({ firstHour, lastHour }) => firstHour <= hour && hour <= lastHour);
      amount = amountOf(rows, length);
    }
    if (amount !== 'unknown') hours.push({ hour, length, level: amount.hours / 1000 / length, usd: amount.usd });
  }
  return hours;
}

const heldBy = (rows: WorkloadStretch[]): Amount => ({
  hours: sum(rows, ({ held }) => held),
  usd: sumKnown(rows, ({ usd }) => usd),
});

/** What the runs under a `runsKey` held. */
export const heldHours = (facts: FleetWithPast, scope: string, key: string): Hour[] =>
  hourByHour(facts, scope, facts.past.workloads.get(key) ?? [], heldBy);

/** What they held while they showed no work. A run needs samples for half of an hour's time to be called idle in it. */
export const idleHours = (facts: FleetWithPast, scope: string, key: string): Hour[] =>
  hourByHour(facts, scope, facts.past.workloads.get(key) ?? [], (rows) => {
    const idle = rows.filter(({ worked, sampled, held }) => !worked && 2 * sampled >= held);
    return idle.length > 0 || rows.every(({ worked }) => worked) ? heldBy(idle) : 'unknown';
  });

const poolHours = (
  facts: FleetWithPast,
  scope: string,
  pool: string,
  amountOf: (row: PoolStretch, length: number) => Amount,
): Hour[] =>
  hourByHour(facts, scope, facts.past.pools.get(poolKey({ scope, pool })) ?? [], ([row], length) =>
    row ? amountOf(row, length) : NONE,
  );

export const poolHeldHours = (facts: FleetWithPast, { cluster, name }: Pool): Hour[] =>
  poolHours(facts, cluster.scope, name, ({ held }) => ({ hours: held, usd: null }));

/**
 * A pool's empty nodes, or a reservation's capacity with no VM. `part` picks some of it, given what is vacant and what is
 * billed, in accelerators.
 */
export const vacantHours = (
  facts: FleetWithPast,
  scope: string,
  pool: string,
  part: (vacant: number, billed: number) => number = (vacant) => vacant,
): Hour[] =>
  poolHours(facts, scope, pool, ({ vacant, billed, unsure, vacantUsd }, length) => {
    if (vacant === 0) return unsure > billed / 20 ? 'unknown' : NONE;
    const hours = 1000 * length * part(vacant / 1000 / length, billed / 1000 / length);
    return { hours, usd: vacantUsd === null ? null : (vacantUsd * hours) / vacant };
  });

import { maxOf, minOf } from '../core/lists.ts';
import type { Slot } from './demand.ts';

export interface Limits {
  /** The replicas that it has now, and the fewest that it is set to. */
  replicas: number;
  floor: number;
  autoscaled: boolean;
  /** The fewest that a plan may have. */
  least: number;
  /** The part of a replica's capacity to keep free, from 0 to 1. */
  headroom: number;
  /** Seconds from a rise in load until a new replica serves. */
  startUp: number;
}

export interface Plan {
  /** The new floor. */
  replicas: number;
  /** Whether it relies on an autoscaler to add replicas for the peak. */
  scales: boolean;
  /** Whether a replica would carry more than one has been seen to. */
  beyondSeen: boolean;
  /** How many replicas fewer there would have been, on average. */
  saved: number;
  /** The highest load in the replay wherever it has fewer replicas, as a part of what they can carry. */
  worstLoad: number;
  worstAt: number;
}

/** A simpler or better proven plan is kept while it saves this part of what the other would. */
const NEARLY = 0.8;
/** While replicas start, the load may use up the headroom to this part of capacity. */
const MOST_WHILE_STARTING = 0.9;
/** An autoscaler and then the node's take about this long to remove what is no longer needed, in seconds. */
const COOL_DOWN = 900;

interface Need extends Slot {
  /** The replicas that carry it with headroom, and the load by the capacity that this assumes. */
  needed: number;
  assumed: number;
}

function needsOf(slots: Slot[], beyondSeen: boolean, { headroom, replicas, autoscaled }: Limits): Need[] {
  const fitting = (load: number): number => Math.ceil(load / (1 - headroom) - 1e-9);
  return slots.map((slot) => {
    const { load, hopedLoad, strained } = slot;
    const step = beyondSeen && hopedLoad !== null ? Math.max(fitting(hopedLoad), Math.ceil(slot.replicas / 2)) : null;
    const needed = Math.min(step ?? Number.POSITIVE_INFINITY, fitting(load));
    // Replicas that were added since may be the answer to that queue.
    const kept = strained ? Math.max(slot.replicas, autoscaled ? 0 : replicas) : 0;
    return { ...slot, needed: Math.max(needed, kept), assumed: (beyondSeen ? hopedLoad : null) ?? load };
  });
}

/** What it would have had in each five minutes as it is set now. Above its floor, its own autoscaler decided. */
const hadOf = ({ replicas: had }: Slot, { autoscaled, floor }: Limits): number | null =>
  autoscaled && had > floor ? null : Math.min(had, floor);

/** An autoscaler sees a need only once it is there, and pays for a replica from then until it has cooled down. */
function replay(needs: Need[], floor: number, scales: boolean, limits: Limits): Omit<Plan, 'beyondSeen'> {
  const plan = { replicas: floor, scales, saved: 0, worstLoad: 0, worstAt: needs[0]?.at ?? 0 };
  for (const [index, now] of needs.entries()) {
    const had = hadOf(now, limits);
    if (had === null) continue;
    let paid = floor;
    let started: number | null = null;
    for (let back = index; scales && back >= 0; back--) {
      const { at, needed } = needs[back] as Need;
      if (now.at - at > limits.startUp + COOL_DOWN) break;
      if (now.at - at <= COOL_DOWN) paid = Math.max(paid, needed);
      if (now.at - at >= limits.startUp) started = Math.max(started ?? floor, needed);
    }
    paid = Math.min(had, paid);
    // Where the samples begin, it is taken to have caught up already.
    const ready = Math.min(paid, started ?? paid);
    plan.saved += had - paid;
    if (ready < had && now.assumed / ready > plan.worstLoad)
      Object.assign(plan, { worstLoad: now.assumed / ready, worstAt: now.at });
  }
  // Divided once, a saving of whole replicas stays a whole number.
  return { ...plan, saved: plan.saved / needs.length };
}

const better = (simple: Plan | null, other: Plan | null): Plan | null =>
  other && (!simple || simple.saved < NEARLY * other.saved) ? other : simple;

function planWith(slots: Slot[], beyondSeen: boolean, limits: Limits): Plan | null {
  const needs = needsOf(slots, beyondSeen, limits);
  const atFloor = needs.filter((need) => hadOf(need, limits) !== null);
  const peak = Math.max(limits.least, maxOf(atFloor, ({ needed }) => needed) ?? limits.floor);
  const trough = Math.max(limits.least, minOf(atFloor, ({ needed }) => needed) ?? limits.floor);
  const planOf = (floor: number, scales: boolean): Plan | null => {
    const plan = { ...replay(needs, floor, scales, limits), beyondSeen };
    return floor < limits.floor && plan.saved > 0 && (!scales || plan.worstLoad <= MOST_WHILE_STARTING) ? plan : null;
  };
  let scaling: Plan | null = null;
  for (let floor = trough; floor < Math.min(peak, limits.floor) && !scaling; floor++) scaling = planOf(floor, true);
  return better(planOf(peak, false), scaling);
}

/** The floor, or the autoscaler, that would have carried a demand. Null if none has fewer replicas. */
export function planReplicas(slots: Slot[], limits: Limits): Plan | null {
  const proven = planWith(slots, false, limits);
  return slots.every(({ hopedLoad }) => hopedLoad === null) ? proven : better(proven, planWith(slots, true, limits));
}

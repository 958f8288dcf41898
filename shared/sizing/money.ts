import type { FleetWithCapacity } from '../capacity/facts.ts';
import { hostsPerSlice } from '../catalog/machines.ts';
import { sustainedUseOf } from '../catalog/prices/sustained-use.ts';
import { round, sum, unique } from '../core/lists.ts';
import { HOURS_PER_MONTH } from '../core/time.ts';
import { type Claim, claimHolding, claimNode, monthlyUsd } from '../fleet/claims.ts';
import type { Holding, Node, Pool } from '../fleet/fleet.ts';
import { type Floor, scaleDown, vacatedBy } from '../fleet/scale-down.ts';
import type { Host } from './hosts.ts';

/** Whether a reservation or a commitment pays for the node. */
export const isReserved = (node: Node, { capacity }: FleetWithCapacity): boolean => capacity.slots.has(node.key);

/** New nodes, and how many paid hours on them do the work of one hour today. */
export interface Destination {
  host: Host;
  nodes: number;
  stretch?: number;
}

/** What moving Pods does to the bill. Amounts are dollars a month, or accelerators where a price is missing. */
export interface Outcome {
  /** Nodes left with no accelerator Pod, and those of them that then go. */
  vacated: Node[];
  removed: Node[];
  priced: boolean;
  /** The capacity that is given up: what the Pods hold, and the rest of the nodes that they vacate. */
  freed: number;
  cost: number;
  /** The sustained-use discount that `freed` earns and the new nodes would not. */
  lostDiscount: number;
  /** `freed` less `cost` and `lostDiscount`. */
  value: number;
  /** The fall in the bill if nothing kept the vacated nodes. Under 0 if it would rise. */
  possibleCash: number;
  /** The fall in the bill once the removed nodes are gone. */
  cash: number;
  claims(): Claim[];
}

/** Prices moving some Pods to new nodes, or, given none, deleting them. */
export function outcomeOf(holdings: Holding[], to: Destination | null, floor: Floor): Outcome {
  const priced = holdings.every(({ node }) => node.price) && to?.host.price !== null;
  const amount = (node: Node, accelerators: number): number =>
    priced ? (monthlyUsd(node, accelerators) ?? 0) : accelerators;
  // Between nodes that both earn the sustained-use discount, or with no new nodes, list prices compare like with like.
  const lost = (node: Node): number =>
    priced && to ? Math.max(0, sustainedUseOf(node.price) - sustainedUseOf(to.host.price)) : 0;
  const net = (node: Node, accelerators: number): number => amount(node, accelerators) * (1 - lost(node));
  const whole = (nodes: Node[], by: typeof amount): number => sum(nodes, (node) => by(node, node.sample.accelerators));
  const perNode = priced ? (to?.host.price?.usdPerHour ?? 0) * HOURS_PER_MONTH : (to?.host.accelerators ?? 0);
  const cost = perNode * (to?.nodes ?? 0) * (to?.stretch ?? 1);

  // Each fix turns its pool's autoscaling on.
  const { vacated, removed } = scaleDown(holdings, floor);
  const left = new Set(vacated);
  const amongOthers = holdings.filter(({ node }) => !left.has(node));
  const givenUp = (by: typeof amount): number =>
    whole(vacated, by) + sum(amongOthers, ({ node, charged }) => by(node, charged));
  const freed = givenUp(amount);
  const lostDiscount = freed - givenUp(net);
  const cash = whole(removed, net) - cost;
  return {
    vacated,
    removed,
    priced,
    freed,
    cost,
    lostDiscount,
    value: freed - lostDiscount - cost,
    possibleCash: whole(vacated, net) - cost,
    cash,
    claims() {
      const value = Math.max(0, 1 - (cost + lostDiscount) / freed);
      const going = new Set(removed);
      const cashPart = cash > 0 ? cash / whole(removed, amount) : 0;
      return [
        ...vacated.flatMap((node) => claimNode(node, { value, cash: going.has(node) ? cashPart : 0 })),
        ...amongOthers.flatMap((holding) => claimHolding(holding, { value, cash: 0 })),
      ];
    },
  };
}

/** Whether a move that is made for its price alone saves enough, in percent, in whole nodes. */
export const savesEnough = ({ priced, possibleCash, freed, lostDiscount }: Outcome, minSaving: number): boolean =>
  priced && possibleCash > 0 && possibleCash >= ((freed - lostDiscount) * minSaving) / 100;

/** By how many percent a move makes what it gives up cheaper. */
export const savingPercentOf = ({ value, freed, lostDiscount }: Outcome): number =>
  round((100 * value) / (freed - lostDiscount), 0);

export const poolsOf = (holdings: Holding[]): Pool[] => unique(holdings.map(({ node }) => node.pool));

/** Whether the holdings take in the whole of every multi-host slice that they touch. */
export function keepsSlicesWhole(holdings: Holding[]): boolean {
  const vacated = new Set(vacatedBy(holdings));
  return holdings.every(({ node }) => hostsPerSlice(node.pool.machine) === 1 || vacated.has(node));
}

import type { Consumption } from '../../schemas/terms.ts';
import { hostsPerSlice } from '../catalog/machines.ts';
import type { PriceBook } from '../catalog/prices/book.ts';
import { unique } from '../core/lists.ts';
import type { Holding, Node, Pool } from '../fleet/fleet.ts';
import type { FleetWithSizing } from './facts.ts';
import { boughtAs, hostOf, nodesFor } from './hosts.ts';
import { type Destination, isReserved, keepsSlicesWhole } from './money.ts';

export const paysOnDemand = (node: Node, facts: FleetWithSizing): boolean =>
  node.sample.consumption === 'on_demand' && !isReserved(node, facts);

/**
 * The nodes that some Pods would need if their pool's machine type were bought in another way. Null if it is not
 * offered or priced so, or if they are on several machine types or on part of a slice.
 */
export function boughtOtherwise(
  consumption: Consumption,
  holdings: Holding[],
  pool: Pool,
  prices: PriceBook,
): Destination | null {
  const { machineType, topology } = pool.machine;
  const alike = holdings.every(
    ({ node: { sample } }) => sample.machineType === machineType && sample.topology === topology,
  );
  const host = alike && keepsSlicesWhole(holdings) && boughtAs(consumption, hostOf(pool), pool, prices);
  if (!host) return null;
  const present = unique(holdings.map(({ node }) => node)).length;
  if (hostsPerSlice(pool.machine) > 1) return { host, nodes: present };
  return { host, nodes: Math.min(present, nodesFor(holdings, host) ?? present) };
}

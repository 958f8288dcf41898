import type { Survey } from '../../schemas/analysis.ts';
import type { Settings } from '../../schemas/settings/index.ts';
import { isTpu } from '../catalog/accelerators.ts';
import { compareText, groupBy, keyOf, sum } from '../core/lists.ts';
import { scopeLabel } from '../core/scope.ts';
import { aboutWorkload, findingId } from '../fleet/about.ts';
import type { Cluster, Node, Pool, Workload } from '../fleet/fleet.ts';
import { TINY } from '../fleet/holdings.ts';
import { listsNodesAndPods } from '../fleet/nodes.ts';
import type { FleetWithUsage } from '../ledger/use/facts.ts';
import { isIdle } from '../ledger/use/idleness.ts';
import { acceleratorsOf, type Demand, modelsOf, selectedTopologies, wantsTpu } from './demand.ts';
import type { CapacityFacts } from './facts.ts';
import { freeUnits, unitSize, unitsPerNode } from './fit.ts';
import { type Neighbours, neighboursOf } from './neighbours.ts';
import { unusedOf } from './reservations.ts';

type IdleHolder = Survey['idle'][number];

const holderOf = (workload: Workload): IdleHolder => ({
  key: workload.key,
  scope: workload.cluster.scope,
  name: `${workload.namespace}/${workload.name}`,
  findingId: findingId('idle-accelerator', aboutWorkload(workload)),
  held: [...groupBy(workload.holdings, ({ node }) => node.key)].map(([node, holdings]) => [
    node,
    sum(holdings, ({ accelerators }) => accelerators),
  ]),
});

export const idleHolders = (facts: FleetWithUsage, settings: Settings): IdleHolder[] =>
  facts.clusters.flatMap(({ workloads }) => workloads.filter((one) => isIdle(one, facts, settings)).map(holderOf));

/** Accelerators that are paid for, do no work, and could take at least one of the waiting Pods. */
export interface Supply {
  kind: 'free' | 'idle' | 'reserved';
  /** The cluster, or the project and zone of a reservation. */
  where: string;
  /** The pool, the workload that holds them, or the reservation. */
  name: string;
  model: string | null;
  accelerators: number;
  holder?: IdleHolder;
}

/** Finds supply in any cluster, largest first. `idleHere` are of the clusters that `elsewhere` leaves out. */
export function supplyFinder(
  { clusters, reservations, elsewhere }: CapacityFacts,
  idleHere: readonly IdleHolder[],
): (demand: Demand, cluster: Cluster) => Supply[] {
  const idle = [...idleHere, ...elsewhere.idle].sort((a, b) => compareText(a.key, b.key));
  const heldIdle = new Set(idle.flatMap(({ held }) => held.map(([key]) => key)));
  const nodes = new Map(
    clusters.flatMap((cluster) => cluster.nodes.filter(({ key }) => heldIdle.has(key))).map((node) => [node.key, node]),
  );
  const counted = clusters.filter(listsNodesAndPods).flatMap(({ pools }) => pools);

  const freeBySize = new Map<string, number>();

  function search(demand: Demand, scope: string, neighbours: Neighbours | null): Supply[] {
    const { resource, units, needs, pools, mostOnNode = Infinity } = demand;
    const models = modelsOf(demand);
    const topologies = selectedTopologies(needs);
    const tpu = wantsTpu(demand);
    const unit = acceleratorsOf(demand) / (units * demand.pods);
    const isModel = (model: string | null): boolean =>
      models.length > 0 ? models.includes(model ?? '') : isTpu(model) === tpu;
    const serves = (pool: Pool): boolean =>
      isModel(pool.machine.model) &&
      unitSize(pool.machine, resource) >= unit - TINY &&
      (tpu ? unitsPerNode(pool, resource) === units : unitsPerNode(pool, resource) >= units) &&
      (topologies.length === 0 || topologies.includes(pool.machine.topology ?? ''));
    const room = (node: Node, freed: number, leaving?: string): number => {
      const size = unitSize(node.sample, resource);
      const pods = Math.min(mostOnNode, Math.floor((freeUnits(node, resource) + freed / size + 1e-6) / units));
      return pods > 0 && (neighbours?.admits(node.key, leaving) ?? true) ? pods * units * size : 0;
    };

    // What is free in its own pools is not what it waits for.
    const own = new Set(pools.map(({ key }) => key));
    const free = counted
      .filter((pool) => serves(pool) && !own.has(pool.key))
      .map(({ cluster, name, machine, nodes }): Supply => {
        const likeness = cluster.scope === scope ? neighbours?.likeness : undefined;
        const key = keyOf(cluster.scope, name, resource, units, String(mostOnNode), likeness ?? '');
        const accelerators = freeBySize.get(key) ?? sum(nodes, (node) => room(node, 0));
        freeBySize.set(key, accelerators);
        return { kind: 'free', where: scopeLabel(cluster.scope), name, model: machine.model, accelerators };
      });
    const held = idle.map((holder): Supply => {
      const usable = holder.held.flatMap(([key, freed]) => {
        const node = nodes.get(key);
        return node && serves(node.pool) ? { node, accelerators: Math.min(freed, room(node, freed, holder.key)) } : [];
      });
      return {
        kind: 'idle',
        where: scopeLabel(holder.scope),
        name: holder.name,
        model: usable[0]?.node.sample.model ?? null,
        accelerators: sum(usable, ({ accelerators }) => accelerators),
        holder,
      };
    });
    const reserved = reservations
      .filter(
        (each) => isModel(each.sample.model) && Math.min(each.sample.perVm ?? Infinity, unusedOf(each)) >= units * unit,
      )
      .map((reservation): Supply => {
        const { zone, name, model } = reservation.sample;
        const where = [reservation.project, zone].filter(Boolean).join('/');
        return { kind: 'reserved', where, name, model, accelerators: unusedOf(reservation) };
      });
    return [...free, ...held, ...reserved]
      .filter(({ accelerators }) => accelerators > 0)
      .sort((a, b) => b.accelerators - a.accelerators);
  }

  // Demands of one shape in one cluster share their list of pools.
  const found = new Map<Pool[], Map<string | undefined, Supply[]>>();
  return (demand, cluster) => {
    const neighbours = demand.pod ? neighboursOf(demand.pod, cluster) : null;
    const alike = found.get(demand.pools) ?? new Map<string | undefined, Supply[]>();
    const supply =
      alike.get(neighbours?.likeness) ?? (demand.units > 0 ? search(demand, cluster.scope, neighbours) : []);
    found.set(demand.pools, alike.set(neighbours?.likeness, supply));
    return supply;
  };
}

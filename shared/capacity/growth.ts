import type { Survey } from '../../schemas/analysis.ts';
import { hostsPerSlice } from '../catalog/machines.ts';
import { keyOf } from '../core/lists.ts';
import { regionOf } from '../core/scope.ts';
import type { Cluster, Pool } from '../fleet/fleet.ts';
import { acceleratorsOf, type Demand, isProvisioned, modelsOf, podsPerNode } from './demand.ts';
import type { FleetWithCapacity } from './facts.ts';
import { unitsPerNode } from './fit.ts';
import { whyImpossible } from './impossible.ts';
import { largestSize, quotaQuestion } from './needs.ts';
import { indexKueue } from './queues.ts';
import { globalQuota, type Quota, type QuotaQuestion, type Quotas, regionalQuota } from './quota.ts';
import { waitingIn } from './waiting.ts';

// The nodes that would start all that waits. Every fix that raises a pool's maximum or a quota is sized from this one
// plan, so that they agree and none undoes another.

export interface Growth {
  /** The nodes that each pool must add, and the pools that each workload's Pods go to, by its key. */
  nodes: Map<Pool, number>;
  pools: Map<string, Set<Pool>>;
  /** What that takes of each quota. */
  draws: NonNullable<Survey['draws']>;
}

export const quotaKey = ({ project, region, metric }: Quota): string => keyOf(project, region, metric);

export const quotasFor = (quotas: Quotas, question: QuotaQuestion): Quota[] =>
  [regionalQuota(quotas, question), globalQuota(quotas, question)].filter((quota) => quota !== null);

/** For Pods whose pool GKE has yet to make. */
export const unpooledQuestion = ({ project, location }: Cluster, demand: Demand): QuotaQuestion => ({
  project,
  region: regionOf(location),
  model: modelsOf(demand)[0] ?? null,
  consumption: 'on_demand',
});

/** The pools whose nodes have room for one of its Pods. */
export const poolsFor = ({ pools, resource, units }: Demand): Pool[] =>
  pools.filter((pool) => units > 0 && unitsPerNode(pool, resource) >= units);

/** What can never fit is unschedulable-request's. Kueue's own record of a Job has no containers to judge by. */
export const canFit = (cluster: Cluster, demand: Demand): boolean =>
  demand.needs.containers.length === 0 || whyImpossible(cluster, demand) === null;

/** How many more nodes its maximum allows. */
export const roomIn = (pool: Pool): number =>
  pool.sample === null || pool.automatic ? Number.POSITIVE_INFINITY : largestSize(pool) - pool.nodes.length;

/** Fills the pools in order up to their maxima. The first takes what is left, and its maximum must rise. */
function place(demand: Demand, pools: [Pool, ...Pool[]], nodes: Growth['nodes'], used: Set<Pool>): void {
  const perNode = (pool: Pool): number => podsPerNode(demand, pool);
  let left = demand.pods;
  const add = (pool: Pool, pods: number): void => {
    if (pods <= 0) return;
    nodes.set(pool, (nodes.get(pool) ?? 0) + pods / perNode(pool));
    used.add(pool);
    left -= pods;
  };
  for (const pool of pools)
    add(pool, Math.min(left, Math.floor((roomIn(pool) - (nodes.get(pool) ?? 0)) * perNode(pool) + 1e-9)));
  add(pools[0], left);
}

function planGrowth({ clusters, capacity: { quotas, queues } }: FleetWithCapacity): Growth {
  const growth: Growth = { nodes: new Map(), pools: new Map(), draws: [] };
  const draw = (question: QuotaQuestion, accelerators: number, beyondMaxima: number): void => {
    for (const quota of quotasFor(quotas, question))
      growth.draws.push({ quota: quotaKey(quota), accelerators, beyondMaxima });
  };
  for (const cluster of clusters) {
    for (const { workload, demands, inQueue } of waitingIn(cluster, indexKueue(queues.get(cluster.scope)))) {
      if (inQueue || demands.length === 0) continue;
      const used = new Set<Pool>();
      growth.pools.set(workload.key, used);
      for (const demand of demands.filter((each) => canFit(cluster, each))) {
        const [first, ...others] = poolsFor(demand);
        if (first) place(demand, [first, ...others], growth.nodes, used);
        else if (isProvisioned(cluster, demand.needs) || !cluster.read.has('cluster'))
          draw(unpooledQuestion(cluster, demand), acceleratorsOf(demand), acceleratorsOf(demand));
      }
    }
  }
  for (const [pool, part] of growth.nodes) {
    const { accelerators, reservation } = pool.machine;
    const hosts = hostsPerSlice(pool.machine);
    const nodes = Math.ceil(part / hosts - 1e-9) * hosts;
    growth.nodes.set(pool, nodes);
    const beyond = Math.max(0, pool.nodes.length + nodes - largestSize(pool));
    // Reserved nodes have their quota already.
    if (!reservation) draw(quotaQuestion(pool), nodes * accelerators, beyond * accelerators);
  }
  return growth;
}

const planned = new WeakMap<Cluster[], Growth>();

/** That of the clusters that a rule is given. */
export function growthOf(fleet: FleetWithCapacity): Growth {
  const growth = planned.get(fleet.clusters) ?? planGrowth(fleet);
  planned.set(fleet.clusters, growth);
  return growth;
}

/** The accelerators that all waiting Pods would take of a quota, and those of them that no pool's maximum counts. */
export function drawOn(quota: Quota, fleet: FleetWithCapacity): { accelerators: number; beyondMaxima: number } {
  const key = quotaKey(quota);
  const total = { accelerators: 0, beyondMaxima: 0 };
  for (const one of [...growthOf(fleet).draws, ...(fleet.capacity.elsewhere.draws ?? [])]) {
    if (one.quota !== key) continue;
    total.accelerators += one.accelerators;
    total.beyondMaxima += one.beyondMaxima;
  }
  return total;
}

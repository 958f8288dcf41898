import type { QueueSample } from '../../schemas/samples/capacity.ts';
import type { Settings } from '../../schemas/settings/index.ts';
import { maxOf, sum } from '../core/lists.ts';
import { count, formatNumber, listSome } from '../core/words.ts';
import { kubectl } from '../fleet/commands.ts';
import type { Cluster, Pool, Workload } from '../fleet/fleet.ts';
import { type Demand, isProvisioned } from './demand.ts';
import type { FleetWithCapacity } from './facts.ts';
import { barrier, freeUnits } from './fit.ts';
import { poolsFor, roomIn, unpooledQuestion } from './growth.ts';
import { liftLimits, nodesWanted, RAISE_LIMITS, type Remedy, type Stopping } from './limits.ts';
import { countsNodes, quotaQuestion } from './needs.ts';
import { type Quota, type Quotas, quotaHeadroom, regionalQuota } from './quota.ts';

/** Why a workload waits, and what to do about it. */
export interface Cause extends Remedy {
  cause: 'queue' | 'stock' | 'quota' | 'no-pool' | 'host-resources' | 'fragmentation' | 'pool-maximum' | 'unknown';
  /** A clause that ends the finding's sentence. */
  because: string;
}

export function queueCause(
  cluster: Cluster,
  queue: string,
  { resource }: Demand,
  clusterQueue: QueueSample | null,
): Cause {
  const total = (amounts: QueueSample['amounts']): string =>
    formatNumber(sum(amounts, (each) => (each.resource === resource ? each.amount : 0)));
  const state =
    clusterQueue &&
    (clusterQueue.message === null
      ? `has given out ${total(clusterQueue.used)} of its quota of ${total(clusterQueue.amounts)}`
      : 'is not active');
  return {
    cause: 'queue',
    because: `Kueue holds it in the queue ${queue}${clusterQueue ? `, whose ClusterQueue ${clusterQueue.name} ${state}` : ''}`,
    remedy: "Raise the ClusterQueue's quota or let it borrow from its cohort, or give the workload a higher priority.",
    commands: clusterQueue ? [kubectl(cluster, 'describe', 'clusterqueue', clusterQueue.name)] : [],
  };
}

const said = ({ messages }: Demand, pattern: RegExp): boolean => messages.some((message) => pattern.test(message));

const isFull = (pool: Pool): boolean => roomIn(pool) <= 0;

function stock(demand: Demand): Cause | null {
  if (!said(demand, /out of resources|RESOURCE_POOL_EXHAUSTED|stockout|does not have enough resources/i)) return null;
  return {
    cause: 'stock',
    because: 'Compute Engine is out of such machines in the zone',
    remedy: 'Allow more zones or models, use flex-start, or reserve capacity.',
  };
}

/** The quota that leaves none of the pools room for all that waits. Reserved nodes have their quota already. */
function exhaustedQuota(quotas: Quotas, demand: Demand, growing: Pool[]): Quota | null {
  const rooms = growing.map((pool) => {
    const accelerators = pool.machine.accelerators * nodesWanted(demand, pool);
    return pool.machine.reservation ? null : quotaHeadroom({ quotas }, { ...quotaQuestion(pool), accelerators });
  });
  return rooms.every((room) => room?.covers === 'no') ? (rooms[0]?.quota ?? null) : null;
}

type Lifter = (stopping: Stopping) => Remedy;

function quota(cluster: Cluster, demand: Demand, pools: Pool[], quotas: Quotas, lift: Lifter): Cause | null {
  const growing = pools.filter((pool) => !isFull(pool));
  const exhausted = exhaustedQuota(quotas, demand, growing);
  if (!exhausted && !said(demand, /quota[ _]exceeded|Quota '?\w+'? exceeded/i)) return null;
  const [pool] = growing.length > 0 ? growing : pools;
  const short = exhausted ?? regionalQuota(quotas, pool ? quotaQuestion(pool) : unpooledQuestion(cluster, demand));
  const more = pool ? nodesWanted(demand, pool) * pool.machine.accelerators : demand.units * demand.pods;
  // The autoscaler's message can be about another quota, such as that of vCPUs.
  if (!short || short.limit === null || (!exhausted && (short.usage ?? 0) + more <= short.limit)) {
    const remedy = "Raise the quota that the autoscaler's message names.";
    return { cause: 'quota', because: 'a Compute Engine quota stops new nodes', remedy };
  }
  return {
    cause: 'quota',
    because: `the quota ${short.metric} in ${short.region} has ${formatNumber(Math.max(0, short.limit - (short.usage ?? 0)))} of ${formatNumber(short.limit)} left`,
    ...lift({ quota: short }),
  };
}

function noPool(cluster: Cluster, { needs, pools }: Demand): Cause | null {
  if (pools.length > 0 || !cluster.read.has('cluster') || isProvisioned(cluster, needs)) return null;
  const reasons = cluster.pools.map((pool) => `${pool.name}: ${barrier(needs, pool)}`);
  return {
    cause: 'no-pool',
    because:
      reasons.length > 0
        ? `no pool takes its Pods (${listSome(reasons, 2)})`
        : 'the cluster has no pool with accelerators',
    remedy: "Correct the Pods' node selector or tolerations, or add a pool that they match.",
  };
}

// Demands of one shape share their list of pools, so its nodes are gone through once.
const freeByShape = new WeakMap<Pool[], { total: number; most: number }>();

function freeIn({ pools: shape, resource }: Demand, pools: Pool[]): { total: number; most: number } {
  let found = freeByShape.get(shape);
  if (!found) {
    const free = pools
      .flatMap(({ nodes }) => nodes)
      .map((node) => (node.origin === 'node' ? freeUnits(node, resource) : 0));
    found = { total: sum(free, (units) => units), most: maxOf(free, (units) => units) ?? 0 };
    freeByShape.set(shape, found);
  }
  return found;
}

function freeButUnusable(demand: Demand, pools: Pool[]): Cause | null {
  const { units } = demand;
  const { total, most } = freeIn(demand, pools);
  if (most >= units && said(demand, /Insufficient (cpu|memory|ephemeral-storage)/)) {
    return {
      cause: 'host-resources',
      because: 'the nodes with free accelerators lack the CPU, memory or disk that it asks for',
      remedy: 'Lower those requests, here or on the Pods that share the nodes.',
    };
  }
  if (most >= units || total < units) return null;
  return {
    cause: 'fragmentation',
    because: `${total} are free in its pools, but no node has more than ${most} and each Pod needs ${units}`,
    remedy: 'Move the smaller Pods together to clear a node; the optimize-utilization autoscaling profile packs them.',
  };
}

function poolMaximum(demand: Demand, pools: Pool[], cluster: Cluster, lift: Lifter): Cause | null {
  const counted = countsNodes(cluster);
  const full = counted && pools.length > 0 && pools.every(isFull);
  // The autoscaler also says this of pools that the Pod cannot use, so the pools' own sizes come first.
  const doubtful = pools.length === 0 || !counted || pools.some(({ sample, automatic }) => !sample || automatic);
  if (!full && !(doubtful && said(demand, /max node group size reached|max cluster .*limit reached/i))) return null;
  const [pool] = pools;
  const names =
    pools.length > 0 ? `${count(pools.length, 'pool')} (${listSome(pools.map(({ name }) => name))})` : 'pools';
  const found = { cause: 'pool-maximum', because: `its ${names} cannot grow further` } as const;
  return { ...found, ...(pool ? lift({ pool }) : { remedy: RAISE_LIMITS }) };
}

/** The causes that hold for unbound Pods, the most telling first. */
export function causesOf(workload: Workload, demand: Demand, fleet: FleetWithCapacity, settings: Settings): Cause[] {
  const { cluster } = workload;
  const pools = poolsFor(demand);
  const lift: Lifter = (stopping) => liftLimits(workload, demand, stopping, fleet, settings);
  return [
    stock(demand),
    noPool(cluster, demand),
    freeButUnusable(demand, pools),
    quota(cluster, demand, pools, fleet.capacity.quotas, lift),
    poolMaximum(demand, pools, cluster, lift),
  ].filter((cause) => cause !== null);
}

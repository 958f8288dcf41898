import type { Fix } from '../../schemas/finding.ts';
import type { Settings } from '../../schemas/settings/index.ts';
import { hostsPerSlice } from '../catalog/machines.ts';
import { unique } from '../core/lists.ts';
import { count, formatNumber } from '../core/words.ts';
import { isEditable } from '../fleet/commands.ts';
import { type Change, joinChanges } from '../fleet/fix-parts.ts';
import type { Pool, Workload } from '../fleet/fleet.ts';
import { lowerMinimum, raiseLimit } from '../fleet/pool-fixes.ts';
import { type Demand, podsPerNode } from './demand.ts';
import type { FleetWithCapacity } from './facts.ts';
import { drawOn, growthOf, quotasFor, roomIn, unpooledQuestion } from './growth.ts';
import { quotaQuestion, runningOf } from './needs.ts';
import type { Quota } from './quota.ts';
import { askFor, limitToAsk, QUOTA_CAUTION, QUOTA_UNDO, quotaRequest } from './quota-request.ts';

export interface Remedy extends Partial<Change> {
  remedy: string;
  /** The quota that it waits for, if that is known. */
  quota?: Quota;
}

/** The limit that stops some Pods now. */
export interface Stopping {
  quota?: Quota;
  pool?: Pool;
}

export const nodesWanted = (demand: Demand, pool: Pool): number =>
  Math.max(hostsPerSlice(pool.machine), Math.ceil(demand.pods / podsPerNode(demand, pool)));

export const RAISE_LIMITS = "Raise the pool's maximum or the cluster's resource limits.";

/** Lets a pool grow by so many nodes. */
function raiseMaximum(pool: Pool, nodes: number): Remedy {
  if (!pool.sample || !isEditable(pool)) return { remedy: RAISE_LIMITS };
  if (hostsPerSlice(pool.machine) > 1)
    return { remedy: 'A multi-host slice has a fixed size: add a pool for another slice.' };
  const most = pool.nodes.length + nodes;
  return {
    remedy: `Let ${pool.name} grow to ${count(most, 'node')}.`,
    ...raiseLimit(pool, most),
    cautions: ['More nodes raise the bill, and need quota.'],
  };
}

/** A fixed pool's command sets a maximum too, which must not take back the room that waiting Pods are given. */
export function scaleToZero(pool: Pool, fleet: FleetWithCapacity): Fix {
  const more = growthOf(fleet).nodes.get(pool) ?? 0;
  const grows = !pool.sample?.autoscaling && more > roomIn(pool) && hostsPerSlice(pool.machine) === 1;
  return lowerMinimum(pool, grows ? pool.nodes.length + more : null);
}

function raiseQuota(quota: Quota, fleet: FleetWithCapacity, settings: Settings): Remedy {
  const limit = limitToAsk(quota, fleet, settings);
  const least = Math.ceil((quota.usage ?? runningOf(quota)) + drawOn(quota, fleet).accelerators - 1e-9);
  const room =
    limit > least ? `, which leaves its pools room to grow; ${formatNumber(least)} would start what waits` : '';
  return {
    remedy: `${askFor(limit)} on ${quota.metric}${room}.`,
    commands: [quotaRequest(quota, limit)],
    cautions: [QUOTA_CAUTION],
    undo: QUOTA_UNDO,
  };
}

/** Lifts each limit that would still hold a workload's Pods back once the one that stops them now is lifted. */
export function liftLimits(
  { key, cluster }: Workload,
  demand: Demand,
  stopping: Stopping,
  fleet: FleetWithCapacity,
  settings: Settings,
): Remedy {
  const growth = growthOf(fleet);
  const pools = [...(growth.pools.get(key) ?? [])];
  const questions =
    pools.length > 0
      ? pools.filter(({ machine }) => !machine.reservation).map(quotaQuestion)
      : [unpooledQuestion(cluster, demand)];
  const short = questions
    .flatMap((question) => quotasFor(fleet.capacity.quotas, question))
    .filter(
      (quota) => (quota.usage ?? runningOf(quota)) + drawOn(quota, fleet).accelerators > (quota.limit ?? Infinity),
    );
  const small = pools.filter((pool) => (growth.nodes.get(pool) ?? 0) > roomIn(pool));
  const remedies = [
    ...unique([...(stopping.quota ? [stopping.quota] : []), ...short]).map((quota) =>
      raiseQuota(quota, fleet, settings),
    ),
    ...(small.length === 0 && stopping.pool ? [stopping.pool] : small).map((pool) =>
      raiseMaximum(pool, Math.max(growth.nodes.get(pool) ?? nodesWanted(demand, pool), roomIn(pool) + 1)),
    ),
  ];
  const quota = stopping.quota ?? short[0];
  return {
    remedy: remedies.map(({ remedy }) => remedy).join(' '),
    ...(quota && { quota }),
    ...joinChanges(...remedies),
  };
}

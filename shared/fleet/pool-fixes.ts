import type { Fix } from '../../schemas/finding.ts';
import type { Taint } from '../../schemas/samples/cluster.ts';
import { hostsPerSlice } from '../catalog/machines.ts';
import { count, listSome } from '../core/words.ts';
import { kubectl, updatePool } from './commands.ts';
import { type Change, step } from './fix-parts.ts';
import type { Node, Pool } from './fleet.ts';
import { taintText } from './taints.ts';
import { type Arguments, inTerraform } from './terraform.ts';

/** Sets one group of a pool's settings. `was` are the flags that set it back. */
export const changePool = (pool: Pool, flags: string[], was: string[], terraform?: Arguments): Change => ({
  commands: [updatePool(pool, ...flags)],
  undo: step("Put the pool's old setting back.", updatePool(pool, ...was)),
  ...(terraform && inTerraform(pool, terraform)),
});

/**
 * Autoscales a pool between two totals, which become limits for each zone unless `total`. A limit that is null is left
 * out, and gcloud keeps it as it then is.
 */
function setLimits(pool: Pool, least: number | null, most: number | null, total: boolean): Change {
  const { sample } = pool;
  const limit = (nodes: number | null): number | null =>
    nodes === null || total ? nodes : Math.ceil(nodes / (sample?.zones.length || 1));
  const flags = (min: number | null, max: number | null): string[] => [
    '--enable-autoscaling',
    ...(least === null ? [] : [`--${total ? 'total-' : ''}min-nodes=${limit(min)}`]),
    ...(most === null ? [] : [`--${total ? 'total-' : ''}max-nodes=${limit(max)}`]),
  ];
  const was = sample?.autoscaling ? flags(sample.minNodes ?? 0, sample.maxNodes ?? most) : ['--no-enable-autoscaling'];
  const autoscaling = total
    ? { total_min_node_count: least, total_max_node_count: most }
    : { min_node_count: limit(least), max_node_count: limit(most) };
  return changePool(pool, flags(least, most), was, { autoscaling });
}

/**
 * It leaves the minimum alone, which another fix may lower. The two pairs of limits exclude each other, so a pool keeps its
 * own. A fixed pool that grows takes the totals.
 */
export const raiseLimit = (pool: Pool, most: number): Change =>
  pool.sample?.autoscaling
    ? setLimits(pool, null, most, pool.sample.limits === 'total')
    : setLimits(pool, 0, most, true);

/** It keeps the pool's maximum. While Pods wait, another fix may raise that, and a fixed pool takes `raisedTo`. */
export function lowerMinimum(pool: Pool, raisedTo: number | null): Fix {
  const { sample, nodes, cluster } = pool;
  const most = Math.max(sample?.maxNodes ?? (nodes.length || (sample?.initialNodes ?? 0)), hostsPerSlice(pool.machine));
  const mayRise = cluster.workloads.some(({ waiting }) => waiting.length > 0);
  const alone = cluster.otherPools.length === 0 && cluster.pools.length === 1;
  return {
    summary: `Let the pool scale to zero${raisedTo === null ? '' : `, and to ${count(raisedTo, 'node')} for the Pods that wait`}.`,
    ...(sample?.autoscaling
      ? setLimits(pool, 0, mayRise ? null : most, sample.limits === 'total')
      : setLimits(pool, 0, raisedTo ?? most, raisedTo !== null)),
    cautions: [
      ...(alone ? ["It is the cluster's only pool. Add one without accelerators first, for the system Pods."] : []),
      'The first Pod after an idle period then waits some minutes for a node.',
      HARD_TO_GET_BACK,
    ],
  };
}

export const HARD_TO_GET_BACK = 'Accelerators that you release may be out of stock when you need them again.';

export const taintBlocks = (taints: Taint[]): Arguments[] =>
  taints.map(({ key, value, effect }) => ({
    key,
    value,
    effect: effect.replace(/(?<=[a-z])(?=[A-Z])/g, '_').toUpperCase(),
  }));

/** `--node-taints` replaces all of a pool's taints. */
export function setTaints(pool: Pool, taints: Taint[], was: Taint[]): Change {
  const flag = (some: Taint[]): string[] => [`--node-taints=${some.map(taintText).join(',')}`];
  return changePool(pool, flag(taints), flag(was), { node_config: { taint: taintBlocks(taints) } });
}

export const enableAutoRepair = (pool: Pool): Change =>
  changePool(pool, ['--enable-autorepair'], ['--no-enable-autorepair'], { management: { auto_repair: true } });

/** Not every version 7 of Google's provider has an argument for it. */
export function setConsolidationDelay(pool: Pool, seconds: number, was: number): Change {
  const flag = (delay: number): string[] => [`--consolidation-delay=${delay}s`];
  return changePool(pool, flag(seconds), flag(was));
}

/** kubectl refuses a Pod with any emptyDir, or with no controller, and then leaves the node cordoned. */
export function drainNodes(nodes: Node[]): Change {
  const cluster = nodes[0]?.pool.cluster;
  if (!cluster) return { commands: [] };
  const names = nodes.map(({ sample }) => `node/${sample.name}`);
  const pods = nodes.flatMap(({ holdings, otherPods }) => [...holdings.flatMap(({ pod }) => pod ?? []), ...otherPods]);
  const scratch = pods.some(({ emptyDir }) => emptyDir);
  const bare = pods.filter(({ workloadKind, workload, name }) => workloadKind === 'Pod' && workload === name);
  return {
    commands: [kubectl(cluster, 'drain', ...names, '--ignore-daemonsets', scratch && '--delete-emptydir-data')],
    cautions: [
      ...(scratch ? ["The Pods' emptyDir volumes, such as /dev/shm, are deleted with them."] : []),
      ...(bare.length > 0
        ? [
            `kubectl will not evict ${listSome(bare.map(({ name }) => name))}, which no controller would make again: have the owner delete it first.`,
          ]
        : []),
    ],
    undo: step('Uncordon the nodes that are still there.', kubectl(cluster, 'uncordon', ...names)),
  };
}

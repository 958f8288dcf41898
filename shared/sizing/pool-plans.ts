import type { Settings } from '../../schemas/settings/index.ts';
import { acceleratorOf } from '../catalog/accelerators.ts';
import { groupBy, minOf, sum } from '../core/lists.ts';
import type { Holding, Pool, Workload } from '../fleet/fleet.ts';
import { ownSettings } from '../fleet/overrides.ts';
import { isTiedToNode } from '../fleet/placement.ts';
import type { FleetWithSizing } from './facts.ts';
import { floorOf } from './floor.ts';
import { type Host, hostOf, largestNeeds, sameGpuHosts } from './hosts.ts';
import { flatLoads, slotsBetween } from './loads.ts';
import { isReserved, outcomeOf, poolsOf } from './money.ts';
import { oncePerScan } from './once.ts';
import { type Choice, chooseLayout, type Layout, type Mode, sharersOf } from './sharing.ts';
import { type SharingSteps, sharingSteps, type WorkloadSharer } from './sharing-steps.ts';
import { doesNothing, homeOf, patternOf, type Underuse, usageOf } from './usage.ts';

/** What can be done about a pool's under-used workloads. */
export interface PoolPlan {
  underused: Map<Workload, Underuse>;
  /** Null if sharing would save nothing. */
  steps: SharingSteps | null;
  /** Why each of the others stays where it is. */
  staying: Map<Workload, string>;
}

const holdingsOf = (layout: Layout<WorkloadSharer>): Holding[] =>
  sharersOf(layout).flatMap(({ workload }) => workload.holdings);

/** Why no sharing is advised on a pool; null if it may be. */
export function sharingBar({ machine }: Pool): string | null {
  if (machine.isolation === 'none') return null;
  return `sharing is not advised on ${machine.isolation === 'sandbox' ? 'GKE Sandbox' : 'Confidential'} nodes`;
}

function modesOf({ machine, automatic }: Pool, settings: Settings): Mode[] {
  const can: Record<Mode, boolean> = {
    mig: acceleratorOf(machine.model)?.mig !== undefined,
    'time-sharing': true,
    mps: machine.manager === 'gke' && !automatic,
  };
  return settings.rules['no-sharing'].modes.filter((mode) => can[mode]);
}

/** Reserved nodes, and those that the GPU Operator changes in place, keep their machine type. */
function hostsOf(pool: Pool, facts: FleetWithSizing): Host[] {
  const reserved = pool.nodes.find((node) => isReserved(node, facts));
  if (reserved) return [{ ...hostOf(pool), price: reserved.price }];
  if (pool.machine.manager !== 'gke') return [hostOf(pool)];
  return [hostOf(pool), ...sameGpuHosts(pool, facts.prices)];
}

function sharerOf(
  workload: Workload,
  use: Underuse,
  { sizing, scan }: FleetWithSizing,
  settings: Settings,
): WorkloadSharer {
  const measures = sizing.history.get(workload) ?? use.measures;
  const peak = Math.min(100, Math.ceil(measures.peak));
  const { cpu, memoryBytes } = largestNeeds(workload.holdings);
  const headroom = 1 + settings.rules['no-sharing'].memoryHeadroom / 100;
  return {
    workload,
    pods: workload.holdings.length,
    holdings: workload.holdings,
    pattern: patternOf(workload, measures),
    gpuMemory: Math.max(use.memoryPeak, measures.memoryPeak ?? 0) * headroom,
    peak,
    loads: sizing.loads.get(workload) ?? flatLoads(peak, slotsBetween(sizing.loadsFrom, scan.at)),
    cpu,
    memoryBytes,
  };
}

function obstacleTo(workload: Workload, pool: Pool): string | null {
  if (pool.machine.manager === 'dra') return 'on DRA nodes sharing is set in ResourceClaims, for which no plan is made';
  if (workload.holdings.some(({ accelerators }) => accelerators > 1))
    return workload.holdings.some(({ pod }) => pod === null)
      ? 'it holds several GPUs of one node, and its Pods were not read'
      : 'its Pods hold several GPUs each, and a Pod can have only one share';
  if (workload.holdings.some(isTiedToNode)) return 'a required affinity keeps its Pods on the nodes of other Pods';
  return (
    poolsOf(workload.holdings)
      .map(sharingBar)
      .find((bar) => bar !== null) ?? null
  );
}

function planPool(
  pool: Pool,
  underused: Map<Workload, Underuse>,
  facts: FleetWithSizing,
  settings: Settings,
): PoolPlan {
  const staying = new Map<Workload, string>();
  const sharers: WorkloadSharer[] = [];
  const alone = sum(underused.keys(), ({ holdings }) => holdings.length) === 1;
  const unpaid = alone
    ? 'the pool has no other under-used Pod to share with'
    : "the pool's under-used Pods do not fit, or may not run, together on nodes that cost less than they free";
  for (const [workload, use] of underused) {
    const obstacle = obstacleTo(workload, pool);
    staying.set(workload, obstacle ?? unpaid);
    if (!obstacle) sharers.push(sharerOf(workload, use, facts, settings));
  }
  const gpuMemory = minOf(underused.values(), ({ memoryTotal }) => memoryTotal) ?? 0;
  const floor = floorOf(facts, settings);
  const choice: Choice<WorkloadSharer> | null = chooseLayout({
    sharers,
    hosts: hostsOf(pool, facts),
    gpuMemory,
    modes: modesOf(pool, settings),
    limits: settings.rules['no-sharing'],
    worth(layout) {
      const { value, cash } = outcomeOf(holdingsOf(layout), layout, floor);
      return value + Math.max(0, cash);
    },
  });
  if (!choice) return { underused, steps: null, staying };
  for (const { workload } of sharersOf(choice.layout)) staying.delete(workload);
  const steps = sharingSteps(pool, choice, holdingsOf(choice.layout), gpuMemory, floor, facts);
  return { underused, steps, staying };
}

function planAll(facts: FleetWithSizing, settings: Settings): Map<Pool, PoolPlan> {
  const found = facts.clusters.flatMap(({ workloads }) =>
    workloads.flatMap((workload): [Workload, Underuse][] => {
      const use = usageOf(workload, facts.sizing.recent.get(workload), facts.scan.at, settings);
      return use.is === 'underused' && !doesNothing(workload, facts, settings) ? [[workload, use]] : [];
    }),
  );
  const plans = new Map<Pool, PoolPlan>();
  for (const [pool, underused] of groupBy(found, ([workload]) => homeOf(workload))) {
    if (pool) plans.set(pool, planPool(pool, new Map(underused), facts, ownSettings(pool, settings)));
  }
  return plans;
}

/** A plan for each pool with under-used workloads. */
export const poolPlans = oncePerScan(planAll);

import type { QueueSample } from '../../schemas/samples/capacity.ts';
import type { PodNeeds } from '../../schemas/samples/kubernetes.ts';
import { keyOf, sum } from '../core/lists.ts';
import type { Cluster, Workload } from '../fleet/fleet.ts';
import { wantedBy } from '../fleet/holdings.ts';
import { workloadKeyIn } from '../fleet/keys.ts';
import { acceleratorsOf, type Demand, demandFor, demandsOf } from './demand.ts';
import { type Kueue, queueNameOf } from './queues.ts';

/** What a workload waits for. It has no demands if it runs, or if its owner has paused it. */
export interface Waiting {
  workload: Workload;
  demands: Demand[];
  /** Kueue's Workload for it. */
  held: QueueSample | null;
  queue: string | null;
  /** Whether its queue has yet to admit it, so that no node is asked for. */
  inQueue: boolean;
}

const NO_NEEDS: PodNeeds = {
  requests: {},
  cpu: 0,
  memoryBytes: 0,
  containers: [],
  nodeSelector: {},
  nodeAffinity: [],
  tolerations: [],
  priority: null,
  priorityClass: null,
};

const POD_GROUP_LABEL = 'kueue.x-k8s.io/pod-group-name';

/** What Kueue holds back and the fleet does not list, since it has no Pods and its controller was not read. */
function onlyInKueue(cluster: Cluster, kueue: Kueue): [Workload, Demand[]][] {
  const held = kueue.all.filter(({ kind, amounts }) => kind === 'Workload' && amounts.length > 0);
  if (held.length === 0) return [];
  const listed = new Set<QueueSample | null>(cluster.workloads.map(kueue.held));
  // Kueue holds a service's Pods one by one or in groups, and their Workloads then name no controller.
  const ofPods = new Set(
    cluster.workloads
      .flatMap(({ waiting }) => waiting)
      .flatMap(({ namespace, name, labels }) => [
        keyOf(namespace, 'Pod', name),
        keyOf(namespace, 'Workload', labels[POD_GROUP_LABEL] ?? null),
      ]),
  );
  return held
    .filter((each) => !listed.has(each) && !ofPods.has(keyOf(each.namespace, each.ownerKind, each.name)))
    .map(({ namespace, ownerKind, name, amounts, nodeLabels, createdAt }) => {
      const named = { namespace, kind: ownerKind ?? '', name };
      const workload = { key: workloadKeyIn(cluster.scope, named), cluster, ...named, sample: null, team: null };
      const needs = { ...NO_NEEDS, requests: { [amounts[0]?.resource ?? '']: 1 }, nodeSelector: nodeLabels };
      const waiting = { pods: sum(amounts, ({ amount }) => amount), since: createdAt, messages: [] };
      return [{ ...workload, holdings: [], waiting: [], failed: [] }, [demandFor(cluster, needs, waiting)]];
    });
}

/** Kueue counts the Pods of all a Job's templates, and none once its Workload is deactivated. */
function asHeld(demand: Demand, held: QueueSample | null): Demand[] {
  if (!held) return [demand];
  const units = sum(held.amounts, ({ resource, amount }) => (resource === demand.resource ? amount : 0));
  return held.amounts.length === 0 ? [] : [units > 0 ? { ...demand, pods: units / demand.units } : demand];
}

/** Each of a cluster's workloads once, whether its Pods, its controller or only Kueue tells of it. */
export function waitingIn(cluster: Cluster, kueue: Kueue): Waiting[] {
  const listed = cluster.workloads.map((workload): [Workload, Demand[]] => [workload, demandsOf(workload)]);
  return [...listed, ...onlyInKueue(cluster, kueue)].map(([workload, demands]) => {
    if (demands.length === 0) return { workload, demands, held: null, queue: null, inQueue: false };
    const held = kueue.held(workload);
    const queue = held?.parent ?? queueNameOf(workload);
    const suspended = workload.waiting.length === 0;
    const gated = suspended || workload.waiting.some(({ waitingReason }) => waitingReason === 'SchedulingGated');
    const wanted = suspended ? demands.flatMap((demand) => (queue === null ? [] : asHeld(demand, held))) : demands;
    return { workload, demands: wanted, held, queue, inQueue: gated && queue !== null };
  });
}

/** The physical devices that unbound Pods ask for, and those of the Jobs that a queue keeps suspended. */
export const queuedIn = (cluster: Cluster, kueue: Kueue): number =>
  sum(waitingIn(cluster, kueue), ({ workload: { waiting }, demands }) =>
    waiting.length > 0 ? sum(waiting, wantedBy) : sum(demands, acceleratorsOf),
  );

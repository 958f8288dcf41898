import type { Fix } from '../../schemas/finding.ts';
import type { PodNeeds } from '../../schemas/samples/kubernetes.ts';
import type { ServerId } from '../../schemas/samples/serving.ts';
import { isTpu } from '../catalog/accelerators.ts';
import { round } from '../core/lists.ts';
import { count } from '../core/words.ts';
import { toYaml } from '../fleet/controllers/edits.ts';
import { type ReplicaFloor, setMinimumReplicas } from '../fleet/controllers/replicas.ts';
import type { Holding, Workload } from '../fleet/fleet.ts';
import { replicaHoldings } from './groups.ts';
import type { Plan } from './plan.ts';
import { MODEL_SERVERS } from './servers.ts';

/** What an autoscaler should hold each replica at. */
export interface ScalingTarget {
  /** Null for the utilisation of its accelerators. */
  server: ServerId | null;
  value: number;
}

const metricOf = ({ server }: ScalingTarget): string | undefined =>
  server ? MODEL_SERVERS[server].metrics.running?.[0] : undefined;

const targetText = (target: ScalingTarget): string =>
  target.server
    ? `an average ${metricOf(target)} of ${round(target.value)}`
    : `an average accelerator utilisation of ${round(target.value, 0)}%`;

const averaging = (value: number) => ({ type: 'AverageValue', averageValue: `${Math.round(value * 1000)}m` });

const requestsMetric = (target: ScalingTarget) => ({
  type: 'Pods',
  pods: { metric: { name: `prometheus.googleapis.com|${metricOf(target)}|gauge` }, target: averaging(target.value) },
});

const usersOf = (pod: PodNeeds | null | undefined) =>
  pod?.containers.filter(({ accelerators }) => accelerators > 0) ?? [];

/**
 * GKE's duty cycle, which is selected by container and added up over the devices. Null where GKE has none for the
 * containers, or where the selector would take in another workload's.
 */
function dutyCycleMetric(workload: Workload, target: ScalingTarget) {
  const { cluster, namespace, holdings } = workload;
  const [container, other] = usersOf(holdings[0]?.pod);
  const isMeasured = ({ pod, node: { sample } }: Holding): boolean =>
    sample.sharing === 'none' &&
    !isTpu(sample.model) &&
    !pod?.claims?.length &&
    usersOf(pod)[0]?.name === container?.name;
  if (!container || other || !cluster.sample || !holdings.every(isMeasured)) return null;
  if (replicaHoldings(workload)?.length !== holdings.length) return null;
  const isShared = cluster.workloads
    .filter((one) => one !== workload && one.namespace === namespace)
    .flatMap((one) => [...one.holdings.map(({ pod }) => pod), ...one.waiting, one.sample?.template])
    .some((pod) => usersOf(pod).some(({ name }) => name === container.name));
  if (isShared) return null;
  const matchLabels = {
    'resource.labels.cluster_name': cluster.cluster,
    'resource.labels.location': cluster.location,
    'resource.labels.namespace_name': namespace,
    'resource.labels.container_name': container.name,
  };
  const metric = { name: 'kubernetes.io|container|accelerator|duty_cycle', selector: { matchLabels } };
  return { type: 'External', external: { metric, target: averaging(target.value * container.accelerators) } };
}

function autoscalerManifest(workload: Workload, floor: ReplicaFloor, plan: Plan, metric: object): string {
  const { kind, name, group } = floor.target;
  const version = group === 'argoproj.io' ? 'v1alpha1' : 'v1';
  return toYaml({
    apiVersion: 'autoscaling/v2',
    kind: 'HorizontalPodAutoscaler',
    metadata: { name, namespace: workload.namespace },
    spec: {
      scaleTargetRef: { apiVersion: `${group || 'apps'}/${version}`, kind: kind.split('.')[0], name },
      minReplicas: plan.replicas,
      maxReplicas: floor.min,
      metrics: [metric],
    },
  });
}

/** Lowers the floor through whatever controls it, or adds the autoscaler that the plan relies on. */
export function replicasFix(workload: Workload, floor: ReplicaFloor, plan: Plan, target: ScalingTarget): Fix {
  if (!plan.scales) return setMinimumReplicas(workload, plan.replicas);
  if (floor.autoscaled) {
    const fix = setMinimumReplicas(workload, plan.replicas);
    const first = `The peak needs more than ${plan.replicas}. First check that its autoscaler adds replicas at ${targetText(target)} or sooner.`;
    return { ...fix, cautions: [first, ...(fix.cautions ?? [])] };
  }
  const metric = target.server ? requestsMetric(target) : dutyCycleMetric(workload, target);
  return {
    summary: `Add an autoscaler that runs from ${plan.replicas} to ${count(floor.min ?? 0, 'replica')}, at ${targetText(target)}.`,
    commands: [],
    ...(metric && { manifest: autoscalerManifest(workload, floor, plan, metric) }),
    cautions: [
      'An HPA reads that metric through the Custom Metrics Stackdriver Adapter. Take replicas out of the manifest that you apply, or each apply will put them back.',
      ...(metric && !target.server
        ? ['It selects by container name, so give no other GPU container in the namespace that name.']
        : []),
    ],
  };
}

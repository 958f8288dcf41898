/** `batch` runs to an end, a `service` waits for requests, and `interactive` work waits for a person. */
export type WorkloadType = 'batch' | 'service' | 'interactive';

/** The gentlest way to make a workload let go of its accelerators. */
export type Stop =
  | { by: 'scale' }
  | { by: 'suspend'; path: string[] }
  /** Without a value, it takes the time. */
  | { by: 'annotation'; key: string; value?: string }
  | { by: 'delete' | 'shutdown' | 'abort' | 'min-scale' };

export interface WorkloadKind {
  /** Empty for the core group. */
  group: string;
  kind: string;
  /** Its bare name means another kind to kubectl and to people, so it always goes with its group. */
  qualified?: true;
  type: WorkloadType;
  /** How collectors list it, trying the versions in order. The ClusterRole grants exactly these. */
  listed?: { plural: string; versions: string[] };
  /**
   * `interchangeable`: any Pod can do another's work. `groups`: each replica is several Pods. `per-node`: it has no
   * count. Otherwise its Pods have identities, or work as one.
   */
  replicas?: 'interchangeable' | 'groups' | 'per-node';
  /** Where it keeps its Pod spec, if it has only one. */
  podSpec?: string[];
  stop?: Stop;
  /** A label that names it on every Pod below it, however deep. */
  podLabel?: string;
  /** How often a failed Pod is tried again, unless it says. */
  defaultRetries?: number;
  /** It starts a new run on a schedule, so its age and its failed Pods say nothing of the run in hand. */
  scheduled?: true;
  /** Each run that it starts is a workload of its own, as it is to Monitoring once its Pods are gone. */
  runsApart?: true;
}

/** The kind of the workload that stands for a device in a samples file that names no Pod. */
export const DEVICE_KIND = 'Device';

const as = (plural: string, ...versions: string[]): WorkloadKind['listed'] => ({ plural, versions });
const TEMPLATE = ['spec', 'template', 'spec'];
const SCALE: Stop = { by: 'scale' };
const SUSPEND: Stop = { by: 'suspend', path: ['spec', 'suspend'] };
const RUN_POLICY: Stop = { by: 'suspend', path: ['spec', 'runPolicy', 'suspend'] };

// ReplicaSets are many and need no listing: a Pod's labels name the Deployment above its own.
// biome-ignore format: a kind a line
export const WORKLOAD_KINDS: readonly WorkloadKind[] = [
  { group: '', kind: 'Pod', type: 'interactive', podSpec: ['spec'], stop: { by: 'delete' } },
  { group: '', kind: DEVICE_KIND, type: 'interactive' },
  { group: '', kind: 'ReplicationController', type: 'service', replicas: 'interchangeable', podSpec: TEMPLATE, stop: SCALE },
  { group: 'apps', kind: 'Deployment', type: 'service', listed: as('deployments', 'v1'), replicas: 'interchangeable', podSpec: TEMPLATE, stop: SCALE },
  { group: 'apps', kind: 'ReplicaSet', type: 'service', replicas: 'interchangeable', podSpec: TEMPLATE, stop: SCALE },
  { group: 'apps', kind: 'StatefulSet', type: 'service', listed: as('statefulsets', 'v1'), podSpec: TEMPLATE, stop: SCALE },
  { group: 'apps', kind: 'DaemonSet', type: 'service', listed: as('daemonsets', 'v1'), replicas: 'per-node', podSpec: TEMPLATE },
  { group: 'batch', kind: 'Job', type: 'batch', listed: as('jobs', 'v1'), podSpec: TEMPLATE, stop: SUSPEND, defaultRetries: 6 },
  { group: 'batch', kind: 'CronJob', type: 'batch', listed: as('cronjobs', 'v1'), podSpec: ['spec', 'jobTemplate', ...TEMPLATE], defaultRetries: 6, scheduled: true },
  { group: 'jobset.x-k8s.io', kind: 'JobSet', type: 'batch', listed: as('jobsets', 'v1alpha2'), stop: SUSPEND, podLabel: 'jobset.sigs.k8s.io/jobset-name', defaultRetries: 0 },
  { group: 'leaderworkerset.x-k8s.io', kind: 'LeaderWorkerSet', type: 'service', listed: as('leaderworkersets', 'v1'), replicas: 'groups', stop: SCALE, podLabel: 'leaderworkerset.sigs.k8s.io/name' },
  { group: 'ray.io', kind: 'RayCluster', type: 'interactive', listed: as('rayclusters', 'v1'), stop: SUSPEND, podLabel: 'ray.io/cluster' },
  { group: 'ray.io', kind: 'RayJob', type: 'batch', listed: as('rayjobs', 'v1'), stop: SUSPEND },
  { group: 'ray.io', kind: 'RayService', type: 'service', listed: as('rayservices', 'v1'), stop: SUSPEND },
  { group: 'kubeflow.org', kind: 'Notebook', type: 'interactive', listed: as('notebooks', 'v1', 'v1beta1'), podSpec: TEMPLATE, stop: { by: 'annotation', key: 'kubeflow-resource-stopped' }, podLabel: 'notebook-name' },
  { group: 'kubeflow.org', kind: 'PyTorchJob', type: 'batch', listed: as('pytorchjobs', 'v1'), stop: RUN_POLICY },
  { group: 'kubeflow.org', kind: 'TFJob', type: 'batch', listed: as('tfjobs', 'v1'), stop: RUN_POLICY },
  { group: 'kubeflow.org', kind: 'JAXJob', type: 'batch', listed: as('jaxjobs', 'v1'), stop: RUN_POLICY },
  { group: 'kubeflow.org', kind: 'XGBoostJob', type: 'batch', listed: as('xgboostjobs', 'v1'), stop: RUN_POLICY },
  { group: 'kubeflow.org', kind: 'PaddleJob', type: 'batch', listed: as('paddlejobs', 'v1'), stop: RUN_POLICY },
  { group: 'kubeflow.org', kind: 'MPIJob', type: 'batch', listed: as('mpijobs', 'v2beta1', 'v1'), stop: RUN_POLICY },
  { group: 'trainer.kubeflow.org', kind: 'TrainJob', type: 'batch', listed: as('trainjobs', 'v1alpha1'), stop: SUSPEND },
  { group: 'argoproj.io', kind: 'Rollout', type: 'service', listed: as('rollouts', 'v1alpha1'), replicas: 'interchangeable', podSpec: TEMPLATE, stop: SCALE },
  { group: 'argoproj.io', kind: 'Workflow', type: 'batch', listed: as('workflows', 'v1alpha1'), stop: { by: 'shutdown' } },
  { group: 'argoproj.io', kind: 'CronWorkflow', type: 'batch', listed: as('cronworkflows', 'v1alpha1'), runsApart: true },
  { group: 'workload.codeflare.dev', kind: 'AppWrapper', type: 'batch', listed: as('appwrappers', 'v1beta2'), stop: SUSPEND },
  { group: 'serving.kserve.io', kind: 'InferenceService', type: 'service', listed: as('inferenceservices', 'v1beta1'), stop: { by: 'annotation', key: 'serving.kserve.io/stop', value: 'true' }, podLabel: 'serving.kserve.io/inferenceservice' },
  { group: 'serving.knative.dev', kind: 'Service', qualified: true, type: 'service', listed: as('services', 'v1'), podSpec: TEMPLATE, stop: { by: 'min-scale' }, podLabel: 'serving.knative.dev/service' },
  { group: 'batch.volcano.sh', kind: 'Job', qualified: true, type: 'batch', listed: as('jobs', 'v1alpha1'), stop: { by: 'abort' } },
  { group: 'apps.kruise.io', kind: 'StatefulSet', qualified: true, type: 'service', listed: as('statefulsets', 'v1beta1'), podSpec: TEMPLATE, stop: SCALE },
  { group: 'apps.kruise.io', kind: 'CloneSet', type: 'service', listed: as('clonesets', 'v1alpha1'), replicas: 'interchangeable', podSpec: TEMPLATE, stop: SCALE },
  { group: 'sparkoperator.k8s.io', kind: 'SparkApplication', type: 'batch', listed: as('sparkapplications', 'v1beta2'), stop: { by: 'delete' }, podLabel: 'sparkoperator.k8s.io/app-name' },
  { group: 'sparkoperator.k8s.io', kind: 'ScheduledSparkApplication', type: 'batch', runsApart: true },
  { group: 'slinky.slurm.net', kind: 'NodeSet', type: 'service', listed: as('nodesets', 'v1beta1', 'v1alpha1'), stop: SCALE },
];

export const nameOf = ({ kind, group, qualified }: WorkloadKind): string => (qualified ? `${kind}.${group}` : kind);

const byName = new Map(WORKLOAD_KINDS.map((entry) => [nameOf(entry), entry]));

/** Empty for the core group, and null if it is not stated. */
export const groupOf = (apiVersion: string | null): string | null =>
  apiVersion === null ? null : apiVersion.slice(0, Math.max(0, apiVersion.indexOf('/')));

/** The entry for a name that `kindName` gave. */
export const workloadKindOf = (name: string): WorkloadKind | undefined => byName.get(name);

/**
 * What a kind is called in samples, the ledger and findings. One that shares a listed kind's name from another API group
 * gets its group added as kubectl takes it, as in `Job.batch.volcano.sh`, so that it is never mistaken for that kind.
 */
export function kindName(kind: string, apiVersion: string | null): string {
  const group = groupOf(apiVersion);
  if (!group) return kind;
  const full = `${kind}.${group}`;
  return byName.has(full) || (byName.get(kind)?.group ?? group) !== group ? full : kind;
}

/** An unlisted kind goes by its Pods' `restartPolicy`, and where no Pod was read, by its name. */
export function workloadType(kind: string, restartPolicy: string | null = null): WorkloadType {
  const ends = restartPolicy === null ? /^[^.]*Job(\.|$)/.test(kind) : restartPolicy !== 'Always';
  return workloadKindOf(kind)?.type ?? (ends ? 'batch' : 'service');
}

import { DAY, HOUR } from '../../schemas/time.ts';
import { standInNode } from '../../shared/fleet/stand-in.ts';
import { foldSeries } from '../../shared/ledger/fold.ts';

/** Builders of samples. Each gives an ordinary one, with whatever is passed laid over it. */

export const AT = Date.parse('2026-12-01T12:00:00Z') / 1000;
export const SCOPE = 'acme-ml/us-central1/ml';
export const PROJECT = 'acme-ml';
export const hoursAgo = (hours) => AT - hours * HOUR;
export const LONG_AGO = AT - 20 * DAY;

const GPU = 'nvidia.com/gpu';
const L4 = { machineType: 'g2-standard-8', model: 'nvidia-l4', accelerators: 1 };
export const A100 = { machineType: 'a2-highgpu-1g', model: 'nvidia-tesla-a100', accelerators: 1 };
export const A100_X8 = { machineType: 'a2-highgpu-8g', model: 'nvidia-tesla-a100', accelerators: 8 };
/** One of the two hosts of a v5e slice. */
export const TPU_HOST = { machineType: 'ct5lp-hightpu-4t', model: 'tpu-v5e', accelerators: 4, topology: '2x4' };

export const clusterSample = (own = {}) => ({
  autopilot: false,
  status: 'RUNNING',
  version: '1.34.1-gke.1000',
  monitoringComponents: ['SYSTEM_COMPONENTS', 'DCGM'],
  managedPrometheus: true,
  dnsAccess: true,
  maintenanceExclusions: [],
  labels: {},
  provisionsAccelerators: false,
  ...own,
});

export const nodeSample = (name, own = {}) => ({
  ...standInNode(L4, { name, pool: 'gpu', region: 'us-central1' }),
  uid: `uid-${name}`,
  createdAt: LONG_AGO,
  zone: 'us-central1-a',
  resources: { [GPU]: 1, 'google.com/tpu': 1 },
  cpu: 8,
  memoryBytes: 32 * 2 ** 30,
  taints: [{ key: GPU, value: 'present', effect: 'NoSchedule' }],
  ...own,
});

export const poolSample = (name = 'gpu', own = {}) => ({
  ...standInNode(L4, { name, pool: name, region: null }),
  status: 'RUNNING',
  version: '1.34.1-gke.1000',
  zones: ['us-central1-a'],
  autoscaling: true,
  autoprovisioned: false,
  limits: 'per-zone',
  minNodes: 0,
  maxNodes: 20,
  initialNodes: 1,
  autoRepair: true,
  queuedProvisioning: false,
  reservationAffinity: 'any',
  instanceGroups: [],
  ...own,
});

export const systemPool = () => poolSample('system', { machineType: 'e2-standard-4', model: null, accelerators: 0 });

/** The Pod `<workload>-<node>` of a Deployment, with one GPU. A null node makes it wait. */
export const podSample = (workload, node, own = {}) => ({
  uid: `uid-${own.name ?? `${workload}-${node}`}`,
  namespace: 'research',
  name: `${workload}-${node}`,
  workloadKind: 'Deployment',
  workload,
  node,
  phase: node === null ? 'Pending' : 'Running',
  createdAt: own.startedAt ?? LONG_AGO,
  startedAt: node === null ? null : LONG_AGO,
  finishedAt: null,
  requests: { [GPU]: 1 },
  cpu: 0.5,
  memoryBytes: 2 * 2 ** 30,
  containers: [{ name: 'main', image: 'example/app:1', cpu: 0.5, memoryBytes: 2 * 2 ** 30, accelerators: 1 }],
  nodeSelector: {},
  nodeAffinity: [],
  tolerations: [{ key: GPU, operator: 'Exists', value: '', effect: 'NoSchedule' }],
  priority: null,
  priorityClass: null,
  claims: [],
  gracePeriodSeconds: 30,
  restarts: 0,
  waitingReason: null,
  waitingMessage: null,
  evictionBlocker: null,
  disruptableShare: null,
  minAvailable: null,
  placement: null,
  labels: {},
  annotations: {},
  ...own,
});

/**
 * A series: by default DCGM's duty cycle for the node's first GPU, a point a minute since long ago. `value` is a number,
 * or a function of the time that gives a number, or null for no point. `pod` is a Pod's name or its sample.
 */
export const series = (node, pod, value, own = {}) => {
  const { from = LONG_AGO, to = Number.POSITIVE_INFINITY, period = 60, ...labels } = own;
  const identity = {
    source: 'dcgm',
    signal: 'duty',
    node,
    exporter: null,
    device: `GPU-${node}-0`,
    migInstance: null,
    migProfile: null,
    model: 'nvidia-l4',
    namespace: pod ? (pod.namespace ?? 'research') : null,
    pod: pod?.name ?? pod,
    workloadKind: null,
    workload: null,
    pool: null,
    machineType: null,
    consumption: null,
    ...labels,
  };
  return { identity, from, to, period, value };
};

/** The hourly rows of a series over a span. Points fall half a minute into each period. */
export function rowsOf({ identity, from, to, period, value }, span) {
  const times = [];
  const values = [];
  const first = Math.ceil(Math.max(from, span.from) / period) * period + Math.min(30, period / 2);
  for (let time = first; time < Math.min(to, span.to); time += period) {
    const point = typeof value === 'function' ? value(time) : value;
    if (point === null) continue;
    times.push(time);
    values.push(point);
  }
  return foldSeries(identity, { times, values }).rows;
}

const READ_OF = { cluster: 'cluster', group: 'groups', node: 'nodes', pod: 'pods' };

/** What a snapshot of a cluster reads in full. */
export const snapshotKindsOf = (cluster) => [
  ...Object.entries(READ_OF).flatMap(([list, kind]) =>
    cluster[list] && !cluster.partial?.includes(kind) ? [kind] : [],
  ),
  ...(cluster.read ?? []),
];

/**
 * Sources over a plain object, which a test may change between scans:
 *   { cluster, pool, group, node, pod, workload, namespace, event, ...: lists of samples; series: a list of series(),
 *     read: more kinds read in full, partial: kinds whose list is not whole,
 *     project: { quota, reservation, ...: lists of samples, read: [kinds] } }
 * A list that is left out was not read. Give several clusters as a list of such objects, each with a `scope`.
 */
export function sourcesOf(world) {
  const clusters = () => [world].flat();
  const target = (scope) => ({ scope, access: {}, shards: 1 });
  const chunks = (lists) =>
    Object.entries(lists)
      .filter(([kind, rows]) => Array.isArray(rows) && !['series', 'read', 'partial'].includes(kind))
      .map(([kind, rows]) => ({ kind, rows }));
  const completes = (kinds) => kinds.map((complete) => ({ complete }));
  return {
    discover: async () => ({
      clusters: clusters().map(({ scope = SCOPE }) => target(scope)),
      projects: clusters().some(({ project }) => project) ? [target(PROJECT)] : [],
      listedProjects: [PROJECT],
      gaps: [],
    }),
    async *read(collection) {
      if (collection.collector === 'quota') {
        const { project } = clusters().find((one) => one.project);
        yield* [...chunks(project), ...completes(project.read ?? [])];
        return;
      }
      const cluster = clusters().find(({ scope = SCOPE }) => scope === collection.target.scope);
      if (collection.collector === 'nodes') {
        yield* [...chunks(cluster), ...completes(snapshotKindsOf(cluster))];
      } else if (cluster.series) {
        for (const one of cluster.series) yield { kind: 'metric', rows: rowsOf(one, collection) };
        yield* completes(['series', 'holders']);
      }
    },
  };
}

/** A Standard cluster with a system pool and the pool `gpu`, with Nodes, Pods and metrics all read. */
export const worldOf = (own = {}) => ({
  cluster: [clusterSample()],
  pool: [systemPool(), poolSample()],
  node: [],
  pod: [],
  series: [],
  ...own,
});

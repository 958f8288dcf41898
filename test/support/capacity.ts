import { DAY } from '../../schemas/time.ts';
import { A100, AT, LONG_AGO, nodeSample, podSample, poolSample, systemPool, TPU_HOST, worldOf } from './samples.ts';

/** List prices of a2-highgpu-1g in us-central1, for a month. */
export const A100_MONTH = 3.673385 * 730;
export const TPU = 'google.com/tpu';
export const GPU = 'nvidia.com/gpu';

/** Two A100 VMs that only nodes which name them can use, with none on them. */
export const reservationSample = (own = {}) => ({
  name: 'base',
  zone: 'us-central1-a',
  future: false,
  status: 'READY',
  machineType: A100.machineType,
  family: 'a2',
  model: A100.model,
  perVm: 1,
  reserved: 2,
  inUse: 0,
  specific: true,
  sharedWith: [],
  commitment: null,
  calendar: false,
  dense: false,
  madeReservations: [],
  createdAt: LONG_AGO,
  startsAt: null,
  endsAt: null,
  requires: null,
  ...own,
});

export const tpuReservation = (own = {}) =>
  reservationSample({ machineType: null, family: 'ct5lp', model: 'tpu-v5e', perVm: null, reserved: 8, ...own });

export const commitmentSample = (own = {}) => ({
  name: 'three-year',
  region: 'us-central1',
  status: 'ACTIVE',
  plan: 'cud_3y',
  accelerators: [{ model: A100.model, amount: 2 }],
  reservations: [],
  autoRenew: false,
  startsAt: LONG_AGO,
  endsAt: AT + 400 * DAY,
  ...own,
});

export const quotaSample = (metric, quotaLimit, usage, own = {}) => ({
  region: 'us-central1',
  metric,
  source: 'compute',
  quotaId: null,
  hasLimit: true,
  quotaLimit,
  usage,
  measuredAt: null,
  ...own,
});

export const queueSample = (kind, name, own = {}) => ({
  kind,
  namespace: ['LocalQueue', 'Workload'].includes(kind) ? 'research' : '',
  name,
  ownerKind: null,
  parent: null,
  amounts: [],
  used: [],
  nodeLabels: {},
  message: null,
  createdAt: LONG_AGO,
  ...own,
});

/** A Job's Pod that waits for some units of a resource. */
export const waitingPod = (workload, resource, units, own = {}) =>
  podSample(workload, null, {
    workloadKind: 'Job',
    requests: { [resource]: units },
    containers: [{ name: 'main', image: 'example/app:1', cpu: 0.5, memoryBytes: 0, accelerators: units }],
    waitingReason: 'Unschedulable',
    ...own,
  });

/** A world whose pool `gpu` has some settings, in a project whose quotas, reservations and commitments were all read. */
export const capacityWorld = (pool, { quota = [], reservation = [], commitment = [], ...own } = {}) =>
  worldOf({
    pool: [systemPool(), poolSample('gpu', pool)],
    project: { quota, reservation, commitment, read: ['quotas', 'reservations', 'commitments'] },
    ...own,
  });

export const select = (labels) => ({
  nodeSelector: Object.fromEntries(
    Object.entries(labels).map(([key, value]) => [`cloud.google.com/gke-${key}`, value]),
  ),
});
export const wants = (units, own = {}) => waitingPod('train', GPU, units, own);

export const SLICE = { ...TPU_HOST, reservationAffinity: 'unset', maxNodes: 2 };
export const hosts = ['t0', 't1'].map((name) => nodeSample(name, TPU_HOST));

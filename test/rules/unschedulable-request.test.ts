import { expect, test } from 'vitest';
import { decodeCluster } from '../../shared/sources/decode/cluster.ts';
import { capacityWorld, select, TPU, waitingPod, wants } from '../support/capacity.ts';
import { rawCluster } from '../support/raw-objects.ts';
import { fired, unconfirmedAfter } from '../support/rules.ts';
import { A100, clusterSample, nodeSample, TPU_HOST, worldOf } from '../support/samples.ts';

const chips = (units, model, topology) =>
  waitingPod('tune', TPU, units, select({ 'tpu-accelerator': model, 'tpu-topology': topology }));
const v5e = (units, topology = '2x4') => chips(units, 'tpu-v5-lite-podslice', topology);
const autopilot = (pod) => worldOf({ cluster: [clusterSample({ autopilot: true })], pool: [], pod: [pod] });
const on = (pool, pod, own = {}) => capacityWorld(pool, { pod: [pod], ...own });
const shared = { ...A100, sharing: 'time-sharing', clientsPerGpu: 4 };

test.each([
  ['part-of-host', on(TPU_HOST, v5e(2))],
  ['part-of-host', on({ ...TPU_HOST, machineType: 'ct5lp-hightpu-8t', accelerators: 8 }, v5e(4))],
  ['too-many', on(TPU_HOST, v5e(8))],
  ['topology', on(TPU_HOST, v5e(4, '3x3'))],
  ['topology', autopilot(chips(4, 'tpu-v5p-slice', '4x4'))],
  ['topology', autopilot(chips(4, 'tpu-v4-podslice', '16x16x16'))],
  ['part-of-host', autopilot(v5e(1, '4x4'))],
  ['too-many', on(A100, wants(2))],
  ['too-many', autopilot(wants(16, select({ accelerator: 'nvidia-l4' })))],
  ['shared-gpu', on(shared, wants(2))],
  ['host-too-small', on(A100, wants(1, { cpu: 64 }), { node: [nodeSample('n0', A100)] })],
])('finds the cause %s (%#)', async (cause, world) => {
  expect(await fired('unschedulable-request', world)).toMatchObject([{ evidence: { cause }, usdPerMonth: 0 }]);
});

test.each([
  ['a whole host of a pool with no nodes', on(TPU_HOST, v5e(4))],
  ['a shape that Autopilot can make', autopilot(v5e(8))],
  ['a large slice', autopilot(chips(4, 'tpu-v5p-slice', '4x8x12'))],
  ['a pool that GKE may outgrow', on({ ...A100, autoprovisioned: true }, wants(8))],
  ['one share', on(shared, wants(1))],
])('does not fire for %s', async (_, world) => {
  expect(await fired('unschedulable-request', world)).toEqual([]);
});

test.each([
  ['nvidia-tesla-a100', 0],
  ['cpu', 1],
])(
  'takes a cluster that may auto-provision %s to make larger pools only if that is an accelerator',
  async (resourceType, length) => {
    const autoscaling = { enableNodeAutoprovisioning: true, resourceLimits: [{ resourceType, maximum: '64' }] };
    const { cluster } = decodeCluster({ ...rawCluster('ml'), autoscaling });
    expect(await fired('unschedulable-request', on(A100, wants(2), { cluster: [cluster] }))).toHaveLength(length);
  },
);

test('cannot tell without Pods', async () => {
  expect(await unconfirmedAfter('unschedulable-request', on(TPU_HOST, v5e(2)), { pod: undefined })).toEqual([
    expect.any(String),
  ]);
});

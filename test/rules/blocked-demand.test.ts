import { expect, test } from 'vitest';
import { decodeKueueObject } from '../../shared/sources/decode/kueue.ts';
import {
  capacityWorld,
  GPU,
  queueSample,
  quotaSample,
  reservationSample,
  select,
  TPU,
  waitingPod,
  wants,
} from '../support/capacity.ts';
import { argumentsOf, objectionsTo } from '../support/gcloud.ts';
import { findingsOf } from '../support/pipeline.ts';
import { fired, judge, unconfirmedAfter } from '../support/rules.ts';
import {
  A100,
  A100_X8,
  AT,
  hoursAgo,
  nodeSample,
  podSample,
  poolSample,
  series,
  TPU_HOST,
  worldOf,
} from '../support/samples.ts';

const fullPool = (own = {}) =>
  capacityWorld(
    { ...A100, maxNodes: 1 },
    { node: [nodeSample('n0', A100)], pod: [podSample('holder', 'n0'), wants(1)], ...own },
  );
const suspended = (labels) => ({
  ...{ namespace: 'research', kind: 'Job', name: 'train', createdAt: hoursAgo(6), replicas: 4, retries: 6 },
  ...{ suspended: true, template: wants(1), labels, annotations: {} },
});

test('every finding on one quota asks for the same limit, so that no fix undoes another', async () => {
  const { findings } = await judge(
    capacityWorld(A100_X8, { pod: [wants(8)], quota: [quotaSample('NVIDIA_A100_GPUS', 40, 36)] }),
  );
  const asked = findings.flatMap(
    ({ rule, fix }) =>
      /--preferred-value=(\d+)/
        .exec(fix.commands.join())
        ?.slice(1)
        .map((limit) => `${rule} ${limit}`) ?? [],
  );
  // 20 nodes of 8, and the 36 that others use.
  expect(asked.sort()).toEqual(['blocked-demand 196', 'quota-near-limit 196', 'quota-shortfall 196']);
});

const fixesOf = ({ findings }) =>
  findings.flatMap(({ rule, fix }) =>
    [...fix.commands.join().matchAll(/--(preferred-value|max-nodes)=(\d+)/g)].map(
      ([, flag, to]) => `${rule} ${flag} ${to}`,
    ),
  );
const waiting = (workload, pods, units) =>
  Array.from({ length: pods }, (_, index) => waitingPod(workload, GPU, units, { name: `${workload}-${index}` }));

test.each([
  ['has room for a node', 2],
  ['is full', 1],
])('work beyond the maximum of a pool that %s gets both limits raised, and all agree', async (_, maxNodes) => {
  const quota = [quotaSample('NVIDIA_A100_GPUS', 8, 8)];
  const pod = [
    podSample('holder', 'n0', { requests: { [GPU]: 8 } }),
    ...waiting('big', 3, 8),
    ...waiting('small', 4, 2),
  ];
  const world = capacityWorld({ ...A100_X8, maxNodes }, { node: [nodeSample('n0', A100_X8)], pod, quota });
  // The node that runs, three for the large Job and one for the small.
  const fixes = fixesOf(await judge(world));
  expect(fixes.filter((fix) => fix.startsWith('blocked')).sort()).toEqual(
    ['max-nodes 5', 'max-nodes 5', 'preferred-value 40', 'preferred-value 40'].map((fix) => `blocked-demand ${fix}`),
  );
  expect(fixes.filter((fix) => fix.startsWith('quota')).map((fix) => fix.split(' ')[2])).toEqual(
    Array(maxNodes).fill('40'),
  );
});

test('asks for the global quota too if that would stop it next', async () => {
  const quota = [quotaSample('NVIDIA_A100_GPUS', 4, 0), quotaSample('GPUS_ALL_REGIONS', 4, 0, { region: 'global' })];
  const [{ fix }] = await fired('blocked-demand', capacityWorld(A100_X8, { pod: [wants(8)], quota }));
  expect(fix.commands).toEqual([expect.stringContaining('NVIDIA-A100'), expect.stringContaining('GPUS-ALL-REGIONS')]);
});

const halfFull = (name) => podSample('small', name, { requests: { [GPU]: 4 } });

test.each([
  ['pool-maximum', fullPool(), /--enable-autoscaling --max-nodes=2$/],
  [
    'quota',
    capacityWorld(A100_X8, { pod: [wants(8)], quota: [quotaSample('NVIDIA_A100_GPUS', 8, 4)] }),
    // The same as quota-shortfall asks for: 20 nodes of 8, and the 4 that others use.
    /--preferred-value=164 /,
  ],
  [
    'stock',
    capacityWorld(A100, { pod: [wants(1, { waitingMessage: 'Node scale up failed: GCE out of resources.' })] }),
    /^$/,
  ],
  ['no-pool', capacityWorld(A100, { pod: [wants(1, select({ accelerator: 'nvidia-l4' }))] }), /^$/],
  [
    'no-pool',
    capacityWorld({ ...A100, taints: [{ key: 'team', value: 'a', effect: 'NoSchedule' }] }, { pod: [wants(1)] }),
    /^$/,
  ],
  [
    'fragmentation',
    capacityWorld(A100_X8, {
      node: ['a', 'b'].map((name) => nodeSample(name, A100_X8)),
      pod: [halfFull('a'), halfFull('b'), wants(8)],
    }),
    /^$/,
  ],
  [
    'host-resources',
    capacityWorld(A100, {
      node: [nodeSample('n0', A100)],
      pod: [wants(1, { waitingMessage: '1 Insufficient cpu.' })],
    }),
    /^$/,
  ],
  ['unknown', capacityWorld(A100, { pod: [wants(1)] }), /describe pod/],
])('names the cause %s', async (cause, world, commands) => {
  const [{ evidence, fix, usdPerMonth }] = await fired('blocked-demand', world);
  expect([evidence.cause, usdPerMonth]).toEqual([cause, 0]);
  expect(fix.commands.join()).toMatch(commands);
  expect(argumentsOf(fix.commands.filter((line) => line.startsWith('gcloud'))).flatMap(objectionsTo)).toEqual([]);
});

test('lists idle, free and reserved supply of the same model in any cluster, and no busy GPU', async () => {
  const [idle, busy] = [podSample('notebook', 'i'), podSample('serving', 'b')];
  const other = worldOf({
    scope: 'acme-ml/us-east1/other',
    pool: [poolSample('gpu', A100), poolSample('l4')],
    node: [...['i', 'b', 'free'].map((name) => nodeSample(name, A100)), nodeSample('l4', { pool: 'l4' })],
    pod: [idle, busy],
    series: [series('i', idle, 0, A100), series('b', busy, 90, A100)],
  });
  const report = await judge([fullPool({ reservation: [reservationSample({ zone: 'us-west1-b' })] }), other], {
    history: ['usage'],
  });
  const [{ evidence, related }] = findingsOf(report, 'blocked-demand');
  expect(evidence.supply.map(({ kind, name, accelerators }) => [kind, name, accelerators])).toEqual([
    ['reserved', 'base', 2],
    ['free', 'gpu', 1],
    ['idle', 'research/notebook', 1],
  ]);
  expect(related).toEqual(findingsOf(report, 'idle-accelerator').map(({ id }) => id));
});

test('covers a Job that Kueue holds before it has Pods', async () => {
  const quota = [{ flavor: 'a100', resource: GPU, amount: 8 }];
  const queue = [
    queueSample('ClusterQueue', 'shared', { amounts: quota, used: quota }),
    queueSample('LocalQueue', 'team', { parent: 'shared' }),
  ];
  const workload = [suspended({ 'kueue.x-k8s.io/queue-name': 'team' })];
  const [finding] = await fired('blocked-demand', capacityWorld(A100, { workload, queue }));
  expect(finding).toMatchObject({ severity: 'info', accelerators: 4 });
  expect(finding.summary).toMatch(/waited 6 h for 4 A100.*ClusterQueue shared has given out 8 of its quota of 8/);
});

test("covers a Job that only Kueue's Workload tells of", async () => {
  const held = { ownerKind: 'JobSet', parent: 'team', amounts: [{ flavor: '', resource: TPU, amount: 16 }] };
  const findings = await fired(
    'blocked-demand',
    capacityWorld(TPU_HOST, { queue: [queueSample('Workload', 'big', held)] }),
  );
  expect(findings).toMatchObject([
    {
      accelerators: 16,
      subject: { kind: 'queue', name: 'team' },
      evidence: { workloads: [{ name: 'big', kind: 'JobSet' }] },
    },
  ]);
});

test.each([
  ['a Pod that has just been made', { pod: [wants(1, { createdAt: AT - 120 })] }],
  ['a Job that its owner paused', { workload: [suspended({})] }],
  ['a Pod that can never fit', { pod: [wants(4)] }],
])('does not fire for %s', async (_, own) => {
  expect(await fired('blocked-demand', capacityWorld(A100, own))).toEqual([]);
});

test('the fleet counts what Kueue holds as queued, each Job and Pod once', async () => {
  const labels = { 'kueue.x-k8s.io/queue-name': 'team' };
  const held = (ownerKind, name, amount) =>
    queueSample('Workload', name, { ownerKind, parent: 'team', amounts: [{ flavor: '', resource: GPU, amount }] });
  const deactivated = {
    kind: 'Workload',
    metadata: { name: 'job-stopped-1', namespace: 'research', ownerReferences: [{ kind: 'Job', name: 'stopped' }] },
    spec: {
      active: false,
      podSets: [{ template: { spec: { containers: [{ name: 'main', resources: { limits: { [GPU]: 1 } } }] } } }],
    },
  };
  const gated = { workloadKind: 'Deployment', waitingReason: 'SchedulingGated' };
  const { now, findings } = await judge(
    capacityWorld(A100, {
      workload: [suspended(labels), { ...suspended({}), name: 'paused' }, { ...suspended(labels), name: 'stopped' }],
      pod: [
        waitingPod('chat', GPU, 1, { ...gated, name: 'chat-1', labels }),
        waitingPod('pair', GPU, 1, { ...gated, labels: { ...labels, 'kueue.x-k8s.io/pod-group-name': 'group' } }),
      ],
      queue: [
        held('Job', 'train', 3),
        held('JobSet', 'unread', 10),
        ...decodeKueueObject(deactivated),
        held('Pod', 'chat-1', 1),
        held('Workload', 'group', 1),
      ],
    }),
  );
  expect(now.queued).toBe(3 + 10 + 1 + 1);
  expect(findingsOf({ findings }, 'blocked-demand')).toMatchObject([{ accelerators: now.queued }]);
});

test('cannot tell without Pods', async () => {
  expect(await unconfirmedAfter('blocked-demand', fullPool(), { pod: undefined })).toEqual([expect.any(String)]);
});

test.each([
  ['does its job beside unused capacity', 6, null, 'info'],
  ['has held a Job for a day beside it', 30, null, 'warning'],
  ['is not active', 6, 'Stopped', 'warning'],
])('twenty trials are one finding on a queue that %s', async (_, hours, message, severity) => {
  const queue = [
    queueSample('ClusterQueue', 'shared', { message }),
    queueSample('LocalQueue', 'team', { parent: 'shared' }),
  ];
  const trial = { ...suspended({ 'kueue.x-k8s.io/queue-name': 'team' }), replicas: 1, createdAt: hoursAgo(hours) };
  const workload = Array.from({ length: 20 }, (_, index) => ({ ...trial, name: `trial-${index}` }));
  const world = (some) => capacityWorld(A100, { workload: some, queue, reservation: [reservationSample()] });
  const findings = await fired('blocked-demand', world(workload));
  expect(findings).toMatchObject([
    { severity, accelerators: 20, subject: { kind: 'queue', name: 'team' }, evidence: { workloadCount: 20 } },
  ]);
  expect(await fired('blocked-demand', world(workload.slice(19)))).toMatchObject([{ id: findings[0].id }]);
});

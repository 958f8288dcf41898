import { expect, test } from 'vitest';
import { HOUR, MINUTE } from '../../schemas/time.ts';
import { findingsOf, pipelineOf, scanOnce } from '../support/pipeline.ts';
import { fired } from '../support/rules.ts';
import { A100, A100_X8, AT, nodeSample, podSample, series, TPU_HOST, worldOf } from '../support/samples.ts';
import { scanServers, scraped } from '../support/serving.ts';

const stalled = (world) => fired('stalled-workload', world, { window: 2 * HOUR, history: ['activity'] });
const since = (minutes, before, after) => (time) => (time < AT - minutes * MINUTE ? before : after);
const HUNG = { duty: since(40, 85, 100), tensor: since(40, 40, 0), bandwidth: since(40, 50, 0.1) };

/** A Job with a Pod on each node, and the signals of each Pod's GPU. */
function job(...signals) {
  const pod = signals.map((_, index) => podSample('llm', `n${index}`, { workloadKind: 'Job' }));
  return worldOf({
    node: pod.map(({ node }) => nodeSample(node, A100)),
    pod,
    series: pod.flatMap((one, index) =>
      Object.entries(signals[index]).map(([signal, value]) => series(one.node, one, value, { signal })),
    ),
  });
}

test('fires with the value of the Pods that spin, although the rank at fault is idle', async () => {
  const [finding] = await stalled(job(HUNG, HUNG, { ...HUNG, duty: since(40, 85, 0) }));
  expect(finding).toMatchObject({ severity: 'critical', accelerators: 2, cashUsdPerMonth: 0 });
  expect(finding.usdPerMonth).toBeCloseTo(2 * 3.673385 * 24, 0);
});

/** One Pod with eight GPUs, of which some read 0. */
function ranks(resting, own = { workloadKind: 'Job' }) {
  const pod = podSample('llm', 'n0', { requests: { 'nvidia.com/gpu': 8 }, ...own });
  const signalsOf = (rank) => ({ ...HUNG, duty: rank < resting ? 0 : 100, engine: rank < resting ? 0 : 99 });
  const all = [0, 1, 2, 3, 4, 5, 6, 7].flatMap((rank) =>
    Object.entries(signalsOf(rank)).map(([signal, value]) =>
      series('n0', pod, value, { signal, device: `GPU-${rank}` }),
    ),
  );
  return worldOf({ node: [nodeSample('n0', A100_X8)], pod: [pod], series: all });
}

test("counts devices, not Pods: half of one Pod's ranks are enough", async () => {
  expect(await stalled(ranks(1))).toMatchObject([{ accelerators: 8, evidence: { held: 8, stalled: 7 } }]);
  expect(await stalled(ranks(4))).toHaveLength(1);
  expect(await stalled(ranks(5))).toEqual([]);
});

test('needs no counters of the rank that rests, which a live scan does not read', async () => {
  const world = ranks(1);
  const hasCounters = ({ identity: { signal, device } }) => /tensor|bandwidth/.test(signal) && device === 'GPU-0';
  const read = world.series.filter((one) => !hasCounters(one));
  expect(read).toHaveLength(30);
  expect(await stalled({ ...world, series: read })).toHaveLength(1);
});

const running = (image) => ({ containers: [{ name: 'main', image, cpu: 1, memoryBytes: 0, accelerators: 8 }] });

test.each([
  [1, 'StatefulSet', { workload: 'llama-pretrain' }],
  [1, 'StatefulSet', { labels: { 'app.kubernetes.io/component': 'trainer' } }],
  [1, 'Deployment', running('example/torchtitan:0.1')],
  [1, 'RayCluster', { workload: 'rlhf', ...running('example/verl:vllm0.8') }],
  [0, 'Job', running('vllm/vllm-openai:v0.8')],
  [0, 'Job', { workload: 'sglang-llama' }],
  [0, 'RayCluster', { workload: 'llama-3-sft', ...running('vllm/vllm-openai:v0.8') }],
  [1, 'Job', { workload: 'batch-inference', ...running('vllm/vllm-openai:v0.8') }],
  [1, 'Job', running('example/verl:vllm0.8')],
  [0, 'LeaderWorkerSet', { workload: 'llama-3-sft' }],
  [1, 'Job', { workload: 'batch-inference' }],
  [1, 'Job', { workload: 'recsys-parameter-server' }],
  [0, 'Job', running('example/llm-server:1')],
  [0, 'RayCluster', { workload: 'serve-llama' }],
  [0, 'LeaderWorkerSet', {}],
  [0, 'StatefulSet', { workload: 'pretrained-llama', ...running('us-docker.pkg.dev/training/images/app:1') }],
  [0, 'StatefulSet', { workload: 'finetune-inference' }],
  [0, 'StatefulSet', { workload: 'llama-sft', ...running('vllm/vllm-openai:v0.8') }],
  [0, 'RayCluster', running('vllm/vllm-openai:v0.8')],
])('tells training from a server that waits: %i findings for a %s with %j', async (findings, workloadKind, own) => {
  expect(await stalled(ranks(0, { workloadKind, ...own }))).toHaveLength(findings);
});

test('takes a StatefulSet that the settings name for training', async () => {
  const settings = { disruption: { workloads: [{ namespace: 'research', name: 'llm' }] } };
  const options = { window: 2 * HOUR, history: ['activity'], settings };
  expect(await fired('stalled-workload', ranks(0, { workloadKind: 'StatefulSet' }), options)).toHaveLength(1);
});

test('does not call a workload stalled that counts requests, whatever its name', async () => {
  const world = ranks(0, { workloadKind: 'StatefulSet', workload: 'llama-train' });
  const idle = [scraped('vllm:num_requests_running', 'llm-n0', () => 0, { from: AT - 2 * HOUR })];
  expect(await stalled(world)).toHaveLength(1);
  expect(findingsOf(await scanServers(world, idle, { window: 2 * HOUR }), 'stalled-workload')).toEqual([]);
});

test('believes an exporter whose energy counter moves, or never began', async () => {
  expect(await stalled(job({ ...HUNG, energy: (time) => time }))).toHaveLength(1);
  expect(await stalled(job({ ...HUNG, energy: 0 }))).toHaveLength(1);
});

test('goes by the series where Pods were not read', async () => {
  expect(
    findingsOf(await scanOnce({ series: job(HUNG).series }, { window: 2 * HOUR }), 'stalled-workload'),
  ).toMatchObject([{ subject: { namespace: 'research', name: 'llm-n0' } }]);
});

test('joins TPU signals by node, since they number chips differently', async () => {
  const pod = podSample('llm', 't0', { workloadKind: 'Job', requests: { 'google.com/tpu': 4 } });
  const chips = Object.entries({ duty: 100, tensorcore: 0, bandwidth: 0 }).flatMap(([signal, value]) =>
    [0, 1, 2, 3].map((chip) =>
      series('t0', null, value, {
        source: 'node',
        signal,
        model: 'tpu-v5e',
        device: `1-${signal === 'duty' ? chip + 4 : chip}`,
      }),
    ),
  );
  const world = worldOf({ node: [nodeSample('t0', { ...TPU_HOST, topology: '2x2' })], pod: [pod], series: chips });
  expect(await stalled(world)).toMatchObject([{ accelerators: 4 }]);
});

test.each([
  ['tensor work', job({ ...HUNG, tensor: 30 })],
  ['memory-bound work', job({ ...HUNG, bandwidth: 45 })],
  ['arithmetic outside the tensor cores', job({ ...HUNG, other: 80 })],
  ['a pause of 20 minutes', job({ ...HUNG, tensor: since(20, 40, 0) })],
  ['work that has just resumed', job({ ...HUNG, tensor: since(3, 0, 40) })],
  ['one replica of three', job(HUNG, { ...HUNG, tensor: 30 }, { ...HUNG, tensor: 30 })],
  ['missing counters', job({ duty: 100 })],
  ['counters that stopped reporting', job({ ...HUNG, tensor: since(20, 0, null) })],
  ['a frozen exporter', job({ ...HUNG, energy: 5e9 })],
  ['counters that are stuck at zero', job({ ...HUNG, engine: 0 })],
])('does not fire for %s', async (_, world) => {
  expect(await stalled(world)).toEqual([]);
});

test('cannot tell, and so does not resolve, when the counters vanish', async () => {
  const world = job(HUNG);
  const pipeline = await pipelineOf(world, { scan: { backfill: '2h' } });
  await pipeline.scan();
  world.series = job({ duty: 100 }).series;
  const report = await pipeline.scan({ at: AT + HOUR });
  expect(findingsOf(report, 'stalled-workload')).toMatchObject([
    { unconfirmed: expect.stringContaining('not reported') },
  ]);
});

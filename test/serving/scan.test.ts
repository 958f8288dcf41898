import { expect, onTestFinished, test } from 'vitest';
import { HOUR, MINUTE } from '../../schemas/time.ts';
import { servingFigures, servingRows } from '../../shared/report/serving.ts';
import { findingsOf } from '../support/pipeline.ts';
import { AT, nodeSample, podSample, series, worldOf } from '../support/samples.ts';
import { rising, scanServers, scraped, servingPipeline } from '../support/serving.ts';

/** Each workload has one Pod, `NAME-n0` and so on, on a node of its own, with its GPU at a load. */
function fleetOf(loads, own = {}) {
  const pods = Object.keys(loads).map((name, index) => podSample(name, `n${index}`, own));
  return worldOf({
    node: pods.map(({ node }) => nodeSample(node)),
    pod: pods,
    series: pods.map((pod) => series(pod.node, pod, loads[pod.workload], { period: 5 * MINUTE })),
  });
}
const vllm = (pod, metrics, own) =>
  Object.entries(metrics).map(([name, value]) => scraped(`vllm:${name}`, pod, value, own));
const names = (report, rule) => findingsOf(report, rule).map(({ subject }) => subject.name);

test('tokens are priced by model, split by phase, and counted once however often an hour is scanned', async () => {
  const own = { from: AT - 5 * HOUR };
  const pipeline = await servingPipeline(fleetOf({ chat: 70, pair: 70 }), [
    ...vllm(
      'chat-n0',
      {
        prompt_tokens_total: rising(800),
        // The second hour before the end has twice the output.
        generation_tokens_total: (time) => rising(200)(time) + 200 * Math.min(HOUR, Math.max(0, time - AT + 2 * HOUR)),
        request_success_total: rising(1),
        request_prefill_time_seconds_sum: rising(1),
        request_decode_time_seconds_sum: rising(3),
      },
      own,
    ),
    ...vllm('pair-n1', { prompt_tokens_total: rising(30) }, { ...own, model_name: 'large' }),
    ...vllm('pair-n1', { prompt_tokens_total: rising(10) }, { ...own, model_name: 'small' }),
    ...vllm('on-cpus', { prompt_tokens_total: rising(10) }, own),
  ]);
  onTestFinished(pipeline.close);
  await pipeline.scan({ at: AT - 30 * MINUTE, window: 3.5 * HOUR, reread: true });
  const { serving, ledger } = await pipeline.scan({ reread: true });

  const usd = ledger.total.usd / 2;
  const [input, output] = [800 * 4 * HOUR, 200 * 5 * HOUR];
  const near = (value) => expect.closeTo(value, 4);
  expect(serving).toMatchObject([
    {
      name: 'chat',
      requests: 4 * HOUR,
      inputTokens: input,
      outputTokens: output,
      usd: near(usd),
      usdPerMillionTokens: near((1e6 * usd) / (input + output)),
      usdPerThousandRequests: near((1e3 * usd) / (4 * HOUR)),
      bestUsdPerMillionTokens: near((1e6 * usd) / (1200 * 4 * HOUR)),
      usdPerMillionInputTokens: near((1e6 * usd) / 4 / input),
      usdPerMillionOutputTokens: near((1e6 * usd * 3) / 4 / output),
    },
    { model: 'large', usd: near(0.75 * usd), requests: null, usdPerThousandRequests: null },
    { model: 'small', usd: near(0.25 * usd) },
  ]);
  expect(await pipeline.rows("SELECT SUM(input_tokens) AS n FROM serving_daily WHERE workload = 'chat'")).toEqual([
    { n: input },
  ]);
  expect(servingRows(serving)[1].slice(0, 4)).toEqual(['research/chat', 'chat-8b', '14.4K', '15.1M']);
  expect(servingFigures(serving)[0].value).toMatch(
    /for chat-8b, \$0\.2\d a million tokens \(\$0\.\d+ at its best load\)/,
  );
});

test("a server's counters overrule its GPU, and missing ones change nothing", async () => {
  const own = { from: AT - 27 * HOUR, period: 5 * MINUTE };
  const flat = { request_success_total: 5e6, generation_tokens_total: 5e6 };
  const image = { containers: [{ name: 'main', image: 'vllm/vllm-openai', cpu: 1, memoryBytes: 1, accelerators: 1 }] };
  const report = await scanServers(
    fleetOf({ rare: 0, spins: 100, hangs: 100, silent: 100, gappy: 100 }, image),
    [
      ...vllm('rare-n0', { request_success_total: (time) => 5e6 + Math.floor(time / (10 * MINUTE)) }, own),
      ...vllm('spins-n1', { ...flat, num_requests_running: 0 }, own),
      ...vllm('hangs-n2', { ...flat, num_requests_running: 4 }, own),
      ...vllm(
        'gappy-n4',
        { request_success_total: (time) => (Math.abs(AT - 12 * HOUR - time) < 6 * HOUR ? null : 5e6) },
        own,
      ),
    ],
    { window: 26 * HOUR },
  );
  expect(report.ledger.idle.hours).toBe(0);
  expect(names(report, 'idle-accelerator')).toEqual(['spins']);
  expect(findingsOf(report, 'idle-accelerator')[0].usdPerMonth).toBeCloseTo((report.now.usdPerHour / 5) * 730, 1);
  expect(names(report, 'stalled-workload')).toEqual(['hangs']);
  expect(report.gaps.map(({ reason }) => reason)).toContainEqual(
    expect.stringMatching(/for research\/silent \(vLLM\), .* clusters update ml .*--auto-monitoring-scope=ALL$/),
  );
});

test('a queue keeps a lightly used GPU from being called under-used', async () => {
  const world = fleetOf({ calm: 10, queued: 10 });
  world.series.push(
    ...world.pod.map((pod) => series(pod.node, pod, 2 ** 30, { signal: 'memory_used', period: 5 * MINUTE })),
  );
  const own = { from: AT - 50 * HOUR, period: 5 * MINUTE };
  const servers = [
    ...vllm('calm-n0', { num_requests_waiting: 0 }, own),
    ...vllm('queued-n1', { num_requests_waiting: 3 }, own),
  ];
  expect(names(await scanServers(world, servers, { window: 49 * HOUR }), 'underused-gpu')).toEqual(['calm']);
});

test('the tokens and cost of a Pod that a rollout replaced stay with its workload', async () => {
  const [old, current] = ['chat-7d9f8b6c5-x0k2p', 'chat-5c6b8f9d7-b4m9z'];
  const switched = AT - 2 * HOUR;
  const world = worldOf({
    node: [nodeSample('n0')],
    pod: [podSample('chat', 'n0', { name: current, startedAt: switched })],
    series: [series('n0', old, 70, { to: switched }), series('n0', current, 70, { from: switched })],
  });
  const { serving, ledger } = await scanServers(world, [
    ...vllm(old, { prompt_tokens_total: rising(10) }, { from: AT - 5 * HOUR, to: switched }),
    ...vllm(current, { prompt_tokens_total: (time) => 10 * (time - switched) }, { from: switched }),
  ]);
  expect(serving).toMatchObject([
    { name: 'chat', inputTokens: 10 * (4 * HOUR - 30), usd: expect.closeTo(ledger.total.usd, 3) },
  ]);
});

test('a gap in scraping leaves the cost of a token as it is, in the report and in the view', async () => {
  const own = { from: AT - 5 * HOUR };
  const gappy = (count) => (time) => (Math.abs(time - AT + 2 * HOUR) < 80 * MINUTE ? null : count(time));
  const servers = [
    ...vllm('steady-n0', { generation_tokens_total: rising(100) }, own),
    ...vllm('gappy-n1', { generation_tokens_total: gappy(rising(100)) }, own),
    ...vllm('sparse-n2', { generation_tokens_total: rising(100) }, { from: AT - 7 * HOUR, period: 2 * HOUR }),
    ...vllm(
      'restarted-n3',
      {
        generation_tokens_total: gappy((time) =>
          time < AT - 2 * HOUR ? rising(100)(time) : 100 * (time - AT + 2 * HOUR),
        ),
      },
      own,
    ),
  ];
  const pipeline = await servingPipeline(fleetOf({ steady: 70, gappy: 70, sparse: 70, restarted: 70 }), servers);
  onTestFinished(pipeline.close);
  await pipeline.scan({ at: AT - HOUR, window: 3 * HOUR, reread: true });
  const { serving } = await pipeline.scan({ reread: true });
  const daily = await pipeline.rows('SELECT usd_per_million_tokens AS rate FROM serving_daily');
  const { usdPerMillionTokens: right, outputTokens } = serving.find(({ name }) => name === 'steady');
  const rates = [...serving.map(({ usdPerMillionTokens }) => usdPerMillionTokens), ...daily.map(({ rate }) => rate)];
  expect(rates.map((rate) => rate / right)).toEqual(Array(8).fill(expect.closeTo(1, 1.7)));
  expect(serving.find(({ name }) => name === 'gappy').outputTokens).toBe(outputTokens);
});

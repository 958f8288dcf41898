import { expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { DAY, HOUR, MINUTE } from '../../schemas/time.ts';
import { findingsOf } from '../support/pipeline.ts';
import { fired } from '../support/rules.ts';
import { AT, nodeSample, podSample, series, worldOf } from '../support/samples.ts';
import { scanServers, scraped, servingPipeline } from '../support/serving.ts';

const RULE = 'excess-replicas';
const [window, period] = [73 * HOUR, 10 * MINUTE];

function service(replicas, load, own = () => ({})) {
  const pods = Array.from({ length: replicas }, (_, index) => podSample('chat', `n${index}`, own(index)));
  return worldOf({
    node: pods.map(({ node }) => nodeSample(node)),
    pod: pods,
    series: pods.map((pod) => series(pod.node, pod, load, { period })),
  });
}
const byUtilization = (world, options = {}) => fired(RULE, world, { window, history: ['sizing'], ...options });
const gauges = ({ pod }, running, waiting = () => 0) =>
  pod.flatMap(({ name }, index) =>
    Object.entries({ running, waiting }).map(([gauge, value]) =>
      scraped(`vllm:num_requests_${gauge}`, name, (time) => value(time, index), {
        from: AT - window,
        to: AT + 3 * DAY,
        period,
      }),
    ),
  );
const owners = [
  { kind: 'Deployment', name: 'chat', group: 'apps', uid: null, fields: null, manager: null, kueue: null },
];
const withHpa = (min) => () => ({
  control: {
    owners,
    loop: false,
    autoscalersRead: true,
    autoscaler: {
      kind: 'HorizontalPodAutoscaler',
      name: 'chat',
      target: { kind: 'Deployment', name: 'chat' },
      min,
      max: 20,
      manager: null,
    },
  },
});

test('by utilisation alone it advises one step, and says so', async () => {
  const [finding] = await byUtilization(service(6, 8));
  expect(finding.evidence).toMatchObject({
    measuredBy: 'utilization',
    plan: { replicas: 3, beyondSeen: true, worstLoadPercent: 16 },
  });
  expect(finding.fix.commands[0]).toContain('scale deployment/chat --replicas=3');
  expect(finding.fix.cautions.join()).toContain('one step');
});

test.each([
  ['utilization', false],
  ['requests', true],
])('an `after` of over a week is judged by %s', async (measuredBy, counted) => {
  const span = { from: AT - 9 * DAY, to: AT, period };
  const world = service(4, 8);
  world.series = world.pod.map((pod) => series(pod.node, pod, 8, span));
  const counters = world.pod.flatMap(({ name }) => [
    scraped(
      'vllm:num_requests_running',
      name,
      (time) => (name === world.pod[0].name && time % DAY < HOUR ? 24 : 1),
      span,
    ),
    scraped('vllm:num_requests_waiting', name, () => 0, span),
  ]);
  const options = { window: 9 * DAY, settings: { rules: { [RULE]: { after: '8d' } } } };
  const found = counted
    ? findingsOf(await scanServers(world, counters, options), RULE)
    : await byUtilization(world, options);
  expect(found).toMatchObject([{ evidence: { measuredBy, replayedHours: expect.closeTo(8 * 24, -1) } }]);
});

test('it keeps one more than a disruption budget does, and whole groups', async () => {
  const [budgeted] = await byUtilization(service(6, 8, () => ({ minAvailable: 4 })));
  expect(budgeted.evidence.plan.replicas).toBe(5);
  const inPairs = (index) => ({
    workloadKind: 'LeaderWorkerSet',
    containers: [{ name: 'main', image: 'vllm/vllm-openai', cpu: 1, memoryBytes: 1, accelerators: 1 }],
    labels: { 'leaderworkerset.sigs.k8s.io/group-index': String(index >> 1) },
  });
  expect(await byUtilization(service(8, 8, inPairs))).toMatchObject([
    { accelerators: 4, evidence: { plan: { replicas: 2 } } },
  ]);
});

test.each([
  ['a busy service', service(4, 80)],
  ['two replicas', service(2, 5)],
  ['an idle service', service(4, 0)],
  ['a Job', service(4, 5, () => ({ workloadKind: 'Job' }))],
  ['a StatefulSet that may be shards', service(4, 5, () => ({ workloadKind: 'StatefulSet' }))],
  ['a service with half of its samples', service(4, (time) => (time % DAY < DAY / 2 ? null : 5))],
])('it leaves alone %s', async (_, world) => {
  expect(await byUtilization(world)).toEqual([]);
});

test('quiet nights get an autoscaler on the requests in flight', async () => {
  const world = service(6, 90);
  const daily = (time) => Math.round(11 - 9 * Math.cos((2 * Math.PI * time) / DAY));
  const [{ evidence, fix }] = findingsOf(await scanServers(world, gauges(world, daily), { window }), RULE);
  expect(evidence).toMatchObject({
    measuredBy: 'requests',
    plan: { replicas: 2, needsAutoscaler: true, beyondSeen: false },
  });
  expect(parse(fix.manifest).spec).toMatchObject({
    scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'chat' },
    minReplicas: 2,
    maxReplicas: 6,
    metrics: [{ pods: { target: { averageValue: '14000m' } } }],
  });
});

test("without counters the autoscaler follows the duty cycle, unless another workload's would count too", async () => {
  const world = service(6, (time) => 40 - 35 * Math.cos((2 * Math.PI * time) / DAY));
  const [{ fix }] = await byUtilization(world);
  const [{ external }] = parse(fix.manifest).spec.metrics;
  expect(external.metric.selector.matchLabels).toMatchObject({
    'resource.labels.namespace_name': 'research',
    'resource.labels.container_name': 'main',
  });
  expect(fix.summary).toContain(
    `utilisation of ${Math.round(Number.parseInt(external.target.averageValue, 10) / 1000)}%`,
  );
  world.pod.push(podSample('other', null));
  const [beside] = await byUtilization(world);
  expect([beside.fix.summary, beside.fix.manifest]).toEqual([fix.summary, undefined]);
});

test("an HPA's minimum is lowered, and the saving is then checked against the ledger", async () => {
  const world = service(4, 90, withHpa(4));
  const oneBurst = (time, index) => (index === 0 && Math.abs(time - AT + DAY) < HOUR ? 24 : 1);
  const servers = gauges(world, oneBurst);
  const pipeline = await servingPipeline(world, servers);
  onTestFinished(pipeline.close);
  const first = await pipeline.scan({ window, reread: true });
  const [finding] = findingsOf(first, RULE);
  const half = (first.now.usdPerHour / 2) * 730;
  expect(finding.cashUsdPerMonth).toBeCloseTo(half, 1);
  expect(finding.fix.commands[0]).toContain('"minReplicas":2');

  const { node, pod } = service(2, 90, withHpa(2));
  Object.assign(world, { node, pod });
  for (const one of world.series.slice(2)) one.to = AT;
  for (const item of servers.slice(4)) item.values = item.values.filter(([time]) => time < AT);
  const next = await pipeline.scan({ at: AT + HOUR, window: HOUR });
  expect(next.resolved.filter(({ rule }) => rule === RULE)).toMatchObject([{ resolution: 'fixed' }]);
  await pipeline.scan({ at: AT + 27 * HOUR, window: HOUR });
  const [saving] = await pipeline.rows(`SELECT * FROM savings WHERE rule = '${RULE}'`);
  expect(saving).toMatchObject({ status: 'saved', saved_usd_per_month: expect.closeTo(half, 1) });
});

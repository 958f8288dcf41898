import { expect, test } from 'vitest';
import { analyzer } from '../../functions/analyze-waste/index.ts';
import { DAY, HOUR, MINUTE } from '../../schemas/time.ts';
import { capacityWorld, commitmentSample, quotaSample, reservationSample, waitingPod } from '../support/capacity.ts';
import { eventsOf, nodeCount } from '../support/events.ts';
import { findingsOf } from '../support/pipeline.ts';
import {
  A100,
  AT,
  hoursAgo,
  nodeSample,
  PROJECT,
  podSample,
  poolSample,
  series,
  sourcesOf,
  systemPool,
  worldOf,
} from '../support/samples.ts';
import { intercept, startScenario } from '../support/scenario.ts';

const OLD = AT - 100 * DAY;
const POOLS = { l4: {}, a100: A100, wide: { machineType: 'g2-standard-16' }, spot: { consumption: 'spot' } };

/** Each of `nodes` is `[pool, its workload's name, load, what else its Pod has]`, or only a pool if it is empty. */
function clusterOf(name, nodes, own = {}) {
  const pools = Object.entries(POOLS).map(([pool, shape]) => poolSample(pool, shape));
  const world = worldOf({
    scope: `${PROJECT}/us-central1/${name}`,
    pool: [systemPool(), ...pools],
    read: ['interruptions'],
  });
  for (const [index, [pool, workload, load, more]] of nodes.entries()) {
    const node = nodeSample(`${name}-${index}`, { pool, createdAt: more?.startedAt ?? OLD, ...POOLS[pool] });
    const pod = workload ? podSample(workload, node.name, { startedAt: OLD, ...more }) : null;
    const labels = {
      model: node.model,
      pool,
      machineType: node.machineType,
      workload,
      workloadKind: pod?.workloadKind,
    };
    world.node.push(node);
    if (pod) world.pod.push(pod);
    world.series.push(
      series(node.name, pod, load ?? 0, { ...(pod && labels), from: node.createdAt, period: 10 * MINUTE }),
    );
  }
  return { ...world, ...own };
}

/** Four clusters that share a project's reservations, its commitment and its quota. */
function fleet() {
  const jobSet = { workloadKind: 'JobSet' };
  const failures = (node, ...hours) => ({ event: eventsOf(nodeCount(node, 'host_error', ...hours.map(hoursAgo))) });
  const { project } = capacityWorld(
    {},
    {
      reservation: [
        reservationSample({
          name: 'any-l4',
          machineType: 'g2-standard-8',
          family: 'g2',
          model: 'nvidia-l4',
          reserved: 3,
          inUse: 3,
          specific: false,
        }),
        reservationSample({
          name: 'wide',
          machineType: 'g2-standard-16',
          family: 'g2',
          model: 'nvidia-l4',
          reserved: 3,
        }),
      ],
      commitment: [commitmentSample()],
      quota: [quotaSample('NVIDIA_L4_GPUS', 8, 8)],
    },
  );
  const a = clusterOf(
    'a',
    [
      ['l4', 'idle', 0],
      ['l4'],
      ['a100', 'steady', 90],
      ['a100', 'steady', 90],
      ['a100', 'steady', 90],
      ['spot', 'tune', 80, jobSet],
    ],
    { project, ...failures('a-5', 1, 2, 3) },
  );
  const b = clusterOf(
    'b',
    [
      ['l4', 'idle', 0],
      ['l4', 'busy', 80],
      ['wide', 'beside', 80],
      ['spot', 'train', 80, jobSet],
    ],
    failures('b-3', 1.5),
  );
  const c = clusterOf('c', [
    ['l4', 'fixed', 0],
    ['wide', 'beside', 80],
    ['a100', 'passing', 90, { startedAt: hoursAgo(30) }],
  ]);
  c.pod.push(
    ...Array.from({ length: 70 }, (_, index) =>
      waitingPod('blocked', 'nvidia.com/gpu', 1, {
        name: `blocked-${index}`,
        nodeSelector: { 'cloud.google.com/gke-accelerator': 'nvidia-l4' },
      }),
    ),
  );
  const unlisted = clusterOf('d', [['spot', 'unlisted', 0]], { node: undefined, pod: undefined });
  return [a, b, c, unlisted];
}

/** A back-fill of a week, a fix, and a second scan, whose analyzer gets its context from `wrap`. */
async function scanTwice(objectsPerGroup, wrap = (context) => context) {
  const worlds = fleet();
  const scenario = await startScenario({
    sources: sourcesOf(worlds),
    settings: {
      scan: { backfill: '7d' },
      overrides: [{ match: { cluster: 'b' }, rules: { 'idle-accelerator': { after: '3h' } } }],
    },
    wrap: (context, route) => (route.name === 'analyze-waste' && context.clock.now() > AT ? wrap(context) : context),
    run: async (route, event, context) =>
      (route.name === 'analyze-waste' ? analyzer(objectsPerGroup) : await route.load())(event, context),
  });
  const first = await scenario.scan();
  worlds[2].pod.shift();
  worlds[2].node.shift();
  worlds[2].series[0].to = AT + 10 * MINUTE;
  const second = await scenario.scan({ at: AT + 1.5 * HOUR, retries: 100 });
  return { first, second, results: await scenario.results(), logs: scenario.logs.map(({ message }) => message) };
}

/** The write of each step's result is fatal the first time, and uses up the run's time the second. */
function interrupted() {
  const tried = new Set();
  return (context) => {
    let late = 0;
    const clock = { ...context.clock, now: () => context.clock.now() + late };
    return intercept({ ...context, clock }, ({ method, args: [key] }, proceed) => {
      if (method !== 'put' || !key.includes('/work/')) return proceed();
      if (!tried.has(key)) {
        tried.add(key);
        throw new Error('crashed');
      }
      late += 10 * MINUTE;
      return proceed();
    });
  };
}

test('a fleet comes to the same in groups as whole, however often the analysis stops', async () => {
  const whole = await scanTwice(Number.POSITIVE_INFINITY);
  const grouped = await scanTwice(1, interrupted());
  expect(grouped.logs).toContain('Looking for waste, in group 4 of 4');
  const found = (rule) => findingsOf(whole.first, rule);
  // Of five nodes three are reserved, so only the first two that go leave the bill.
  expect(
    found('idle-accelerator')
      .map(({ subject, cashUsdPerMonth }) => [subject.cluster, cashUsdPerMonth > 0])
      .sort(),
  ).toEqual([
    ['a', true],
    ['b', true],
    ['c', false],
    ['d', false],
  ]);
  expect(
    found('reservation-missed')
      .map(({ subject }) => subject.cluster)
      .sort(),
  ).toEqual(['b', 'c']);
  const offered = found('idle-accelerator').filter(({ id }) => found('blocked-demand')[0].related.includes(id));
  expect(offered).toHaveLength(3);
  expect(found('quota-shortfall')[0].evidence.needed).toBe(240);
  // What waits is beyond its pools' maxima, and the quota's finding counts it although another group has it.
  const [asked] = found('quota-shortfall')[0].fix.commands;
  expect(Number(/--preferred-value=(\d+)/.exec(asked)[1])).toBeGreaterThan(248);
  expect(found('blocked-demand')[0].fix.commands).toContain(asked);
  // Two steady nodes pay on demand, and one of them will have the committed slot of the passing work in c.
  expect(found('consumption-option')[0].evidence.plan.committedNodes).toHaveLength(1);
  expect(whole.first.disruption.jobSets).toHaveLength(2);
  expect(whole.second.resolved.map(({ resolution }) => resolution)).toContain('fixed');
  expect(whole.results.alerts).not.toEqual([]);

  expect(grouped.first).toEqual(whole.first);
  expect(grouped.second).toEqual(whole.second);
  expect(grouped.results).toEqual(whole.results);
});

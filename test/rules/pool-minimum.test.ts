import { expect, test } from 'vitest';
import { HOUR } from '../../schemas/time.ts';
import { findingsOf, pipelineOf } from '../support/pipeline.ts';
import { inLastHour, L4_MONTH, UPDATE, withPool } from '../support/pools.ts';
import { judge } from '../support/rules.ts';
import { AT, clusterSample, nodeSample, podSample, poolSample } from '../support/samples.ts';

const floorOf = inLastHour('pool-minimum');

test('carries the nodes under the floor, and empty-node those above it', async () => {
  const report = await judge(withPool({ minNodes: 2 }, { node: ['n0', 'n1', 'n2'].map((name) => nodeSample(name)) }));
  const [floor] = findingsOf(report, 'pool-minimum');
  expect(floor).toMatchObject({
    usdPerMonth: 1246.29,
    fix: { commands: [`${UPDATE} --enable-autoscaling --min-nodes=0 --max-nodes=20`] },
  });
  expect(findingsOf(report, 'empty-node')).toMatchObject([{ usdPerMonth: L4_MONTH, related: [floor.id] }]);
});

test('holds a per-zone floor in each zone', async () => {
  const node = [nodeSample('a0'), nodeSample('a1'), nodeSample('b0', { zone: 'us-central1-b' })];
  const world = withPool(
    { zones: ['us-central1-a', 'us-central1-b'], minNodes: 2, maxNodes: 8 },
    { node, pod: [podSample('app', 'a0')] },
  );
  const [finding] = await floorOf(world);
  expect(finding.evidence.emptyNodes).toEqual(['b0']);
  expect(finding.fix.commands[0]).toMatch(/--min-nodes=0 --max-nodes=4$/);
});

test('does not take back the room that waiting Pods are given in a fixed pool', async () => {
  const pod = [podSample('app', 'n0'), podSample('next', null), podSample('later', null)];
  const { findings } = await judge(withPool({ autoscaling: false, minNodes: null, maxNodes: null }, { pod }));
  const setting = findings.filter(({ fix }) =>
    fix.commands.join().endsWith(' --total-min-nodes=0 --total-max-nodes=3'),
  );
  expect(setting.map(({ rule }) => rule).sort()).toEqual(['blocked-demand', 'blocked-demand', 'pool-minimum']);
});

test.each([
  ['its Pods fill it', []],
  ['only the autoscaler says that it is full', [poolSample('nap-l4', { autoprovisioned: true })]],
])('neither its fix nor that of waiting Pods repeats the limit that the other changes, where %s', async (_, others) => {
  const pod = [podSample('app', 'n0'), podSample('next', null, { waitingMessage: 'max node group size reached' })];
  const world = withPool({ minNodes: 1, maxNodes: 1 }, { pod });
  world.pool.push(...others);
  const { findings } = await judge(world);
  const fixOf = (id) => findings.find(({ rule }) => rule === id).fix;
  const limits = ({ commands }) => commands[0].split('--enable-autoscaling ')[1];
  expect(limits(fixOf('blocked-demand'))).toBe('--max-nodes=2');
  expect(limits(fixOf('blocked-demand').undo)).toBe('--max-nodes=1');
  expect(limits(fixOf('pool-minimum'))).toBe('--min-nodes=0');
});

test('keeps to total limits', async () => {
  const [finding] = await floorOf(withPool({ limits: 'total', minNodes: 1, maxNodes: 7 }));
  expect(finding.fix.commands[0]).toMatch(/--total-min-nodes=0 --total-max-nodes=7$/);
});

test.each([[[podSample('app', 'n0')]], [undefined]])(
  'is info with no money while no node is known to be empty',
  async (pod) => {
    expect(await floorOf(withPool({ autoscaling: false, minNodes: null, maxNodes: null }, { pod }))).toMatchObject([
      { severity: 'info', usdPerMonth: 0 },
    ]);
  },
);

test('keeps its amount through a scan in which Pods cannot be listed', async () => {
  const world = withPool({ minNodes: 1 });
  const pipeline = await pipelineOf(world);
  await pipeline.scan({ reread: true });
  world.pod = undefined;
  const report = await pipeline.scan({ at: AT + HOUR, reread: true });
  expect(findingsOf(report, 'pool-minimum')).toMatchObject([
    { usdPerMonth: L4_MONTH, unconfirmed: 'Pods were not listed' },
  ]);
});

test.each([
  ['scales to zero', withPool({})],
  ['is auto-provisioned', withPool({ minNodes: 1, autoprovisioned: true })],
  ['is on Autopilot', withPool({ minNodes: 1 }, { cluster: [clusterSample({ autopilot: true })] })],
  ['was not read', withPool({}, { pool: undefined, cluster: undefined })],
])('spares a pool that %s', async (_, world) => {
  expect(await floorOf(world)).toEqual([]);
});

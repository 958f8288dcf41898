import { expect, test } from 'vitest';
import { Settings } from '../../schemas/settings/index.ts';
import { DAY, HOUR } from '../../schemas/time.ts';
import { evaluate } from '../../shared/findings/evaluate.ts';
import { decodePod } from '../../shared/sources/decode/pod.ts';
import { factsOf } from '../support/facts.ts';
import { gpus, rawPod } from '../support/raw-objects.ts';
import { fired } from '../support/rules.ts';
import { AT, podSample } from '../support/samples.ts';
import { clusterOf, found } from '../support/sizing.ts';

const HOST = 'kubernetes.io/hostname';
const ZONE = 'topology.kubernetes.io/zone';
const REQUIRED = 'requiredDuringSchedulingIgnoredDuringExecution';

const term = (topologyKey, app = 'web', own = {}) => ({ topologyKey, labelSelector: { matchLabels: { app } }, ...own });
const apart = (...given) => ({ affinity: { podAntiAffinity: { [REQUIRED]: [term(...given)] } } });
const spread = (key, maxSkew, whenUnsatisfiable = 'DoNotSchedule') => ({
  topologySpreadConstraints: [term(key, 'web', { maxSkew, whenUnsatisfiable })],
});
const port = (own, spec = {}) => ({ containers: [{ ...gpus(1), ports: [{ containerPort: 80, ...own }] }], ...spec });
const CLAIM = { volumes: [{ persistentVolumeClaim: { claimName: 'data' } }] };

/** What the decoder keeps of a Pod's spec. */
function podWith(spec, app = 'web') {
  const { labels, placement } = decodePod(
    rawPod({ spec, metadata: { namespace: 'research', labels: { app } } }),
    'a Pod',
  ).sample;
  return { labels, placement };
}

/** Puts each node in the zone that its name begins with. */
function zoned(cluster) {
  for (const node of cluster.world.node) node.labels = { [ZONE]: node.name[0] };
  return cluster;
}

const busy = { load: 80, gib: 30 };
const quads = (on, spec) => clusterOf('a2-highgpu-4g').run('web', { ...busy, on, pod: podWith(spec) });
async function planFor(cluster) {
  const [finding] = await fired('stranded-accelerators', zoned(cluster).world);
  const { to, nodesFreed } = finding?.evidence.plan ?? {};
  return to ? `${to.nodes} of ${to.accelerators}` : `${nodesFreed ?? 0} drained`;
}

test.each([
  ['nothing', {}, 3],
  ['anti-affinity', apart(HOST), 0],
  ['anti-affinity to other Pods', apart(HOST, 'db'), 3],
  ['anti-affinity in another namespace', apart(HOST, 'web', { namespaces: ['other'] }), 3],
  ['anti-affinity in every namespace', apart(HOST, 'web', { namespaces: ['other'], namespaceSelector: {} }), 0],
  ['a spread over nodes', spread(HOST, 1), 0],
  ['a looser spread', spread(HOST, 2), 2],
  ['a spread that is only a wish', spread(HOST, 1, 'ScheduleAnyway'), 3],
  ['a spread over zones', spread(ZONE, 1), 2],
  ['a host port', port({ hostPort: 80 }), 0],
  ["a port on the host's network", port({}, { hostNetwork: true }), 0],
  ['a port of its own', port({}), 3],
  ['a volume, which may be zonal', CLAIM, 2],
  ['affinity to a Pod of its node', { affinity: { podAffinity: { [REQUIRED]: [term(HOST, 'cache')] } } }, 0],
])('of four nodes in two zones, whose Pods have %s, only those that can go are drained', async (_, spec, nodes) => {
  // No smaller machine of this kind is sold on demand.
  const cluster = clusterOf('a3-highgpu-8g').run('web', { ...busy, on: ['a1', 'a2', 'b1', 'b2'], pod: podWith(spec) });
  expect(await planFor(cluster)).toBe(`${nodes} drained`);
});

test.each([
  ['a node', HOST, ['a1', 'a2']],
  ['a zone', ZONE, ['a1', 'b1']],
])("no Pod is sent to %s from which another's anti-affinity bars it", async (_, key, [own, other]) => {
  const cluster = clusterOf('a3-highgpu-8g')
    .run('web', { ...busy, on: [own], pod: podWith({}) })
    .run('db', { ...busy, on: [other], gpus: 2, pod: podWith({}, 'db') });
  cluster.world.pod.push(podSample('guard', other, { requests: {}, ...podWith(apart(key), 'guard') }));
  cluster.world.node[1].annotations = { 'cluster-autoscaler.kubernetes.io/scale-down-disabled': 'true' };
  expect(await planFor(cluster)).toBe('0 drained');
});

test('a Pod that a spread would send to another zone is not counted into its own', async () => {
  const cluster = clusterOf('a3-highgpu-8g')
    .run('web', { ...busy, on: ['a1', 'a2'], pod: podWith(spread(ZONE, 1)) })
    .run('full', { ...busy, on: ['b1'], gpus: 8 });
  expect(await planFor(cluster)).toBe('0 drained');
});

test('smaller machines are counted for Pods that must stay apart', async () => {
  const cpu = { ...podWith(apart(HOST)), cpu: 20 };
  expect(await planFor(clusterOf('a2-highgpu-4g').run('web', { ...busy, on: ['a1', 'a2'], pod: cpu }))).toBe('2 of 2');
  expect(await planFor(quads(['a1', 'a2', 'a3', 'a4'], apart(HOST)))).toBe('4 of 1');
});

test.each([
  ['nothing', {}, 1],
  ['anti-affinity', apart(HOST), undefined],
  ['a spread of two to a node', spread(HOST, 2), 2],
  ['volumes in two zones', CLAIM, 2],
])('a sharing plan for Pods with %s has the nodes that they need', async (_, spec, nodes) => {
  const cluster = clusterOf('a2-highgpu-1g').run('web', { on: ['a1', 'a2', 'b1', 'b2'], pod: podWith(spec) });
  const [finding] = await found('no-sharing', zoned(cluster));
  expect(finding.evidence.plan?.to.nodes).toBe(nodes);
});

test('Spot is priced for a node to each Pod that needs one', async () => {
  const job = { ...busy, kind: 'Job', from: AT - 2 * DAY, controller: { retries: 6 }, on: ['a1', 'a2'] };
  const cluster = clusterOf('a2-highgpu-2g').run('web', { ...job, pod: podWith(port({ hostPort: 80 })) });
  const [finding] = await found('spot-candidate', cluster, {}, 2);
  expect(finding.evidence.plan.to.nodes).toBe(2);
});

test("a pool's maximum is raised by a node for each waiting Pod that needs one", async () => {
  const { world } = clusterOf('a2-highgpu-4g', { pool: { maxNodes: 1 } }).run('full', { ...busy, gpus: 4 });
  for (const name of ['a', 'b', 'c']) world.pod.push(podSample('web', null, { name, ...podWith(apart(HOST)) }));
  const [finding] = await fired('blocked-demand', world);
  expect(finding.fix.summary).toMatch(/grow to 4 nodes/);
});

test.each([
  ['nothing', {}, 'a1 b1', 1],
  ['a spread over nodes', spread(HOST, 1), 'a1 b1', 0],
  ['a loose spread over nodes', spread(HOST, 4), 'a1 b1', 1],
  ['a spread over zones', spread(ZONE, 1), 'a1 b1', 0],
  ['a spread over zones', spread(ZONE, 1), 'a1 b1 a2 b2', 2],
  ['volumes', CLAIM, 'a1 a2 b1 b2', 2],
])(
  'half the replicas of a service with %s (%#) free the nodes that the rest can leave',
  async (_, spec, nodes, freed) => {
    const on = nodes.split(' ').flatMap((node) => Array(4).fill(node));
    const cluster = clusterOf('a2-highgpu-4g').run('web', { load: 8, gib: 30, on, pod: podWith(spec) });
    const settings = Settings.parse({});
    const { drafts } = evaluate(
      await factsOf(zoned(cluster).world, { window: 73 * HOUR, history: ['sizing'], settings }),
      settings,
    );
    const { claims } = drafts.find(({ rule }) => rule === 'excess-replicas');
    expect(claims).toHaveLength(on.length / 2);
    expect(claims.filter(({ cash }) => cash > 0)).toHaveLength(4 * freed);
  },
);

test.each([
  ['nothing', {}, {}, 4],
  ['anti-affinity to a neighbour', apart(HOST, 'db'), {}, 2],
  ["a neighbour's anti-affinity", {}, apart(HOST), 2],
  ['anti-affinity to a Pod in the zone', apart(ZONE, 'db'), {}, 0],
  ['the anti-affinity of a Pod in the zone', {}, apart(ZONE), 0],
  ['anti-affinity to the idle Pods, which would go', apart(ZONE, 'notebook'), {}, 4],
  ['anti-affinity to its own Pods', apart(HOST), {}, 2],
  ['a host port that is taken', port({ hostPort: 80 }), port({ hostPort: 80 }), 1],
])('a waiting Pod with %s is offered only the idle GPUs that it could take', async (_, spec, dbSpec, offered) => {
  const cluster = clusterOf('a2-highgpu-4g')
    .run('notebook', { load: 0, on: ['a1', 'a2'], gpus: 2, pod: podWith({}, 'notebook') })
    .run('db', { ...busy, on: ['a1'], gpus: 2, pod: podWith(dbSpec, 'db') })
    .run('other', { ...busy, on: ['a2'], gpus: 2 });
  cluster.world.pod.push(podSample('web', null, podWith(spec)));
  const [{ evidence }] = await fired('blocked-demand', zoned(cluster).world, { history: ['usage'] });
  expect(evidence.supply.map(({ accelerators }) => accelerators)).toEqual(offered ? [offered] : []);
});

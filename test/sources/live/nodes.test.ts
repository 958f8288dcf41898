import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeEach, describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { DAY } from '../../../schemas/time.ts';
import { addCluster, addPool, addWorkload, emptyFleet } from '../../../shared/sources/demo/build.ts';
import { renderKubernetes } from '../../../shared/sources/demo/kubernetes.ts';
import { LISTED_RESOURCES } from '../../../shared/sources/live/access.ts';
import { createGoogleClient } from '../../../shared/sources/live/google.ts';
import { createLiveSources } from '../../../shared/sources/live/index.ts';
import { contextServer, findKubeContext } from '../../../shared/sources/live/kubeconfig.ts';
import { waysTo } from '../../../shared/sources/live/reach.ts';
import { temporaryFolder } from '../../support/folders.ts';
import { serveFleet } from '../../support/google/fleet.ts';
import { TOKEN } from '../../support/google/index.ts';
import { startKubernetes } from '../../support/kubernetes.ts';
import { clientContext, collect, scanAt, writeKubeconfig } from '../../support/live.ts';
import { startLoopback } from '../../support/loopback.ts';
import { dcgmSeries, rawNode } from '../../support/raw-objects.ts';

const NOW = 20_800 * DAY;
const fleet = emptyFleet(NOW);
const cluster = addCluster(fleet, 'acme', 'us-central1', 'main');
const pool = addPool(cluster, 'l4', 'g2-standard-8');
addWorkload(pool, { name: 'serve', team: 'a', replicas: 3 });
addWorkload(pool, { name: 'waits', team: 'a', kind: 'JobSet', node: null });

async function snapshot(env, settings: string) {
  const sources = createLiveSources(clientContext(env, settings, NOW));
  const [target] = (await sources.discover(scanAt(NOW))).clusters;
  return collect(sources, 'nodes', target, scanAt(NOW));
}

describe('a GKE cluster', () => {
  let google;
  let kubernetes;
  beforeEach(async () => {
    google = await serveFleet(fleet, NOW);
    kubernetes = Object.assign(google.kubernetes.get('main'), { most: 2 });
  });
  afterEach(() => google.close());
  const read = () => snapshot(google.env, 'projects: [acme]');

  test('gives its pools and objects, with no gap for add-ons that it lacks even if RBAC denies them', async () => {
    kubernetes.denied = new Set(['rayclusters', 'clusterqueues', 'resourceclaims']);
    kubernetes.objects.push({
      apiVersion: 'v1',
      kind: 'Event',
      metadata: { name: 'e', namespace: 'a' },
      reason: 'FailedScaleUp',
      message: 'GCE out of resources.',
      involvedObject: { kind: 'Pod', name: cluster.workloads[1].pods[0].name },
    });
    const { rows, complete, gaps } = await read();
    expect(gaps).toEqual([]);
    expect(complete).toEqual(expect.arrayContaining(['claims', 'cluster', 'nodes', 'pods', 'queues']));
    expect(['pool', 'node', 'pod', 'workload', 'group'].map((kind) => rows(kind).length)).toEqual([2, 3, 4, 2, 0]);
    expect(rows('pod').at(-1).waitingMessage).toContain('GCE out of resources.');
  });

  test.each([
    ['pods', /^Pods could not be read: .*403/, ['nodes'], ['pods', 'groups']],
    [
      'jobsets',
      /listing jobsets.jobset.x-k8s.io.*kubectl --context=\S+ apply -f infra\/clusterrole.yaml$/,
      ['nodes', 'pods'],
      [],
    ],
    ['nodes', /^Nodes could not be read: .*403/, ['groups', 'pods'], ['nodes']],
  ])('that denies %s has one gap, and the rest is read', async (plural, what, whole, unread) => {
    kubernetes.denied.add(plural);
    const { complete, gaps } = await read();
    expect(gaps).toEqual([expect.stringMatching(what)]);
    expect(complete.filter((kind) => [...whole, ...unread].includes(kind))).toEqual(whole);
  });

  test.each([
    ['cannot be reached', { when: 'gkeMemberships', reset: true }],
    ['fails midway through its Nodes', { when: /nodes\?.*continue/, status: 500 }],
  ])('that %s is sized by its instance groups alone', async (_, fault) => {
    google.fault(fault);
    const { rows, complete, gaps } = await read();
    expect(rows('node')).toEqual([]);
    expect(rows('group')).toMatchObject([{ pool: 'l4', size: 3 }]);
    expect(complete).toContain('groups');
    expect(complete).not.toContain('nodes');
    expect(gaps).toEqual([expect.stringContaining('The Connect gateway')]);
  });

  test("is reached through the gateway by its fleet's project number, where that can be had", async () => {
    google.hierarchy.projects.push({ projectId: 'acme', name: 'projects/42' });
    google.fault({ when: /projects\/acme\/.*gkeMemberships/, status: 400 });
    expect((await read()).gaps).toEqual([]);
    expect(google.requests.map(({ path }) => path)).toContain(
      '/v1/projects/42/locations/global/gkeMemberships/main/version',
    );
  });

  test('with a malformed Pod keeps the others, and does not claim to have them all', async () => {
    kubernetes.objects.find(({ kind }) => kind === 'Pod').metadata.creationTimestamp = 'yesterday';
    const { rows, complete, gaps } = await read();
    expect(rows('pod')).toHaveLength(3);
    expect(complete).not.toContain('pods');
    expect(gaps).toEqual([expect.stringContaining('1 malformed object')]);
  });
});

test.each([
  [
    true,
    true,
    'us-east4',
    ['https://c.gke.goog', 'https://192.0.2.1', 'https://us-east4-connectgateway.googleapis.com'],
  ],
  [false, false, 'global', ['https://connectgateway.googleapis.com']],
])(
  'routes with DNS access %s, IP access %s and a %s membership',
  async (allowExternalTraffic, enabled, location, origins) => {
    const context = clientContext({});
    const described = {
      endpoint: '192.0.2.1',
      masterAuth: { clusterCaCertificate: btoa('certificate') },
      controlPlaneEndpointsConfig: {
        dnsEndpointConfig: { endpoint: 'c.gke.goog', allowExternalTraffic },
        ipEndpointsConfig: { enabled, privateEndpoint: '10.0.0.2' },
      },
      fleet: { membership: `//gkehub.googleapis.com/projects/12/locations/${location}/memberships/m` },
    };
    const ways = waysTo(described, { ...context, google: createGoogleClient(context) });
    expect((await Promise.all(ways.map((way) => way()))).map(({ url }) => url)).toEqual([
      ...origins.slice(0, -1),
      `${origins.at(-1)}/v1/projects/12/locations/${location}/gkeMemberships/m`,
      ...(enabled ? ['https://10.0.0.2'] : []),
    ]);
  },
);

test("a node that offers its cards as many units, and has no pool, is counted by Prometheus's series", async () => {
  const api = await startKubernetes([rawNode({ machine: 'metal', capacity: { 'nvidia.com/gpu': '20' } })]);
  const data = ['GPU-0', 'GPU-1'].map((UUID) => dcgmSeries([], { UUID }).metric);
  const answer = ({ path }) => ({ status: 'success', data: path.endsWith('/series') ? data : [] });
  const prometheus = await startLoopback({ answer, errorBody: () => ({}) });
  const KUBECONFIG = writeKubeconfig({ lab: { server: api.url, user: { token: TOKEN } } });
  const { rows } = await snapshot(
    { KUBECONFIG },
    `kubeContexts: [lab]\nprometheus: [{ url: "${prometheus.url}" }]`,
  ).finally(() => Promise.all([api.close(), prometheus.close()]));
  expect(rows('node')).toMatchObject([{ accelerators: 2, clientsPerGpu: 10 }]);
});

describe('a kube context', () => {
  const folder = temporaryFolder();
  writeFileSync(join(folder, 'token'), `${TOKEN}\n`);
  writeFileSync(join(folder, 'token-16'), `\ufeff${TOKEN}\r\n`, 'utf16le');
  const plugin = (script: string) => ({
    exec: {
      apiVersion: 'client.authentication.k8s.io/v1',
      command: process.execPath,
      args: ['-e', script],
      env: [{ name: 'GIVE', value: TOKEN }],
    },
  });
  async function read(user) {
    const api = await startKubernetes(renderKubernetes(cluster, NOW));
    const KUBECONFIG = `${join(folder, 'missing')}:${writeKubeconfig({ lab: { server: api.url, user } }, folder)}`;
    return snapshot({ KUBECONFIG }, 'kubeContexts: [lab]').finally(api.close);
  }

  test.each([
    ['a token', { token: TOKEN }],
    ['a token, and not with the plugin beside it', { token: TOKEN, ...plugin('process.exit(1)') }],
    ['a token file beside the kubeconfig', { tokenFile: 'token' }],
    ['a token file that PowerShell wrote', { tokenFile: 'token-16' }],
    [
      'a plugin',
      plugin(
        'JSON.parse(process.env.KUBERNETES_EXEC_INFO); console.log(JSON.stringify({ status: { token: process.env.GIVE } }))',
      ),
    ],
  ])('is read with %s', async (_, user) => {
    const { rows, gaps } = await read(user);
    expect(gaps).toEqual([]);
    expect(rows('node')).toHaveLength(3);
  });

  test('tells its plugin of the cluster as kubectl does', async () => {
    const cluster = { server: 'https://127.0.0.1:1', 'tls-server-name': 'api', 'proxy-url': 'http://127.0.0.1:2' };
    const extensions = [{ name: 'client.authentication.k8s.io/exec', extension: { audience: 'lab' } }];
    const { exec } = plugin('console.log(JSON.stringify({ status: { token: process.env.KUBERNETES_EXEC_INFO } }))');
    const user = { exec: { ...exec, provideClusterInfo: true } };
    const context = clientContext({ KUBECONFIG: writeKubeconfig({ lab: { ...cluster, extensions, user } }) });
    const { authorization } = await (await contextServer(await findKubeContext('lab', context), context)).headers();
    expect(JSON.parse(authorization.replace('Bearer ', '')).spec).toEqual({
      interactive: false,
      cluster: { ...cluster, config: { audience: 'lab' } },
    });
  });

  test('acts as the user, the groups and the extras that it names', async () => {
    const user = {
      token: TOKEN,
      as: 'ann',
      'as-uid': '7',
      'as-groups': ['a', 'b'],
      'as-user-extra': { 'x.io/scope': ['view'] },
    };
    const context = clientContext({ KUBECONFIG: writeKubeconfig({ lab: { server: 'https://127.0.0.1:1', user } }) });
    expect(await (await contextServer(await findKubeContext('lab', context), context)).headers()).toEqual({
      authorization: `Bearer ${TOKEN}`,
      'impersonate-user': 'ann',
      'impersonate-uid': '7',
      'impersonate-group': ['a', 'b'],
      'impersonate-extra-x.io%2Fscope': ['view'],
    });
  });

  test.each([
    [{ token: 'stale' }, 'Kube context lab answered 401'],
    [{ exec: { command: './no-such-plugin', installHint: 'See the wiki.' } }, 'is not installed. See the wiki.'],
    [plugin('console.error("session expired"); process.exit(1)'), 'failed: session expired'],
    [plugin('console.log(process.env.GIVE)'), 'gave no credentials'],
  ])('whose credentials fail is a gap that says why (%#)', async (user, message) => {
    const { complete, gaps } = await read(user);
    expect({ complete, gaps }).toEqual({ complete: [], gaps: [expect.stringContaining(message)] });
    expect(gaps[0]).not.toContain(TOKEN);
  });
});

test('the ClusterRole grants list on what the collectors list, and nothing else', () => {
  const { rules } = parse(readFileSync('infra/clusterrole.yaml', 'utf8'));
  const granted = rules.flatMap(({ apiGroups, resources, verbs }) =>
    resources.map((plural) => `${verbs} ${apiGroups}/${plural}`),
  );
  const listed = LISTED_RESOURCES.map(({ group, plural }) => `list ${group}/${plural}`);
  expect(granted.sort()).toEqual(listed.sort());
  expect(granted.join()).not.toMatch(/secrets|configmaps|\*/);
});

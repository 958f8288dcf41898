import { afterEach, beforeEach, expect, onTestFinished, test } from 'vitest';
import { diagnose } from '../../cli/doctor/index.ts';
import { renderDiagnosis } from '../../cli/doctor/render.ts';
import { DAY, HOUR, MINUTE } from '../../schemas/time.ts';
import { addCluster, addPool, addWorkload, emptyFleet } from '../../shared/sources/demo/build.ts';
import { serveFleet } from '../support/google/fleet.ts';
import { clientContext } from '../support/live.ts';
import { startLoopback } from '../support/loopback.ts';

const NOW = 20_800 * DAY;
const WHERE = 'main --location=us-central1 --project=acme';
const WEBHOOK = { CHIPWATCH_SLACK_WEBHOOK_URL: 'http://127.0.0.1:9/services/s3cret' };

let cluster;
let google;
beforeEach(async () => {
  const fleet = emptyFleet(NOW, { period: MINUTE });
  cluster = addCluster(fleet, 'acme', 'us-central1', 'main');
  addWorkload(addPool(cluster, 'a100', 'a2-highgpu-8g'), { name: 'train', team: 'a', units: 8, replicas: 2 });
  google = await serveFleet(fleet, NOW - HOUR);
});
afterEach(() => google.close());

const examine = (settings = 'projects: [acme]', env = WEBHOOK) =>
  diagnose(clientContext({ ...google.env, ...env }, settings, NOW), 'infra/clusterrole.yaml');
const troubles = async (...args) => (await examine(...args)).checks.filter(({ status }) => status !== 'ok');
const grant = (role: string, on = 'projects add-iam-policy-binding acme') =>
  `gcloud ${on} --member=user:YOUR_EMAIL --role=roles/${role} --condition=None`;

test('a sound set-up passes every check, and its cost rests on the series that were counted', async () => {
  const diagnosis = await examine();
  expect(diagnosis.checks.map(({ check, status }) => `${check} ${status}`)).toEqual(
    ['credentials', 'discovery', 'apis', 'roles', 'reachability', 'rbac', 'telemetry', 'receivers'].map(
      (check) => `${check} ok`,
    ),
  );
  expect(diagnosis.cost.fleet).toMatchObject({ accelerators: 16, billedSeries: 32, clusters: 1 });
  const text = renderDiagnosis(diagnosis, { width: 100, colour: false });
  expect(text).toMatch(/Cloud Monitoring reads +\$0\.01\n/);
  expect(text).not.toContain('s3cret');
});

test('the billing table is tried by a dry run, and each refusal names its grant', async () => {
  const bigquery = await startLoopback({
    errorBody: ({ message }) => ({ error: { message } }),
    answer: ({ method }) =>
      method === 'POST'
        ? { totalBytesProcessed: String(5 * 2 ** 30) }
        : { schema: { fields: [{ name: 'BilledCost' }] } },
  });
  onTestFinished(bigquery.close);
  const billing = async (more = '') => {
    const settings = `projects: [acme]\nbilling: { table: fin.billing.export, project: acme${more} }`;
    const { checks } = await examine(settings, { CHIPWATCH_ENDPOINT_BIGQUERY: bigquery.url });
    return checks.find(({ check }) => check === 'billing');
  };
  expect(await billing()).toMatchObject({ status: 'ok' });
  expect(JSON.parse(bigquery.requests.at(-1).body)).toMatchObject({ dryRun: true });
  expect(await billing(', maxGibPerQuery: 4')).toMatchObject({
    status: 'failed',
    message: expect.stringContaining('5 GiB'),
  });
  bigquery.fault({ when: '/queries', status: 403, message: 'User does not have bigquery.jobs.create permission' });
  expect(await billing()).toMatchObject({ status: 'failed', commands: [grant('bigquery.jobUser')] });
  bigquery.fault({ when: '/tables/', status: 403, message: 'Access Denied' });
  expect((await billing()).commands).toEqual([expect.stringMatching(/^bq add-iam.*dataViewer fin:billing.export$/)]);
});

test('refused credentials are the one finding about Google', async () => {
  expect(await troubles('projects: [acme]', { ...WEBHOOK, CHIPWATCH_ACCESS_TOKEN: 'stale' })).toMatchObject([
    { check: 'credentials', status: 'failed', commands: ['gcloud auth application-default login'] },
  ]);
});

test('an API that is off is enabled in the project that the error names', async () => {
  google.fault({
    when: '/compute/',
    status: 403,
    message: 'Compute Engine API has not been used in project 123 before',
  });
  google.fault({
    when: 'quotaInfos',
    status: 403,
    raw: '{"error":{"message":"The API requires a quota project","reason":"SERVICE_DISABLED"}}',
  });
  expect(await troubles()).toMatchObject([
    { status: 'failed', commands: ['gcloud services enable compute.googleapis.com --project=123'] },
    { status: 'warning', commands: ['gcloud auth application-default set-quota-project acme'] },
  ]);
});

test('missing permissions are granted by role', async () => {
  for (const permission of ['compute.reservations.list', 'compute.commitments.list', 'resourcemanager.folders.list'])
    google.lacking.add(permission);
  expect(await troubles('projects: [acme]\nfolders: [7]')).toMatchObject([
    { subject: 'folders/7', commands: [grant('browser', 'resource-manager folders add-iam-policy-binding 7')] },
    { message: 'Lacks compute.reservations.list, compute.commitments.list.', commands: [grant('compute.viewer')] },
  ]);
});

test('without Resource Manager, a refusal still names the role', async () => {
  google.fault({ when: /testIamPermissions|\/clusters/, status: 403 });
  expect(await troubles()).toMatchObject([
    { check: 'discovery', status: 'warning' },
    { check: 'roles', status: 'failed', commands: [grant('container.clusterViewer')] },
  ]);
});

test.each([
  [{ reset: true }, `gcloud container clusters update ${WHERE} --enable-dns-access`],
  [{ status: 403 }, grant('gkehub.gatewayReader')],
])('a cluster that cannot be reached (%j) is still counted', async (fault, mend) => {
  google.fault({ when: 'gkeMemberships', ...fault });
  const { checks, cost } = await examine();
  expect(checks.filter(({ status }) => status !== 'ok')).toMatchObject([{ check: 'reachability', commands: [mend] }]);
  expect(cost.fleet.accelerators).toBe(16);
});

test.each([
  ['pods', 'failed'],
  ['events', 'warning'],
])('RBAC that denies %s is %s, and the ClusterRole mends it', async (plural, status) => {
  google.kubernetes.get('main').denied.add(plural);
  const [trouble, ...others] = await troubles();
  expect([trouble.status, trouble.message, others]).toEqual([status, `May not list ${plural}.`, []]);
  expect(trouble.commands).toContain('kubectl --context=gke_acme_us-central1_main apply -f infra/clusterrole.yaml');
});

test('MIG nodes without DCGM get the command that keeps the other components on', async () => {
  cluster.monitoring = ['SYSTEM_COMPONENTS', 'APISERVER'];
  addWorkload(addPool(cluster, 'mig', 'a2-highgpu-1g', { partitionSize: '3g.20gb' }), { name: 'slice', team: 'a' });
  google.moveTo(NOW);
  const [trouble] = await troubles();
  expect(trouble.message).toBe(
    '1 node of mig reported no load in the last 15 min. MIG reports only through DCGM, which is off.',
  );
  expect(trouble.commands).toEqual([
    `gcloud container clusters update ${WHERE} --enable-managed-prometheus --monitoring=SYSTEM,API_SERVER,DCGM`,
  ]);
});

test('nodes that are silent although monitoring is on still count toward the cost', async () => {
  google.monitoring.visible = () => false;
  const { checks, cost } = await examine();
  expect(checks.find(({ check }) => check === 'telemetry').message).toMatch(/^2 nodes of a100 .* device plugin/);
  expect(cost.fleet.billedSeries).toBe(48);
});

test('nothing to scan and a malformed webhook both fail, and no receiver is a warning', async () => {
  expect(await troubles('', { CHIPWATCH_SLACK_WEBHOOK_URL: 'no URL' })).toMatchObject([
    { check: 'settings', status: 'failed' },
    { check: 'receivers', status: 'failed' },
  ]);
  expect(await troubles('projects: [acme]', {})).toMatchObject([{ check: 'receivers', status: 'warning' }]);
});

test('it is a warning that Monitoring gives no machine types', async () => {
  google.fault({ when: 'instance-type', rewrite: () => ({}) });
  expect(await troubles()).toMatchObject([
    { check: 'telemetry', status: 'warning', message: expect.stringContaining('node.kubernetes.io/instance-type') },
  ]);
});

test("the gateway's role is granted in the fleet's host project", async () => {
  google.clusters.get('acme')[0].fleet.membership = 'projects/77/locations/global/memberships/main';
  google.fault({ when: 'gkeMemberships', status: 403 });
  expect(await troubles()).toMatchObject([
    { check: 'reachability', commands: [grant('gkehub.gatewayReader', 'projects add-iam-policy-binding 77')] },
  ]);
});

import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { setMinimumReplicas } from '../../shared/fleet/controllers/replicas.ts';
import { drainNodes, enableAutoRepair, lowerMinimum, raiseLimit, setTaints } from '../../shared/fleet/pool-fixes.ts';
import { stopWorkload } from '../../shared/fleet/stop-workload.ts';
import { moveByClass } from '../../shared/sizing/compute-class.ts';
import { createPool, shapeOf } from '../../shared/sizing/new-pool.ts';
import { operatorSteps } from '../../shared/sizing/operator.ts';
import {
  admissionOf,
  clusterOf,
  deployment,
  hpaOf,
  object,
  podOf,
  QUEUED,
  scaledObjectOf,
  template,
  workloadOf,
  worldOfObjects,
} from '../support/controlled.ts';
import { factsOf } from '../support/facts.ts';
import { temporaryFolder } from '../support/folders.ts';
import { ADMIN_TOKEN, startKubeApiServer } from '../support/kube-apiserver.ts';
import { rawNode, rawPod } from '../support/raw-objects.ts';
import { fired } from '../support/rules.ts';
import { AT, clusterSample, poolSample, TPU_HOST } from '../support/samples.ts';
import { servicePath, startService } from '../support/services.ts';

const exec = promisify(execFile);
const CONTEXT = 'gke_acme-ml_us-central1_ml';
/** No kubelet runs, so a Pod is bound by its template and goes at once. */
const BOUND = { nodeName: 'n0', terminationGracePeriodSeconds: 0 };
const CLUSTER_WIDE = [
  'Node',
  'Namespace',
  'PriorityClass',
  'CustomResourceDefinition',
  'ComputeClass',
  'ClusterPolicy',
];

let api;
let controllers;
let env;

const pluralOf = (kind) => kind.toLowerCase().replace(/y$/, 'ie').replace(/ss$/, 'sse').concat('s');
const collectionOf = ({ apiVersion, kind, metadata }) =>
  `/${apiVersion === 'v1' ? 'api' : 'apis'}/${apiVersion}${CLUSTER_WIDE.includes(kind) ? '' : `/namespaces/${metadata?.namespace ?? 'ml'}`}/${pluralOf(kind)}`;
const list = async (apiVersion, kind) =>
  JSON.parse(await api.call('GET', collectionOf({ apiVersion, kind }))).items.map((item) => ({
    ...item,
    apiVersion,
    kind,
  }));
const create = async (item) => JSON.parse(await api.call('POST', collectionOf(item), item));
const read = (item) =>
  api.call('GET', `${collectionOf(item)}/${item.metadata.name}`).then(JSON.parse, (error) => {
    if (!/NotFound/.test(error.message)) throw error;
    return null;
  });
const podsOf = async (app) =>
  (await list('v1', 'Pod')).filter(({ metadata }) => metadata.labels?.app === app && !metadata.deletionTimestamp);
const until = (app, pods) =>
  vi.waitFor(async () => expect(await podsOf(app)).toHaveLength(pods), { timeout: 45_000, interval: 200 });

/** Runs commands as they are printed. The kubeconfig has no current context, so one that names none fails. */
async function paste({ commands }) {
  expect(commands).not.toEqual([]);
  await exec('bash', ['--noprofile', '--norc', '-ec', commands.join('\n')], { env });
}

const SCALED = ['LeaderWorkerSet', 'StatefulSet', 'NodeSet', 'Rollout', 'CloneSet'];
const CUSTOM = `
  kueue.x-k8s.io/v1beta1:Workload keda.sh/v1alpha1:ScaledObject serving.kserve.io/v1beta1:InferenceService
  serving.knative.dev/v1:Service ray.io/v1:RayJob kubeflow.org/v1:Notebook kubeflow.org/v1:PyTorchJob
  leaderworkerset.x-k8s.io/v1:LeaderWorkerSet argoproj.io/v1alpha1:Workflow batch.volcano.sh/v1alpha1:Job
  bus.volcano.sh/v1alpha1:Command apps.kruise.io/v1beta1:StatefulSet slinky.slurm.net/v1beta1:NodeSet
  sparkoperator.k8s.io/v1beta2:SparkApplication cloud.google.com/v1:ComputeClass nvidia.com/v1:ClusterPolicy example.io/v1:Model`;

async function define(entry) {
  const [group, name, kind] = entry.split(/[/:]/);
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const scale = { specReplicasPath: '.spec.replicas', statusReplicasPath: '.status.replicas' };
  const versions = [
    { name, served: true, storage: true, schema, subresources: SCALED.includes(kind) ? { scale } : {} },
  ];
  const spec = {
    group,
    scope: CLUSTER_WIDE.includes(kind) ? 'Cluster' : 'Namespaced',
    names: { kind, plural: pluralOf(kind) },
    versions,
  };
  const annotations = { 'api-approved.kubernetes.io': 'unapproved, for a test' };
  await create(
    object('apiextensions.k8s.io/v1', 'CustomResourceDefinition', `${pluralOf(kind)}.${group}`, spec, { annotations }),
  );
  await vi.waitFor(() => list(`${group}/${name}`, kind), 30_000);
}

beforeAll(async () => {
  api = await startKubeApiServer();
  const cluster = { server: api.url, 'certificate-authority': join(api.folder, 'server.crt') };
  const config = {
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name: 'c', cluster }],
    users: [{ name: 'u', user: { token: ADMIN_TOKEN } }],
    contexts: [{ name: CONTEXT, context: { cluster: 'c', user: 'u' } }],
  };
  const [forUser, forControllers] = ['user.json', 'controllers.json'].map((name) => join(api.folder, name));
  writeFileSync(forUser, JSON.stringify(config));
  writeFileSync(forControllers, JSON.stringify({ ...config, 'current-context': CONTEXT }));
  // Without a context kubectl would try localhost:8080, so the fallback is a closed port.
  env = {
    HOME: api.folder,
    KUBECONFIG: forUser,
    KUBERNETES_MASTER: 'http://127.0.0.1:9',
    PATH: `${dirname(servicePath('kubectl'))}:/usr/bin:/bin`,
  };
  const flags = ['--leader-elect=false', '--secure-port=0', '--horizontal-pod-autoscaler-sync-period=1s'];
  const running = '--controllers=deployment,replicaset,statefulset,job,horizontalpodautoscaling';
  controllers = await startService(
    servicePath('kube-controller-manager'),
    [`--kubeconfig=${forControllers}`, running, ...flags],
    async () => true,
  );
  for (const name of ['ml', 'gpu-operator']) await create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } });
  await Promise.all(CUSTOM.trim().split(/\s+/).map(define));
}, 240_000);

afterAll(async () => {
  await controllers?.stop();
  await api?.stop();
});

/** The workload of an app, from what the real controllers made. */
async function running(name, pods, ...objects) {
  const stored = [];
  for (const item of objects) stored.push(await create(item));
  await until(name, pods);
  return workloadOf(...stored, ...(await podsOf(name)));
}

test.each([
  ['web', 3, deployment('web', {}, 3, BOUND)],
  ['db', 1, { ...deployment('db', {}, 1, BOUND), kind: 'StatefulSet' }],
  [
    'train',
    1,
    object('batch/v1', 'Job', 'train', { template: template('train', { ...BOUND, restartPolicy: 'Never' }) }),
  ],
])('%s loses its Pods, and gets them back when that is undone', async (name, pods, item) => {
  const fix = stopWorkload(await running(name, pods, item), AT);
  await paste(fix);
  await until(name, 0);
  await paste(fix.undo);
  await until(name, pods);
});

test('an HPA undoes a scale under its minimum, but neither a new minimum nor a stop', async () => {
  const api3 = deployment('api', {}, 3, BOUND);
  const hpa = hpaOf(api3, 3);
  const workload = await running('api', 3, api3, hpa);
  const scaleTo = (replicas) => api.call('PATCH', `${collectionOf(api3)}/api`, { spec: { replicas } });
  const replicas = async () => (await read(api3)).spec.replicas;
  await scaleTo(1);
  await vi.waitFor(async () => expect(await replicas()).toBe(3), 30_000);

  const lower = setMinimumReplicas(workload, 2);
  await paste(lower);
  await scaleTo(1);
  await vi.waitFor(async () => expect(await replicas()).toBe(2), 30_000);
  await paste(lower.undo);
  await until('api', 3);

  const stop = stopWorkload(workload, AT);
  await paste(stop);
  await vi.waitFor(async () => expect(JSON.stringify((await read(hpa)).status)).toContain('ScalingDisabled'), 30_000);
  expect(await replicas()).toBe(0);
  await paste(stop.undo);
  await until('api', 3);
});

const stateOf = async (item) => {
  const now = await read(item);
  return now && { spec: now.spec, annotations: now.metadata.annotations ?? {} };
};

/** The fix makes a change to an object, or with null deletes it, and its undo leaves it as it was. */
async function expectRoundTrip(fix, item, change) {
  const before = await stateOf(item);
  await paste(fix);
  const after = await stateOf(item);
  if (change === null) return expect(after).toBeNull();
  expect(after).toMatchObject(change);
  expect(after).not.toEqual(before);
  if (fix.undo.commands.length === 0) return;
  await paste(fix.undo);
  expect(await stateOf(item)).toEqual(before);
}

const minScale = (value) => ({
  template: { metadata: { annotations: { 'autoscaling.knative.dev/min-scale': value } } },
});

// biome-ignore format: a kind a line
test.each([
  ['ray.io/v1', 'RayJob', 'running', { shutdownAfterJobFinishes: true, suspend: false }, { spec: { suspend: true } }],
  ['ray.io/v1', 'RayJob', 'kept', {}, null],
  ['kubeflow.org/v1', 'Notebook', 'lab', {}, { annotations: { 'kubeflow-resource-stopped': '2026-12-01T12:00:00Z' } }],
  ['kubeflow.org/v1', 'PyTorchJob', 'ddp', { runPolicy: { suspend: false } }, { spec: { runPolicy: { suspend: true } } }],
  ['leaderworkerset.x-k8s.io/v1', 'LeaderWorkerSet', 'llm', { replicas: 2 }, { spec: { replicas: 0 } }],
  // A built-in StatefulSet has this name too.
  ['apps.kruise.io/v1beta1', 'StatefulSet', 'db', { replicas: 2 }, { spec: { replicas: 0 } }],
  ['slinky.slurm.net/v1beta1', 'NodeSet', 'h100', { replicas: 4 }, { spec: { replicas: 0 } }],
  ['argoproj.io/v1alpha1', 'Workflow', 'etl', {}, { spec: { shutdown: 'Stop' } }],
  ['sparkoperator.k8s.io/v1beta2', 'SparkApplication', 'pi', {}, null],
  ['serving.kserve.io/v1beta1', 'InferenceService', 'rank', {}, { annotations: { 'serving.kserve.io/stop': 'true' } }],
  ['serving.knative.dev/v1', 'Service', 'ocr', minScale('2'), { spec: minScale('0') }],
])('%s %s %s is stopped', async (apiVersion, kind, name, spec, change) => {
  const item = await create(object(apiVersion, kind, name, spec));
  await expectRoundTrip(stopWorkload(await workloadOf(item, podOf(item, spec.template?.metadata)), AT), item, change);
});

test('KEDA is paused, and its minimum and that of KServe are set', async () => {
  const coder = deployment('coder');
  const scaled = await create(scaledObjectOf(coder, 2));
  const workload = await workloadOf(coder, scaled, podOf(coder));
  await expectRoundTrip(stopWorkload(workload, AT), scaled, {
    annotations: { 'autoscaling.keda.sh/paused-replicas': '0' },
  });
  await expectRoundTrip(setMinimumReplicas(workload, 0), scaled, { spec: { minReplicaCount: 0 } });
  const served = await create(object('serving.kserve.io/v1beta1', 'InferenceService', 'embed', { predictor: {} }));
  await expectRoundTrip(setMinimumReplicas(await workloadOf(served, podOf(served)), 2), served, {
    spec: { predictor: { minReplicas: 2 } },
  });
});

test("Kueue's Workload is deactivated, whether or not it was read", async () => {
  const job = object('batch/v1', 'Job', 'tune', {}, QUEUED);
  const admission = await create(admissionOf(job));
  await create(admissionOf(object('batch/v1', 'Job', 'other')));
  for (const known of [[admission], []])
    await expectRoundTrip(stopWorkload(await workloadOf(job, podOf(job), ...known), AT), admission, {
      spec: { active: false },
    });
});

test('Volcano is told to abort and to resume', async () => {
  const job = await create(object('batch.volcano.sh/v1alpha1', 'Job', 'train'));
  const fix = stopWorkload(await workloadOf(job, podOf(job)), AT);
  await paste(fix);
  await paste(fix.undo);
  const orders = await list('bus.volcano.sh/v1alpha1', 'Command');
  expect(orders.map(({ action, target }) => [action, target.uid])).toEqual(
    ['AbortJob', 'ResumeJob'].map((action) => [action, job.metadata.uid]),
  );
});

test('a bare Pod is deleted, and an unknown controller is only shown', async () => {
  const pod = await create(rawPod({ spec: template('p0', BOUND).spec }));
  await expectRoundTrip(stopWorkload(await workloadOf(pod), AT), pod, null);
  const model = await create(object('example.io/v1', 'Model', 'bert'));
  await paste(stopWorkload(await workloadOf(podOf(model)), AT));
  expect(await read(model)).toEqual(model);
});

test('a node with /dev/shm Pods is drained and uncordoned', async () => {
  const node = await create(rawNode({ name: 'shm' }));
  const owner = await create(deployment('shm', {}, 0));
  const volumes = [{ name: 'shm', emptyDir: { medium: 'Memory' } }];
  const pod = await create(podOf(owner, {}, template('shm', { ...BOUND, nodeName: 'shm', volumes }).spec));
  const fix = drainNodes((await clusterOf([node, pod])).nodes);
  await expect(paste({ commands: [fix.commands[0].replace(' --delete-emptydir-data', '')] })).rejects.toThrow(
    /local storage/,
  );
  await paste(fix.undo);
  await expectRoundTrip(fix, node, { spec: { unschedulable: true } });
  expect(await read(pod)).toBeNull();
});

test("rules' taints, annotations and priority classes are made and undone", async () => {
  const key = 'cluster-autoscaler.kubernetes.io/scale-down-disabled';
  const raw = rawNode({ name: 'open', createdAt: AT - 86_400 });
  raw.metadata.annotations = { [key]: 'true' };
  const node = await create(raw);
  const world = worldOfObjects([raw], { pool: [] });
  await expectRoundTrip((await fired('missing-taint', world))[0].fix, node, {
    spec: { taints: [{ key: 'nvidia.com/gpu' }] },
  });
  await expectRoundTrip((await fired('empty-node', world))[0].fix, node, {});

  const low = podOf(object('batch/v1', 'Job', 'low'), {}, { priority: -1 });
  const [{ fix }] = await fired('unprotected-training', worldOfObjects([low], { cluster: undefined }));
  const priority = object('scheduling.k8s.io/v1', 'PriorityClass', 'training');
  await paste(fix);
  expect((await read(priority)).value).toBe(1000);
  await paste(fix.undo);
  expect(await read(priority)).toBeNull();
});

test('a ComputeClass gets a priority, and the GPU Operator a profile', async () => {
  const raw = rawNode({ name: 'classed', gke: { 'compute-class': 'gpu' } });
  const node = await create(raw);
  const facts = await factsOf(worldOfObjects([raw, rawPod({ node: 'classed' })], { pool: [] }));
  const [{ pool, holdings }] = facts.clusters[0].nodes;
  const computeClass = await create(
    object('cloud.google.com/v1', 'ComputeClass', 'gpu', { priorities: [{ spot: false }] }),
  );
  const { change } = moveByClass(pool, holdings, shapeOf(pool, { consumption: 'spot' }), 'spot');
  await expectRoundTrip(change, computeClass, { spec: { priorities: [{ spot: true }, { spot: false }] } });

  const policy = await create(object('nvidia.com/v1', 'ClusterPolicy', 'cluster-policy', { devicePlugin: {} }));
  const layout = { mode: 'time-sharing', partitionSize: null, perGpu: 4, nodes: 1 };
  const steps = operatorSteps(pool, layout, holdings, { vacated: [], removed: [] }, new Set(), () => ({}), facts);
  await expectRoundTrip(steps, policy, { spec: { devicePlugin: { config: { name: 'time-slicing-config' } } } });
  expect((await read(node)).metadata.labels).toEqual(raw.metadata.labels);
});

test("the printed Terraform is valid for Google's provider", async () => {
  const taints = [{ key: 'team', value: 'a', effect: 'PreferNoSchedule' }];
  // biome-ignore lint/suspicious/noTemplateCurlyInString: HCL would evaluate it
  const labels = { 'example.io/team': '${nothing} "%{x}"' };
  const cluster = [clusterSample({ labels: { 'goog-terraform-provisioned': 'true' } })];
  const pools = [
    poolSample('1-gpu', { taints, labels, minNodes: 2 }),
    poolSample('tpu', { ...TPU_HOST, version: '1.26.1' }),
  ];
  const world = worldOfObjects([], { cluster, pool: pools, node: [] });
  const [gpu, tpu] = (await factsOf(world)).clusters[0].pools;
  const isolated = (isolation) => ({ ...gpu, machine: { ...gpu.machine, isolation } });
  const shapes = [
    { consumption: 'spot' },
    { consumption: 'flex_start' },
    { reservation: 'r' },
    { sharing: 'mps', clientsPerGpu: 4 },
    { partitionSize: '1g.5gb' },
  ];
  const changes = [
    lowerMinimum(gpu, null),
    raiseLimit({ ...gpu, sample: { ...gpu.sample, limits: 'total' } }, 9),
    setTaints(gpu, taints, []),
    enableAutoRepair(gpu),
    createPool(gpu, 'new', shapeOf(gpu), 3, {
      nvmeSsds: 2,
      scsiSsds: 1,
      minCpuPlatform: 'Intel Ice Lake',
      placementPolicy: 'close',
    }),
    ...shapes.map((shape) => createPool(gpu, 'new', shapeOf(gpu, shape), 3)),
    ...[tpu, isolated('sandbox'), isolated('confidential')].map((pool) => createPool(pool, 'new', shapeOf(pool), 2)),
    ...(await fired('tpu-setup', { ...world, pool: pools.slice(1) })).map(({ fix }) => fix),
  ];
  const cwd = temporaryFolder();
  const resources = changes.map(({ source }, index) => source.terraform.replace(/" \{/, `_${index}" {`));
  writeFileSync(join(cwd, 'main.tf'), resources.join('\n'));
  const options = {
    cwd,
    env: { ...process.env, TF_CLI_CONFIG_FILE: servicePath('terraform.rc'), TF_IN_AUTOMATION: '1' },
  };
  await exec(servicePath('terraform'), ['init', '-backend=false'], options);
  const { stdout } = await exec(servicePath('terraform'), ['validate', '-json'], options).catch((error) => error);
  expect(JSON.parse(stdout).diagnostics.map(({ detail }) => detail)).toEqual([]);
  expect(resources).toHaveLength(15);
});

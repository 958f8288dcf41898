import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { replicaFloorOf, setMinimumReplicas } from '../../shared/fleet/controllers/replicas.ts';
import { stopWorkload } from '../../shared/fleet/stop-workload.ts';
import {
  admissionOf,
  clusterOf,
  deployment,
  hpaOf,
  object,
  ownedBy,
  podOf,
  QUEUED,
  scaledObjectOf,
  workloadOf,
} from '../support/controlled.ts';
import { rawPod } from '../support/raw-objects.ts';
import { AT } from '../support/samples.ts';

const short = (commands = []) => commands.map((line) => line.replaceAll(/kubectl --context=\S+ --namespace=ml /g, ''));
const stop = async (...objects) => stopWorkload(await workloadOf(...objects), AT);
const withPod = (owner, metadata = {}) => [owner, podOf(owner, metadata)];
const merge = (target, body) => `patch ${target} --type=merge '--patch=${JSON.stringify(body)}'`;

const web = deployment('web');
const job = object('batch/v1', 'Job', 'tune');
const rayJob = (spec, status = {}) => {
  const owner = object('ray.io/v1', 'RayJob', 'etl', spec, {}, { status });
  return [owner, ...withPod(object('ray.io/v1', 'RayCluster', 'etl-x', {}, ownedBy(owner)))];
};
const under = (parent, apiVersion, kind) => [parent, ...withPod(object(apiVersion, kind, 'run', {}, ownedBy(parent)))];
const labelled = (labels, annotations = {}) => [podOf(web, { labels, annotations })];
const KNATIVE = { 'serving.knative.dev/service': 'rank-predictor' };
const KSERVE = { 'serving.kserve.io/inferenceservice': 'rank' };
const minScale = (value) => ({
  spec: { template: { metadata: { annotations: { 'autoscaling.knative.dev/min-scale': value } } } },
});
const WORKLOAD = 'workloads.kueue.x-k8s.io/job-tune-1a2b3';

// biome-ignore format: a controller a line
test.each([
  ['a Deployment', withPod(web), 'scale deployment/web --replicas=0', 'scale deployment/web --replicas=3', /KEDA/],
  ['an HPA', [...withPod(web), hpaOf(web, 2)], 'scale deployment/web --replicas=0', 'scale deployment/web --replicas=3', /web-hpa, whose minReplicas is 2/],
  ['KEDA', [...withPod(web), hpaOf(web, 1), scaledObjectOf(web, 2)], 'annotate scaledobject.keda.sh/web-so --overwrite autoscaling.keda.sh/paused-replicas=0', 'annotate scaledobject.keda.sh/web-so autoscaling.keda.sh/paused-replicas-', /minReplicaCount of ScaledObject web-so to 0/],
  ['KEDA, known by its HPA', [...withPod(web), hpaOf(web, 1, ownedBy(scaledObjectOf(web, 2)))], 'annotate scaledobject.keda.sh/web-so --overwrite autoscaling.keda.sh/paused-replicas=0', 'annotate scaledobject.keda.sh/web-so autoscaling.keda.sh/paused-replicas-', /minReplicaCount/],
  ['a Job', withPod(job), merge('job/tune', { spec: { suspend: true } }), merge('job/tune', { spec: { suspend: false } }), /activeDeadlineSeconds/],
  ['Kueue, without a queue label', [...withPod(job), admissionOf(job)], merge(WORKLOAD, { spec: { active: false } }), merge(WORKLOAD, { spec: { active: true } }), /maximum execution time/],
  ['a CronJob', under(object('batch/v1', 'CronJob', 'nightly'), 'batch/v1', 'Job'), merge('job/run', { spec: { suspend: true } }), merge('job/run', { spec: { suspend: false } }), /activeDeadlineSeconds/],
  ['a CronWorkflow', under(object('argoproj.io/v1alpha1', 'CronWorkflow', 'nightly'), 'argoproj.io/v1alpha1', 'Workflow'), merge('workflow.argoproj.io/run', { spec: { shutdown: 'Stop' } }), undefined, /step that uses it/],
  ['KServe', labelled({ ...KSERVE, ...KNATIVE }), 'annotate inferenceservice.serving.kserve.io/rank --overwrite serving.kserve.io/stop=true', 'annotate inferenceservice.serving.kserve.io/rank serving.kserve.io/stop-', /minReplicas of InferenceService rank to 0/],
  ['Knative', labelled(KNATIVE, { 'autoscaling.knative.dev/min-scale': '2' }), merge('service.serving.knative.dev/rank-predictor', minScale('0')), merge('service.serving.knative.dev/rank-predictor', minScale('2')), /^$/],
  ['a finished RayJob', rayJob({}, { jobDeploymentStatus: 'Complete' }), 'delete rayjob.ray.io/etl', undefined, /shutdownAfterJobFinishes/],
  ['a RayJob that keeps its cluster', rayJob({}), 'delete rayjob.ray.io/etl', undefined, /shutdownAfterJobFinishes/],
  ['a RayJob that shuts down', rayJob({ shutdownAfterJobFinishes: true }), merge('rayjob.ray.io/etl', { spec: { suspend: true } }), merge('rayjob.ray.io/etl', { spec: { suspend: false } }), /activeDeadlineSeconds/],
  ['a RayJob that was not read', rayJob({}).slice(1), 'describe rayjob.ray.io/etl', undefined, /shutdownAfterJobFinishes/],
  ['a RayService', under(object('ray.io/v1', 'RayService', 'llm'), 'ray.io/v1', 'RayCluster'), merge('rayservice.ray.io/llm', { spec: { suspend: true } }), merge('rayservice.ray.io/llm', { spec: { suspend: false } }), /minReplicas: 0/],
  ['OpenKruise', withPod(object('apps.kruise.io/v1beta1', 'StatefulSet', 'db', { replicas: 2 })), 'scale statefulset.apps.kruise.io/db --replicas=0', 'scale statefulset.apps.kruise.io/db --replicas=2', /KEDA/],
  ['Slinky', withPod(object('slinky.slurm.net/v1beta1', 'NodeSet', 'h100', { replicas: 4 })), 'scale nodeset.slinky.slurm.net/h100 --replicas=0', 'scale nodeset.slinky.slurm.net/h100 --replicas=4', /pending jobs/],
  ['Spark', [podOf(object('v1', 'Pod', 'driver'), { labels: { 'sparkoperator.k8s.io/app-name': 'pi' } })], 'delete sparkapplication.sparkoperator.k8s.io/pi', undefined, /dynamic allocation/],
  ['a Pod that was not read', [podOf(object('v1', 'Pod', 'driver'))], 'describe pod/driver', undefined, /Job/],
  ['JupyterHub', [rawPod({ name: 'jupyter-ada', metadata: { labels: { 'hub.jupyter.org/username': 'ada' } } })], 'describe pod/jupyter-ada', undefined, /idle culler/],
  ['no controller', [rawPod()], 'delete pod/p0', undefined, /Job/],
])('under %s, it is stopped where that lasts', async (_, objects, command, undo, prevention) => {
  const fix = await stop(...objects);
  expect(short(fix.commands)).toEqual([command]);
  expect(short(fix.undo?.commands)[0]).toBe(undo);
  expect(fix.undo === undefined).toBe(command.startsWith('describe'));
  expect(fix.prevent?.summary ?? '').toMatch(prevention);
});

test("Kueue's Workload is found by the job's UID where it was not read", async () => {
  const { commands } = await stop(...withPod(object('batch/v1', 'Job', 'tune', {}, QUEUED)));
  expect(short(commands)).toEqual([
    `patch --type=merge '--patch={"spec":{"active":false}}' "$(get workloads.kueue.x-k8s.io --selector=kueue.x-k8s.io/job-uid=uid-tune --output=name)"`,
  ]);
});

test("a CronWorkflow's run is a workload of its own, and the limit goes in the CronWorkflow", async () => {
  const workload = await workloadOf(
    ...under(object('argoproj.io/v1alpha1', 'CronWorkflow', 'nightly'), 'argoproj.io/v1alpha1', 'Workflow'),
  );
  expect(workload).toMatchObject({ kind: 'Workflow', name: 'run' });
  expect(parse(stopWorkload(workload, AT).prevent.manifest)).toMatchObject({
    kind: 'CronWorkflow',
    metadata: { name: 'nightly' },
    spec: { workflowSpec: { activeDeadlineSeconds: 86_400 } },
  });
});

test("Volcano's Job is not taken for a built-in Job of its name", async () => {
  const volcano = object('batch.volcano.sh/v1alpha1', 'Job', 'tune');
  const { workloads } = await clusterOf([...withPod(job), volcano, podOf(volcano, { name: 'other' })]);
  expect(workloads.flatMap((workload) => stopWorkload(workload, AT).commands).sort()).toEqual([
    expect.stringMatching(/create --filename=- <<< .*"action":"AbortJob"/),
    expect.stringContaining('patch job/tune'),
  ]);
});

describe('what is not understood gets a reason and no change', () => {
  const a = deployment('a', ownedBy(deployment('b')));
  const operated = deployment('web', ownedBy(object('example.io/v1', 'Model', 'bert')));
  test.each([
    [withPod(operated), /does not know the controller Model.example.io/, 'describe model.example.io/bert'],
    [
      withPod(object('example.io/v1', 'Deployment', 'web')),
      /Deployment.example.io/,
      'describe deployment.example.io/web',
    ],
    [[...withPod(a), deployment('b', ownedBy(a))], /loop \(Deployment a, Deployment b\)/, 'describe deployment/b'],
    [withPod(deployment('a', ownedBy(a))), /loop/, 'describe deployment/a'],
  ])('%#', async (objects, reason, command) => {
    const workload = await workloadOf(...objects);
    for (const fix of [stopWorkload(workload, AT), setMinimumReplicas(workload, 1)])
      expect({ ...fix, commands: short(fix.commands) }).toEqual({
        summary: expect.stringMatching(reason),
        commands: [command],
      });
  });
});

test.each([
  [
    {
      annotations: {
        'argocd.argoproj.io/tracking-id': 'shop:apps/Deployment:ml/web',
        'meta.helm.sh/release-name': 'x',
      },
    },
    'Argo CD application shop',
  ],
  [
    { labels: { 'kustomize.toolkit.fluxcd.io/name': 'apps', 'kustomize.toolkit.fluxcd.io/namespace': 'flux' } },
    'Flux Kustomization flux/apps',
  ],
  [
    { annotations: { 'config.k8s.io/owning-inventory': 'config-management-system_root-sync' } },
    'Config Sync inventory config-management-system/root-sync',
  ],
  [{ annotations: { 'meta.helm.sh/release-name': 'shop' } }, 'Helm release shop'],
])('%j names its source, the field and the patch', async (metadata, name) => {
  const { source } = await stop(...withPod(deployment('web', metadata)));
  expect(source.summary).toContain(`the ${name}: set spec.replicas there`);
  expect(parse(source.manifest)).toEqual({
    kind: 'Deployment',
    metadata: { name: 'web', namespace: 'ml' },
    spec: { replicas: 0 },
  });
});

describe('minimum replicas', () => {
  const lws = object('leaderworkerset.x-k8s.io/v1', 'LeaderWorkerSet', 'llm', { replicas: 3 });
  const served = object('serving.kserve.io/v1beta1', 'InferenceService', 'rank', { predictor: { minReplicas: 3 } });
  const hpa = 'horizontalpodautoscaler/web-hpa';
  // biome-ignore format: a controller a line
  test.each([
    [withPod(web), 1, [3, 3], 'scale deployment/web --replicas=1'],
    [withPod(lws), 2, [3, 3], 'scale leaderworkerset.leaderworkerset.x-k8s.io/llm --replicas=2'],
    [[...withPod(web), hpaOf(web, 3)], 2, [3, 8], merge(hpa, { spec: { minReplicas: 2 } })],
    [[...withPod(web), hpaOf(web, 3)], 0, [3, 8], merge(hpa, { spec: { minReplicas: 1 } })],
    [[...withPod(web), hpaOf(web, undefined)], 1, [1, 8], `describe ${hpa}`],
    [[...withPod(web), scaledObjectOf(web, 2)], 0, [2, 100], merge('scaledobject.keda.sh/web-so', { spec: { minReplicaCount: 0 } })],
    [[served, hpaOf(web, 3), ...labelled(KSERVE)], 0, [3, null], merge('inferenceservice.serving.kserve.io/rank', { spec: { predictor: { minReplicas: 1 } } })],
  ])('are set through what controls them: %#', async (objects, wanted, limits, command) => {
    const workload = await workloadOf(...objects);
    const { min, max } = replicaFloorOf(workload);
    expect([min, max]).toEqual(limits);
    expect(short(setMinimumReplicas(workload, wanted).commands)).toEqual([command]);
  });
});

test.each([
  ['ana-2eli', 'Have ana.li stop'],
  ['ana-li---0a1b2c3d', 'Have its user stop'],
])('the JupyterHub server labelled %s is left to its user', async (label, start) => {
  const fix = await stop(rawPod({ name: 'jupyter', metadata: { labels: { 'hub.jupyter.org/username': label } } }));
  expect(fix.summary).toContain(start);
  expect(fix.prevent.summary).toContain('idle culler');
});

import { expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { DAY } from '../../schemas/time.ts';
import { disruptableShares } from '../../shared/sources/decode/eviction.ts';
import { decodeObject } from '../../shared/sources/decode/objects.ts';
import { decodePod } from '../../shared/sources/decode/pod.ts';
import { quotaSample } from '../support/capacity.ts';
import { A100S } from '../support/quotas.ts';
import { rawPod } from '../support/raw-objects.ts';
import { AT, hoursAgo, podSample } from '../support/samples.ts';
import { A100_MONTH, afterChange, clusterOf, found, judgeDays, podSpecOf } from '../support/sizing.ts';

const busy = { load: 85, gib: 30 };
const retried = { ...busy, kind: 'Job', from: AT - 2 * DAY, controller: { retries: 6 } };
const names = (findings) => findings.map(({ subject }) => subject.name).sort();

const spot = (cluster, settings = {}) => found('spot-candidate', cluster, settings, 2);

test('prices a retried Job on Spot after lost work', async () => {
  const [finding] = await spot(clusterOf('a2-highgpu-1g').run('train', retried));
  const { paidHoursPerHour } = finding.evidence.plan.to;
  expect(paidHoursPerHour).toBeGreaterThan(1.02);
  expect(finding.cashUsdPerMonth).toBeCloseTo((A100_MONTH / 730 - 1.92802 * paidHoursPerHour) * 48, 0);
  expect(finding).toMatchObject({ severity: 'info', evidence: { basis: 'assumed', quota: { covers: 'unknown' } } });
  expect(finding.fix.commands).toEqual([expect.stringMatching(/node-pools create train-spot-\w{4} .* --spot /)]);
  expect(podSpecOf(finding).nodeSelector['cloud.google.com/gke-spot']).toBe('true');
});

test('asks for quota first if it does not cover the move', async () => {
  const quota = { region: 'us-central1', metric: 'NVIDIA_A100_GPUS', quotaLimit: 1, usage: 1, hasLimit: true };
  const project = { quota: [{ ...quota, source: 'compute', quotaId: null, measuredAt: null }], read: ['quotas'] };
  const [finding] = await spot(clusterOf('a2-highgpu-1g', { project, pool: { maxNodes: 1 } }).run('train', retried));
  expect(finding.evidence.quota).toMatchObject({ covers: 'no', free: 0, needed: 1 });
  expect(finding.fix.commands[0]).toMatch(/quotas preferences create .*--preferred-value=2 /);
});

test('every fix that asks for a quota asks for one figure, on each quota that is short', async () => {
  const quota = [quotaSample(A100S, 4, 4), quotaSample('GPUS_ALL_REGIONS', 4, 4, { region: 'global' })];
  const cluster = clusterOf('a2-highgpu-1g', { project: { quota, read: ['quotas'] }, pool: { maxNodes: 5 } })
    .run('small', retried)
    .run('large', { ...retried, on: ['a', 'b', 'c'] });
  cluster.world.pod.push(podSample('next', null));
  const { findings } = await judgeDays(cluster, {}, 2);
  const asking = findings.filter(({ fix }) => fix.commands.some((command) => command.includes('quotas preferences')));
  expect(new Set(asking.map(({ rule }) => rule))).toEqual(
    new Set(['spot-candidate', 'quota-shortfall', 'quota-near-limit', 'blocked-demand']),
  );
  for (const { rule, fix } of asking) {
    const limits = (text, pattern) => [...text.matchAll(pattern)].map(([, limit]) => Number(limit));
    const each = rule.startsWith('quota-') ? [9] : [9, 9];
    expect(limits(fix.commands.join('\n'), /--preferred-value=(\d+)/g)).toEqual(each);
    expect(limits(fix.summary, /limit of (\d+)/g)).toEqual(rule === 'spot-candidate' ? [] : each);
  }
});

const withJobs = (limit) =>
  clusterOf('a2-highgpu-1g', {
    project: { quota: [quotaSample(A100S, 100, 5), quotaSample(`PREEMPTIBLE_${A100S}`, limit, 0)], read: ['quotas'] },
  })
    .run('small', { ...retried, on: ['a', 'b'] })
    .run('large', { ...retried, on: ['c', 'd', 'e'] });

test.each([
  [1, [['5'], ['5']]],
  [2, [['5'], ['5']]],
  [4, [['5'], ['5']]],
  [5, [[], []]],
])('under a Spot quota of %i, moves of 2 and 3 GPUs ask for %j', async (limit, asked) => {
  const findings = await spot(withJobs(limit));
  expect(findings.map(({ fix }) => fix.commands.join().match(/(?<=--preferred-value=)\d+/g) ?? [])).toEqual(asked);
});

test('asks for no quota for a move and its alternative together', async () => {
  const quota = [quotaSample('GPUS_ALL_REGIONS', 16, 8, { region: 'global' })];
  const controller = { retries: 6, labels: { 'kueue.x-k8s.io/queue-name': 'team' } };
  const cluster = clusterOf('a3-highgpu-8g', { project: { quota, read: ['quotas'] }, pool: { maxNodes: 1 } });
  const { findings } = await judgeDays(cluster.run('tune', { ...retried, gpus: 8, controller }), {}, 2);
  const moves = findings.filter(({ evidence }) => evidence.plan?.to);
  expect(moves.map(({ rule }) => rule).sort()).toEqual(['consumption-option', 'spot-candidate']);
  expect(moves.flatMap(({ fix }) => fix.commands).join()).not.toContain('quotas');
});

test('leaves alone a Job with a deadline, unless the settings say that it may be interrupted', async () => {
  const under = (kind, spec) => {
    const { fields } = decodeObject({ metadata: { name: 'run', namespace: 'research' }, spec }, kind);
    const owners = [{ kind, name: 'run', group: 'batch', uid: null, fields, manager: null, kueue: null }];
    return { control: { owners, loop: false, autoscaler: null, autoscalersRead: true } };
  };
  const spec = { activeDeadlineSeconds: 3 * DAY };
  const due = { ...retried, controller: { retries: 6, deadline: AT + DAY } };
  const cluster = clusterOf('a2-highgpu-1g')
    .run('due', due)
    .run('listed', due)
    .run('set', { ...retried, kind: 'JobSet', pod: under('Job', spec) })
    .run('nightly', { ...retried, kind: 'CronJob', pod: under('CronJob', { jobTemplate: { spec } }) })
    .run('each-try', { ...retried, pod: { deadline: AT + DAY } });
  const settings = { rules: { 'spot-candidate': { tolerant: ['research/listed'] } } };
  expect(names(await spot(cluster, settings))).toEqual(['each-try', 'listed']);
});

test('fires only for what tolerates interruption', async () => {
  const cluster = clusterOf('a2-highgpu-1g')
    .run('retried', retried)
    .run('not-retried', { ...retried, controller: { retries: 0 } })
    .run('unread', { ...retried, controller: null })
    .run('new', { ...retried, from: hoursAgo(10) })
    .run('idle', { ...retried, load: 0 })
    .run('refused', retried)
    .run('spare', { on: ['a', 'b', 'c'], load: 45, gib: 30 })
    .run('no-spare', { on: ['d', 'e'], load: 45, gib: 30 })
    .run('stateful', { on: ['f', 'g', 'h'], load: 30, gib: 30, kind: 'StatefulSet' })
    .run('listed', { ...busy, on: ['i', 'j'] })
    .run('lone', busy);
  const lists = { tolerant: ['research/listed', 'research/lone'], intolerant: ['research/refused'] };
  expect(names(await spot(cluster, { rules: { 'spot-candidate': lists } }))).toEqual(['listed', 'retried', 'spare']);
});

test.each([
  ['lost work eats the saving', {}, { disruption: { assumedTimeBetween: { spot: '40m' } } }],
  ['it is on Spot', { both: { consumption: 'spot' } }, {}],
  ['it is on a reservation', { both: { reservation: 'held' } }, {}],
])('does not fire if %s', async (_, options, settings) => {
  expect(await spot(clusterOf('a2-highgpu-1g', options).run('train', retried), settings)).toEqual([]);
});

test('does not add a node to the bill for a Job that shares its own', async () => {
  const cluster = clusterOf('a2-highgpu-2g')
    .run('train', { ...retried, on: ['n'] })
    .run('api', { ...busy, on: ['n'] });
  expect(await spot(cluster)).toEqual([]);
});

test('moves a TPU slice whole or not at all', async () => {
  const slice = () => clusterOf('ct5lp-hightpu-4t', { both: { topology: '2x4' } });
  const [whole] = await spot(slice().run('train', { ...retried, on: ['a', 'b'], gpus: 4 }));
  expect(whole.fix.commands[0]).toMatch(/--tpu-topology=2x4 .*--spot .*--total-max-nodes=2$/);
  expect(whole.fix.commands[0]).not.toMatch(/--accelerator/);
  expect(
    await spot(
      slice()
        .run('a', { ...retried, gpus: 4 })
        .run('b', { ...retried, gpus: 4 }),
    ),
  ).toEqual([]);
});

test("cannot tell once the Job's retries are not read", async () => {
  const cluster = clusterOf('a2-highgpu-1g').run('train', retried);
  const finding = await afterChange('spot-candidate', cluster, (world) => Object.assign(world, { workload: [] }), 2);
  expect(finding).toMatchObject({ status: 'open', unconfirmed: expect.stringMatching(/retried was not read/) });
});

test('Pods alone can show that a Job is retried', async () => {
  const job = { load: 85, gib: 30, kind: 'Job', from: AT - 2 * DAY, controller: null };
  const restarting = (restartPolicy) => {
    const { sample } = decodePod(rawPod({ spec: { restartPolicy } }), 'Pod');
    return { ...job, pod: { restartPolicy: sample.restartPolicy } };
  };
  const cluster = clusterOf('a2-highgpu-1g')
    .run('restarted', restarting('OnFailure'))
    .run('never', restarting('Never'))
    .run('replaced', job)
    .run('failing', job);
  const failed = (name, finishedAt) =>
    podSample(name, name, { workloadKind: 'Job', phase: 'Failed', startedAt: finishedAt - 60, finishedAt });
  cluster.world.pod.push(failed('replaced', job.from - 10), failed('failing', AT - 10));
  const findings = await found('spot-candidate', cluster, {}, 2);
  expect(findings.map(({ subject }) => subject.name).sort()).toEqual(['replaced', 'restarted']);
});

const service = (replicas, pod = {}) => ({ on: [...'abcdefgh'].slice(0, replicas), load: 30, gib: 30, pod });

test.each([
  ['half, without a budget', 8, null, 4],
  ['the larger half', 5, null, 3],
  ['what its budget keeps up', 8, 1 / 8, 7],
  ['one replica, whatever its budget', 4, 1, 1],
])('a service keeps on demand %s', async (_, replicas, disruptableShare, kept) => {
  const [finding] = await spot(clusterOf('a2-highgpu-1g').run('chat', service(replicas, { disruptableShare })));
  expect(finding).toMatchObject({ accelerators: replicas - kept, evidence: { onDemandBase: { replicas: kept } } });
  const onSpot = 1.92802 * 730 * finding.evidence.plan.to.paidHoursPerHour;
  expect(finding.usdPerMonth).toBeCloseTo((replicas - kept) * (A100_MONTH - onSpot), -1);
  const [copy, base] = parseAllDocuments(finding.fix.manifest).map((document) => document.toJS());
  expect(copy.metadata.name).toBe('chat-spot');
  expect(copy.spec.template.spec.nodeSelector['cloud.google.com/gke-spot']).toBe('true');
  expect(base).toMatchObject({ metadata: { name: 'chat' }, spec: { replicas: kept } });
  expect(JSON.stringify(base.spec.template.spec.affinity)).toContain('gke-spot","operator":"DoesNotExist"');
});

test('leaves alone a service whose budget lets nothing go, and the base of one that took the advice', async () => {
  expect(await spot(clusterOf('a2-highgpu-1g').run('chat', service(4, { disruptableShare: 0 })))).toEqual([]);
  const split = clusterOf('a2-highgpu-1g')
    .run('chat', service(3))
    .run('chat-spot', { ...service(3), on: ['x', 'y', 'z'] });
  for (const node of split.world.node.slice(3)) node.consumption = 'spot';
  expect(await spot(split)).toEqual([]);
});

test.each([
  [{ minAvailable: 7 }, 1 / 8],
  [{ minAvailable: 9 }, 0],
  [{ minAvailable: '70%' }, 2 / 8],
  [{ maxUnavailable: 3 }, 3 / 8],
  [{ maxUnavailable: '30%' }, 3 / 8],
  [{ minAvailable: 1, selector: { matchLabels: { app: 'other' } } }, undefined],
])('a budget of %j over eight Pods lets %s of them go', (spec, share) => {
  const pods = Array.from({ length: 8 }, () => ({ sample: { namespace: 'research', labels: { app: 'chat' } } }));
  const metadata = { name: 'chat', namespace: 'research' };
  const budget = decodeObject(
    { metadata, spec: { selector: { matchLabels: { app: 'chat' } }, ...spec } },
    'PodDisruptionBudget',
  );
  expect(disruptableShares(pods, [budget]).get(pods[0])).toBe(share);
});

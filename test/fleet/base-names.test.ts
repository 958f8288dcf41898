import { expect, test } from 'vitest';
import { DAY, HOUR } from '../../schemas/time.ts';
import { findingId } from '../../shared/fleet/about.ts';
import { baseNameAmong } from '../../shared/fleet/base-names.ts';
import { runsName } from '../../shared/fleet/keys.ts';
import { Inventory } from '../../shared/sources/decode/inventory.ts';
import { findingsOf, pipelineOf } from '../support/pipeline.ts';
import { rawNode, rawObject, rawPod } from '../support/raw-objects.ts';
import { fired } from '../support/rules.ts';
import { AT, nodeSample, podSample, SCOPE, series, worldOf } from '../support/samples.ts';

function sharedName(...objects) {
  const inventory = new Inventory();
  for (const object of [rawNode(), ...objects]) inventory.add(object);
  const [{ workloadKind, workload, baseName }] = inventory.finish().find(({ kind }) => kind === 'pod').rows;
  return runsName(workloadKind, workload, baseNameAmong(new Set(baseName ? [baseName] : []), workloadKind, workload));
}

test.each([
  ['train-gpt2l', { resourceVersion: '7' }, 'train-gpt2l'],
  ['train-gpt2l-20261201', { resourceVersion: '7' }, 'train-gpt2l'],
  ['train-20261201', { resourceVersion: '7' }, 'train'],
  ['train-x7k2p', {}, 'train'],
  ['train-x7k2p', { generateName: 'train-' }, 'train'],
  ['train-gpt2l-x7k2p', { generateName: 'train-gpt2l-' }, 'train-gpt2l'],
])('a Job or a Pod named %s with %j is a run of %s', (name, metadata, shared) => {
  expect(sharedName(rawObject('Job', name, {}, metadata), rawPod({ owner: `Job/${name}` }))).toBe(shared);
  expect(sharedName(rawPod({ name, metadata }))).toBe(shared);
});

test("a schedule's runs share its name, and a Job that was not read goes by the form of its own", () => {
  const name = 'eval-gpt2l-1764590400';
  const ownerReferences = [{ apiVersion: 'argoproj.io/v1alpha1', kind: 'CronWorkflow', name: 'eval-gpt2l' }];
  const run = rawObject('Workflow', name, {}, { ownerReferences });
  expect(sharedName(run, rawPod({ owner: `Workflow/${name}` }))).toBe('eval-gpt2l');
  expect(sharedName(rawPod({ owner: 'Job/train-x7k2p' }))).toBe('train');
});

const job = (name, node, own = {}) => podSample(name, node, { workloadKind: 'Job', ...own });

test('a chosen name has a finding of its own, also while Pods cannot be read, and real runs keep their id', async () => {
  const pod = [job('train-gpt2l', 'n0', { baseName: 'train-gpt2l' }), job('train-x7k2p', 'n1')];
  const named = (one) => series(one.node, one, 0, { workloadKind: 'Job', workload: one.workload });
  const world = worldOf({ node: [nodeSample('n0'), nodeSample('n1')], pod, series: pod.map(named) });
  const pipeline = await pipelineOf(world);
  const ids = async (at) =>
    Object.fromEntries(findingsOf(await pipeline.scan({ at }), 'idle-accelerator').map((one) => [one.id, one.subject]));
  const first = await ids(AT);
  const [chosen, run] = Object.values(first).sort((a, b) => a.name.localeCompare(b.name));
  expect([chosen.name, run.name]).toEqual(['train-gpt2l', 'train-x7k2p']);
  expect(first[findingId('idle-accelerator', { scope: SCOPE, subject: { ...run, name: 'train' } })]).toEqual(run);
  Object.assign(world, { node: undefined, pod: undefined });
  expect(await ids(AT + HOUR)).toEqual(first);
});

test.each([
  [true, []],
  [false, ['train']],
])('Jobs that idled on three nights and are gone, with chosen names %s, recur as %j', async (chosen, names) => {
  const pod = ['train-gpt2s', 'train-gpt2m', 'train-gpt2l'].map((name, night) => {
    const startedAt = AT - night * DAY - 12 * HOUR;
    return job(name, 'n0', { startedAt, seenAt: startedAt + 4 * HOUR, baseName: chosen ? name : null });
  });
  const idling = pod.map((one) => series('n0', one, 0, { from: one.startedAt, to: one.seenAt }));
  const world = worldOf({ node: [nodeSample('n0')], pod, series: idling });
  const found = await fired('recurring-idle', world, { window: 3 * DAY, history: ['past'] });
  expect(found.map(({ subject }) => subject.name)).toEqual(names);
});

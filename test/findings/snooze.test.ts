import { expect, test } from 'vitest';
import { DAY, HOUR } from '../../schemas/time.ts';
import { addSnooze, liftSnooze, listSnoozes } from '../../shared/alerts/store-snoozes.ts';
import { findingsOf, pipelineOf } from '../support/pipeline.ts';
import { AT, nodeSample, podSample, SCOPE, series, worldOf } from '../support/samples.ts';

test('snoozes follow a cluster to its fuller names, also while their finding is closed', async () => {
  const pod = ['by-id', 'by-name', 'pauses', 'loud'].map((name) => podSample(name, name));
  const load = (name) => (time) => (name === 'pauses' && time > AT && time < AT + 2 * HOUR ? 90 : 0);
  const world = worldOf({
    scope: '//old',
    node: pod.map(({ node }) => nodeSample(node)),
    pod,
    series: pod.map((one) => series(one.node, one, load(one.workload), { from: AT - 4 * HOUR, to: AT + 5 * HOUR })),
  });
  const { context, scan } = await pipelineOf(world, { rules: { 'idle-accelerator': { serviceAfter: '2h' } } });
  const idleAt = async (hours, scope) => {
    world.scope = scope;
    const findings = findingsOf(await scan({ at: AT + hours * HOUR }), 'idle-accelerator');
    return Object.fromEntries(findings.map((finding) => [finding.subject.name, finding]));
  };
  const snoozed = (findings) => Object.keys(findings).filter((name) => findings[name].snooze);

  const first = await idleAt(0, '//old');
  const terms = { by: 'ana', reason: 'standby', madeAt: AT, until: AT + 9 * DAY };
  for (const name of ['by-id', 'pauses']) await addSnooze(context, { id: first[name].id, ...terms });
  await addSnooze(context, { id: 'selector', match: { cluster: ['old'], name: ['by-name'] }, ...terms });

  expect(snoozed(await idleAt(1, '123456/us-central1/ml')).sort()).toEqual(['by-id', 'by-name']);
  await idleAt(2, SCOPE);
  const last = await idleAt(5, SCOPE);
  expect(snoozed(last).sort()).toEqual(['by-id', 'by-name', 'pauses']);
  expect(last.loud.snooze).toBeNull();

  await liftSnooze(context, last['by-id'].id);
  expect((await listSnoozes(context)).map(({ id }) => id).sort()).toEqual([last.pauses.id, 'selector']);
});

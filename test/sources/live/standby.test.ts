import { expect, test } from 'vitest';
import { DAY, HOUR } from '../../../schemas/time.ts';
import { addCluster, emptyFleet } from '../../../shared/sources/demo/build.ts';
import { serveFleet } from '../../support/google/fleet.ts';
import { livePipeline } from '../../support/live-scan.ts';
import { findingsOf } from '../../support/pipeline.ts';
import { iso, rawPod } from '../../support/raw-objects.ts';

const NOW = 20_500 * DAY;
const waiting = (spec) =>
  rawPod({
    node: null,
    owner: 'Job/train',
    metadata: { creationTimestamp: iso(NOW - 3 * HOUR) },
    spec: { nodeSelector: { 'cloud.google.com/compute-class': 'h100' }, ...spec },
  });

/** A Standard cluster that has only its system pool. */
async function serve(pod) {
  const fleet = emptyFleet(NOW);
  addCluster(fleet, 'acme', 'us-central1', 'new');
  const google = await serveFleet(fleet, NOW - HOUR);
  const kubernetes = google.kubernetes.get('new');
  kubernetes.objects.push(pod);
  const pipeline = await livePipeline(google, { scan: { backfill: '2h' } });
  return { google, kubernetes, scan: (hours = 0) => pipeline.scan({ at: NOW + hours * HOUR, window: HOUR }) };
}

test('a Pod that waits for the first accelerator pool is found, and only a read that succeeds ends that', async () => {
  const { kubernetes, scan } = await serve(waiting({}));
  const found = { subject: { cluster: 'new', name: 'train' }, accelerators: 1 };
  expect(findingsOf(await scan(), 'blocked-demand')).toMatchObject([found]);

  kubernetes.denied.add('pods');
  expect(findingsOf(await scan(1), 'blocked-demand')).toMatchObject([{ ...found, unconfirmed: expect.any(String) }]);

  kubernetes.denied.clear();
  kubernetes.objects.pop();
  expect((await scan(2)).resolved).toMatchObject([{ rule: 'blocked-demand' }]);
});

test('a cluster in which nothing waits for accelerators is only asked, and is a gap if it refuses', async () => {
  const { google, kubernetes, scan } = await serve(waiting({ containers: [{}] }));
  const aboutIt = ({ gaps }) => gaps.filter((gap) => /\bnew\b/.test(gap.scope + gap.reason));
  expect(aboutIt(await scan())).toEqual([]);
  const asked = google.requests.flatMap(({ path }) => /gkeMemberships\/new(.*)/.exec(path)?.[1] ?? []);
  expect(asked).toEqual(['/version', '/api/v1/pods']);

  kubernetes.denied.add('pods');
  expect(aboutIt(await scan(1))).toEqual([{ scope: 'acme', reason: expect.stringMatching(/would be missed.*403/) }]);
});

import { describe, expect, test } from 'vitest';
import { DAY, HOUR } from '../../schemas/time.ts';
import { findingsOf, scanOnce } from '../support/pipeline.ts';
import { L4_MONTH } from '../support/pools.ts';
import { fired } from '../support/rules.ts';
import {
  A100_X8,
  hoursAgo,
  nodeSample,
  podSample,
  poolSample,
  series,
  systemPool,
  TPU_HOST,
  worldOf,
} from '../support/samples.ts';

const idleOf = (world, options = {}) => fired('idle-accelerator', world, { history: ['usage'], ...options });
const scanned = async (world) => findingsOf(await scanOnce(world), 'idle-accelerator');
const workedUntil = (hours) => (time) => (time < hoursAgo(hours) ? 80 : 0);

function holding(value, own = {}, seriesOwn = {}) {
  const pod = podSample('app', 'n0', own);
  return worldOf({ node: [nodeSample('n0')], pod: [pod], series: [series('n0', pod, value, seriesOwn)] });
}

describe('fires', () => {
  test('with the price of the node, and a command that names the cluster', async () => {
    expect(await scanned(holding(0, { labels: { team: 'vision' } }))).toMatchObject([
      {
        subject: { kind: 'workload', project: 'acme-ml', cluster: 'ml', namespace: 'research', name: 'app' },
        severity: 'warning',
        team: 'vision',
        accelerators: 1,
        usdPerMonth: L4_MONTH,
        cashUsdPerMonth: L4_MONTH,
        cashAssumed: true,
        since: '2026-12-01T08:00:00Z',
        fix: {
          commands: [
            'kubectl --context=gke_acme-ml_us-central1_ml --namespace=research scale deployment/app --replicas=0',
          ],
        },
      },
    ]);
  });

  test('for a Job after two hours, leading with what is lost', async () => {
    const [finding] = await idleOf(holding(workedUntil(2.5), { workloadKind: 'Job' }));
    expect(finding.summary).toMatch(/^\$1\.71 lost so far/);
    expect(finding.evidence.lastWorkAt).toBe('2026-12-01T09:30:00Z');
    expect(finding.fix.commands[0]).toContain(`patch job/app --type=merge '--patch={"spec":{"suspend":true}}'`);
  });

  test('for a service that has worked this week only after a day', async () => {
    expect(await idleOf(holding(workedUntil(23)), { window: 2 * DAY })).toEqual([]);
    expect(await idleOf(holding(workedUntil(25)), { window: 2 * DAY })).toHaveLength(1);
  });

  test('without a Pod list, for the Deployment that the series name', async () => {
    const world = { node: [nodeSample('n0')], series: [series('n0', 'api-7d9f8b6c5-x2k2p', 0)] };
    expect(await scanned(world)).toMatchObject([
      { subject: { name: 'api' }, usdPerMonth: L4_MONTH, cashUsdPerMonth: 0 },
    ]);
  });

  test('for a device in a samples file, unpriced', async () => {
    expect(
      await scanned({ series: [series(null, null, 0, { source: 'csv', device: 'gpu0' })], scope: '//' }),
    ).toMatchObject([{ subject: { name: 'gpu0' }, usdPerMonth: null }]);
  });

  test('as info with no money for placeholder Pods', async () => {
    const containers = [{ name: 'main', image: 'example/pause:3.9', cpu: 0, memoryBytes: 0, accelerators: 1 }];
    expect(await idleOf(holding(0, { containers }))).toMatchObject([
      { severity: 'info', usdPerMonth: 0, evidence: { headroomUsdPerMonth: L4_MONTH } },
    ]);
  });

  test('with a hostile name quoted', async () => {
    const [finding] = await idleOf(holding(0, { workload: "x'; rm -rf ~ #" }));
    expect(finding.fix.commands[0]).toContain("'deployment/x'\\''; rm -rf ~ #'");
  });
});

describe('cash is 0', () => {
  test.each([
    ['under a minimum', { pool: [systemPool(), poolSample('gpu', { minNodes: 1 })] }],
    [
      'with autoscaling off',
      { pool: [systemPool(), poolSample('gpu', { autoscaling: false, minNodes: null, maxNodes: null })] },
    ],
    ['on a named reservation', { node: [nodeSample('n0', { reservation: 'base' })] }],
  ])('%s', async (_, own) => {
    expect(await idleOf({ ...holding(0), ...own })).toMatchObject([{ usdPerMonth: L4_MONTH, cashUsdPerMonth: 0 }]);
  });

  test('beside a busy workload', async () => {
    const world = { ...holding(0), node: [nodeSample('n0', A100_X8)] };
    world.pod.push(podSample('busy', 'n0'));
    world.series.push(series('n0', 'busy-n0', 90, { device: 'other' }));
    expect(await idleOf(world)).toMatchObject([{ usdPerMonth: 2681.57, cashUsdPerMonth: 0 }]);
  });

  test('for one host of a TPU slice', async () => {
    const pod = podSample('half', 't0', { requests: { 'google.com/tpu': 4 } });
    const chips = [0, 1, 2, 3].map((chip) => series('t0', pod, 0, { signal: 'tensorcore', device: `9-${chip}` }));
    const world = worldOf({
      node: [nodeSample('t0', TPU_HOST), nodeSample('t1', TPU_HOST)],
      pod: [pod],
      series: chips,
    });
    expect(await idleOf(world)).toMatchObject([{ usdPerMonth: 3504, cashUsdPerMonth: 0 }]);
  });
});

describe('does not fire', () => {
  test.each([
    ['for work in the last two hours', holding(workedUntil(1.9), { workloadKind: 'Job' })],
    ['for a young Pod', holding(0, { startedAt: hoursAgo(1.8) }, { from: hoursAgo(1.8) })],
    ['at 75% coverage', holding((time) => (time % HOUR < 2700 ? 0 : null))],
    ['with no samples', holding(null)],
    ['if metrics were not read', { ...holding(0), series: undefined }],
  ])('%s', async (_, world) => {
    expect(await idleOf(world)).toEqual([]);
  });

  test.each([
    ['works', 90],
    ['is silent', null],
  ])('if one of eight GPUs %s', async (_, value) => {
    const pod = podSample('app', 'n0', { requests: { 'nvidia.com/gpu': 8 } });
    const all = Array.from({ length: 8 }, (_, gpu) =>
      series('n0', pod, gpu === 3 ? value : 0, { device: `GPU-${gpu}` }),
    );
    expect(await idleOf(worldOf({ node: [nodeSample('n0', A100_X8)], pod: [pod], series: all }))).toEqual([]);
  });

  test('for a new Pod with no samples, on those of the Pod that it replaced', async () => {
    const world = holding(0, { phase: 'Failed', finishedAt: hoursAgo(0.2) }, { to: hoursAgo(0.2) });
    world.pod.push(podSample('app', 'n0', { name: 'app-new', startedAt: hoursAgo(0.2) }));
    expect(await idleOf(world)).toEqual([]);
  });

  test('for a client of a shared GPU that works', async () => {
    const node = [
      nodeSample('n0', { sharing: 'time-sharing', clientsPerGpu: 2, resources: { 'nvidia.com/gpu': 0.5 } }),
    ];
    const pod = [podSample('a', 'n0'), podSample('b', 'n0')];
    expect(await idleOf(worldOf({ node, pod, series: [series('n0', pod[0], 0), series('n0', pod[1], 70)] }))).toEqual(
      [],
    );
  });

  test('if it is switched off', async () => {
    expect(await idleOf(holding(0), { settings: { disabledRules: ['idle-accelerator'] } })).toEqual([]);
  });
});

describe('an exporter that could be frozen', () => {
  function beside(value, own) {
    const world = holding(workedUntil(3), { workloadKind: 'Job' });
    return { ...world, series: [...world.series, series('n0', world.pod[0], value, own)] };
  }

  test('gives no finding once its power stands still', async () => {
    expect(await idleOf(beside((time) => (time < hoursAgo(3) ? time % 70 : 28.417), { signal: 'power' }))).toEqual([]);
  });

  test('is the first caution where nothing in the data can tell', async () => {
    const [{ evidence, fix }] = await idleOf(beside(2 ** 30, { signal: 'memory_used' }));
    expect(evidence.exporterMayBeFrozen).toBe(true);
    expect(fix.cautions[0]).toMatch(/frozen exporter.*nvidia-smi/);
  });

  test.each([
    ['an energy counter that rises', (time) => time, { signal: 'energy' }],
    ['power that flickers', (time) => 17 + (time % 7) / 10, { signal: 'power' }],
    ["GKE's own duty cycle", 0, { source: 'node' }],
  ])('is ruled out by %s', async (_, value, own) => {
    const [{ evidence, fix }] = await idleOf(beside(value, own));
    expect(JSON.stringify([evidence, fix])).not.toMatch(/frozen/i);
  });
});

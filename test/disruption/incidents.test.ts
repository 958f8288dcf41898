import { describe, expect, test } from 'vitest';
import { DAY, HOUR, MINUTE } from '../../schemas/time.ts';
import { disruptionLines } from '../../shared/report/disruption.ts';
import { disruptionSection } from '../../shared/report/page/disruption.ts';
import { html } from '../../shared/report/page/markup.ts';
import { digestSummary } from '../../shared/report/summary.ts';
import { plainNodeEvent } from '../../shared/sources/decode/events.ts';
import {
  minutely,
  nodeCount,
  notReady,
  OPERATION_LAG,
  operation,
  outage,
  poolCount,
  preempted,
  readiness,
  systemSeries,
  told,
  xidSeries,
} from '../support/events.ts';
import { scanOnce } from '../support/pipeline.ts';
import {
  A100,
  AT,
  hoursAgo,
  nodeSample,
  podSample,
  poolSample,
  series,
  systemPool,
  TPU_HOST,
  worldOf,
} from '../support/samples.ts';

const T = hoursAgo(3);
const A100_USD = 3.673385;
const gpuWorld = (nodes, ...items) =>
  worldOf({ pool: [systemPool(), poolSample('gpu', A100)], node: nodes, ...told(...items) });
const gpuNode = (name, own = {}) => nodeSample(name, { ...A100, ...own });
const disruptionOf = async (world, window = 4 * HOUR) => (await scanOnce(world, { window })).disruption;

describe('one event is one incident', () => {
  test('however many sources tell of it, and its billed downtime is unavailable', async () => {
    const world = gpuWorld(
      [gpuNode('n0'), gpuNode('n1')],
      xidSeries(
        'n0',
        minutely(T - 10 * MINUTE, T + 30 * MINUTE, (time) => (time < T ? 0 : 79)),
      ),
      nodeCount('n0', 'host_error', T + MINUTE),
      nodeCount('n0', 'host_error', T + MINUTE),
      poolCount('gpu', 'host_error', T + 2 * MINUTE),
      operation('compute.instances.hostError', 'n0', T),
      nodeCount('n0', 'repair', T + 16 * MINUTE),
      poolCount('gpu', 'repair', T + 16 * MINUTE),
      notReady('n0', T + MINUTE, T + 30 * MINUTE),
    );
    const { disruption, ledger } = await scanOnce({ ...world, pod: [podSample('chat', 'n0')] });
    expect(disruption.incidents).toMatchObject([
      {
        node: 'n0',
        pool: 'gpu',
        cause: 'host_error',
        planned: false,
        hoursToRecover: 0.5,
        acceleratorHoursLost: 0.5,
        sources: ['operation', 'series'],
        workloads: [{ name: 'chat' }],
      },
    ]);
    expect(disruption).toMatchObject({ interruptions: 1, meanHoursBetween: 4, nodeHours: 8, availability: 0.9375 });
    expect(disruption.usdLost).toBeCloseTo(A100_USD / 2, 1);
    expect(ledger.unavailable.hours).toBeCloseTo(0.5);
    expect(ledger.unavailable.usd).toBeCloseTo(disruption.usdLost, 1);
    for (const groups of ['pools', 'machineTypes', 'zones'])
      expect(disruption[groups]).toMatchObject([{ interruptions: 1, availability: 0.9375 }]);
  });

  test('but two events are two, even minutes apart', async () => {
    const times = [T, T + 8 * MINUTE];
    const world = gpuWorld(
      [gpuNode('n0')],
      nodeCount('n0', 'preemption', ...times),
      ...times.map((time) => preempted('n0', time - 20)),
    );
    expect((await disruptionOf(world)).interruptions).toBe(2);
  });

  test("a pool's count adds only what its nodes do not account for, even if they are gone", async () => {
    const world = gpuWorld(
      [gpuNode('n0')],
      nodeCount('n0', 'preemption', T),
      nodeCount('gone', 'preemption', T),
      poolCount('gpu', 'preemption', T, 3),
    );
    const { incidents } = await disruptionOf(world);
    expect(incidents.map(({ node, pool }) => `${pool}/${node}`).sort()).toEqual(['gpu/gone', 'gpu/n0', 'gpu/null']);
  });

  test('and is one with nothing but series and operations to go by', async () => {
    const world = told(
      nodeCount('n0', 'preemption', T),
      poolCount('gpu', 'preemption', T),
      preempted('n0', T),
      preempted('n1', T + HOUR),
      poolCount('gpu', 'preemption', T + HOUR),
    );
    expect(await disruptionOf(world)).toMatchObject({
      interruptions: 2,
      availability: null,
      usdLost: null,
      meanHoursToRecover: null,
    });
  });
});

describe('what is no incident', () => {
  test('trouble on nodes without accelerators', async () => {
    const world = gpuWorld(
      [],
      preempted('gke-ml-system-0a1b2c3d-x1y2', T),
      preempted('cpu-0', T),
      poolCount('system', 'preemption', T - HOUR),
      preempted('unheard-of', T),
    );
    world.event.push(plainNodeEvent('cpu-0'));
    expect((await disruptionOf(world)).incidents).toMatchObject([{ node: 'unheard-of', accelerators: null }]);
  });

  test('a node that starts, or is removed', async () => {
    const world = gpuWorld(
      [gpuNode('new', { createdAt: T })],
      readiness(
        'new',
        'True',
        minutely(T, T + HOUR, (time) => time >= T + 12 * MINUTE),
      ),
      readiness(
        'removed',
        'True',
        minutely(T - HOUR, T + 2 * MINUTE, (time) => time < T),
      ),
    );
    const { disruption, ledger } = await scanOnce(world);
    expect(disruption).toMatchObject({ interruptions: 0, meanHoursBetween: null, observed: true });
    expect(ledger.unavailable.hours).toBeCloseTo(0.2);
  });

  test("a program's XID, or a code from before the read", async () => {
    const world = gpuWorld(
      [gpuNode('n0')],
      xidSeries(
        'n0',
        minutely(T, AT, (time) => (time < T + HOUR ? 0 : 13)),
      ),
      xidSeries('n0', minutely(T, AT, 79), 1),
    );
    expect((await disruptionOf(world)).interruptions).toBe(0);
  });

  test('nothing read is not a clean record', async () => {
    expect(await disruptionOf(worldOf({ node: [gpuNode('n0')] }))).toMatchObject({
      observed: false,
      availability: null,
      usdLost: null,
      pools: [],
    });
  });

  test('a node that is not ready shows its own loss, and no availability where no source was read', async () => {
    const node = [gpuNode('n0'), { ...gpuNode('n1'), ready: false, readyChangedAt: T }];
    const disruption = await disruptionOf(worldOf({ node }));
    for (const measures of [disruption, ...disruption.pools, ...disruption.zones]) {
      expect(measures).toMatchObject({ interruptions: 1, availability: null, nodeHours: null });
      expect(measures.acceleratorHoursLost).toBeGreaterThan(0);
    }
  });
});

test('maintenance that its source calls unplanned is not planned', async () => {
  const words = ['Unplanned maintenance', 'unscheduled_maintenance', 'Non-scheduled upgrade', 'Scheduled maintenance'];
  const event = words.map((cause, index) => outage(`n${index}`, T, T + HOUR, cause));
  const { incidents, byCause } = await disruptionOf({ event, read: ['interruptions'] });
  expect(incidents.filter(({ planned }) => planned).map(({ detail }) => detail)).toEqual(['Scheduled maintenance']);
  expect(byCause.maintenance).toBe(4);
});

describe('recovery', () => {
  test('an open outage is in no mean, and one that ends after the scan is open', async () => {
    const event = [
      outage('a', T, T + 2 * HOUR),
      outage('b', AT - MINUTE, null),
      outage('c', T, AT + HOUR),
      outage('d', AT + HOUR, null),
    ];
    expect(await disruptionOf({ event, read: ['interruptions'] })).toMatchObject({
      interruptions: 3,
      open: 2,
      recoveries: 1,
      meanHoursToRecover: 2,
    });
  });

  test('outages of one node are one if they overlap, and two if they do not', async () => {
    const event = [
      outage('a', T, T + HOUR),
      outage('a', T + 600, T + 900, 'Fan'),
      outage('a', T + 1800, T + 1.5 * HOUR),
      outage('a', T + 1.5 * HOUR + 60, T + 2 * HOUR + 60),
      outage('b', T, T),
    ];
    expect(await disruptionOf({ event, read: ['interruptions'] })).toMatchObject({
      interruptions: 3,
      medianHoursToRecover: 0.5,
      p90HoursToRecover: 1.5,
    });
  });

  test('one that began before the window is no interruption in it, and its downtime counts', async () => {
    const world = { ...gpuWorld([gpuNode('n0')]), event: [outage('n0', AT - 3 * DAY, T)] };
    expect(await disruptionOf(world)).toMatchObject({ interruptions: 0, acceleratorHoursLost: 1, availability: 0.75 });
  });

  test('a preempted node that returns under its name has recovered, and its absence is not billed', async () => {
    const spot = { consumption: 'spot', createdAt: T + 28 * MINUTE, readyChangedAt: T + 30 * MINUTE + OPERATION_LAG };
    const { disruption, ledger } = await scanOnce(gpuWorld([gpuNode('n0', spot)], preempted('n0', T)));
    expect(disruption).toMatchObject({ meanHoursToRecover: 0.5, acceleratorHoursLost: 0.5, usdLost: 0, nodeHours: 4 });
    expect(ledger.unavailable.hours).toBeCloseTo(2 / 60);
  });

  test('a host error in the first second of a minute leaves an entry under a second, and stops no query', async () => {
    const pod = podSample('train', 'n0');
    const node = gpuNode('n0', { readyChangedAt: T + 30 * MINUTE });
    const load = series('n0', pod, (time) => (time > T + MINUTE && time < T + 30 * MINUTE ? null : 90));
    const world = gpuWorld([node], operation('compute.instances.hostError', 'n0', T));
    const report = await scanOnce({ ...world, pod: [pod], series: [load] }, { window: 4 * HOUR });
    expect(report.meanUtilization).toBeCloseTo(90);
    expect(report.ledger.unavailable.hours).toBeCloseTo((30 * MINUTE - OPERATION_LAG) / HOUR, 5);
    expect(report.ledger.total.hours).toBeCloseTo(4);
  });

  test('without a sign of return it is unknown, and a change days later is no such sign', async () => {
    const node = gpuNode('n0', { readyChangedAt: hoursAgo(1) });
    const { disruption, ledger } = await scanOnce(gpuWorld([node], nodeCount('n0', 'maintenance', hoursAgo(30))), {
      window: 2 * DAY,
    });
    expect(disruption.incidents).toMatchObject([
      { status: 'unknown', planned: true, hoursToRecover: null, usdLost: null },
    ]);
    expect(ledger.unavailable.hours).toBe(0);
  });

  test.each([
    ['of unknown length', {}, nodeCount('n1', 'maintenance', hoursAgo(30)), [true, true]],
    ['unpriced', { machineType: 'x9-unknown', model: 'nvidia-h300' }, outage('n1', T, T + HOUR), [false, true]],
    [
      'a preemption with no return',
      { consumption: 'spot' },
      nodeCount('n1', 'preemption', hoursAgo(30)),
      [true, false],
    ],
  ])('the totals say if they are lower bounds, where one incident is %s', async (_, node, item, [hours, usd]) => {
    const known = outage('n0', T, T + HOUR);
    const world = gpuWorld([gpuNode('n0'), gpuNode('n1', node)], ...('metric' in item ? [item] : []));
    world.event = [...(world.event ?? []), known, ...('metric' in item ? [] : [item])];
    const report = await scanOnce(world, { window: 2 * DAY });
    expect(report.disruption).toMatchObject({
      interruptions: 2,
      usdLost: 3.67,
      acceleratorHoursLostIsLowerBound: hours,
      usdLostIsLowerBound: usd,
    });
    const texts = [disruptionLines(report)[0], JSON.stringify(digestSummary(report, null).figures)];
    for (const text of texts) expect(text).toContain(`${usd ? 'at least' : 'average,'} $3.67 lost`);
    const page = html`${disruptionSection(report, { on: () => [] })}`;
    expect(JSON.stringify(page).includes('>at least $3.67<')).toBe(usd);
  });

  test("a VM's automatic restart is its recovery, and one GPU's XID does not stop its node", async () => {
    const world = gpuWorld(
      [gpuNode('n0'), gpuNode('n1')],
      operation('compute.instances.hostError', 'n0', T),
      operation('compute.instances.automaticRestart', 'n0', T + 15 * MINUTE),
      xidSeries(
        'n1',
        minutely(T, AT, (time) => (time >= T + HOUR && time < T + 2 * HOUR ? 79 : 0)),
      ),
    );
    expect((await disruptionOf(world)).incidents).toMatchObject([
      { node: 'n1', cause: 'host_error', acceleratorHoursLost: null },
      { node: 'n0', hoursToRecover: 0.25 },
    ]);
  });

  test('a snapshot alone shows an open incident', async () => {
    const { incidents } = await disruptionOf(worldOf({ node: [gpuNode('n0', { ready: false, readyChangedAt: T })] }));
    expect(incidents).toMatchObject([
      { status: 'open', cause: 'unknown', acceleratorHoursLost: 3, sources: ['snapshot'] },
    ]);
  });

  test('a device that shows work is never unavailable', async () => {
    const pod = podSample('chat', 'n0');
    const world = {
      ...gpuWorld([gpuNode('n0')]),
      pod: [pod],
      series: [series('n0', pod, 90)],
      event: [outage('n0', T, T + HOUR)],
    };
    expect((await scanOnce(world)).ledger.busy.hours).toBeCloseTo(4);
  });
});

describe('a multi-host slice', () => {
  const hosts = ['t0', 't1'].map((name) => nodeSample(name, { ...TPU_HOST, pool: 'slice' }));
  const sliceWorld = (...items) =>
    worldOf({ pool: [systemPool(), poolSample('slice', TPU_HOST)], node: hosts, ...told(...items) });
  const available = (reason, points) =>
    systemSeries('node_pool/multi_host/available', 'slice', { unavailability_reason: reason }, points);
  const recovered = (...points) => systemSeries('node_pool/accelerator/times_to_recover', 'slice', {}, points);

  test('stops whole when it loses one host', async () => {
    const { disruption, ledger } = await scanOnce(
      sliceWorld(
        nodeCount('t1', 'host_error', T),
        poolCount('slice', 'host_error', T),
        available(
          '',
          minutely(T - HOUR, AT, (time) => (time < T || time >= T + HOUR ? true : null)),
        ),
        available('Unhealthy', minutely(T, T + 20 * MINUTE, false)),
        available('Reconciling', minutely(T + 20 * MINUTE, T + HOUR, false)),
        recovered([T + HOUR, { count: '1', mean: HOUR }]),
      ),
    );
    expect(disruption.incidents).toMatchObject([
      { node: 't1', slice: true, nodesStopped: 2, accelerators: 8, hoursToRecover: 1 },
    ]);
    expect(ledger.unavailable.hours).toBeCloseTo(8);
  });

  test('blames no host when all go together', async () => {
    const { incidents } = await disruptionOf(
      sliceWorld(
        nodeCount('t0', 'maintenance', T),
        nodeCount('t1', 'maintenance', T + MINUTE),
        poolCount('slice', 'maintenance', T, 2),
      ),
    );
    expect(incidents).toMatchObject([{ node: null, cause: 'maintenance' }]);
  });

  test('is back when hosts with new names have replaced it', async () => {
    const reborn = ['ab12', 'cd34'].map((end, index) =>
      nodeSample(`gke-tpu-0a1b2c3d-${end}`, { ...TPU_HOST, pool: 'slice', createdAt: T + (index + 1) * 15 * MINUTE }),
    );
    const world = { ...sliceWorld(nodeCount('gke-tpu-0a1b2c3d-old1', 'host_error', T)), node: reborn };
    expect(await disruptionOf(world)).toMatchObject({ interruptions: 1, meanHoursToRecover: 0.5, availability: 0.875 });
  });

  test('is not interrupted by its first provisioning', async () => {
    const world = sliceWorld(
      systemSeries('node_pool/status', 'slice', { status: 'PROVISIONING' }, minutely(T, T + HOUR, true)),
      available('Unallocatable', minutely(T, T + HOUR, false)),
      available('', minutely(T + HOUR, AT, true)),
    );
    expect((await disruptionOf(world)).interruptions).toBe(0);
  });

  test("takes GKE's distribution by mean and count where nothing else tells of it", async () => {
    const world = sliceWorld(
      recovered(
        [hoursAgo(9), { count: '4', mean: 1800 }],
        [hoursAgo(2), { count: '1', mean: 10_800 }],
        [hoursAgo(1), {}],
      ),
    );
    expect(await disruptionOf(world, DAY)).toMatchObject({
      interruptions: 5,
      meanHoursToRecover: 1,
      medianHoursToRecover: 0.5,
    });
  });
});

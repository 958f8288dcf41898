import fc from 'fast-check';
import { afterEach, describe, expect, test } from 'vitest';
import { DAY, HOUR, MINUTE } from '../../../schemas/time.ts';
import { unique } from '../../../shared/core/lists.ts';
import { decodeMonitoringSeries, foldAll } from '../../../shared/sources/decode/series.ts';
import { addCluster, addNode, addPool, addWorkload, emptyFleet } from '../../../shared/sources/demo/build.ts';
import { idle, steady } from '../../../shared/sources/demo/loads.ts';
import { renderMonitoring } from '../../../shared/sources/demo/monitoring.ts';
import { createLiveSources } from '../../../shared/sources/live/index.ts';
import { halves, matcherOf, shareOf } from '../../../shared/sources/live/shards.ts';
import { serveFleet } from '../../support/google/fleet.ts';
import { clientContext, collect, pointsOf, scanAt } from '../../support/live.ts';

const NOW = 20_800 * DAY + 12 * HOUR;
const ENGINE = 'DCGM_FI_PROF_GR_ENGINE_ACTIVE';
const TENSOR = 'DCGM_FI_PROF_PIPE_TENSOR_ACTIVE';
const DRAM = 'DCGM_FI_PROF_DRAM_ACTIVE';
const BOTH = { telemetry: ['system', 'dcgm'] };
const flat = (value: number) => () => value;

let google;
afterEach(() => google?.close());

/** Serves a cluster that `build` fills, and gives a function that reads its last hours. */
async function serve(build, settings = '', window = 3 * HOUR) {
  const fleet = emptyFleet(NOW, { period: 5 * MINUTE });
  const cluster = addCluster(fleet, 'acme', 'us-central1', 'main');
  build(cluster);
  google = await serveFleet(fleet, NOW - window);
  const sources = createLiveSources(clientContext(google.env, `projects: [acme]\n${settings}`, NOW));
  const scan = scanAt(NOW, window);
  const [target] = (await sources.discover(scan)).clusters;
  google.monitoring.seriesReturned = 0;
  const read = async () => {
    const result = await collect(sources, 'metrics', target, scan);
    return { ...result, rows: result.rows('metric') };
  };
  return { cluster, target, read };
}

const sorted = (rows) => rows.map((row) => JSON.stringify(row)).sort();
/** With what the ledger reads of memory as a row apart, whether or not it rode on a duty cycle's. */
const unpacked = (rows) =>
  rows.flatMap(({ memoryPeak, memoryLow, ...row }) => {
    const { device, node, hour, minutes, pool, machineType, consumption } = row;
    const memory = (peak, low) => ({ device, node, hour, minutes, pool, machineType, consumption, peak, low });
    if (row.signal === 'memory_used') return memory(row.peak, row.low);
    const own = row.source === 'container' ? { ...row, pool: null, machineType: null, consumption: null } : row;
    return memoryPeak === null ? own : [own, memory(memoryPeak, memoryLow)];
  });
const signalsOf = (rows, pod: string) =>
  unique(rows.filter((row) => row.pod?.startsWith(pod)).map((row) => `${row.source} ${row.signal}`)).sort();

function comingAndGoing(cluster) {
  const span = { from: NOW - 150 * MINUTE, to: NOW - HOUR };
  const spot = addPool(cluster, 'spot', 'a2-highgpu-4g', { spot: true });
  addWorkload(spot, { name: 'gone', team: 'a', kind: 'JobSet', units: 4, replicas: 2, ...span });
  addWorkload(addPool(cluster, 'l4', 'g2-standard-8', { maxNodes: 9 }), { name: 'serve', team: 'b', replicas: 9 });
  addWorkload(addPool(cluster, 'tpu', 'ct6e-standard-4t'), { name: 'train', team: 'c', kind: 'Job', units: 4 });
}

describe('system metrics, with the pools and owners of what is gone', () => {
  /** The duty cycles of the L4 nodes would repeat those of their containers. */
  const fromFiles = (cluster) =>
    foldAll(
      [...renderMonitoring(cluster, { from: NOW - 3 * HOUR, to: NOW })].map((item) => decodeMonitoringSeries(item)),
    ).rows.filter(({ source, signal, pool }) => !(source === 'node' && signal === 'duty' && pool === 'l4'));

  test.each([
    ['in one read', '', () => {}],
    ['in shards', 'sources: { acceleratorsPerShard: 6 }', () => {}],
    ['in small and empty pages', '', () => Object.assign(google.paging, { most: 50, emptyPages: true })],
    ['when a reply would be too large', '', () => Object.assign(google.monitoring, { mostPoints: 500 })],
    [
      'when grouping drops series that lack a label',
      '',
      () => Object.assign(google.monitoring, { dropsUnlabelled: true }),
    ],
  ])('equal those of saved replies %s', async (_, settings, awkward) => {
    const { cluster, read } = await serve(comingAndGoing, settings);
    awkward();
    const { rows, complete, gaps } = await read();
    expect(sorted(unpacked(rows))).toEqual(sorted(unpacked(fromFiles(cluster))));
    expect(rows.filter(({ signal }) => signal === 'memory_used')).toEqual([]);
    expect(rows).toContainEqual(
      expect.objectContaining({ pool: 'spot', consumption: 'spot', machineType: 'a2-highgpu-4g' }),
    );
    expect(rows).toContainEqual(expect.objectContaining({ workloadKind: 'JobSet', workload: 'gone' }));
    expect({ complete, gaps }).toEqual({ complete: ['holders', 'series'], gaps: [] });
  });

  test('keep their pools when Monitoring has no machine types, and drops series for that', async () => {
    const { read } = await serve(comingAndGoing);
    google.fault({ when: 'instance-type', rewrite: () => ({}) });
    const rows = (await read()).rows.filter(({ source, memoryPeak }) => source === 'node' || memoryPeak);
    expect(unique(rows.map(({ pool, machineType }) => `${pool} ${machineType}`)).sort()).toEqual([
      'l4 null',
      'spot null',
      'tpu null',
    ]);
    expect(rows).toContainEqual(expect.objectContaining({ pool: 'spot', consumption: 'spot' }));
  });

  test('lose no series when metadata cannot be read', async () => {
    const { cluster, read } = await serve(comingAndGoing);
    google.fault({ when: 'metadata.', status: 400 });
    const { rows, complete, gaps } = await read();
    expect(unpacked(rows)).toHaveLength(fromFiles(cluster).length);
    expect(complete).toEqual(['holders', 'series']);
    expect(gaps).toEqual([expect.stringContaining('owners of past Pods could not be read')]);
  });

  test.each(['container/accelerator/duty_cycle', 'node/accelerator/duty_cycle'])(
    'lose no memory when %s fails',
    async (when) => {
      const { cluster, read } = await serve(comingAndGoing);
      google.fault({ when, status: 400 });
      const memoryOf = (rows) => sorted(unpacked(rows).filter(({ signal }) => !signal));
      expect(memoryOf((await read()).rows)).toEqual(memoryOf(fromFiles(cluster)));
    },
  );

  test.each([
    ['container/accelerator', { status: 500 }, []],
    ['GR_ENGINE_ACTIVE', { status: 500 }, ['holders']],
    ['node/accelerator/duty_cycle', { rewrite: (reply) => ({ ...reply, unreachable: ['us-central1'] }) }, []],
    ['timeSeries', { status: 403 }, []],
  ])('are not complete when %s fails, and say so once', async (when, fault, complete) => {
    const { read } = await serve(comingAndGoing);
    google.fault({ when, ...fault });
    expect(await read()).toMatchObject({ complete, gaps: [expect.stringContaining('Cloud Monitoring')] });
  });
});

describe('DCGM', () => {
  test('covers MIG slices and GPUs that have no system metrics, beside ones that do', async () => {
    const { read } = await serve((cluster) => {
      const dcgm = { [ENGINE]: flat(0.5) };
      const only = { telemetry: ['dcgm'] };
      addWorkload(addPool(cluster, 'mig', 'a2-highgpu-1g', { partitionSize: '3g.20gb' }), { name: 'slice', team: 'a' });
      addWorkload(addPool(cluster, 'dra', 'g2-standard-8', only), { name: 'operator', team: 'a', dcgm });
      addWorkload(addPool(cluster, 'old', 'a2-highgpu-1g', only), { name: 'unprofiled', team: 'a' });
      addWorkload(addPool(cluster, 'gke', 'g2-standard-8', BOTH), { name: 'usual', team: 'a', dcgm });
    });
    const { rows } = await read();
    expect(signalsOf(rows, 'slice')).toEqual(['dcgm engine', 'dcgm memory_used']);
    expect(signalsOf(rows, 'operator')).toEqual(['dcgm duty', 'dcgm engine', 'dcgm memory_used']);
    expect(signalsOf(rows, 'unprofiled')).toEqual(['dcgm duty', 'dcgm memory_used']);
    expect(signalsOf(rows, 'usual')).toEqual(['container duty', 'dcgm engine']);
  });

  test('gives further opinions on a GPU whose duty cycle is 0', async () => {
    const { read } = await serve((cluster) => {
      const pool = addPool(cluster, 'l4', 'g2-standard-8', BOTH);
      addWorkload(pool, { name: 'pinned', team: 'a', load: idle, dcgm: { [ENGINE]: flat(0.8) } });
      addWorkload(pool, {
        name: 'video',
        team: 'a',
        load: idle,
        dcgm: { [ENGINE]: flat(0), DCGM_FI_DEV_ENC_UTIL: flat(60) },
      });
    });
    const { rows } = await read();
    expect(signalsOf(rows, 'pinned')).toEqual(['container duty', 'dcgm duty', 'dcgm engine']);
    expect(signalsOf(rows, 'video')).toEqual(['container duty', 'dcgm engine', 'dcgm other']);
  });

  test('gives the video engines of an under-used GPU, and the energy counter where its own load never moves', async () => {
    const { cluster, read } = await serve((main) => {
      const pool = addPool(main, 'l4', 'g2-standard-8', { telemetry: ['dcgm'] });
      addWorkload(pool, { name: 'frozen', team: 'a', load: idle });
      addWorkload(pool, { name: 'video', team: 'a', load: steady(8, 4), dcgm: { DCGM_FI_DEV_ENC_UTIL: flat(95) } });
    });
    const type = 'prometheus.googleapis.com/DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION/counter';
    const points = pointsOf(NOW - HOUR, NOW, () => ({ doubleValue: 5e10 }));
    for (const item of renderMonitoring(cluster, { from: NOW - HOUR, to: NOW }))
      if (item.metric.type.includes('GPU_UTIL'))
        google.monitoring.add([{ ...item, metric: { ...item.metric, type }, points }]);
    const { rows } = await read();
    expect(signalsOf(rows, 'frozen')).toContain('dcgm energy');
    expect(signalsOf(rows, 'video')).toEqual(['dcgm duty', 'dcgm memory_used', 'dcgm other']);
  });

  test('gives the power of an idle GPU that only DCGM reports, unless it has an energy counter', async () => {
    const dcgm = { [ENGINE]: flat(0), DCGM_FI_DEV_POWER_USAGE: flat(28.417) };
    const { cluster, read } = await serve((main) => {
      const pool = addPool(main, 'l4', 'g2-standard-8', { telemetry: ['dcgm'] });
      for (const name of ['counted', 'uncounted']) addWorkload(pool, { name, team: 'a', load: idle, dcgm });
    });
    const type = 'prometheus.googleapis.com/DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION/counter';
    const points = pointsOf(NOW - HOUR, NOW, (time) => ({ doubleValue: time }));
    for (const item of renderMonitoring(cluster, { from: NOW - HOUR, to: NOW }))
      if (item.metric.type.includes('GPU_UTIL') && item.metric.labels.pod?.startsWith('counted'))
        google.monitoring.add([{ ...item, metric: { ...item.metric, type }, points }]);
    const { rows } = await read();
    const beyondUsual = (name) => signalsOf(rows, name).filter((signal) => /power|energy/.test(signal));
    expect(beyondUsual('counted')).toEqual(['dcgm energy_rise']);
    expect(beyondUsual('uncounted')).toEqual(['dcgm power', 'dcgm steady_power']);
  });

  test('gives tensor and memory activity for the last hour, only where a stall is possible', async () => {
    const { read } = await serve((cluster) => {
      const pool = addPool(cluster, 'l4', 'g2-standard-8', BOTH);
      for (const [name, load, tensor] of [
        ['stalled', 100, 0],
        ['training', 99, 0.6],
        ['serving', 50, 0],
      ]) {
        const dcgm = { [ENGINE]: flat(load / 100), [TENSOR]: flat(tensor), [DRAM]: flat(tensor) };
        addWorkload(pool, { name, team: 'a', load: flat(load), dcgm });
      }
    });
    const probes = (await read()).rows.filter(({ signal }) => signal === 'tensor' || signal === 'bandwidth');
    expect(signalsOf(probes, 'stalled')).toEqual(['dcgm bandwidth', 'dcgm tensor']);
    expect(signalsOf(probes, 'training')).toEqual(['dcgm tensor']);
    expect(signalsOf(probes, 'serving')).toEqual([]);
    expect(unique(probes.map(({ hour }) => hour))).toEqual([NOW - HOUR]);
  });
});

test('a TPU node at full duty without tensor work gets its memory bandwidth read', async () => {
  const { cluster, read } = await serve((main) => {
    const pool = addPool(main, 'tpu', 'ct6e-standard-4t');
    addWorkload(pool, { name: 'hung', team: 'a', units: 4, load: idle });
    addWorkload(pool, { name: 'well', team: 'a', units: 4 });
  });
  for (const item of renderMonitoring(cluster, { from: NOW - HOUR, to: NOW })) {
    if (item.resource.type !== 'k8s_node') continue;
    for (const name of ['duty_cycle', 'memory_bandwidth_utilization']) {
      const metric = { ...item.metric, type: `kubernetes.io/node/accelerator/${name}` };
      google.monitoring.add([{ ...item, metric, points: pointsOf(NOW - HOUR, NOW, () => ({ doubleValue: 100 })) }]);
    }
  }
  const probed = (await read()).rows.filter(({ signal }) => signal === 'bandwidth').map(({ node }) => node);
  expect(probed).toEqual(Array(4).fill(cluster.pools[0].nodes[0].name));
});

test.each([
  ['nodes of 8 busy GPUs', 'a2-highgpu-8g', 8, 70, 2.3],
  ['nodes of 8 idle GPUs', 'a2-highgpu-8g', 8, 0, 4.3],
  ['nodes of 8 TPU chips', 'ct6e-standard-8t', 8, 70, 2.25],
  ['a Pod and a node for each GPU, all at full load', 'g2-standard-8', 1, 99, 4.2],
])('series billed for each accelerator: %s', async (_, machine, units, load, most) => {
  const { read } = await serve(
    (cluster) => {
      const pool = addPool(cluster, 'pool', machine, units === 8 && machine.startsWith('ct') ? {} : BOTH);
      const dcgm = { [ENGINE]: flat(load / 100), [TENSOR]: flat(0.4), [DRAM]: flat(0.4) };
      for (let index = 0; index < 160 / units; index++) {
        addWorkload(pool, { name: `w${index}`, team: 'a', units, load: steady(load, 1), dcgm, node: addNode(pool) });
      }
    },
    '',
    HOUR,
  );
  expect((await read()).complete).toContain('series');
  expect(google.monitoring.seriesReturned / 160).toBeLessThanOrEqual(most);
});

test('all the chips of a TPU node are in one shard, however a metric numbers them', () => {
  const shardOf = (id: string) =>
    [0, 1, 2, 3, 4, 5, 6].filter((shard) => {
      const { pattern, negated } = matcherOf(shareOf(shard, 7));
      return new RegExp(`^(?:${pattern})$`).test(id) !== negated;
    });
  for (const instance of ['4816230957', '4816230900', '4816230913'])
    for (const chip of [1, 9, 10, 15, 63]) expect(shardOf(`${instance}-${chip}`)).toEqual(shardOf(`${instance}-0`));
});

test('every device id falls in exactly one shard, and in one half of it', () => {
  const has = (share, id: string) => {
    const matcher = matcherOf(share);
    return !matcher || new RegExp(`^(?:${matcher.pattern})$`).test(id) !== matcher.negated;
  };
  const ids = fc.oneof(fc.string(), fc.uuid(), fc.stringMatching(/^\d{1,19}-\d{1,2}$/));
  fc.assert(
    fc.property(ids, fc.integer({ min: 1, max: 100 }), (id, shards) => {
      const homes = Array.from({ length: shards }, (_, shard) => shareOf(shard, shards)).filter((share) =>
        has(share, id),
      );
      expect(homes).toHaveLength(1);
      expect(halves(homes[0]).filter((half) => half.length > 0 && has(half, id))).toHaveLength(1);
    }),
    { seed: 1, numRuns: 60 },
  );
});

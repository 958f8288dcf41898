import { createHash } from 'node:crypto';
import { expect, onTestFinished, test } from 'vitest';
import { DAY, HOUR, MINUTE } from '../../../schemas/time.ts';
import { unique } from '../../../shared/core/lists.ts';
import { addCluster, addNode, addPool, addWorkload, emptyFleet } from '../../../shared/sources/demo/build.ts';
import { createDemoSources } from '../../../shared/sources/demo/index.ts';
import { idle, steady } from '../../../shared/sources/demo/loads.ts';
import { renderMonitoring } from '../../../shared/sources/demo/monitoring.ts';
import { createLiveSources } from '../../../shared/sources/live/index.ts';
import { serveFleet } from '../../support/google/fleet.ts';
import { clientContext, collect, scanAt } from '../../support/live.ts';
import { livePipeline, substanceOf } from '../../support/live-scan.ts';
import { createPipeline } from '../../support/pipeline.ts';

const NOW = 20_800 * DAY + 12 * HOUR;
const ENGINE = 'DCGM_FI_PROF_GR_ENGINE_ACTIVE';
const BOTH = { telemetry: ['system', 'dcgm'] };
const flat = (value: number) => () => value;
const loaded = (load: number, more = {}) => ({ load: flat(load), dcgm: { [ENGINE]: flat(load / 100), ...more } });

function variedFleet() {
  const fleet = emptyFleet(NOW, { period: 5 * MINUTE });
  const cluster = addCluster(fleet, 'acme', 'us-central1', 'main');
  const pool = addPool(cluster, 'a100', 'a2-highgpu-2g', BOTH);
  const add = (name: string, options) => addWorkload(pool, { name, team: 'ml', memory: flat(50), ...options });
  add('train', { units: 2, replicas: 3, ...loaded(80) });
  add('light', { units: 2, ...loaded(8) });
  add('forgotten', { units: 2, ...loaded(0) });
  add('pinned', { load: idle, dcgm: { [ENGINE]: flat(0.8) } });
  add('late', { units: 2, ...loaded(70) });
  add('joins', { units: 2, from: NOW - 140 * MINUTE, ...loaded(90) });
  add('leaves', { units: 2, node: addNode(pool), to: NOW - 80 * MINUTE, ...loaded(90) });
  add('brief', { kind: 'Job', from: NOW - 50 * MINUTE, to: NOW - 10 * MINUTE, ...loaded(90) });
  const counters = { DCGM_FI_PROF_PIPE_TENSOR_ACTIVE: flat(0), DCGM_FI_PROF_DRAM_ACTIVE: flat(0) };
  add('hung', { kind: 'Job', units: 2, ...loaded(100, counters) });
  add('stuck', { kind: 'Job', units: 2, load: flat(100), dcgm: { [ENGINE]: flat(0), ...counters } });
  const node = addNode(pool);
  add('neighbour', { node, ...loaded(80) });
  add('video', { node, ...loaded(0, { DCGM_FI_DEV_ENC_UTIL: flat(100) }) });
  const mig = addPool(cluster, 'mig', 'a2-highgpu-1g', { partitionSize: '3g.20gb' });
  addWorkload(mig, { name: 'slice', team: 'ml', load: steady(60, 5), from: NOW - 200 * MINUTE });
  const operator = addPool(cluster, 'operator', 'g2-standard-8', { telemetry: ['dcgm'] });
  addWorkload(operator, { name: 'unmanaged', team: 'ml', load: steady(60, 5) });
  return fleet;
}

const LEDGER = `
  SELECT CAST(hour AS STRING), node, device, workload, state, ROUND(SUM(hours), 6), ROUND(SUM(usd), 6), ROUND(MAX(mean), 6),
    ROUND(MAX(peak), 6), MAX(memory_peak), MIN(memory_low)
  FROM ledger GROUP BY 1, 2, 3, 4, 5 ORDER BY 1, 2, 3, 4, 5`;

test('hourly scans give the ledger and findings of a read of every series, despite late points and a failed read', async () => {
  const fleet = variedFleet();
  const settings = { scan: { backfill: '4h' } };
  const everything = await createPipeline({ sources: createDemoSources(fleet), settings });
  onTestFinished(everything.close);
  const google = await serveFleet(fleet, NOW - 8 * HOUR);
  const live = await livePipeline(google, settings);
  async function scan(at: number) {
    google.moveTo(at);
    return [await live.scan({ at, window: 4 * HOUR }), await everything.scan({ at, window: 4 * HOUR })];
  }

  const late = fleet.clusters[0].workloads.find(({ name }) => name === 'late').pods[0].node.uid;
  google.monitoring.visible = ({ metric: { labels } }, time) =>
    time < NOW - 210 * MINUTE || !(labels.accelerator_id ?? labels.UUID).includes(late);
  const [early, whole] = await scan(NOW - 3 * HOUR);
  expect(early.ledger.unknown.hours - whole.ledger.unknown.hours).toBeCloseTo(1);
  google.monitoring.visible = () => true;
  await scan(NOW - 2 * HOUR);
  const fault = { when: 'container/accelerator/duty_cycle', status: 400, times: 1 };
  google.fault(fault);
  expect((await scan(NOW - HOUR))[0].gaps).toContainEqual(
    expect.objectContaining({ reason: expect.stringContaining('container metrics') }),
  );
  google.requests.length = 0;
  const [read, expected] = await scan(NOW);

  const ledgers = await Promise.all([live, everything].map(({ context }) => context.warehouse.select(LEDGER)));
  expect(ledgers[0].rows).toEqual(ledgers[1].rows);
  expect(substanceOf(read)).toEqual(substanceOf(expected));
  const subjectsOf = (rule: string) => read.findings.flatMap((one) => (one.rule === rule ? one.subject.name : []));
  expect(['idle-accelerator', 'stalled-workload'].map(subjectsOf)).toEqual([['forgotten'], ['hung']]);
  const asked = google.requests
    .map(({ query }) => query.get('filter') ?? '')
    .filter((text) => text.includes('pod_name'));
  expect(['brief', 'hung', 'train'].map((pod) => asked.join().includes(`"${pod}`))).toEqual([true, true, false]);
  const signals = await live.rows(`
    SELECT source, signal, COUNT(DISTINCT device) AS devices FROM metric_samples
    WHERE UNIX_SECONDS(seen_at) = ${NOW} AND device IN (SELECT device FROM ledger WHERE workload = 'train')
    GROUP BY 1, 2 ORDER BY 1, 2`);
  expect(signals).toEqual([
    { source: 'container', signal: 'duty', devices: 6 },
    { source: 'dcgm', signal: 'engine', devices: 1 },
  ]);
});

const uuidOf = (id: string): string =>
  `GPU-${createHash('md5')
    .update(id)
    .digest('hex')
    .replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-')}`;

test.each([
  ['random', uuidOf, 1],
  ['random, in shards', uuidOf, 2],
  ['alike at their ends', (id: string) => `${uuidOf(id).slice(0, -12)}000000000000`, 1],
])('more GPUs are left out than a filter can name, and no other, when their ids are %s', async (kind, idOf, shards) => {
  const fleet = emptyFleet(NOW, { period: 10 * MINUTE });
  const cluster = addCluster(fleet, 'acme', 'us-central1', 'main');
  const pool = addPool(cluster, 'a100', 'a2-highgpu-8g', BOTH);
  addWorkload(pool, { name: 'train', team: 'ml', units: 8, replicas: 40, ...loaded(80) });
  addWorkload(pool, { name: 'forgotten', team: 'ml', units: 8, replicas: 5, ...loaded(0) });
  const google = await serveFleet(fleet, NOW);
  onTestFinished(google.close);
  const series = JSON.stringify([...renderMonitoring(cluster, { from: NOW - HOUR, to: NOW })]);
  google.monitoring.add(JSON.parse(series.replace(/GPU-\d+-\d/g, idOf)));
  const sources = createLiveSources(clientContext(google.env, 'projects: [acme]', NOW));
  const scan = scanAt(NOW, HOUR);
  const [target] = (await sources.discover(scan)).clusters;

  const { rows, gaps } = await collect(sources, 'metrics', { ...target, shards }, scan);
  const devices = (wanted) => unique(rows('metric').flatMap((row) => (wanted(row) ? row.device : []))).length;
  const ofNodes = devices(({ source, signal }) => source === 'node' && signal === 'duty');
  const engines = devices(({ signal }) => signal === 'engine');
  expect(gaps).toEqual([]);
  expect([ofNodes, engines]).toEqual(kind.startsWith('random') ? [40, 40 + shards] : [360, 360]);
  expect(devices(({ signal, peak }) => signal === 'engine' && peak === 0)).toBe(40);
});

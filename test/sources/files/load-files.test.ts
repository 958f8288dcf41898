import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { DAY, HOUR } from '../../../schemas/time.ts';
import { readPaths, readSaved } from '../../support/files.ts';
import { saveFiles } from '../../support/folders.ts';
import {
  dcgmSeries,
  iso,
  minutely,
  monitoringSeries,
  NOON,
  prometheusReply,
  rawCluster,
  rawList,
  rawNode,
  rawObject,
  rawPod,
} from '../../support/raw-objects.ts';

const ML = 'acme/us-central1/ml';
const pool = (name, group = name) => ({
  name,
  config: { machineType: 'g2-standard-8' },
  instanceGroupUrls: [`zones/z/instanceGroupManagers/gke-${group}-grp`],
});
const names = (rows = []) => rows.map(({ name }) => name);
const SCRAPE = 'DCGM_FI_DEV_GPU_UTIL{UUID="GPU-0",Hostname="nvidia-dcgm-exporter-x"} 40\n';

describe('the window', () => {
  const samples = prometheusReply(dcgmSeries(minutely(NOON - 150, [1, 2, 3])));

  test.each([
    ['samples', { samples }, {}, { at: NOON - 30, from: NOON - 180, until: NOON }],
    ['samples and --window', { samples }, { window: HOUR }, { at: NOON - 30, from: NOON - 30 - HOUR, until: NOON }],
    [
      'old objects',
      { a: rawNode({ createdAt: NOON - 30 * DAY }), b: rawPod() },
      {},
      { at: NOON - 7200, from: NOON - 7200 - 7 * DAY },
    ],
    ['one object', { a: rawPod() }, {}, { at: NOON - 7200, from: NOON - 7200 - HOUR, until: NOON - 7200 }],
    [
      'outages',
      { a: `node,start,end\nn0,${iso(NOON - 30 * DAY)},${iso(NOON - DAY)}\n` },
      {},
      { at: NOON - DAY, from: NOON - 30 * DAY },
    ],
    ['a scrape with no time', { a: SCRAPE }, {}, { at: NOON, from: NOON - 60, until: NOON }],
  ])('follows %s', async (_, files, options, window) => expect(await readSaved(files, options)).toMatchObject(window));

  test('--at drops later samples', async () => {
    expect(await readSaved({ samples }, { at: NOON - 60 })).toMatchObject({
      until: NOON - 60,
      first: { metric: [{ samples: 2, peak: 2 }] },
    });
  });

  test.each([SCRAPE, prometheusReply(dcgmSeries([[NOON, 40]]))])(
    'one moment at --at, on the hour, is still seen',
    async (a) => {
      expect((await readSaved({ a }, { at: NOON, window: HOUR })).first.metric).toMatchObject([
        { hour: NOON - HOUR, peak: 40 },
      ]);
    },
  );

  test('samples that all miss it are a gap', async () => {
    expect((await readSaved({ samples }, { at: NOON + DAY, window: HOUR })).gaps).toEqual([
      expect.stringContaining('no valid sample from'),
    ]);
  });

  test('saved hourly means belong to the hours that they end', async () => {
    const read = await readSaved({
      a: {
        timeSeries: [
          monitoringSeries([
            [NOON - HOUR, 10],
            [NOON, 20],
          ]),
        ],
      },
    });
    expect(read).toMatchObject({ from: NOON - 2 * HOUR, at: NOON, until: NOON });
    expect(read.first.metric).toMatchObject([
      { hour: NOON - 2 * HOUR, total: 10, seconds: HOUR },
      { hour: NOON - HOUR, total: 20 },
    ]);
  });
});

describe('clusters', () => {
  test('files that name none join the one that is named, even in part', async () => {
    const dcgm = prometheusReply(dcgmSeries([[NOON, 1]], { cluster: 'ml' }));
    const { scopes } = await readSaved({ a: [rawCluster('ml', pool('gpu'))], b: rawList(rawNode(), rawPod()), dcgm });
    expect(Object.keys(scopes)).toEqual([ML]);
    expect(scopes[ML].complete).toEqual(['cluster', 'nodes', 'pods', 'series']);
  });

  test('among several, Nodes go by pool or group, and Pods by node or file', async () => {
    const { scopes, gaps } = await readSaved({
      clusters: [
        rawCluster('ml', pool('gpu', 'ml-1'), pool('big')),
        rawCluster('web', pool('gpu', 'web-1')),
        rawCluster('cpu'),
      ],
      nodes: rawList(
        rawNode({ name: 'a', gke: { 'gke-nodepool': 'big' } }),
        rawNode({ name: 'gke-web-1-x7k2', gke: { 'gke-nodepool': 'gpu' } }),
      ),
      pods: rawList(rawPod({ node: 'a' }), rawPod({ name: 'waits', node: null })),
    });
    expect(Object.keys(scopes)).toEqual([ML, 'acme/us-central1/web']);
    expect([names(scopes[ML].node), names(scopes[ML].pod)]).toEqual([['a'], ['p0', 'waits']]);
    expect(scopes['acme/us-central1/web'].complete).toEqual(['cluster', 'nodes']);
    expect(gaps).toEqual([]);
  });

  test('a Node that fits two is given to neither', async () => {
    const clusters = [rawCluster('ml', pool('gpu', 'a')), rawCluster('web', pool('gpu', 'b'))];
    const { scopes, gaps } = await readSaved({ clusters, nodes: rawNode({ gke: { 'gke-nodepool': 'gpu' } }) });
    expect(names(scopes['acme//'].node)).toEqual(['n0']);
    expect(gaps).toEqual([expect.stringContaining('several clusters')]);
  });

  test('instance groups count only where there are no Nodes', async () => {
    const files = {
      a: [rawCluster('ml', pool('gpu'))],
      b: [{ kind: 'compute#instanceGroupManager', name: 'gke-gpu-grp', targetSize: 2 }],
    };
    expect((await readSaved(files)).first).toMatchObject({
      group: [{ pool: 'gpu', size: 2 }],
      complete: ['cluster', 'groups'],
    });
    expect((await readSaved({ ...files, c: rawNode() })).first.group).toBeUndefined();
  });

  test("an exporter that gives its Pod as the host is put on that Pod's node", async () => {
    const objects = rawList(rawNode(), rawNode({ name: 'n1' }), rawPod({ name: 'nvidia-dcgm-exporter-x', node: 'n1' }));
    expect((await readSaved({ objects, SCRAPE })).first.metric).toMatchObject([{ node: 'n1' }]);
  });

  test("an aggregated reply is a project's, and counts once if given twice", async () => {
    const reservation = {
      kind: 'compute#reservation',
      name: 'r',
      status: 'READY',
      zone: 'projects/acme/zones/us-central1-a',
      specificReservation: { count: '2', instanceProperties: { machineType: 'a2-highgpu-1g' } },
    };
    const items = {
      'zones/us-central1-a': { reservations: [reservation] },
      'zones/b': { warning: { code: 'NO_RESULTS_ON_PAGE' } },
    };
    const { scopes } = await readSaved({ a: { kind: 'compute#reservationAggregatedList', items }, b: [reservation] });
    expect(scopes).toMatchObject({ acme: { reservation: [{ name: 'r' }], complete: ['reservations'] } });
  });
});

describe('what was not read in full', () => {
  const page = (from, rest = {}) => ({ timeSeries: [monitoringSeries(minutely(from, [5, 5]))], ...rest });

  test.each([[rawList()], [[]], [{}], [prometheusReply()], ['No resources found in ml namespace.\n']])(
    '%j proves nothing',
    async (pods) => {
      const { first, gaps } = await readSaved({ nodes: rawNode(), pods });
      expect(first.complete).toEqual(['nodes']);
      expect(gaps).toEqual([expect.stringMatching(/pods: it holds an empty list/)]);
    },
  );

  test('a first page of Pods is not the list of Pods', async () => {
    const pods = { ...rawList(rawPod()), metadata: { continue: 'next' } };
    expect(await readSaved({ pods })).toMatchObject({
      first: { complete: [] },
      gaps: [expect.stringContaining('next page')],
    });
    expect((await readSaved({ pods, reservations: [] })).first.complete).toEqual([]);
    expect(await readSaved({ pods, rest: rawList(rawPod({ name: 'p1' })) })).toMatchObject({
      first: { complete: ['pods'] },
      gaps: [],
    });
  });

  test.each([
    [{ nextPageToken: 'x' }, 'next page'],
    [{ unreachable: ['europe-west4'] }, 'left out europe-west4'],
    [{ executionErrors: [{ code: 4, message: 'Deadline exceeded' }] }, 'Deadline exceeded'],
  ])('%j is a gap', async (rest, reason) => {
    expect((await readSaved({ a: page(NOON, rest) })).gaps).toEqual([expect.stringContaining(reason)]);
  });

  test('missing zones and metrics of other things are gaps', async () => {
    const { gaps } = await readSaved({
      a: { clusters: [rawCluster('ml', pool('gpu'))], missingZones: ['us-east1-b'] },
      b: prometheusReply(dcgmSeries([[NOON, 1]], { __name__: 'up' })),
      c: rawList(rawObject('Ingress', 'web')),
    });
    expect(gaps).toEqual(
      ['left out us-east1-b', 'only up', 'only Ingress'].map((text) => expect.stringContaining(text)),
    );
  });

  test('a zone or a region that Compute Engine warns of was not read', async () => {
    const link = 'https://www.googleapis.com/compute/v1/projects/p';
    const region = (name, rest) => ({ kind: 'compute#region', name, selfLink: `${link}/regions/${name}`, ...rest });
    const reservation = {
      kind: 'compute#reservation',
      name: 'spare',
      zone: `${link}/zones/us-central1-a`,
      specificReservation: { count: '1', instanceProperties: { machineType: 'g2-standard-4' } },
    };
    const regions = [region('us-central1', { quotas: [{ metric: 'NVIDIA_L4_GPUS', limit: 8, usage: 1 }] })];
    const items = { 'zones/us-central1-a': { reservations: [reservation] } };
    expect(await readSaved({ regions, reservations: { items } })).toMatchObject({
      first: { complete: ['quotas', 'reservations'] },
      gaps: [],
    });
    const warning = { code: 'UNREACHABLE' };
    expect(
      await readSaved({
        regions: [...regions, region('us-east1', { quotaStatusWarning: warning })],
        reservations: { items: { ...items, 'zones/us-east1-b': { warning } } },
      }),
    ).toMatchObject({
      first: { complete: [] },
      gaps: ['no quotas for "us-east1"', 'left out zones/us-east1-b'].map((text) => expect.stringContaining(text)),
    });
  });

  test('pages of a series make one row, in any order of the paths', async () => {
    const folder = saveFiles({ a: page(NOON + 60, { nextPageToken: 'x' }), b: page(NOON), c: rawNode() });
    const paths = ['a', 'b', 'c'].map((name) => join(folder, name));
    const read = await readPaths(paths);
    expect(read).toMatchObject({ first: { metric: [{ samples: 3, seconds: 180 }] }, gaps: [] });
    expect(await readPaths([...paths.toReversed(), folder])).toEqual(read);
  });
});

test("a folder's hidden files, settings and database are passed over", async () => {
  const read = await readSaved({
    'deep/er/nodes': rawNode(),
    '.DS_Store': '?',
    'chipwatch.yaml': '?',
    'chipwatch.duckdb': '?',
    'a.duckdb.wal': '?',
  });
  expect(names(read.first.node)).toEqual(['n0']);
});

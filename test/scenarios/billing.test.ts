import { describe, expect, it, onTestFinished } from 'vitest';
import { columnsOf } from '../../schemas/columns.ts';
import { ExportRow } from '../../schemas/tables/billing.ts';
import { DAY, HOUR, parseTime } from '../../schemas/time.ts';
import { IN_MEMORY, openDatabase } from '../../shared/adapters/duckdb/database.ts';
import { storeExportRows } from '../../shared/billing/store-export.ts';
import { formatTime, hoursIn } from '../../shared/core/time.ts';
import { loadScanRemoval } from '../../shared/forget/load-scan-removal.ts';
import { loadScans } from '../../shared/forget/load-scans.ts';
import { applyRemoval } from '../../shared/forget/store.ts';
import { createBillingExport } from '../../shared/sources/live/billing.ts';
import { decoded, exportRow, randomExport, seeded } from '../support/billing.ts';
import { startLoopback } from '../support/loopback.ts';
import { createPipeline, findingsOf, pipelineOf } from '../support/pipeline.ts';
import { AT, hoursAgo, nodeSample, podSample, series, sourcesOf, worldOf } from '../support/samples.ts';

const HOURS = hoursIn({ from: hoursAgo(4), to: AT });
const SETTINGS = { scan: { backfill: '4h' } };
const fleet = (...names) =>
  worldOf({
    node: names.map((name) => nodeSample(name)),
    pod: names.map((name) => podSample('train', name)),
    series: names.map((name) => series(name, `train-${name}`, 0)),
  });
const read = (pipeline, rows) => storeExportRows(pipeline.context, [decoded(rows)]);
let scans = 0;
const scan = (pipeline, own = {}) =>
  pipeline.scan({ id: `scan-${scans++}`, at: AT + scans, window: 4 * HOUR + scans, ...own });
const BILLED = `SELECT node, state, ROUND(SUM(hours), 4) AS hours, ROUND(SUM(usd), 6) AS usd FROM ledger
  WHERE price_origin = 'billed' GROUP BY node, state HAVING SUM(usd) > 1e-9 ORDER BY node, state`;

it.each([1, 2])('equals the export, whether read whole, twice or in parts (seed %i)', async (seed) => {
  const { rows, usd, outsideUsd } = randomExport(seeded(seed), ['a', 'b', 'unseen'], HOURS);
  const whole = await pipelineOf(fleet('a', 'b'), SETTINGS);
  await read(whole, rows);
  const { invoice, totals, notes } = await scan(whole);
  expect(totals.billedUsd).toBeCloseTo(usd, 1.9);
  expect(invoice).toMatchObject({ billedUsd: expect.closeTo(usd, 4), outsideUsd: expect.closeTo(outsideUsd, 4) });
  expect(notes.join()).not.toContain('stored already');
  const ledger = await whole.rows(BILLED);
  await read(whole, rows);
  expect((await scan(whole, { reread: true })).notes.join()).not.toContain('stored already');
  expect(await whole.rows(BILLED)).toEqual(ledger);

  const parts = await pipelineOf(fleet('a', 'b'), SETTINGS);
  const isLate = ({ export_time }) => export_time > '2026-12-02';
  await read(
    parts,
    rows.filter((row) => !isLate(row)),
  );
  await scan(parts);
  await read(parts, rows.filter(isLate));
  expect((await scan(parts)).notes.join()).toContain('the cost of hours that were stored already');
  expect(await parts.rows(BILLED)).toEqual(ledger);
});

it("takes the rate last billed for later hours and findings, unless the price is the user's own", async () => {
  const rows = HOURS.slice(0, 2).map((hour) => exportRow('a', hour, 0.5));
  const own = [{ machineType: 'g2-standard-8', usdPerHour: 2 }];
  for (const [prices, rate, origin] of [
    [{}, 0.5, 'last_billed'],
    [{ own }, 2, 'own'],
  ]) {
    const pipeline = await pipelineOf(fleet('a'), { ...SETTINGS, prices });
    await read(pipeline, rows);
    const report = await pipeline.scan();
    expect(report.invoice).toMatchObject({ billedUsd: 1, unbilledUsd: 2 * rate, listUsd: 1.25 });
    expect(findingsOf(report, 'idle-accelerator')).toMatchObject([{ usdPerMonth: rate * 730, prices: [{ origin }] }]);
  }
});

it('does not use the export of another account', async () => {
  const pipeline = await pipelineOf(fleet('a'), SETTINGS);
  await read(pipeline, [exportRow('z', HOURS[0], 5, { project: 'other' })]);
  expect((await pipeline.scan()).gaps).toContainEqual({
    scope: 'billing export',
    reason: expect.stringContaining('another billing account'),
  });
  expect(await pipeline.rows('SELECT DISTINCT price_origin FROM ledger')).toEqual([{ price_origin: 'list' }]);
});

it('forgets saved rows with their scan, and matches again those that came from the table', async () => {
  const database = await openDatabase(IN_MEMORY);
  const pipeline = await createPipeline({ sources: sourcesOf(fleet('a')), settings: SETTINGS, database });
  onTestFinished(pipeline.close);
  const [{ context }, { transact }] = [pipeline, database];
  const origins = async () =>
    (await pipeline.rows('SELECT price_origin FROM ledger ORDER BY hour')).flatMap(Object.values);
  await scan(pipeline);
  await read(pipeline, [exportRow('a', HOURS[0], 0.5)]);
  await storeExportRows(context, [decoded([exportRow('a', HOURS[1], 500)])], AT + scans + 1);
  const wrong = await scan(pipeline);
  expect(wrong.invoice.billedUsd).toBe(500.5);

  const all = await loadScans(context.warehouse);
  await applyRemoval({ ...context, transact }, await loadScanRemoval(context.warehouse, all, all.at(-1)));
  expect(await origins()).not.toContain('billed');
  expect((await scan(pipeline)).invoice.billedUsd).toBe(0.5);
  expect((await origins()).slice(0, 2)).toEqual(['billed', 'last_billed']);
});

describe('the table', () => {
  const cellOf = (value, type) => ({ v: value === null ? null : String(type === 'TIMESTAMP' ? value * 1e6 : value) });

  /** A BigQuery that answers with a row a page, after one wait. */
  async function withTable(rows) {
    let left = [];
    const server = await startLoopback({
      errorBody: ({ message }) => ({ error: { message } }),
      answer({ path, method, body }) {
        if (path.includes('/tables/'))
          return { schema: { fields: [{ name: 'resource' }, { name: 'usage_start_time' }] }, timePartitioning: {} };
        if (method === 'POST') {
          const [from, to] = JSON.parse(body).queryParameters.map((one) => parseTime(one.parameterValue.value));
          left = decoded(rows).filter(({ exportedAt }) => exportedAt >= from && exportedAt < to);
          return { jobComplete: false, jobReference: { jobId: 'j', location: 'US' } };
        }
        const page = left
          .splice(0, 1)
          .map((row) => ({ f: columnsOf(ExportRow).map(({ key, type }) => cellOf(row[key], type)) }));
        return { jobComplete: true, rows: page, pageToken: left.length > 0 ? 'more' : undefined };
      },
    });
    onTestFinished(server.close);
    const pipeline = await pipelineOf(fleet('a'), {
      ...SETTINGS,
      billing: { table: 'fin.billing.export', backfill: '10d' },
    });
    const env = { CHIPWATCH_ENDPOINT_BIGQUERY: server.url, CHIPWATCH_ACCESS_TOKEN: 'token' };
    pipeline.context.billing = createBillingExport({ ...pipeline.context, env }, 'home');
    const readTable = () => pipeline.context.bus.publish('billing-due', { at: AT }).then(() => pipeline.drain());
    return { server, pipeline, readTable };
  }
  const billingGaps = ({ gaps }) => gaps.flatMap(({ scope, reason }) => (scope === 'billing export' ? reason : []));

  it('is read from where the last read stopped, under a cap', async () => {
    const { server, pipeline, readTable } = await withTable(HOURS.slice(0, 2).map((hour) => exportRow('a', hour, 0.5)));
    await readTable();
    await readTable();
    const report = await pipeline.scan();
    expect([report.invoice.billedUsd, billingGaps(report)]).toEqual([1, []]);
    const last = server.requests.findLast(({ method }) => method === 'POST');
    const { query, maximumBytesBilled, queryParameters } = JSON.parse(last.body);
    expect([last.path, maximumBytesBilled]).toEqual(['/bigquery/v2/projects/home/queries', String(100 * 2 ** 30)]);
    expect(query).toContain('_PARTITIONTIME BETWEEN');
    expect(parseTime(queryParameters[0].parameterValue.value)).toBe(HOURS[1] + 2 * HOUR);
  });

  it('keeps its last rates while it is denied, and says until when', async () => {
    const { server, pipeline, readTable } = await withTable([exportRow('a', HOURS[0], 0.5)]);
    await readTable();
    await scan(pipeline);
    server.fault({ when: '/tables/', status: 403, message: 'Access Denied' });
    await expect(readTable()).rejects.toThrow('Access Denied');
    const denied = await scan(pipeline);
    const until = formatTime(HOURS[0] + 2 * HOUR + 3 * DAY);
    expect(billingGaps(denied)).toEqual([
      expect.stringMatching(`^The rates last billed stand until ${until}.*Access Denied`),
    ]);
    expect(findingsOf(denied, 'idle-accelerator')).toMatchObject([{ prices: [{ origin: 'last_billed' }] }]);
  });

  it('is a gap while it is denied or stale', async () => {
    const { server, pipeline, readTable } = await withTable([exportRow('a', AT - 5 * DAY, 0.5)]);
    const lift = server.fault({ when: '/tables/', status: 403, message: 'Access Denied' });
    await expect(readTable()).rejects.toThrow('Access Denied');
    const denied = await scan(pipeline);
    expect([denied.invoice, billingGaps(denied)]).toEqual([null, [expect.stringContaining('Access Denied')]]);
    lift();
    await readTable();
    const stale = await scan(pipeline);
    expect(billingGaps(stale)).toEqual([expect.stringContaining('no new rows')]);
    expect(findingsOf(stale, 'idle-accelerator')).toMatchObject([{ prices: [{ origin: 'list' }] }]);
  });
});

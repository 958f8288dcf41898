import fc from 'fast-check';
import { expect, test } from 'vitest';
import { flag, real } from '../../schemas/columns.ts';
import { LedgerEntry, ledgerEntries, ledgerRevisions } from '../../schemas/tables/ledger.ts';
import { RollupAmounts, RollupKey } from '../../schemas/tables/rollups.ts';
import { DAY, HOUR } from '../../schemas/time.ts';
import { defaultSettings } from '../../shared/core/settings.ts';
import { loadClusterRemoval } from '../../shared/forget/load-cluster-removal.ts';
import { loadScanRemoval } from '../../shared/forget/load-scan-removal.ts';
import { applyRemoval } from '../../shared/forget/store.ts';
import { LedgerReader } from '../../shared/ledger/load-reader.ts';
import { storePackedDays } from '../../shared/ledger/packed/store.ts';
import { poolStretchesQuery, workloadStretchesQuery } from '../../shared/ledger/past/queries.ts';
import { encodeProfile } from '../../shared/ledger/profile.ts';
import { ledgerWithin, storedHoursQuery } from '../../shared/ledger/queries.ts';
import { hourKey, revisionOf } from '../../shared/ledger/revisions.ts';
import { rollupsWithin } from '../../shared/ledger/rollups/queries.ts';
import { storeMissingRollups } from '../../shared/ledger/rollups/store-missing.ts';
import { loadCurrent, storeDrafts } from '../../shared/ledger/store.ts';
import { showbackQuery, stateTotalsQuery } from '../../shared/report/queries.ts';
import { loadsQuery, measuresQuery } from '../../shared/sizing/queries.ts';
import { emptyDatabase } from '../support/database.ts';
import { entries } from '../support/reports.ts';

const MIDNIGHT = 20_500 * DAY;
const HOURS = [-3 * HOUR, -2 * HOUR, -HOUR, 0, HOUR].map((offset) => MIDNIGHT + offset);
const SCOPES = ['acme/us-central1/a', 'acme/us-central1/b'];
const ALL = { from: MIDNIGHT - 3 * HOUR, to: MIDNIGHT + 2 * HOUR };
const { thresholds } = defaultSettings();

const anEntry = fc.record({
  state: fc.constantFrom('busy', 'busy', 'idle', 'empty', 'unknown'),
  node: fc.constantFrom('n0', 'n1', null),
  usd: fc.constantFrom(2, Math.PI / 1e5, null),
  half: fc.constantFrom(0, 0, HOUR / 2 + 0.25),
  load: fc.constantFrom(10, 40, 90),
  team: fc.constantFrom('vision', 'vision', null),
  devices: fc.integer({ min: 1, max: 3 }),
});

function entriesOf(scope, hour, drawn) {
  return drawn.flatMap(({ state, half, load, team, devices, ...fields }) =>
    Array.from({ length: devices }, (_, device) => {
      const [entry] = entries(0, 1, { scope, state, ...fields, hour, startsAt: hour + half, endsAt: hour + HOUR });
      const mean = state === 'busy' ? load + device / 7 : entry.mean;
      const fives = Array.from({ length: 12 }, (_, five) => (five === device ? null : mean));
      const sampled = { measure: 'duty', mean, peak: mean, profile: encodeProfile({ means: fives, peaks: fives }) };
      return { ...entry, device: `GPU-${device}`, ...(entry.held && { team, memoryPeak: device || null, ...sampled }) };
    }),
  );
}

const place = { scope: fc.constantFrom(...SCOPES), hour: fc.constantFrom(...HOURS) };
const write = { ...place, drawn: fc.array(anEntry, { maxLength: 5 }) };
const aStep = fc.oneof(
  { weight: 6, arbitrary: fc.record({ does: fc.constant('write'), ...write }) },
  fc.record({ does: fc.constant('write as the release did'), ...write }),
  fc.record({ does: fc.constant('write'), ...write, crashAt: fc.integer({ min: 0, max: 3 }) }),
  fc.record({ does: fc.constant('write again'), ...place }),
  fc.record({ does: fc.constant('fill in'), crashAt: fc.integer({ min: 0, max: 4 }) }),
  fc.record({ does: fc.constant('forget a scan'), back: fc.integer({ min: 1, max: 3 }) }),
  { weight: 5, arbitrary: fc.record({ does: fc.constant('pack'), crashAt: fc.integer({ min: 0, max: 9 }) }) },
  { weight: 1, arbitrary: fc.record({ does: fc.constant('forget a cluster'), ...place }) },
);

/** Stores half of one append's rows, and then fails. */
function crashing(warehouse, crashAt = -1) {
  let appends = 0;
  return {
    ...warehouse,
    async append(table, rows) {
      if (appends++ !== crashAt) return warehouse.append(table, rows);
      await warehouse.append(table, rows.slice(0, rows.length >> 1));
      throw new Error('crash');
    },
  };
}

const readerOf = (warehouse) => LedgerReader.over({ warehouse, settings: defaultSettings() }, ALL);

const scanOf = (number) => ({
  id: `${number}`,
  at: ALL.to,
  from: ALL.from,
  startedAt: ALL.to + number,
  writeId: '',
  scopes: [],
});

async function take({ does, scope, hour, drawn, crashAt, back }, number, context) {
  const warehouse = crashing(context.warehouse, crashAt);
  if (does === 'fill in') return storeMissingRollups({ ...context, warehouse }, Number.POSITIVE_INFINITY);
  if (does === 'pack') {
    const { days } = await readerOf(warehouse);
    // The days before and after midnight are both closed by then. Few hours go in a query, so that there are several.
    return storePackedDays(
      { ...context, warehouse },
      days,
      { ...scanOf(number), until: MIDNIGHT + DAY * (number % 2) },
      4,
    );
  }
  if (does === 'forget a scan')
    return applyRemoval(context, await loadScanRemoval(warehouse, [], scanOf(number - back)));
  if (does === 'forget a cluster') return applyRemoval(context, await loadClusterRemoval(warehouse, [], scope));

  const current = (await loadCurrent(warehouse, await warehouse.query(storedHoursQuery(ALL)))).get(
    hourKey({ scope, hour }),
  );
  const before = { entries: current?.entries ?? [], until: hour + HOUR };
  const kept = drawn ? entriesOf(scope, hour, drawn) : structuredClone(before.entries).reverse();
  const standing = {
    complete: true,
    grade: 3,
    backfilled: number % 2 === 0,
    coveredUntil: hour + HOUR,
    missingHours: 0,
  };
  const draft = { scope, hour, standing, stored: current?.revision, before, kept, fresh: [] };
  if (does !== 'write as the release did') return storeDrafts(warehouse, [draft], scanOf(number));
  const writeId = `f${number}`;
  await warehouse.append(
    ledgerEntries,
    kept.map((entry) => ({ ...entry, writeId })),
  );
  await warehouse.append(ledgerRevisions, [revisionOf(draft, { writeId, rollupId: null }, scanOf(number))]);
}

async function open() {
  const { warehouse, state, close } = await emptyDatabase();
  const transact = async ({ statements, parameters }) => {
    for (const sql of statements.filter((one) => /^DELETE FROM (ledger|rollup)/.test(one)))
      await warehouse.change({ sql, parameters });
  };
  Object.assign(warehouse, { billsBytes: true });
  return { context: { warehouse, state, transact, clock: { now: () => ALL.to }, settings: defaultSettings() }, close };
}

const comparable = (rows) =>
  rows.map((row) => JSON.stringify(row, (_, value) => (typeof value === 'number' ? +value.toFixed(6) : value))).sort();

const KEYS = 'scope, project, cluster, pool, namespace, workload_kind, workload, team, user, model, consumption, state';
const UNPRICED = 'SUM(IF(usd IS NULL, hours, 0))';
const FROM_ENTRIES = {
  'SELECT * FROM ledger_daily': `SELECT DATE(hour), ${KEYS}, SUM(hours), SUM(usd), ${UNPRICED} FROM ledger GROUP BY ALL`,
  'SELECT day, scope, hours, unknown_hours, unpriced_hours, backfilled_hours FROM coverage': `
    SELECT DATE(hour), scope, SUM(hours), SUM(IF(state = 'unknown', hours, 0)), ${UNPRICED}, SUM(IF(backfilled, hours, 0))
    FROM ledger GROUP BY ALL`,
  'SELECT day, SUM(hours), IFNULL(SUM(usd), 0) FROM chargeback GROUP BY ALL':
    'SELECT DATE(hour), SUM(hours), IFNULL(SUM(usd), 0) FROM ledger GROUP BY ALL',
};

async function expectSameViews(warehouse, views = Object.keys(FROM_ENTRIES)) {
  const rowsOf = async (sql) => comparable((await warehouse.select(sql)).rows);
  for (const sql of views) expect(await rowsOf(sql)).toEqual(await rowsOf(FROM_ENTRIES[sql]));
}

/** The product's queries of rollups, each against itself with the entries in their place. */
async function expectSameAnswers(warehouse) {
  const cut = { span: { from: ALL.from + 1000, to: ALL.to - 1000 }, scopes: null, filters: {} };
  const holders = SCOPES.map((scope) => [scope, 'research', 'Deployment', 'lab'].join('\0'));
  const queries = [
    stateTotalsQuery(cut),
    showbackQuery(cut, ['day', 'team'], 'use'),
    workloadStretchesQuery(ALL, SCOPES, thresholds),
    poolStretchesQuery(ALL, SCOPES),
    poolStretchesQuery(ALL, SCOPES.slice(1)),
    measuresQuery(ALL, SCOPES, thresholds),
    loadsQuery(ALL, SCOPES, holders),
  ];
  const trusting = await readerOf(warehouse);
  for (const query of queries) {
    const scopes = query.parameters.scopes ? SCOPES : null;
    const ofEntries = `SELECT *, mean AS top_mean, SUBSTR(profile, 25) AS peaks FROM (${ledgerWithin(ALL, scopes).sql})`;
    const sql = query.sql.replace(rollupsWithin(ALL, scopes).sql, ofEntries);
    expect(sql).not.toContain('ledger_rollups');
    expect(comparable(await trusting.query(query))).toEqual(comparable(await warehouse.query({ ...query, sql })));
  }
}

/** Entries and rollups, to their last digits. Resolves to how many of the queries read packed days. */
async function expectSameEntries(warehouse) {
  const sent = [];
  const reader = await readerOf({ ...warehouse, query: (one) => sent.push(one) && warehouse.query(one) });
  const row = LedgerEntry.extend({ backfilled: flag(), part: real() });
  const exactly = (rows) => rows.map((one) => JSON.stringify(one)).sort();
  for (const query of [
    { ...ledgerWithin(ALL, null), row },
    {
      ...rollupsWithin(ALL, SCOPES),
      row: RollupKey.extend({ ...RollupAmounts.shape, backfilled: flag(), part: real() }),
    },
    { ...ledgerWithin({ from: ALL.from + 5000, to: ALL.to - 1000 }, SCOPES.slice(1)), row },
  ])
    expect(exactly(await reader.query(query))).toEqual(exactly(await warehouse.query(query)));
  return sent.filter(({ parameters }) => parameters.packed_from).length;
}

test('rollups and packed days equal the hourly ledger after any revisions, crashes and forgetting', async () => {
  let packedReads = 0;
  await fc.assert(
    fc.asyncProperty(fc.array(aStep, { minLength: 16, maxLength: 22 }), async (steps) => {
      const { context, close } = await open();
      try {
        for (const [number, step] of steps.entries()) {
          await take(step, number, context).catch((error) => expect(error.message).toBe('crash'));
          await expectSameViews(context.warehouse, ['SELECT * FROM ledger_daily']);
          packedReads += await expectSameEntries(context.warehouse);
        }
        await expectSameViews(context.warehouse);
        await expectSameAnswers(context.warehouse);
        const lost = `SELECT (SELECT SUM(hours) FROM (${storedHoursQuery(ALL).sql.replace(/hour >= .*/, 'TRUE')})) - SUM(hours) FROM ledger`;
        expect((await context.warehouse.select(lost)).rows[0][0] ?? 0).toBe(0);
      } finally {
        await close();
      }
    }),
    { seed: 19, numRuns: 5, endOnFailure: true },
  );
  expect(packedReads).toBeGreaterThan(20);
});

const BUSY = { scope: SCOPES[0], hour: MIDNIGHT, drawn: [{ state: 'busy', usd: 2, half: 0, load: 80, devices: 8 }] };

async function rowCounts({ warehouse }) {
  const tables = ['ledger_entries', 'ledger_rollups', 'rollup_keys', 'ledger'];
  return (await warehouse.select(`SELECT ${tables.map((name) => `(SELECT COUNT(*) FROM ${name})`)}`)).rows[0];
}

test('an hour that is found unchanged is not stored again, and its rows go with the last scan that names them', async () => {
  const { context, close } = await open();
  await take({ does: 'write', ...BUSY }, 0, context);
  await take({ does: 'write', ...BUSY }, 1, context);
  expect(await rowCounts(context)).toEqual([8, 2, 1, 8]);
  await take({ does: 'forget a scan', back: 2 }, 2, context);
  expect(await rowCounts(context)).toEqual([8, 2, 1, 8]);
  await take({ does: 'forget a scan', back: 2 }, 3, context);
  expect(await rowCounts(context)).toEqual([0, 0, 0, 0]);
  await close();
});

test("the release's hours are given rollups, after which its entries are not read", async () => {
  const { context, close } = await open();
  const sent = [];
  const warehouse = { query: (query) => sent.push(query.sql) && context.warehouse.query(query) };
  async function ask() {
    const [{ usd }] = await (await readerOf(warehouse)).query(
      stateTotalsQuery({ span: ALL, scopes: null, filters: {} }),
    );
    return { usd, readsEntries: sent.at(-1).includes('ledger_entries') };
  }
  await take({ does: 'write as the release did', ...BUSY }, 0, context);
  expect(await ask()).toEqual({ usd: 16, readsEntries: true });
  await take({ does: 'fill in' }, 1, context);
  expect(await ask()).toEqual({ usd: 16, readsEntries: false });
  await close();
});

test('a closed day is packed once, again when it changes, and goes with a scan that is forgotten', async () => {
  const { context, close } = await open();
  const packed = async () =>
    (await context.warehouse.select("SELECT listed, hour, mean, usd FROM ledger_packed WHERE device = 'GPU-0'")).rows;
  for (const [number, hour] of HOURS.slice(0, 3).entries())
    await take({ does: 'write', ...BUSY, hour }, 2 * number, context);
  await take({ does: 'pack' }, 4, context);
  expect(await packed()).toEqual([]);
  await take({ does: 'pack' }, 5, context);
  await take({ does: 'pack' }, 6, context);
  expect(await packed()).toEqual([[3, '20', '80.0', '2.0']]);
  expect(await expectSameEntries(context.warehouse)).toBe(2);

  await take({ does: 'write', ...BUSY, hour: HOURS[1], drawn: [{ ...BUSY.drawn[0], usd: null }] }, 8, context);
  expect(await expectSameEntries(context.warehouse)).toBe(0);
  await take({ does: 'pack' }, 9, context);
  expect(await packed()).toContainEqual([3, '20', '80.0', '2.0  2.0']);
  expect(await expectSameEntries(context.warehouse)).toBe(2);
  await take({ does: 'forget a scan', back: 2 }, 10, context);
  expect(await packed()).toEqual([]);
  await close();
});

// Runs the demo's scans and the commands on the loopback BigQuery, and holds every statement that they sent to ZetaSQL.

import { readdirSync, readFileSync } from 'node:fs';
import { afterAll, describe, expect, it } from 'vitest';
import { z } from 'zod';
import { scanDemoFleet } from '../../cli/demo-scans.ts';
import { ROUTES } from '../../functions/routes.ts';
import { text } from '../../schemas/columns.ts';
import { TABLES } from '../../schemas/tables/index.ts';
import { DAY, HOUR, parseTime } from '../../schemas/time.ts';
import { PLACEHOLDERS, viewDefinition } from '../../shared/adapters/gcp/bigquery/definitions.ts';
import { openDataset } from '../../shared/adapters/gcp/dataset.ts';
import { VIEWS } from '../../shared/adapters/views.ts';
import { exportedProjectsQuery, readHoursQuery } from '../../shared/billing/queries.ts';
import { storeExportRows } from '../../shared/billing/store-export.ts';
import { storeBilledHours } from '../../shared/billing/store-ledger.ts';
import { pastReservationsQuery, pastUseQuery } from '../../shared/capacity/queries.ts';
import { systemClock } from '../../shared/core/clock.ts';
import { compareText, groupBy } from '../../shared/core/lists.ts';
import { defaultSettings } from '../../shared/core/settings.ts';
import { deviceWorkQuery } from '../../shared/disruption/activity-queries.ts';
import { staysQuery } from '../../shared/disruption/queries.ts';
import { lastStatesQuery } from '../../shared/findings/queries.ts';
import { hourlyCostsQuery, poolWorkloadsQuery } from '../../shared/findings/savings/queries.ts';
import { baseNamesQuery } from '../../shared/ledger/past/queries.ts';
import { occupancyQuery, revisedQuery, sampledNodesQuery, tracesQuery } from '../../shared/ledger/queries.ts';
import { workloadNamesQuery } from '../../shared/report/explain/queries.ts';
import { groupAmountsQuery } from '../../shared/report/queries.ts';
import { decoded, exportRow } from '../support/billing.ts';
import { readParameter } from '../support/cloud/bigquery-engine.ts';
import { DATASET_ID, startCloud } from '../support/cloud/index.ts';
import { startZetaSql, ZETA_TABLES } from '../support/cloud/zetasql.ts';
import { chipwatch } from '../support/command.ts';

const [cloud, zeta] = await Promise.all([startCloud(), startZetaSql()]);
afterAll(() => Promise.all([cloud.close(), zeta.close()]));

/** Statements that the demo's fleet may give no occasion for. Add a new one here if the last test says it was not run. */
async function rareQueries(warehouse, span) {
  const all = async (column, table) =>
    (await warehouse.select(`SELECT DISTINCT ${column} FROM ${table} WHERE ${column} IS NOT NULL`)).rows.flat();
  return [
    lastStatesQuery({ ids: await all('finding_id', 'finding_states'), advancedOnly: true }, span),
    poolWorkloadsQuery(span, await all('pool', 'ledger')),
    hourlyCostsQuery(span, { workloads: ['train'], pools: (await all('pool', 'ledger')).slice(0, 1) }),
    staysQuery(span, await all('scope', 'ledger'), await all('node', 'ledger')),
    deviceWorkQuery(
      { from: span.to - HOUR, to: span.to },
      { scopes: await all('scope', 'ledger'), nodes: (await all('node', 'ledger')).slice(0, 3), devices: ['GPU-0'] },
      defaultSettings(),
    ),
    groupAmountsQuery({ span, scopes: null, filters: {} }, ['label:team']),
    occupancyQuery(span, await all('model', 'ledger')),
    sampledNodesQuery(span, await all('node', 'ledger'), await all('write_id', 'metric_samples')),
    tracesQuery((await all('scope', 'pool_samples'))[0], { from: span.to - HOUR, to: span.to }),
    baseNamesQuery(span),
    readHoursQuery,
    exportedProjectsQuery,
    revisedQuery({ startedAt: span.to }, span.from),
    workloadNamesQuery(span, (await all('scope', 'pool_samples'))[0], ''),
    pastUseQuery(span, span.to - DAY, await all('scope', 'reads')),
    pastReservationsQuery(span, await all('scope', 'reads')),
  ];
}

async function scanAndRunCommands() {
  const log = { info() {}, warn() {}, error() {} };
  const channels = { receivers: new Map([['default', { slack: { channel: 'alerts' } }]]), send: async () => {} };
  const dataset = await openDataset(DATASET_ID, cloud.env);
  await scanDemoFleet(ROUTES, { ...dataset, channels, settings: defaultSettings(), clock: systemClock, log });

  async function run(line) {
    const { code, stdout, stderr } = await chipwatch([...line.split(' '), '--dataset', DATASET_ID], cloud.env);
    if (code !== 0) throw new Error(`chipwatch ${line} exited ${code}: ${stderr}`);
    return stdout;
  }
  const { findings, resolved, window } = JSON.parse(await run('report --format json'));
  const lines = [
    'report --format html',
    'report --compare --scans 1',
    `report --to ${window.end.replace('T00', 'T05')} --window 2d --team ${findings.find(({ team }) => team).team} --by day,pool`,
    `explain ${findings[0].id}`,
    `snooze ${resolved[0].id} --for 1d --reason test --by test`,
    'report --trend --window 1d',
    'report --by week,month,invoice_month,team',
    'restate --dry-run --window 1h',
    'alerts log',
    'alerts preview',
  ];
  for (const line of lines) await run(line);

  // Without --yes, these only ask what would go.
  const [[cluster]] = (await cloud.bigquery.stored.select("SELECT MIN(cluster) FROM ledger WHERE cluster != ''")).rows;
  for (const what of [
    ['--scan', 'last'],
    ['--cluster', cluster],
  ]) {
    const { stdout } = await chipwatch(['forget', ...what, '--dataset', DATASET_ID], cloud.env);
    expect(stdout).toContain('from the ledger');
  }

  const span = { from: parseTime(window.start), to: parseTime(window.end) };
  const billing = { ...dataset, settings: defaultSettings(), clock: systemClock, log };
  await storeExportRows(billing, [decoded([exportRow('unseen', span.to - HOUR, 2)])]);
  const scan = { id: 'billing', at: span.to, from: span.from, until: span.to, startedAt: span.to + 1 };
  const written = { target: { scope: '//' }, from: span.to - HOUR, to: span.to };
  await storeBilledHours(billing, { scan, collections: [written] }, Number.POSITIVE_INFINITY);
  await run('report --format json');
  for (const query of await rareQueries(cloud.bigquery.stored, span)) await dataset.warehouse.query(query);
}

const squeeze = (sql) => sql.replace(/\s+/g, ' ').trim();

/** Rows of cells from DuckDB. The adapter takes no notice of a column's type unless it is JSON. */
async function onDuckDb(statement, width) {
  const row = z.object(Object.fromEntries(Array.from({ length: width }, (_, index) => [`c${index}`, text()])));
  return (await cloud.bigquery.stored.query({ parameters: {}, ...statement, row })).map(Object.values);
}

/** ZetaSQL's evaluator joins by nested loops, so both engines get only the two hours around every third midnight. */
async function thinnedTables() {
  const [[last]] = await onDuckDb({ sql: 'SELECT MAX(scan_at) FROM scans' }, 1);
  const kept = `(${last} - UNIX_SECONDS(hour)) % ${3 * DAY} IN (0, ${HOUR})`;
  for (const { name } of TABLES.filter(({ partitionBy }) => partitionBy === 'hour')) {
    await onDuckDb({ sql: `DELETE FROM ${name} WHERE NOT ${kept}` }, 1);
  }
  await onDuckDb({ sql: 'DELETE FROM ledger_packed WHERE rowid % 48 > 0' }, 1);
  await onDuckDb({ sql: 'DELETE FROM rollup_keys WHERE key_id NOT IN (SELECT key_id FROM ledger_rollups)' }, 1);
  const withRows = async (table) => ({
    ...table,
    rows: await onDuckDb({ sql: `SELECT * FROM ${table.name}` }, table.column.length),
  });
  return Promise.all(ZETA_TABLES.map(withRows));
}

await scanAndRunCommands();
const tables = await thinnedTables();
const sent = cloud.bigquery.callsTo('jobs.query').map(({ body }) => {
  const { query, queryParameters } = JSON.parse(body);
  return { sql: query, parameters: Object.fromEntries(queryParameters.map(readParameter)) };
});

/** Sums in another order differ in their last digits. Scaling by π keeps round amounts off the rounding boundaries. */
const roughly = (value) => (Math.abs(value) < 1e-9 ? 0 : Number((value * Math.PI).toPrecision(9)) / Math.PI);

/** The engines write the numbers of a packed list differently, and must read back the same ones. */
const exactly = (cell) =>
  typeof cell === 'string' && /^[\d .e+-]+$/.test(cell)
    ? cell.split(' ').map((one) => one && String(Number(one)))
    : cell;

function comparable(rows, columns) {
  const cellOf = (cell, index) =>
    cell !== null && columns[index].type.typeKind === 'TYPE_DOUBLE' ? roughly(cell) : exactly(cell);
  return rows.map((cells) => JSON.stringify(cells.map(cellOf))).sort(compareText);
}

const answered = [];

/** Of the times that one text was sent, the last that gives rows is compared. */
async function expectSameRows(uses) {
  const columns = await zeta.analyze(uses[0], { table: ZETA_TABLES });
  let [statement, rows] = [uses[0], []];
  for (const use of uses.toReversed())
    if (rows.length === 0) [statement, rows] = [use, await onDuckDb(use, columns.length)];
  const read = tables.filter(({ name }) => statement.sql.includes(name));
  expect(comparable(await zeta.evaluate(statement, read), columns)).toEqual(comparable(rows, columns));
  if (rows.length > 0) answered.push(squeeze(statement.sql));
}

describe.each(VIEWS)('the view $name', (view) => {
  const { sql } = viewDefinition(view, VIEWS, TABLES);

  it('is valid as it is deployed, where no table is found by its bare name', async () => {
    const dataset = { name: PLACEHOLDERS.dataset, table: ZETA_TABLES };
    const columns = await zeta.analyze({ sql }, { catalog: [{ name: PLACEHOLDERS.project, catalog: [dataset] }] });
    const local = await cloud.bigquery.stored.select(`SELECT * FROM ${view.name} LIMIT 0`);
    expect(columns.map(({ name }) => name)).toEqual(local.columns.map(({ name }) => name));
  });

  it('has the same rows on both engines', () =>
    expectSameRows([{ sql: sql.replaceAll(`\`${PLACEHOLDERS.project}\`.\`${PLACEHOLDERS.dataset}\`.`, '') }]));
});

it.each([...groupBy(sent, ({ sql }) => squeeze(sql))].map(([sql, uses]) => [sql.slice(0, 90), uses]))(
  'gives the same rows on both engines for %s',
  (_, uses) => expectSameRows(uses),
);

/** For each SELECT in a file, the text up to the end of its line or the next interpolation, and the same for each FROM. */
const fragmentsIn = (source) =>
  [...source.replace(/\/\*.*?\*\/|\/\/[^\n]*/gs, '').matchAll(/\b(?:SELECT|FROM) (?:(?!\$\{)[^`'\n])+/g)].map(([sql]) =>
    squeeze(sql),
  );

// The billing export's query has a test of its own.
const files = readdirSync('shared', { recursive: true })
  .filter((name) => /^(?!adapters|billing.export).*(queries|views)\.ts$|^core\/sql\/./.test(name))
  .map((name) => ({ name, fragments: fragmentsIn(readFileSync(`shared/${name}`, 'utf8')) }))
  .filter(({ fragments }) => fragments.length > 0);

it.each(files)('has run all the SQL in $name, and got rows from it', ({ fragments }) => {
  const all = [...sent, ...VIEWS].map(({ sql }) => squeeze(sql));
  // In a union of several queries, each one's parameters have a prefix.
  const isIn = (statements) => (fragment) => statements.some((sql) => sql.replace(/@q\d+_/g, '@').includes(fragment));
  expect(fragments.filter((fragment) => !isIn(all)(fragment))).toEqual([]);
  expect(fragments.some(isIn(answered))).toBe(true);
});

it('refuses SQL that only DuckDB takes', async () => {
  const analysis = zeta.analyze({ sql: 'SELECT usd::DOUBLE FROM ledger_entries' }, { table: ZETA_TABLES });
  await expect(analysis).rejects.toThrow('Syntax error');
});

import { existsSync } from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import { newScan, runScan } from '../cli/bus.ts';
import { ROUTES } from '../functions/routes.ts';
import type { Table } from '../schemas/columns.ts';
import { TABLES } from '../schemas/tables/index.ts';
import { DAY, HOUR } from '../schemas/time.ts';
import { openDatabase } from '../shared/adapters/duckdb/database.ts';
import { clockFrom } from '../shared/core/clock.ts';
import { parseSettings } from '../shared/rules/parse-settings.ts';
import { benchModule, THIS_BUILD } from './builds.ts';
import { collectedSources } from './collected.ts';
import { mixedFleet } from './fleets.ts';
import { inNewProcess, NOW, silent } from './measure.ts';

export interface History {
  accelerators: number;
  /** How many of its Pods are model servers. */
  replicas?: number;
  days: number;
  /** For how many of the days to keep the tables of BULKY, of which a scan without incidents reads only the last hours. */
  bulkyDays: number;
}

const BULKY = ['metric_samples', 'serving_samples', 'pod_samples', 'workload_samples'];
const MOVED = /^(hour|day|starts_at|ends_at|last_work_at|covered_until|seen_at|scan_at|scan_started_at|ledger_until)$/;
const ROWS_PER_INSERT = 2_000_000;

/** A column of the rows that the scan `n` hours earlier would have left. */
function copyOf({ name }: Table['columns'][number]): string {
  const mark = "printf('%08x', n)";
  if (MOVED.test(name)) return `"${name}" - to_hours(n)`;
  if (name === 'write_id') return `IF(write_id LIKE 'z%', 'z', '') || ${mark} || substr(write_id, 9)`;
  if (name === 'scan_id') return `${mark} || substr(${name}, 9)`;
  if (name === 'writes') return `regexp_replace(writes, '"writeId":"[0-9a-f]{8}', '"writeId":"' || ${mark}, 'g')`;
  return `"${name}"`;
}

/** Repeats what the one scan in a database stored, for each earlier hour, oldest first. */
async function repeatScan(path: string, { days, bulkyDays }: History): Promise<void> {
  const instance = await DuckDBInstance.create(path);
  const connection = await instance.connect();
  await connection.run("SET TimeZone = 'UTC'");
  for (const { name, columns, partitionBy } of TABLES) {
    const hours = ((BULKY.includes(name) ? bulkyDays : days) * DAY) / HOUR;
    // The scan's last hour is written again by the next one, and this revision of it is then cleared away.
    const settled = ['ledger_entries', 'ledger_rollups', 'serving_hours'].includes(name)
      ? `WHERE hour < to_timestamp(${NOW - HOUR})`
      : '';
    await connection.run(`
      CREATE OR REPLACE TEMP TABLE whole AS FROM ${name};
      CREATE OR REPLACE TEMP TABLE original AS FROM whole ${settled};
      DROP TABLE ${name};
      CREATE TABLE ${name} AS FROM whole LIMIT 0`);
    const rows = Number((await connection.runAndReadAll('SELECT COUNT(*) FROM original')).value(0, 0));
    const step = Math.ceil(ROWS_PER_INSERT / rows);
    for (let oldest = hours; rows > 0 && oldest > 0; oldest -= step) {
      const copies = Array.from({ length: Math.min(step, oldest) }, (_, index) => oldest - index);
      const select = columns.map(copyOf).join(', ');
      // A long list of unions plans slowly, and few rows sort quickly.
      await connection.run(
        copies.length > 100
          ? `INSERT INTO ${name} SELECT ${select} FROM original, UNNEST([${copies}]) AS hours(n) ORDER BY n DESC`
          : `INSERT INTO ${name} ${copies.map((n) => `SELECT ${select} FROM (SELECT *, ${n} AS n FROM original)`).join(' UNION ALL ')}`,
      );
    }
    if (partitionBy === 'day') await connection.run(`DELETE FROM ${name} WHERE day != date_trunc('day', day)`);
    await connection.run(`INSERT INTO ${name} FROM whole`);
  }
  connection.closeSync();
  instance.closeSync();
}

export async function seed({ path, history }: { path: string; history: History }): Promise<void> {
  const database = await openDatabase(path);
  const settings = parseSettings('scan: { backfill: 2h }', 'the benchmark');
  const context = {
    ...database,
    settings,
    sources: collectedSources(mixedFleet(history.accelerators, history.replicas), settings),
    clock: clockFrom(NOW),
    log: silent,
  };
  await runScan(ROUTES, context, newScan({ at: NOW, from: NOW - 2 * HOUR, until: NOW }, NOW), false);
  await database.close();
  await repeatScan(path, history);
}

/** The path of a database with a history of hourly scans, which is made unless it is there, by this build or by another's benchmark. */
export async function seeded(folder: string, history: History, build = THIS_BUILD): Promise<string> {
  const kind = `${history.replicas ? '-serving' : ''}${build === THIS_BUILD ? '' : '-before'}`;
  const path = join(folder, `${history.accelerators}-for-${history.days}-days${kind}.duckdb`);
  if (existsSync(path)) return path;
  const unfinished = `${path}.new`;
  await Promise.all([unfinished, `${unfinished}.wal`].map((file) => rm(file, { force: true })));
  await inNewProcess(benchModule(build, 'seed'), seed, { path: unfinished, history });
  await rename(unfinished, path);
  return path;
}

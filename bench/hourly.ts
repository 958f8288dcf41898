import assert from 'node:assert/strict';
import { newScan, runScan } from '../cli/bus.ts';
import { tuneEngine } from '../cli/engine.ts';
import { buildPage } from '../cli/page.ts';
import { ROUTES } from '../functions/routes.ts';
import type { Report } from '../schemas/report.ts';
import type { Scan } from '../schemas/scan.ts';
import { retentionOf } from '../schemas/settings/retention.ts';
import { DAY, HOUR } from '../schemas/time.ts';
import { openDatabase } from '../shared/adapters/duckdb/database.ts';
import { clockFrom } from '../shared/core/clock.ts';
import type { Warehouse } from '../shared/core/ports.ts';
import { defaultSettings } from '../shared/core/settings.ts';
import { lastScanQuery } from '../shared/findings/queries.ts';
import { loadScanReport } from '../shared/report/load.ts';
import { benchModule, releaseBuild, THIS_BUILD } from './builds.ts';
import { collectedSources } from './collected.ts';
import { mixedFleet } from './fleets.ts';
import { type Figure, inNewProcess, median, NOW, type Options, peakMegabytes, silent, timed } from './measure.ts';
import { type History, seeded } from './seed.ts';

const settings = defaultSettings();

export const monthOf = (accelerators: number): History => ({ accelerators, days: 30, bulkyDays: 1 });

/** The scan that is due an hour after the last that is stored. */
export async function nextScan(warehouse: Warehouse, window = settings.scan.window): Promise<Scan> {
  const [last] = await warehouse.query(lastScanQuery(null));
  const at = (last?.scanAt ?? NOW) + HOUR;
  return newScan({ at, from: at - window, until: at }, at);
}

export function checkReport({ ledger, gaps, findings }: Report, accelerators: number, window: number): void {
  assert.deepEqual(gaps, []);
  assert.equal(ledger.total.hours, (accelerators * window) / HOUR);
  assert.equal(ledger.unknown.hours, 0);
  assert.ok(findings.some(({ rule }) => rule === 'idle-accelerator'));
}

interface Run {
  path: string;
  accelerators: number;
  replicas?: number;
  /** The days of an HTML page to make afterwards. */
  pageDays?: number;
}

/** What `chipwatch scan` does once its sources are known: from opening the database to closing it. */
export async function hourlyScan({ path, accelerators, replicas = 0, pageDays }: Run) {
  tuneEngine();
  const sources = collectedSources(mixedFleet(accelerators, replicas), settings);
  const window = pageDays ? pageDays * DAY : settings.scan.window;
  const { seconds, result: pageBytes } = await timed(async () => {
    const database = await openDatabase(path);
    const scan = await nextScan(database.warehouse, window);
    const context = { ...database, settings, sources, clock: clockFrom(scan.at), log: silent };
    const report = await loadScanReport(context, await runScan(ROUTES, context, scan, false));
    checkReport(report, accelerators, window);
    assert.equal(
      report.serving.filter(({ requests }) => Math.abs((requests ?? 0) / window - 1) < 0.01).length,
      replicas,
    );
    const page = pageDays ? await buildPage(context, report) : '';
    await database.expire(retentionOf(settings.retention), scan, true);
    await database.close();
    return Buffer.byteLength(page);
  });
  return { seconds, pageBytes, megabytes: peakMegabytes() };
}

interface Side extends History {
  build?: string;
}

/** Scans some histories in turn, each time in a new process. Gives the median seconds and the peak memory of each. */
async function compare<const Sides extends Side[]>(folder: string, rounds: number, given: Sides) {
  // Seeding is not timed, and much of it keeps only one core busy.
  const sides = await Promise.all(
    given.map(async ({ build = THIS_BUILD, ...history }) => ({
      build,
      run: {
        path: await seeded(folder, history, build),
        accelerators: history.accelerators,
        replicas: history.replicas,
      },
      times: [] as number[],
      megabytes: 0,
    })),
  );
  for (let turn = 0; turn < rounds; turn++) {
    for (const side of sides) {
      const { seconds, megabytes } = await inNewProcess(benchModule(side.build, 'hourly'), hourlyScan, side.run);
      side.times.push(seconds);
      side.megabytes = Math.max(side.megabytes, megabytes);
    }
  }
  return sides.map(({ times, megabytes }) => ({ seconds: median(times), megabytes })) as {
    [Index in keyof Sides]: { seconds: number; megabytes: number };
  };
}

/** `page` checks the answers of the same scan, so `quick` need not, here or in the two rows that follow. */
export async function scale(options: Options): Promise<Figure[]> {
  const { quick, folder } = options;
  if (quick) return [];
  const [tenth, whole] = [10_000, 100_000];
  // The release reads no more than a week, and a month would take four times as long to seed.
  const release = { ...monthOf(whole), days: 7, build: await releaseBuild(options) };
  const [small, before, now] = await compare(folder, 1, [monthOf(tenth), release, monthOf(whole)]);
  return [
    { what: `an hourly scan of ${tenth} accelerators`, value: small.seconds, unit: 's' },
    { what: `of ${whole}`, value: now.seconds, unit: 's' },
    { what: 'ratio', value: now.seconds / small.seconds, unit: 'x', atMost: 11 },
    { what: 'peak memory', value: now.megabytes, unit: 'MB', atMost: 2000 },
    { what: `of ${whole}, last release`, value: before.seconds, unit: 's' },
    { what: 'faster', value: before.seconds / now.seconds, unit: 'x', atLeast: 2 },
  ];
}

export async function history({ quick, folder }: Options): Promise<Figure[]> {
  if (quick) return [];
  const stored = (days: number): History => ({
    accelerators: 1000,
    days,
    bulkyDays: Math.min(days, retentionOf(settings.retention).samples / DAY),
  });
  const [{ seconds: first }, { seconds: second }] = await compare(folder, 5, [stored(7), stored(90)]);
  return [
    { what: 'an hourly scan with 7 days stored', value: first, unit: 's' },
    { what: 'with 90 days', value: second, unit: 's' },
    { what: 'ratio', value: second / first, unit: 'x', atMost: 1.2 },
  ];
}

export async function serving({ quick, folder }: Options): Promise<Figure[]> {
  if (quick) return [];
  const [accelerators, replicas] = [10_000, 1000];
  const week = { ...monthOf(accelerators), days: 7 };
  const [{ seconds: first }, { seconds: second }] = await compare(folder, 3, [week, { ...week, replicas }]);
  return [
    { what: `an hourly scan of ${accelerators} accelerators`, value: first, unit: 's' },
    { what: `with ${replicas} serving replicas`, value: second, unit: 's' },
    { what: 'ratio', value: second / first, unit: 'x', atMost: 1.25 },
  ];
}

export async function page({ quick, folder }: Options): Promise<Figure[]> {
  const accelerators = quick ? 160 : 10_000;
  const run = { path: await seeded(folder, monthOf(accelerators)), accelerators, pageDays: 30 };
  const { pageBytes } = await inNewProcess(import.meta.url, hourlyScan, run);
  return [
    { what: `the page of ${accelerators} accelerators and 30 days`, value: pageBytes / 1e6, unit: 'MB', atMost: 5 },
  ];
}

import assert from 'node:assert/strict';
import { DAY, HOUR } from '../schemas/time.ts';
import { IN_MEMORY, openDatabase } from '../shared/adapters/duckdb/database.ts';
import { sum, unique } from '../shared/core/lists.ts';
import type { Warehouse } from '../shared/core/ports.ts';
import { restlessFleet } from './fleets.ts';
import { median, NOW } from './measure.ts';
import { scaleOf } from './meter.ts';
import { meterScans } from './metered-scans.ts';
import { checkRollups, type ViewBytes, viewBytes } from './views.ts';

async function checkRestless(warehouse: Warehouse, from: number): Promise<void> {
  const { rows } = await warehouse.select(`
    SELECT (SELECT SUM(unknown_hours) / SUM(hours) FROM coverage),
      (SELECT COUNT(*) FROM savings WHERE UNIX_SECONDS(checked_at) > ${from})`);
  const [unknown = 0, checked = 0] = (rows[0] ?? []).map(Number);
  assert.ok(unknown > 0.005 && unknown < 0.1, `${unknown} of the fleet is unknown`);
  assert.ok(checked > 0, 'no saving was checked');
}

/** What a fleet of one size uses. All but what is stored and `views` are for the mean scan. */
export interface Counted {
  deviceSeries: number;
  publishedBytes: number;
  insertedBytes: number;
  /** By function. */
  queriedBytes: Record<string, number>;
  storedBytes: number;
  longTermBytes: number;
  views: ViewBytes;
}

export interface SteadyState {
  /** The rows of the mean scan, as a multiple of one that reads only its last two hours. */
  factor: number;
  /** For each of the sizes that were asked for. */
  fleets: Counted[];
}

/** A day of hourly scans of a restless fleet, the daily reading of late data included, scaled to some larger fleets. */
export async function countSteadyState({ quick, sizes }: { quick: boolean; sizes: number[] }): Promise<SteadyState> {
  const [accelerators, hours, days] = quick ? [80, 1, 0] : [400, 24, 6];
  const midnight = NOW - DAY / 2;
  const fixedAt = midnight - days * DAY;
  const start = midnight + (quick ? 0 : 7 * HOUR);
  const fleet = restlessFleet(accelerators, { from: fixedAt - 8 * DAY, to: start + hours * HOUR }, fixedAt);
  const earlier = unique([fixedAt - HOUR, fixedAt, midnight]).filter((at) => at < start);
  const database = await openDatabase(IN_MEMORY);
  const { warehouse } = database;
  try {
    const window = quick ? 6 * HOUR : undefined;
    const { meter, reads } = await meterScans(fleet, database, { earlier, start, hours, window });
    await checkRestless(warehouse, start);
    await checkRollups(warehouse);

    const factor = sum(reads, ({ rows }) => rows) / hours / median(reads.map(({ rows }) => rows));
    const fleets: Counted[] = [];
    for (const size of sizes) {
      const scale = scaleOf(accelerators, size);
      const queried = [...(await meter.queriedBytes(warehouse, scale))];
      fleets.push({
        deviceSeries: (sum(reads, ({ series }) => series) * scale.accelerators) / hours,
        publishedBytes: (meter.publishedBytes * scale.accelerators) / hours,
        insertedBytes: (meter.insertedBytes * scale.accelerators) / hours,
        queriedBytes: Object.fromEntries(queried.map(([name, bytes]) => [name, bytes / hours])),
        storedBytes: meter.storedBytes * scale.accelerators,
        longTermBytes: meter.longTermBytes * scale.accelerators,
        views: await viewBytes(meter, warehouse, scale),
      });
    }
    return { factor, fleets };
  } finally {
    await database.close();
  }
}

import { newScan, runScan } from '../cli/bus.ts';
import { ROUTES, type Route } from '../functions/routes.ts';
import type { Settings } from '../schemas/settings/index.ts';
import { HOUR, MINUTE } from '../schemas/time.ts';
import { createChannels } from '../shared/adapters/channels.ts';
import type { Database } from '../shared/adapters/duckdb/database.ts';
import { pageLibraries } from '../shared/adapters/page-libraries.ts';
import { clockFrom } from '../shared/core/clock.ts';
import type { Context, PortName, Sources } from '../shared/core/ports.ts';
import { defaultSettings } from '../shared/core/settings.ts';
import { compressMessage, encodeMessage } from '../shared/scan/messages.ts';
import type { DemoFleet } from '../shared/sources/demo/model.ts';
import { collectedSources } from './collected.ts';
import { silent } from './measure.ts';
import { Meter } from './meter.ts';

/** Monitoring shows a point this long after it is taken, so the end of each scan's last hour is unknown until the next. */
const VISIBLE_AFTER = 3 * MINUTE;

/** What one scan read. */
export interface Read {
  series: number;
  rows: number;
}

function countingSources(fleet: DemoFleet, settings: Settings, read: Read): Sources {
  const returned = (series: number): void => {
    read.series += series;
  };
  const sources = collectedSources(fleet, settings, { visibleAfter: VISIBLE_AFTER, returned });
  return {
    ...sources,
    async *read(collection, scan) {
      for await (const reading of sources.read(collection, scan)) {
        if ('rows' in reading) read.rows += reading.rows.length;
        yield reading;
      }
    },
  };
}

const metered = (route: Route, meter: Meter): Route => ({
  ...route,
  load: async () => async (event, context: Context<PortName>) => {
    const { warehouse, bus } = context;
    const counting: Pick<Context<PortName>, 'warehouse' | 'bus'> = {
      warehouse: {
        ...warehouse,
        billsBytes: true,
        append(table, rows) {
          meter.appended(table, rows);
          return warehouse.append(table, rows);
        },
        query(query) {
          meter.queried(query, route.name);
          return warehouse.query(query);
        },
      },
      bus: {
        publish(topic, message) {
          meter.published(compressMessage(topic, encodeMessage(topic, message)));
          return bus.publish(topic, message);
        },
      },
    };
    await (await route.load())(event, { ...context, ...counting });
  },
});

async function scanAt(at: number, routes: readonly Route[], fleet: DemoFleet, database: Database, settings: Settings) {
  const read = { series: 0, rows: 0 };
  const { receivers } = createChannels(settings, { CHIPWATCH_SLACK_WEBHOOK_URL: 'http://127.0.0.1:9/' });
  const context = {
    ...database,
    settings,
    sources: countingSources(fleet, settings, read),
    channels: { receivers, send: async () => {} },
    pages: { libraries: async () => pageLibraries(), put: async () => {} },
    // It stands still, so that no work is put off because this machine is slow.
    clock: { ...clockFrom(at), now: () => at },
    log: silent,
  };
  await runScan(routes, context, newScan({ at, from: at - settings.scan.window, until: at }, at), false);
  return read;
}

export interface Schedule {
  /** When the scans are that only leave a history. Their samples are ten minutes apart, to save time. */
  earlier: number[];
  /** When the hourly scans begin. The first makes up for the pause before it, and is not counted. */
  start: number;
  hours: number;
  /** How far back a scan looks, if not as far as by default. */
  window?: number;
}

/** Runs every function of a default deployment on a fleet with a sample a minute, and counts what they use. */
export async function meterScans(
  fleet: DemoFleet,
  database: Database,
  { earlier, start, hours, window }: Schedule,
): Promise<{ meter: Meter; reads: Read[] }> {
  const defaults = defaultSettings();
  const settings = { ...defaults, scan: { ...defaults.scan, ...(window && { window, backfill: window }) } };
  const meter = new Meter(settings);
  const unpublished = ROUTES.filter(({ topic }) => topic !== 'findings');
  fleet.period = 10 * MINUTE;
  for (const at of earlier) await scanAt(at, unpublished, fleet, database, settings);

  fleet.period = MINUTE;
  const routes = ROUTES.map((route) => metered(route, meter));
  const reads: Read[] = [];
  for (let hour = 0; hour <= hours; hour++) {
    if (hour === 1) meter.restart();
    meter.scanning(start + hour * HOUR);
    reads.push(await scanAt(start + hour * HOUR, routes, fleet, database, settings));
  }
  return { meter, reads: reads.slice(1) };
}

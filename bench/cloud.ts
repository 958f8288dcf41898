import { retentionOf } from '../schemas/settings/retention.ts';
import { HOUR } from '../schemas/time.ts';
import { openDatabase } from '../shared/adapters/duckdb/database.ts';
import { LEAST_BILLED, priceScans, type ScanUse } from '../shared/catalog/prices/running-cost.ts';
import { systemClock } from '../shared/core/clock.ts';
import { maxOf, sum } from '../shared/core/lists.ts';
import { loadScanReport } from '../shared/report/load.ts';
import { parseSettings } from '../shared/rules/parse-settings.ts';
import { outcomeSlot } from '../shared/scan/markers.ts';
import { deviceSeriesOf } from './collected.ts';
import { minutelyFleet } from './fleets.ts';
import { type FunctionUse, scanInFunctions } from './functions.ts';
import { checkReport, monthOf, nextScan } from './hourly.ts';
import { type Figure, inNewProcess, type Options, silent } from './measure.ts';
import { seeded } from './seed.ts';
import { serveFleet } from './servers.ts';
import { type Counted, countSteadyState } from './steady-state.ts';
import { viewFigures } from './views.ts';

const DEADLINE_SECONDS = 540;

interface Metered {
  /** What Monitoring billed besides the series of devices: metadata, events, empty replies and series that span pages. */
  otherSeries: number;
  tableReads: number;
  functions: Map<string, FunctionUse>;
}

/** An hourly scan on a month of history. `live` has the real collectors read loopback servers. */
async function meteredScan({ quick, folder }: Options, accelerators: number, live: boolean): Promise<Metered> {
  const database = await openDatabase(await seeded(folder, monthOf(accelerators)));
  const scan = await nextScan(database.warehouse);
  const fleet = live ? minutelyFleet(accelerators, scan.at, 'system', 'dcgm') : null;
  const google = fleet && (await serveFleet(fleet, scan.at - 2 * HOUR));
  try {
    const settingsText = `projects: [${google?.projects ?? ''}]`;
    const settings = parseSettings(settingsText, 'the benchmark');
    const context = { ...database, settings, clock: systemClock, log: silent };
    const { functions, meter } = await scanInFunctions(context, scan, {
      quick,
      settingsText,
      accelerators,
      env: google?.env ?? null,
    });
    const outcome = await outcomeSlot(database.state, scan.id).get();
    if (!outcome) throw new Error('the scan did not finish');
    checkReport(await loadScanReport(context, outcome), accelerators, settings.scan.window);
    await database.expire(retentionOf(settings.retention), scan, true);
    const otherSeries =
      fleet && google ? google.monitoring.seriesReturned - (await deviceSeriesOf(fleet, scan, settings)) : 0;
    return { otherSeries, tableReads: meter.tableReads, functions };
  } finally {
    await google?.close();
    await database.close();
  }
}

const totalOf = ({ functions }: Metered, amount: keyof FunctionUse): number =>
  sum(functions.values(), (use) => use[amount]);

const collectorSeconds = ({ functions }: Metered): number =>
  sum(functions, ([name, { seconds }]) => (name.startsWith('collect-') ? seconds : 0));

/** What an ordinary scan took at the fleet's real size. `moreReads` are its reads of tables beyond a small fleet's. */
type Ordinary = Pick<ScanUse, 'requests' | 'seconds'> & { otherSeries: number; moreReads: number };

function costFigures(accelerators: number, scan: Ordinary, factor: number, counted: Counted, atMost: number): Figure[] {
  const queried = {
    ...counted.queriedBytes,
    'least amounts of more queries': scan.moreReads * LEAST_BILLED.tableBytes,
  };
  const use = {
    ...counted,
    billedSeries: counted.deviceSeries + scan.otherSeries * factor,
    requests: scan.requests * factor,
    seconds: scan.seconds * factor,
    queriedBytes: sum(Object.values(queried), (bytes) => bytes),
  };
  const { usdPerMonth, totalUsdPerMonth } = priceScans(use, HOUR);
  const megabytes = (what: string, bytes: number): Figure => ({ what: `  ${what}`, value: bytes / 1e6, unit: 'MB' });
  return [
    { what: `a month of hourly scans of ${accelerators} accelerators`, value: totalUsdPerMonth, unit: 'USD', atMost },
    ...Object.entries(usdPerMonth).map(([part, value]) => ({ what: `  ${part}`, value, unit: 'USD' })),
    { what: '  series that a scan reads', value: use.billedSeries, unit: '' },
    { what: '  its requests to functions', value: use.requests, unit: '' },
    { what: '  their time', value: use.seconds, unit: 's' },
    megabytes('published', use.publishedBytes),
    megabytes('inserted', use.insertedBytes),
    megabytes('queried', use.queriedBytes),
    ...Object.entries(queried).map(([by, bytes]) => megabytes(`  ${by}`, bytes)),
    { what: '  stored after 400 days', value: use.storedBytes / 1e9, unit: 'GB' },
    { what: '    at the long-term rate', value: use.longTermBytes / 1e9, unit: 'GB' },
  ];
}

export async function cloud(options: Options): Promise<Figure[]> {
  const { quick } = options;
  const [shard, shards] = quick ? [160, 2] : [1000, 100];
  const sizes = [shard, shards * shard];
  const day = inNewProcess(import.meta.resolve('./steady-state.js'), countSteadyState, { quick, sizes });
  // The functions are timed, so they wait for both cores.
  if (!quick) await day;
  const [small, { factor, fleets }] = await Promise.all([meteredScan(options, shard, true), day]);
  const large = quick ? small : await meteredScan(options, shards * shard, false);
  const [few, many] = fleets as [Counted, Counted];
  const ofSmall = {
    otherSeries: small.otherSeries,
    requests: totalOf(small, 'requests'),
    seconds: totalOf(small, 'seconds'),
    moreReads: 0,
  };
  // The loopback servers cannot hold the large fleet. It is read in shards, each of which is like the small one.
  const ofLarge = {
    otherSeries: shards * small.otherSeries,
    requests: totalOf(large, 'requests'),
    seconds: totalOf(large, 'seconds') - collectorSeconds(large) + shards * collectorSeconds(small),
    moreReads: Math.max(0, large.tableReads - small.tableReads),
  };
  const most = (name: string, amount: keyof FunctionUse): number =>
    maxOf([small, large], ({ functions }) => functions.get(name)?.[amount] ?? null) ?? 0;
  return [
    ...[...large.functions.keys()].flatMap((name) => [
      { what: `${name}, peak memory`, value: most(name, 'megabytes'), unit: 'MB', atMost: 512 },
      {
        what: `${name}, longest request`,
        value: most(name, 'longestSeconds'),
        unit: 's',
        atMost: DEADLINE_SECONDS / 3,
      },
    ]),
    ...costFigures(shard, ofSmall, factor, few, 5),
    ...costFigures(shards * shard, ofLarge, factor, many, 250),
    ...viewFigures(many.views, shards * shard),
  ];
}

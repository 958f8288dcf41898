import type { Settings } from '../../../schemas/settings/index.ts';
import { type Retention, retentionOf } from '../../../schemas/settings/retention.ts';
import { DAY, HOUR } from '../../../schemas/time.ts';
import { sum } from '../../core/lists.ts';
import { HOURS_PER_MONTH } from '../../core/time.ts';

/** What one scan of a fleet takes. */
export interface FleetCounts {
  accelerators: number;
  projects: number;
  clusters: number;
  /** Of all clusters together; at least one each. */
  shards: number;
  /** Series that Cloud Monitoring returns, which it bills. */
  billedSeries: number;
  /** Series that are folded to rows of their own, from any source. */
  storedSeries: number;
}

/** What Google Cloud bills one scan by. */
export interface ScanUse {
  billedSeries: number;
  requests: number;
  seconds: number;
  publishedBytes: number;
  insertedBytes: number;
  queriedBytes: number;
  /** What such scans keep stored, once the retention settings have been reached. */
  storedBytes: number;
  /** The part of that which is older than `LONG_TERM_AFTER`. */
  longTermBytes: number;
}

export interface RunningCost {
  scansPerMonth: number;
  /** In the cloud. A scan from the command line pays for `monitoring` alone. */
  usdPerMonth: Record<'monitoring' | 'functions' | 'pubsub' | 'ingest' | 'queries' | 'storage' | 'scheduler', number>;
  totalUsdPerMonth: number;
}

const [KIB, MIB, GIB, TIB] = [2 ** 10, 2 ** 20, 2 ** 30, 2 ** 40];

/** A streamed row is billed as at least this, and so is each table of a query. */
export const LEAST_BILLED = { rowBytes: KIB, tableBytes: 10 * MIB };
/** A partition is cheaper after 90 days without a change. Late points change it for two days. */
export const LONG_TERM_AFTER = 92 * DAY;
const SCHEDULER_JOBS = 3;

/** List prices in USD, of December 2026. */
const RATES = {
  seriesRead: 0.5 / 1e6,
  /** One vCPU and 1 GiB. */
  functionSecond: 0.000024 + 0.0000025,
  functionRequest: 0.4 / 1e6,
  /** Paid on publishing and again on delivery. */
  pubsubByte: 40 / TIB,
  insertedByte: 0.01 / (200 * MIB),
  queriedByte: 6.25 / TIB,
  storedByteMonth: 0.023 / GIB,
  longTermByteMonth: 0.016 / GIB,
  schedulerJob: 0.1,
};

/** Rounded from the benchmark's counts. None of them was measured in the cloud. */
const ASSUMED = {
  /** Compressed. */
  publishedRowBytes: 45,
  /** With its part of the snapshots. */
  sampleRowBytes: 425,
  /** With its part of the rollups and the findings, as is the next. */
  ledgerRowBytes: 535,
  /** What a scan's queries read for each ledger row in its window. */
  queriedRowBytes: 180,
  rollupsPerLedgerRow: 0.25,
  /** Of Nodes, Pods, workloads and findings, in each scan. */
  otherRowsPerAccelerator: 0.7,
  acceleratorsPerFunctionSecond: 200,
  /** Each collection is read, stored and closed, and each scan is planned, analysed twice and reported. */
  requestsPerCollection: 3,
  requestsPerScan: 8,
  secondsPerRequest: 0.5,
  /** Tables in queries that are billed for the least amount. */
  smallReadsPerScan: 47,
};

/** The usual number of series for each accelerator, where they have not been counted. */
export const SERIES_PER_ACCELERATOR = { billed: 3, stored: 1.75 };

/** What a scan every so many seconds costs a month at list prices, before free tiers and without logs. */
export function priceScans(use: ScanUse, every: number): RunningCost {
  const scansPerMonth = (HOURS_PER_MONTH * HOUR) / every;
  const usdPerMonth = {
    monitoring: scansPerMonth * use.billedSeries * RATES.seriesRead,
    functions: scansPerMonth * (use.seconds * RATES.functionSecond + use.requests * RATES.functionRequest),
    pubsub: scansPerMonth * use.publishedBytes * 2 * RATES.pubsubByte,
    ingest: scansPerMonth * use.insertedBytes * RATES.insertedByte,
    queries: scansPerMonth * use.queriedBytes * RATES.queriedByte,
    storage:
      (use.storedBytes - use.longTermBytes) * RATES.storedByteMonth + use.longTermBytes * RATES.longTermByteMonth,
    scheduler: SCHEDULER_JOBS * RATES.schedulerJob,
  };
  return { scansPerMonth, usdPerMonth, totalUsdPerMonth: sum(Object.values(usdPerMonth), (usd) => usd) };
}

/** What is kept for good is priced as it stands after this long. */
const PRICED_HISTORY = 400 * DAY;

export function pricedRetention(stated: Settings['retention']): Retention {
  const { samples, results } = retentionOf(stated);
  const priced = (seconds: number): number => (Number.isFinite(seconds) ? seconds : PRICED_HISTORY);
  return { samples: priced(samples), results: priced(results) };
}

/** The running cost of a fleet that has been counted but not scanned. */
export function runningCost(
  counts: FleetCounts,
  { scan, retention }: Pick<Settings, 'scan' | 'retention'>,
): RunningCost {
  const { accelerators, projects, clusters, shards, billedSeries, storedSeries } = counts;
  // Each scan reads the last hour of the one before again, and stores it as a new revision.
  const hoursRead = Math.ceil(scan.every / HOUR) + 1;
  // Where some GPUs are silent, each day is read once more for late points. That seldom changes the ledger.
  const daysReadAgain = Math.min(1, scan.every / DAY);
  const sampleRows = storedSeries * (hoursRead + (daysReadAgain * DAY) / HOUR);
  const ledgerRows = accelerators * hoursRead;
  const otherRows = ledgerRows * ASSUMED.rollupsPerLedgerRow + accelerators * ASSUMED.otherRowsPerAccelerator;
  const requests = (projects + clusters + shards) * ASSUMED.requestsPerCollection + ASSUMED.requestsPerScan;
  const seconds = requests * ASSUMED.secondsPerRequest + accelerators / ASSUMED.acceleratorsPerFunctionSecond;
  const windowRows = (ledgerRows * scan.window) / scan.every;
  const queriedBytes =
    sampleRows * ASSUMED.sampleRowBytes +
    windowRows * ASSUMED.queriedRowBytes +
    ASSUMED.smallReadsPerScan * LEAST_BILLED.tableBytes;
  const kept = pricedRetention(retention);
  const olderThan = (age: number): number =>
    (sampleRows * ASSUMED.sampleRowBytes * Math.max(0, kept.samples - age) +
      ledgerRows * ASSUMED.ledgerRowBytes * Math.max(0, kept.results - age)) /
    scan.every;
  const use = {
    billedSeries: billedSeries * (Math.ceil((hoursRead * HOUR) / DAY) + daysReadAgain),
    requests,
    seconds,
    publishedBytes: sampleRows * ASSUMED.publishedRowBytes,
    insertedBytes: (sampleRows + ledgerRows + otherRows) * LEAST_BILLED.rowBytes,
    queriedBytes,
    storedBytes: olderThan(0),
    longTermBytes: olderThan(LONG_TERM_AFTER),
  };
  return priceScans(use, scan.every);
}

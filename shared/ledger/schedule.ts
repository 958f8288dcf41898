import type { Collection, Plan, Renaming, Scan, Target } from '../../schemas/scan.ts';
import type { Settings } from '../../schemas/settings/index.ts';
import { DAY, HOUR, MINUTE } from '../../schemas/time.ts';
import { groupBy, maxOf, minOf, unique } from '../core/lists.ts';
import type { Discovery } from '../core/ports.ts';
import { hull } from '../core/spans.ts';
import { floorHour, floorTo, hoursIn, type Span } from '../core/time.ts';
import type { Extent, StoredHour } from './queries.ts';

export const GRADE = { unread: 0, noSeries: 1, series: 2, everything: 3 } as const;

/** Most points are visible within this time. */
const USUAL_DELAY = 10 * MINUTE;
/** An hour with more of its time unknown than this is read again while late points may still come. */
const NEGLIGIBLE_UNKNOWN = 0.005;

function isSettled(stored: StoredHour | undefined, lateData: number): boolean {
  if (!stored || stored.grade === GRADE.unread || stored.coveredUntil < stored.hour + HOUR) return false;
  // Saved files may hold only a part of a cluster.
  if (stored.awaits === 'live_read') return false;
  const age = stored.scanAt - stored.coveredUntil;
  const whole = stored.grade === GRADE.everything && stored.unknownHours <= stored.hours * NEGLIGIBLE_UNKNOWN;
  return age >= (whole ? USUAL_DELAY : lateData);
}

/** The hours that a scan looks at: its window, and what the rules need before it. */
export const reachOf = (scan: Scan, settings: Settings): Span => ({
  from: floorHour(Math.min(scan.from, scan.at - settings.scan.backfill)),
  to: scan.until,
});

const unknownShare = ({ hours, unknownHours }: StoredHour): number => (hours > 0 ? unknownHours / hours : 0);

/** How much of a cluster's hours stays unknown after all points have come, in nine of ten: silent GPUs, and nodes that start. */
function lastingUnknown(stored: readonly StoredHour[], lateData: number): number {
  const shares = stored
    .filter(({ grade, scanAt, coveredUntil }) => grade === GRADE.everything && scanAt - coveredUntil >= lateData)
    .map(unknownShare)
    .sort((a, b) => a - b);
  return shares[Math.floor(0.9 * (shares.length - 1))] ?? 0;
}

/**
 * An hour that waits for late points is read after the usual delay, after an hour, and once they can no longer come. If it
 * lacks no more than is `lasting`, it is unlikely to gain any. Its last read then waits for the rest of its day, since
 * Monitoring bills a read of a day as it does one of an hour.
 */
function isDue(stored: StoredHour | undefined, at: number, lateData: number, lasting: number | null): boolean {
  if (isSettled(stored, lateData)) return false;
  if (!stored || !isSettled(stored, 0)) return true;
  const { scanAt, coveredUntil, hour, grade } = stored;
  const asUsual =
    lasting !== null && grade === GRADE.everything && unknownShare(stored) <= lasting + NEGLIGIBLE_UNKNOWN;
  if (asUsual && scanAt >= coveredUntil + USUAL_DELAY) return at >= floorTo(hour, DAY) + DAY + lateData;
  return [USUAL_DELAY, HOUR, lateData].some((age) => scanAt < coveredUntil + age && at >= coveredUntil + age);
}

/** An hour that has been written this often is not mended by one more read. */
const MOST_GENERATIONS = 30;

/** Of one cluster's hours, those read without its Nodes and Pods, which a later scan could list. They lack their teams. */
export function readBeforeAccess(stored: readonly StoredHour[]): StoredHour[] {
  const listedAt = maxOf(stored, ({ complete, awaits, scanAt }) => (complete && awaits === null ? scanAt : null)) ?? 0;
  return stored.filter(
    ({ complete, grade, scanAt, generation }) =>
      !complete && grade !== GRADE.unread && scanAt < listedAt && generation < MOST_GENERATIONS,
  );
}

/** A read is billed by the series, however long it is, so it goes through this many hours that it does not need. */
const LONGEST_BRIDGE = 3 * HOUR;

/** Up to a day each, newest first. The last hour is always read, so that the rules judge on a read of this scan. */
function unsettledSpans(scan: Scan, stored: StoredHour[], older: StoredHour[], settings: Settings): Span[] {
  const byHour = new Map(stored.map((one) => [one.hour, one]));
  const hours = hoursIn(reachOf(scan, settings));
  const last = hours.at(-1) ?? 0;
  const { lateData, every } = settings.scan;
  const canWait = last - (hours[0] ?? last) >= DAY + lateData + every;
  const lasting = canWait ? lastingUnknown(stored, lateData) : null;
  const wanted = unique([
    ...readBeforeAccess([...older, ...stored]).map(({ hour }) => hour),
    ...hours.filter((hour) => hour === last || isDue(byHour.get(hour), scan.at, lateData, lasting)),
  ]).sort((a, b) => b - a);
  const spans: Span[] = [];
  for (const hour of wanted) {
    const next = spans.at(-1);
    if (next && next.to - hour <= DAY && next.from - hour - HOUR <= LONGEST_BRIDGE) next.from = hour;
    else spans.push({ from: hour, to: Math.min(scan.until, hour + HOUR) });
  }
  return spans;
}

/** Whether a cluster was deleted, and all the hours in which it had series are stored for good. */
function isFinished({ goneAt }: Target, scan: Scan, stored: StoredHour[], settings: Settings): boolean {
  if (goneAt === undefined) return false;
  const byHour = new Map(stored.map((one) => [one.hour, one]));
  const hours = hoursIn({ from: reachOf(scan, settings).from, to: goneAt });
  return hours.every((hour) => isSettled(byHour.get(hour), settings.scan.lateData));
}

/** What is stored when a scan is planned. */
export interface StoredLedger {
  /** The hours within the scan's reach. */
  hours: StoredHour[];
  /** Hours before those. They are looked up only when some within it were read before access was granted. */
  older?: StoredHour[];
  /** Around the scan's reach. It may be empty if the scan follows on from stored hours. */
  extents: Extent[];
  renamings: Renaming[];
}

/** How far before a scan's reach hours are read again for their teams. Monitoring keeps minutes for six weeks. */
export const HEALING_REACH = 28 * DAY;

/** A longer pause between two scans is left as a gap. */
export const LONGEST_PAUSE = 400 * DAY;

/** How far beyond the hours that are read a snapshot must bill: over pauses in scanning or listing, and former names' hours. */
function billedBeyond(
  scope: string,
  read: Span,
  { hours, extents, renamings }: StoredLedger,
  saved: boolean,
): Pick<Collection, 'billedFrom' | 'billedUntil'> {
  const extentOf = (wanted: string): Extent | undefined => extents.find((one) => one.scope === wanted);
  const { untilBefore = null, firstAfter = null, firstAwaiting = null } = extentOf(scope) ?? {};
  const stopped = maxOf(hours, ({ hour, coveredUntil }) => (hour < read.from ? coveredUntil : null)) ?? untilBefore;
  const isPause = (from: number, to: number): boolean => from < to && to - from <= LONGEST_PAUSE;
  const starts = [
    ...(stopped !== null && isPause(stopped, read.from) ? [floorHour(stopped)] : []),
    ...(saved ? [] : hours.flatMap(({ hour, awaits }) => (awaits === null ? [] : hour))),
    ...(!saved && firstAwaiting !== null && isPause(firstAwaiting, read.from) ? [firstAwaiting] : []),
    ...renamings.flatMap(({ from, to }) => (to === scope && extentOf(from)?.firstHour) || []),
  ];
  const reached = hours.find(({ hour }) => hour === floorHour(read.to))?.coveredUntil ?? read.to;
  return {
    billedFrom: starts.length > 0 ? (minOf([read.from, ...starts], (time) => time) ?? undefined) : undefined,
    billedUntil: firstAfter !== null && isPause(reached, firstAfter) ? firstAfter : undefined,
  };
}

/** When the first scan within a span listed Nodes and Pods: at some time up to its deadline. */
function listingIn(span: Span, stored: readonly StoredHour[], deadline: number): Span | undefined {
  return stored
    .filter(({ complete, awaits, scanAt }) => complete && awaits === null && scanAt > span.from && scanAt < span.to)
    .map(({ scanAt, scanStartedAt }) => ({ from: scanAt, to: scanStartedAt + deadline }))
    .sort((a, b) => a.from - b.from)[0];
}

/** What a scan has to read. With `reread` that is its whole window, whatever is there already. */
export function planCollections(
  scan: Scan,
  targets: Pick<Discovery, 'clusters' | 'projects' | 'saved'>,
  stored: StoredLedger,
  reread: boolean,
  settings: Settings,
): Collection[] {
  const byScope = groupBy(stored.hours, ({ scope }) => scope);
  const older = groupBy(stored.older ?? [], ({ scope }) => scope);
  // Saved samples from before the window still count with the rules: a service that worked yesterday is not idle.
  const startOf = (readFrom = scan.from): number =>
    Math.max(reachOf(scan, settings).from, floorHour(Math.min(scan.from, readFrom)));
  const spansOf = ({ scope, readFrom }: Target): Span[] =>
    reread
      ? [{ from: startOf(readFrom), to: scan.until }]
      : unsettledSpans(scan, byScope.get(scope) ?? [], older.get(scope) ?? [], settings);
  const snapshot = (collector: Collection['collector'], target: Target): Omit<Collection, 'id'> => {
    const read = { from: spansOf(target).at(-1)?.from ?? scan.from, to: scan.until };
    const beyond = billedBeyond(
      target.scope,
      read,
      { ...stored, hours: byScope.get(target.scope) ?? [] },
      targets.saved ?? false,
    );
    return { collector, target, shard: 0, ...read, ...beyond };
  };
  const clusters = targets.clusters.filter(
    (target) => reread || !isFinished(target, scan, byScope.get(target.scope) ?? [], settings),
  );
  const metrics = clusters.flatMap((target) =>
    spansOf(target).flatMap((span) => {
      // The snapshots of older hours may have expired.
      const isNew = !reread && span.to === scan.until;
      const listed = listingIn(span, isNew ? (byScope.get(target.scope) ?? []) : [], settings.scan.deadline);
      const read = { collector: 'metrics' as const, target, ...span, ...(listed && { listed }) };
      return Array.from({ length: target.shards }, (_, shard) => ({ ...read, shard }));
    }),
  );
  return [
    ...clusters.map((target) => snapshot('nodes', target)),
    ...targets.projects.map((target) => snapshot('quota', target)),
    ...metrics.sort((a, b) => b.to - a.to),
  ].map((collection, index) => ({ id: `${collection.collector}-${index}`, ...collection }));
}

/** All the hours that some collections read or bill. */
export const billedSpanOf = ({ collections }: Pick<Plan, 'collections'>): Span =>
  hull(collections.map(({ from, to, billedFrom = from, billedUntil = to }) => ({ from: billedFrom, to: billedUntil })));

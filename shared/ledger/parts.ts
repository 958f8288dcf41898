import type { Plan } from '../../schemas/scan.ts';
import { HOUR } from '../../schemas/time.ts';
import { groupBy, keyOf, sum } from '../core/lists.ts';
import { subtractSpans } from '../core/spans.ts';
import { floorHour, hoursIn, type Span } from '../core/time.ts';
import type { Cluster } from '../fleet/fleet.ts';
import { acceleratorsOn } from '../fleet/nodes.ts';
import { clusterSizes } from '../scan/groups.ts';
import type { Landed, Read } from '../scan/landed.ts';
import { kindsRead } from '../scan/load.ts';
import type { StoredHour } from './queries.ts';

/** Some hours of one cluster, and the reads that hold their series. */
export interface Slice {
  /** An outline will do. */
  cluster: Cluster;
  span: Span;
  reads: Read[];
}

/** About how many rows are in memory at once while the ledger is built. */
const ROWS_PER_PART = 100_000;

/** The hours whose metrics were asked for, and then those that only the snapshots can bill. */
function slicesOf({ reads }: Landed, clusters: Cluster[]): Slice[] {
  const byScope = new Map(clusters.map((cluster) => [cluster.scope, cluster]));
  const of = (collector: string): Read[] => reads.filter(({ collection }) => collection.collector === collector);
  const sampled = [
    ...groupBy(of('metrics'), ({ collection }) => keyOf(collection.target.scope, collection.from)).values(),
  ].flatMap((own) => {
    const [{ collection }] = own;
    const cluster = byScope.get(collection.target.scope);
    return cluster ? [{ cluster, span: { from: collection.from, to: collection.to }, reads: own }] : [];
  });
  const asked = groupBy(sampled, ({ cluster }) => cluster);
  const unsampled = of('nodes').flatMap(({ collection: { target, billedFrom, billedUntil, to } }) => {
    const cluster = byScope.get(target.scope);
    if (!cluster) return [];
    const read = (asked.get(cluster) ?? []).map(({ span }) => span);
    const before = billedFrom === undefined ? [] : subtractSpans([{ from: billedFrom, to }], read);
    const after = billedUntil === undefined ? [] : [{ from: floorHour(to), to: billedUntil }];
    return [...before, ...after].map((span) => ({ cluster, span, reads: [] }));
  });
  return [...sampled, ...unsampled];
}

/** Cuts a scan's hours into parts of bounded size, newest first. The same reads always give the same parts. */
export function ledgerParts(landed: Landed, clusters: Cluster[], mostObjects: number): Slice[][] {
  const parts: Slice[][] = [];
  const sizes = clusterSizes(landed);
  let room = 0;
  /** The clusters of the last part, which are loaded together, and how large they are. */
  let loaded = { scopes: new Set<string>(), objects: 0 };
  for (const { cluster, span: whole, reads } of slicesOf(landed, clusters)) {
    const hours = hoursIn(whole).length;
    // A pause after the scan begins in its last hour, which must be stored by then.
    if (whole.to > landed.plan.scan.until) room = 0;
    const series = sum(
      reads.flatMap(({ writes }) => writes),
      ({ kind, rows }) => (kind === 'metric' || kind === 'serving' ? rows : 0),
    );
    // Each hour has an entry for each device, and more.
    const nodes = cluster.nodes.filter(({ origin }) => origin === 'node');
    const rowsPerHour = series / hours + acceleratorsOn(nodes) + nodes.length + 1;
    const size = sizes.get(cluster.scope) ?? 0;
    const step = Math.max(1, Math.floor(ROWS_PER_PART / rowsPerHour));
    for (let end = hours; end > 0; end -= step) {
      const start = Math.max(0, end - step);
      const rows = (end - start) * rowsPerHour;
      if (rows > room || (!loaded.scopes.has(cluster.scope) && loaded.objects + size > mostObjects)) {
        parts.push([]);
        room = ROWS_PER_PART;
        loaded = { scopes: new Set(), objects: 0 };
      }
      if (!loaded.scopes.has(cluster.scope)) loaded.objects += size;
      loaded.scopes.add(cluster.scope);
      room -= rows;
      const span = { from: whole.from + start * HOUR, to: Math.min(whole.to, whole.from + end * HOUR) };
      parts.at(-1)?.push({ cluster, span, reads });
    }
  }
  return parts;
}

/**
 * A failed read is asked for again by every scan, and without series a scan can add to stored hours only what they lack.
 * Gives the slice from the first such hour. `stored` has its hours under former names too.
 */
export function worthWriting(slice: Slice, stored: readonly StoredHour[], { scan, saved }: Plan): Slice | null {
  const { cluster, span, reads } = slice;
  if (kindsRead(reads).has('series')) return slice;
  const byHour = groupBy(stored, ({ hour }) => hour);
  const isDone = (revision: StoredHour): boolean =>
    revision.scope !== cluster.scope
      ? revision.hours === 0
      : revision.scanAt !== scan.at &&
        revision.coveredUntil >= Math.min(revision.hour + HOUR, span.to) &&
        (revision.awaits === null || saved || !cluster.read.has('nodes'));
  const from = hoursIn(span).find((hour) => {
    const revisions = byHour.get(hour);
    return !revisions?.some(({ scope }) => scope === cluster.scope) || !revisions.every(isDone);
  });
  return from === undefined ? null : { ...slice, span: { from, to: span.to } };
}

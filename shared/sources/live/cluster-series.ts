import pLimit from 'p-limit';
import type { Place } from '../../core/scope.ts';
import type { Span } from '../../core/time.ts';
import { decodeMonitoringSeries, type Series } from '../decode/series.ts';
import { failedAs } from './errors.ts';
import type { GoogleClient } from './google.ts';
import { type Json, textAt } from './json.ts';
import { clusterFilter, listPeaks, listSeries, quoted, type SeriesFormat, type SeriesRequest } from './monitoring.ts';
import { ENDING_LENGTH, endingOf, halves, idsIn, matcherOf, type Share } from './shards.ts';

const LONGEST_FILTER = 2048;
const LONGEST_LIST = 1400;
/** In one `one_of`. */
const MOST_STRINGS = 100;
export const QUERIES_AT_ONCE = 4;

/** Filter clauses that between them match the given values of a label. */
export function oneOf(label: string, values: Iterable<string>): string[] {
  const lists: string[][] = [];
  let length = 0;
  for (const text of [...values].map(quoted)) {
    const last = lists.at(-1);
    length += text.length + 1;
    if (last && last.length < MOST_STRINGS && length <= LONGEST_LIST) last.push(text);
    else {
      lists.push([text]);
      length = text.length;
    }
  }
  return lists.map((list) => `${label} = one_of(${list.join(',')})`);
}

const deviceLabel = (type: string): string =>
  type.startsWith('kubernetes.io/') ? 'metric.labels.accelerator_id' : 'metric.labels.UUID';

function shareClauses(type: string, share: Share): string[] {
  const matcher = matcherOf(share);
  if (!matcher) return [];
  return [
    `${deviceLabel(type)} ${matcher.negated ? '!=' : '='} monitoring.regex.full_match(${quoted(matcher.pattern)})`,
  ];
}

const without = (type: string, endings: string[]): string =>
  `${deviceLabel(type)} != monitoring.regex.full_match(".*(${endings.join('|')})")`;

/** What a read need not give. It may give some of the devices all the same. */
export interface Except {
  devices?: readonly string[];
  modelNames?: readonly string[];
}

async function* resumed<T>(first: IteratorResult<T>, rest: AsyncGenerator<T>): AsyncGenerator<T> {
  if (first.done) return;
  yield first.value;
  yield* rest;
}

/** Begins all the reads at once, since a function is billed while it waits. */
async function* together<T>(reads: AsyncGenerator<T>[]): AsyncGenerator<T> {
  for (const begun of await Promise.allSettled(reads.map(async (read) => resumed(await read.next(), read)))) {
    if (begun.status === 'rejected') throw begun.reason;
    yield* begun.value;
  }
}

/** `modelName` is DCGM's own, which a filter must give letter for letter. */
export type DeviceSeries = Series & { modelName: string };

export const DECODED: SeriesFormat<DeviceSeries> = {
  decode(item) {
    const series = decodeMonitoringSeries(item);
    return series && Object.assign(series, { modelName: textAt(item, 'metric', 'labels', 'modelName') });
  },
  keyOf: ({ key }) => key,
  join(newer, { points }) {
    const { times, values } = newer.points;
    return {
      ...newer,
      points: { ...newer.points, times: times.concat(points.times), values: values.concat(points.values) },
    };
  },
};

/** Reads of one shard of a cluster's series in Cloud Monitoring, about a page at a time. */
export class ClusterSeries {
  private readonly google: GoogleClient;
  private readonly place: Place;
  private readonly share: Share;
  private readonly limit = pLimit(QUERIES_AT_ONCE);
  readonly span: Span;

  constructor(google: GoogleClient, place: Place, share: Share, span: Span) {
    this.google = google;
    this.place = place;
    this.share = share;
    this.span = { from: span.from, to: span.to };
  }

  private request(type: string, clauses: string[], span: Span): SeriesRequest {
    return {
      project: this.place.project,
      filter: [clusterFilter(type, this.place), ...clauses].join(' AND '),
      ...span,
    };
  }

  private list(type: string, clauses: string[], span: Span): AsyncGenerator<DeviceSeries[]> {
    return listSeries(this.google, this.request(type, clauses, span), DECODED);
  }

  /** Several reads may be begun together. */
  private async *listInTurn(type: string, clauses: string[]): AsyncGenerator<DeviceSeries[]> {
    const pages = this.list(type, clauses, this.span);
    yield* resumed(await this.limit(() => pages.next()), pages);
  }

  /**
   * A read is split by device if it is too large, or leaves out more devices than a filter can name. Splitting it by
   * time would pay for each series twice.
   */
  async *all(type: string, except: Except = {}, share = this.share): AsyncGenerator<DeviceSeries[]> {
    const { devices = [], modelNames = [] } = except;
    const clauses = [
      ...shareClauses(type, share),
      ...modelNames.map((name) => `metric.labels.modelName != ${quoted(name)}`),
    ];
    const room = LONGEST_FILTER - this.request(type, [...clauses, without(type, [])], this.span).filter.length;
    const fitting = Math.max(0, Math.floor(room / (ENDING_LENGTH + 1)));
    const endings = idsIn(share, devices).flatMap((id) => endingOf(id) ?? []);
    const parts = () => halves(share).map((half) => this.all(type, except, half));
    if (endings.length > fitting && share.length > 1) return yield* together(parts());

    const named = endings.slice(0, fitting);
    let begun = false;
    try {
      for await (const page of this.listInTurn(type, named.length > 0 ? [...clauses, without(type, named)] : clauses)) {
        begun = true;
        yield page;
      }
    } catch (error) {
      if (!failedAs(error, 'too-large') || begun || share.length < 2) throw error;
      for (const part of parts()) yield* part;
    }
  }

  async *ofDevices(type: string, devices: Iterable<string>, span = this.span): AsyncGenerator<DeviceSeries[]> {
    for (const clause of oneOf(deviceLabel(type), devices)) yield* this.list(type, [clause], span);
  }

  peaks(type: string, groupBy: string[], clauses = shareClauses(type, this.share)): Promise<Json[]> {
    return listPeaks(this.google, this.request(type, clauses, this.span), groupBy);
  }
}

import type { MetricSample } from '../../../schemas/samples/metric.ts';
import type { Gap } from '../../../schemas/scan.ts';
import { InputError } from '../../core/errors.ts';
import { groupBy } from '../../core/lists.ts';
import { count } from '../../core/words.ts';
import { type Folded, foldSeries } from '../../ledger/fold.ts';
import { composed, type Item, isItem, type Labels } from './fields.ts';
import { type Described, describeSeries, measureOf, metadataKey } from './identity.ts';
import { pointTime } from './point-time.ts';

// Points are the bulk of all input, so they are checked by hand here and not by a schema.

/** A series, or the part of it that one page holds. */
export interface Series extends Described {
  /** The same for every part of one series, and different for two scrapers of one device. */
  key: string;
  points: { times: number[]; values: number[]; period?: number };
}

export function addLabels(into: Labels, from: unknown, rename?: (key: string) => string): Labels {
  if (!isItem(from)) return into;
  for (const key in from) {
    const value = from[key];
    if (typeof value !== 'object') into[rename ? rename(key) : key] = composed(String(value));
  }
  return into;
}

function seriesOf(name: string, labels: Labels): { series: Series; scale: number } | null {
  const measure = measureOf(name);
  const described = measure && describeSeries(measure, labels);
  if (!described) return null;
  let key = name;
  for (const label of Object.keys(labels).sort()) key += `\0${label}\0${labels[label]}`;
  return { series: { key, points: { times: [], values: [] }, ...described }, scale: measure.scale };
}

/** Unlike Number, never takes nothing for 0. */
function numberOf(value: unknown): number {
  if (typeof value === 'number') return value;
  if (typeof value !== 'string') return Number.NaN;
  const number = +value;
  return number === 0 && value !== '0' && value.trim() === '' ? Number.NaN : number;
}

export interface RawPoint {
  interval?: { startTime?: unknown; endTime?: unknown };
  value?: { doubleValue?: unknown; int64Value?: unknown; distributionValue?: { count?: unknown; mean?: unknown } };
}

export function pointValue(value: RawPoint['value']): number {
  const number = value?.doubleValue ?? value?.int64Value;
  if (number !== undefined) return numberOf(number);
  // Some encoders leave a zero out.
  return isItem(value) && Object.keys(value).length === 0 ? 0 : Number.NaN;
}

export const isMonitoringSeries = (item: Item): boolean =>
  isItem(item.metric) && typeof item.metric.type === 'string' && 'resource' in item;

/** A Monitoring series' resource, metric and metadata labels, under the names that PromQL gives them. */
export function monitoringLabels({ metric, resource, metadata }: Item): Labels {
  const labels = addLabels(addLabels({}, isItem(resource) && resource.labels), isItem(metric) && metric.labels);
  if (!isItem(metadata)) return labels;
  addLabels(labels, metadata.systemLabels, (key) => metadataKey('system', key));
  return addLabels(labels, metadata.userLabels, (key) => metadataKey('user', key));
}

/**
 * One element of a `timeSeries.list` reply; null if it is not about the use of an accelerator. A point that states a
 * period is stamped at its end, and belongs to that period.
 */
export function decodeMonitoringSeries(item: Item): Series | null {
  const { metric, points: rawPoints = [] } = item;
  if (!isItem(metric) || typeof metric.type !== 'string') return null;
  const found = seriesOf(metric.type, monitoringLabels(item));
  if (!found) return null;
  if (!Array.isArray(rawPoints)) throw new InputError(`series ${metric.type}: points: expected a list`);

  const { points } = found.series;
  const first = (rawPoints as (RawPoint | null)[])[0]?.interval;
  const stated = (pointTime(first?.endTime) ?? 0) - (pointTime(first?.startTime) ?? Number.POSITIVE_INFINITY);
  // A counter's interval starts when the counter did.
  const isCounter = found.series.identity.signal === 'energy';
  const period = stated >= 1 && !isCounter ? Math.round(stated) : 0;
  if (period) points.period = period;
  // Growing these lists would set off garbage collections, each of which copies the whole parsed page.
  points.times = new Array<number>(rawPoints.length);
  points.values = new Array<number>(rawPoints.length);
  for (let index = 0; index < rawPoints.length; index++) {
    const point: RawPoint | null = rawPoints[index];
    const time = pointTime(point?.interval?.endTime);
    if (time === null) {
      throw new InputError(`series ${metric.type}: points[${index}].interval.endTime: expected an RFC 3339 time`);
    }
    points.times[index] = time - period;
    points.values[index] = pointValue(point?.value) * found.scale;
  }
  return found.series;
}

export const isPrometheusSeries = (item: Item): boolean => isItem(item.metric) && ('values' in item || 'value' in item);

/** Later than this, a count of seconds since the epoch must be one of milliseconds. */
const YEAR_5000 = 1e11;

/** Stands for the `values` of a Prometheus series whose numbers have been read already. Decoding takes its lists over. */
export class ReadPoints {
  readonly times: number[];
  readonly values: number[];

  constructor(times: number[], values: number[]) {
    this.times = times;
    this.values = values;
  }
}

function readPairs(pairs: unknown, name: string): ReadPoints {
  if (!Array.isArray(pairs)) throw new InputError(`series ${name}: values: expected a list`);
  const times = new Array<number>(pairs.length);
  const values = new Array<number>(pairs.length);
  for (let index = 0; index < pairs.length; index++) {
    const pair = pairs[index];
    times[index] = Array.isArray(pair) ? numberOf(pair[0]) : Number.NaN;
    values[index] = numberOf(pair?.[1]);
  }
  return new ReadPoints(times, values);
}

export function prometheusPoints(item: Item, name: string, scale = 1): { times: number[]; values: number[] } {
  const { times, values } =
    item.values instanceof ReadPoints ? item.values : readPairs(item.values ?? [item.value], name);
  for (let index = 0; index < times.length; index++) {
    const time = times[index] as number;
    if (!(time >= 0 && time < YEAR_5000 * 1000)) {
      throw new InputError(`series ${name}: values[${index}]: expected [time, "value"]`);
    }
    if (time >= YEAR_5000) times[index] = time / 1000;
    (values[index] as number) *= scale;
  }
  return { times, values };
}

/** One element of the result of a `query` or `query_range`; null if it is not about the use of an accelerator. */
export function decodePrometheusSeries(item: Item): Series | null {
  const labels = addLabels({}, item.metric);
  const name = labels.__name__ ?? '';
  const found = seriesOf(name, labels);
  if (found) found.series.points = prometheusPoints(item, name, found.scale);
  return found?.series ?? null;
}

/** Gathers the parts of series that span pages, files or requests. */
export class SeriesSet {
  private readonly byKey = new Map<string, Series>();

  add(part: Series): void {
    const key = part.points.period ? `${part.key}\0${part.points.period}` : part.key;
    const points = this.byKey.get(key)?.points;
    if (!points) this.byKey.set(key, part);
    else {
      for (const time of part.points.times) points.times.push(time);
      for (const value of part.points.values) points.values.push(value);
    }
  }

  get all(): Series[] {
    return [...this.byKey.values()];
  }
}

/** How many GPUs the series show on each node. */
export function cardsShown(series: Series[]): Map<string | null, number> {
  const identities = series.map(({ identity }) => identity).filter(({ device }) => device.startsWith('GPU-'));
  const byNode = groupBy(identities, ({ node }) => node);
  return new Map([...byNode].map(([node, all]) => [node, new Set(all.map(({ device }) => device)).size]));
}

export function foldAll(all: Iterable<Series>): Folded {
  const rows: MetricSample[] = [];
  let dropped = 0;
  for (const { identity, points } of all) {
    const folded = foldSeries(identity, points);
    for (const row of folded.rows) rows.push(row);
    dropped += folded.dropped;
  }
  return { rows, dropped };
}

export const droppedGap = (scope: string, dropped: number): Gap => ({
  scope,
  reason: `Dropped ${count(dropped, 'sample')} that held a blank marker, no number or a value out of range.`,
});

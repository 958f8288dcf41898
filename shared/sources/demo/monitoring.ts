import { round } from '../../core/lists.ts';
import { floorTo, formatTime, type Span } from '../../core/time.ts';
import type { DemoCluster, Raw } from './model.ts';
import { type DemoSeries, seriesOf } from './series.ts';

/** Samples are taken this long after the start of each period, so that none falls on the edge of a read. */
export const OFFSET = 30;
export const DCGM_TYPE = /^prometheus\.googleapis\.com\/(\w+)\/gauge$/;

/** A series' samples in a span, oldest first, as `[time, value]`. */
export function samplesOf(series: DemoSeries, span: Span, period: number): [number, number][] {
  const samples: [number, number][] = [];
  const from = Math.max(series.from, span.from);
  const to = Math.min(series.to, span.to);
  for (let time = floorTo(from, period) + OFFSET; time < to; time += period) {
    const value = time < from ? null : series.valueAt(time);
    if (value !== null) samples.push([time, round(value, series.whole ? 0 : 4)]);
  }
  return samples;
}

/** The elements of `timeSeries.list` replies for some series in a span. */
export function* renderSeries(all: Iterable<DemoSeries>, span: Span, period: number): Generator<Raw> {
  const intervals = new Map<number, Raw>();
  const intervalAt = (time: number): Raw => {
    const interval = intervals.get(time) ?? { startTime: formatTime(time), endTime: formatTime(time) };
    intervals.set(time, interval);
    return interval;
  };
  for (const series of all) {
    const { type, labels, resource, metadata } = series;
    const int64 = series.whole && !DCGM_TYPE.test(type);
    const points = samplesOf(series, span, period)
      .reverse()
      .map(([time, value]) => ({
        interval: intervalAt(time),
        value: int64 ? { int64Value: String(value) } : { doubleValue: value },
      }));
    if (points.length === 0) continue;
    const kinds = { metricKind: 'GAUGE', valueType: int64 ? 'INT64' : 'DOUBLE' };
    yield { metric: { type, labels }, resource, ...(metadata && { metadata }), ...kinds, points };
  }
}

/** Those of a cluster: system metrics, managed DCGM and its extra series. */
export function* renderMonitoring(cluster: DemoCluster, span: Span): Generator<Raw> {
  yield* renderSeries(seriesOf(cluster), span, cluster.fleet.period);
  for (const extra of cluster.series) yield* extra(span);
}

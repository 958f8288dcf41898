import type { MetricSample } from '../../../schemas/samples/metric.ts';
import type { ServingSample } from '../../../schemas/samples/serving.ts';
import { DAY, HOUR, MINUTE } from '../../../schemas/time.ts';
import { groupBy, keyOf, sum, unique } from '../../core/lists.ts';
import type { Place } from '../../core/scope.ts';
import { floorHour, type Span } from '../../core/time.ts';
import { foldServing, type ServingSeries } from '../../serving/fold.ts';
import { isGauge, SERVING_METRICS, type ServingMetric, servingMetricOf } from '../../serving/servers.ts';
import { decodeServingSeries } from '../decode/serving.ts';
import { oneOf } from './cluster-series.ts';
import type { GoogleClient } from './google.ts';
import { clusterFilter, listSeries, quoted, type SeriesFormat } from './monitoring.ts';
import { metricNamed, type PrometheusClient } from './prometheus.ts';
import { samplesInPieces } from './prometheus-metrics.ts';

/** Counters are read from this long before a span, for the value that they had at its start. */
const LEAD = 10 * MINUTE;
/** For a Pod that has none, it may be a gap in scraping, which is bridged up to this length. */
const LONGEST_GAP = DAY;
const PODS_PER_QUERY = 40;
/** A long span is read in whole hours that hold about this many points. Monitoring bills a series again for each piece. */
const MOST_POINTS = 4e6;
const PROMETHEUS_HOURS = 2;

function* piecesOf({ from, to }: Span, hours: number): Generator<Span> {
  for (let start = from; start < to; start = floorHour(start) + hours * HOUR)
    yield { from: start, to: Math.min(to, floorHour(start) + hours * HOUR) };
}

const lastPointOf = (series: ServingSeries): ServingSeries => ({
  ...series,
  times: series.times.slice(-1),
  values: series.values.slice(-1),
  starts: series.starts?.slice(-1) ?? null,
});

/** Gives the series of one metric, of some Pods or of all. */
type Reader = (metric: ServingMetric, span: Span, pods: string[] | null) => Promise<ServingSeries[]>;

/** One server's series. They are folded only once all are read, so that a failed read leaves no half of an hour. */
async function readServer(metrics: ServingMetric[], span: Span, read: Reader): Promise<ServingSample[]> {
  const from = span.from - LEAD;
  let series: ServingSeries[] = [];
  for (const metric of metrics)
    series = series.concat(await read(metric, isGauge(metric.quantity) ? span : { from, to: span.to }, null));
  const counters = series.filter(({ quantity }) => !isGauge(quantity));
  const fresh = [...groupBy(counters, ({ namespace, pod }) => keyOf(namespace, pod)).values()].flatMap((own) =>
    own.some(({ times }) => times.some((time) => time < span.from)) ? [] : own[0].pod,
  );
  const pods = unique(fresh);
  for (let first = 0; first < pods.length; first += PODS_PER_QUERY) {
    const some = pods.slice(first, first + PODS_PER_QUERY);
    for (const metric of metrics.filter(({ quantity }) => !isGauge(quantity)))
      series = series.concat((await read(metric, { from: span.from - LONGEST_GAP, to: from }, some)).map(lastPointOf));
  }
  return foldServing(series, span);
}

const literal = (text: string): string => text.replace(/[^\w-]/g, '\\$&');

export async function* prometheusServing(prometheus: PrometheusClient, span: Span): AsyncGenerator<ServingSample[]> {
  const metrics = (await prometheus.names(span)).flatMap((name) => {
    const metric = servingMetricOf(name);
    return metric ? { ...metric, name } : [];
  });
  const read: Reader = async ({ name }, within, pods) => {
    const matchers = [metricNamed(name), ...(pods ? [`pod=~${quoted(pods.map(literal).join('|'))}`] : [])];
    let series: ServingSeries[] = [];
    for await (const items of samplesInPieces(
      prometheus,
      matchers,
      within,
      pods ? { seconds: LONGEST_GAP } : undefined,
    ))
      series = series.concat(items.flatMap((item) => decodeServingSeries(item) ?? []));
    return series;
  };
  for (const own of groupBy(metrics, ({ server }) => server).values())
    for (const piece of piecesOf(span, PROMETHEUS_HOURS)) yield await readServer(own, piece, read);
  prometheus.checkWhole();
}

const DECODED: SeriesFormat<ServingSeries> = {
  decode: decodeServingSeries,
  keyOf: ({ key }) => key,
  join: (newer, older) => ({
    ...newer,
    times: older.times.concat(newer.times),
    values: older.values.concat(newer.values),
    starts: older.starts && newer.starts && older.starts.concat(newer.starts),
  }),
};

/** The namespaces whose Pods hold accelerators, as the devices' series name them. */
export class HoldingNamespaces {
  private readonly namespaces = new Set<string>();
  private readonly named = new Set<string | null>();
  private readonly inUse = new Set<string | null>();

  note(rows: MetricSample[]): void {
    for (const { namespace, pod, node, signal, peak, memoryPeak } of rows) {
      if (namespace !== null && pod !== null) {
        this.namespaces.add(namespace);
        this.named.add(node);
      } else if (memoryPeak || (peak > 0 && ['duty', 'tensorcore', 'engine', 'memory_used'].includes(signal)))
        this.inUse.add(node);
    }
  }

  /** Null if a node is in use and no series says by whom, as on shared GPUs. */
  get all(): string[] | null {
    return this.named.size > 0 && [...this.inUse].every((node) => this.named.has(node))
      ? [...this.namespaces].sort()
      : null;
  }
}

/** Each series returned is paid for, so where `namespaces` are those that hold accelerators, no others are read. */
export async function* monitoringServing(
  google: GoogleClient,
  place: Place,
  span: Span,
  namespaces: string[] | null,
): AsyncGenerator<ServingSample[]> {
  const held = namespaces ? oneOf('resource.labels.namespace', namespaces) : [''];
  async function list(type: string, within: Span, pods: string[] | null): Promise<ServingSeries[]> {
    let series: ServingSeries[] = [];
    for (const clause of pods ? oneOf('metric.labels.pod', pods) : held) {
      const filter = [clusterFilter(type, place), clause].filter(Boolean).join(' AND ');
      for await (const page of listSeries(google, { project: place.project, filter, ...within }, DECODED))
        series = series.concat(page);
    }
    return series;
  }
  for (const metrics of groupBy(SERVING_METRICS, ({ server }) => server).values()) {
    // Every server has a queue, even before its first request. Where that has no series, the rest are not asked for.
    const [queue] = metrics.filter(({ quantity }) => quantity === 'waiting');
    const queues = queue ? await list(queue.type, span, null) : [];
    if (queues.length === 0) continue;
    const perHour = (metrics.length * sum(queues, ({ times }) => times.length) * HOUR) / (span.to - span.from);
    const read: Reader = async (metric, within, pods) => (metric === queue ? queues : list(metric.type, within, pods));
    for (const piece of piecesOf(span, Math.max(1, Math.floor(MOST_POINTS / Math.max(1, perHour)))))
      yield await readServer(metrics, piece, read);
  }
}

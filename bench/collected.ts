import type { Collection, Scan } from '../schemas/scan.ts';
import type { Settings } from '../schemas/settings/index.ts';
import { HOUR } from '../schemas/time.ts';
import { groupBy } from '../shared/core/lists.ts';
import type { Reading, Sources } from '../shared/core/ports.ts';
import { clusterScope } from '../shared/core/scope.ts';
import type { Span } from '../shared/core/time.ts';
import { createDemoSources } from '../shared/sources/demo/index.ts';
import type { DemoCluster, DemoFleet } from '../shared/sources/demo/model.ts';
import { renderSeries } from '../shared/sources/demo/monitoring.ts';
import { type DemoSeries, seriesOf } from '../shared/sources/demo/series.ts';
import { DECODED } from '../shared/sources/live/cluster-series.ts';
import { type ShardSeries, stepsOver } from '../shared/sources/live/monitoring-metrics.ts';

const PAGE_SERIES = 200;
/** Generated series have theirs with them. */
const NO_METADATA = { describe: async () => {}, failure: undefined };

export interface Monitoring {
  /** How long after it is taken a point can be read. */
  visibleAfter?: number;
  /** Told of the series of devices that are returned. */
  returned?(series: number): void;
}

const deviceOf = ({ labels }: DemoSeries): string => labels.accelerator_id ?? labels.UUID ?? '';

function generatedSeries(cluster: DemoCluster, span: Span, at: number, monitoring: Monitoring): ShardSeries {
  const byType = groupBy(seriesOf(cluster), ({ type }) => type);
  const render = (series: DemoSeries[], { from, to }: Span) =>
    renderSeries(series, { from, to: Math.min(to, at - (monitoring.visibleAfter ?? 0)) }, cluster.fleet.period);
  async function* list(type: string, wanted: (series: DemoSeries) => boolean, within: Span) {
    const found = byType.get(type)?.filter(wanted) ?? [];
    for (let first = 0; first < found.length; first += PAGE_SERIES) {
      const page = [];
      for (const item of render(found.slice(first, first + PAGE_SERIES), within)) page.push(DECODED.decode(item));
      monitoring.returned?.(page.length);
      yield page.filter((series) => series !== null);
    }
  }
  return {
    span,
    all(type, { devices, modelNames = [] } = {}) {
      const left = new Set(devices);
      return list(type, (one) => !left.has(deviceOf(one)) && !modelNames.includes(one.labels.modelName ?? ''), span);
    },
    ofDevices(type, devices, within = span) {
      const wanted = new Set(devices);
      return list(type, (one) => wanted.has(deviceOf(one)), within);
    },
    peaks: async (type) => [...render(byType.get(type) ?? [], span)],
  };
}

/** A pool stands for a shard, so that as few series are in memory at once as in a collector. */
async function* readDevices(cluster: DemoCluster, span: Span, scan: Scan, settings: Settings, monitoring: Monitoring) {
  for (const pool of cluster.pools) {
    const series = generatedSeries({ ...cluster, pools: [pool] }, span, scan.at, monitoring);
    for (const step of stepsOver(series, NO_METADATA, scan, settings)) yield* step.read();
  }
}

/** How many series of its devices a fleet's collectors read for a scan's last two hours. */
export async function deviceSeriesOf(fleet: DemoFleet, scan: Scan, settings: Settings): Promise<number> {
  let total = 0;
  const returned = (series: number): void => {
    total += series;
  };
  const span = { from: scan.at - 2 * HOUR, to: scan.at };
  for (const cluster of fleet.clusters) for await (const _ of readDevices(cluster, span, scan, settings, { returned }));
  return total;
}

/** A generated fleet, of whose devices' series the live collector's own code chooses which to read. */
export function collectedSources(fleet: DemoFleet, settings: Settings, monitoring: Monitoring = {}): Sources {
  const clusters = new Map(fleet.clusters.map((cluster) => [clusterScope(cluster), cluster]));
  const whole = createDemoSources(fleet);
  const withoutDevices = createDemoSources({
    ...fleet,
    clusters: fleet.clusters.map((one) => ({ ...one, pools: [] })),
  });
  async function* readMetrics(cluster: DemoCluster, collection: Collection, scan: Scan): AsyncGenerator<Reading> {
    for await (const { rows } of readDevices(cluster, collection, scan, settings, monitoring))
      yield { kind: 'metric', rows };
    const to = Math.min(collection.to, scan.at - (monitoring.visibleAfter ?? 0));
    yield* withoutDevices.read({ ...collection, to }, scan);
  }
  return {
    discover: whole.discover,
    read(collection, scan) {
      const cluster = collection.collector === 'metrics' && clusters.get(collection.target.scope);
      return cluster ? readMetrics(cluster, collection, scan) : whole.read(collection, scan);
    },
  };
}

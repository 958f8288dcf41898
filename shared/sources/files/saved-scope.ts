import type { GroupSample } from '../../../schemas/samples/cluster.ts';
import type { SampleChunk, SampleKind } from '../../../schemas/samples/index.ts';
import type { ServingSample } from '../../../schemas/samples/serving.ts';
import type { Collection, Scan } from '../../../schemas/scan.ts';
import type { ReadKind } from '../../../schemas/terms.ts';
import { compareText, groupBy } from '../../core/lists.ts';
import type { Reading } from '../../core/ports.ts';
import { isClusterScope } from '../../core/scope.ts';
import { listSome } from '../../core/words.ts';
import { isExporter } from '../../ledger/hosts.ts';
import { foldServing, type ServingSeries } from '../../serving/fold.ts';
import type { DecodedCluster } from '../decode/cluster.ts';
import { Inventory } from '../decode/inventory.ts';
import type { KubeObject } from '../decode/objects.ts';
import { cardsShown, droppedGap, foldAll, type Series, SeriesSet } from '../decode/series.ts';
import { withMemoryOnLoads } from './csv-memory.ts';
import { PodListEvidence } from './pod-list.ts';
import type { RowsByHour } from './window.ts';

const OBJECT_READS: Partial<Record<KubeObject['type'], ReadKind>> = { node: 'nodes', pod: 'pods', claim: 'claims' };

/** What the files hold about one cluster or one project, and how it is served to the collectors. */
export class SavedScope {
  readonly scope: string;
  described: DecodedCluster | null = null;
  hours: RowsByHour = new Map();
  /** What could not be read or trusted. */
  readonly reasons: string[] = [];
  readonly serving: ServingSeries[] = [];
  private served: ServingSample[] | undefined;
  private readonly inventory = new Inventory();
  private series = new SeriesSet();
  private readonly exporterNodes = new Map<string, string | null>();
  /** Rows by their JSON, so that a file that is given twice counts once. */
  private readonly rows = new Map<SampleKind, Map<string, unknown>>();
  private readonly reads = { snapshot: new Set<ReadKind>(), metrics: new Set<ReadKind>() };
  private chunks: SampleChunk[] = [];
  private readonly podList = new PodListEvidence();

  constructor(scope: string) {
    this.scope = scope;
  }

  addObject(object: KubeObject, list: string): void {
    this.inventory.addDecoded(object);
    const read = OBJECT_READS[object.type];
    if (read) this.reads.snapshot.add(read);
    this.podList.add(object, list);
    if (object.type === 'pod' && (isExporter(object.sample.name) || object.owner?.kind === 'DaemonSet'))
      this.exporterNodes.set(object.sample.name, object.sample.node);
  }

  addSeries(series: Series): void {
    this.series.add(series);
    this.reads.metrics.add('series');
    if (series.identity.source === 'container') this.reads.metrics.add('holders');
  }

  addChunk({ kind, rows }: SampleChunk, read: ReadKind | null): void {
    const known = this.rows.get(kind) ?? new Map<string, unknown>();
    this.rows.set(kind, known);
    for (const row of rows) known.set(JSON.stringify(row), row);
    if (read) this.reads[this.withMetrics(kind) ? 'metrics' : 'snapshot'].add(read);
  }

  /** A cluster's events are read with its metrics, as they are live. */
  private withMetrics(kind: SampleKind): boolean {
    return kind === 'event' && isClusterScope(this.scope);
  }

  /** Joins and folds what was added. `partial` are the kinds of which some file is known to lack a part. */
  finish(
    groups: Map<string, Omit<GroupSample, 'pool'>>,
    prepare: (series: Series) => Series,
    partial: Set<ReadKind>,
    at: number,
  ): void {
    const { cluster, pools = [] } = this.described ?? {};
    const series = this.series.all
      .sort((a, b) => compareText(a.key, b.key))
      .map((each) => prepare(this.held(this.onNode(each))));
    // The points are most of a scan's memory, and only their hours are kept.
    this.series = new SeriesSet();
    const objects = this.inventory.finish(pools, cardsShown(series));
    const others = [...this.rows].map(
      ([kind, rows]) =>
        ({ kind, rows: [...rows].sort(([a], [b]) => compareText(a, b)).map(([, row]) => row) }) as SampleChunk,
    );
    const description: SampleChunk[] = cluster
      ? [
          { kind: 'cluster', rows: [cluster] },
          { kind: 'pool', rows: pools },
        ]
      : [];
    if (cluster) this.reads.snapshot.add('cluster');
    this.chunks = [...description, this.groupChunk(groups), ...objects, ...others].filter(
      ({ rows }) => rows.length > 0,
    );

    const { rows, dropped } = foldAll(series);
    this.hours = groupBy(withMemoryOnLoads(rows), ({ hour }) => hour);
    if (dropped > 0) this.reasons.push(droppedGap(this.scope, dropped).reason);
    const shortfall = this.reads.snapshot.has('pods') ? this.podList.shortfall(series, at) : null;
    if (shortfall !== null) {
      this.reads.snapshot.delete('pods');
      this.reasons.push(`${shortfall}, so other Pods may be missing. Save them all, with -A.`);
    }
    for (const kind of partial) {
      this.reads.snapshot.delete(kind);
      // The samples that are there still count, but a device that none names may have had a holder.
      this.reads.metrics.delete(kind === 'series' ? 'holders' : kind);
    }
  }

  /** An exporter that gives its own Pod as the host is on that Pod's node. */
  private onNode(series: Series): Series {
    const { identity } = series;
    const node = this.exporterNodes.get(identity.node ?? identity.exporter ?? '');
    return node ? { ...series, identity: { ...identity, node } } : series;
  }

  /** With no Pods to say who holds it, a device whose source cannot say either is held, as one in a samples CSV is. */
  private held(series: Series): Series {
    if (!series.namesNoHolders || this.reads.snapshot.has('pods')) return series;
    return { ...series, identity: { ...series.identity, source: 'csv' } };
  }

  private groupChunk(groups: Map<string, Omit<GroupSample, 'pool'>>): SampleChunk {
    const pools = this.reads.snapshot.has('nodes') ? [] : (this.described?.pools ?? []);
    const wanted = pools.flatMap((pool) =>
      pool.accelerators > 0 ? pool.instanceGroups.map((name) => ({ name, pool: pool.name })) : [],
    );
    const rows = wanted.flatMap(({ name, pool }) => {
      const group = groups.get(name);
      return group ? { ...group, pool } : [];
    });
    const missing = wanted.map(({ name }) => name).filter((name) => !groups.has(name));
    if (rows.length > 0 && missing.length === 0) this.reads.snapshot.add('groups');
    else if (groups.size > 0 && missing.length > 0)
      this.reasons.push(`No file holds these instance groups, so their nodes are not counted: ${listSome(missing)}.`);
    return { kind: 'group', rows };
  }

  /** Whether there is anything to scan. A cluster without accelerators is not worth a word. */
  get matters(): boolean {
    if (!isClusterScope(this.scope)) return true;
    const relevant = (chunk: SampleChunk): boolean =>
      chunk.kind === 'pool' ? chunk.rows.some((pool) => pool.accelerators > 0) : chunk.kind !== 'cluster';
    return this.reads.metrics.size > 0 || this.chunks.some((chunk) => relevant(chunk) && !this.withMetrics(chunk.kind));
  }

  *read({ collector, from, to }: Collection, scan: Scan): Generator<Reading> {
    const metrics = collector === 'metrics';
    if (metrics) for (const [hour, rows] of this.hours) if (hour >= from && hour < to) yield { kind: 'metric', rows };
    if (metrics) {
      this.served ??= foldServing(this.serving, { from: 0, to: scan.until });
      const rows = this.served.filter(({ hour }) => hour >= from && hour < to);
      if (rows.length > 0) yield { kind: 'serving', rows };
    }
    if (!metrics || to === scan.until) yield* this.chunks.filter(({ kind }) => this.withMetrics(kind) === metrics);
    for (const complete of [...this.reads[metrics ? 'metrics' : 'snapshot']].sort()) yield { complete };
  }
}

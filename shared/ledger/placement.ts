import type { Stored } from '../../schemas/samples/index.ts';
import { mayBeSameModel } from '../catalog/accelerators.ts';
import { compareText, groupBy, keyOf, maxOf, sum, unique } from '../core/lists.ts';
import { hull } from '../core/spans.ts';
import { overlap } from '../core/time.ts';
import type { ClusterHistory } from './history.ts';
import { isGkeNode, mayNameNode } from './hosts.ts';
import { podKey, type Series } from './series.ts';
import { SLIVER } from './unlisted.ts';

export interface Placement {
  byNode: Map<string, Series[]>;
  /** Devices whose series belong to no node that could be found. They are left out, so that no hour counts twice. */
  unplaced: number;
}

const only = <T>(items: Iterable<T>): T | undefined => {
  const [first, second] = unique(items);
  return second === undefined ? first : undefined;
};

const devicesOf = (series: Series[]): string[] => unique(series.map(({ sample }) => sample.device));
const deviceHour = ({ sample }: Series): string => keyOf(sample.device, sample.hour);

function remember(index: Map<string, Set<string>>, key: string, value: string): void {
  if (!index.get(key)?.add(value)) index.set(key, new Set([value]));
}

const shortName = (host: string): string => host.toLowerCase().split(/[.:]/, 1).join();
const shapeOf = (host: string): string => shortName(host).replace(/\d+/g, '0');

/** What the series that one exporter gave have in common. */
const originOf = ({ sample: { node, exporter, device } }: Series): string =>
  node === null && !exporter ? keyOf(device) : keyOf(node, exporter);

/** Compute Engine gives a GPU to one VM after another, so its id ties two names together only while both report. */
const concurrent = (a: Series, b: Series): boolean =>
  a.sample.device.startsWith('GPU-') && overlap(a.span, b.span) >= Math.min(SLIVER, a.span.to - a.span.from);

/** Finds the node of each series, from the strongest evidence to the weakest. */
class Placer {
  readonly nodes = new Map<Series, string>();
  private readonly history: ClusterHistory;
  private readonly listed: Map<string, Stored<'node'>[]>;
  private readonly byShortName: Map<string, string[]>;
  private readonly shapes: Set<string>;
  private readonly pods: Map<string, Stored<'pod'>[]>;
  /** The series that have a node, by their device and hour. */
  private readonly twins = new Map<string, Series[]>();
  private readonly nodesOfDevice = new Map<string, Set<string>>();
  private readonly nodesOfOrigin = new Map<string, Set<string>>();
  /** By node and hour. */
  private readonly devicesOn = new Map<string, Set<string>>();
  /** Host labels that turned out not to be their node's name. */
  private readonly aliases = new Set<string>();
  /** Whether some exporter gives a listed Node's name as its host. */
  private readonly exportersNameNodes: boolean;

  constructor(history: ClusterHistory, series: Series[]) {
    this.history = history;
    this.listed = groupBy(history.nodes, ({ name }) => name);
    this.byShortName = groupBy(this.listed.keys(), shortName);
    this.shapes = new Set([...this.listed.keys()].map(shapeOf));
    this.pods = groupBy(history.pods, (pod) => podKey(pod.namespace, pod.name));
    let left = series.filter((one) => {
      const node = this.byName(one);
      if (node !== undefined) this.nodes.set(one, node);
      return node === undefined;
    });
    this.exportersNameNodes =
      left.length > 0 && series.some((one) => one.sample.source === 'dcgm' && this.nodes.has(one));
    if (left.length === 0) return;
    for (const [one, node] of this.nodes) this.place(one, node);
    this.noteDevices([...this.nodes.keys()]);
    const unnamed = left;
    left = this.placeEach(unnamed, (one) => this.byDevice(one) ?? this.byPod(one));
    this.noteDevices(unnamed.filter((one) => this.nodes.has(one)));
    left = this.placeEach(left, (one) => this.byDevice(one));
    const strangers = this.machinesOf(left).filter((machine) => !this.placeAll(machine, this.byNeighbours(machine)));
    // All are decided before any is placed, so that the first does not take a node that could be another's.
    const rivals = groupBy(strangers, (machine) => this.byElimination(machine));
    for (const [found, machines] of rivals) {
      const alone = this.listed.size === 1 || (typeof found === 'string' && this.hasRoom([found], machines.flat()));
      for (const machine of machines) {
        if (found === null) this.placeAll(machine, this.ownName(machine));
        else if (alone) this.placeAll(machine, found);
      }
    }
  }

  private place(one: Series, node: string): void {
    const { device, hour, node: host } = one.sample;
    this.nodes.set(one, node);
    remember(this.nodesOfOrigin, originOf(one), node);
    remember(this.devicesOn, keyOf(node, hour), device);
    if (host !== null && host !== node && !isGkeNode(host)) this.aliases.add(host);
  }

  /** Lets `byDevice` go by some series that were placed. */
  private noteDevices(placed: Series[]): void {
    for (const one of placed) {
      const key = deviceHour(one);
      this.twins.set(key, [...(this.twins.get(key) ?? []), one]);
      remember(this.nodesOfDevice, one.sample.device, this.nodes.get(one) as string);
    }
  }

  /** Gives those that are left. No answer depends on another, so the order of the series does not matter. */
  private placeEach(series: Series[], find: (one: Series) => string | undefined): Series[] {
    const found = series.map(find);
    return series.filter((one, index) => !this.placeAll([one], found[index]));
  }

  private placeAll(series: Series[], node: string | undefined): boolean {
    if (node !== undefined) for (const one of series) this.place(one, node);
    return node !== undefined;
  }

  /** The host label, if it may be the name of a node that is gone. */
  private nameOf({ sample: { node } }: Series): string | null {
    return node !== null && mayNameNode(node) && !this.aliases.has(node) ? node : null;
  }

  /** A listed Node, or the name in GKE's own metrics. */
  private byName({ sample: { node, source } }: Series): string | undefined {
    if (node === null || this.listed.has(node) || source === 'node' || source === 'container') return node ?? undefined;
    const short = shortName(node);
    if (this.listed.has(short)) return short;
    // Two domains may each have a host of one name.
    return node.includes('.') ? undefined : only(this.byShortName.get(short) ?? []);
  }

  private byDevice(one: Series): string | undefined {
    if (!this.nodesOfDevice.has(one.sample.device)) return undefined;
    const named = this.nameOf(one) !== null;
    const twins = (this.twins.get(deviceHour(one)) ?? []).filter((twin) =>
      named ? concurrent(one, twin) : overlap(one.span, twin.span) > 0,
    );
    const now = only(twins.map((twin) => this.nodes.get(twin)));
    return now ?? (named ? undefined : only(this.nodesOfDevice.get(one.sample.device) ?? []));
  }

  /** A StatefulSet's Pod keeps its name from node to node, so the observation must be of the right time. */
  private byPod(one: Series): string | undefined {
    const { holder, span } = one;
    const named = this.nameOf(one) !== null;
    const fits = ({ node, startedAt, finishedAt, seenAt }: Stored<'pod'>): boolean =>
      node !== null &&
      (named
        ? (startedAt ?? 0) <= span.from && (finishedAt ?? seenAt) > Math.max(span.from, span.to - SLIVER)
        : (startedAt ?? 0) < span.to);
    const pods = this.pods.get(holder ?? '')?.filter(fits) ?? [];
    return pods.sort((a, b) => (b.startedAt ?? 0) - (a.startedAt ?? 0))[0]?.node ?? undefined;
  }

  /** Gathers the series of one exporter, and joins exporters that show the same device. */
  private machinesOf(series: Series[]): Series[][] {
    const parents = new Map<string, string>();
    const rootOf = (origin: string): string => {
      let root = origin;
      for (let parent = parents.get(root); parent !== undefined; parent = parents.get(root)) root = parent;
      return root;
    };
    const join = (a: Series, b: Series): void => {
      const [one, other] = [rootOf(originOf(a)), rootOf(originOf(b))];
      if (one !== other) parents.set(other, one);
    };
    for (const rows of groupBy(series, ({ sample }) => sample.device).values()) {
      if (only(rows.map(originOf)) !== undefined) continue;
      const nameless = rows.filter((one) => this.nameOf(one) === null);
      const named = rows.filter((one) => this.nameOf(one) !== null);
      const [anchor] = only(named.map((one) => this.nameOf(one))) ? named : nameless;
      if (anchor) for (const one of nameless) join(anchor, one);
      for (const hour of groupBy(named, deviceHour).values())
        for (const a of hour) for (const b of hour) if (concurrent(a, b) && concurrent(b, a)) join(a, b);
    }
    return [...groupBy(series, (one) => rootOf(originOf(one))).values()];
  }

  /** Whether some nodes together have a card for each device, beside those that are already placed on them. */
  private hasRoom(nodes: string[], series: Series[]): boolean {
    const cards = sum(
      nodes,
      (node) =>
        maxOf(this.listed.get(node) ?? [], ({ accelerators }) => Math.ceil(accelerators)) ?? Number.POSITIVE_INFINITY,
    );
    return [...groupBy(series, ({ sample }) => sample.hour)].every(([hour, rows]) => {
      const placed = nodes.flatMap((node) => [...(this.devicesOn.get(keyOf(node, hour)) ?? [])]);
      return unique([...placed, ...devicesOf(rows)]).length <= cards;
    });
  }

  /** A free card is on the node of the held cards that its exporter shows. */
  private byNeighbours(machine: Series[]): string | undefined {
    const node = only(unique(machine.map(originOf)).flatMap((origin) => [...(this.nodesOfOrigin.get(origin) ?? [])]));
    return node !== undefined && this.hasRoom([node], machine) ? node : undefined;
  }

  /** The one listed node whose silent devices these can be. Null if they are no listed node's, undefined if in doubt. */
  private byElimination(machine: Series[]): string | null | undefined {
    const { span: read, scan, groups } = this.history;
    const span = hull(machine.map((one) => one.span));
    const names = unique(machine.flatMap((one) => this.nameOf(one) ?? []));
    // A host that has stopped reporting is a node that is gone, if its name is one that a Node would have had.
    const likeNode = (name: string): boolean => this.exportersNameNodes || this.shapes.has(shapeOf(name));
    if (names.some(isGkeNode) || (names.some(likeNode) && span.to < scan.at - SLIVER)) return null;
    const anonymous = machine.every(({ sample }) => sample.node === null && !sample.exporter);
    if (this.listed.size === 0) return anonymous && groups.length > 0 ? undefined : null;
    if (anonymous && this.listed.size === 1) return only(this.listed.keys());

    const model = machine.find(({ sample }) => sample.model !== null)?.sample.model ?? null;
    const fits = (node: Stored<'node'>): boolean =>
      mayBeSameModel(model, node.model) && (node.createdAt ?? 0) <= span.from + SLIVER && node.seenAt > span.from;
    const fitting = [...this.listed].flatMap(([name, seen]) => (seen.some(fits) ? name : []));
    const [node, other] = fitting.filter((name) => this.hasRoom([name], machine));
    // Several nodes may report under one host's name.
    if (node === undefined) return anonymous || this.hasRoom(fitting, machine) ? undefined : null;
    // Series that stop while the node goes on may be of a node that is gone.
    const seenAt = maxOf(this.listed.get(node) ?? [], (seen) => seen.seenAt) ?? 0;
    const lasts = span.to >= Math.min(read.to, seenAt) - SLIVER;
    return other === undefined && (lasts || this.listed.size === 1) ? node : undefined;
  }

  private ownName(machine: Series[]): string {
    const names = unique(machine.flatMap((one) => this.nameOf(one) ?? []));
    const others = unique(machine.flatMap(({ sample }) => sample.exporter ?? sample.node ?? []));
    const best = (a: string, b: string): number =>
      Number(isGkeNode(b)) - Number(isGkeNode(a)) || a.length - b.length || compareText(a, b);
    return names.sort(best)[0] ?? others.sort(best)[0] ?? '';
  }
}

export function placeSeries(history: ClusterHistory, series: Series[]): Placement {
  const { nodes } = new Placer(history, series);
  const placed = series.filter((one) => nodes.has(one));
  return {
    byNode: groupBy(placed, (one) => nodes.get(one) ?? ''),
    unplaced: devicesOf(series.filter((one) => !nodes.has(one))).length,
  };
}

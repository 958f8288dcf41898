import type { Stored } from '../../schemas/samples/index.ts';
import type { NodeSample, PodSample } from '../../schemas/samples/kubernetes.ts';
import type { Settings } from '../../schemas/settings/index.ts';
import type { LedgerEntry } from '../../schemas/tables/ledger.ts';
import type { ReadKind } from '../../schemas/terms.ts';
import { compareText, groupBy, sum } from '../core/lists.ts';
import { placeOf, regionOf } from '../core/scope.ts';
import { baseNameAmong } from './base-names.ts';
import type { Cluster, Node, Pool, Workload } from './fleet.ts';
import { heldBy, isFinished, occupiedBy, TINY } from './holdings.ts';
import { nodeKey, poolKey, workloadKeyIn } from './keys.ts';
import { lastHolders, lastNodes } from './last-entries.ts';
import { standInNode } from './stand-in.ts';
import { teamOf } from './teams.ts';

export const SNAPSHOT_KINDS = ['cluster', 'pool', 'group', 'node', 'pod', 'workload', 'namespace'] as const;

/** What one scan read of one cluster. */
export type Snapshot = { [K in (typeof SNAPSHOT_KINDS)[number]]: Stored<K>[] } & {
  scope: string;
  read: ReadonlySet<ReadKind>;
};

const byName = <T extends { name: string }>(items: T[]): T[] => items.toSorted((a, b) => compareText(a.name, b.name));

/** Links a cluster's pools, nodes and workloads as they are added. */
class Assembly {
  readonly cluster: Cluster;
  readonly nodes = new Map<string, Node>();
  private readonly pools = new Map<string, Pool>();
  private readonly workloads = new Map<string, Workload>();

  constructor(snapshot: Snapshot, earlierNames: readonly string[]) {
    const { scope, read } = snapshot;
    const sample = snapshot.cluster[0] ?? null;
    const autopilot = sample?.autopilot ?? snapshot.node.some(({ name }) => name.startsWith('gk3-'));
    const otherPools = byName(snapshot.pool.filter(({ accelerators }) => accelerators === 0));
    const namespaces = new Map(snapshot.namespace.map((one) => [one.name, one]));
    const baseNames = new Set(earlierNames);
    for (const objects of [snapshot.pod, snapshot.workload])
      for (const { baseName } of objects) if (baseName) baseNames.add(baseName);
    this.cluster = {
      scope,
      ...placeOf(scope),
      read,
      sample,
      autopilot,
      pools: [],
      otherPools,
      nodes: [],
      workloads: [],
      namespaces,
      baseNames,
    };
    for (const pool of snapshot.pool.filter(({ accelerators }) => accelerators > 0)) {
      const [zone = null] = pool.zones;
      const region = regionOf(zone ?? this.cluster.location) || null;
      this.poolOf(standInNode(pool, { name: '', pool: pool.name, region, zone, labels: pool.labels })).sample = pool;
    }
  }

  pool(name: string | null): Pool | undefined {
    return this.pools.get(name ?? '');
  }

  addNode(sample: NodeSample, origin: Node['origin'], consumptionKnown = true): void {
    const pool = this.poolOf(sample);
    if (pool.nodes.length === 0) pool.machine = sample;
    const key = nodeKey({ scope: this.cluster.scope, node: sample.name });
    const node: Node = {
      key,
      pool,
      sample,
      origin,
      createdAt: origin === 'node' ? sample.createdAt : null,
      consumptionKnown,
      price: null,
      holdings: [],
      allocated: 0,
      otherPods: [],
    };
    pool.nodes.push(node);
    this.nodes.set(sample.name, node);
  }

  workload(namespace: string, kind: string, name: string): Workload {
    const key = workloadKeyIn(this.cluster.scope, { namespace, kind, name });
    const workload = this.workloads.get(key) ?? {
      key,
      cluster: this.cluster,
      namespace,
      kind,
      name,
      baseName: baseNameAmong(this.cluster.baseNames, kind, name),
      sample: null,
      team: null,
      holdings: [],
      waiting: [],
      failed: [],
    };
    this.workloads.set(key, workload);
    return workload;
  }

  hold(workload: Workload, node: Node, pod: PodSample | null, accelerators: number): void {
    const holding = { workload, node, pod, accelerators, charged: accelerators };
    workload.holdings.push(holding);
    node.holdings.push(holding);
  }

  finish({ teamLabels }: Settings): Cluster {
    const { cluster } = this;
    cluster.nodes = [...this.nodes.values()];
    for (const node of cluster.nodes) {
      const held = sum(node.holdings, ({ accelerators }) => accelerators);
      node.allocated = Math.min(held, node.sample.accelerators);
      for (const holding of node.holdings) {
        holding.charged = (holding.accelerators / held) * occupiedBy(held, node.sample);
        if (held > node.allocated) holding.accelerators *= node.allocated / held;
      }
    }
    cluster.pools = byName([...this.pools.values()]);
    for (const pool of cluster.pools)
      pool.automatic = cluster.autopilot || (pool.sample?.autoprovisioned ?? pool.name.startsWith('nap-'));
    cluster.workloads = [...this.workloads]
      .sort(([a], [b]) => compareText(a, b))
      .map(([, workload]) => workload)
      .filter(({ holdings, waiting, sample }) => holdings.length > 0 || waiting.length > 0 || sample?.suspended);
    for (const workload of cluster.workloads) {
      const pod = workload.holdings[0]?.pod ?? workload.waiting[0];
      workload.team = teamOf(
        teamLabels,
        workload.sample,
        pod,
        cluster.namespaces.get(workload.namespace),
        cluster.sample,
      );
    }
    return cluster;
  }

  private poolOf(machine: NodeSample): Pool {
    const name = machine.pool ?? '';
    const pool = this.pools.get(name) ?? {
      key: poolKey({ scope: this.cluster.scope, pool: name }),
      cluster: this.cluster,
      name,
      sample: null,
      machine,
      nodes: [],
      price: null,
      automatic: false,
    };
    this.pools.set(name, pool);
    return pool;
  }
}

/** Without a list of Nodes, they are those that series show, and then as many more as instance groups count. */
function addUnlistedNodes(assembly: Assembly, snapshot: Snapshot, lastEntries: LedgerEntry[]): void {
  for (const { name, entry, accelerators } of lastNodes(lastEntries)) {
    if (assembly.nodes.has(name)) continue;
    const like = assembly.pool(entry.pool)?.sample ? assembly.pool(entry.pool)?.machine : undefined;
    const { machineType, model, pool, consumption } = entry;
    const region = like?.region ?? (regionOf(assembly.cluster.location) || null);
    const shape = like ?? { machineType, model, accelerators, ...(consumption && { consumption }) };
    assembly.addNode(standInNode(shape, { name, pool, region }), 'series', consumption !== null);
  }
  for (const [poolName, groups] of groupBy(byName(snapshot.group), ({ pool }) => pool)) {
    const pool = assembly.pool(poolName);
    if (!pool) continue;
    const places = groups.flatMap((group) => Array.from({ length: group.size }, (_, index) => ({ group, index })));
    for (const { group, index } of places.slice(pool.nodes.length)) {
      const known = {
        name: `${group.baseInstanceName}-${index + 1}`,
        pool: poolName,
        region: regionOf(group.zone),
        zone: group.zone,
      };
      assembly.addNode(standInNode(pool.machine, known), 'group');
    }
  }
}

function addPod(assembly: Assembly, pod: PodSample): void {
  const workload = (): Workload => assembly.workload(pod.namespace, pod.workloadKind, pod.workload);
  if (pod.node === null) {
    if (Object.values(pod.requests).some((units) => units > 0) || pod.claims?.length !== 0)
      workload().waiting.push(pod);
    return;
  }
  const node = assembly.nodes.get(pod.node);
  if (!node) return;
  const held = heldBy(pod, node.sample);
  if (held > TINY) assembly.hold(workload(), node, pod, held);
  else node.otherPods.push(pod);
}

/**
 * The cluster with no prices yet. `lastEntries` are the ledger's entries of the last minutes. They stand in for Nodes and
 * Pods that were not listed, as do the base names that earlier scans read.
 */
export function assembleCluster(
  snapshot: Snapshot,
  lastEntries: LedgerEntry[],
  settings: Settings,
  baseNames: readonly string[] = [],
): Cluster {
  const assembly = new Assembly(snapshot, baseNames);
  for (const node of byName(snapshot.node)) assembly.addNode(node, 'node');
  if (!snapshot.read.has('nodes')) addUnlistedNodes(assembly, snapshot, lastEntries);
  for (const sample of snapshot.workload) assembly.workload(sample.namespace, sample.kind, sample.name).sample = sample;
  const pods = byName(snapshot.pod.filter((pod) => !isFinished(pod))).sort((a, b) =>
    compareText(a.namespace, b.namespace),
  );
  for (const pod of pods) addPod(assembly, pod);
  for (const pod of snapshot.pod)
    if (pod.phase === 'Failed') assembly.workload(pod.namespace, pod.workloadKind, pod.workload).failed.push(pod);
  if (!snapshot.read.has('pods')) {
    const listed = new Set(pods.map(({ node }) => node));
    // A partial list lacks whole namespaces, whose Pods may share a node with those that it has.
    const namespaces = new Set([null, ...snapshot.pod.map(({ namespace }) => namespace)]);
    for (const { namespace, workloadKind, workload, node: name, accelerators } of lastHolders(lastEntries)) {
      const node = assembly.nodes.get(name ?? '');
      if (node && !(listed.has(name) && namespaces.has(namespace)))
        assembly.hold(assembly.workload(namespace ?? '', workloadKind ?? '', workload ?? ''), node, null, accelerators);
    }
  }
  return assembly.finish(settings);
}

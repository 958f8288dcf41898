import type { PriceNote } from '../../schemas/finding.ts';
import type { ClusterSample, PoolSample } from '../../schemas/samples/cluster.ts';
import type { NamespaceSample, NodeSample, PodSample, WorkloadSample } from '../../schemas/samples/kubernetes.ts';
import type { Scan } from '../../schemas/scan.ts';
import type { ReadKind } from '../../schemas/terms.ts';
import type { PriceBook } from '../catalog/prices/book.ts';
import type { Place } from '../core/scope.ts';

/** The fleet at a scan's moment, linked both ways. Counts are physical devices. Lists are sorted by name. */
export interface Fleet {
  scan: Scan;
  clusters: Cluster[];
  projects: Project[];
  prices: PriceBook;
}

export interface Project {
  scope: string;
  name: string;
  /** What this scan read in full. */
  read: ReadonlySet<ReadKind>;
}

export interface Cluster extends Place {
  scope: string;
  /** What this scan read in full. */
  read: ReadonlySet<ReadKind>;
  /** Null if the GKE API's description was not read. */
  sample: ClusterSample | null;
  autopilot: boolean;
  /** Pools with accelerators. */
  pools: Pool[];
  /** Pools without accelerators. */
  otherPools: PoolSample[];
  nodes: Node[];
  /** Workloads that hold accelerators, wait for them, or are suspended before they have Pods. */
  workloads: Workload[];
  namespaces: Map<string, NamespaceSample>;
  /** Names of workloads that only look as if they ended in a generated suffix. */
  baseNames: ReadonlySet<string>;
}

export interface Pool {
  key: string;
  cluster: Cluster;
  /** Empty for nodes that belong to no known pool. */
  name: string;
  /** Null if the pool is known only from its nodes. */
  sample: PoolSample | null;
  /** The hardware of one node, from the first node or else from the pool. */
  machine: NodeSample;
  nodes: Node[];
  /** The price of one node. */
  price: PriceNote | null;
  /** Whether GKE makes and sizes it (Autopilot, auto-provisioning), so that `node-pools update` is no fix. */
  automatic: boolean;
}

export interface Node {
  key: string;
  pool: Pool;
  sample: NodeSample;
  /** Without a Node object, the sample is made up from the pool's instance group or from the node's series. */
  origin: 'node' | 'group' | 'series';
  /** Null unless a Node object gives it. */
  createdAt: number | null;
  /** False where only series tell of it and leave open how it was bought; the sample then says on demand. */
  consumptionKnown: boolean;
  /** The whole node's price. */
  price: PriceNote | null;
  holdings: Holding[];
  /** What its holdings add up to. */
  allocated: number;
  /** Pods that hold no accelerator, DaemonSet and static Pods aside. */
  otherPods: PodSample[];
}

/** What one Pod holds on one node. */
export interface Holding {
  workload: Workload;
  node: Node;
  /** Null if only a series says that it is held. */
  pod: PodSample | null;
  /** What it holds; on a time-shared GPU, its shares. */
  accelerators: number;
  /** What it pays for. The clients of a time-shared GPU split the whole GPU, however few they are. */
  charged: number;
}

export interface Workload {
  key: string;
  cluster: Cluster;
  namespace: string;
  kind: string;
  name: string;
  /** The name that its runs share, if that is one of the cluster's `baseNames`. */
  baseName?: string;
  /** Null if its controller was not read. */
  sample: WorkloadSample | null;
  team: string | null;
  holdings: Holding[];
  /** Its unfinished Pods that ask for accelerators and are not bound to a node. */
  waiting: PodSample[];
  /** Its Pods that failed and are still listed. */
  failed: PodSample[];
}

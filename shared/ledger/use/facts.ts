import type { Span } from '../../core/time.ts';
import type { Fleet, Node, Workload } from '../../fleet/fleet.ts';

/** What a model server's own counters say. */
export interface Requests {
  lastAt: number | null;
  /** Since when it is known to have had none, if that is long enough to call it idle. */
  noneSince: number | null;
}

/** What the ledger says about a workload's recent past. */
export interface WorkloadUsage {
  /** The end of the last five minutes in which anything that it held showed work, within the service look-back. */
  lastWorkAt: number | null;
  /** Since when it has held accelerators without showing work, whether or not they reported. */
  quietSince: number | null;
  /** The start of the time since then that samples show to be idle. */
  idleSince: number | null;
  /** The cost of that idle time. */
  idleUsd: number | null;
  idleHours: number;
  /** Of the devices that it held, how many have enough valid samples over the idle rule's short and long spans. */
  covered: { short: number; long: number };
  /** Valid samples over held time in the short span, from 0 to 1. */
  coverage: number;
  /** The most memory in use in the short span, in bytes. */
  memoryPeak: number | null;
  /** Whether it has enough samples in the short span only with hours in which no reading of their node moved. */
  mayBeFrozen: boolean;
  requests?: Requests;
}

/** What the ledger says about a node's last hours. */
export interface NodeUsage {
  /** The last moment at which one of its accelerators was held or showed work. */
  lastHeldAt: number | null;
  /** Whether any of its devices reported in the last hour. */
  reporting: boolean;
}

export type Downtime = Span & { scope: string; node: string };

export interface Usage {
  workloads: Map<Workload, WorkloadUsage>;
  nodes: Map<Node, NodeUsage>;
}

export interface FleetWithUsage extends Fleet {
  usage: Usage;
}

/** What the ledger needs to know of disruptions. */
export interface FleetWithDowntime extends Fleet {
  disruption: { downtime: Downtime[] };
}

import type { PriceNote } from '../../schemas/finding.ts';
import type { Consumption } from '../../schemas/terms.ts';
import { acceleratorOf } from '../catalog/accelerators.ts';
import { MACHINES, type MachineType, machineOf, n1Shape } from '../catalog/machines.ts';
import { isOffered } from '../catalog/offers.ts';
import type { PriceBook } from '../catalog/prices/book.ts';
import { GIB } from '../core/bytes.ts';
import { maxOf } from '../core/lists.ts';
import type { Holding, Pool } from '../fleet/fleet.ts';
import { isTiedToNode } from '../fleet/placement.ts';
import { fitsAlone, pack } from './pack.ts';

/** Makers' gigabytes taken as decimal, which is at or under what the driver offers. */
export const GB = 1e9;
// What GKE leaves to Pods on the smallest GPU machines. Larger ones leave more.
const ALLOCATABLE = { cpu: 0.95, memory: 0.8 };

/** What a Pod asks of a node, or what a node has for Pods. */
export interface Room {
  accelerators: number;
  cpu: number;
  memoryBytes: number;
}

export const RESOURCES = ['accelerators', 'cpu', 'memoryBytes'] as const;

/** A kind of node that Pods could move to. */
export interface Host extends Room {
  machineType: string | null;
  model: string | null;
  consumption: Consumption;
  price: PriceNote | null;
}

export const gpuMemory = (model: string | null): number | null => {
  const accelerator = acceleratorOf(model);
  return accelerator && accelerator.memoryGb * GB;
};

/** Without a Pod list, the requests are not known and count as none. */
export const needsOf = ({ accelerators, pod }: Holding): Room => ({
  accelerators,
  cpu: pod?.cpu ?? 0,
  memoryBytes: pod?.memoryBytes ?? 0,
});

/** The most that any of a workload's Pods asks for. */
export const largestNeeds = (holdings: Holding[]): Room => ({
  accelerators: maxOf(holdings, (holding) => holding.accelerators) ?? 0,
  cpu: maxOf(holdings, (holding) => needsOf(holding).cpu) ?? 0,
  memoryBytes: maxOf(holdings, (holding) => needsOf(holding).memoryBytes) ?? 0,
});

function roomOf(pool: Pool, shape: Pick<MachineType, 'cpu' | 'memoryGib'> | null): Omit<Room, 'accelerators'> {
  const unlimited = Number.POSITIVE_INFINITY;
  return {
    cpu: (shape?.cpu ?? unlimited) * ALLOCATABLE.cpu - pool.machine.daemonCpu,
    memoryBytes: (shape?.memoryGib ?? unlimited) * GIB * ALLOCATABLE.memory - pool.machine.daemonMemoryBytes,
  };
}

/** A pool's own kind of node. */
export function hostOf(pool: Pool): Host {
  const { machineType, model, accelerators, consumption, cpu, memoryBytes, daemonCpu, daemonMemoryBytes } =
    pool.machine;
  const listed = roomOf(pool, machineOf(machineType) ?? n1Shape(machineType ?? ''));
  return {
    machineType,
    model,
    accelerators,
    consumption,
    price: pool.price,
    cpu: cpu === null ? listed.cpu : cpu - daemonCpu,
    memoryBytes: memoryBytes === null ? listed.memoryBytes : memoryBytes - daemonMemoryBytes,
  };
}

/** The host bought in some way, in the pool's region. Null if it is not offered so, or has no price there. */
export function boughtAs(
  consumption: Consumption,
  host: Omit<Host, 'price' | 'consumption'>,
  pool: Pool,
  prices: PriceBook,
): Host | null {
  // Sandbox and Confidential nodes support few machines and options, and which is not verified.
  if (!isOffered(consumption, host) || pool.machine.isolation !== 'none') return null;
  const { machineType, model, accelerators } = host;
  const price = prices.node({
    machineType,
    model,
    accelerators,
    consumption,
    region: pool.machine.region,
    autopilot: pool.cluster.autopilot,
    reservation: null,
    proposed: true,
  });
  return price && { ...host, consumption, price };
}

const others = new WeakMap<Pool, Host[]>();

/** Other GPU machines that the pool's Pods could move to, bought in the same way. Reserved capacity has none. */
export function otherHosts(pool: Pool, prices: PriceBook): Host[] {
  if (!pool.price || pool.machine.reservation !== null) return [];
  if (pool.machine.machineType === null && pool.price.origin === 'estimate') return [];
  const hosts =
    others.get(pool) ??
    MACHINES.filter(
      ({ name, cpu, accelerators, variantOf }) =>
        cpu !== undefined && !variantOf && accelerators >= 1 && name !== pool.machine.machineType,
    ).flatMap(({ name, model, accelerators, ...shape }) => {
      const host = { machineType: name, model, accelerators, ...roomOf(pool, shape) };
      return boughtAs(pool.machine.consumption, host, pool, prices) ?? [];
    });
  others.set(pool, hosts);
  return hosts;
}

/**
 * Other machines with the pool's GPU, and no more of them: larger ones cost as much for each and are harder to fill.
 * They have at least as much CPU and memory for each GPU, since Pods often use more than they request.
 */
export function sameGpuHosts(pool: Pool, prices: PriceBook): Host[] {
  const perGpu = (machineType: string | null, what: 'cpu' | 'memoryGib'): number => {
    const machine = machineOf(machineType);
    return machine ? (machine[what] ?? 0) / machine.accelerators : 0;
  };
  return otherHosts(pool, prices).filter(
    ({ model, machineType, accelerators }) =>
      model === pool.machine.model &&
      accelerators <= pool.machine.accelerators &&
      (['cpu', 'memoryGib'] as const).every(
        (what) => perGpu(machineType, what) >= perGpu(pool.machine.machineType, what),
      ),
  );
}

export const smallerHosts = (pool: Pool, prices: PriceBook): Host[] =>
  sameGpuHosts(pool, prices).filter(({ accelerators }) => accelerators < pool.machine.accelerators);

/** A need as a part of what there is. A need of nothing always fits, even where there is no room. */
export const partOf = (need: number, room: number): number => (need === 0 ? 0 : need / Math.max(0, room));

/** How many nodes of a kind the Pods need. Null if one of them fits on none, or cannot leave its node. */
export function nodesFor(pods: Holding[], host: Room): number | null {
  if (pods.some(isTiedToNode)) return null;
  const pieces = pods.map((pod) => {
    const needs = needsOf(pod);
    return { sizes: RESOURCES.map((what) => partOf(needs[what], host[what])), pods: [pod] };
  });
  return pieces.every(fitsAlone) ? pack(pieces).length : null;
}

/** The kind of node, and how many of it, on which the Pods cost least. */
export function cheapestFor(pods: Holding[], hosts: Host[]): { host: Host; nodes: number } | null {
  let best: { host: Host; nodes: number; usd: number } | null = null;
  for (const host of hosts) {
    const nodes = nodesFor(pods, host);
    if (nodes === null || !host.price) continue;
    const usd = nodes * host.price.usdPerHour;
    if (!best || usd < best.usd - 1e-6) best = { host, nodes, usd };
  }
  return best && { host: best.host, nodes: best.nodes };
}

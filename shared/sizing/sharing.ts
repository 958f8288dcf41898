import type { Settings } from '../../schemas/settings/index.ts';
import type { Sharing } from '../../schemas/terms.ts';
import { acceleratorOf, migFraction } from '../catalog/accelerators.ts';
import { groupBy, maxOf, sum } from '../core/lists.ts';
import type { Holding } from '../fleet/fleet.ts';
import { isParticular } from '../fleet/placement.ts';
import { GB, type Host, partOf } from './hosts.ts';
import { fitsAlone, type Piece, pack } from './pack.ts';

export type Mode = Exclude<Sharing, 'none'>;
export type Pattern = 'steady' | 'bursty' | 'batch';

/** A workload whose Pods each hold one GPU. Figures are those of one Pod. */
export interface Sharer {
  pods: number;
  /** One for each Pod, where they are known. */
  holdings?: Holding[];
  pattern: Pattern;
  /** Peak GPU memory with headroom, in bytes. */
  gpuMemory: number;
  /** Peak load in percent, overall and in each five minutes. */
  peak: number;
  loads: Uint8Array;
  cpu: number;
  memoryBytes: number;
}

/** One way to share a new pool. */
export interface Layout<T extends Sharer> {
  mode: Mode;
  host: Host;
  partitionSize: string | null;
  /** Slices or clients on each GPU. */
  perGpu: number;
  /** For each GPU, the sharer of each Pod on it. */
  gpus: T[][];
  nodes: number;
}

export interface Problem<T extends Sharer> {
  sharers: T[];
  /** Kinds of node with the same model of GPU. Of two that are as good, the first is taken. */
  hosts: Host[];
  gpuMemory: number;
  modes: Mode[];
  limits: Pick<Settings['rules']['no-sharing'], 'maxClients' | 'maxLoad'>;
  /** What moving to a layout saves, in any unit. */
  worth(layout: Layout<T>): number;
}

export interface Choice<T extends Sharer> {
  layout: Layout<T>;
  /** The pattern of most of the Pods, and the mode that suits it best among those that can be had. */
  pattern: Pattern;
  suited: Mode;
  /** The best layout of each other mode. */
  others: Layout<T>[];
}

const PREFERENCE: Record<Pattern, Mode[]> = {
  steady: ['mig', 'time-sharing', 'mps'],
  bursty: ['time-sharing', 'mig', 'mps'],
  batch: ['mps', 'time-sharing', 'mig'],
};
/** The mode that suits the pattern is kept if it saves this much of what the cheapest mode would. */
const GOOD_ENOUGH = 0.9;
const MPS_CLIENTS = [2, 3, 4, 5, 6, 8, 10, 12, 16, 24, 32, 48];

export const sharersOf = <T extends Sharer>({ gpus }: Layout<T>): T[] => [...new Set(gpus.flat())];

/** A Pod's part of the CPU and memory that the host has for each GPU. */
const hostParts = (sharer: Sharer, host: Host): [cpu: number, memory: number] => [
  partOf(sharer.cpu * host.accelerators, host.cpu),
  partOf(sharer.memoryBytes * host.accelerators, host.memoryBytes),
];

/** The Pods on one GPU. */
type Gpu<T> = (Piece & { sharer: T })[];

function packPods<T extends Sharer>(
  sharers: T[],
  pieceOf: (sharer: T) => Piece,
  count: number,
  load?: number,
): Gpu<T>[] {
  const pieces = sharers.flatMap((sharer) => {
    const piece = { ...pieceOf(sharer), sharer };
    if (!fitsAlone(piece)) return [];
    return Array.from({ length: sharer.pods }, (_, at) => {
      const holding = sharer.holdings?.[at];
      return holding ? { ...piece, pods: [holding] } : piece;
    });
  });
  return pack(pieces, load === undefined ? { count } : { count, load });
}

/** Pods that must not share a node keep their GPUs apart too. */
function nodesWith<T>(gpus: Gpu<T>[], { accelerators }: Host): number {
  if (accelerators <= 1 || !gpus.flat().some(({ pods }) => pods?.some(isParticular)))
    return Math.ceil(gpus.length / accelerators);
  const pieces = gpus.map((gpu) => ({ sizes: [], pods: gpu.flatMap(({ pods = [] }) => pods) }));
  return pack(pieces, { count: accelerators }).length;
}

/** How many of the Pods can share a GPU without overfilling its memory, whichever of them meet there. */
export function safeClients(sharers: Sharer[], gpuMemory: number): number {
  let clients = 0;
  let left = gpuMemory;
  for (const sharer of sharers.toSorted((a, b) => b.gpuMemory - a.gpuMemory)) {
    const fitting = Math.min(sharer.pods, Math.floor(partOf(left, sharer.gpuMemory)));
    clients += fitting;
    if (fitting < sharer.pods) break;
    left -= fitting * sharer.gpuMemory;
  }
  return clients;
}

type Packed<T extends Sharer> = Pick<Layout<T>, 'partitionSize' | 'perGpu'> & { gpus: Gpu<T>[] };

/** MIG and MPS give each Pod a fixed part of the memory and of the compute, so each must fit its part alone. */
function inParts<T extends Sharer>(problem: Problem<T>, host: Host, perGpu: number, memory: number, compute: number) {
  const fitting = problem.sharers.filter(
    ({ gpuMemory, peak }) => gpuMemory <= memory && peak <= problem.limits.maxLoad * compute,
  );
  return { perGpu, gpus: packPods(fitting, (sharer) => ({ sizes: hostParts(sharer, host) }), perGpu) };
}

/**
 * Time-sharing has no memory limits, and the scheduler does not follow a plan. On a node with one GPU, a Pod's request
 * for host memory can stand for its GPU memory, so the two are packed as one. On larger nodes nothing but the number of
 * clients keeps a GPU from overfilling.
 */
function inTurns<T extends Sharer>({ sharers, gpuMemory, limits }: Problem<T>, host: Host): Packed<T> {
  const guarded = host.accelerators === 1 && Number.isFinite(host.memoryBytes);
  const fitting = sharers.filter(
    (sharer) => sharer.peak <= limits.maxLoad && (guarded || sharer.gpuMemory <= gpuMemory / 2),
  );
  const pieceOf = (sharer: T): Piece => {
    const [cpu, memory] = hostParts(sharer, host);
    const gpu = sharer.gpuMemory / gpuMemory;
    return { sizes: guarded ? [cpu, Math.max(memory, gpu)] : [cpu, memory, gpu], loads: sharer.loads };
  };
  const clients = guarded ? limits.maxClients : Math.min(limits.maxClients, safeClients(fitting, gpuMemory));
  const gpus = packPods(fitting, pieceOf, Math.max(1, clients), limits.maxLoad);
  return { partitionSize: null, perGpu: maxOf(gpus, (gpu) => gpu.length) ?? 0, gpus };
}

/** Packings of one mode on one kind of node, those with the largest parts first. */
function packings<T extends Sharer>(problem: Problem<T>, mode: Mode, host: Host): Packed<T>[] {
  if (mode === 'time-sharing') return [inTurns(problem, host)];
  if (mode === 'mps')
    return MPS_CLIENTS.filter((clients) => clients <= problem.limits.maxClients).map((clients) => ({
      partitionSize: null,
      ...inParts(problem, host, clients, problem.gpuMemory / clients, 1 / clients),
    }));
  return Object.entries(acceleratorOf(host.model)?.mig ?? {})
    .filter(([, slices]) => slices > 1)
    .sort(([, a], [, b]) => a - b)
    .map(([size, slices]) => ({
      partitionSize: size,
      ...inParts(problem, host, slices, sliceMemory(size), migFraction(host.model, size, true)),
    }));
}

export const sliceMemory = (size: string): number => Number(/(\d+)gb/.exec(size)?.[1]) * GB;

function bestOf<T extends Sharer>(problem: Problem<T>, mode: Mode): { layout: Layout<T>; worth: number } | null {
  let best: { layout: Layout<T>; worth: number } | null = null;
  for (const host of problem.hosts) {
    for (const packed of packings(problem, mode, host)) {
      if (!packed.gpus.some((gpu) => gpu.length > 1)) continue;
      // A Pod that would have a GPU to itself moves only if that pays, as when it lets its old node go.
      const together = packed.gpus.filter((gpu) => gpu.length > 1 || (gpu[0]?.sharer.pods ?? 0) > 1);
      for (const gpus of together.length < packed.gpus.length ? [together, packed.gpus] : [together]) {
        const layout = {
          ...packed,
          mode,
          host,
          gpus: gpus.map((gpu) => gpu.map(({ sharer }) => sharer)),
          nodes: nodesWith(gpus, host),
        };
        const worth = problem.worth(layout);
        if (worth > (best?.worth ?? 0) + 1e-6) best = { layout, worth };
      }
    }
  }
  return best;
}

/** The layout to advise. Null if none saves anything. */
export function chooseLayout<T extends Sharer>(problem: Problem<T>): Choice<T> | null {
  const [pattern = 'steady'] = [...groupBy(problem.sharers, (sharer) => sharer.pattern)]
    .map(([name, sharers]) => ({ name, pods: sum(sharers, (sharer) => sharer.pods) }))
    .sort((a, b) => b.pods - a.pods)
    .map(({ name }) => name);
  const modes = PREFERENCE[pattern].filter((mode) => problem.modes.includes(mode));
  const found = modes.flatMap((mode) => bestOf(problem, mode) ?? []);
  const most = maxOf(found, ({ worth }) => worth) ?? 0;
  const layout = found.find(({ worth }) => worth >= GOOD_ENOUGH * most)?.layout;
  if (!layout) return null;
  const others = found.map((other) => other.layout).filter((other) => other !== layout);
  return { layout, pattern, suited: modes[0] ?? layout.mode, others };
}

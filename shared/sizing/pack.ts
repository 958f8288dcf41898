import { maxOf, sum } from '../core/lists.ts';
import type { Holding } from '../fleet/fleet.ts';
import { isParticular, kindOf, mayMoveWith } from '../fleet/placement.ts';

/** Something to place. Each size is a part of one bin, so that a bin holds 1 of each. */
export interface Piece {
  sizes: number[];
  /** Load in percent in each five minutes. All pieces of one packing have the same length, or none has loads. */
  loads?: Uint8Array;
  /** The Pods that it stands for. Those of one bin must be allowed on one node. */
  pods?: Holding[];
}

export interface Limits {
  /** The most pieces in a bin. */
  count: number;
  /** The most that loads may add up to at any one time. */
  load: number;
}

const SLACK = 1e-9;
// Looking at a bounded number of unfilled bins keeps the time linear in the number of pieces.
const OPEN_BINS = 256;
const SEARCH_PIECES = 12;
const SEARCH_STEPS = 5000;

class Bin<P extends Piece> {
  readonly pieces: P[] = [];
  private readonly used: number[] = [];
  private readonly pods: Holding[] = [];
  /** How many of them say where they may run. */
  private particular = 0;
  private loads: Uint16Array | undefined;
  /** Where a piece last failed to fit, which is where the next one most likely will. */
  private hottest = 0;

  hasRoom(sizes: number[], limits: Limits): boolean {
    return this.pieces.length < limits.count && sizes.every((size, at) => size + (this.used[at] ?? 0) <= 1 + SLACK);
  }

  admits(pods: Holding[]): boolean {
    if (this.particular === 0 && !pods.some(isParticular)) return true;
    return pods.every((pod, at) => mayMoveWith(pod, at === 0 ? this.pods : this.pods.concat(pods.slice(0, at))));
  }

  takes({ sizes, loads, pods }: P, limits: Limits): boolean {
    if (!this.hasRoom(sizes, limits) || (pods && !this.admits(pods))) return false;
    const held = this.loads;
    if (!loads || !held) return true;
    if ((held[this.hottest] as number) + (loads[this.hottest] as number) > limits.load) return false;
    for (let at = 0; at < loads.length; at++) {
      if ((held[at] as number) + (loads[at] as number) <= limits.load) continue;
      this.hottest = at;
      return false;
    }
    return true;
  }

  add(piece: P): void {
    this.pieces.push(piece);
    this.count(piece, 1);
  }

  removeLast(): void {
    this.count(this.pieces.pop() as P, -1);
  }

  private count({ sizes, loads, pods = [] }: P, sign: number): void {
    if (sign > 0) this.pods.push(...pods);
    else this.pods.length -= pods.length;
    for (const pod of pods) if (isParticular(pod)) this.particular += sign;
    sizes.forEach((size, at) => {
      this.used[at] = (this.used[at] ?? 0) + sign * size;
    });
    if (!loads) return;
    this.loads ??= new Uint16Array(loads.length);
    const held = this.loads;
    for (let at = 0; at < loads.length; at++) (held[at] as number) += sign * (loads[at] as number);
  }
}

function firstFit<P extends Piece>(pieces: P[], limits: Limits): P[][] {
  const smallest = pieces.reduce(
    (least, { sizes }) => least.map((size, at) => Math.min(size, sizes[at] ?? 0)),
    pieces[0]?.sizes ?? [],
  );
  const packed: P[][] = [];
  const open: Bin<P>[] = [];
  // Pods that must stay apart leave every bin open. Bins only fill, so one that has refused their kind is not asked again.
  const refusals = new Map<string, Set<Bin<P>>>();
  const binFor = (piece: P): Bin<P> | undefined => {
    const { pods = [] } = piece;
    if (!pods.some(isParticular)) return open.find((bin) => bin.takes(piece, limits));
    const kind = pods.map(kindOf).join();
    const refused = refusals.get(kind) ?? new Set();
    refusals.set(kind, refused);
    return open.find((bin) => {
      if (refused.has(bin)) return false;
      if (bin.admits(pods)) return bin.takes(piece, limits);
      refused.add(bin);
      return false;
    });
  };
  for (const piece of pieces) {
    let bin = binFor(piece);
    if (!bin) {
      bin = new Bin<P>();
      packed.push(bin.pieces);
      if (open.push(bin) > OPEN_BINS) open.shift();
    }
    bin.add(piece);
    if (!bin.hasRoom(smallest, limits)) open.splice(open.indexOf(bin), 1);
  }
  return packed;
}

/** Backtracks for a packing with fewer bins than `known`. */
function improve<P extends Piece>(pieces: P[], limits: Limits, known: P[][]): P[][] {
  const totals = (pieces[0]?.sizes ?? []).map((_, at) => sum(pieces, ({ sizes }) => sizes[at] ?? 0));
  const fewest = Math.ceil(Math.max(pieces.length / limits.count, ...totals) - SLACK);
  const bins: Bin<P>[] = [];
  let best = known;
  let steps = 0;
  const place = (next: number): void => {
    if (bins.length >= best.length || best.length <= fewest || ++steps > SEARCH_STEPS) return;
    const piece = pieces[next];
    if (!piece) {
      best = bins.map((bin) => [...bin.pieces]);
      return;
    }
    for (const bin of bins.filter((candidate) => candidate.takes(piece, limits))) {
      bin.add(piece);
      place(next + 1);
      bin.removeLast();
    }
    if (bins.length + 1 >= best.length) return;
    const bin = new Bin<P>();
    bin.add(piece);
    bins.push(bin);
    place(next + 1);
    bins.pop();
  };
  place(0);
  return best;
}

export const fitsAlone = ({ sizes }: Piece): boolean => sizes.every((size) => size <= 1 + SLACK);

/** Packs pieces that each fit a bin alone into few bins: largest first, then a search where they are few. */
export function pack<P extends Piece>(pieces: readonly P[], limits: Partial<Limits> = {}): P[][] {
  const all = { count: Number.POSITIVE_INFINITY, load: Number.POSITIVE_INFINITY, ...limits };
  const ordered = pieces
    .map((piece) => ({ piece, bulk: maxOf(piece.sizes, (size) => size) ?? 0 }))
    .sort((a, b) => b.bulk - a.bulk)
    .map(({ piece }) => piece);
  const packed = firstFit(ordered, all);
  return ordered.length <= SEARCH_PIECES ? improve(ordered, all, packed) : packed;
}

import type { PriceNote } from '../../schemas/finding.ts';
import { groupBy, keyOf, sum } from '../core/lists.ts';
import { HOURS_PER_MONTH } from '../core/time.ts';
import type { Holding, Node } from './fleet.ts';
import { TINY } from './holdings.ts';

// A node's price is cut into pieces that never overlap: each holding, what it cannot offer, and what is free.
// Rules claim only these pieces, which is why no dollar can be counted twice.

/** Which part of a piece's value a fix saves, and which part of its value leaves the bill. Both are from 0 to 1. */
export interface Saving {
  value: number;
  cash: number;
}

/** Stands between a node and a piece of it in a key. */
const PIECE = '\u0001';
const HELD = 'held ';

export const FREES_CAPACITY: Saving = { value: 1, cash: 0 };
export const REMOVES_NODE: Saving = { value: 1, cash: 1 };

export const priceKey = ({ item, region, consumption }: PriceNote): string => keyOf(item, region, consumption);

export const monthlyUsd = (node: Node, accelerators: number): number | null =>
  node.price && (node.price.usdPerHour * HOURS_PER_MONTH * accelerators) / node.sample.accelerators;

function claim(node: Node, piece: string, accelerators: number, saving: Saving): Claim[] {
  if (accelerators < TINY) return [];
  const usd = monthlyUsd(node, accelerators);
  return [
    {
      key: node.key + PIECE + piece,
      usdPerMonth: usd === null ? null : usd * saving.value,
      cashUsdPerMonth:
        usd === null
          ? null
          : usd * Math.max(0, Math.min(saving.cash, saving.value) - (node.price?.committedShare ?? 0)),
      price: node.price,
      node,
    },
  ];
}

const unheld = (node: Node): number => node.sample.accelerators - sum(node.holdings, (holding) => holding.charged);
const unavailable = (node: Node): number =>
  node.sample.ready ? Math.min(unheld(node), node.sample.unallocatable) : unheld(node);

/** The piece is named for its workload, so that it keeps its key when Pods come and go. */
export function claimHolding(holding: Holding, saving: Saving): Claim[] {
  const { node, workload } = holding;
  const ordinal = node.holdings.filter((one) => one.workload === workload).indexOf(holding);
  return claim(
    node,
    HELD + JSON.stringify([workload.namespace, workload.kind, workload.name, ordinal]),
    holding.charged,
    saving,
  );
}

export const claimFree = (node: Node, saving: Saving): Claim[] =>
  claim(node, 'free', unheld(node) - unavailable(node), saving);

export const claimUnavailable = (node: Node, saving: Saving): Claim[] =>
  claim(node, 'unavailable', unavailable(node), saving);

export const claimNode = (node: Node, saving: Saving): Claim[] => [
  ...node.holdings.flatMap((holding) => claimHolding(holding, saving)),
  ...claimFree(node, saving),
  ...claimUnavailable(node, saving),
];

/** The key of the node that a piece is of. */
export const nodeOfPiece = (key: string): string => key.split(PIECE, 1)[0] ?? key;

/**
 * Tells whether a piece that an earlier scan granted may be capacity that one of these pieces stands for now. What was
 * held may since have fallen free, and what was free may be held, so only two different holdings are surely apart.
 */
export function overlapWith(keys: readonly string[]): (earlier: string) => boolean {
  const split = (key: string): [node: string, held: boolean] => {
    const cut = key.lastIndexOf(PIECE);
    return cut < 0 ? [key, true] : [key.slice(0, cut), key.startsWith(HELD, cut + PIECE.length)];
  };
  const granted = new Set(keys);
  const byNode = groupBy(keys.map(split), ([node]) => node);
  return (earlier) => {
    const [node, held] = split(earlier);
    return granted.has(earlier) || (byNode.get(node)?.some(([, heldNow]) => !held || !heldNow) ?? false);
  };
}

/** Money that a finding asks to carry for one piece of capacity. Of the claims on one key, only one is granted. */
export interface Claim {
  key: string;
  usdPerMonth: number | null;
  /** By how much the bill would fall if no reservation or commitment kept billing for `node`. */
  cashUsdPerMonth: number | null;
  price: PriceNote | null;
  /** Null for capacity that is on no node; its cash is then taken as stated. */
  node: Node | null;
}

import { isTpu } from '../catalog/accelerators.ts';
import { hostsPerSlice, seriesOf } from '../catalog/machines.ts';
import { groupBy, keyOf } from '../core/lists.ts';
import { isEditable } from '../fleet/commands.ts';
import type { Fleet, Node } from '../fleet/fleet.ts';
import { acceleratorsOn } from '../fleet/nodes.ts';
import type { PastUse } from './history.ts';
import { fitsReservation, mayUse, type Reservation } from './reservations.ts';
import type { ReservedSlot } from './slots.ts';

/** What has had no VM at this scan or the recent ones. */
export const spareOf = ({ sample, inUse }: Reservation, past: PastUse | undefined): number =>
  Math.max(0, sample.reserved - Math.max(inUse, past?.recentPeak ?? 0));

/** Nodes that pay on demand and have a reservation's shape, zone and project. */
export interface Beside {
  accelerators: number;
  /** Those that its spare capacity has room for. No node is in two reservations' lists. */
  missed: Node[];
  /** Those of them that their pool's fix moves onto it. */
  movable: Node[];
}

/** Pods whose TPU nodes GKE makes can only name a reservation. */
const canReach = ({ pool }: Node, { sample }: Reservation): boolean =>
  sample.specific || isEditable(pool) || !isTpu(pool.machine.model);

/**
 * Where GKE makes a pool's nodes, its Pods either name one reservation or take any that needs no naming. So one fix
 * moves only the nodes of one such choice, and it takes the largest.
 */
function markMovable(beside: ReadonlyMap<Reservation, Beside>): void {
  const misses = [...beside].flatMap(([reservation, { missed, movable }]) =>
    missed.filter((node) => canReach(node, reservation)).map((node) => ({ node, reservation, movable })),
  );
  for (const [pool, own] of groupBy(misses, ({ node }) => node.pool)) {
    const choices = groupBy(own, ({ reservation }) => (reservation.sample.specific ? reservation : null));
    const [largest = []] = [...choices.values()].sort((a, b) => b.length - a.length);
    for (const { node, movable } of isEditable(pool) ? own : largest) movable.push(node);
  }
}

/** The hosts of a multi-host slice move together or not at all. */
const movesOf = (nodes: Node[]): [Node, ...Node[]][] => [
  ...groupBy(nodes, (node) => (hostsPerSlice(node.sample) > 1 ? node.pool : node)).values(),
];

export function nodesBeside(
  { clusters }: Fleet,
  reservations: readonly Reservation[],
  slots: ReadonlyMap<string, ReservedSlot>,
  pastUse: ReadonlyMap<Reservation, PastUse>,
): Map<Reservation, Beside> {
  // Nodes at work come first: an empty one is better removed than moved.
  const onDemand = clusters
    .flatMap(({ nodes }) => nodes)
    .filter((node) => node.sample.consumption === 'on_demand' && !slots.has(node.key))
    .sort((a, b) => b.allocated - a.allocated);
  const near = groupBy(onDemand, ({ sample }) => keyOf(sample.zone, seriesOf(sample.machineType ?? '')));
  const shapes = new Map<string, { accelerators: number; moves: [Node, ...Node[]][] }>();
  const taken = new Set<Node>();
  const places: { reservation: Reservation; moves: [Node, ...Node[]][]; room: number; missed: Node[] }[] = [];
  const beside = new Map<Reservation, Beside>();
  // What cannot be given back is filled first, which leaves the others free to shrink.
  for (const reservation of reservations.toSorted((a, b) => Number(!a.lock) - Number(!b.lock))) {
    const { sample } = reservation;
    // Reservations of one shape, zone and sharing have the same nodes beside them.
    const { zone, family, machineType, model, perVm, sharedWith } = sample;
    const key = keyOf(reservation.project, zone, family, machineType, model, perVm, ...sharedWith);
    let shape = shapes.get(key);
    if (!shape) {
      const all = (near.get(keyOf(zone, family)) ?? []).filter(
        (node) => fitsReservation(sample, node.sample) && mayUse(reservation, node.pool.cluster.project) === 'yes',
      );
      shape = { accelerators: acceleratorsOn(all), moves: movesOf(all) };
      shapes.set(key, shape);
    }
    const missed: Node[] = [];
    places.push({ reservation, moves: shape.moves, room: spareOf(reservation, pastUse.get(reservation)), missed });
    beside.set(reservation, { accelerators: shape.accelerators, missed, movable: [] });
  }
  // Nodes that cannot reach a reservation get only the room that is left, and only if no other reservation takes them.
  for (const reachable of [true, false]) {
    for (const place of places) {
      for (const move of place.moves) {
        if (place.room <= 0) break;
        if (taken.has(move[0]) || canReach(move[0], place.reservation) !== reachable) continue;
        const machine = move[0].sample;
        const accelerators = machine.accelerators * Math.max(move.length, hostsPerSlice(machine));
        if (accelerators > place.room) continue;
        place.room -= accelerators;
        place.missed.push(...move);
        for (const node of move) taken.add(node);
      }
    }
  }
  markMovable(beside);
  return beside;
}

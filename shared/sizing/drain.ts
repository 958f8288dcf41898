import { sum } from '../core/lists.ts';
import type { Holding, Node } from '../fleet/fleet.ts';
import { TINY } from '../fleet/holdings.ts';
import { freeOn } from '../fleet/nodes.ts';
import type { Admission } from './admission.ts';
import { hostOf, needsOf, RESOURCES, type Room } from './hosts.ts';

export interface Drained {
  nodes: Node[];
  /** Where each of their Pods goes. */
  moves: Map<Holding, Node>;
}

function freeRoom(node: Node): Room {
  const host = hostOf(node.pool);
  const pods = [...node.holdings.map(needsOf), ...node.otherPods];
  return {
    accelerators: freeOn(node),
    cpu: host.cpu - sum(pods, (pod) => pod.cpu),
    memoryBytes: host.memoryBytes - sum(pods, (pod) => pod.memoryBytes),
  };
}

const takes = (room: Room, pod: Room): boolean => RESOURCES.every((what) => pod[what] <= room[what] + TINY);

function shift(room: Room, pod: Room, sign: number): void {
  for (const what of RESOURCES) room[what] += sign * pod[what];
}

export interface DrainLimits extends Admission {
  /** The most nodes to empty. */
  most: number;
  mayGo(node: Node): boolean;
}

/**
 * Empties nodes into the free room of the others, as draining them would: Pods on the nodes that stay are not moved.
 * The last of `nodes` are emptied first, and the first are filled first.
 */
export function drain(nodes: Node[], { most, mayGo, admits, likeness }: DrainLimits): Drained {
  const rooms = new Map(
    nodes.map((node) => [node, freeRoom(node)] as const).filter(([, room]) => room.accelerators > TINY),
  );
  const drained: Drained = { nodes: [], moves: new Map() };
  const arrivals = new Map<Node, Holding[]>();
  const arrivedOn = (node: Node): Holding[] => arrivals.get(node) ?? [];
  // Room only shrinks, so Pods of sizes that did not fit once are not tried again.
  const failed = new Set<string>();

  const roomFor = (holding: Holding): [Node, Room] | undefined => {
    const needs = needsOf(holding);
    for (const entry of rooms) {
      const [node, room] = entry;
      if (node !== holding.node && takes(room, needs) && admits(holding, node, arrivedOn(node))) return entry;
    }
    return undefined;
  };

  for (const node of nodes.toReversed()) {
    if (drained.nodes.length >= most) break;
    if (arrivedOn(node).length > 0 || !mayGo(node)) continue;
    const pods = node.holdings.toSorted((a, b) => b.accelerators - a.accelerators);
    const sizes = JSON.stringify(pods.map((pod) => [needsOf(pod), likeness(pod)]));
    if (failed.has(sizes)) continue;
    const placed: [Holding, Node, Room][] = [];
    for (const pod of pods) {
      const found = roomFor(pod);
      if (!found) break;
      shift(found[1], needsOf(pod), -1);
      arrivals.set(found[0], [...arrivedOn(found[0]), pod]);
      placed.push([pod, ...found]);
    }
    if (placed.length < pods.length) {
      for (const [pod, target, room] of placed) {
        shift(room, needsOf(pod), 1);
        arrivedOn(target).pop();
      }
      failed.add(sizes);
      continue;
    }
    drained.nodes.push(node);
    rooms.delete(node);
    for (const [pod, target, room] of placed) {
      drained.moves.set(pod, target);
      if (room.accelerators <= TINY) rooms.delete(target);
    }
  }
  return drained;
}

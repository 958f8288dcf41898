import { sum } from '../core/lists.ts';
import type { Holding, Node } from '../fleet/fleet.ts';
import { isParticular } from '../fleet/placement.ts';
import { admissionTo } from './admission.ts';
import { drain } from './drain.ts';

function without(node: Node, deleted: Set<Holding>): Node {
  const left = node.holdings.filter((holding) => !deleted.has(holding));
  const after: Node = { ...node, allocated: sum(left, ({ accelerators }) => accelerators) };
  after.holdings = left.map((holding) => ({ ...holding, node: after }));
  return after;
}

/**
 * The nodes that keep a Pod after a scale-down, because the scheduler would not let it join the others. A ReplicaSet
 * deletes from the nodes with most replicas, so a node empties only if what is left on it can move.
 * `byNode` has the replicas on each node, and begins with the nodes that should go.
 */
export function keptByPlacement(
  byNode: Map<Node, Holding[][]>,
  leaving: number,
  mayGo: (node: Node) => boolean,
): Set<Node> {
  const [nodes, replicas] = [[...byNode.keys()], [...byNode.values()]];
  const [first] = nodes;
  if (
    !first ||
    replicas.every(({ length }) => length < 2) ||
    !nodes.some(({ holdings }) => holdings.some(isParticular))
  )
    return new Set();
  const deleted = new Set(
    replicas
      .flatMap((own) => own.map((replica, depth) => ({ replica, depth })))
      .sort((a, b) => b.depth - a.depth)
      .slice(0, leaving)
      .flatMap(({ replica }) => replica),
  );
  const before = new Map(nodes.map((node) => [without(node, deleted), node]));
  const used = [...before.keys()].filter(({ holdings }) => holdings.length > 0).reverse();
  const limits = { ...admissionTo(first.pool), most: Infinity, mayGo: (node: Node) => mayGo(before.get(node) ?? node) };
  const drained = new Set(drain(used, limits).nodes);
  return new Set(used.flatMap((node) => (drained.has(node) ? [] : (before.get(node) ?? []))));
}

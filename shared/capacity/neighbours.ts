import type { PodSample, Separation } from '../../schemas/samples/kubernetes.ts';
import { groupBy, keyOf, unique } from '../core/lists.ts';
import type { Cluster, Node } from '../fleet/fleet.ts';
import { domainOf, HOST_LABEL, mayJoin, selects } from '../fleet/placement.ts';

/** Which of its cluster's nodes a waiting Pod may run on, given the Pods that run there now. */
export interface Neighbours {
  /** Equal for Pods that the same nodes admit. */
  likeness: string;
  /** Takes the keys of a node, and of a workload that would leave first. */
  admits(node: string, leaving?: string): boolean;
}

interface Resident {
  pod: PodSample;
  node: Node;
  /** The key of its workload, if it holds accelerators. */
  workload: string | null;
}

const antiAffinities = ({ placement }: PodSample): Separation[] =>
  placement?.apart.filter(({ maxSkew }) => maxSkew === null) ?? [];

function indexOf({ nodes }: Cluster) {
  const residents = nodes.flatMap((node): Resident[] => [
    ...node.holdings.flatMap(({ pod, workload }) => (pod ? { pod, node, workload: workload.key } : [])),
    ...node.otherPods.map((pod) => ({ pod, node, workload: null })),
  ]);
  const rules = residents.flatMap((resident) => antiAffinities(resident.pod).map((rule) => ({ rule, resident })));
  return {
    residents,
    nodes: new Map(nodes.map((node) => [node.key, node])),
    byNode: groupBy(residents, ({ node }) => node),
    byRule: [...groupBy(rules, ({ rule }) => JSON.stringify(rule)).values()],
  };
}

const indexes = new WeakMap<Cluster, ReturnType<typeof indexOf>>();

/** Null if nothing limits its neighbours. */
export function neighboursOf(pod: PodSample, cluster: Cluster): Neighbours | null {
  const index = indexes.get(cluster) ?? indexOf(cluster);
  indexes.set(cluster, index);
  const against = index.byRule.filter(([{ rule }]) => selects(rule, pod));
  if (!pod.placement && against.length === 0) return null;

  /** The Pods that keep it out of a zone or another group of nodes. */
  function findRivals() {
    const own = antiAffinities(pod).filter(({ key }) => key !== HOST_LABEL);
    const all = [
      ...against.flat().filter(({ rule }) => rule.key !== HOST_LABEL),
      ...own.flatMap((rule) =>
        index.residents.filter((resident) => selects(rule, resident.pod)).map((resident) => ({ rule, resident })),
      ),
    ];
    return {
      keys: unique(all.map(({ rule }) => rule.key)),
      byDomain: groupBy(all, ({ rule, resident }) => keyOf(rule.key, domainOf(resident.node, rule.key))),
    };
  }
  let rivals: ReturnType<typeof findRivals> | undefined;

  const selfSelecting = pod.placement?.apart.map((rule) => selects(rule, pod));
  return {
    likeness: JSON.stringify([cluster.scope, pod.placement, selfSelecting, against.map(([{ rule }]) => rule)]),
    admits(nodeKey, leaving) {
      const node = index.nodes.get(nodeKey);
      if (!node) return true;
      const staying = (index.byNode.get(node) ?? []).filter(({ workload }) => workload !== leaving);
      rivals ??= findRivals();
      const { keys, byDomain } = rivals;
      const isTaken = (key: string): boolean =>
        domainOf(node, key) !== null &&
        (byDomain.get(keyOf(key, domainOf(node, key))) ?? []).some(({ resident }) => resident.workload !== leaving);
      return (
        !keys.some(isTaken) &&
        mayJoin(
          pod,
          staying.map((resident) => resident.pod),
        )
      );
    },
  };
}

import type { PodSample, Separation } from '../../schemas/samples/kubernetes.ts';
import { groupBy, minOf, unique } from '../core/lists.ts';
import type { Cluster, Holding, Node, Pool } from '../fleet/fleet.ts';
import { domainOf, HOST_LABEL, mayJoin, podsOf, selects, tiesOf } from '../fleet/placement.ts';

/** Where the scheduler would let a pool's evicted Pods run, room aside. */
export interface Admission {
  /** `arrivals` are those that have been sent to the node already. */
  admits(holding: Holding, node: Node, arrivals: Holding[]): boolean;
  /** Equal for Pods that the same nodes admit. */
  likeness(holding: Holding): unknown;
}

const podsOn = (node: Node): PodSample[] => [...podsOf(node.holdings), ...node.otherPods];

const clusterRules = new WeakMap<Cluster, Separation[]>();

/** The anti-affinities of a cluster's Pods that reach beyond their own nodes. */
function wideRules(cluster: Cluster): Separation[] {
  let rules = clusterRules.get(cluster);
  if (!rules) {
    const all = cluster.nodes
      .flatMap(podsOn)
      .flatMap(({ placement }) => placement?.apart ?? [])
      .filter(({ key, maxSkew }) => key !== HOST_LABEL && maxSkew === null);
    rules = [...groupBy(all, (rule) => JSON.stringify(rule)).values()].map(([rule]) => rule);
    clusterRules.set(cluster, rules);
  }
  return rules;
}

function cached<K, V>(work: (key: K) => V): (key: K) => V {
  const known = new Map<K, V>();
  return (key) => {
    if (!known.has(key)) known.set(key, work(key));
    return known.get(key) as V;
  };
}

export function admissionTo(pool: Pool): Admission {
  const domains = cached((key: string) => unique(pool.nodes.map((node) => domainOf(node, key))));
  const rules = wideRules(pool.cluster).filter(({ key }) => domains(key).length > 1);
  const residents = cached(podsOn);
  const keptApart = pool.nodes.some((node) => residents(node).some(({ placement }) => placement?.apart.length));
  const byNamespace = groupBy(pool.cluster.workloads, ({ namespace }) => namespace);

  /** The domains in which a spread counts too many Pods to take one of them back. */
  const crowded = cached((text: string): Set<string | null> => {
    const rule: Separation = JSON.parse(text);
    const counted = (rule.namespaces ?? [])
      .flatMap((namespace) => byNamespace.get(namespace) ?? [])
      .flatMap(({ holdings }) => holdings.filter(({ pod }) => pod && selects(rule, pod)));
    const counts = groupBy(counted, ({ node }) => domainOf(node, rule.key));
    const count = (domain: string | null): number => counts.get(domain)?.length ?? 0;
    const fewest = minOf(domains(rule.key), count) ?? 0;
    return new Set(domains(rule.key).filter((domain) => count(domain) - fewest > (rule.maxSkew ?? 1)));
  });

  /** The labels whose values a Pod's new node must share with its old one. Null if it would not come back there. */
  const keysOf = cached(({ pod, node }: Holding): string[] | null => {
    if (!pod) return [];
    const spreads = pod.placement?.apart.filter(({ key, maxSkew }) => key !== HOST_LABEL && maxSkew !== null) ?? [];
    if (spreads.some((rule) => crowded(JSON.stringify(rule)).has(domainOf(node, rule.key)))) return null;
    return unique([
      ...Object.keys(pod.nodeSelector),
      ...[...pod.nodeAffinity.flat(), ...rules.filter((rule) => selects(rule, pod))].map(({ key }) => key),
      ...tiesOf(pod),
    ]);
  });

  return {
    admits(holding, node, arrivals) {
      const { pod } = holding;
      if (!keysOf(holding)?.every((key) => domainOf(node, key) === domainOf(holding.node, key))) return false;
      return !pod || !(keptApart || pod.placement) || mayJoin(pod, [...residents(node), ...podsOf(arrivals)]);
    },
    likeness: (holding) => [
      keysOf(holding)?.map((key) => [key, domainOf(holding.node, key)]),
      holding.pod?.placement?.ports,
      keptApart && holding.workload.key,
    ],
  };
}

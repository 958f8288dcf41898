import type { NodeRequirement, PodSample, Separation } from '../../schemas/samples/kubernetes.ts';
import { unique } from '../core/lists.ts';
import type { Holding, Node } from './fleet.ts';

// What the scheduler asks of a Pod's neighbours. A rule about one node is followed. Under a rule about a zone or
// another group of nodes, a Pod stays in the group where it is.

export const HOST_LABEL = 'kubernetes.io/hostname';
export const ZONE_LABEL = 'topology.kubernetes.io/zone';

function meets(labels: Record<string, string>, { key, operator, values }: NodeRequirement): boolean {
  const present = Object.hasOwn(labels, key);
  const listed = present && values.includes(labels[key] ?? '');
  if (operator === 'In' || operator === 'NotIn') return listed === (operator === 'In');
  return present === (operator === 'Exists');
}

export const matches = (selector: NodeRequirement[], labels: Record<string, string>): boolean =>
  selector.every((requirement) => meets(labels, requirement));

export const selects = ({ namespaces, selector }: Separation, { namespace, labels }: PodSample): boolean =>
  (namespaces?.includes(namespace) ?? true) && matches(selector, labels);

const repels = ({ placement }: PodSample, other: PodSample): boolean =>
  placement?.apart.some((rule) => rule.maxSkew === null && selects(rule, other)) ?? false;

const clash = (a: PodSample, b: PodSample): boolean =>
  repels(a, b) || repels(b, a) || (a.placement?.ports.some((port) => b.placement?.ports.includes(port)) ?? false);

/** A drained or new node has none of the Pods, so the skew between nodes is the count on the fullest. */
const spreadsOverNodes = ({ placement }: PodSample): Separation[] =>
  placement?.apart.filter(({ key, maxSkew }) => key === HOST_LABEL && maxSkew !== null) ?? [];

/** Whether a Pod may run on one node with some others. */
export const mayJoin = (pod: PodSample, others: PodSample[]): boolean =>
  !others.some((other) => clash(pod, other)) &&
  spreadsOverNodes(pod).every(
    (rule) => [pod, ...others].filter((each) => selects(rule, each)).length <= (rule.maxSkew ?? 1),
  );

/** How many Pods like this one a node may run. */
export const mostOnNode = (pod: PodSample): number =>
  clash(pod, pod)
    ? 1
    : Math.min(...spreadsOverNodes(pod).map((rule) => (selects(rule, pod) ? (rule.maxSkew ?? 1) : Infinity)));

/** Which group of nodes under a topology key a node is in. */
export const domainOf = ({ sample }: Node, key: string): string | null =>
  key === HOST_LABEL ? sample.name : (sample.labels[key] ?? (key === ZONE_LABEL ? sample.zone : null));

const ties = new WeakMap<PodSample, string[]>();

/** The topology keys under which a Pod stays in its domain. */
export function tiesOf(pod: PodSample | null): string[] {
  if (!pod?.placement) return [];
  const { tiedTo, apart } = pod.placement;
  const keys = ties.get(pod) ?? unique([...tiedTo, ...apart.map(({ key }) => key).filter((key) => key !== HOST_LABEL)]);
  ties.set(pod, keys);
  return keys;
}

/** Whether it has any say in its neighbours or its domain. */
export const isParticular = ({ pod }: Holding): boolean => Boolean(pod?.placement);

/** Whether it needs another Pod of its node, which no plan moves. */
export const isTiedToNode = ({ pod }: Holding): boolean => pod?.placement?.tiedTo.includes(HOST_LABEL) ?? false;

/** Whether a Pod may go to one new node with some others. */
export function mayMoveWith({ pod, node }: Holding, others: Holding[]): boolean {
  if (!pod) return true;
  const inOtherDomain = (other: Holding): boolean =>
    tiesOf(pod).some((key) => domainOf(node, key) !== domainOf(other.node, key) && tiesOf(other.pod).includes(key));
  return !others.some(inOtherDomain) && mayJoin(pod, podsOf(others));
}

/** The same for Pods that the same neighbours would refuse. */
export const kindOf = ({ workload, pod, node }: Holding): string =>
  JSON.stringify([workload.key, pod?.placement, tiesOf(pod).map((key) => domainOf(node, key))]);

export const podsOf = (holdings: Holding[]): PodSample[] =>
  holdings.map(({ pod }) => pod).filter((pod) => pod !== null);

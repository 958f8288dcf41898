import type { NodeSample } from '../../../schemas/samples/kubernetes.ts';
import { SAFE_TO_EVICT } from '../../catalog/labels.ts';
import { groupBy, maxOf } from '../../core/lists.ts';
import { matches } from '../../fleet/placement.ts';
import type { Labels } from './fields.ts';
import type { DecodedBudget } from './objects.ts';
import type { DecodedPod } from './pod.ts';

const covers = ({ selector }: DecodedBudget, labels: Labels): boolean => selector !== null && matches(selector, labels);

/** A count, or a percentage of some Pods, which Kubernetes rounds up. */
const podsOf = (limit: number | string, pods: number): number =>
  typeof limit === 'string' && limit.endsWith('%') ? Math.ceil((Number.parseFloat(limit) * pods) / 100) : Number(limit);

/** For each Pod under a budget, the part of that budget's running Pods that may be down at once. The strictest counts. */
export function disruptableShares(running: DecodedPod[], budgets: DecodedBudget[]): Map<DecodedPod, number> {
  const byNamespace = groupBy(running, ({ sample }) => sample.namespace);
  const shares = new Map<DecodedPod, number>();
  for (const budget of budgets) {
    const { minAvailable, maxUnavailable } = budget;
    const pods = (byNamespace.get(budget.namespace) ?? []).filter(({ sample }) => covers(budget, sample.labels));
    const all = pods.length;
    const down = minAvailable !== null ? all - podsOf(minAvailable, all) : podsOf(maxUnavailable ?? 0, all);
    const share = Math.min(1, Math.max(0, down / all));
    for (const pod of pods) shares.set(pod, Math.min(share, shares.get(pod) ?? 1));
  }
  return shares;
}

/** The most Pods that a budget over this one keeps up by their count. A percentage shrinks with the workload. */
export const minAvailableOf = ({ sample }: DecodedPod, budgets: DecodedBudget[]): number | null =>
  maxOf(budgets, (budget) =>
    typeof budget.minAvailable === 'number' && covers(budget, sample.labels) ? budget.minAvailable : null,
  );

/** Why the cluster autoscaler would not evict a Pod. `budgets` are those of its namespace. */
export function evictionBlocker(pod: DecodedPod, node: NodeSample | null, budgets: DecodedBudget[]): string | null {
  const { annotations, labels, namespace } = pod.sample;
  if (annotations[SAFE_TO_EVICT] === 'false') return `it is annotated ${SAFE_TO_EVICT}=false`;
  const covering = budgets.filter((budget) => covers(budget, labels));
  const exhausted = covering.find((budget) => budget.exhausted);
  if (exhausted) return `its disruption budget ${exhausted.name} allows no eviction`;
  if (annotations[SAFE_TO_EVICT] === 'true') return null;
  if (!pod.owner) return 'no controller would make it again';
  if (namespace === 'kube-system' && covering.length === 0) return 'it is a kube-system Pod with no disruption budget';
  // GKE's autoscaler has evicted Pods with local storage since 1.22; the upstream one does not.
  return pod.localStorage && node?.pool === null ? 'it uses local storage' : null;
}

import { z } from 'zod';
import { groupOf, kindName, workloadKindOf } from '../../catalog/workload-kinds.ts';
import { baseNameOf } from '../../fleet/base-names.ts';
import { type Labels, labelMap, listOf, mapOf, maybeTime, maybeWord, parsedBy, word, wordOr, yes } from './fields.ts';
import { parseQuantity } from './quantity.ts';

const LISTED_ANNOTATIONS = [
  /^chipwatch\.dev\//,
  /^cluster-autoscaler\.kubernetes\.io\//,
  /^([\w-]+\.)?(kueue|autoscaling)\.x-k8s\.io\//,
  /^([\w-]+\.)?jobset\.sigs\.k8s\.io\//,
  /^(argocd\.argoproj\.io\/tracking-id|config\.k8s\.io\/owning-inventory|meta\.helm\.sh\/release-name)$/,
  /^autoscaling\.knative\.dev\/(min-scale|minScale)$/,
  /^gpu-fraction$/,
  /^autopilot\.gke\.io\//,
  /^cloud\.google\.com\/extended-duration-pods$/,
  /^cloud\.google\.com\/cuda\.driver-version\./,
  /^(owner|team)$/,
  /^(hub\.jupyter\.org\/username|notebooks\.kubeflow\.org\/creator)$/,
];

export const keepKeys = (map: Labels, keep: (key: string) => boolean): Labels =>
  Object.fromEntries(Object.entries(map).filter(([key]) => keep(key)));

/** Other annotations can hold anything, even a whole manifest with its secrets, so they never leave the decoder. */
const annotations = labelMap.transform((all) =>
  keepKeys(all, (key) => LISTED_ANNOTATIONS.some((pattern) => pattern.test(key))),
);

export const Metadata = z.object({
  name: word,
  generateName: maybeWord,
  namespace: wordOr('default'),
  uid: maybeWord,
  resourceVersion: z.unknown().optional(),
  creationTimestamp: maybeTime,
  labels: labelMap,
  annotations,
  ownerReferences: listOf(z.object({ apiVersion: maybeWord, kind: word, name: word, uid: maybeWord, controller: yes })),
});
export type Metadata = z.infer<typeof Metadata>;

export const Conditions = listOf(
  z.object({ type: word, status: wordOr(''), reason: wordOr(''), message: maybeWord, lastTransitionTime: maybeTime }),
);
export type Conditions = z.infer<typeof Conditions>;

export const trueCondition = (conditions: Conditions, type: string): Conditions[number] | undefined =>
  conditions.find((condition) => condition.type === type && condition.status.toLowerCase() === 'true');

export const Quantities = mapOf(parsedBy(parseQuantity, 'a quantity'));
export type Quantities = z.infer<typeof Quantities>;

export interface Owner {
  kind: string;
  name: string;
  /** These come with an owner reference. */
  group?: string | null;
  uid?: string | null;
}

export function ownerOf({ ownerReferences }: Metadata): Owner | null {
  const owner = ownerReferences.find(({ controller }) => controller) ?? ownerReferences[0];
  if (!owner) return null;
  const { kind, apiVersion, name, uid } = owner;
  return { kind: kindName(kind, apiVersion), name, group: groupOf(apiVersion), uid };
}

/** For an object that is a workload: from the name that was chosen for it, for its `generateName` or for its schedule. */
export function baseNameIn(metadata: Metadata, kind: string, owner: Owner | null): string | null {
  const { name, generateName, resourceVersion } = metadata;
  if (owner && !workloadKindOf(owner.kind)?.runsApart) return null;
  const prefix = owner && !generateName ? `${owner.name}-` : generateName;
  // An object that was trimmed of what the API server adds may have lost its `generateName` too.
  if (!prefix) return resourceVersion ? baseNameOf(kind, name) : null;
  return prefix.endsWith('-') && name.startsWith(prefix) ? baseNameOf(kind, prefix.slice(0, -1)) : null;
}

import { z } from 'zod';
import type { QueueAmount, QueueSample } from '../../../schemas/samples/capacity.ts';
import { isAcceleratorResource } from '../../catalog/labels.ts';
import { check, type Item, labelMap, listOf, maybeCount, maybeWord, parsedBy, section, word } from './fields.ts';
import { Conditions, Metadata, ownerOf, trueCondition } from './metadata.ts';
import { needsOf, PodSpec } from './pod-spec.ts';
import { parseQuantity } from './quantity.ts';

const quantity = parsedBy(parseQuantity, 'a quantity').nullish();
const Flavors = listOf(
  z.object({ name: word, resources: listOf(z.object({ name: word, nominalQuota: quantity, total: quantity })) }),
);

/** The fields of all five kinds, in v1beta1 and v1beta2. */
const RawObject = z.object({
  metadata: Metadata,
  spec: section({
    cohort: maybeWord,
    cohortName: maybeWord,
    parent: maybeWord,
    parentName: maybeWord,
    clusterQueue: maybeWord,
    queueName: maybeWord,
    active: z.boolean().nullish(),
    nodeLabels: labelMap,
    resourceGroups: listOf(z.object({ flavors: Flavors })),
    podSets: listOf(z.object({ count: maybeCount, template: z.object({ spec: PodSpec }) })),
  }),
  status: section({ conditions: Conditions, flavorsReservation: Flavors, flavorsUsage: Flavors }),
});
type RawObject = z.infer<typeof RawObject>;

const KINDS: QueueSample['kind'][] = ['ClusterQueue', 'Cohort', 'LocalQueue', 'ResourceFlavor', 'Workload'];

const amountsOf = (flavors: z.infer<typeof Flavors>): QueueAmount[] =>
  flavors.flatMap(({ name: flavor, resources }) =>
    resources
      .filter(({ name }) => isAcceleratorResource(name))
      .map(({ name, nominalQuota, total }) => ({ flavor, resource: name, amount: nominalQuota ?? total ?? 0 })),
  );

const falseMessage = (conditions: Conditions, type: string): string | null =>
  conditions.find((condition) => condition.type === type && condition.status === 'False')?.message ?? null;

function waitingWorkload({ metadata, spec, status }: RawObject, base: QueueSample): QueueSample[] {
  const { conditions } = status;
  if (trueCondition(conditions, 'Admitted') || trueCondition(conditions, 'Finished')) return [];
  const sets = spec.podSets
    .map(({ count, template }) => ({ count: count ?? 1, ...needsOf(template.spec) }))
    .filter(({ requests }) => Object.keys(requests).length > 0);
  const amounts = sets.flatMap(({ count, requests }) =>
    Object.entries(requests).map(([resource, units]) => ({ flavor: '', resource, amount: units * count })),
  );
  if (!sets[0]) return [];
  const owner = ownerOf(metadata) ?? { kind: 'Workload', name: metadata.name };
  // Its Job stays suspended and keeps its queue's label, so only this row shows that it waits for nothing.
  if (spec.active === false) return [{ ...base, name: owner.name, ownerKind: owner.kind, amounts: [] }];
  const message = trueCondition(conditions, 'QuotaReserved')
    ? 'it has quota and waits for an admission check, such as a ProvisioningRequest'
    : falseMessage(conditions, 'QuotaReserved');
  return [{ ...base, name: owner.name, ownerKind: owner.kind, amounts, nodeLabels: sets[0].nodeSelector, message }];
}

/** No rows for Kueue's other kinds, or for a Workload that is admitted, finished or without accelerators. */
export function decodeKueueObject(item: Item): QueueSample[] {
  const kind = KINDS.find((known) => known === item.kind);
  if (!kind) return [];
  const raw = check(RawObject, item, `${kind} ${Metadata.safeParse(item.metadata).data?.name ?? 'without a name'}`);
  const { metadata, spec, status } = raw;
  const sample: QueueSample = {
    kind,
    namespace: kind === 'LocalQueue' || kind === 'Workload' ? metadata.namespace : '',
    name: metadata.name,
    ownerKind: null,
    parent: spec.queueName ?? spec.clusterQueue ?? spec.cohortName ?? spec.cohort ?? spec.parentName ?? spec.parent,
    amounts: amountsOf(spec.resourceGroups.flatMap(({ flavors }) => flavors)),
    used: amountsOf(status.flavorsReservation.length > 0 ? status.flavorsReservation : status.flavorsUsage),
    nodeLabels: spec.nodeLabels,
    message: falseMessage(status.conditions, 'Active'),
    createdAt: metadata.creationTimestamp,
  };
  return kind === 'Workload' ? waitingWorkload(raw, sample) : [sample];
}

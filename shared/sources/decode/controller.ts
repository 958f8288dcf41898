import { z } from 'zod';
import type { Controller } from '../../../schemas/samples/control.ts';
import type { WorkloadSample } from '../../../schemas/samples/kubernetes.ts';
import { kindName, workloadKindOf } from '../../catalog/workload-kinds.ts';
import { sum } from '../../core/lists.ts';
import { check, type Item, isItem, maybeCount, maybeTime, maybeWord, section, yes } from './fields.ts';
import { baseNameIn, Conditions, Metadata, type Owner, ownerOf, trueCondition } from './metadata.ts';
import { needsOf, PodSpec, requestsAccelerators } from './pod-spec.ts';

const RawController = z.object({
  apiVersion: maybeWord,
  metadata: Metadata,
  spec: section({
    suspend: yes,
    backoffLimit: maybeCount,
    activeDeadlineSeconds: maybeCount,
    failurePolicy: section({ maxRestarts: maybeCount }),
    runPolicy: section({ suspend: yes, backoffLimit: maybeCount, activeDeadlineSeconds: maybeCount }),
    jobTemplate: section({ spec: section({ backoffLimit: maybeCount }) }),
  }),
  status: section({ conditions: Conditions, startTime: maybeTime }),
});

export interface DecodedController {
  type: 'controller';
  sample: WorkloadSample;
  owner: Owner | null;
  uid: string | null;
  fields: NonNullable<Controller['fields']>;
  /** Whether it is held back and would make accelerator Pods if it ran. */
  queued: boolean;
  /** Whether its status counts Pods that run. */
  hasPods: boolean;
}

/** The fields that decide which fix works, and what undoes it. */
const FIX_FIELDS = [
  'spec.replicas',
  'spec.activeDeadlineSeconds',
  'spec.jobTemplate.spec.activeDeadlineSeconds',
  'spec.predictor.minReplicas',
  'spec.transformer.minReplicas',
  'spec.explainer.minReplicas',
  'spec.shutdownAfterJobFinishes',
  'status.jobDeploymentStatus',
];

function fixFields(item: Item): DecodedController['fields'] {
  const found = FIX_FIELDS.flatMap((path) => {
    const value = path.split('.').reduce<unknown>((at, key) => (isItem(at) ? at[key] : undefined), item);
    const plain = typeof value === 'string' || typeof value === 'boolean' || Number.isFinite(value);
    return plain ? [[path, value]] : [];
  });
  return Object.fromEntries(found);
}

/** Other kinds give these fields other types, so they are not in the schema. */
const countsPods = ({ status }: Item): boolean =>
  isItem(status) &&
  [status.readyReplicas, status.numberReady, status.active].some((pods) => typeof pods === 'number' && pods > 0);

const DEEPEST_TEMPLATE = 8;

/**
 * Every kind nests its Pod templates in its own way, so they are found by shape. Each comes with how many Pods it is
 * for: the product of the counts above it, as a JobSet's replicas times its Jobs' parallelism.
 */
function* templatesIn(value: unknown, pods: number, depth: number): Generator<{ spec: Item; pods: number }> {
  if (typeof value !== 'object' || value === null || depth > DEEPEST_TEMPLATE) return;
  if (isItem(value) && Array.isArray(value.containers)) return yield { spec: value, pods };
  const count = isItem(value) ? (value.replicas ?? value.parallelism) : null;
  const here = typeof count === 'number' && Number.isSafeInteger(count * pods) ? count * pods : pods;
  for (const child of Object.values(value)) yield* templatesIn(child, here, depth + 1);
}

export function decodeController(item: Item, stated: string, what: string): DecodedController {
  const { apiVersion, metadata, spec, status } = check(RawController, item, what);
  const kind = kindName(stated, apiVersion);
  const { defaultRetries = null, replicas, scheduled } = workloadKindOf(kind) ?? {};
  const templates = [...templatesIn(item.spec, 1, 0)]
    .map((found) => ({ spec: check(PodSpec, found.spec, `${what}: Pod template`), pods: found.pods }))
    .map((found) => ({ needs: needsOf(found.spec), claims: found.spec.resourceClaims.length, pods: found.pods }))
    .filter(({ needs, claims }) => requestsAccelerators(needs) || claims > 0);
  const suspended = spec.suspend || spec.runPolicy.suspend;
  const ended = ['Complete', 'Completed', 'Succeeded', 'Failed'].some((type) => trueCondition(status.conditions, type));
  const retries =
    spec.backoffLimit ??
    spec.failurePolicy.maxRestarts ??
    spec.runPolicy.backoffLimit ??
    spec.jobTemplate.spec.backoffLimit ??
    defaultRetries;
  const allowed = spec.activeDeadlineSeconds ?? spec.runPolicy.activeDeadlineSeconds;
  const startedAt = status.startTime ?? metadata.creationTimestamp;
  const groups = replicas === 'groups' ? templates.slice(0, 1) : templates;
  const owner = ownerOf(metadata);
  return {
    type: 'controller',
    owner,
    uid: metadata.uid,
    fields: fixFields(item),
    queued: suspended && !ended && !scheduled && templates.length > 0,
    hasPods: countsPods(item),
    sample: {
      namespace: metadata.namespace,
      kind,
      name: metadata.name,
      createdAt: metadata.creationTimestamp,
      replicas: replicas === 'per-node' || groups.length === 0 ? null : sum(groups, ({ pods }) => pods),
      retries,
      deadline: allowed && startedAt && !suspended ? startedAt + allowed : null,
      suspended,
      template: templates[0]?.needs ?? null,
      labels: metadata.labels,
      annotations: metadata.annotations,
      baseName: baseNameIn(metadata, kind, owner),
    },
  };
}

import { z } from 'zod';
import type { NamespaceSample, NodeRequirement } from '../../../schemas/samples/kubernetes.ts';
import { MINUTE } from '../../../schemas/time.ts';
import { DEVICE_KIND, WORKLOAD_KINDS } from '../../catalog/workload-kinds.ts';
import { type DecodedAutoscaler, decodeAutoscaler } from './autoscaler.ts';
import { type DecodedAdmission, decodeAdmission } from './control.ts';
import { type DecodedController, decodeController } from './controller.ts';
import {
  check,
  type Item,
  isItem,
  labelMap,
  listOf,
  maybeCount,
  maybeTime,
  maybeWord,
  section,
  word,
  wordOr,
  yes,
} from './fields.ts';
import { Conditions, Metadata, trueCondition } from './metadata.ts';
import { keepNamed } from './named-annotations.ts';
import { type DecodedNode, decodeNode } from './node.ts';
import { type DecodedPod, decodePod } from './pod.ts';
import { LabelSelector, requirementsOf } from './pod-placement.ts';

export interface DecodedClaim {
  type: 'claim';
  namespace: string;
  name: string;
  /** Its accelerators, as `pool/device`; null while it asks for some and has none. */
  devices: string[] | null;
  /** The names of the Pods that it is reserved for. */
  pods: string[];
}

export interface DecodedBudget {
  type: 'budget';
  namespace: string;
  name: string;
  /** Null selects no Pod. */
  selector: NodeRequirement[] | null;
  /** A count, or a percentage such as `50%`. */
  minAvailable: number | string | null;
  maxUnavailable: number | string | null;
  exhausted: boolean;
}

/** What the cluster autoscaler said about a waiting Pod. */
export interface DecodedNotice {
  type: 'notice';
  namespace: string;
  name: string;
  uid: string | null;
  reason: string;
  message: string;
  at: number;
}

/** Nodes that a ProvisioningRequest has made and still keeps for its Pods. */
export interface DecodedBooking {
  type: 'booking';
  namespace: string;
  name: string;
  request: string;
  pool: string | null;
  until: number;
}

export type KubeObject =
  | DecodedNode
  | DecodedPod
  | DecodedController
  | DecodedClaim
  | DecodedBudget
  | DecodedNotice
  | DecodedBooking
  | DecodedAutoscaler
  | DecodedAdmission
  | { type: 'namespace'; sample: NamespaceSample };

const DeviceClass = { deviceClassName: wordOr('') };
const RawClaim = z.object({
  metadata: Metadata,
  spec: section({
    devices: section({
      requests: listOf(
        z.object({ ...DeviceClass, exactly: section(DeviceClass), firstAvailable: listOf(z.object(DeviceClass)) }),
      ),
    }),
  }),
  status: section({
    allocation: section({
      devices: section({ results: listOf(z.object({ driver: word, pool: word, device: word, adminAccess: yes })) }),
    }),
    reservedFor: listOf(z.object({ resource: wordOr('pods'), name: word })),
  }),
});

function decodeClaim(item: Item, what: string): DecodedClaim {
  const { metadata, spec, status } = check(RawClaim, item, what);
  const { results } = status.allocation.devices;
  const asks = spec.devices.requests
    .flatMap((request) => [request, request.exactly, ...request.firstAvailable])
    .some(({ deviceClassName }) => /gpu|tpu|mig/.test(deviceClassName));
  // Admin access lets a monitor see a device without holding it.
  const held = results.filter(({ driver, adminAccess }) => /^(gpu|tpu)\./.test(driver) && !adminAccess);
  return {
    type: 'claim',
    namespace: metadata.namespace,
    name: metadata.name,
    devices: results.length === 0 && asks ? null : held.map(({ pool, device }) => `${pool}/${device}`),
    pods: status.reservedFor.filter(({ resource }) => resource === 'pods').map(({ name }) => name),
  };
}

const BudgetLimit = z.union([z.int().min(0), z.string().regex(/^\d+%?$/)]).nullish();
const RawBudget = z.object({
  metadata: Metadata,
  spec: section({
    selector: LabelSelector.nullish(),
    minAvailable: BudgetLimit,
    maxUnavailable: BudgetLimit,
  }),
  status: section({ disruptionsAllowed: maybeCount }),
});

function decodeBudget(item: Item, what: string): DecodedBudget {
  const { metadata, spec, status } = check(RawBudget, item, what);
  const selector = spec.selector ? requirementsOf(spec.selector) : null;
  const { namespace, name } = metadata;
  const { minAvailable = null, maxUnavailable = null } = spec;
  return {
    type: 'budget',
    namespace,
    name,
    selector,
    minAvailable,
    maxUnavailable,
    exhausted: status.disruptionsAllowed === 0,
  };
}

const Subject = section({ kind: maybeWord, namespace: maybeWord, name: maybeWord, uid: maybeWord });
// The core API and events.k8s.io name the same things differently.
const RawEvent = z.object({
  metadata: Metadata,
  reason: wordOr(''),
  involvedObject: Subject,
  regarding: Subject,
  message: maybeWord,
  note: maybeWord,
  lastTimestamp: maybeTime,
  deprecatedLastTimestamp: maybeTime,
  eventTime: maybeTime,
  series: section({ lastObservedTime: maybeTime }),
});

export const AUTOSCALER_REASONS: readonly string[] = ['TriggeredScaleUp', 'NotTriggerScaleUp', 'FailedScaleUp'];

function decodeNotice(item: Item, what: string): DecodedNotice | null {
  if (!AUTOSCALER_REASONS.includes(String(item.reason))) return null;
  const raw = check(RawEvent, item, what);
  const { kind, namespace, name, uid } = raw.involvedObject.name ? raw.involvedObject : raw.regarding;
  if (kind !== 'Pod' || !name) return null;
  const at = raw.series.lastObservedTime ?? raw.lastTimestamp ?? raw.deprecatedLastTimestamp ?? raw.eventTime;
  return {
    type: 'notice',
    namespace: namespace ?? raw.metadata.namespace,
    name,
    uid,
    reason: raw.reason,
    message: raw.message ?? raw.note ?? raw.reason,
    at: at ?? raw.metadata.creationTimestamp ?? 0,
  };
}

const RawBooking = z.object({
  metadata: Metadata,
  status: section({ conditions: Conditions, provisioningClassDetails: labelMap }),
});
const BOOKING_SECONDS = 10 * MINUTE;

function decodeBooking(item: Item, what: string): DecodedBooking | null {
  const { metadata, status } = check(RawBooking, item, what);
  const since = trueCondition(status.conditions, 'Provisioned')?.lastTransitionTime;
  const over = ['BookingExpired', 'CapacityRevoked', 'Failed'].some((type) => trueCondition(status.conditions, type));
  if (!since || over) return null;
  const { ResizeRequestName, NodePoolName } = status.provisioningClassDetails;
  const { namespace, name } = metadata;
  const until = since + BOOKING_SECONDS;
  return { type: 'booking', namespace, name, request: ResizeRequestName ?? name, pool: NodePoolName ?? null, until };
}

function decodeNamespace(item: Item, what: string): KubeObject {
  const { name, labels, annotations } = check(z.object({ metadata: Metadata }), item, what).metadata;
  return { type: 'namespace', sample: { name, labels, annotations } };
}

const DECODERS = new Map<string, (item: Item, what: string) => KubeObject | null>([
  ['Node', decodeNode],
  ['Pod', decodePod],
  ['ResourceClaim', decodeClaim],
  ['PodDisruptionBudget', decodeBudget],
  ['Event', decodeNotice],
  ['ProvisioningRequest', decodeBooking],
  ['Namespace', decodeNamespace],
  ['HorizontalPodAutoscaler', decodeAutoscaler('HorizontalPodAutoscaler')],
  ['ScaledObject', decodeAutoscaler('ScaledObject')],
]);

const CONTROLLERS = WORKLOAD_KINDS.map(({ kind }) => kind).filter(
  (kind) => kind !== DEVICE_KIND && !DECODERS.has(kind),
);
const KINDS = new Map([...DECODERS.keys(), ...CONTROLLERS].map((kind) => [kind.toLowerCase(), kind]));

/** The API's spelling of a kind that the inventory takes; null for any other. */
export const inventoryKind = (kind: string): string | null => KINDS.get(kind.trim().toLowerCase()) ?? null;

/**
 * Cuts a Kubernetes object down to the fields that are used. Null if it is of no use. Items of the API server's lists
 * do not state their kind, so the caller may. `named` are further annotations to keep.
 */
export function decodeObject(item: Item, kind = String(item.kind), named: readonly string[] = []): KubeObject | null {
  const object = decodeKind(item, kind);
  if (object && object.type !== 'autoscaler' && 'sample' in object && object.sample)
    keepNamed(object.sample.annotations, item, named);
  return object;
}

function decodeKind(item: Item, kind: string): KubeObject | null {
  const name = isItem(item.metadata) ? item.metadata.name : undefined;
  const what = typeof name === 'string' ? `${kind} ${name}` : kind;
  if (kind === 'Workload') return decodeAdmission(item, what);
  // Only Knative's Service controls Pods.
  if (kind === 'Service' && !String(item.apiVersion).startsWith('serving.knative.dev/')) return null;
  if (CONTROLLERS.includes(kind)) return decodeController(item, kind, what);
  return DECODERS.get(kind)?.(item, what) ?? null;
}

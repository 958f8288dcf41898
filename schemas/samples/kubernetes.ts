import { z } from 'zod';
import { choice, flag, nested, real, stringMap, text, time, whole } from '../columns.ts';
import { Machine } from './cluster.ts';
import { Control } from './control.ts';

const Condition = z.object({ type: z.string(), reason: z.string(), since: z.number().nullable() });

/** Only nodes with accelerators have a sample. */
export const NodeSample = Machine.extend({
  uid: text('Node UID. A node that returns under its name has a new one.'),
  name: text('Node name.'),
  createdAt: time('creationTimestamp, from which the node is billed.').nullable(),
  pool: text('Node pool.').nullable(),
  region: text('Region.').nullable(),
  zone: text('Zone.').nullable(),
  manager: choice(['gke', 'operator', 'dra'], 'What offers the accelerators to Pods.'),
  resources: nested(
    z.record(z.string(), z.number()),
    'For each accelerator resource name, the part of a physical device that one unit is.',
  ),
  unallocatable: real('Physical devices that are billed and that the node does not offer.'),
  ready: flag('Whether the Ready condition is true.'),
  readyChangedAt: time('When the Ready condition last changed.').nullable(),
  cordoned: flag('Whether the node is marked unschedulable.'),
  problems: nested(z.array(Condition), 'Conditions other than Ready that are true, such as XidCriticalError.'),
  cpu: real('Allocatable vCPUs.').nullable(),
  memoryBytes: real('Allocatable memory.').nullable(),
  daemonCpu: real('vCPUs that DaemonSet and static Pods request.'),
  daemonMemoryBytes: real('Memory that DaemonSet and static Pods request.'),
  version: text('Kubelet version.').nullable(),
  bookedUntil: time('Until when a ProvisioningRequest books the node.').nullable(),
  labels: stringMap('Labels, without feature-discovery ones.'),
  annotations: stringMap('Listed annotations only.'),
  otherDevice: text('The resource under which a device plugin that is not understood offers its GPUs.')
    .nullable()
    .default(null),
});
export type NodeSample = z.infer<typeof NodeSample>;

export const Toleration = z.object({ key: z.string(), operator: z.string(), value: z.string(), effect: z.string() });
export type Toleration = z.infer<typeof Toleration>;

export const NodeRequirement = z.object({ key: z.string(), operator: z.string(), values: z.array(z.string()) });
export type NodeRequirement = z.infer<typeof NodeRequirement>;

const Container = z.object({
  name: z.string(),
  image: z.string(),
  cpu: z.number(),
  memoryBytes: z.number(),
  accelerators: z.number(),
});

/** What a Pod, or a Pod template, asks of a node. */
export const PodNeeds = z.object({
  requests: nested(z.record(z.string(), z.number()), "Units of each accelerator resource, by the scheduler's formula."),
  cpu: real("Requested vCPUs, by the scheduler's formula."),
  memoryBytes: real("Requested memory, by the scheduler's formula."),
  containers: nested(z.array(Container), 'App containers: name, image and requests. Never environment or arguments.'),
  nodeSelector: stringMap('Node selector.'),
  nodeAffinity: nested(z.array(z.array(NodeRequirement)), 'Required node affinity: any term, all its requirements.'),
  tolerations: nested(z.array(Toleration), 'Tolerations.'),
  priority: whole('Priority.').nullable(),
  priorityClass: text('Priority class.').nullable(),
});
export type PodNeeds = z.infer<typeof PodNeeds>;

/** A required anti-affinity, or, with a `maxSkew`, a hard spread constraint. */
const Separation = z.object({
  /** The topology key. */
  key: z.string(),
  selector: z.array(NodeRequirement),
  /** Null for all. */
  namespaces: z.array(z.string()).nullable(),
  maxSkew: z.number().nullable(),
});
export type Separation = z.infer<typeof Separation>;

const Placement = z.object({
  /** Host ports, such as `80/TCP`. */
  ports: z.array(z.string()),
  /** The topology keys of its required Pod affinities, and the zone's if it has a PersistentVolumeClaim. */
  tiedTo: z.array(z.string()),
  apart: z.array(Separation),
});
export type Placement = z.infer<typeof Placement>;

const DeviceShare = z.object({
  device: z.string(),
  accelerators: z.number(),
  /** The reservation Pod that holds the device for it. */
  heldBy: z.object({ namespace: z.string(), name: z.string() }).optional(),
});

/** Pods that ask for accelerators, and other unfinished Pods on accelerator nodes, DaemonSet and static Pods aside. */
export const PodSample = PodNeeds.extend({
  uid: text('Pod UID.'),
  namespace: text('Namespace.'),
  name: text('Pod name.'),
  workloadKind: text('Kind of the top-level owner; Pod if it has none.'),
  workload: text('Name of the top-level owner.'),
  node: text('The node that it is bound to.').nullable(),
  phase: text('Pod phase.'),
  createdAt: time('creationTimestamp.').nullable(),
  startedAt: time('When it began to hold its node: startTime, else when it was scheduled or made.').nullable(),
  finishedAt: time('When its last container ended, if it has finished and says so.').nullable(),
  claims: nested(
    z.array(DeviceShare).nullable(),
    'Devices that it has through ResourceClaims or a reservation Pod; null if it may have some that are not known.',
  ),
  restartPolicy: text('restartPolicy.').nullable().default(null),
  deadline: time('When activeDeadlineSeconds ends it.').nullable().default(null),
  gracePeriodSeconds: whole('terminationGracePeriodSeconds.'),
  restarts: whole('Container restarts.'),
  waitingReason: text('Why it is not scheduled.').nullable(),
  waitingMessage: text("The scheduler's message, then the autoscaler's latest events.").nullable(),
  evictionBlocker: text('Why the autoscaler cannot evict it, such as a disruption budget or local storage.').nullable(),
  labels: stringMap('Labels.'),
  annotations: stringMap('Listed annotations only.'),
  disruptableShare: real('The part of the Pods under its disruption budget that may be down at once; null without one.')
    .nullable()
    .default(null),
  control: nested(Control, 'Its owners, and what scales, admits and applies them.').nullable().default(null),
  emptyDir: flag('Whether it has an emptyDir volume.').nullable().default(null),
  otherDevice: text('The GPU resource of an unknown device plugin that it requests.').nullable().default(null),
  minAvailable: whole('How many Pods its disruption budget keeps up, where that is a count.').nullable().default(null),
  baseName: text("The name that its workload's runs share, if that was chosen and only looks generated.")
    .nullable()
    .default(null),
  placement: nested(Placement, 'Its host ports, and the rules that keep it with or apart from other Pods.')
    .nullable()
    .default(null),
});
export type PodSample = z.infer<typeof PodSample>;

/** The top-level controller of accelerator Pods, or a suspended Job or JobSet that would make some. */
export const WorkloadSample = z.object({
  namespace: text('Namespace.'),
  kind: text('Kind, such as Deployment.'),
  name: text('Name.'),
  createdAt: time('creationTimestamp.').nullable(),
  replicas: whole('Wanted replicas, or parallelism.').nullable(),
  retries: whole('backoffLimit or maxRestarts.').nullable(),
  deadline: time('When Kubernetes or its controller will end it.').nullable().default(null),
  suspended: flag('Whether it is suspended, as by Kueue.'),
  template: nested(PodNeeds.nullable(), 'What each of its Pods asks for.'),
  labels: stringMap('Labels.'),
  annotations: stringMap('Listed annotations only.'),
  baseName: text('The name that its runs share, if that was chosen and only looks generated.').nullable().default(null),
});
export type WorkloadSample = z.infer<typeof WorkloadSample>;

export const NamespaceSample = z.object({
  name: text('Namespace.'),
  labels: stringMap('Labels.'),
  annotations: stringMap('Listed annotations only.'),
});
export type NamespaceSample = z.infer<typeof NamespaceSample>;

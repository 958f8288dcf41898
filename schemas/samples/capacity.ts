import { z } from 'zod';
import { choice, flag, nested, real, stringMap, text, time } from '../columns.ts';

/** What one source says about one quota. The analyzer joins limits and usage. */
export const QuotaSample = z.object({
  region: text('Region, or global.'),
  metric: text('Quota name, such as NVIDIA_L4_GPUS or GPUS_PER_GPU_FAMILY:NVIDIA_H100.'),
  source: choice(['compute', 'cloud-quotas', 'monitoring'], 'The API that reported it.'),
  quotaId: text('The id by which Cloud Quotas takes a request for more.').nullable(),
  hasLimit: flag('Whether the source states the limit.'),
  quotaLimit: real('Limit; null if unlimited or not stated.').nullable(),
  usage: real('Usage; null if the source does not state it.').nullable(),
  measuredAt: time('Time of the point, for Monitoring.').nullable(),
});
export type QuotaSample = z.infer<typeof QuotaSample>;

/** A reservation, or the future reservation that makes one. Counts are physical devices. */
const VmProperties = z.object({
  nvmeSsds: z.number(),
  scsiSsds: z.number(),
  minCpuPlatform: z.string().nullable(),
  placementPolicy: z.string().nullable(),
});
export type VmProperties = z.infer<typeof VmProperties>;

export const ReservationSample = z.object({
  name: text('Name.'),
  zone: text('Zone.'),
  future: flag('Whether it is a future reservation, which bills only through the reservations that it makes.'),
  status: text("A reservation's status, or a future reservation's procurement status."),
  machineType: text('Machine type; null for an aggregate reservation, which takes any shape of its family.').nullable(),
  family: text('Machine series, such as a2 or ct6e.'),
  model: text('Accelerator id from the hardware table, or the name as given.').nullable(),
  perVm: real('Accelerators on each VM; null for an aggregate reservation.').nullable(),
  reserved: real('Accelerators reserved.'),
  inUse: real('Accelerators of the VMs that run on it.'),
  specific: flag('Whether only VMs that name it can use it.'),
  sharedWith: nested(z.array(z.string()), 'Ids or numbers of other projects that may use it; * for the organization.'),
  commitment: text('Name of the commitment that it is attached to.').nullable(),
  calendar: flag('Whether it was booked in calendar mode.'),
  dense: flag('Whether it is a densely deployed block.'),
  madeReservations: nested(z.array(z.string()), 'Names of the reservations that a future reservation has made.'),
  createdAt: time('When it was made.').nullable(),
  startsAt: time('Start of a future reservation.').nullable(),
  endsAt: time('When it ends or is deleted.').nullable(),
  requires: nested(VmProperties, 'What else a VM must have to use it.').nullable().default(null),
});
export type ReservationSample = z.infer<typeof ReservationSample>;

export const CommitmentSample = z.object({
  name: text('Name.'),
  region: text('Region.'),
  status: text('Status, such as ACTIVE.'),
  plan: choice(['cud_1y', 'cud_3y'], 'Term; null for one that the price list does not know.').nullable(),
  accelerators: nested(z.array(z.object({ model: z.string(), amount: z.number() })), 'Committed accelerators.'),
  cpu: real('Committed vCPUs; null if not read.').nullable().default(null),
  memoryGib: real('Committed memory; null if not read.').nullable().default(null),
  reservations: nested(z.array(z.string()), 'Names of the attached reservations.'),
  autoRenew: flag('Whether it renews by itself.'),
  startsAt: time('Start of the term.').nullable(),
  endsAt: time('End of the term.').nullable(),
});
export type CommitmentSample = z.infer<typeof CommitmentSample>;

export const QueueAmount = z.object({ flavor: z.string(), resource: z.string(), amount: z.number() });
export type QueueAmount = z.infer<typeof QueueAmount>;

/** One of Kueue's objects. Of its Workloads, only those that wait for accelerators have a sample. */
export const QueueSample = z.object({
  kind: choice(['ClusterQueue', 'Cohort', 'LocalQueue', 'ResourceFlavor', 'Workload'], 'Kind.'),
  namespace: text('Namespace; empty for objects of the whole cluster.'),
  name: text("Name; for a Workload, its owner's."),
  ownerKind: text("The kind of a Workload's owner, such as Job.").nullable(),
  parent: text("A Workload's LocalQueue, a LocalQueue's ClusterQueue or a ClusterQueue's cohort.").nullable(),
  amounts: nested(z.array(QueueAmount), "A queue's nominal quota of accelerators, or what a Workload asks for."),
  used: nested(z.array(QueueAmount), 'The quota that a ClusterQueue has given out.'),
  nodeLabels: stringMap("A ResourceFlavor's node labels, or a Workload's node selector."),
  message: text('Why a Workload waits, or why a queue is not active.').nullable(),
  createdAt: time('creationTimestamp.').nullable(),
});
export type QueueSample = z.infer<typeof QueueSample>;

export const capacitySamples = {
  quota: { row: QuotaSample, description: 'Accelerator quotas of a project at each scan, as each source tells them.' },
  reservation: { row: ReservationSample, description: 'Present and future reservations of accelerators at each scan.' },
  commitment: { row: CommitmentSample, description: 'Commitments that include accelerators, at each scan.' },
  queue: { row: QueueSample, description: "Kueue's queues, flavors and waiting workloads at each scan." },
};

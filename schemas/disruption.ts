import { z } from 'zod';
import { choice, flag, nested, real, text, whole } from './columns.ts';
import { CAUSES } from './samples/event.ts';
import { CONSUMPTION_OPTIONS } from './terms.ts';

export const WorkloadHit = z.object({ namespace: z.string(), kind: z.string(), name: z.string() });
export type WorkloadHit = z.infer<typeof WorkloadHit>;

/** An incident apart from its times, which are seconds in tables and RFC 3339 in reports. */
export const IncidentFields = z.object({
  id: text('Incident id.'),
  scope: text('The cluster (project/location/name), or the project if the cluster is not known.'),
  pool: text('Node pool.').nullable(),
  machineType: text('Machine type.').nullable(),
  consumption: choice(CONSUMPTION_OPTIONS, 'Consumption option.').nullable(),
  zone: text('Zone.').nullable(),
  node: text('The node that went first; null if only its pool reported it.').nullable(),
  slice: flag('Whether it stopped a whole multi-host slice.'),
  nodesStopped: whole('Nodes that it stopped.'),
  accelerators: real('Physical devices that it stopped; null if the node is not known.').nullable(),
  cause: choice(CAUSES, 'Cause.'),
  detail: text("The source's own word for the cause."),
  planned: flag('Whether it was announced maintenance.'),
  status: choice(['recovered', 'open', 'unknown'], 'open: still down. unknown: nothing shows that it came back.'),
  hoursToRecover: real('Null unless it has recovered.').nullable(),
  acceleratorHoursLost: real('Devices times the time known to be down; null if either is unknown.').nullable(),
  usdLost: real('What the billed part of that cost; null if unknown or unpriced.').nullable(),
  workloads: nested(z.array(WorkloadHit), 'Workloads known to have run on the nodes.'),
  sources: nested(z.array(z.string()), 'The kinds of source that show it.'),
});

/** Whether the losses leave out some incidents, or a part of them. Older scans do not say. */
export const LossBounds = z.object({
  acceleratorHoursLostIsLowerBound: flag(
    'Whether an incident is of unknown length or size. Availability is then an upper bound.',
  )
    .nullable()
    .default(null),
  usdLostIsLowerBound: flag('Whether a billed incident is unpriced or of unknown length.').nullable().default(null),
});
export type LossBounds = z.infer<typeof LossBounds>;

/** Every mean is null where it would rest on nothing. */
export const Measures = z.object({
  interruptions: whole('Incidents that began in the window.'),
  planned: whole('How many of them were planned.'),
  byCause: nested(z.record(z.enum(CAUSES), z.int()), 'Interruptions by cause.'),
  meanHoursBetween: real('Mean time between interruptions.').nullable(),
  recoveries: whole('Recoveries that the times to recover rest on.'),
  open: whole('Incidents that are still open. They are in no time to recover.'),
  meanHoursToRecover: real('Mean time to recover.').nullable(),
  medianHoursToRecover: real('Median time to recover.').nullable(),
  p90HoursToRecover: real('90th percentile of the time to recover, by nearest rank.').nullable(),
  nodeHours: real('Hours that its nodes were known to exist or be awaited.').nullable(),
  availability: real('The part of that time, from 0 to 1, that was not lost to an incident.').nullable(),
  schedulingGoodput: real("The part of JobSets' time, from 0 to 1, in which their Pods were ready.").nullable(),
  runtimeGoodput: real("The part of JobSets' time, from 0 to 1, in which their accelerators worked.").nullable(),
  goodputSamples: whole('Samples that goodput rests on.'),
  acceleratorHoursLost: real('Accelerator-hours of known downtime in the window.').nullable(),
  usdLost: real('What the billed part of them cost.').nullable(),
  ...LossBounds.shape,
});
export type Measures = z.infer<typeof Measures>;

/** `scope` is empty for machine types and zones, which span clusters. */
export const GroupMeasures = z.object({ scope: z.string(), name: z.string(), ...Measures.shape });
export type GroupMeasures = z.infer<typeof GroupMeasures>;

export const JobSetMeasures = GroupMeasures.extend({
  namespace: z.string(),
  uptimeHours: z.number().nullable(),
  /** Its part of the fleet's `usdLost`: each incident is split evenly among the workloads that it hit. Older scans lack it. */
  incidentsUsd: z.number().nullish(),
  incidentsUsdIsLowerBound: z.boolean().optional(),
});
export type JobSetMeasures = z.infer<typeof JobSetMeasures>;

/** What a workload would get from its nodes under one consumption option. Prices are for all that it holds. */
export const ProductivePrice = z.object({
  consumption: z.enum(CONSUMPTION_OPTIONS),
  meanHoursBetween: z.number(),
  /** Whose interruptions give that mean: its own, those of like nodes, or none. */
  basis: z.enum(['workload', 'fleet', 'assumed']),
  /** How many interruptions it rests on; 0 if it is assumed. */
  events: z.int(),
  /** Null for a service, which saves nothing. */
  checkpointMinutes: z.number().nullable(),
  /** The part of paid time that is work kept, from 0 to 1. */
  effectiveTime: z.number(),
  usdPerHour: z.number().nullable(),
  /** Null if there is no price, or if the work would never advance. */
  usdPerProductiveHour: z.number().nullable(),
});
export type ProductivePrice = z.infer<typeof ProductivePrice>;

/** How often a training workload should save, and what each way of buying its nodes would yield. */
export const CheckpointDecision = WorkloadHit.extend({
  scope: z.string(),
  nodes: z.int(),
  accelerators: z.number(),
  /** Both are assumptions, from the settings. */
  saveMinutes: z.number(),
  restartMinutes: z.number(),
  current: ProductivePrice,
  options: z.array(ProductivePrice),
});
export type CheckpointDecision = z.infer<typeof CheckpointDecision>;

export const ReportedIncident = IncidentFields.extend({ startedAt: z.string(), endedAt: z.string().nullable() });
export type ReportedIncident = z.infer<typeof ReportedIncident>;

/** The `disruption` part of the report. The measures at its top are the fleet's. Lists are capped. */
export const DisruptionSummary = Measures.extend({
  /** False if no source of interruptions was read, so that a count of 0 proves nothing. */
  observed: z.boolean(),
  /** Most interrupted first. */
  pools: z.array(GroupMeasures),
  machineTypes: z.array(GroupMeasures),
  zones: z.array(GroupMeasures),
  jobSets: z.array(JobSetMeasures),
  /** Newest first. Where there are too many, the open ones and those that lost most. */
  incidents: z.array(ReportedIncident),
  incidentsOmitted: z.int(),
  /** Largest workload first. */
  decisions: z.array(CheckpointDecision),
});
export type DisruptionSummary = z.infer<typeof DisruptionSummary>;

import { z } from 'zod';
import { choice, defineTable, real, text, time, whole } from '../columns.ts';
import { IncidentFields, LossBounds, Measures } from '../disruption.ts';

export const Incident = IncidentFields.extend({
  startedAt: time('When it began.'),
  endedAt: time('When it recovered.').nullable(),
  downUntil: time('Until when it is known to have been down.'),
});
export type Incident = z.infer<typeof Incident>;

export const incidentEntries = defineTable({
  name: 'incident_entries',
  description: 'Every revision of the incidents. Query the disruptions view, which keeps the one that counts.',
  row: z.object({
    day: time('Start of the UTC day on which it began.'),
    ...Incident.shape,
    writeId: text('The write that stored it.'),
  }),
  partitionBy: 'day',
  clusterBy: ['write_id'],
  retention: 'results',
});

export const incidentRevisions = defineTable({
  name: 'incident_revisions',
  description: "A row for each time that a day's incidents in a scope changed, added after its entries.",
  row: z.object({
    scope: text('Cluster or project.'),
    day: time('Start of the UTC day.'),
    writeId: text('The write that holds its entries.'),
    digest: text('A hash of its entries, so that a day that has not changed is not written again.'),
    incidents: whole('Incidents in the revision.'),
    scanAt: time('Time of the scan.'),
    scanStartedAt: time('When the scan was asked for.'),
  }),
  partitionBy: 'day',
  clusterBy: ['scope'],
  retention: 'results',
});

export const measureEntries = defineTable({
  name: 'disruption_measure_entries',
  description: "Each scan's measures of disruption. A row may be repeated: query the disruption_measures view.",
  row: z.object({
    scanId: text('Scan id.'),
    scanAt: time('Time of the scan, and the end of the window.'),
    scanStartedAt: time('When the scan was asked for.'),
    windowStart: time('Start of the window that was measured.'),
    dimension: choice(['fleet', 'pool', 'machine_type', 'zone', 'jobset'], 'What the row is about.'),
    scope: text('The cluster of a pool or a JobSet; otherwise empty.'),
    namespace: text("A JobSet's namespace; otherwise empty."),
    name: text('Name of the pool, machine type, zone or JobSet.'),
    ...Measures.omit({ byCause: true, acceleratorHoursLostIsLowerBound: true, usdLostIsLowerBound: true }).shape,
    maintenance: whole('Interruptions for maintenance.'),
    hostErrors: whole('Interruptions by a host error.'),
    preemptions: whole('Interruptions by preemption.'),
    repairs: whole('Interruptions for a repair.'),
    unknownCauses: whole('Interruptions of unknown cause.'),
    uptimeHours: real("A JobSet's latest uptime.").nullable(),
    ...LossBounds.shape,
  }),
  partitionBy: 'scan_at',
  clusterBy: ['dimension'],
  retention: 'results',
});

import { z } from 'zod';
import { choice, defineTable, flag, nested, real, text, time, whole } from '../columns.ts';
import { TrackedFinding } from '../finding.ts';
import { Gap, Write } from '../scan.ts';
import { ScanSummary } from '../summary.ts';
import { READ_KINDS, SEVERITIES } from '../terms.ts';

export const scanColumns = {
  scanId: text('Scan id.'),
  scanAt: time('Time of the scan.'),
  scanStartedAt: time('When the scan was asked for.'),
};

export const reads = defineTable({
  name: 'reads',
  description: 'The collections of each scan, with the writes that hold their samples. A row may be repeated.',
  row: z.object({
    ...scanColumns,
    collectionId: text('Collection id, unique in its scan.'),
    collector: choice(['nodes', 'quota', 'metrics'], 'Which collector read it.'),
    scope: text('Cluster or project.'),
    shard: whole('Which shard of the metrics it read.'),
    readFrom: time('Start of the time that it read.'),
    readTo: time('End of that time.'),
    writes: nested(z.array(Write), 'The writes that hold its samples.'),
    complete: nested(z.array(z.enum(READ_KINDS)), 'What was read in full.'),
    gaps: nested(z.array(Gap), 'What could not be read.'),
  }),
  partitionBy: 'scan_at',
  clusterBy: ['collector'],
  retention: 'results',
});

export const scans = defineTable({
  name: 'scans',
  description: 'A row for each finished scan, added after its findings. A row may be repeated with another write_id.',
  row: z.object({
    ...scanColumns,
    writeId: text('The write that holds its rows of finding_states.'),
    windowStart: time('Start of the window that it reported.'),
    ledgerUntil: time('Where its ledger stops.'),
    advanced: flag('Whether it moved the history of findings on; false if a newer scan had finished first.'),
    complete: flag('Whether everything planned was read.'),
    summary: nested(ScanSummary, 'The fleet at that moment, and the gaps.'),
    settings: nested(
      z.record(z.string(), z.unknown()),
      'The thresholds, rule settings and prices that it judged by. Durations are in seconds.',
    ),
  }),
  partitionBy: 'scan_at',
  clusterBy: [],
  retention: 'results',
});

export const findingStates = defineTable({
  name: 'finding_states',
  description: 'Each finding that a scan left open or resolved. Only writes that the scans table lists count.',
  row: z.object({
    ...scanColumns,
    writeId: text('The write that stored it.'),
    findingId: text('Finding id: the same for a rule and subject in every scan.'),
    rule: text('Rule id.'),
    status: choice(['opened', 'open', 'resolved'], 'What the scan made of it.'),
    severity: choice(SEVERITIES, 'Severity.'),
    scope: text('Cluster or project.'),
    subjectKind: text('workload, pool, node, cluster, reservation or quota.'),
    project: text('Project.'),
    cluster: text('Cluster name.'),
    namespace: text('Namespace.'),
    name: text("The subject's name."),
    team: text('Team.').nullable(),
    summary: text('What is wrong.'),
    fix: text('What to do.'),
    accelerators: real('Physical devices concerned.'),
    usdPerMonth: real('Value of the capacity that the fix frees or cheapens; null if unpriced.').nullable(),
    cashUsdPerMonth: real('The part by which the bill falls.').nullable(),
    openedAt: time('When it was opened.'),
    confirmed: flag('False if the scan could not tell, and the amounts are those of an earlier scan.'),
    snoozedUntil: time('Until when it is snoozed.').nullable(),
    detail: nested(TrackedFinding, 'The whole finding.'),
    user: text('The person whose workload it is.').nullable().default(null),
    resolvedDetail: nested(TrackedFinding, 'A copy of detail if it is resolved. A null costs nothing to query.')
      .nullable()
      .default(null),
  }),
  partitionBy: 'scan_at',
  clusterBy: ['write_id', 'status'],
  retention: 'results',
});

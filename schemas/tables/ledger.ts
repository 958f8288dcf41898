import { z } from 'zod';
import { choice, defineTable, flag, real, text, time, whole } from '../columns.ts';
import { CONSUMPTION_OPTIONS, PRICE_ORIGINS, STATES } from '../terms.ts';

/** A part of one clock hour of a device, spread evenly from `startsAt` to `endsAt`. */
export const LedgerEntry = z.object({
  scope: text('The cluster (project/location/name), or the project for reserved or committed capacity with no node.'),
  hour: time('Start of the UTC clock hour.'),
  startsAt: time('Start of the span that the entry covers.'),
  endsAt: time('End of that span.'),
  project: text('Project; empty if not known.'),
  cluster: text('Cluster name; empty if not known.'),
  pool: text('Node pool, or the reservation or commitment that no node uses.').nullable(),
  node: text('Node name.').nullable(),
  device: text('Device or MIG slice; null where several are summed or none reported.').nullable(),
  model: text('Accelerator model.').nullable(),
  machineType: text('Machine type.').nullable(),
  consumption: choice(CONSUMPTION_OPTIONS, 'Consumption option.').nullable(),
  namespace: text("The holder's namespace.").nullable(),
  workloadKind: text("The holder's kind.").nullable(),
  workload: text('The workload that held it; null if free or unattributed.').nullable(),
  team: text("The holder's team.").nullable(),
  state: choice(STATES, 'State, by the thresholds in force when the hour was written.'),
  held: flag('Whether a Pod held it or it showed work.'),
  accelerators: real('Physical devices that the entry stands for.'),
  hours: real('Accelerator-hours.'),
  usd: real('Their cost; null if unpriced.').nullable(),
  measure: choice(
    ['duty', 'tensorcore'],
    'Which scale mean and peak are on; null if there are no valid samples.',
  ).nullable(),
  mean: real('Mean utilisation in percent, of this device and holder over the hour.').nullable(),
  peak: real('Highest sample of any signal of work, in percent.').nullable(),
  lastWorkAt: time('End of the last five minutes that showed work.').nullable(),
  memoryPeak: real('Most memory in use, in bytes.').nullable(),
  memoryLow: real('Least memory in use, in bytes.').nullable(),
  memoryTotal: real('Memory of the device, in bytes.').nullable(),
  pooled: flag('Whether the measures are of a device that several holders share or that cannot be told apart.'),
  profile: text('Mean and peak utilisation of each five minutes, packed.').nullable(),
  location: text("The node's zone, or its region if the zone is not known.").nullable(),
  reservation: text('The reservation that the node names, or that the unused capacity belongs to.').nullable(),
  reservationAffinity: choice(
    ['any', 'none', 'specific'],
    'Which reservations the node can use; null if not known.',
  ).nullable(),
  committedHours: real('The accelerator-hours that a commitment paid for.').nullable(),
  priceOrigin: choice(PRICE_ORIGINS, 'Where the price came from; null if unpriced or not recorded.').nullable(),
  priceIsLowerBound: flag("Whether the price lacks Autopilot's premium; null if unpriced or not recorded.").nullable(),
  user: text('The person whose workload held it.').nullable().default(null),
  billedOnly: flag('True if only the billing export shows this time.').nullable().default(null),
  committedShare: real("The part of a billed cost, from 0 to 1, that is a commitment's.").nullable().default(null),
  labels: text("The holder's values of the labels that the settings name, as a JSON object.").nullable().default(null),
  unchanging: flag('True if no reading of the node moved in the hour, so that a frozen exporter cannot be ruled out.')
    .nullable()
    .default(null),
});
export type LedgerEntry = z.infer<typeof LedgerEntry>;

export const ledgerEntries = defineTable({
  name: 'ledger_entries',
  description: 'Every revision of the ledger. Query the ledger view, which keeps the one that counts.',
  row: LedgerEntry.extend({ writeId: text('The write that stored it.') }),
  partitionBy: 'hour',
  clusterBy: ['write_id', 'scope'],
  retention: 'results',
});

export const AWAITED = ['nodes', 'live_read'] as const;

export const ledgerRevisions = defineTable({
  name: 'ledger_revisions',
  description: 'A row for each time that an hour of a scope was written to the ledger, added after its entries.',
  row: z.object({
    scope: text('Cluster or project.'),
    hour: time('Start of the UTC clock hour.'),
    writeId: text('The write that holds its entries. A revision that changed none names an earlier one.'),
    complete: flag('Whether metrics, Nodes and Pods were all read.'),
    grade: whole('What it rests on: 0, metrics not read; 1, no series; 2, series; 3, series, Nodes and Pods.'),
    coveredUntil: time('How far into the hour it reaches.'),
    scanAt: time('Time of the scan.'),
    scanStartedAt: time('When the scan was asked for.'),
    backfilled: flag('Whether no snapshot was taken near the hour, so that its totals are lower bounds.'),
    hours: real('Accelerator-hours in the revision.'),
    unknownHours: real('How many of them are unknown.'),
    generation: whole('One more than that of the revision that it was merged with. The highest counts.').nullable(),
    blind: flag('Whether nothing would have shown a node that no scan listed.').nullable(),
    awaits: choice(
      AWAITED,
      'What may yet add to it: the next list of Nodes, or after saved files a live read.',
    ).nullable(),
    missingHours: real('At most how many more hours were billed for what went, unseen, between two scans.').nullable(),
    revisedUsd: real('By how much it changed the cost of the time that was stored already.').nullable(),
    firstScanStartedAt: time('When the scan that first stored the hour was asked for.').nullable().default(null),
    rollupId: whole('Its rows of ledger_rollups; null if it has none yet.').nullable().default(null),
  }),
  partitionBy: 'hour',
  clusterBy: ['scope'],
  retention: 'results',
});

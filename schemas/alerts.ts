// What the notifier keeps in State. Times are seconds since the Unix epoch.
import { z } from 'zod';
import { RESOLUTIONS } from './finding.ts';
import { Match } from './match.ts';
import { Scan } from './scan.ts';
import { Notification } from './tables/alerts.ts';
import { SEVERITIES } from './terms.ts';

const ScanOrder = Scan.pick({ at: true, startedAt: true });

export const Resolution = z.object({
  at: z.number(),
  title: z.string(),
  /** Null where the stored finding does not say. */
  how: z.enum(RESOLUTIONS).nullable().default(null),
  /** It was about a run that hung. */
  hung: z.boolean().default(false),
});
export type Resolution = z.infer<typeof Resolution>;

/** What one destination knows of one finding. */
export const Known = z.object({
  id: z.string(),
  scope: z.string(),
  /** The last scan that listed it. */
  seenAt: z.number(),
  /** The last message about it, and the highest urgency and severity since the last reminder. */
  told: z
    .object({
      at: z.number(),
      usdPerMonth: z.number().nullable(),
      severity: z.enum(SEVERITIES),
      /** The subject's name, which differs from run to run. */
      name: z.string().optional(),
    })
    .nullable(),
  /** It has been snoozed since the last message. */
  snoozed: z.boolean(),
  /** A scan has resolved it, and the destination has yet to hear. */
  resolution: Resolution.nullable(),
  /** When the destination heard that it was resolved. */
  closedAt: z.number().nullable(),
  /** It came back after that. */
  returned: z.boolean(),
});
export type Known = z.infer<typeof Known>;

/** An alert that a webhook was told is firing. It is resolved with the same labels. */
export const Firing = z.object({
  id: z.string(),
  labels: z.record(z.string(), z.string()),
  summary: z.string(),
  startsAt: z.number(),
});
export type Firing = z.infer<typeof Firing>;

export const DestinationRecord = z.object({
  receiver: z.string(),
  newest: ScanOrder,
  known: z.array(Known),
  /** The last week whose digest is dealt with. */
  digestWeek: z.int(),
  /** The recent savings that a digest has announced. */
  announced: z.array(z.string()).default([]),
  firing: z.array(Firing).optional(),
  /** The budgets that it was told of, each with its month and how far it had gone. */
  budgetsTold: z.array(z.string()).default([]),
  /** Counts attempts, and so gives each its id. */
  attempts: z.int(),
  /** The attempt under way. Until `until`, nobody else sends here. */
  lease: z.object({ until: z.number(), attempt: Notification }).nullable(),
  /** From Retry-After. */
  notBefore: z.number(),
  /** The last attempt, if it failed. */
  failure: Notification.nullable(),
  /** Attempts that the warehouse does not have yet. */
  unlogged: z.array(Notification),
});
export type DestinationRecord = z.infer<typeof DestinationRecord>;

const Darkness = z.object({ since: z.number(), reason: z.string() });

/** A cluster that has been read in full. */
export const WatchedCluster = z.object({
  scope: z.string(),
  /** The last scan that covered it. */
  seenAt: z.number(),
  accelerators: z.number(),
  dark: Darkness.nullable(),
  /** Its last spell of darkness, if that has ended. */
  recovered: Darkness.extend({ at: z.number() }).nullable(),
});
export type WatchedCluster = z.infer<typeof WatchedCluster>;

export const FleetWatch = z.object({ newest: ScanOrder, clusters: z.array(WatchedCluster) });
export type FleetWatch = z.infer<typeof FleetWatch>;

export const StoredSnooze = z.object({
  /** A finding's id, or the text of `match`. */
  id: z.string(),
  match: Match.unwrap().optional(),
  by: z.string(),
  reason: z.string(),
  madeAt: z.number(),
  until: z.number(),
  /** The clusters that have changed their scope since `id` or `match` named one, earliest first. */
  renamings: z.array(z.object({ from: z.string(), to: z.string() })).optional(),
});
export type StoredSnooze = z.infer<typeof StoredSnooze>;

/** What became of one message, or of a destination that could not be served. */
export const Delivery = z.object({
  to: z.string(),
  kind: z.enum(['alert', 'budget', 'digest']),
  /** `held` is for quiet hours. */
  status: z.enum(['sent', 'held', 'deferred', 'failed']),
  /** The subject, or else the error. */
  detail: z.string(),
});
export type Delivery = z.infer<typeof Delivery>;

/** What became of a request for test messages. With neither an attempt nor a problem, there is no receiver. */
export const TestOutcome = z.object({
  attempts: z.array(Notification),
  /** Why none was tried. */
  problem: z.string().nullable(),
});
export type TestOutcome = z.infer<typeof TestOutcome>;

import { z } from 'zod';
import { SAMPLE_KINDS } from './samples/index.ts';
import { READ_KINDS } from './terms.ts';

/** Times are seconds since the Unix epoch. */
export const Scan = z.object({
  /** The scheduled time, so that a retried tick is the same scan. Runs started by hand add a suffix. */
  id: z.string().regex(/^[\w.:-]+$/),
  /** The moment that snapshots describe, and the end of the window. */
  at: z.number(),
  /** The start of the window that is reported. */
  from: z.number(),
  /** Where the ledger stops. After `at` only when saved samples set `at` and cover time beyond it. */
  until: z.number(),
  /** When the scan was asked for. It orders scans that have the same `at`. */
  startedAt: z.number(),
});
export type Scan = z.infer<typeof Scan>;

/** Something that could not be read or trusted. */
export const Gap = z.object({
  scope: z.string(),
  reason: z.string(),
  /** What it bears on, where that is not simply its scope. Filters go by it, and reports leave it out. */
  about: z
    .object({
      pools: z.array(z.string()).optional(),
      /** The reason lists their labels. */
      workloads: z
        .array(z.object({ namespace: z.string(), kind: z.string(), name: z.string(), label: z.string() }))
        .optional(),
      /** Whether it keeps the ledger from showing who ran there. */
      hidesOwners: z.boolean().optional(),
    })
    .optional(),
});
export type Gap = z.infer<typeof Gap>;

/** A cluster or a project to read. `access` belongs to the sources, travels in messages and holds no secret. */
export const Target = z.object({
  scope: z.string(),
  access: z.record(z.string(), z.unknown()),
  /** Into how many parts to split a read of its metrics. */
  shards: z.int().min(1),
  /** An hour before the window from which to read, where the sources know that the rules need it. */
  readFrom: z.number().optional(),
  /** The scope by which the sources know it, where it is stored under another. */
  readAs: z.string().optional(),
  /** Another scope of the same cluster, whose stored hours become its own. */
  alias: z.string().optional(),
  /** For a cluster that was deleted, a time by which its series had ended. */
  goneAt: z.number().optional(),
});
export type Target = z.infer<typeof Target>;

/** One piece of a scan's reading: a cluster's snapshot, a project's capacity, or a shard of up to a day's metrics. */
export const Collection = z.object({
  id: z.string(),
  collector: z.enum(['nodes', 'quota', 'metrics']),
  target: Target,
  shard: z.int(),
  /** Metrics are read for [from, to); `from` is on the hour. For the other collectors this spans all new hours. */
  from: z.number(),
  to: z.number(),
  /** For a snapshot, how far before and after those hours to bill what it shows, since stored hours lack it. */
  billedFrom: z.number().optional(),
  billedUntil: z.number().optional(),
  /** For metrics, a span in which an earlier scan listed the cluster's Pods. Those that outlast it have known owners. */
  listed: z.object({ from: z.number(), to: z.number() }).optional(),
});
export type Collection = z.infer<typeof Collection>;

/** Stored hours that belong to a cluster of this scan, under another name or none. Null nodes are all of them. */
export const Renaming = z.object({ from: z.string(), to: z.string(), nodes: z.array(z.string()).nullable() });
export type Renaming = z.infer<typeof Renaming>;

export const Plan = z.object({
  scan: Scan,
  collections: z.array(Collection),
  /** Projects whose list of clusters is complete, so that a cluster missing from the plan is gone. */
  listedProjects: z.array(z.string()),
  /** Whether it reads saved files. */
  saved: z.boolean().default(false),
  renamings: z.array(Renaming).default([]),
  gaps: z.array(Gap),
});
export type Plan = z.infer<typeof Plan>;

export const Write = z.object({ kind: z.enum(SAMPLE_KINDS), writeId: z.string(), rows: z.int() });
export type Write = z.infer<typeof Write>;

/** What a collector says when it ends. */
export const ReadOutcome = z.object({ complete: z.array(z.enum(READ_KINDS)), gaps: z.array(Gap) });
export type ReadOutcome = z.infer<typeof ReadOutcome>;

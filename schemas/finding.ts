import { z } from 'zod';
import { PRICE_ORIGINS, SEVERITIES } from './terms.ts';

/** What a finding is about. Parts that do not apply, or are not known, are empty. */
export const Subject = z.object({
  kind: z.enum(['workload', 'pool', 'node', 'cluster', 'reservation', 'quota', 'queue']),
  project: z.string(),
  location: z.string(),
  cluster: z.string(),
  namespace: z.string(),
  name: z.string(),
  /** For a workload: Deployment, Job and so on. */
  workloadKind: z.string(),
  /** The name that a workload's runs share, where its end only looks generated, as in `train-gpt2l`. */
  baseName: z.string().optional(),
});
export type Subject = z.infer<typeof Subject>;

/** A further part of a fix. */
export const Step = z.object({
  summary: z.string(),
  commands: z.array(z.string()),
  /** Fields to set, as YAML. */
  manifest: z.string().optional(),
  /** Arguments to set, as HCL. */
  terraform: z.string().optional(),
});
export type Step = z.infer<typeof Step>;

/** Its summary, commands and manifest stop the waste now. */
export const Fix = z.object({
  summary: z.string(),
  /** Shell commands with every argument quoted. */
  commands: z.array(z.string()),
  /** A change to the workload's manifest, as YAML. */
  manifest: z.string().optional(),
  /** What to know before applying it. */
  cautions: z.array(z.string()).optional(),
  /** The same change in the Git repository, Helm release or Terraform that would otherwise take it back. */
  source: Step.optional(),
  /** What keeps the waste from coming back, where the fix itself does not. */
  prevent: Step.optional(),
  undo: Step.optional(),
});
export type Fix = z.infer<typeof Fix>;

export const Snooze = z.object({ by: z.string(), reason: z.string(), until: z.string() });
export type Snooze = z.infer<typeof Snooze>;

const Usd = z.number().nullable();

export const PriceNote = z.object({
  item: z.string(),
  region: z.string(),
  consumption: z.string(),
  usdPerHour: z.number(),
  source: z.string(),
  asOf: z.string(),
  /** Null where a stored finding does not say. */
  origin: z.enum(PRICE_ORIGINS).nullable().default(null),
  /** Part of the price, such as Autopilot's premium, is not known. */
  lowerBound: z.boolean(),
  /** The part of a billed rate, from 0 to 1, that a commitment goes on billing once the node is gone. */
  committedShare: z.number().optional(),
});
export type PriceNote = z.infer<typeof PriceNote>;

/** How a finding's next 730 hours are worked out from its past. */
const BASES = ['steady', 'measured', 'one-off'] as const;
export type Basis = (typeof BASES)[number];

/** Only `fixed` can be a saving: the subject was removed, shrunk or set up otherwise. */
export const RESOLUTIONS = ['fixed', 'working', 'ended', 'disabled'] as const;
export type Resolution = (typeof RESOLUTIONS)[number];

/** Removing waste, or paying less for work that is done. Totals keep the two apart. */
const CATEGORIES = ['waste', 'buying'] as const;
export type Category = (typeof CATEGORIES)[number];
export const BUYING_RULES: readonly string[] = ['spot-candidate', 'consumption-option'];

/** It goes by the rule, so it also holds for a stored finding that does not say. */
export const categoryOf = ({ rule }: { rule: string }): Category => (BUYING_RULES.includes(rule) ? 'buying' : 'waste');

/** What a subject is like, as far as a fix would change it. */
export const SetUp = z.object({
  shape: z.string(),
  accelerators: z.number(),
  /** The fewest replicas that a service is set to run. */
  floor: z.number().optional(),
});
export type SetUp = z.infer<typeof SetUp>;

/** Times are RFC 3339. */
export const Finding = z.object({
  id: z.string(),
  rule: z.string(),
  category: z.enum(CATEGORIES).default('waste'),
  severity: z.enum(SEVERITIES),
  subject: Subject,
  /** One sentence that says what is wrong. */
  summary: z.string(),
  team: z.string().nullable(),
  /** The person whose workload it is. */
  user: z.string().nullable().default(null),
  accelerators: z.number(),
  /** What the fix would free or cheapen in the next 730 hours; null if it has no price. */
  usdPerMonth: Usd,
  /** The part by which the bill really falls. */
  cashUsdPerMonth: Usd,
  /** What it wastes in an hour while it goes on. */
  usdPerHour: Usd.default(null),
  basis: z.enum(BASES).default('steady'),
  /** Reservations were not read, so one of them may keep billing. */
  cashAssumed: z.boolean(),
  prices: z.array(PriceNote),
  evidence: z.record(z.string(), z.unknown()),
  fix: Fix,
  /** Findings that carry money for the same accelerators, or that this one follows from. */
  related: z.array(z.string()),
  /** Other fixes for the same accelerators, with what each would be worth alone. */
  alternatives: z.array(z.object({ id: z.string(), rule: z.string(), summary: z.string(), usdPerMonth: Usd })),
  /** The finding that carries the money, where this one is an alternative to it and is worth 0. */
  alternativeTo: z.string().nullable().default(null),
  /** Since when the waste has gone on, as far as the data shows. */
  since: z.string(),
  status: z.enum(['opened', 'open', 'resolved']),
  openedAt: z.string(),
  /** The last scan that confirmed it. */
  lastSeenAt: z.string(),
  resolvedAt: z.string().nullable(),
  /** Null while it is open, and where a stored finding does not say. */
  resolution: z.enum(RESOLUTIONS).nullable().default(null),
  /** Why the latest scan could neither confirm nor resolve it. */
  unconfirmed: z.string().nullable(),
  snooze: Snooze.nullable(),
});
export type Finding = z.infer<typeof Finding>;

const Metadata = z.object({ labels: z.record(z.string(), z.string()), annotations: z.record(z.string(), z.string()) });
export type Metadata = z.infer<typeof Metadata>;

/** A finding as it is kept between scans, with what routing and checking savings need. Reports leave these out. */
export const TrackedFinding = Finding.extend({
  scope: z.string(),
  /** Labels and listed annotations, nearest first: the workload's, its Pods', the namespace's, the pool's, the cluster's. */
  owners: z.array(Metadata),
  /** Which of the owners names the user. */
  userDepth: z.number().optional(),
  /** The pools whose bill the fix changes. */
  pools: z.array(z.string()),
  /** The keys of the pieces of capacity whose money it carries. */
  claimed: z.array(z.string()).optional(),
  /** Whether it is about a run that holds accelerators now, which is as urgent as its `usdPerHour` whatever its total. */
  run: z.boolean().default(false),
  /** Where the waste has a pattern: when its last spell ended, and by when the next is overdue. Seconds since the epoch. */
  pattern: z.object({ lastSpellEnd: z.number(), overdueAt: z.number() }).nullable().default(null),
  setUp: SetUp.nullable().default(null),
});
export type TrackedFinding = z.infer<typeof TrackedFinding>;

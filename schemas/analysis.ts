import { z } from 'zod';
import { CheckpointDecision } from './disruption.ts';
import { PriceNote, RESOLUTIONS, TrackedFinding } from './finding.ts';
import { Gap } from './scan.ts';
import { FleetSummary, Outcome } from './summary.ts';

const Usd = z.number().nullable();

const DraftClaim = z.object({
  key: z.string(),
  usd: Usd,
  cash: Usd,
  usdPerHour: Usd,
  assumed: z.boolean(),
});

/** What the new nodes of a move take of a quota. */
const QuotaUse = z.object({
  metric: z.string(),
  /** The command that asks for a limit with room for what runs and waits, and none for moves. */
  request: z.string(),
  free: z.number(),
  accelerators: z.number(),
});
export type QuotaUse = z.infer<typeof QuotaUse>;

/** A finding before its money is settled against the other findings. */
export const Draft = TrackedFinding.pick({
  id: true,
  rule: true,
  severity: true,
  subject: true,
  summary: true,
  team: true,
  user: true,
  userDepth: true,
  accelerators: true,
  evidence: true,
  fix: true,
  related: true,
  scope: true,
  owners: true,
  pools: true,
  basis: true,
  run: true,
  pattern: true,
  setUp: true,
}).extend({
  rank: z.number(),
  /** Set where an override gives the subject a threshold of its own. */
  criticalUsdPerMonth: z.number().optional(),
  partial: z.string().nullable(),
  since: z.number().nullable(),
  prices: z.array(PriceNote),
  claims: z.array(DraftClaim),
  quotaUses: z.array(QuotaUse).optional(),
});
export type Draft = z.infer<typeof Draft>;

/** How amounts at the present rate become amounts for the next 730 hours. */
const Forecast = z.union([
  z.object({ basis: z.literal('steady') }),
  z.object({ basis: z.literal('one-off'), hours: z.number() }),
  z.object({ basis: z.literal('measured'), heldShare: z.number() }),
  z.object({
    basis: z.literal('measured'),
    knownHours: z.number(),
    parts: z.array(z.object({ key: z.string(), usd: Usd, usdPerHour: Usd })),
    cashShare: z.number(),
  }),
]);
export type Forecast = z.infer<typeof Forecast>;

/** A node that leaves the bill only while each of some groups of nodes has that many accelerators beyond its reserved slots. */
const Draw = z.object({ node: z.string(), accelerators: z.number(), from: z.array(z.string()) });
export type Draw = z.infer<typeof Draw>;

/** A draft with its claims at the present rate. Their cash depends on the findings of other clusters. */
export const RawDraft = Draft.extend({
  forecast: Forecast,
  claims: z.array(DraftClaim.extend({ draw: Draw.optional() })),
});
export type RawDraft = z.infer<typeof RawDraft>;

/** What a set of rules made of a scan. */
export const Judgement = z.object({
  drafts: z.array(Draft),
  /** Subjects that a rule could not judge. */
  undecided: z.array(z.object({ id: z.string(), reason: z.string() })),
  /** For each rule, the scopes read well enough that a subject without a finding is fine or gone. */
  judged: z.array(z.object({ rule: z.string(), scopes: z.array(z.string()) })),
  /** The same, for findings that no scan with all the rule's needs has confirmed. */
  judgedInPart: z.array(z.object({ rule: z.string(), scopes: z.array(z.string()) })),
  /** Subjects outside those scopes that were found to be fine. */
  fine: z.array(z.string()),
  /** What would be findings, or undecided, if an override did not switch their rule off. */
  off: z.array(z.string()),
  gaps: z.array(Gap),
});
export type Judgement = z.infer<typeof Judgement>;

export const RawJudgement = Judgement.extend({
  drafts: z.array(RawDraft),
  /** The accelerators beyond its reserved slots, for each group of nodes in the fleet that has any. */
  beyondSlots: z.array(z.tuple([z.string(), z.number()])),
});
export type RawJudgement = z.infer<typeof RawJudgement>;

/** What the rules need to know of how the other groups of clusters use their accelerators. */
export const Survey = z.object({
  /** Idle workloads, with what each holds by the key of the node. */
  idle: z.array(
    z.object({
      key: z.string(),
      scope: z.string(),
      name: z.string(),
      findingId: z.string(),
      held: z.array(z.tuple([z.string(), z.number()])),
    }),
  ),
  /** For each kind of node, how many are on a reservation or a commitment and run no lasting work. */
  lent: z.array(z.tuple([z.string(), z.number()])),
  /** The accelerators that waiting Pods would take of a quota, and those of them that no pool's maximum counts. */
  draws: z.array(z.object({ quota: z.string(), accelerators: z.number(), beyondMaxima: z.number() })).optional(),
});
export type Survey = z.infer<typeof Survey>;

/** What one group of clusters came to. */
export const Analysis = RawJudgement.extend({
  summary: FleetSummary,
  decisions: z.array(CheckpointDecision),
  /** How each finding that was open ends if it is not found again; null if it stays open, perhaps in `doubt`. */
  endings: z.array(
    z.object({ id: z.string(), resolution: z.enum(RESOLUTIONS).nullable(), doubt: z.string().optional() }),
  ),
});
export type Analysis = z.infer<typeof Analysis>;

/** The findings that are open, as of the last scan that moved them on. */
export const History = z.object({
  outcome: Outcome,
  /** Open findings in scopes that this scan did not cover. */
  elsewhere: z.array(TrackedFinding),
  /** The ids of the open findings whose amounts rest on a read of all that their rule needs. */
  wellFounded: z.array(z.string()).optional(),
  /** The latest scan of each scope. */
  marks: z.array(z.object({ scope: z.string(), at: z.number(), startedAt: z.number() })),
});
export type History = z.infer<typeof History>;

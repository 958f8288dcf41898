import type { Settings } from '../../schemas/settings/index.ts';
import type { ReadKind, Severity } from '../../schemas/terms.ts';
import type { FixWithUses } from '../capacity/quota-request.ts';
import type { About } from '../fleet/about.ts';
import type { Claim } from '../fleet/claims.ts';
import type { Hour } from '../ledger/past/hours.ts';
import type { Facts, HealthFacts } from './facts.ts';

/** The past of what a finding is about, from which its value is worked out. */
export interface Waste {
  /** All the subject's waste of this kind, which decides the basis. */
  hours: Hour[];
  /** How many accelerators that is now. */
  now: number;
  /** The parts of it that the fix removes. Like a claim, each is granted to one finding. */
  parts: { key: string; hours: Hour[] }[];
  /** How much of it would leave the bill, from 0 to 1, where nothing is wasted at this moment to show it. */
  cashShare: number;
  /** For a run: whether this spell is its own, and no part of what runs like it usually waste. */
  exceptional?: boolean;
}

export interface Fired {
  verdict: 'finding';
  about: About;
  severity: Severity;
  /** One sentence that says what is wrong. It states no monthly amount, which is settled later. */
  summary: string;
  accelerators: number;
  /** Since when it has gone on, if the data shows it. */
  since?: number | null;
  /** What it wastes now, as if that went on for a month. */
  claims: Claim[];
  /** Without it, advice is valued on the hours that its subject held, and anything else as it is now. */
  waste?: Waste;
  /** For advice whose claims are only on what was in use throughout. */
  steady?: true;
  /** What could not be read, if the claims would be larger with it. A finding that is open then keeps its amounts. */
  partial?: string | null;
  /** Plain JSON, with times in RFC 3339 and long lists cut short. */
  evidence: Record<string, unknown>;
  fix: FixWithUses;
  /** Ids of findings that it belongs with although they share no claim. */
  related?: string[];
}

export type Verdict =
  Fired | { verdict: 'fine'; about: About; reason?: string } | { verdict: 'unknown'; about: About; reason: string };

/** The reason is what `explain` gives for there being no finding. */
export const fine = (about: About, reason?: string): Verdict => ({ verdict: 'fine', about, reason });
export const cannotTell = (about: About, reason: string): Verdict => ({ verdict: 'unknown', about, reason });

/**
 * Where rules claim the same capacity, the lowest rank takes it, being nearest the cause. Within a rank, the finding
 * that is worth most takes it, and the others are listed as its alternatives.
 */
export const RANK = { reservation: 0, health: 1, cause: 2, waste: 3, advice: 4 } as const;

/** The facts that the rules on waste, and those on disruption, are given. */
interface FactsOf {
  waste: Facts;
  disruption: HealthFacts;
}

export type Analyzer = keyof FactsOf;

export interface Rule<A extends Analyzer> {
  /** Names the rule's file, its page in docs/rules and its settings. */
  id: string;
  analyzer: A;
  rank: number;
  /** Whether it judges how its subject is set up, so that its finding can only end by being fixed. */
  aboutSetUp?: true;
  /**
   * What must have been read in full, in the subject's cluster or project, before an open finding whose subject gets no
   * verdict is taken as gone and resolved. A rule on running Pods needs Nodes too, since a Pod is placed on its Node.
   */
  needs: ReadKind[];
  /** What is enough instead for a finding that was only ever found without some of those, as with Prometheus alone. */
  needsAtLeast?: ReadKind[];
  judge(facts: FactsOf[A], settings: Settings): Iterable<Verdict>;
}

export type AnyRule = Rule<'waste'> | Rule<'disruption'>;

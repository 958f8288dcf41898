import { z } from 'zod';
import { Invoice } from './billing.ts';
import { Finding } from './finding.ts';
import { Saving } from './savings.ts';
import { Gap } from './scan.ts';
import { UnitCost } from './serving.ts';
import { ScanSummary } from './summary.ts';
import { STATES } from './terms.ts';

/** `usd` covers the hours that have a price, and is null if there are hours and none has one. */
export const Amount = z.object({ hours: z.number(), usd: z.number().nullable(), unpricedHours: z.number() });
export type Amount = z.infer<typeof Amount>;

export const LedgerTotals = z.record(z.enum([...STATES, 'total']), Amount);
export type LedgerTotals = z.infer<typeof LedgerTotals>;

/** The figures that lead a report. A sum is null if it has parts and none has a price. */
export const Totals = z.object({
  paidUsd: z.number().nullable(),
  /** The part of `paidUsd` that is from the billing export. */
  billedUsd: z.number().default(0),
  /** The parts of `paidUsd` whose price is an estimate, and whose price is a lower bound. They may overlap. */
  estimatedUsd: z.number().default(0),
  lowerBoundUsd: z.number().default(0),
  /** Accelerator-hours that have no price, and that `paidUsd` leaves out. */
  unpricedHours: z.number().default(0),
  /** Idle, stranded, empty, unavailable and unused reserved time. */
  wastedUsd: z.number().nullable(),
  /** Over the open findings, snoozed ones too: the sum of removing waste and of buying differently. */
  usdPerMonth: z.number().nullable(),
  cashUsdPerMonth: z.number().nullable(),
  wasteUsdPerMonth: z.number().nullable(),
  wasteCashUsdPerMonth: z.number().nullable(),
  buyingUsdPerMonth: z.number().nullable(),
  buyingCashUsdPerMonth: z.number().nullable(),
  /** The part of `usdPerMonth` that is saved once, and not again in later months. */
  oneOffUsd: z.number().nullable(),
  /** By how much the bill fell after the findings that resolved in the window, and have not come back. */
  savedUsdPerMonth: z.number(),
});
export type Totals = z.infer<typeof Totals>;

/** Each step is a part of the one before: paid for, held by a Pod, showing work, and busy. */
export const FUNNEL_STEPS = ['paid', 'allocated', 'active', 'busy'] as const;
export const Funnel = z.record(z.enum(FUNNEL_STEPS), Amount);
export type Funnel = z.infer<typeof Funnel>;

/** What the ledger can be narrowed to and split by. */
export const DIMENSIONS = ['project', 'cluster', 'pool', 'namespace', 'workload', 'team', 'user', 'model'] as const;

/** A row must have one of the values of each key. `rule` and `severity` narrow only the findings. */
export const Filters = z.partialRecord(z.enum([...DIMENSIONS, 'rule', 'severity']), z.array(z.string()));
export type Filters = z.infer<typeof Filters>;

/** What `--format json` prints. */
export const Report = ScanSummary.extend({
  gaps: z.array(Gap.omit({ about: true })),
  window: z.object({ start: z.string(), end: z.string() }),
  /** Where the ledger stops. It is after the window's end only if saved samples cover time beyond it. */
  ledgerUntil: z.string(),
  /** The clusters and projects that the ledger covers; null for all that are stored. */
  ledgerScopes: z.array(z.string()).nullable(),
  /** How many hours of the period the ledger covers. Rates are over these. */
  storedHours: z.number(),
  filters: Filters,
  totals: Totals,
  ledger: LedgerTotals,
  funnel: Funnel,
  /** Null without a billing export. */
  invoice: Invoice.nullable().default(null),
  meanUtilization: z.number().nullable(),
  findings: z.array(Finding),
  resolved: z.array(Finding),
  /** The findings that carried money and resolved in the window, checked against the ledger. */
  savings: z.array(Saving),
  /** A row for each workload and model with counters, highest cost first. */
  serving: z.array(UnitCost).default([]),
  /** What to know when reading the totals, such as that back-filled hours are lower bounds. */
  notes: z.array(z.string()),
  /** True for the demo, whose data is made up. */
  generated: z.boolean(),
});
export type Report = z.infer<typeof Report>;

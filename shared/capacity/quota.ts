import type { QuotaSample } from '../../schemas/samples/capacity.ts';
import type { Consumption } from '../../schemas/terms.ts';
import { isTpu } from '../catalog/accelerators.ts';
import { compareText, groupBy, keyOf } from '../core/lists.ts';
import { placeOf } from '../core/scope.ts';
import type { Pool } from '../fleet/fleet.ts';
import { ALL_GPUS, GLOBAL, isPreemptible, quotaNames } from './quota-names.ts';

export interface Quota {
  project: string;
  region: string;
  metric: string;
  quotaId: string | null;
  /** Null if unlimited. */
  limit: number | null;
  /** Null if it was not read. */
  usage: number | null;
  /** The pools that draw on it, each with the accelerators that it has at its largest. */
  needs: { pool: Pool; accelerators: number }[];
}

/** Quotas with a known limit, by project, region and name. */
export type Quotas = ReadonlyMap<string, Quota>;

// Compute answers from the live counter, while Monitoring's points can be a day old.
const TRUST: Record<QuotaSample['source'], number> = { compute: 0, 'cloud-quotas': 1, monitoring: 2 };

const mostTrustedFirst = (a: QuotaSample, b: QuotaSample): number =>
  TRUST[a.source] - TRUST[b.source] ||
  (b.measuredAt ?? 0) - (a.measuredAt ?? 0) ||
  (b.usage ?? 0) - (a.usage ?? 0) ||
  (a.quotaLimit ?? Number.MAX_VALUE) - (b.quotaLimit ?? Number.MAX_VALUE);

/** Joins what the sources say. Several readings of one quota are never added up. */
export function joinQuotas(samples: readonly (QuotaSample & { scope: string })[]): Quotas {
  const quotas = new Map<string, Quota>();
  const groups = groupBy(samples, ({ scope, region, metric }) => keyOf(placeOf(scope).project, region, metric));
  for (const [key, readings] of [...groups].sort(([a], [b]) => compareText(a, b))) {
    readings.sort(mostTrustedFirst);
    const limit = readings.find(({ hasLimit }) => hasLimit);
    if (!limit) continue;
    quotas.set(key, {
      project: placeOf(limit.scope).project,
      region: limit.region,
      metric: limit.metric,
      quotaId: readings.find(({ quotaId }) => quotaId !== null)?.quotaId ?? null,
      limit: limit.quotaLimit,
      usage: readings.find(({ usage }) => usage !== null)?.usage ?? null,
      needs: [],
    });
  }
  return quotas;
}

export interface QuotaQuestion {
  project: string;
  region: string | null;
  model: string | null;
  /** Tells `ct5l-` from `ct5lp-` machines, which have different quotas. */
  machineType?: string | null;
  consumption: Consumption;
}

/** The regional quota that governs a kind of capacity, or null if it was not read. */
export function regionalQuota(quotas: Quotas, question: QuotaQuestion): Quota | null {
  const governing = (metrics: string[]): Quota | undefined => {
    const read = metrics.flatMap((metric) => quotas.get(keyOf(question.project, question.region, metric)) ?? []);
    return read.find(({ usage }) => usage) ?? read.find(({ limit }) => limit !== 0) ?? read[0];
  };
  const names = quotaNames(question.model, question.machineType ?? null);
  const standard = governing(names.standard);
  if (!isPreemptible(question.consumption)) return standard ?? null;
  // Spot and flex-start draw on the standard quota until a preemptible one is granted.
  const preemptible = governing(names.preemptible);
  return (preemptible && preemptible.limit !== 0 ? preemptible : (standard ?? preemptible)) ?? null;
}

/** The project's cap on GPUs over all regions, if it has one that was read. */
export const globalQuota = (quotas: Quotas, { project, model }: QuotaQuestion): Quota | null =>
  isTpu(model) ? null : (quotas.get(keyOf(project, GLOBAL, ALL_GPUS)) ?? null);

export interface Headroom {
  covers: 'yes' | 'no' | 'unknown';
  /** The quota that decides; null if none was read or none applies. */
  quota: Quota | null;
  /** Null if unlimited or not known. */
  free: number | null;
}

export function headroomIn(quota: Quota | null, accelerators: number): Headroom {
  if (!quota) return { covers: 'unknown', quota, free: null };
  if (quota.limit === null) return { covers: 'yes', quota, free: null };
  if (quota.usage === null) return { covers: quota.limit < accelerators ? 'no' : 'unknown', quota, free: null };
  const free = Math.max(0, quota.limit - quota.usage);
  return { covers: free >= accelerators ? 'yes' : 'no', quota, free };
}

/** Whether quota covers some more accelerators, beside those in use. */
export function quotaHeadroom(
  { quotas }: { quotas: Quotas },
  question: QuotaQuestion & { accelerators: number },
): Headroom {
  if (question.consumption === 'calendar') return { covers: 'yes', quota: null, free: null };
  const regional = headroomIn(regionalQuota(quotas, question), question.accelerators);
  const global = headroomIn(globalQuota(quotas, question), question.accelerators);
  return regional.covers !== 'no' && global.covers === 'no' ? global : regional;
}

import type { Settings } from '../../schemas/settings/index.ts';
import { command } from '../core/shell.ts';
import { aboutCapacity } from '../fleet/about.ts';
import { step } from '../fleet/fix-parts.ts';
import { settingsFor } from '../fleet/overrides.ts';
import type { FleetWithCapacity } from './facts.ts';
import { drawOn } from './growth.ts';
import { countsNodes, neededOf, runningOf } from './needs.ts';
import type { Quota } from './quota.ts';
import { GLOBAL } from './quota-names.ts';

/** What the pools need at their largest, with room for the quota's other users. */
function limitForPools(quota: Quota): number {
  // Without a count of nodes, the usage may be these pools' own.
  const counted = quota.needs.every(({ pool }) => pool.nodes.length > 0 || countsNodes(pool.cluster));
  return Math.ceil(neededOf(quota) + (counted ? Math.max(0, (quota.usage ?? 0) - runningOf(quota)) : 0));
}

/**
 * The limit that ends both a shortfall and a warning, and starts all that waits. Every finding on a quota asks for it, so
 * that none undoes another.
 */
export function limitToAsk(quota: Quota, fleet: FleetWithCapacity, settings: Settings): number {
  const { rules } = settingsFor(aboutCapacity('quota', quota.project, quota.region, quota.metric), settings);
  const { warning, critical } = rules['quota-near-limit'];
  const usage = quota.usage ?? runningOf(quota);
  const unwarned = Math.floor((usage * 100) / (Math.min(warning, critical) || 100)) + 1;
  const { accelerators, beyondMaxima } = drawOn(quota, fleet);
  return Math.ceil(Math.max(limitForPools(quota) + beyondMaxima, usage + accelerators, unwarned) - 1e-9);
}

/** Asks for a higher limit. Where Cloud Quotas was not read, the id follows Compute Engine's naming of them. */
export function quotaRequest({ project, region, metric, quotaId }: Quota, limit: number): string {
  const [name = metric, family] = metric.split(':');
  const dimensions = [
    region !== GLOBAL && `region=${region}`,
    family && `${name.includes('TPU') ? 'tpu' : 'gpu'}_family=${family}`,
  ].filter(Boolean);
  return command(
    'gcloud',
    'beta',
    'quotas',
    'preferences',
    'create',
    '--service=compute.googleapis.com',
    `--project=${project || 'PROJECT'}`,
    `--quota-id=${quotaId ?? `${name.replaceAll('_', '-')}-per-project${region === GLOBAL ? '' : '-region'}`}`,
    `--preferred-value=${Math.ceil(limit)}`,
    dimensions.length > 0 && `--dimensions=${dimensions.join(',')}`,
  );
}

export const QUOTA_CAUTION =
  'Add --email with a contact address, which Google requires for an increase. If this quota was asked for before, use `preferences update` instead.';

export const QUOTA_UNDO = step('Quota costs nothing. To lower it again, update the preference with the old limit.');

import type { Fix } from '../../schemas/finding.ts';
import type { Settings } from '../../schemas/settings/index.ts';
import { command } from '../core/shell.ts';
import { formatNumber } from '../core/words.ts';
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
 * The limit that ends both a shortfall and a warning, and starts all that waits.
 */
export function limitToAsk(quota: Quota, fleet: FleetWithCapacity, settings: Settings): number {
  const { rules } = settingsFor(aboutCapacity('quota', quota.project, quota.region, quota.metric), settings);
  const { warning, critical } = rules['quota-near-limit'];
  const usage = quota.usage ?? runningOf(quota);
  const unwarned = Math.floor((usage * 100) / (Math.min(warning, critical) || 100)) + 1;
  const { accelerators, beyondMaxima } = drawOn(quota, fleet);
  return Math.ceil(Math.max(limitForPools(quota) + beyondMaxima, usage + accelerators, unwarned) - 1e-9);
}

/** How a fix's summary states its requests, in the order of their commands. */
export const askFor = (limit: number): string => `Ask for a limit of ${formatNumber(limit)}`;
const ASKED = /Ask for a limit of \d+(?:,\d{3})*/g;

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

/** The limit in a request's command, and the rest of it, which names the quota. */
function requestIn(text: string): { quota: string; limit: number; at(limit: number): string } | null {
  if (!text.startsWith('gcloud beta quotas preferences create ')) return null;
  const [before, limit, after] = text.split(/(?<= --preferred-value=)(\d+)/);
  return { quota: `${before}${after}`, limit: Number(limit), at: (other) => `${before}${other}${after}` };
}

/**
 * A request sets a limit, up or down. So each of a fleet's fixes asks for the most that any of them needs of a quota, and
 * they can be applied in any order. A move's need is known only once its rule has run, in whichever group of clusters.
 */
export function withAgreedLimits<T extends { fix: Fix }>(findings: T[]): T[] {
  const most = new Map<string, number>();
  for (const { quota, limit } of findings.flatMap(({ fix }) => fix.commands.flatMap((text) => requestIn(text) ?? [])))
    most.set(quota, Math.max(limit, most.get(quota) ?? 0));
  if (most.size === 0) return findings;
  return findings.map((finding) => {
    const { fix } = finding;
    const limits: number[] = [];
    const commands = fix.commands.map((text) => {
      const request = requestIn(text);
      if (!request) return text;
      const limit = most.get(request.quota) ?? request.limit;
      limits.push(limit);
      return request.at(limit);
    });
    if (commands.every((text, at) => text === fix.commands[at])) return finding;
    const summary = fix.summary.replace(ASKED, (said) => (limits.length > 0 ? askFor(limits.shift() as number) : said));
    const cautions = [...(fix.cautions ?? []), 'The limit also covers what the fix of another finding needs.'];
    return { ...finding, fix: { ...fix, summary, commands, cautions } };
  });
}

export const QUOTA_CAUTION =
  'Add --email with a contact address, which Google requires for an increase. If this quota was asked for before, use `preferences update` instead.';

export const QUOTA_UNDO = step('Quota costs nothing. To lower it again, update the preference with the old limit.');

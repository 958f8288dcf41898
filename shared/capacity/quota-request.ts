import type { QuotaUse } from '../../schemas/analysis.ts';
import type { Finding, Fix } from '../../schemas/finding.ts';
import type { Settings } from '../../schemas/settings/index.ts';
import { groupBy, maxOf, sum, unique } from '../core/lists.ts';
import { command } from '../core/shell.ts';
import { formatNumber, listSome } from '../core/words.ts';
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

/** A fix that starts new nodes says what they take of each quota. That is summed over the scan, and not shown. */
export type FixWithUses = Fix & { quotaUses?: QuotaUse[] };

type Advised = Pick<Finding, 'id' | 'alternativeTo' | 'fix'>;

/** For each quota that cannot take all the moves at once, the request that would. Of alternatives, only one is made. */
function requestsForMoves(findings: Advised[], uses: ReadonlyMap<string, QuotaUse[]>): Map<string, string> {
  const all = findings.flatMap(({ id, alternativeTo }) =>
    (uses.get(id) ?? []).map((use) => ({ ...use, id, lead: alternativeTo ?? id })),
  );
  const requests = new Map<string, string>();
  for (const [text, moves] of groupBy(all, ({ request }) => request)) {
    const largest = (alternatives: typeof moves): number =>
      maxOf(groupBy(alternatives, ({ id }) => id).values(), (runs) => sum(runs, ({ accelerators }) => accelerators)) ??
      0;
    const needed = sum([...groupBy(moves, ({ lead }) => lead).values()], largest);
    const request = requestIn(text);
    if (request && needed > moves[0].free) requests.set(text, request.at(Math.ceil(request.limit + needed - 1e-9)));
  }
  return requests;
}

/** A move that a quota covers alone need not wait, so its request comes last. */
function withRequests(fix: Fix, uses: QuotaUse[], requests: ReadonlyMap<string, string>): Fix {
  const asked = new Set(fix.commands.map((text) => requestIn(text)?.quota));
  const short = uses.filter(({ request }) => requests.has(request) && !asked.has(requestIn(request)?.quota));
  if (short.length === 0) return fix;
  const metrics = listSome(unique(short.map(({ metric }) => metric)));
  const caution = `There is too little quota (${metrics}) for all the advised moves at once. The fix ends by asking for more.`;
  return {
    ...fix,
    commands: [...fix.commands, ...unique(short.flatMap(({ request }) => requests.get(request) ?? []))],
    cautions: unique([...(fix.cautions ?? []), caution, QUOTA_CAUTION]),
  };
}

/**
 * A request sets a limit, up or down. So each of a fleet's fixes asks for the most that any of them, or all the moves
 * together, need of a quota, and they can be applied in any order. `uses` are by the id of the finding.
 */
export function withAgreedLimits<T extends Advised>(findings: T[], uses: ReadonlyMap<string, QuotaUse[]>): T[] {
  const forMoves = requestsForMoves(findings, uses);
  const most = new Map<string, number>();
  const texts = [...forMoves.values(), ...findings.flatMap(({ fix }) => fix.commands)];
  for (const { quota, limit } of texts.flatMap((text) => requestIn(text) ?? []))
    most.set(quota, Math.max(limit, most.get(quota) ?? 0));
  if (most.size === 0) return findings;
  return findings.map((finding) => {
    const fix = withRequests(finding.fix, uses.get(finding.id) ?? [], forMoves);
    const limits: number[] = [];
    const commands = fix.commands.map((text) => {
      const request = requestIn(text);
      if (!request) return text;
      const limit = most.get(request.quota) ?? request.limit;
      limits.push(limit);
      return request.at(limit);
    });
    if (commands.every((text, at) => text === fix.commands[at])) return { ...finding, fix };
    const summary = fix.summary.replace(ASKED, (said) => (limits.length > 0 ? askFor(limits.shift() as number) : said));
    const cautions = [...(fix.cautions ?? []), 'The limit also covers what the fix of another finding needs.'];
    return { ...finding, fix: { ...fix, summary, commands: unique(commands), cautions } };
  });
}

export const QUOTA_CAUTION =
  'Add --email with a contact address, which Google requires for an increase. If this quota was asked for before, use `preferences update` instead.';

export const QUOTA_UNDO = step('Quota costs nothing. To lower it again, update the preference with the old limit.');

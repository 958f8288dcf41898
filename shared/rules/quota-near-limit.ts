import type { Settings } from '../../schemas/settings/index.ts';
import { neededOf, runningOf } from '../capacity/needs.ts';
import type { Quota } from '../capacity/quota.ts';
import { askFor, limitToAsk, QUOTA_CAUTION, QUOTA_UNDO, quotaRequest } from '../capacity/quota-request.ts';
import { round } from '../core/lists.ts';
import { formatNumber } from '../core/words.ts';
import { aboutCapacity } from '../fleet/about.ts';
import type { Facts } from './facts.ts';
import { cannotTell, fine, RANK, type Rule, type Verdict } from './rule.ts';

function judge(quota: Quota, facts: Facts, settings: Settings): Verdict {
  const { warning, critical } = settings.rules['quota-near-limit'];
  const { project, region, metric, limit } = quota;
  const about = aboutCapacity('quota', project, region, metric);
  if (limit === null) return fine(about, 'it is unlimited');
  if (limit === 0 && !quota.usage) return fine(about, 'none of it is granted or in use');
  const usage = quota.usage ?? runningOf(quota);
  const reaches = (percent: number): boolean => usage > 0 && usage * 100 >= limit * percent;
  if (!reaches(Math.min(warning, critical))) {
    return quota.usage === null && quota.needs.length > 0
      ? cannotTell(about, 'its usage was not read')
      : fine(about, `${formatNumber(usage)} of ${formatNumber(limit)} is under ${warning}%`);
  }
  const wanted = limitToAsk(quota, facts, settings);
  // A full quota of commitments stops the next purchase, and no node.
  const committed = metric.startsWith('COMMITTED_');
  return {
    verdict: 'finding',
    about,
    severity: committed ? 'info' : reaches(critical) ? 'critical' : 'warning',
    summary: `${quota.usage === null ? 'At least ' : ''}${formatNumber(usage)} of the limit of ${formatNumber(limit)} ${usage === 1 ? 'is' : 'are'} in use.`,
    accelerators: usage,
    claims: [],
    evidence: {
      limit,
      usage,
      usageFrom: quota.usage === null ? 'nodes' : 'quota',
      percent: limit > 0 ? round((100 * usage) / limit, 1) : null,
      needed: neededOf(quota),
    },
    fix: {
      summary: `${askFor(wanted)} before ${committed ? 'buying another commitment' : 'a scale-up or a surge upgrade fails'}.`,
      commands: [quotaRequest(quota, wanted)],
      cautions: [QUOTA_CAUTION],
      undo: QUOTA_UNDO,
    },
  };
}

export const quotaNearLimit: Rule<'waste'> = {
  id: 'quota-near-limit',
  analyzer: 'waste',
  rank: RANK.advice,
  needs: ['quotas'],
  judge: (facts, settings) => [...facts.capacity.quotas.values()].map((quota) => judge(quota, facts, settings)),
};

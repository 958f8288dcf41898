import type { Settings } from '../../schemas/settings/index.ts';
import { largestSize, neededOf, quotaQuestion, runningOf } from '../capacity/needs.ts';
import type { Quota } from '../capacity/quota.ts';
import { GLOBAL, quotaNames } from '../capacity/quota-names.ts';
import { askFor, limitToAsk, QUOTA_CAUTION, QUOTA_UNDO, quotaRequest } from '../capacity/quota-request.ts';
import { groupBy, keyOf, round } from '../core/lists.ts';
import { regionOf } from '../core/scope.ts';
import { formatNumber, listSome } from '../core/words.ts';
import { aboutCapacity } from '../fleet/about.ts';
import type { Cluster } from '../fleet/fleet.ts';
import type { Facts } from './facts.ts';
import { cannotTell, fine, RANK, type Rule, type Verdict } from './rule.ts';

function judge(quota: Quota, unread: readonly Cluster[], facts: Facts, settings: Settings): Verdict {
  const { project, region, metric, limit, usage, needs } = quota;
  const about = aboutCapacity('quota', project, region, metric);
  const needed = neededOf(quota);
  if (limit === null) return fine(about, 'it is unlimited');
  if (needed <= limit) {
    const missing = unread.find(({ location }) => !location || [GLOBAL, regionOf(location)].includes(region));
    return missing
      ? cannotTell(about, `the pools of ${missing.cluster || 'a cluster'} were not read`)
      : fine(about, `its pools need ${formatNumber(needed)} of ${formatNumber(limit)}`);
  }
  const running = runningOf(quota);
  if (limit === 0 && running > 0)
    return cannotTell(about, 'nodes run although the limit is 0, so another quota governs them');

  const wanted = limitToAsk(quota, facts, settings);
  const pools = needs.toSorted((a, b) => b.accelerators - a.accelerators);
  return {
    verdict: 'finding',
    about,
    severity: needs.every(({ pool }) => (usage ?? running) + pool.machine.accelerators > limit) ? 'warning' : 'info',
    summary: `The limit is ${formatNumber(limit)}, and at their largest the pools ${listSome(pools.map(({ pool }) => pool.name))} need ${formatNumber(needed)}.`,
    accelerators: needed - limit,
    claims: [],
    evidence: {
      limit,
      usage,
      needed,
      pools: pools.slice(0, 20).map(({ pool, accelerators }) => ({
        cluster: pool.cluster.cluster,
        pool: pool.name,
        maxNodes: largestSize(pool),
        perNode: pool.machine.accelerators,
        needed: round(accelerators, 3),
      })),
    },
    fix: {
      summary: `${askFor(wanted)}${wanted > needed ? ', which leaves room beside what is in use and what waits' : ''}, or lower the pools' maxima.`,
      commands: [quotaRequest(quota, wanted)],
      cautions: [QUOTA_CAUTION],
      undo: QUOTA_UNDO,
    },
  };
}

export const quotaShortfall: Rule<'waste'> = {
  id: 'quota-shortfall',
  aboutSetUp: true,
  analyzer: 'waste',
  rank: RANK.advice,
  needs: ['quotas'],
  *judge(facts, settings) {
    const { capacity, projects } = facts;
    const unread = groupBy(
      capacity.clusters.filter(({ read }) => !read.has('cluster')),
      ({ project }) => project,
    );
    for (const quota of capacity.quotas.values()) yield judge(quota, unread.get(quota.project) ?? [], facts, settings);

    const read = new Set(projects.filter((project) => project.read.has('quotas')).map(({ name }) => name));
    const lacking = capacity.withoutQuota.map(quotaQuestion).flatMap(({ project, region, model, machineType }) => {
      const metric = quotaNames(model, machineType ?? null).standard.at(-1);
      return metric && region && read.has(project) ? [{ project, region, metric }] : [];
    });
    for (const [{ project, region, metric }] of groupBy(lacking, (each) => keyOf(...Object.values(each))).values()) {
      yield cannotTell(
        aboutCapacity('quota', project, region, metric),
        'its limit is not among the quotas that were read',
      );
    }
  },
};

import type { Settings } from '../../schemas/settings/index.ts';
import { HOUR, MINUTE } from '../../schemas/time.ts';
import { round, roundKnown, sum } from '../core/lists.ts';
import { count, formatDuration } from '../core/words.ts';
import { productivePrice } from '../disruption/productive-price.ts';
import { checkpointTimes } from '../disruption/training.ts';
import type { About } from '../fleet/about.ts';
import type { Workload } from '../fleet/fleet.ts';
import { isBatch } from '../fleet/workloads.ts';
import { floorOf } from '../sizing/floor.ts';
import { outcomeOf, savesEnough, savingPercentOf } from '../sizing/money.ts';
import { fixOf, nodesText, stepsOf } from '../sizing/move.ts';
import { poolNameFor } from '../sizing/new-pool.ts';
import { boughtOtherwise, paysOnDemand } from '../sizing/purchase.ts';
import { splitManifest, splitOf } from '../sizing/spot-base.ts';
import { toleranceOf } from '../sizing/tolerance.ts';
import { doesNothing, historyOf, homeOf, IDLE } from '../sizing/usage.ts';
import type { Facts } from './facts.ts';
import { judgeHolders, unjudged } from './judging.ts';
import { cannotTell, fine, RANK, type Rule, type Verdict } from './rule.ts';

function judge(workload: Workload, about: About, facts: Facts, settings: Settings): Verdict {
  const { after, minSaving } = settings.rules['spot-candidate'];
  const pool = homeOf(workload);
  if (!pool) return fine(about, 'it runs on several models');
  if (!workload.holdings.every(({ node }) => paysOnDemand(node, facts)))
    return fine(about, 'it does not pay on demand');
  if (doesNothing(workload, facts, settings)) return fine(about, IDLE);
  const tolerance = toleranceOf(workload, facts, settings);
  if (tolerance.is === 'intolerant') return fine(about, tolerance.reason);
  if (tolerance.is !== 'tolerant') return unjudged(about, tolerance);
  const history = historyOf(workload, facts, settings, after, false);
  if (history.is !== 'measured') return unjudged(about, history);

  const floor = floorOf(facts, settings);
  const split = isBatch(workload) ? null : splitOf(workload, floor);
  const holdings = split?.moved ?? workload.holdings;
  if (split && holdings.length === 0)
    return fine(about, `its on-demand base of ${count(split.base, 'replica')} needs all of its nodes`);

  const now = productivePrice(workload, 'on_demand', facts, settings);
  const spot = productivePrice(workload, 'spot', facts, settings);
  if (!now || !spot || now.usdPerHour === null || spot.usdPerHour === null)
    return cannotTell(about, 'its nodes have no Spot price or no on-demand price');
  const nodes = spot.effectiveTime > 0 && boughtOtherwise('spot', holdings, pool, facts.prices);
  if (!nodes) return fine(about, 'it would make no progress on Spot, or not all of its nodes are available as Spot');
  // Lost work is made up for with more paid hours.
  const to = { ...nodes, stretch: Math.max(1, now.effectiveTime / spot.effectiveTime) };
  const outcome = outcomeOf(holdings, to, floor);
  if (!savesEnough(outcome, minSaving))
    return fine(about, `after lost work, Spot would save under ${minSaving}% in whole nodes`);

  const steps = stepsOf({ from: pool, holdings, to, outcome, name: poolNameFor(about, 'spot') }, facts);
  const { save, restart } = checkpointTimes(workload, settings);
  const savingPercent = savingPercentOf(outcome);
  const { basis, checkpointMinutes } = spot;
  const between = formatDuration(spot.meanHoursBetween * HOUR);
  const kept = workload.holdings.length - holdings.length;
  const what = split ? `${holdings.length} of its ${workload.holdings.length} replicas` : 'it';
  return {
    verdict: 'finding',
    about,
    // Paying on demand for work that is done is a choice, not a fault.
    severity: 'info',
    summary: `It pays on demand although ${tolerance.why}; on Spot ${what} would cost ${savingPercent}% less, after lost work.`,
    accelerators: sum(holdings, ({ accelerators }) => accelerators),
    claims: outcome.claims(),
    evidence: {
      tolerates: tolerance.why,
      ...(split && { onDemandBase: { replicas: kept, atLeast: split.base, by: split.by } }),
      savingPercent,
      usdPerProductiveHour: { now: roundKnown(now.usdPerProductiveHour), spot: roundKnown(spot.usdPerProductiveHour) },
      effectiveTime: { now: round(now.effectiveTime, 3), spot: round(spot.effectiveTime, 3) },
      meanHoursBetween: round(spot.meanHoursBetween),
      basis,
      assumed: { saveMinutes: save / MINUTE, restartMinutes: restart / MINUTE },
      ...steps.evidence,
    },
    fix: fixOf(
      split
        ? `Keep ${count(kept, 'replica')} on demand, and run ${holdings.length} in a copy on Spot, on ${nodesText(to)}.`
        : `Run it on Spot, on ${nodesText(to)}.`,
      split ? { ...steps, manifest: splitManifest(workload, split, steps.manifestOf) } : steps,
      split !== null &&
        `While the Spot replicas are gone, ${count(kept, 'replica takes', 'replicas take')} all the load. If an autoscaler scales it, set its minimum to ${kept} instead of the replicas.`,
      split !== null &&
        holdings.some(({ node }) => node.holdings.length > 1) &&
        'Scaling down may leave a replica on each old node. A node goes only once the autoscaler has moved them together.',
      `Spot nodes are preempted with 30 s of warning, at times all at once. The price allows for an interruption every ${between} (${basis === 'assumed' ? 'assumed' : 'measured'}).`,
      checkpointMinutes !== null &&
        `It must save a checkpoint about every ${formatDuration(checkpointMinutes * MINUTE)} and resume from it, which chipwatch cannot see. Preemptions count against its retries unless a failure policy ignores them.`,
      'Spot prices change.',
    ),
  };
}

export const spotCandidate: Rule<'waste'> = {
  id: 'spot-candidate',
  analyzer: 'waste',
  rank: RANK.advice,
  needs: ['series'],
  judge: (facts, settings) => judgeHolders(facts, (workload, about) => judge(workload, about, facts, settings)),
};

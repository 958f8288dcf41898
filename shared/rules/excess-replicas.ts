import type { Settings } from '../../schemas/settings/index.ts';
import { DAY, HOUR } from '../../schemas/time.ts';
import { groupBy, maxOf, round, sum } from '../core/lists.ts';
import { formatTime } from '../core/time.ts';
import { count, formatDuration } from '../core/words.ts';
import type { About } from '../fleet/about.ts';
import { type Claim, claimHolding } from '../fleet/claims.ts';
import { replicaFloorOf } from '../fleet/controllers/replicas.ts';
import type { Holding, Node, Workload } from '../fleet/fleet.ts';
import { HARD_TO_GET_BACK } from '../fleet/pool-fixes.ts';
import { type Floor, isBlocked } from '../fleet/scale-down.ts';
import { typeOf } from '../fleet/workloads.ts';
import { FIVE_MINUTES } from '../ledger/minutes.ts';
import { type Demand, demandByRequests, demandByUtilization } from '../serving/demand.ts';
import { allReport, strainOf } from '../serving/facts.ts';
import { replicasFix, type ScalingTarget } from '../serving/fix.ts';
import { replicaHoldings, sharesItsLoad } from '../serving/groups.ts';
import { type Plan, planReplicas } from '../serving/plan.ts';
import { floorOf, nodesRemovedWith } from '../sizing/floor.ts';
import { keptByPlacement } from '../sizing/gather.ts';
import { doesNothing, historyOf, homeOf, IDLE } from '../sizing/usage.ts';
import type { Facts } from './facts.ts';
import { judgeHolders, unjudged } from './judging.ts';
import { cannotTell, fine, RANK, type Rule, type Verdict } from './rule.ts';

/** An autoscaler that saves less than this part of one replica is not worth its trouble. */
const LEAST_SAVED = 0.25;
const FULL_WEEK = 6.5 * DAY;

/** The time that a demand's samples cover. */
const secondsOf = ({ slots }: Demand): number => slots.length * FIVE_MINUTES;

function isEnough(demand: Demand, until: number, { rules, thresholds }: Settings): boolean {
  const [first, last] = [demand.slots[0]?.at ?? until, demand.slots.at(-1)?.at ?? 0];
  return (
    first <= until - rules['excess-replicas'].after + HOUR &&
    last > until - 2 * HOUR &&
    secondsOf(demand) >= ((until - first) * thresholds.coverage) / 100
  );
}

function demandOf(workload: Workload, replicas: Holding[][], about: About, facts: Facts, settings: Settings) {
  const { until } = facts.scan;
  const served = facts.serving.get(workload) ?? [];
  const counted = allReport(workload, served, until) ? demandByRequests(served) : null;
  if (counted && isEnough(counted, until, settings)) return counted;
  if (!sharesItsLoad(workload)) return fine(about, 'nothing shows that its Pods share one load');
  const history = historyOf(workload, facts, settings, settings.rules['excess-replicas'].after, true);
  if (history.is !== 'measured') return unjudged(about, history);
  const hours = facts.sizing.replicaLoads.get(workload);
  if (!hours) return fine(about, 'it has no request counters, and its accelerators are well used or shared');
  const devices = Math.ceil(sum(replicas[0] ?? [], ({ accelerators }) => accelerators));
  const demand = demandByUtilization(hours, devices, settings.thresholds.idle, served);
  return isEnough(demand, until, settings) ? demand : cannotTell(about, 'too little of its time has samples');
}

/** Claims `saved` replicas, spread over the `leaving` that would most likely take their nodes with them. */
function claimsOf(replicas: Holding[][], leaving: number, saved: number, floor: Floor): Claim[] {
  const workload = replicas[0]?.[0]?.workload;
  const stays = (node: Node): number =>
    sum([node.holdings.some((one) => one.workload !== workload), floor.has(node), isBlocked(node)], Number);
  const byNode = [...groupBy(replicas, ([first]) => (first as Holding).node)].sort(
    ([a, onA], [b, onB]) => stays(a) - stays(b) || onA.length - onB.length,
  );
  const kept = keptByPlacement(new Map(byNode), leaving, (node) => stays(node) === 0);
  const gone = byNode
    .sort(([a], [b]) => Number(kept.has(a)) - Number(kept.has(b)))
    .flatMap(([, own]) => own)
    .slice(0, leaving);
  const removed = nodesRemovedWith(
    gone.flat().filter(({ node }) => !kept.has(node)),
    floor,
  );
  const value = Math.min(1, saved / gone.length);
  return gone.flat().flatMap((one) => claimHolding(one, { value, cash: removed.has(one.node) ? value : 0 }));
}

function targetOf(workload: Workload, demand: Demand, plan: Plan, facts: Facts, usable: number): ScalingTarget {
  const server = demand.from === 'requests' ? (facts.serving.get(workload)?.at(-1)?.server ?? null) : null;
  // A step is to twice the load on each replica at most.
  const value = plan.beyondSeen
    ? Math.min(2 * demand.carried, server ? Infinity : 100 * usable)
    : demand.carried * usable;
  return { server, value };
}

function judge(workload: Workload, about: About, facts: Facts, settings: Settings): Verdict {
  const { headroom, startUp, minReplicas } = settings.rules['excess-replicas'];
  const replicas = replicaHoldings(workload);
  const floor = replicaFloorOf(workload);
  if (typeOf(workload) !== 'service' || !replicas || !floor) return fine(about, 'it has no replicas to set');
  const min = floor.min ?? replicas.length;
  if (Math.min(min, replicas.length) < 2) return fine(about, 'its floor is one replica or none');
  if (doesNothing(workload, facts, settings)) return fine(about, IDLE);
  if (!homeOf(workload)) return cannotTell(about, 'its replicas run on several models');
  const demand = demandOf(workload, replicas, about, facts, settings);
  if ('verdict' in demand) return demand;

  // A budget that allows no eviction would block every drain of its nodes.
  const kept = maxOf(workload.holdings, ({ pod }) => pod?.minAvailable ?? null);
  const budget = kept === null ? 0 : Math.ceil(kept / (replicas[0]?.length ?? 1)) + 1;
  const least = Math.max(budget, demand.working <= 1 ? 1 : minReplicas);
  const { autoscaled } = floor;
  const limits = { replicas: replicas.length, floor: min, autoscaled, least, headroom: headroom / 100, startUp };
  const plan = planReplicas(demand.slots, limits);
  if (!plan || plan.saved < LEAST_SAVED) {
    const why = `no floor under ${min} would carry its load with ${headroom}% of headroom and ${least} or more replicas`;
    return fine(about, strainOf(facts.serving.get(workload)) ?? why);
  }

  const leaving = Math.min(replicas.length - 1, Math.max(Math.ceil(plan.saved), min - plan.replicas));
  const claims = claimsOf(replicas, leaving, plan.saved, floorOf(facts, settings));
  const fix = replicasFix(
    workload,
    { ...floor, min },
    plan,
    targetOf(workload, demand, plan, facts, 1 - headroom / 100),
  );
  const byRequests = demand.from === 'requests';
  const span = formatDuration(Math.round(secondsOf(demand) / HOUR) * HOUR);
  const worst = round(100 * plan.worstLoad, 0);
  const hoped = byRequests ? 'of their cache' : 'utilisation';
  const capacity = plan.beyondSeen ? hoped : 'of the most that one has carried';
  const cautions = [
    plan.beyondSeen &&
      'No replica has been seen to carry this much, so this is one step, of half the replicas at most. Watch latency, and take the next step after a week.',
    !byRequests && 'Queues and latency were not measured. With its request counters scraped, the advice is surer.',
    plan.scales && `The replay allows ${formatDuration(startUp)} for a new replica to get a node and load its model.`,
    secondsOf(demand) < FULL_WEEK && `The replay has only ${span}, so it may lack a weekly peak.`,
    claims.some(({ cashUsdPerMonth }) => cashUsdPerMonth) && HARD_TO_GET_BACK,
  ].filter((caution) => caution !== false);
  return {
    verdict: 'finding',
    about,
    severity: 'warning',
    summary:
      `It keeps ${count(min, 'replica')} up. By its ${byRequests ? 'requests in flight' : 'utilisation alone'}, ` +
      `${plan.scales ? `an autoscaler with a floor of ${plan.replicas}` : plan.replicas} would have carried the last ${span}, at worst at ${worst}% ${capacity}.`,
    accelerators: (plan.saved * sum(workload.holdings, ({ charged }) => charged)) / replicas.length,
    since: demand.slots[0]?.at,
    claims,
    steady: true,
    evidence: {
      measuredBy: demand.from,
      replicas: replicas.length,
      floor: min,
      [byRequests ? 'mostInFlightWithNoQueue' : 'mostUtilization']: round(demand.carried),
      replayedHours: round(secondsOf(demand) / HOUR, 1),
      plan: {
        replicas: plan.replicas,
        needsAutoscaler: plan.scales,
        beyondSeen: plan.beyondSeen,
        meanReplicasSaved: round(plan.saved),
        worstLoadPercent: worst,
        worstLoadAt: formatTime(plan.worstAt),
      },
    },
    fix: { ...fix, cautions: [...(fix.cautions ?? []), ...cautions] },
  };
}

export const excessReplicas: Rule<'waste'> = {
  id: 'excess-replicas',
  analyzer: 'waste',
  rank: RANK.advice,
  needs: ['nodes', 'pods', 'series'],
  needsAtLeast: ['series'],
  judge: (facts, settings) => judgeHolders(facts, (workload, about) => judge(workload, about, facts, settings)),
};

import type { Settings } from '../../schemas/settings/index.ts';
import { HOUR } from '../../schemas/time.ts';
import { queueNameOf } from '../capacity/queues.ts';
import { LONGEST_FLEX_START } from '../catalog/offers.ts';
import { round, sum, unique } from '../core/lists.ts';
import { count, formatDuration } from '../core/words.ts';
import type { About } from '../fleet/about.ts';
import type { Holding, Pool, Workload } from '../fleet/fleet.ts';
import { isBatch } from '../fleet/workloads.ts';
import { commitTo, LONGEST_BOOKING, steadyNodes } from '../sizing/commitment.ts';
import { floorOf } from '../sizing/floor.ts';
import { outcomeOf, savesEnough, savingPercentOf } from '../sizing/money.ts';
import { type Advice, fixOf, leavingCautions, nodesText, planOf, stepsOf } from '../sizing/move.ts';
import { poolNameFor, shapeOf } from '../sizing/new-pool.ts';
import { boughtOtherwise, paysOnDemand } from '../sizing/purchase.ts';
import { ageOf, doesNothing, historyOf, homeOf } from '../sizing/usage.ts';
import type { Facts } from './facts.ts';
import { judgeHolders, judgePools, unjudged } from './judging.ts';
import { cannotTell, fine, RANK, type Rule, type Verdict } from './rule.ts';

// Paying on demand for work that is done is a choice, not a fault.
const advise = (about: About, summary: string, advice: Advice | null): Verdict =>
  advice
    ? { verdict: 'finding', about, severity: 'info', summary, ...advice }
    : fine(about, 'the option that suits it is not offered, has no price or saves too little');

function rebuy(option: 'flex_start' | 'calendar', pool: Pool, holdings: Holding[], facts: Facts, settings: Settings) {
  const to = boughtOtherwise(option, holdings, pool, facts.prices);
  const outcome = to && outcomeOf(holdings, to, floorOf(facts, settings));
  if (!to || !outcome || !savesEnough(outcome, settings.rules['consumption-option'].minSaving)) return null;
  const savingPercent = savingPercentOf(outcome);
  const accelerators = sum(holdings, (holding) => holding.accelerators);
  return { to, outcome, savingPercent, accelerators, claims: outcome.claims() };
}

function flexStart(
  pool: Pool,
  holdings: Holding[],
  name: [string, string],
  facts: Facts,
  settings: Settings,
): Advice | null {
  const found = rebuy('flex_start', pool, holdings, facts, settings);
  if (!found) return null;
  const { to, outcome, savingPercent, accelerators, claims } = found;
  const steps = stepsOf({ from: pool, holdings, to, outcome, name }, facts);
  const fix = fixOf(
    `Run such Jobs with flex-start, on ${nodesText(to)}, for ${savingPercent}% less.`,
    steps,
    'A Job waits until capacity is granted, then runs uninterrupted; its nodes are removed after 7 days.',
    holdings.some(({ workload }) => workload.holdings.length > 1) &&
      'Jobs whose Pods must start together also need --enable-queued-provisioning on the pool, and Kueue.',
  );
  return { accelerators, claims, evidence: { option: 'flex_start', savingPercent, ...steps.evidence }, fix };
}

function calendarMode(pool: Pool, holdings: Holding[], facts: Facts, settings: Settings): Advice | null {
  const found = rebuy('calendar', pool, holdings, facts, settings);
  if (!found) return null;
  const { to, outcome, savingPercent, accelerators, claims } = found;
  const shape = shapeOf(pool, { consumption: 'calendar' });
  const plan = planOf(holdings, outcome.removed);
  plan.to = { pool: null, create: false, ...shape, nodes: to.nodes, paidHoursPerHour: 1 };
  return {
    accelerators,
    claims,
    evidence: { option: 'calendar', savingPercent, plan, newPrice: to.host.price },
    fix: {
      summary: `Book ${nodesText(to)} in calendar mode for the rest of this run, or for the next, for ${savingPercent}% less; then move it to a pool that names the reservation.`,
      commands: [],
      cautions: [
        'A booking needs fixed dates, which only you know, and no quota. It lasts up to 90 days and bills in full, used or not.',
        ...leavingCautions(outcome, facts),
      ],
    },
  };
}

/** Whether enough of the pool's Jobs have been seen to end within what flex-start allows. */
function runsAreShort(pool: Pool, facts: Facts, settings: Settings): boolean {
  const { runs = 0, longestRun = 0 } = facts.sizing.pools.get(pool) ?? {};
  return runs >= settings.rules['consumption-option'].minRuns && longestRun <= LONGEST_FLEX_START;
}

const isWorkingJob = (workload: Workload, facts: Facts, settings: Settings): boolean =>
  isBatch(workload) &&
  workload.holdings.every(({ node }) => paysOnDemand(node, facts)) &&
  !doesNothing(workload, facts, settings);

/** All that a pool holds, if it is all for short Jobs that run nowhere else. */
function shortJobsOf(pool: Pool, facts: Facts, settings: Settings): Holding[] {
  if (!runsAreShort(pool, facts, settings)) return [];
  const holdings = pool.nodes.flatMap((node) => node.holdings);
  const short = unique(holdings.map(({ workload }) => workload)).every(
    (workload) =>
      isWorkingJob(workload, facts, settings) &&
      (ageOf(workload, facts.scan.at) ?? Infinity) <= LONGEST_FLEX_START &&
      workload.holdings.every(({ node }) => node.pool === pool),
  );
  return short ? holdings : [];
}

function judgePool(pool: Pool, about: About, facts: Facts, settings: Settings): Verdict {
  const { steadyAfter, minSaving } = settings.rules['consumption-option'];
  const jobs = shortJobsOf(pool, facts, settings);
  if (jobs.length > 0) {
    const { runs = 0, longestRun = 0 } = facts.sizing.pools.get(pool) ?? {};
    const advice = flexStart(pool, jobs, [pool.name, 'flex'], facts, settings);
    const summary = `It pays on demand and runs only short Jobs: ${runs} ended lately, each within ${formatDuration(longestRun)}.`;
    const runsSeen = { runs, longestRunHours: round(longestRun / HOUR, 1) };
    return advise(about, summary, advice && { ...advice, evidence: { ...advice.evidence, ...runsSeen } });
  }
  // Nodes that GKE makes use a reservation only where a workload names it.
  const nodes = pool.automatic ? [] : steadyNodes(pool, facts, settings);
  if (nodes.length === 0)
    return fine(about, 'it runs neither only short Jobs nor whole nodes of long-running work on demand');
  const read = facts.projects.find(({ name }) => name === pool.cluster.project)?.read;
  if (!read?.has('reservations') || !read.has('commitments'))
    return cannotTell(about, 'reservations and commitments were not read, and may cover its nodes already');
  const summary = `It pays on demand for ${count(nodes.length, 'node')} in use all week, by workloads over ${formatDuration(steadyAfter)} old.`;
  return advise(about, summary, commitTo(pool, nodes, facts, minSaving));
}

function judgeWorkload(
  workload: Workload,
  about: About,
  advised: Set<Pool>,
  facts: Facts,
  settings: Settings,
): Verdict {
  const pool = homeOf(workload);
  if (!pool || !isWorkingJob(workload, facts, settings))
    return fine(about, 'it is not a working Job that pays on demand');
  if (advised.has(pool)) return fine(about, 'flex-start is advised for its whole pool');
  const history = historyOf(workload, facts, settings, settings.rules['consumption-option'].after, false);
  if (history.is !== 'measured') return unjudged(about, history);
  const age = ageOf(workload, facts.scan.at);
  if (age === null) return cannotTell(about, 'when it started was not read');
  const { holdings } = workload;
  if (age > LONGEST_BOOKING) return fine(about, 'it has run for longer than calendar mode allows');
  if (age > LONGEST_FLEX_START) {
    const summary = `It has run on demand for ${formatDuration(age)}: too long for flex-start, and short enough to book.`;
    return advise(about, summary, calendarMode(pool, holdings, facts, settings));
  }
  const queued = queueNameOf(workload) !== null;
  if (!queued && !runsAreShort(pool, facts, settings))
    return fine(about, 'nothing shows that it can wait to start and will end within 7 days');
  const why = queued ? 'it already waits in a queue' : "its pool's Jobs end within 7 days";
  const advice = flexStart(pool, holdings, poolNameFor(about, 'flex'), facts, settings);
  return advise(about, `It pays on demand although ${why}, which suits flex-start.`, advice);
}

export const consumptionOption: Rule<'waste'> = {
  id: 'consumption-option',
  analyzer: 'waste',
  rank: RANK.advice,
  needs: ['series'],
  *judge(facts, settings) {
    // Where a whole pool is advised to use flex-start, its Jobs need not each be told.
    const advised = new Set<Pool>();
    yield* judgePools(facts, (pool, about) => {
      const verdict = judgePool(pool, about, facts, settings);
      if (verdict.verdict === 'finding' && verdict.evidence.option === 'flex_start') advised.add(pool);
      return verdict;
    });
    yield* judgeHolders(facts, (workload, about) => judgeWorkload(workload, about, advised, facts, settings));
  },
};

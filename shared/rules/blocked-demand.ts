import { DAY } from '../../schemas/time.ts';
import { type Cause, causesOf, queueCause } from '../capacity/causes.ts';
import { acceleratorsOf, type Demand, modelsOf } from '../capacity/demand.ts';
import { canFit } from '../capacity/growth.ts';
import { indexKueue } from '../capacity/queues.ts';
import { idleHolders, type Supply, supplyFinder } from '../capacity/supply.ts';
import { waitingIn } from '../capacity/waiting.ts';
import { modelTitle } from '../catalog/accelerators.ts';
import { groupBy, keyOf, minOf, round, sum, unique } from '../core/lists.ts';
import { formatTime } from '../core/time.ts';
import { count, formatDuration, formatNumber } from '../core/words.ts';
import { type About, aboutCapacity, aboutCluster, aboutWorkload, findingId, ownersOf } from '../fleet/about.ts';
import { kubectl } from '../fleet/commands.ts';
import type { Workload } from '../fleet/fleet.ts';
import { cannotTell, fine, RANK, type Rule, type Verdict } from './rule.ts';

const MOST_LISTED = 5;
const QUOTA_RULES = ['quota-shortfall', 'quota-near-limit'];

const unknownCause = ({ cluster, namespace, waiting }: Workload): Cause => ({
  cause: 'unknown',
  because: 'the collected data does not show why',
  remedy: "Read the Pod's events, where the scheduler and the autoscaler give their reasons.",
  commands: [kubectl(cluster, 'describe', 'pod', waiting[0]?.name, `--namespace=${namespace}`)],
});

const SUPPLY_WORDS = { free: 'free in the pool', idle: 'held idle by', reserved: 'unused in the reservation' };

const describe = ({ kind, accelerators, name, where }: Supply): string =>
  `${formatNumber(accelerators)} ${SUPPLY_WORDS[kind]} ${name} (${where})`;

/** A workload that has waited long enough. It has at least one demand. */
interface Waiter {
  workload: Workload;
  demands: Demand[];
  causes: Cause[];
  supply: Supply[];
  queue: string | null;
  /** Whether its ClusterQueue admits nothing. */
  stopped: boolean;
}

const causeOf = ({ causes, workload }: Waiter): Cause => causes[0] ?? unknownCause(workload);
const sinceOf = ({ demands }: Waiter): number | null => demands[0]?.since ?? null;

/** Waiting is what a queue is for, unless it has stopped, or has held a workload for a day beside supply for all of it. */
function isFault(waiter: Waiter, at: number): boolean {
  const { demands, supply, stopped } = waiter;
  if (causeOf(waiter).cause !== 'queue' || stopped) return true;
  const wanted = sum(demands, acceleratorsOf);
  return at - (sinceOf(waiter) ?? at) >= DAY && supply.some(({ accelerators }) => accelerators >= wanted);
}

/** A LocalQueue. What it admitted and the cluster cannot place is a subject for each cause. */
function aboutQueue({ cluster, namespace }: Workload, queue: string, { cause }: Cause): About {
  const { scope, subject, owners } = aboutCluster(cluster);
  const name = cause === 'queue' ? queue : `${queue} (${cause})`;
  return {
    scope,
    subject: { ...subject, kind: 'queue', namespace, name, baseName: undefined },
    owners: [...ownersOf(cluster.namespaces.get(namespace)), ...owners],
    pools: [],
  };
}

/** Of several waiters, the one that is a fault, or else has waited longest, speaks for all. */
function finding(about: About, waiters: Waiter[], at: number): Verdict {
  const inOrder = waiters.toSorted((a, b) => (sinceOf(a) ?? at) - (sinceOf(b) ?? at));
  const fault = inOrder.find((waiter) => isFault(waiter, at));
  const first = fault ?? (inOrder[0] as Waiter);
  const { causes, supply, queue } = first;
  const [demand] = first.demands as [Demand];
  const { cause, because, remedy, quota, commands = [], ...change } = causeOf(first);
  const demands = inOrder.flatMap((waiter) => waiter.demands);
  const since = minOf(waiters, sinceOf);
  const accelerators = round(sum(demands, acceleratorsOf), 4);
  const models = unique(inOrder.flatMap((waiter) => modelsOf(waiter.demands[0] as Demand)));
  const what =
    accelerators > 0
      ? count(accelerators, models.length === 1 ? modelTitle(models[0] ?? null) : 'accelerator')
      : 'devices';
  const waited = since === null ? 'waits' : `has waited ${formatDuration(at - since)}`;
  const summary =
    waiters.length > 1
      ? `${waiters.length} workloads wait for ${what}${since === null ? '' : `, the first for ${formatDuration(at - since)}`}. For ${first.workload.name}, ${because}.`
      : `${queue === null ? 'It' : first.workload.name} ${waited} for ${what}: ${because}.`;
  const listed = supply.slice(0, MOST_LISTED);
  const instead =
    supply.length > 0 ? `First use what is paid for: ${listed.slice(0, 3).map(describe).join('; ')}. Otherwise: ` : '';
  return {
    verdict: 'finding',
    about,
    severity: fault ? 'warning' : 'info',
    summary,
    accelerators,
    since,
    claims: [],
    evidence: {
      cause,
      causes: causes.map((each) => ({ cause: each.cause, because: each.because })),
      resource: demand.resource,
      perPod: demand.units,
      models,
      waitingSince: since === null ? null : formatTime(since),
      messages: unique(demands.flatMap(({ messages }) => messages)).slice(0, MOST_LISTED),
      pools: demand.pools.slice(0, MOST_LISTED).map(({ name }) => name),
      supply: listed.map(({ holder, ...each }) => each),
      ...(queue !== null && {
        queue,
        workloadCount: waiters.length,
        workloads: inOrder.slice(0, MOST_LISTED).map(({ workload: { kind, name } }) => ({ kind, name })),
      }),
    },
    fix: { summary: instead + remedy, commands, ...change },
    related: [
      ...listed.flatMap(({ holder }) => holder?.findingId ?? []),
      ...(quota
        ? QUOTA_RULES.map((rule) => findingId(rule, aboutCapacity('quota', quota.project, quota.region, quota.metric)))
        : []),
    ],
  };
}

function* queueFindings(queued: Waiter[], at: number): Iterable<Verdict> {
  const keyFor = (waiter: Waiter): string => keyOf(waiter.workload.namespace, waiter.queue, causeOf(waiter).cause);
  for (const waiters of groupBy(queued, keyFor).values()) {
    const [first] = waiters;
    const about = aboutQueue(first.workload, first.queue ?? '', causeOf(first));
    // A queue that one team fills is that team's.
    const oneTeam = waiters.every(({ workload }) => workload.team === first.workload.team);
    yield finding(oneTeam ? { ...about, owners: aboutWorkload(first.workload).owners } : about, waiters, at);
  }
}

export const blockedDemand: Rule<'waste'> = {
  id: 'blocked-demand',
  analyzer: 'waste',
  rank: RANK.advice,
  needs: ['pods'],
  *judge(facts, settings) {
    const { capacity, scan } = facts;
    const { after } = settings.rules['blocked-demand'];
    let findSupply: ReturnType<typeof supplyFinder> | undefined;
    for (const cluster of facts.clusters) {
      const kueue = indexKueue(capacity.queues.get(cluster.scope));
      const queued: Waiter[] = [];
      for (const { workload, demands: all, held, queue, inQueue } of waitingIn(cluster, kueue)) {
        const demands = all.filter((demand) => scan.at - (demand.since ?? 0) >= after && canFit(cluster, demand));
        const [demand] = demands;
        if (!demand) {
          const about = aboutWorkload(workload);
          yield cluster.read.has('pods')
            ? fine(about, `none of its schedulable work has waited ${formatDuration(after)}`)
            : cannotTell(about, 'Pods were not read');
          continue;
        }
        if (held?.message) demand.messages.push(held.message);
        const clusterQueue = queue === null ? null : kueue.clusterQueue(workload.namespace, queue);
        const causes = [
          ...(inQueue && queue !== null ? [queueCause(cluster, queue, demand, clusterQueue)] : []),
          ...causesOf(workload, demand, facts, settings),
        ];
        findSupply ??= supplyFinder(capacity, idleHolders(facts, settings));
        const supply = findSupply(demand, cluster).filter(({ holder }) => holder?.key !== workload.key);
        const stopped = clusterQueue !== null && clusterQueue.message !== null;
        const waiter = { workload, demands, causes, supply, queue, stopped };
        if (queue === null) yield finding(aboutWorkload(workload), [waiter], scan.at);
        else {
          queued.push(waiter);
          yield fine(aboutWorkload(workload), `it waits in the queue ${queue}, which has the finding`);
        }
      }
      yield* queueFindings(queued, scan.at);
    }
  },
};

import type { Settings } from '../../schemas/settings/index.ts';
import { HOUR } from '../../schemas/time.ts';
import { keyOf, roundKnown, sum, sumKnown } from '../core/lists.ts';
import { HOURS_PER_MONTH } from '../core/time.ts';
import { count, formatDuration } from '../core/words.ts';
import { stallLimits } from '../disruption/activity.ts';
import { type Holder, holdersOf } from '../disruption/stalls.ts';
import type { About } from '../fleet/about.ts';
import { claimHolding, FREES_CAPACITY, monthlyUsd } from '../fleet/claims.ts';
import { kubectl } from '../fleet/commands.ts';
import { replicaHoldings } from '../serving/groups.ts';
import { hungPods } from '../serving/hangs.ts';
import { purposeOf } from '../serving/purpose.ts';
import { cannotTell, fine, RANK, type Rule, type Verdict } from './rule.ts';

const logsCommand = ({ subject }: About, pod: string | null): string =>
  kubectl(
    subject,
    'logs',
    pod,
    subject.namespace && `--namespace=${subject.namespace}`,
    '--all-containers',
    '--tail=100',
  );

function judge(holder: Holder, counted: Set<string>, at: number, settings: Settings): Verdict {
  const { about, parts } = holder;
  const { after, utilization, tensor, bandwidth } = settings.rules['stalled-workload'];
  if (parts.some(({ holding }) => holding && holding.node.sample.sharing !== 'none'))
    return cannotTell(about, 'it shares its GPUs');
  const held = sum(parts, ({ accelerators }) => accelerators);
  const stalled = parts.filter((part) => part.stalled > 0);
  const [first] = stalled;
  const spinning = sum(stalled, (part) => part.stalled);
  // In a hung collective the rank at fault often sits idle while the others spin, so half is enough.
  if (!first || spinning < held / 2) {
    if (sum(parts, ({ clear }) => clear) > held / 2) {
      return fine(
        about,
        `most of its accelerators showed work, or were not nearly full, in the last ${formatDuration(after)}`,
      );
    }
    return parts.some(({ frozen }) => frozen)
      ? cannotTell(about, 'its exporter is frozen: the energy counter stands still')
      : cannotTell(about, 'its tensor and memory activity are not reported');
  }
  const countsRequests = parts.some(({ pod }) => counted.has(keyOf(about.scope, about.subject.namespace, pod)));
  const purpose = purposeOf(holder, countsRequests, settings);
  if (purpose === 'serves') return fine(about, 'it is a server, which may spin like this while it waits for requests');
  if (purpose === null)
    return cannotTell(
      about,
      'it spins as hung training does, or a server that waits. If it trains, name it under disruption.workloads',
    );
  const monthly = sumKnown(stalled, ({ holding }) => holding && monthlyUsd(holding.node, holding.charged));
  return {
    verdict: 'finding',
    about,
    severity: 'critical',
    summary: `It seems to hang: for ${formatDuration(after)}, ${count(spinning, 'accelerator')} read nearly full with no tensor or memory activity.`,
    accelerators: sum(stalled, ({ accelerators }) => accelerators),
    since: at - after,
    claims: stalled.flatMap(({ holding }) => (holding ? claimHolding(holding, FREES_CAPACITY) : [])),
    evidence: {
      held,
      stalled: spinning,
      utilizationAtLeast: utilization,
      tensorActivityUnder: tensor,
      memoryActivityUnder: bandwidth,
      usdLostAtLeast: roundKnown(monthly && (monthly / HOURS_PER_MONTH) * (after / HOUR)),
      pods: stalled.slice(0, 10).map(({ pod }) => pod),
    },
    fix: {
      summary:
        'Check its logs for a hung collective, then restart it from its last checkpoint. Give its collectives a timeout.',
      commands: [logsCommand(about, first.pod)],
      cautions: [
        'Work that uses neither tensor cores nor much memory, such as hashing, looks the same. A restart loses what is not saved.',
      ],
    },
  };
}

/** A model server that has requests and makes no tokens hangs, whatever its devices read. So does its group. */
function hangingServer({ about, parts }: Holder, hung: Set<string>, at: number, settings: Settings): Verdict | null {
  const { subject, scope } = about;
  const stuck = parts.filter(({ pod }) => hung.has(keyOf(scope, subject.namespace, pod)));
  const [first] = stuck;
  if (!first) return null;
  const { after } = settings.rules['stalled-workload'];
  const workload = first.holding?.workload;
  const replicas = workload ? (replicaHoldings(workload) ?? [workload.holdings]) : [];
  const holdings = replicas.filter((own) => stuck.some(({ holding }) => holding && own.includes(holding))).flat();
  return {
    verdict: 'finding',
    about,
    severity: 'critical',
    summary: `It seems to hang: for ${formatDuration(after)}, ${count(stuck.length, 'replica')} had requests in flight and made no token.`,
    accelerators: sum<{ accelerators: number }>(workload ? holdings : stuck, ({ accelerators }) => accelerators),
    since: at - after,
    claims: holdings.flatMap((holding) => claimHolding(holding, FREES_CAPACITY)),
    evidence: { measuredBy: 'requests', pods: stuck.slice(0, 10).map(({ pod }) => pod) },
    fix: {
      summary: 'Check its logs, then restart the Pods that hang. Give it a liveness probe that generates a token.',
      commands: [logsCommand(about, first.pod)],
      cautions: ['A restart drops the requests that are in flight.'],
    },
  };
}

export const stalledWorkload: Rule<'disruption'> = {
  id: 'stalled-workload',
  analyzer: 'disruption',
  rank: RANK.health,
  needs: ['nodes', 'pods', 'series'],
  needsAtLeast: ['series'],
  judge({ clusters, activity, otherActivity, latestServing, scan: { at } }, settings) {
    const own = otherActivity.get(stallLimits(settings)) ?? activity;
    const from = at - settings.rules['stalled-workload'].after;
    const hung = hungPods({ latestServing }, { from, to: at });
    const counted = new Set(latestServing.map(({ scope, namespace, pod }) => keyOf(scope, namespace, pod)));
    return holdersOf(clusters, own, from).map(
      (holder) => hangingServer(holder, hung, at, settings) ?? judge(holder, counted, at, settings),
    );
  },
};

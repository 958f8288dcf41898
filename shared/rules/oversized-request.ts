import type { Settings } from '../../schemas/settings/index.ts';
import { acceleratorOf, modelTitle } from '../catalog/accelerators.ts';
import { slowdown } from '../catalog/offers.ts';
import { round, sum } from '../core/lists.ts';
import { count, formatDuration } from '../core/words.ts';
import type { About } from '../fleet/about.ts';
import type { Pool, Workload } from '../fleet/fleet.ts';
import { acceleratorsHeld } from '../fleet/workloads.ts';
import { fewerGpus } from '../sizing/fewer-gpus.ts';
import { floorOf } from '../sizing/floor.ts';
import { cheapestFor, gpuMemory, otherHosts } from '../sizing/hosts.ts';
import { isReserved, outcomeOf, savesEnough } from '../sizing/money.ts';
import { fixOf, nodesText, stepsOf } from '../sizing/move.ts';
import { poolNameFor } from '../sizing/new-pool.ts';
import {
  doesNothing,
  historyOf,
  holdsWholeGpus,
  homeOf,
  IDLE,
  knownMemory,
  NO_WHOLE_GPUS,
  usageOf,
} from '../sizing/usage.ts';
import type { Facts } from './facts.ts';
import { gib, judgeHolders, loadEvidence, unjudged } from './judging.ts';
import { cannotTell, fine, RANK, type Rule, type Verdict } from './rule.ts';

function byCount(workload: Workload, pool: Pool, about: About, facts: Facts, settings: Settings): Verdict | null {
  const idleOn = facts.sizing.idleDevices.get(workload);
  const advice = idleOn && fewerGpus(workload, pool, idleOn, about, floorOf(facts, settings), facts);
  if (!advice) return null;
  const { idleAfter } = settings.rules['oversized-request'];
  const idleGpus = sum(idleOn.values(), (devices) => devices);
  const held = count(acceleratorsHeld(workload), modelTitle(pool.machine.model));
  return {
    verdict: 'finding',
    about,
    severity: 'warning',
    summary: `${idleGpus} of its ${held} did no work for at least ${formatDuration(idleAfter)}.`,
    since: facts.scan.at - idleAfter,
    ...advice,
    evidence: { oversizedBy: 'count', idleGpus, ...advice.evidence },
  };
}

function byType(workload: Workload, pool: Pool, about: About, facts: Facts, settings: Settings): Verdict {
  const { after, memoryHeadroom, maxLoad, minSaving } = settings.rules['oversized-request'];
  const { holdings } = workload;
  const { model } = pool.machine;
  // GPUs that work together depend on their links too, which are not measured.
  if (holdings.some(({ accelerators }) => accelerators > 1))
    return fine(about, 'no smaller count would serve every Pod, and Pods with several GPUs keep their model');
  const seen = facts.sizing.history.get(workload);
  if (seen?.strain) return fine(about, seen.strain);
  if (holdings.some(({ node }) => isReserved(node, facts))) return fine(about, 'its GPUs are reserved or committed');
  if (usageOf(workload, facts.sizing.recent.get(workload), facts.scan.at, settings).is === 'preallocated')
    return fine(about, 'its GPU memory looks preallocated, which hides what it needs');

  const loadOn = (other: string | null, peak: number): number => peak * (slowdown(model, other ?? '') ?? Infinity);
  const supported = (other: string | null): boolean => other !== model && !acceleratorOf(other)?.endOfSupport;
  const hosts = otherHosts(pool, facts.prices).filter((host) => supported(host.model));
  const moveFor = (peak: number, memory: number) => {
    const fitting = hosts.filter(
      (host) =>
        loadOn(host.model, peak) <= maxLoad && memory * (1 + memoryHeadroom / 100) <= (gpuMemory(host.model) ?? 0),
    );
    const to = cheapestFor(holdings, fitting);
    const outcome = to && outcomeOf(holdings, to, floorOf(facts, settings));
    return to && outcome && savesEnough(outcome, minSaving) ? { to, outcome } : null;
  };

  // More samples could only raise the peaks, so what does not fit now is fine however little is known.
  const move = moveFor(seen?.peak ?? 0, seen?.memoryPeak ?? 0);
  if (!move)
    return fine(
      about,
      `no supported model that is ${minSaving}% cheaper can handle its peak${seen ? ` of ${round(seen.peak, 0)}% and its memory` : ''}`,
    );
  const history = historyOf(workload, facts, settings, after, true);
  if (history.is !== 'measured') return unjudged(about, history);
  const { measures } = history;
  const memoryPeak = knownMemory(measures, settings);
  if (memoryPeak === null) return cannotTell(about, 'its GPU memory is not reported');

  const { to, outcome } = move;
  const title = modelTitle(to.host.model);
  const expected = round(loadOn(to.host.model, measures.peak), 0);
  const slower = round(loadOn(to.host.model, 1), 1);
  const steps = stepsOf({ from: pool, holdings, to, outcome, name: poolNameFor(about, 'fit') }, facts);
  return {
    verdict: 'finding',
    about,
    severity: 'warning',
    summary: `On ${modelTitle(model)} it peaks at ${round(measures.peak, 0)}% and ${gib(memoryPeak)} GiB, which a cheaper ${title} can handle.`,
    accelerators: acceleratorsHeld(workload),
    since: measures.firstAt,
    claims: outcome.claims(),
    evidence: {
      oversizedBy: 'type',
      ...loadEvidence(measures),
      memoryPeakGib: gib(memoryPeak),
      slowdown: slower,
      expectedPeakUtilization: expected,
      ...steps.evidence,
    },
    fix: fixOf(
      `Move it to ${title}, on ${nodesText(to)}, where its peak should be about ${expected}%.`,
      steps,
      `By the vendor's specifications, work may take up to ${slower} times as long. Latency is not measured: test it first, and check that the image supports the new GPU.`,
    ),
  };
}

function judge(workload: Workload, about: About, facts: Facts, settings: Settings): Verdict {
  // A container takes all of a TPU node's chips, and a slice is whole, so only GPUs can be asked for in smaller sizes.
  if (!holdsWholeGpus(workload)) return fine(about, NO_WHOLE_GPUS);
  if (doesNothing(workload, facts, settings)) return fine(about, IDLE);
  const pool = homeOf(workload);
  if (!pool) return cannotTell(about, 'it holds GPUs of several models');
  const verdict = byCount(workload, pool, about, facts, settings) ?? byType(workload, pool, about, facts, settings);
  if (verdict.verdict !== 'fine' || acceleratorsHeld(workload) === 1) return verdict;
  const history = historyOf(workload, facts, settings, settings.rules['oversized-request'].idleAfter, true);
  return history.is === 'measured' ? verdict : unjudged(about, history);
}

export const oversizedRequest: Rule<'waste'> = {
  id: 'oversized-request',
  analyzer: 'waste',
  rank: RANK.advice,
  needs: ['series'],
  judge: (facts, settings) => judgeHolders(facts, (workload, about) => judge(workload, about, facts, settings)),
};

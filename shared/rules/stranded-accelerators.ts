import type { Settings } from '../../schemas/settings/index.ts';
import { barrier, unitsPerNode } from '../capacity/fit.ts';
import { isTpu, modelTitle } from '../catalog/accelerators.ts';
import { isScarce } from '../catalog/offers.ts';
import { sum, unique } from '../core/lists.ts';
import { count, formatNumber, listSome } from '../core/words.ts';
import { type About, aboutPool } from '../fleet/about.ts';
import { claimFree } from '../fleet/claims.ts';
import { kubectl } from '../fleet/commands.ts';
import { joinChanges } from '../fleet/fix-parts.ts';
import type { Holding, Node, Pool } from '../fleet/fleet.ts';
import { acceleratorsOn, freeOn, listsNodesAndPods, nodeNames } from '../fleet/nodes.ts';
import { drainNodes } from '../fleet/pool-fixes.ts';
import { byStayingPower, type Floor, isBlocked } from '../fleet/scale-down.ts';
import { isBatch } from '../fleet/workloads.ts';
import { admissionTo } from '../sizing/admission.ts';
import { drain } from '../sizing/drain.ts';
import { floorOf } from '../sizing/floor.ts';
import { cheapestFor, smallerHosts } from '../sizing/hosts.ts';
import { isReserved, outcomeOf } from '../sizing/money.ts';
import { type Advice, fixOf, LISTED, leavingCautions, letShrink, nodesText, planOf, stepsOf } from '../sizing/move.ts';
import { doesNothing } from '../sizing/usage.ts';
import type { Facts } from './facts.ts';
import { cannotTell, fine, RANK, type Rule, type Verdict } from './rule.ts';

/** Advice, with what it saves in nodes of the pool's own size. */
type Option = Advice & { saves: number };

function restartCautions(holdings: Holding[]): string[] {
  const names = (some: Holding[]): string => listSome(unique(some.map(({ workload }) => workload.name)));
  const jobs = holdings.filter(({ workload }) => isBatch(workload));
  const blocked = holdings.filter(({ pod }) => pod?.evictionBlocker);
  return [
    jobs.length > 0 && `Work since the last checkpoint is lost for ${names(jobs)}: waiting may cost less.`,
    blocked.length > 0 && `The autoscaler cannot move ${names(blocked)}, as ${blocked[0]?.pod?.evictionBlocker}.`,
  ].filter((caution) => caution !== false);
}

/** Whether a Pod waits that would take a node of the pool as soon as one was emptied. */
const isAwaited = (pool: Pool): boolean =>
  pool.cluster.workloads.some(
    ({ waiting: [pod] }) =>
      pod !== undefined &&
      barrier(pod, pool) === null &&
      Object.entries(pod.requests).every(([resource, units]) => units <= unitsPerNode(pool, resource)),
  );

function fewerNodes(
  pool: Pool,
  nodes: Node[],
  spare: number,
  awaited: boolean,
  floor: Floor,
  facts: Facts,
): Option | null {
  const { nodes: emptied, moves } = drain(nodes, {
    most: Math.floor(spare / pool.machine.accelerators + 1e-9),
    mayGo: (node) => !isBlocked(node) && !floor.has(node),
    ...admissionTo(pool),
  });
  if (emptied.length === 0) return null;
  // The Pods keep what they hold. What leaves the bill is free room: on the emptied nodes, and where the Pods go.
  const involved = unique([...emptied, ...moves.values()]);
  const accelerators = acceleratorsOn(emptied);
  const part = Math.min(1, accelerators / sum(involved, freeOn));
  const names = nodeNames(emptied).slice(0, LISTED);
  const removed = awaited ? [] : emptied;
  const moved = [...moves.keys()];
  return {
    saves: emptied.length,
    accelerators,
    claims: involved.flatMap((node) => claimFree(node, { value: part, cash: awaited ? 0 : part })),
    evidence: { fitsOn: 'fewer', plan: planOf(moved, removed) },
    fix: {
      summary: `Drain ${count(emptied.length, 'node')}: the others have room for ${count(moved.length, 'more Pod')}, and ${awaited ? 'waiting Pods can then start' : 'the autoscaler removes what is emptied'}.`,
      ...joinChanges(
        letShrink(removed, facts),
        { commands: [kubectl(pool.cluster, 'cordon', ...names)] },
        drainNodes(emptied.slice(0, LISTED)),
        {
          commands: awaited ? [kubectl(pool.cluster, 'uncordon', ...names)] : [],
          cautions: [
            ...(emptied.length > LISTED ? [`The commands name the first ${LISTED}; the next scan names more.`] : []),
            ...restartCautions(moved),
            ...leavingCautions({ vacated: removed, removed }, facts),
          ],
        },
      ),
    },
  };
}

function smallerNodes(pool: Pool, nodes: Node[], spare: number, floor: Floor, facts: Facts): Option | null {
  const { accelerators: perNode, sharing } = pool.machine;
  // A new node selector moves all of a workload's Pods, wherever they are.
  const holdings = nodes.flatMap((node) => node.holdings);
  const workloads = unique(holdings.map(({ workload }) => workload));
  if (sharing !== 'none' || nodes.some((node) => isReserved(node, facts))) return null;
  if (sum(workloads, (workload) => workload.holdings.length) > holdings.length) return null;
  const hosts = smallerHosts(pool, facts.prices);
  const to = cheapestFor(holdings, hosts);
  if (!to) return null;
  const accelerators = nodes.length * perNode - to.nodes * to.host.accelerators;
  const outcome = outcomeOf(holdings, to, floor);
  if (accelerators <= 0 || accelerators > spare || outcome.cash <= 0) return null;
  const steps = stepsOf({ from: pool, holdings, to, outcome, name: [pool.name, 'small'] }, facts);
  return {
    saves: (outcome.cash / outcome.freed) * nodes.length,
    accelerators,
    claims: outcome.claims(),
    evidence: { fitsOn: 'smaller', ...steps.evidence },
    fix: fixOf(`Move its ${count(holdings.length, 'Pod')} to ${nodesText(to)}.`, steps, ...restartCautions(holdings)),
  };
}

function judge(pool: Pool, about: About, facts: Facts, settings: Settings): Verdict {
  const { cluster, machine } = pool;
  // A TPU Pod takes its whole node, and more clients on a time-shared GPU would slow those that are there.
  if (isTpu(machine.model) || machine.clientsPerGpu > 1 || machine.partitionSize === 'mixed')
    return fine(about, 'TPU, time-shared and mixed MIG pools are not repacked');
  if (!listsNodesAndPods(cluster)) return cannotTell(about, 'its Nodes and Pods were not read in full');
  if (machine.manager === 'dra' && !cluster.read.has('claims'))
    return cannotTell(about, 'ResourceClaims were not read');
  if (pool.sample?.status === 'RECONCILING') return cannotTell(about, 'it is being upgraded');

  const settledBy = facts.scan.at - settings.rules['stranded-accelerators'].after;
  const occupied = byStayingPower(pool);
  const nodes = occupied.filter(
    ({ sample, holdings }) =>
      sample.ready &&
      !sample.cordoned &&
      sample.unallocatable === 0 &&
      sample.machineType === machine.machineType &&
      sample.model === machine.model &&
      sample.accelerators === machine.accelerators &&
      sample.sharing === machine.sharing &&
      (sample.createdAt ?? Infinity) <= settledBy &&
      (sample.bookedUntil ?? 0) < facts.scan.at &&
      !holdings.some(({ workload }) => doesNothing(workload, facts, settings)),
  );
  // Room that Pods took lately is not spare.
  const allocated = sum(occupied, (node) => node.allocated);
  const { mostHeld = 0, peakHeld = 0 } = facts.sizing.pools.get(pool) ?? {};
  // A pool of fixed size holds scarce capacity for its week's peak, and might not get it back in time.
  const heldOnPurpose = pool.sample?.autoscaling === false && isScarce(machine.model);
  const lately = Math.max(0, (heldOnPurpose ? peakHeld : mostHeld) - allocated - 0.05);
  const stranded = sum(nodes, freeOn);
  const spare = stranded - Math.ceil(lately);
  if (spare <= 0) return fine(about, 'its nodes in use, other than new ones, have had no spare GPU lately');
  const awaited = isAwaited(pool);
  const floor = floorOf(facts, settings);
  const fewer = fewerNodes(pool, nodes, spare, awaited, floor, facts);
  const smaller = awaited ? null : smallerNodes(pool, nodes, spare, floor, facts);
  const best = smaller && smaller.saves > (fewer?.saves ?? 0) + 0.01 ? smaller : fewer;
  if (!best)
    return fine(
      about,
      `${count(stranded, 'GPU is', 'GPUs are')} free, but moving its Pods where they may run would let no node go or shrink`,
    );

  const { saves: _, ...advice } = best;
  const all = count(nodes.length * machine.accelerators, modelTitle(machine.model));
  return {
    verdict: 'finding',
    about,
    severity: 'warning',
    summary: `${formatNumber(stranded)} of the ${all} on its nodes in use are free, and its Pods would fit on ${best === fewer ? 'fewer' : 'smaller'} nodes.`,
    ...advice,
    evidence: { stranded, nodes: nodes.length, ...advice.evidence },
  };
}

export const strandedAccelerators: Rule<'waste'> = {
  id: 'stranded-accelerators',
  analyzer: 'waste',
  rank: RANK.advice,
  needs: ['nodes', 'pods'],
  judge: (facts, settings) =>
    facts.clusters.flatMap(({ pools }) => pools.map((pool) => judge(pool, aboutPool(pool), facts, settings))),
};

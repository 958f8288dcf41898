import type { Settings } from '../../schemas/settings/index.ts';
import { modelTitle } from '../catalog/accelerators.ts';
import { GIB } from '../core/bytes.ts';
import { keyOf, round, roundKnown, sum, sumKnown } from '../core/lists.ts';
import { formatTime } from '../core/time.ts';
import { count, formatDuration, formatUsd } from '../core/words.ts';
import { aboutWorkload } from '../fleet/about.ts';
import { claimHolding, FREES_CAPACITY, monthlyUsd, REMOVES_NODE } from '../fleet/claims.ts';
import type { Workload } from '../fleet/fleet.ts';
import { runsKeyOf } from '../fleet/keys.ts';
import { nodeNames } from '../fleet/nodes.ts';
import { HARD_TO_GET_BACK } from '../fleet/pool-fixes.ts';
import { stopWorkload } from '../fleet/stop-workload.ts';
import { isBatch, nodesOf } from '../fleet/workloads.ts';
import { idlePastOf } from '../ledger/past/waste.ts';
import { type Idleness, idlenessOf, isPlaceholder } from '../ledger/use/idleness.ts';
import { floorOf, nodesRemovedWith } from '../sizing/floor.ts';
import type { Facts } from './facts.ts';
import { cannotTell, fine, RANK, type Rule, type Verdict } from './rule.ts';

const MAY_BE_FROZEN =
  'No reading of its GPUs has moved, and a frozen exporter would look the same. Check with nvidia-smi before you stop it, and collect DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION, which tells the two apart.';

function findingOf(
  workload: Workload,
  { usage, after, unrequested }: Extract<Idleness, { is: 'idle' }>,
  facts: Facts,
  settings: Settings,
): Verdict {
  const { holdings } = workload;
  const nodes = nodesOf(workload);
  const accelerators = sum(holdings, ({ charged }) => charged);
  const model = modelTitle(nodes[0]?.sample.model ?? null);
  const held = `${round(accelerators)} × ${model}`;
  const since = usage.idleSince ?? facts.scan.at - after;
  const idleFor = `${usage.lastWorkAt === null ? 'at least ' : ''}${formatDuration(facts.scan.until - since)}`;
  // A server's own counters do not come through the exporter.
  const mayBeFrozen = usage.mayBeFrozen && (usage.requests?.noneSince ?? null) === null;
  const evidence = {
    ...(unrequested && { measuredBy: 'requests' }),
    idleSince: formatTime(since),
    idleHours: round(usage.idleHours),
    usdLostSoFar: roundKnown(usage.idleUsd),
    lastWorkAt: usage.lastWorkAt === null ? null : formatTime(usage.lastWorkAt),
    coveragePercent: round(usage.coverage * 100, 1),
    ...(mayBeFrozen && { exporterMayBeFrozen: true }),
    memoryUsedGib: usage.memoryPeak === null ? null : round(usage.memoryPeak / GIB, 1),
    model,
    nodes: nodeNames(nodes).slice(0, 20),
  };
  const common = { verdict: 'finding', about: aboutWorkload(workload), accelerators, since } as const;
  if (isPlaceholder(workload, settings)) {
    const headroomUsdPerMonth = roundKnown(sumKnown(holdings, ({ node, charged }) => monthlyUsd(node, charged)));
    return {
      ...common,
      severity: 'info',
      summary: `Placeholder Pods keep ${held} ready as headroom.`,
      claims: [],
      evidence: { ...evidence, headroomUsdPerMonth },
      fix: { summary: 'Check that this much headroom is still wanted.', commands: [] },
    };
  }
  const key = runsKeyOf(workload);
  const { hours, pattern, expected } = idlePastOf(facts, workload.cluster.scope, key, isBatch(workload), since);
  if (expected && !unrequested && !settings.disabledRules.includes('recurring-idle'))
    return fine(common.about, 'it is idle as it usually is at times, which recurring-idle reports');
  const exceptional = pattern !== null && !expected ? true : undefined;
  const removable = nodesRemovedWith(holdings, floorOf(facts, settings));
  const fix = stopWorkload(workload, facts.scan.at);
  const staying = nodes.filter((node) => !removable.has(node)).length;
  const cautions = [
    ...(mayBeFrozen ? [MAY_BE_FROZEN] : []),
    ...(fix.cautions ?? []),
    ...(staying < nodes.length ? [HARD_TO_GET_BACK] : []),
    ...(staying > 0
      ? [
          `${count(staying, 'node')} may stay up, for other Pods or the pool's minimum; there the fix frees capacity but does not lower the bill.`,
        ]
      : []),
  ];
  return {
    ...common,
    severity: 'warning',
    summary:
      isBatch(workload) && usage.idleUsd !== null
        ? `${formatUsd(usage.idleUsd)} lost so far: it has held ${held} with no work for ${idleFor}.`
        : `It has held ${held} with no ${unrequested ? 'request' : 'work'} for ${idleFor}${unrequested ? ', whatever its utilisation reads' : ''}.`,
    claims: holdings.flatMap((holding) =>
      claimHolding(holding, removable.has(holding.node) ? REMOVES_NODE : FREES_CAPACITY),
    ),
    // The ledger goes by the devices, so it does not have this waste.
    waste: unrequested
      ? undefined
      : { hours, now: accelerators, parts: [{ key: keyOf('idle', key), hours }], cashShare: 0, exceptional },
    evidence,
    fix: { ...fix, cautions },
  };
}

export const idleAccelerator: Rule<'waste'> = {
  id: 'idle-accelerator',
  analyzer: 'waste',
  rank: RANK.waste,
  needs: ['nodes', 'pods', 'series'],
  needsAtLeast: ['series'],
  *judge(facts, settings) {
    for (const workload of facts.clusters.flatMap(({ workloads }) => workloads)) {
      if (workload.holdings.length === 0) continue;
      const idleness = idlenessOf(workload, facts, settings);
      if (idleness.is === 'idle') yield findingOf(workload, idleness, facts, settings);
      else if (idleness.is === 'working') yield fine(aboutWorkload(workload), idleness.reason);
      else yield cannotTell(aboutWorkload(workload), idleness.reason);
    }
  },
};

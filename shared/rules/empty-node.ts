import type { Fix } from '../../schemas/finding.ts';
import { MINUTE } from '../../schemas/time.ts';
import { scaleToZero } from '../capacity/limits.ts';
import { modelTitle } from '../catalog/accelerators.ts';
import { roundKnown, unique } from '../core/lists.ts';
import { count, formatDuration, listSome } from '../core/words.ts';
import { aboutPool } from '../fleet/about.ts';
import { claimNode, REMOVES_NODE } from '../fleet/claims.ts';
import { kubectl } from '../fleet/commands.ts';
import { type Change, joinChanges, step, withoutCautions } from '../fleet/fix-parts.ts';
import type { Node, Pool } from '../fleet/fleet.ts';
import { acceleratorsOn, nodeNames } from '../fleet/nodes.ts';
import { drainNodes, HARD_TO_GET_BACK, setConsolidationDelay } from '../fleet/pool-fixes.ts';
import { isBlocked, isPinned, keptByFloor, SCALE_DOWN_DISABLED, workloadNames } from '../fleet/scale-down.ts';
import { type Hour, poolHeldHours } from '../ledger/past/hours.ts';
import { meanLevel, patternOf, typicalWeek } from '../ledger/past/spells.ts';
import { emptinessOf } from '../ledger/use/emptiness.ts';
import type { Facts } from './facts.ts';
import { emptyWaste, isReservedPool } from './pool-waste.ts';
import { cannotTell, fine, RANK, type Rule } from './rule.ts';

const MOST_NODES = 10;
/** How long the autoscaler waits unless it is told otherwise. */
const USUAL_DELAY = 10 * MINUTE;

/** What keeps the nodes up, and what lets them go. */
function keepers(pool: Pool, empty: Node[], facts: Facts): { reasons: string[]; fix: Fix } {
  const reasons: string[] = [];
  const steps: string[] = [];
  const changes: Change[] = [];
  const kept = keptByFloor(pool, empty);
  if (kept.length > 0) {
    reasons.push(pool.sample?.autoscaling ? `the pool's minimum of ${pool.sample.minNodes}` : 'autoscaling is off');
    steps.push('let the pool scale to zero');
    changes.push(withoutCautions(scaleToZero(pool, facts)));
  }
  const pinned = empty.filter(isPinned);
  if (pinned.length > 0) {
    reasons.push(`the scale-down-disabled annotation on ${count(pinned.length, 'node')}`);
    steps.push('remove the annotation');
    const annotate = (argument: string): string =>
      kubectl(pool.cluster, 'annotate', ...nodeNames(pinned).map((name) => `node/${name}`), argument);
    const undo = step('Annotate the nodes that are still there again.', annotate(`${SCALE_DOWN_DISABLED}=true`));
    changes.push({ commands: [annotate(`${SCALE_DOWN_DISABLED}-`)], undo });
  }
  const crowded = empty.filter(({ otherPods }) => otherPods.length > 0);
  if (crowded.length > 0) {
    const pods = crowded.flatMap(({ otherPods }) => otherPods);
    const blockers = unique(pods.flatMap(({ evictionBlocker }) => evictionBlocker ?? []));
    reasons.push(`Pods of ${listSome(workloadNames(pods))}${blockers.length > 0 ? ` (${listSome(blockers)})` : ''}`);
    steps.push('move the other Pods off');
    changes.push(drainNodes(crowded));
  }
  const delay = pool.sample?.consolidationDelay ?? 0;
  if (delay > USUAL_DELAY) {
    reasons.push(`the pool's consolidation delay of ${formatDuration(delay)}`);
    steps.push('shorten the delay, unless the nodes are kept warm on purpose');
    changes.push(setConsolidationDelay(pool, USUAL_DELAY, delay));
  }
  if (steps.length > 0) {
    return {
      reasons,
      fix: {
        summary: `So that the nodes can go, ${steps.join(', and ')}.`,
        ...joinChanges(...changes, { cautions: [HARD_TO_GET_BACK] }),
      },
    };
  }
  return {
    reasons: [
      pool.sample
        ? 'no visible cause; the autoscaler should have removed them'
        : "not known, since the pool's settings were not read",
    ],
    fix: {
      summary: "Find out why the autoscaler keeps them: see the pool's minimum, and the nodes' events.",
      commands: [
        kubectl(
          pool.cluster,
          'describe',
          ...nodeNames(empty)
            .slice(0, MOST_NODES)
            .map((name) => `node/${name}`),
        ),
      ],
    },
  };
}

/** A reserved pool that is in use for this much of its week is doing its job. */
const WELL_OCCUPIED = 0.8;

const FILL_IT = {
  reasons: ['its reservation or commitment, which bills with or without them'],
  fix: {
    summary: 'Fill the pool: queue lower-priority work for it, or move work here from nodes that pay on demand.',
    commands: [],
  },
};

/** Of the time that was either held or empty in the last week, the part that was held. */
function occupancyOf(pool: Pool, vacant: Hour[], facts: Facts): number | null {
  const mean = (hours: Hour[]): number => meanLevel(typicalWeek(hours, facts.scan.until, null));
  const held = mean(poolHeldHours(facts, pool));
  return held + mean(vacant) > 0 ? held / (held + mean(vacant)) : null;
}

export const emptyNode: Rule<'waste'> = {
  id: 'empty-node',
  analyzer: 'waste',
  rank: RANK.waste,
  needs: ['nodes', 'pods'],
  *judge(facts, settings) {
    const { after } = settings.rules['empty-node'];
    for (const pool of facts.clusters.flatMap(({ pools }) => pools)) {
      const about = aboutPool(pool);
      const { empty, doubt } = emptinessOf(pool, facts, settings);
      const waste = emptyWaste(pool, empty, facts, 'floor', 'above');
      const reserved = isReservedPool(pool, facts);
      // Between two spells, only what would keep the nodes up again shows that it will go on.
      const recurs = (reserved || pool.nodes.some(isBlocked)) && patternOf(waste.hours, facts.scan.until) !== null;
      if (empty.length === 0 && !recurs) {
        yield doubt === null ? fine(about) : cannotTell(about, doubt);
        continue;
      }
      const { reasons, fix } = reserved
        ? FILL_IT
        : keepers(pool, empty.length > 0 ? empty : pool.nodes.filter(isBlocked), facts);
      const accelerators = acceleratorsOn(empty);
      const nodes = `${count(empty.length, 'node')} with ${accelerators} × ${modelTitle(pool.machine.model)}`;
      const occupancy = occupancyOf(pool, waste.hours, facts);
      const what =
        empty.length > 0
          ? `${nodes} ran no accelerator Pod in the last ${formatDuration(after)}.`
          : 'Its nodes stand empty for hours on most days.';
      yield {
        verdict: 'finding',
        about,
        severity: reserved && (occupancy ?? 0) >= WELL_OCCUPIED ? 'info' : 'warning',
        summary: `${what} Kept up by: ${reasons.join('; ')}.`,
        accelerators,
        since: facts.scan.at - after,
        claims: empty.flatMap((node) => claimNode(node, REMOVES_NODE)),
        waste,
        evidence: {
          emptyNodes: empty.length,
          poolNodes: pool.nodes.length,
          nodes: nodeNames(empty).slice(0, 20),
          keptUpBy: reasons,
          occupancyPercent: roundKnown(occupancy && 100 * occupancy, 1),
        },
        fix,
      };
    }
  },
};

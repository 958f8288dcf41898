import { scaleToZero } from '../capacity/limits.ts';
import { count } from '../core/words.ts';
import { aboutPool } from '../fleet/about.ts';
import { claimNode, REMOVES_NODE } from '../fleet/claims.ts';
import { isEditable } from '../fleet/commands.ts';
import { acceleratorsOn, nodeNames } from '../fleet/nodes.ts';
import { isBlocked, keptByFloor } from '../fleet/scale-down.ts';
import { patternOf } from '../ledger/past/spells.ts';
import { emptinessOf } from '../ledger/use/emptiness.ts';
import { emptyWaste, isReservedPool } from './pool-waste.ts';
import { cannotTell, fine, RANK, type Rule } from './rule.ts';

export const poolMinimum: Rule<'waste'> = {
  id: 'pool-minimum',
  aboutSetUp: true,
  analyzer: 'waste',
  rank: RANK.cause,
  needs: ['cluster'],
  *judge(facts, settings) {
    for (const pool of facts.clusters.flatMap(({ pools }) => pools)) {
      const { sample } = pool;
      const about = aboutPool(pool);
      if (!sample) {
        if (!pool.cluster.read.has('cluster')) yield cannotTell(about, "the pool's settings were not read");
        continue;
      }
      if (!isEditable(pool) || (sample.autoscaling && !sample.minNodes)) {
        yield fine(about);
        continue;
      }
      if (isReservedPool(pool, facts)) {
        yield fine(about, 'its nodes are reserved, and bill whether or not they are up');
        continue;
      }
      const { empty, doubt } = emptinessOf(pool, facts, settings);
      // A node that something else would keep up anyway is not the minimum's doing.
      const kept = keptByFloor(pool, empty).filter((node) => !isBlocked(node));
      const cause = sample.autoscaling ? `Its minimum is ${count(sample.minNodes ?? 0, 'node')}` : 'Autoscaling is off';
      const waste = emptyWaste(pool, empty, facts, 'floor');
      const recurs = patternOf(waste.parts[0]?.hours ?? [], facts.scan.until) !== null;
      yield {
        verdict: 'finding',
        about,
        severity: kept.length > 0 || recurs ? 'warning' : 'info',
        summary:
          kept.length > 0
            ? `${cause}, which keeps ${count(kept.length, 'empty node')} up.`
            : `${cause}, so nodes stay up when they fall empty${recurs ? ', as they do on most days' : ''}.`,
        accelerators: acceleratorsOn(kept),
        claims: kept.flatMap((node) => claimNode(node, REMOVES_NODE)),
        waste: kept.length > 0 || recurs ? waste : undefined,
        since: kept.length > 0 ? facts.scan.at - settings.rules['empty-node'].after : null,
        partial: doubt,
        evidence: {
          autoscaling: sample.autoscaling,
          minNodes: sample.minNodes,
          maxNodes: sample.maxNodes,
          zones: sample.zones,
          poolNodes: pool.nodes.length,
          emptyNodes: doubt === null ? nodeNames(kept).slice(0, 20) : `not known: ${doubt}`,
        },
        fix: scaleToZero(pool, facts),
      };
    }
  },
};

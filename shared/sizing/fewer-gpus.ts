import { modelTitle } from '../catalog/accelerators.ts';
import { workloadKindOf } from '../catalog/workload-kinds.ts';
import { groupBy, maxOf, sum } from '../core/lists.ts';
import { count } from '../core/words.ts';
import type { About } from '../fleet/about.ts';
import { claimHolding } from '../fleet/claims.ts';
import { replicasOf } from '../fleet/controllers/owners.ts';
import { replicaFloorOf, setMinimumReplicas } from '../fleet/controllers/replicas.ts';
import { joinChanges } from '../fleet/fix-parts.ts';
import type { Holding, Node, Pool, Workload } from '../fleet/fleet.ts';
import type { Floor } from '../fleet/scale-down.ts';
import { acceleratorsHeld } from '../fleet/workloads.ts';
import type { FleetWithSizing } from './facts.ts';
import { cheapestFor, largestNeeds, smallerHosts } from './hosts.ts';
import { aboutManifests, manifestFor } from './manifest.ts';
import { isReserved, outcomeOf } from './money.ts';
import { type Advice, fixOf, leavingCautions, letShrink, nodesText, planOf, stepsOf } from './move.ts';
import { poolNameFor } from './new-pool.ts';

const STANDBY = 'A GPU that does no work may still hold part of a model, or stand by for a failure.';

/** Each Pod asks for fewer GPUs, on smaller machines if that lowers the bill. */
function smallerPods(
  workload: Workload,
  pool: Pool,
  gpus: number,
  about: About,
  floor: Floor,
  facts: FleetWithSizing,
): Advice {
  const { holdings } = workload;
  const kept = ({ accelerators }: Holding): number => Math.min(gpus, accelerators);
  const accelerators = acceleratorsHeld(workload) - sum(holdings, kept);
  const ask = `Ask for ${count(gpus, modelTitle(pool.machine.model))} in each Pod`;
  const hosts = holdings.some(({ node }) => isReserved(node, facts)) ? [] : smallerHosts(pool, facts.prices);
  const to = cheapestFor(
    holdings.map((holding) => ({ ...holding, accelerators: kept(holding) })),
    hosts,
  );
  const outcome = to && outcomeOf(holdings, to, floor);
  if (to && outcome && outcome.cash > 0) {
    const name = poolNameFor(about, 'small');
    const steps = stepsOf({ from: pool, holdings, to, outcome, name, change: () => ({ gpus }) }, facts);
    const fix = fixOf(`${ask}, and move to ${nodesText(to)}.`, steps, STANDBY);
    return { accelerators, claims: outcome.claims(), evidence: steps.evidence, fix };
  }
  return {
    accelerators,
    claims: holdings.flatMap((holding) =>
      claimHolding(holding, { value: 1 - kept(holding) / holding.accelerators, cash: 0 }),
    ),
    evidence: { plan: planOf(holdings, [], () => gpus) },
    fix: {
      summary: `${ask}. That frees ${count(accelerators, 'GPU')} for other Pods, but no node.`,
      commands: [],
      manifest: manifestFor(workload, { gpus }) || undefined,
      cautions: [STANDBY],
      ...aboutManifests([workload]),
    },
  };
}

/** Null if the idle Pods make up no whole replica. */
function fewerPods(workload: Workload, quiet: Holding[], floor: Floor, facts: FleetWithSizing): Advice | null {
  const { holdings, kind } = workload;
  const counted = workloadKindOf(kind)?.replicas;
  const now = counted === 'groups' ? replicasOf(workload) : holdings.length;
  if (!now) return null;
  const size = holdings.length / now;
  const replicas = now - Math.floor(quiet.length / size);
  const idle = quiet.slice(0, Math.round((now - replicas) * size));
  if (idle.length === 0) return null;
  const outcome = outcomeOf(idle, null, floor);
  const minimum = replicaFloorOf(workload);
  // Scaling other kinds takes out their last Pods, which need not be the idle ones.
  const scales = counted === 'interchangeable' || counted === 'groups' || minimum?.autoscaled;
  const byLoad = minimum?.autoscaled && minimum.min !== null && minimum.min <= replicas;
  const lowered = scales && !byLoad ? setMinimumReplicas(workload, replicas) : null;
  const how = byLoad
    ? ` Its minimum is ${minimum.min} already, so its autoscaler's target keeps the others up.`
    : lowered && minimum?.autoscaled
      ? ` ${lowered.summary}`
      : '';
  return {
    accelerators: sum(idle, (holding) => holding.accelerators),
    claims: outcome.claims(),
    evidence: { plan: { ...planOf(idle, outcome.removed), replicas } },
    fix: {
      summary: `Run ${count(replicas, counted === 'groups' ? 'group' : 'Pod')} instead of ${now}, or find out why the others get no work.${how}`,
      ...joinChanges(
        { cautions: [STANDBY, 'Kubernetes chooses which Pods go.'] },
        lowered,
        letShrink(outcome.removed, facts),
        {
          cautions: leavingCautions(outcome, facts),
        },
      ),
    },
  };
}

/** What to do about idle GPUs among those that a workload holds. Null if no smaller request would serve every Pod. */
export function fewerGpus(
  workload: Workload,
  pool: Pool,
  idleOn: Map<Node, number>,
  about: About,
  floor: Floor,
  facts: FleetWithSizing,
): Advice | null {
  const size = largestNeeds(workload.holdings).accelerators;
  const nodes = [...groupBy(workload.holdings, ({ node }) => node)].map(([node, pods]) => ({
    pods,
    working: Math.max(0, sum(pods, (pod) => pod.accelerators) - (idleOn.get(node) ?? 0)),
  }));
  // The ledger does not say which Pod of a node has which GPU, so all that work there may be in one.
  const needed = Math.ceil(maxOf(nodes, ({ working }) => working) ?? 0);
  if (needed === 0) return null;
  if (needed < size) return smallerPods(workload, pool, needed, about, floor, facts);
  const idle = nodes.flatMap(({ pods, working }) => pods.slice(Math.ceil(working)));
  return idle.length > 0 ? fewerPods(workload, idle, floor, facts) : null;
}

import type { Survey } from '../../schemas/analysis.ts';
import type { Settings } from '../../schemas/settings/index.ts';
import { DAY, HOUR } from '../../schemas/time.ts';
import type { CapacityFacts } from '../capacity/facts.ts';
import { isTpu } from '../catalog/accelerators.ts';
import { machineOf } from '../catalog/machines.ts';
import { sustainedUseOf } from '../catalog/prices/sustained-use.ts';
import { groupBy, keyOf, round, sum } from '../core/lists.ts';
import { command } from '../core/shell.ts';
import { count } from '../core/words.ts';
import { claimNode } from '../fleet/claims.ts';
import { step } from '../fleet/fix-parts.ts';
import type { Cluster, Node, Pool, Workload } from '../fleet/fleet.ts';
import { nodeNames } from '../fleet/nodes.ts';
import { ownSettings } from '../fleet/overrides.ts';
import { wholeSlicesOnly } from '../fleet/scale-down.ts';
import { isBatch } from '../fleet/workloads.ts';
import { type FleetWithSizing, LOOKBACK } from './facts.ts';
import { boughtAs, hostOf } from './hosts.ts';
import { type Advice, LISTED } from './move.ts';
import { freeName } from './new-pool.ts';
import { oncePerScan } from './once.ts';
import { paysOnDemand } from './purchase.ts';
import { toleranceOf } from './tolerance.ts';
import { ageOf, doesNothing, historyOf, modelOf } from './usage.ts';

/** Work that lasts longer than this is past calendar mode. */
export const LONGEST_BOOKING = 90 * DAY;

/** Nobody should commit to capacity that they would do better to shrink, or to buy as Spot. */
function isLasting(workload: Workload, facts: FleetWithSizing, settings: Settings): boolean {
  const own = ownSettings(workload, settings);
  const { thresholds, rules } = own;
  const history = historyOf(workload, facts, settings, LOOKBACK, false);
  if (history.is !== 'measured') return false;
  const busy = isTpu(modelOf(workload.holdings)) ? thresholds.tensorcoreBusy : thresholds.busy;
  const lifespan = Math.max(rules['consumption-option'].steadyAfter, isBatch(workload) ? LONGEST_BOOKING : 0);
  return (
    (ageOf(workload, facts.scan.at) ?? 0) >= lifespan &&
    history.measures.mean >= busy &&
    !facts.sizing.idleDevices.has(workload) &&
    !doesNothing(workload, facts, settings) &&
    toleranceOf(workload, facts, own).is !== 'tolerant'
  );
}

/** The keys of nodes that an unused reservation has room for, which are reservation-missed's. */
const missedNodes = oncePerScan(
  ({ capacity }) => new Set([...capacity.beside.values()].flatMap(({ missed }) => missed.map(({ key }) => key))),
);

const kindOf = ({ cluster }: Pool, { region, machineType }: Node['sample']): string =>
  keyOf(cluster.project, region, machineType);

/** Nodes on capacity that is bought already and that any node of their kind could have. */
export const onSharedSlots = (clusters: Cluster[], { slots }: CapacityFacts): Node[] =>
  clusters.flatMap(({ nodes }) => nodes.filter(({ key }) => (slots.get(key)?.by ?? 'name') !== 'name'));

/** Tells whether lasting work fills a node. */
const steadiness = oncePerScan((facts, settings) => {
  const lasting = new Map<Workload, boolean>();
  const lasts = (workload: Workload): boolean => {
    if (!lasting.has(workload)) lasting.set(workload, isLasting(workload, facts, settings));
    return lasting.get(workload) === true;
  };
  return ({ sample, allocated, holdings }: Node): boolean =>
    allocated >= sample.accelerators - 1e-6 && holdings.every(({ workload }) => lasts(workload));
});

/** What is bought already and happens to cover passing work would cover other nodes of its kind once that ends. */
export const lentNodes = oncePerScan((facts, settings): Survey['lent'] => {
  const isSteady = steadiness(facts, settings);
  const lent = onSharedSlots(facts.clusters, facts.capacity).filter((node) => !isSteady(node));
  return [...groupBy(lent, (node) => kindOf(node.pool, node.sample))].map(([kind, { length }]) => [kind, length]);
});

/** The pool's on-demand nodes that lasting work fills, as far as that many were held in every hour of the week. */
export function steadyNodes(pool: Pool, facts: FleetWithSizing, settings: Settings): Node[] {
  const history = facts.sizing.pools.get(pool);
  if (!history || history.hours < LOOKBACK / HOUR - 1) return [];
  const onDemand = pool.nodes.filter((node) => paysOnDemand(node, facts));
  // A rolling update may leave a device free for a few minutes of an hour.
  const alwaysHeld = Math.floor(history.leastHeld / pool.machine.accelerators + 0.25);
  const missed = missedNodes(facts, settings);
  const isSteady = steadiness(facts, settings);
  const steady = onDemand
    .filter((node) => !missed.has(node.key) && isSteady(node))
    .slice(0, Math.max(0, alwaysHeld - (pool.nodes.length - onDemand.length)));
  if (steady.length === 0) return [];
  const own = kindOf(pool, pool.machine);
  const lent = [...lentNodes(facts, settings), ...facts.capacity.elsewhere.lent].filter(([kind]) => kind === own);
  return wholeSlicesOnly(pool, steady.slice(sum(lent, ([, nodes]) => nodes)));
}

function reserveCommands(pool: Pool, nodes: Node[], { capacity }: FleetWithSizing): string[] {
  const name = freeName(pool, `${pool.cluster.cluster}-${pool.name}`, 'base');
  const earlier = capacity.reservations.filter(({ sample }) => sample.name.startsWith(name)).length;
  const { machineType, model, accelerators } = pool.machine;
  return [...groupBy(nodes, ({ sample }) => sample.zone ?? 'ZONE')].map(([zone, { length }]) =>
    command(
      'gcloud',
      'compute',
      'reservations',
      'create',
      earlier > 0 ? `${name}-${earlier + 1}` : name,
      `--project=${pool.cluster.project || 'PROJECT'}`,
      `--zone=${zone}`,
      `--machine-type=${machineType}`,
      `--vm-count=${length}`,
      !machineOf(machineType) && `--accelerator=count=${accelerators},type=${model}`,
    ),
  );
}

/** Reserving some nodes under a one-year commitment. Null if that has no price, or saves too little. */
export function commitTo(pool: Pool, nodes: Node[], facts: FleetWithSizing, minSaving: number): Advice | null {
  const price = boughtAs('cud_1y', hostOf(pool), pool, facts.prices)?.price;
  // Committed use earns no sustained-use discount, so the commitment saves only what it takes off beyond that.
  const sustained = sustainedUseOf(pool.price);
  const saving = price && pool.price ? 1 - price.usdPerHour / (pool.price.usdPerHour * (1 - sustained)) : 0;
  if (saving <= 0 || saving < minSaving / 100) return null;
  const part = saving * (1 - sustained);
  const tpu = isTpu(pool.machine.model);
  return {
    accelerators: nodes.length * pool.machine.accelerators,
    steady: true,
    claims: nodes.flatMap((node) => claimNode(node, { value: part, cash: part })),
    evidence: {
      option: 'reservation',
      savingPercent: round(100 * saving, 0),
      sustainedUsePercent: 100 * sustained,
      newPrice: price,
      plan: { commitment: 'cud_1y', nodes: nodes.length, committedNodes: nodeNames(nodes).slice(0, LISTED) },
    },
    fix: {
      summary: `Reserve ${count(nodes.length, `${pool.machine.machineType} node`)} and attach the reservation to a one-year commitment, which takes ${round(100 * saving, 0)}% off.`,
      commands: tpu ? [] : reserveCommands(pool, nodes, facts),
      undo: step('Delete the reservation, which is possible only until it is attached to the commitment.'),
      cautions: [
        `The saving comes from the commitment, which bills for the whole year, used or not, and cannot be cancelled; no command is given for it. It pays if the nodes are needed for ${round(12 * (1 - saving), 1)} months.`,
        sustained > 0 &&
          `The saving is counted after the ${100 * sustained}% sustained-use discount that the commitment replaces. An invoiced account has no such discount, and saves more.`,
        'Committed accelerators have their own quota, which may need raising first.',
        tpu && 'TPU reservations are arranged with Google, and a new pool must name the reservation.',
        !tpu &&
          (pool.sample?.reservationAffinity === 'none'
            ? 'The pool is set to use no reservation, so it must be recreated with --reservation-affinity=any.'
            : "The reservation must match the nodes' local SSDs and CPU platform too, or it bills beside them."),
      ].filter((caution) => caution !== false),
    },
  };
}

import type { QuotaUse } from '../../schemas/analysis.ts';
import type { Fix } from '../../schemas/finding.ts';
import type { FleetWithCapacity } from '../capacity/facts.ts';
import { drawOn, quotasFor } from '../capacity/growth.ts';
import { scaleToZero } from '../capacity/limits.ts';
import { headroomIn, type Quota, type QuotaQuestion, quotaHeadroom } from '../capacity/quota.ts';
import { type FixWithUses, QUOTA_CAUTION, quotaRequest } from '../capacity/quota-request.ts';
import { modelTitle } from '../catalog/accelerators.ts';
import { CLASS_LABEL, POOL_LABEL } from '../catalog/labels.ts';
import { hostsPerSlice } from '../catalog/machines.ts';
import { isScarce } from '../catalog/offers.ts';
import { groupBy, round, unique } from '../core/lists.ts';
import { count, listSome } from '../core/words.ts';
import type { Claim } from '../fleet/claims.ts';
import { isEditable } from '../fleet/commands.ts';
import { type Change, joinChanges, withoutCautions } from '../fleet/fix-parts.ts';
import type { Holding, Node, Pool, Workload } from '../fleet/fleet.ts';
import { nodeNames } from '../fleet/nodes.ts';
import { isBlocked } from '../fleet/scale-down.ts';
import { moveByClass } from './compute-class.ts';
import { aboutManifests, manifestFor, type PodChange, selectorFor } from './manifest.ts';
import { type Destination, isReserved, type Outcome, poolsOf } from './money.ts';
import { createPool, freeName, poolWithRoom, type Shape, shapeOf } from './new-pool.ts';

/** How many names of one kind evidence lists. */
export const LISTED = 50;

/** The part of a finding that a move decides. */
export interface Advice {
  accelerators: number;
  claims: Claim[];
  steady?: true;
  evidence: Record<string, unknown>;
  fix: Fix;
}

/** Pods that go to other nodes. */
export interface Move {
  /** The pool that the new one is modelled on. */
  from: Pool;
  holdings: Holding[];
  to: Destination;
  sharing?: Pick<Shape, 'sharing' | 'partitionSize' | 'clientsPerGpu'>;
  outcome: Outcome;
  /** What the new pool is named after, and how its name ends. */
  name: [base: string, suffix: string];
  /** What else changes in a workload's Pods. */
  change?(workload: Workload): PodChange;
}

/** A fix for programs to read. docs/advice.md describes its keys. */
export interface Plan {
  to: (Shape & { pool: string | null; create: boolean; nodes: number; paidHoursPerHour: number }) | null;
  workloadCount: number;
  workloads: { namespace: string; kind: string; name: string; pods: number; gpusPerPod?: number }[];
  nodesFreed: number;
  removedNodes: string[];
}

export interface Steps extends Change {
  cautions: string[];
  /** New objects that the workloads' manifests refer to. */
  objects?: string;
  quotaUses?: QuotaUse[];
  manifest: string;
  manifestOf(workload: Workload): string;
  evidence: { plan: Plan; quota?: Record<string, unknown> } & Record<string, unknown>;
}

export function planOf(
  holdings: Holding[],
  removed: Node[],
  gpusPerPod?: (workload: Workload) => number | undefined,
): Plan {
  const workloads = [...groupBy(holdings, ({ workload }) => workload)];
  return {
    to: null,
    workloadCount: workloads.length,
    workloads: workloads.slice(0, LISTED).map(([workload, { length: pods }]) => {
      const { namespace, kind, name } = workload;
      const gpus = gpusPerPod?.(workload);
      return { namespace, kind, name, pods, ...(gpus !== undefined && { gpusPerPod: gpus }) };
    }),
    nodesFreed: removed.length,
    removedNodes: nodeNames(removed).slice(0, LISTED),
  };
}

/** Emptied nodes go by themselves only where autoscaling is on. */
export const letShrink = (removed: Node[], facts: FleetWithCapacity): Change =>
  joinChanges(
    ...unique(removed.map(({ pool }) => pool))
      .filter((pool) => isEditable(pool) && pool.sample?.autoscaling === false)
      .map((pool) => withoutCautions(scaleToZero(pool, facts))),
  );

/** What keeps emptied nodes on the bill, and what giving them up risks. */
export function leavingCautions(
  { vacated, removed }: Pick<Outcome, 'vacated' | 'removed'>,
  facts: FleetWithCapacity,
): string[] {
  const going = new Set(removed);
  const kept = vacated.filter((node) => !going.has(node));
  const pinned = kept.filter(isBlocked);
  const slices = new Set(pinned.map(({ pool }) => pool).filter(({ machine }) => hostsPerSlice(machine) > 1));
  const tied = kept.filter((node) => slices.has(node.pool) && !isBlocked(node)).length;
  const withThem = tied > 0 ? `, and ${count(tied, 'more node')} of the same slice` : '';
  const floor = kept.length - pinned.length - tied;
  const reserved = removed.filter((node) => isReserved(node, facts)).length;
  const model = removed[0]?.sample.model ?? null;
  return [
    floor > 0 && `The pool's minimum keeps ${count(floor, 'emptied node')} on the bill until it is lowered.`,
    pinned.length > 0 &&
      `An annotation, or a Pod that cannot be evicted, keeps ${listSome(nodeNames(pinned))} up${withThem}.`,
    reserved > 0 && 'Reserved or committed nodes go on billing until the reservation shrinks or ends.',
    isScarce(model) &&
      reserved < removed.length &&
      `${modelTitle(model)} capacity is often out of stock: capacity that you release may be hard to get back.`,
  ].filter((caution) => caution !== false);
}

function quotaSteps(question: QuotaQuestion, needed: number, facts: FleetWithCapacity) {
  const { covers, quota, free } = quotaHeadroom(facts.capacity, { ...question, accelerators: needed });
  const evidence = { covers, metric: quota?.metric ?? null, free, needed };
  const quotas = quota ? quotasFor(facts.capacity.quotas, question) : [];
  // Pods that wait would take the new room first.
  const taken = (each: Quota): number => (each.usage ?? each.limit ?? 0) + drawOn(each, facts).accelerators;
  const uses = quotas.flatMap((each): QuotaUse[] => {
    const { free } = headroomIn(each, needed);
    return free === null
      ? []
      : [{ metric: each.metric, request: quotaRequest(each, taken(each)), free, accelerators: needed }];
  });
  if (covers === 'yes') return { evidence, uses, commands: [], cautions: [] };
  const wanted = `the ${count(needed, 'accelerator')} of the new nodes, which start before the old ones go`;
  if (covers === 'unknown')
    return { evidence, uses, commands: [], cautions: [`Quota was not read: check that it covers ${wanted}.`] };
  const short = quotas.filter((each) => headroomIn(each, needed).covers === 'no');
  return {
    evidence,
    uses,
    commands: short.map((each) => quotaRequest(each, taken(each) + needed)),
    cautions: [
      `There is too little quota (${listSome(short.map(({ metric }) => metric))}) for ${wanted}. Wait until more is granted.`,
      QUOTA_CAUTION,
    ],
  };
}

/** The pool that the Pods go to. It has no name where GKE makes the nodes, or where each slice has its own. */
function targetOf({ from, to, name }: Move, shape: Shape): Change & { pool: string | null } {
  if (!isEditable(from) || !shape.machineType) return { pool: null, commands: [] };
  const hosts = hostsPerSlice(shape);
  const existing = hosts === 1 && poolWithRoom(from, shape, to.nodes);
  if (existing) return { pool: existing.name, commands: [] };
  const pool = freeName(from, ...name);
  // One node more than the plan needs lets a rolling update start.
  if (to.nodes <= hosts || hosts === 1) return { pool, ...createPool(from, pool, shape, to.nodes + 1) };
  const slices = Array.from({ length: Math.ceil(to.nodes / hosts) }, (_, slice) => `${pool}-${slice + 1}`);
  return { pool: null, ...joinChanges(...slices.map((slice) => createPool(from, slice, shape, hosts))) };
}

function moveCautions({ from, holdings, to, outcome }: Move, creates: boolean): string[] {
  const pods = holdings.map(({ pod }) => pod);
  return [
    outcome.cash <= 0 &&
      'The old nodes that go do not pay for the new ones, so the bill does not fall until more of them are emptied.',
    outcome.lostDiscount > 0 &&
      'The saving is counted after the sustained-use discount that the old nodes earn. An invoiced account has no such discount, and saves more.',
    'Changing a Pod template restarts its Pods. A Job takes the change when it is next created.',
    pods.includes(null) &&
      'The Pods were not read: their CPU and memory are not in the plan, and other Pods may keep the old nodes up.',
    pods.some((pod) => pod?.nodeAffinity.length) && 'Change any required node affinity that rules out the new nodes.',
    to.host.machineType !== from.machine.machineType &&
      `${to.host.machineType} was chosen by what the Pods request, not by the CPU and memory that they use. Check that their zones offer it.`,
    creates &&
      "The new pool takes the old one's zones, labels and taints. Add its service account, disk and network flags.",
    poolsOf(holdings).some(({ automatic }) => automatic) &&
      'GKE creates the nodes for the new selector, and may choose another machine type than the one that is priced.',
  ].filter((caution) => caution !== false);
}

/** The commands, manifest changes, cautions and evidence of a move. */
export function stepsOf(move: Move, facts: FleetWithCapacity): Steps {
  const { from, holdings, to, outcome } = move;
  const { machineType, model, accelerators, consumption } = to.host;
  const shape = shapeOf(from, { machineType, model, accelerators, consumption, ...move.sharing });
  const byClass = moveByClass(from, holdings, shape, move.name[1]);
  const target = byClass ? { pool: null, commands: [] } : targetOf(move, shape);
  const needed = to.nodes * accelerators;
  const { project, autopilot } = from.cluster;
  const question = { project, region: from.machine.region, model, machineType, consumption };
  const quota = quotaSteps(question, needed, facts);

  const selector = selectorFor(shape, from.machine);
  const resized = machineType !== from.machine.machineType;
  const nodeSelector = {
    ...selector,
    ...(resized && { 'node.kubernetes.io/instance-type': null, 'cloud.google.com/machine-family': null }),
    ...(resized && { 'cloud.google.com/gke-accelerator-count': autopilot ? String(accelerators) : null }),
    [POOL_LABEL]: target.pool,
  };
  // Auto-provisioning taints the Spot and flex-start nodes that it makes; Autopilot adds the toleration itself.
  const tainted = from.automatic && !autopilot ? Object.keys(selector).filter((key) => /spot|flex/.test(key)) : [];
  // GKE refuses a Pod that selects a ComputeClass and also the labels that its priorities decide.
  const placement: PodChange = byClass
    ? { nodeSelector: byClass.selects ? { [CLASS_LABEL]: byClass.selects } : {} }
    : { nodeSelector, ...(tainted.length > 0 && { tolerate: tainted }) };
  const manifestOf = (workload: Workload): string =>
    manifestFor(workload, { ...placement, ...move.change?.(workload) });

  const create = target.commands.length > 0;
  const plan = planOf(holdings, outcome.removed, (workload) => move.change?.(workload).gpus);
  plan.to = { pool: target.pool, create, ...shape, nodes: to.nodes, paidHoursPerHour: round(to.stretch ?? 1, 4) };
  const manifest = manifestsOf(holdings, manifestOf);
  const edited = manifest ? aboutManifests(unique(holdings.map(({ workload }) => workload))) : null;
  const { manifest: objects, ...change } = joinChanges(
    quota,
    target,
    byClass?.change,
    edited,
    letShrink(outcome.removed, facts),
  );
  return {
    ...change,
    objects,
    quotaUses: quota.uses,
    manifest,
    manifestOf,
    cautions: [...change.cautions, ...leavingCautions(outcome, facts), ...moveCautions(move, create)],
    evidence: {
      plan,
      quota: quota.evidence,
      newPrice: to.host.price,
      newUsdPerMonth: outcome.priced ? round(outcome.cost) : null,
    },
  };
}

/** The changes of all the workloads, as one YAML stream. */
export const manifestsOf = (holdings: Holding[], manifestOf: (workload: Workload) => string): string =>
  unique(holdings.map(({ workload }) => workload))
    .map(manifestOf)
    .filter(Boolean)
    .join('---\n');

/** A fix made of steps. Its own cautions come first. */
export const fixOf = (summary: string, steps: Steps, ...own: (string | false)[]): FixWithUses => ({
  summary,
  quotaUses: steps.quotaUses,
  ...joinChanges({ manifest: steps.objects, cautions: own.filter((caution) => caution !== false) }, steps),
});

/** `2 a2-highgpu-1g nodes`. */
export const nodesText = ({ host, nodes }: Destination): string =>
  count(nodes, `${host.machineType ?? modelTitle(host.model)} node`);

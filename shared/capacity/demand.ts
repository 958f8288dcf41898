import type { PodNeeds, PodSample } from '../../schemas/samples/kubernetes.ts';
import { modelId } from '../catalog/accelerators.ts';
import { CLASS_LABEL, TPU_RESOURCE } from '../catalog/labels.ts';
import { groupBy, minOf, unique } from '../core/lists.ts';
import type { Cluster, Pool, Workload } from '../fleet/fleet.ts';
import { wantedBy } from '../fleet/holdings.ts';
import { mostOnNode } from '../fleet/placement.ts';
import { barrier, MODEL_LABELS, TOPOLOGY_LABEL, unitSize, unitsPerNode } from './fit.ts';

/** Pods of one workload that wait for the same thing. */
export interface Demand {
  needs: PodNeeds;
  /** Empty for Pods that ask through ResourceClaims. */
  resource: string;
  /** What each Pod asks for. */
  units: number;
  pods: number;
  /** One of them, unless they have yet to be made. */
  pod?: PodSample;
  /** How many of them may run on one node, where they limit that. */
  mostOnNode?: number;
  since: number | null;
  /** What the scheduler and the autoscaler said. */
  messages: string[];
  /** The pools that its selectors and tolerations allow, whatever their size. */
  pools: Pool[];
}

const shapeOf = ({ requests, nodeSelector, nodeAffinity, tolerations }: PodNeeds): string =>
  JSON.stringify([requests, nodeSelector, nodeAffinity, tolerations]);

// Thousands of waiting Pods have a handful of shapes.
const allowedPools = new WeakMap<Cluster, Map<string, Pool[]>>();

export function demandFor(
  cluster: Cluster,
  needs: PodNeeds,
  waiting: Pick<Demand, 'pods' | 'pod' | 'mostOnNode' | 'since' | 'messages'>,
): Demand {
  const known = allowedPools.get(cluster) ?? new Map<string, Pool[]>();
  const shape = shapeOf(needs);
  const pools = known.get(shape) ?? cluster.pools.filter((pool) => barrier(needs, pool) === null);
  allowedPools.set(cluster, known.set(shape, pools));
  const [resource = '', units = 0] = Object.entries(needs.requests)[0] ?? [];
  return { needs, resource, units, pools, ...waiting };
}

/** What a workload waits for, the largest part first: its unbound Pods, or all of them if it is suspended. */
export function demandsOf({ cluster, sample, waiting, holdings }: Workload): Demand[] {
  if (waiting.length === 0 && holdings.length === 0 && sample?.suspended && sample.template) {
    return [demandFor(cluster, sample.template, { pods: sample.replicas ?? 1, since: sample.createdAt, messages: [] })];
  }
  return [...groupBy(waiting, shapeOf).values()]
    .map((pods) =>
      demandFor(cluster, pods[0], {
        pods: pods.length,
        pod: pods[0],
        mostOnNode: mostOnNode(pods[0]),
        since: minOf(pods, ({ createdAt }) => createdAt),
        messages: unique(pods.flatMap(({ waitingMessage }) => waitingMessage ?? [])),
      }),
    )
    .sort((a, b) => b.units * b.pods - a.units * a.pods);
}

export const podsPerNode = ({ resource, units, mostOnNode = Infinity }: Demand, pool: Pool): number =>
  Math.min(mostOnNode, Math.floor(unitsPerNode(pool, resource) / units));

/** The values of a label that a Pod insists on; none if any will do. */
function selected({ nodeSelector, nodeAffinity }: PodNeeds, key: string): string[] {
  const value = nodeSelector[key];
  if (value) return [value];
  const terms = nodeAffinity.map((term) => term.find((each) => each.key === key && each.operator === 'In')?.values);
  return terms.every((values) => values !== undefined) ? unique(terms.flat()) : [];
}

export const selectedModels = (needs: PodNeeds): string[] =>
  unique(MODEL_LABELS.flatMap((key) => selected(needs, key)).map(modelId));

export const selectedTopologies = (needs: PodNeeds): string[] => selected(needs, TOPOLOGY_LABEL);

/** The models that would serve it; none if nothing says. */
export function modelsOf({ needs, pools }: Demand): string[] {
  const named = selectedModels(needs);
  return named.length > 0 ? named : unique(pools.flatMap(({ machine }) => machine.model ?? []));
}

export const wantsTpu = ({ resource }: Demand): boolean => resource === TPU_RESOURCE;

/** In physical devices. */
export const acceleratorsOf = ({ pools: [pool], needs, resource, units, pods }: Demand): number =>
  pods * (pool ? units * unitSize(pool.machine, resource) : wantedBy(needs));

/** Whether GKE makes pools as they are needed, so that today's pools are not all that there can be. */
export const isProvisioned = ({ autopilot, sample, pools, otherPools }: Cluster, needs?: PodNeeds): boolean =>
  autopilot ||
  sample?.provisionsAccelerators === true ||
  needs?.nodeSelector[CLASS_LABEL] !== undefined ||
  pools.some(({ automatic }) => automatic) ||
  otherPools.some(({ autoprovisioned }) => autoprovisioned);

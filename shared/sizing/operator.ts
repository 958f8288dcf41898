import { stringify } from 'yaml';
import { GPU_RESOURCE } from '../catalog/labels.ts';
import { groupBy, unique } from '../core/lists.ts';
import { kubectl } from '../fleet/commands.ts';
import { mergePatch } from '../fleet/controllers/edits.ts';
import { type Change, joinChanges, step } from '../fleet/fix-parts.ts';
import type { Holding, Node, Pool, Workload } from '../fleet/fleet.ts';
import { nodeNames } from '../fleet/nodes.ts';
import type { Floor } from '../fleet/scale-down.ts';
import type { FleetWithSizing } from './facts.ts';
import { aboutManifests, manifestFor, type PodChange } from './manifest.ts';
import type { Outcome } from './money.ts';
import { leavingCautions, letShrink, manifestsOf, planOf, type Steps } from './move.ts';
import { shapeOf } from './new-pool.ts';
import type { Layout, Sharer } from './sharing.ts';

const NAMESPACE = '--namespace=gpu-operator';
const CONFIG_MAP = 'time-slicing-config';

/** Makes a time-slicing profile and has the Operator's device plugin read it. */
function timeSlicing({ cluster }: Pool, profile: string, replicas: number): Change {
  const config = { version: 'v1', sharing: { timeSlicing: { resources: [{ name: GPU_RESOURCE, replicas }] } } };
  const text = stringify(config, { collectionStyle: 'flow', lineWidth: 0 }).trim();
  const use = (config: object | null): string =>
    kubectl(
      cluster,
      'patch',
      'clusterpolicies.nvidia.com/cluster-policy',
      ...mergePatch({ spec: { devicePlugin: { config } } }),
    );
  return {
    commands: [
      kubectl(cluster, 'create', 'configmap', CONFIG_MAP, NAMESPACE, `--from-literal=${profile}=${text}`),
      use({ name: CONFIG_MAP }),
    ],
    undo: step(
      'If you made the ConfigMap, take it out of the ClusterPolicy and delete it.',
      use(null),
      kubectl(cluster, 'delete', 'configmap', CONFIG_MAP, NAMESPACE),
    ),
  };
}

/** Labels nodes with a profile. Undone, each has the one that it had; the MIG manager acts only on a named one. */
function relabel({ cluster }: Pool, nodes: Node[], label: string, profile: string, otherwise: string | null): Change {
  const set = (some: Node[], value: string | null): string =>
    kubectl(
      cluster,
      'label',
      'nodes',
      ...nodeNames(some),
      value === null ? `${label}-` : `${label}=${value}`,
      '--overwrite',
    );
  const before = [...groupBy(nodes, ({ sample }) => sample.labels[label] ?? otherwise)];
  return {
    commands: [set(nodes, profile)],
    undo: step('Give the nodes their old label.', ...before.map(([value, some]) => set(some, value))),
  };
}

/** The GPU Operator shares GPUs in place, by a node's label, so some of the old nodes stand for the new pool. */
export function operatorSteps(
  pool: Pool,
  layout: Layout<Sharer>,
  holdings: Holding[],
  outcome: Outcome,
  floor: Floor,
  change: (workload: Workload) => PodChange,
  facts: FleetWithSizing,
): Steps {
  const { mode, partitionSize, perGpu, nodes } = layout;
  const profile = partitionSize ? `all-${partitionSize}` : `shared-${perGpu}`;
  const label = partitionSize ? 'nvidia.com/mig.config' : 'nvidia.com/device-plugin.config';
  const staying = outcome.vacated.filter((node) => floor.has(node));
  const changed: Node[] = unique([...staying, ...outcome.vacated, ...holdings.map(({ node }) => node)]).slice(0, nodes);
  const kept = new Set(changed);
  const leaving = (some: Node[]): Node[] => some.filter((node) => !kept.has(node));
  const removed = leaving(outcome.removed);
  const manifestOf = (workload: Workload): string =>
    manifestFor(workload, { nodeSelector: { [label]: profile }, ...change(workload) });
  const shape = shapeOf(pool, { sharing: mode, partitionSize, clientsPerGpu: partitionSize ? 1 : perGpu });
  const to = { pool: pool.name || null, create: false, ...shape, nodes, paidHoursPerHour: 1 };
  return {
    ...joinChanges(
      !partitionSize && timeSlicing(pool, profile, perGpu),
      relabel(pool, changed, label, profile, partitionSize && 'all-disabled'),
      aboutManifests(unique(holdings.map(({ workload }) => workload))),
      letShrink(removed, facts),
    ),
    manifest: manifestsOf(holdings, manifestOf),
    manifestOf,
    cautions: [
      partitionSize
        ? 'Stop the GPU Pods on the labelled nodes first. The Operator must use the single MIG strategy, and may reboot them.'
        : 'If the device plugin already has a ConfigMap, add the profile to that one and leave out the first two commands.',
      "A node that GKE recreates loses the label, unless it is in its pool's labels.",
      ...leavingCautions({ vacated: leaving(outcome.vacated), removed }, facts),
    ],
    evidence: { plan: { ...planOf(holdings, removed), to } },
  };
}

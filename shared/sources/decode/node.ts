import { z } from 'zod';
import type { NodeSample } from '../../../schemas/samples/kubernetes.ts';
import { consumptionOf, gkeLabel } from '../../catalog/labels.ts';
import { regionOf } from '../../core/scope.ts';
import { check, type Item, isItem, type Labels, listOf, maybeWord, section, taintList, wordOr, yes } from './fields.ts';
import { Conditions, keepKeys, Metadata, Quantities, trueCondition } from './metadata.ts';
import { type Hardware, hardwareOf } from './node-hardware.ts';

const RawNode = z.object({
  metadata: Metadata,
  spec: section({
    providerID: wordOr(''),
    unschedulable: yes,
    taints: taintList,
  }),
  status: section({
    capacity: Quantities,
    allocatable: Quantities,
    conditions: Conditions,
    images: listOf(z.unknown()),
    nodeInfo: section({ kubeletVersion: maybeWord, kernelVersion: maybeWord }),
  }),
});

export interface DecodedNode {
  type: 'node';
  name: string;
  pool: string | null;
  /** From the provider id. */
  project: string | null;
  zone: string | null;
  /** Null if it has no accelerator. */
  sample: NodeSample | null;
  /** Unless the Node states its count, its pool knows better. */
  countedBy: Hardware['countedBy'];
  /** Whether it has what only a running kubelet writes. */
  fromKubelet: boolean;
}

const DISCOVERY_LABEL = /^(feature\.node\.kubernetes\.io\/|nvidia\.com\/(gpu\.deploy\.|gfd\.|mig-))/;

function driverOf(labels: Labels): string | null {
  const nvidia = (name: string): string | undefined => labels[`nvidia.com/cuda.${name}`];
  const parts = [nvidia('driver.major'), nvidia('driver.minor'), nvidia('driver.rev')].filter(Boolean);
  return nvidia('driver-version.full') || parts.join('.') || labels['cloud.google.com/gke-gpu-driver-version'] || null;
}

function isolationOf(labels: Labels): NodeSample['isolation'] {
  if (labels['sandbox.gke.io/runtime']) return 'sandbox';
  const confidential =
    labels['cloud.google.com/gke-confidential-nodes'] === 'true' ||
    labels['cloud.google.com/gke-confidential-nodes-instance-type'];
  return confidential ? 'confidential' : 'none';
}

/** HAMi lists a node's cards by UUID in an annotation, which is not kept. */
function registeredCards({ metadata }: Item): number {
  const annotations = isItem(metadata) && isItem(metadata.annotations) ? metadata.annotations : {};
  const list = annotations['hami.io/node-nvidia-register'] ?? annotations['4pd.io/node-nvidia-register'];
  return typeof list === 'string' ? new Set(list.match(/(?<=^|[:"])GPU-[\w-]+/g)).size : 0;
}

export function decodeNode(item: Item, what: string): DecodedNode {
  const { metadata, spec, status } = check(RawNode, item, what);
  const { name, labels } = metadata;
  const label = (key: string): string | undefined => labels[key];
  const [, project = null, providerZone = null] = /^gce:\/\/([^/]+)\/([^/]+)\//.exec(spec.providerID) ?? [];
  const zone =
    labels['topology.kubernetes.io/zone'] || labels['failure-domain.beta.kubernetes.io/zone'] || providerZone;
  const pool = gkeLabel(label, 'gke-nodepool');
  // A node that lists no allocatable resources at all offers its capacity, as the API server's defaults have it.
  const allocatable = Object.keys(status.allocatable).length > 0 ? status.allocatable : status.capacity;
  const found = hardwareOf({ labels, capacity: status.capacity, allocatable, registered: registeredCards(item) });
  const fromKubelet = status.images.length > 0 || Boolean(status.nodeInfo.kernelVersion);
  const node = { type: 'node', name, pool, project, zone, fromKubelet } as const;
  if (!found) return { sample: null, countedBy: 'nothing', ...node };

  const { countedBy, ...hardware } = found;
  const readiness = status.conditions.find(({ type }) => type === 'Ready');
  const sample: NodeSample = {
    uid: metadata.uid ?? name,
    name,
    createdAt: metadata.creationTimestamp,
    pool,
    zone,
    region: labels['topology.kubernetes.io/region'] || (zone && regionOf(zone)),
    topology: gkeLabel(label, 'gke-tpu-topology'),
    consumption: consumptionOf(label) ?? 'on_demand',
    reservation: gkeLabel(label, 'reservation-name'),
    isolation: isolationOf(labels),
    driverVersion: driverOf(labels),
    taints: spec.taints,
    // An export that leaves the conditions out does not show the node to be down.
    ready: !readiness || trueCondition(status.conditions, 'Ready') !== undefined,
    readyChangedAt: readiness?.lastTransitionTime ?? null,
    cordoned: spec.unschedulable,
    problems: status.conditions
      .filter((condition) => condition.type !== 'Ready' && condition.status.toLowerCase() === 'true')
      .map(({ type, reason, lastTransitionTime }) => ({ type, reason, since: lastTransitionTime })),
    cpu: allocatable.cpu ?? null,
    memoryBytes: allocatable.memory ?? null,
    daemonCpu: 0,
    daemonMemoryBytes: 0,
    version: status.nodeInfo.kubeletVersion,
    bookedUntil: null,
    labels: keepKeys(labels, (key) => !DISCOVERY_LABEL.test(key)),
    annotations: metadata.annotations,
    ...hardware,
  };
  return { sample, countedBy, ...node };
}

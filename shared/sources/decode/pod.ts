import { z } from 'zod';
import type { PodSample } from '../../../schemas/samples/kubernetes.ts';
import { maxOf, sum } from '../../core/lists.ts';
import { isFinished } from '../../fleet/holdings.ts';
import { check, type Item, isItem, listOf, maybeCount, maybeTime, maybeWord, section, word, wordOr } from './fields.ts';
import { baseNameIn, Conditions, Metadata, type Owner, ownerOf, trueCondition } from './metadata.ts';
import { placementOf } from './pod-placement.ts';
import { needsOf, otherDeviceOf, PodSpec } from './pod-spec.ts';

const ContainerStatuses = listOf(
  z.object({ restartCount: maybeCount, state: section({ terminated: section({ finishedAt: maybeTime }) }) }),
);

const RawPod = z.object({
  metadata: Metadata,
  spec: PodSpec,
  status: section({
    phase: maybeWord,
    startTime: maybeTime,
    conditions: Conditions,
    containerStatuses: ContainerStatuses,
    initContainerStatuses: ContainerStatuses,
    resourceClaimStatuses: listOf(z.object({ name: word, resourceClaimName: wordOr('') })),
  }),
});
type RawPod = z.infer<typeof RawPod>;

export interface DecodedPod {
  type: 'pod';
  /** Until the inventory has joined it, it is its own workload and has no claims or eviction blocker. */
  sample: PodSample;
  owner: Owner | null;
  /** The name of each of its ResourceClaims; null for one that is yet to be made from its template. */
  claimNames: (string | null)[];
  localStorage: boolean;
  /** Whether it has what only a running kubelet writes. */
  fromKubelet: boolean;
}

const PHASES = ['Pending', 'Running', 'Succeeded', 'Failed'];
const DEFAULT_GRACE_SECONDS = 30;

function finishedAt({ status }: RawPod): number | null {
  const containers = [...status.containerStatuses, ...status.initContainerStatuses];
  // A container that never ran is given the Unix epoch as its end.
  return maxOf(containers, ({ state }) => state.terminated.finishedAt || null);
}

export function decodePod(item: Item, what: string): DecodedPod {
  const raw = check(RawPod, item, what);
  const { metadata, spec, status } = raw;
  const stated = PHASES.find((each) => each.toLowerCase() === status.phase?.trim().toLowerCase());
  const phase = stated ?? status.phase ?? (spec.nodeName ? 'Unknown' : 'Pending');
  const scheduledAt = trueCondition(status.conditions, 'PodScheduled')?.lastTransitionTime;
  const waiting = spec.nodeName ? undefined : status.conditions.find(({ type }) => type === 'PodScheduled');
  const owner = ownerOf(metadata);
  const sample: PodSample = {
    uid: metadata.uid ?? `${metadata.namespace}/${metadata.name}`,
    namespace: metadata.namespace,
    name: metadata.name,
    workloadKind: 'Pod',
    workload: metadata.name,
    node: spec.nodeName,
    phase,
    createdAt: metadata.creationTimestamp,
    startedAt: spec.nodeName ? (status.startTime ?? scheduledAt ?? metadata.creationTimestamp) : null,
    finishedAt: isFinished({ phase }) ? finishedAt(raw) : null,
    claims: [],
    restartPolicy: spec.restartPolicy,
    deadline: spec.activeDeadlineSeconds && status.startTime ? status.startTime + spec.activeDeadlineSeconds : null,
    gracePeriodSeconds: spec.terminationGracePeriodSeconds ?? DEFAULT_GRACE_SECONDS,
    restarts: sum(status.containerStatuses, ({ restartCount }) => restartCount ?? 0),
    waitingReason: waiting?.reason || null,
    waitingMessage: waiting?.message ?? null,
    evictionBlocker: null,
    disruptableShare: null,
    minAvailable: null,
    labels: metadata.labels,
    annotations: metadata.annotations,
    control: null,
    emptyDir: spec.volumes.some(({ emptyDir }) => emptyDir),
    otherDevice: otherDeviceOf(spec),
    ...needsOf(spec),
    baseName: baseNameIn(metadata, 'Pod', owner),
    placement: placementOf(spec, metadata),
  };
  const madeFor = (name: string): string | null =>
    status.resourceClaimStatuses.find((made) => made.name === name)?.resourceClaimName || null;
  return {
    type: 'pod',
    sample,
    owner,
    claimNames: spec.resourceClaims.map(({ name, resourceClaimName }) => resourceClaimName ?? madeFor(name)),
    fromKubelet: isItem(item.status) && Boolean(item.status.hostIP),
    localStorage: spec.volumes.some(({ hostPath, emptyDir }) => hostPath || (emptyDir && emptyDir.medium !== 'Memory')),
  };
}

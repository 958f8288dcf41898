import { z } from 'zod';
import type { PodNeeds } from '../../../schemas/samples/kubernetes.ts';
import { isAcceleratorResource, isOtherGpuResource } from '../../catalog/labels.ts';
import { sum, unique } from '../../core/lists.ts';
import { labelMap, listOf, maybeInteger, maybeWord, section, word, wordOr } from './fields.ts';
import { Quantities } from './metadata.ts';
import { PodAffinity, Ports, Requirements, Spreads } from './pod-placement.ts';

const Resources = section({ requests: Quantities, limits: Quantities });

const RawContainer = z.object({
  name: wordOr(''),
  image: wordOr(''),
  restartPolicy: maybeWord,
  resources: Resources,
  ports: Ports,
});
type RawContainer = z.infer<typeof RawContainer>;

/** Only these fields of a Pod's spec are read; environment values and arguments are not among them. */
export const PodSpec = z.object({
  nodeName: maybeWord,
  restartPolicy: maybeWord,
  containers: z.array(RawContainer),
  initContainers: listOf(RawContainer),
  overhead: Quantities,
  resources: Resources,
  resourceClaims: listOf(z.object({ name: word, resourceClaimName: maybeWord })),
  nodeSelector: labelMap,
  affinity: section({
    nodeAffinity: section({
      requiredDuringSchedulingIgnoredDuringExecution: section({
        nodeSelectorTerms: listOf(z.object({ matchExpressions: Requirements })),
      }),
    }),
    podAffinity: PodAffinity,
    podAntiAffinity: PodAffinity,
  }),
  topologySpreadConstraints: Spreads,
  hostNetwork: z.boolean().nullish(),
  tolerations: listOf(z.object({ key: wordOr(''), operator: wordOr('Equal'), value: wordOr(''), effect: wordOr('') })),
  priority: maybeInteger,
  priorityClassName: maybeWord,
  terminationGracePeriodSeconds: maybeInteger,
  activeDeadlineSeconds: maybeInteger,
  volumes: listOf(
    z.object({
      hostPath: z.object({}).nullish(),
      persistentVolumeClaim: z.object({}).nullish(),
      emptyDir: z.object({ medium: maybeWord }).nullish(),
    }),
  ),
});
export type PodSpec = z.infer<typeof PodSpec>;

/** A limit without a request is the request. */
const requestOf = ({ resources }: RawContainer, name: string): number =>
  resources.requests[name] ?? resources.limits[name] ?? 0;

/** The scheduler's formula: sidecars run beside the apps, and beside each init container that starts after them. */
function podRequest(spec: PodSpec, name: string): number {
  let sidecars = 0;
  let startUp = 0;
  for (const container of spec.initContainers) {
    const request = requestOf(container, name);
    startUp = Math.max(startUp, sidecars + request);
    if (container.restartPolicy === 'Always') sidecars += request;
  }
  const running = sidecars + sum(spec.containers, (container) => requestOf(container, name));
  const wholePod = isAcceleratorResource(name) ? undefined : spec.resources.requests[name];
  return (wholePod ?? Math.max(startUp, running)) + (spec.overhead[name] ?? 0);
}

export function needsOf(spec: PodSpec): PodNeeds {
  const names = unique(
    [...spec.initContainers, ...spec.containers].flatMap(({ resources }) =>
      Object.keys({ ...resources.requests, ...resources.limits }),
    ),
  ).filter((name) => isAcceleratorResource(name) && podRequest(spec, name) > 0);
  const { nodeSelectorTerms } = spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution;
  return {
    requests: Object.fromEntries(names.map((name) => [name, podRequest(spec, name)])),
    cpu: podRequest(spec, 'cpu'),
    memoryBytes: podRequest(spec, 'memory'),
    containers: spec.containers.map((container) => ({
      name: container.name,
      image: container.image,
      cpu: requestOf(container, 'cpu'),
      memoryBytes: requestOf(container, 'memory'),
      accelerators: sum(names, (name) => requestOf(container, name)),
    })),
    nodeSelector: spec.nodeSelector,
    nodeAffinity: nodeSelectorTerms.map(({ matchExpressions }) => matchExpressions),
    tolerations: spec.tolerations,
    priority: spec.priority,
    priorityClass: spec.priorityClassName,
  };
}

/** A GPU under a name that only its device plugin can turn into cards, such as `volcano.sh/vgpu-number`. */
export const otherDeviceOf = ({ containers, initContainers }: PodSpec): string | null =>
  [...containers, ...initContainers]
    .flatMap(({ resources }) => Object.entries({ ...resources.limits, ...resources.requests }))
    .find(([name, units]) => units > 0 && isOtherGpuResource(name))?.[0] ?? null;

export const requestsAccelerators = ({ requests }: PodNeeds): boolean => Object.keys(requests).length > 0;

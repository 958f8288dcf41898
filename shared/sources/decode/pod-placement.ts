import { z } from 'zod';
import type { NodeRequirement, Placement, Separation } from '../../../schemas/samples/kubernetes.ts';
import { unique } from '../../core/lists.ts';
import { ZONE_LABEL } from '../../fleet/placement.ts';
import { labelMap, listOf, maybeCount, maybeWord, word, wordOr } from './fields.ts';
import type { Metadata } from './metadata.ts';

// Most Pods have none of these fields, so each is left undefined and not given a default.

export const Requirements = listOf(z.object({ key: word, operator: word, values: listOf(word) }));

export const LabelSelector = z.object({ matchLabels: labelMap, matchExpressions: Requirements });

export const requirementsOf = ({ matchLabels, matchExpressions }: z.infer<typeof LabelSelector>): NodeRequirement[] => [
  ...Object.entries(matchLabels).map(([key, value]) => ({ key, operator: 'In', values: [value] })),
  ...matchExpressions,
];

const Term = z.object({
  topologyKey: wordOr(''),
  labelSelector: LabelSelector.nullish(),
  matchLabelKeys: listOf(word),
});
type Term = z.infer<typeof Term>;

export const PodAffinity = z
  .object({
    requiredDuringSchedulingIgnoredDuringExecution: listOf(
      Term.extend({ namespaces: listOf(word), namespaceSelector: z.object({}).nullish() }),
    ),
  })
  .nullish();

export const Spreads = z.array(Term.extend({ maxSkew: maybeCount, whenUnsatisfiable: maybeWord })).nullish();

const PortNumber = z.union([z.number(), z.string()]).nullish();
export const Ports = z
  .array(z.object({ containerPort: PortNumber, hostPort: PortNumber, protocol: z.string().nullish() }))
  .nullish();

interface Container {
  restartPolicy: string | null;
  ports?: z.infer<typeof Ports>;
}

interface Spec {
  hostNetwork?: boolean | null;
  containers: Container[];
  initContainers: Container[];
  affinity: { podAffinity?: z.infer<typeof PodAffinity>; podAntiAffinity?: z.infer<typeof PodAffinity> };
  topologySpreadConstraints?: z.infer<typeof Spreads>;
  volumes: { persistentVolumeClaim?: object | null }[];
}

function hostPortsOf({ containers, initContainers, hostNetwork }: Spec): string[] {
  const found: string[] = [];
  for (const { ports } of containers.concat(initContainers.filter(({ restartPolicy }) => restartPolicy === 'Always'))) {
    for (const { containerPort, hostPort, protocol } of ports ?? []) {
      const port = Number(hostPort) || (hostNetwork && Number(containerPort));
      if (port) found.push(`${port}/${protocol || 'TCP'}`);
    }
  }
  return found;
}

/** A term without a selector selects no Pod. */
function separationOf(
  term: Term,
  labels: Metadata['labels'],
  rest: Omit<Separation, 'key' | 'selector'>,
): Separation[] {
  if (!term.labelSelector) return [];
  const alike = term.matchLabelKeys
    .filter((key) => Object.hasOwn(labels, key))
    .map((key) => ({ key, operator: 'In', values: [labels[key] ?? ''] }));
  return [{ key: term.topologyKey, selector: [...requirementsOf(term.labelSelector), ...alike], ...rest }];
}

/** Null for a Pod that may run beside any other. */
export function placementOf(spec: Spec, { namespace, labels }: Metadata): Placement | null {
  const { podAffinity, podAntiAffinity } = spec.affinity;
  const ports = hostPortsOf(spec);
  const tiedTo =
    podAffinity?.requiredDuringSchedulingIgnoredDuringExecution.map(({ topologyKey }) => topologyKey) ?? [];
  // Volumes are not read, and the usual kind is a zonal disk.
  if (spec.volumes.some(({ persistentVolumeClaim }) => persistentVolumeClaim)) tiedTo.push(ZONE_LABEL);
  const apart: Separation[] = [];
  for (const term of podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? []) {
    // A selector of namespaces is taken to select them all.
    const namespaces = term.namespaceSelector ? null : term.namespaces.length > 0 ? term.namespaces : [namespace];
    apart.push(...separationOf(term, labels, { namespaces, maxSkew: null }));
  }
  for (const term of spec.topologySpreadConstraints ?? []) {
    if (term.whenUnsatisfiable !== 'ScheduleAnyway')
      apart.push(...separationOf(term, labels, { namespaces: [namespace], maxSkew: term.maxSkew || 1 }));
  }
  return ports.length + tiedTo.length + apart.length > 0 ? { ports, tiedTo: unique(tiedTo), apart } : null;
}

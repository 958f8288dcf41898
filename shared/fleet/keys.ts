import { workloadKindOf } from '../catalog/workload-kinds.ts';
import { keyOf, unique } from '../core/lists.ts';
import type { Pool, Workload } from './fleet.ts';

// Rows of samples, of the ledger and of incidents are matched to the fleet, and to each other, by these keys.

interface InScope {
  scope: string;
}

/** A workload as the ledger's columns name it. */
export interface WorkloadName extends InScope {
  namespace: string | null;
  workloadKind: string | null;
  workload: string | null;
  /** The name that its runs share, where that is not the one that the form of its name gives. */
  baseName?: string | null;
}

export const workloadKey = ({ scope, namespace, workloadKind, workload }: WorkloadName): string =>
  keyOf(scope, namespace, workloadKind, workload);

/** The same key, for what calls its kind `kind` and its name `name`. */
export const workloadKeyIn = (
  scope: string,
  { namespace, kind, name }: Record<'namespace' | 'kind' | 'name', string>,
): string => workloadKey({ scope, namespace, workloadKind: kind, workload: name });

export const scopesOf = (members: (Workload | Pool)[]): string[] => unique(members.map(({ cluster }) => cluster.scope));

export const poolKey = ({ scope, pool }: InScope & { pool: string | null }): string => keyOf(scope, pool);

/** Stored findings hold claims under this key, so its form must stay. */
export const nodeKey = ({ scope, node }: InScope & { node: string | null }): string => keyOf(scope, node);

export const nodeNameIn = (scope: string, key: string): string => key.slice(keyOf(scope, '').length);

// Kubernetes generates names with five characters that are never vowels. Schedulers append a time instead.
const GENERATED = /-[bcdfghjklmnpqrstvwxz2456789]{5}/.source;
const TIME = /-\d{8,19}|-\d{4}-\d\d-\d\d[\dtz-]*|-\d{8}[t-]\d{4,6}z?/.source;

export const RUN_SUFFIX = `(${GENERATED}|${TIME})+$`;
const AFTER_NAME = new RegExp(`(?<=.)${RUN_SUFFIX}`);

export const TIME_SUFFIX = new RegExp(`(?<=.)(${TIME})+$`);

/** The name that the runs of one CronJob, template or generated name share. A service or a notebook keeps its own. */
export function runsName(kind: string | null, name: string, baseName?: string | null): string {
  if (baseName) return baseName;
  const type = kind === 'Pod' ? 'batch' : (workloadKindOf(kind ?? '')?.type ?? 'batch');
  return type === 'batch' ? name.replace(AFTER_NAME, '') : name;
}

/** One key for all the runs of a workload, which are one subject of findings. */
export const runsKey = (workload: WorkloadName): string =>
  workloadKey({ ...workload, workload: runsName(workload.workloadKind, workload.workload ?? '', workload.baseName) });

export const runsKeyOf = ({ cluster: { scope }, namespace, kind, name, baseName }: Workload): string =>
  runsKey({ scope, namespace, workloadKind: kind, workload: name, baseName });

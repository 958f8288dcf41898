import type { Settings } from '../../schemas/settings/index.ts';
import { hostsPerSlice } from '../catalog/machines.ts';
import { workloadKindOf } from '../catalog/workload-kinds.ts';
import { minOf } from '../core/lists.ts';
import { count } from '../core/words.ts';
import { controlOf } from '../fleet/controllers/owners.ts';
import type { Workload } from '../fleet/fleet.ts';
import { isBatch, nodesOf } from '../fleet/workloads.ts';
import type { FleetWithSizing } from './facts.ts';
import { historyOf, type Unjudged } from './usage.ts';

export type Tolerance = { is: 'tolerant'; why: string } | { is: 'intolerant'; reason: string } | Unjudged;

const intolerant = (reason: string): Tolerance => ({ is: 'intolerant', reason });

/** What the settings say of a workload: by its name if they name it, else by its namespace. */
function stated({ namespace, name }: Workload, settings: Settings): Tolerance | null {
  const lists = settings.rules['spot-candidate'];
  for (const entry of [`${namespace}/${name}`, `${namespace}/*`]) {
    if (lists.intolerant.includes(entry)) return intolerant('the settings say that it does not tolerate interruption');
    if (lists.tolerant.includes(entry))
      return { is: 'tolerant', why: 'the settings say that it tolerates interruption' };
  }
  return null;
}

/** Where the Job itself was not read, its Pods may still show that it is retried. */
function ofJobPods({ kind, holdings, failed }: Workload): Tolerance {
  const pods = holdings.flatMap(({ pod }) => pod ?? []);
  const restarting = pods.every(({ restartPolicy }) => restartPolicy === 'OnFailure');
  if (pods.length > 0 && restarting) return { is: 'tolerant', why: 'its Pods are restarted when they fail' };
  // A CronJob's failed Pod may be of an earlier run.
  const firstFailure = workloadKindOf(kind)?.scheduled ? null : minOf(failed, (pod) => pod.finishedAt ?? pod.createdAt);
  if (firstFailure !== null && pods.some(({ createdAt }) => createdAt !== null && createdAt >= firstFailure))
    return { is: 'tolerant', why: 'it has been retried after a failure' };
  return { is: 'unknown', reason: 'whether it is retried was not read' };
}

/** That of the workload, or of a Job under it. A Pod's own deadline starts again with each try. */
const hasDeadline = (workload: Workload): boolean =>
  Boolean(workload.sample?.deadline) ||
  (controlOf(workload)?.owners ?? []).some(({ fields }) =>
    Object.keys(fields ?? {}).some((path) => path.endsWith('.activeDeadlineSeconds')),
  );

function ofJob(workload: Workload): Tolerance {
  // It fails at its deadline whatever retries are left, and nothing says how much time it has to spare.
  if (hasDeadline(workload))
    return intolerant('it has a deadline, which lost work or a wait for nodes could make it miss');
  const retries = workload.sample?.retries ?? null;
  if (retries === null) return ofJobPods(workload);
  return retries > 0
    ? { is: 'tolerant', why: `it is retried up to ${count(retries, 'time')}` }
    : intolerant('it is not retried');
}

/** A service has a spare replica if the others could have carried its busiest hour. */
function ofService(workload: Workload, facts: FleetWithSizing, settings: Settings): Tolerance {
  const { after, maxLoad } = settings.rules['spot-candidate'];
  const { kind, holdings } = workload;
  // The Pods of other kinds have identities or work as one, and those on one node or slice are lost together.
  const nodes = nodesOf(workload);
  if (
    workloadKindOf(kind)?.replicas !== 'interchangeable' ||
    nodes.length < 2 ||
    nodes.some(({ sample }) => hostsPerSlice(sample) > 1)
  )
    return intolerant('it is not a Deployment with independent replicas on several nodes');
  const history = historyOf(workload, facts, settings, after, true);
  if (history.is !== 'measured') return history;
  const load = (history.measures.busiestHour * nodes.length) / (nodes.length - 1);
  if (load > maxLoad) return intolerant(`with a node lost, its busiest hour would be at ${Math.round(load)}%`);
  return {
    is: 'tolerant',
    why: `its ${holdings.length} replicas could lose a node and still serve their busiest hour`,
  };
}

/** Whether a workload can stand losing a node without warning. A service's lone replica never can. */
export function toleranceOf(workload: Workload, facts: FleetWithSizing, settings: Settings): Tolerance {
  const batch = isBatch(workload);
  if (!batch && workload.holdings.length < 2) return intolerant('it has one replica');
  return stated(workload, settings) ?? (batch ? ofJob(workload) : ofService(workload, facts, settings));
}

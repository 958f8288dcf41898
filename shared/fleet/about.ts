import { createHash } from 'node:crypto';
import type { Metadata, Subject } from '../../schemas/finding.ts';
import { unique } from '../core/lists.ts';
import { projectScope, scopeNumber } from '../core/scope.ts';
import type { Cluster, Node, Pool, Workload } from './fleet.ts';
import { runsName } from './keys.ts';
import type { Labelled } from './teams.ts';

/** What a verdict is about, and who owns it. */
export interface About {
  scope: string;
  subject: Subject;
  /** Nearest first. */
  owners: Metadata[];
  pools: string[];
}

/** A finding's identity is its rule and its subject, and nothing that changes while it is open or from run to run. */
export function findingId(rule: string, { subject, scope }: Pick<About, 'subject' | 'scope'>): string {
  const { kind, project, location, cluster, namespace, workloadKind } = subject;
  const name = kind === 'workload' ? runsName(workloadKind, subject.name, subject.baseName) : subject.name;
  const identity =
    JSON.stringify([kind, project, location, cluster, namespace, workloadKind, name]) + (scopeNumber(scope) ?? '');
  return `${rule}-${createHash('sha256').update(identity).digest('hex').slice(0, 12)}`;
}

export const ownersOf = (...objects: Labelled[]): Metadata[] =>
  objects.flatMap((object) => (object ? [{ labels: object.labels, annotations: object.annotations ?? {} }] : []));

function inCluster(
  cluster: Cluster,
  subject: Pick<Subject, 'kind' | 'name'> & Partial<Subject>,
  near: Labelled[],
  pools: string[],
): About {
  const { scope, project, location } = cluster;
  return {
    scope,
    subject: { project, location, cluster: cluster.cluster, namespace: '', workloadKind: '', ...subject },
    owners: ownersOf(...near, cluster.sample),
    pools,
  };
}

export const aboutCluster = (cluster: Cluster): About =>
  inCluster(cluster, { kind: 'cluster', name: cluster.cluster }, [], []);

export const aboutPool = (pool: Pool): About =>
  inCluster(pool.cluster, { kind: 'pool', name: pool.name }, [pool.sample ?? pool.machine], [pool.name]);

export const aboutNode = ({ pool, sample }: Node): About =>
  inCluster(pool.cluster, { kind: 'node', name: sample.name }, [sample], [pool.name]);

export function aboutWorkload({
  cluster,
  namespace,
  kind,
  name,
  baseName,
  sample,
  holdings,
  waiting,
}: Pick<Workload, 'cluster' | 'namespace' | 'kind' | 'name' | 'baseName' | 'sample' | 'holdings' | 'waiting'>): About {
  const near = [sample, holdings[0]?.pod ?? waiting[0], cluster.namespaces.get(namespace)];
  const pools = unique(holdings.map(({ node }) => node.pool.name));
  return inCluster(
    cluster,
    { kind: 'workload', namespace, name, workloadKind: kind, ...(baseName && { baseName }) },
    near,
    pools,
  );
}

/** A reservation or a quota. `location` is its zone or region. */
export const aboutCapacity = (
  kind: 'reservation' | 'quota',
  project: string,
  location: string,
  name: string,
): About => ({
  scope: projectScope(project),
  subject: { kind, project, location, cluster: '', namespace: '', name, workloadKind: '' },
  owners: [],
  pools: [],
});

import type { Subject } from '../../schemas/finding.ts';
import type { Incident } from '../../schemas/tables/disruption.ts';
import type { ReadKind } from '../../schemas/terms.ts';
import { groupBy } from '../core/lists.ts';
import { placeOf } from '../core/scope.ts';
import { type About, aboutPool, aboutWorkload, ownersOf } from '../fleet/about.ts';
import { baseNameAmong } from '../fleet/base-names.ts';
import type { Cluster, Pool } from '../fleet/fleet.ts';
import { poolKey, workloadKeyIn } from '../fleet/keys.ts';
import { acceleratorsOn } from '../fleet/nodes.ts';
import { acceleratorsHeld, isBatch, nodesOf } from '../fleet/workloads.ts';
import type { Exposure } from './exposure.ts';
import type { FleetWithDisruption } from './facts.ts';
import { recoveriesOf, type WorkloadHistory } from './histories.ts';
import type { Stop } from './jobsets.ts';
import type { Spans } from './statistics.ts';

/** A subject that only events name. It has the identity that it would have if its object had been read. */
export function aboutNamed(
  scope: string,
  cluster: Cluster | undefined,
  subject: Pick<Subject, 'kind' | 'name'> & Partial<Subject>,
): About {
  const { workloadKind, name } = subject;
  const baseName = cluster && workloadKind && baseNameAmong(cluster.baseNames, workloadKind, name);
  return {
    scope,
    subject: { ...placeOf(scope), namespace: '', workloadKind: '', ...subject, ...(baseName && { baseName }) },
    owners: ownersOf(cluster?.sample),
    pools: [],
  };
}

/** The record of a pool or of a training workload, as the rules on interruptions and recovery judge it. */
export interface Track {
  about: About;
  accelerators: number;
  onSpot: boolean;
  /** Whether its interruptions were read, so that having none means something. */
  read: boolean;
  stops: Stop[];
  recoveries: Spans[];
  /** Outages that are not over, oldest first. */
  open: { since: number; node: string | null }[];
  incidents: Incident[];
  /** Set for a workload. */
  history: WorkloadHistory | null;
  /** Set for a pool. */
  exposure: Exposure[];
}

const isGone = (cluster: Cluster | undefined, list: ReadKind): boolean => cluster?.read.has(list) ?? false;

function poolTracks({ clusters, disruption }: FleetWithDisruption, byScope: Map<string, Cluster>): Track[] {
  const incidents = groupBy(
    disruption.incidents.filter(({ pool }) => pool),
    poolKey,
  );
  const exposure = groupBy(disruption.exposure, poolKey);
  const track = (scope: string, name: string, pool: Pool | null): Track => {
    const all: Incident[] = incidents.get(poolKey({ scope, pool: name })) ?? [];
    const begun = all.filter(({ startedAt }) => startedAt >= disruption.window.from);
    const cluster = byScope.get(scope);
    return {
      about: pool ? aboutPool(pool) : aboutNamed(scope, cluster, { kind: 'pool', name }),
      accelerators: acceleratorsOn(pool?.nodes ?? []),
      onSpot: pool?.machine.consumption === 'spot',
      read: disruption.read.has(scope),
      stops: begun.map(({ startedAt }) => ({ at: startedAt, events: 1 })),
      recoveries: recoveriesOf(begun),
      open: all.filter(({ status }) => status === 'open').map(({ startedAt, node }) => ({ since: startedAt, node })),
      incidents: all,
      history: null,
      exposure: exposure.get(poolKey({ scope, pool: name })) ?? [],
    };
  };
  const known = new Map(
    clusters.flatMap(({ pools }) => pools.filter(({ name }) => name).map((pool) => [pool.key, pool])),
  );
  return [
    ...[...known.values()].map((pool) => track(pool.cluster.scope, pool.name, pool)),
    ...[...incidents]
      .filter(([key, [{ scope }]]) => !known.has(key) && !isGone(byScope.get(scope), 'cluster'))
      .map(([, [{ scope, pool }]]) => track(scope, pool ?? '', null)),
  ];
}

function workloadTracks({ clusters, disruption }: FleetWithDisruption, byScope: Map<string, Cluster>): Track[] {
  const histories = new Map(disruption.workloads.map((history) => [workloadKeyIn(history.scope, history), history]));
  const recorded = (scope: string, history: WorkloadHistory | null) => ({
    read: disruption.read.has(scope),
    stops: history?.stops ?? [],
    recoveries: history?.recoveries ?? [],
    open: history?.downSince == null ? [] : [{ since: history.downSince, node: null }],
    incidents: history?.incidents ?? [],
    history,
    exposure: [],
  });
  const running = clusters.flatMap(({ scope, workloads }) =>
    workloads.filter(isBatch).map((workload) => ({
      ...recorded(scope, histories.get(workload.key) ?? null),
      about: aboutWorkload(workload),
      accelerators: acceleratorsHeld(workload),
      onSpot: nodesOf(workload).some(({ sample }) => sample.consumption === 'spot'),
    })),
  );
  const unlisted = disruption.workloads
    .filter(({ workload, scope }) => !workload && !isGone(byScope.get(scope), 'pods'))
    .map((history) => {
      const { scope, namespace, name, kind } = history;
      const about = aboutNamed(scope, byScope.get(scope), { kind: 'workload', namespace, name, workloadKind: kind });
      return { ...recorded(scope, history), about, accelerators: 0, onSpot: false };
    });
  return [...running, ...unlisted];
}

/** Every pool and training workload that is not known to be gone. */
export function tracksOf(facts: FleetWithDisruption): Track[] {
  const byScope = new Map(facts.clusters.map((cluster) => [cluster.scope, cluster]));
  return [...poolTracks(facts, byScope), ...workloadTracks(facts, byScope)];
}

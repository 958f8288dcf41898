import type { Gap } from '../../schemas/scan.ts';
import type { FleetSummary, Now, PoolSummary } from '../../schemas/summary.ts';
import { countsNodes } from '../capacity/needs.ts';
import { indexKueue } from '../capacity/queues.ts';
import { queuedIn } from '../capacity/waiting.ts';
import { modelTitle } from '../catalog/accelerators.ts';
import { groupBy, round, roundKnown, sum, sumKnown, unique } from '../core/lists.ts';
import { isClusterScope } from '../core/scope.ts';
import { count } from '../core/words.ts';
import type { Cluster, Node, Pool } from '../fleet/fleet.ts';
import { acceleratorsOn } from '../fleet/nodes.ts';
import { silentNodes } from '../ledger/use/silence.ts';
import type { CommonFacts, Facts } from '../rules/facts.ts';

type Unused = CommonFacts['capacity']['unused'];

const acceleratorsOf = (nodes: Node[]): number => round(acceleratorsOn(nodes), 4);
const allocatedOf = (nodes: Node[]): number =>
  round(
    sum(nodes, ({ allocated }) => allocated),
    4,
  );

function nowOf(clusters: Cluster[], unused: Unused, queued = 0): Now {
  const nodes = clusters.flatMap((cluster) => cluster.nodes);
  const prices = [
    ...nodes.map(({ price }) => price?.usdPerHour ?? null),
    ...unused.map(({ usdPerHour }) => usdPerHour),
  ];
  return {
    nodes: nodes.length,
    accelerators: acceleratorsOf(nodes),
    allocated: allocatedOf(nodes),
    queued: round(queued, 4),
    unpriced:
      acceleratorsOf(nodes.filter(({ price }) => !price)) +
      sum(unused, (one) => (one.usdPerHour === null ? one.accelerators : 0)),
    usdPerHour:
      prices.length === 0
        ? null
        : roundKnown(
            sumKnown(prices, (usd) => usd),
            6,
          ),
  };
}

function poolSummary({ cluster, name, sample, machine, nodes }: Pool): PoolSummary {
  return {
    name,
    project: cluster.project,
    cluster: cluster.cluster,
    machineType: machine.machineType,
    model: machine.model,
    nodes: nodes.length,
    minNodes: sample && (sample.minNodes ?? nodes.length),
    maxNodes: sample && (sample.maxNodes ?? nodes.length),
    sharing: machine.sharing,
    accelerators: acceleratorsOf(nodes),
    allocated: allocatedOf(nodes),
    usdPerHour: roundKnown(
      sumKnown(nodes, ({ price }) => price?.usdPerHour ?? null),
      6,
    ),
  };
}

/**
 * A cluster that only a Prometheus shows has no Nodes to list, and is read in full once its series are. A deleted one
 * has nothing left to watch.
 */
const isRead = ({ read, sample }: Cluster): boolean =>
  sample?.status === 'DELETED' || (read.has('series') && (countsNodes({ read }) || !sample));

/** Only `scopes`, `pools`, `priceDates` and what is queued are limited to the clusters that are given. */
export function summarize({ clusters, projects, capacity }: CommonFacts): FleetSummary {
  const unused = groupBy(capacity.unused, ({ scope }) => scope);
  const own = clusters.map((cluster) => {
    const queued = queuedIn(cluster, indexKueue(capacity.queues.get(cluster.scope)));
    return { scope: cluster.scope, ...nowOf([cluster], [], queued), complete: isRead(cluster) };
  });
  return {
    ...capacity.summary,
    now: nowOf(
      capacity.clusters,
      capacity.unused,
      sum(own, ({ queued }) => queued),
    ),
    scopes: [
      ...own,
      ...projects.map(({ scope, read }) => ({ scope, ...nowOf([], unused.get(scope) ?? []), complete: read.size > 0 })),
    ],
    pools: clusters.flatMap(({ pools }) => pools.filter(({ name }) => name !== '').map(poolSummary)),
    priceDates: unique(clusters.flatMap(({ nodes }) => nodes.flatMap(({ price }) => price?.asOf ?? []))).sort(),
  };
}

/** The fleet's summary, from those of its groups of clusters. */
export function joinSummaries(groups: [FleetSummary, ...FleetSummary[]]): FleetSummary {
  const [first] = groups;
  const clusters = groups.flatMap(({ scopes }) => scopes.filter(({ scope }) => isClusterScope(scope)));
  return {
    ...first,
    now: {
      ...first.now,
      queued: round(
        sum(clusters, ({ queued }) => queued),
        4,
      ),
    },
    scopes: [...clusters, ...first.scopes.filter(({ scope }) => !isClusterScope(scope))],
    pools: groups.flatMap(({ pools }) => pools),
    priceDates: unique(groups.flatMap(({ priceDates }) => priceDates)).sort(),
  };
}

/** What the totals cannot be trusted for, although no read failed. */
export function* blindGaps(facts: Facts): Iterable<Gap> {
  const allSilent = silentNodes(facts);
  for (const { scope, nodes, pools, read } of facts.clusters) {
    const gap = (reason: string, about?: Gap['about']): Gap => ({ scope, reason, ...(about && { about }) });
    const inPools = (some: Node[]): Gap['about'] => ({ pools: unique(some.map(({ pool }) => pool.name)) });
    const accelerators = (some: Node[]): string => count(acceleratorsOf(some), 'accelerator');
    if (!countsNodes({ read }) && nodes.length === 0 && pools.length > 0) {
      yield gap('Neither Nodes nor instance groups were read, so the size and cost of its pools are unknown.');
    }
    if (nodes.length === 0) continue;
    const silent = nodes.filter((node) => allSilent.has(node));
    if (silent.length > 0) {
      const cause = read.has('series')
        ? 'No valid utilisation samples came in the last hour'
        : 'Utilisation was not read';
      yield gap(`${cause} for ${accelerators(silent)}. That time is unknown, not idle.`, inPools(silent));
    }
    if (!read.has('pods')) yield gap('Pods were not listed, so no node is known to be empty.', { hidesOwners: true });
    const unpriced = groupBy(
      nodes.filter(({ price }) => !price),
      ({ sample }) =>
        sample.machineType
          ? `${sample.machineType} (${sample.consumption}) in ${sample.region ?? 'an unknown region'}`
          : `${modelTitle(sample.model)} on an unknown machine type`,
    );
    for (const [what, some] of unpriced)
      yield gap(
        `There is no price for ${what}, so only hours are counted for ${accelerators(some)}. Set one under prices in the settings.`,
        inPools(some),
      );
  }
}

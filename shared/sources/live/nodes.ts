import type { GroupSample, PoolSample } from '../../../schemas/samples/cluster.ts';
import { HOUR } from '../../../schemas/time.ts';
import type { Reading } from '../../core/ports.ts';
import { clusterScope, type Place } from '../../core/scope.ts';
import { listSome } from '../../core/words.ts';
import { decodeCluster, decodeGroup } from '../decode/cluster.ts';
import { annotationsNamedIn } from '../decode/named-annotations.ts';
import { gapFor, orGap, SourceError } from './errors.ts';
import { getCluster } from './gke.ts';
import type { GoogleClient } from './google.ts';
import { type Json, textAt } from './json.ts';
import { listObjects } from './objects.ts';
import { prometheusOf, readCards } from './prometheus-clusters.ts';
import { type LiveContext, reachCluster } from './reach.ts';
import type { Access } from './target.ts';

/** The sizes of accelerator pools, as their instance groups state them. */
async function* readGroups(google: GoogleClient, project: string, pools: PoolSample[]): AsyncGenerator<Reading> {
  const missing = new Map(
    pools
      .filter((pool) => pool.accelerators > 0)
      .flatMap((pool) => pool.instanceGroups.map((name) => [name, pool.name])),
  );
  if (missing.size > 0) {
    for await (const page of google.aggregated(project, 'instanceGroupManagers')) {
      const rows: GroupSample[] = [];
      for (const item of page) {
        const pool = missing.get(textAt(item, 'name'));
        if (pool !== undefined) rows.push({ ...decodeGroup(item), pool });
        missing.delete(textAt(item, 'name'));
      }
      yield { kind: 'group', rows };
      // A zone that is unreachable does not matter once every group has been seen.
      if (missing.size === 0) break;
    }
  }
  if (missing.size > 0)
    throw new SourceError('partial', `Compute Engine does not list ${listSome([...missing.keys()])}`);
  yield { complete: 'groups' };
}

/** A deleted cluster is known to have nothing. Whether it was Autopilot still decides its past nodes' price. */
function* deletedSnapshot({ cluster: name }: Place, autopilot: boolean): Generator<Reading> {
  yield {
    kind: 'cluster',
    rows: [decodeCluster({ name, status: 'DELETED', autopilot: { enabled: autopilot } }).cluster],
  };
  for (const complete of ['cluster', 'nodes', 'pods', 'claims', 'queues'] as const) yield { complete };
}

/** A cluster as it is now: its description and pools, and its Kubernetes objects or else its instance groups. */
export async function* readSnapshot(
  place: Place,
  access: Access,
  at: number,
  context: LiveContext,
): AsyncGenerator<Reading> {
  if (access.deleted) return yield* deletedSnapshot(place, access.deleted.autopilot);
  const scope = clusterScope(place);
  let described: Json | null = null;
  let pools: PoolSample[] = [];
  let hasGroups = false;
  try {
    described = access.google ? await getCluster(context.google, place) : null;
    if (described) {
      const decoded = decodeCluster(described);
      pools = decoded.pools;
      // Autopilot's instance groups are not in the user's view of the project.
      hasGroups = !decoded.cluster.autopilot;
      yield* [{ kind: 'cluster', rows: [decoded.cluster] }, { kind: 'pool', rows: pools }, { complete: 'cluster' }];
    }
  } catch (error) {
    yield gapFor(scope, "The cluster's description", error);
  }
  if (!described && access.kubeContext === null) return;

  let listed = false;
  try {
    const kube = await reachCluster(described, access.kubeContext, context);
    const { inventory, readings, nodesListed } = await listObjects(kube, scope, annotationsNamedIn(context.settings));
    const servers = inventory.needsCardsShown(pools) ? prometheusOf(access, context) : [];
    const cards = await readCards(servers, { from: at - HOUR, to: at }).catch((error) => {
      readings.push(gapFor(scope, "The number of each node's cards", error));
      return undefined;
    });
    // Part of a list of Nodes is left out: instance groups stand in for all of them.
    yield* inventory.finish(pools, cards).filter(({ kind }) => kind !== 'node' || nodesListed);
    yield* readings;
    listed = nodesListed;
  } catch (error) {
    yield gapFor(scope, 'Nodes and Pods', error);
  }
  if (!listed && hasGroups) yield* orGap(scope, 'Instance groups', readGroups(context.google, place.project, pools));
}

import type { Scan } from '../../schemas/scan.ts';
import type { LedgerEntry } from '../../schemas/tables/ledger.ts';
import { type FleetWithCapacity, withCapacity } from '../capacity/facts.ts';
import { loadCapacityInputs } from '../capacity/load.ts';
import { loadPriceBook, lookUpPrices } from '../catalog/prices/store.ts';
import { groupBy } from '../core/lists.ts';
import type { Context, Ports } from '../core/ports.ts';
import { withDisruption } from '../disruption/facts.ts';
import type { IncidentRecord } from '../disruption/record.ts';
import { assembleCluster, type Snapshot } from '../fleet/assemble.ts';
import type { Cluster, Fleet } from '../fleet/fleet.ts';
import { STILL_THERE } from '../fleet/last-entries.ts';
import { listsNodesAndPods } from '../fleet/nodes.ts';
import { outlineOf } from '../fleet/outline.ts';
import { lacksListPrice, priceCluster } from '../fleet/pricing.ts';
import { PAST_SPAN } from '../ledger/past/facts.ts';
import { loadBaseNames } from '../ledger/past/load-base-names.ts';
import { entriesQuery } from '../ledger/queries.ts';
import type { CommonFacts } from '../rules/facts.ts';
import { projectsOf, type Snapshots } from '../scan/load.ts';

type Reader = Context<'warehouse' | 'state'> & Partial<Pick<Ports, 'catalog'>>;

/** The whole fleet, matched to its capacity and priced. Its clusters are outlines, unless they are one group. */
export interface Outline {
  fleet: FleetWithCapacity;
  snapshots: Snapshots;
  /** Whether the ledger's last entries stand in for Nodes and Pods that were not listed. They exist once it is written. */
  withSeries: boolean;
  /** Whether any workload may be waiting for accelerators. */
  anyWaits: boolean;
}

export const needsSeries = ({ read }: Pick<Cluster, 'read'>): boolean =>
  read.has('series') && !listsNodesAndPods({ read });

async function assemble(
  { warehouse, settings }: Reader,
  some: Snapshot[],
  { until }: Scan,
  withSeries: boolean,
): Promise<Cluster[]> {
  const unlisted = some.filter(needsSeries).map(({ scope }) => scope);
  const entries: LedgerEntry[] =
    withSeries && unlisted.length > 0
      ? await warehouse.query(entriesQuery({ from: until - STILL_THERE, to: until }, unlisted))
      : [];
  const baseNames = unlisted.length > 0 ? await loadBaseNames(warehouse, { from: until - PAST_SPAN, to: until }) : [];
  const byScope = groupBy(entries, ({ scope }) => scope);
  return some.map((snapshot) =>
    assembleCluster(snapshot, byScope.get(snapshot.scope) ?? [], settings, needsSeries(snapshot) ? baseNames : []),
  );
}

const lacksPrices = ({ clusters, capacity }: FleetWithCapacity): boolean =>
  clusters.some(({ pools }) =>
    pools.some(
      ({ machine, price, nodes }) =>
        lacksListPrice(machine, price) || nodes.some((node) => lacksListPrice(node.sample, node.price)),
    ),
  ) || capacity.reservations.some(({ sample, price }) => lacksListPrice(sample, price));

const hasWaiting = ({ workloads }: Cluster): boolean =>
  workloads.some(({ waiting, sample }) => waiting.length > 0 || sample?.suspended);

/** Given the catalogue, a scan of Google Cloud projects asks it for the prices that it lacks. */
export async function loadOutline(context: Reader, snapshots: Snapshots, withSeries: boolean): Promise<Outline> {
  const { landed, groups, areKept } = snapshots;
  const { scan } = landed.plan;
  const { catalog, settings } = context;
  async function outline(scopes: string[]): Promise<{ clusters: Cluster[]; waits: boolean }> {
    const whole = await assemble(context, await snapshots.including(scopes), scan, withSeries);
    return { clusters: areKept ? whole : whole.map(outlineOf), waits: whole.some(hasWaiting) };
  }
  const parts = [];
  for (const { scopes } of groups) parts.push(await outline(scopes));
  const clusters = parts.flatMap((part) => part.clusters);
  const unpriced: Fleet = { scan, clusters, projects: projectsOf(landed), prices: await loadPriceBook(context) };
  const inputs = await loadCapacityInputs(context, landed, unpriced);
  let fleet = withCapacity(unpriced, inputs, settings);
  if (
    catalog &&
    fleet.projects.length > 0 &&
    lacksPrices(fleet) &&
    (await lookUpPrices({ ...context, catalog }, scan.startedAt))
  )
    fleet = withCapacity({ ...unpriced, prices: await loadPriceBook(context) }, inputs, settings);
  const anyWaits = parts.some(({ waits }) => waits) || (inputs.queues ?? []).some(({ kind }) => kind === 'Workload');
  return { fleet, snapshots, withSeries, anyWaits };
}

/** The fleet with only the clusters of some snapshots, whole and priced. */
export async function loadClusters(
  context: Reader,
  outline: Outline,
  some: Snapshot[],
  withSeries: boolean,
): Promise<FleetWithCapacity> {
  const { fleet } = outline;
  if (outline.snapshots.areKept && (withSeries === outline.withSeries || !some.some(needsSeries))) return fleet;
  const clusters = await assemble(context, some, fleet.scan, withSeries);
  for (const cluster of clusters) priceCluster(cluster, fleet.prices);
  return { ...fleet, clusters };
}

/** The rules on health tell a node that was read from one that only series name, so they are given no stand-ins for those. */
export async function withoutSeriesNodes(
  context: Reader,
  outline: Outline,
  some: Snapshot[],
  common: CommonFacts,
  record: IncidentRecord,
): Promise<CommonFacts> {
  return some.some(needsSeries) ? withDisruption(await loadClusters(context, outline, some, false), record) : common;
}

import type { Settings } from '../../schemas/settings/index.ts';
import { HOUR } from '../../schemas/time.ts';
import type { FleetWithCapacity } from '../capacity/facts.ts';
import type { Reservation } from '../capacity/reservations.ts';
import { ledgerUseOf } from '../capacity/week-use.ts';
import { workloadType } from '../catalog/workload-kinds.ts';
import { groupBy, maxOf, minOf, sum, unique } from '../core/lists.ts';
import type { Context } from '../core/ports.ts';
import { floorHour, type Span } from '../core/time.ts';
import type { Node, Pool, Workload } from '../fleet/fleet.ts';
import { nodeKey, poolKey, scopesOf, type WorkloadName, workloadKey } from '../fleet/keys.ts';
import { eachSettings, groupBySettings, ownSettings } from '../fleet/overrides.ts';
import { nodesOf } from '../fleet/workloads.ts';
import { occupancyQuery } from '../ledger/queries.ts';
import { type FleetWithServing, strainOf } from '../serving/facts.ts';
import { replicaHoldings, sharesItsLoad } from '../serving/groups.ts';
import { LOOKBACK, type Measures, type PoolHistory, type SizingFacts } from './facts.ts';
import { slotsBetween, unpackLoads } from './loads.ts';
import {
  deviceLoadsQuery,
  finishedRunsQuery,
  idleDevicesQuery,
  loadsQuery,
  measuresQuery,
  poolLevelsQuery,
} from './queries.ts';
import { modelOf, usageOf } from './usage.ts';

// A week of loads is 2 kB a workload. Those of a cluster beyond the limit are planned as if always at their peak, which is safe.
const MOST_PROFILES = 20_000;
const PROFILES_PER_QUERY = 5000;

type Reader = Context<'warehouse'>;

/** Pairs rows with the workloads that they are of. What was measured on another model says nothing of this one. */
function matched<Row extends WorkloadName & { model?: string | null }>(
  rows: Row[],
  workloads: Workload[],
): [Workload, Row][] {
  const byKey = new Map(workloads.map((workload) => [workload.key, workload]));
  return rows.flatMap((row): [Workload, Row][] => {
    const workload = byKey.get(workloadKey(row));
    return workload && (row.model === undefined || row.model === modelOf(workload.holdings)) ? [[workload, row]] : [];
  });
}

async function loadMeasures(context: Reader, span: Span, workloads: Workload[]): Promise<Map<Workload, Measures>> {
  if (workloads.length === 0) return new Map();
  const rows = await context.warehouse.query(measuresQuery(span, scopesOf(workloads), context.settings.thresholds));
  return new Map(matched(rows, workloads));
}

async function loadIdleDevices(
  { warehouse, settings }: Reader,
  span: Span,
  workloads: Workload[],
): Promise<SizingFacts['idleDevices']> {
  const idle = new Map<Workload, Map<Node, number>>();
  if (workloads.length === 0) return idle;
  const idleFrom = span.to - settings.rules['oversized-request'].idleAfter;
  const rows = await warehouse.query(idleDevicesQuery(span, scopesOf(workloads), idleFrom, settings.thresholds));
  const nodes = new Map(workloads.flatMap(nodesOf).map((node) => [node.key, node]));
  for (const [workload, row] of matched(rows, workloads)) {
    const node = nodes.get(nodeKey(row));
    if (!node) continue;
    // An idle device may have been given up within the hour, so the others are taken to be those that are still held.
    const held = sum(node.holdings, (holding) => (holding.workload === workload ? holding.accelerators : 0));
    const devices = Math.min(row.devices, Math.ceil(held) - row.others);
    if (devices > 0) idle.set(workload, (idle.get(workload) ?? new Map<Node, number>()).set(node, devices));
  }
  return idle;
}

async function loadLoads({ warehouse }: Reader, span: Span, workloads: Workload[]): Promise<SizingFacts['loads']> {
  const loads = new Map<Workload, Uint8Array>();
  const profiled = [...groupBy(workloads, ({ cluster }) => cluster).values()].flatMap((own) =>
    own.slice(0, MOST_PROFILES),
  );
  // One part at a time, so that only one part's text is in memory.
  for (let first = 0; first < profiled.length; first += PROFILES_PER_QUERY) {
    const some = profiled.slice(first, first + PROFILES_PER_QUERY);
    const rows = await warehouse.query(
      loadsQuery(
        span,
        scopesOf(some),
        some.map(({ key }) => key),
      ),
    );
    for (const [workload, { packed }] of matched(rows, some)) {
      const unpacked = unpackLoads(packed, slotsBetween(span.from, span.to));
      if (unpacked) loads.set(workload, unpacked);
    }
  }
  return loads;
}

/** Over this mean load, in percent, utilisation alone shows no replica to spare. */
const WELL_USED = 50;

function maySpareReplicas(workload: Workload): boolean {
  const alone = workload.holdings.every(({ node }) => ['none', 'mig'].includes(node.sample.sharing));
  return alone && (replicaHoldings(workload)?.length ?? 0) > 1 && sharesItsLoad(workload);
}

const recentSpan = (at: number, { rules }: Settings): Span => ({ from: at - rules['underused-gpu'].after, to: at });

/** For those of some services that may be lightly used. The limit allows for sums that are added in another order. */
async function loadReplicaLoads(
  { warehouse, settings }: Reader,
  span: Span,
  services: Workload[],
): Promise<SizingFacts['replicaLoads']> {
  if (services.length === 0) return new Map();
  const keys = services.map(({ key }) => key);
  const limit = { mean: WELL_USED + 1e-6, from: recentSpan(span.to, settings).from };
  const rows = await warehouse.query(deviceLoadsQuery(span, scopesOf(services), keys, limit));
  const hourOf = (line: string) => {
    const [number, ...profiles] = line.split(' ');
    return { hour: floorHour(span.from) + Number(number) * HOUR, profiles };
  };
  return new Map(matched(rows, services).map(([workload, { packed }]) => [workload, packed.split(',').map(hourOf)]));
}

async function loadPools({ warehouse, settings }: Reader, span: Span, pools: Pool[]): Promise<SizingFacts['pools']> {
  const history = new Map<Pool, PoolHistory>();
  if (pools.length === 0) return history;
  const byKey = new Map(pools.map((pool) => [pool.key, pool]));
  const recentFrom = span.to - settings.rules['stranded-accelerators'].after;
  const [finished, rows] = await Promise.all([
    warehouse.query(finishedRunsQuery(span, scopesOf(pools))),
    warehouse.query(poolLevelsQuery(span, scopesOf(pools), recentFrom)),
  ]);
  const runsOf = groupBy(
    finished.filter(({ kind }) => workloadType(kind) === 'batch'),
    poolKey,
  );
  for (const { scope, pool: name, ...levels } of rows) {
    const key = poolKey({ scope, pool: name });
    const pool = byKey.get(key);
    const kinds = runsOf.get(key) ?? [];
    const runs = sum(kinds, (row) => row.runs);
    const longestRun = maxOf(kinds, (row) => row.longestRun) ?? 0;
    if (pool) history.set(pool, { ...levels, runs, longestRun });
  }
  return history;
}

async function loadReservations(
  { warehouse }: Reader,
  at: number,
  reservations: Reservation[],
): Promise<SizingFacts['reservations']> {
  if (reservations.length === 0) return new Map();
  const week = { from: at - LOOKBACK, to: at };
  const models = unique(reservations.flatMap(({ sample }) => sample.model ?? []));
  return ledgerUseOf(reservations, await warehouse.query(occupancyQuery(week, models)), week);
}

function lookbackFrom(at: number, { rules }: Settings): number {
  const { after, idleAfter } = rules['oversized-request'];
  const spans = (
    ['underused-gpu', 'spot-candidate', 'consumption-option', 'stranded-accelerators', 'excess-replicas'] as const
  ).map((rule) => rules[rule].after);
  return floorHour(at - Math.max(LOOKBACK, after, idleAfter, ...spans));
}

export async function loadSizingFacts(
  context: Reader,
  { scan: { at }, clusters, capacity, serving }: FleetWithCapacity & FleetWithServing,
): Promise<SizingFacts> {
  const { settings } = context;
  const holders = clusters
    .filter(({ read }) => read.has('series'))
    .flatMap(({ workloads }) => workloads.filter(({ holdings }) => holdings.length > 0));
  const pools = clusters.flatMap((cluster) => cluster.pools.filter(({ nodes }) => nodes.length > 0));

  const own = (member: Workload | Pool): Settings => ownSettings(member, settings);
  const lookback = (settings: Settings): Span => ({ from: lookbackFrom(at, settings), to: at });
  /** Loads once for each group of members whose own settings differ in a way that matters here. */
  async function forEach<Member extends Workload | Pool, Value>(
    members: Member[],
    spanOf: (settings: Settings) => Span,
    load: (context: Reader, span: Span, some: Member[]) => Promise<Map<Member, Value>>,
  ): Promise<Map<Member, Value>> {
    const groups = groupBySettings(members, own, (settings) => [
      spanOf(settings),
      settings.thresholds,
      settings.rules['oversized-request'].idleAfter,
      settings.rules['stranded-accelerators'].after,
      settings.rules['underused-gpu'].after,
    ]);
    const parts = groups.map(({ settings, items }) => load({ ...context, settings }, spanOf(settings), items));
    return new Map((await Promise.all(parts)).flatMap((part) => [...part]));
  }

  const [recent, history, idleDevices, levels, reservations, replicaLoads] = await Promise.all([
    forEach(holders, (settings) => recentSpan(at, settings), loadMeasures),
    forEach(holders, lookback, loadMeasures),
    forEach(holders, lookback, loadIdleDevices),
    forEach(pools, lookback, loadPools),
    loadReservations(context, at, capacity.reservations),
    forEach(
      holders.filter(maySpareReplicas),
      ({ rules }) => ({ from: floorHour(at - Math.max(LOOKBACK, rules['excess-replicas'].after)), to: at }),
      loadReplicaLoads,
    ),
  ]);
  for (const service of replicaLoads.keys())
    if ((recent.get(service)?.mean ?? WELL_USED) >= WELL_USED) replicaLoads.delete(service);
  const noteStrain = (all: Map<Workload, Measures>): void => {
    for (const [workload, hours] of serving) {
      const measures = all.get(workload);
      if (measures) all.set(workload, { ...measures, strain: strainOf(hours) });
    }
  };
  noteStrain(recent);
  noteStrain(history);
  const underused = holders.filter((holder) => usageOf(holder, recent.get(holder), at, settings).is === 'underused');
  const loadsFrom = minOf(eachSettings(settings), (each) => lookbackFrom(at, each)) ?? at;
  const loads = await loadLoads(context, { from: loadsFrom, to: at }, underused);
  return { recent, history, idleDevices, loads, loadsFrom, replicaLoads, pools: levels, reservations };
}

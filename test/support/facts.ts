import { sampleTable } from '../../schemas/samples/index.ts';
import { Settings } from '../../schemas/settings/index.ts';
import { ledgerEntries, ledgerRevisions } from '../../schemas/tables/ledger.ts';
import { HOUR } from '../../schemas/time.ts';
import { withCapacity } from '../../shared/capacity/facts.ts';
import { createPriceBook } from '../../shared/catalog/prices/book.ts';
import { floorHour, hoursIn, overlap } from '../../shared/core/time.ts';
import { activityQuery } from '../../shared/disruption/activity-queries.ts';
import { recordOf, unlistedExposure, windowsOf } from '../../shared/disruption/analysis.ts';
import { eventsAsOf } from '../../shared/disruption/events.ts';
import { exposureOf } from '../../shared/disruption/exposure.ts';
import { withDisruption } from '../../shared/disruption/facts.ts';
import { withHits } from '../../shared/disruption/hits.ts';
import { createDirectory } from '../../shared/disruption/hosts.ts';
import { findIncidents } from '../../shared/disruption/incidents.ts';
import { loadDeviceWork } from '../../shared/disruption/load.ts';
import { currentObservations } from '../../shared/disruption/observations.ts';
import { assembleCluster, SNAPSHOT_KINDS } from '../../shared/fleet/assemble.ts';
import { buildLedger } from '../../shared/ledger/build.ts';
import { loadPast } from '../../shared/ledger/past/load.ts';
import { loadUsage } from '../../shared/ledger/use/load.ts';
import { loadSizingFacts } from '../../shared/sizing/load.ts';
import { emptyDatabase } from './database.ts';
import { AT, PROJECT, rowsOf, SCOPE, snapshotKindsOf } from './samples.ts';

const WRITE = 'w';

/** A world's samples of one kind, as they are stored. A sample may set its own `seenAt`. */
const stored = (world, kind, scope = world.scope ?? SCOPE) =>
  (world[kind] ?? []).map((row) => ({ scope, seenAt: AT, writeId: WRITE, ...row }));
const ofClusters = (worlds, kind) => worlds.flatMap((world) => stored(world, kind));
const ofProject = (worlds, kind) => worlds.flatMap(({ project = {} }) => stored(project, kind, PROJECT));

function unpricedFleetOf(worlds, settings, window) {
  const prices = createPriceBook(settings.prices);
  const clusters = worlds.map((world) => {
    const read = new Set([...snapshotKindsOf(world), ...(world.series ? ['series', 'holders'] : [])]);
    const lists = SNAPSHOT_KINDS.map((kind) => [kind, stored(world, kind).filter(({ seenAt }) => seenAt === AT)]);
    return assembleCluster({ scope: world.scope ?? SCOPE, read, ...Object.fromEntries(lists) }, [], settings);
  });
  const projects = worlds.flatMap(({ project }) =>
    project ? [{ scope: PROJECT, name: PROJECT, read: new Set(project.read) }] : [],
  );
  return { scan: { id: 'test', at: AT, from: AT - window, until: AT, startedAt: AT }, prices, clusters, projects };
}

const spanOf = ({ scan }) => ({ from: floorHour(scan.from), to: scan.until });
const seriesIn = (world, span) => (world.series ?? []).flatMap((one) => rowsOf(one, span));

export const buildLedgerOf = (world, fleet, settings, { downtime = [], holdersRead = true, series } = {}) =>
  buildLedger({
    cluster: fleet.clusters.find(({ scope }) => scope === (world.scope ?? SCOPE)),
    scan: fleet.scan,
    span: spanOf(fleet),
    snapshots: [AT],
    nodes: stored(world, 'node'),
    pods: stored(world, 'pod'),
    groups: stored(world, 'group'),
    series: series ?? seriesIn(world, spanOf(fleet)),
    holdersRead,
    downtime,
    prices: fleet.capacity.commitments.prices,
    outsideReservations: fleet.capacity.outsideReservations,
    settings,
  });

export const fleetOf = (worlds, settings, window) =>
  withCapacity(
    unpricedFleetOf(worlds, settings, window),
    {
      quotas: ofProject(worlds, 'quota'),
      reservations: ofProject(worlds, 'reservation'),
      commitments: ofProject(worlds, 'commitment'),
      queues: ofClusters(worlds, 'queue'),
    },
    settings,
  );

/** Each node has been there since it was made, and no snapshot shows which Pods an incident hit. */
function incidentsOf(worlds, fleet, settings) {
  const events = eventsAsOf([...ofClusters(worlds, 'event'), ...ofProject(worlds, 'event')], AT);
  const troubled = new Set(events.map(({ name }) => name));
  const observations = fleet.clusters.flatMap((cluster) => currentObservations(cluster, fleet.scan, troubled));
  const directory = createDirectory(fleet, observations, events);
  const { located, downtime } = findIncidents(directory, fleet, AT);
  const windows = windowsOf({ from: fleet.scan.from, to: AT }, settings);
  const exposure = ofClusters(worlds, 'node').map((node) =>
    exposureOf(node, 1, (span) => overlap(span, { from: node.createdAt, to: AT }), windows),
  );
  exposure.push(...fleet.clusters.flatMap((cluster) => unlistedExposure(cluster, windows)));
  const incidents = withHits(located, [], events, settings.scan.every);
  return recordOf(fleet, { events, observations, directory, incidents, downtime, exposure }, settings);
}

async function writeLedger({ warehouse, settings }, worlds, facts) {
  for (const world of worlds) {
    const { scope = SCOPE } = world;
    const downtime = facts.disruption.downtime.filter((span) => span.scope === scope);
    const { entries } = buildLedgerOf(world, facts, settings, { downtime });
    const revision = { scope, writeId: WRITE, complete: true, grade: 3, backfilled: false };
    await warehouse.append(ledgerEntries, stored({ entries }, 'entries'));
    await warehouse.append(
      ledgerRevisions,
      hoursIn(spanOf(facts)).map((hour) => ({ ...revision, hour, coveredUntil: hour + HOUR })),
    );
  }
}

async function loadActivity({ warehouse, settings }, facts, worlds) {
  const metrics = worlds.map((world) => ({ ...world, metric: seriesIn(world, spanOf(facts)) }));
  await warehouse.append(sampleTable('metric'), ofClusters(metrics, 'metric'));
  return warehouse.query(activityQuery([WRITE], AT, settings));
}

async function loadPastOf(context, facts, worlds) {
  const table = sampleTable('pod');
  const named = ofClusters(worlds, 'pod').flatMap((pod) => (pod.baseName ? table.row.parse(pod) : []));
  await context.warehouse.append(table, named);
  return loadPast(context, facts);
}

/** The facts that SQL works out from the past: how each is loaded, and what it is if nothing is stored. */
const HISTORY = {
  serving: { empty: new Map() },
  latestServing: { empty: [] },
  usage: { load: loadUsage, empty: { workloads: new Map(), nodes: new Map() } },
  sizing: {
    load: loadSizingFacts,
    empty: {
      recent: new Map(),
      history: new Map(),
      idleDevices: new Map(),
      reservations: new Map(),
      loads: new Map(),
      replicaLoads: new Map(),
      pools: new Map(),
    },
  },
  past: { load: loadPastOf, empty: { read: new Map(), workloads: new Map(), pools: new Map() } },
  activity: { load: loadActivity, empty: [] },
  otherActivity: { empty: new Map() },
  // It reads the series that `activity` stores, so name that first.
  deviceWork: { load: loadDeviceWork, empty: [] },
};

/**
 * The facts of all the rules at a first scan of a world (see sourcesOf), built in memory. Those in HISTORY are empty
 * unless `history` names them; they then come from the product's own queries, over a ledger of `window` seconds.
 */
export async function factsOf(world, { settings = Settings.parse({}), window = 4 * HOUR, history = [] } = {}) {
  const worlds = [world].flat();
  const fleet = fleetOf(worlds, settings, window);
  const facts = withDisruption(fleet, incidentsOf(worlds, fleet, settings));
  for (const [name, { empty }] of Object.entries(HISTORY)) facts[name] = empty;
  if (history.length === 0) return facts;

  const { warehouse, close } = await emptyDatabase();
  try {
    await writeLedger({ warehouse, settings }, worlds, facts);
    for (const name of history) facts[name] = await HISTORY[name].load({ warehouse, settings }, facts, worlds);
    return facts;
  } finally {
    await close();
  }
}

import type { Thresholds } from '../../../schemas/settings/index.ts';
import { compareText, groupBy, unique } from '../../core/lists.ts';
import type { Context } from '../../core/ports.ts';
import { floorHour, type Span } from '../../core/time.ts';
import type { Cluster, Fleet } from '../../fleet/fleet.ts';
import { poolKey, runsKey, runsKeyOf } from '../../fleet/keys.ts';
import { eachSettings, settingsFor } from '../../fleet/overrides.ts';
import { aboutRuns } from './about.ts';
import type { Past } from './facts.ts';
import { PAST_SPAN } from './facts.ts';
import { hoursOf } from './hours.ts';
import { addBaseNames } from './load-base-names.ts';
import { poolStretchesQuery, readHoursQuery, workloadStretchesQuery } from './queries.ts';

const inOrder = <Row extends { firstHour: number }>(rows: Row[]): Row[] =>
  rows.sort((a, b) => a.firstHour - b.firstHour);

/** What counts as work is each subject's own threshold, so the ledger is asked once for each that the settings have. */
async function loadWorkloads(
  { warehouse, settings }: Context<'warehouse'>,
  span: Span,
  scopes: string[],
  clusters: Cluster[],
): Promise<Past['workloads']> {
  const levels = new Map(eachSettings(settings).map(({ thresholds }) => [thresholds.idle, thresholds]));
  const ask = async (thresholds: Thresholds): Promise<[number, Past['workloads']]> => {
    const rows = await warehouse.query(workloadStretchesQuery(span, scopes, thresholds));
    await addBaseNames(warehouse, span, clusters, rows);
    return [thresholds.idle, groupBy(inOrder(rows.sort((a, b) => compareText(a.workload, b.workload))), runsKey)];
  };
  const byLevel = new Map(await Promise.all([...levels.values()].map(ask)));
  const all: Past['workloads'] = byLevel.get(settings.thresholds.idle) ?? new Map();
  if (byLevel.size === 1) return all;

  const present = groupBy(
    clusters.flatMap(({ workloads }) => workloads),
    runsKeyOf,
  );
  const byScope = new Map(clusters.map((cluster) => [cluster.scope, cluster]));
  for (const [key, stretches] of all) {
    const last = stretches.at(-1);
    const cluster = byScope.get(last?.scope ?? '');
    if (!last || !cluster) continue;
    const pools = unique(stretches.flatMap(({ pool }) => pool ?? []));
    const { thresholds } = settingsFor(aboutRuns(cluster, last, pools, present.get(key)?.[0], settings), settings);
    all.set(key, byLevel.get(thresholds.idle)?.get(key) ?? stretches);
  }
  return all;
}

export async function loadPast(context: Context<'warehouse'>, { scan, clusters, projects }: Fleet): Promise<Past> {
  const { warehouse } = context;
  const scopes = [...clusters, ...projects].map(({ scope }) => scope);
  const span = { from: floorHour(scan.until - PAST_SPAN), to: scan.until };
  const [read, workloads, pools] = await Promise.all([
    warehouse.query(readHoursQuery(span)),
    loadWorkloads(context, span, scopes, clusters),
    warehouse.query(poolStretchesQuery(span, scopes)),
  ]);
  return {
    read: new Map(
      [...groupBy(inOrder(read), ({ scope }) => scope)].map(([scope, own]) => [scope, own.flatMap(hoursOf)]),
    ),
    workloads,
    pools: groupBy(inOrder(pools), poolKey),
  };
}

import { HOUR } from '../../../schemas/time.ts';
import { maxOf } from '../../core/lists.ts';
import type { Context } from '../../core/ports.ts';
import type { Span } from '../../core/time.ts';
import type { Fleet, Pool, Workload } from '../../fleet/fleet.ts';
import { nodeKey, scopesOf, workloadKey } from '../../fleet/keys.ts';
import { eachSettings, groupBySettings, ownSettings } from '../../fleet/overrides.ts';
import type { Usage, WorkloadUsage } from './facts.ts';
import { nodeUseQuery, quietQuery, recentUseQuery } from './queries.ts';

/** For workloads that all have the context's settings. */
async function loadWorkloadUse(
  { warehouse, settings }: Context<'warehouse'>,
  until: number,
  workloads: Workload[],
): Promise<[Workload, WorkloadUsage][]> {
  const { thresholds, rules } = settings;
  const { after, serviceAfter, serviceLookback } = rules['idle-accelerator'];
  const last = (seconds: number): Span => ({ from: until - seconds, to: until });
  const scopes = scopesOf(workloads);
  const week = last(Math.max(after, serviceAfter, serviceLookback));
  const [recent, quiet] = await Promise.all([
    warehouse.query(recentUseQuery(last(after), scopes, thresholds)),
    warehouse.query(quietQuery(week, last(after).from, last(serviceAfter).from, scopes, thresholds)),
  ]);
  const recentByKey = new Map(recent.map((row) => [workloadKey(row), row]));
  const quietByKey = new Map(quiet.map((row) => [workloadKey(row), row]));
  return workloads.flatMap((workload): [Workload, WorkloadUsage][] => {
    const short = recentByKey.get(workload.key);
    if (!short) return [];
    const isQuiet = short.sampledHours > 0 && (short.lastWorkAt ?? 0) <= last(after).from;
    const long = isQuiet ? quietByKey.get(workload.key) : undefined;
    const usage = {
      lastWorkAt: long?.lastWorkAt ?? short.lastWorkAt,
      quietSince: long?.quietSince ?? null,
      idleSince: long?.idleSince ?? null,
      idleUsd: long?.idleUsd ?? null,
      idleHours: long?.idleHours ?? 0,
      covered: { short: short.covered, long: long?.covered ?? 0 },
      coverage: short.heldHours > 0 ? short.sampledHours / short.heldHours : 0,
      memoryPeak: short.memoryPeak,
      mayBeFrozen: short.unchangingHours > short.heldHours * (1 - thresholds.coverage / 100),
    };
    return [[workload, usage]];
  });
}

async function loadNodeUse(
  { warehouse, settings }: Context<'warehouse'>,
  until: number,
  pools: Pool[],
): Promise<Usage['nodes']> {
  if (pools.length === 0) return new Map();
  const longest = maxOf(eachSettings(settings), ({ rules }) => rules['empty-node'].after) ?? 0;
  const rows = await warehouse.query(
    nodeUseQuery({ from: until - Math.max(HOUR, longest), to: until }, scopesOf(pools)),
  );
  const byKey = new Map(rows.map((row) => [nodeKey(row), row]));
  const use: Usage['nodes'] = new Map();
  for (const node of pools.flatMap(({ nodes }) => nodes)) {
    const row = byKey.get(node.key);
    if (row) use.set(node, { lastHeldAt: row.lastHeldAt, reporting: row.reporting });
  }
  return use;
}

export async function loadUsage(context: Context<'warehouse'>, { scan, clusters }: Fleet): Promise<Usage> {
  const withNodes = clusters.filter(({ nodes }) => nodes.length > 0);
  const groups = groupBySettings(
    withNodes.flatMap(({ workloads }) => workloads),
    (workload) => ownSettings(workload, context.settings),
    ({ thresholds, rules }) => [thresholds, rules['idle-accelerator']],
  );
  const [workloads, nodes] = await Promise.all([
    Promise.all(groups.map(({ settings, items }) => loadWorkloadUse({ ...context, settings }, scan.until, items))),
    loadNodeUse(
      context,
      scan.until,
      withNodes.flatMap(({ pools }) => pools),
    ),
  ]);
  return { workloads: new Map(workloads.flat()), nodes };
}

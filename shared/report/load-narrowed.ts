import type { DisruptionSummary } from '../../schemas/disruption.ts';
import type { TrackedFinding } from '../../schemas/finding.ts';
import type { Now, ScanSummary } from '../../schemas/summary.ts';
import { HOUR } from '../../schemas/time.ts';
import { groupBy, keyOf, round, roundKnown, sum, sumKnown, unique } from '../core/lists.ts';
import type { Context } from '../core/ports.ts';
import { placeOf } from '../core/scope.ts';
import type { Span } from '../core/time.ts';
import { loadDisruptionSummary, type Narrowing } from '../disruption/load-period.ts';
import { poolKey, workloadKey, workloadKeyIn } from '../fleet/keys.ts';
import { addNow, findingMatches, isByOwner, scopeMatches } from './filter.ts';
import { type Holder, type PoolHours, poolHoursQuery } from './owner-queries.ts';
import { ledgerScopesQuery, type Selection } from './queries.ts';

// A scan's summary is of whole clusters. The ledger tells which part of it is a team's, a workload's or a pool's.

type Store = Context<'warehouse'>;

const WAITING_RULES = ['blocked-demand', 'unschedulable-request'];

/** From the hours of one second. */
function nowOf(rows: PoolHours[]): Omit<Now, 'queued'> {
  const rate = (key: 'hours' | 'heldHours' | 'unpricedHours'): number => round(HOUR * sum(rows, (row) => row[key]), 4);
  return {
    nodes: sum(rows, ({ nodes }) => nodes),
    accelerators: rate('hours'),
    allocated: rate('heldHours'),
    unpriced: rate('unpricedHours'),
    usdPerHour: roundKnown(
      sumKnown(rows, ({ usd }) => usd && HOUR * usd),
      4,
    ),
  };
}

/** The summary with what the selection had at a moment. Of what waits, only that with a finding has a known owner. */
export async function loadOwnFleet(
  { warehouse }: Store,
  selection: Selection,
  at: number,
  summary: ScanSummary,
  open: TrackedFinding[],
): Promise<ScanSummary> {
  const rows = await warehouse.query(poolHoursQuery({ ...selection, span: { from: at - 1, to: at } }));
  const filters = { ...selection.filters, rule: WAITING_RULES, severity: undefined };
  const waiting = groupBy(
    open.filter((finding) => findingMatches(filters, finding, summary)),
    ({ scope }) => scope,
  );
  const byScope = groupBy(rows, ({ scope }) => scope);
  const scopes = summary.scopes.map(({ scope, complete }) => ({
    scope,
    ...nowOf(byScope.get(scope) ?? []),
    queued: sum(waiting.get(scope) ?? [], ({ accelerators }) => accelerators),
    complete,
  }));
  if (!isByOwner(selection.filters)) return { ...summary, now: addNow(scopes), scopes };
  const byPool = groupBy(rows, ({ scope, pool }) => keyOf(placeOf(scope).project, placeOf(scope).cluster, pool));
  const pools = summary.pools.flatMap((pool) => {
    const own = byPool.get(keyOf(pool.project, pool.cluster, pool.name));
    const { unpriced: _, ...now } = nowOf(own ?? []);
    return own ? { ...pool, ...now } : [];
  });
  return { ...summary, now: addNow(scopes), scopes, pools };
}

function narrowingOf(holders: Holder[], filters: Selection['filters']): Narrowing {
  const [pools, workloads] = [new Set(holders.map(poolKey)), new Set(holders.map(workloadKey))];
  const workload: Narrowing['workload'] = (named) => workloads.has(workloadKeyIn(named.scope, named));
  return {
    workload,
    incident: (incident) =>
      pools.has(poolKey(incident)) &&
      (!isByOwner(filters) || incident.workloads.some((hit) => workload({ ...hit, scope: incident.scope }))),
  };
}

/**
 * The measures are the period's own. The decisions describe a moment, so they stay those of the scan. `holders` are what
 * the filters select, if that is less than whole clusters.
 */
export async function loadDisruption(
  context: Store,
  span: Span,
  scan: ScanSummary,
  filters: Selection['filters'],
  holders: Holder[] | null,
): Promise<DisruptionSummary> {
  const inScope = ({ scope }: { scope: string }): boolean => scopeMatches(filters, scope);
  let scopes: string[] | null = null;
  if (filters.project || filters.cluster) {
    const billed = await context.warehouse.query(ledgerScopesQuery({ span, scopes: null, filters: {} }));
    scopes = unique([...scan.scopes, ...billed].filter(inScope).map(({ scope }) => scope));
  }
  const only = holders ? narrowingOf(holders, filters) : undefined;
  const summary = await loadDisruptionSummary(context, span, scopes, only);
  const decisions = scan.disruption.decisions.filter((one) => inScope(one) && (only?.workload(one) ?? true));
  return { ...summary, decisions };
}

import { z } from 'zod';
import { columnsOf, flag, real, text, time } from '../../../schemas/columns.ts';
import { SavingCheck } from '../../../schemas/savings.ts';
import type { Query } from '../../core/ports.ts';
import { oneOf, param, type View } from '../../core/sql/text.ts';
import type { Span } from '../../core/time.ts';
import { RUN_SUFFIX, runsName } from '../../fleet/keys.ts';
import { currentRevisions } from '../../ledger/queries.ts';
import { rollupsWithin } from '../../ledger/rollups/queries.ts';
import { WorkloadColumns } from '../../ledger/use/queries.ts';
import { BOUNDED, type Bounds, bounds, comebacks, UNBOUNDED } from '../queries.ts';

// A finding can come back long after its last check, and its monthly saving ends when it does.
const ONCE_BACK: Record<string, string> = { status: "'came_back'", freed_usd_per_month: '0', saved_usd_per_month: '0' };
const COLUMNS = columnsOf(SavingCheck).map(({ name }) =>
  ONCE_BACK[name] ? `IF(b.came_back_at IS NULL, s.${name}, ${ONCE_BACK[name]}) AS ${name}` : `s.${name}`,
);

const latestChecks = (within: Bounds): string => `
  SELECT ${COLUMNS.join(', ')}, b.came_back_at
  FROM (
    SELECT * FROM saving_checks
    WHERE ${within('resolved_at')} AND ${within('checked_at')}
    QUALIFY ROW_NUMBER() OVER (PARTITION BY finding_id, resolved_at ORDER BY checked_at DESC, scan_started_at DESC) = 1
  ) AS s
  LEFT JOIN (${comebacks(within)}) AS b ON s.finding_id = b.finding_id AND s.resolved_at = b.resolved_at`;

export const savingsView: View = {
  name: 'savings',
  description:
    'Each resolved finding that carried money: promised, really saved, and whether it came back. Filter on resolved_at.',
  sql: latestChecks(UNBOUNDED),
};

const SavingRow = SavingCheck.extend({ cameBackAt: time().nullable() });

/** The findings that resolved in a span, as they stood at its end. */
export const savingsQuery = (span: Span): Query<z.infer<typeof SavingRow>> => ({
  sql: latestChecks(BOUNDED),
  parameters: bounds(span),
  row: SavingRow,
});

const WholeHour = z.object({ scope: text(), hour: time() });
export type WholeHour = z.infer<typeof WholeHour>;

/** The hours of each scope that were read in full and to their end. */
export const wholeHoursQuery = (span: Span): Query<WholeHour> => ({
  sql: `
    SELECT scope, hour FROM (${currentRevisions(BOUNDED('hour'))}) AS r
    WHERE complete AND UNIX_SECONDS(covered_until) >= UNIX_SECONDS(hour) + 3600`,
  parameters: bounds(span),
  row: WholeHour,
});

const PoolWorkload = WorkloadColumns.extend({ pool: text() });
export type PoolWorkload = z.infer<typeof PoolWorkload>;

/** The workloads that ran in some pools. */
export function poolWorkloadsQuery(span: Span, pools: string[]): Query<PoolWorkload> {
  const { sql, parameters } = rollupsWithin(span, null);
  return {
    sql: `
      SELECT DISTINCT scope, namespace, workload_kind, workload, pool FROM (${sql}) AS l
      WHERE workload IS NOT NULL AND ${oneOf('pool', 'pools')}`,
    parameters: { ...parameters, pools: param.texts(pools) },
    row: PoolWorkload,
  };
}

/** What one pool, or one followed workload in it, cost in one hour. An unused reservation counts as a pool. */
const HourlyCost = z.object({
  scope: text(),
  project: text(),
  pool: text().nullable(),
  model: text().nullable(),
  hour: time(),
  reserved: flag(),
  namespace: text().nullable(),
  workloadKind: text().nullable(),
  workload: text().nullable(),
  usd: real(),
  unworkedUsd: real(),
});
export type HourlyCost = z.infer<typeof HourlyCost>;

/** Whose costs to keep apart from their pool's: what may be a run of some workloads, and what ran in some pools once it is elsewhere. */
export interface Followed {
  workloads: string[];
  pools: string[];
}

/** The cost of each pool in each hour, and the part of it that is not known to be work. */
export function hourlyCostsQuery(span: Span, { workloads, pools }: Followed): Query<HourlyCost> {
  const { sql, parameters } = rollupsWithin(span, null);
  const isRun = oneOf('REGEXP_REPLACE(l.workload, @run_name, @runs_name)', 'workloads');
  const inPools = `SELECT DISTINCT workload AS in_pools FROM (${sql}) AS l WHERE ${oneOf('pool', 'pools')}`;
  const [followed, join] =
    pools.length > 0
      ? [
          `${isRun} OR (in_pools IS NOT NULL AND NOT ${oneOf('pool', 'pools')})`,
          `LEFT JOIN (${inPools}) AS p ON in_pools = workload`,
        ]
      : [isRun, ''];
  return {
    sql: `
      SELECT scope, project, pool, model, hour, state = 'reserved_unused' AS reserved,
        ${['namespace', 'workload_kind', 'workload'].map((name) => `IF(followed, ${name}, NULL) AS own_${name}`).join(', ')},
        SUM(c.usd) AS usd, SUM(IF(state IN ('busy', 'underused'), 0, c.usd)) AS unworked_usd
      FROM (SELECT *, ${followed} AS followed FROM (${sql}) AS l ${join} WHERE usd IS NOT NULL) AS c
      GROUP BY scope, project, pool, model, hour, reserved, own_namespace, own_workload_kind, own_workload`,
    parameters: {
      ...parameters,
      workloads: param.texts(workloads.map((name) => runsName(null, name))),
      pools: param.texts(pools),
      run_name: param.text(`(.)${RUN_SUFFIX}`),
      runs_name: param.text('\\1'),
    },
    row: HourlyCost,
  };
}

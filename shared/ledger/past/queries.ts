import { z } from 'zod';
import { flag, real, text, time, whole } from '../../../schemas/columns.ts';
import type { Thresholds } from '../../../schemas/settings/index.ts';
import type { Query } from '../../core/ports.ts';
import { param } from '../../core/sql/text.ts';
import type { Span } from '../../core/time.ts';
import { currentRevisions } from '../queries.ts';
import { rollupsWithin } from '../rollups/queries.ts';
import { WORKLOAD, WorkloadColumns } from '../use/queries.ts';

/**
 * Joins the consecutive hours in which a subject's `levels` are the same, so that one that never changes is one row.
 * `hourly` has a row for each subject and hour, and `others` are aggregates over it.
 */
const stretches = (hourly: string, subject: string, levels: string[], others: string[] = []): string => `
  SELECT ${[subject, 'MIN(hour) AS first_hour', 'MAX(hour) AS last_hour', ...levels, ...others].join(', ')}
  FROM (
    SELECT *, DIV(UNIX_SECONDS(hour), 3600) - ROW_NUMBER() OVER (PARTITION BY ${[subject, ...levels].join(', ')} ORDER BY hour) AS island
    FROM (${hourly}) AS hourly
  ) AS numbered
  GROUP BY ${[subject, ...levels, 'island'].join(', ')}`;

const Stretch = { firstHour: time(), lastHour: time() };

/** Amounts are whole thousandths of an accelerator-hour, since BigQuery cannot partition by a float. */
const thousandths = (hours: string): string => `CAST(ROUND(1000 * (${hours})) AS INT64)`;
const hoursIf = (condition: string): string => `SUM(IF(${condition}, hours * part, 0))`;

const ReadStretch = z.object({ scope: text(), ...Stretch });

/** The hours in which samples show what each scope had. */
export const readHoursQuery = (span: Span): Query<z.infer<typeof ReadStretch>> => ({
  sql: stretches(
    `SELECT scope, hour FROM (${currentRevisions('hour >= @span_from AND hour < @span_to')}) AS r WHERE grade > 0 AND NOT blind`,
    'scope',
    [],
  ),
  parameters: { span_from: param.time(span.from), span_to: param.time(span.to) },
  row: ReadStretch,
});

const WorkloadStretch = WorkloadColumns.extend({
  ...Stretch,
  held: whole(),
  sampled: whole(),
  worked: flag(),
  usd: real().nullable(),
  pool: text().nullable(),
  model: text().nullable(),
  team: text().nullable(),
  user: text().nullable(),
});
/** What a workload held in each of some hours, how much of that had samples, and whether any showed work. */
export type WorkloadStretch = z.infer<typeof WorkloadStretch> & { baseName?: string };

export function workloadStretchesQuery(span: Span, scopes: string[], thresholds: Thresholds): Query<WorkloadStretch> {
  const { sql, parameters } = rollupsWithin(span, scopes);
  const hourly = `
    SELECT ${WORKLOAD}, hour, ${thousandths('SUM(hours * part)')} AS held_time, ${thousandths(hoursIf('peak IS NOT NULL'))} AS sampled,
      IFNULL(MAX(peak) >= @idle, FALSE) AS worked, SUM(usd * part) AS cost, MAX(pool) AS last_pool, MAX(model) AS last_model,
      MAX(team) AS last_team, MAX(user) AS last_user
    FROM (${sql}) AS l
    WHERE held AND workload IS NOT NULL
    GROUP BY ${WORKLOAD}, hour`;
  return {
    sql: stretches(
      hourly,
      WORKLOAD,
      ['held_time', 'sampled', 'worked'],
      [
        'AVG(cost) AS usd',
        'MAX(last_pool) AS pool',
        'MAX(last_model) AS model',
        'MAX(last_team) AS team',
        'MAX(last_user) AS user',
      ],
    ),
    parameters: { ...parameters, idle: param.real(thresholds.idle) },
    row: WorkloadStretch,
  };
}

const PoolStretch = z.object({
  scope: text(),
  pool: text(),
  ...Stretch,
  billed: whole(),
  held: whole(),
  vacant: whole(),
  unsure: whole(),
  vacantUsd: real().nullable(),
});
/**
 * A pool's or a reservation's time in each of some hours. `vacant` is that of nodes that were mostly empty in the hour, or
 * with no VM, and `unsure` is what may have been.
 */
export type PoolStretch = z.infer<typeof PoolStretch>;

export function poolStretchesQuery(span: Span, scopes: string[]): Query<PoolStretch> {
  const { sql, parameters } = rollupsWithin(span, scopes);
  const isVacant = "state IN ('empty', 'reserved_unused')";
  // Minutes of emptiness between two Pods, or before the autoscaler acts, are no waste that a fix could remove.
  const mostly = (amount: string): string => `SUM(IF(2 * vacant_hours >= all_hours, ${amount}, NULL))`;
  const hourly = `
    SELECT scope, pool, hour, ${thousandths('SUM(all_hours)')} AS billed, ${thousandths('SUM(held_hours)')} AS held_time,
      ${thousandths(`IFNULL(${mostly('vacant_hours')}, 0)`)} AS vacant,
      ${thousandths('SUM(IF(held_hours = 0, unknown_hours, 0))')} AS unsure, ${mostly('vacant_cost')} AS cost
    FROM (
      SELECT scope, IFNULL(pool, '') AS pool, hour, SUM(hours * part) AS all_hours, ${hoursIf('held')} AS held_hours,
        ${hoursIf(isVacant)} AS vacant_hours, ${hoursIf("state = 'unknown'")} AS unknown_hours,
        SUM(IF(${isVacant}, usd * part, NULL)) AS vacant_cost
      FROM (${sql}) AS l
      GROUP BY scope, l.pool, node, hour
    ) AS nodes
    GROUP BY scope, pool, hour`;
  return {
    sql: stretches(hourly, 'scope, pool', ['billed', 'held_time', 'vacant', 'unsure'], ['AVG(cost) AS vacant_usd']),
    parameters,
    row: PoolStretch,
  };
}

const BaseName = z.object({ baseName: text() });

/** The base names of the Pods that scans saw in a span, in any cluster: no name that was chosen is also generated. */
export const baseNamesQuery = (span: Span): Query<z.infer<typeof BaseName>> => ({
  sql: 'SELECT DISTINCT base_name FROM pod_samples WHERE seen_at BETWEEN @span_from AND @span_to AND base_name IS NOT NULL',
  parameters: { span_from: param.time(span.from), span_to: param.time(span.to) },
  row: BaseName,
});

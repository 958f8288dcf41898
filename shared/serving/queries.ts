import type { z } from 'zod';
import { nested, real, time, whole } from '../../schemas/columns.ts';
import { UnitCost } from '../../schemas/serving.ts';
import { HourLoad, ServingHour } from '../../schemas/tables/serving.ts';
import type { Query, Statement } from '../core/ports.ts';
import { oneOf, param, type View } from '../core/sql/text.ts';
import { floorHour, type Span } from '../core/time.ts';
import { partWithin } from '../ledger/queries.ts';
import { ROLLED_LEDGER } from '../ledger/views.ts';

const WORKLOAD = 'scope, namespace, workload_kind, workload';
const IN_SPAN = 'hour >= @first_hour AND hour < @span_to';

/** Of the rows that scans wrote for one hour, the newest of those that cover the most. */
const currentHours = (columns: string, where: string): string => `
  SELECT ${WORKLOAD}, hour, server, model, ${columns} FROM serving_hours
  WHERE ${where}
  QUALIFY ROW_NUMBER() OVER (
    PARTITION BY ${WORKLOAD}, hour, server, model
    ORDER BY ROUND(IFNULL(SAFE_DIVIDE(replica_seconds, cost_share), pods * (UNIX_SECONDS(ends_at) - UNIX_SECONDS(starts_at)))) DESC,
      scan_started_at DESC
  ) = 1`;

const COUNTED = ['requests', 'input_tokens', 'output_tokens', 'prefill_seconds', 'decode_seconds', 'replica_seconds'];

/**
 * Each hour of a workload and model with its cost, which is taken from the ledger as that stands. `entries` follows FROM
 * and names the ledger `l`. The parts weigh a ledger entry and an hour of serving.
 */
const pricedHours = (entries: string, entryPart: string, hourPart: string, where: string): string => `
  SELECT s.scope, c.project, c.cluster, s.namespace, s.workload_kind, s.workload, c.team, s.hour, s.server,
    NULLIF(s.model, '') AS model, ${COUNTED.map((name) => `s.${name} * s.part AS ${name}`).join(', ')},
    IF(s.input_tokens IS NULL AND s.output_tokens IS NULL, NULL,
      (IFNULL(s.input_tokens, 0) + IFNULL(s.output_tokens, 0)) * s.part) AS tokens,
    s.best_token_rate, 1 + IFNULL(SAFE_DIVIDE(s.gap_seconds, s.replica_seconds), 0) AS with_gaps,
    c.usd * LEAST(s.cost_share, IFNULL(SAFE_DIVIDE(s.accelerator_hours * s.part, c.hours), s.cost_share)) AS usd
  FROM (${currentHours(`${COUNTED.join(', ')}, best_token_rate, gap_seconds, cost_share, accelerator_hours, ${hourPart} AS part`, where)}) AS s
  JOIN (
    SELECT l.scope, l.project, l.cluster, IFNULL(l.namespace, '') AS held_in, l.workload_kind, l.workload, l.hour,
      MAX(l.team) AS team, SUM(l.hours * ${entryPart}) AS hours,
      IF(LOGICAL_OR(l.usd IS NULL), NULL, SUM(l.usd * ${entryPart})) AS usd
    FROM ${entries} AND l.workload IS NOT NULL
    GROUP BY l.scope, l.project, l.cluster, held_in, l.workload_kind, l.workload, l.hour
  ) AS c ON c.scope = s.scope AND c.held_in = s.namespace AND c.workload_kind = s.workload_kind
    AND c.workload = s.workload AND c.hour = s.hour`;

/**
 * A rate takes only the hours in which both the cost and the amount are known. An hour that has the counts of a gap in
 * scraping pays for the gap too, at its own price.
 */
const costWith = (amount: string): string => `SUM(IF(${amount} IS NULL, NULL, p.usd * p.with_gaps))`;
const priced = (amount: string): string => `SUM(IF(p.usd IS NULL, NULL, ${amount}))`;
const rate = (amount: string, unit: number): string => `SAFE_DIVIDE(${costWith(amount)} * ${unit}, ${priced(amount)})`;
const phaseRate = (tokens: string, seconds: string): string =>
  `${rate(tokens, 1e6)} * SAFE_DIVIDE(SUM(${seconds}), SUM(p.prefill_seconds + p.decode_seconds))`;
const AT_BEST = `SAFE_DIVIDE(${costWith('p.tokens')} * 1000000,
  GREATEST(${priced('p.tokens')}, MAX(p.best_token_rate) * ${priced('IF(p.tokens IS NULL, NULL, p.replica_seconds * p.with_gaps)')}))`;

const UNIT_COSTS = `
  ROUND(SUM(p.requests)) AS requests, ROUND(SUM(p.input_tokens)) AS input_tokens,
  ROUND(SUM(p.output_tokens)) AS output_tokens, SUM(p.usd) AS usd,
  ${rate('p.tokens', 1e6)} AS usd_per_million_tokens,
  ${rate('p.requests', 1e3)} AS usd_per_thousand_requests,
  IF(MAX(p.best_token_rate) IS NULL, NULL, ${AT_BEST}) AS best_usd_per_million_tokens,
  ${phaseRate('p.input_tokens', 'p.prefill_seconds')} AS usd_per_million_input_tokens,
  ${phaseRate('p.output_tokens', 'p.decode_seconds')} AS usd_per_million_output_tokens`;

const NAMES = 'project, cluster, namespace, workload_kind, workload, server, model';

export const servingDailyView: View = {
  name: 'serving_daily',
  description: 'Requests, tokens and their cost for each UTC day, workload and served model. Filter on day.',
  sql: `
    SELECT DATE(p.hour) AS day, scope, ${NAMES}, MAX(p.team) AS team, ${UNIT_COSTS}
    FROM (${pricedHours(`${ROLLED_LEDGER} WHERE TRUE`, '1', '1', 'TRUE')}) AS p
    GROUP BY day, scope, ${NAMES}`,
};

/** `entries` are some of the ledger within a span, as `l`, and end in a WHERE clause. */
export const unitCostsQuery = (entries: Statement): Query<UnitCost> => ({
  sql: `
    SELECT ${NAMES}, ${UNIT_COSTS}
    FROM (${pricedHours(entries.sql, 'l.part', partWithin('@span_from', '@span_to'), IN_SPAN)}) AS p
    GROUP BY scope, ${NAMES}`,
  parameters: entries.parameters,
  row: UnitCost,
});

const ServedHour = ServingHour.pick({ scope: true, namespace: true, workloadKind: true, workload: true }).extend({
  hour: time(),
  startsAt: time(),
  pods: whole(),
  server: ServingHour.shape.server,
  /** The time of all replicas for which requests were counted; null if they were not. */
  countedSeconds: real().nullable(),
  lastWorkAt: time().nullable(),
  load: nested(HourLoad),
});
export type ServedHour = z.infer<typeof ServedHour>;

/** A row for each workload and hour, over all its models. */
export const servedHoursQuery = (span: Span, scopes: string[]): Query<ServedHour> => ({
  sql: `
    SELECT ${WORKLOAD}, hour, MIN(starts_at), MAX(pods), MIN(server), SUM(IF(requests IS NULL, NULL, replica_seconds)), MAX(last_work_at),
      MAX(replica_load)
    FROM (${currentHours('starts_at, pods, requests, replica_seconds, last_work_at, replica_load', `${IN_SPAN} AND ${oneOf('scope', 'scopes')}`)}) AS s
    GROUP BY ${WORKLOAD}, hour`,
  parameters: {
    first_hour: param.time(floorHour(span.from)),
    span_to: param.time(span.to),
    scopes: param.texts(scopes),
  },
  row: ServedHour,
});

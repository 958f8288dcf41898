import { z } from 'zod';
import { real, text, time, whole } from '../../schemas/columns.ts';
import type { Thresholds } from '../../schemas/settings/index.ts';
import { HOUR } from '../../schemas/time.ts';
import { KEY_SEPARATOR } from '../core/lists.ts';
import type { Query } from '../core/ports.ts';
import { oneOf, param } from '../core/sql/text.ts';
import { floorHour, type Span } from '../core/time.ts';
import { FIVES_PER_HOUR } from '../ledger/minutes.ts';
import { ledgerWithin, partWithin } from '../ledger/queries.ts';
import { rollupsWithin } from '../ledger/rollups/queries.ts';
import { WorkloadColumns } from '../ledger/use/queries.ts';

const HOLDER = 'scope, namespace, workload_kind, workload';
/** A workload's key, with tabs for its separators. */
const HOLDER_KEY = ['scope', "IFNULL(namespace, '')", "IFNULL(workload_kind, '')", 'workload'].join(' || @tab || ');

const HELD = 'held AND workload IS NOT NULL';
const SAMPLED = 'measure IS NOT NULL';
const when = (condition: string, value: string): string => `CASE WHEN ${condition} THEN ${value} END`;
const hoursWhen = (condition: string): string => `SUM(IF(${condition}, hours * part, 0))`;

const MeasuresRow = WorkloadColumns.extend({
  model: text().nullable(),
  firstAt: time(),
  lastAt: time(),
  sampledHours: whole(),
  busyHours: whole(),
  coverage: real(),
  ownCoverage: real(),
  mean: real(),
  peak: real(),
  busiestHour: real(),
  memoryCoverage: real(),
  memoryPeak: real().nullable(),
  memoryFloor: real().nullable(),
  memoryTotal: real().nullable(),
});

/** A row for each model of each workload that has samples in the span and still held something near its end. */
export function measuresQuery(span: Span, scopes: string[], limits: Thresholds): Query<z.infer<typeof MeasuresRow>> {
  const ledger = rollupsWithin(span, scopes);
  return {
    sql: `
      SELECT ${HOLDER}, model, MIN(h.first_at) AS first_at, MAX(h.last_at) AS last_at,
        COUNT(h.first_at) AS sampled_hours, COUNT(${when('h.busy > 0', '1')}) AS busy_hours,
        SUM(h.sampled) / SUM(h.paid) AS coverage, SUM(h.own) / SUM(h.paid) AS own_coverage,
        SUM(h.load_sum) / SUM(h.sampled) AS mean, MAX(h.peak) AS peak,
        MAX(SAFE_DIVIDE(h.load_sum, h.sampled)) AS busiest_hour,
        SUM(h.with_memory) / SUM(h.sampled) AS memory_coverage,
        MAX(h.memory_peak) AS memory_peak, AVG(h.memory_low) AS memory_floor, MIN(h.memory_total) AS memory_total
      FROM (
        SELECT ${HOLDER}, model, hour, MAX(ends_at) AS held_until,
          MIN(${when(SAMPLED, 'starts_at')}) AS first_at, MAX(${when(SAMPLED, 'ends_at')}) AS last_at,
          SUM(hours * part) AS paid, ${hoursWhen(SAMPLED)} AS sampled, ${hoursWhen(`${SAMPLED} AND NOT pooled`)} AS own,
          ${hoursWhen("top_mean >= IF(measure = 'tensorcore', @tensorcore_busy, @busy)")} AS busy,
          ${hoursWhen(`${SAMPLED} AND memory_peak IS NOT NULL`)} AS with_memory,
          SUM(mean * hours * part) AS load_sum, MAX(peak) AS peak,
          MAX(memory_peak) AS memory_peak, MAX(memory_low) AS memory_low, MIN(memory_total) AS memory_total
        FROM (${ledger.sql}) AS l
        WHERE ${HELD}
        GROUP BY ${HOLDER}, model, hour
      ) AS h
      GROUP BY ${HOLDER}, model
      HAVING SUM(h.sampled) > 0 AND MAX(h.held_until) > @lately`,
    parameters: {
      ...ledger.parameters,
      busy: param.real(limits.busy),
      tensorcore_busy: param.real(limits.tensorcoreBusy),
      lately: param.time(span.to - HOUR),
    },
    row: MeasuresRow,
  };
}

const IdleDevicesRow = WorkloadColumns.extend({ node: text(), devices: whole(), others: whole() });

/**
 * Of the devices that each holder had on a node in the span's last hour, those that never worked for it in the span and
 * were sampled alone from `idleFrom` on, and the `others`.
 */
export function idleDevicesQuery(
  span: Span,
  scopes: string[],
  idleFrom: number,
  limits: Thresholds,
): Query<z.infer<typeof IdleDevicesRow>> {
  const ledger = ledgerWithin(span, scopes);
  const own = `${SAMPLED} AND NOT pooled`;
  const idleLately = `
    SELECT DISTINCT node AS idle_node FROM (${ledger.sql}) AS l
    WHERE hour >= @lately_hour AND ends_at > @lately AND ${HELD} AND ${own} AND IFNULL(peak < @idle, TRUE)`;
  return {
    sql: `
      SELECT ${HOLDER}, node, COUNT(${when('unused', '1')}) AS devices, COUNT(*) - COUNT(${when('unused', '1')}) AS others
      FROM (
        SELECT ${HOLDER}, node, device,
          MAX(peak) < @idle AND ${hoursWhen(`${own} AND ends_at > @idle_from`)} >= @enough_hours
            AND MIN(${when(own, 'starts_at')}) <= @idle_from AND MAX(${when(own, 'ends_at')}) > @lately AS unused
        FROM (${ledger.sql}) AS l JOIN (${idleLately}) AS q ON idle_node = node
        WHERE ${HELD} AND device IS NOT NULL
        GROUP BY ${HOLDER}, node, device
        HAVING MAX(ends_at) > @lately
      ) AS d
      GROUP BY ${HOLDER}, node
      HAVING LOGICAL_OR(unused)`,
    parameters: {
      ...ledger.parameters,
      idle: param.real(limits.idle),
      idle_from: param.time(idleFrom),
      lately_hour: param.time(floorHour(span.to - HOUR)),
      enough_hours: param.real((((span.to - idleFrom) / HOUR) * limits.coverage) / 100),
      lately: param.time(span.to - HOUR),
    },
    row: IdleDevicesRow,
  };
}

const LoadsRow = WorkloadColumns.extend({ model: text().nullable(), packed: text() });

/**
 * For some holders, the highest five-minute peaks over their devices. `packed` lists hours, split by commas: the
 * hour's number within the span, a space, and the half of a profile that holds the peaks.
 */
export function loadsQuery(span: Span, scopes: string[], holders: string[]): Query<z.infer<typeof LoadsRow>> {
  const ledger = rollupsWithin(span, scopes);
  // A profile's two-character values sort as their numbers do, and 'oo' stands for no sample.
  const peaks = Array.from(
    { length: FIVES_PER_HOUR },
    (_, five) => `IFNULL(MAX(NULLIF(SUBSTR(l.peaks, ${2 * five + 1}, 2), 'oo')), 'oo')`,
  ).join(' || ');
  return {
    sql: `
      SELECT ${HOLDER}, model,
        STRING_AGG(CAST(DIV(UNIX_SECONDS(hour) - @origin, 3600) AS STRING) || ' ' || peaks, ',' ORDER BY hour) AS packed
      FROM (
        SELECT ${HOLDER}, model, hour, ${peaks} AS peaks
        FROM (${ledger.sql}) AS l
        WHERE ${HELD} AND l.peaks IS NOT NULL AND ${oneOf(`(${HOLDER_KEY})`, 'holders')}
        GROUP BY ${HOLDER}, model, hour
      ) AS h
      GROUP BY ${HOLDER}, model`,
    parameters: {
      ...ledger.parameters,
      origin: param.whole(floorHour(span.from)),
      tab: param.text('\t'),
      holders: param.texts(holders.map((key) => key.replaceAll(KEY_SEPARATOR, '\t'))),
    },
    row: LoadsRow,
  };
}

/** A mean load, in percent, and since when it is measured. */
export interface LoadLimit {
  mean: number;
  from: number;
}

/**
 * For those of some holders whose load is within a limit, a line for each hour: its number from the span's first, and the
 * profile of each device.
 */
export function deviceLoadsQuery(
  span: Span,
  scopes: string[],
  holders: string[],
  limit: LoadLimit,
): Query<z.infer<typeof LoadsRow>> {
  const reach = { from: Math.min(span.from, limit.from), to: span.to };
  const ledger = ledgerWithin(reach, scopes);
  const lately = `hours * ${partWithin('@limit_from', '@span_to')}`;
  const light = `
    SELECT DISTINCT ${HOLDER_KEY} AS light_key FROM (${rollupsWithin(reach, scopes).sql}) AS l
    WHERE ${HELD} AND ${SAMPLED} AND ends_at > @limit_from
    GROUP BY ${HOLDER}, model
    HAVING SUM(mean * ${lately}) <= @limit_mean * SUM(${lately}) AND ${oneOf(`(${HOLDER_KEY})`, 'holders')}`;
  return {
    sql: `
      SELECT ${HOLDER}, model,
        STRING_AGG(CAST(DIV(UNIX_SECONDS(hour) - @origin, 3600) AS STRING) || ' ' || profiles, ',' ORDER BY hour) AS packed
      FROM (
        SELECT ${HOLDER}, model, hour, STRING_AGG(profile, ' ' ORDER BY profile) AS profiles
        FROM (
          SELECT DISTINCT ${HOLDER}, model, hour, node, device, profile
          FROM (${ledger.sql}) AS l JOIN (${light}) AS q ON light_key = ${HOLDER_KEY}
          WHERE ${HELD} AND profile IS NOT NULL AND ends_at > @loads_from
        ) AS d
        GROUP BY ${HOLDER}, model, hour
      ) AS h
      GROUP BY ${HOLDER}, model`,
    parameters: {
      ...loadsQuery(reach, scopes, holders).parameters,
      origin: param.whole(floorHour(span.from)),
      loads_from: param.time(span.from),
      limit_mean: param.real(limit.mean),
      limit_from: param.time(limit.from),
    },
    row: LoadsRow,
  };
}

const PoolLevelsRow = z.object({
  scope: text(),
  pool: text(),
  hours: whole(),
  leastHeld: real(),
  mostHeld: real(),
  peakHeld: real(),
});

/** The accelerators that each pool held in an hour: the fewest in a whole one, the most since `recentFrom`, and the peak. */
export function poolLevelsQuery(
  span: Span,
  scopes: string[],
  recentFrom: number,
): Query<z.infer<typeof PoolLevelsRow>> {
  const ledger = rollupsWithin(span, scopes);
  const wholeHour = 'hour >= @span_from AND hour < @last_hour';
  return {
    sql: `
      SELECT scope, pool, COUNT(${when(wholeHour, '1')}) AS hours,
        IFNULL(MIN(${when(wholeHour, 'held_hours')}), 0) AS least_held,
        IFNULL(MAX(${when('hour >= @recent_hour', 'held_hours')}), 0) AS most_held,
        MAX(held_hours) AS peak_held
      FROM (
        SELECT scope, pool, hour, ${hoursWhen('held')} AS held_hours
        FROM (${ledger.sql}) AS l
        WHERE pool IS NOT NULL
        GROUP BY scope, pool, hour
      ) AS h
      GROUP BY scope, pool`,
    parameters: {
      ...ledger.parameters,
      last_hour: param.time(floorHour(span.to)),
      recent_hour: param.time(floorHour(recentFrom)),
    },
    row: PoolLevelsRow,
  };
}

const RunsRow = z.object({ scope: text(), pool: text(), kind: text(), runs: whole(), longestRun: whole() });

/** Workloads that began after their cluster's history in the span did, and ended before its last hour. */
export function finishedRunsQuery(span: Span, scopes: string[]): Query<z.infer<typeof RunsRow>> {
  const ledger = rollupsWithin(span, scopes);
  return {
    sql: `
      SELECT scope, pool, workload_kind, COUNT(*) AS runs, MAX(UNIX_SECONDS(ended) - UNIX_SECONDS(began)) AS longest_run
      FROM (
        SELECT scope, pool, workload_kind, MIN(starts_at) AS began, MAX(ends_at) AS ended,
          MIN(MIN(starts_at)) OVER (PARTITION BY scope) AS history_from
        FROM (${ledger.sql}) AS l
        WHERE pool IS NOT NULL
        GROUP BY ${HOLDER}, pool
      ) AS w
      WHERE workload_kind IS NOT NULL AND began > history_from AND ended < @lately
      GROUP BY scope, pool, workload_kind`,
    parameters: { ...ledger.parameters, lately: param.time(span.to - HOUR) },
    row: RunsRow,
  };
}

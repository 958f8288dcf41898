import { z } from 'zod';
import { flag, real, text, time } from '../../../schemas/columns.ts';
import type { Thresholds } from '../../../schemas/settings/index.ts';
import { HOUR } from '../../../schemas/time.ts';
import type { Query } from '../../core/ports.ts';
import { param } from '../../core/sql/text.ts';
import { floorHour, type Span } from '../../core/time.ts';
import { ledgerWithin, partWithin } from '../queries.ts';

/** The columns that name a workload. */
export const WORKLOAD = 'scope, namespace, workload_kind, workload';
export const WorkloadColumns = z.object({
  scope: text(),
  namespace: text().nullable(),
  workloadKind: text().nullable(),
  workload: text(),
});

/** Judged by the threshold in force now, which may not be the one that the entry was written under. */
const WORK_ENDS = 'IF(peak >= @idle, LEAST(IFNULL(last_work_at, ends_at), @span_to), NULL)';

/** Of the rows of a subquery by device, the devices with valid samples for enough of a span. */
const COVERED = 'SUM(IF(sampled_hours >= share * @enough_hours, share, 0))';
const enoughHours = (seconds: number, { coverage }: Thresholds): number => (seconds / HOUR) * (coverage / 100) - 1e-6;

const RecentUse = WorkloadColumns.extend({
  lastWorkAt: time().nullable(),
  covered: real(),
  heldHours: real(),
  sampledHours: real(),
  memoryPeak: real().nullable(),
  unchangingHours: real(),
});

/** A row for each workload that held anything in a span. */
export function recentUseQuery(span: Span, scopes: string[], thresholds: Thresholds): Query<z.infer<typeof RecentUse>> {
  const entries = ledgerWithin(span, scopes);
  return {
    sql: `
      SELECT ${WORKLOAD}, MAX(work_ends), ${COVERED}, SUM(held_hours), SUM(sampled_hours), MAX(memory),
        SUM(unchanging_hours)
      FROM (
        SELECT ${WORKLOAD}, MAX(${WORK_ENDS}) AS work_ends, MAX(accelerators) AS share, SUM(hours * part) AS held_hours,
          SUM(IF(measure IS NULL, 0, hours * part)) AS sampled_hours, MAX(memory_peak) AS memory,
          SUM(IF(unchanging, hours * part, 0)) AS unchanging_hours
        FROM (${entries.sql})
        WHERE held AND workload IS NOT NULL
        GROUP BY ${WORKLOAD}, node, device
      )
      GROUP BY ${WORKLOAD}`,
    parameters: {
      ...entries.parameters,
      idle: param.real(thresholds.idle),
      enough_hours: param.real(enoughHours(span.to - span.from, thresholds)),
    },
    row: RecentUse,
  };
}

const Quiet = WorkloadColumns.extend({
  lastWorkAt: time().nullable(),
  quietSince: time().nullable(),
  idleSince: time().nullable(),
  idleHours: real(),
  idleUsd: real().nullable(),
  covered: real(),
});

/** For workloads with the name of one that has shown no work since `shortFrom`, their time since they last worked, and their coverage since `longFrom`. */
export function quietQuery(
  span: Span,
  shortFrom: number,
  longFrom: number,
  scopes: string[],
  thresholds: Thresholds,
): Query<z.infer<typeof Quiet>> {
  const entries = ledgerWithin(span, scopes);
  const idle = 'peak < @idle AND ends_at > quiet_from';
  const names = `
    SELECT DISTINCT workload AS quiet_name FROM (${entries.sql}) AS l
    WHERE held AND hour >= @short_hour AND ends_at > @short_from
    GROUP BY ${WORKLOAD}
    HAVING COUNT(measure) > 0 AND IFNULL(MAX(${WORK_ENDS}) <= @short_from, TRUE)`;
  return {
    sql: `
      SELECT ${WORKLOAD}, MAX(worked), MIN(quiet_since), MIN(idle_since), SUM(idle_hours), SUM(idle_usd), ${COVERED}
      FROM (
        SELECT ${WORKLOAD}, MAX(work_ends) AS worked,
          MIN(IF(ends_at > quiet_from, GREATEST(starts_at, quiet_from), NULL)) AS quiet_since,
          MIN(IF(ends_at > quiet_from AND measure IS NOT NULL, GREATEST(starts_at, quiet_from), NULL)) AS idle_since,
          SUM(IF(${idle}, hours * ${partWithin('quiet_from', '@span_to')}, 0)) AS idle_hours,
          SUM(IF(${idle}, usd * ${partWithin('quiet_from', '@span_to')}, NULL)) AS idle_usd,
          MAX(accelerators) AS share,
          SUM(IF(measure IS NULL, 0, hours * ${partWithin('@long_from', '@span_to')})) AS sampled_hours
        FROM (
          SELECT ${WORKLOAD}, node, device, starts_at, ends_at, measure, peak, hours, usd, accelerators,
            ${WORK_ENDS} AS work_ends,
            GREATEST(@span_from, IFNULL(MAX(${WORK_ENDS}) OVER (PARTITION BY ${WORKLOAD}), @span_from)) AS quiet_from
          FROM (${entries.sql}) AS l JOIN (${names}) AS q ON quiet_name = workload
          WHERE held
        )
        GROUP BY ${WORKLOAD}, node, device
      )
      GROUP BY ${WORKLOAD}`,
    parameters: {
      ...entries.parameters,
      short_hour: param.time(floorHour(shortFrom)),
      short_from: param.time(shortFrom),
      long_from: param.time(longFrom),
      idle: param.real(thresholds.idle),
      enough_hours: param.real(enoughHours(span.to - longFrom, thresholds)),
    },
    row: Quiet,
  };
}

const NodeUse = z.object({ scope: text(), node: text(), lastHeldAt: time().nullable(), reporting: flag() });

export function nodeUseQuery(span: Span, scopes: string[]): Query<z.infer<typeof NodeUse>> {
  const entries = ledgerWithin(span, scopes);
  return {
    sql: `
      SELECT scope, node, MAX(IF(held, LEAST(ends_at, @span_to), NULL)),
        LOGICAL_OR(measure IS NOT NULL AND ends_at > @last_hour)
      FROM (${entries.sql})
      WHERE node IS NOT NULL
      GROUP BY scope, node`,
    parameters: { ...entries.parameters, last_hour: param.time(span.to - HOUR) },
    row: NodeUse,
  };
}

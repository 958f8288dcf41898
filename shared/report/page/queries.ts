import { z } from 'zod';
import { choice, flag, real, text, whole } from '../../../schemas/columns.ts';
import { STATES, WASTED_STATES } from '../../../schemas/terms.ts';
import type { Query } from '../../core/ports.ts';
import { oneOf, param } from '../../core/sql/text.ts';
import { ledgerWithin } from '../../ledger/queries.ts';
import { rollupsWithin } from '../../ledger/rollups/queries.ts';
import { MEASURED_COLUMNS, type Selection, selected } from '../queries.ts';

const StepRow = z.object({
  series: text(),
  /** The start of the step, in seconds. */
  bucket: whole(),
  state: choice(STATES),
  hours: real(),
  usd: real().nullable(),
  peak: real().nullable(),
  measuredHours: real(),
  percentHours: real(),
});
export type StepRow = z.infer<typeof StepRow>;

/** The columns whose values, joined by spaces, name a series of each kind. */
const SERIES_COLUMNS = {
  all: [],
  cluster: ['scope'],
  pool: ['scope', 'pool'],
  node: ['scope', 'node'],
  workload: ['scope', 'namespace', 'workload_kind', 'workload'],
};
export type SeriesKind = keyof typeof SERIES_COLUMNS;

export const seriesName = (...values: (string | null)[]): string => values.map((value) => value ?? '').join(' ');

const seriesColumn = (kind: SeriesKind): string =>
  SERIES_COLUMNS[kind].map((column) => `IFNULL(l.${column}, '')`).join(" || ' ' || ") || "''";

/** The ledger of some named series by state, in steps of a number of seconds. */
export function stepsQuery(selection: Selection, step: number, kind: SeriesKind, names: string[]): Query<StepRow> {
  const { sql, parameters } = selected(selection, kind === 'node' ? ledgerWithin : rollupsWithin);
  return {
    sql: `
      SELECT ${seriesColumn(kind)} AS series, DIV(UNIX_SECONDS(l.hour), @step) * @step AS bucket, l.state,
        SUM(l.hours * l.part) AS hours, SUM(l.usd * l.part) AS usd, MAX(l.peak) AS peak, ${MEASURED_COLUMNS}
      FROM ${sql} AND ${oneOf(`(${seriesColumn(kind)})`, 'names')}
      GROUP BY series, bucket, state`,
    parameters: { ...parameters, step: param.whole(step), names: param.texts(names) },
    row: StepRow,
  };
}

/** One state and holder of a node in one step, with what is known of the node over the whole period. */
const NodeStepRow = z.object({
  scope: text(),
  node: text(),
  pool: text().nullable(),
  /** What all the nodes of its pool wasted. */
  poolUsd: real().nullable(),
  poolHours: real(),
  /** How many nodes there are in all. */
  nodes: whole(),
  bucket: whole(),
  state: choice(STATES),
  namespace: text().nullable(),
  workloadKind: text().nullable(),
  workload: text().nullable(),
  team: text().nullable(),
  held: flag(),
  hours: real(),
  measuredHours: real(),
  percentHours: real(),
  billedFrom: whole(),
  billedTo: whole(),
  /** Orders the rows: by node, most waste first, and then by step, state and holder. */
  turn: whole(),
});
export type NodeStepRow = z.infer<typeof NodeStepRow>;

const IS_WASTED = `l.state IN (${WASTED_STATES.map((state) => `'${state}'`).join(', ')})`;
/** A device whose node is not known stands for a node. */
const NODE = 'COALESCE(l.node, l.device)';
const BILLED = 'MIN(UNIX_SECONDS(l.starts_at)) AS billed_from, MAX(UNIX_SECONDS(l.ends_at)) AS billed_to';
const MOST_WASTE_FIRST = 'ORDER BY ROUND(IFNULL(wasted_usd, 0), 2) DESC, ROUND(wasted_hours, 2) DESC, scope, host';

/** Each node's `place` by its waste, and how many accelerators the nodes before it had on average. */
const rankedNodes = (entries: string): string => `
  SELECT scope, host, pool, ROW_NUMBER() OVER (${MOST_WASTE_FIRST}) AS place,
    SUM(size) OVER (${MOST_WASTE_FIRST}) - size AS ahead,
    ROUND(SUM(wasted_usd) OVER (PARTITION BY scope, pool), 2) AS pool_usd,
    ROUND(SUM(wasted_hours) OVER (PARTITION BY scope, pool), 2) AS pool_hours, COUNT(*) OVER () AS nodes
  FROM (
    SELECT *, GREATEST(1, ROUND(IFNULL(SAFE_DIVIDE(3600 * billed_hours, billed_to - billed_from), 1))) AS size
    FROM (
      SELECT scope, ${NODE} AS host, MAX(l.pool) AS pool, SUM(l.hours) AS billed_hours, ${BILLED},
        SUM(IF(${IS_WASTED}, l.usd * l.part, 0 * l.usd)) AS wasted_usd,
        SUM(IF(${IS_WASTED}, l.hours * l.part, 0)) AS wasted_hours
      FROM ${entries} AND ${NODE} IS NOT NULL
      GROUP BY scope, host
    ) AS totals
  ) AS sized`;

/**
 * The ledger of the nodes that wasted most, until they have some number of accelerators. One statement both
 * picks and reads them, so that BigQuery bills the period's entries once.
 */
export function wastefulNodesQuery(selection: Selection, step: number, accelerators: number): Query<NodeStepRow> {
  const { sql, parameters } = selected(selection, ledgerWithin);
  const node = 'n.scope, n.host, n.pool, n.pool_usd, n.pool_hours, n.nodes';
  const bucket = 'DIV(UNIX_SECONDS(l.hour), @step) * @step';
  const keys = 'state, namespace, workload_kind, workload, team, held';
  return {
    sql: `
      SELECT ${node}, ${bucket} AS bucket, ${keys},
        SUM(l.hours * l.part) AS hours, ${MEASURED_COLUMNS}, ${BILLED},
        ROW_NUMBER() OVER (ORDER BY n.place, MIN(${bucket}), state, IFNULL(namespace, ''), IFNULL(workload, ''), IFNULL(team, '')) AS turn
      FROM (SELECT * FROM ${sql}) AS l
      JOIN (${rankedNodes(sql)}) AS n ON n.scope = l.scope AND n.host = ${NODE}
      WHERE n.ahead < @accelerators
      GROUP BY n.place, ${node}, bucket, ${keys}`,
    parameters: { ...parameters, step: param.whole(step), accelerators: param.whole(accelerators) },
    row: NodeStepRow,
  };
}

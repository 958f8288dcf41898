import { z } from 'zod';
import { columnsOf, text, time, whole } from '../../../schemas/columns.ts';
import { RollupAmounts, RollupKey } from '../../../schemas/tables/rollups.ts';
import { DAY } from '../../../schemas/time.ts';
import type { Query, Statement } from '../../core/ports.ts';
import { oneOf, param } from '../../core/sql/text.ts';
import { floorTo, type Span } from '../../core/time.ts';
import { FIVES_PER_HOUR } from '../minutes.ts';
import { currentRevisions, ledgerWithin, partWithin, StoredHour } from '../queries.ts';

/**
 * Begins the id of each write that has rollups, and sorts after every UUID. BigQuery prunes by constant filters and not
 * by joins, so this is what lets a query skip the entries of such writes, which are clustered by id.
 */
export const ROLLED_UP = 'z';

const KEY_COLUMNS = columnsOf(RollupKey).map(({ name }) => name);
const AMOUNT_COLUMNS = columnsOf(RollupAmounts).map(({ name }) => name);
const OF_ENTRY: Record<string, string> = { top_mean: 'e.mean', peaks: `SUBSTR(e.profile, ${2 * FIVES_PER_HOUR + 1})` };

/** Conditions on the tables. Each is given what to put before a column's name. */
type Where = Record<'hours' | 'days', (table: string) => string>;
export const EVERYWHERE: Where = { hours: () => 'TRUE', days: () => 'TRUE' };

/** What follows FROM to give the rollups that count, as `s`, with their revisions as `r`. */
export const currentRollups = ({ hours }: Where): string => `
  ledger_rollups AS s JOIN (${currentRevisions(hours(''))}) AS r ON s.rollup_id = r.rollup_id AND s.hour = r.hour`;

/** The entries of the revisions that count and have no rollup, each as a rollup of itself. */
export const unrolledEntries = ({ hours }: Where): string => `
  SELECT ${[...KEY_COLUMNS, ...AMOUNT_COLUMNS].map((name) => `${OF_ENTRY[name] ?? `e.${name}`} AS ${name}`).join(', ')}, r.backfilled
  FROM ledger_entries AS e
  JOIN (${currentRevisions(hours(''))}) AS r ON e.write_id = r.write_id AND e.scope = r.scope AND e.hour = r.hour
  WHERE e.write_id < '${ROLLED_UP}' AND r.rollup_id IS NULL AND ${hours('e.')}`;

const orUnrolled = (where: Where): string => ` UNION ALL ${unrolledEntries(where)}`;

/** The ledger without its devices and most of its nodes. It has the columns of `RollupKey` and `RollupAmounts`. */
export const rolledLedger = (where: Where): string => `
  SELECT ${[...KEY_COLUMNS.map((name) => `k.${name}`), ...AMOUNT_COLUMNS.map((name) => `s.${name}`)].join(', ')}, r.backfilled
  FROM ${currentRollups(where)}
  JOIN (SELECT DISTINCT key_id, ${KEY_COLUMNS.join(', ')} FROM rollup_keys WHERE ${where.days('')}) AS k
    ON k.key_id = s.key_id AND k.scope = r.scope
  WHERE ${where.hours('s.')}${orUnrolled(where)}`;

function within(scoped: boolean): Where {
  const inScopes = (table: string): string => (scoped ? ` AND ${oneOf(`${table}scope`, 'scopes')}` : '');
  return {
    hours: (table) => `${table}hour >= @first_hour AND ${table}hour < @span_to${inScopes(table)}`,
    days: (table) => `${table}day >= @first_day AND ${table}day < @span_to${inScopes(table)}`,
  };
}

/** As `ledgerWithin`, for a query that asks nothing of single devices or nodes. */
export const rollupsWithin = (span: Span, scopes: string[] | null): Statement => ({
  sql: `
    SELECT *, ${partWithin('@span_from', '@span_to')} AS part FROM (${rolledLedger(within(scopes !== null))}) AS rolled
    WHERE ends_at > @span_from AND starts_at < @span_to`,
  parameters: { ...ledgerWithin(span, scopes).parameters, first_day: param.time(floorTo(span.from, DAY)) },
});

const FALLBACKS = [true, false].map((scoped) => orUnrolled(within(scoped)));

/** The same query for a ledger in which every revision has its rollup. */
export const withoutFallback = <Row>(query: Query<Row>): Query<Row> => ({
  ...query,
  sql: FALLBACKS.reduce((sql, fallback) => sql.replaceAll(fallback, ''), query.sql),
});

/** The same query with no filter on the rollups' own scopes. They still count only with a revision of the scopes asked for. */
export const withoutScopeFilter = <Row>(query: Query<Row>): Query<Row> => ({
  ...query,
  sql: query.sql.replaceAll(` AND ${oneOf('s.scope', 'scopes')}`, ''),
});

/** The newest of the revisions that count and have no rollup. */
export const unrolledHoursQuery = (most: number): Query<StoredHour> => ({
  sql: `
    SELECT * FROM (${currentRevisions('TRUE')}) AS r
    WHERE rollup_id IS NULL
    ORDER BY hour DESC, scope
    LIMIT ${most}`,
  parameters: {},
  row: StoredHour,
});

const StoredKey = z.object({ scope: text(), day: time(), keyId: whole() });

export const storedKeysQuery = ({ from, to }: Span, scopes: string[]): Query<z.infer<typeof StoredKey>> => ({
  sql: `SELECT DISTINCT scope, day, key_id FROM rollup_keys WHERE ${within(true).days('')}`,
  parameters: { first_day: param.time(floorTo(from, DAY)), span_to: param.time(to), scopes: param.texts(scopes) },
  row: StoredKey,
});

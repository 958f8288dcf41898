import {
  BIGINT,
  BOOLEAN,
  DOUBLE,
  type DuckDBPreparedStatement,
  DuckDBTimestampTZValue,
  type DuckDBType,
  LIST,
  listValue,
  TIMESTAMPTZ,
  VARCHAR,
} from '@duckdb/node-api';
import type { ColumnType } from '../../../schemas/columns.ts';
import type { Parameter } from '../../core/ports.ts';

/** Makes a database order and tell time as BigQuery does. */
export const SESSION_SETUP = [
  "SET GLOBAL TimeZone = 'UTC'",
  "SET GLOBAL default_null_order = 'nulls_first_on_asc_last_on_desc'",
];

/** The parts of GoogleSQL that DuckDB lacks. They are kept in the file, so that its views work in any DuckDB client. */
export const GOOGLESQL_SETUP = [
  'CREATE TYPE IF NOT EXISTS FLOAT64 AS DOUBLE',
  'CREATE OR REPLACE MACRO unix_seconds(t) AS CAST(floor(epoch(t)) AS BIGINT)',
  'CREATE OR REPLACE MACRO unix_micros(t) AS epoch_us(t)',
  'CREATE OR REPLACE MACRO timestamp_seconds(s) AS to_timestamp(s)',
  'CREATE OR REPLACE MACRO timestamp_micros(m) AS make_timestamptz(m)',
  'CREATE OR REPLACE MACRO ordinal(n) AS n',
  'CREATE OR REPLACE MACRO timestamp_sub(t, i) AS t - i',
  'CREATE OR REPLACE MACRO timestamp_add(t, i) AS t + i',
  'CREATE OR REPLACE MACRO date_sub(d, i) AS CAST(d - i AS DATE)',
  'CREATE OR REPLACE MACRO format_date(f, d) AS strftime(d, f)',
  'CREATE OR REPLACE MACRO format_timestamp(f, t) AS strftime(t, f)',
  'CREATE OR REPLACE MACRO safe_divide(a, b) AS a / NULLIF(b, 0)',
  'CREATE OR REPLACE MACRO div(a, b) AS a // b',
  'CREATE OR REPLACE MACRO logical_and(x) AS bool_and(x)',
  'CREATE OR REPLACE MACRO logical_or(x) AS bool_or(x)',
];

export const DUCKDB_TYPES: Record<ColumnType, DuckDBType> = {
  STRING: VARCHAR,
  JSON: VARCHAR,
  INT64: BIGINT,
  FLOAT64: DOUBLE,
  BOOL: BOOLEAN,
  TIMESTAMP: TIMESTAMPTZ,
};

const NUMBERS = /\bUNNEST\(GENERATE_ARRAY\((\d+, \d+)\)\) AS (\w+)/g;

/** Turns `@name` into `$name` and `IN UNNEST(@name)` into a subquery, outside string literals, and names a series' column. */
export const toDuckDbSql = (sql: string): string =>
  sql
    .replace(NUMBERS, 'generate_series($1) AS numbers($2)')
    .replace(/'[^']*'|\bIN UNNEST\(@(\w+)\)|@(\w+)/g, (match, list?: string, name?: string) => {
      if (list) return `IN (SELECT * FROM UNNEST($${list}))`;
      return name ? `$${name}` : match;
    });

const microsOf = (seconds: number): bigint => BigInt(Math.round(seconds * 1e6));

export function bindParameters(statement: DuckDBPreparedStatement, parameters: Record<string, Parameter>): void {
  for (let index = 1; index <= statement.parameterCount; index++) {
    const name = statement.parameterName(index);
    const parameter = parameters[name];
    if (!parameter) throw new Error(`the query has no value for @${name}`);
    if (parameter.type === 'STRING') statement.bindVarchar(index, parameter.value);
    else if (parameter.type === 'STRINGS') statement.bindList(index, listValue(parameter.value), LIST(VARCHAR));
    else if (parameter.type === 'BOOL') statement.bindBoolean(index, parameter.value);
    else if (parameter.type === 'INT64') statement.bindBigInt(index, BigInt(parameter.value));
    else if (parameter.type === 'FLOAT64') statement.bindDouble(index, parameter.value);
    else statement.bindTimestampTZ(index, new DuckDBTimestampTZValue(microsOf(parameter.value)));
  }
}

const TRUNCATION = /^(DATE|TIMESTAMP)_TRUNC\s*\($/i;
const LAST_ARGUMENT = /^(.*),\s*(HOUR|DAY|ISOWEEK|WEEK(?:\s*\(\s*(?:MONDAY|SUNDAY)\s*\))?|MONTH|QUARTER|YEAR)\s*$/is;

function truncated(call: string, inside: string): string {
  const [, value, unit = ''] = LAST_ARGUMENT.exec(inside) ?? [];
  // DuckDB's own order, with the unit first as text, stays as it is.
  if (value === undefined || /^\s*'[a-z]+'\s*$/i.test(value)) return `${call}${inside})`;
  const type = /^DATE/i.test(call) ? 'DATE' : 'TIMESTAMPTZ';
  // GoogleSQL's weeks start on Sunday, and DuckDB's on Monday.
  const shift = /^WEEK(?!.*MONDAY)/i.test(unit) ? 1 : 0;
  const part = /WEEK/i.test(unit) ? 'week' : unit;
  return `CAST(date_trunc('${part}', CAST(${value} AS ${type}) + INTERVAL ${shift} DAY) - INTERVAL ${shift} DAY AS ${type})`;
}

/** Rewrites what a user may write in GoogleSQL and no macro can stand for: `DATE_TRUNC(day, MONTH)` and `CURRENT_TIMESTAMP()`. */
export function fromUserSql(sql: string): string {
  const open: { call: string; text: string }[] = [];
  let text = '';
  for (const [token] of sql.matchAll(
    /'[^']*'|"[^"]*"|--.*|\/\*[\s\S]*?\*\/|CURRENT_TIMESTAMP\(\)|\w+\s*\(|\w+|[\s\S]/gi,
  )) {
    const outer = token === ')' ? open.pop() : undefined;
    if (outer)
      text = outer.text + (TRUNCATION.test(outer.call) ? truncated(outer.call, text) : `${outer.call}${text})`);
    else if (/^(\w+\s*)?\($/.test(token)) {
      open.push({ call: token, text });
      text = '';
    } else text += /^CURRENT_TIMESTAMP\(\)$/i.test(token) ? 'CURRENT_TIMESTAMP' : token;
  }
  return open.map((outer) => outer.text + outer.call).join('') + text;
}

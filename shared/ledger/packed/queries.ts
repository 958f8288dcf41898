import { z } from 'zod';
import { type Column, real, text, time } from '../../../schemas/columns.ts';
import {
  isListed,
  PACKED_COLUMNS,
  PACKED_KINDS,
  type PackedKind,
  type PackedRow,
  packedRow,
  storedAs,
} from '../../../schemas/tables/packed.ts';
import { DAY, HOUR } from '../../../schemas/time.ts';
import { unique } from '../../core/lists.ts';
import type { Query } from '../../core/ports.ts';
import { oneOf, param } from '../../core/sql/text.ts';
import type { Span } from '../../core/time.ts';
import { currentRevisions, ledgerWithin, partWithin } from '../queries.ts';
import { rollupsWithin } from '../rollups/queries.ts';

const StoredDay = z.object({
  scope: text(),
  day: time(),
  hours: real(),
  /** The last hour whose revision has no rollup. */
  unrolled: time().nullable(),
  /** When the last scan that wrote any of its hours was asked for. */
  writtenAt: time(),
  /** It changes whenever an entry does. */
  revisions: text(),
});
/** What the revisions that count say about a UTC day of a scope. */
export type StoredDay = z.infer<typeof StoredDay>;

export const storedDaysQuery = (firstDay: number): Query<StoredDay> => ({
  sql: `
    SELECT scope, TIMESTAMP_SECONDS(DIV(UNIX_SECONDS(hour), ${DAY}) * ${DAY}) AS day, SUM(hours), MAX(IF(rollup_id IS NULL, hour, NULL)),
      MAX(scan_started_at), STRING_AGG(CAST(UNIX_SECONDS(hour) AS STRING) || IF(backfilled, '<', '=') || write_id, ' ' ORDER BY hour)
    FROM (${currentRevisions('hour >= @first_day')}) AS r
    GROUP BY scope, day`,
  parameters: { first_day: param.time(firstDay) },
  row: StoredDay,
});

const Pack = z.object({ digest: text(), packId: text() });

/** Of the packs that were made from the same revisions, one counts. */
export const packsQuery = (firstDay: number): Query<z.infer<typeof Pack>> => ({
  sql: 'SELECT digest, MIN(pack_id) FROM ledger_packs WHERE day >= @first_day GROUP BY digest',
  parameters: { first_day: param.time(firstDay) },
  row: Pack,
});

export const writeIdOf = (kind: PackedKind, packId: string): string => `${kind} ${packId}`;

const SOURCES = { entries: ledgerWithin, rollups: rollupsWithin };

/** A kind's columns, with an expression for each that is listed. */
const each = (kind: PackedKind, sql: (column: Column) => string): string =>
  PACKED_COLUMNS[kind]
    .map((column) => (isListed(column) ? `${sql(column)} AS ${column.name}` : column.name))
    .join(', ');

/** An hour is counted from its place in the list, and other times from their hour, so that most lists have one value. */
function written({ name, type }: Column): string {
  if (type === 'STRING') return name;
  if (type === 'FLOAT64') return `CAST(${name} AS STRING)`;
  return name === 'hour'
    ? `CAST(DIV(UNIX_SECONDS(hour) - UNIX_SECONDS(@first_hour), ${HOUR}) - place AS STRING)`
    : `CAST(UNIX_MICROS(${name}) - UNIX_MICROS(hour) AS STRING)`;
}

const listed = ({ name }: Column): string => `
  IF(COUNT(t.${name}) IN (0, COUNT(*)) AND IFNULL(MIN(t.${name}) = MAX(t.${name}), TRUE), MAX(t.${name}),
    STRING_AGG(IFNULL(t.${name}, ''), ' ' ORDER BY t.place))`;

/** Nodes are dealt out among some parts, so that a large cluster can be packed a part at a time. */
export interface Share {
  part: number;
  parts: number;
}

/** A day of some scopes as packed rows. Rows of one hour that are alike in all but their lists go to different `twin`s. */
export function packQuery(kind: PackedKind, day: number, scopes: string[], { part, parts }: Share): Query<PackedRow> {
  const { sql, parameters } = SOURCES[kind]({ from: day, to: day + DAY }, scopes);
  const keys = PACKED_COLUMNS[kind].flatMap((column) => (isListed(column) ? [] : column.name)).join(', ');
  return {
    sql: `
      SELECT @first_hour AS day, COUNT(*) AS listed, ${each(kind, listed)}
      FROM (
        SELECT twin, place, ${each(kind, written)}
        FROM (
          SELECT *, ROW_NUMBER() OVER (PARTITION BY ${keys}, twin ORDER BY hour) AS place
          FROM (
            SELECT *, ROW_NUMBER() OVER (PARTITION BY ${keys}, hour ORDER BY starts_at, ends_at, hours, mean) AS twin
            FROM (${sql}) AS l
            WHERE TRUE
            QUALIFY MOD(DENSE_RANK() OVER (ORDER BY node, workload), @parts) = @part
          ) AS twins
        ) AS placed
      ) AS t
      GROUP BY ${keys}, twin`,
    parameters: { ...parameters, part: param.whole(part), parts: param.whole(parts) },
    row: packedRow(kind),
  };
}

const item = (name: string): string => `NULLIF(p.${name}[ORDINAL(LEAST(place, ARRAY_LENGTH(p.${name})))], '')`;
const HOUR_MICROS = `UNIX_MICROS(p.day) + (CAST(${item('hour')} AS INT64) + place) * ${HOUR * 1e6}`;

function read({ name, type }: Column): string {
  if (type === 'STRING') return item(name);
  if (type === 'FLOAT64') return `CAST(${item(name)} AS FLOAT64)`;
  return `TIMESTAMP_MICROS(${HOUR_MICROS}${name === 'hour' ? '' : ` + CAST(${item(name)} AS INT64)`})`;
}

const unpacked = (kind: PackedKind): string => `
  SELECT *, ${partWithin('@span_from', '@span_to')} AS part
  FROM (
    SELECT ${each(kind, read)}
    FROM (
      SELECT day, listed, ${each(kind, (column) => `SPLIT(${storedAs(kind, column)}, ' ')`)} FROM ledger_packed
      WHERE day >= @packed_from AND day < @packed_until AND ${oneOf('write_id', `packed_${kind}`)}
        AND ${oneOf("scope || ' ' || write_id", `counted_${kind}`)}
    ) AS p
    CROSS JOIN UNNEST(GENERATE_ARRAY(1, ${DAY / HOUR})) AS place
    WHERE place <= p.listed
  ) AS u
  WHERE hour >= @first_hour AND hour < @span_to AND ends_at > @span_from AND starts_at < @span_to`;

const notPacked = (hour: string): string => `(${hour} < @packed_from OR ${hour} >= @packed_until)`;

/** The filter is put on each table itself, so that it prunes partitions. */
const OTHER_DAYS: Record<PackedKind, (plain: string) => string> = {
  entries: (plain) => `${plain} AND ${notPacked('e.hour')}`,
  rollups: (plain) =>
    `${plain.replace('WHERE s.hour', `WHERE ${notPacked('s.hour')} AND s.hour`)} AND ${notPacked('hour')}`,
};

/** The same query, which takes the ledger of some whole days out of the packs that hold each of their scopes. */
export function withPacked<Row>(
  query: Query<Row>,
  days: Span,
  packs: readonly { scope: string; packId: string }[],
): Query<Row> {
  let { sql, parameters } = query;
  for (const kind of PACKED_KINDS) {
    const plain = SOURCES[kind](days, 'scopes' in parameters ? [] : null).sql;
    if (!sql.includes(plain)) continue;
    sql = sql.replaceAll(plain, `${OTHER_DAYS[kind](plain)} UNION ALL ${unpacked(kind)}`);
    parameters = {
      ...parameters,
      packed_from: param.time(days.from),
      packed_until: param.time(days.to),
      [`packed_${kind}`]: param.texts(unique(packs.map(({ packId }) => writeIdOf(kind, packId)))),
      // A pack may hold other scopes too, whose day has changed since.
      [`counted_${kind}`]: param.texts(packs.map(({ scope, packId }) => `${scope} ${writeIdOf(kind, packId)}`)),
    };
  }
  return { ...query, sql, parameters };
}

import { setImmediate } from 'node:timers/promises';
import { z } from 'zod';
import { type Column, flag, real, text, time, whole } from '../../../schemas/columns.ts';
import { sum, unique } from '../lists.ts';
import type { Query, State, Warehouse } from '../ports.ts';
import { type Cell, columnsOfQuery, rowMaker } from './codec.ts';

const CELLS = { STRING: text, INT64: whole, FLOAT64: real, BOOL: flag, TIMESTAMP: time };
type CellType = keyof typeof CELLS;

const typeOf = ({ type }: Column): CellType => (type === 'JSON' ? 'STRING' : type);

/** The union's column for each of a query's. Queries share them by type, so that rows stay narrow. */
function slotsOf(query: Query<unknown>): string[] {
  const types = columnsOfQuery(query).map(typeOf);
  return types.map((type, index) => `${type}_${types.slice(0, index).filter((other) => other === type).length}`);
}

const typeOfSlot = (slot: string): CellType => slot.replace(/_\d+$/, '') as CellType;

/** Each query has its own parameters in the union, and the first column says whose a row is. */
function unionOf(queries: Query<unknown>[]): Query<Record<string, Cell>> {
  const slots = unique(queries.flatMap(slotsOf));
  const selects = queries.map((query, part) => {
    const own = slotsOf(query);
    // The first branch gives the types, which keeps the others short.
    const cells = slots.map((slot) =>
      own.includes(slot) ? slot : part === 0 ? `CAST(NULL AS ${typeOfSlot(slot)})` : 'NULL',
    );
    // GoogleSQL can name a subquery's columns only by a union with an empty one.
    const names = `SELECT ${own.map((slot) => `NULL AS ${slot}`).join(', ')} FROM (SELECT 1) AS one WHERE FALSE`;
    const sql = query.sql.replace(/'[^']*'|@(\w+)/g, (match, name?: string) => (name ? `@q${part}_${name}` : match));
    return `SELECT ${part}, ${cells.join(', ')} FROM (${names} UNION ALL (${sql})) AS q${part}`;
  });
  return {
    sql: selects.join('\nUNION ALL\n'),
    parameters: Object.fromEntries(
      queries.flatMap(({ parameters }, part) =>
        Object.entries(parameters).map(([name, value]) => [`q${part}_${name}`, value]),
      ),
    ),
    row: z.object({ part: whole(), ...Object.fromEntries(slots.map((slot) => [slot, CELLS[typeOfSlot(slot)]()])) }),
  };
}

async function answersTo(warehouse: Warehouse, queries: Query<unknown>[]): Promise<unknown[][]> {
  const [first] = queries;
  if (first && queries.length === 1) return [await warehouse.query(first)];
  const union = await warehouse.query(unionOf(queries));
  return queries.map((query, part) => {
    const [slots, makeRow] = [slotsOf(query), rowMaker(columnsOfQuery(query))];
    return union.filter((row) => row.part === part).map((row) => makeRow(slots.map((slot) => row[slot] ?? null)));
  });
}

/** BigQuery refuses a statement of over a million characters, and each override of the settings adds some 50,000. */
const LONGEST_STATEMENT = 500_000;

/**
 * A warehouse that puts the queries asked at one moment into one statement, and gives their rows in no particular order.
 * BigQuery bills a column once in a statement however often it is read, and at least 10 MiB for each table. The moment
 * lasts while any of the promises in `waitFor` is pending. DuckDB is quicker with the queries apart, and is left as it is.
 */
export function askingTogether(warehouse: Warehouse, waitFor: ReadonlySet<Promise<unknown>> = new Set()): Warehouse {
  if (!warehouse.billsBytes) return warehouse;
  let batch: { queries: Query<unknown>[]; answers: Promise<unknown[][]> } | null = null;

  async function ask(queries: Query<unknown>[]): Promise<unknown[][]> {
    do {
      await Promise.allSettled(waitFor);
      await setImmediate();
    } while (waitFor.size > 0);
    batch = null;
    return answersTo(warehouse, queries);
  }

  return {
    append: (table, rows) => warehouse.append(table, rows),
    select: (sql) => warehouse.select(sql),
    async query<Row>(query: Query<Row>): Promise<Row[]> {
      if (batch && sum([...batch.queries, query], ({ sql }) => sql.length) > LONGEST_STATEMENT) batch = null;
      const queries = batch?.queries ?? [];
      const part = queries.push(query) - 1;
      batch ??= { queries, answers: ask(queries) };
      return (await batch.answers)[part] as Row[];
    },
  };
}

/** A state whose reads are in a set until they end, so that a query which waits for one does not miss its statement. */
export const notingReads = (state: State, pending: Set<Promise<unknown>>): State => ({
  get(key) {
    const read = state.get(key).finally(() => pending.delete(read));
    pending.add(read);
    return read;
  },
  put: (key, value, generation) => state.put(key, value, generation),
  list: (prefix) => state.list(prefix),
  remove: (key) => state.remove(key),
});

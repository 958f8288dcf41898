import { DuckDBInstance } from '@duckdb/node-api';
import pLimit from 'p-limit';
import { z } from 'zod';
import { appendChunks } from '../../shared/adapters/duckdb/append.ts';
import { SESSION_SETUP } from '../../shared/adapters/duckdb/dialect.ts';
import { updateSchema } from '../../shared/adapters/duckdb/schema.ts';
import { chunksOf } from '../../shared/adapters/duckdb/vectors.ts';
import { duckDbWarehouse } from '../../shared/adapters/duckdb/warehouse.ts';
import { VIEWS } from '../../shared/adapters/views.ts';
import { memoryState } from './memory-state.ts';

const READS_VIEW = new RegExp(`(FROM|JOIN)\\s+(${VIEWS.map(({ name }) => name).join('|')})\\b`);
const spare = [];

/** The optimisations that pay for themselves on tables of a few rows. Tests of the command run with all of them. */
const OPTIMIZERS = ['filter_pushdown', 'unused_columns', 'deliminator', 'join_order'];

/** On tables this small nearly all of DuckDB's time goes on planning. */
async function planLess(connection) {
  const all = (await connection.runAndReadAll('SELECT name FROM duckdb_optimizers()')).getRows().flat();
  await connection.run(`SET disabled_optimizers = '${all.filter((name) => !OPTIMIZERS.includes(name)).join()}'`);
}

/** A warehouse that does all its work at once, on one connection and in whatever transaction that has open. */
export function warehouseOn(connection, oneAtATime) {
  const now = (work) => oneAtATime(() => work(connection));
  return duckDbWarehouse({
    peek: now,
    read: now,
    appendSoon: (table, columns, rows) => now((one) => appendChunks(one, table, chunksOf(columns, rows))),
  });
}

async function connect() {
  const connection = await (await DuckDBInstance.create(':memory:', { threads: '1' })).connect();
  // BigQuery refuses a division by zero, where DuckDB would give NaN.
  await connection.run([...SESSION_SETUP, 'SET ieee_floating_point_ops = false'].join(';'));
  await updateSchema(connection);
  await planLess(connection);
  const oneAtATime = pLimit(1);
  return {
    warehouse: warehouseOn(connection, oneAtATime),
    run: (sql) => oneAtATime(() => connection.run(sql)),
  };
}

/** Answers a query again from memory until one of its tables is written to. Every retry asks the same. */
function remembering(warehouse) {
  const answers = new Map();
  return {
    select: warehouse.select,
    /** Runs a statement that deletes rows. */
    change(statement) {
      answers.clear();
      return warehouse.query({ ...statement, row: z.object({}) });
    },
    append(table, rows) {
      for (const key of answers.keys()) if (key.includes(table.name) || READS_VIEW.test(key)) answers.delete(key);
      return warehouse.append(table, rows);
    },
    async query(query) {
      const key = `${query.sql} ${JSON.stringify(query.parameters)}`;
      if (!answers.has(key)) answers.set(key, warehouse.query(query));
      return structuredClone(await answers.get(key));
    },
  };
}

/** An empty warehouse and state. Making the tables takes as long as a scan, so `close()` rolls back and keeps them. */
export async function emptyDatabase() {
  const database = spare.pop() ?? (await connect());
  await database.run('BEGIN');
  let closed;
  const close = () => (closed ??= database.run('ROLLBACK').then(() => void spare.push(database)));
  return { warehouse: remembering(database.warehouse), state: memoryState(), close };
}

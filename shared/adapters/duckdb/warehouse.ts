import type { DuckDBConnection, DuckDBPreparedStatement } from '@duckdb/node-api';
import type { Column, Table } from '../../../schemas/columns.ts';
import { InputError, messageOf } from '../../core/errors.ts';
import type { Query, Warehouse } from '../../core/ports.ts';
import { columnsOfQuery, rowMaker } from '../../core/sql/codec.ts';
import { bindParameters, toDuckDbSql } from './dialect.ts';
import { select } from './select.ts';
import type { Session } from './session.ts';
import { visitRows } from './vectors.ts';

/** Rows are appended by position. A column that a release adds comes last in an older file, and stays null for an older release. */
async function columnsInFile(connection: DuckDBConnection, table: Table): Promise<Column[]> {
  const names = (await connection.run(`FROM ${table.name} LIMIT 0`)).columnNames();
  return names.map(
    (name) =>
      table.columns.find((column) => column.name === name) ?? {
        key: '',
        name,
        type: 'STRING',
        nullable: true,
        description: '',
      },
  );
}

const prepared = new WeakMap<DuckDBConnection, Map<string, DuckDBPreparedStatement>>();

/** A scan asks the same few dozen queries again and again, and parsing is a sixth of a small one's time. */
async function statementOf(connection: DuckDBConnection, sql: string): Promise<DuckDBPreparedStatement> {
  const statements = prepared.get(connection) ?? new Map<string, DuckDBPreparedStatement>();
  const statement = statements.get(sql) ?? (await connection.prepare(toDuckDbSql(sql)));
  prepared.set(connection, statements.set(sql, statement));
  return statement;
}

async function rowsOf<Row>(connection: DuckDBConnection, query: Query<Row>): Promise<Row[]> {
  const statement = await statementOf(connection, query.sql);
  bindParameters(statement, query.parameters);
  const result = await statement.run();
  const makeRow = rowMaker<Row>(columnsOfQuery(query));
  const types = Array.from({ length: result.columnCount }, (_, index) => result.columnTypeId(index));
  const rows: Row[] = [];
  for (let index = 0; index < result.chunkCount; index++)
    visitRows(result.getChunk(index), types, (cells) => rows.push(makeRow(cells)));
  return rows;
}

export function duckDbWarehouse(session: Pick<Session, 'peek' | 'read' | 'appendSoon'>): Warehouse {
  const layouts = new Map<string, Column[]>();
  return {
    async append(table, rows) {
      if (rows.length === 0) return [];
      const columns = layouts.get(table.name) ?? (await session.peek((connection) => columnsInFile(connection, table)));
      layouts.set(table.name, columns);
      await session.appendSoon(table.name, columns, rows);
      return [];
    },

    query: (query) => session.read((connection) => rowsOf(connection, query)),

    select: (sql) =>
      session.read((connection) =>
        select(connection, sql).catch((error: unknown) => {
          throw new InputError(`the query failed: ${messageOf(error)}`);
        }),
      ),
  };
}

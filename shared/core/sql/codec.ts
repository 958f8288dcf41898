import { z } from 'zod';
import { type Column, columnsOf } from '../../../schemas/columns.ts';
import type { Query } from '../ports.ts';

/** A value as adapters move it. A TIMESTAMP is seconds, and a JSON column is text. */
export type Cell = string | number | boolean | null;

export function toCell(row: unknown, column: Column): Cell {
  const value = (row as Record<string, unknown>)[column.key] ?? null;
  return column.type === 'JSON' && value !== null ? JSON.stringify(value) : (value as Cell);
}

export function columnsOfQuery({ row }: Query<unknown>): Column[] {
  if (!(row instanceof z.ZodObject)) throw new Error("a query's row must be a zod object");
  return columnsOf(row);
}

// The two functions below are compiled from the columns' keys, since V8 looks a key that varies up anew for each cell, and
// stores a row that was filled that way as a hash table. The keys come from our own schemas.

const compiled = new Map<string, unknown>();

/** V8 optimises each new function anew, so each text is compiled once. */
function functionOf<F>(parameters: string, body: string): F {
  if (!compiled.has(body)) compiled.set(body, new Function(parameters, body));
  return compiled.get(body) as F;
}

/**
 * Makes rows from cells in the order of the columns. Rows were validated when they were written. Each shares the text that
 * it has in common with the one before.
 */
export function rowMaker<Row>(columns: Column[]): (cells: readonly Cell[]) => Row {
  const fields = columns.map(({ key, type }, index) => {
    const [cell, last] = [`(cells[${index}] ?? null)`, `last[${index}]`];
    const shared = `${cell} === ${last} ? ${last} : (${last} = ${cell})`;
    return `${JSON.stringify(key)}: ${type === 'JSON' ? `JSON.parse(${cell})` : type === 'STRING' ? shared : cell}`;
  });
  const body = `return { ${fields.join(', ')} }`;
  return functionOf<(last: Cell[], cells: readonly Cell[]) => Row>('last, cells', body).bind(null, []);
}

/** Makes a list of cells for each column from rows. */
export function columnMaker(columns: Column[]): (rows: readonly unknown[]) => Cell[][] {
  const steps = columns.map(({ key, type }, index) => {
    const cell = type === 'JSON' ? 'value === null ? null : JSON.stringify(value)' : 'value';
    return `value = row[${JSON.stringify(key)}] ?? null; lists[${index}][index] = ${cell};`;
  });
  const body = `
    const lists = Array.from({ length: ${columns.length} }, () => new Array(rows.length).fill(null));
    for (let index = 0, value; index < rows.length; index++) { const row = rows[index]; ${steps.join(' ')} }
    return lists`;
  return functionOf('rows', body);
}

import { DuckDBInstance } from '@duckdb/node-api';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { columnsOf, flag, real, text, time, whole } from '../../../schemas/columns.ts';
import { appendChunks } from '../../../shared/adapters/duckdb/append.ts';
import { cellOf } from '../../../shared/adapters/duckdb/values.ts';
import { chunksOf, visitRows } from '../../../shared/adapters/duckdb/vectors.ts';
import { WaitingRows } from '../../../shared/adapters/duckdb/waiting-rows.ts';

const columns = columnsOf(z.object({ n: whole(), a: text(), b: whole(), c: real(), d: flag(), e: time() }));
const connection = await (await DuckDBInstance.create(':memory:')).connect();

async function read(sql) {
  const result = await connection.run(sql);
  const types = result.columnTypes().map(({ typeId }) => typeId);
  const rows = [];
  for (let index = 0; index < result.chunkCount; index++)
    visitRows(result.getChunk(index), types, (cells) => rows.push([...cells]));
  return rows;
}

const cells = fc.record({
  a: fc.option(fc.oneof(fc.string({ unit: 'binary', maxLength: 8 }), fc.string({ maxLength: 30, size: 'max' }))),
  b: fc.option(fc.maxSafeInteger()),
  c: fc.option(fc.double()),
  d: fc.option(fc.boolean()),
  e: fc.option(fc.integer().map((quarters) => quarters / 4)),
});

test('any cells, in runs of any length, are stored and read as the library stores and reads them', async () => {
  const runs = fc.array(fc.tuple(cells, fc.constantFrom(1, 1, 1, 2, 70, 1100)), { maxLength: 12 });
  const check = async (given) => {
    const rows = given.flatMap(([row, times]) => Array(times).fill(row)).map((row, n) => ({ n, ...row }));
    await connection.run('CREATE OR REPLACE TABLE t (n BIGINT, a TEXT, b BIGINT, c DOUBLE, d BOOL, e TIMESTAMPTZ)');
    await appendChunks(connection, 't', chunksOf(columns, rows));
    const expected = rows.map((row) => columns.map(({ key }) => row[key]));
    const byLibrary = (await connection.runAndReadAll('FROM t')).getRows().map((row) => row.map(cellOf));
    expect(byLibrary).toEqual(expected);
    expect(await read('FROM t')).toEqual(expected);
    expect(await read('FROM t ORDER BY n DESC')).toEqual(expected.toReversed());
  };
  await fc.assert(fc.asyncProperty(runs, check), { seed: 1, numRuns: 15 });
});

test('constants and other types are read too', async () => {
  const sql = "SELECT 'a constant of some length', NULL, 1.5, SUM(n), DATE '2026-12-01' FROM range(2) t(n) GROUP BY n";
  expect(await read(`${sql} ORDER BY n`)).toEqual(
    [0, 1].map((n) => ['a constant of some length', null, 1.5, n, '2026-12-01']),
  );
});

test.each([Number.NaN, Number.POSITIVE_INFINITY, 1e19])('%d is refused as a whole number', (n) => {
  expect(() => chunksOf(columns, [{ n }])).toThrow('cannot be stored');
});

test('batches of any size are stored in order and as they were, and a refused one leaves nothing', async () => {
  const sizes = fc.array(fc.constantFrom(1, 3, 500, 512, 513, 2100), { maxLength: 12 });
  const check = async (given) => {
    const waiting = new WaitingRows(columns.slice(0, 2));
    for (const size of given) {
      const rows = Array.from({ length: size }, (_, index) => ({ n: waiting.count + index, a: `batch of ${size}` }));
      expect(() => waiting.add([...rows, { n: Number.NaN }])).toThrow('cannot be stored');
      waiting.add(rows);
      for (const row of rows) row.a = 'changed';
    }
    await connection.run('CREATE OR REPLACE TABLE t (n BIGINT, a TEXT)');
    await appendChunks(connection, 't', waiting.toChunks());
    const texts = given.flatMap((size) => Array(size).fill(`batch of ${size}`));
    expect(await read('FROM t')).toEqual(texts.map((a, n) => [n, a]));
  };
  await fc.assert(fc.asyncProperty(sizes, check), { seed: 1, numRuns: 10, examples: [[[500, 512, 500, 512, 500]]] });
});

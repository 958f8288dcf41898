import { setTimeout } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { flag, nested, real, text, time } from '../../schemas/columns.ts';
import { openDatabase } from '../../shared/adapters/duckdb/database.ts';
import { oneOf, param } from '../../shared/core/sql/text.ts';
import { askingTogether, notingReads } from '../../shared/core/sql/together.ts';

async function open() {
  const { warehouse, close } = await openDatabase(':memory:');
  onTestFinished(close);
  const statements = [];
  const query = (one) => statements.push(one) && warehouse.query(one);
  return { warehouse, statements, together: askingTogether({ ...warehouse, query, billsBytes: true }) };
}

const names = (wanted) => ({
  sql: `SELECT name, '@wanted' FROM (SELECT 'a' AS name UNION ALL SELECT 'b "c"') WHERE ${oneOf('name', 'wanted')}`,
  parameters: { wanted: param.texts(wanted) },
  row: z.object({ name: text(), literal: text() }),
});
const mixed = {
  sql: `SELECT @wanted, 0.1 + @amount, TRUE, '{"a":[1]}', CAST(NULL AS FLOAT64)`,
  parameters: { wanted: param.time(1_800_000_000.25), amount: param.real(0.2) },
  row: z.object({ time: time(), amount: real(), yes: flag(), json: nested(z.unknown()), none: real().nullable() }),
};

test('queries asked at one moment are one statement, and each gets the rows that it would get alone', async () => {
  const { warehouse, together, statements } = await open();
  const queries = [names(['a']), mixed, names([]), names(['b "c"'])];
  const answers = await Promise.all(queries.map((query) => together.query(query)));
  expect(statements).toHaveLength(1);
  expect(answers).toEqual([
    [{ name: 'a', literal: '@wanted' }],
    [{ time: 1_800_000_000.25, amount: 0.1 + 0.2, yes: true, json: { a: [1] }, none: null }],
    [],
    [{ name: 'b "c"', literal: '@wanted' }],
  ]);
  expect(answers).toEqual(await Promise.all(queries.map((query) => warehouse.query(query))));
});

test('queries that are too long for one statement of BigQuery are spread over several', async () => {
  const { together, statements } = await open();
  const wanted = Array.from({ length: 24 }, (_, index) => (index % 2 === 0 ? 'a' : 'b "c"'));
  const long = (query) => ({ ...query, sql: query.sql.padEnd(50_000) });
  const answers = await Promise.all(wanted.map((name) => together.query(long(names([name])))));
  expect(answers.map(([{ name }]) => name)).toEqual(wanted);
  expect(statements.map(({ sql }) => sql.length < 1_000_000)).toEqual([true, true, true]);
});

test('a query that waits for a read of the state is in the same statement', async () => {
  const { warehouse, statements } = await open();
  const reads = new Set();
  const state = notingReads({ get: () => setTimeout(20, null) }, reads);
  const together = askingTogether(
    { billsBytes: true, query: (one) => statements.push(one) && warehouse.query(one) },
    reads,
  );
  const late = async () => (await state.get('a')) ?? (await state.get('b')) ?? together.query(names(['a']));
  expect((await Promise.all([together.query(mixed), late()])).flat()).toHaveLength(2);
  expect(statements).toHaveLength(1);
});

test('a statement that fails rejects all its queries, and no later one', async () => {
  const { together } = await open();
  const settled = await Promise.allSettled([together.query(mixed), together.query({ ...mixed, sql: 'SELECT FROM' })]);
  expect(settled.map(({ status }) => status)).toEqual(['rejected', 'rejected']);
  expect(await together.query(mixed)).toHaveLength(1);
});

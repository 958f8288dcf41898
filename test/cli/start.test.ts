import { expect, test } from 'vitest';
import { chipwatch } from '../support/command.ts';

const LIST_LIBRARIES =
  "--import=data:text/javascript,process.on('exit',()=>console.error(process.report.getReport().sharedObjects.join()))";

test('DuckDB is loaded only by a command that opens a database', async () => {
  const librariesOf = async (...args) => (await chipwatch(args, { NODE_OPTIONS: LIST_LIBRARIES })).stderr;
  const [help, sql] = await Promise.all([librariesOf('--help'), librariesOf('sql', 'SELECT 1')]);
  expect(help).not.toContain('duckdb.node');
  expect(sql).toContain('duckdb.node');
});

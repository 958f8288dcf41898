import { createRequire } from 'node:module';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { credentials, loadPackageDefinition } from '@grpc/grpc-js';
import { loadSync } from '@grpc/proto-loader';
import { TABLES } from '../../../schemas/tables/index.ts';
import { tableDefinition } from '../../../shared/adapters/gcp/bigquery/definitions.ts';
import { formatTime } from '../../../shared/core/time.ts';
import { freePorts, servicePath, startService } from '../services.ts';

// The analyser's tree of a union of large queries is deeper than the 100 levels that protobufjs decodes by default.
const protobuf = createRequire(createRequire(import.meta.url).resolve('@grpc/proto-loader'))('protobufjs');
protobuf.Reader.recursionLimit = 1000;
protobuf.util.recursionLimit = 1000;

const KINDS = { INTEGER: 'INT64', FLOAT: 'DOUBLE', FLOAT64: 'DOUBLE', BOOLEAN: 'BOOL' };
const kindOf = (type) => `TYPE_${KINDS[type] ?? type}`;

const typeOf = (type) =>
  type === 'STRINGS'
    ? { typeKind: 'TYPE_ARRAY', arrayType: { elementType: typeOf('STRING') } }
    : { typeKind: kindOf(type) };

function encode(type, value) {
  if (value === null) return {};
  if (type === 'STRINGS') return { arrayValue: { element: value.map((item) => encode('STRING', item)) } };
  if (type !== 'TIMESTAMP') return { [`${kindOf(type).slice('TYPE_'.length).toLowerCase()}Value`]: value };
  const seconds = Math.floor(value);
  return { timestampValue: { seconds, nanos: Math.round((value - seconds) * 1e6) * 1000 } };
}

function decode(cell) {
  if (!cell.value) return null;
  if (cell.value === 'dateValue') return formatTime(cell.dateValue * 86_400).slice(0, 10);
  if (cell.value !== 'timestampValue') return cell[cell.value];
  return (cell.timestampValue.seconds ?? 0) + (cell.timestampValue.nanos ?? 0) / 1e9;
}

/** The tables as Terraform makes them. */
export const ZETA_TABLES = TABLES.map((table) => ({
  name: table.name,
  column: tableDefinition(table).schema.map(({ name, type }) => ({ name, type: typeOf(type) })),
}));

/** ZetaSQL, which is BigQuery's analyser, with its reference evaluator. */
export async function startZetaSql() {
  const folder = servicePath('zetasql');
  const [port] = await freePorts(1);
  const includeDirs = [join(folder, 'lib/zetasql/protos')];
  const protos = loadSync('local_service.proto', { oneofs: true, longs: Number, enums: String, includeDirs });
  const client = new (loadPackageDefinition(protos).zetasql.local_service.ZetaSqlLocalService)(
    `127.0.0.1:${port}`,
    credentials.createInsecure(),
    { 'grpc.max_receive_message_length': -1, 'grpc.initial_reconnect_backoff_ms': 100 },
  );
  const call = (method, request) => promisify(client[method].bind(client))(request);
  const program = join(folder, `lib/zetasql/remote_server${process.arch === 'arm64' ? '_arm' : ''}`);
  const service = await startService(
    process.platform === 'linux' ? `${program}.so` : program,
    ['127.0.0.1', String(port)],
    () => call('formatSql', { sql: 'SELECT 1' }),
  );

  const languageOptions = {
    ...(await call('getLanguageOptions', { maximumFeatures: true })),
    productMode: 'PRODUCT_EXTERNAL',
    reservedKeywords: ['QUALIFY'],
  };
  const request = (parameters, catalog) => ({
    simpleCatalog: { name: 'root', builtinFunctionOptions: { languageOptions }, ...catalog },
    options: {
      languageOptions,
      defaultTimezone: 'UTC',
      queryParameters: Object.entries(parameters).map(([name, { type }]) => ({ name, type: typeOf(type) })),
    },
  });

  return {
    /** Resolves to the result's columns, or rejects with the analyser's complaint. */
    async analyze({ sql, parameters = {} }, catalog) {
      const { resolvedStatement } = await call('analyze', { sqlStatement: sql, ...request(parameters, catalog) });
      return resolvedStatement.resolvedQueryStmtNode.outputColumnList.map(({ name, column }) => ({
        name,
        type: column.type,
      }));
    },
    /** `tables` are `{ name, column, rows }`, each row a list of cells. */
    async evaluate({ sql, parameters = {} }, tables) {
      const content = ({ column, rows }) => ({
        tableData: {
          row: rows.map((cells) => ({
            cell: cells.map((cell, index) => encode(column[index].type.typeKind.slice('TYPE_'.length), cell)),
          })),
        },
      });
      const reply = await call('evaluateQuery', {
        sql,
        ...request(parameters, { table: tables.map(({ name, column }) => ({ name, column })) }),
        params: Object.entries(parameters).map(([name, { type, value }]) => ({ name, value: encode(type, value) })),
        tableContent: Object.fromEntries(tables.map((table) => [table.name, content(table)])),
      });
      return (reply.content.tableData?.row ?? []).map(({ cell }) => cell.map(decode));
    },
    async close() {
      client.close();
      await service.stop();
    },
  };
}

import { randomUUID } from 'node:crypto';
import { columnsOf } from '../../../schemas/columns.ts';
import { tableParts } from '../../../schemas/settings/billing.ts';
import { ExportRow } from '../../../schemas/tables/billing.ts';
import { type ExportTable, exportQuery } from '../../billing/export-queries.ts';
import type { BillingExport } from '../../core/billing-export.ts';
import { GIB } from '../../core/bytes.ts';
import { givenEndpoint } from '../../core/google-access.ts';
import { formatTime, type Span } from '../../core/time.ts';
import { SourceError } from './errors.ts';
import { createGoogleClient } from './google.ts';
import { type ClientContext, connect } from './http.ts';
import { type Json, objectsAt, textAt, valueAt } from './json.ts';

const PAGE = { maxResults: 10_000, timeoutMs: 20_000 };
/** With `PAGE.timeoutMs`, how long a query may run. */
const MOST_POLLS = 20;
const COLUMNS = columnsOf(ExportRow);

function rowOf(row: Json): ExportRow {
  const cells = objectsAt(row, 'f');
  const values = COLUMNS.map(({ key, type }, index) => {
    const cell = cells[index]?.v ?? null;
    if (cell === null || type === 'STRING') return [key, cell];
    return [key, type === 'BOOL' ? cell === 'true' : Number(cell) / (type === 'TIMESTAMP' ? 1e6 : 1)];
  });
  return ExportRow.parse(Object.fromEntries(values));
}

interface BillingTable extends BillingExport {
  /** The project in which its queries run. */
  runsIn: string;
  /** By a dry run, which needs the same access as a read. */
  bytesToRead(appended: Span): Promise<number>;
}

/** The table that `billing.table` names. Queries run in `billing.project`, else in `home`, else in the table's project. */
export function createBillingExport(context: ClientContext, home?: string): BillingTable {
  const { billing, sources } = context.settings;
  const { project, dataset, table } = tableParts(billing.table ?? '');
  const url = givenEndpoint(context.env ?? process.env, 'bigquery') || 'https://bigquery.googleapis.com';
  const send = connect({ name: 'BigQuery', url, headers: createGoogleClient(context).headers }, context);
  const runsIn = billing.project ?? home ?? sources.quotaProject ?? project;
  const queries = `/bigquery/v2/projects/${runsIn}/queries`;

  async function describe(): Promise<ExportTable> {
    const found = await send(`/bigquery/v2/projects/${project}/datasets/${dataset}/tables/${table}`);
    const columns = objectsAt(found, 'schema', 'fields').map((field) => textAt(field, 'name'));
    if (!columns.includes('BilledCost') && !(columns.includes('resource') && columns.includes('usage_start_time'))) {
      throw new SourceError(
        'invalid',
        'it is neither the detailed nor the FOCUS export; the standard one names no VMs',
      );
    }
    const partitioned = valueAt(found, 'timePartitioning') !== undefined;
    const partitionedBy = partitioned ? textAt(found, 'timePartitioning', 'field') || '_PARTITIONTIME' : null;
    return { name: `\`${project}.${dataset}.${table}\``, columns, partitionedBy };
  }

  async function query(appended: Span, options: Json): Promise<Json> {
    const { sql, parameters } = exportQuery(await describe(), appended);
    const queryParameters = Object.entries(parameters).map(([name, { type, value }]) => ({
      name,
      parameterType: { type },
      parameterValue: { value: formatTime(Number(value)) },
    }));
    return send(queries, {}, { query: sql, useLegacySql: false, parameterMode: 'NAMED', queryParameters, ...options });
  }

  return {
    runsIn,
    bytesToRead: async (appended) => Number(textAt(await query(appended, { dryRun: true }), 'totalBytesProcessed')),
    async *rows(appended) {
      let reply = await query(appended, {
        ...PAGE,
        // A retry must not be billed as a second query.
        requestId: randomUUID(),
        maximumBytesBilled: String(Math.round(billing.maxGibPerQuery * GIB)),
        formatOptions: { useInt64Timestamp: true },
      });
      const job = `${queries}/${encodeURIComponent(textAt(reply, 'jobReference', 'jobId'))}`;
      const location = textAt(reply, 'jobReference', 'location') || undefined;
      for (let polls = 0; ; ) {
        const pageToken = textAt(reply, 'pageToken') || undefined;
        if (reply.jobComplete === true) {
          yield objectsAt(reply, 'rows').map(rowOf);
          if (pageToken === undefined) return;
        } else if (++polls > MOST_POLLS) throw new SourceError('timeout', 'BigQuery did not finish the query in time');
        reply = await send(job, { ...PAGE, location, pageToken, 'formatOptions.useInt64Timestamp': true });
      }
    },
  };
}

import type { Table } from '../../../../schemas/columns.ts';
import { rejectedRows } from '../../../../schemas/tables/rejected.ts';
import { GIB } from '../../../core/bytes.ts';
import type { Environment } from '../../../core/environment.ts';
import { ExplainedError, InputError, messageOf, PoisonError } from '../../../core/errors.ts';
import type { Changes, Grid, Query, Statement, Warehouse } from '../../../core/ports.ts';
import { type Cell, columnsOfQuery, rowMaker } from '../../../core/sql/codec.ts';
import { formatTime } from '../../../core/time.ts';
import { formatNumber } from '../../../core/words.ts';
import { setAside } from '../../../scan/store-rejected.ts';
import type { Connection } from '../connection.ts';
import { codeOf, reasonsOf, retrying } from '../errors.ts';
import { BigQueryApi } from './api.ts';
import { insertRows } from './insert.ts';
import { decodeCell, encodeParameter, type Field, typeOf, type WireRow } from './values.ts';

const DEFAULT_MAX_BYTES_BILLED = 100 * GIB;
const PAGE_ROWS = 5000;
const WAIT_MS = 30_000;

interface Page {
  jobComplete?: boolean;
  jobReference: { jobId: string; location: string };
  schema?: { fields: Field[] };
  rows?: WireRow[];
  pageToken?: string;
  totalRows?: string;
  errors?: { reason?: string; message?: string }[];
}

/** A reply of 200 may hold a failed job, or too few rows. Errors beside a whole result are only warnings. */
function checkResult({ totalRows, errors = [] }: Partial<Page>, rows: number): void {
  if (totalRows === undefined ? errors.length === 0 : rows >= Number(totalRows)) return;
  const said = errors.map(({ message }) => message).join('; ');
  const error = new Error(
    totalRows === undefined ? said : `BigQuery gave ${rows} of ${totalRows} rows. ${said}`.trim(),
  );
  throw Object.assign(error, { errors: errors.length > 0 ? errors : [{ reason: 'backendError' }] });
}

interface DryRun {
  statistics?: { query?: { statementType?: string } };
}

export function maxBytesBilled(env: Environment): number {
  const value = env.CHIPWATCH_MAX_BYTES_BILLED;
  if (!value) return DEFAULT_MAX_BYTES_BILLED;
  if (!/^[1-9]\d{0,15}$/.test(value)) {
    throw new InputError(`CHIPWATCH_MAX_BYTES_BILLED must be a whole number of bytes above 0, not "${value}"`);
  }
  return Number(value);
}

export class BigQueryWarehouse implements Warehouse {
  readonly billsBytes = true;
  private readonly api: BigQueryApi;
  private readonly dataset: string;
  private readonly maxBytes: number;

  constructor(connection: Connection, dataset: string, maxBytes = DEFAULT_MAX_BYTES_BILLED) {
    this.api = new BigQueryApi(connection);
    this.dataset = dataset;
    this.maxBytes = maxBytes;
  }

  async append<Row>(table: Table<Row>, rows: readonly Row[]): Promise<string[]> {
    const rejections = await insertRows(this.api, this.dataset, table, rows);
    const reasons = rejections.map(({ reason }) => reason);
    if (reasons.length > 0 && (reasons.length === rows.length || table.name === rejectedRows.name)) {
      // The table is the likelier culprit, and the message can be replayed once it is mended.
      throw new PoisonError(`BigQuery refused the rows for ${table.name}: ${reasons[0]}`);
    }
    await setAside(this, table.name, rejections, Date.now() / 1000);
    return reasons;
  }

  async query<Row>(query: Query<Row>): Promise<Row[]> {
    return (await this.run(query, rowMaker<Row>(columnsOfQuery(query)))).rows;
  }

  async select(sql: string): Promise<Grid> {
    try {
      await this.refuseUnlessSelect(sql);
      const { fields, rows } = await this.run({ sql, parameters: {} }, (cells) => cells);
      const columns = fields.map((field) => ({ name: field.name, type: typeOf(field) }));
      const shown = (cell: Cell, index: number): Cell =>
        columns[index]?.type === 'TIMESTAMP' && typeof cell === 'number' ? formatTime(cell) : cell;
      return { columns, rows: rows.map((cells) => cells.map(shown)) };
    } catch (error) {
      if (codeOf(error) === 400 || codeOf(error) === 404) throw new InputError(messageOf(error));
      throw error;
    }
  }

  async transact({ statements, parameters }: Changes): Promise<void> {
    const sql = ['BEGIN TRANSACTION', ...statements, 'COMMIT TRANSACTION'].join(';\n');
    try {
      await this.run({ sql, parameters }, (cells) => cells);
    } catch (error) {
      if (/streaming buffer/i.test(messageOf(error))) {
        throw new ExplainedError(
          'BigQuery cannot yet remove rows that were stored so lately, and nothing was removed. ' +
            'Run chipwatch schedule pause, and try again 90 minutes after the last scan.',
        );
      }
      if (codeOf(error) !== 403) throw error;
      throw new ExplainedError(`${messageOf(error)}; removing rows takes roles/bigquery.dataEditor`);
    }
  }

  /** BigQuery's own parser decides, so that no comment, script or spelling can hide a write. */
  private async refuseUnlessSelect(sql: string): Promise<void> {
    const body = JSON.stringify({ configuration: { dryRun: true, query: this.configuration(sql) } });
    const { statistics } = await retrying(() => this.api.post<DryRun>('/jobs', body));
    const type = statistics?.query?.statementType;
    if (type !== 'SELECT') throw new InputError(`only one SELECT can be run, and this is ${type ?? 'something else'}`);
  }

  private configuration(sql: string): object {
    return {
      query: sql,
      useLegacySql: false,
      defaultDataset: { projectId: this.api.projectId, datasetId: this.dataset },
      maximumBytesBilled: String(this.maxBytes),
    };
  }

  /** A job that failed stays failed, so a retry starts the statement afresh. */
  private async run<Row>(
    statement: Statement,
    makeRow: (cells: Cell[]) => Row,
  ): Promise<{ fields: Field[]; rows: Row[] }> {
    try {
      return await retrying(async () => {
        let fields: Field[] = [];
        const rows: Row[] = [];
        let result: Partial<Page> = {};
        for await (const page of this.pages(statement)) {
          result = { totalRows: page.totalRows ?? result.totalRows, errors: page.errors ?? result.errors };
          fields = page.schema?.fields ?? fields;
          for (const { f } of page.rows ?? []) {
            rows.push(makeRow(fields.map((field, index) => decodeCell(field, f[index]?.v ?? null))));
          }
        }
        checkResult(result, rows.length);
        return { fields, rows };
      });
    } catch (error) {
      if (!reasonsOf(error).includes('bytesBilledLimitExceeded')) throw error;
      throw new ExplainedError(
        `a query would bill more than ${formatNumber(this.maxBytes)} bytes, and was not run; ` +
          `narrow it or raise CHIPWATCH_MAX_BYTES_BILLED. BigQuery said: ${messageOf(error)}`,
      );
    }
  }

  private async *pages({ sql, parameters }: Statement): AsyncGenerator<Page> {
    const paging = { maxResults: PAGE_ROWS, timeoutMs: WAIT_MS };
    const request = {
      ...this.configuration(sql),
      ...paging,
      parameterMode: 'NAMED',
      queryParameters: Object.entries(parameters).map(([name, parameter]) => encodeParameter(name, parameter)),
      formatOptions: { useInt64Timestamp: true },
      labels: { app: 'chipwatch' },
    };
    let page = await this.api.post<Page>('/queries', JSON.stringify(request));
    yield page;
    while (!page.jobComplete || page.pageToken) {
      const { jobId, location } = page.jobReference;
      page = await this.api.get<Page>(`/queries/${jobId}`, {
        ...paging,
        location,
        'formatOptions.useInt64Timestamp': true,
        ...(page.pageToken && { pageToken: page.pageToken }),
      });
      yield page;
    }
  }
}

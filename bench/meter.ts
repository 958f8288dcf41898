import { z } from 'zod';
import { type Column, type Table, text } from '../schemas/columns.ts';
import type { Settings } from '../schemas/settings/index.ts';
import { TABLES } from '../schemas/tables/index.ts';
import { ledgerEntries, ledgerRevisions } from '../schemas/tables/ledger.ts';
import { ledgerPacked } from '../schemas/tables/packed.ts';
import { ledgerRollups } from '../schemas/tables/rollups.ts';
import { DAY } from '../schemas/time.ts';
import { LEAST_BILLED, LONG_TERM_AFTER, pricedRetention } from '../shared/catalog/prices/running-cost.ts';
import { groupBy, minOf, sum, unique } from '../shared/core/lists.ts';
import type { Statement, Warehouse } from '../shared/core/ports.ts';
import { lengthOf, mergeSpans, subtractSpans } from '../shared/core/spans.ts';
import { toCell } from '../shared/core/sql/codec.ts';
import { floorTo, type Span } from '../shared/core/time.ts';
import { ROLLED_UP } from '../shared/ledger/rollups/queries.ts';
import { GPUS_PER_NODE, NODES_PER_CLUSTER } from './large-fleet.ts';

const LEAST_MESSAGE_BYTES = 1000;

/** BigQuery's logical size of a value. */
function bytesOf(row: unknown, column: Column): number {
  const cell = toCell(row, column);
  if (cell === null) return 0;
  return typeof cell === 'string' ? 2 + Buffer.byteLength(cell) : column.type === 'BOOL' ? 1 : 8;
}

interface PlanNode {
  children: PlanNode[];
  extra_info: { Table?: string; Projections?: unknown; Filters?: unknown };
}

const scansIn = (node: PlanNode): PlanNode['extra_info'][] => [
  ...(node.extra_info.Table ? [node.extra_info] : []),
  ...node.children.flatMap(scansIn),
];

const tablesIn = (sql: string): Table[] =>
  TABLES.filter(({ name }) => new RegExp(`(FROM|JOIN)\\s+${name}\\b`).test(sql));

/** The columns of each table that a statement needs, as DuckDB's planner finds them. */
async function columnsRead(warehouse: Warehouse, { sql, parameters }: Statement): Promise<Map<Table, Column[]>> {
  // This constant filter on the first clustering column leaves only what an earlier release stored, which is nothing.
  const pruned = sql.replaceAll(`e.write_id < '${ROLLED_UP}'`, 'FALSE');
  const row = z.object({ kind: text(), plan: text() });
  const [explained] = await warehouse.query({ sql: `EXPLAIN (FORMAT JSON) ${pruned}`, parameters, row });
  const scans = groupBy((JSON.parse(explained?.plan ?? '') as PlanNode[]).flatMap(scansIn), (scan) =>
    scan.Table?.split('.').at(-1),
  );
  return new Map(
    TABLES.filter(({ name }) => scans.has(name)).map((table) => {
      const own = scans.get(table.name) ?? [];
      const words = new Set(own.flatMap(({ Projections, Filters }) => `${Projections} ${Filters}`.split(/\W+/)));
      return [table, table.columns.filter(({ name }) => words.has(name) || name === table.partitionBy)];
    }),
  );
}

/** The queries that `askingTogether` made one, each with the parameters that it uses. */
const partsOf = ({ sql, parameters }: Statement): Statement[] =>
  sql.split(/\nUNION ALL\n(?=SELECT \d)/).map((part) => ({
    sql: part,
    parameters: Object.fromEntries(Object.entries(parameters).filter(([name]) => part.includes(`@${name}`))),
  }));

/** What one query reads of a table: some columns of the writes that it names, or else of all whole days from a time on. */
interface Read {
  table: Table;
  columns: Column[];
  from: number;
  /** The days that a constant filter leaves out, since they are read from their packs. */
  skipped: Span;
  writes: string[] | null;
}

/** How much of the time up to `at` lies in a day that some read needs. */
const secondsRead = (reads: Read[], at: number): number =>
  sum(
    mergeSpans(reads.flatMap(({ from, skipped }) => subtractSpans([{ from: floorTo(from, DAY), to: at }], [skipped]))),
    lengthOf,
  );

/** How many times as large a fleet is as the one that was scanned. */
export interface Scale {
  accelerators: number;
  clusters: number;
}

const clustersOf = (accelerators: number): number => Math.ceil(accelerators / (NODES_PER_CLUSTER * GPUS_PER_NODE));

export const scaleOf = (scanned: number, accelerators: number): Scale => ({
  accelerators: accelerators / scanned,
  clusters: clustersOf(accelerators) / clustersOf(scanned),
});

/** Bytes by column. */
type Sizes = Map<Column, number>;

const entryOf = <Key>(all: Map<Key, Sizes>, key: Key): Sizes =>
  all.get(key) ?? (all.set(key, new Map()).get(key) as Sizes);

/**
 * Counts what Pub/Sub and BigQuery would bill for some scans in a row. A query is billed as it would be after 400 days of
 * such scans: each table then holds, for every hour, what they appended to it, revisions that no longer count included.
 */
export class Meter {
  publishedBytes = 0;
  insertedBytes = 0;
  /** Of all statements together; each is billed for some least amount. */
  tableReads = 0;
  private scans = 0;
  private at = 0;
  private statements: (Statement & { at: number; by: string })[] = [];
  private readonly byTable = new Map<Table, Sizes>();
  private readonly byWrite = new Map<unknown, Sizes>();
  private readonly plans = new Map<string, Map<Table, Column[]>>();
  private readonly settings: Settings;

  constructor(settings: Settings) {
    this.settings = settings;
  }

  /** Forgets the scans so far, but for the sizes of their writes. */
  restart(): void {
    Object.assign(this, { publishedBytes: 0, insertedBytes: 0, tableReads: 0, scans: 0, statements: [] });
    this.byTable.clear();
  }

  scanning(at: number): void {
    this.scans++;
    this.at = at;
  }

  published(data: string | Buffer): void {
    this.publishedBytes += Math.max(LEAST_MESSAGE_BYTES, Buffer.byteLength(data));
  }

  appended(table: Table, rows: readonly unknown[]): void {
    const all = entryOf(this.byTable, table);
    for (const row of rows) {
      const own = entryOf(this.byWrite, (row as { writeId?: string }).writeId);
      let bytes = 0;
      for (const column of table.columns) {
        const size = bytesOf(row, column);
        for (const sizes of [all, own]) sizes.set(column, (sizes.get(column) ?? 0) + size);
        bytes += size;
      }
      this.insertedBytes += Math.max(LEAST_BILLED.rowBytes, bytes);
    }
  }

  /** `by` is the function that asks. */
  queried({ sql, parameters }: Statement, by = ''): void {
    this.tableReads += tablesIn(sql).length;
    this.statements.push({ sql, parameters, at: this.at, by });
  }

  private heldFor(table: Table, columns: Column[], seconds: number): number {
    const kept = pricedRetention(this.settings.retention)[table.retention];
    const appended = sum(columns, (column) => this.byTable.get(table)?.get(column) ?? 0);
    return (appended * Math.min(seconds, kept)) / (this.scans * this.settings.scan.every);
  }

  get storedBytes(): number {
    return sum(TABLES, (table) => this.heldFor(table, table.columns, Number.POSITIVE_INFINITY));
  }

  get longTermBytes(): number {
    return this.storedBytes - sum(TABLES, (table) => this.heldFor(table, table.columns, LONG_TERM_AFTER));
  }

  private async readsOf(warehouse: Warehouse, statement: Statement): Promise<Read[]> {
    if (this.plans.size === 0) {
      // DuckDB would leave out the columns that its statistics make needless, and BigQuery bills those too.
      const sql = "SET disabled_optimizers = 'statistics_propagation'";
      await warehouse.query({ sql, parameters: {}, row: z.object({}) });
    }
    const plan = this.plans.get(statement.sql) ?? (await columnsRead(warehouse, statement));
    this.plans.set(statement.sql, plan);
    const parameters = Object.entries(statement.parameters);
    const from = minOf(parameters, ([, { type, value }]) => (type === 'TIMESTAMP' ? value : null)) ?? 0;
    const given = (name: RegExp) => parameters.flatMap(([key, { value }]) => (name.test(key) ? value : []));
    const [packedFrom = 0, packedUntil = 0] = [...given(/packed_from$/), ...given(/packed_until$/)] as number[];
    return [...plan].map(([table, columns]) => {
      const named = table === ledgerPacked ? /packed_(entries|rollups)$/ : /write_ids$/;
      const prunes = table.clusterBy[0] === 'write_id' && parameters.some(([key]) => named.test(key));
      const skips = table === ledgerEntries || table === ledgerRollups;
      return {
        table,
        columns,
        from,
        skipped: skips ? { from: packedFrom, to: packedUntil } : { from: 0, to: 0 },
        writes: prunes ? (given(named) as string[]) : null,
      };
    });
  }

  /** Only constant filters prune. Where a statement reads a table twice, all its columns count for the longer time. */
  private billed(sql: string, reads: Read[], at: number, scale: Scale): number {
    return sum(tablesIn(sql), (table) => {
      const own = reads.filter((read) => read.table === table);
      const columns = unique(own.flatMap((read) => read.columns));
      const bytes = own.every(({ writes }) => writes)
        ? sum(unique(own.flatMap(({ writes }) => writes ?? [])), (write) =>
            sum(columns, (column) => this.byWrite.get(write)?.get(column) ?? 0),
          )
        : this.heldFor(table, columns, secondsRead(own, at));
      return Math.max(LEAST_BILLED.tableBytes, bytes * scale[table === ledgerRevisions ? 'clusters' : 'accelerators']);
    });
  }

  /** By function. */
  async queriedBytes(warehouse: Warehouse, scale: Scale): Promise<Map<string, number>> {
    const bytes = new Map<string, number>();
    for (const { at, by, ...statement } of this.statements) {
      const reads: Read[] = [];
      for (const part of partsOf(statement)) reads.push(...(await this.readsOf(warehouse, part)));
      bytes.set(by, (bytes.get(by) ?? 0) + this.billed(statement.sql, reads, at, scale));
    }
    return bytes;
  }

  /** A query of a view with a filter on its last days. That does not reach `ledger_revisions`, which is joined. */
  async viewBytes(warehouse: Warehouse, sql: string, seconds: number, scale: Scale): Promise<number> {
    const at = floorTo(this.at, DAY);
    const reads = (await this.readsOf(warehouse, { sql, parameters: {} })).map((read) =>
      read.table === ledgerRevisions ? read : { ...read, from: Math.max(0, at - seconds) },
    );
    return this.billed(sql, reads, at, scale);
  }
}

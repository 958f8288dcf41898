import type { Table } from '../../schemas/columns.ts';
import { DAY } from '../../schemas/time.ts';
import type { Context, Grid, Ports, Query, Warehouse } from '../core/ports.ts';
import { askingTogether, notingReads } from '../core/sql/together.ts';
import { floorTo, type Span } from '../core/time.ts';
import { packsQuery, storedDaysQuery } from './packed/queries.ts';
import { digestOf, firstPackedDay, type LedgerDay, shortened } from './shortcuts.ts';

/**
 * A warehouse that looks once at the ledger's revisions, and by them spares queries what they need not read: the entries
 * of hours that have rollups, and of days that are packed. It is for after the ledger is written.
 */
export class LedgerReader implements Warehouse {
  readonly days: readonly LedgerDay[];
  private readonly warehouse: Warehouse;
  private readonly from: number;

  private constructor(warehouse: Warehouse, from: number, days: readonly LedgerDay[]) {
    this.warehouse = warehouse;
    this.from = from;
    this.days = days;
  }

  /** Shortens the queries that begin in a span. Given a context with a reader, it resolves to that one. */
  static async over({ warehouse, settings }: Context<'warehouse'>, { from, to }: Span): Promise<LedgerReader> {
    if (warehouse instanceof LedgerReader) return warehouse;
    const firstDay = floorTo(from, DAY);
    const together = askingTogether(warehouse);
    const [stored, packs] = await Promise.all([
      together.query(storedDaysQuery(firstDay)),
      warehouse.billsBytes ? together.query(packsQuery(Math.max(firstDay, firstPackedDay(to, settings)))) : [],
    ]);
    const packIds = new Map(packs.map(({ digest, packId }) => [digest, packId]));
    const days = stored.map((day) => ({ ...day, packId: packIds.get(digestOf(day)) ?? null }));
    return new LedgerReader(warehouse, firstDay, days);
  }

  append<Row>(table: Table<Row>, rows: readonly Row[]): Promise<string[]> {
    return this.warehouse.append(table, rows);
  }

  select(sql: string): Promise<Grid> {
    return this.warehouse.select(sql);
  }

  query<Row>(query: Query<Row>): Promise<Row[]> {
    return this.warehouse.query(shortened(query, this.days, this.from));
  }

  /** A context whose queries are shortened, and asked together. */
  together<Given extends Pick<Ports, 'warehouse'> & Partial<Pick<Ports, 'state'>>>(context: Given): Given {
    const reads = new Set<Promise<unknown>>();
    const warehouse = new LedgerReader(askingTogether(this.warehouse, reads), this.from, this.days);
    return { ...context, warehouse, ...(context.state && { state: notingReads(context.state, reads) }) };
  }
}

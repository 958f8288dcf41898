import type { DuckDBDataChunk } from '@duckdb/node-api';
import type { Column } from '../../../schemas/columns.ts';
import type { Cell } from '../../core/sql/codec.ts';
import { cellsOf, chunkOf, chunksOf, ROWS_PER_CHUNK } from './vectors.ts';

/** Each chunk has a fixed cost, so batches of up to so many rows share one. */
const FEW_ROWS = ROWS_PER_CHUNK / 4;

/** Copies of a table's rows that are not appended yet. Small batches share a chunk. */
export class WaitingRows {
  count = 0;
  private readonly columns: Column[];
  private readonly chunks: DuckDBDataChunk[] = [];
  private loose: Cell[][] | null = null;

  constructor(columns: Column[]) {
    this.columns = columns;
  }

  /** Adds all the rows, or throws and adds none. */
  add(rows: readonly unknown[]): void {
    if (rows.length > FEW_ROWS) {
      this.seal();
      this.chunks.push(...chunksOf(this.columns, rows));
    } else {
      const cells = cellsOf(this.columns, rows);
      if ((this.loose?.[0]?.length ?? 0) + rows.length > ROWS_PER_CHUNK) this.seal();
      for (const [index, list] of this.loose?.entries() ?? []) list.push(...(cells[index] as Cell[]));
      this.loose ??= cells;
    }
    this.count += rows.length;
  }

  toChunks(): DuckDBDataChunk[] {
    this.seal();
    return this.chunks;
  }

  private seal(): void {
    if (this.loose) this.chunks.push(chunkOf(this.columns, this.loose));
    this.loose = null;
  }
}

// Moves cells between rows and DuckDB's vectors, a column at a time, in the memory layout of its C API. The library's
// own accessors make a native call or a BigInt for each cell, which was a quarter of a large scan.

import { DuckDBDataChunk, DuckDBTypeId } from '@duckdb/node-api';
import duckdb, { type Vector } from '@duckdb/node-bindings';
import type { Column, ColumnType } from '../../../schemas/columns.ts';
import { type Cell, columnMaker } from '../../core/sql/codec.ts';
import { DUCKDB_TYPES } from './dialect.ts';
import { cellOf } from './values.ts';

export const ROWS_PER_CHUNK = duckdb.vector_size();
const WORD = 2 ** 32;
const MICROS = 1e6;
/** A string is its length in 4 bytes, and then either up to 12 bytes of text, or 4 bytes of it and a pointer to all. */
const STRING_BYTES = 16;
const INLINE_BYTES = 12;
/** What the types that are stored as whole numbers are multiplied by. */
const SCALES: Partial<Record<ColumnType, number>> = { INT64: 1, TIMESTAMP: MICROS };

const validityBytes = (count: number): number => Math.ceil(count / 64) * 8;
const bufferOf = (bytes: Uint8Array): Buffer => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
const viewOf = (bytes: Uint8Array): DataView => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
const int64At = (view: DataView, offset: number): number =>
  view.getInt32(offset + 4, true) * WORD + view.getUint32(offset, true);

function packWholes(cells: Cell[], scale: number): Uint32Array {
  const words = new Uint32Array(2 * cells.length);
  for (let row = 0; row < cells.length; row++) {
    const whole = Math.round(Number(cells[row]) * scale);
    words[2 * row] = whole;
    words[2 * row + 1] = Math.floor(whole / WORD);
  }
  return words;
}

/** Only the first of a run of equal texts is handed over. The others point to the same bytes. */
function packTexts(vector: Vector, cells: Cell[]): Uint32Array {
  for (let row = 0; row < cells.length; row++) {
    const cell = cells[row];
    if (cell !== null && cell !== cells[row - 1]) duckdb.vector_assign_string_element(vector, row, cell as string);
  }
  const words = new Uint32Array(new Uint8Array(duckdb.vector_get_data(vector, STRING_BYTES * cells.length)).buffer);
  for (let row = 0; row < cells.length; row++) {
    const isNull = cells[row] === null;
    if (!isNull && cells[row] !== cells[row - 1]) continue;
    for (let word = 4 * row; word < 4 * row + 4; word++) words[word] = isNull ? 0 : (words[word - 4] as number);
  }
  return words;
}

function pack(vector: Vector, { type }: Column, cells: Cell[]): ArrayBufferView {
  if (type === 'FLOAT64') return new Float64Array(cells as number[]);
  if (type === 'BOOL') return new Uint8Array(cells as number[]);
  const scale = SCALES[type];
  return scale ? packWholes(cells, scale) : packTexts(vector, cells);
}

function writeColumn(vector: Vector, column: Column, cells: Cell[]): void {
  const { buffer, byteLength } = pack(vector, column, cells);
  duckdb.copy_data_to_vector(vector, 0, buffer as ArrayBuffer, 0, byteLength);
  if (!cells.includes(null)) return;
  const valid = new Uint8Array(validityBytes(cells.length)).fill(255);
  for (let row = 0; row < cells.length; row++) if (cells[row] === null) (valid[row >> 3] as number) ^= 1 << (row & 7);
  duckdb.vector_ensure_validity_writable(vector);
  duckdb.copy_data_to_vector_validity(vector, 0, valid.buffer, 0, valid.length);
}

/** A list of cells for each column. Whatever cannot be stored is refused here. */
export function cellsOf(columns: Column[], rows: readonly unknown[]): Cell[][] {
  const lists = columnMaker(columns)(rows);
  for (const [index, { type }] of columns.entries()) {
    const scale = SCALES[type];
    const wrong = scale && lists[index]?.find((cell) => !(Math.abs(Number(cell) * scale) < 2 ** 63));
    if (wrong !== undefined) throw new Error(`${wrong} cannot be stored as a whole number or a time`);
  }
  return lists;
}

export function chunkOf(columns: Column[], lists: Cell[][]): DuckDBDataChunk {
  const types = columns.map(({ type }) => DUCKDB_TYPES[type]);
  const chunk = DuckDBDataChunk.create(types, lists[0]?.length);
  for (const [index, cells] of lists.entries())
    writeColumn(duckdb.data_chunk_get_vector(chunk.chunk, index), columns[index] as Column, cells);
  return chunk;
}

/** Copies rows into chunks that an appender takes. It needs no connection. */
export function chunksOf(columns: Column[], rows: readonly unknown[]): DuckDBDataChunk[] {
  const chunks: DuckDBDataChunk[] = [];
  for (let first = 0; first < rows.length; first += ROWS_PER_CHUNK)
    chunks.push(chunkOf(columns, cellsOf(columns, rows.slice(first, first + ROWS_PER_CHUNK))));
  return chunks;
}

/** It is asked for each row once, in order. */
type Reader = (row: number) => Cell;

/** Long texts mostly lie one after another in memory, and each such stretch is fetched in one call. A repeat is not decoded again. */
function textReader(data: Uint8Array, isValid: (row: number) => boolean): Reader {
  const [inline, view] = [bufferOf(data), viewOf(data)];
  const count = data.length / STRING_BYTES;
  const lengthAt = (row: number): number => view.getUint32(row * STRING_BYTES, true);
  const pointerAt = (row: number): bigint => view.getBigUint64(row * STRING_BYTES + 8, true);
  const stretch = { bytes: inline, offset: 0, endRow: 0 };
  const last = { bytes: inline, offset: 0, length: 0, text: '' };

  function fetchFrom(first: number): void {
    let end = pointerAt(first);
    let row = first;
    for (; row < count; row++) {
      if (!isValid(row) || lengthAt(row) <= INLINE_BYTES) continue;
      if (pointerAt(row) !== end) break;
      end += BigInt(lengthAt(row));
    }
    const [at, length] = [data.byteOffset + first * STRING_BYTES + 8, Number(end - pointerAt(first))];
    stretch.bytes = bufferOf(duckdb.get_data_from_pointer(data.buffer as ArrayBuffer, at, length));
    stretch.offset = 0;
    stretch.endRow = row;
  }

  function decode(bytes: Buffer, offset: number, length: number): string {
    let left = length;
    if (length === last.length)
      while (left > 0 && bytes[offset + left - 1] === last.bytes[last.offset + left - 1]) left--;
    if (left > 0 || length !== last.length) {
      last.bytes = bytes;
      last.offset = offset;
      last.length = length;
      last.text = bytes.toString(undefined, offset, offset + length);
    }
    return last.text;
  }

  return (row) => {
    if (!isValid(row)) return null;
    const length = lengthAt(row);
    if (length <= INLINE_BYTES) return decode(inline, row * STRING_BYTES + 4, length);
    if (row >= stretch.endRow) fetchFrom(row);
    stretch.offset += length;
    return decode(stretch.bytes, stretch.offset - length, length);
  };
}

function readerOf(chunk: DuckDBDataChunk, index: number, type: DuckDBTypeId, count: number): Reader {
  const vector = duckdb.data_chunk_get_vector(chunk.chunk, index);
  const valid: Uint8Array | null = duckdb.vector_get_validity(vector, validityBytes(count));
  const isValid = (row: number): boolean => !valid || (((valid[row >> 3] as number) >> (row & 7)) & 1) === 1;
  const data = (width: number): Uint8Array => duckdb.vector_get_data(vector, width * count);
  if (type === DuckDBTypeId.VARCHAR) return textReader(data(STRING_BYTES), isValid);
  if (type === DuckDBTypeId.BOOLEAN) {
    const bytes = data(1);
    return (row) => (isValid(row) ? bytes[row] !== 0 : null);
  }
  if (type === DuckDBTypeId.DOUBLE) {
    const view = viewOf(data(8));
    return (row) => (isValid(row) ? view.getFloat64(8 * row, true) : null);
  }
  if (type === DuckDBTypeId.BIGINT || type === DuckDBTypeId.TIMESTAMP_TZ) {
    const [view, scale] = [viewOf(data(8)), type === DuckDBTypeId.BIGINT ? 1 : MICROS];
    return (row) => (isValid(row) ? int64At(view, 8 * row) / scale : null);
  }
  const other = chunk.getColumnVector(index);
  return (row) => cellOf(other.getItem(row));
}

/** Calls `visit` with the cells of each row of a chunk, in a list that is used again. */
export function visitRows(chunk: DuckDBDataChunk, types: DuckDBTypeId[], visit: (cells: Cell[]) => void): void {
  const count = chunk.rowCount;
  const readers = types.map((type, index) => readerOf(chunk, index, type, count));
  const cells: Cell[] = readers.map(() => null);
  for (let row = 0; row < count; row++) {
    for (let index = 0; index < readers.length; index++) cells[index] = (readers[index] as Reader)(row);
    visit(cells);
  }
  // The readers look into the chunk's memory, so it must live until here. This also frees it early.
  chunk.reset();
}

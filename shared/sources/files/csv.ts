import { InputError } from '../../core/errors.ts';
import { MEMORY, MONEY, NumberReader, PERCENT, type Units, WATTS } from '../../core/numbers.ts';
import { quote } from '../../core/words.ts';
import { composed } from '../decode/fields.ts';
import { type Column, type Header, plainName } from './csv-header.ts';
import { eachRecord } from './csv-records.ts';
import { atLine, LineError } from './faults.ts';
import { isComplaint, type LogLines } from './log-lines.ts';
import type { Text } from './text.ts';
import { TimeReader } from './times.ts';

/** The cells of one row. A column that the file lacks is empty in every row. */
export interface CsvRow {
  /** As it is in the file, which is enough to tell one row's from another's. */
  raw(column: Column | undefined): string;
  text(column: Column | undefined): string;
  /** NaN if the cell is empty or says that there is no number. */
  number(column: Column, units: Units): number;
  time(column: Column): number;
}

const SUMMARY = /^((grand |sub)?totals?|sum|average|mean|\(?\d+ rows?\)?):?$/i;
/** What a header may say about a time column that leaves its times in UTC. */
const UTC_NOTE = /^(utc|gmt|z|iso.*|rfc.*|unix.*|epoch.*|[mun]?s|(milli)?sec(onds)?|yyyy.*)$/;
const UNITS_ROW_WORDS = /^(|-+|units?|utc|iso ?8601|rfc ?3339|date ?(time)?|time|text|id|name|s|ms)$/;

const bare = (cell: string): string =>
  cell
    .toLowerCase()
    .replace(/[()[\]]/g, '')
    .trim();
const isUnit = (word: string): boolean => [PERCENT, MEMORY, WATTS, MONEY].some((units) => units.has(word));

export const cellText = (raw: string): string => composed(raw).replaceAll('\u00a0', ' ');

class RowReader implements CsvRow {
  cells: string[] = [];
  /** Whether a cell of this row can be read in two ways, so far. */
  undecided = false;
  last = false;
  private readonly header: Header;
  private readonly numbers: NumberReader;
  private readonly times = new TimeReader();

  constructor(header: Header) {
    this.header = header;
    this.numbers = new NumberReader(header.delimiter);
  }

  raw(column: Column | undefined): string {
    return column ? (this.cells[column.index] ?? '') : '';
  }

  text(column: Column | undefined): string {
    return cellText(this.raw(column));
  }

  number(column: Column, units: Units): number {
    const unit = column.unit === '0-100' ? '' : column.unit;
    if (!units.has(unit)) throw new LineError(this.header.line, `${column.name}: the unit ${quote(unit)} is not known`);
    try {
      return this.decided(this.numbers.read(this.raw(column), units, unit, this.last));
    } catch (error) {
      throw inColumn(column, error);
    }
  }

  time(column: Column): number {
    const { name, unit } = column;
    if (unit && !UTC_NOTE.test(unit) && !/(z|[+-]\d\d:?\d\d)$/i.test(this.raw(column))) {
      const cause = `${quote(unit)} may be a time zone; give times in UTC or with an offset`;
      throw new LineError(this.header.line, `${name}: ${cause}`);
    }
    try {
      return this.decided(this.times.read(this.raw(column), this.last));
    } catch (error) {
      throw inColumn(column, error);
    }
  }

  private decided(value: number | undefined): number {
    if (value === undefined) this.undecided = true;
    return value ?? Number.NaN;
  }
}

const inColumn = ({ name }: Column, error: unknown): unknown =>
  error instanceof InputError ? new InputError(`${name}: ${error.message}`) : error;

/** Whether a row is something that people and spreadsheets put among the data. A row of units sets the header's. */
function isFurniture(cells: string[], header: Header, first: boolean): boolean {
  const lead = cells[0] || cells.find(Boolean);
  if (!lead || (lead.startsWith('#') && cells.length < header.names.length)) return true;
  if (/^\d{4}/.test(lead)) return false;
  if (/^sep=.?$/.test(lead)) return true;
  if (cells.every((cell, index) => plainName(cell) === (header.names[index] ?? ''))) return true;
  // A node may be called "total", but then its row has a time.
  if (SUMMARY.test(lead) && !cells.some((cell) => /\d:\d|\d[-/]\d|^\d{10}/.test(cell))) return true;
  const words = cells.map(bare);
  if (!first || !words.every((word) => isUnit(word) || UNITS_ROW_WORDS.test(word))) return false;
  for (const column of header.columns.values()) {
    const word = words[column.index] ?? '';
    if (isUnit(word)) column.unit ||= word;
  }
  return true;
}

function checkWidth(cells: string[], { names }: Header): void {
  if (cells.length === names.length) return;
  const named = names.findLastIndex(Boolean) + 1;
  const counts = `it has ${cells.length} fields and the header has ${named}`;
  if (cells.length < named) throw new InputError(`the row is cut short: ${counts}`);
  if (cells.slice(names.length).some(Boolean)) {
    throw new InputError(`${counts}; a value that holds the separator needs quotes`);
  }
}

export interface Rows<Row> {
  /**
   * It must record no row: one whose dates or numbers can be read in two ways is decoded again, and taken, once the
   * rest of the file has settled which.
   */
  decode(row: CsvRow): Row;
  take(row: Row, line: number): void;
  /** Given for a log, whose error lines and half-written rows are passed over. */
  log?: LogLines;
}

/** Reads the rows below a header, and resolves to their number. */
export async function readCsv<Row>(text: Text, header: Header, { decode, take, log }: Rows<Row>): Promise<number> {
  const reader = new RowReader(header);
  const undecided: [cells: string[], line: number][] = [];
  let rows = 0;
  const read = (cells: string[], line: number): void =>
    atLine(line, () => {
      checkWidth(cells, header);
      reader.cells = cells;
      reader.undecided = false;
      const row = decode(reader);
      if (reader.undecided) undecided.push([cells, line]);
      else take(row, line);
    });

  // A row is read only when the next has come, since a log's last row, or its last before a new header, may be half written.
  let held: string[] | null = null;
  let heldLine = 0;
  function release(atStop: boolean, ended = true): void {
    const cells = held;
    held = null;
    if (!cells) return;
    if (atStop && log?.isHalfWritten(cells, ended)) log.passOver('half-written row', cells, heldLine);
    else {
      read(cells, heldLine);
      log?.noteRow(cells, rows);
      rows++;
    }
  }

  const ended = await eachRecord(text, header, (cells, line) => {
    if (isFurniture(cells, header, rows === 0 && !held)) {
      if (log?.endsInHeader(cells)) release(true);
    } else if (log && isComplaint(cells)) log.passOver('error line', cells, line);
    else {
      release(false);
      if (log?.endsInHeader(cells)) return log.passOver('half-written row', cells, line);
      held = cells;
      heldLine = line;
    }
  });
  release(true, ended);
  reader.last = true;
  for (const [cells, line] of undecided) read(cells, line);
  return rows;
}

import { pipeline } from 'node:stream/promises';
import { CsvError, parse } from 'csv-parse';
import { LineError } from './faults.ts';
import { formatSize, LIMITS } from './limits.ts';
import type { Text } from './text.ts';

const TOO_LONG = `the row is longer than ${formatSize(LIMITS.lineBytes)}`;

function explain(error: CsvError): string {
  if (error.code === 'CSV_QUOTE_NOT_CLOSED') return 'the file is cut short, or a quote is never closed';
  if (error.code === 'CSV_MAX_RECORD_SIZE') return `${TOO_LONG}, or a quote is never closed`;
  return `not valid CSV: ${error.message}`;
}

/** Takes a record's trimmed cells, and the line on which it starts. */
type Take = (cells: string[], line: number) => void;

const isVisibleAscii = (code: number): boolean => code > 32 && code < 127;

function cellAt(line: string, start: number, end: number): string {
  const cell = line.slice(start, end);
  return end > start && isVisibleAscii(line.charCodeAt(start)) && isVisibleAscii(line.charCodeAt(end - 1))
    ? cell
    : cell.trim();
}

/** It is quicker than `split` and `map`. */
function cellsOf(line: string, delimiter: string): string[] {
  const cells: string[] = [];
  let start = 0;
  for (let end = line.indexOf(delimiter); end >= 0; end = line.indexOf(delimiter, start)) {
    cells[cells.length] = cellAt(line, start, end);
    start = end + 1;
  }
  cells[cells.length] = cellAt(line, start, line.length);
  return cells;
}

async function eachQuotedRecord(text: AsyncIterable<string>, first: number, delimiter: string, take: Take) {
  const parser = parse({
    delimiter,
    record_delimiter: '\n',
    ltrim: delimiter !== '\t',
    relax_quotes: true,
    relax_column_count: true,
    max_record_size: LIMITS.lineBytes,
  });
  let line = first;
  parser.on('data', (record: string[]) => {
    const start = line++;
    for (const cell of record) if (cell.includes('\n')) line += cell.split('\n').length - 1;
    try {
      if (!parser.destroyed)
        take(
          record.map((cell) => cell.trim()),
          start,
        );
    } catch (error) {
      parser.destroy(error as Error);
    }
  });
  await pipeline(text, parser).catch((error: unknown) => {
    throw error instanceof CsvError ? new LineError(line, explain(error)) : error;
  });
}

/**
 * Gives the records below a header, whose line and those above it need not be CSV. Up to the first quote a record is a
 * line, and splitting that is several times faster than the parser. Resolves to whether the last line has its line end.
 */
export async function eachRecord(
  { all }: Text,
  { line: headerLine, delimiter }: { line: number; delimiter: string },
  take: Take,
): Promise<boolean> {
  const chunks = all[Symbol.asyncIterator]();
  let line = 1;
  let rest = '';
  let ended = true;
  async function* from(start: string): AsyncGenerator<string> {
    for (let next: IteratorResult<string> = { value: start }; !next.done; next = await chunks.next()) {
      ended = next.value.endsWith('\n');
      yield next.value;
    }
  }
  for (let next = await chunks.next(); !next.done; next = await chunks.next()) {
    const chunk = rest + next.value;
    let at = 0;
    for (; line <= headerLine && chunk.includes('\n', at); line++) at = chunk.indexOf('\n', at) + 1;
    if (line > headerLine && chunk.includes('"', at)) {
      await eachQuotedRecord(from(chunk.slice(at)), line, delimiter, take);
      return ended;
    }
    for (let end = chunk.indexOf('\n', at); end >= 0; end = chunk.indexOf('\n', at)) {
      if (end - at > LIMITS.lineBytes) throw new LineError(line, TOO_LONG);
      take(cellsOf(chunk.slice(at, end), delimiter), line++);
      at = end + 1;
    }
    rest = chunk.slice(at);
    if (rest.length > LIMITS.lineBytes) throw new LineError(line, TOO_LONG);
  }
  if (rest && line > headerLine) take(cellsOf(rest, delimiter), line);
  return rest === '';
}

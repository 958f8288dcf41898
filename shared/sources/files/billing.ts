import { createHash } from 'node:crypto';
import type { ExportRow } from '../../../schemas/tables/billing.ts';
import { addRows } from '../../billing/lines.ts';
import { MONEY } from '../../core/numbers.ts';
import { formatTime } from '../../core/time.ts';
import { BILLING_COLUMNS, billedProjectNames, decodeBillingRow } from '../decode/billing.ts';
import type { Item } from '../decode/fields.ts';
import type { Contents } from './contents.ts';
import { type CsvRow, readCsv } from './csv.ts';
import { type Column, type CsvLayout, type Header, plainName, requiredColumn } from './csv-header.ts';
import type { Text } from './text.ts';

/** Whether the row was of any use. */
export function takeBillingRow(item: Item, contents: Contents): boolean {
  const row = decodeBillingRow(item);
  if (!row) return false;
  for (const [number, id] of billedProjectNames(item, row)) contents.projectIds.set(number, id);
  const content = createHash('sha256').update(JSON.stringify(item)).digest('base64');
  contents.billing.set(content, { row, times: (contents.billing.get(content)?.times ?? 0) + 1 });
  return true;
}

/** Rows that are alike within a file are all real. Files that overlap repeat theirs, so those count once. */
export function billingRowsOf(files: readonly Contents[]): ExportRow[] {
  const all: Contents['billing'] = new Map();
  for (const { billing } of files) {
    for (const [content, one] of billing) if (one.times > (all.get(content)?.times ?? 0)) all.set(content, one);
  }
  return addRows([...all.values()].flatMap(({ row, times }) => Array.from({ length: times }, () => row)));
}

export const BILLING: CsvLayout<'start' | 'end'> = {
  title: 'a billing export',
  columns: { start: ['usagestarttime', 'chargeperiodstart'], end: ['usageendtime', 'chargeperiodend'] },
  required: ['start', 'end'],
};

const BY_PLAIN_NAME = new Map([...BILLING_COLUMNS.keys()].map((name) => [plainName(name), name]));

/** A cell as the export's JSON has it, whatever a spreadsheet has made of its numbers and times. */
function cellValue(row: CsvRow, column: Column): string | number {
  const text = row.text(column);
  const kind = /^(|null)$/i.test(text) ? 'text' : BILLING_COLUMNS.get(column.name);
  if (kind !== 'number' && kind !== 'time') return text;
  const value = kind === 'number' ? row.number(column, MONEY) : row.time(column);
  return Number.isNaN(value) ? text : kind === 'number' ? value : formatTime(value);
}

export async function readBillingCsv(text: Text, header: Header<'start' | 'end'>, contents: Contents): Promise<number> {
  for (const name of BILLING.required) requiredColumn(header, BILLING, name);
  const columns = header.cells.map((cell, index) => ({
    name: BY_PLAIN_NAME.get(plainName(cell)) ?? cell,
    index,
    unit: '',
  }));
  let used = false;
  const rows = await readCsv(text, header, {
    decode: (row): Item => Object.fromEntries(columns.map((column) => [column.name, cellValue(row, column)])),
    take(item) {
      used = takeBillingRow(item, contents) || used;
    },
  });
  if (rows > 0 && !used) contents.doubts.add('it holds nothing about accelerators, only other billing rows');
  return rows;
}

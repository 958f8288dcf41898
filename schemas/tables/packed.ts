import { z } from 'zod';
import { type Column, columnsOf, defineTable, flag, text, time, whole } from '../columns.ts';
import { LedgerEntry } from './ledger.ts';
import { RollupAmounts, RollupKey } from './rollups.ts';

/** What is packed: the rows that count, each with its revision's `backfilled`. */
export const PACKED_COLUMNS = {
  entries: columnsOf(LedgerEntry.extend({ backfilled: flag() })),
  rollups: columnsOf(RollupKey.extend({ ...RollupAmounts.shape, backfilled: flag() })),
};
export type PackedKind = keyof typeof PACKED_COLUMNS;
export const PACKED_KINDS = Object.keys(PACKED_COLUMNS) as PackedKind[];

/** Whether a column varies from hour to hour. The hours of a packed row have all the others in common. */
export const isListed = ({ name, type }: Column): boolean =>
  type === 'FLOAT64' || type === 'TIMESTAMP' || name === 'profile' || name === 'peaks';

const LIST = 'Its value in each hour, split by spaces, or once if all have the same.';
const fieldOf = (column: Column) =>
  (column.type === 'BOOL' ? flag : text)(isListed(column) ? LIST : 'As in the ledger.').nullable();

/** Each kind has its own columns for lists, so that a query of one is not billed for the other's. */
export const storedAs = (kind: PackedKind, column: Column): string =>
  kind === 'rollups' && isListed(column) ? `rollup_${column.name}` : column.name;

const fieldsOf = (kind: PackedKind) =>
  PACKED_COLUMNS[kind].map((column) => [
    storedAs(kind, column).replace(/_(\w)/g, (_, letter: string) => letter.toUpperCase()),
    fieldOf(column),
  ]);

export const packedRow = (...kinds: PackedKind[]) =>
  z.object({
    day: time('Start of the UTC day.'),
    listed: whole('How many hours it holds.'),
    ...(Object.fromEntries(kinds.flatMap(fieldsOf)) as object),
  });
export type PackedRow = z.infer<ReturnType<typeof packedRow>>;

export const ledgerPacked = defineTable({
  name: 'ledger_packed',
  description: "A copy of closed days' entries and rollups in fewer bytes, which scans read in BigQuery. Query ledger.",
  row: packedRow(...PACKED_KINDS).extend({
    writeId: text('entries or rollups, and the id of its pack.'),
  }),
  partitionBy: 'day',
  clusterBy: ['write_id', 'scope'],
  retention: 'samples',
});

export const ledgerPacks = defineTable({
  name: 'ledger_packs',
  description: 'A row for each time that a day of a scope was packed, added after its rows of ledger_packed.',
  row: z.object({
    scope: text('Cluster or project.'),
    day: time('Start of the UTC day.'),
    packId: text('The pack that holds it.'),
    digest: text('A hash of the revisions that it was made from. It counts for as long as they do.'),
  }),
  partitionBy: 'day',
  clusterBy: [],
  retention: 'samples',
});

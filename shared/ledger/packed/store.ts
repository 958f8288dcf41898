import { randomBytes } from 'node:crypto';
import type { Scan } from '../../../schemas/scan.ts';
import { ledgerPacked, ledgerPacks, PACKED_KINDS } from '../../../schemas/tables/packed.ts';
import { DAY } from '../../../schemas/time.ts';
import { groupBy, sum } from '../../core/lists.ts';
import type { Context, Warehouse } from '../../core/ports.ts';
import { digestOf, firstPackedDay, type LedgerDay } from '../shortcuts.ts';
import { packQuery, writeIdOf } from './queries.ts';

/** The accelerator-hours that are packed at a time, which come to about 30 MB. */
const PER_QUERY = 240_000;
/** What is left after this many seconds waits for the next scan. */
const TIME_SLICE = 30;

/** Small scopes share a batch. */
function batchesOf(days: LedgerDay[], most: number): LedgerDay[][] {
  let total = 0;
  const batchOf = ({ hours }: LedgerDay): number => {
    total += hours;
    return Math.floor(total / most);
  };
  return [...groupBy(days, batchOf).values()];
}

/** The rows of `ledger_packs` come last, so that half a pack is never read. */
async function storePack(warehouse: Warehouse, day: number, batch: LedgerDay[], most: number): Promise<void> {
  const packId = randomBytes(6).toString('base64url');
  const scopes = batch.map(({ scope }) => scope);
  const parts = Math.max(1, Math.round(sum(batch, ({ hours }) => hours) / most));
  for (const kind of PACKED_KINDS) {
    for (let part = 0; part < parts; part++) {
      const rows = await warehouse.query(packQuery(kind, day, scopes, { part, parts }));
      const written = rows.map((row) => Object.assign(row, { writeId: writeIdOf(kind, packId) }));
      if ((await warehouse.append(ledgerPacked, written)).length > 0) return;
    }
  }
  await warehouse.append(
    ledgerPacks,
    batch.map((one) => ({ scope: one.scope, day, packId, digest: digestOf(one) })),
  );
}

/**
 * Packs the closed days that have no copy as they now stand, newest first, where queries are billed by the byte. A day
 * that this scan wrote to may well be written again, so it waits.
 */
export async function storePackedDays(
  { warehouse, settings, clock }: Context<'warehouse'>,
  days: readonly LedgerDay[],
  scan: Scan,
  most = PER_QUERY,
): Promise<void> {
  if (!warehouse.billsBytes) return;
  const [first, stopAt] = [firstPackedDay(scan.startedAt, settings), clock.now() + TIME_SLICE];
  const due = days
    .filter(({ day, hours, packId }) => day >= first && day + DAY <= scan.until && hours > 0 && packId === null)
    .filter(({ writtenAt }) => writtenAt < scan.startedAt)
    .sort((a, b) => b.day - a.day);
  for (const [day, own] of groupBy(due, ({ day }) => day)) {
    for (const batch of batchesOf(own, most)) {
      if (clock.now() > stopAt) return;
      await storePack(warehouse, day, batch, most);
    }
  }
}

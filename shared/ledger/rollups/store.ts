import { randomUUID } from 'node:crypto';
import type { RowOf } from '../../../schemas/columns.ts';
import type { LedgerEntry } from '../../../schemas/tables/ledger.ts';
import { ledgerRollups, rollupKeys } from '../../../schemas/tables/rollups.ts';
import { DAY, HOUR } from '../../../schemas/time.ts';
import { keyOf, unique } from '../../core/lists.ts';
import type { Warehouse } from '../../core/ports.ts';
import { hull } from '../../core/spans.ts';
import { floorTo } from '../../core/time.ts';
import { storedKeysQuery } from './queries.ts';
import { idOf, rollUp } from './sums.ts';

interface Hour {
  scope: string;
  hour: number;
  entries: readonly LedgerEntry[];
}

async function loadStoredKeys(warehouse: Warehouse, hours: readonly Hour[]): Promise<Set<string>> {
  if (hours.length === 0) return new Set();
  const span = hull(hours.map(({ hour }) => ({ from: hour, to: hour + HOUR })));
  const rows = await warehouse.query(storedKeysQuery(span, unique(hours.map(({ scope }) => scope))));
  return new Set(rows.map(({ scope, day, keyId }) => keyOf(scope, day, keyId)));
}

/** Resolves to the id of each hour's rollup, which counts only once a revision names it. */
export async function storeRollups(warehouse: Warehouse, hours: readonly Hour[]): Promise<number[]> {
  const known = await loadStoredKeys(
    warehouse,
    hours.filter(({ entries }) => entries.length > 0),
  );
  const keys: RowOf<typeof rollupKeys>[] = [];
  const rows: RowOf<typeof ledgerRollups>[] = [];
  const ids = hours.map(({ scope, hour, entries }) => {
    const [rollupId, day] = [idOf(randomUUID()), floorTo(hour, DAY)];
    for (const { key, keyId, amounts } of rollUp(entries)) {
      for (const amount of amounts) rows.push({ scope, rollupId, keyId, ...amount });
      const name = keyOf(scope, day, keyId);
      if (!known.has(name)) keys.push({ ...key, day, keyId });
      known.add(name);
    }
    return rollupId;
  });
  const [refused] = [...(await warehouse.append(rollupKeys, keys)), ...(await warehouse.append(ledgerRollups, rows))];
  if (refused !== undefined) throw new Error(`the warehouse refused a rollup of the ledger: ${refused}`);
  return ids;
}

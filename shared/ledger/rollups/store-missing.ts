import { z } from 'zod';
import { ledgerRevisions } from '../../../schemas/tables/ledger.ts';
import { DAY } from '../../../schemas/time.ts';
import type { Context, State } from '../../core/ports.ts';
import { StateSlot } from '../../core/state-slot.ts';
import type { StoredHour } from '../queries.ts';
import { loadCurrent } from '../store.ts';
import { unrolledHoursQuery } from './queries.ts';
import { storeRollups } from './store.ts';

/** Spares scans the search once nothing is left to do. No answer depends on it. */
export const allRolledUp = (state: State): StateSlot<boolean> => new StateSlot(state, 'ledger/rolled-up', z.boolean());

const MOST_REVISIONS = 10_000;
/** In accelerator-hours, each of which is about an entry. A scan takes on a day of the ledger, or this much if it is more. */
const LEAST_PER_SCAN = 100_000;
const PER_BATCH = 20_000;

function batchesOf(newestFirst: StoredHour[]): StoredHour[][] {
  const batches: StoredHour[][] = [];
  let [total, room] = [0, 0];
  for (const revision of newestFirst) {
    if (total >= LEAST_PER_SCAN && revision.hour <= (newestFirst[0]?.hour ?? 0) - DAY) break;
    if (room <= 0) {
      batches.push([]);
      room = PER_BATCH;
    }
    batches.at(-1)?.push(revision);
    total += revision.hours;
    room -= revision.hours;
  }
  return batches;
}

/**
 * Gives rollups to some of the hours that an earlier release stored. Each revision is repeated with the rollup's id and
 * its own generation, so it never outranks a revision that is written meanwhile.
 */
export async function storeMissingRollups(
  { warehouse, state, clock }: Context<'warehouse' | 'state'>,
  stopAt: number,
): Promise<void> {
  if (await allRolledUp(state).get()) return;
  const missing = await warehouse.query(unrolledHoursQuery(MOST_REVISIONS));
  if (missing.length === 0) await allRolledUp(state).update(() => true);
  for (const batch of batchesOf(missing)) {
    if (clock.now() > stopAt) return;
    const hours = [...(await loadCurrent(warehouse, batch)).values()];
    const ids = await storeRollups(
      warehouse,
      hours.map(({ revision: { scope, hour }, entries }) => ({ scope, hour, entries })),
    );
    await warehouse.append(
      ledgerRevisions,
      hours.map(({ revision }, index) => ({ ...revision, revisedUsd: null, rollupId: ids[index] ?? null })),
    );
  }
}

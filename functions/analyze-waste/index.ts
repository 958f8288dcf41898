import type { Scan } from '../../schemas/scan.ts';
import { MINUTE } from '../../schemas/time.ts';
import { storeBilledHours } from '../../shared/billing/store-ledger.ts';
import type { Context, Handler } from '../../shared/core/ports.ts';
import { recordSlot } from '../../shared/disruption/store.ts';
import { loadOutline, needsSeries, type Outline } from '../../shared/findings/load-outline.ts';
import { SAVINGS_REACH } from '../../shared/findings/savings/store.ts';
import { conclude } from '../../shared/findings/store.ts';
import { LedgerReader } from '../../shared/ledger/load-reader.ts';
import { storePackedDays } from '../../shared/ledger/packed/store.ts';
import { storeMissingRollups } from '../../shared/ledger/rollups/store-missing.ts';
import { loadLanded } from '../../shared/scan/closing.ts';
import { clusterGroups, OBJECTS_PER_GROUP } from '../../shared/scan/groups.ts';
import type { Landed } from '../../shared/scan/landed.ts';
import { Snapshots } from '../../shared/scan/load.ts';
import { markersOf } from '../../shared/scan/markers.ts';
import { analyzeGroups } from './groups.ts';
import { writeLedger } from './ledger.ts';

/** This long after the fleet is loaded the handler asks to be run again, so that it never meets the function's deadline. */
const TIME_SLICE = 2 * MINUTE;

type Analyzer = Context<'warehouse' | 'state'>;

const readerOf = (context: Analyzer, { from, at }: Scan): Promise<LedgerReader> =>
  LedgerReader.over(context, { from: Math.min(from, at - SAVINGS_REACH), to: at });

/** Goes on from where the last run stopped. Resolves to a reader of the written ledger, or to null if there is more to do. */
async function analyze(context: Analyzer, landed: Landed, objectsPerGroup: number): Promise<LedgerReader | null> {
  const { warehouse, state, clock } = context;
  const { plan } = landed;
  const record = await recordSlot(state, plan.scan.id).get();
  if (!record) return readerOf(context, plan.scan);
  const snapshots = new Snapshots(warehouse, landed, objectsPerGroup);
  const isWritten = await markersOf(state, plan.scan.id).measures.exists();
  let outline: Outline = await loadOutline(context, snapshots, isWritten);
  const stopAt = clock.now() + TIME_SLICE;
  if (!isWritten && !(await writeLedger(context, outline, record, stopAt))) return null;
  const billed = await storeBilledHours(context, plan, stopAt);
  if (!billed) return null;
  await storeMissingRollups(context, stopAt);
  if (billed.newRates || (!isWritten && outline.fleet.clusters.some(needsSeries)))
    outline = await loadOutline(context, snapshots, true);
  const reader = await readerOf(context, plan.scan);
  const known = { outline, record, gaps: billed.gaps };
  return (await analyzeGroups({ ...context, warehouse: reader }, known, stopAt)) ? reader : null;
}

/** Once a scan's incidents are found, writes the hours that it read to the ledger, judges the fleet and finishes the scan. */
export const analyzer =
  (objectsPerGroup: number): Handler<'scan-ready', 'warehouse' | 'state' | 'bus'> =>
  async ({ scan }, context) => {
    const { state, bus } = context;
    const landed = (await recordSlot(state, scan.id).exists()) && (await loadLanded(state, scan.id));
    if (!landed) return;
    const groups = clusterGroups(landed, objectsPerGroup).length;
    const isJudged = await markersOf(state, scan.id)
      .analysis(groups - 1)
      .exists();
    const reader = await (isJudged ? readerOf(context, scan) : analyze(context, landed, objectsPerGroup));
    if (!reader) return bus.publish('scan-ready', { scan, incidentsFound: true });
    await conclude({ ...context, warehouse: reader }, landed, groups);
    await storePackedDays(context, reader.days, scan);
  };

export const handle = analyzer(OBJECTS_PER_GROUP);

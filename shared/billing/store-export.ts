import { BillingStatus } from '../../schemas/billing.ts';
import { billingLines, type ExportRow } from '../../schemas/tables/billing.ts';
import { DAY, HOUR } from '../../schemas/time.ts';
import { billedRates } from '../catalog/prices/store.ts';
import { messageOf } from '../core/errors.ts';
import { unique } from '../core/lists.ts';
import type { Context, State } from '../core/ports.ts';
import { hull, mergeSpans } from '../core/spans.ts';
import { StateSlot } from '../core/state-slot.ts';
import { count } from '../core/words.ts';
import { isStale } from './gaps.ts';
import { linesOf, matters } from './lines.ts';
import { exportedProjectsQuery, readHoursQuery } from './queries.ts';

export const billingStatus = (state: State): StateSlot<BillingStatus> =>
  new StateSlot(state, 'billing/status', BillingStatus);

const UNREAD: BillingStatus = {
  table: null,
  exportedUntil: null,
  problem: null,
  usage: null,
  projects: [],
  pending: [],
  ratesDue: false,
  readAt: 0,
};
const ROWS_PER_WRITE = 10_000;
/** A long first read is cut up, so that it goes on from where it stopped. */
export const SLICE = 7 * DAY;

type Store = Context<'warehouse' | 'state'>;

/**
 * Stores rows, and leaves their hours for the next analysis to match. Resolves to the newest time of export. Saved rows
 * belong to the scan that was given them, and go when it is forgotten.
 */
export async function storeExportRows(
  { warehouse, state, clock, log }: Store,
  pages: AsyncIterable<ExportRow[]> | Iterable<ExportRow[]>,
  scanStartedAt: number | null = null,
): Promise<number | null> {
  const slot = billingStatus(state);
  const readAt = Math.max(Math.floor(clock.now()), ((await slot.get())?.readAt ?? 0) + 1);
  const hours = new Set<number>();
  const projects = new Set<string>();
  let newest: number | null = null;
  let read = 0;
  for await (const page of pages) {
    for (let first = 0; first < page.length; first += ROWS_PER_WRITE) {
      const rows = page.slice(first, first + ROWS_PER_WRITE);
      for (const { exportedAt, project } of rows) {
        if (exportedAt !== null) newest = Math.max(newest ?? exportedAt, exportedAt);
        if (project !== null) projects.add(project);
      }
      const lines = rows
        .filter(matters)
        .flatMap((row) => linesOf(row).map((line) => Object.assign(line, { readAt, scanStartedAt })));
      const [refused] = await warehouse.append(billingLines, lines);
      if (refused !== undefined) throw new Error(`the warehouse refused a line of the billing export: ${refused}`);
      for (const { hour } of lines) hours.add(hour);
      read += rows.length;
      log.info(`Read ${count(read, 'row')} of the billing export`);
    }
  }
  const spans = [...hours].map((hour) => ({ from: hour, to: hour + HOUR }));
  if (spans.length === 0) return newest;
  await slot.update((stored) => {
    const status = stored ?? UNREAD;
    return {
      ...status,
      readAt: Math.max(readAt, status.readAt + 1),
      usage: hull(status.usage ? [status.usage, ...spans] : spans),
      projects: unique([...status.projects, ...projects]).sort(),
      pending: mergeSpans([...status.pending, ...spans]),
    };
  });
  return newest;
}

/** Reads what was appended to `billing.table` since the last read. Resolves to why it failed, which scans then report. */
export async function readExportTable(context: Store & Context<'billing'>, now: number): Promise<string | null> {
  const { table, backfill } = context.settings.billing;
  if (table === undefined) return null;
  const slot = billingStatus(context.state);
  const last = await slot.get();
  let exportedUntil = last?.table === table ? last.exportedUntil : null;
  const note = (problem: string | null): Promise<unknown> =>
    slot.update((status) => ({ ...(status ?? UNREAD), table, exportedUntil, problem }));
  try {
    // The newest append is read again, since it may not have been whole.
    for (let from = Math.floor(exportedUntil ?? now - backfill); from <= now; from += SLICE) {
      exportedUntil =
        (await storeExportRows(context, context.billing.rows({ from, to: from + SLICE }))) ?? exportedUntil;
      await note(null);
    }
    return null;
  } catch (error) {
    await note(messageOf(error));
    return messageOf(error);
  } finally {
    if (isStale(await slot.get(), table, now)) await dropRates(context.state);
  }
}

/** Resolves to whether there were any. */
export async function dropRates(state: State): Promise<boolean> {
  const had = ((await billedRates(state).get()) ?? []).length > 0;
  if (had) await billedRates(state).update(() => []);
  return had;
}

/** Makes the status what the tables say, once a scan's rows and matches are removed. The next scan matches what is left. */
export async function rewindExport({ warehouse, state }: Store): Promise<void> {
  const slot = billingStatus(state);
  if (!(await slot.get())) return;
  const hours = (await warehouse.query(readHoursQuery)).map(({ hour, matched }) => ({
    from: hour,
    to: hour + HOUR,
    matched,
  }));
  const projects = (await warehouse.query(exportedProjectsQuery)).map(({ project }) => project);
  const usage = hours.length > 0 ? hull(hours) : null;
  const unmatched = hours.flatMap(({ from, to, matched }) => (matched ? [] : { from, to }));
  await slot.update(
    (status) =>
      status && { ...status, usage, projects, pending: mergeSpans([...status.pending, ...unmatched]), ratesDue: true },
  );
  await dropRates(state);
}

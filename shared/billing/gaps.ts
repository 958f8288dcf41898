import type { BillingStatus } from '../../schemas/billing.ts';
import type { Gap } from '../../schemas/scan.ts';
import { DAY } from '../../schemas/time.ts';
import { formatTime } from '../core/time.ts';
import { listSome } from '../core/words.ts';

const BILLING_SCOPE = 'billing export';
/** Usage lands within a day, and a deployment reads it once a day. */
const STALE_AFTER = 3 * DAY;

/** Whether the export has none of the scanned projects that are known by their id. */
export const isOfAnotherAccount = ({ projects }: BillingStatus, scanned: readonly string[]): boolean =>
  projects.length > 0 && scanned.length > 0 && !scanned.some((project) => projects.includes(project));

/** Whether the configured table has had no new rows for so long that its last rates no longer stand for today's. */
export const isStale = (status: BillingStatus | null, table: string | undefined, at: number): boolean =>
  table !== undefined && (status?.table !== table || (status.exportedUntil ?? 0) < at - STALE_AFTER);

function reasonFor(status: BillingStatus | null, table: string | undefined, scanned: string[], at: number) {
  if (table !== undefined && status?.table !== table) return `${table} has not been read yet.`;
  if (!status) return null;
  if (table !== undefined && status.problem !== null) {
    const prices = isStale(status, table, at)
      ? 'New hours are at list prices'
      : `The rates last billed stand until ${formatTime((status.exportedUntil ?? at) + STALE_AFTER)}, and list prices after that`;
    return `${prices}. ${table} could not be read: ${status.problem}`;
  }
  if (isOfAnotherAccount(status, scanned)) {
    return `It bills ${listSome(status.projects)} and not ${listSome(scanned)}, so it may be of another billing account. It was not used.`;
  }
  if (table === undefined) return null;
  if (status.exportedUntil === null) return `${table} has no rows for accelerators within billing.backfill.`;
  return isStale(status, table, at)
    ? `${table} has had no new rows for accelerators since ${formatTime(status.exportedUntil)}, so new hours are at list prices.`
    : null;
}

/** What keeps the export from pricing a scan's hours. */
export function exportGaps(...facts: Parameters<typeof reasonFor>): Gap[] {
  const reason = reasonFor(...facts);
  return reason === null ? [] : [{ scope: BILLING_SCOPE, reason }];
}

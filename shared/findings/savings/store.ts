import type { TrackedFinding } from '../../../schemas/finding.ts';
import type { Saving, SavingCheck } from '../../../schemas/savings.ts';
import type { Scan } from '../../../schemas/scan.ts';
import { savingChecks } from '../../../schemas/tables/reports.ts';
import { DAY } from '../../../schemas/time.ts';
import { compareText, groupBy, keyOf, minOf, unique } from '../../core/lists.ts';
import type { Context } from '../../core/ports.ts';
import { askingTogether } from '../../core/sql/together.ts';
import { formatTime, type Span, secondsOf } from '../../core/time.ts';
import { LedgerReader } from '../../ledger/load-reader.ts';
import { loadResolutions } from '../load-resolutions.ts';
import type { Resolved } from '../queries.ts';
import { runsKeyOfSubject } from '../subjects.ts';
import { baselineOf, CHECKED_FOR, checkSavings, LAST_STAGE, type LedgerFacts, stageOf } from './check.ts';
import { hourlyCostsQuery, poolWorkloadsQuery, savingsQuery, wholeHoursQuery } from './queries.ts';

/** So that a fleet that is scanned once a week or fortnight still gets its last check. */
const LAST_CHECK_WITHIN = 8 * DAY;

/** How far before a scan the hours lie that its checks compare, unless a pattern ended long before it was resolved. */
export const SAVINGS_REACH = CHECKED_FOR + LAST_CHECK_WITHIN + 8 * DAY;

const CAME_BACK = { status: 'came_back', freedUsdPerMonth: 0, savedUsdPerMonth: 0 } as const;

const isIdleness = ({ rule, usdPerMonth }: TrackedFinding): boolean =>
  (rule === 'idle-accelerator' || rule === 'recurring-idle') && usdPerMonth !== 0;

async function loadLedgerFacts(context: Context<'warehouse'>, due: Resolved[], span: Span): Promise<LedgerFacts> {
  const { warehouse } = (await LedgerReader.over(context, span)).together(context);
  const named = (kind: string): string[] =>
    unique(due.flatMap(({ detail: { subject } }) => (subject.kind === kind ? subject.name : [])));
  const pools = named('pool');
  const [costs, poolWorkloads, wholeHours] = await Promise.all([
    warehouse.query(hourlyCostsQuery(span, { workloads: named('workload'), pools })),
    pools.length > 0 ? warehouse.query(poolWorkloadsQuery(span, pools)) : [],
    warehouse.query(wholeHoursQuery(span)),
  ]);
  return { costs, poolWorkloads, wholeHours };
}

/** Whether a check says what the last one did, at the same stage. */
const repeats = ({ checkedAt, ...check }: SavingCheck, last: SavingCheck | undefined): boolean =>
  last !== undefined &&
  stageOf(check, checkedAt) === stageOf(last, last.checkedAt) &&
  Object.entries(check).every(([key, value]) => last[key as keyof SavingCheck] === value);

/** Checks the savings of the findings that were fixed lately. Call it once the scan's ledger and findings are stored. */
export async function storeSavingChecks(
  context: Context<'warehouse'>,
  scan: Scan,
  open: readonly TrackedFinding[],
): Promise<void> {
  const recent = { from: scan.at - CHECKED_FOR - LAST_CHECK_WITHIN, to: scan.at };
  const together = askingTogether(context.warehouse);
  const [resolved, stored] = await Promise.all([
    loadResolutions(together, recent),
    together.query(savingsQuery(recent)),
  ]);
  const all = resolved.filter(({ detail }) => detail.resolution === 'fixed' && detail.usdPerMonth !== 0);
  const checked = new Map(stored.map((row) => [keyOf(row.findingId, row.resolvedAt), row]));
  const lastCheck = ({ detail, resolvedAt }: Resolved) => checked.get(keyOf(detail.id, resolvedAt));
  const checkedStage = (fixed: Resolved): number => {
    const last = lastCheck(fixed);
    return last ? stageOf(fixed, last.checkedAt) : -1;
  };
  // An idle workload may come back under the other rule on idleness, and so under another id.
  const wasteful = groupBy(open.filter(isIdleness), runsKeyOfSubject);
  const isBack = (fixed: Resolved | undefined): boolean =>
    fixed !== undefined &&
    isIdleness(fixed.detail) &&
    (wasteful.get(runsKeyOfSubject(fixed.detail))?.some(({ openedAt }) => secondsOf(openedAt) > fixed.resolvedAt) ??
      false);
  const hasNews = (fixed: Resolved): boolean =>
    checkedStage(fixed) < stageOf(fixed, scan.at) || (isBack(fixed) && lastCheck(fixed)?.status !== 'came_back');
  // They are checked all together or not at all, since two may claim the same fall in a bill.
  const due = all.filter((fixed) => checkedStage(fixed) < LAST_STAGE);
  const from = minOf(due, ({ detail }) => baselineOf(detail).from);
  if (from === null || !due.some(hasNews)) return;

  const checks = checkSavings(due, await loadLedgerFacts(context, due, { from, to: scan.at }), scan.at);
  await context.warehouse.append(
    savingChecks,
    checks
      .map((check, index) => ({ ...check, ...(isBack(due[index]) && CAME_BACK) }))
      .filter((check) => !repeats(check, checked.get(keyOf(check.findingId, check.resolvedAt))))
      .map((check) => ({ ...check, scanStartedAt: scan.startedAt })),
  );
}

/** The findings that resolved in a span, with their checks as they stood at its end. The largest promise comes first. */
export async function loadSavings({ warehouse }: Context<'warehouse'>, span: Span): Promise<Saving[]> {
  const rows = (await warehouse.query(savingsQuery(span))).sort(
    (a, b) =>
      (b.promisedUsdPerMonth ?? -1) - (a.promisedUsdPerMonth ?? -1) ||
      compareText(a.findingId, b.findingId) ||
      a.resolvedAt - b.resolvedAt,
  );
  return rows.map(({ checkedAt: _, resolvedAt, cameBackAt, ...fields }) => ({
    ...fields,
    resolvedAt: formatTime(resolvedAt),
    cameBackAt: cameBackAt === null ? null : formatTime(cameBackAt),
  }));
}

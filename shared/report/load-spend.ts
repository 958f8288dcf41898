import type { Budget } from '../../schemas/settings/billing.ts';
import { DAY } from '../../schemas/time.ts';
import { compareText, keyOf, sum } from '../core/lists.ts';
import type { Context } from '../core/ports.ts';
import type { Span } from '../core/time.ts';
import { matches } from '../fleet/match.ts';
import { storedHoursQuery } from '../ledger/queries.ts';
import { type Charged, type Grouping, type Selection, showbackQuery, stateTotalsQuery } from './queries.ts';
import { chargedUsd, isComparable, type MonthSpend, monthSpend, spendReach, type TeamWeek } from './spend.ts';
import { ledgerTotals, wastedOf } from './totals.ts';

type Store = Context<'warehouse'>;

/** In the order of the groups' values. */
export async function loadCharged(
  { warehouse, settings }: Store,
  selection: Selection,
  by: Grouping[],
): Promise<Charged[]> {
  const nameOf = (row: Charged): string => keyOf(...by.map((name) => row[name] ?? null));
  const rows = await warehouse.query(showbackQuery(selection, by, settings.shareFree));
  return rows.sort((a, b) => compareText(nameOf(a), nameOf(b)));
}

export const loadStoredHours = async ({ warehouse }: Store, span: Span): Promise<Set<number>> =>
  new Set((await warehouse.query(storedHoursQuery(span))).map(({ hour }) => hour));

/** The invoice month in which a selection ends, up to that moment. */
export async function loadMonthSpend(context: Store, selection: Selection): Promise<MonthSpend> {
  const span = spendReach(selection.span.to);
  const [rows, stored] = await Promise.all([
    loadCharged(context, { ...selection, span }, ['day', 'invoice_month']),
    loadStoredHours(context, span),
  ]);
  return monthSpend(rows, stored, span.to);
}

export interface BudgetStanding extends MonthSpend {
  budget: Budget;
}

function groupingsOf({ match: { labels = {}, name, ...rest } }: Budget): Grouping[] {
  const keys = (['project', 'cluster', 'pool', 'namespace', 'kind', 'team', 'user'] as const).filter(
    (key) => rest[key],
  );
  return [
    ...keys,
    ...(name ? ['workload' as const] : []),
    ...Object.keys(labels).map((key) => `label:${key}` as const),
  ];
}

function isOf({ match }: Budget, row: Charged): boolean {
  const labels = Object.keys(match.labels ?? {}).flatMap((key) => {
    const value = row[`label:${key}`];
    return value ? [[key, value]] : [];
  });
  const { project, cluster, namespace, workload, kind, pool, team = null, user = null } = row;
  const place = { project: project ?? '', location: '', cluster: cluster ?? '', namespace: namespace ?? '' };
  return matches(match, {
    subject: { kind: 'workload', ...place, name: workload ?? '', workloadKind: kind ?? '' },
    owners: [{ labels: Object.fromEntries(labels), annotations: {} }],
    pools: pool ? [pool] : [],
    team,
    user,
  });
}

/** Each budget's month up to a moment. Budgets that select by the same columns share a query. */
export async function loadBudgets(context: Store, until: number): Promise<BudgetStanding[]> {
  const { budgets } = context.settings;
  if (budgets.length === 0) return [];
  const span = spendReach(until);
  const stored = loadStoredHours(context, span);
  const loaded = new Map<string, Promise<Charged[]>>();
  return Promise.all(
    budgets.map(async (budget) => {
      const by: Grouping[] = ['day', 'invoice_month', ...groupingsOf(budget)];
      const charged = loaded.get(by.join()) ?? loadCharged(context, { span, scopes: null, filters: {} }, by);
      loaded.set(by.join(), charged);
      const [rows, hours] = await Promise.all([charged, stored]);
      const own = rows.filter((row) => isOf(budget, row));
      return { budget, ...monthSpend(own, hours, until) };
    }),
  );
}

export async function loadTeamWeek(context: Store, team: string, until: number): Promise<TeamWeek> {
  const week = { span: { from: until - 7 * DAY, to: until }, scopes: null, filters: { team: [team] } };
  const before = { ...week, span: { from: until - 14 * DAY, to: week.span.from } };
  const rows = await loadCharged(context, week, ['team']);
  const comparable = isComparable(before.span, await loadStoredHours(context, before.span));
  return {
    team,
    heldUsd: sum(rows, ({ heldUsd }) => heldUsd),
    sharedUsd: sum(rows, ({ sharedUsd }) => sharedUsd),
    wastedUsd: wastedOf(ledgerTotals(await context.warehouse.query(stateTotalsQuery(week)))).usd,
    beforeUsd: comparable ? chargedUsd(await loadCharged(context, before, ['team'])) : null,
    month: await loadMonthSpend(context, week),
  };
}

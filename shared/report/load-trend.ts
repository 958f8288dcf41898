import { InputError } from '../core/errors.ts';
import { groupBy, round, unique } from '../core/lists.ts';
import { invoiceMonthOf, monthSpan } from '../core/months.ts';
import type { Context } from '../core/ports.ts';
import { formatTime, type Span } from '../core/time.ts';
import { holdsDemo } from '../scan/generated.ts';
import { loadBudgets, loadCharged, loadMonthSpend, loadStoredHours } from './load-spend.ts';
import type { Charged, Grouping, Selection } from './queries.ts';
import { chargedUsd, isComparable } from './spend.ts';
import type { Trend } from './trend.ts';

/** As long a span just before. For an invoice month it is the month before, or as much of it as has passed of this one. */
function spanBefore({ from, to }: Span): Span {
  const month = monthSpan(invoiceMonthOf(from));
  if (from !== month.from || to > month.to) return { from: 2 * from - to, to: from };
  const last = monthSpan(invoiceMonthOf(from - 1));
  return to === month.to ? last : { from: last.from, to: Math.min(last.to, last.from + to - from) };
}

export async function loadTrend(
  context: Context<'warehouse' | 'state'>,
  selection: Selection,
  by: Grouping[],
): Promise<Trend> {
  const dated = by.find((name) => /^(day|week|month|invoice_month)$/.test(name));
  if (dated) throw new InputError(`--trend compares two periods, so it cannot be listed by ${dated}`);
  const { span, filters } = selection;
  const earlier = spanBefore(span);
  const [stored, now, before, month, budgets] = await Promise.all([
    loadStoredHours(context, earlier),
    loadCharged(context, selection, by),
    loadCharged(context, { ...selection, span: earlier }, by),
    loadMonthSpend(context, selection),
    // A report that is narrowed to one team must not show the budgets of others.
    Object.keys(filters).length === 0 ? loadBudgets(context, span.to) : [],
  ]);
  const comparable = isComparable(earlier, stored);
  const idOf = (row: Charged): string => JSON.stringify(by.map((name) => row[name] ?? null));
  const [nowBy, beforeBy] = [groupBy(now, idOf), groupBy(before, idOf)];
  const moves = (comparable ? unique([...nowBy.keys(), ...beforeBy.keys()]) : []).map((id) => {
    const [usd, beforeUsd] = [chargedUsd(nowBy.get(id) ?? []), chargedUsd(beforeBy.get(id) ?? [])];
    const row = nowBy.get(id)?.[0] ?? beforeBy.get(id)?.[0];
    const group = Object.fromEntries(by.map((name) => [name, row?.[name] ?? null]));
    return { group, usd: round(usd), beforeUsd: round(beforeUsd), changeUsd: round(usd - beforeUsd) };
  });
  const period = ({ from, to }: Span, rows: Charged[]) => ({
    start: formatTime(from),
    end: formatTime(to),
    usd: round(chargedUsd(rows)),
  });
  return {
    generated: await holdsDemo(context.state),
    by,
    period: period(span, now),
    before: comparable ? period(earlier, before) : null,
    moves: moves
      .filter(({ changeUsd }) => changeUsd !== 0)
      .sort((a, b) => Math.abs(b.changeUsd) - Math.abs(a.changeUsd)),
    month,
    budgets: budgets.map(({ budget: { name, usdPerMonth }, ...spend }) => ({ name, usdPerMonth, ...spend })),
  };
}

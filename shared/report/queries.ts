import { z } from 'zod';
import { choice, flag, real, text } from '../../schemas/columns.ts';
import { DIMENSIONS, type Filters } from '../../schemas/report.ts';
import { LABEL_KEY } from '../../schemas/settings/billing.ts';
import type { Settings } from '../../schemas/settings/index.ts';
import { STATES } from '../../schemas/terms.ts';
import { unique } from '../core/lists.ts';
import { wholeMonths } from '../core/months.ts';
import type { Query, Statement } from '../core/ports.ts';
import { oneOf, param } from '../core/sql/text.ts';
import type { Span } from '../core/time.ts';
import { partWithin } from '../ledger/queries.ts';
import { rollupsWithin } from '../ledger/rollups/queries.ts';
import { INVOICE_MONTH, showback } from '../ledger/views.ts';

/** A part of the ledger. Null scopes are all scopes. */
export interface Selection {
  span: Span;
  scopes: string[] | null;
  filters: Filters;
}

/** What follows FROM to read a selection's rollups, or with `ledgerWithin` its entries, as `l`. It ends in a WHERE clause. */
export function selected({ span, scopes, filters }: Selection, within = rollupsWithin): Statement {
  const { sql, parameters } = within(span, scopes);
  const conditions = ['TRUE'];
  for (const dimension of DIMENSIONS) {
    const values = filters[dimension];
    if (!values) continue;
    conditions.push(oneOf(`l.${dimension}`, `only_${dimension}`));
    parameters[`only_${dimension}`] = param.texts(values);
  }
  return { sql: `(${sql}) AS l WHERE ${conditions.join(' AND ')}`, parameters };
}

export const AMOUNT_COLUMNS = `
  SUM(l.hours * l.part) AS hours, SUM(l.usd * l.part) AS usd,
  SUM(IF(l.usd IS NULL, l.hours * l.part, 0)) AS unpriced_hours`;

export const MEASURED_COLUMNS = `
  SUM(IF(l.mean IS NULL, 0, l.hours * l.part)) AS measured_hours,
  SUM(IFNULL(l.mean, 0) * l.hours * l.part) AS percent_hours`;

export const StateAmount = z.object({
  state: choice(STATES),
  hours: real(),
  usd: real().nullable(),
  unpricedHours: real(),
});
export type StateAmount = z.infer<typeof StateAmount>;

const StateTotal = StateAmount.extend({
  measuredHours: real(),
  percentHours: real(),
  backfilledHours: real(),
  estimatedUsd: real(),
  lowerBoundUsd: real(),
  billedUsd: real(),
  held: flag(),
});
export type StateTotal = z.infer<typeof StateTotal>;

export function stateTotalsQuery(selection: Selection): Query<StateTotal> {
  const { sql, parameters } = selected(selection);
  return {
    sql: `
      SELECT l.state, ${AMOUNT_COLUMNS}, ${MEASURED_COLUMNS},
        SUM(IF(l.backfilled, l.hours * l.part, 0)) AS backfilled_hours,
        SUM(IF(l.price_origin = 'estimate', l.usd * l.part, 0)) AS estimated_usd,
        SUM(IF(l.price_is_lower_bound, l.usd * l.part, 0)) AS lower_bound_usd,
        SUM(IF(l.price_origin = 'billed', l.usd * l.part, 0)) AS billed_usd, l.held
      FROM ${sql}
      GROUP BY l.state, l.held
      ORDER BY l.state, l.held`,
    parameters,
    row: StateTotal,
  };
}

export const GROUPINGS = ['day', 'week', 'month', 'invoice_month', ...DIMENSIONS, 'consumption'] as const;
/** `kind` is the workload's, which only selectors ask for. A label's key must have passed `LABEL_KEY`. */
export type Grouping = (typeof GROUPINGS)[number] | 'kind' | `label:${string}`;

/** Whether a grouping says who held something. Free capacity has none of these. */
export const isOwner = (name: string): boolean => /^(namespace|workload|kind|team|user)$|^label:/.test(name);

/** The Unix epoch was on a Thursday. */
const MONDAY = 'TIMESTAMP_SECONDS(DIV(UNIX_SECONDS(l.hour) - 345600, 604800) * 604800 + 345600)';
const DERIVED: Partial<Record<Grouping, string>> = {
  day: 'CAST(DATE(l.hour) AS STRING)',
  week: `CAST(DATE(${MONDAY}) AS STRING)`,
  month: 'SUBSTR(CAST(DATE(l.hour) AS STRING), 1, 7)',
  invoice_month: INVOICE_MONTH,
  kind: 'l.workload_kind',
};

function columnOf(name: Grouping): string {
  if (!name.startsWith('label:')) return DERIVED[name] ?? `l.${name}`;
  const key = name.slice('label:'.length);
  if (!LABEL_KEY.test(key)) throw new Error(`${key} is not a label's key`);
  // The engines' JSON functions differ, and a label's value holds no quote.
  const at = `STRPOS(l.labels, '"${key}":"')`;
  const rest = `SUBSTR(l.labels, ${at} + ${key.length + 4})`;
  return `IF(${at} > 0, SUBSTR(${rest}, 1, GREATEST(0, STRPOS(${rest}, '"') - 1)), NULL)`;
}

/** A row's value of each grouping. */
export type Group = Partial<Record<Grouping, string | null>>;
const groupShape = (groupings: Grouping[]): object =>
  Object.fromEntries(groupings.map((name) => [name, text().nullable()]));

export type GroupAmount = StateAmount & Group;

/** The ledger by state and by some other columns, in their order. */
export function groupAmountsQuery(selection: Selection, groupings: Grouping[]): Query<GroupAmount> {
  const { sql, parameters } = selected(selection);
  const columns = groupings.map((name, index) => `${columnOf(name)} AS by_${index}`);
  const keys = [...groupings.map((_, index) => `by_${index}`), 'state'].join(', ');
  return {
    sql: `SELECT l.state, ${AMOUNT_COLUMNS}, ${columns.join(', ')} FROM ${sql} GROUP BY ${keys} ORDER BY ${keys}`,
    parameters,
    row: StateAmount.extend(groupShape(groupings)),
  };
}

const Charged = z.object({ heldHours: real(), heldUsd: real(), sharedUsd: real(), usd: real().nullable() });
export type Charged = z.infer<typeof Charged> & Group;

/** What each group held and its share of free capacity. A filter on owners applies once that has been shared. */
export function showbackQuery(
  { span, scopes, filters }: Selection,
  groupings: Grouping[],
  shareFree: Settings['shareFree'],
): Query<Charged> {
  const { sql, parameters } = rollupsWithin(wholeMonths(span), scopes);
  const filtered = DIMENSIONS.filter((name) => filters[name]);
  const all = unique<Grouping>([...groupings, ...filtered.filter(isOwner)]);
  const alias = (name: Grouping): string => `by_${all.indexOf(name)}`;
  const columns = (wanted: boolean): Record<string, string> =>
    Object.fromEntries(all.filter((name) => isOwner(name) === wanted).map((name) => [alias(name), columnOf(name)]));
  const conditions = (wanted: boolean): string =>
    [
      'TRUE',
      ...filtered
        .filter((name) => isOwner(name) === wanted)
        .map((name) => oneOf(wanted ? alias(name) : `l.${name}`, `only_${name}`)),
    ].join(' AND ');
  for (const name of filtered) parameters[`only_${name}`] = param.texts(filters[name] ?? []);
  const part = `IF(${conditions(false)}, ${partWithin('@period_from', '@period_to')}, 0)`;
  const shared = showback({ entries: `(${sql}) AS l`, part, owners: columns(true), keys: columns(false), shareFree });
  const keys = groupings.map(alias).join(', ');
  return {
    sql: `
      SELECT SUM(c.held_hours) AS held_hours, SUM(c.held_usd) AS held_usd, SUM(c.shared_usd) AS shared_usd,
        SUM(c.usd) AS usd, ${keys}
      FROM (${shared}) AS c
      WHERE ${conditions(true)}
      GROUP BY ${keys}`,
    parameters: { ...parameters, period_from: param.time(span.from), period_to: param.time(span.to) },
    row: Charged.extend(groupShape(groupings)),
  };
}

const ScopeRow = z.object({ scope: text() });

/** The scopes that have paid time in a selection. */
export function ledgerScopesQuery(selection: Selection): Query<z.infer<typeof ScopeRow>> {
  const { sql, parameters } = selected(selection);
  return { sql: `SELECT DISTINCT scope FROM ${sql} ORDER BY scope`, parameters, row: ScopeRow };
}

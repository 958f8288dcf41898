import type { ExportRow } from '../../../schemas/tables/billing.ts';
import { DAY, parseTime } from '../../../schemas/time.ts';
import { SERVICES, SKUS } from '../../billing/skus.ts';
import { GIB } from '../../core/bytes.ts';
import { InputError } from '../../core/errors.ts';
import { sum } from '../../core/lists.ts';
import { formatTime } from '../../core/time.ts';
import { quote } from '../../core/words.ts';
import { composed, type Item, isItem } from './fields.ts';
import { type ProjectNames, projectNames } from './project-ids.ts';

/** Each field's column in the detailed export and in FOCUS. */
const COLUMNS = {
  start: ['usage_start_time', 'ChargePeriodStart'],
  end: ['usage_end_time', 'ChargePeriodEnd'],
  exported: ['export_time', 'x_ExportTime'],
  month: ['invoice.month', 'BillingPeriodStart'],
  project: ['project.id', 'SubAccountId'],
  region: ['location.region', 'RegionId'],
  zone: ['location.zone', 'AvailabilityZone'],
  resource: ['resource.name', 'ResourceName'],
  labels: ['labels', 'x_Labels'],
  system: ['system_labels', 'x_SystemLabels'],
  credits: ['credits', 'x_Credits'],
  service: ['service.description', 'ServiceName'],
  sku: ['sku.description', 'ChargeDescription'],
  category: ['cost_type', 'ChargeCategory'],
  cost: ['cost', 'ContractedCost'],
  list: ['cost_at_list', 'ListCost'],
  currency: ['currency', 'BillingCurrency'],
  rate: ['currency_conversion_rate', 'x_CurrencyConversionRate'],
  units: ['usage.amount_in_pricing_units', 'ConsumedQuantity'],
  flexible: ['consumption_model.description', 'x_SubscriptionInstanceId'],
} as const;
type Field = keyof typeof COLUMNS;

const holding = (kind: 'text' | 'number' | 'time', names: string[]) => names.map((name) => [name, kind] as const);
const columnsOf = (...fields: Field[]): string[] => fields.flatMap((field) => COLUMNS[field]);

/** Every column that is read, and what it holds. */
export const BILLING_COLUMNS = new Map([
  ...holding('text', [...Object.values(COLUMNS).flat(), 'ConsumedUnit', 'Tags']),
  ...holding(
    'text',
    Object.values(COLUMNS).map(([name]) => name.replace(/\..*/, '')),
  ),
  ...holding('number', [...columnsOf('cost', 'list', 'rate', 'units'), 'BilledCost', 'EffectiveCost']),
  ...holding('time', [...columnsOf('start', 'end', 'exported'), 'BillingPeriodStart']),
]);

const SECONDS_PER_UNIT = new Map([
  ['seconds', 3600],
  ['byte-seconds', 3600 * GIB],
]);
const LONGEST_CHARGE = 32 * DAY;
const [SERVICE, SKU] = [new RegExp(SERVICES), new RegExp(SKUS)];

export const isBillingRow = (item: Item): boolean =>
  'usage_start_time' in item || 'ChargePeriodStart' in item || 'BilledCost' in item || 'billing_account_id' in item;

/** A CSV holds a record or a list as JSON text. */
function unpacked(value: unknown, column: string): unknown {
  if (typeof value !== 'string' || !/^\s*[[{]/.test(value)) return value;
  try {
    return JSON.parse(value);
  } catch {
    throw new InputError(`${column}: ${quote(value)} is not valid JSON`);
  }
}

const missing = (column: string): InputError => new InputError(`${column}: a row of the billing export needs it`);

const tidy = (value: unknown): string => composed(String(value)).replaceAll('\u00a0', ' ').trim();

/** One row's cells. A CSV may also flatten `sku.description` into one column, with a dot or an underscore. */
class Cells {
  readonly focus: boolean;
  private readonly item: Item;

  constructor(item: Item) {
    this.item = item;
    this.focus = 'ChargePeriodStart' in item || 'BilledCost' in item;
  }

  column(field: Field): string {
    return COLUMNS[field][this.focus ? 1 : 0];
  }

  value(column: string): unknown {
    const [record = '', key] = column.split('.');
    const inner = key === undefined ? undefined : unpacked(this.item[record], record);
    const value = isItem(inner) ? inner[key ?? ''] : (this.item[column] ?? this.item[column.replace('.', '_')]);
    return value === '' || value === 'NULL' || value === 'null' ? null : (value ?? null);
  }

  text(field: Field): string | null {
    const value = this.value(this.column(field));
    if (typeof value === 'object' && value !== null) throw new InputError(`${this.column(field)}: expected text`);
    return value === null ? null : tidy(value);
  }

  time(field: Field): number | null {
    const text = this.text(field);
    const time = text === null ? null : parseTime(text.replace(/ UTC$/, 'Z'));
    if (text !== null && time === null) throw new InputError(`${this.column(field)}: ${quote(text)} is not a time`);
    return time;
  }

  number(field: Field): number | null {
    return numberIn(this.value(this.column(field)), this.column(field));
  }

  /** Labels or credits, with their keys in lower case. Null if the row has no such column. */
  list(field: Field, column = this.column(field)): Item[] | null {
    const value = unpacked(this.value(column), column);
    if (value === null) return column in this.item ? [] : null;
    if (isItem(value) && field !== 'credits') return Object.entries(value).map(([key, text]) => ({ key, value: text }));
    if (!Array.isArray(value) || !value.every(isItem)) throw new InputError(`${column}: expected a list of records`);
    return value.map((one) => Object.fromEntries(Object.entries(one).map(([key, cell]) => [key.toLowerCase(), cell])));
  }

  required<T>(field: Field, value: T | null): T {
    if (value === null) throw missing(this.column(field));
    return value;
  }
}

function numberIn(value: unknown, column: string): number | null {
  if (value === null || value === undefined) return null;
  const isNumeric =
    typeof value === 'number' || (typeof value === 'string' && /^[-+]?[\d.]+(e[-+]?\d+)?$/i.test(value));
  if (isNumeric && Number.isFinite(Number(value))) return Number(value);
  throw new InputError(
    `${column}: ${quote(typeof value === 'string' ? value : JSON.stringify(value))} is not a number`,
  );
}

function rateOf(cells: Cells): number {
  const currency = cells.text('currency')?.toUpperCase() ?? 'USD';
  const rate = cells.number('rate') ?? (currency === 'USD' ? 1 : 0);
  if (rate > 0) return rate;
  throw new InputError(`${cells.column('rate')}: a rate above 0 is needed to turn ${quote(currency)} into dollars`);
}

function amountsOf(cells: Cells) {
  const rate = rateOf(cells);
  const credits = cells.list('credits');
  const credited = (wanted: (type: unknown) => boolean): number =>
    sum(credits ?? [], ({ type, amount }) => (wanted(type) ? (numberIn(amount, cells.column('credits')) ?? 0) : 0));
  const billed = cells.focus ? numberIn(cells.value('BilledCost') ?? cells.value('EffectiveCost'), 'BilledCost') : null;
  if (cells.focus && billed === null && cells.number('cost') === null) throw missing('BilledCost');
  const cost = cells.required('cost', cells.number('cost') ?? (billed === null ? null : billed - credited(() => true)));
  const net =
    billed === null
      ? cost + credited((type) => type !== 'PROMOTION')
      : billed - credited((type) => type === 'PROMOTION');
  // Without its credits, a row shows only that something was taken off. That counts where a commitment's fee is billed.
  const byResource = credits ? 0 - credited((type) => type === 'COMMITTED_USAGE_DISCOUNT') : cost - net;
  const bySpend = 0 - credited((type) => type === 'COMMITTED_USAGE_DISCOUNT_DOLLAR_BASE');
  const flexible = cells.focus ? cells.text('flexible') !== null : /cud/i.test(cells.text('flexible') ?? '');
  const unit = cells.focus ? String(cells.value('ConsumedUnit')).toLowerCase() : '';
  return {
    usd: net / rate,
    grossUsd: cost / rate,
    listUsd: (cells.number('list') ?? cost) / rate,
    committedUsd: byResource / rate,
    flexibleUsd: (flexible && byResource === 0 && bySpend === 0 ? cost : bySpend) / rate,
    units: (cells.number('units') ?? 0) / (SECONDS_PER_UNIT.get(unit) ?? 1),
  };
}

function invoiceMonthOf(cells: Cells): string | null {
  // A billing period starts at midnight Pacific time, which may be written in any zone.
  const start = cells.focus ? cells.time('month') : null;
  if (cells.focus) return start === null ? null : formatTime(start + DAY).slice(0, 7);
  const month = cells.text('month');
  if (month !== null && !/^\d{6}$/.test(month)) throw new InputError(`invoice.month: ${quote(month)} is not YYYYMM`);
  return month && `${month.slice(0, 4)}-${month.slice(4)}`;
}

/** The detailed export gives a row's project by number too. */
export function billedProjectNames(item: Item, { project }: ExportRow): ProjectNames[] {
  return projectNames(new Cells(item).value('project.number'), project);
}

/** A row of the detailed or the FOCUS export, as the export's query would give it. Null if that passes it over. */
export function decodeBillingRow(item: Item): ExportRow | null {
  const cells = new Cells(item);
  const startsAt = cells.required('start', cells.time('start'));
  const endsAt = cells.required('end', cells.time('end'));
  const amounts = amountsOf(cells);
  if (!SERVICE.test(cells.text('service')?.toLowerCase() ?? 'compute engine')) return null;
  if (cells.text('category')?.toLowerCase() === 'tax') return null;
  if (endsAt < startsAt || endsAt > startsAt + LONGEST_CHARGE) {
    throw new InputError(`${cells.column('end')}: expected a time from ${cells.column('start')} to a month after it`);
  }
  const sku = cells.required('sku', cells.text('sku'));
  const known = SKU.test(sku.toLowerCase());
  if (!known && amounts.flexibleUsd === 0) return null;

  const labels = [...(cells.list('labels') ?? cells.list('labels', 'Tags') ?? []), ...(cells.list('system') ?? [])];
  const text = (field: Field): string | null => (known ? cells.text(field) : null);
  const label = (wanted: string): string | null =>
    (known && tidy(labels.find(({ key }) => key === wanted)?.value ?? '')) || null;
  return {
    startsAt,
    endsAt,
    exportedAt: cells.time('exported'),
    invoiceMonth: invoiceMonthOf(cells),
    project: text('project'),
    region: text('region'),
    zone: text('zone'),
    resource: text('resource'),
    cluster: label('goog-k8s-cluster-name'),
    clusterLocation: label('goog-k8s-cluster-location'),
    pool: label('goog-k8s-node-pool-name'),
    machineType: label('compute.googleapis.com/machine_spec'),
    reservation: label('compute.googleapis.com/reservation_name'),
    unused: label('compute.googleapis.com/is_unused_reservation') === 'true',
    sku: known ? sku : '',
    ...amounts,
  };
}

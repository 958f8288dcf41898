import { InputError } from './errors.ts';
import { quote } from './words.ts';

/** A unit's spellings, in lower case without spaces, and what one of it is worth. The empty spelling is the default. */
export type Units = ReadonlyMap<string, number>;

const spelled = (worth: number, ...names: string[]): [string, number][] => names.map((name) => [name, worth]);

export const PERCENT: Units = new Map(spelled(1, '', '%', 'percent', 'pct'));
export const WATTS: Units = new Map([...spelled(1, '', 'w', 'watts'), ...spelled(1000, 'kw')]);
export const MONEY: Units = new Map(spelled(1, '', '$', 'usd'));
export const MEMORY: Units = new Map([
  ...spelled(2 ** 20, ''),
  ...spelled(1, 'b', 'byte', 'bytes'),
  ...['k', 'm', 'g', 't'].flatMap((prefix, index) => [
    ...spelled(1024 ** (index + 1), `${prefix}i`, `${prefix}ib`),
    ...spelled(1000 ** (index + 1), prefix, `${prefix}b`),
  ]),
]);

/** What nvidia-smi, spreadsheets and people write where there is no number. */
const NO_NUMBER =
  /^(|[-\u2013\u2014?]+|[+-]?inf(inity)?|nan|null|none|nil|n\/?a|unknown|err!|not supported|\[[a-z][^\]]*\]|#[\w/]+[!?]?)$/i;
const PLAIN = /^\d+(\.\d{1,2}|\.\d{4,})?$/;
const PLAIN_WITH_UNIT = /^(\d+(?:\.\d{1,2})?) ?([A-Za-z%]+)$/;
const WRITTEN = /^([+-]?)([\d.,' ]*\d\.?)(e[+-]?\d+)? *([a-z%$]*)$/;
const EITHER_WAY = /^[1-9]\d{0,2}[.,]\d{3}$/;

type Mark = '.' | ',';
const withMark: Record<Mark, RegExp> = {
  '.': /^(\d*|\d{1,3}([,' ]\d{2,3})*[,' ]\d{3})(\.\d*)?$/,
  ',': /^(\d*|\d{1,3}([.' ]\d{3})+)(,\d*)?$/,
};

/** Most cells are a few digits, which need neither a pattern nor `Number`. */
function wholeOf(cell: string): number | null {
  if (cell.length === 0 || cell.length > 15) return null;
  let whole = 0;
  for (let at = 0; at < cell.length; at++) {
    const digit = cell.charCodeAt(at) - 48;
    if (digit < 0 || digit > 9) return null;
    whole = whole * 10 + digit;
  }
  return whole;
}

/** Reads the numbers of one file. Those that show which decimal mark it uses settle the ones that do not. */
export class NumberReader {
  private readonly marks = new Set<Mark>();
  private readonly delimiter: string;

  constructor(delimiter: string) {
    this.delimiter = delimiter;
  }

  /**
   * NaN if the cell says that there is no number. Undefined if it can be read in two ways and `last` is false: the
   * caller then asks again once the whole file has been seen.
   */
  read(cell: string, units: Units, columnUnit: string, last: boolean): number | undefined {
    const whole = wholeOf(cell);
    if (whole !== null) return whole * (units.get(columnUnit) ?? 1);
    if (PLAIN.test(cell)) return this.plain(cell) * (units.get(columnUnit) ?? 1);
    const usual = PLAIN_WITH_UNIT.exec(cell);
    const each = usual && units.get((usual[2] as string).toLowerCase());
    if (each) return this.plain(usual[1] as string) * each;
    const text = cell
      .normalize('NFKC')
      .toLowerCase()
      .replace('\u2212', '-')
      .replaceAll('\u2019', "'")
      .replace(/^(-?)\$ ?(.+)/, '$1$2$$');
    if (NO_NUMBER.test(text)) return Number.NaN;
    const [, sign, digits = '', exponent = '', unit = ''] = WRITTEN.exec(text.slice(0, 80)) ?? [];
    const fitting = (['.', ','] as const).filter((mark) => digits && withMark[mark].test(digits));
    if (fitting.length === 0) throw new InputError(`${quote(cell)} is not a number`);
    const worth = units.get(unit || columnUnit);
    if (worth === undefined) throw new InputError(`${quote(cell)} has a unit that does not fit this column`);

    // A percentage has no thousands, and neither has a number with an exponent.
    const open = EITHER_WAY.test(digits) && units !== PERCENT && !exponent;
    const own = fitting.length === 1 ? fitting[0] : digits.includes(',') ? ',' : '.';
    const mark = open ? this.settledMark(cell, last) : own;
    if (!mark) return undefined;
    if (!open && /[.,]/.test(digits)) this.marks.add(mark);
    const plain = digits.replace(mark === '.' ? /[,' ]/g : /[.' ]/g, '').replace(',', '.');
    return Number(sign + plain + exponent) * worth;
  }

  private plain(digits: string): number {
    if (digits.includes('.')) this.marks.add('.');
    return Number(digits);
  }

  private settledMark(cell: string, last: boolean): Mark | undefined {
    if (!last) return undefined;
    const [mark, second] = this.marks;
    if (mark && !second) return mark;
    // Where the comma is the decimal mark, spreadsheets do not separate fields with it.
    if (!mark && this.delimiter === ',') return '.';
    throw new InputError(
      `${quote(cell)} can be read with a decimal mark or with a thousands separator; write it without separators`,
    );
  }
}

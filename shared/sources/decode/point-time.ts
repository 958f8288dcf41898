import { parseTime } from '../../../schemas/time.ts';

// Reading timestamps is the slowest part of decoding points. Most lie in an hour that was seen just before, so hours are
// remembered and only the minutes and seconds are read.

const USUAL_FORM = /^\d{4}-\d\d-\d\dT(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d{3,9})?Z$/;
const HOUR_LENGTH = 'YYYY-MM-DDTHH'.length;
const WHOLE_LENGTH = 'YYYY-MM-DDTHH:MM:SSZ'.length;
const ZERO = '0'.charCodeAt(0);

/** By hour of the day, since each series goes through the same few. */
const hours = Array.from({ length: 24 }, () => ({ dayKey: -1, start: null as number | null }));

const pairAt = (text: string, at: number): number => (text.charCodeAt(at) - ZERO) * 10 + text.charCodeAt(at + 1) - ZERO;

/** Gives what parseTime does. */
export function pointTime(text: unknown): number | null {
  if (typeof text !== 'string') return null;
  if (!USUAL_FORM.test(text)) return parseTime(text);
  const dayKey = (pairAt(text, 0) * 100 + pairAt(text, 2)) * 1e4 + pairAt(text, 5) * 100 + pairAt(text, 8);
  const hour = hours[pairAt(text, 11)] as (typeof hours)[number];
  if (dayKey !== hour.dayKey) {
    hour.dayKey = dayKey;
    hour.start = parseTime(`${text.slice(0, HOUR_LENGTH)}:00Z`);
  }
  if (hour.start === null) return null;
  const seconds = hour.start + pairAt(text, 14) * 60 + pairAt(text, 17);
  return text.length === WHOLE_LENGTH ? seconds : (seconds * 1000 + Number(text.slice(20, 23))) / 1000;
}

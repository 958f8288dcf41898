// A frozen exporter repeats its last readings. These pick out, from the indexes of a series' valid points in order of
// time, those that tell whether it has.
import { HOUR, MINUTE } from '../../schemas/time.ts';
import { floorHour } from '../core/time.ts';

type Points = Record<'times' | 'values', ArrayLike<number>>;

/** An exporter repeats its values between two collections, which are 30 s apart by default. */
export const SHORTEST_STANDSTILL = 10 * MINUTE;
/** A power sensor has steps, so a quiet board can give one reading several times in a row. */
const SHORTEST_STEADY_POWER = 30 * MINUTE;
const FEWEST_STEADY_POINTS = 6;

/** The points that repeat the one before them, in the runs of equal values that `counts`. */
function repeatsIn(
  { times, values }: Points,
  order: number[],
  counts: (seconds: number, points: number, value: number) => boolean,
): number[] {
  const still: number[] = [];
  for (let start = 0, end = 1; start < order.length; start = end++) {
    const first = order[start] as number;
    const value = values[first] as number;
    while (end < order.length && values[order[end] as number] === value) end++;
    if (end - start === 1) continue;
    const seconds = (times[order[end - 1] as number] as number) - (times[first] as number);
    if (!counts(seconds, end - start, value)) continue;
    for (let position = start + 1; position < end; position++) still.push(order[position] as number);
  }
  return still;
}

/** A board always draws power, so its energy counter never rests. */
export const counterStandstills = (points: Points, order: number[]): number[] =>
  repeatsIn(points, order, (seconds) => seconds >= SHORTEST_STANDSTILL);

/**
 * Power is measured in milliwatts, and flickers even on an idle board. Whole watts were rounded, which hides that. A short
 * read in which it never moves may be part of a longer standstill, and a later read can still give that time a state.
 */
export const powerStandstills = (points: Points, order: number[]): number[] =>
  repeatsIn(
    points,
    order,
    (seconds, count, watts) =>
      seconds >= (count === order.length ? SHORTEST_STANDSTILL : SHORTEST_STEADY_POWER) &&
      count >= FEWEST_STEADY_POINTS &&
      !Number.isInteger(watts),
  );

/** The first point of each clock hour that differs from the one before it. */
export function counterRises({ times, values }: Points, order: number[]): number[] {
  const rises: number[] = [];
  let nextHour = Number.NEGATIVE_INFINITY;
  for (let position = 1; position < order.length; position++) {
    const index = order[position] as number;
    const time = times[index] as number;
    if (time < nextHour || values[index] === values[order[position - 1] as number]) continue;
    rises.push(index);
    nextHour = floorHour(time) + HOUR;
  }
  return rises;
}

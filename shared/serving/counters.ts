import { MINUTE } from '../../schemas/time.ts';
import { maxOf } from '../core/lists.ts';
import { overlap, type Span } from '../core/time.ts';

/** A series' valid samples, oldest first. */
export interface Track {
  times: number[];
  values: number[];
  /** When the count began, for each sample, where the source says so. */
  starts: number[] | null;
  /** The median gap. */
  period: number;
}

/** By how much a counter rose in some time. */
export interface Rise extends Span {
  amount: number;
  /** When the amount began to be counted, where a restart makes that later than `from`. */
  since?: number;
}

const LONE_SAMPLE_PERIOD = MINUTE;
/** A count that began longer than this before its first sample cannot be placed in time. */
const RECENT_START = 15 * MINUTE;
/** A label's series may appear only with the first requests that it counts. */
const FIRST_FEW = 100;

export function trackOf(times: number[], values: number[], starts: number[] | null): Track {
  const isValid = (value: number): boolean => value >= 0 && Number.isFinite(value);
  const at = (list: number[], index: number): number => list[index] as number;
  let track = { times, values, starts };
  if (!values.every(isValid) || times.some((time, index) => index > 0 && time <= at(times, index - 1))) {
    const order = [...times.keys()]
      .filter((index) => isValid(at(values, index)))
      .sort((a, b) => at(times, a) - at(times, b))
      .filter((index, place, all) => place === 0 || times[index] !== times[at(all, place - 1)]);
    const pick = (list: number[]): number[] => order.map((index) => at(list, index));
    track = { times: pick(times), values: pick(values), starts: starts && pick(starts) };
  }
  const gaps = new Float64Array(Math.max(0, track.times.length - 1));
  for (let index = 0; index < gaps.length; index++) gaps[index] = at(track.times, index + 1) - at(track.times, index);
  return { ...track, period: gaps.sort()[(gaps.length - 1) >> 1] ?? LONE_SAMPLE_PERIOD };
}

function stepsOf({ times, values, starts }: Track): Rise[] {
  const rises: Rise[] = [];
  const restarts: [Rise, start: number | undefined][] = [];
  const unbroken = { amount: 0, seconds: 0 };
  for (let index = 1; index < times.length; index++) {
    const value = values[index] as number;
    const step = value - (values[index - 1] as number);
    // A histogram's sum is its mean times its count, which can fall by a rounding error.
    const restarted =
      step < -1e-9 * value || (starts !== null && (starts[index] as number) >= (times[index - 1] as number));
    const rise = {
      from: times[index - 1] as number,
      to: times[index] as number,
      amount: restarted ? value : Math.max(0, step),
    };
    rises.push(rise);
    if (restarted) restarts.push([rise, starts?.[index]]);
    else {
      unbroken.amount += rise.amount;
      unbroken.seconds += rise.to - rise.from;
    }
  }
  // Where the source does not say when the count began again, it is taken to have risen at its usual rate.
  for (const [rise, start] of restarts) {
    const seconds = unbroken.amount > 0 ? (rise.amount * unbroken.seconds) / unbroken.amount : 0;
    rise.since = Math.max(rise.from, start || rise.to - seconds);
  }
  return rises;
}

/** What a series' first sample adds. It may hold days of work from before anything scraped it, which is left out. */
function openingOf(track: Track, steps: Rise[], others: Track[], podSeenAt: number): Rise[] {
  const [to = 0] = track.times;
  const [value = 0] = track.values;
  const start = track.starts?.[0];
  if (start !== undefined) return start < to && to - start <= RECENT_START ? [{ from: start, to, amount: value }] : [];
  const earlier = others.filter(({ times }) => (times[0] as number) < to);
  if (earlier.some(({ times }) => (times.at(-1) as number) >= to)) return [];
  // The same counter goes on under another name or job.
  const [before] = earlier.toSorted((a, b) => (b.times.at(-1) as number) - (a.times.at(-1) as number));
  const last = before?.starts === null ? (before.values.at(-1) as number) : null;
  if (before && last !== null)
    return [{ from: before.times.at(-1) as number, to, amount: value >= last ? value - last : value }];
  const usual = 2 * (maxOf(steps.slice(0, 10), ({ amount }) => amount) ?? 0);
  const isNew = value <= Math.max(usual, podSeenAt < to - track.period ? FIRST_FEW : 0);
  return isNew && value > 0 ? [{ from: to - track.period, to, amount: value }] : [];
}

/** The rises of one counter, in order, from all the series that scraped it. No time is counted twice. */
export function risesOf(tracks: Track[], podSeenAt: number): Rise[] {
  const all = tracks.flatMap((track) => {
    const steps = stepsOf(track);
    return openingOf(track, steps, tracks, podSeenAt).concat(steps);
  });
  if (tracks.length === 1) return all;
  const rises: Rise[] = [];
  const covered: Span[] = [];
  for (const rise of all.sort((a, b) => a.to - b.to || b.from - a.from)) {
    const length = rise.to - rise.from;
    let [from, fresh] = [rise.from, length];
    for (let last = covered.at(-1); last && last.to >= rise.from; last = covered.at(-1)) {
      fresh -= overlap(last, rise);
      from = Math.min(from, last.from);
      covered.pop();
    }
    covered.push({ from, to: rise.to });
    if (fresh > 0) rises.push({ ...rise, from: rise.to - fresh, to: rise.to, amount: (rise.amount * fresh) / length });
  }
  return rises;
}

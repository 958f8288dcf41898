import { type MetricSample, PERCENT_SIGNALS, type SeriesIdentity, type Signal } from '../../schemas/samples/metric.ts';
import { HOUR, MINUTE } from '../../schemas/time.ts';
import { floorHour } from '../core/time.ts';
import { encodeMinutes, FIVES_PER_HOUR, noMinutes } from './minutes.ts';
import { encodeProfile } from './profile.ts';
import { counterRises, counterStandstills, powerStandstills } from './standstills.ts';

/** A series' points, in any order. Values are in the signal's unit: percent, bytes or watts. */
export interface Points {
  times: ArrayLike<number>;
  values: ArrayLike<number>;
  /** For aligned points, the length of their period; `times` are then the periods' starts. */
  period?: number;
}

export interface Folded {
  rows: MetricSample[];
  /** Points that were not numbers, were sentinels or were out of range. */
  dropped: number;
}

const LONE_SAMPLE_PERIOD = 60;
// DCGM's blank markers, from 2147483632 up, are far over these bounds in every unit.
const MOST_BYTES = 2 ** 41;
const MOST_WATTS = 5000;
const MOST_MILLIJOULES = 2 ** 47 - 1;

const isPercent = (signal: Signal): boolean => (PERCENT_SIGNALS as readonly Signal[]).includes(signal);
const BOUNDS: Partial<Record<Signal, number>> = { power: MOST_WATTS, energy: MOST_MILLIJOULES };
const upperBound = (signal: Signal): number => (isPercent(signal) ? 100 : (BOUNDS[signal] ?? MOST_BYTES));

/** Indexes of the points by time. Of points at one time only the highest valid one is kept. */
function inOrder({ times, values }: Points, valid: (value: number) => boolean): number[] {
  const order = new Array<number>(times.length);
  let rising = true;
  let falling = true;
  for (let index = 0; index < times.length; index++) {
    order[index] = index;
    if (index === 0) continue;
    const step = (times[index] as number) - (times[index - 1] as number);
    if (!(step > 0)) rising = false;
    if (!(step < 0)) falling = false;
  }
  if (rising) return order;
  if (falling) return order.reverse();
  const rank = (index: number): number => (valid(values[index] as number) ? (values[index] as number) : -1);
  return order
    .sort((a, b) => (times[a] as number) - (times[b] as number) || rank(b) - rank(a))
    .filter((index, position) => position === 0 || times[index] !== times[order[position - 1] as number]);
}

function medianGap(times: ArrayLike<number>, order: number[]): number {
  if (order.length < 2) return LONE_SAMPLE_PERIOD;
  const gapAt = (index: number): number =>
    (times[order[index + 1] as number] as number) - (times[order[index] as number] as number);
  const count = order.length - 1;
  let median = gapAt(0);
  let even = 1;
  while (even < count && gapAt(even) === median) even++;
  if (even < count) {
    const gaps = new Float64Array(count);
    for (let index = 0; index < count; index++) gaps[index] = gapAt(index);
    median = gaps.sort()[(count - 1) >> 1] as number;
  }
  // The lower median, to the millisecond: when in doubt, count less time as sampled.
  return Math.round(median * 1000) / 1000;
}

/** Gathers a series' samples, in order, and gives a row as each clock hour ends. */
class HourFold {
  readonly rows: MetricSample[] = [];
  private readonly identity: SeriesIdentity;
  private readonly period: number;
  /** The period in whole minutes. */
  private readonly length: number;
  private hour = Number.NaN;
  private samples = 0;
  private total = 0;
  private peak = 0;
  private low = Number.POSITIVE_INFINITY;
  private readonly minutes = noMinutes();
  private readonly counts = noMinutes();
  private readonly sums = noMinutes();
  private readonly peaks = noMinutes();

  constructor(identity: SeriesIdentity, period: number) {
    this.identity = identity;
    this.period = period;
    this.length = Math.max(1, Math.round(period / MINUTE));
  }

  /** A sample stands for the period that it falls in, counted from the start of its hour. */
  add(time: number, value: number): void {
    if (!(time >= this.hour && time < this.hour + HOUR)) {
      this.endHour();
      this.hour = floorHour(time);
    }
    this.samples++;
    this.total += value;
    if (value > this.peak) this.peak = value;
    if (value < this.low) this.low = value;
    const { length } = this;
    const first = Math.min((((time - this.hour) / (length * MINUTE)) | 0) * length, HOUR / MINUTE - length);
    for (let minute = first; minute < first + length; minute++) {
      const five = (minute / 5) | 0;
      (this.minutes[five] as number) |= 1 << (minute % 5);
      (this.counts[five] as number)++;
      (this.sums[five] as number) += value;
      if (value > (this.peaks[five] as number)) this.peaks[five] = value;
    }
  }

  endHour(): void {
    if (this.samples === 0) return;
    this.rows.push(this.row());
    this.samples = 0;
    this.total = 0;
    this.peak = 0;
    this.low = Number.POSITIVE_INFINITY;
    for (let five = 0; five < FIVES_PER_HOUR; five++) {
      this.minutes[five] = 0;
      this.counts[five] = 0;
      this.sums[five] = 0;
      this.peaks[five] = 0;
    }
  }

  /** Spreading the identity would take as long as folding the hour's samples. */
  private row(): MetricSample {
    const { identity, samples } = this;
    return {
      hour: this.hour,
      samples,
      seconds: Math.min(HOUR, samples * this.period),
      total: this.total,
      peak: this.peak,
      low: this.low,
      minutes: encodeMinutes(this.minutes),
      profile: isPercent(identity.signal) ? this.profile() : null,
      memoryPeak: null,
      memoryLow: null,
      memoryTotal: null,
      source: identity.source,
      signal: identity.signal,
      node: identity.node,
      exporter: identity.exporter,
      device: identity.device,
      migInstance: identity.migInstance,
      migProfile: identity.migProfile,
      model: identity.model,
      namespace: identity.namespace,
      pod: identity.pod,
      workloadKind: identity.workloadKind,
      workload: identity.workload,
      pool: identity.pool,
      machineType: identity.machineType,
      consumption: identity.consumption,
    };
  }

  private profile(): string {
    const means: (number | null)[] = [];
    const peaks: (number | null)[] = [];
    for (let five = 0; five < FIVES_PER_HOUR; five++) {
      const count = this.counts[five];
      means.push(count ? (this.sums[five] as number) / count : null);
      peaks.push(count ? (this.peaks[five] as number) : null);
    }
    return encodeProfile({ means, peaks });
  }
}

/**
 * Folds a series to a row for each clock hour. A valid sample covers one period of the series, which is its median
 * gap. Invalid samples are dropped, never clamped.
 */
export function foldSeries(identity: SeriesIdentity, points: Points): Folded {
  const most = upperBound(identity.signal);
  const valid = (value: number): boolean => value >= 0 && value <= most;
  const order = inOrder(points, valid);
  const period = Math.min(HOUR, points.period ?? medianGap(points.times, order));
  // An aligned period of several hours counts once in each of them.
  const repeats = Math.max(1, Math.floor((points.period ?? 0) / HOUR));
  let dropped = 0;

  function rowsOf(what: SeriesIdentity, indexes: number[]): MetricSample[] {
    const fold = new HourFold(what, period);
    for (let position = 0; position < indexes.length; position++) {
      const index = indexes[position] as number;
      const value = points.values[index] as number;
      const start = points.times[index] as number;
      if (!valid(value) || !Number.isFinite(start)) {
        dropped++;
        continue;
      }
      for (let repeat = 0; repeat < repeats; repeat++) fold.add(start + repeat * HOUR, value);
    }
    fold.endHour();
    return fold.rows;
  }
  const validOnly = (): number[] => order.filter((index) => valid(points.values[index] as number));

  if (identity.signal === 'energy') {
    const counted = validOnly();
    const rises = rowsOf({ ...identity, signal: 'energy_rise' }, counterRises(points, counted));
    return { rows: rowsOf(identity, counterStandstills(points, counted)).concat(rises), dropped };
  }
  const rows = rowsOf(identity, order);
  if (identity.signal === 'power' && identity.source === 'dcgm') {
    const steady = powerStandstills(points, dropped > 0 ? validOnly() : order);
    if (steady.length > 0) rows.push(...rowsOf({ ...identity, signal: 'steady_power' }, steady));
  }
  return { rows, dropped };
}

import type { Thresholds } from '../../schemas/settings/index.ts';
import type { LedgerEntry } from '../../schemas/tables/ledger.ts';
import { MINUTE } from '../../schemas/time.ts';
import { maxOf, minOf } from '../core/lists.ts';
import type { Span } from '../core/time.ts';
import {
  contains,
  countBits,
  countMinutes,
  FIVE_MINUTES,
  intersect,
  type Minutes,
  same,
  secondsWithin,
  unite,
} from './minutes.ts';
import { decodeProfile, encodeProfile, exceeds, type Profile, peakAt } from './profile.ts';
import type { Series } from './series.ts';
import type { Unit } from './units.ts';

/** What a unit did in some minutes of an hour, by all its signals together. */
export interface Activity {
  hour: number;
  minutes: Minutes;
  /** The seconds that samples cover, for each second of those minutes. */
  density: number;
  measure: 'duty' | 'tensorcore';
  mean: number;
  peak: number;
  lastWorkAt: number | null;
  profile: string;
}

/** An idle board with a model loaded draws up to about half of its limit. Over this part, a reading of 0 is not believed. */
const WORKING_POWER = 0.65;

/** The part of a series that lies in the minutes of interest. */
interface Excerpt {
  series: Series;
  minutes: Minutes;
  whole: boolean;
  peak: number;
}

function excerpt(series: Series, within: Minutes): Excerpt | null {
  const { profile } = series.sample;
  if (profile === null) return null;
  if (contains(within, series.minutes))
    return { series, minutes: series.minutes, whole: true, peak: series.sample.peak };
  const minutes = intersect(series.minutes, within);
  const peak = maxOf(minutes.keys(), (five) => (minutes[five] ? (peakAt(profile, five) ?? 0) : null));
  return peak === null ? null : { series, minutes, whole: false, peak };
}

const isMeasure = ({ series }: Excerpt): boolean => ['duty', 'engine', 'tensorcore'].includes(series.sample.signal);

/** In each five minutes, the series that shows most work counts. That also reduces duplicates to one. */
function combine(excerpts: Excerpt[], minutes: Minutes): { mean: number; profile: string } {
  const meanOf = ({ series: { sample } }: Excerpt): number => sample.total / sample.samples;
  const alike = excerpts.length === 1 || excerpts.every(isMeasure);
  if (alike && excerpts.every((one) => one.whole && same(one.minutes, minutes))) {
    const top = excerpts.reduce((best, one) => (meanOf(one) > meanOf(best) ? one : best));
    return { mean: meanOf(top), profile: top.series.sample.profile ?? '' };
  }
  const profiles = excerpts.map((one) => ({ minutes: one.minutes, ...decodeProfile(one.series.sample.profile ?? '') }));
  const combined: Profile = { means: [], peaks: [] };
  let total = 0;
  minutes.forEach((bits, five) => {
    const present = profiles
      .filter((one) => one.minutes[five])
      .sort((a, b) => (b.means[five] ?? 0) - (a.means[five] ?? 0));
    let counted = 0;
    let work = 0;
    for (const one of present) {
      work += (one.means[five] ?? 0) * countBits((one.minutes[five] ?? 0) & ~counted);
      counted |= one.minutes[five] ?? 0;
    }
    total += work;
    combined.means.push(bits ? work / countBits(bits) : null);
    combined.peaks.push(maxOf(present, (one) => one.peaks[five] ?? null));
  });
  return { mean: total / countMinutes(minutes), profile: encodeProfile(combined) };
}

/** The signals that say how much a unit worked. */
function countedOf(unit: Unit, excerpts: Excerpt[], working: Excerpt[]): Excerpt[] {
  const signalOf = ({ series }: Excerpt): string => series.sample.signal;
  const proper = (one: Excerpt): boolean => [unit.mig ? 'engine' : 'duty', 'tensorcore'].includes(signalOf(one));
  // The other signals stick at exactly 0, so a reading of 0 from them shows no idleness.
  const standsIn = (one: Excerpt): boolean =>
    signalOf(one) === 'engine' && one.series.sample.peak > 0 && !excerpts.some(proper);
  const measures = excerpts.filter((one) => proper(one) || standsIn(one) || (isMeasure(one) && working.includes(one)));
  const others = working.filter((one) => !isMeasure(one));
  const atWork = measures.filter((one) => working.includes(one));
  if (atWork.length === 0) return [...measures, ...others];
  // A TPU's memory bandwidth is not on the scale of its measure.
  if (unit.tpu) return measures;
  const profileOf = ({ series }: Excerpt): string => series.sample.profile ?? '';
  return [...measures, ...others.filter((one) => atWork.every((other) => exceeds(profileOf(one), profileOf(other))))];
}

function endOfWork(working: Excerpt, idle: number): number {
  const profile = working.series.sample.profile ?? '';
  const five = working.minutes.findLastIndex((bits, index) => bits && (peakAt(profile, index) ?? 0) >= idle);
  return five < 0 ? working.series.span.to : working.series.sample.hour + (five + 1) * FIVE_MINUTES;
}

const drawsPower = ({ watts }: Unit, series: Series[]): boolean =>
  watts !== null &&
  series.some(({ sample }) => sample.signal === 'power' && sample.total / sample.samples >= watts * WORKING_POWER);

/** The highest reading of any signal of work in some minutes; null if there is none. */
export const peakWithin = (series: Series[], within: Minutes): number | null =>
  maxOf(series, (one) => excerpt(one, within)?.peak ?? null);

/** Null if no valid sample covers any of the minutes that `within` gives for each series. */
export function activityOf(
  unit: Unit,
  series: Series[],
  within: (one: Series) => Minutes,
  idle: number,
): Activity | null {
  const excerpts = series.map((one) => excerpt(one, within(one))).filter((one) => one !== null);
  const works = ({ peak }: Excerpt): boolean => peak >= idle;
  const working = excerpts.filter(works);
  if (working.length === 0 && drawsPower(unit, series)) return null;

  const counted = countedOf(unit, excerpts, working);
  const [first] = counted;
  if (!first) return null;

  const minutes = counted.reduce((all, one) => (same(all, one.minutes) ? all : unite(all, one.minutes)), first.minutes);
  const signals = (working.length > 0 ? counted.filter(works) : counted).map((one) => one.series.sample.signal);
  const { mean, profile } = combine(counted, minutes);
  return {
    hour: first.series.sample.hour,
    minutes,
    density: maxOf(counted, ({ series: one }) => one.sample.seconds / (countMinutes(one.minutes) * MINUTE)) ?? 0,
    measure: signals.includes('tensorcore') && !signals.includes('duty') ? 'tensorcore' : 'duty',
    mean,
    profile,
    peak: maxOf(excerpts, ({ peak }) => peak) ?? 0,
    lastWorkAt: maxOf(working, (one) => endOfWork(one, idle)),
  };
}

/** The part of a span, from 0 to 1, that samples cover. */
export const sampledPart = ({ hour, minutes, density }: Activity, span: Span): number =>
  Math.min(1, (secondsWithin(hour, minutes, span) * density) / (span.to - span.from));

export function stateOf({ peak, mean, measure }: Activity, thresholds: Thresholds): 'idle' | 'underused' | 'busy' {
  if (peak < thresholds.idle) return 'idle';
  return mean >= (measure === 'tensorcore' ? thresholds.tensorcoreBusy : thresholds.busy) ? 'busy' : 'underused';
}

export type Memory = Pick<LedgerEntry, 'memoryPeak' | 'memoryLow' | 'memoryTotal'>;

export function memoryOf(series: Series[]): Memory {
  const memoryPeak = maxOf(series, ({ sample }) => (sample.signal === 'memory_used' ? sample.peak : sample.memoryPeak));
  const memoryLow = minOf(series, ({ sample }) => (sample.signal === 'memory_used' ? sample.low : sample.memoryLow));
  const free = maxOf(series, ({ sample }) => (sample.signal === 'memory_free' ? sample.peak : null));
  const total = maxOf(series, ({ sample }) => (sample.signal === 'memory_total' ? sample.peak : sample.memoryTotal));
  const memoryTotal = total ?? (free === null || memoryLow === null ? null : free + memoryLow);
  return { memoryPeak, memoryLow, memoryTotal };
}

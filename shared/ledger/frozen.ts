import type { Stored } from '../../schemas/samples/index.ts';
import { groupBy, keyOf, maxOf, sum, unique } from '../core/lists.ts';
import { hull } from '../core/spans.ts';
import { overlap } from '../core/time.ts';
import type { ClusterHistory } from './history.ts';
import { countBits, countMinutes, encodeMinutes, type Minutes, spanOf, unite } from './minutes.ts';
import { decodeProfile, encodeProfile, peakAt } from './profile.ts';
import { isDcgm, type Series } from './series.ts';
import { SHORTEST_STANDSTILL } from './standstills.ts';

const isStill = ({ sample }: Series): boolean => sample.signal === 'energy' || sample.signal === 'steady_power';
const moves = ({ sample }: Series): boolean =>
  sample.low !== sample.peak || sample.memoryLow !== sample.memoryPeak || sample.signal === 'energy_rise';
const readingKey = ({ sample }: Series): string => keyOf(sample.source, sample.exporter, sample.device, sample.hour);

/** Its peaks in the five minutes that lie wholly in the given ones. */
function peaksIn({ sample: { profile }, minutes }: Series, within: Minutes): number[] {
  if (profile === null) return [];
  return minutes.flatMap((bits, five) => (bits && !(bits & ~(within[five] ?? 0)) ? (peakAt(profile, five) ?? []) : []));
}

/** A frozen exporter repeats every value. If the load moves, or shows beside a counter that never began, only the counter is broken. */
function showsLife(readings: Series[], counters: Series[], still: Minutes, idle: number): boolean {
  const neverCounted = counters.every(({ sample }) => sample.peak === 0);
  return readings.some((one) => {
    const peaks = unique(peaksIn(one, still));
    return peaks.some((peak) => peak >= idle) && (neverCounted || peaks.length > 1);
  });
}

/** What is left of a series outside some minutes; null if nothing is. */
function outside(one: Series, still: Minutes): Series | null {
  const { sample } = one;
  const minutes = one.minutes.map((bits, five) => bits & ~(still[five] ?? 0));
  const span = spanOf(sample.hour, minutes);
  if (!span) return null;
  const part = countMinutes(minutes) / countMinutes(one.minutes);
  if (part === 1 || sample.profile === null) return one;
  const kept = (values: (number | null)[]): (number | null)[] =>
    values.map((value, five) => (minutes[five] ? value : null));
  const whole = decodeProfile(sample.profile);
  const [means, peaks] = [kept(whole.means), kept(whole.peaks)];
  const mean = sum(minutes.keys(), (five) => (means[five] ?? 0) * countBits(minutes[five])) / countMinutes(minutes);
  const samples = Math.max(1, Math.round(sample.samples * part));
  const left = {
    samples,
    seconds: sample.seconds * part,
    total: mean * samples,
    peak: maxOf(peaks, (peak) => peak) ?? 0,
    minutes: encodeMinutes(minutes),
    profile: encodeProfile({ means, peaks }),
  };
  return { ...one, minutes, span, sample: { ...sample, ...left } };
}

/** Without its values. The device was there all the same, and so was its holder. */
const presenceOf = (one: Series): Series => ({ ...one, sample: { ...one.sample, signal: 'energy', profile: null } });

/** The rows that show when one device's readings of an hour stood still. Power stands in for a missing energy counter. */
function standstillsOf(readings: Series[]): Series[] {
  const counters = readings.filter(({ sample }) => sample.signal === 'energy');
  if (counters.length > 0 || readings.some(({ sample }) => sample.signal === 'energy_rise')) return counters;
  const moving = readings.filter((one) => !isStill(one) && moves(one));
  const onlyPowerIsStuck = moving.length > 0 && moving.every(({ sample }) => sample.signal !== 'power');
  return onlyPowerIsStuck ? [] : readings.filter(isStill);
}

/** Takes out what an exporter said of a device while it was frozen. Other sources still count. */
export function withoutFrozen(series: Series[], idle: number): Series[] {
  if (!series.some(isStill)) return series;
  return [...groupBy(series, readingKey).values()].flatMap((readings) => {
    const counters = standstillsOf(readings);
    if (counters.length === 0) return readings;
    const still = counters.map(({ minutes }) => minutes).reduce(unite);
    if (showsLife(readings, counters, still, idle)) return readings;
    return readings.flatMap((one): Series[] => {
      const left = isStill(one) ? one : outside(one, still);
      if (left === one) return [one];
      return left ? [presenceOf(one), left] : [presenceOf(one)];
    });
  });
}

/** Whether a node's series of one hour are all that a frozen exporter would give: none moves, and none is GKE's own. */
export const areUnchanging = (series: Series[]): boolean =>
  series.every((one) => !moves(one) && (one.sample.source === 'dcgm' || one.sample.source === 'csv'));

/** Whether a node's readings of one hour never move, and leave out a Pod that held a GPU meanwhile. */
function missesPod(readings: [Series, ...Series[]], holders: Stored<'pod'>[], series: Series[]): boolean {
  if (readings.some(({ sample }) => sample.samples < 2 || sample.low !== sample.peak)) return false;
  const span = hull(readings.map((one) => one.span));
  const read = new Set(readings.map(({ sample }) => sample.device));
  // A live scan does not ask DCGM about the GPUs that GKE's own series show hard at work.
  const unasked = series.filter(
    ({ sample }) =>
      sample.source === 'container' && sample.hour === readings[0].sample.hour && !read.has(sample.device),
  );
  return holders.some(
    ({ name, startedAt, seenAt }) =>
      overlap(span, { from: startedAt ?? seenAt, to: seenAt }) >= SHORTEST_STANDSTILL &&
      ![...readings, ...unasked].some(({ sample }) => sample.pod === name),
  );
}

/**
 * Takes out the hours of an exporter that has fallen behind Kubernetes, which tells of a frozen one that has no energy
 * counter. Only where the pool's exporters do name Pods, and on whole GPUs, is a name that is missing a sign.
 */
export function withoutOutdated({ nodes, pods }: ClusterHistory, byNode: Map<string, Series[]>): Map<string, Series[]> {
  const namesPods = (one: Series): boolean => isDcgm(one) && one.holder !== null;
  const pools = new Set(nodes.flatMap(({ name, pool }) => (byNode.get(name)?.some(namesPods) ? [pool] : [])));
  const running = pods.filter(({ phase, requests }) => phase === 'Running' && Object.keys(requests).length > 0);
  const holders = groupBy(running, ({ node }) => node);
  const checked = new Map(byNode);
  for (const { name, pool, sharing } of nodes) {
    const [series, own] = [byNode.get(name), holders.get(name)];
    if (!series || !own || sharing !== 'none' || !pools.has(pool)) continue;
    const hours = [...groupBy(series.filter(isDcgm), ({ sample }) => sample.hour).values()];
    const outdated = new Set(hours.filter((readings) => missesPod(readings, own, series)).flat());
    if (outdated.size > 0)
      checked.set(
        name,
        series.map((one) => (outdated.has(one) ? presenceOf(one) : one)),
      );
  }
  return checked;
}

import type { Fives, ServingCounts, ServingSample } from '../../schemas/samples/serving.ts';
import { HOUR, MINUTE } from '../../schemas/time.ts';
import { groupBy, keyOf, maxOf, minOf, round, sum } from '../core/lists.ts';
import type { Place } from '../core/scope.ts';
import { floorHour, floorTo, overlap, type Span } from '../core/time.ts';
import { FIVE_MINUTES, FIVES_PER_HOUR } from '../ledger/minutes.ts';
import { type Rise, risesOf, type Track, trackOf } from './counters.ts';
import { type Gauge, isGauge, MODEL_SERVERS, type Quantity } from './servers.ts';

/** A model server's series, or the part of it that one page holds. Points are in any order. */
export interface ServingSeries extends Pick<ServingSample, 'server' | 'namespace' | 'pod' | 'model'> {
  /** The same for every piece of one series, and different for two scrapers. */
  key: string;
  place: Partial<Place>;
  quantity: Quantity;
  /** Series of one quantity add up if this differs, and are copies if it does not. */
  part: string;
  times: number[];
  values: number[];
  starts: number[] | null;
}

/** Values by the start of their five minutes. */
type ByFive = Map<number, number>;

/** A rise over a longer time says little about any five minutes of it. */
const LONGEST_STEP = 15 * MINUTE;

/** A sample stands for its period, as a device's does. */
function gaugeFives({ times, values, period }: Track, mean: boolean): ByFive {
  const length = Math.min(HOUR, Math.max(1, Math.round(period / FIVE_MINUTES)) * FIVE_MINUTES);
  const fives: ByFive = new Map();
  for (let index = 0; index < times.length; ) {
    const start = floorTo(times[index] as number, length);
    const first = index;
    let [total, peak] = [0, 0];
    for (; (times[index] ?? Number.POSITIVE_INFINITY) < start + length; index++) {
      total += values[index] as number;
      peak = Math.max(peak, values[index] as number);
    }
    for (let five = start; five < start + length; five += FIVE_MINUTES)
      fives.set(five, mean ? total / (index - first) : peak);
  }
  return fives;
}

function rateFives(rises: Rise[]): ByFive {
  const sums = new Map<number, { amount: number; seconds: number }>();
  for (const rise of rises) {
    const length = rise.to - rise.from;
    for (let from = floorTo(rise.from, FIVE_MINUTES); from < rise.to && length <= LONGEST_STEP; from += FIVE_MINUTES) {
      const seconds = overlap(rise, { from, to: from + FIVE_MINUTES });
      const five = sums.get(from) ?? { amount: 0, seconds: 0 };
      five.amount += (rise.amount * seconds) / length;
      five.seconds += seconds;
      sums.set(from, five);
    }
  }
  const covered = [...sums].filter(([, { seconds }]) => seconds >= FIVE_MINUTES / 2);
  return new Map(covered.map(([five, { amount, seconds }]) => [five, amount / seconds]));
}

function combine(all: ByFive[], join: (a: number, b: number) => number): ByFive {
  const [combined = new Map(), ...rest] = all;
  for (const fives of rest) {
    for (const [five, value] of fives) combined.set(five, combined.has(five) ? join(combined.get(five), value) : value);
  }
  return combined;
}

const add = (a: number, b: number): number => a + b;

/** The part of each hour in which a series reported. A counter also speaks for its gaps within the hour, and for short ones. */
function noteSpans({ times, period }: Track, spans: Map<number, Span>): void {
  for (let index = 0; index < times.length; ) {
    const first = times[index] as number;
    const hour = floorHour(first);
    const from = index > 0 ? hour : Math.max(hour, first - period / 2);
    while ((times[index] ?? Number.POSITIVE_INFINITY) < hour + HOUR) index++;
    const last = times[index - 1] as number;
    const goesOn = (times[index] ?? Number.POSITIVE_INFINITY) - last <= LONGEST_STEP;
    const to = goesOn || last + period >= hour + HOUR ? hour + HOUR : last + period / 2;
    const known = spans.get(hour) ?? { from, to };
    spans.set(hour, { from: Math.min(from, known.from), to: Math.max(to, known.to) });
  }
}

/** The time of a long rise that lies in no hour's reported part. */
function gapOf({ from, since = from, to }: Rise, spans: Map<number, Span>): number {
  if (to - from <= LONGEST_STEP) return 0;
  const counted = { from: Math.max(from, since), to };
  return to - counted.from - sum(spans.values(), (reported) => overlap(reported, counted));
}

function foldModel(all: [ServingSeries, ...ServingSeries[]], span: Span): ServingSample[] {
  const [{ server, namespace, pod, model }] = all;
  const tracks = [...groupBy(all, ({ key }) => key).values()].flatMap((pieces) => {
    const [{ quantity, part, starts }] = pieces;
    const joined = (of: (piece: ServingSeries) => number[]): number[] => ([] as number[]).concat(...pieces.map(of));
    const track = trackOf(
      joined(({ times }) => times),
      joined(({ values }) => values),
      starts && joined((piece) => piece.starts ?? piece.times.map(() => 0)),
    );
    return track.times.length > 0 ? { ...track, quantity, part } : [];
  });
  const seenAt = minOf(tracks, ({ times }) => times[0] ?? null) ?? 0;
  const counting = tracks.filter(({ quantity }) => !isGauge(quantity));
  const spans = new Map<number, Span>();
  for (const track of counting.length > 0 ? counting : tracks) noteSpans(track, spans);

  const rows = new Map<number, ServingSample>();
  for (const [hour, { from: startsAt, to }] of spans) {
    if (hour < floorHour(span.from) || startsAt >= span.to) continue;
    const counts = { requests: null, inputTokens: null, outputTokens: null, prefillSeconds: null, decodeSeconds: null };
    const endsAt = Math.min(to, span.to);
    rows.set(hour, {
      hour,
      startsAt,
      endsAt,
      server,
      namespace,
      pod,
      model,
      lastWorkAt: null,
      gapSeconds: null,
      fives: {},
      ...counts,
    });
  }
  function setFives(name: keyof ServingSample['fives'], values: ByFive): void {
    for (const row of values.size > 0 ? rows.values() : []) {
      row.fives[name] = Array.from({ length: FIVES_PER_HOUR }, (_, five): Fives[number] => {
        const from = row.hour + five * FIVE_MINUTES;
        const value = from < span.to ? values.get(from) : undefined;
        return value === undefined ? null : round(value, 4);
      });
    }
  }
  function addGauge(gauge: Gauge, parts: Track[][]): void {
    const isShare = gauge === 'cache' || (gauge === 'running' && MODEL_SERVERS[server].countsSlots);
    const each = parts.map((copies) =>
      combine(
        copies.map((track) => gaugeFives(track, gauge === 'waiting')),
        Math.max,
      ),
    );
    setFives(gauge, combine(each, isShare ? Math.max : add));
  }
  /** A rise belongs to the hour of the sample that shows it, so that it is counted once however the hours are read. */
  function addCounter(counter: keyof ServingCounts, rises: Rise[]): void {
    for (const { to, amount } of rises) {
      const row = to <= span.to ? rows.get(floorHour(to)) : undefined;
      if (!row) continue;
      row[counter] = (row[counter] ?? 0) + amount;
      if (amount > 0) row.lastWorkAt = maxOf([row.lastWorkAt, to], (time) => time);
    }
  }

  /** Counters can differ on when a restart was, and the one that rose most says it best. */
  const largest = new Map<ServingSample, number>();
  function noteGaps(rises: Rise[]): void {
    for (const rise of rises) {
      const seconds = rise.to <= span.to ? gapOf(rise, spans) : 0;
      const row = seconds > 0 && rows.get(floorHour(rise.to));
      if (!row || rise.amount <= (largest.get(row) ?? -1)) continue;
      largest.set(row, rise.amount);
      row.gapSeconds = round(seconds, 3);
    }
  }

  const rates: ByFive[] = [];
  for (const [quantity, own] of groupBy(tracks, (track) => track.quantity)) {
    const parts = [...groupBy(own, ({ part }) => part).values()];
    if (isGauge(quantity)) addGauge(quantity, parts);
    else {
      for (const rises of parts.map((copies) => risesOf(copies, seenAt))) {
        addCounter(quantity, rises);
        noteGaps(rises);
        if (quantity === 'inputTokens' || quantity === 'outputTokens') rates.push(rateFives(rises));
      }
    }
  }
  setFives('tokenRate', combine(rates, add));
  return [...rows.values()];
}

/** Folds series to a row for each Pod, model and clock hour of a span. Samples before it give the counters their start. */
export const foldServing = (series: ServingSeries[], span: Span): ServingSample[] =>
  [...groupBy(series, ({ namespace, pod, server, model }) => keyOf(namespace, pod, server, model)).values()].flatMap(
    (own) => foldModel(own, span),
  );

import type { MetricSample } from '../../../schemas/samples/metric.ts';
import type { Settings } from '../../../schemas/settings/index.ts';
import { MINUTE } from '../../../schemas/time.ts';
import { isTpu } from '../../catalog/accelerators.ts';
import { groupBy, keyOf, minOf } from '../../core/lists.ts';
import { hoursIn, type Span } from '../../core/time.ts';
import { eachSettings } from '../../fleet/overrides.ts';
import { contains, decodeMinutes, minutesOf } from '../../ledger/minutes.ts';
import { decodeProfile } from '../../ledger/profile.ts';
import { endingOf } from './shards.ts';

/** The points of this last part of a scan may not be visible yet. The next scan reads their hour again. */
const NOT_YET_VISIBLE = 5 * MINUTE;
/** At this load no other signal can change a GPU's state. */
const HALF_LOADED = 50;

interface Gpu {
  id: string;
  pool: string | null;
  model: string | null;
  /** The lowest mean of any five minutes. */
  load: number;
}

/** Finds the GPUs that one Pod held for a whole read, with a sample of its container in every minute. */
export class SteadyGpus {
  private readonly rows: MetricSample[] = [];
  private readonly hours: { hour: number; minutes: number[] }[];
  private readonly idle: number;
  private readonly busy: number;
  private found: Gpu[] | undefined;

  constructor({ from, to }: Span, at: number, settings: Settings) {
    const visible = { from: Math.ceil(from / MINUTE) * MINUTE, to: Math.min(to, at - NOT_YET_VISIBLE) };
    const all = eachSettings(settings);
    this.hours = hoursIn({ from, to }).map((hour) => ({ hour, minutes: minutesOf(hour, visible) }));
    this.idle = Math.max(...all.map(({ thresholds }) => thresholds.idle));
    this.busy = Math.max(HALF_LOADED, ...all.map(({ thresholds }) => thresholds.busy));
  }

  /** Takes the nodes' memory series and the containers' duty cycles, which must all come before the first question. */
  note(rows: readonly MetricSample[]): void {
    for (const row of rows) if (!isTpu(row.model)) this.rows.push(row);
  }

  private gpuOf(id: string, rows: MetricSample[]): Gpu[] {
    const memory = rows.filter(({ source }) => source === 'node');
    const held = rows.filter(({ source }) => source === 'container');
    const [[first], [holder]] = [memory, held];
    if (!first || !holder || held.some(({ namespace, pod }) => namespace !== holder.namespace || pod !== holder.pod))
      return [];
    const isCovered = this.hours.every(({ hour, minutes }) => {
      const [load, present] = [held, memory].map((some) => some.find((row) => row.hour === hour));
      if (!load || !present) return !load && !present && minutes.every((bits) => bits === 0);
      const sampled = decodeMinutes(load.minutes);
      return contains(sampled, minutes) && contains(sampled, decodeMinutes(present.minutes));
    });
    if (!isCovered) return [];
    const load = minOf(held, ({ profile }) => minOf(decodeProfile(profile ?? '').means, (mean) => mean)) ?? 0;
    return [{ id, pool: first.pool, model: first.model, load }];
  }

  private get all(): Gpu[] {
    if (this.found) return this.found;
    const devices = groupBy(this.rows.splice(0), ({ device }) => device);
    // A filter leaves a GPU out by the end of its id, and must not take another with it.
    const endings = groupBy([...devices.keys()], endingOf);
    this.found = [...endings].flatMap(([ending, [id, other]]) =>
      ending === null || other !== undefined ? [] : this.gpuOf(id, devices.get(id) ?? []),
    );
    return this.found;
  }

  /** Those that worked throughout. The node's duty cycle would repeat the container's. */
  working(): string[] {
    return this.all.flatMap(({ id, load }) => (load >= this.idle ? id : []));
  }

  /** Those that were at least half loaded throughout, but for one in each pool, whose DCGM series show whether they name Pods. */
  loaded(exceptModels: readonly (string | null)[] = []): string[] {
    const loaded = this.all.filter(({ load, model }) => load >= this.busy && !exceptModels.includes(model));
    const pools = groupBy(loaded, ({ pool, model }) => keyOf(pool, model));
    return [...pools.values()].flatMap((own) => own.slice(1).map(({ id }) => id));
  }
}

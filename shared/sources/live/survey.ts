import type { MetricSample } from '../../../schemas/samples/metric.ts';
import type { Settings } from '../../../schemas/settings/index.ts';
import { acceleratorOf, isTpu } from '../../catalog/accelerators.ts';
import { groupBy } from '../../core/lists.ts';
import { eachSettings } from '../../fleet/overrides.ts';
import type { Series } from '../decode/series.ts';

/** What has been read of one device. */
interface Device {
  id: string;
  node: string | null;
  model: string | null;
  /** Whether DCGM reports it. */
  dcgm: boolean;
  mig: boolean;
  hasMemory: boolean;
  /** Whether DCGM gave its load, and gave the same throughout some hour. */
  flat: boolean;
  /** Whether that load was no work. */
  flatAndIdle: boolean;
  hasCounter: boolean;
  /** Whether its load was under `thresholds.busy` in some hour. */
  slack: boolean;
  /** By hour, the highest duty cycle. */
  duty: Map<number, number>;
  /** By hour, the highest engine activity. */
  engine: Map<number, number>;
  /** Of its recent samples, the highest mean of its load and the lowest mean of its tensor activity. */
  recentLoad: number;
  recentTensor: number;
}

/** Devices this close to the limits of `stalled-workload`, in percent, are read too. The rule makes the judgement. */
const MARGIN = 5;

/** Keeps track of what a shard's series have shown, to tell which devices are worth paying for another series. */
export class Survey {
  private readonly devices = new Map<string, Device>();
  private readonly idle: number;
  private readonly busy: number;
  private readonly nearlyFull: number;
  private readonly nearlyNone: number;
  private readonly recent: number;

  /** Samples count as recent from the time `recent`. Whose a device is is not known yet, so any override may apply. */
  constructor(settings: Settings, recent: number) {
    const all = eachSettings(settings);
    const stalls = all.map(({ rules }) => rules['stalled-workload']);
    this.idle = Math.max(...all.map(({ thresholds }) => thresholds.idle));
    this.busy = Math.max(...all.map(({ thresholds }) => thresholds.busy));
    this.nearlyFull = Math.min(...stalls.map(({ utilization }) => utilization)) - MARGIN;
    this.nearlyNone = Math.max(...stalls.map(({ tensor }) => tensor)) + MARGIN;
    this.recent = recent;
  }

  private deviceOf({ device: id, node, model }: Series['identity']): Device {
    const known = this.devices.get(id);
    if (known) return known;
    const flags = {
      dcgm: false,
      mig: false,
      hasMemory: false,
      flat: false,
      flatAndIdle: false,
      hasCounter: false,
      slack: false,
    };
    const device = {
      id,
      node,
      model,
      ...flags,
      duty: new Map(),
      engine: new Map(),
      recentLoad: 0,
      recentTensor: Number.POSITIVE_INFINITY,
    };
    this.devices.set(id, device);
    return device;
  }

  private recentMean({ times, values }: Series['points']): number | null {
    let [total, samples] = [0, 0];
    // Monitoring gives the newest point first.
    for (let index = 0; (times[index] ?? Number.NEGATIVE_INFINITY) >= this.recent; index++) {
      const value = values[index] as number;
      if (!(value >= 0 && value <= 100)) continue;
      total += value;
      samples++;
    }
    return samples > 0 ? total / samples : null;
  }

  note(all: Series[], rows: MetricSample[]): void {
    for (const { identity, points } of all) {
      const device = this.deviceOf(identity);
      const { signal } = identity;
      device.dcgm ||= identity.source === 'dcgm';
      device.mig ||= identity.migInstance !== null;
      device.hasMemory ||= signal === 'memory_used';
      device.hasCounter ||= signal === 'energy';
      const mean = this.recentMean(points);
      if (mean === null) continue;
      if (signal === 'duty' || signal === 'engine') device.recentLoad = Math.max(device.recentLoad, mean);
      if (signal === 'tensor' || signal === 'tensorcore') device.recentTensor = Math.min(device.recentTensor, mean);
    }
    for (const row of rows) {
      if (row.signal !== 'duty' && row.signal !== 'engine') continue;
      const device = this.deviceOf(row);
      const peaks = device[row.signal];
      const isLoad = row.signal === 'duty' || !device.duty.has(row.hour);
      const flat = isLoad && row.source === 'dcgm' && row.samples > 1 && row.low === row.peak;
      device.flat ||= flat;
      device.flatAndIdle ||= flat && row.peak < this.idle;
      device.slack ||= isLoad && row.total / row.samples < this.busy;
      peaks.set(row.hour, Math.max(peaks.get(row.hour) ?? 0, row.peak));
    }
  }

  /** For GPUs that DCGM was not asked about. */
  takeForDcgm(ids: readonly string[]): void {
    for (const device of ids.flatMap((id) => this.devices.get(id) ?? [])) device.dcgm = true;
  }

  private where(test: (device: Device) => boolean): string[] {
    return [...this.devices.values()].filter(test).map(({ id }) => id);
  }

  get dcgmDevices(): string[] {
    return this.where(({ dcgm }) => dcgm);
  }

  /** Whole GPUs with an hour in which the engine reports and the duty cycle does not, or denies its work. */
  get lackingDuty(): string[] {
    const lacks = (duty: number | undefined, engine: number): boolean =>
      duty === undefined || (duty < this.idle && engine >= this.idle);
    return this.where(
      ({ mig, duty, engine }) => !mig && [...engine].some(([hour, peak]) => lacks(duty.get(hour), peak)),
    );
  }

  get lackingMemory(): string[] {
    return this.where(({ dcgm, hasMemory }) => dcgm && !hasMemory);
  }

  /** Devices whose memory size is not in the hardware table. */
  unsized(byDcgm: boolean): string[] {
    return this.where(({ model, dcgm, hasMemory }) => hasMemory && dcgm === byDcgm && !acceleratorOf(model));
  }

  private seemsIdle({ dcgm, duty }: Device): boolean {
    return dcgm && [...duty.values()].some((peak) => peak < this.idle);
  }

  /** GPUs with an hour that would be called idle or under-used. */
  get seemingSlack(): string[] {
    return this.where(({ dcgm, slack }) => dcgm && slack);
  }

  /** GPUs whose load may be one reading that a frozen exporter repeats. */
  get seemingFrozen(): string[] {
    return this.where(({ flat }) => flat);
  }

  /** GPUs with an hour that would be called idle, and no engine activity to confirm it or no counter to show it fresh. */
  get unconfirmedIdle(): string[] {
    return this.where(
      (device) => (device.engine.size === 0 && this.seemsIdle(device)) || (device.flatAndIdle && !device.hasCounter),
    );
  }

  get fullGpus(): string[] {
    return this.where(({ dcgm, recentLoad }) => dcgm && recentLoad >= this.nearlyFull);
  }

  get fullGpusWithoutTensorWork(): string[] {
    return this.where(
      ({ dcgm, recentLoad, recentTensor }) => dcgm && recentLoad >= this.nearlyFull && recentTensor < this.nearlyNone,
    );
  }

  /** A TPU's metrics number its chips differently, so they are compared by node. */
  get fullChipsWithoutTensorWork(): string[] {
    const chips = [...this.devices.values()].filter(({ model }) => isTpu(model));
    return [...groupBy(chips, ({ node }) => node).values()]
      .filter(
        (all) =>
          all.some((chip) => chip.recentLoad >= this.nearlyFull) &&
          all.some((chip) => chip.recentTensor < this.nearlyNone),
      )
      .flatMap((all) => all.map(({ id }) => id));
  }
}

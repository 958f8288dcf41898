import type { MetricSample } from '../../../schemas/samples/metric.ts';
import { keyOf } from '../../core/lists.ts';

const keyFor = ({ node, device, hour, minutes }: MetricSample): string => keyOf(node, device, hour, minutes);

/** BigQuery bills each streamed row as 1 KiB, so a device's memory rides on its duty cycle's row of the same minutes. */
export class CarriedMemory {
  private readonly waiting = new Map<string, MetricSample>();

  /** Gives back the rows that it cannot hold, since they double others. */
  hold(rows: readonly MetricSample[]): MetricSample[] {
    const doubles: MetricSample[] = [];
    for (const row of rows) {
      if (this.waiting.has(keyFor(row))) doubles.push(row);
      else this.waiting.set(keyFor(row), row);
    }
    return doubles;
  }

  /** Completes the rows in place. A container's series has no metadata of its node, so that goes along. */
  addTo(loads: readonly MetricSample[]): void {
    for (const load of loads) {
      const key = keyFor(load);
      const memory = this.waiting.get(key);
      if (!memory) continue;
      this.waiting.delete(key);
      load.memoryPeak = memory.peak;
      load.memoryLow = memory.low;
      load.pool ??= memory.pool;
      load.machineType ??= memory.machineType;
      load.consumption ??= memory.consumption;
    }
  }

  /** The rows that no other has taken. */
  get rest(): MetricSample[] {
    return [...this.waiting.values()];
  }
}

import type { MetricSample } from '../../../schemas/samples/metric.ts';
import { keyOf } from '../../core/lists.ts';

const keyFor = ({ node, device, namespace, pod, model, hour, minutes }: MetricSample): string =>
  keyOf(node, device, namespace, pod, model, hour, minutes);

/** A samples CSV has a device's memory on the lines of its utilisation, so one row an hour holds them all. */
export function withMemoryOnLoads(rows: MetricSample[]): MetricSample[] {
  const loads = new Map<string, MetricSample>();
  for (const row of rows) if (row.source === 'csv' && row.signal === 'duty') loads.set(keyFor(row), row);
  return rows.filter((row) => {
    const isMemory = row.source === 'csv' && (row.signal === 'memory_used' || row.signal === 'memory_total');
    const load = isMemory ? loads.get(keyFor(row)) : undefined;
    if (!load) return true;
    if (row.signal === 'memory_total') load.memoryTotal = Math.max(row.peak, load.memoryTotal ?? 0);
    else {
      load.memoryPeak = Math.max(row.peak, load.memoryPeak ?? 0);
      load.memoryLow = Math.min(row.low, load.memoryLow ?? row.low);
    }
    return false;
  });
}

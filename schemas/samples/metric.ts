import { z } from 'zod';
import { choice, real, text, time, whole } from '../columns.ts';
import { CONSUMPTION_OPTIONS } from '../terms.ts';

/** Signals on a scale of 0 to 100. `duty` is duty_cycle or GPU_UTIL; `other` is any further sign of work. */
export const PERCENT_SIGNALS = ['duty', 'engine', 'tensorcore', 'tensor', 'bandwidth', 'other'] as const;
/**
 * These tell a live exporter from a frozen one. Rows of `energy` cover only the time in which that counter stood still,
 * and those of `steady_power` the same for power. `energy_rise` is one sample of each hour in which the counter moved.
 */
const FRESHNESS_SIGNALS = ['energy', 'energy_rise', 'steady_power'] as const;
/** Memory is in bytes and power in watts. */
const SIGNALS = [
  ...PERCENT_SIGNALS,
  'memory_used',
  'memory_free',
  'memory_total',
  'power',
  ...FRESHNESS_SIGNALS,
] as const;
export type Signal = (typeof SIGNALS)[number];

/** What a series measures, and on which device. */
export const SeriesIdentity = z.object({
  source: choice(['node', 'container', 'dcgm', 'csv'], 'Kind of series: GKE system metrics, DCGM or a samples file.'),
  signal: choice(SIGNALS, 'What it measures.'),
  node: text('Node name, if the series or its metadata gives one.').nullable(),
  exporter: text("The exporter's Pod, or else its address.").nullable().default(null),
  device: text('GPU UUID or accelerator id. MIG slices share that of their GPU.'),
  migInstance: text('MIG instance id.').nullable(),
  migProfile: text('MIG size, such as 1g.5gb.').nullable(),
  model: text('Accelerator id from the hardware table, or the name as given.').nullable(),
  namespace: text("The holder's namespace.").nullable(),
  pod: text("The holder's Pod; null if the series names none, or only the exporter's own.").nullable(),
  workloadKind: text("The holder's top-level controller kind, from metadata.").nullable(),
  workload: text("The holder's top-level controller name, from metadata.").nullable(),
  pool: text("The node's pool, from metadata.").nullable(),
  machineType: text("The node's machine type, from metadata.").nullable(),
  consumption: choice(CONSUMPTION_OPTIONS, "The node's consumption option, from metadata.").nullable(),
});
export type SeriesIdentity = z.infer<typeof SeriesIdentity>;

/** One series in one UTC clock hour. */
export const MetricSample = SeriesIdentity.extend({
  hour: time('Start of the clock hour.'),
  samples: whole('Valid samples.'),
  seconds: real('Time that they cover.'),
  total: real('Sum of their values.'),
  peak: real('Highest value.'),
  low: real('Lowest value.'),
  minutes: text('Which minutes were sampled: 12 base-32 digits, one for each five minutes.'),
  profile: text('Mean and peak of each five minutes, packed; only for signals in percent.').nullable(),
  memoryPeak: real("Beside a duty cycle, the device's most memory in use, if that has no row of its own.")
    .nullable()
    .default(null),
  memoryLow: real('Likewise its least.').nullable().default(null),
  memoryTotal: real('Likewise all that it has.').nullable().default(null),
});
export type MetricSample = z.infer<typeof MetricSample>;

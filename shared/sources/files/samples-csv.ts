import type { SeriesIdentity, Signal } from '../../../schemas/samples/metric.ts';
import { modelId } from '../../catalog/accelerators.ts';
import { InputError } from '../../core/errors.ts';
import { keyOf } from '../../core/lists.ts';
import { MEMORY, PERCENT, type Units, WATTS } from '../../core/numbers.ts';
import type { Series } from '../decode/series.ts';
import type { Contents } from './contents.ts';
import { cellText, readCsv } from './csv.ts';
import { type CsvLayout, type Header, requiredColumn } from './csv-header.ts';
import { LogLines } from './log-lines.ts';
import type { Text } from './text.ts';
import { ABSENT, Tracks } from './tracks.ts';

export const NODE = ['node', 'nodename', 'hostname', 'host'];

const SAMPLE_COLUMNS = {
  timestamp: ['timestamp', 'datetime', 'time', 'date'],
  device: [
    'uuid',
    'gpuuuid',
    'device',
    'deviceid',
    'serial',
    'gpuserial',
    'pcibusid',
    'gpubusid',
    'index',
    'gpu',
    'gpuid',
  ],
  utilization: ['utilization', 'utilisation', 'utilizationgpu', 'gpuutilization', 'gpuutilisation', 'gpuutil', 'util'],
  memory_used: ['memoryused', 'memused'],
  memory_free: ['memoryfree', 'memfree'],
  memory_total: ['memorytotal', 'memtotal'],
  copy: ['utilizationmemory'],
  encoder: ['utilizationencoder'],
  decoder: ['utilizationdecoder'],
  power: ['powerdraw', 'powerdrawaverage', 'powerdrawinstant', 'power'],
  model: ['model', 'modelname', 'gpumodel', 'gpuname', 'name'],
  cluster: ['cluster', 'clustername'],
  node: NODE,
  namespace: ['namespace'],
  pod: ['pod', 'podname'],
};
type SampleColumn = keyof typeof SAMPLE_COLUMNS;

export const SAMPLES: CsvLayout<SampleColumn> = {
  title: 'a samples CSV',
  columns: SAMPLE_COLUMNS,
  required: ['timestamp', 'device', 'utilization'],
};

const MEASURES: [SampleColumn, Signal, Units][] = [
  ['utilization', 'duty', PERCENT],
  ['memory_used', 'memory_used', MEMORY],
  ['memory_free', 'memory_free', MEMORY],
  ['memory_total', 'memory_total', MEMORY],
  ['copy', 'other', PERCENT],
  ['encoder', 'other', PERCENT],
  ['decoder', 'other', PERCENT],
  ['power', 'power', WATTS],
];
const NAMING: SampleColumn[] = ['device', 'node', 'cluster', 'model', 'namespace', 'pod'];

/** nvidia-smi stamps the GPUs of one round some milliseconds apart. */
const ONE_ROUND_SECONDS = 0.09;

/** What nvidia-smi writes for a field that it could not read, such as `[GPU is lost]`. */
const isUnread = (cell: string): boolean => cell[0] === '[' && /^\[[^\]]+\]$/.test(cell);

function seriesOf(names: string[], column: SampleColumn, signal: Signal, points: Series['points']): Series {
  const [name = '', node, cluster, model, namespace, pod] = names;
  const identity: SeriesIdentity = {
    source: 'csv',
    signal,
    node: node || null,
    exporter: null,
    // Every node has a GPU 0.
    device: node && !/^(GPU|MIG)-/.test(name) ? `${node}/${name}` : name,
    migInstance: null,
    migProfile: null,
    model: model && !isUnread(model) ? modelId(model) : null,
    namespace: namespace || null,
    pod: pod || null,
    workloadKind: null,
    workload: null,
    pool: null,
    machineType: null,
    consumption: null,
  };
  return { key: keyOf('csv', column, ...names), place: cluster ? { cluster } : {}, identity, index: null, points };
}

/** Whether no value is over 1, and some lie between 0 and 1. */
export function mayBeFractions(lists: number[][]): boolean {
  const some = (test: (value: number) => boolean): boolean => lists.some((values) => values.some(test));
  return !some((value) => value > 1) && some((value) => value > 0 && value < 1);
}

/** Reads a samples CSV or an nvidia-smi log, and resolves to its number of rows. */
export async function readSamples(text: Text, found: Header<SampleColumn>, contents: Contents): Promise<number> {
  // The log of a machine with one GPU need not say which.
  const lone = found.names.includes('utilizationgpu') && !found.columns.has('device');
  const header = lone ? { ...found, missing: found.missing.filter((column) => column !== 'device') } : found;
  const timestamp = requiredColumn(header, SAMPLES, 'timestamp');
  const utilization = requiredColumn(header, SAMPLES, 'utilization');
  const device = lone ? undefined : requiredColumn(header, SAMPLES, 'device');
  const measures = MEASURES.flatMap(([name, signal, units]) => {
    const column = header.columns.get(name);
    return column ? { name, column, signal, units } : [];
  });
  const naming = NAMING.map((name) => header.columns.get(name));
  const log = new LogLines(header, text.head);
  const tracks = new Tracks();
  // Those of the row that was decoded last.
  const names = naming.map(() => '');
  const values = new Float64Array(measures.length);
  let previous = Number.NaN;
  let percentSign = utilization.unit !== '';

  const rows = await readCsv(text, header, {
    log,
    decode(row) {
      const time = row.time(timestamp);
      if (device && !row.raw(device)) throw new InputError('device: the cell is empty');
      percentSign ||= row.raw(utilization).endsWith('%');
      for (let index = 0; index < naming.length; index++) names[index] = row.raw(naming[index]);
      for (let index = 0; index < measures.length; index++) {
        const { column, units } = measures[index] as (typeof measures)[number];
        // An empty utilisation is a sample that was lost; the other columns are optional in every row.
        values[index] = column === utilization || row.raw(column) ? row.number(column, units) : ABSENT;
      }
      return time;
    },
    take(time, line) {
      if (isUnread(names[0] as string)) return log.passOver('error line', names.slice(0, 1), line);
      if (lone && Math.abs(time - previous) < ONE_ROUND_SECONDS) {
        throw new InputError('the log has several GPUs and no column that tells them apart; add uuid to --query-gpu');
      }
      previous = time;
      tracks.of(names).add(time, values);
    },
  });

  const all = tracks.all.flatMap((track) => {
    const own = track.names.map(cellText);
    if (lone) own[0] = '0';
    return measures.map(({ name, signal }, index) => seriesOf(own, name, signal, track.pointsOf(index)));
  });
  for (const series of all) if (series.points.times.length > 0) contents.series.push(series);
  for (const doubt of log.doubts) contents.doubts.add(doubt);
  const loads = all.flatMap(({ identity, points }) => (identity.signal === 'duty' ? [points.values] : []));
  if (!percentSign && mayBeFractions(loads)) {
    contents.doubts.add('no utilization is over 1. It was read as percent; if it is a fraction, multiply it by 100');
  }
  return rows;
}

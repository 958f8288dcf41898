import type { MetricSample } from '../../../schemas/samples/metric.ts';
import type { Collection, Scan } from '../../../schemas/scan.ts';
import type { Settings } from '../../../schemas/settings/index.ts';
import { HOUR, MINUTE } from '../../../schemas/time.ts';
import { placeOf } from '../../core/scope.ts';
import { floorHour } from '../../core/time.ts';
import { eachSettings } from '../../fleet/overrides.ts';
import type { Folded } from '../../ledger/fold.ts';
import { foldAll } from '../decode/series.ts';
import { CarriedMemory } from './carried-memory.ts';
import { ClusterSeries, type DeviceSeries, type Except } from './cluster-series.ts';
import type { MetricStep } from './metrics.ts';
import { isAboveZero } from './monitoring.ts';
import type { LiveContext } from './reach.ts';
import { SeriesMetadata } from './series-metadata.ts';
import { shareOf } from './shards.ts';
import { SteadyGpus } from './steady-gpus.ts';
import { Survey } from './survey.ts';

const node = (name: string): string => `kubernetes.io/node/accelerator/${name}`;
const container = (name: string): string => `kubernetes.io/container/accelerator/${name}`;
const dcgm = (field: string): string => `prometheus.googleapis.com/DCGM_FI_${field}/gauge`;
const [ENGINE, UTILIZATION] = [dcgm('PROF_GR_ENGINE_ACTIVE'), dcgm('DEV_GPU_UTIL')];
const ENERGY = 'prometheus.googleapis.com/DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION/counter';

/** A device is checked for a stall if it was nearly full over this long. */
const RECENT = 15 * MINUTE;

export type ShardSeries = Pick<ClusterSeries, 'span' | 'all' | 'ofDevices' | 'peaks'>;

/** The reads of one shard from Cloud Monitoring. */
export function monitoringSteps(collection: Collection, scan: Scan, context: LiveContext): MetricStep[] {
  const { target, shard } = collection;
  const series = new ClusterSeries(context.google, placeOf(target.scope), shareOf(shard, target.shards), collection);
  return stepsOver(series, new SeriesMetadata(series, collection.listed), scan, context.settings);
}

/**
 * Each series returned is paid for, so two are read for every device (its memory, and its holder's load), and others
 * only where those leave a question open.
 */
export function stepsOver(
  series: ShardSeries,
  metadata: Pick<SeriesMetadata, 'describe' | 'failure'>,
  scan: Scan,
  settings: Settings,
): MetricStep[] {
  const { from, to } = series.span;
  const stallFrom =
    scan.at - Math.max(HOUR, ...eachSettings(settings).map(({ rules }) => rules['stalled-workload'].after));
  const lastHour = { from: Math.max(from, floorHour(stallFrom)), to };
  const seeksStalls = to > stallFrom && !settings.disabledRules.includes('stalled-workload');
  const survey = new Survey(settings, seeksStalls ? to - RECENT : Number.POSITIVE_INFINITY);
  const steady = new SteadyGpus(series.span, scan.at, settings);
  const memory = new CarriedMemory();
  const containerLoads: MetricSample[][] = [];
  /** The models that have engine activity, by DCGM's name. */
  const profiled = new Map<string, string | null>();

  async function* fold(type: string, pages: AsyncIterable<DeviceSeries[]>): AsyncGenerator<Folded> {
    for await (const decoded of pages) {
      for (const { identity, modelName } of decoded) {
        if (identity.signal === 'engine' && identity.migInstance === null) profiled.set(modelName, identity.model);
      }
      await metadata.describe(type, decoded);
      const folded = foldAll(decoded);
      survey.note(decoded, folded.rows);
      yield folded;
    }
  }
  const all = (type: string, except?: Except) => fold(type, series.all(type, except));
  const some = (type: string, devices: string[], span = series.span) =>
    fold(type, series.ofDevices(type, devices, span));
  /** One query serves when every device that DCGM reports is wanted. */
  const someOrAll = (type: string, devices: string[]) =>
    devices.length > 0 && devices.length === survey.dcgmDevices.length ? all(type) : some(type, devices);

  async function* nodeSeries(): AsyncGenerator<Folded> {
    yield* all(node('tensorcore_utilization'));
    for await (const { rows, dropped } of all(node('memory_used'))) {
      steady.note(rows);
      yield { rows: memory.hold(rows), dropped };
    }
  }

  async function* containerSeries(): AsyncGenerator<Folded> {
    for await (const { rows, dropped } of all(container('duty_cycle'))) {
      steady.note(rows);
      containerLoads.push(rows);
      yield { rows: [], dropped };
    }
    yield* all(container('tensorcore_utilization'));
  }

  /** Also gives the rows that the two steps before it held back. */
  async function* nodeDutyCycles(): AsyncGenerator<Folded> {
    const working = new Set(steady.working());
    for (const rows of containerLoads.splice(0)) {
      memory.addTo(rows.filter(({ device }) => working.has(device)));
      yield { rows, dropped: 0 };
    }
    try {
      for await (const folded of all(node('duty_cycle'), { devices: [...working] })) {
        memory.addTo(folded.rows);
        yield folded;
      }
    } finally {
      yield { rows: memory.rest, dropped: 0 };
    }
  }

  /** Engine activity, and the utilisation where that says too little. */
  async function* dcgmLoads(): AsyncGenerator<Folded> {
    const loaded = steady.loaded();
    yield* all(ENGINE, { devices: loaded });
    const lacking = survey.lackingDuty;
    if (lacking.length > 0 && lacking.length === survey.dcgmDevices.length)
      return yield* all(UTILIZATION, { devices: loaded });
    yield* some(UTILIZATION, lacking);
    // Older GPUs and older GKE versions have no engine activity.
    yield* all(UTILIZATION, { devices: steady.loaded([...profiled.values()]), modelNames: [...profiled.keys()] });
  }

  async function* dcgmSeries(): AsyncGenerator<Folded> {
    yield* dcgmLoads();
    const loaded = steady.loaded();
    if (loaded.length > 0 && (survey.dcgmDevices.length > 0 || (await series.peaks(UTILIZATION, [])).length > 0))
      survey.takeForDcgm(loaded);
    yield* someOrAll(dcgm('DEV_FB_USED'), survey.lackingMemory);
    yield* someOrAll(ENERGY, survey.seemingFrozen);
    yield* someOrAll(dcgm('DEV_POWER_USAGE'), survey.unconfirmedIdle);
  }

  /** Video work need not show as load. One reduced series says whether any GPU of the shard did some. */
  async function* videoSeries(): AsyncGenerator<Folded> {
    const devices = survey.seemingSlack;
    for (const type of devices.length > 0 ? [dcgm('DEV_ENC_UTIL'), dcgm('DEV_DEC_UTIL')] : []) {
      if ((await series.peaks(type, [])).some(isAboveZero)) yield* some(type, devices);
    }
  }

  async function* memorySizes(): AsyncGenerator<Folded> {
    yield* some(node('memory_total'), survey.unsized(false));
    yield* some(dcgm('DEV_FB_TOTAL'), survey.unsized(true));
  }

  async function* stallSeries(): AsyncGenerator<Folded> {
    yield* some(dcgm('PROF_PIPE_TENSOR_ACTIVE'), survey.fullGpus, lastHour);
    const suspects = new Set(survey.fullGpusWithoutTensorWork);
    yield* some(dcgm('PROF_DRAM_ACTIVE'), [...suspects], lastHour);
    // Where DCGM names no Pod, a stall is judged on the node's series. A quiet engine tells of a duty cycle that is stuck.
    yield* some(
      node('duty_cycle'),
      steady.working().filter((id) => suspects.has(id)),
    );
    yield* some(
      ENGINE,
      steady.loaded().filter((id) => suspects.has(id)),
    );
    yield* some(node('memory_bandwidth_utilization'), survey.fullChipsWithoutTensorWork, lastHour);
  }

  async function* metadataFailure(): AsyncGenerator<Folded> {
    if (metadata.failure !== undefined) throw metadata.failure;
    yield* [];
  }

  return [
    { what: "GKE's node metrics", neededFor: ['series', 'holders'], read: nodeSeries },
    { what: "GKE's container metrics", neededFor: ['series', 'holders'], read: containerSeries },
    { what: "GKE's duty cycles of nodes", neededFor: ['series', 'holders'], read: nodeDutyCycles },
    { what: 'DCGM metrics', neededFor: ['series'], read: dcgmSeries },
    { what: 'Video engine metrics', neededFor: ['series'], read: videoSeries },
    { what: 'Memory sizes', neededFor: [], read: memorySizes },
    { what: 'Tensor and memory activity', neededFor: [], read: stallSeries },
    { what: 'The pools of past nodes and the owners of past Pods', neededFor: [], read: metadataFailure },
  ];
}

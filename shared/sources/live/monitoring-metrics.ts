import type { Collection, Scan } from '../../../schemas/scan.ts';
import { HOUR, MINUTE } from '../../../schemas/time.ts';
import { placeOf } from '../../core/scope.ts';
import { floorHour } from '../../core/time.ts';
import { eachSettings } from '../../fleet/overrides.ts';
import type { Folded } from '../../ledger/fold.ts';
import { foldAll } from '../decode/series.ts';
import { ClusterSeries, type DeviceSeries } from './cluster-series.ts';
import type { MetricStep } from './metrics.ts';
import { isAboveZero, quoted } from './monitoring.ts';
import type { LiveContext } from './reach.ts';
import { SeriesMetadata } from './series-metadata.ts';
import { shareOf } from './shards.ts';
import { Survey } from './survey.ts';

const node = (name: string): string => `kubernetes.io/node/accelerator/${name}`;
const container = (name: string): string => `kubernetes.io/container/accelerator/${name}`;
const dcgm = (field: string): string => `prometheus.googleapis.com/DCGM_FI_${field}/gauge`;
const ENERGY = 'prometheus.googleapis.com/DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION/counter';

/** A device is checked for a stall if it was nearly full over this long. */
const RECENT = 15 * MINUTE;

/**
 * The reads of one shard from Cloud Monitoring, in order. Each series returned is paid for, so four are read for every
 * device (load, holder, memory, engine activity), and others only where those leave a question open.
 */
export function monitoringSteps(collection: Collection, scan: Scan, context: LiveContext): MetricStep[] {
  const { target, shard, from, to } = collection;
  const series = new ClusterSeries(context.google, placeOf(target.scope), shareOf(shard, target.shards), collection);
  const metadata = new SeriesMetadata(series);
  const { settings } = context;
  const stallFrom =
    scan.at - Math.max(HOUR, ...eachSettings(settings).map(({ rules }) => rules['stalled-workload'].after));
  const lastHour = { from: Math.max(from, floorHour(stallFrom)), to };
  const seeksStalls = to > stallFrom && !settings.disabledRules.includes('stalled-workload');
  const survey = new Survey(settings, seeksStalls ? to - RECENT : Number.POSITIVE_INFINITY);
  const profiledModels = new Set<string>();

  async function* fold(type: string, pages: AsyncIterable<DeviceSeries[]>): AsyncGenerator<Folded> {
    for await (const decoded of pages) {
      for (const { identity, modelName } of decoded) {
        if (identity.signal === 'engine' && identity.migInstance === null) profiledModels.add(modelName);
      }
      await metadata.describe(
        type,
        decoded.map(({ identity }) => identity),
      );
      const folded = foldAll(decoded);
      survey.note(decoded, folded.rows);
      yield folded;
    }
  }
  const all = (type: string, clauses?: string[]) => fold(type, series.all(type, clauses));
  const some = (type: string, devices: string[], span = series.span) =>
    fold(type, series.ofDevices(type, devices, span));
  /** One query serves when every device that DCGM reports is wanted. */
  const someOrAll = (type: string, devices: string[]) =>
    devices.length > 0 && devices.length === survey.dcgmDevices.length ? all(type) : some(type, devices);

  async function* nodeSeries(): AsyncGenerator<Folded> {
    for (const name of ['duty_cycle', 'tensorcore_utilization', 'memory_used']) yield* all(node(name));
  }

  async function* containerSeries(): AsyncGenerator<Folded> {
    for (const name of ['duty_cycle', 'tensorcore_utilization']) yield* all(container(name));
  }

  async function* dcgmSeries(): AsyncGenerator<Folded> {
    const [engine, utilization] = [dcgm('PROF_GR_ENGINE_ACTIVE'), dcgm('DEV_GPU_UTIL')];
    yield* all(engine);
    const lacking = survey.lackingDuty;
    if (lacking.length > 0 && lacking.length === survey.dcgmDevices.length) yield* all(utilization);
    else {
      yield* some(utilization, lacking);
      // Older GPUs and older GKE versions have no engine activity.
      yield* all(
        utilization,
        [...profiledModels].map((model) => `metric.labels.modelName != ${quoted(model)}`),
      );
    }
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
    yield* some(dcgm('PROF_DRAM_ACTIVE'), survey.fullGpusWithoutTensorWork, lastHour);
    yield* some(node('memory_bandwidth_utilization'), survey.fullChipsWithoutTensorWork, lastHour);
  }

  async function* metadataFailure(): AsyncGenerator<Folded> {
    if (metadata.failure !== undefined) throw metadata.failure;
    yield* [];
  }

  return [
    { what: "GKE's node metrics", neededFor: ['series', 'holders'], read: nodeSeries },
    { what: "GKE's container metrics", neededFor: ['series', 'holders'], read: containerSeries },
    { what: 'DCGM metrics', neededFor: ['series'], read: dcgmSeries },
    { what: 'Video engine metrics', neededFor: ['series'], read: videoSeries },
    { what: 'Memory sizes', neededFor: [], read: memorySizes },
    { what: 'Tensor and memory activity', neededFor: [], read: stallSeries },
    { what: 'The pools of past nodes and the owners of past Pods', neededFor: [], read: metadataFailure },
  ];
}

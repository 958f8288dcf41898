import type { SeriesIdentity, Signal } from '../../../schemas/samples/metric.ts';
import { modelId } from '../../catalog/accelerators.ts';
import { consumptionOf, gkeLabel, machineTypeOf } from '../../catalog/labels.ts';
import { MIB } from '../../core/bytes.ts';
import type { Place } from '../../core/scope.ts';
import { isExporter, isLoopback } from '../../ledger/hosts.ts';
import type { Labels } from './fields.ts';
import { labelledOwner } from './owners.ts';

/** What a metric measures, and the factor that turns its values into percent, bytes or watts. */
export interface Measure {
  source: SeriesIdentity['source'];
  signal: Signal;
  scale: number;
  /** Whether it is of nvidia_gpu_exporter, which knows nothing of Pods. */
  smi?: boolean;
}

const dcgm = (signal: Signal, scale: number, ...fields: string[]): [string, Measure][] =>
  fields.map((field) => [`DCGM_FI_${field}`, { source: 'dcgm', signal, scale }]);

const system = (signal: Signal, name: string): [string, Measure][] =>
  (['node', 'container'] as const).map((source) => [
    `kubernetes_io:${source}_accelerator_${name}`,
    { source, signal, scale: 1 },
  ]);

const smi = (signal: Signal, scale: number, ...fields: string[]): [string, Measure][] =>
  fields.map((field) => [`nvidia_smi_${field}`, { source: 'node', signal, scale, smi: true }]);

/** By their PromQL names. */
const MEASURES = new Map([
  ...dcgm('duty', 1, 'DEV_GPU_UTIL'),
  ...dcgm('engine', 100, 'PROF_GR_ENGINE_ACTIVE'),
  ...dcgm('tensor', 100, 'PROF_PIPE_TENSOR_ACTIVE'),
  ...dcgm('bandwidth', 100, 'PROF_DRAM_ACTIVE'),
  ...dcgm('other', 100, 'PROF_SM_ACTIVE', 'PROF_PIPE_FP16_ACTIVE', 'PROF_PIPE_FP32_ACTIVE', 'PROF_PIPE_FP64_ACTIVE'),
  ...dcgm('other', 1, 'DEV_MEM_COPY_UTIL', 'DEV_ENC_UTIL', 'DEV_DEC_UTIL'),
  ...dcgm('memory_used', MIB, 'DEV_FB_USED'),
  ...dcgm('memory_free', MIB, 'DEV_FB_FREE'),
  ...dcgm('memory_total', MIB, 'DEV_FB_TOTAL'),
  ...dcgm('power', 1, 'DEV_POWER_USAGE'),
  ...dcgm('energy', 1, 'DEV_TOTAL_ENERGY_CONSUMPTION'),
  ...smi('duty', 100, 'utilization_gpu_ratio'),
  ...smi('other', 100, 'utilization_memory_ratio', 'utilization_encoder_ratio', 'utilization_decoder_ratio'),
  ...smi('memory_used', 1, 'memory_used_bytes'),
  ...smi('memory_free', 1, 'memory_free_bytes'),
  ...smi('memory_total', 1, 'memory_total_bytes'),
  ...smi('power', 1, 'power_draw_watts'),
  ...system('duty', 'duty_cycle'),
  ...system('tensorcore', 'tensorcore_utilization'),
  ...system('bandwidth', 'memory_bandwidth_utilization'),
  ...system('memory_used', 'memory_used'),
  ...system('memory_total', 'memory_total'),
]);

/** Some pipelines write DCGM's names in lower case. */
export const usualName = (name: string): string => (/^dcgm_fi_/i.test(name) ? name.toUpperCase() : name);

/** Takes a Monitoring metric type or a Prometheus name. Null for a metric that says nothing about use. */
export function measureOf(name: string): Measure | null {
  const known = MEASURES.get(name);
  if (known) return known;
  const managed = /^prometheus\.googleapis\.com\/(\w+)\/\w+$/.exec(name)?.[1];
  return MEASURES.get(usualName(managed ?? name.replace('/', ':').replace(/[./]/g, '_'))) ?? null;
}

/** Every series has a dozen of the same few keys. */
const spellings = { system: new Map<string, string>(), user: new Map<string, string>() };
const MOST_SPELLINGS = 1000;

/** The PromQL spelling of a metadata label, which series from both APIs are read by. */
export function metadataKey(kind: 'system' | 'user', key: string): string {
  const known = spellings[kind].get(key);
  if (known) return known;
  const spelled = `metadata_${kind}_${key.replace(/\W/g, '_')}`;
  if (spellings[kind].size < MOST_SPELLINGS) spellings[kind].set(key, spelled);
  return spelled;
}

function holderOf(labels: Labels): Pick<SeriesIdentity, 'namespace' | 'pod'> {
  // A scraper that adds its target's Pod moves the exporter's own labels to exported_*.
  if (labels.exported_pod)
    return { namespace: labels.exported_namespace || labels.namespace || null, pod: labels.exported_pod };
  if ('exported_pod' in labels) return { namespace: null, pod: null };
  // An exporter under another name shows by being its own host, or the Pod behind the Service that was scraped.
  const isHolder = (pod: string | undefined): pod is string =>
    Boolean(pod) &&
    !isExporter(pod) &&
    pod !== (labels.Hostname ?? labels.hostname) &&
    !(labels.service && pod?.startsWith(`${labels.service}-`));
  const { pod, pod_name: podName } = labels;
  // Monitoring and older exporters give `pod_name` with a namespace label to match. Alone, it may be a scraper's.
  const paired = labels.namespace_name || labels.pod_namespace;
  const namespace = labels.exported_namespace || labels.namespace || null;
  if (isHolder(podName) && paired) return { namespace: labels.exported_namespace || paired, pod: podName };
  if (isHolder(pod) && !isExporter(labels.container)) return { namespace: namespace ?? (paired || null), pod };
  const scraped = podName === pod || (!pod && isExporter(labels.container));
  return isHolder(podName) && !scraped ? { namespace, pod: podName } : { namespace: null, pod: null };
}

/** The first ones name the node as Kubernetes does, which a host name need not. */
const HOST_LABELS = [
  'exported_node',
  'node',
  'kubernetes_node',
  'node_name',
  'metadata_system_node_name',
  'Hostname',
  'hostname',
];

/** An exporter that is not told its node's name gives its own Pod's as the host, or `localhost`. */
export const nodeOfLabels = (labels: Labels): string | null =>
  HOST_LABELS.map((key) => labels[key]).find((host) => host && !isExporter(host) && !isLoopback(host)) ?? null;

const exporterOf = (labels: Labels): string | null =>
  [...HOST_LABELS, 'pod', 'pod_name'].map((key) => labels[key]).find(isExporter) ?? (labels.instance || null);

export function placeOfLabels(labels: Labels): Partial<Place> {
  const cluster = labels.cluster_name || labels.cluster;
  const place: Partial<Place> = {};
  if (labels.project_id) place.project = labels.project_id;
  if (cluster && labels.location) place.location = labels.location;
  if (cluster) place.cluster = cluster;
  return place;
}

export interface Described {
  place: Partial<Place>;
  identity: SeriesIdentity;
  /** The device's number on its host. */
  index: string | null;
  /** Set if its source never says who holds a device. */
  namesNoHolders?: boolean;
}

/** nvidia_gpu_exporter leaves out the prefix. */
const smiDevice = ({ uuid }: Labels): string | null => (uuid ? `GPU-${uuid.replace(/^gpu-/i, '')}` : null);

/** The one series in which nvidia_gpu_exporter names a card's model. */
export const CARD_INFO = 'nvidia_smi_gpu_info';

export function cardOf(labels: Labels): { device: string; model: string } | null {
  const device = smiDevice(labels);
  return device && labels.name ? { device, model: modelId(labels.name) } : null;
}

/** What a series' labels say about it. Null if they name no device, as after a sum over devices. */
export function describeSeries({ source, signal, smi = false }: Measure, labels: Labels): Described | null {
  const node = nodeOfLabels(labels);
  const exporter = source === 'dcgm' || smi ? exporterOf(labels) : null;
  const index = labels.gpu || labels.device || null;
  const host = node ?? exporter ?? '';
  const id = smi ? smiDevice(labels) : labels.UUID || labels.uuid || labels.accelerator_id;
  const device = id || (index ? `${host}/${index}` : null);
  if (!device) return null;

  const user = (key: string): string | undefined => labels[metadataKey('user', key)];
  const model = labels.modelName || labels.modelname || labels.model || gkeLabel(user, 'gke-accelerator');
  const tpu = labels.make === 'cloud-tpu' || signal === 'tensorcore';
  const holder = smi ? { namespace: null, pod: null } : holderOf(labels);
  const owner = holder.pod ? labelledOwner(user) : null;
  const controller = holder.pod ? labels.metadata_system_top_level_controller_name : null;
  const pool = gkeLabel(user, 'gke-nodepool');
  const machineType = machineTypeOf(user);
  return {
    place: placeOfLabels(labels),
    index,
    namesNoHolders: smi,
    identity: {
      source,
      signal,
      node,
      exporter,
      device,
      migInstance: labels.GPU_I_ID || labels.gpu_i_id || null,
      migProfile: labels.GPU_I_PROFILE || labels.gpu_i_profile || null,
      model: model ? modelId(model) : tpu ? 'tpu' : null,
      ...holder,
      workloadKind: owner?.kind ?? ((controller && labels.metadata_system_top_level_controller_type) || null),
      workload: owner?.name ?? (controller || null),
      pool,
      machineType,
      consumption: consumptionOf(user) ?? (machineType ? 'on_demand' : null),
    },
  };
}

import { z } from 'zod';
import type { ClusterSample, GroupSample, PoolSample } from '../../../schemas/samples/cluster.ts';
import type { Consumption } from '../../../schemas/terms.ts';
import { modelId } from '../../catalog/accelerators.ts';
import { machineOf } from '../../catalog/machines.ts';
import { sum } from '../../core/lists.ts';
import type { Place } from '../../core/scope.ts';
import {
  check,
  constant,
  type Item,
  labelMap,
  lastPart,
  listOf,
  mapOf,
  maybeCount,
  maybeTime,
  maybeWord,
  parsedBy,
  section,
  taintList,
  urlPart,
  word,
  wordOr,
  yes,
} from './fields.ts';

const Switch = section({ enabled: yes });

const maybeSeconds = parsedBy(
  (text) => (/^\d{1,12}(\.\d+)?s$/.test(text) ? Number.parseInt(text, 10) : null),
  'a duration',
).nullish();

const RawAccelerator = z.object({
  acceleratorType: maybeWord,
  acceleratorCount: maybeCount,
  gpuPartitionSize: maybeWord,
  gpuSharingConfig: section({ gpuSharingStrategy: constant(), maxSharedClientsPerGpu: maybeCount }),
  gpuDriverInstallationConfig: section({ gpuDriverVersion: constant() }),
});

const RawPool = z.object({
  name: word,
  status: constant('STATUS_UNSPECIFIED'),
  version: maybeWord,
  locations: listOf(word),
  initialNodeCount: maybeCount,
  instanceGroupUrls: listOf(word),
  config: section({
    machineType: maybeWord,
    accelerators: listOf(RawAccelerator),
    spot: yes,
    preemptible: yes,
    flexStart: yes,
    labels: labelMap,
    resourceLabels: labelMap,
    consolidationDelay: maybeSeconds,
    taints: taintList,
    reservationAffinity: section({ consumeReservationType: constant(), values: listOf(word) }),
    sandboxConfig: section({ type: maybeWord, sandboxType: maybeWord }),
    confidentialNodes: Switch,
  }),
  autoscaling: section({
    enabled: yes,
    autoprovisioned: yes,
    minNodeCount: maybeCount,
    maxNodeCount: maybeCount,
    totalMinNodeCount: maybeCount,
    totalMaxNodeCount: maybeCount,
  }),
  management: section({ autoRepair: yes }),
  placementPolicy: section({ tpuTopology: maybeWord }),
  queuedProvisioning: Switch,
  autopilotConfig: Switch,
  maintenancePolicy: section({ exclusionUntilEndOfSupport: section({ enabled: yes, endTime: maybeTime }) }),
});
type RawPool = z.infer<typeof RawPool>;

const RawExclusion = z.object({
  startTime: maybeTime,
  endTime: maybeTime,
  maintenanceExclusionOptions: section({ scope: constant() }),
});

const RawCluster = z.object({
  name: word,
  selfLink: maybeWord,
  location: maybeWord,
  zone: maybeWord,
  locations: listOf(word),
  status: constant('STATUS_UNSPECIFIED'),
  currentMasterVersion: maybeWord,
  autopilot: Switch,
  autoscaling: section({
    enableNodeAutoprovisioning: yes,
    resourceLimits: listOf(z.object({ resourceType: wordOr('') })),
  }),
  confidentialNodes: Switch,
  resourceLabels: labelMap,
  monitoringConfig: section({
    componentConfig: section({ enableComponents: listOf(constant()) }),
    managedPrometheusConfig: Switch,
  }),
  controlPlaneEndpointsConfig: section({ dnsEndpointConfig: section({ allowExternalTraffic: yes }) }),
  maintenancePolicy: section({
    window: section({ maintenanceExclusions: mapOf(RawExclusion) }),
  }),
  nodePools: listOf(RawPool),
});
type RawCluster = z.infer<typeof RawCluster>;

const EFFECTS = new Map([
  ['NO_SCHEDULE', 'NoSchedule'],
  ['PREFER_NO_SCHEDULE', 'PreferNoSchedule'],
  ['NO_EXECUTE', 'NoExecute'],
]);
const DRIVERS = new Map([
  ['DEFAULT', 'default'],
  ['LATEST', 'latest'],
]);
/** An exclusion with no end lasts until the end of support. */
const FAR_FUTURE = Date.UTC(9999, 0) / 1000;

function hardwareOf({ config, placementPolicy }: RawPool) {
  const machine = machineOf(config.machineType);
  const [gpu] = config.accelerators;
  const strategy = gpu?.gpuSharingConfig.gpuSharingStrategy;
  const shared = strategy === 'MPS' ? 'mps' : strategy === 'TIME_SHARING' ? 'time-sharing' : 'none';
  // A TPU machine newer than the table still states its chips in its name.
  const [, tpuFamily, chips] = /^((?:ct|tpu)\w+)-\w+-(\d+)t\b/.exec(config.machineType ?? '') ?? [];
  const named = gpu?.acceleratorType ? modelId(gpu.acceleratorType) : tpuFamily ? `tpu-${tpuFamily}` : null;
  return {
    machineType: config.machineType,
    model: machine?.model ?? named,
    // The table comes first, because a fractional machine declares a count of 1.
    accelerators:
      machine?.accelerators ?? (Number(chips) || sum(config.accelerators, (each) => each.acceleratorCount ?? 0)),
    sharing: gpu?.gpuPartitionSize ? 'mig' : shared,
    partitionSize: gpu?.gpuPartitionSize ?? null,
    clientsPerGpu: (shared !== 'none' && gpu?.gpuSharingConfig.maxSharedClientsPerGpu) || 1,
    topology: placementPolicy.tpuTopology,
    driverVersion: DRIVERS.get(gpu?.gpuDriverInstallationConfig.gpuDriverVersion ?? '') ?? null,
  } satisfies Partial<PoolSample>;
}

function limitsOf({ autoscaling }: RawPool, zones: number): Pick<PoolSample, 'limits' | 'minNodes' | 'maxNodes'> {
  if (!autoscaling.enabled) return { limits: 'per-zone', minNodes: null, maxNodes: null };
  const { minNodeCount, maxNodeCount, totalMinNodeCount, totalMaxNodeCount } = autoscaling;
  return totalMinNodeCount || totalMaxNodeCount
    ? { limits: 'total', minNodes: totalMinNodeCount ?? 0, maxNodes: totalMaxNodeCount ?? 0 }
    : { limits: 'per-zone', minNodes: (minNodeCount ?? 0) * zones, maxNodes: (maxNodeCount ?? 0) * zones };
}

function poolSample(pool: RawPool, cluster: RawCluster): PoolSample {
  const { config } = pool;
  const exclusion = pool.maintenancePolicy.exclusionUntilEndOfSupport;
  const zones = pool.locations.length > 0 ? pool.locations : cluster.locations;
  const { consumeReservationType: affinity, values } = config.reservationAffinity;
  const specific = affinity === 'SPECIFIC_RESERVATION';
  const flex = config.flexStart || (pool.queuedProvisioning.enabled && !specific);
  const consumption: Consumption = config.spot || config.preemptible ? 'spot' : flex ? 'flex_start' : 'on_demand';
  const sandbox = /gvisor/i.test(config.sandboxConfig.type ?? config.sandboxConfig.sandboxType ?? '');
  const confidential = config.confidentialNodes.enabled || cluster.confidentialNodes.enabled;
  // A reservation is named alone or by its path, and either can go on to a block within it.
  const [path] = specific ? values : [];
  return {
    name: pool.name,
    ...hardwareOf(pool),
    ...limitsOf(pool, zones.length || 1),
    consumption,
    reservation: path?.replace(/\/reservationBlocks\/.*/, '') || null,
    reservationAffinity: specific
      ? 'specific'
      : affinity === 'NO_RESERVATION'
        ? 'none'
        : affinity.startsWith('ANY')
          ? 'any'
          : 'unset',
    isolation: sandbox ? 'sandbox' : confidential ? 'confidential' : 'none',
    taints: config.taints.map((taint) => ({ ...taint, effect: EFFECTS.get(taint.effect) ?? taint.effect })),
    status: pool.status,
    version: pool.version,
    zones,
    autoscaling: pool.autoscaling.enabled,
    autoprovisioned: pool.autoscaling.autoprovisioned || pool.autopilotConfig.enabled,
    initialNodes: (pool.initialNodeCount ?? 0) * (zones.length || 1),
    autoRepair: pool.management.autoRepair,
    queuedProvisioning: pool.queuedProvisioning.enabled,
    instanceGroups: pool.instanceGroupUrls.map(lastPart),
    labels: config.labels,
    resourceLabels: config.resourceLabels,
    consolidationDelay: config.consolidationDelay ?? null,
    upgradesExcludedUntil: exclusion.enabled ? (exclusion.endTime ?? FAR_FUTURE) : null,
  };
}

export interface DecodedCluster {
  /** The project is empty if the cluster has no selfLink. */
  place: Place;
  cluster: ClusterSample;
  pools: PoolSample[];
}

export const isCluster = (item: Item): boolean =>
  /\/clusters\/[^/]+$/.test(String(item.selfLink)) ||
  ['nodePools', 'currentMasterVersion', 'autopilot'].some((key) => key in item);

/** A cluster of the GKE API, with its node pools. */
export function decodeCluster(item: Item): DecodedCluster {
  const raw = check(RawCluster, item, `cluster ${item.name ?? 'without a name'}`);
  const { componentConfig, managedPrometheusConfig } = raw.monitoringConfig;
  const location = raw.location ?? raw.zone ?? urlPart(raw.selfLink, '(?:locations|zones)') ?? '';
  return {
    place: { project: urlPart(raw.selfLink, 'projects') ?? '', location, cluster: raw.name },
    cluster: {
      autopilot: raw.autopilot.enabled,
      status: raw.status,
      version: raw.currentMasterVersion,
      monitoringComponents: componentConfig.enableComponents,
      managedPrometheus: managedPrometheusConfig.enabled,
      dnsAccess: raw.controlPlaneEndpointsConfig.dnsEndpointConfig.allowExternalTraffic,
      maintenanceExclusions: Object.values(raw.maintenancePolicy.window.maintenanceExclusions)
        // Under this scope GKE still patches nodes, and so recreates them.
        .filter(({ maintenanceExclusionOptions }) => maintenanceExclusionOptions.scope !== 'NO_MINOR_UPGRADES')
        .map((window) => ({
          from: window.startTime ?? 0,
          to: window.endTime ?? FAR_FUTURE,
        })),
      labels: raw.resourceLabels,
      provisionsAccelerators:
        raw.autoscaling.enableNodeAutoprovisioning &&
        raw.autoscaling.resourceLimits.some(({ resourceType }) => resourceType !== 'cpu' && resourceType !== 'memory'),
    },
    pools: raw.nodePools.map((pool) => poolSample(pool, raw)),
  };
}

const RawGroup = z.object({
  name: word,
  zone: wordOr(''),
  baseInstanceName: maybeWord,
  targetSize: maybeCount,
  // The name under which `gcloud compute instance-groups list` gives it.
  size: maybeCount,
  creationTimestamp: maybeTime,
});

export const isGroup = (item: Item): boolean =>
  item.kind === 'compute#instanceGroupManager' || item.kind === 'compute#instanceGroup' || 'baseInstanceName' in item;

/** A managed instance group. Its pool is the one whose `instanceGroups` has its name. */
export function decodeGroup(item: Item): Omit<GroupSample, 'pool'> {
  const raw = check(RawGroup, item, `instance group ${item.name}`);
  return {
    name: raw.name,
    zone: lastPart(raw.zone),
    baseInstanceName: raw.baseInstanceName ?? raw.name.replace(/-grp$/, ''),
    size: raw.targetSize ?? raw.size ?? 0,
    createdAt: raw.creationTimestamp,
  };
}

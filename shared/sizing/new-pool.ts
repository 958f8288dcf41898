import type { Step } from '../../schemas/finding.ts';
import type { VmProperties } from '../../schemas/samples/capacity.ts';
import type { Machine, Taint } from '../../schemas/samples/cluster.ts';
import { isTpu } from '../catalog/accelerators.ts';
import { GPU_RESOURCE } from '../catalog/labels.ts';
import { hostsPerSlice } from '../catalog/machines.ts';
import { unique } from '../core/lists.ts';
import { type About, findingId } from '../fleet/about.ts';
import { nodePoolsCommand } from '../fleet/commands.ts';
import { type Change, step } from '../fleet/fix-parts.ts';
import type { Pool } from '../fleet/fleet.ts';
import { taintBlocks } from '../fleet/pool-fixes.ts';
import { taintText } from '../fleet/taints.ts';
import { type Arguments, HclMap, newInTerraform } from '../fleet/terraform.ts';

const SHAPE = [
  'machineType',
  'model',
  'accelerators',
  'consumption',
  'sharing',
  'partitionSize',
  'clientsPerGpu',
  'topology',
  'reservation',
] as const;
export type Shape = Pick<Machine, (typeof SHAPE)[number]>;

/** A pool's shape with some changes. */
export function shapeOf({ machine }: Pool, changes: Partial<Shape> = {}): Shape {
  const shape = { ...machine, ...changes };
  return Object.fromEntries(SHAPE.map((key) => [key, shape[key]])) as Shape;
}

const LONGEST_NAME = 40;
// GKE sets these itself, and refuses some of them in a command.
const MANAGED = /^(cloud\.google\.com\/gke-|[\w.-]*(kubernetes\.io|k8s\.io|gke\.io)\/|google\.com\/tpu$)/;

const ownTaints = ({ sample }: Pool): Taint[] => sample?.taints.filter(({ key }) => !MANAGED.test(key)) ?? [];

/** A valid pool name, made from any text, that the cluster does not have yet. */
export function freeName({ cluster }: Pool, base: string, suffix: string): string {
  const taken = new Set([...cluster.pools, ...cluster.otherPools].map(({ name }) => name));
  const stem =
    base
      .toLowerCase()
      .replace(/[^a-z0-9]+/g, '-')
      .replace(/^[^a-z]+/, '') || 'pool';
  for (let attempt = 1; ; attempt++) {
    const ending = attempt === 1 ? `-${suffix}` : `-${suffix}${attempt}`;
    // Room is left to number the pools of several slices.
    const name = stem.slice(0, LONGEST_NAME - ending.length - 4).replace(/-+$/, '') + ending;
    if (!taken.has(name)) return name;
  }
}

/** Another pool of the cluster that has the shape, takes the same Pods and can grow by as many nodes. */
export function poolWithRoom(from: Pool, shape: Shape, nodes: number): Pool | undefined {
  const tolerated = new Set(ownTaints(from).map(({ key, value }) => `${key}=${value}`));
  return from.cluster.pools.find(
    (pool) =>
      pool !== from &&
      !pool.automatic &&
      SHAPE.every((key) => pool.machine[key] === shape[key]) &&
      pool.machine.isolation === from.machine.isolation &&
      (pool.sample?.maxNodes ?? 0) - pool.nodes.length >= nodes &&
      ownTaints(pool).every(({ key, value }) => key === GPU_RESOURCE || tolerated.has(`${key}=${value}`)),
  );
}

/** GKE installs no driver where the GPU Operator or a DRA driver does. */
const driverOf = ({ machine, sample }: Pool): string =>
  machine.manager !== 'gke' ? 'disabled' : sample?.driverVersion === 'latest' ? 'latest' : 'default';

export function acceleratorFlag(shape: Shape, driver: string): string {
  const { model, accelerators, sharing, partitionSize, clientsPerGpu } = shape;
  const parts = [
    `type=${model}`,
    `count=${Math.ceil(accelerators)}`,
    partitionSize && `gpu-partition-size=${partitionSize}`,
    clientsPerGpu > 1 && `gpu-sharing-strategy=${sharing === 'mps' ? 'mps' : 'time-sharing'}`,
    clientsPerGpu > 1 && `max-shared-clients-per-gpu=${clientsPerGpu}`,
    `gpu-driver-version=${driver}`,
  ];
  return `--accelerator=${parts.filter(Boolean).join(',')}`;
}

export function acceleratorBlock(
  { model, accelerators, sharing, partitionSize, clientsPerGpu }: Shape,
  driver: string,
): Arguments {
  const strategy = sharing === 'mps' ? 'MPS' : 'TIME_SHARING';
  return {
    type: model,
    count: Math.ceil(accelerators),
    gpu_partition_size: partitionSize,
    gpu_sharing_config:
      clientsPerGpu > 1 ? { gpu_sharing_strategy: strategy, max_shared_clients_per_gpu: clientsPerGpu } : null,
    gpu_driver_installation_config: {
      gpu_driver_version: driver === 'disabled' ? 'INSTALLATION_DISABLED' : driver.toUpperCase(),
    },
  };
}

function purchaseArguments({ consumption, reservation }: Shape): Arguments {
  if (reservation) {
    const key = 'compute.googleapis.com/reservation-name';
    return { reservation_affinity: { consume_reservation_type: 'SPECIFIC_RESERVATION', key, values: [reservation] } };
  }
  if (consumption !== 'flex_start') return { spot: consumption === 'spot' || null };
  return { flex_start: true, reservation_affinity: { consume_reservation_type: 'NO_RESERVATION' } };
}

function purchaseFlags({ consumption, reservation }: Shape): string[] {
  if (reservation) return ['--reservation-affinity=specific', `--reservation=${reservation}`];
  if (consumption === 'spot') return ['--spot'];
  if (consumption !== 'flex_start') return [];
  return ['--flex-start', '--location-policy=ANY', '--reservation-affinity=none', '--no-enable-autorepair'];
}

/** Creates an empty, autoscaled pool with another's zones, labels and taints. A multi-host slice has its own size. */
export function createPool(
  from: Pool,
  name: string,
  shape: Shape,
  maxNodes: number,
  vm: VmProperties | null = null,
): Change {
  const { nvmeSsds = 0, scsiSsds = 0, minCpuPlatform = null, placementPolicy = null } = vm ?? {};
  const hosts = hostsPerSlice(shape);
  const zones = from.sample?.zones ?? unique(from.nodes.flatMap(({ sample }) => sample.zone ?? []));
  const labels = Object.entries(from.sample?.labels ?? {}).filter(([key]) => !MANAGED.test(key));
  const taints = ownTaints(from);
  const most = hosts > 1 ? hosts : maxNodes;
  const { isolation } = from.machine;
  const create = nodePoolsCommand(
    from.cluster,
    'create',
    name,
    `--machine-type=${shape.machineType}`,
    !isTpu(shape.model) && acceleratorFlag(shape, driverOf(from)),
    hosts > 1 && `--tpu-topology=${shape.topology}`,
    zones.length > 0 && `--node-locations=${zones.join(',')}`,
    ...purchaseFlags(shape),
    nvmeSsds > 0 && `--ephemeral-storage-local-ssd=count=${nvmeSsds}`,
    scsiSsds > 0 && `--local-ssd-count=${scsiSsds}`,
    minCpuPlatform && `--min-cpu-platform=${minCpuPlatform}`,
    placementPolicy && `--placement-policy=${placementPolicy}`,
    isolation === 'sandbox' && '--sandbox=type=gvisor',
    isolation === 'confidential' && '--enable-confidential-nodes',
    '--num-nodes=0',
    '--enable-autoscaling',
    '--total-min-nodes=0',
    `--total-max-nodes=${most}`,
    labels.length > 0 && `--node-labels=${labels.map(([key, value]) => `${key}=${value}`).join(',')}`,
    taints.length > 0 && `--node-taints=${taints.map(taintText).join(',')}`,
  );
  const flex = shape.consumption === 'flex_start' && !shape.reservation;
  const resource: Arguments = {
    node_locations: zones,
    initial_node_count: 0,
    autoscaling: { total_min_node_count: 0, total_max_node_count: most, location_policy: flex ? 'ANY' : null },
    management: flex ? { auto_repair: false } : null,
    placement_policy:
      hosts > 1 || placementPolicy
        ? { type: 'COMPACT', tpu_topology: hosts > 1 ? shape.topology : null, policy_name: placementPolicy }
        : null,
    node_config: {
      machine_type: shape.machineType,
      ...purchaseArguments(shape),
      min_cpu_platform: minCpuPlatform,
      local_ssd_count: scsiSsds || null,
      ephemeral_storage_local_ssd_config: nvmeSsds > 0 ? { local_ssd_count: nvmeSsds } : null,
      labels: new HclMap(Object.fromEntries(labels)),
      guest_accelerator: isTpu(shape.model) ? null : acceleratorBlock(shape, driverOf(from)),
      sandbox_config: isolation === 'sandbox' ? { type: 'GVISOR' } : null,
      confidential_nodes: isolation === 'confidential' ? { enabled: true } : null,
      taint: taintBlocks(taints),
    },
  };
  return { commands: [create], undo: deletePool(from, name), ...newInTerraform(from, name, resource) };
}

export const deletePool = ({ cluster }: Pick<Pool, 'cluster'>, name: string): Step =>
  step('Delete the new pool once it is empty.', nodePoolsCommand(cluster, 'delete', name));

/** Names a workload's new pool so that workloads of one name in two namespaces get two. */
export const poolNameFor = (about: About, purpose: string): [string, string] => [
  about.subject.name,
  `${purpose}-${findingId('', about).slice(-4)}`,
];

import { z } from 'zod';
import { choice, flag, nested, real, stringMap, text, time, whole } from '../columns.ts';
import { CONSUMPTION_OPTIONS, SHARING_MODES } from '../terms.ts';

/** Effects use the Kubernetes spelling, such as `NoSchedule`. */
export const Taint = z.object({ key: z.string(), value: z.string(), effect: z.string() });
export type Taint = z.infer<typeof Taint>;

/** What pools and nodes both say about their hardware and how it is bought. */
export const Machine = z.object({
  machineType: text('Compute Engine machine type.').nullable(),
  model: text('Accelerator id from the hardware table, or the label as given if the table lacks it.').nullable(),
  accelerators: real('Physical GPUs or TPU chips on one node; a fraction on fractional machines.'),
  sharing: choice(SHARING_MODES, 'How GPUs are shared. MIG with time-sharing on top is mig.'),
  partitionSize: text('MIG size, such as 1g.5gb; mixed if the node has several.').nullable(),
  clientsPerGpu: whole('Clients that share each GPU or MIG slice; 1 without time-sharing or MPS.'),
  topology: text('TPU topology, such as 2x4.').nullable(),
  consumption: choice(CONSUMPTION_OPTIONS, 'Consumption option.'),
  reservation: text('The reservation that is named specifically.').nullable(),
  isolation: choice(['none', 'sandbox', 'confidential'], 'GKE Sandbox or Confidential nodes.'),
  driverVersion: text('GPU driver: a version number, or default or latest.').nullable(),
  taints: nested(z.array(Taint), 'Taints.'),
});
export type Machine = z.infer<typeof Machine>;

export const ClusterSample = z.object({
  autopilot: flag('Whether the cluster is Autopilot.'),
  status: text('GKE status, such as RUNNING.'),
  version: text('Control plane version.').nullable(),
  monitoringComponents: nested(z.array(z.string()), 'Enabled monitoring components, as the API spells them.'),
  managedPrometheus: flag('Whether managed Prometheus is on.'),
  dnsAccess: flag('Whether the DNS endpoint takes external traffic.'),
  maintenanceExclusions: nested(
    z.array(z.object({ from: z.number(), to: z.number() })),
    'Maintenance exclusions that keep nodes from being upgraded.',
  ),
  labels: stringMap('Resource labels.'),
  provisionsAccelerators: flag('Whether auto-provisioning is on, with a limit for some accelerator.')
    .nullable()
    .default(null),
});
export type ClusterSample = z.infer<typeof ClusterSample>;

/** Every pool of a cluster has a sample; those without accelerators have `accelerators: 0`. */
export const PoolSample = Machine.extend({
  name: text('Node pool name.'),
  status: text('GKE status, such as RUNNING or RECONCILING.'),
  version: text('Node version.').nullable(),
  zones: nested(z.array(z.string()), 'Zones of the pool.'),
  autoscaling: flag('Whether autoscaling is on.'),
  autoprovisioned: flag('Whether GKE made the pool itself, by auto-provisioning or Autopilot.'),
  limits: choice(['per-zone', 'total'], 'Which pair of autoscaling limits the pool uses.'),
  minNodes: whole('Autoscaling minimum over all zones; null with autoscaling off.').nullable(),
  maxNodes: whole('Autoscaling maximum over all zones; null with autoscaling off.').nullable(),
  initialNodes: whole('Size at creation over all zones, which need not be the size now.'),
  autoRepair: flag('Whether auto-repair is on.'),
  queuedProvisioning: flag('Whether nodes come from ProvisioningRequests.'),
  reservationAffinity: choice(
    ['any', 'none', 'specific', 'unset'],
    'Which reservations the nodes may consume; unset acts as any.',
  ),
  instanceGroups: nested(z.array(z.string()), 'Names of the managed instance groups.'),
  labels: stringMap('Labels that the pool gives its nodes.'),
  resourceLabels: stringMap('Resource labels, which tell of Terraform.').nullable().default(null),
  consolidationDelay: whole('Seconds for which the autoscaler keeps an empty node.').nullable().default(null),
  upgradesExcludedUntil: time("The end of the pool's own maintenance exclusion.").nullable().default(null),
});
export type PoolSample = z.infer<typeof PoolSample>;

/** A managed instance group. It gives a pool's size where the Kubernetes API cannot be reached. */
export const GroupSample = z.object({
  name: text('Instance group name.'),
  pool: text('The node pool that it backs.'),
  zone: text('Zone.'),
  baseInstanceName: text('What the names of its nodes start with.'),
  size: whole('Target size.'),
  createdAt: time('When the group was made.').nullable(),
});
export type GroupSample = z.infer<typeof GroupSample>;

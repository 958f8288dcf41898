import type { GoogleApi } from '../../../schemas/settings/sources.ts';
import { WORKLOAD_KINDS } from '../../catalog/workload-kinds.ts';
import type { KubeResource } from './kubernetes.ts';

export interface ListedResource extends KubeResource {
  /** Whether a cluster may well not have it installed. */
  optional: boolean;
}

const builtIn = (group: string, plural: string, kind: string): ListedResource => ({
  group,
  versions: ['v1'],
  plural,
  kind,
  optional: false,
});
const addOn = (group: string, plural: string, kind: string, ...versions: string[]): ListedResource => ({
  group,
  versions,
  plural,
  kind,
  optional: true,
});

const KUEUE = 'kueue.x-k8s.io';

const CONTROLLER_RESOURCES: readonly ListedResource[] = WORKLOAD_KINDS.flatMap(({ group, kind, listed }) =>
  // Only the groups of add-ons have a dot in their names.
  listed ? { group, kind, ...listed, optional: group.includes('.') } : [],
);

export const KUBE_RESOURCES = {
  nodes: builtIn('', 'nodes', 'Node'),
  pods: builtIn('', 'pods', 'Pod'),
  namespaces: builtIn('', 'namespaces', 'Namespace'),
  events: builtIn('', 'events', 'Event'),
  podDisruptionBudgets: builtIn('policy', 'poddisruptionbudgets', 'PodDisruptionBudget'),
  horizontalPodAutoscalers: builtIn('autoscaling', 'horizontalpodautoscalers', 'HorizontalPodAutoscaler'),
  scaledObjects: addOn('keda.sh', 'scaledobjects', 'ScaledObject', 'v1alpha1'),
  resourceClaims: addOn('resource.k8s.io', 'resourceclaims', 'ResourceClaim', 'v1', 'v1beta2', 'v1beta1'),
  provisioningRequests: addOn('autoscaling.x-k8s.io', 'provisioningrequests', 'ProvisioningRequest', 'v1', 'v1beta1'),
  clusterQueues: addOn(KUEUE, 'clusterqueues', 'ClusterQueue', 'v1beta2', 'v1beta1'),
  cohorts: addOn(KUEUE, 'cohorts', 'Cohort', 'v1beta2', 'v1beta1', 'v1alpha1'),
  localQueues: addOn(KUEUE, 'localqueues', 'LocalQueue', 'v1beta2', 'v1beta1'),
  resourceFlavors: addOn(KUEUE, 'resourceflavors', 'ResourceFlavor', 'v1beta2', 'v1beta1'),
  kueueWorkloads: addOn(KUEUE, 'workloads', 'Workload', 'v1beta2', 'v1beta1'),
} satisfies Record<string, ListedResource>;

/** Everything that collectors list in a cluster. infra/clusterrole.yaml is made from it. */
export const LISTED_RESOURCES: readonly ListedResource[] = [...Object.values(KUBE_RESOURCES), ...CONTROLLER_RESOURCES];

export interface GooglePermission {
  permission: string;
  api: GoogleApi;
  /** A predefined role that holds it. */
  role: string;
  /** The functions whose reads need it. */
  functions: readonly string[];
  /** When it is needed, if not by every scan: to search folders and organisations, or to use the Connect gateway. */
  only?: 'hierarchy' | 'gateway';
}

const [PLAN, NODES, METRICS, QUOTA] = ['plan', 'collect-nodes', 'collect-metrics', 'collect-quota'];

/** Every permission that reading a project takes. Terraform's roles and `doctor` are held to this list. */
// biome-ignore format: a permission a line
export const GOOGLE_PERMISSIONS: readonly GooglePermission[] = [
  { permission: 'resourcemanager.projects.list', api: 'cloudresourcemanager', role: 'roles/browser', functions: [PLAN], only: 'hierarchy' },
  { permission: 'resourcemanager.folders.list', api: 'cloudresourcemanager', role: 'roles/browser', functions: [PLAN], only: 'hierarchy' },
  { permission: 'resourcemanager.projects.get', api: 'cloudresourcemanager', role: 'roles/container.clusterViewer', functions: [PLAN, NODES, QUOTA] },
  { permission: 'container.clusters.list', api: 'container', role: 'roles/container.clusterViewer', functions: [PLAN, QUOTA] },
  { permission: 'container.clusters.get', api: 'container', role: 'roles/container.clusterViewer', functions: [NODES] },
  { permission: 'container.clusters.connect', api: 'container', role: 'roles/container.clusterViewer', functions: [PLAN, NODES] },
  { permission: 'gkehub.gateway.get', api: 'connectgateway', role: 'roles/gkehub.gatewayReader', functions: [PLAN, NODES], only: 'gateway' },
  { permission: 'monitoring.timeSeries.list', api: 'monitoring', role: 'roles/monitoring.viewer', functions: [PLAN, NODES, METRICS, QUOTA] },
  { permission: 'compute.instanceGroupManagers.list', api: 'compute', role: 'roles/compute.viewer', functions: [NODES] },
  { permission: 'compute.projects.get', api: 'compute', role: 'roles/compute.viewer', functions: [QUOTA] },
  { permission: 'compute.regions.list', api: 'compute', role: 'roles/compute.viewer', functions: [QUOTA] },
  { permission: 'compute.reservations.list', api: 'compute', role: 'roles/compute.viewer', functions: [QUOTA] },
  { permission: 'compute.futureReservations.list', api: 'compute', role: 'roles/compute.viewer', functions: [QUOTA] },
  { permission: 'compute.commitments.list', api: 'compute', role: 'roles/compute.viewer', functions: [QUOTA] },
  { permission: 'compute.globalOperations.list', api: 'compute', role: 'roles/compute.viewer', functions: [QUOTA] },
  { permission: 'cloudquotas.quotas.get', api: 'cloudquotas', role: 'roles/cloudquotas.viewer', functions: [QUOTA] },
];

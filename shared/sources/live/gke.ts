import type { PoolSample } from '../../../schemas/samples/cluster.ts';
import type { Gap } from '../../../schemas/scan.ts';
import { CLASS_LABEL } from '../../catalog/labels.ts';
import { classesMakePools } from '../../catalog/versions.ts';
import { maxOf, sum } from '../../core/lists.ts';
import { isProjectNumber, type Place, projectScope } from '../../core/scope.ts';
import { listSome } from '../../core/words.ts';
import { type DecodedCluster, decodeCluster } from '../decode/cluster.ts';
import { urlPart } from '../decode/fields.ts';
import { disabledProjectOf, failedAs, gapFor, SourceError, unbilledProjectOf } from './errors.ts';
import type { GoogleClient } from './google.ts';
import type { FoundProject } from './hierarchy.ts';
import { type Json, objectsAt, textAt, textsAt, valueAt } from './json.ts';
import { isNamed, lookUpProject } from './projects.ts';
import { bareCandidate, type Candidate, membershipOf } from './target.ts';

export interface Listing {
  project: FoundProject;
  clusters: Candidate[];
  /** Other projects whose reservations its pools name. */
  lenders: string[];
  complete: boolean;
  /** Why it can hold no cluster, if so. */
  lacks: 'gke' | 'billing' | null;
  gaps: Gap[];
}

export const getCluster = (google: GoogleClient, { project, location, cluster }: Place): Promise<Json> =>
  google.get('container', `/v1/projects/${project}/locations/${location}/clusters/${cluster}`);

export const privateEndpointOf = (cluster: Json): string =>
  textAt(cluster, 'controlPlaneEndpointsConfig', 'ipEndpointsConfig', 'privateEndpoint') ||
  textAt(cluster, 'privateClusterConfig', 'privateEndpoint');

export const clusterAuthorityOf = (cluster: Json): string =>
  Buffer.from(textAt(cluster, 'masterAuth', 'clusterCaCertificate'), 'base64').toString();

/** Pools do not state their size, so this is the most that their limits and the cluster's node count allow. */
function estimateAccelerators(raw: Json, { pools, cluster }: DecodedCluster): number {
  const nodes = Number(raw.currentNodeCount) || null;
  const allowed = sum(pools, (pool) => pool.accelerators * (pool.maxNodes ?? nodes ?? pool.initialNodes));
  const widest = maxOf(pools, (pool) => pool.accelerators) ?? 0;
  if (cluster.autopilot && widest === 0) return nodes ?? 0;
  return nodes === null ? allowed : Math.min(allowed, nodes * widest);
}

/** A ComputeClass makes pools whatever the cluster's own limits are, and only those that it has made show here. */
const isMadeByClass = ({ autoprovisioned, labels }: PoolSample): boolean => autoprovisioned && CLASS_LABEL in labels;

function candidateOf(raw: Json, decoded: DecodedCluster, project: string): Candidate {
  const { place, cluster, pools } = decoded;
  const endpoints = valueAt(raw, 'controlPlaneEndpointsConfig');
  return {
    // A selfLink may give the project by number.
    ...bareCandidate({ ...place, project }, true),
    wanted:
      cluster.autopilot ||
      cluster.provisionsAccelerators ||
      pools.some((pool) => pool.accelerators > 0 || isMadeByClass(pool)),
    ...(classesMakePools(cluster.version) && { described: raw }),
    accelerators: estimateAccelerators(raw, decoded),
    hosts: [textAt(raw, 'endpoint'), textAt(endpoints, 'dnsEndpointConfig', 'endpoint'), privateEndpointOf(raw)].filter(
      Boolean,
    ),
    authority: clusterAuthorityOf(raw),
    membership: membershipOf(textAt(raw, 'fleet', 'membership')),
    nodePrefixes: [
      ...pools.flatMap((pool) => pool.instanceGroups.map((name) => name.replace(/grp$/, ''))),
      ...(cluster.autopilot ? [`gk3-${place.cluster}-`] : []),
    ],
  };
}

/**
 * Most of an organisation's projects have the GKE API off, and some have billing off. The same errors also come when
 * the caller's quota project has, but then they name that project.
 */
async function lackOf(google: GoogleClient, error: unknown, project: FoundProject): Promise<Listing['lacks']> {
  if (!project.named && isNamed(project, disabledProjectOf(error))) return 'gke';
  const unbilled = unbilledProjectOf(error);
  if (unbilled === null) return null;
  const unsure = project.number === null && isProjectNumber(unbilled);
  const names = unsure ? await lookUpProject(google, project.id).catch(() => project) : project;
  return isNamed(names, unbilled) ? 'billing' : null;
}

/** A project's clusters. Credentials that are refused are thrown; any other failure is a gap. */
export async function listClusters(google: GoogleClient, project: FoundProject): Promise<Listing> {
  const listing: Listing = { project, clusters: [], lenders: [], complete: true, lacks: null, gaps: [] };
  function fail(error: unknown): void {
    listing.complete = false;
    listing.gaps.push(gapFor(projectScope(project.id), 'The list of clusters', error).gap);
  }

  let reply: Json = {};
  try {
    reply = await google.get('container', `/v1/projects/${project.id}/locations/-/clusters`);
  } catch (error) {
    if (failedAs(error, 'unauthenticated')) throw error;
    listing.lacks = await lackOf(google, error, project);
    if (!listing.lacks) fail(error);
  }
  const missing = textsAt(reply, 'missingZones');
  if (missing.length > 0) fail(new SourceError('partial', `The GKE API could not reach ${listSome(missing)}`));
  for (const raw of objectsAt(reply, 'clusters')) {
    try {
      const decoded = decodeCluster(raw);
      listing.clusters.push(candidateOf(raw, decoded, project.id));
      listing.lenders.push(...decoded.pools.flatMap((pool) => urlPart(pool.reservation, 'projects') ?? []));
    } catch (error) {
      fail(error);
    }
  }
  return listing;
}

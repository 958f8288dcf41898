import pLimit from 'p-limit';
import type { Gap, Scan, Target } from '../../../schemas/scan.ts';
import { ExplainedError } from '../../core/errors.ts';
import { LOGIN_COMMAND } from '../../core/google-access.ts';
import { compareText, unique } from '../../core/lists.ts';
import type { Discovery } from '../../core/ports.ts';
import { clusterScope, type Place, projectScope } from '../../core/scope.ts';
import { reachOf } from '../../ledger/schedule.ts';
import { attachContext } from './context-clusters.ts';
import { failedAs } from './errors.ts';
import { usesGoogle } from './flags.ts';
import { type Listing, listClusters } from './gke.ts';
import { findProjects } from './hierarchy.ts';
import { findKubeContext } from './kubeconfig.ts';
import { addPastClusters } from './past-clusters.ts';
import { isNamed } from './projects.ts';
import { attachPrometheus } from './prometheus-clusters.ts';
import type { LiveContext } from './reach.ts';
import { shardsFor } from './shards.ts';
import { askStandby } from './standby.ts';
import type { Candidate } from './target.ts';

const PROJECTS_AT_ONCE = 16;

async function listGoogle(
  scan: Scan,
  { google, settings }: LiveContext,
): Promise<{ listings: Listing[]; gaps: Gap[] }> {
  if (!usesGoogle(settings)) return { listings: [], gaps: [] };
  try {
    await google.credentials();
    const { projects, gaps } = await findProjects(google, settings);
    const limit = pLimit(PROJECTS_AT_ONCE);
    const listings = await Promise.all(projects.map((project) => limit(listClusters, google, project)));
    const span = reachOf(scan, settings);
    const answered = listings.filter(({ lacks, complete, clusters }) => !lacks && (complete || clusters.length > 0));
    await Promise.all(answered.map((listing) => limit(addPastClusters, google, listing, span)));
    return { listings, gaps: [...gaps, ...listings.flatMap((listing) => listing.gaps)] };
  } catch (error) {
    if (!failedAs(error, 'unauthenticated')) throw error;
    const { message } = error;
    throw new ExplainedError(message.includes(LOGIN_COMMAND) ? message : `${message}\nRun: ${LOGIN_COMMAND}`);
  }
}

const isScanned = ({ wanted, access }: Candidate): boolean => wanted || access.deleted !== undefined;

/** Quotas are read where they were asked for, where there are clusters, and where those borrow reservations. */
function projectTargets(listings: Listing[]): Target[] {
  const lenders = unique(listings.flatMap((listing) => listing.lenders));
  return listings
    .filter(({ lacks }) => lacks !== 'billing')
    .filter(
      ({ project, clusters }) =>
        project.named || lenders.some((lender) => isNamed(project, lender)) || clusters.some(isScanned),
    )
    .map(({ project }) => ({
      scope: projectScope(project.id),
      alias: project.number ? projectScope(project.number) : undefined,
      access: {},
      shards: 1,
    }));
}

const byScope = <T extends { scope: string }>(items: T[]): T[] => items.sort((a, b) => compareText(a.scope, b.scope));

/** Finds what the settings say to scan. Missing credentials and an unknown kube context are thrown; the rest are gaps. */
export async function discover(scan: Scan, context: LiveContext): Promise<Discovery> {
  const { settings } = context;
  const kubeContexts = await Promise.all(settings.kubeContexts.map((name) => findKubeContext(name, context)));
  const { listings, gaps } = await listGoogle(scan, context);
  const candidates = listings.flatMap((listing) => listing.clusters);
  for (const kubeContext of kubeContexts) await attachContext(kubeContext, candidates, listings);
  for (const server of settings.prometheus) gaps.push(...(await attachPrometheus(server, candidates, scan, context)));

  const standby = candidates.filter((cluster) => cluster.described && !isScanned(cluster));
  const failures = await askStandby(standby, context);

  const wanted = candidates.filter(isScanned);
  for (const { place, access } of wanted) {
    if (access.google || access.prometheus.length > 0) continue;
    const reason = 'No metrics were read, so held time is unknown. Add --prometheus URL or, on GKE, --project ID.';
    gaps.push({ scope: clusterScope(place), reason });
  }
  const numbers = new Map(listings.map(({ project }) => [project.id, project.number]));
  const byNumber = (place: Place): string | undefined => {
    const project = numbers.get(place.project);
    return project ? clusterScope({ ...place, project }) : undefined;
  };
  const targetOf = ({ place, access, accelerators, goneAt }: Candidate): Target => ({
    scope: clusterScope(place),
    alias: byNumber(place),
    goneAt,
    access,
    shards: shardsFor(accelerators, settings.sources.acceleratorsPerShard),
  });
  return {
    clusters: byScope(wanted.map(targetOf)),
    standby: standby.map((cluster) => ({ target: targetOf(cluster), failure: failures.get(cluster) ?? null })),
    projects: byScope(projectTargets(listings)),
    listedProjects: listings.flatMap(({ project, complete }) => (complete ? project.id : [])).sort(),
    gaps: byScope(gaps),
  };
}

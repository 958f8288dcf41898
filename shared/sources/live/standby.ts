// A ComputeClass can make a Standard cluster's first accelerator pool. Until it has, only the Pods that wait tell of it.
import pLimit from 'p-limit';
import { MINUTE } from '../../../schemas/time.ts';
import { messageOf } from '../../core/errors.ts';
import { decodePod } from '../decode/pod.ts';
import { requestsAccelerators } from '../decode/pod-spec.ts';
import { KUBE_RESOURCES } from './access.ts';
import type { Json } from './json.ts';
import { type LiveContext, reachCluster } from './reach.ts';
import type { Candidate } from './target.ts';

// Clusters that cannot be reached must not hold up the scan of the others.
const CLUSTERS_AT_ONCE = 32;
const LONGEST_REQUEST = 10;
const LONGEST_SEARCH = MINUTE;

async function hasWaitingPods(described: Json, context: LiveContext): Promise<boolean> {
  const kube = await reachCluster(described, null, context);
  for await (const page of kube.list(KUBE_RESOURCES.pods, { fieldSelector: 'spec.nodeName=,status.phase=Pending' })) {
    const pods = page.map((item) => decodePod(item, 'a Pod that waits'));
    if (pods.some(({ sample, claimNames }) => requestsAccelerators(sample) || claimNames.length > 0)) return true;
  }
  return false;
}

/** Marks the clusters in which Pods wait for accelerators as wanted. Gives the reason for each that could not be asked. */
export async function askStandby(clusters: Candidate[], context: LiveContext): Promise<Map<Candidate, string>> {
  const { settings, clock } = context;
  const sources = { ...settings.sources, attempts: 1, timeout: Math.min(settings.sources.timeout, LONGEST_REQUEST) };
  const brief = { ...context, settings: { ...settings, sources } };
  const deadline = clock.now() + LONGEST_SEARCH;
  const failures = new Map<Candidate, string>();
  async function ask(cluster: Candidate): Promise<void> {
    try {
      if (clock.now() > deadline) failures.set(cluster, 'other clusters took too long to answer');
      else if (cluster.described) cluster.wanted = await hasWaitingPods(cluster.described, brief);
    } catch (error) {
      failures.set(cluster, messageOf(error));
    }
  }
  const limit = pLimit(CLUSTERS_AT_ONCE);
  await Promise.all(clusters.map((cluster) => limit(ask, cluster)));
  return failures;
}

import type { Gap } from '../../schemas/scan.ts';
import { HOUR } from '../../schemas/time.ts';
import { unique } from '../core/lists.ts';
import { listSome } from '../core/words.ts';
import { clustersCommand } from '../fleet/commands.ts';
import { typeOf } from '../fleet/workloads.ts';
import type { FleetWithServing } from './facts.ts';
import { MODEL_SERVERS, serverOf } from './servers.ts';

/** A gap for each cluster with services that run a model server's image and give no counters. */
export function unscrapedGaps({ clusters, serving, scan }: FleetWithServing): Gap[] {
  return clusters.flatMap((cluster) => {
    const silent = cluster.workloads.flatMap((workload) => {
      const server = serverOf(workload);
      const isUp = workload.holdings.some(({ pod }) => (pod?.startedAt ?? 0) < scan.at - HOUR);
      const reports = serving.get(workload)?.some(({ hour }) => hour > scan.until - 3 * HOUR);
      return server && isUp && !reports && typeOf(workload) === 'service' ? { workload, ...MODEL_SERVERS[server] } : [];
    });
    if (silent.length === 0 || !cluster.read.has('series')) return [];
    const workloads = silent.map(({ workload: { namespace, kind, name }, title }) => ({
      namespace,
      kind,
      name,
      label: `${namespace}/${name} (${title})`,
    }));
    const names = listSome(workloads.map(({ label }) => label));
    const flags = unique(silent.flatMap(({ title, flag }) => (flag ? `${title} must be started with ${flag}. ` : [])));
    const how = cluster.sample
      ? `To have GKE scrape such servers, which bills for the samples, run: ${clustersCommand(cluster, 'update', '--enable-managed-prometheus', '--auto-monitoring-scope=ALL')}`
      : 'Have Prometheus scrape their /metrics.';
    const reason = `No request counters were read for ${names}, so requests and cost per token are unknown. ${flags.join('')}${how}`;
    return { scope: cluster.scope, reason, about: { workloads } };
  });
}

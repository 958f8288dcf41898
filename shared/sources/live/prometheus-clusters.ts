import type { Gap, Scan } from '../../../schemas/scan.ts';
import type { PrometheusServer } from '../../../schemas/settings/sources.ts';
import { groupBy, keyOf, unique } from '../../core/lists.ts';
import { clusterScope, NOWHERE, type Place, placeOf } from '../../core/scope.ts';
import type { Span } from '../../core/time.ts';
import { count } from '../../core/words.ts';
import { mayNameNode } from '../../ledger/hosts.ts';
import { isFullPlace, statedScope, trueScopes } from '../decode/cluster-labels.ts';
import { cardsShown, decodePrometheusSeries, type Series } from '../decode/series.ts';
import { gapFor } from './errors.ts';
import type { ClientContext } from './http.ts';
import { type Json, textAt } from './json.ts';
import { createPrometheusClient, metricNamed, type PrometheusClient } from './prometheus.ts';
import { type Access, bareCandidate, type Candidate } from './target.ts';

const DCGM_LOAD = ['DCGM_FI_DEV_GPU_UTIL', 'DCGM_FI_PROF_GR_ENGINE_ACTIVE'];
const LOAD = [...DCGM_LOAD, ...DCGM_LOAD.map((name) => name.toLowerCase()), 'nvidia_smi_utilization_gpu_ratio'];
/** The labels that tell one cluster's series from another's. */
const PLACE_LABELS = ['project_id', 'location', 'cluster', 'cluster_name'];

/** Clients that see only a cluster's series, for each of its servers that answered when the scan was planned. */
export const prometheusOf = (access: Access, context: ClientContext): PrometheusClient[] =>
  access.prometheus.flatMap(({ server, labels }) => {
    const settings = context.settings.prometheus[server];
    return settings && labels ? [createPrometheusClient(settings, context).within(labels)] : [];
  });

/** How many GPUs a cluster's servers show on each node in a span. */
export async function readCards(servers: PrometheusClient[], span: Span): Promise<Map<string | null, number>> {
  const found = await Promise.all(servers.flatMap((one) => LOAD.map((name) => one.series([metricNamed(name)], span))));
  for (const server of servers) server.checkWhole();
  return cardsShown(found.flat().flatMap((metric) => decodePrometheusSeries({ metric, values: [] }) ?? []));
}

/** A project or a location that either side leaves out does not tell them apart. */
const fits = (part: Partial<Place>, { place }: Candidate): boolean =>
  (!part.cluster || part.cluster === place.cluster) &&
  (['project', 'location'] as const).every((key) => !part[key] || !place[key] || part[key] === place[key]);

const namedPlace = (cluster: string): Place => (cluster.includes('/') ? placeOf(cluster) : { ...NOWHERE, cluster });

/** The clusters that some series may belong to: by the names of their nodes, else by their labels. */
function homesOf(all: Series[], place: Partial<Place>, clusters: Candidate[], alone: boolean): Candidate[] {
  const nodes = unique(all.flatMap(({ identity }) => identity.node ?? []));
  const byNode = clusters.filter(({ nodePrefixes }) =>
    nodePrefixes.some((prefix) => nodes.some((node) => node.startsWith(prefix))),
  );
  if (byNode.length > 0) return byNode;
  const wanted = clusters.filter((cluster) => cluster.wanted);
  // Nothing tells the nodes of a lone kube context, and its name need not be the one in the labels.
  if (alone && wanted.length === 1 && wanted.every(({ access }) => !access.google && access.kubeContext !== null))
    return wanted;
  const byLabel = (place.cluster ? clusters : wanted).filter((cluster) => fits(place, cluster));
  // A name that no cluster has does not make another cluster of hosts that may be any nodes.
  const anywhere = alone && byLabel.length === 0 && !isFullPlace(place) && !nodes.some(mayNameNode);
  return anywhere ? wanted.filter((cluster) => fits({ ...place, cluster: '' }, cluster)) : byLabel;
}

/** Tells clusters which of a server's series are theirs, and adds the clusters that only the server knows. */
export async function attachPrometheus(
  settings: PrometheusServer,
  clusters: Candidate[],
  scan: Scan,
  context: ClientContext,
): Promise<Gap[]> {
  const server = context.settings.prometheus.indexOf(settings);
  const client = createPrometheusClient(settings, context);
  const named = settings.cluster ? namedPlace(settings.cluster) : null;
  const scope = clusterScope(named ?? NOWHERE);
  const namedHomes = named && clusters.filter((cluster) => fits(named, cluster));

  let found: Json[];
  try {
    const span = { from: Math.min(scan.from, scan.at - context.settings.scan.backfill), to: scan.at };
    found = (await Promise.all(LOAD.map((name) => client.series([metricNamed(name)], span)))).flat();
    if (found.length === 0) client.checkWhole();
  } catch (error) {
    for (const { access } of namedHomes ?? clusters) access.prometheus.push({ server, labels: null });
    return [gapFor(scope, 'DCGM metrics', error).gap];
  }
  if (found.length === 0) return [{ scope, reason: `${client.name} has no DCGM series of GPU load in the window.` }];

  const gaps: Gap[] = [];
  // The clusters that this server's own labels give are told apart by those labels.
  const known = [...clusters];
  const labelsOf = (metric: Json): [string, string][] =>
    named ? [] : PLACE_LABELS.map((label) => [label, textAt(metric, label)]);
  const groups = [...groupBy(found, (metric) => keyOf(...labelsOf(metric).flat())).values()].map((metrics) => ({
    labels: Object.fromEntries(labelsOf(metrics[0])),
    series: metrics.flatMap((metric) => decodePrometheusSeries({ metric, values: [] }) ?? []),
  }));
  const isKnown = (place: Partial<Place>): boolean => known.some((cluster) => fits(place, cluster));
  const corrected = trueScopes([groups.flatMap(({ series }) => series)], isKnown);
  const placeOfGroup = ({ series: [first] }: { series: Series[] }): Place => {
    const stated = { ...NOWHERE, ...first?.place };
    const scope = corrected.get(statedScope(stated));
    return scope === undefined ? stated : scope ? placeOf(scope) : { ...NOWHERE, project: stated.project };
  };
  const fleets = groupBy(groups, (group) => clusterScope(placeOfGroup(group)));
  for (const fleet of fleets.values()) {
    const all = fleet.flatMap(({ series }) => series);
    const place = placeOfGroup(fleet[0]);
    const homes = namedHomes ?? homesOf(all, place, known, fleets.size === 1);
    if (homes.length > 1) {
      const problem = `${client.name} has series that could belong to any of ${count(homes.length, 'cluster')}`;
      gaps.push({ scope, reason: `${problem}, so they were left out. Set its \`cluster\` to PROJECT/LOCATION/NAME.` });
      continue;
    }
    const home = homes[0] ?? bareCandidate(named ?? place, false);
    if (homes.length === 0) clusters.push(home);
    home.wanted = true;
    home.accelerators = Math.max(home.accelerators, unique(all.map(({ identity }) => identity.device)).length);
    for (const { labels } of fleet) home.access.prometheus.push({ server, labels });
  }
  try {
    client.checkWhole();
  } catch (error) {
    gaps.push(gapFor(scope, 'The list of DCGM series', error).gap);
  }
  return gaps;
}

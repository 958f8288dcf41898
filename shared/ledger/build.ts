import type { NodeSample } from '../../schemas/samples/kubernetes.ts';
import { HOUR } from '../../schemas/time.ts';
import { compareText, groupBy, unique } from '../core/lists.ts';
import { clip, lengthOf } from '../core/spans.ts';
import { hoursIn } from '../core/time.ts';
import { isFinished } from '../fleet/holdings.ts';
import type { NewEntry } from './entries.ts';
import { billedAs, entriesOf } from './entries.ts';
import { areUnchanging, withoutFrozen, withoutOutdated } from './frozen.ts';
import { groupEntries } from './groups.ts';
import type { ClusterHistory } from './history.ts';
import { lifetimesOf, type NodeLifetime } from './lifetimes.ts';
import { accountNodeHour } from './node-hour.ts';
import { placeSeries } from './placement.ts';
import { indexOwners, podIntervalsOf, withDeviceHolders } from './pod-intervals.ts';
import { countingRequests } from './requests.ts';
import { isDcgm, type Series, unpackSeries } from './series.ts';

export interface ClusterLedger {
  entries: NewEntry[];
  /** The series that were tied to a node, by its name. */
  byNode: Map<string, Series[]>;
  /** Devices whose series could not be tied to a node. */
  unplaced: number;
}

/** DCGM names holders only if it is set up to. It is not if it names none although Pods hold GPUs that it reports on. */
function dcgmNamesHolders({ pods }: ClusterHistory, byNode: Map<string, Series[]>): boolean {
  for (const series of byNode.values()) if (series.some((one) => isDcgm(one) && one.holder !== null)) return true;
  return !pods.some((pod) => {
    const asks = Object.keys(pod.requests).length > 0 || pod.claims?.length !== 0;
    const reported = (one: Series): boolean =>
      isDcgm(one) && one.span.to > (pod.startedAt ?? 0) && one.span.from < pod.seenAt;
    return asks && !isFinished(pod) && byNode.get(pod.node ?? '')?.some(reported);
  });
}

/** Shared GPUs, and GPUs that GKE's device plugin does not offer, have no container series. */
const hasContainerSeries = (node: NodeSample): boolean => node.sharing === 'none' && node.manager === 'gke';

/** Puts each paid accelerator-second of a cluster, over some hours, into exactly one state. */
export function buildLedger(history: ClusterHistory): ClusterLedger {
  const { cluster, scan, settings } = history;
  const podsListed = cluster.read.has('pods');
  const placed = placeSeries(
    history,
    withoutFrozen(
      unpackSeries(podsListed ? history.series : withDeviceHolders(history.series)),
      settings.thresholds.idle,
    ),
  );
  const byNode = withoutOutdated(history, placed.byNode);
  const dcgmNames = dcgmNamesHolders(history, byNode);
  const owners = indexOwners(history);
  const withRequests = countingRequests(history, owners);
  const observations = groupBy(history.nodes, ({ name }) => name);
  const pods = groupBy(history.pods, ({ node }) => node);
  const downtime = groupBy(history.downtime, ({ node }) => node);

  const entries: NewEntry[] = [];
  const allLifetimes: NodeLifetime[] = [];
  for (const name of unique([...observations.keys(), ...byNode.keys()]).sort(compareText)) {
    const series = byNode.get(name) ?? [];
    const byHour = groupBy(series, ({ sample }) => sample.hour);
    for (const lifetime of lifetimesOf(history, name, observations.get(name) ?? [], series)) {
      const billed = clip(lifetime, history.span);
      if (lengthOf(billed) === 0) continue;
      allLifetimes.push(lifetime);
      const { node, consumption } = lifetime;
      const billedNode = billedAs(history, node, name, consumption);
      const shared = {
        lifetime,
        windowStart: scan.from,
        intervals: podIntervalsOf(node, pods.get(name) ?? [], series, owners, scan.at),
        down: downtime.get(name) ?? [],
        thresholds: settings.thresholds,
        podsListed,
        namesHolders: ({ sample: { source } }: Series): boolean =>
          source === 'dcgm' ? dcgmNames : source === 'node' && history.holdersRead && hasContainerSeries(node),
      };
      for (const hour of hoursIn(billed)) {
        const span = clip({ from: hour, to: hour + HOUR }, billed);
        const own = byHour.get(hour) ?? [];
        const parts = accountNodeHour({ hour, span, series: own, ...shared }).map((part) =>
          withRequests(part, hour, shared.intervals),
        );
        const unchanging = areUnchanging(own);
        for (const entry of entriesOf(billedNode, hour, parts, scan.from)) {
          if (unchanging && entry.measure !== null) entry.unchanging = true;
          entries.push(entry);
        }
      }
    }
  }
  return { entries: entries.concat(groupEntries(history, allLifetimes)), byNode, unplaced: placed.unplaced };
}

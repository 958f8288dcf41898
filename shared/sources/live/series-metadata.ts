import pLimit from 'p-limit';
import type { SeriesIdentity } from '../../../schemas/samples/metric.ts';
import { WORKLOAD_KINDS } from '../../catalog/workload-kinds.ts';
import { groupBy, keyOf, unique } from '../../core/lists.ts';
import type { Span } from '../../core/time.ts';
import { instanceGroupOf } from '../../ledger/hosts.ts';
import { decodeMonitoringSeries, type Series } from '../decode/series.ts';
import { type ClusterSeries, oneOf, QUERIES_AT_ONCE } from './cluster-series.ts';
import { type Json, textAt, valueAt } from './json.ts';

// Series are read raw, and what Monitoring knows of their nodes and Pods is asked for apart. Metadata comes only with a
// reducer, which would blur the samples and might drop the series that lack a label.

interface Subject {
  /** The resource labels that identify it. The last is its name. */
  keys: string[];
  /** A metric that it has even if it has no accelerator series, as under MIG. */
  anyMetric: string;
  always: string[];
  /** Labels that only some have. */
  sometimes: string[];
}

const user = (key: string): string => `metadata.user_labels."${key}"`;
const gke = (name: string): string => user(`cloud.google.com/gke-${name}`);

const NODE: Subject = {
  keys: ['node_name'],
  anyMetric: 'kubernetes.io/node/cpu/allocatable_cores',
  always: [gke('nodepool')],
  sometimes: [
    // Every Node has it, but Google does not say that Monitoring keeps it.
    user('node.kubernetes.io/instance-type'),
    ...['spot', 'preemptible', 'flex-start', 'queued'].map(gke),
    user('cloud.google.com/reservation-name'),
  ],
};

const POD: Subject = {
  keys: ['namespace_name', 'pod_name'],
  anyMetric: 'kubernetes.io/container/uptime',
  always: ['node_name', 'top_level_controller_type', 'top_level_controller_name'].map(
    (key) => `metadata.system_labels.${key}`,
  ),
  sometimes: WORKLOAD_KINDS.flatMap(({ podLabel }) => podLabel ?? []).map(user),
};

/** The nodes of one instance group are alike, so one is asked about for all. */
const groupOf = (node: string): string => instanceGroupOf(node) ?? node;
const podKey = ({ namespace, pod }: SeriesIdentity): string => keyOf(namespace, pod);

/** What several replies about one subject say together, as the decoder would read it on a device's series. */
function identityFrom(replies: Json[]): SeriesIdentity | undefined {
  const labels = (set: string): Json =>
    Object.fromEntries(
      replies.flatMap((reply) => Object.entries(valueAt(reply, 'metadata', set) ?? {})).filter(([, value]) => value),
    );
  const identity = decodeMonitoringSeries({
    metric: { type: 'kubernetes.io/node/accelerator/duty_cycle', labels: { accelerator_id: 'any' } },
    resource: replies[0]?.resource,
    metadata: { systemLabels: labels('systemLabels'), userLabels: labels('userLabels') },
  })?.identity;
  // A StatefulSet's Pod can come back under its name on another node.
  const nodes = unique(replies.map((reply) => textAt(reply, 'metadata', 'systemLabels', 'node_name'))).filter(Boolean);
  return identity && nodes.length > 1 ? { ...identity, node: null } : identity;
}

/** Fills in pools, machine types and owners, which are all that is left of nodes and Pods that are gone. */
export class SeriesMetadata {
  /** The first failure. Series go on without metadata after it. */
  failure: unknown;
  private readonly series: ClusterSeries;
  private readonly limit = pLimit(QUERIES_AT_ONCE);
  private readonly groups = new Map<string, SeriesIdentity | undefined>();
  private readonly pods = new Map<string, SeriesIdentity | undefined>();
  private readonly askedNodes = new Set<string>();
  private readonly deviceNodes = new Map<string, string>();
  private readonly listing: Span | undefined;
  private readonly listedPods = new Set<string>();

  /** Pods that ran throughout `listing` are stored with their owners, and are not asked about. */
  constructor(series: ClusterSeries, listing?: Span) {
    this.series = series;
    this.listing = listing;
  }

  private async ask(type: string, { keys }: Subject, labels: string[], names: string[]): Promise<Json[]> {
    const fields = keys.map((key) => `resource.labels.${key}`);
    const replies = oneOf(fields.at(-1) ?? '', names).map((clause) =>
      this.limit(() => this.series.peaks(type, [...fields, ...labels], [clause])),
    );
    return (await Promise.all(replies)).flat();
  }

  /** In case a series that lacks one label is dropped, those that do not answer are asked about label by label. */
  private async lookUp(type: string, subject: Subject, names: string[]): Promise<SeriesIdentity[]> {
    const idOf = (reply: Json): string[] => subject.keys.map((key) => textAt(reply, 'resource', 'labels', key));
    const namesIn = (replies: Json[]): Set<string> => new Set(replies.map((reply) => idOf(reply).at(-1) ?? ''));
    const full = await this.ask(type, subject, [...subject.always, ...subject.sometimes], unique(names));
    const answered = namesIn(full);
    const plain = await this.ask(
      type,
      subject,
      subject.always,
      unique(names).filter((name) => !answered.has(name)),
    );
    const extra = await Promise.all(
      subject.sometimes.map((label) => this.ask(type, subject, [label], [...namesIn(plain)])),
    );
    const replies = groupBy([full, plain, ...extra].flat(), (reply) => keyOf(...idOf(reply)));
    return [...replies.values()].flatMap((group) => identityFrom(group) ?? []);
  }

  private async learnNodes(type: string, nodes: string[]): Promise<void> {
    const unknown = (): string[] =>
      nodes.filter((node) => !this.groups.has(groupOf(node)) && !this.askedNodes.has(node));
    const oneEach = [...groupBy(unknown(), groupOf).values()].map(([first]) => first);
    // The one that was picked may be too new to have metadata.
    for (const names of [() => oneEach, unknown]) {
      const asked = names();
      for (const node of asked) this.askedNodes.add(node);
      for (const found of await this.lookUp(type, NODE, asked)) {
        if (found.node && (found.machineType || found.pool)) this.groups.set(groupOf(found.node), found);
      }
    }
  }

  private async learnPods(type: string, holders: SeriesIdentity[]): Promise<void> {
    const unknown = holders.filter((holder) => !this.pods.has(podKey(holder)));
    for (const holder of unknown) this.pods.set(podKey(holder), undefined);
    const names = unknown.flatMap(({ pod }) => pod ?? []);
    for (const found of await this.lookUp(type, POD, names)) this.pods.set(podKey(found), found);
  }

  private lacksOwner({ identity, points: { times } }: Series): boolean {
    if (!identity.pod) return false;
    // A stall must have its owner's name even in a scan that cannot list Pods.
    if (!this.listing || identity.signal === 'bandwidth') return true;
    const [newest = 0, oldest = newest] = [times[0], times.at(-1)];
    if (oldest < this.listing.from && newest > this.listing.to) this.listedPods.add(podKey(identity));
    return !this.listedPods.has(podKey(identity));
  }

  /** Completes, in place, the identities of series of one metric type. */
  async describe(type: string, series: Series[]): Promise<void> {
    const identities = series.map(({ identity }) => identity);
    const source = identities[0]?.source;
    try {
      if (this.failure === undefined) {
        await this.learnNodes(
          source === 'node' ? type : NODE.anyMetric,
          unique(identities.flatMap(({ node }) => node ?? [])),
        );
        await this.learnPods(
          source === 'container' ? type : POD.anyMetric,
          series.filter((one) => this.lacksOwner(one)).map(({ identity }) => identity),
        );
      }
    } catch (error) {
      this.failure = error;
    }
    for (const identity of identities) this.complete(identity);
  }

  private complete(identity: SeriesIdentity): void {
    const { node, device } = identity;
    if (node) this.deviceNodes.set(device, node);
    const machine = node ? this.groups.get(groupOf(node)) : undefined;
    const holder = identity.pod ? this.pods.get(podKey(identity)) : undefined;
    identity.node ??= holder?.node ?? this.deviceNodes.get(device) ?? null;
    identity.pool ??= machine?.pool ?? null;
    identity.machineType ??= machine?.machineType ?? null;
    identity.consumption ??= machine?.consumption ?? null;
    identity.workloadKind ??= holder?.workloadKind ?? null;
    identity.workload ??= holder?.workload ?? null;
  }
}

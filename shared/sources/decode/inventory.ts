import type { PoolSample } from '../../../schemas/samples/cluster.ts';
import type { SampleChunk } from '../../../schemas/samples/index.ts';
import type { NamespaceSample, NodeSample, PodSample } from '../../../schemas/samples/kubernetes.ts';
import { isTpu } from '../../catalog/accelerators.ts';
import { compareText, groupBy, keyOf, maxOf, round, sum } from '../../core/lists.ts';
import { isFinished } from '../../fleet/holdings.ts';
import type { DecodedAutoscaler } from './autoscaler.ts';
import { claimedDevices } from './claims.ts';
import { type Controls, controlOf, type DecodedAdmission, ownerKey } from './control.ts';
import type { DecodedController } from './controller.ts';
import { disruptableShares, evictionBlocker, minAvailableOf } from './eviction.ts';
import type { Item } from './fields.ts';
import { fractionsOf } from './fractions.ts';
import type { DecodedNode } from './node.ts';
import { onCards, unitOf } from './node-hardware.ts';
import {
  type DecodedBooking,
  type DecodedBudget,
  type DecodedClaim,
  type DecodedNotice,
  decodeObject,
  type KubeObject,
} from './objects.ts';
import type { DecodedPod } from './pod.ts';
import { requestsAccelerators } from './pod-spec.ts';

const BOOKING_LABEL = 'autoscaling.gke.io/provisioning-request';

interface Daemon {
  node: string;
  cpu: number;
  memoryBytes: number;
}

const byKey = <T>(map: Map<string, T>): T[] => [...map].sort(([a], [b]) => compareText(a, b)).map(([, value]) => value);
const mayHoldAccelerators = (pod: DecodedPod): boolean =>
  requestsAccelerators(pod.sample) || pod.claimNames.length > 0 || pod.sample.otherDevice !== null;

/** No machine type to which GPUs are attached takes more. */
const MOST_ATTACHED = 8;

const mayOfferParts = (node: NodeSample): boolean => node.manager !== 'gke' || node.accelerators > MOST_ATTACHED;

/** A count of units gives way to the pool's, or to that of the series where the units need not be whole cards. */
function recounted(sample: NodeSample, inPool: number, shown: number): NodeSample {
  return isTpu(sample.model) ? sample : onCards(sample, inPool || (mayOfferParts(sample) ? shown : 0));
}

/** Of two observations of one name, keeps the later lifetime, then the one that has ended, whichever came first. */
function keepLatest<T>(map: Map<string, T>, key: string, value: T, rank: (value: T) => number): void {
  const known = map.get(key);
  const order = known ? rank(value) - rank(known) || compareText(JSON.stringify(value), JSON.stringify(known)) : 1;
  if (order > 0) map.set(key, value);
}

/**
 * Joins one cluster's Kubernetes objects into samples. They may come in any order and more than once. With Nodes first,
 * Pods that have nothing to do with accelerators are dropped as they come, so memory follows the accelerator fleet.
 */
export class Inventory {
  private readonly nodes = new Map<string, DecodedNode>();
  private readonly pods = new Map<string, DecodedPod>();
  private readonly daemons = new Map<string, Daemon>();
  private readonly controllers = new Map<string, DecodedController>();
  private readonly autoscalers = new Map<string, DecodedAutoscaler>();
  private readonly admissions = new Map<string, DecodedAdmission>();
  private readonly claims = new Map<string, DecodedClaim>();
  private readonly budgets = new Map<string, DecodedBudget>();
  private readonly notices = new Map<string, DecodedNotice>();
  private readonly bookings = new Map<string, DecodedBooking>();
  private readonly namespaces = new Map<string, NamespaceSample>();
  /** Set by a caller that has listed all HPAs and ScaledObjects. */
  autoscalersRead = false;

  /** Takes a raw object, and its kind if it does not state one. A malformed object is an InputError. */
  add(item: Item, kind?: string, annotations?: readonly string[]): void {
    const object = decodeObject(item, kind, annotations);
    if (object) this.addDecoded(object);
  }

  addDecoded(object: KubeObject): void {
    const even = (): number => 0;
    if (object.type === 'node') keepLatest(this.nodes, object.name, object, ({ sample }) => sample?.createdAt ?? 0);
    else if (object.type === 'pod') this.addPod(object);
    else if (object.type === 'namespace') keepLatest(this.namespaces, object.sample.name, object.sample, even);
    else if (object.type === 'admission')
      keepLatest(this.admissions, ownerKey(object.namespace, object.job), object, ({ createdAt }) => createdAt);
    else if (object.type === 'autoscaler') {
      // A ScaledObject decides over any HPA, and knows more than its own does.
      const rank = ({ sample }: DecodedAutoscaler): number =>
        sample.kind !== 'ScaledObject' ? 0 : sample.min === null ? 1 : 2;
      keepLatest(this.autoscalers, ownerKey(object.namespace, object.sample.target), object, rank);
    } else if (object.type === 'controller') {
      const { namespace, kind, name } = object.sample;
      keepLatest(this.controllers, keyOf(namespace, kind, name), object, ({ sample }) => sample.createdAt ?? 0);
    } else {
      const key = keyOf(object.namespace, object.name);
      if (object.type === 'claim') keepLatest(this.claims, key, object, ({ pods }) => pods.length);
      else if (object.type === 'budget') keepLatest(this.budgets, key, object, even);
      else if (object.type === 'booking') keepLatest(this.bookings, key, object, ({ until }) => until);
      else keepLatest(this.notices, keyOf(key, object.reason), object, ({ at }) => at);
    }
  }

  private addPod(pod: DecodedPod): void {
    const { namespace, name, node, cpu, memoryBytes } = pod.sample;
    const key = keyOf(namespace, name);
    if (!mayHoldAccelerators(pod)) {
      if (!node || isFinished(pod.sample) || this.nodes.get(node)?.sample === null) return;
      // A static Pod is owned by its Node.
      if (pod.owner?.kind === 'DaemonSet' || pod.owner?.kind === 'Node') {
        this.daemons.set(key, { node, cpu, memoryBytes });
        return;
      }
    }
    const progress = ({ sample }: DecodedPod): number => (isFinished(sample) ? 0.2 : sample.node ? 0.1 : 0);
    keepLatest(this.pods, key, pod, (each) => (each.sample.createdAt ?? 0) + progress(each));
  }

  /** Whether only series can say how many cards some node has. */
  needsCardsShown(pools: readonly PoolSample[]): boolean {
    const sized = new Set(pools.flatMap(({ name, accelerators }) => (accelerators > 0 ? name : [])));
    return [...this.nodes.values()].some(
      ({ sample, countedBy }) =>
        sample && countedBy === 'units' && !sized.has(sample.pool ?? '') && mayOfferParts(sample),
    );
  }

  /**
   * Chunks of kind node, pod, workload and namespace, in order of name. Pools, and the cards that series have `shown` on
   * each node, correct the counts that Nodes do not state.
   */
  finish(pools: readonly PoolSample[] = [], shown: ReadonlyMap<string | null, number> = new Map()): SampleChunk[] {
    const pods = this.podSamples();
    const holders = pods.filter((pod) => requestsAccelerators(pod) || pod.claims?.length !== 0);
    const owners = new Set(holders.map((pod) => keyOf(pod.namespace, pod.workloadKind, pod.workload)));
    const workloads = byKey(this.controllers)
      .filter(
        ({ sample, queued, owner }) =>
          owners.has(keyOf(sample.namespace, sample.kind, sample.name)) ||
          (queued && !(owner && this.controllers.get(keyOf(sample.namespace, owner.kind, owner.name))?.queued)),
      )
      .map(({ sample }) => sample);
    const used = new Set([...holders, ...workloads].map(({ namespace }) => namespace));
    return [
      { kind: 'node', rows: this.nodeSamples(pods, pools, shown) },
      { kind: 'pod', rows: pods },
      { kind: 'workload', rows: workloads },
      { kind: 'namespace', rows: byKey(this.namespaces).filter(({ name }) => used.has(name)) },
    ];
  }

  private podSamples(): PodSample[] {
    const nodeOf = (pod: PodSample): NodeSample | null => this.nodes.get(pod.node ?? '')?.sample ?? null;
    const pods = byKey(this.pods);
    const devices = claimedDevices(pods, this.claims, nodeOf);
    const budgets = groupBy(byKey(this.budgets), ({ namespace }) => namespace);
    const bound = pods.filter(({ sample }) => sample.node !== null && !isFinished(sample));
    const disruptable = disruptableShares(bound, byKey(this.budgets));
    const notices = groupBy(byKey(this.notices), ({ namespace, name }) => keyOf(namespace, name));
    const { shares, reservations } = fractionsOf(pods);
    const { controllers, autoscalers, admissions, autoscalersRead } = this;
    const controls: Controls = {
      controllers,
      autoscalers,
      admissions,
      autoscalersRead,
      pod: (namespace, name) => this.pods.get(keyOf(namespace, name)),
    };
    return pods.flatMap((pod) => {
      const { sample } = pod;
      if (reservations.has(pod)) return [];
      const unmeasured =
        sample.otherDevice !== null && nodeOf(sample) !== null && !requestsAccelerators(sample) && !shares.has(pod);
      const claims = unmeasured ? null : (shares.get(pod) ?? (devices.has(pod) ? (devices.get(pod) ?? null) : []));
      const holds = requestsAccelerators(sample) || claims?.length !== 0;
      if (!holds && (!nodeOf(sample) || isFinished(sample) || pod.owner?.kind === 'DaemonSet')) return [];
      const control = controlOf(pod, controls);
      const top = control.owners.at(-1) ?? { kind: 'Pod', name: sample.name };
      const topObject =
        top.kind === 'Pod'
          ? controls.pod(sample.namespace, top.name)
          : controllers.get(ownerKey(sample.namespace, top));
      const said = (sample.node ? [] : (notices.get(keyOf(sample.namespace, sample.name)) ?? []))
        .filter(({ uid }) => uid === null || uid === sample.uid)
        .sort((a, b) => a.at - b.at)
        .map(({ message }) => message);
      const running = sample.node !== null && !isFinished(sample);
      const blocker = (): string | null =>
        unmeasured
          ? `it holds ${sample.otherDevice}, of a device plugin that is not understood`
          : evictionBlocker(pod, nodeOf(sample), budgets.get(sample.namespace) ?? []);
      return {
        ...sample,
        workloadKind: top.kind,
        workload: top.name,
        baseName: topObject?.sample.baseName ?? null,
        claims,
        control: holds ? control : null,
        waitingMessage: [sample.waitingMessage, ...said].filter(Boolean).join(' ') || null,
        disruptableShare: disruptable.get(pod) ?? null,
        minAvailable: running ? minAvailableOf(pod, budgets.get(sample.namespace) ?? []) : null,
        evictionBlocker: running ? blocker() : null,
      };
    });
  }

  private nodeSamples(
    pods: PodSample[],
    pools: readonly PoolSample[],
    shown: ReadonlyMap<string | null, number>,
  ): NodeSample[] {
    const podsOn = groupBy(pods, ({ node }) => node);
    const daemonsOn = groupBy(byKey(this.daemons), ({ node }) => node);
    const poolSizes = new Map(pools.map(({ name, accelerators }) => [name, accelerators]));
    const byRequest = groupBy(this.bookings.values(), ({ request }) => request);
    const byPool = groupBy(this.bookings.values(), ({ pool }) => pool ?? undefined);
    return byKey(this.nodes).flatMap(({ sample: listed, countedBy }) => {
      if (!listed) return [];
      const inPool = poolSizes.get(listed.pool ?? '') ?? 0;
      const sample = countedBy === 'units' ? recounted(listed, inPool, shown.get(listed.name) ?? 0) : listed;
      const daemons = daemonsOn.get(sample.name) ?? [];
      const requested = (podsOn.get(sample.name) ?? []).flatMap(({ requests }) => Object.keys(requests));
      // A Pod can still hold a resource that its node has stopped listing.
      const unlisted = Object.fromEntries(
        requested.map((name) => [name, unitOf(name, sample.model) ?? 1 / sample.clientsPerGpu]),
      );
      const request = sample.labels[BOOKING_LABEL];
      const bookings = (request ? byRequest.get(request) : byPool.get(sample.pool ?? '')) ?? [];
      // Attached GPUs that drop out of a node's capacity are still billed, and only the pool says how many there are.
      const lost = countedBy === 'nothing' || sample.manager === 'gke' ? Math.max(0, inPool - sample.accelerators) : 0;
      return {
        ...sample,
        accelerators: sample.accelerators + lost,
        unallocatable: sample.unallocatable + (sample.manager === 'dra' ? 0 : lost),
        resources: { ...unlisted, ...sample.resources },
        daemonCpu: round(
          sum(daemons, ({ cpu }) => cpu),
          6,
        ),
        daemonMemoryBytes: sum(daemons, ({ memoryBytes }) => memoryBytes),
        bookedUntil: maxOf(bookings, ({ until }) => until),
      };
    });
  }
}

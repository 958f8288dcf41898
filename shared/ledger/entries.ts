import type { PriceNote } from '../../schemas/finding.ts';
import type { NodeSample } from '../../schemas/samples/kubernetes.ts';
import type { LedgerEntry } from '../../schemas/tables/ledger.ts';
import type { Consumption } from '../../schemas/terms.ts';
import { CONSUMPTION_OPTIONS } from '../../schemas/terms.ts';
import { HOUR } from '../../schemas/time.ts';
import type { PriceQuery } from '../catalog/prices/book.ts';
import { groupBy, keyOf, maxOf, sum } from '../core/lists.ts';
import type { Level } from '../core/spans.ts';
import type { Cluster } from '../fleet/fleet.ts';
import { TINY } from '../fleet/holdings.ts';
import { nodeKey } from '../fleet/keys.ts';
import type { ClusterHistory } from './history.ts';
import type { Part } from './node-hour.ts';

/** An entry that is not stored yet, with the kind of node whose price it has. */
export interface NewEntry extends LedgerEntry {
  machine: PriceQuery;
}

/** What the parts are of. `name` is null for the nodes of an instance group. */
export interface Billed {
  cluster: Cluster;
  node: NodeSample;
  name: string | null;
  machine: PriceQuery;
  price: PriceNote | null;
  affinity: LedgerEntry['reservationAffinity'];
}

/** `consumption` is null where only series tell of the node and leave open how it was bought. */
export function billedAs(
  { cluster, prices, outsideReservations }: ClusterHistory,
  node: NodeSample,
  name: string | null,
  consumption: Consumption | null,
): Billed {
  const pool = cluster.pools.find((one) => one.name === node.pool)?.sample;
  const reservation = node.reservation ?? pool?.reservation ?? null;
  const { machineType, model, accelerators, region } = node;
  const own = name === null ? undefined : { scope: cluster.scope, node: name };
  const machine = {
    machineType,
    model,
    accelerators,
    region,
    consumption,
    reservation,
    autopilot: cluster.autopilot,
    node: own,
  };
  const outside = pool?.reservationAffinity === 'none' || (own && outsideReservations.has(nodeKey(own)));
  const known = node.uid !== '' || pool;
  const affinity = reservation !== null ? 'specific' : outside ? 'none' : known ? 'any' : null;
  return { cluster, node, name, machine, price: prices.node(machine), affinity };
}

export const hoursOf = (entries: readonly LedgerEntry[]): number => sum(entries, ({ hours }) => hours);

/** The accelerators that an entry bills at each moment of its span. */
export const levelOf = ({ startsAt, endsAt, hours }: Pick<LedgerEntry, 'startsAt' | 'endsAt' | 'hours'>): Level => ({
  from: startsAt,
  to: endsAt,
  amount: (hours * HOUR) / (endsAt - startsAt),
});

/** Parts that differ only in their device or Pod become one. */
function add(parts: [Part, ...Part[]]): Part {
  const [first] = parts;
  if (parts.length === 1) return first;
  const rate = sum(parts, (part) => part.rate);
  const activity = first.activity && {
    ...first.activity,
    mean: sum(parts, (part) => (part.activity?.mean ?? 0) * part.rate) / rate,
    peak: maxOf(parts, (part) => part.activity?.peak ?? null) ?? 0,
  };
  return { ...first, rate, accelerators: sum(parts, (part) => part.accelerators), activity };
}

/** Joins a part to the one before it only where the two are alike, since an entry is spread evenly over its span. */
function join(parts: Part[], windowStart: number): Part[] {
  if (parts.length === 1) return parts;
  const joined: Part[] = [];
  for (const part of [...groupBy(parts, ({ span }) => span.from).values()]
    .map(add)
    .sort((a, b) => a.span.from - b.span.from)) {
    const last = joined.at(-1);
    const alike =
      last &&
      Math.abs(last.rate - part.rate) < TINY &&
      last.activity?.mean === part.activity?.mean &&
      last.activity?.profile === part.activity?.profile;
    if (alike && last.span.to === part.span.from && part.span.from !== windowStart)
      last.span = { from: last.span.from, to: part.span.to };
    else joined.push({ ...part });
  }
  return joined;
}

/** What some accelerator-hours of a machine cost. A reservation or a commitment may make that another option than its own. */
export const pricedAt = (
  hours: number,
  machine: PriceQuery,
  price: PriceNote | null,
): Pick<LedgerEntry, 'usd' | 'consumption' | 'priceOrigin' | 'priceIsLowerBound'> => ({
  usd: price && (hours * price.usdPerHour) / machine.accelerators,
  consumption: CONSUMPTION_OPTIONS.find((option) => option === price?.consumption) ?? machine.consumption,
  priceOrigin: price?.origin ?? null,
  priceIsLowerBound: price?.lowerBound ?? null,
});

export function toEntry(billed: Billed, hour: number, part: Part): NewEntry {
  const { cluster, node, name, machine, price, affinity } = billed;
  const { span, owner, activity, memory, held } = part;
  const hours = (part.rate * (span.to - span.from)) / HOUR;
  const { usd, consumption, priceOrigin, priceIsLowerBound } = pricedAt(hours, machine, price);
  return {
    scope: cluster.scope,
    hour,
    startsAt: span.from,
    endsAt: span.to,
    project: cluster.project,
    cluster: cluster.cluster,
    pool: node.pool,
    node: name,
    device: part.device,
    model: node.model,
    machineType: node.machineType,
    namespace: owner?.namespace ?? null,
    workloadKind: owner?.workloadKind ?? null,
    workload: owner?.workload ?? null,
    team: owner?.team ?? null,
    user: owner?.user ?? null,
    labels: owner?.labels ?? null,
    state: part.state,
    held,
    accelerators: part.accelerators,
    hours,
    usd,
    consumption,
    priceOrigin,
    priceIsLowerBound,
    measure: activity?.measure ?? null,
    mean: activity?.mean ?? null,
    peak: activity?.peak ?? null,
    lastWorkAt: activity?.lastWorkAt ?? null,
    memoryPeak: memory?.memoryPeak ?? null,
    memoryLow: memory?.memoryLow ?? null,
    memoryTotal: memory?.memoryTotal ?? null,
    pooled: part.pooled,
    profile: (held && activity?.profile) || null,
    location: node.zone ?? node.region,
    reservation: machine.reservation,
    reservationAffinity: affinity,
    committedHours: 0,
    billedOnly: null,
    committedShare: null,
    unchanging: null,
    machine,
  };
}

/** One node's hour as few entries as say it all. */
export function entriesOf(billed: Billed, hour: number, parts: Part[], windowStart: number): NewEntry[] {
  const kinds = groupBy(parts, ({ device, owner, state, held, pooled, activity }) =>
    keyOf(device, owner?.key ?? null, state, Number(held), Number(pooled), activity?.measure ?? null),
  );
  return [...kinds.values()].flatMap((alike) => join(alike, windowStart)).map((part) => toEntry(billed, hour, part));
}

import type { Survey } from '../../schemas/analysis.ts';
import type { CapacitySummary } from '../../schemas/capacity.ts';
import type { CommitmentSample, QueueSample, QuotaSample, ReservationSample } from '../../schemas/samples/capacity.ts';
import type { Gap } from '../../schemas/scan.ts';
import type { Settings } from '../../schemas/settings/index.ts';
import { modelTitle } from '../catalog/accelerators.ts';
import { compareText, groupBy, keyOf, round, sum } from '../core/lists.ts';
import { covers } from '../core/spans.ts';
import { listSome } from '../core/words.ts';
import type { Cluster, Fleet, Pool } from '../fleet/fleet.ts';
import { priceCluster } from '../fleet/pricing.ts';
import type { Commitment } from './commitments.ts';
import { byPool, commitmentPools, commitmentsOf, renewed, unusedPrice } from './commitments.ts';
import type { Commitments } from './committed-hours.ts';
import type { Timeline } from './history.ts';
import { ownUse, type PastReservation, type PastUse, timelinesOf } from './history.ts';
import { type Beside, nodesBeside } from './missed.ts';
import { assignNeeds } from './needs.ts';
import { joinQuotas, type Quotas } from './quota.ts';
import type { Offers } from './reservations.ts';
import {
  type Reservation,
  reservationKey,
  resolveReservations,
  type Scoped,
  unusedOf,
  usdPerHourOf,
} from './reservations.ts';
import { keptOutside, matchReservedSlots, type ReservedSlot, reservedPrices } from './slots.ts';
import { summarizeCapacity } from './summary.ts';

/** Quotas, reservations, commitments and queues at a scan's moment. Its nodes and pools are those of its `clusters`. */
export interface CapacityFacts {
  /** The whole fleet's. In a large fleet they are outlines, so match their nodes and pools to a rule's own by key. */
  clusters: Cluster[];
  /** How the clusters that a rule is not given use their accelerators. */
  elsewhere: Survey;
  summary: CapacitySummary;
  quotas: Quotas;
  /** Pools that need a quota that was not read. */
  withoutQuota: Pool[];
  /** The reservations that bill. */
  reservations: Reservation[];
  /** By their keys, the nodes that run on a reservation or under a commitment. */
  slots: ReadonlyMap<string, ReservedSlot>;
  pastUse: ReadonlyMap<Reservation, PastUse>;
  beside: ReadonlyMap<Reservation, Beside>;
  timelines: Timeline[];
  commitments: Commitments;
  /** The keys of nodes that Compute Engine keeps off reservations that seem to fit them. */
  outsideReservations: ReadonlySet<string>;
  /** Whether a flexible commitment goes on billing for the machines that it covers. */
  flexibleCommitment: boolean;
  gaps: Gap[];
  /** Kueue's objects, by the scope of their cluster. */
  queues: ReadonlyMap<string, QueueSample[]>;
  /** Reserved or committed capacity with no VM on it. */
  unused: { scope: string; accelerators: number; usdPerHour: number | null }[];
}

/** A scan's snapshot, and what earlier scans saw. What is left out is empty. */
export interface CapacityInputs {
  quotas?: Scoped<QuotaSample>[];
  reservations?: Scoped<ReservationSample>[];
  /** This scan's first, and then the last that were read of each. */
  commitments?: Scoped<CommitmentSample>[];
  queues?: Scoped<QueueSample>[];
  past?: PastReservation[];
  pastUse?: PastUse[];
  /** When the projects' reservations were read. */
  listings?: { scope: string; scanAt: number }[];
}

/** One of each, in a fixed order: saved files can overlap, and the warehouse keeps no order. */
const distinct = <T>(items: T[], identity: (item: T) => string): T[] =>
  [...groupBy(items, identity)].sort(([a], [b]) => compareText(a, b)).map(([, [first]]) => first);

const commitmentGaps = (reservations: readonly Reservation[], spare: readonly Commitment[]): Gap[] => [
  ...reservations
    .filter(({ lock, commitment }) => lock === 'commitment' && commitment === null)
    .map(({ scope, sample }) => ({
      scope,
      reason: `The reservation ${sample.name} is under the commitment ${sample.commitment}, which was not read. It is priced on demand, which is too high.`,
    })),
  ...[...groupBy(spare, ({ scope, model }) => keyOf(scope, model)).values()].map((own) => {
    const unused = `${round(sum(own, ({ amounts }) => amounts.accelerators))} × ${modelTitle(own[0].model)}`;
    return {
      scope: own[0].scope,
      reason: `No scanned node or reservation uses ${unused} of the commitment ${listSome(own.map(({ sample }) => sample.name))}. VMs outside GKE may, so that time is unknown.`,
      about: { workloads: [] },
    };
  }),
];

/** Matches a newly assembled fleet's nodes to reservations and commitments, and then prices them. */
export function withCapacity(fleet: Fleet, inputs: CapacityInputs, settings: Settings): FleetWithCapacity {
  const { reservations: samples = [], past = [] } = inputs;
  const terms = {
    at: fleet.scan.at,
    commitments: distinct(inputs.commitments ?? [], ({ scope, region, name }) => keyOf(scope, region, name)).map(
      (sample) => renewed(sample, fleet.scan.at),
    ),
    futures: [...samples, ...past].filter(({ future }) => future),
  };
  const { scan, clusters, projects } = fleet;
  const seen = [...samples.map((sample) => ({ ...sample, seenAt: scan.at })), ...past];
  const made = seen.filter(({ future }) => !future);
  const all = commitmentsOf(terms.commitments, distinct(made, reservationKey), scan.at);
  const poolOf = commitmentPools(
    [...clusters.map(({ project }) => project), ...projects.map(({ name }) => name)],
    settings.prices.shareCommitments,
  );
  const running = all.filter(({ term }) => covers(term, scan.at));
  const pools = byPool(running, poolOf);
  const offers: Offers = { of: (...where) => pools.get(poolOf(...where)) ?? [], left: new Map() };
  const { billing, upcoming } = resolveReservations(samples, terms, offers, fleet.prices);
  const slots = matchReservedSlots(fleet, billing, offers);
  const { now: prices, uncommitted } = reservedPrices(fleet.prices, billing, slots);
  const spare = running
    .filter(({ scope }) => projects.some((project) => project.scope === scope))
    .map((commitment) => ({ ...commitment, amounts: offers.left.get(commitment) ?? commitment.amounts }))
    .filter(({ amounts }) => amounts.accelerators > 1e-6);
  for (const cluster of fleet.clusters) priceCluster(cluster, prices);

  const uses = groupBy(inputs.pastUse ?? [], reservationKey);
  const pastUse = new Map<Reservation, PastUse>();
  for (const reservation of billing) {
    const { sample, scope } = reservation;
    const use = ownUse(sample, uses.get(reservationKey({ ...sample, scope })) ?? []);
    if (use) pastUse.set(reservation, use);
  }
  const quotas = joinQuotas(inputs.quotas ?? []);
  const withoutQuota = assignNeeds(fleet, quotas, billing);
  const queues = distinct(inputs.queues ?? [], (each) =>
    keyOf(each.scope, each.kind, each.namespace, each.ownerKind, each.name),
  );
  const capacity: CapacityFacts = {
    clusters,
    elsewhere: { idle: [], lent: [] },
    summary: summarizeCapacity(quotas, [...billing, ...upcoming], pastUse),
    quotas,
    withoutQuota,
    reservations: billing,
    slots,
    pastUse,
    beside: nodesBeside(fleet, billing, slots, pastUse),
    timelines: timelinesOf(seen, inputs.listings ?? [], scan, terms),
    commitments: { all, poolOf, prices: uncommitted },
    outsideReservations: keptOutside(fleet, billing, slots),
    flexibleCommitment: settings.prices.flexibleCommitment,
    gaps: commitmentGaps(billing, spare),
    queues: groupBy(queues, ({ scope }) => scope),
    unused: [
      ...billing
        .filter((reservation) => unusedOf(reservation) > 0)
        .map((reservation) => ({
          scope: reservation.scope,
          accelerators: unusedOf(reservation),
          usdPerHour: usdPerHourOf(reservation, unusedOf(reservation)),
        })),
      ...spare.map((commitment) => ({
        scope: commitment.scope,
        accelerators: commitment.amounts.accelerators,
        usdPerHour: unusedPrice(commitment, commitment.amounts, fleet.prices)?.usdPerHour ?? null,
      })),
    ],
  };
  return { ...fleet, prices, capacity };
}

export interface FleetWithCapacity extends Fleet {
  capacity: CapacityFacts;
}

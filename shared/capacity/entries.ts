import type { LedgerEntry } from '../../schemas/tables/ledger.ts';
import { HOUR } from '../../schemas/time.ts';
import { placeOf } from '../core/scope.ts';
import type { Level } from '../core/spans.ts';
import { lengthOf } from '../core/spans.ts';
import type { Span } from '../core/time.ts';
import { floorHour } from '../core/time.ts';
import type { NewEntry } from '../ledger/entries.ts';
import { pricedAt } from '../ledger/entries.ts';
import type { Occupancy } from '../ledger/queries.ts';
import type { Commitments } from './committed-hours.ts';
import { applyCommitments, unusedCommitments } from './committed-hours.ts';
import type { Timeline } from './history.ts';
import { machineOn } from './reservations.ts';
import { vacanciesOf } from './vacancy.ts';

/** The columns of billed capacity that is on no node. */
function nodeless(scope: string, { from, to, amount }: Level) {
  return {
    ...{ scope, project: placeOf(scope).project, cluster: '', hour: floorHour(from), startsAt: from, endsAt: to },
    ...{ accelerators: amount, hours: (amount * (to - from)) / HOUR },
    ...{ node: null, device: null, namespace: null, workloadKind: null, workload: null, team: null, user: null },
    ...{ held: false, pooled: false, measure: null, mean: null, peak: null, lastWorkAt: null, profile: null },
    ...{ memoryPeak: null, memoryLow: null, memoryTotal: null, reservationAffinity: null },
    ...{ billedOnly: null, committedShare: null, labels: null, unchanging: null },
  };
}

/**
 * What reservations and commitments bill beyond the nodes on the ledger. VMs outside GKE may use a commitment, so what is
 * left of one is unknown. `occupancy` is of all clusters, for whole hours.
 */
export function projectEntries(
  timelines: readonly Timeline[],
  commitments: Commitments,
  occupancy: readonly Occupancy[],
  span: Span,
  doubtful: ReadonlySet<number>,
): LedgerEntry[] {
  const reserved = vacanciesOf(timelines, occupancy, span, doubtful).map(
    ({ reservation, state, ...level }): NewEntry => {
      const { name, zone, model, machineType } = reservation.sample;
      const entry = nodeless(reservation.scope, level);
      const machine = machineOn(reservation);
      const cost = pricedAt(entry.hours, machine, commitments.prices.node(machine));
      return {
        ...entry,
        ...cost,
        state,
        pool: name,
        reservation: name,
        location: zone,
        model,
        machineType,
        committedHours: 0,
        machine,
      };
    },
  );
  // Nodes use a commitment even if they were priced before it was read.
  applyCommitments(
    commitments,
    reserved,
    occupancy.map((row) => ({ ...row, committedHours: row.hours })),
  );
  const committed = unusedCommitments(commitments, [...occupancy, ...reserved], span).map(
    ({ commitment, price, ...level }): LedgerEntry => {
      const { name, region, plan } = commitment.sample;
      const entry = nodeless(commitment.scope, level);
      const cost = {
        usd: price && (price.usdPerHour * lengthOf(level)) / HOUR,
        priceOrigin: price?.origin ?? null,
        priceIsLowerBound: price?.lowerBound ?? null,
        consumption: plan,
        committedHours: entry.hours,
      };
      return {
        ...entry,
        ...cost,
        state: 'unknown',
        pool: name,
        reservation: null,
        location: region,
        model: commitment.model,
        machineType: null,
      };
    },
  );
  return [...reserved, ...committed];
}

import type { Fix } from '../../schemas/finding.ts';
import type { Settings } from '../../schemas/settings/index.ts';
import { DAY, HOUR } from '../../schemas/time.ts';
import { aboutReservation } from '../capacity/about.ts';
import { coveredShare } from '../capacity/commitments.ts';
import { spareOf } from '../capacity/missed.ts';
import { type Lock, type Reservation, reservationKey, usdPerHourOf } from '../capacity/reservations.ts';
import { isTpu, modelTitle } from '../catalog/accelerators.ts';
import { keyOf, round, unique } from '../core/lists.ts';
import { command } from '../core/shell.ts';
import { formatTime, HOURS_PER_MONTH } from '../core/time.ts';
import { count, formatDuration, formatNumber, listSome } from '../core/words.ts';
import { aboutPool, findingId } from '../fleet/about.ts';
import type { Claim } from '../fleet/claims.ts';
import { step } from '../fleet/fix-parts.ts';
import type { Node } from '../fleet/fleet.ts';
import { acceleratorsOn } from '../fleet/nodes.ts';
import { LOOKBACK } from '../sizing/facts.ts';
import type { Facts } from './facts.ts';
import { cannotTell, fine, RANK, type Rule, type Verdict } from './rule.ts';

const LOCKS: Record<Lock, string> = {
  commitment: 'It is attached to a commitment, so it cannot be made smaller',
  booking: 'It was booked for a fixed period, so it cannot be made smaller',
  block: 'Only your Google account team can change a reservation of this kind',
};

/** How a reservation has been used. Counts are accelerators. */
interface Use {
  /** What has no VM, and what is left of that once the missed nodes have moved in. */
  spare: number;
  surplus: number;
  missed: Node[];
  /** The missed nodes that one fix of their pool moves. */
  movable: Node[];
  /** The most in use that is known of, and the most in the last week. */
  peak: number;
  weekPeak: number;
  onDemandBeside: number;
  /** For how long its use is known, and for how long scans have counted it, VMs outside GKE included. */
  watchedFor: number;
  countedFor: number;
}

/** Use has a weekly rhythm, so less than this says too little to give capacity up. Scans need not fall on the hour. */
const ENOUGH = LOOKBACK - 2 * HOUR;

/** The size that holds the week's peak, and the nodes that are to move in. */
const neededOf = ({ sample }: Reservation, { surplus, weekPeak }: Use): number =>
  Math.min(sample.reserved, Math.max(sample.reserved - surplus, weekPeak));

/** How much longer it must be watched before it is cut to a size. No ledger shows that nothing outside GKE uses it. */
const waitFor = (size: number, { watchedFor, countedFor }: Use): number =>
  Math.max(0, ENOUGH - (size > 0 ? watchedFor : countedFor));

const committedOf = ({ sample, cover }: Reservation): number => round(sample.reserved * coveredShare(cover), 6);
const dayOf = (time: number): string => formatTime(time).slice(0, 10);
const sizeOf = ({ sample }: Reservation, accelerators: number): string =>
  sample.perVm ? count(Math.ceil(accelerators / sample.perVm), 'VM') : count(accelerators, 'chip');

function renewal(reservation: Reservation, use: Use): string {
  const { peak, onDemandBeside, watchedFor } = use;
  const { commitment, endsAt } = reservation;
  if (endsAt === null) return '';
  const ends = `${commitment ? `Its commitment ${commitment.autoRenew ? 'renews itself' : 'ends'}` : 'It ends'} on ${dayOf(endsAt)}`;
  if (waitFor(peak, use) > 0) return `${ends}. A size to renew at needs a week of its use.`;
  const seen = `in the last ${formatDuration(watchedFor)}`;
  const size =
    peak > 0
      ? `renew ${sizeOf(reservation, peak)}, the most in use ${seen}`
      : `nothing was in use ${seen}, so let it end`;
  const more =
    onDemandBeside > 0
      ? `, or take ${sizeOf(reservation, peak + onDemandBeside)} to cover the nodes that pay on demand beside it`
      : '';
  return `${ends}: ${size}${more}.`;
}

function shrink(reservation: Reservation, use: Use): Fix {
  const { peak, watchedFor } = use;
  const { project, sample } = reservation;
  const covered = committedOf(reservation);
  const kept = neededOf(reservation, use);
  const fill = 'Put work on it, or share it with a project that can.';
  if (kept >= sample.reserved)
    return { summary: `${fill} Do not shrink it: all of it was in use in the last week.`, commands: [] };
  if (waitFor(kept, use) > 0) {
    const more = formatDuration(Math.ceil(waitFor(kept, use) / DAY) * DAY);
    return {
      summary: `${fill} Whether to give any of it up needs a week of its use: scan for ${more} more.`,
      commands: [],
    };
  }
  const gcloud = (verb: string, ...flags: string[]): string =>
    command(
      'gcloud',
      'compute',
      'reservations',
      verb,
      sample.name,
      `--zone=${sample.zone}`,
      `--project=${project || 'PROJECT'}`,
      ...flags,
    );
  return {
    summary: kept > 0 ? `Shrink it to ${sizeOf(reservation, kept)}.` : 'Delete it.',
    commands: [kept > 0 ? gcloud('update', `--vm-count=${Math.ceil(kept / (sample.perVm ?? 1))}`) : gcloud('delete')],
    undo:
      kept > 0
        ? step(
            'Grow it again, if the zone has the capacity.',
            gcloud('update', `--vm-count=${Math.ceil(sample.reserved / (sample.perVm ?? 1))}`),
          )
        : step('A deletion cannot be undone: make a new reservation, if the zone has the capacity.'),
    cautions: [
      'Capacity that you release may be hard to get back.',
      peak > kept && `${sizeOf(reservation, peak)} ran on it at some time in the last ${formatDuration(watchedFor)}.`,
      sample.sharedWith.length > 0 && 'It is shared: ask the other projects first.',
      covered > kept && `A commitment goes on billing for ${formatNumber(covered)} of its accelerators.`,
    ].filter((caution) => caution !== false),
  };
}

const nodesOf = (nodes: Node[]): string =>
  `${count(nodes.length, 'node')} of ${listSome(unique(nodes.map(({ pool }) => pool.name)))}`;

function fixFor(reservation: Reservation, use: Use): Fix {
  const { lock, sample } = reservation;
  const moving = new Set(use.movable);
  const left = use.missed.filter((node) => !moving.has(node));
  const why =
    isTpu(sample.model) && !sample.specific
      ? 'TPU nodes that GKE makes can use only a specific reservation. Ask your Google account team for one in its place'
      : 'GKE makes them, and their Pods can select only one reservation, or only those that need no naming. Scan again once the others have moved';
  const move = moving.size > 0 && `Move ${nodesOf(use.movable)} onto it.`;
  const stay = left.length > 0 && `It has room for ${nodesOf(left)} that cannot move onto it now: ${why}.`;
  const rest: Fix =
    use.surplus === 0
      ? { summary: '', commands: [] }
      : lock
        ? { summary: `${LOCKS[lock]}: put work on it, or share it with a project that can.`, commands: [] }
        : shrink(reservation, use);
  return { ...rest, summary: [move, stay, rest.summary, lock && renewal(reservation, use)].filter(Boolean).join(' ') };
}

function claimsOn(reservation: Reservation, use: Use): Claim[] {
  const { surplus } = use;
  if (surplus === 0) return [];
  const { lock, sample, scope, price } = reservation;
  const monthly = (accelerators: number): number | null => usdPerHourOf(reservation, accelerators * HOURS_PER_MONTH);
  const kept = neededOf(reservation, use);
  const shrinks = !lock && waitFor(kept, use) === 0;
  const released = sample.reserved - Math.max(kept, committedOf(reservation));
  return [
    {
      key: keyOf('reservation', reservationKey({ ...sample, scope })),
      usdPerMonth: monthly(surplus),
      cashUsdPerMonth: shrinks ? monthly(released) : 0,
      price,
      node: null,
    },
  ];
}

function judge(reservation: Reservation, { capacity, scan, projects, sizing }: Facts, settings: Settings): Verdict {
  const { sample, inUse, commitment, endsAt, lock, consumption } = reservation;
  const { after, endsWithin } = settings.rules['unused-reservation'];
  const about = aboutReservation(reservation);
  const past = capacity.pastUse.get(reservation);
  const beside = capacity.beside.get(reservation);
  const missed = settings.disabledRules.includes('reservation-missed') ? [] : (beside?.missed ?? []);
  const spare = spareOf(reservation, past);
  const ledger = sizing.reservations.get(reservation);
  const weekPeak = Math.max(inUse, past?.weekPeak ?? 0, ledger?.peak ?? 0);
  const countedFor = scan.at - (past?.firstSeenAt ?? scan.at);
  const ledgerFrom = Math.max(ledger?.since ?? scan.at, reservation.startsAt ?? 0);
  const use: Use = {
    spare,
    surplus: spare - acceleratorsOn(missed),
    missed,
    movable: missed.length > 0 ? (beside?.movable ?? []) : [],
    peak: Math.max(weekPeak, past?.peak ?? 0),
    weekPeak,
    onDemandBeside: beside?.accelerators ?? 0,
    watchedFor: Math.max(countedFor, scan.at - ledgerFrom),
    countedFor,
  };
  const renewalDue = commitment && endsAt !== null && endsAt - scan.at <= endsWithin;
  if (spare === 0 && !renewalDue)
    return fine(about, `all ${formatNumber(sample.reserved)} were in use in the last ${formatDuration(after)}`);
  if (sample.status !== 'READY') return cannotTell(about, 'it is being changed');

  const termsRead = projects.some(({ scope, read }) => scope === reservation.scope && read.has('commitments'));
  const fix = spare > 0 ? fixFor(reservation, use) : { summary: renewal(reservation, use), commands: [] };
  if (!termsRead && lock === 'commitment') {
    fix.cautions = ['Its commitment was not read, so it is valued at the on-demand rate, which is higher.'];
  }
  const reserved = count(sample.reserved, `reserved ${modelTitle(sample.model)}`);
  return {
    verdict: 'finding',
    about,
    severity: use.surplus > 0 ? 'warning' : 'info',
    summary:
      spare > 0
        ? `${formatNumber(spare)} of its ${reserved} ${spare === 1 ? 'bills' : 'bill'} with no VM.`
        : `Its ${reserved} ${sample.reserved === 1 ? 'is' : 'are'} in use, and its commitment ends soon.`,
    accelerators: spare,
    since: spare > 0 ? (past?.lastFullAt ?? past?.firstSeenAt) : null,
    claims: claimsOn(reservation, use),
    evidence: {
      machineType: sample.machineType,
      model: sample.model,
      consumption,
      reserved: sample.reserved,
      inUse,
      peakInUse: use.peak,
      weekPeakInUse: weekPeak,
      watchedHours: round(use.watchedFor / HOUR, 1),
      onDemandBeside: use.onDemandBeside,
      lockedBy: lock,
      commitment: commitment?.name ?? sample.commitment,
      endsAt: endsAt === null ? null : formatTime(endsAt),
      shared: sample.sharedWith.length > 0,
    },
    fix,
    related: unique(missed.map(({ pool }) => pool)).map((pool) => findingId('reservation-missed', aboutPool(pool))),
  };
}

export const unusedReservation: Rule<'waste'> = {
  id: 'unused-reservation',
  analyzer: 'waste',
  rank: RANK.waste,
  needs: ['reservations'],
  judge: (facts, settings) => facts.capacity.reservations.map((reservation) => judge(reservation, facts, settings)),
};

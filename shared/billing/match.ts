import type { InvoiceHour } from '../../schemas/tables/billing.ts';
import type { LedgerEntry } from '../../schemas/tables/ledger.ts';
import { HOUR } from '../../schemas/time.ts';
import { machineOf } from '../catalog/machines.ts';
import { reservationPath } from '../catalog/reservation-path.ts';
import { groupBy, keyOf, sum } from '../core/lists.ts';
import { clusterScope, isClusterScope, isProjectNumber, placeOf, projectScope, regionOf } from '../core/scope.ts';
import { lengthOf, subtractSpans } from '../core/spans.ts';
import type { Span } from '../core/time.ts';
import { hoursOf } from '../ledger/entries.ts';
import type { Charge } from './charges.ts';

/** Stands for the hours of a charge that has none, since totals pass over an entry without any. */
const NO_HOURS = 1e-9;
/** The bill and the scans may differ by this part of a node's hour before the rest counts as unseen. */
const SLACK = 0.01;
const NOTHING = 1e-9;

/** GKE names a node for its cluster and pool, and adds a hash and four characters. */
const isGkeName = (name: string | null): boolean => /^gk[e3]-.+-\w{4}$/.test(name ?? '');
const isAutopilotName = (name: string | null): boolean => name?.startsWith('gk3-') ?? false;
const groupOf = (node: string): string => node.slice(0, node.lastIndexOf('-'));
const clusterKey = ({ project, cluster, clusterLocation }: Charge): string => keyOf(project, clusterLocation, cluster);

/** Whether nothing says that the two are in different places. Saved files may know a project only by its number. */
function agrees(charge: Charge, { project, location }: LedgerEntry): boolean {
  const elsewhere = location && ![charge.zone ?? location, regionOf(charge.zone ?? '')].includes(location);
  const otherRegion = location && charge.region && regionOf(location) !== charge.region;
  return (
    !elsewhere && !otherRegion && (!project || isProjectNumber(project) || project === (charge.project ?? project))
  );
}

const billedAt = (charge: Pick<Charge, 'usd' | 'committedUsd'>, usd: number) => ({
  usd,
  priceOrigin: 'billed' as const,
  priceIsLowerBound: false,
  committedShare: charge.usd > 0 ? Math.min(1, Math.max(0, charge.committedUsd / charge.usd)) : 0,
});

function unseenEntry(charge: Charge, scope: string, hour: number, span: Span, hours: number, usd: number): LedgerEntry {
  const { kind, node, model, machineType, consumption, reservation } = charge;
  return {
    ...{ scope, hour, startsAt: span.from, endsAt: span.to },
    ...{ project: placeOf(scope).project, cluster: placeOf(scope).cluster },
    pool: kind === 'reservation' ? reservation : charge.pool,
    ...{ node, model, machineType, consumption, reservation, location: charge.zone ?? charge.region },
    state: kind === 'reservation' ? 'reserved_unused' : 'unknown',
    ...{ accelerators: (hours * HOUR) / lengthOf(span), hours, committedHours: kind === 'commitment' ? hours : 0 },
    ...{ device: null, namespace: null, workloadKind: null, workload: null, team: null, user: null },
    ...{ held: false, pooled: false, measure: null, mean: null, peak: null, lastWorkAt: null, profile: null },
    ...{ memoryPeak: null, memoryLow: null, memoryTotal: null, reservationAffinity: null, labels: null },
    ...billedAt(charge, usd),
    billedOnly: true,
    unchanging: null,
  };
}

/** A correction may repeat usage, and a part of a GPU is billed in units of its own, so the machine bounds the hours. */
function billedHours({ kind, node, machineType, hours, usd }: Charge): number {
  const most = node === null ? undefined : machineOf(machineType)?.accelerators;
  if (hours > NOTHING) return Math.min(hours, most ?? hours);
  return kind === 'vm' && usd > 0 && hours === 0 ? (most ?? 0) : 0;
}

/** Puts one hour's charges on the entries of all scopes in that hour. */
class Matcher {
  readonly entries: LedgerEntry[];
  readonly invoice = new Map<string, InvoiceHour>();
  private readonly hour: number;
  private readonly taken = new Set<LedgerEntry>();
  /** The ledger's scope for the export's clusters and instance groups, which it may know by another name or none. */
  private readonly scopes = new Map<string, string>();

  constructor(hour: number, stored: readonly LedgerEntry[]) {
    this.hour = hour;
    this.entries = stored.flatMap((entry) => (entry.billedOnly ? [] : { ...entry }));
  }

  match(charges: readonly Charge[]): void {
    const byNode = groupBy(this.entries, ({ node }) => node?.split('.', 1)[0]);
    for (const { node, scope } of this.entries) if (node && isGkeName(node)) this.scopes.set(groupOf(node), scope);
    const rest = charges.filter((charge) => {
      const own = charge.node === null ? [] : this.free(byNode.get(charge.node) ?? [], charge);
      if (own[0] && charge.cluster) this.scopes.set(clusterKey(charge), own[0].scope);
      if (own.length > 0) this.settle(charge, own);
      return own.length === 0;
    });

    const kinds = groupBy(rest, ({ kind }) => kind);
    const nodeless = this.entries.filter(({ scope, node }) => node === null && !isClusterScope(scope));
    const byPool = groupBy(this.entries, ({ scope, pool }) => keyOf(scope, pool));
    for (const charge of kinds.get('vm') ?? []) {
      if (charge.cluster === null && !isGkeName(charge.node))
        this.note(charge, projectScope(charge.project ?? ''), null);
    }
    const inGke = (kinds.get('vm') ?? []).filter(({ cluster, node }) => cluster !== null || isGkeName(node));
    for (const [key, same] of groupBy(inGke, (charge) => keyOf(this.scopeOf(charge), charge.pool))) {
      // Instance groups count nodes that they do not name, and some charges name no VM.
      const unnamed = same.some(({ node }) => node === null);
      const own = (same[0].pool === null ? [] : (byPool.get(key) ?? [])).filter(
        (entry) => !this.taken.has(entry) && (unnamed || entry.node === null),
      );
      if (own.length > 0) this.settle(together(same), own);
      else for (const charge of same) this.settle(charge, []);
    }

    const named = new Set(charges.flatMap(({ reservation }) => reservation ?? []));
    const nameOf = ({ reservation }: LedgerEntry): string => reservationPath(reservation ?? '').name;
    for (const charge of kinds.get('reservation') ?? []) {
      const own = this.free(nodeless, charge).filter((entry) => nameOf(entry) === charge.reservation);
      const unused = own.filter(({ state }) => state === 'reserved_unused');
      this.settle(charge, unused.length > 0 ? unused : own);
    }
    for (const charge of kinds.get('commitment') ?? []) {
      const own = this.free(nodeless, { ...charge, project: null });
      this.settle(
        charge,
        own.filter(({ reservation, model }) => reservation === null && model === charge.model),
      );
    }
    for (const charge of kinds.get('premium') ?? []) this.addPremium(charge);
    // What the scans could not place of a reservation was used by VMs, and has been charged to those.
    for (const entry of nodeless) {
      if (!this.taken.has(entry) && named.has(nameOf(entry))) Object.assign(entry, { usd: 0, priceOrigin: 'billed' });
    }
  }

  private free(entries: readonly LedgerEntry[], charge: Charge): LedgerEntry[] {
    return entries.filter((entry) => !this.taken.has(entry) && agrees(charge, entry));
  }

  private scopeOf(charge: Charge): string {
    const { cluster, clusterLocation, node } = charge;
    const project = charge.project ?? '';
    const known = this.scopes.get(clusterKey(charge)) ?? this.scopes.get(groupOf(node ?? ''));
    if (charge.kind === 'reservation' || (!known && cluster === null)) return projectScope(project);
    return known ?? clusterScope({ project, location: clusterLocation ?? '', cluster: cluster ?? '' });
  }

  /** Spreads a charge over the time that scans saw, and adds the time that they did not. */
  private settle(charge: Charge, own: readonly LedgerEntry[]): void {
    const scope = own[0]?.scope ?? this.scopeOf(charge);
    const [seen, billed] = [hoursOf(own), billedHours(charge)];
    const unseen = billed * (1 - SLACK) > seen ? billed - seen : seen > 0 ? 0 : NO_HOURS;
    const rate = charge.usd / (seen + unseen);
    for (const entry of own) this.taken.add(Object.assign(entry, billedAt(charge, entry.hours * rate)));
    this.note(charge, scope, unseen / (seen + unseen));
    if (unseen === 0 || (unseen === NO_HOURS && Math.abs(charge.usd) < NOTHING)) return;

    const whole = { from: this.hour, to: this.hour + HOUR };
    const rest = subtractSpans(
      [whole],
      own.map(({ startsAt, endsAt }) => ({ from: startsAt, to: endsAt })),
    );
    const spans = charge.node !== null && rest.length > 0 ? rest : [whole];
    for (const span of spans) {
      const hours = (unseen * lengthOf(span)) / sum(spans, lengthOf);
      const named = { ...charge, pool: own[0]?.pool ?? charge.pool };
      this.entries.push(unseenEntry(named, scope, this.hour, span, hours, hours * rate));
    }
  }

  /** Autopilot's premium names no VM. It is part of the price of the Autopilot nodes that it can be for, by their hours. */
  private addPremium(charge: Charge): void {
    const own = this.entries.filter(
      (entry) =>
        (this.taken.has(entry) || entry.billedOnly) &&
        isAutopilotName(entry.node) &&
        agrees(charge, entry) &&
        (charge.model ?? entry.model) === entry.model &&
        (charge.consumption === 'spot') === (entry.consumption === 'spot') &&
        (charge.cluster === null || entry.scope === this.scopeOf(charge)),
    );
    const hours = hoursOf(own);
    if (hours <= NO_HOURS) {
      this.settle(charge, []);
      return;
    }
    for (const entry of own) {
      const [before, part] = [entry.usd ?? 0, entry.hours / hours];
      const committedUsd = before * (entry.committedShare ?? 0) + charge.committedUsd * part;
      const usd = before + charge.usd * part;
      Object.assign(entry, billedAt({ usd, committedUsd }, usd));
      this.note(charge, entry.scope, entry.billedOnly ? 1 : 0, part);
    }
  }

  /** `unseen` is the part that no scan saw, or null for what is outside GKE. `share` is the scope's part of the charge. */
  private note({ invoiced, usd: total, listUsd }: Charge, scope: string, unseen: number | null, share = 1): void {
    for (const [invoiceMonth, whole] of invoiced) {
      const usd = whole * share;
      const key = keyOf(scope, invoiceMonth);
      const none = { billedUsd: 0, unmatchedUsd: 0, outsideUsd: 0, listUsd: 0 };
      const row = this.invoice.get(key) ?? { hour: this.hour, scope, invoiceMonth, ...none };
      this.invoice.set(key, row);
      if (unseen === null) row.outsideUsd += usd;
      else {
        row.billedUsd += usd;
        row.unmatchedUsd += usd * unseen;
        row.listUsd += listUsd * (Math.abs(total) > NOTHING ? usd / total : share / invoiced.size);
      }
    }
  }
}

function together(charges: [Charge, ...Charge[]]): Charge {
  const invoiced = groupBy(
    charges.flatMap((charge) => [...charge.invoiced]),
    ([month]) => month,
  );
  return {
    ...charges[0],
    node: null,
    hours: sum(charges, billedHours),
    usd: sum(charges, ({ usd }) => usd),
    listUsd: sum(charges, ({ listUsd }) => listUsd),
    committedUsd: sum(charges, ({ committedUsd }) => committedUsd),
    invoiced: new Map([...invoiced].map(([month, parts]) => [month, sum(parts, ([, usd]) => usd)])),
  };
}

/**
 * One hour of the ledger at what was billed. It starts again from what scans saw, so matching twice changes nothing.
 * Entries that no charge names keep their price.
 */
export function matchHour(
  hour: number,
  charges: readonly Charge[],
  stored: readonly LedgerEntry[],
): { entries: LedgerEntry[]; invoice: InvoiceHour[] } {
  const matcher = new Matcher(hour, stored);
  matcher.match(charges);
  return { entries: matcher.entries, invoice: [...matcher.invoice.values()] };
}

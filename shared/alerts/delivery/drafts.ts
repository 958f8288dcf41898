import type { Delivery, DestinationRecord } from '../../../schemas/alerts.ts';
import type { Saving } from '../../../schemas/savings.ts';
import type { AlertSettings } from '../../../schemas/settings/alerts.ts';
import type { Budget } from '../../../schemas/settings/billing.ts';
import type { Notification } from '../../../schemas/tables/alerts.ts';
import { DAY } from '../../../schemas/time.ts';
import type { Message } from '../../core/channels.ts';
import { unique } from '../../core/lists.ts';
import type { Context } from '../../core/ports.ts';
import { formatTime } from '../../core/time.ts';
import { count } from '../../core/words.ts';
import { loadResolutions } from '../../findings/load-resolutions.ts';
import { loadSavings } from '../../findings/savings/store.ts';
import { loadDigestSummary } from '../../report/load-digest.ts';
import { type BudgetStanding, loadBudgets, loadTeamWeek } from '../../report/load-spend.ts';
import type { DigestSummary } from '../../report/summary.ts';
import { monthlyTotal } from '../../report/totals.ts';
import { alertMessage, gapsNote } from '../alert-message.ts';
import { budgetMessage, budgetsDue, receiverOf } from '../budgets.ts';
import { adviceDigest, fleetDigest, teamDigest } from '../digest-message.ts';
import { digestWeek } from '../hours.ts';
import { afterTelling, observe, whatIsDue } from '../life-cycle.ts';
import { linkerFor, withLinks } from '../links.ts';
import { destinationLabel } from '../receivers.ts';
import { deservesAlert } from '../routing.ts';
import { ANNOUNCED_WITHIN, isConfirmed, savingKey } from '../saved.ts';
import { signalsFor } from '../signals.ts';
import type { Audience, Briefing } from './briefing.ts';

/** A message that is due. */
export interface Draft {
  message: Message;
  usdPerMonth: number | null;
  reasons: Notification['reasons'];
  /** How the record changes once it is sent. */
  sent: Partial<DestinationRecord>;
}

/** Works out one kind of message for one destination. Null if none is due. */
export type Drafter = (record: DestinationRecord, audience: Audience) => Promise<Draft | null>;

export const KINDS: readonly Delivery['kind'][] = ['alert', 'budget', 'digest'];

/** The record once it has taken in the scan. A new destination's first weekly digest is the next that falls due. */
export function observed(
  record: DestinationRecord | null,
  audience: Audience,
  { outcome, view }: Briefing,
  alerts: AlertSettings,
): DestinationRecord {
  const week = digestWeek(view.at, audience.receiver, alerts);
  const nothingToDigest =
    audience.digest === 'off' ||
    (audience.digest === 'advice' && audience.advice.length === 0 && audience.team === null);
  return {
    receiver: audience.destination.receiver,
    announced: [],
    budgetsTold: [],
    attempts: 0,
    lease: null,
    notBefore: 0,
    failure: null,
    unlogged: [],
    ...record,
    newest: { at: outcome.scan.at, startedAt: outcome.scan.startedAt },
    known: observe(record?.known ?? [], audience.routed, view, alerts),
    digestWeek: !record || nothingToDigest ? week : record.digestWeek,
  };
}

function draftAlert(
  record: DestinationRecord,
  { routed, destination }: Audience,
  { outcome, view }: Briefing,
  alerts: AlertSettings,
): Draft | null {
  const { known } = record;
  const linkTo = linkerFor(alerts, outcome.scan.id, view);
  const forPeople = whatIsDue(known, routed, view, alerts);
  const paging = destination.channel === 'webhook' ? signalsFor(record, forPeople.notices, view, linkTo) : null;
  const due = paging?.due ?? forPeople;
  const reasons = [
    ...due.notices.map(({ finding, reason }) => ({ id: finding.id, reason })),
    ...due.resolutions.map(({ id }) => ({ id, reason: 'resolved' })),
  ];
  if (reasons.length === 0) return null;
  const message = withLinks(alertMessage(due, view, outcome.summary.gaps), linkTo);
  return {
    message: paging ? { ...message, subject: count(paging.signals.length, 'alert'), signals: paging.signals } : message,
    usdPerMonth: monthlyTotal(
      due.notices.map(({ finding }) => finding),
      'usdPerMonth',
    ),
    reasons,
    sent: { known: afterTelling(known, due, view.at), ...(paging && { firing: paging.firing }) },
  };
}

function fleetMessage(
  summary: DigestSummary,
  saved: Saving[],
  { outcome, view, records, audiences }: Briefing,
  alerts: AlertSettings,
): Message {
  const open = [...view.open.values()];
  const awake = open.filter(({ snooze }) => !snooze);
  const findings = {
    alerted: awake.filter((finding) => deservesAlert(finding, alerts)),
    advice: awake.filter((finding) => !deservesAlert(finding, alerts)),
    snoozed: open.filter(({ snooze }) => snooze),
  };
  // A broken receiver cannot be told that it is broken.
  const broken = audiences.flatMap(({ id, destination }) => {
    const failure = records.get(id)?.failure;
    return failure ? [`Alerts are not reaching ${destinationLabel(destination)}: ${failure.error}`] : [];
  });
  return fleetDigest({ summary, ...findings, saved, warnings: [...broken, ...gapsNote(outcome.summary.gaps)] }, view);
}

/** Stored savings include some whose findings give no reason for ending, and so may only have gone back to work. */
async function loadConfirmedSavings(context: Context<'warehouse'>, at: number): Promise<Saving[]> {
  const span = { from: at - ANNOUNCED_WITHIN, to: at };
  const confirmed = (await loadSavings(context, span)).filter(isConfirmed);
  if (confirmed.length === 0) return [];
  const fixed = new Set(
    (await loadResolutions(context.warehouse, span))
      .filter(({ detail }) => detail.resolution === 'fixed')
      .map(({ detail, resolvedAt }) => savingKey({ findingId: detail.id, resolvedAt: formatTime(resolvedAt) })),
  );
  return confirmed.filter((saving) => fixed.has(savingKey(saving)));
}

export function draftersFor(
  context: Context<'state' | 'warehouse'>,
  briefing: Briefing,
): Record<Delivery['kind'], Drafter> {
  const { alerts } = context.settings;
  const { at, open } = briefing.view;
  let summary: DigestSummary | undefined;
  let confirmed: Saving[] | undefined;
  let budgets: BudgetStanding[] | undefined;
  // A webhook takes only findings.
  const receivers = unique(
    briefing.audiences.flatMap(({ destination: { channel, receiver } }) => (channel === 'webhook' ? [] : receiver)),
  );
  return {
    async budget(record, { destination }) {
      const isOwn = (budget: Budget): boolean => receiverOf(budget, receivers, alerts) === destination.receiver;
      if (destination.channel === 'webhook' || !context.settings.budgets.some(isOwn)) return null;
      budgets ??= await loadBudgets(context, at);
      const { due, told } = budgetsDue(
        budgets.filter(({ budget }) => isOwn(budget)),
        record.budgetsTold,
      );
      if (due.length === 0) return null;
      return { message: budgetMessage(due), usdPerMonth: null, reasons: [], sent: { budgetsTold: told } };
    },
    alert: async (record, audience) => draftAlert(record, audience, briefing, alerts),
    async digest(record, { receiver, digest, advice, routed, team }) {
      const week = digestWeek(at, receiver, alerts);
      if (week <= record.digestWeek) return null;
      let message = adviceDigest(advice, briefing.view);
      let { announced } = record;
      if (digest === 'fleet') {
        summary ??= await loadDigestSummary(context, { from: at - 7 * DAY, to: at });
        confirmed ??= await loadConfirmedSavings(context, at);
        const saved = confirmed.filter((saving) => !record.announced.includes(savingKey(saving)));
        message = fleetMessage(summary, saved, briefing, alerts);
        announced = confirmed.map(savingKey);
      } else if (team !== null) {
        const alerted = routed.flatMap(({ finding }) => (finding.snooze ? [] : finding));
        message = teamDigest(await loadTeamWeek(context, team, at), alerted, advice, briefing.view);
      }
      const findings = digest === 'fleet' ? [...open.values()] : advice;
      const reasons = findings.map(({ id }) => ({ id, reason: 'digest' }));
      return {
        message: withLinks(message, linkerFor(alerts, briefing.outcome.scan.id, briefing.view)),
        usdPerMonth: monthlyTotal(findings, 'usdPerMonth'),
        reasons,
        sent: { digestWeek: week, announced },
      };
    },
  };
}

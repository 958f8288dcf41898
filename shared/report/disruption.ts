import type { ReportedIncident } from '../../schemas/disruption.ts';
import type { Report } from '../../schemas/report.ts';
import { HOUR } from '../../schemas/time.ts';
import { count, formatDuration, formatUsd, listSome } from '../core/words.ts';

const hours = (amount: number): string => formatDuration(amount * HOUR);

/** What an incident stopped. One host takes its whole slice down. */
export const stoppedLabel = ({ slice, pool, node }: ReportedIncident): string =>
  slice && pool ? `slice ${pool}` : (node ?? pool ?? 'a node');

export function stillDownLine({ disruption }: Report): string[] {
  const down = disruption.incidents.filter(({ status }) => status === 'open').map(stoppedLabel);
  return down.length > 0 ? [`Still down: ${listSome(down)}.`] : [];
}

/** Marks an amount that leaves some losses out. */
export const atLeast = (amount: string, isLowerBound: boolean | null | undefined): string =>
  isLowerBound ? `at least ${amount}` : amount;

/** Null if nothing was interrupted. */
export function disruptionTotals({ disruption }: Report): string | null {
  const { interruptions, meanHoursBetween, meanHoursToRecover, usdLost, usdLostIsLowerBound } = disruption;
  const measures = [
    count(interruptions, 'interruption'),
    meanHoursBetween !== null && `one every ${hours(meanHoursBetween)}`,
    meanHoursToRecover !== null && `${hours(meanHoursToRecover)} to recover on average`,
    usdLost !== null && `${atLeast(formatUsd(usdLost), usdLostIsLowerBound)} lost`,
  ];
  return interruptions > 0 ? measures.filter(Boolean).join(', ') : null;
}

/** A few sentences, of which the first sums up. There are none if nothing was down. */
export function disruptionLines(report: Report): string[] {
  const { byCause, usdLost, usdLostIsLowerBound, decisions } = report.disruption;
  const totals = disruptionTotals(report);
  if (totals === null) return stillDownLine(report);
  const left =
    usdLost !== null && usdLostIsLowerBound ? ' The loss leaves out what is unpriced or of unknown length.' : '';
  const causes = Object.entries(byCause).flatMap(([cause, times]) =>
    times > 0 ? `${cause.replace('_', ' ')} ${times}` : [],
  );
  const checkpoints = decisions.flatMap(({ namespace, name, current: { basis, checkpointMinutes } }) =>
    basis === 'assumed' || checkpointMinutes === null
      ? []
      : `${namespace}/${name} every ${hours(checkpointMinutes / 60)}`,
  );
  return [
    `${totals}.`,
    `By cause: ${causes.join(', ')}.${left}`,
    ...stillDownLine(report),
    ...(checkpoints.length > 0 ? [`Checkpoint ${listSome(checkpoints)}.`] : []),
  ];
}

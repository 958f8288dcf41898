import { type Amount, FUNNEL_STEPS, type Report } from '../../schemas/report.ts';
import { formatUsd } from '../core/words.ts';
import { disruptionTotals } from './disruption.ts';
import { costLabel, type HeadlineRow, headlineRows, periodLength, sharesOf } from './headline.ts';
import { footnotesOf, GENERATED_NOTICE, percentLabel, priceDoubts } from './labels.ts';
import { servingFigures } from './serving.ts';

export interface DigestSummary {
  headline: string;
  figures: { label: string; value: string }[];
  notes: string[];
}

function changeLabel(usd: number | null, before: number | null): string {
  if (usd === null || !before) return '';
  return `; ${usd >= before ? 'up' : 'down'} ${percentLabel(Math.abs(usd - before), before)} on the period before`;
}

function figureOf(report: Report, row: HeadlineRow, change: string): DigestSummary['figures'][number] {
  const { key, label, inPeriod, aMonth, share, detail } = row;
  const about = `${key === 'cost' || share === '-' ? '' : `${share} of the cost; `}${detail}${change}`;
  if (!inPeriod) return { label, value: `${aMonth} a month (${about})` };
  const monthly = aMonth === '-' ? '' : `, or ${aMonth} a month`;
  return { label: `${label} in ${periodLength(report)}`, value: `${inPeriod}${monthly} (${about})` };
}

/** The page's first screen in words. `before` is what was paid and wasted in the period before, if that is known. */
export function digestSummary(report: Report, before: { paid: Amount; wasted: Amount } | null): DigestSummary {
  const { totals, funnel } = report;
  const changes = [
    changeLabel(totals.paidUsd, before?.paid.usd ?? null),
    changeLabel(totals.wastedUsd, before?.wasted.usd ?? null),
  ];
  const shares = sharesOf(report);
  const disrupted = disruptionTotals(report);
  const steps = FUNNEL_STEPS.slice(1).map((step) => `${shares.label(funnel[step])} ${step}`);
  return {
    headline: `${formatUsd(totals.paidUsd)} ${costLabel(report).toLowerCase()}${priceDoubts(report)}, ${formatUsd(totals.wastedUsd)} wasted, ${formatUsd(totals.wasteCashUsdPerMonth)} ${totals.oneOffUsd ? 'in the next month' : 'a month'} to save in cash`,
    figures: [
      ...headlineRows(report).map((row, index) => figureOf(report, row, changes[index] ?? '')),
      ...(funnel.paid.hours > 0 ? [{ label: `Of the ${shares.of}`, value: steps.join(', ') }] : []),
      ...(disrupted === null ? [] : [{ label: 'Disruption', value: disrupted }]),
      ...servingFigures(report.serving),
    ],
    notes: [...(report.generated ? [GENERATED_NOTICE] : []), ...footnotesOf(report)],
  };
}

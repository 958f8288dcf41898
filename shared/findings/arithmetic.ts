import type { Finding, PriceNote } from '../../schemas/finding.ts';
import { HOUR } from '../../schemas/time.ts';
import { groupBy, round, sum, sumKnown, unique } from '../core/lists.ts';
import { formatTime, HOURS_PER_MONTH } from '../core/time.ts';
import { count, formatDuration, formatUsd } from '../core/words.ts';
import { type Claim, priceKey } from '../fleet/claims.ts';
import { SHORTEST_ONE_OFF, type Valuation, valued } from './value.ts';

const priceText = ({ item, region, consumption, usdPerHour, source, asOf, lowerBound }: PriceNote): string =>
  `${item} (${consumption}${region && `, ${region}`}) costs ${lowerBound ? 'at least ' : ''}$${round(usdPerHour, 6)} an hour; from ${source}, as of ${asOf}`;

function valuationText(valuation: Valuation): string[] {
  if (valuation.basis === 'steady') {
    const lasted = valuation.unbrokenHours
      ? `It has been unbroken for ${formatDuration(valuation.unbrokenHours * HOUR)}`
      : 'No known hour shows a break in it';
    return [`${lasted}, so it is taken to go on for all ${HOURS_PER_MONTH} h.`];
  }
  if (valuation.basis === 'one-off') {
    const { hours, lastedHours, deadline } = valuation;
    const limits = deadline === null ? '' : `, and never past its deadline of ${formatTime(deadline)}`;
    return [
      `It is one run, and this has lasted ${round(lastedHours, 1)} h. It is taken to last as long again, from ${SHORTEST_ONE_OFF} to ${HOURS_PER_MONTH} h${limits}: ${round(hours, 1)} h in place of ${HOURS_PER_MONTH}.`,
    ];
  }
  const known = `${round(valuation.knownHours, 1)} known hours`;
  if ('heldShare' in valuation)
    return [
      `In the last ${known} it held ${round(100 * valuation.heldShare, 1)}% of what it holds now, so that much of the amount counts.`,
    ];
  const usd = sumKnown(valuation.parts, (part) => part.usd);
  if (usd === null) return [];
  const scaled = formatUsd((usd * HOURS_PER_MONTH) / valuation.knownHours);
  return [
    `It comes and goes, so its past counts and not the present rate: ${formatUsd(usd)} wasted in ${known} × ${HOURS_PER_MONTH} h ÷ ${round(valuation.knownHours, 1)} h = ${scaled}.`,
  ];
}

/** One finding of a rule that was judged again. */
export interface Rejudged {
  claims: Claim[];
  valuation: Valuation;
}

const worthOf = ({ claims, valuation }: Rejudged): number =>
  sum(
    valued(
      claims.map(({ key, usdPerMonth: usd }) => ({ key, usd, cash: 0, usdPerHour: 0, assumed: false })),
      valuation,
    ),
    ({ usd }) => usd ?? 0,
  );

function claimsText(claims: [Claim, ...Claim[]]): string {
  const [{ price, node }] = claims;
  const usd = sumKnown(claims, ({ usdPerMonth }) => usdPerMonth);
  if (!price || usd === null)
    return `${node?.sample.machineType ?? 'Some of the capacity'} has no price, and adds nothing.`;
  const machines = price.usdPerHour > 0 ? usd / (price.usdPerHour * HOURS_PER_MONTH) : 0;
  return `${round(machines, 4)} × ${price.item} saved × $${round(price.usdPerHour, 6)} an hour × ${HOURS_PER_MONTH} h = ${formatUsd(usd)}`;
}

/** How a finding's amounts come about, a step a line. `again` has one for each of its runs, or none if its rule no longer fires. */
export function arithmeticOf(finding: Finding, again: readonly Rejudged[]): string[] {
  const claims = again.flatMap((one) => one.claims);
  const { usdPerMonth, cashUsdPerMonth, cashAssumed, related } = finding;
  const lines = finding.prices.map((price) => `${priceText(price)}.`);
  const byPrice = groupBy(claims, ({ price }) => (price ? priceKey(price) : ''));
  lines.push(...[...byPrice.values()].map(claimsText));
  lines.push(...unique(again.flatMap((one) => (worthOf(one) > 0 ? valuationText(one.valuation) : []))));
  const isOnce = again[0] && 'parts' in again[0].valuation;
  const elsewhere = sum(isOnce ? again.slice(0, 1) : again, worthOf) - (usdPerMonth ?? 0);
  if (elsewhere >= 0.01) {
    lines.push(
      related.length > 0
        ? `Minus ${formatUsd(elsewhere)} that belongs to ${count(related.length, 'related finding')}, so that no dollar counts twice.`
        : `That is ${formatUsd(elsewhere)} more than the scan found: prices have changed since.`,
    );
  }
  if (usdPerMonth === null) return [...lines, 'The finding is unpriced.'];
  if (usdPerMonth === 0) return [...lines, 'The finding has no separate saving.'];
  const rest = usdPerMonth - (cashUsdPerMonth ?? 0);
  return [
    ...lines,
    `Worth ${formatUsd(usdPerMonth)} ${finding.basis === 'one-off' ? 'once' : 'a month'}, of which ${formatUsd(cashUsdPerMonth)} is cash${cashAssumed ? ' unless a reservation, which was not read, keeps billing' : ''}.`,
    ...(rest >= 0.01
      ? [`The other ${formatUsd(rest)} is capacity on nodes that stay up or that a reservation keeps billing.`]
      : []),
  ];
}

import type { PriceNote } from '../../../schemas/finding.ts';
import { sum } from '../../core/lists.ts';
import { acceleratorOf } from '../accelerators.ts';
import { seriesOf } from '../machines.ts';
import { OWN_SOURCE } from './book.ts';

// Of the machines with accelerators only N1 earns Google's sustained-use discount, and only on demand. A list price
// leaves it out. A billed rate is net of it, and the user's own price or discount is taken to be.

/** The part of the list price that is billed in a resource's first, second, third and fourth quarter of a month. */
const TIERS = [1, 0.8, 0.6, 0.4];

/** What a whole month of use takes off. */
const FULL_MONTH = 0.3;

/** The part of a price, from 0 to 1, that a node which runs all month is not billed. */
export function sustainedUseOf(price: PriceNote | null): number {
  if (price?.consumption !== 'on_demand') return 0;
  const listed = (price.origin === 'list' || price.origin === 'estimate') && !price.source.includes(OWN_SOURCE);
  const isN1 = seriesOf(price.item) === 'n1' || acceleratorOf(price.item)?.mostOnN1 !== undefined;
  return listed && isN1 ? FULL_MONTH : 0;
}

/**
 * A node that is stopped for a `part` of each month gives up its cheapest hours. This is what those cost, as a share of
 * what its average hour does.
 */
export function marginalShare(price: PriceNote | null, part: number): number {
  if (sustainedUseOf(price) === 0 || !(part > 0 && part < 1)) return 1;
  const quarter = 1 / TIERS.length;
  const saved = TIERS.toReversed().map((rate, index) => rate * Math.max(0, Math.min(quarter, part - index * quarter)));
  return sum(saved, (share) => share) / part / (1 - FULL_MONTH);
}

import type { PriceNote } from '../../../schemas/finding.ts';
import { acceleratorOf } from '../accelerators.ts';
import { seriesOf } from '../machines.ts';
import { OWN_SOURCE } from './book.ts';

// Of the machines with accelerators only N1 earns Google's sustained-use discount, and only on demand. A list price
// leaves it out. A billed rate is net of it, and the user's own price or discount is taken to be.

/** What a whole month of use takes off. */
const FULL_MONTH = 0.3;

/** The part of a price, from 0 to 1, that a node which runs all month is not billed. */
export function sustainedUseOf(price: PriceNote | null): number {
  if (price?.consumption !== 'on_demand') return 0;
  const listed = (price.origin === 'list' || price.origin === 'estimate') && !price.source.includes(OWN_SOURCE);
  const isN1 = seriesOf(price.item) === 'n1' || acceleratorOf(price.item)?.mostOnN1 !== undefined;
  return listed && isN1 ? FULL_MONTH : 0;
}

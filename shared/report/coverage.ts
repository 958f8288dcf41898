import type { Gap } from '../../schemas/scan.ts';
import { HOUR, MINUTE } from '../../schemas/time.ts';
import { groupBy, round, sum } from '../core/lists.ts';
import { isClusterScope, scopeLabel } from '../core/scope.ts';
import { clip, hull, lengthOf, mergeSpans, subtractSpans } from '../core/spans.ts';
import type { Span } from '../core/time.ts';
import { floorHour, formatTime } from '../core/time.ts';
import { count, formatDuration } from '../core/words.ts';
import type { Extent, StoredHour } from '../ledger/queries.ts';

/** Less than this is a matter of rounding a period's ends. */
const NEGLIGIBLE = MINUTE;

const spanText = (spans: readonly Span[]): string => {
  const { from, to } = hull(spans);
  const length = formatDuration(sum(spans, lengthOf));
  return `${length} of this period, ${spans.length > 1 ? 'between' : 'from'} ${formatTime(from)} ${spans.length > 1 ? 'and' : 'to'} ${formatTime(to)}`;
};

const coveredBy = ({ hour, coveredUntil }: StoredHour): Span => ({ from: hour, to: coveredUntil });

export const uncovered = (span: Span, hours: readonly StoredHour[]): Span[] =>
  subtractSpans([span], mergeSpans(hours.map(coveredBy))).filter((rest) => lengthOf(rest) >= NEGLIGIBLE);

export const hoursStored = (span: Span, hours: readonly StoredHour[]): number =>
  round((lengthOf(span) - sum(uncovered(span, hours), lengthOf)) / HOUR, 6);

/** When a scope may have been billed: beyond its stored hours, only on a side where they end with something billed. */
function mayBeBilled(
  { scope, firstHour, until, firstBilled, lastBilled }: Extent,
  watched: ReadonlySet<string>,
  span: Span,
): Span {
  const goesOn = lastBilled === floorHour(until - 1) && (watched.has(scope) || until > span.from);
  return { from: firstBilled === firstHour ? span.from : firstHour, to: goesOn ? span.to : until };
}

/** The time in a period for which nothing is stored. `watched` are the scopes that no scan has found to be gone. */
export function unstoredGaps(
  span: Span,
  hours: readonly StoredHour[],
  extents: readonly Extent[],
  watched: ReadonlySet<string>,
): Gap[] {
  const byScope = groupBy(hours, ({ scope }) => scope);
  const ofAll = uncovered(span, hours);
  const gap = (scope: string, spans: Span[]): Gap[] =>
    spans.length > 0
      ? [{ scope, reason: `Nothing is stored for ${spanText(spans)}. The totals leave out whatever was billed then.` }]
      : [];
  return [
    ...gap('ledger', ofAll),
    ...extents.flatMap((extent) => {
      const own = uncovered(clip(mayBeBilled(extent, watched, span), span), byScope.get(extent.scope) ?? []);
      const rest = subtractSpans(own, ofAll).filter((one) => lengthOf(one) >= NEGLIGIBLE);
      return extent.firstBilled === null ? [] : gap(scopeLabel(extent.scope), rest);
    }),
  ];
}

/** What stored hours may lack. */
export function doubtfulGaps(span: Span, hours: readonly StoredHour[]): Gap[] {
  return [...groupBy(hours, ({ scope }) => scope)].flatMap(([scope, own]) => {
    const blind = mergeSpans(own.filter((hour) => hour.blind).map((hour) => clip(coveredBy(hour), span))).filter(
      (one) => lengthOf(one) >= NEGLIGIBLE,
    );
    const missing = round(sum(own, ({ missingHours }) => missingHours));
    const ofCluster = isClusterScope(scope);
    const cause = ofCluster
      ? 'nodes that sent no samples were not listed again'
      : 'reservations were resized, deleted or not read';
    return [
      blind.length > 0 &&
        (ofCluster
          ? `No samples cover ${spanText(blind)}. Nodes that no scan listed are missing from it.`
          : `Reservations were not read for ${spanText(blind)}.`),
      missing > 0 && `Up to ${count(missing, 'accelerator-hour')} may be missing, since ${cause} between two scans.`,
    ].flatMap((reason) => (reason ? [{ scope: scopeLabel(scope), reason }] : []));
  });
}

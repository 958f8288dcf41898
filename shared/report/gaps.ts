import type { Gap } from '../../schemas/scan.ts';
import type { ScanSummary } from '../../schemas/summary.ts';
import { groupBy } from '../core/lists.ts';
import { isClusterScope, scopeLabel } from '../core/scope.ts';
import { listSome } from '../core/words.ts';
import { workloadKey, workloadKeyIn } from '../fleet/keys.ts';
import type { Holder } from './owner-queries.ts';

/** A quoted error or a file's contents can name anyone's objects, so only what comes before them is kept. */
function unquoted(reason: string): string {
  const [lead = '', quoted] = reason.split(': ', 2);
  if (quoted === undefined) return reason;
  const sentences = lead.lastIndexOf('. ');
  return sentences < 0 ? `${lead}: the whole fleet's report says more.` : lead.slice(0, sentences + 1);
}

/**
 * The gaps that bear on a part of the fleet, given what it held in the period. A cluster where it held nothing is left
 * out only if it was read well enough to show that. Those of an owner name no workload of anyone else.
 */
export function gapsOf(gaps: Gap[], holders: Holder[], { scopes }: ScanSummary, ofOwner: boolean): Gap[] {
  const held = groupBy(holders, ({ scope }) => scopeLabel(scope));
  const workloads = new Set(holders.map(workloadKey));
  const read = new Set(
    scopes.flatMap(({ scope, complete }) => (complete && isClusterScope(scope) ? scopeLabel(scope) : [])),
  );
  return gaps.flatMap(({ scope, reason, about }) => {
    const own = held.get(scope);
    if (about?.workloads) {
      const named = about.workloads.filter((one) => own && workloads.has(workloadKeyIn(own[0].scope, one)));
      const [all, kept] = [about.workloads, named].map((some) => listSome(some.map(({ label }) => label)));
      return named.length > 0 ? { scope, reason: reason.replace(all ?? '', () => kept ?? '') } : [];
    }
    const bears = about?.pools
      ? own?.some(({ pool }) => about.pools?.includes(pool ?? ''))
      : about?.hidesOwners || own || !read.has(scope);
    return bears ? { scope, reason: ofOwner ? unquoted(reason) : reason } : [];
  });
}

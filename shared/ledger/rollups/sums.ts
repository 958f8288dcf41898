import { hash } from 'node:crypto';
import type { LedgerEntry } from '../../../schemas/tables/ledger.ts';
import { type RollupAmounts, RollupKey } from '../../../schemas/tables/rollups.ts';
import { groupBy, maxOf, minOf, sum } from '../../core/lists.ts';
import { highestPeaks } from '../profile.ts';

const KEY_FIELDS = Object.keys(RollupKey.shape) as (keyof RollupKey)[];

export interface Rollup {
  key: RollupKey;
  keyId: number;
  amounts: RollupAmounts[];
}

/** 52 bits, which a JavaScript number holds exactly. */
export const idOf = (text: string): number => Number.parseInt(hash('sha1', text).slice(0, 13), 16);

/** Whether a node was empty for most of an hour can be told only from all of its own time. */
function nodesToKeepApart(entries: readonly LedgerEntry[]): Set<string | null> {
  const held = new Set(entries.filter((entry) => entry.held).map(({ node }) => node));
  const mayBeEmpty = ({ state, node }: LedgerEntry): boolean =>
    state === 'empty' || state === 'reserved_unused' || (state === 'unknown' && !held.has(node));
  return new Set([null, ...entries.filter(mayBeEmpty).map(({ node }) => node)]);
}

function amountsOf(alike: [LedgerEntry, ...LedgerEntry[]], node: string | null): RollupAmounts {
  const [{ hour, startsAt, endsAt, usd, mean }] = alike;
  const hours = sum(alike, (entry) => entry.hours);
  return {
    hour,
    startsAt,
    endsAt,
    hours,
    usd: usd === null ? null : sum(alike, (entry) => entry.usd ?? 0),
    node,
    mean: mean === null || hours === 0 ? mean : sum(alike, (entry) => (entry.mean ?? 0) * entry.hours) / hours,
    topMean: maxOf(alike, (entry) => entry.mean),
    peak: maxOf(alike, (entry) => entry.peak),
    memoryPeak: maxOf(alike, (entry) => entry.memoryPeak),
    memoryLow: maxOf(alike, (entry) => entry.memoryLow),
    memoryTotal: minOf(alike, (entry) => entry.memoryTotal),
    peaks: highestPeaks(alike.flatMap(({ profile }) => profile ?? [])),
  };
}

/** Adds up one revision's entries. Those with different spans stay apart, so that any part of an hour is exact. */
export function rollUp(entries: readonly LedgerEntry[]): Rollup[] {
  const apart = nodesToKeepApart(entries);
  const nodeOf = ({ node }: LedgerEntry): string | null => (apart.has(node) ? node : '');
  const kindOf = (entry: LedgerEntry): string => {
    const { startsAt, endsAt, usd, mean, peak, memoryPeak } = entry;
    return `${startsAt} ${endsAt} ${usd === null} ${mean === null} ${peak === null} ${memoryPeak === null} ${nodeOf(entry)}`;
  };
  // An entry mostly has the key of the one before it, and comparing is much faster than writing it out.
  let last: { entry: LedgerEntry; text: string } | undefined;
  const byKey = groupBy(entries, (entry) => {
    const before = last?.entry;
    if (!last || KEY_FIELDS.some((field) => entry[field] !== before?.[field]))
      last = { entry, text: JSON.stringify(KEY_FIELDS.map((field) => entry[field])) };
    return last.text;
  });
  return [...byKey].map(([text, own]) => ({
    key: Object.fromEntries(KEY_FIELDS.map((field) => [field, own[0][field]])) as RollupKey,
    keyId: idOf(text),
    amounts: [...groupBy(own, kindOf).values()].map((alike) => amountsOf(alike, nodeOf(alike[0]))),
  }));
}

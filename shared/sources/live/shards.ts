import { groupBy } from '../../core/lists.ts';

// A cluster's metrics are split by device, so that all that is known of one device is read together. The key is the
// last two hex digits of a GPU's UUID, or of the instance id in a TPU chip's `<instance id>-<n>`. A TPU's
// metrics number its chips differently, so all the chips of a node must share a key.

/** Instance ids are decimal, so they have only this many keys. */
const MOST_SHARDS = 100;
const HEX = [...'0123456789abcdef'];
const ALL_KEYS = HEX.flatMap((first) => HEX.map((second) => first + second));

/** Some of the keys. The share with the first key also has every id that ends in no key. */
export type Share = readonly string[];

export const shardsFor = (accelerators: number, perShard: number): number =>
  Math.min(MOST_SHARDS, Math.max(1, Math.ceil(accelerators / perShard)));

/** Weighing the first digit by ten spreads decimal keys evenly too. */
export const shareOf = (shard: number, shards: number): Share =>
  ALL_KEYS.filter((_, index) => ((index >> 4) * 10 + (index & 15)) % shards === shard);

export const halves = (share: Share): Share[] => [0, 1].map((half) => share.filter((_, index) => index % 2 === half));

function patternOf(keys: Share): string {
  const options = [...groupBy(keys, (key) => key[0])].map(
    ([first, group]) => `${first}[${group.map((key) => key[1]).join('')}]`,
  );
  const key = `(${options.join('|')})`;
  // A chip's number can have two digits, and is then not the key.
  return `.*([^-]${key}|${key}-[0-9][0-9]?)`;
}

/** An RE2 pattern that the ids of a share match in full, or, if `negated`, do not. Null for a share of everything. */
export function matcherOf(share: Share): { pattern: string; negated: boolean } | null {
  if (share.length === ALL_KEYS.length) return null;
  const negated = share.includes('00');
  return { pattern: patternOf(negated ? ALL_KEYS.filter((key) => !share.includes(key)) : share), negated };
}

export function idsIn(share: Share, ids: readonly string[]): string[] {
  const matcher = matcherOf(share);
  const pattern = new RegExp(`^(?:${matcher?.pattern})$`);
  return ids.filter((id) => !matcher || pattern.test(id) !== matcher.negated);
}

/** The last group of a UUID. Its 48 bits tell a cluster's GPUs apart in a third of the room. */
export const ENDING_LENGTH = 12;

/** Null if the id does not end as a UUID does. */
export function endingOf(id: string): string | null {
  const ending = id.slice(-ENDING_LENGTH);
  return ending.length === ENDING_LENGTH && /^[\da-f-]+$/.test(ending) ? ending : null;
}

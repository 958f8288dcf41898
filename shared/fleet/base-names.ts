// The runs of a workload are known by the form of their names, but `train-gpt2l` has that form too. An object that was read
// tells which part of its name somebody chose, and those base names are kept whole.
import { runsName, TIME_SUFFIX } from './keys.ts';

/** Null unless the form alone would cut a chosen name short. A time at its end still makes it a run. */
export function baseNameOf(kind: string, chosen: string): string | null {
  const base = chosen.replace(TIME_SUFFIX, '');
  return runsName(kind, base) === base ? null : base;
}

/** Whether a name has a suffix that may have been generated or chosen. */
export const mayHaveBaseName = (kind: string | null, name: string): boolean => baseNameOf(kind ?? '', name) !== null;

/** The longest of some base names that a name is, or is a run of. */
export function baseNameAmong(known: ReadonlySet<string>, kind: string | null, name: string): string | undefined {
  const shortest = known.size > 0 ? runsName(kind, name).length : name.length;
  for (let end = name.length; end > shortest; end = name.lastIndexOf('-', end - 1))
    if (known.has(name.slice(0, end))) return name.slice(0, end);
  return undefined;
}

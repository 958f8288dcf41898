import { randomUUID } from 'node:crypto';
import { LIST, listValue, VARCHAR } from '@duckdb/node-api';
import { z } from 'zod';
import { columnsOf, text } from '../../../schemas/columns.ts';
import type { State } from '../../core/ports.ts';
import { isScanMarker } from '../../scan/markers.ts';
import { appendChunks } from './append.ts';
import type { Session, Work } from './session.ts';
import { chunksOf } from './vectors.ts';

export const STATE_TABLE =
  'CREATE TABLE IF NOT EXISTS state_objects (key VARCHAR NOT NULL, value VARCHAR NOT NULL, generation VARCHAR NOT NULL)';
const COLUMNS = columnsOf(z.object({ key: text(), value: text(), generation: text() }));

/** Longer values are let go of once they are in the file. */
const SMALL = 65_536;

interface Entry {
  key: string;
  generation: string;
  value?: string;
}

/** The index of the first key that passes a test, which all later keys pass too. */
function firstWhere(sorted: string[], test: (key: string) => boolean): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (test(sorted[middle] as string)) high = middle;
    else low = middle + 1;
  }
  return low;
}

const placeIn = (sorted: string[], key: string): number => firstWhere(sorted, (other) => other >= key);

/**
 * One process holds the file, so what was read once stays true, and the keys are kept in memory. A scan that is killed is
 * never taken up again, so its markers can wait for the next commit. Any other change is on disk when it resolves.
 */
export function duckDbState(session: Session): State {
  const entries = new Map<string, Entry>();
  /** A scan lists some keys after each batch, so looking through them all would be quadratic. */
  const sorted: string[] = [];
  const inFile = new Set<string>();
  const changed = new Set<string>();
  let loaded: Promise<void> | undefined;

  function load(): Promise<void> {
    loaded ??= session.peek(async (connection) => {
      const rows = (await connection.runAndReadAll('SELECT key, generation FROM state_objects')).getRows();
      for (const [key, generation] of rows as [string, string][]) {
        entries.set(key, { key, generation });
        inFile.add(key);
        sorted.push(key);
      }
      sorted.sort();
    });
    return loaded;
  }

  function gatherChanges(): Work | null {
    const gone = [...changed].filter((key) => inFile.delete(key));
    const fresh = [...changed].flatMap((key) => entries.get(key) ?? []);
    changed.clear();
    for (const { key } of fresh) inFile.add(key);
    if (gone.length + fresh.length === 0) return null;
    return async (connection) => {
      const remove = 'DELETE FROM state_objects WHERE key IN (SELECT UNNEST($gone))';
      if (gone.length > 0) await connection.run(remove, { gone: listValue(gone) }, { gone: LIST(VARCHAR) });
      await appendChunks(connection, 'state_objects', chunksOf(COLUMNS, fresh));
      for (const entry of fresh) if ((entry.value?.length ?? 0) > SMALL) entry.value = undefined;
    };
  }
  session.beforeCommit(gatherChanges);

  async function save(key: string): Promise<void> {
    changed.add(key);
    if (!isScanMarker(key)) await session.commit();
  }

  async function get(key: string): ReturnType<State['get']> {
    await load();
    const entry = entries.get(key);
    if (!entry) return null;
    if (entry.value !== undefined) return { value: JSON.parse(entry.value), generation: entry.generation };
    const found = await session.read((connection) =>
      connection.runAndReadAll('SELECT value, generation FROM state_objects WHERE key = $key', { key }),
    );
    const [value, generation] = found.getRows()[0] ?? [];
    return generation ? { value: JSON.parse(String(value)), generation: String(generation) } : null;
  }

  return {
    get,

    async put(key, value, expected) {
      const entry = { key, value: JSON.stringify(value), generation: randomUUID() };
      await load();
      if ((entries.get(key)?.generation ?? null) !== expected) return false;
      if (expected === null) sorted.splice(placeIn(sorted, key), 0, key);
      entries.set(key, entry);
      await save(key);
      return true;
    },

    async list(prefix) {
      await load();
      const end = firstWhere(sorted, (key) => key > prefix && !key.startsWith(prefix));
      return sorted.slice(placeIn(sorted, prefix), end);
    },

    async remove(key) {
      await load();
      if (!entries.delete(key)) return;
      sorted.splice(placeIn(sorted, key), 1);
      await save(key);
    },
  };
}

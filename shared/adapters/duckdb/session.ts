import { setImmediate } from 'node:timers/promises';
import type { DuckDBConnection, DuckDBInstance } from '@duckdb/node-api';
import pLimit from 'p-limit';
import type { Column } from '../../../schemas/columns.ts';
import { appendChunks } from './append.ts';
import { privately } from './private-files.ts';
import { inTransaction } from './transaction.ts';
import { WaitingRows } from './waiting-rows.ts';

export type Work<T = void> = (connection: DuckDBConnection) => Promise<T>;

/** With the writer, as many as Node has threads for native work. */
const READERS = 3;
/** So many waiting rows are committed in the background. At ten times as many, whoever adds more waits. */
const ROWS_PER_COMMIT = 10_000;

/**
 * An open database. Writes wait in memory and are committed together, always all that were made up to some moment. So a
 * process that is killed leaves the file as if it had been killed a little sooner. After a commit has failed, nothing works.
 */
export class Session {
  private readonly instance: DuckDBInstance;
  private readonly writer: DuckDBConnection;
  private readonly idleReaders: DuckDBConnection[] = [];
  private readonly reading = pLimit(READERS);
  private readonly gatherers: (() => Work | null)[] = [];
  /** By table, since each append costs as much as some hundred rows. */
  private readonly waiting = new Map<string, WaitingRows>();
  /** Rows that are not committed, and those of them that no commit has been asked for. */
  private rows = { uncommitted: 0, unasked: 0 };
  private lastCommit: Promise<void> = Promise.resolve();

  constructor(instance: DuckDBInstance, writer: DuckDBConnection) {
    this.instance = instance;
    this.writer = writer;
  }

  /** Reads what is committed. */
  peek<T>(work: Work<T>): Promise<T> {
    return this.reading(async () => {
      const connection = this.idleReaders.pop() ?? (await this.instance.connect());
      return privately(() => work(connection)).finally(() => this.idleReaders.push(connection));
    });
  }

  /** Reads all rows that were written so far. */
  async read<T>(work: Work<T>): Promise<T> {
    await (this.rows.unasked > 0 ? this.commit() : this.lastCommit);
    return this.peek(work);
  }

  async appendSoon(table: string, columns: Column[], rows: readonly unknown[]): Promise<void> {
    const waiting = this.waiting.get(table) ?? new WaitingRows(columns);
    waiting.add(rows);
    this.waiting.set(table, waiting);
    this.rows.uncommitted += rows.length;
    this.rows.unasked += rows.length;
    if (this.rows.uncommitted > 10 * ROWS_PER_COMMIT) return this.commit();
    if (this.rows.unasked > ROWS_PER_COMMIT) void this.commit();
    // A commit goes on only when the event loop turns, which reading files never makes it do.
    await setImmediate();
  }

  /** Each commit also makes the write that `gather` gives as it starts. */
  beforeCommit(gather: () => Work | null): void {
    this.gatherers.push(gather);
  }

  /** Resolves when all that was written so far is on disk. */
  commit(): Promise<void> {
    this.rows.unasked = 0;
    this.lastCommit = this.lastCommit.then(async () => {
      const appends = [...this.waiting].map(
        ([table, rows]): Work =>
          async (connection) => {
            await appendChunks(connection, table, rows.toChunks());
            this.rows.uncommitted -= rows.count;
          },
      );
      this.waiting.clear();
      const writes = [...appends, ...this.gatherers.flatMap((gather) => gather() ?? [])];
      if (writes.length === 0) return;
      await privately(() =>
        inTransaction(this.writer, async () => {
          for (const write of writes) await write(this.writer);
        }),
      );
    });
    // Whoever next reads, commits or closes is told of a failure.
    this.lastCommit.catch(() => {});
    return this.lastCommit;
  }

  /** Runs work that makes a transaction of its own, after all that was written so far. Its failure spoils nothing else. */
  change(work: Work): Promise<void> {
    const before = this.commit();
    const changed = before.then(() => privately(() => work(this.writer)));
    this.lastCommit = changed.catch(() => before);
    this.lastCommit.catch(() => {});
    return changed;
  }

  async close(): Promise<void> {
    try {
      await this.commit();
    } finally {
      while (this.reading.activeCount + this.reading.pendingCount > 0) await setImmediate();
      await privately(async () => {
        for (const connection of [...this.idleReaders.splice(0), this.writer]) connection.closeSync();
        this.instance.closeSync();
      });
    }
  }
}

import type { z } from 'zod';
import type { ColumnType, Table } from '../../schemas/columns.ts';
import type { EventOf, Topic } from '../../schemas/events.ts';
import type { SampleChunk } from '../../schemas/samples/index.ts';
import type { Collection, Gap, Scan, Target } from '../../schemas/scan.ts';
import type { Settings } from '../../schemas/settings/index.ts';
import type { ReadKind } from '../../schemas/terms.ts';
import type { BillingExport } from './billing-export.ts';
import type { Channels } from './channels.ts';
import type { Health } from './health.ts';
import type { Pages } from './pages.ts';
import type { PriceCatalog } from './price-catalog.ts';

export interface Clock {
  /** Seconds since the Unix epoch. */
  now(): number;
  sleep(seconds: number): Promise<void>;
}

export type LogFields = Record<string, string | number | boolean | null>;

export interface Log {
  info(message: string, fields?: LogFields): void;
  warn(message: string, fields?: LogFields): void;
  error(message: string, fields?: LogFields): void;
}

/** Delivery is at least once and in any order. */
export interface Bus {
  /** Resolves once the message is safe. Rejects one that is over the size limit. */
  publish<T extends Topic>(topic: T, event: EventOf<T>): Promise<void>;
}

export interface StateObject {
  value: unknown;
  generation: string;
}

/** Small JSON objects by key, with atomic writes. Keys are paths of ASCII letters, digits and `._:-/`. */
export interface State {
  get(key: string): Promise<StateObject | null>;
  /**
   * Writes only if the object's generation is still `generation`, or, given null, only if there is no such object.
   * Resolves to whether it wrote.
   */
  put(key: string, value: unknown, generation: string | null): Promise<boolean>;
  /** The keys that start with a prefix, in order. */
  list(prefix: string): Promise<string[]>;
  /** Removing an object that is not there is no error. */
  remove(key: string): Promise<void>;
}

/** `STRINGS` is an ARRAY<STRING>, used as `x IN UNNEST(@name)`. A TIMESTAMP is given in seconds. */
export type Parameter =
  | { type: 'STRING'; value: string }
  | { type: 'STRINGS'; value: string[] }
  | { type: 'BOOL'; value: boolean }
  | { type: 'INT64' | 'FLOAT64' | 'TIMESTAMP'; value: number };

/** GoogleSQL in the subset that DuckDB also runs, with unqualified table names and `@name` parameters. */
export interface Statement {
  sql: string;
  parameters: Record<string, Parameter>;
}

/** A statement and the shape of its rows: a zod object made with the column helpers, in the order selected. */
export interface Query<Row> extends Statement {
  row: z.ZodType<Row>;
}

/** The answer to a user's own SQL. Dates and timestamps are text. */
export interface Grid {
  columns: { name: string; type: Exclude<ColumnType, 'JSON'> | 'OTHER' }[];
  rows: (string | number | boolean | null)[][];
}

export interface Warehouse {
  /** Whether a query is billed by the bytes of the columns that it reads, so that joining queries and packing days pay. */
  readonly billsBytes?: boolean;
  /**
   * Appends rows, and never sends one twice by itself. After a failure some of them may be stored, so callers tag rows
   * with a fresh write id and record that id once this resolves. Resolves to the reason for each row that the warehouse
   * refused, and that was set aside.
   */
  append<Row>(table: Table<Row>, rows: readonly Row[]): Promise<string[]>;
  query<Row>(query: Query<Row>): Promise<Row[]>;
  /** Runs one SELECT that a user wrote. Anything else is an InputError. */
  select(sql: string): Promise<Grid>;
}

/** Statements that delete or update rows, in the same GoogleSQL, and the parameters of them all. */
export interface Changes {
  statements: string[];
  parameters: Record<string, Parameter>;
}

/** Makes all the changes or none. Only the command line has one: to handlers, tables are append-only. */
export type Transact = (changes: Changes) => Promise<void>;

export interface Discovery {
  clusters: Target[];
  /**
   * Clusters that have no accelerators yet but could get some, and why each could not be asked whether Pods wait for them.
   * Those in which some do are among `clusters` too.
   */
  standby?: { target: Target; failure: string | null }[];
  projects: Target[];
  /** Projects whose list of clusters is complete. */
  listedProjects: string[];
  /** Whether the sources are saved files, which may hold only a part of a cluster. */
  saved?: boolean;
  gaps: Gap[];
}

/** A source yields samples as it goes, `complete` for each kind that it read in full, and a gap for each failure. */
export type Reading = SampleChunk | { complete: ReadKind } | { gap: Gap };

export interface Sources {
  discover(scan: Scan): Promise<Discovery>;
  /** Does not throw because a read failed: that is a gap, and the rest goes on. */
  read(collection: Collection, scan: Scan): AsyncIterable<Reading>;
}

export interface Ports {
  bus: Bus;
  state: State;
  warehouse: Warehouse;
  sources: Sources;
  channels: Channels;
  health: Health;
  pages: Pages;
  catalog: PriceCatalog;
  billing: BillingExport;
}
export type PortName = keyof Ports;

/** What a handler is given: the ports that it names, and what every handler has. */
export type Context<P extends PortName = never> = Pick<Ports, P> & { settings: Settings; clock: Clock; log: Log };

/** Throwing asks for the message to be delivered again. */
export type Handler<T extends Topic, P extends PortName> = (event: EventOf<T>, context: Context<P>) => Promise<void>;

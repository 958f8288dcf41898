import { COUNTERS, type Fives, type ServingCounts, type ServingSample } from '../../schemas/samples/serving.ts';
import type { HourLoad, ServingHour } from '../../schemas/tables/serving.ts';
import { HOUR } from '../../schemas/time.ts';
import { groupBy, keyOf, maxOf, minOf, round, roundKnown, sum, sumKnown } from '../core/lists.ts';
import type { Workload } from '../fleet/fleet.ts';
import type { ClusterHistory } from '../ledger/history.ts';
import { FIVES_PER_HOUR } from '../ledger/minutes.ts';
import { indexOwners } from '../ledger/pod-intervals.ts';
import { replicaHoldings } from './groups.ts';

/** A request often waits for one step of the engine, which a sample may catch. On average this many are a queue. */
const QUEUE = 0.5;
const FULL_CACHE = 0.9;

const FIVES = [...Array(FIVES_PER_HOUR).keys()];

type Rows = [ServingSample, ...ServingSample[]];

/** One Pod's models together. */
function podFives(rows: Rows): Record<keyof ServingSample['fives'], Fives> {
  const of = (name: keyof ServingSample['fives'], join: typeof maxOf<ServingSample> | typeof sumKnown<ServingSample>) =>
    FIVES.map((five) => join(rows, ({ fives }) => fives[name]?.[five] ?? null));
  return {
    running: of('running', sumKnown),
    waiting: of('waiting', sumKnown),
    cache: of('cache', maxOf),
    tokenRate: of('tokenRate', sumKnown),
  };
}

function loadOf(byPod: Rows[]): HourLoad {
  const pods = byPod.map(podFives);
  const total = (name: 'running' | 'cache'): Fives =>
    FIVES.map((five) =>
      roundKnown(
        sumKnown(pods, (pod) => pod[name][five] ?? null),
        3,
      ),
    );
  const isStrained = (five: number): boolean =>
    pods.some(({ waiting, cache }) => (waiting[five] ?? 0) >= QUEUE || (cache[five] ?? 0) >= FULL_CACHE);
  return {
    replicas: FIVES.map((five) => pods.filter(({ running }) => running[five] !== null).length),
    running: total('running'),
    cache: total('cache'),
    strained: FIVES.filter(isStrained).length,
    carried: maxOf(pods, ({ running, waiting }) =>
      maxOf(FIVES, (five) => (waiting[five] === 0 ? (running[five] ?? null) : null)),
    ),
    working: byPod.filter((rows) => rows.some((row) => row.lastWorkAt !== null || row.fives.running?.some(Boolean)))
      .length,
  };
}

const tokensOf = ({ inputTokens, outputTokens }: ServingCounts): number => (inputTokens ?? 0) + (outputTokens ?? 0);

/** A Pod's time goes to its models by their tokens, else by their requests, else evenly. */
function secondsOf(rows: Rows, timeOf: (row: ServingSample) => number | null): [ServingSample, number][] {
  const seconds = maxOf(rows, timeOf) ?? 0;
  const weights = [tokensOf, ({ requests }: ServingCounts) => requests ?? 0];
  const weight = weights.find((one) => sum(rows, one) > 0) ?? (() => 1);
  return rows.map((row) => [row, (seconds * weight(row)) / sum(rows, weight)]);
}

function heldByOne(workload: Workload | undefined): number | null {
  const replicas = workload && replicaHoldings(workload);
  return replicas ? sum(replicas.flat(), ({ charged }) => charged) / replicas.length : null;
}

const bestRateOf = ({ fives: { tokenRate = [], waiting } }: ServingSample): number | null =>
  maxOf(FIVES, (five) => ((waiting?.[five] ?? 0) < QUEUE ? (tokenRate[five] ?? null) : null));

/** Adds up the Pods of each workload, under the owners that the ledger charges. */
export function servingHoursOf(history: ClusterHistory): ServingHour[] {
  const { cluster, serving = [] } = history;
  if (serving.length === 0) return [];
  const owners = indexOwners(history);
  const workloads = new Map(cluster.workloads.map((workload) => [workload.key, workload]));
  // Two sources may have read one Pod.
  const samples = [...groupBy(serving, (row) => keyOf(row.namespace, row.pod, row.server, row.model, row.hour))].map(
    ([, copies]) => copies.reduce((a, b) => (b.endsAt - b.startsAt > a.endsAt - a.startsAt ? b : a)),
  );
  return [...groupBy(samples, (row) => owners.ofServer(row).key)].flatMap(([key, all]) => {
    const { namespace, workloadKind, workload } = owners.ofServer(all[0]);
    if (workload === null || workloadKind === null) return [];
    const held = heldByOne(workloads.get(key));
    return [...groupBy(all, (row) => row.hour)].flatMap(([hour, inHour]) => {
      const byPod = [...groupBy(inHour, ({ pod }) => pod).values()];
      const seconds = new Map(byPod.flatMap((rows) => secondsOf(rows, ({ startsAt, endsAt }) => endsAt - startsAt)));
      const gappy = byPod.filter((rows) => rows.some(({ gapSeconds }) => gapSeconds));
      const gaps = new Map(gappy.flatMap((rows) => secondsOf(rows, ({ gapSeconds }) => gapSeconds)));
      const allSeconds = sum(seconds.values(), (value) => value);
      const replicaLoad = loadOf(byPod);
      return [...groupBy(inHour, ({ server, model }) => keyOf(server, model)).values()].map((rows): ServingHour => {
        const replicaSeconds = sum(rows, (row) => seconds.get(row) ?? 0);
        const counts = COUNTERS.map((counter) => [counter, sumKnown(rows, (row) => row[counter])]);
        return {
          scope: cluster.scope,
          hour,
          startsAt: minOf(rows, ({ startsAt }) => startsAt) ?? hour,
          endsAt: maxOf(rows, ({ endsAt }) => endsAt) ?? hour,
          namespace: namespace ?? '',
          workloadKind,
          workload,
          server: rows[0].server,
          model: rows[0].model ?? '',
          pods: rows.length,
          replicaSeconds: round(replicaSeconds, 3),
          costShare: allSeconds > 0 ? replicaSeconds / allSeconds : 0,
          acceleratorHours: held === null ? null : (held * replicaSeconds) / HOUR,
          bestTokenRate: maxOf(rows, bestRateOf),
          lastWorkAt: maxOf(rows, ({ lastWorkAt }) => lastWorkAt),
          replicaLoad,
          gapSeconds: round(
            sum(rows, (row) => gaps.get(row) ?? 0),
            3,
          ),
          ...(Object.fromEntries(counts) as ServingCounts),
        };
      });
    });
  });
}

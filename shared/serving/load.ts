import type { ServingSample } from '../../schemas/samples/serving.ts';
import type { UnitCost } from '../../schemas/serving.ts';
import { HOUR } from '../../schemas/time.ts';
import { compareText, groupBy, keyOf, maxOf, roundKnown } from '../core/lists.ts';
import type { Context, State, Statement } from '../core/ports.ts';
import { floorHour, type Span } from '../core/time.ts';
import type { Fleet } from '../fleet/fleet.ts';
import { workloadKey } from '../fleet/keys.ts';
import { eachSettings } from '../fleet/overrides.ts';
import { WEEK } from '../ledger/past/spells.ts';
import { type Landed, writeIdsOf } from '../scan/landed.ts';
import { samplesQuery } from '../scan/queries.ts';
import type { Serving } from './facts.ts';
import { servedHoursQuery, unitCostsQuery } from './queries.ts';
import { lastServedSlot } from './store.ts';

type Reader = Context<'warehouse' | 'state'>;

const servedSince = async (state: State, from: number): Promise<boolean> =>
  ((await lastServedSlot(state).get()) ?? Number.NEGATIVE_INFINITY) + HOUR > from;

export async function loadServing({ warehouse, state, settings }: Reader, { scan, clusters }: Fleet): Promise<Serving> {
  const after = maxOf(eachSettings(settings), ({ rules }) => rules['excess-replicas'].after) ?? 0;
  const span = { from: scan.until - Math.max(WEEK, after), to: scan.until };
  if (clusters.length === 0 || !(await servedSince(state, span.from))) return new Map();
  const scopes = clusters.map(({ scope }) => scope);
  const rows = groupBy(await warehouse.query(servedHoursQuery(span, scopes)), workloadKey);
  return new Map(
    clusters
      .flatMap(({ workloads }) => workloads)
      .flatMap((workload) => {
        const hours = rows.get(workload.key)?.sort((a, b) => a.hour - b.hour);
        return hours ? [[workload, hours] as const] : [];
      }),
  );
}

/** The samples of a scan that can show a hang. */
export async function loadLatestServing(
  { warehouse, settings }: Context<'warehouse'>,
  { plan: { scan }, reads }: Landed,
): Promise<(ServingSample & { scope: string })[]> {
  const writeIds = writeIdsOf('serving', reads);
  const after = maxOf(eachSettings(settings), ({ rules }) => rules['stalled-workload'].after) ?? 0;
  if (writeIds.length === 0) return [];
  return warehouse.query(samplesQuery('serving', writeIds, floorHour(scan.at - after), scan.at));
}

const nameOf = ({ project, cluster, namespace, kind, name, server, model }: UnitCost): string =>
  keyOf(project, cluster, namespace, kind, name, server, model);

/** For the ledger's `entries` within a span, highest cost first. */
export async function loadUnitCosts({ warehouse, state }: Reader, span: Span, entries: Statement): Promise<UnitCost[]> {
  if (!(await servedSince(state, span.from))) return [];
  const rounded = (row: UnitCost) =>
    Object.entries(row).map(([key, value]) => [key, typeof value === 'number' ? roundKnown(value, 6) : value]);
  return (await warehouse.query(unitCostsQuery(entries)))
    .map((row) => Object.fromEntries(rounded(row)) as UnitCost)
    .sort((a, b) => (b.usd ?? 0) - (a.usd ?? 0) || compareText(nameOf(a), nameOf(b)));
}

import type { EventOf } from '../../schemas/events.ts';
import type { Gap, Plan } from '../../schemas/scan.ts';
import { groupBy } from '../../shared/core/lists.ts';
import type { Context, Discovery, Handler } from '../../shared/core/ports.ts';
import { placeOf, projectScope } from '../../shared/core/scope.ts';
import { listSome } from '../../shared/core/words.ts';
import { loadStoredLedger } from '../../shared/ledger/load-stored.ts';
import { planCollections } from '../../shared/ledger/schedule.ts';
import { closeScan } from '../../shared/scan/closing.ts';
import { inParallel, markersOf } from '../../shared/scan/markers.ts';
import { rereadSlot } from '../../shared/scan/reread.ts';

/** One gap for each project's clusters that are not scanned and could not be asked whether they should be. */
function standbyGaps({ standby = [] }: Discovery, scanned: ReadonlyMap<string, string>): Gap[] {
  const unasked = standby.flatMap(({ target: { scope }, failure }) =>
    failure === null || scanned.has(scope) ? [] : { ...placeOf(scope), failure },
  );
  return [...groupBy(unasked, ({ project }) => project)].map(([project, own]) => ({
    scope: projectScope(project),
    reason: `Pods that wait for a first accelerator pool in ${listSome(own.map(({ cluster }) => cluster))} would be missed: ${own[0].failure}`,
  }));
}

async function makePlan({ scan, reread }: EventOf<'tick'>, context: Context<'sources' | 'warehouse'>): Promise<Plan> {
  context.log.info('Finding clusters', { scan: scan.id });
  const found = await context.sources.discover(scan);
  const { clusters, stored } = await loadStoredLedger(context, scan, found, reread);
  const scopes = new Map(clusters.map(({ scope, readAs = scope }) => [readAs, scope]));
  return {
    scan,
    collections: planCollections(scan, { ...found, clusters }, stored, reread, context.settings),
    listedProjects: found.listedProjects,
    saved: found.saved ?? false,
    renamings: stored.renamings,
    gaps: [...found.gaps, ...standbyGaps(found, scopes)].map(({ scope, reason }) => ({
      scope: scopes.get(scope) ?? scope,
      reason,
    })),
  };
}

async function storePlan(tick: EventOf<'tick'>, context: Context<'sources' | 'state' | 'warehouse'>): Promise<Plan> {
  const { state } = context;
  const request = rereadSlot(state);
  const asked = (await request.get()) === true;
  const made = await makePlan({ ...tick, reread: tick.reread || asked }, context);
  const plan = await markersOf(state, tick.scan.id).plan.createOrGet(made);
  if (asked && plan === made) await state.remove(request.key);
  return plan;
}

/** Lists what a scan must read, and asks the collectors for what has not landed. A repeated tick keeps the first plan. */
export const handle: Handler<'tick', 'sources' | 'state' | 'warehouse' | 'bus'> = async (tick, context) => {
  const { state, bus, clock } = context;
  const markers = markersOf(state, tick.scan.id);
  if (await markers.done.get()) return;
  const { scan, collections } = (await markers.plan.get()) ?? (await storePlan(tick, context));
  await markers.pending.create({ scan, plannedAt: clock.now() });
  await markers.expected.create(collections.length);

  const landed = new Set(await markers.landed());
  const wanted = (await markers.closed.get()) ? [] : collections.filter(({ id }) => !landed.has(id));
  if (wanted.length === 0) return closeScan(context, scan);
  await inParallel(wanted, (collection) => bus.publish(`collect-${collection.collector}`, { scan, collection }));
};

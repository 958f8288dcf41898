import type { Survey } from '../../schemas/analysis.ts';
import type { Scan } from '../../schemas/scan.ts';
import { growthOf } from '../capacity/growth.ts';
import { idleHolders } from '../capacity/supply.ts';
import type { Context } from '../core/ports.ts';
import { loadDeviceFacts } from '../disruption/load.ts';
import { LedgerReader } from '../ledger/load-reader.ts';
import { PAST_SPAN } from '../ledger/past/facts.ts';
import { loadPast } from '../ledger/past/load.ts';
import { loadUsage } from '../ledger/use/load.ts';
import type { CommonFacts, Facts, HealthFacts } from '../rules/facts.ts';
import type { Group } from '../scan/groups.ts';
import { type Landed, landedIn } from '../scan/landed.ts';
import { withRequests } from '../serving/facts.ts';
import { loadLatestServing, loadServing } from '../serving/load.ts';
import { lentNodes } from '../sizing/commitment.ts';
import { loadSizingFacts } from '../sizing/load.ts';

type Reader = Context<'warehouse' | 'state'>;

const togetherAt = async (context: Reader, { until }: Scan): Promise<Reader> =>
  (await LedgerReader.over(context, { from: until - PAST_SPAN, to: until })).together(context);

/** All that the waste rules need for some clusters, and for the projects and reservations that a group `owns`. */
export async function loadWasteFacts(context: Reader, common: CommonFacts, owns: Group['owns']): Promise<Facts> {
  const served = { ...common, serving: await loadServing(context, common) };
  const projects = common.projects.filter(({ scope }) => owns(scope));
  const capacity = {
    ...common.capacity,
    reservations: common.capacity.reservations.filter(({ scope }) => owns(scope)),
  };
  const together = await togetherAt(context, common.scan);
  const [usage, sizing, past] = await Promise.all([
    loadUsage(together, common),
    loadSizingFacts(together, { ...served, capacity }),
    loadPast(together, { ...common, projects }),
  ]);
  return { ...served, usage: withRequests(usage, served, context.settings), sizing, past };
}

/** All that the rules on health need for some clusters. */
export async function loadHealthFacts(context: Reader, landed: Landed, common: CommonFacts): Promise<HealthFacts> {
  const own = landedIn(
    landed,
    common.clusters.map(({ scope }) => scope),
  );
  return {
    ...common,
    latestServing: await loadLatestServing(context, own),
    ...(await loadDeviceFacts(context, own, common)),
  };
}

/** What the other groups' rules need to know of some clusters. Only `lent` takes a look at all their history. */
export async function loadSurvey(context: Reader, common: CommonFacts, withLent: boolean): Promise<Survey> {
  const { settings } = context;
  const { draws } = growthOf(common);
  if (withLent) {
    const facts = await loadWasteFacts(context, common, () => false);
    return { idle: idleHolders(facts, settings), lent: lentNodes(facts, settings), draws };
  }
  const served = { ...common, serving: await loadServing(context, common) };
  const usage = await loadUsage(await togetherAt(context, common.scan), common);
  return { idle: idleHolders({ ...common, usage: withRequests(usage, served, settings) }, settings), lent: [], draws };
}

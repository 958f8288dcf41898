import type { Analysis, Survey } from '../../schemas/analysis.ts';
import type { Gap } from '../../schemas/scan.ts';
import { storeCapacity } from '../../shared/capacity/store.ts';
import type { Context } from '../../shared/core/ports.ts';
import { checkpointDecisions } from '../../shared/disruption/decisions.ts';
import { withDisruption } from '../../shared/disruption/facts.ts';
import type { IncidentRecord } from '../../shared/disruption/record.ts';
import { endingsOf, type OpenFinding, openFinding } from '../../shared/findings/endings.ts';
import { addJudgements, judge } from '../../shared/findings/evaluate.ts';
import { openIn } from '../../shared/findings/history.ts';
import { loadHealthFacts, loadSurvey, loadWasteFacts } from '../../shared/findings/load.ts';
import { loadClusters, type Outline, withoutSeriesNodes } from '../../shared/findings/load-outline.ts';
import { blindGaps, summarize } from '../../shared/findings/summary.ts';
import type { Group } from '../../shared/scan/groups.ts';
import { historySlot, markersOf } from '../../shared/scan/markers.ts';
import { unscrapedGaps } from '../../shared/serving/unscraped.ts';
import { onSharedSlots } from '../../shared/sizing/commitment.ts';

type Analyzer = Context<'warehouse' | 'state'>;

/** What is known of the whole fleet once its ledger is written. */
interface Known {
  outline: Outline;
  record: IncidentRecord;
  gaps: Gap[];
}

/** A fleet that is one group needs none, nor does one in which nothing waits and no cluster has a slot that another could have. */
function surveyor(
  context: Analyzer,
  { outline, record }: Known,
  { scopes, owns }: Group,
): (() => Promise<Survey>) | null {
  const { fleet, snapshots, anyWaits } = outline;
  if (snapshots.areKept) return null;
  const lends =
    onSharedSlots(
      fleet.clusters.filter(({ scope }) => owns(scope)),
      fleet.capacity,
    ).length > 0;
  if (!lends && !anyWaits) return null;
  return async () => {
    const own = await loadClusters(context, outline, await snapshots.including(scopes), true);
    return loadSurvey(context, withDisruption(own, record), lends);
  };
}

async function analyzeGroup(
  context: Analyzer,
  { outline, record, gaps }: Known,
  { scopes, owns }: Group,
  elsewhere: Survey,
  open: OpenFinding[],
): Promise<Analysis> {
  const { settings } = context;
  const some = await outline.snapshots.including(scopes);
  const own = await loadClusters(context, outline, some, true);
  const common = withDisruption({ ...own, capacity: { ...own.capacity, elsewhere } }, record);
  const listed = await withoutSeriesNodes(context, outline, some, common, record);
  const health = judge(await loadHealthFacts(context, outline.snapshots.landed, listed), settings, owns);
  const facts = await loadWasteFacts(context, common, owns);
  const judgement = addJudgements([judge(facts, settings, owns), health]);
  return {
    ...judgement,
    gaps: [...judgement.gaps, ...gaps, ...facts.capacity.gaps, ...blindGaps(facts), ...unscrapedGaps(facts)],
    summary: summarize(facts),
    decisions: checkpointDecisions(listed, settings),
    endings: endingsOf(
      open.filter(({ scope }) => owns(scope)),
      facts,
    ),
  };
}

async function loadOpenFindings({ state }: Analyzer): Promise<OpenFinding[]> {
  return openIn(await historySlot(state).get()).map(openFinding);
}

/** Runs the rules on each group of clusters that is not judged yet, and saves the results. Resolves to false if there is more to do. */
export async function analyzeGroups(context: Analyzer, known: Known, stopAt: number): Promise<boolean> {
  const { fleet, snapshots } = known.outline;
  const { groups } = snapshots;
  const markers = markersOf(context.state, fleet.scan.id);
  const surveys = new Map<Group, Survey>();
  for (const [index, group] of groups.entries()) {
    const survey = surveyor(context, known, group);
    if (!survey) continue;
    const saved = await markers.survey(index).get();
    surveys.set(group, saved ?? (await markers.survey(index).createOrGet(await survey())));
    if (!saved && context.clock.now() > stopAt) return false;
  }

  await storeCapacity(context, fleet, fleet.capacity);
  const open = await loadOpenFindings(context);
  for (const [index, group] of groups.entries()) {
    const marker = markers.analysis(index);
    if (await marker.exists()) continue;
    const which = groups.length > 1 ? `, in group ${index + 1} of ${groups.length}` : '';
    context.log.info(`Looking for waste${which}`, { scan: fleet.scan.id });
    const others = [...surveys].flatMap(([other, survey]) => (other === group ? [] : survey));
    const elsewhere = {
      idle: others.flatMap(({ idle }) => idle),
      lent: others.flatMap(({ lent }) => lent),
      draws: others.flatMap(({ draws }) => draws ?? []),
    };
    await marker.create(await analyzeGroup(context, known, group, elsewhere, open));
    if (context.clock.now() > stopAt) return false;
  }
  return true;
}

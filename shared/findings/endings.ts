import type { Analysis } from '../../schemas/analysis.ts';
import type { Resolution, TrackedFinding } from '../../schemas/finding.ts';
import { DAY, HOUR } from '../../schemas/time.ts';
import { workloadType } from '../catalog/workload-kinds.ts';
import { maxOf, unique } from '../core/lists.ts';
import { isClusterScope } from '../core/scope.ts';
import { nodeOfPiece } from '../fleet/claims.ts';
import type { Cluster, Node } from '../fleet/fleet.ts';
import { heldHours, poolHeldHours } from '../ledger/past/hours.ts';
import { meanLevel, WEEK } from '../ledger/past/spells.ts';
import type { Facts } from '../rules/facts.ts';
import { RULES } from '../rules/index.ts';
import { runsKeyOfSubject, Subjects } from './subjects.ts';

/** What decides how a finding ends, which is a small part of it. */
export const openFinding = ({
  id,
  rule,
  scope,
  subject,
  basis,
  run,
  pattern,
  setUp,
  claimed = [],
}: TrackedFinding) => ({
  id,
  rule,
  scope,
  subject,
  basis,
  run,
  pattern,
  setUp,
  nodes: unique(claimed.map(nodeOfPiece)),
});
export type OpenFinding = ReturnType<typeof openFinding>;

/** What is held or wasted less by this much has been cut. */
const CUT = 0.9;

/** After a pattern has stopped: whether its subject holds less since, or as much and works. Runs may simply be over. */
function afterPattern(finding: OpenFinding, since: number, facts: Facts, subjects: Subjects): Resolution {
  const pool = subjects.poolOf(finding);
  const hours = pool ? poolHeldHours(facts, pool) : heldHours(facts, finding.scope, runsKeyOfSubject(finding));
  const before = meanLevel(hours.filter(({ hour }) => hour < since && hour >= since - WEEK));
  const after = meanLevel(hours.filter(({ hour }) => hour >= since));
  if (finding.subject.kind !== 'workload') return after * CUT > before || !pool ? 'working' : 'fixed';
  const isOver = after === 0 && workloadType(finding.subject.workloadKind) === 'batch';
  if (isOver) return subjects.runsOf(finding).some(({ sample }) => sample?.suspended) ? 'fixed' : 'ended';
  return after < before * CUT ? 'fixed' : 'working';
}

/** How an open finding ends if this scan does not find it again. Null if it is only between two spells. */
export function endingOf(finding: OpenFinding, facts: Facts, subjects: Subjects): Resolution | null {
  const { subject, setUp: before, pattern } = finding;
  const now = subjects.setUpOf(finding);
  if (before?.shape && now?.shape && before.shape !== now.shape) return 'fixed';
  if (subject.kind === 'cluster' || subject.kind === 'quota' || subject.kind === 'node') return 'fixed';
  const clusterIsGone = isClusterScope(finding.scope) && !facts.clusters.some(({ scope }) => scope === finding.scope);
  if (pattern && !clusterIsGone && (now || subject.kind === 'workload')) {
    return facts.scan.at < pattern.overdueAt ? null : afterPattern(finding, pattern.lastSpellEnd, facts, subjects);
  }
  if (!now) {
    const isRun =
      subject.kind === 'workload' &&
      (finding.run || finding.basis === 'one-off' || workloadType(subject.workloadKind) === 'batch');
    const wasStopped = before !== null && subjects.runsOf(finding).some(({ sample }) => sample?.suspended);
    return isRun && !wasStopped ? 'ended' : 'fixed';
  }
  if (RULES.find(({ id }) => id === finding.rule)?.aboutSetUp) return 'fixed';
  // An autoscaler may hold as many replicas as before at this moment, or fewer with no change to it.
  if (finding.rule === 'excess-replicas' && before?.floor !== undefined && now.floor !== undefined)
    return now.floor < before.floor ? 'fixed' : 'working';
  // What comes and goes shrinks by itself.
  return finding.basis === 'steady' && before && now.accelerators < before.accelerators * CUT ? 'fixed' : 'working';
}

type Ending = Analysis['endings'][number];

/** Whether a node has reported since it last showed a holder that is gone. One that only series show is reporting. */
function isWatched(node: Node, { usage }: Facts): boolean {
  const use = usage.nodes.get(node);
  return node.origin === 'series' || (use?.reporting === true && (node.holdings.length > 0 || use.lastHeldAt === null));
}

/** What a cluster whose Pods were not listed shows of its nodes. */
function sightOf(cluster: Cluster, facts: Facts) {
  const watched = new Map(cluster.nodes.map((node) => [node.key, isWatched(node, facts)]));
  return {
    /** Whether the node goes on reporting, or is known to be removed. */
    accountsFor: (key: string): boolean => watched.get(key) ?? cluster.read.has('nodes'),
    isDark: ![...watched.values()].includes(true),
  };
}

/**
 * Without a list of Pods, a workload is seen to go only where its nodes go on reporting. If they fell silent with it, they
 * were removed or their exporter is down: after a wait that ends the finding, but never as a fix. Null if it was seen to go.
 */
function afterSilence(finding: OpenFinding, sight: ReturnType<typeof sightOf>, facts: Facts): Ending | null {
  const { id, nodes } = finding;
  if (nodes.length > 0 && nodes.every(sight.accountsFor)) return null;
  const lastHour = maxOf(facts.past.workloads.get(runsKeyOfSubject(finding)) ?? [], (held) => held.lastHour) ?? 0;
  // Where nothing reports at all, it is more likely the scraper that has stopped.
  return facts.scan.until >= lastHour + HOUR + (sight.isDark ? DAY : HOUR)
    ? { id, resolution: 'ended' }
    : { id, resolution: null, doubt: 'its series have stopped, and no list of Pods says whether it is gone' };
}

export function endingsOf(open: readonly OpenFinding[], facts: Facts): Ending[] {
  const subjects = new Subjects(facts);
  const unlisted = facts.clusters.filter(({ read }) => !read.has('pods'));
  const sights = new Map(unlisted.map((cluster) => [cluster.scope, sightOf(cluster, facts)]));
  return open.map((finding) => {
    const sight = sights.get(finding.scope);
    const vanished = sight && finding.subject.kind === 'workload' && !finding.pattern && !subjects.setUpOf(finding);
    const ending = vanished ? afterSilence(finding, sight, facts) : null;
    return ending ?? { id: finding.id, resolution: endingOf(finding, facts, subjects) };
  });
}

import type { Scan, Target } from '../../schemas/scan.ts';
import { HOUR } from '../../schemas/time.ts';
import { groupBy, keyOf } from '../core/lists.ts';
import type { Context, Discovery } from '../core/ports.ts';
import { isClusterScope, placeOf } from '../core/scope.ts';
import { clip, hull, lengthOf, mergeSpans } from '../core/spans.ts';
import type { Span } from '../core/time.ts';
import { floorHour } from '../core/time.ts';
import type { Candidate, Seen, Trace } from './identity.ts';
import { identify, isFullyNamed } from './identity.ts';
import { ownerByName } from './pod-intervals.ts';
import { extentsQuery, storedHoursQuery, tracesQuery } from './queries.ts';
import type { StoredLedger } from './schedule.ts';
import { HEALING_REACH, reachOf, readBeforeAccess } from './schedule.ts';

type Planner = Context<'sources' | 'warehouse'>;

/** Reads a cluster's Nodes and some of its series ahead of the scan, for what they say of which cluster it is. */
async function readTraces({ sources }: Planner, scan: Scan, target: Target, spans: Span[]): Promise<Seen> {
  const traces = new Map<string, Seen['traces'][number]>();
  const add = (trace: Trace, since: number): void => {
    const key = keyOf(...Object.values(trace));
    traces.set(key, { ...trace, since: Math.min(since, traces.get(key)?.since ?? since) });
  };
  const unheld = { namespace: null, workload: null };
  const reads = [
    { collector: 'nodes' as const, ...hull(spans) },
    ...spans.map((span) => ({ collector: 'metrics' as const, ...span })),
  ];
  for (const read of reads) {
    for await (const reading of sources.read({ id: read.collector, target, shard: 0, ...read }, scan)) {
      if (!('rows' in reading)) continue;
      if (reading.kind === 'node') {
        for (const { name: node, uid, model, createdAt } of reading.rows)
          add({ node, id: uid ? `uid ${uid}` : null, model, ...unheld }, createdAt ?? scan.at);
      } else if (reading.kind === 'pod') {
        for (const { node, namespace, workload, requests } of reading.rows)
          if (node !== null && Object.keys(requests).length > 0)
            add({ node, id: null, model: null, namespace, workload }, scan.at);
      } else if (reading.kind === 'metric') {
        for (const { node, device: id, model, namespace, pod, workload, hour } of reading.rows)
          add({ node, id, model, namespace, workload: workload ?? (pod && ownerByName(pod).name) }, hour);
      }
    }
  }
  return { scope: target.scope, traces: [...traces.values()] };
}

/** What is stored within a scan's reach, and its clusters under the scopes in which they belong. */
export async function loadStoredLedger(
  context: Planner,
  scan: Scan,
  { clusters: found, standby = [], projects }: Pick<Discovery, 'clusters' | 'standby' | 'projects'>,
  reread: boolean,
): Promise<{ clusters: Target[]; stored: StoredLedger }> {
  const { warehouse, settings } = context;
  const reach = reachOf(scan, settings);
  const hours = await warehouse.query(storedHoursQuery(reach));
  // Left out, a cluster that was scanned lately would count as gone, and a failed read would resolve its findings.
  const unasked = standby.flatMap(({ target, failure }) => (failure === null ? [] : target));
  const scanned = new Set(unasked.length > 0 ? hours.map(({ scope }) => scope) : []);
  const clusters = [...found, ...unasked.filter(({ scope }) => scanned.has(scope))];
  const planned = new Set([...clusters, ...projects].map(({ scope }) => scope));
  const isOther = (scope: string): boolean =>
    isClusterScope(scope) && (!planned.has(scope) || placeOf(scope).cluster === '');
  // A scheduled scan of GKE follows on from stored hours and has full names, so it need not look any further.
  const doubtful = hours.some(({ scope, hours: billed }) => billed > 0 && isOther(scope) && !isFullyNamed(scope));
  const searching = reread || doubtful || clusters.some(({ scope }) => !isFullyNamed(scope));
  const following = new Set(hours.flatMap(({ scope, hour }) => (hour === reach.from ? scope : [])));
  const inUse = new Set(hours.flatMap((stored) => (stored.hours > 0 ? stored.scope : [])));
  const renamings = clusters.flatMap(({ scope, alias }) =>
    alias && inUse.has(alias) ? { from: alias, to: scope, nodes: null } : [],
  );
  const extents =
    searching || renamings.length > 0 || [...planned].some((scope) => !following.has(scope))
      ? await warehouse.query(extentsQuery(reach))
      : [];

  const from = floorHour(reread ? scan.from : scan.until - HOUR);
  const candidates: Candidate[] = [];
  for (const { scope, nearestBilled: hour } of searching ? extents : []) {
    if (hour === null || !isOther(scope)) continue;
    candidates.push({
      scope,
      hour,
      past: hour < scan.until,
      traces: await warehouse.query(
        tracesQuery(scope, { from: hour < scan.until ? Math.min(from, hour) : hour, to: hour + HOUR }),
      ),
    });
  }
  const taken = new Set(candidates.map(({ scope }) => scope));
  const healing = [...groupBy(hours, ({ scope }) => scope)].some(
    ([scope, own]) => isClusterScope(scope) && planned.has(scope) && readBeforeAccess(own).length > 0,
  );
  const before = { from: reach.from - HEALING_REACH, to: reach.from };
  const older = healing && !reread ? await warehouse.query(storedHoursQuery(before)) : [];
  const stored: StoredLedger = { hours, older, extents, renamings };
  // The scan will write the hours in its reach, so it must be compared with what is stored in them.
  const compared = candidates
    .map(({ hour }) => clip({ from: hour, to: hour + HOUR }, reach))
    .filter((span) => lengthOf(span) > 0);
  const spans = mergeSpans([{ from, to: scan.until }, ...compared]);
  const identified: Target[] = [];
  for (const target of candidates.length > 0 ? clusters : []) {
    const seen = await readTraces(context, scan, target, spans);
    const free = candidates.filter(({ scope }) => !identified.some((other) => other.scope === scope));
    const { scope, renamings } = identify(seen, free, taken);
    taken.add(scope);
    stored.renamings.push(...renamings);
    identified.push(scope === target.scope ? target : { ...target, scope, readAs: target.scope });
  }
  stored.renamings = stored.renamings.filter(({ from }) => !identified.some(({ scope }) => scope === from));
  return { clusters: candidates.length > 0 ? identified : clusters, stored };
}

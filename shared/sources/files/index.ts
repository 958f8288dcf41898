import type { Gap, Target } from '../../../schemas/scan.ts';
import type { ExportRow } from '../../../schemas/tables/billing.ts';
import type { ReadKind } from '../../../schemas/terms.ts';
import { compareText, groupBy, keyOf } from '../../core/lists.ts';
import type { Sources } from '../../core/ports.ts';
import { isClusterScope, placeOf } from '../../core/scope.ts';
import { hull } from '../../core/spans.ts';
import { floorHour, formatTime } from '../../core/time.ts';
import { listSome } from '../../core/words.ts';
import { plainNodeEvent } from '../decode/events.ts';
import type { Series } from '../decode/series.ts';
import { billingRowsOf } from './billing.ts';
import type { Contents } from './contents.ts';
import { earlierWork } from './earlier-work.ts';
import { KIND_READS, takeItem } from './items.ts';
import { Placement } from './placement.ts';
import { type ReadOptions, readFiles } from './read-files.ts';
import { SavedScope } from './saved-scope.ts';
import { justBefore, upTo, withAlignment } from './saved-series.ts';
import { nameSharers } from './sharing.ts';
import { momentOf, type WindowOptions, windowOf } from './window.ts';

export interface LoadOptions extends WindowOptions, ReadOptions {
  /** The setting `thresholds.idle`. */
  idle: number;
}

export interface LoadedFiles {
  sources: Sources;
  /** Saved rows of the Cloud Billing export. */
  billed: ExportRow[];
  at: number;
  from: number;
  until: number;
  /** Whether samples' own timestamps bear out `at`. */
  dated: boolean;
}

/** Notes each listing whose last page is missing, and gives the kinds that were not read in full. */
function partialReads(files: Contents[]): Set<ReadKind> {
  const pages = files.flatMap((file) => file.pages.map((page) => ({ ...page, file })));
  const partial = pages.filter((page) => page.partial);
  const listings = groupBy(pages, ({ listing }) => listing);
  // Google's empty page does not say what it lists, so it can be the last of any of its listings.
  const emptyEnd = listings.get('')?.some((page) => !page.more);
  for (const [listing, some] of listings) {
    const last = some.at(-1);
    const ended = emptyEnd && !KIND_READS.has(listing);
    if (!last || ended || (listing ? some : pages).some((page) => !page.more)) continue;
    last.file.doubts.add('it points to a next page, and no file holds the last one');
    partial.push(last);
  }
  return new Set(partial.flatMap(({ read }) => read ?? []));
}

/** Notes what is doubtful only in view of the other files. */
function crossCheck(files: Contents[]): void {
  const described = files.some(({ clusters }) => clusters.length > 0);
  for (const file of described ? [] : files.filter(({ groups }) => groups.length > 0)) {
    file.doubts.add('instance groups need the list of clusters, which says what their machines are');
  }
  const numbered = files.filter(({ series }) =>
    series.some(({ identity }) => identity.source === 'csv' && /^\d{1,2}$/.test(identity.device)),
  );
  for (const file of numbered.length > 1 ? numbered : []) {
    file.doubts.add('GPUs have only a number and no node, so the files were taken for one machine; log uuid too');
  }
}

function sortIntoScopes(files: Contents[], placement: Placement): Map<string, SavedScope> {
  const scopes = new Map<string, SavedScope>();
  const at = (scope: string): SavedScope => {
    const saved = scopes.get(scope) ?? new SavedScope(scope);
    scopes.set(scope, saved);
    return saved;
  };
  // The pages of a listing are one list, and so are objects that were split into a file each.
  const paged = files.some(({ pages }) => pages.some(({ read, more }) => read === 'pods' && more));
  for (const file of files) {
    for (const cluster of file.clusters) at(placement.ofPlace(cluster.place, file)).described = cluster;
    for (const series of file.series) at(placement.ofSeries(series, file)).addSeries(series);
    for (const series of file.serving) at(placement.ofServing(series, file)).serving.push(series);
    for (const decoded of file.decoded) at(placement.ofDecoded(decoded, file)).addChunk(decoded.chunk, decoded.read);
    let list = paged || file.listEnds.size === 0 ? '' : file.path;
    for (const [index, object] of file.objects.entries()) {
      if (!paged && file.listEnds.has(index)) list = keyOf(file.path, index);
      const saved = at(placement.ofObject(object, file));
      saved.addObject(object, list);
      if (object.type !== 'node' || object.sample) continue;
      saved.addChunk({ kind: 'event', rows: [plainNodeEvent(object.name)] }, null);
    }
  }
  return scopes;
}

function fileGaps(files: Contents[], placement: Placement): Gap[] {
  const doubts = files.flatMap((file) =>
    [...file.doubts].map((doubt) => ({ doubt, path: file.path, scope: placement.ofFile(file) })),
  );
  return [...groupBy(doubts, ({ scope, doubt }) => scope + doubt).values()].map((same) => ({
    scope: same[0].scope,
    reason: `${listSome(same.map(({ path }) => path))}: ${same[0].doubt}.`,
  }));
}

function sourcesOf(scopes: SavedScope[], gaps: Gap[], from: number, idle: number): Sources {
  const byScope = new Map(scopes.map((saved) => [saved.scope, saved]));
  const targets = scopes.map(
    ({ scope, hours }): Target => ({
      scope,
      access: {},
      shards: 1,
      readFrom: earlierWork(hours, from, idle) ?? undefined,
    }),
  );
  return {
    discover: async () => ({
      clusters: targets.filter(({ scope }) => isClusterScope(scope)),
      projects: targets.filter(({ scope }) => !isClusterScope(scope)),
      listedProjects: [],
      saved: true,
      gaps,
    }),
    async *read(collection, scan) {
      yield* byScope.get(collection.target.scope)?.read(collection, scan) ?? [];
    },
  };
}

/**
 * Reads saved files and serves them as the live sources would. Everything is read and checked before this resolves, so
 * bad input stops a scan before it stores anything.
 */
export async function loadFiles(paths: string[], options: LoadOptions): Promise<LoadedFiles> {
  const files = await readFiles(paths, options);
  const billed = billingRowsOf(files);
  const usage = billed.length > 0 ? hull(billed.map(({ startsAt, endsAt }) => ({ from: startsAt, to: endsAt }))) : null;
  // Alone, an export is scanned for the time that it bills. Beside other files it says nothing of their moment.
  const billedOnly = usage !== null && files.every((file) => file.billing.size > 0);
  const end = options.at ?? Math.min(usage?.to ?? 0, Math.floor(options.now));
  if (billedOnly) options = { ...options, at: end, window: options.window ?? Math.max(1, end - usage.from) };

  const moment = momentOf(files, options);
  const { at } = moment;
  for (const file of files) {
    for (const { metric, values } of file.untimed) {
      takeItem({ metric, values: values.map(([, value]) => [justBefore(at), value]) }, file);
    }
  }
  crossCheck(files);
  const models = new Map(files.flatMap((file) => [...file.models]));
  for (const file of files)
    for (const { identity } of file.series) identity.model ??= models.get(identity.device) ?? null;

  options.onProgress?.('Folding samples');
  const placement = new Placement(files);
  const partial = partialReads(files);
  const groups = new Map(files.flatMap((file) => file.groups.map((group) => [group.name, group] as const)));
  const prepare = (series: Series): Series =>
    options.at === undefined ? withAlignment(series) : upTo(at, withAlignment(series));
  const all = [...sortIntoScopes(files, placement).values()].sort((a, b) => compareText(a.scope, b.scope));
  const clusterProjects = all.flatMap(({ scope }) => (isClusterScope(scope) ? placeOf(scope).project : []));
  const sharingGaps = nameSharers(files, clusterProjects);
  for (const saved of all) saved.finish(groups, prepare, partial, at);
  const scopes = all.filter((saved) => saved.matters);
  const rows = scopes.map(({ hours }) => hours);
  const { from, until } = windowOf(files, rows, moment, options.window);

  const gaps = [
    ...fileGaps(files, placement),
    ...sharingGaps,
    ...scopes.flatMap(({ scope, reasons }) => reasons.map((reason) => ({ scope, reason }))),
  ];
  const note = (reason: string): void => void gaps.push({ scope: placement.fallback, reason });
  if (billedOnly) note('The files hold only the billing export, so the fleet was not read or judged.');
  else if (scopes.length === 0) note('The files show no accelerators.');
  if (placement.ambiguous && scopes.some(({ scope }) => scope === placement.fallback)) {
    note('The files name several clusters, and some data fits none of them alone. Scan each cluster by itself.');
  }
  const sampled = files.some(({ series }) => series.length > 0);
  if (sampled && !rows.some((byHour) => [...byHour.keys()].some((hour) => hour >= floorHour(from) && hour < until))) {
    note(`The files hold no valid sample from ${formatTime(from)} to ${formatTime(at)}.`);
  }
  return { sources: sourcesOf(scopes, gaps, from, options.idle), billed, at, from, until, dated: moment.dated };
}

import type { ReadKind } from '../../../schemas/terms.ts';
import { parseTime } from '../../../schemas/time.ts';
import { InputError } from '../../core/errors.ts';
import { quote } from '../../core/words.ts';
import { servingMetricOf } from '../../serving/servers.ts';
import { isBillingRow } from '../decode/billing.ts';
import { decodeCapacityItem } from '../decode/capacity.ts';
import { decodeCluster, decodeGroup, isCluster, isGroup } from '../decode/cluster.ts';
import { decodeEventItem } from '../decode/events.ts';
import { type Item, isItem } from '../decode/fields.ts';
import { CARD_INFO, cardOf, measureOf } from '../decode/identity.ts';
import { decodeObject, inventoryKind } from '../decode/objects.ts';
import { isProject, projectNamesIn } from '../decode/project-ids.ts';
import {
  addLabels,
  decodeMonitoringSeries,
  decodePrometheusSeries,
  isMonitoringSeries,
  isPrometheusSeries,
} from '../decode/series.ts';
import { decodeServingSeries } from '../decode/serving.ts';
import { takeBillingRow } from './billing.ts';
import type { Contents, Page } from './contents.ts';
import { NotRecognisedError } from './faults.ts';

/** What an item was, and whether it was of any use. */
export type Outcome = Pick<Page, 'listing' | 'read'> & { used: boolean };

export const KIND_READS: ReadonlyMap<string, ReadKind> = new Map([
  ['Node', 'nodes'],
  ['Pod', 'pods'],
  ['ResourceClaim', 'claims'],
]);

/** The rest of the core API. Any other kind there is a slip of the hand, and passing over it could hide a Pod. */
const OTHER_CORE_KINDS = new Set([
  ...['Service', 'Endpoints', 'ConfigMap', 'Secret', 'ServiceAccount', 'PersistentVolume', 'PersistentVolumeClaim'],
  ...['ResourceQuota', 'LimitRange', 'PodTemplate', 'ComponentStatus', 'Binding'],
]);

const PAST_TIME_KEY =
  /^(creationTimestamp|createTime|startTime|finishedAt|last(Heartbeat|Transition)Time|lastTimestamp)$/;
const TIMED_SECTION = /^(\d+|metadata|status|conditions|containerStatuses|state|terminated)$/;

/** Notes the times at which an object says that something happened to it. */
function noteStamps(value: object, contents: Contents, depth = 0): void {
  for (const [key, child] of Object.entries(value)) {
    const time = typeof child === 'string' && PAST_TIME_KEY.test(key) ? parseTime(child) : null;
    if (time !== null && time > 0) {
      contents.firstStamp = Math.min(contents.firstStamp, time);
      contents.lastStamp = Math.max(contents.lastStamp, time);
    } else if (typeof child === 'object' && child && depth < 5 && TIMED_SECTION.test(key)) {
      noteStamps(child, contents, depth + 1);
    }
  }
}

/** Offers an item to the decoders of capacity and of events. */
function offer(item: Item, listing: string, contents: Contents): Outcome | null {
  const decoded = decodeCapacityItem(item) ?? decodeEventItem(item);
  contents.addDecoded(decoded);
  return decoded && { listing, read: decoded[0]?.read ?? null, used: true };
}

function takeSeries(item: Item, contents: Contents): Outcome {
  const metric = item.metric as Item;
  const monitoring = isMonitoringSeries(item);
  const listing = String((monitoring ? metric.type : metric.__name__) ?? '');
  if (servingMetricOf(listing)) {
    const served = decodeServingSeries(item);
    if (served) contents.serving.push(served);
    else contents.doubts.add("model servers' series that name no Pod were left out");
    return { listing, read: null, used: true };
  }
  const card = listing === CARD_INFO && cardOf(addLabels({}, metric));
  if (card) {
    contents.models.set(card.device, card.model);
    return { listing, read: null, used: true };
  }
  const series = monitoring ? decodeMonitoringSeries(item) : decodePrometheusSeries(item);
  if (series?.points.times.length) contents.series.push(series);
  else if (series) contents.doubts.add(`some series of ${listing} have no points`);
  else if (!listing) contents.doubts.add('series with no metric name were left out; query a metric without functions');
  else if (measureOf(listing)) contents.doubts.add(`series of ${listing} that name no device were left out`);
  else return offer(item, listing, contents) ?? { listing, read: null, used: false };
  return { listing, read: 'series', used: true };
}

function takeObject(item: Item, stated: string, contents: Contents): Outcome {
  const kind = inventoryKind(stated);
  if (!kind) {
    if ((item.apiVersion ?? 'v1') === 'v1' && !OTHER_CORE_KINDS.has(stated)) {
      throw new InputError(`kind: ${quote(stated)} is not a kind of Kubernetes object`);
    }
    const admission = stated === 'Workload' && decodeObject(item);
    if (admission) contents.objects.push(admission);
    return offer(item, stated, contents) ?? { listing: stated, read: null, used: false };
  }
  const object = decodeObject(item, kind, contents.annotations);
  if (object) contents.objects.push(object);
  return { listing: kind, read: KIND_READS.get(kind) ?? null, used: object !== null };
}

function takeResource(item: Item, contents: Contents): Outcome | null {
  const kind = typeof item.kind === 'string' ? item.kind : '';
  for (const [number, id] of projectNamesIn(item)) contents.projectIds.set(number, id);
  if (isProject(item)) return { listing: 'projects', read: null, used: true };
  if (isGroup(item)) {
    contents.groups.push(decodeGroup(item));
    return { listing: 'instance groups', read: 'groups', used: true };
  }
  if (isCluster(item)) {
    contents.clusters.push(decodeCluster(item));
    return { listing: 'clusters', read: null, used: true };
  }
  return (
    offer(item, kind, contents) ?? (kind.startsWith('compute#') ? { listing: kind, read: null, used: false } : null)
  );
}

export const isKubernetesObject = (item: Item): boolean =>
  isItem(item.metadata) && !isItem(item.metric) && !('selfLink' in item);

/** The fields by which the decoders tell what an item is. */
const TELLING_FIELDS = ['kind', 'apiVersion', 'name', 'selfLink', 'zone', 'region', 'reason', 'type', '__name__'];

/** Decodes one item into a file's contents. */
export function takeItem(item: Item, contents: Contents): Outcome {
  if (isBillingRow(item)) return { listing: 'other billing rows', read: null, used: takeBillingRow(item, contents) };
  const holders = isItem(item.metric) ? [item, item.metric] : [item];
  const nested = TELLING_FIELDS.find((key) => holders.some((holder) => holder[key] && typeof holder[key] === 'object'));
  if (nested) throw new InputError(`${nested}: expected text`);
  if (isMonitoringSeries(item) || isPrometheusSeries(item)) return takeSeries(item, contents);
  const kubernetes = isKubernetesObject(item);
  if (kubernetes && (typeof item.kind !== 'string' || !item.kind)) {
    throw new InputError('this Kubernetes object has no kind');
  }
  const outcome = kubernetes ? takeObject(item, String(item.kind), contents) : takeResource(item, contents);
  if (!outcome) {
    const keys = Object.keys(item);
    throw new NotRecognisedError(
      `an object with ${keys.length > 0 ? `the keys ${quote(keys.join(', '))}` : 'no keys'}`,
    );
  }
  // A project's age says nothing of the files' window.
  if (outcome.used && outcome.listing !== 'projects') noteStamps(item, contents);
  return outcome;
}

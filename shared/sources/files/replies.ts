import { InputError } from '../../core/errors.ts';
import { unique } from '../../core/lists.ts';
import { listSome, quote } from '../../core/words.ts';
import { type Item, isItem } from '../decode/fields.ts';
import type { Contents } from './contents.ts';
import { atLine, NotRecognisedError, savedError } from './faults.ts';
import { isKubernetesObject, KIND_READS, type Outcome, takeItem } from './items.ts';
import { type DocumentSink, LIST_KEYS } from './json.ts';
import { LIMITS } from './limits.ts';

/** All that a reply may hold when it lists nothing. */
const EMPTY_REPLY_KEYS = new Set(['unit', 'nextPageToken', 'missingZones', 'unreachable', 'executionErrors']);

const words = (...parts: unknown[]): string =>
  parts.filter((part) => typeof part === 'string' || typeof part === 'number').join(' ');
const listed = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

/** The error of a Google API, of its token endpoint, of Kubernetes or of Prometheus. A failed operation is data. */
function errorIn(reply: Item): string | null {
  const { error, kind } = reply;
  if (kind === 'Status') return words(reply.code, reply.reason, reply.message);
  if (kind !== undefined || 'operationType' in reply) return null;
  if (isItem(error)) return words(error.code, error.status, error.message) || JSON.stringify(error);
  if (typeof error === 'string' || reply.status === 'error')
    return words(reply.errorType, error, reply.error_description);
  const bare = typeof reply.message === 'string' && !('metadata' in reply) && !('name' in reply);
  return bare ? words(reply.code, reply.status, reply.message) : null;
}

/** The items of a reply; null if it is no reply but one item. Compute's aggregated replies list them by zone. */
function itemsOf(reply: Item): unknown[] | null {
  if (isItem(reply.items)) {
    return Object.values(reply.items).flatMap((zone) => (isItem(zone) ? Object.values(zone).flatMap(listed) : []));
  }
  const data = isItem(reply.data) ? reply.data : reply;
  if ('resultType' in data) {
    if (data.resultType === 'matrix' || data.resultType === 'vector') return listed(data.result);
    throw new InputError(`a Prometheus reply of type ${quote(words(data.resultType))} holds no series`);
  }
  const key = LIST_KEYS.find((each) => each in reply);
  // A kubeconfig has `clusters` too.
  if (key && reply.kind !== 'Config') {
    if (reply[key] !== null && !Array.isArray(reply[key])) throw new InputError(`${key}: expected a list`);
    return listed(reply[key]);
  }
  return /List$/.test(words(reply.kind)) || Object.keys(reply).every((each) => EMPTY_REPLY_KEYS.has(each)) ? [] : null;
}

/** What a reply that succeeded says it left out. */
function omissionsOf(reply: Item): string[] {
  const silent = Object.entries(isItem(reply.items) ? reply.items : {}).flatMap(([place, list]) =>
    isItem(list) && isItem(list.warning) && list.warning.code === 'UNREACHABLE' ? [place] : [],
  );
  const places = unique(
    [reply.missingZones, reply.unreachable, reply.unreachables, silent].flatMap(listed).map((each) => words(each)),
  );
  const errors = listed(reply.executionErrors).map((error) => (isItem(error) ? words(error.code, error.message) : ''));
  const warning =
    isItem(reply.warning) && /UNREACHABLE|PARTIAL/.test(words(reply.warning.code)) ? [reply.warning.message] : [];
  return [
    ...(places.length > 0 ? [`the reply left out ${listSome(places)}, which the API could not reach`] : []),
    ...[...errors, ...listed(reply.warnings), ...warning].map(
      (text) => `the reply may be partial: ${quote(words(text), 300)}`,
    ),
  ];
}

/** The items of one list, so far. */
class Listing {
  readonly outcomes = new Map<string, Outcome>();
  /** The API server's items state no kind, and their list's kind can come after them. */
  readonly kindless: [item: Item, line: number][] = [];
  size = 0;
}

/** Takes the documents of a JSON or YAML file: replies, arrays of items or of replies, and lone items. */
export class ReplySink implements DocumentSink {
  private readonly contents: Contents;
  private listing = new Listing();
  private documents = 0;
  private used = false;
  private readonly unused = new Set<string>();

  constructor(contents: Contents) {
    this.contents = contents;
  }

  item(value: unknown, line: number): void {
    atLine(line, () => this.take(value, this.listing, line, 0));
  }

  document(value: unknown, line: number): void {
    const { listing } = this;
    this.listing = new Listing();
    this.documents++;
    atLine(line, () => {
      if (!this.takeList(value, listing, line, 0)) this.takeOne(value as Item, listing);
    });
  }

  end(): void {
    if (this.documents === 0) throw new InputError('the file holds only comments');
    if (this.used || this.unused.size === 0) return;
    this.contents.doubts.add(`it holds nothing about accelerators, only ${listSome([...this.unused])}`);
  }

  private takeOne(item: Item, listing: Listing): void {
    if ('quotaStatusWarning' in item) {
      this.contents.doubts.add(`Compute Engine gave no quotas for ${quote(words(item.name))}`);
      this.contents.pages.push({ listing: 'quotaStatusWarning', read: 'quotas', more: false, partial: true });
    }
    const outcome = takeItem(item, this.contents);
    listing.outcomes.set(outcome.listing, outcome);
    if (outcome.used) this.used = true;
    else this.unused.add(outcome.listing);
  }

  private take(value: unknown, listing: Listing, line: number, depth: number): void {
    listing.size++;
    if (this.takeList(value, new Listing(), line, depth + 1)) return;
    const item = value as Item;
    if (isKubernetesObject(item) && item.kind === undefined) listing.kindless.push([item, line]);
    else this.takeOne(item, listing);
  }

  /** False if the value is one item and not a list or a reply. */
  private takeList(value: unknown, listing: Listing, line: number, depth: number): boolean {
    // An alias can make a YAML list hold itself.
    if (depth > LIMITS.nesting) throw new InputError(`lists are nested over ${LIMITS.nesting} deep`);
    if (!Array.isArray(value) && !isItem(value)) throw new NotRecognisedError('expected an object or a list');
    const reply = isItem(value) ? value : {};
    const error = errorIn(reply);
    if (error !== null) throw savedError(error);
    const items = Array.isArray(value) ? value : itemsOf(reply);
    if (!items) return false;
    for (const item of items) if (item !== null) this.take(item, listing, line, depth);
    this.close(reply, listing);
    return true;
  }

  private close(reply: Item, listing: Listing): void {
    const kind = words(reply.kind).replace(/List$/, '');
    for (const [item, line] of listing.kindless) {
      atLine(line, () => this.takeOne({ apiVersion: reply.apiVersion, ...item, kind }, listing));
    }
    const omissions = omissionsOf(reply);
    const more = Boolean(reply.nextPageToken || (isItem(reply.metadata) && reply.metadata.continue));
    for (const omission of omissions) this.contents.doubts.add(omission);
    if (listing.size === 0 && !more) this.contents.doubts.add('it holds an empty list, which proves nothing');
    this.contents.listEnds.add(this.contents.objects.length);
    const empty = { listing: kind, read: KIND_READS.get(kind) ?? null };
    for (const { listing: name, read } of listing.size === 0 ? [empty] : listing.outcomes.values()) {
      this.contents.pages.push({ listing: name, read, more, partial: omissions.length > 0 });
    }
  }
}

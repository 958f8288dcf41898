import type { GroupSample } from '../../../schemas/samples/cluster.ts';
import type { ExportRow } from '../../../schemas/tables/billing.ts';
import type { ReadKind } from '../../../schemas/terms.ts';
import type { ServingSeries } from '../../serving/fold.ts';
import type { DecodedCluster } from '../decode/cluster.ts';
import type { Decoded } from '../decode/decoded.ts';
import type { KubeObject } from '../decode/objects.ts';
import type { Series } from '../decode/series.ts';
import type { Scraped } from './exposition.ts';

/** One saved reply to a request for a list. */
export interface Page {
  /** What it lists, such as `pods` or a metric type. */
  listing: string;
  read: ReadKind | null;
  /** Whether it points to a next page. */
  more: boolean;
  /** Whether the API said that it left something out. */
  partial: boolean;
}

/** What one file holds, decoded but not yet given to a cluster. */
export class Contents {
  readonly path: string;
  /** The annotations to keep beyond the usual ones. */
  readonly annotations: readonly string[];
  readonly clusters: DecodedCluster[] = [];
  readonly groups: Omit<GroupSample, 'pool'>[] = [];
  readonly objects: KubeObject[] = [];
  /** The index in `objects` at which each list ends. */
  readonly listEnds = new Set<number>();
  readonly series: Series[] = [];
  /** Each device's model, where a series of its own says it. */
  readonly models = new Map<string, string>();
  /** Projects' ids by their numbers. */
  readonly projectIds = new Map<string, string>();
  readonly serving: ServingSeries[] = [];
  /** Capacity and events. */
  readonly decoded: Decoded[] = [];
  /** Series of a scrape that states no time. They are decoded once the scan's moment is known. */
  readonly untimed: Scraped[] = [];
  /** Rows of the billing export by their content, and how often each is in the file. */
  readonly billing = new Map<string, { row: ExportRow; times: number }>();
  readonly pages: Page[] = [];
  /** What could not be read or trusted. */
  readonly doubts = new Set<string>();
  /** The earliest and the latest of its objects' own timestamps. */
  firstStamp = Number.POSITIVE_INFINITY;
  lastStamp = Number.NEGATIVE_INFINITY;

  constructor(path: string, annotations: readonly string[] = []) {
    this.annotations = annotations;
    this.path = path;
  }

  addDecoded(decoded: Decoded[] | null): void {
    for (const each of decoded ?? []) this.decoded.push(each);
  }
}

// A saved list of Pods does not say what kubectl was asked for. The other objects and the series may show that it is partial.
import { MINUTE } from '../../../schemas/time.ts';
import { unique } from '../../core/lists.ts';
import { listSome } from '../../core/words.ts';
import { STILL_THERE } from '../../fleet/last-entries.ts';
import type { KubeObject } from '../decode/objects.ts';
import type { Series } from '../decode/series.ts';
import { extentOf } from './saved-series.ts';

const SYSTEM = 'kube-system';
/** By this age a node has its DaemonSets' Pods, even in a list that was saved a little before the Nodes. */
const SETTLED = 10 * MINUTE;

/** What the files of one cluster say about whether they hold all its Pods. */
export class PodListEvidence {
  /** The namespaces of each list's Pods. */
  private readonly lists = new Map<string, Set<string>>();
  private readonly nodesWithPods = new Set<string | null>();
  /** When each ready accelerator node was created. */
  private readonly readyNodes = new Map<string, number>();
  /** The namespaces of controllers that count running Pods. */
  private readonly running = new Set<string>();
  /** Whether any object has what only a kubelet writes. Every node then runs Pods of kube-system. */
  private fromKubelets = false;

  /** `list` tells the lists that objects came in apart. */
  add(object: KubeObject, list: string): void {
    if (object.type === 'pod') {
      this.lists.set(list, (this.lists.get(list) ?? new Set<string>()).add(object.sample.namespace));
      this.nodesWithPods.add(object.sample.node);
      this.fromKubelets ||= object.fromKubelet;
    } else if (object.type === 'node') {
      if (object.sample?.ready) this.readyNodes.set(object.name, object.sample.createdAt ?? 0);
      this.fromKubelets ||= object.fromKubelet;
    } else if (object.type === 'controller' && object.hasPods) this.running.add(object.sample.namespace);
  }

  /** Why Pods must be missing at the moment `at`; null if nothing shows that. */
  shortfall(series: readonly Series[], at: number): string | null {
    const lists = [...this.lists.values()];
    const listed = new Set(lists.flatMap((namespaces) => [...namespaces]));
    const missing = (namespaces: Iterable<string>): string[] =>
      unique(namespaces)
        .filter((namespace) => !listed.has(namespace))
        .sort();
    const spansNamespaces = lists.some(({ size }) => size > 1);

    if (this.fromKubelets && !listed.has(SYSTEM)) return `No Pod of ${SYSTEM} is in the files`;
    if (!spansNamespaces && (this.fromKubelets || listed.size > 1))
      return `The files list Pods by namespace, of ${listSome([...listed].sort())}`;
    const controlled = missing(this.running);
    if (controlled.length > 0) return `Controllers count running Pods in ${listSome(controlled)}, and none is listed`;
    const bare = [...this.readyNodes].flatMap(([name, createdAt]) =>
      this.fromKubelets && createdAt < at - SETTLED && !this.nodesWithPods.has(name) ? name : [],
    );
    if (bare.length > 0) return `No Pod is listed on ${listSome(bare.sort())}, not even a DaemonSet's`;
    // Beside a list of all namespaces, such a Pod has only ended since the series were saved.
    if (spansNamespaces && listed.has(SYSTEM)) return null;
    const named = missing(
      series.flatMap((one) => {
        const { pod, namespace } = one.identity;
        return pod && namespace && !listed.has(namespace) && extentOf(one).last > at - STILL_THERE ? namespace : [];
      }),
    );
    return named.length > 0 ? `Series name Pods in ${listSome(named)}, and none is listed` : null;
  }
}

import { groupBy } from '../../core/lists.ts';
import type { Warehouse } from '../../core/ports.ts';
import type { Span } from '../../core/time.ts';
import { baseNameAmong, mayHaveBaseName } from '../../fleet/base-names.ts';
import type { Cluster } from '../../fleet/fleet.ts';
import { workloadKey } from '../../fleet/keys.ts';
import { baseNamesQuery, type WorkloadStretch } from './queries.ts';

export const loadBaseNames = async (warehouse: Warehouse, span: Span): Promise<string[]> =>
  (await warehouse.query(baseNamesQuery(span))).map(({ baseName }) => baseName);

/** Gives stretches their base names. Earlier scans are asked only if a workload that may have had one is gone. */
export async function addBaseNames(
  warehouse: Warehouse,
  span: Span,
  clusters: Cluster[],
  stretches: WorkloadStretch[],
): Promise<void> {
  const doubtful = groupBy(
    stretches.filter(({ workloadKind, workload }) => mayHaveBaseName(workloadKind, workload)),
    workloadKey,
  );
  if (doubtful.size === 0) return;
  const present = new Map(clusters.flatMap(({ workloads }) => workloads.map((one) => [one.key, one])));
  const earlier = [...doubtful.keys()].every((key) => present.has(key)) ? [] : await loadBaseNames(warehouse, span);
  const known = new Set([...earlier, ...clusters.flatMap(({ baseNames }) => [...baseNames])]);
  for (const [key, own] of doubtful) {
    const [{ workloadKind, workload }] = own;
    const baseName = present.has(key) ? present.get(key)?.baseName : baseNameAmong(known, workloadKind, workload);
    if (baseName !== undefined) for (const stretch of own) stretch.baseName = baseName;
  }
}

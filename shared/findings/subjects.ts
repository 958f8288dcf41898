import type { SetUp } from '../../schemas/finding.ts';
import { groupBy, round, sum, unique } from '../core/lists.ts';
import type { About } from '../fleet/about.ts';
import { replicaFloorOf } from '../fleet/controllers/replicas.ts';
import type { Pool, Workload } from '../fleet/fleet.ts';
import { poolKey, runsKey, runsKeyOf } from '../fleet/keys.ts';
import { acceleratorsOn } from '../fleet/nodes.ts';
import type { CommonFacts } from '../rules/facts.ts';

type Named = Pick<About, 'scope' | 'subject'>;

export const runsKeyOfSubject = ({ scope, subject }: Named): string =>
  runsKey({
    scope,
    namespace: subject.namespace || null,
    workloadKind: subject.workloadKind,
    workload: subject.name,
    baseName: subject.baseName,
  });

/** Finds what findings are about in a scan's fleet. */
export class Subjects {
  private readonly runs: Map<string, Workload[]>;
  private readonly pools: Map<string, Pool>;
  private readonly facts: CommonFacts;

  constructor(facts: CommonFacts) {
    this.facts = facts;
    this.runs = groupBy(
      facts.clusters.flatMap(({ workloads }) => workloads),
      runsKeyOf,
    );
    this.pools = new Map(facts.clusters.flatMap(({ pools }) => pools.map((pool) => [pool.key, pool])));
  }

  /** All that the scan sees of a subject's runs, the one that it names first. */
  runsOf(named: Named): Workload[] {
    const runs = named.subject.kind === 'workload' ? (this.runs.get(runsKeyOfSubject(named)) ?? []) : [];
    return runs.toSorted((a, b) => Number(b.name === named.subject.name) - Number(a.name === named.subject.name));
  }

  poolOf({ scope, subject }: Named): Pool | undefined {
    return subject.kind === 'pool' ? this.pools.get(poolKey({ scope, pool: subject.name })) : undefined;
  }

  /** Null if the subject is not there, or holds nothing. */
  setUpOf(named: Named): SetUp | null {
    const { scope, subject } = named;
    const pool = this.poolOf(named);
    if (pool) {
      const { autoscaling, minNodes, machineType, sharing, consumption, reservation, taints } = pool.sample ?? {};
      const shape = JSON.stringify([autoscaling, minNodes, machineType, sharing, consumption, reservation, taints]);
      return { shape: pool.sample ? shape : '', accelerators: acceleratorsOn(pool.nodes) };
    }
    if (subject.kind === 'reservation') {
      const reserved = this.facts.capacity.reservations.find(
        (one) => one.scope === scope && one.sample.name === subject.name && one.sample.zone === subject.location,
      )?.sample.reserved;
      return reserved ? { shape: String(reserved), accelerators: reserved } : null;
    }
    const holdings = this.runsOf(named).flatMap((run) => run.holdings);
    const shapes = holdings.flatMap(({ node: { sample, origin }, accelerators }) =>
      origin === 'node'
        ? [sample.model, sample.machineType, sample.consumption, sample.sharing, round(accelerators, 3)].join(' ')
        : [],
    );
    const accelerators = sum(holdings, (holding) => holding.accelerators);
    const [first] = holdings;
    const floor = (first && replicaFloorOf(first.workload)?.min) ?? undefined;
    return first ? { shape: unique(shapes).sort().join(), accelerators, floor } : null;
  }
}

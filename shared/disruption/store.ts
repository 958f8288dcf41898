import { createHash, randomUUID } from 'node:crypto';
import type { RowOf } from '../../schemas/columns.ts';
import type { DisruptionSummary, Measures } from '../../schemas/disruption.ts';
import type { Scan } from '../../schemas/scan.ts';
import { type Incident, incidentEntries, incidentRevisions, measureEntries } from '../../schemas/tables/disruption.ts';
import { DAY } from '../../schemas/time.ts';
import { groupBy, keyOf } from '../core/lists.ts';
import type { State, Warehouse } from '../core/ports.ts';
import { askingTogether } from '../core/sql/together.ts';
import { StateSlot } from '../core/state-slot.ts';
import { floorTo } from '../core/time.ts';
import { type Landed, readsByScope } from '../scan/landed.ts';
import { scanPrefix } from '../scan/markers.ts';
import type { FleetWithDisruption } from './facts.ts';
import type { FoundIncidents } from './load-incidents.ts';
import { incidentRevisionsQuery, unfinishedDaysQuery } from './queries.ts';
import { IncidentRecord, isObserved } from './record.ts';
import { reviser } from './revision.ts';
import { type AllMeasures, measureAll, summarize } from './summary.ts';

/** What analyze-disruption hands on to analyze-waste. */
export const recordSlot = (state: State, scanId: string): StateSlot<IncidentRecord> =>
  new StateSlot(state, `${scanPrefix(scanId)}work/incidents`, IncidentRecord);

const dayOf = ({ startedAt }: Incident): number => floorTo(startedAt, DAY);

const dayKey = (incident: Incident): string => keyOf(incident.scope, dayOf(incident));

/** The days before `firstDay` whose incidents change because one of them has outlasted the scan's window. */
async function revisedDays(
  warehouse: Warehouse,
  record: IncidentRecord,
  scopes: string[],
  firstDay: number,
): Promise<Incident[]> {
  if (!isObserved(record)) return [];
  const stored = await warehouse.query(unfinishedDaysQuery(firstDay, scopes));
  const revise = reviser(
    record.incidents.filter(({ startedAt }) => startedAt < firstDay),
    new Set(record.scopesRead),
  );
  return [...groupBy(stored, dayKey).values()].flatMap((before) => {
    const after = before.map(revise);
    return after.some((incident, index) => incident !== before[index]) ? after : [];
  });
}

/** Late data can move, join or close incidents, so a day of a scope is replaced whole, and only if it has changed. */
export async function storeIncidents(
  warehouse: Warehouse,
  landed: Landed,
  { record, wholeDays }: FoundIncidents,
): Promise<void> {
  const { scan } = landed.plan;
  const scopes = readsByScope(landed).map(([scope]) => scope);
  if (scopes.length === 0) return;
  const firstDay = floorTo(scan.from, DAY);
  const together = askingTogether(warehouse);
  const [stored, revised] = await Promise.all([
    together.query(incidentRevisionsQuery({ from: firstDay, to: scan.at }, scopes)),
    revisedDays(together, record, scopes, firstDay),
  ]);
  const digests = new Map(stored.map(({ scope, day, digest }) => [keyOf(scope, day), digest]));
  const found = groupBy([...revised, ...wholeDays], dayKey);
  const changed = [
    ...[...found.values()].map((incidents) => ({ scope: incidents[0].scope, day: dayOf(incidents[0]), incidents })),
    ...stored
      .filter(({ scope, day }) => !found.has(keyOf(scope, day)))
      .map(({ scope, day }) => ({ scope, day, incidents: [] })),
  ]
    .map((revision) => ({
      ...revision,
      digest: createHash('sha256').update(JSON.stringify(revision.incidents)).digest('hex'),
    }))
    .filter(({ scope, day, digest }) => digests.get(keyOf(scope, day)) !== digest);
  if (changed.length === 0) return;

  const writeId = randomUUID();
  await warehouse.append(
    incidentEntries,
    changed.flatMap(({ day, incidents }) => incidents.map((incident) => ({ day, ...incident, writeId }))),
  );
  await warehouse.append(
    incidentRevisions,
    changed.map((revision) => ({
      ...revision,
      incidents: revision.incidents.length,
      writeId,
      scanAt: scan.at,
      scanStartedAt: scan.startedAt,
    })),
  );
}

type MeasureRow = RowOf<typeof measureEntries>;

function measureRows(scan: Scan, measures: AllMeasures): MeasureRow[] {
  const rows = (dimension: MeasureRow['dimension'], groups: Measures[]): MeasureRow[] =>
    groups.map(({ byCause, ...group }) => ({
      scanId: scan.id,
      scanAt: scan.at,
      scanStartedAt: scan.startedAt,
      windowStart: scan.from,
      dimension,
      scope: '',
      namespace: '',
      name: '',
      uptimeHours: null,
      ...group,
      maintenance: byCause.maintenance,
      hostErrors: byCause.host_error,
      preemptions: byCause.preemption,
      repairs: byCause.repair,
      unknownCauses: byCause.unknown,
    }));
  return [
    ...rows('fleet', [measures.fleet]),
    ...rows('pool', measures.pools),
    ...rows('machine_type', measures.machineTypes),
    ...rows('zone', measures.zones),
    ...rows('jobset', measures.jobSets),
  ];
}

/** Stores the whole fleet's measures, and resolves to their summary, with no decisions. It may be called again for a scan. */
export async function storeMeasures(
  warehouse: Warehouse,
  { scan, disruption }: FleetWithDisruption,
): Promise<DisruptionSummary> {
  const measures = measureAll(disruption);
  if (disruption.observed) await warehouse.append(measureEntries, measureRows(scan, measures));
  return summarize(disruption, measures);
}

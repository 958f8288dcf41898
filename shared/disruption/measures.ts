import type { JobSetMeasures, LossBounds, Measures } from '../../schemas/disruption.ts';
import { CAUSES } from '../../schemas/samples/event.ts';
import type { Incident } from '../../schemas/tables/disruption.ts';
import { HOUR } from '../../schemas/time.ts';
import { roundKnown, sum, sumKnown, unique } from '../core/lists.ts';
import { overlap, type Span } from '../core/time.ts';
import { canLieIn } from './events.ts';
import type { Exposure } from './exposure.ts';
import { recoveriesOf, type WorkloadHistory } from './histories.ts';
import { eventsIn, meanSeconds, medianSeconds, percentileSeconds, type Spans, secondsIn } from './statistics.ts';

export const hoursOf = (seconds: number | null): number | null =>
  roundKnown(seconds === null ? null : seconds / HOUR, 4);

const ratio = (part: number, whole: number): number | null =>
  roundKnown(whole > 0 ? Math.max(0, part / whole) : null, 6);

function causesOf(
  incidents: readonly Incident[],
  interruptions: number,
): Pick<Measures, 'interruptions' | 'planned' | 'byCause'> {
  const counts = CAUSES.map((cause) => [cause, sum(incidents, (incident) => Number(incident.cause === cause))]);
  const byCause = Object.fromEntries(counts) as Measures['byCause'];
  byCause.unknown += interruptions - incidents.length;
  return { interruptions, planned: sum(incidents, ({ planned }) => Number(planned)), byCause };
}

const timesToRecover = (recoveries: readonly Spans[]) => ({
  recoveries: eventsIn(recoveries),
  meanHoursToRecover: hoursOf(meanSeconds(recoveries)),
  medianHoursToRecover: hoursOf(medianSeconds(recoveries)),
  p90HoursToRecover: hoursOf(percentileSeconds(recoveries, 90)),
});

function goodputOf(
  jobSets: readonly WorkloadHistory[],
): Pick<Measures, 'schedulingGoodput' | 'runtimeGoodput' | 'goodputSamples'> {
  const samples = (gauge: 'scheduling' | 'runtime'): number => sum(jobSets, (jobSet) => jobSet[gauge].samples);
  const mean = (gauge: 'scheduling' | 'runtime'): number | null =>
    ratio(
      sum(jobSets, (jobSet) => jobSet[gauge].total),
      samples(gauge),
    );
  return {
    schedulingGoodput: mean('scheduling'),
    runtimeGoodput: mean('runtime'),
    goodputSamples: Math.max(samples('scheduling'), samples('runtime')),
  };
}

type Lost = Pick<Incident, 'status' | 'cause' | 'nodesStopped' | 'acceleratorHoursLost' | 'usdLost'>;

/** A preempted VM is not billed, however long it stays away. The other hosts of its slice may be. */
const isUnbilled = ({ cause, nodesStopped, usdLost }: Lost): boolean =>
  cause === 'preemption' && (nodesStopped === 1 || usdLost === 0);

export const lossBoundsOf = (incidents: readonly Lost[]): Record<keyof LossBounds, boolean> => ({
  acceleratorHoursLostIsLowerBound: incidents.some(
    ({ status, acceleratorHoursLost }) => status === 'unknown' || acceleratorHoursLost === null,
  ),
  usdLostIsLowerBound: incidents.some((one) => (one.status === 'unknown' || one.usdLost === null) && !isUnbilled(one)),
});

/** Some nodes, and all that is known of them. */
export interface Group {
  /** Those that touch the window, even if they began before it. */
  incidents: readonly Incident[];
  /** Only of scopes whose interruptions were read. */
  exposure: readonly Exposure[];
  jobSets: readonly WorkloadHistory[];
}

/** `observed` is whether a source was read or an incident found. Without either, losses are unknown. */
export function measureGroup({ incidents, exposure, jobSets }: Group, window: Span, observed: boolean): Measures {
  const begun = incidents.filter(({ startedAt }) => startedAt >= window.from);
  const downFor = ({ startedAt, downUntil }: Incident): number => overlap({ from: startedAt, to: downUntil }, window);
  const lost = (amount: 'acceleratorHoursLost' | 'usdLost'): number | null =>
    sumKnown(incidents, (incident) => {
      const whole = incident[amount];
      return whole && (whole * downFor(incident)) / (incident.downUntil - incident.startedAt);
    });
  const nodeSeconds = sum(exposure, ({ seconds }) => seconds);
  const exposed = unique(exposure.map(({ scope }) => scope));
  const counted = new Set(
    unique(incidents.map(({ scope }) => scope)).filter((filed) => exposed.some((scope) => canLieIn(filed, scope))),
  );
  const downSeconds = sumKnown(
    incidents.filter(({ scope }) => counted.has(scope)),
    (incident) => (incident.acceleratorHoursLost === null ? null : incident.nodesStopped * downFor(incident)),
  );
  return {
    ...causesOf(begun, begun.length),
    meanHoursBetween:
      begun.length > 0 && window.to > window.from ? hoursOf((window.to - window.from) / begun.length) : null,
    ...timesToRecover(recoveriesOf(begun)),
    open: sum(incidents, ({ status }) => Number(status === 'open')),
    nodeHours: hoursOf(nodeSeconds || null),
    availability: observed && downSeconds !== null ? ratio(nodeSeconds - downSeconds, nodeSeconds) : null,
    ...goodputOf(jobSets),
    acceleratorHoursLost: observed ? roundKnown(lost('acceleratorHoursLost'), 4) : null,
    usdLost: observed ? roundKnown(lost('usdLost')) : null,
    ...lossBoundsOf(incidents),
  };
}

/** A workload's losses are its downtime times what it holds now. They overlap its nodes' losses and are not added to them. */
export function measureWorkload(history: WorkloadHistory, window: Span): JobSetMeasures {
  const { scope, namespace, name, workload, recoveries, downSince, lived } = history;
  const stops = eventsIn(history.stops);
  const timed = stops === 0 || recoveries.length > 0 || downSince !== null;
  const down = secondsIn(recoveries) + (downSince === null ? 0 : overlap({ from: downSince, to: window.to }, window));
  const holdings = timed ? (workload?.holdings ?? []) : [];
  const lost = (perHour: number | null): number | null =>
    holdings.length === 0 || perHour === null ? null : (perHour * down) / HOUR;
  const usdPerHour = sumKnown(
    holdings,
    ({ node, charged }) => node.price && (node.price.usdPerHour * charged) / node.sample.accelerators,
  );
  const untimed = stops > eventsIn(recoveries) + Number(downSince !== null);
  const total = Math.max(overlap(lived, window), secondsIn(history.between) + down);
  return {
    scope,
    namespace,
    name,
    ...causesOf(history.incidents, stops),
    meanHoursBetween: hoursOf(history.meanBetween),
    ...timesToRecover(recoveries),
    open: Number(downSince !== null),
    nodeHours: null,
    availability: timed ? ratio(total - down, total) : null,
    ...goodputOf([history]),
    acceleratorHoursLost: roundKnown(lost(sum(holdings, ({ accelerators }) => accelerators)), 4),
    usdLost: roundKnown(lost(usdPerHour)),
    acceleratorHoursLostIsLowerBound: untimed,
    usdLostIsLowerBound: untimed || (down > 0 && holdings.some(({ node }) => !node.price)),
    incidentsUsd: roundKnown(
      sumKnown(history.hitBy, ({ usdLost, workloads }) => usdLost && usdLost / workloads.length),
    ),
    incidentsUsdIsLowerBound: lossBoundsOf(history.hitBy).usdLostIsLowerBound,
    uptimeHours: hoursOf(history.uptime),
  };
}

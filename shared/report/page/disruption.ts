import type { CheckpointDecision, JobSetMeasures, Measures, ReportedIncident } from '../../../schemas/disruption.ts';
import type { Finding } from '../../../schemas/finding.ts';
import type { Report } from '../../../schemas/report.ts';
import { HOUR } from '../../../schemas/time.ts';
import { sum } from '../../core/lists.ts';
import { scopeLabel } from '../../core/scope.ts';
import { secondsOf } from '../../core/time.ts';
import { count, formatDuration, formatUsd, listSome } from '../../core/words.ts';
import { lossBoundsOf } from '../../disruption/measures.ts';
import { atLeast, disruptionLines, stoppedLabel } from '../disruption.ts';
import { hoursLabel, knownUsd, minuteLabel } from '../labels.ts';
import type { ChartData } from './chart-data.ts';
import { type Links, ruleLinks } from './links.ts';
import { aside, type Content, firstOf, html, type Markup, subheading, table } from './markup.ts';

const MOST_DRAWN = 1000;

const duration = (hours: number | null): string => (hours === null ? '-' : formatDuration(hours * HOUR));
const lostLabel = (usd: number | null, isLowerBound: boolean | null | undefined): string =>
  atLeast(knownUsd(usd), usd !== null && isLowerBound);
const causeOf = ({ cause }: ReportedIncident): string => cause.replace('_', ' ');
const recoveryOf = ({ status, hoursToRecover }: ReportedIncident): string =>
  status === 'recovered' ? duration(hoursToRecover) : status === 'open' ? 'still down' : 'not known';

export const incidentMarks = ({ disruption, window }: Report): ChartData['incidents'] =>
  disruption.incidents.slice(0, MOST_DRAWN).map((incident) => ({
    lane: incident.pool ?? scopeLabel(incident.scope),
    from: secondsOf(incident.startedAt),
    to: incident.endedAt || incident.status === 'open' ? secondsOf(incident.endedAt ?? window.end) : null,
    cause: causeOf(incident),
    title: `${incident.node ?? incident.pool ?? ''}\n${causeOf(incident)} at ${minuteLabel(secondsOf(incident.startedAt))}\nRecovery: ${recoveryOf(incident)}`,
  }));

const namesOf = ({ workloads }: ReportedIncident): string =>
  listSome(workloads.map(({ namespace, name }) => `${namespace}/${name}`));

const incidentRow = (incident: ReportedIncident): Content[] => [
  html`${stoppedLabel(incident)}<small>${namesOf(incident)}</small>`,
  minuteLabel(secondsOf(incident.startedAt)),
  causeOf(incident),
  recoveryOf(incident),
  lostLabel(incident.usdLost, lossBoundsOf([incident]).usdLostIsLowerBound),
];

const RULES = [
  'unhealthy-accelerator',
  'slow-recovery',
  'frequent-interruptions',
  'repeat-offender',
  'unprotected-training',
];
const onDisruption = (findings: Finding[]): Finding[] => findings.filter(({ rule }) => RULES.includes(rule));

function stillDown(incident: ReportedIncident, links: Links): Markup {
  const { scope, node, pool, accelerators, startedAt, usdLost, workloads } = incident;
  const [fix] = onDisruption([
    ...links.on(scope, { kind: 'node', name: node ?? '' }),
    ...links.on(scope, { kind: 'pool', name: pool ?? '' }),
    ...workloads.flatMap((hit) => links.on(scope, { ...hit, kind: 'workload', workloadKind: hit.kind })),
  ]);
  const facts = [
    `${causeOf(incident)} at ${minuteLabel(secondsOf(startedAt))} UTC${incident.slice && node ? ` on ${node}` : ''}`,
    accelerators !== null && count(accelerators, 'accelerator'),
    workloads.length > 0 && `stops ${namesOf(incident)}`,
    usdLost !== null && `${formatUsd(usdLost)} lost so far`,
  ];
  return html`<p class="down"><span class="badge critical">Still down</span> <b>${stoppedLabel(incident)}</b>:
    ${facts.filter(Boolean).join('; ')}. ${fix && links.to(fix.id, 'See the fix.')}</p>`;
}

const MEASURES = ['Interruptions', 'Mean time between', 'Mean time to recover', 'Lost'];
const measureCells = (measures: Measures): Content[] => [
  measures.interruptions,
  duration(measures.meanHoursBetween),
  duration(measures.meanHoursToRecover),
  lostLabel(measures.usdLost, measures.usdLostIsLowerBound),
];
const wasHit = ({ interruptions, open, usdLost }: Measures): boolean => interruptions + open > 0 || Boolean(usdLost);

function nameCell(name: string, scope: string, findings: Finding[], links: Links): Markup {
  const own = onDisruption(findings);
  return html`${name}<small>${scopeLabel(scope)}${own.length > 0 && [' · ', ruleLinks(own, links)]}</small>`;
}

function byPool({ disruption }: Report, links: Links): Content {
  const hit = disruption.pools.filter(wasHit);
  const rows = hit.map((pool) => [
    nameCell(pool.name, pool.scope, links.on(pool.scope, { kind: 'pool', name: pool.name }), links),
    ...measureCells(pool),
  ]);
  const others = disruption.interruptions - sum(hit, ({ interruptions }) => interruptions);
  const rest = disruption.usdLost && Math.max(0, disruption.usdLost - sum(hit, ({ usdLost }) => usdLost ?? 0));
  if (others > 0)
    rows.push(['Other or unknown pools', others, '-', '-', lostLabel(rest, disruption.usdLostIsLowerBound)]);
  return (
    hit.length > 0 && [
      subheading('By pool'),
      table('Interruptions by pool', ['Pool', ...MEASURES], rows, 1, ['Total', ...measureCells(disruption)]),
      aside('Lost is what the stopped nodes were billed while they were down. A preempted node is not billed.'),
    ]
  );
}

function byJobSet({ disruption }: Report, links: Links): Content {
  const row = (jobSet: JobSetMeasures): Content[] => {
    const { scope, namespace, name, acceleratorHoursLost: hours, incidentsUsd = null } = jobSet;
    const findings = links.on(scope, { kind: 'workload', namespace, workloadKind: 'JobSet', name });
    return [
      nameCell(`${namespace}/${name}`, scope, findings, links),
      ...measureCells({
        ...jobSet,
        usdLost: incidentsUsd,
        usdLostIsLowerBound: jobSet.incidentsUsdIsLowerBound ?? null,
      }),
      hours === null ? '-' : atLeast(hoursLabel(hours, 0), jobSet.acceleratorHoursLostIsLowerBound),
    ];
  };
  return firstOf(disruption.jobSets.filter(wasHit), (some) => [
    subheading('By JobSet'),
    table('Interruptions by JobSet', ['JobSet', ...MEASURES, 'Accelerator-hours down'], some.map(row), 1),
    aside(
      "Lost is the JobSet's part of the total above. Its hours down also count its other nodes, which wait, and its own crashes.",
    ),
  ]);
}

const RATE_SOURCES = { workload: 'of its own', fleet: 'on like nodes' };

const decisionRow = ({ namespace, name, current }: CheckpointDecision): Content[] => [
  `${namespace}/${name}`,
  current.basis === 'assumed'
    ? 'an assumed rate'
    : `${count(current.events, 'interruption')} ${RATE_SOURCES[current.basis]}`,
  duration(current.checkpointMinutes && current.checkpointMinutes / 60),
  ...[current.usdPerHour, current.usdPerProductiveHour].map(knownUsd),
];

function checkpoints({ disruption: { decisions } }: Report): Content {
  const header = ['Training', 'Rests on', 'Checkpoint every', 'An hour billed', 'An hour of work kept'];
  const isAssumed = ({ current }: CheckpointDecision): number => Number(current.basis === 'assumed');
  return firstOf(
    decisions.toSorted((a, b) => isAssumed(a) - isAssumed(b)),
    (some) => [
      subheading('How often to checkpoint'),
      table('Checkpoints', header, some.map(decisionRow), 2),
      aside(
        'The interval that loses least to saving and to interruptions together. Trust it least where the rate is assumed.',
      ),
    ],
  );
}

export function disruptionSection(report: Report, links: Links): Content {
  const { incidents, incidentsOmitted, interruptions, observed } = report.disruption;
  const incidentHeader = ['Stopped', 'Began (UTC)', 'Cause', 'Recovery', 'Lost'];
  const none = observed ? 'No interruption began in this period.' : 'No source of interruptions was read.';
  return [
    firstOf(
      incidents.filter(({ status }) => status === 'open'),
      (some) => some.map((one) => stillDown(one, links)),
    ),
    html`<p>${interruptions > 0 ? disruptionLines(report).slice(0, 2).join(' ') : none}</p>`,
    incidents.length > 0 && [
      html`<div id="incident-chart" class="tall" role="group" aria-label="Timeline"></div>`,
      html`<details><summary>The same as a table</summary>${firstOf(incidents, (some) => table('Incidents', incidentHeader, some.map(incidentRow), 3))}</details>`,
      incidentsOmitted > 0 && aside(`${incidentsOmitted} smaller incidents are counted and not drawn.`),
    ],
    byPool(report, links),
    byJobSet(report, links),
    checkpoints(report),
  ];
}

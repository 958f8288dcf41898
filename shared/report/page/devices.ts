import type { Finding } from '../../../schemas/finding.ts';
import type { Report } from '../../../schemas/report.ts';
import { HOUR } from '../../../schemas/time.ts';
import { placeOf } from '../../core/scope.ts';
import { formatDuration, formatNumber, formatUsd } from '../../core/words.ts';
import { isByOwner } from '../filter.ts';
import { moneyLabel, resolvedLabel, teamLabel } from '../labels.ts';
import { type HeatChart, type PageLink, SHADES } from './chart-data.ts';
import { FIRST_HOLDER, type HeatMap, type Holder } from './heat-map.ts';
import { bySubject, type Links } from './links.ts';
import { aside, type Content, html } from './markup.ts';
import { endingsOf } from './savings.ts';
import { legend, shadeKey } from './shades.ts';

const MOST_LINKS = 2;

function holderText({ held, namespace, workloadKind, workload, team }: Holder): string {
  if (!held) return 'Not allocated';
  const name = workload
    ? [workloadKind, [namespace, workload].filter(Boolean).join('/')].filter(Boolean).join(' ')
    : 'Unknown workload';
  return `${name}, ${teamLabel(team)}`;
}

/** The map with words for its holders, and links to what is found on them: on the pool, where nothing held it. */
export function heatChartOf({ axis, holders, pools }: HeatMap, report: Report, links: Links): HeatChart {
  const resolved = bySubject(report.resolved);
  const endings = endingsOf(report);
  const openLink = (finding: Finding): PageLink =>
    links.has(finding.id)
      ? { id: finding.id, text: `${finding.rule}: ${moneyLabel(finding)}` }
      : { id: null, text: `chipwatch explain ${finding.id}` };
  const linksOn = (scope: string, subject: Parameters<Links['on']>[1]): PageLink[] =>
    [
      ...links.on(scope, subject).map(openLink),
      ...resolved(scope, subject).map((one) => endings.get(one.id) ?? { id: null, text: resolvedLabel(one) }),
    ].slice(0, MOST_LINKS);
  const subjectOf = ({ held, pool, namespace, workloadKind, workload }: Holder): Parameters<Links['on']>[1] =>
    held
      ? { kind: 'workload', namespace: namespace ?? '', workloadKind: workloadKind ?? '', name: workload ?? '' }
      : { kind: 'pool', name: pool ?? '' };
  return {
    axis,
    firstHolder: FIRST_HOLDER,
    holders: [
      ...holders.map((holder) => ({ text: holderText(holder), links: linksOn(holder.scope, subjectOf(holder)) })),
      { text: 'One of more workloads than the page can name', links: [] },
    ],
    pools: pools.map(({ scope, pool, poolUsd, rows }) => ({
      name: pool ?? 'no pool',
      cluster: placeOf(scope).cluster,
      wasted: poolUsd === 0 ? '' : formatUsd(poolUsd),
      rows: rows.map((row) => ({ ...row, links: linksOn(scope, { kind: 'node', name: row.node }) })),
    })),
  };
}

export function devicesSection({ axis, pools, nodes }: HeatMap, { filters }: Report): Content {
  if (nodes.shown === 0) return aside('The ledger has no node in this period.');
  const used = new Set(pools.flatMap(({ rows }) => rows.flatMap(({ shades }) => [...new Set(shades)])));
  const which =
    nodes.shown < nodes.all ? `the ${nodes.shown} of ${formatNumber(nodes.all)} nodes that wasted most` : 'every node';
  const caption = [
    `A row for each accelerator of ${which}, with its main state in each ${axis.step === HOUR ? 'hour' : formatDuration(axis.step)}.`,
    'Nodes that never ran together share rows. Pools are in the order of their total waste, which stands at the right.',
    isByOwner(filters)
      ? 'Blank time is outside this report.'
      : 'Where a row is blank, the ledger has nothing on its node.',
    'What is billed on no known node, such as an unused reservation, is not drawn.',
  ];
  return [
    aside(caption.join(' ')),
    legend(SHADES.filter((_, index) => used.has(String(index))).map(shadeKey)),
    html`<div><div id="heat-chart" role="group" aria-label="Heat map"></div>
      <div id="heat-detail" aria-live="polite"><small>Point at a block for its workload, team and fix, and click or tap to hold it.
        By keyboard, Tab reaches the wasted blocks and the arrow keys move among them.</small></div></div>`,
  ];
}

import type { Subject } from '../../../schemas/finding.ts';
import { groupBy } from '../../core/lists.ts';
import type { Context, Warehouse } from '../../core/ports.ts';
import { clusterScope, projectScope } from '../../core/scope.ts';
import { secondsOf } from '../../core/time.ts';
import { foldFindings } from '../../findings/fold.ts';
import type { ReportSubject } from '../load.ts';
import { loadCharged } from '../load-spend.ts';
import { loadTrend } from '../load-trend.ts';
import { groupAmountsQuery, type Selection } from '../queries.ts';
import { TREND_BY } from '../trend.ts';
import { axisFor, type ChartData, stackOf, usageOf } from './chart-data.ts';
import { type HeatMap, heatMapOf, MOST_ROWS } from './heat-map.ts';
import type { PageData } from './page.ts';
import { type SeriesKind, seriesName, stepsQuery, wastefulNodesQuery } from './queries.ts';

// These bound the page's size, whatever the fleet and the period.
const MOST_FINDINGS = 1000;
const MOST_STEPS = { ledger: 400, heat: 750, finding: 170 };

function seriesOf(subject: Subject): { kind: SeriesKind; name: string } | null {
  const { kind, project, namespace, workloadKind, name } = subject;
  const scope = clusterScope(subject);
  if (kind === 'quota' || kind === 'queue') return null;
  if (kind === 'reservation') return { kind: 'pool', name: seriesName(projectScope(project), name) };
  if (kind === 'cluster') return { kind, name: scope };
  return {
    kind,
    name: kind === 'workload' ? seriesName(scope, namespace, workloadKind, name) : seriesName(scope, name),
  };
}

/** A finding's chart shows all of its subject, whatever the report is narrowed to. */
async function loadUsage(warehouse: Warehouse, whole: Selection, subjects: Subject[]): Promise<ChartData['findings']> {
  const axis = axisFor(whole.span, MOST_STEPS.finding);
  const wanted = subjects.map(seriesOf);
  const usage: ChartData['findings']['usage'] = wanted.map(() => null);
  const kinds = [...groupBy([...wanted.entries()], ([, series]) => series?.kind)].map(async ([kind, group]) => {
    if (!kind) return;
    const names = group.flatMap(([, series]) => series?.name ?? []);
    const rows = groupBy(await warehouse.query(stepsQuery(whole, axis.step, kind, names)), ({ series }) => series);
    for (const [index, series] of group) {
      const own = series && rows.get(series.name);
      if (own) usage[index] = usageOf(axis, own);
    }
  });
  await Promise.all(kinds);
  return { axis, usage };
}

async function loadHeatMap(warehouse: Warehouse, selection: Selection): Promise<HeatMap> {
  const axis = axisFor(selection.span, MOST_STEPS.heat);
  const steps = await warehouse.query(wastefulNodesQuery(selection, axis.step, MOST_ROWS));
  return heatMapOf(
    axis,
    steps.sort((a, b) => a.turn - b.turn),
  );
}

export interface PageOptions {
  /** The most findings to show. */
  top?: number;
  /** Whether to add the trend, which a page of the whole fleet has anyway where there are budgets. */
  trend?: boolean;
}

/** What the page shows beyond the report itself, from the same part of the ledger. */
export async function loadPageData(
  context: Context<'warehouse' | 'state'>,
  report: ReportSubject,
  { top = Infinity, trend = false }: PageOptions = {},
): Promise<PageData> {
  const { warehouse, settings } = context;
  const span = { from: secondsOf(report.window.start), to: secondsOf(report.ledgerUntil) };
  const selection = { span, scopes: report.ledgerScopes, filters: report.filters };

  const axis = axisFor(span, MOST_STEPS.ledger);
  const subjects = foldFindings(report.findings)
    .slice(0, Math.min(top, MOST_FINDINGS))
    .map(({ lead }) => lead.subject);
  const hasTrend = trend || (settings.budgets.length > 0 && Object.keys(report.filters).length === 0);
  const [steps, findings, heat, amounts, charged, trendData] = await Promise.all([
    warehouse.query(stepsQuery(selection, axis.step, 'all', [''])),
    loadUsage(warehouse, { ...selection, filters: {} }, subjects),
    loadHeatMap(warehouse, selection),
    warehouse.query(groupAmountsQuery(selection, ['team'])),
    loadCharged(context, selection, ['team']),
    hasTrend ? loadTrend(context, selection, TREND_BY) : null,
  ]);
  const usd = stackOf(axis, steps, (step) => step.usd ?? 0);
  const charges = charged.toSorted((a, b) => (b.usd ?? -1) - (a.usd ?? -1));
  return {
    ledger: { axis, usd, accelerators: stackOf(axis, steps, ({ hours }) => hours) },
    findings,
    heat,
    teams: { amounts, charges, shareFree: settings.shareFree },
    trend: trendData,
  };
}

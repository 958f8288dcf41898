import type { Explanation, HourOfUse } from '../../../schemas/explanation.ts';
import { Finding, type Subject, type TrackedFinding } from '../../../schemas/finding.ts';
import type { Settings } from '../../../schemas/settings/index.ts';
import { parseTime } from '../../../schemas/time.ts';
import { CLOCK_SKEW } from '../../core/clock.ts';
import { InputError } from '../../core/errors.ts';
import { groupBy, maxOf, round, roundKnown, sum, sumKnown, unique } from '../../core/lists.ts';
import { flatten } from '../../core/nesting.ts';
import type { Context } from '../../core/ports.ts';
import { formatTime, type Span } from '../../core/time.ts';
import { listSome } from '../../core/words.ts';
import type { Rejudged } from '../../findings/arithmetic.ts';
import { arithmeticOf } from '../../findings/arithmetic.ts';
import { evaluate } from '../../findings/evaluate.ts';
import { markSnoozed } from '../../findings/load-snoozes.ts';
import { type AllFacts, loadStoredFacts, settingsOf } from '../../findings/load-stored.ts';
import { lastScanQuery, lastStatesQuery, type StoredScan, storedScansQuery } from '../../findings/queries.ts';
import { type About, aboutCluster, aboutNode, aboutPool, aboutWorkload, findingId } from '../../fleet/about.ts';
import { baseNameAmong } from '../../fleet/base-names.ts';
import { runsName } from '../../fleet/keys.ts';
import { overrideLabel, overridesOf, settingsFor } from '../../fleet/overrides.ts';
import { RULE_IDS } from '../../rules/index.ts';
import type { Verdict } from '../../rules/rule.ts';
import { holdsDemo } from '../../scan/generated.ts';
import { placeLabel, subjectLabel } from '../labels.ts';
import { type EntryFilter, type HourState, hourStatesQuery, workloadNamesQuery } from './queries.ts';

type Store = Context<'warehouse' | 'state'>;

export interface Question {
  /** A finding's id, or a name: `[NAMESPACE/][KIND/]NAME`. */
  target: string;
  cluster?: string;
  project?: string;
  at?: number;
}

const subjectKey = (about: Pick<About, 'subject' | 'scope'>): string => findingId('', about);

function isNamed({ subject }: About, { target, cluster, project }: Question): boolean {
  const { namespace, name } = subject;
  const kind = subject.workloadKind || subject.kind;
  const spellings = [kind, kind.toLowerCase()].flatMap((one) => [`${one}/${name}`, `${namespace}/${one}/${name}`]);
  const inPlace = (cluster ?? subject.cluster) === subject.cluster && (project ?? subject.project) === subject.project;
  return inPlace && [name, `${namespace}/${name}`, ...spellings].includes(target);
}

function findSubject(question: Question, facts: AllFacts | null, findings: TrackedFinding[]): About {
  const all = (facts?.[0].clusters ?? []).flatMap((cluster) => [
    aboutCluster(cluster),
    ...cluster.pools.map(aboutPool),
    ...cluster.nodes.map(aboutNode),
    ...cluster.workloads.map(aboutWorkload),
  ]);
  const named = new Map(
    [...all, ...findings].filter((one) => isNamed(one, question)).map((one) => [subjectKey(one), one]),
  );
  const [first, second] = named.values();
  if (!first) {
    throw new InputError(
      `no finding has the id "${question.target}", and the scan saw no workload, pool or node of that name with accelerators`,
    );
  }
  if (!second) return first;
  const labels = [...named.values()].map(({ subject }) => `${subjectLabel(subject)} in ${placeLabel(subject)}`);
  throw new InputError(
    `"${question.target}" could be ${listSome(labels, 5)}. Write NAMESPACE/KIND/NAME or KIND/NAME, or add --cluster or --project.`,
  );
}

/** Null for a quota, which has no hours in the ledger. */
function entriesOf({ kind, namespace, workloadKind, name }: Subject): EntryFilter | null {
  if (kind === 'workload') return { namespace, workload_kind: workloadKind };
  if (kind === 'node') return { node: name };
  return kind === 'cluster' ? {} : kind === 'quota' || kind === 'queue' ? null : { pool: name };
}

function hourOfUse(states: [HourState, ...HourState[]]): HourOfUse {
  const sampledHours = sum(states, (one) => one.sampledHours);
  const memory = maxOf(states, ({ memoryPeak }) => memoryPeak);
  return {
    hour: formatTime(states[0].hour),
    states: states.map(({ state, hours }) => (states.length > 1 ? `${state} ${round(hours)}` : state)).join(', '),
    hours: round(
      sum(states, ({ hours }) => hours),
      4,
    ),
    sampledHours: round(sampledHours, 4),
    meanUtilization: sampledHours > 0 ? round(sum(states, ({ percentHours }) => percentHours) / sampledHours) : null,
    peakUtilization: roundKnown(maxOf(states, ({ peak }) => peak)),
    memoryPeakGib: memory === null ? null : round(memory / 2 ** 30),
    usd: roundKnown(
      sumKnown(states, ({ usd }) => usd),
      4,
    ),
  };
}

async function loadSamples(
  { warehouse }: Store,
  { scope, subject }: About,
  span: Span,
  baseNames: Iterable<string>,
): Promise<HourOfUse[]> {
  const filter = entriesOf(subject);
  if (!filter) return [];
  const { workloadKind: kind, baseName } = subject;
  const name = runsName(kind, subject.name, baseName);
  const known = new Set([...baseNames, ...(baseName ? [baseName] : [])]);
  const isRun = (workload: string): boolean => runsName(kind, workload, baseNameAmong(known, kind, workload)) === name;
  const alike = subject.kind === 'workload' ? await warehouse.query(workloadNamesQuery(span, scope, name)) : null;
  const runs = alike?.flatMap(({ workload }) => (isRun(workload) ? workload : [])) ?? null;
  const states = await warehouse.query(hourStatesQuery(span, scope, filter, runs));
  return [...groupBy(states, ({ hour }) => hour).values()].map(hourOfUse);
}

/** What each rule that looks at the subject makes of it, even one that is switched off, and which rules failed. */
function verdictsOn(
  named: About,
  facts: AllFacts | null,
  settings: Settings,
): { verdicts: Map<string, Verdict>; valued: (Rejudged & { rule: string })[]; notes: string[] } {
  if (!facts)
    return {
      verdicts: new Map(),
      valued: [],
      notes: ["The scan's samples have expired, so the rules could not be run on them again."],
    };
  const key = subjectKey(named);
  const ours: [string, Verdict][] = [];
  const overrides = settings.overrides.map((override) => ({ ...override, disabledRules: [] }));
  const allOn = { ...settings, disabledRules: [], overrides };
  const valued: (Rejudged & { rule: string })[] = [];
  const shared = runsName(named.subject.workloadKind, named.subject.name);
  const { gaps } = evaluate(facts, allOn, (rule, verdict, valuation) => {
    if (!verdict.about.subject.name.startsWith(shared) || subjectKey(verdict.about) !== key) return;
    // Of several runs, one with a finding speaks for all.
    if (!valued.some((one) => one.rule === rule)) ours.push([rule, verdict]);
    if (verdict.verdict === 'finding' && valuation) valued.push({ rule, claims: verdict.claims, valuation });
  });
  return {
    verdicts: new Map(ours.sort(([a], [b]) => RULE_IDS.indexOf(a) - RULE_IDS.indexOf(b))),
    valued,
    notes: gaps.map(({ scope, reason }) => `${scope}: ${reason}`),
  };
}

function verdictRow(rule: string, verdict: Verdict, settings: Settings): Explanation['verdicts'][number] {
  if (settings.disabledRules.includes(rule))
    return { rule, verdict: 'off', reason: 'it is switched off by disabledRules' };
  const by = overridesOf(verdict.about, settings).find(({ disabledRules }) => disabledRules.includes(rule));
  if (by) return { rule, verdict: 'off', reason: `it is switched off by override ${overrideLabel(by, settings)}` };
  const reason = verdict.verdict === 'finding' ? verdict.summary : (verdict.reason ?? 'its conditions do not hold');
  return { rule, verdict: verdict.verdict, reason };
}

async function scanAt({ warehouse }: Store, latest: number): Promise<StoredScan> {
  const [last] = await warehouse.query(lastScanQuery(latest));
  const [scan] = last ? await warehouse.query(storedScansQuery({ from: last.scanAt, to: last.scanAt })) : [];
  if (!scan)
    throw new InputError(`no scan is stored up to ${formatTime(latest)}; run chipwatch scan first, or give --db`);
  return scan;
}

/** A finding is explained by the last scan that confirmed it, and a name by the last scan. */
export async function explain(context: Store, question: Question): Promise<Explanation> {
  const { target } = question;
  const last = await scanAt(context, question.at ?? context.clock.now() + CLOCK_SKEW);
  const name = target.replace(/^.*\//, '');
  const history = { from: 0, to: last.at };
  const states = await context.warehouse.query(
    lastStatesQuery({ ids: [target], names: unique([name, runsName(null, name)]) }, history),
  );
  const asked = states.find(({ detail }) => detail.id === target)?.detail;
  const scan = asked ? await scanAt(context, parseTime(asked.lastSeenAt) ?? last.at) : last;
  const settings = settingsOf(scan);
  const facts = await loadStoredFacts({ ...context, settings }, scan);

  const open = states.map(({ detail }) => detail).filter(({ status }) => status !== 'resolved');
  const named = asked ?? findSubject(question, facts, open);
  const own = asked ? [asked] : open.filter((finding) => subjectKey(finding) === subjectKey(named));
  const { verdicts, valued, notes } = verdictsOn(named, facts, settings);
  const findings = (await markSnoozed(context, own, question.at ?? context.clock.now())).map((finding) => {
    return {
      ...Finding.parse(finding),
      arithmetic: arithmeticOf(
        finding,
        valued.filter(({ rule }) => rule === finding.rule),
      ),
    };
  });

  const baseNames = facts?.[0].clusters.find(({ scope }) => scope === named.scope)?.baseNames ?? [];
  const samples = await loadSamples(context, named, { from: scan.from, to: scan.until }, baseNames);
  const hours = sum(samples, (one) => one.hours);
  const applied = settingsFor(named, settings);
  const rules = Object.entries(applied.rules).filter(([rule]) => (asked ? rule === asked.rule : verdicts.has(rule)));
  return {
    generated: await holdsDemo(context.state),
    scanAt: formatTime(scan.at),
    subject: named.subject,
    findings,
    verdicts: [...verdicts].map(([rule, verdict]) => verdictRow(rule, verdict, settings)),
    overrides: overridesOf(named, settings).map((override) => overrideLabel(override, settings)),
    thresholds: Object.fromEntries(flatten({ thresholds: applied.thresholds, rules: Object.fromEntries(rules) })),
    window: { start: formatTime(scan.from), end: formatTime(scan.at) },
    coverage: hours > 0 ? round((100 * sum(samples, ({ sampledHours }) => sampledHours)) / hours, 1) : null,
    samples,
    notes,
  };
}

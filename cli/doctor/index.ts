import pLimit from 'p-limit';
import type { Scan } from '../../schemas/scan.ts';
import { MINUTE } from '../../schemas/time.ts';
import { checkReceivers } from '../../shared/adapters/channels.ts';
import { type FleetCounts, type RunningCost, runningCost } from '../../shared/catalog/prices/running-cost.ts';
import { ExplainedError } from '../../shared/core/errors.ts';
import { LOGIN_COMMAND } from '../../shared/core/google-access.ts';
import { sum, unique } from '../../shared/core/lists.ts';
import type { Discovery } from '../../shared/core/ports.ts';
import { isClusterScope, placeOf, scopeLabel } from '../../shared/core/scope.ts';
import { count } from '../../shared/core/words.ts';
import { discover } from '../../shared/sources/live/discover.ts';
import { namesSources, usesGoogle } from '../../shared/sources/live/flags.ts';
import { createGoogleClient } from '../../shared/sources/live/google.ts';
import { rootsOf } from '../../shared/sources/live/hierarchy.ts';
import type { ClientContext } from '../../shared/sources/live/http.ts';
import { checkBilling } from './billing-check.ts';
import { type Check, resultsFor } from './check.ts';
import { checkCluster, type DoctorContext } from './cluster-checks.ts';
import { checkProject, checkRoot } from './google-checks.ts';

export interface Diagnosis {
  checks: Check[];
  /** Null if no cluster was found. */
  cost: (RunningCost & { fleet: FleetCounts }) | null;
}

const SELF = 'chipwatch';
const TRIAL_SPAN = 15 * MINUTE;
const CHECKS_AT_ONCE = 4;

function receiverChecks({ settings, env = process.env }: ClientContext): Check[] {
  const { ok, warning, failed } = resultsFor(SELF, 'receivers');
  const receivers = checkReceivers(settings, env);
  if (receivers.length === 0) {
    return [
      warning(
        'There is no receiver, so no alert is sent.',
        'export CHIPWATCH_SLACK_WEBHOOK_URL=WEBHOOK_URL',
        'chipwatch alerts test',
      ),
    ];
  }
  return receivers.map(({ name, problem }) =>
    problem ? failed(`${name}: ${problem}`) : ok(`${name} is set up. "chipwatch alerts test" sends it a message.`),
  );
}

async function checkFleet(found: Discovery, scan: Scan, context: DoctorContext): Promise<Diagnosis> {
  const { settings, log } = context;
  const limit = pLimit(CHECKS_AT_ONCE);
  const announced = <T>(subject: string, check: () => Promise<T>): Promise<T> =>
    limit(() => {
      log.info(`Checking ${subject}`);
      return check();
    });
  const roots = rootsOf(settings);
  const projects = unique(
    [...found.projects, ...found.gaps].flatMap(({ scope }) => (isClusterScope(scope) ? [] : placeOf(scope).project)),
  );
  const [access, clusters] = await Promise.all([
    Promise.all([
      ...roots.map((root) => announced(root, () => checkRoot(root, context))),
      ...projects.map((project) => announced(project, () => checkProject(project, context))),
    ]),
    Promise.all(
      found.clusters.map((target) => announced(scopeLabel(target.scope), () => checkCluster(target, scan, context))),
    ),
  ]);

  const explained = new Set(access.flat().flatMap(({ subject, status }) => (status === 'failed' ? subject : [])));
  const gaps = found.gaps
    .filter(({ scope }) => !explained.has(scopeLabel(scope)))
    .map(({ scope, reason }) => resultsFor(scopeLabel(scope), 'discovery').failed(reason));
  const discovery = resultsFor(SELF, 'discovery');
  const summary = `Found ${count(clusters.length, 'cluster')} with accelerators or able to get them.`;
  const checks = [
    (clusters.length > 0 ? discovery.ok : discovery.warning)(summary),
    ...access.flat(),
    ...gaps,
    ...clusters.flatMap((cluster) => cluster.checks),
  ];
  if (clusters.length === 0) return { checks, cost: null };

  const fleet = {
    accelerators: sum(clusters, ({ accelerators }) => accelerators),
    projects: found.projects.length,
    clusters: clusters.length,
    shards: sum(found.clusters, ({ shards }) => shards),
    billedSeries: sum(clusters, ({ billedSeries }) => billedSeries),
    storedSeries: sum(clusters, ({ storedSeries }) => storedSeries),
  };
  return { checks, cost: { fleet, ...runningCost(fleet, settings) } };
}

async function checkSources(context: DoctorContext): Promise<Diagnosis> {
  const { settings, clock, google } = context;
  if (!namesSources(settings)) {
    const { failed } = resultsFor(SELF, 'settings');
    return {
      checks: [failed('No project, kube context or Prometheus is named.', 'chipwatch doctor --project=PROJECT')],
      cost: null,
    };
  }
  const credentials = resultsFor(SELF, 'credentials');
  const at = Math.floor(clock.now());
  const scan = { id: 'doctor', at, from: at - TRIAL_SPAN, until: at, startedAt: at };
  let found: Discovery;
  try {
    found = await discover(scan, context);
  } catch (error) {
    if (!(error instanceof ExplainedError)) throw error;
    return { checks: [credentials.failed(error.message.replace(/\sRun: .*$/, ''), LOGIN_COMMAND)], cost: null };
  }
  const existing = found.clusters.filter(({ goneAt }) => goneAt === undefined);
  const { checks, cost } = await checkFleet({ ...found, clusters: existing }, scan, context);
  checks.push(...(await checkBilling(context)));
  if (!usesGoogle(settings)) return { checks, cost };
  const { email } = await google.credentials();
  return {
    checks: [credentials.ok(`Google Cloud credentials were found${email ? ` for ${email}` : ''}.`), ...checks],
    cost,
  };
}

/** Tries everything that a scan needs, and changes and sends nothing. */
export async function diagnose(given: ClientContext, clusterRolePath: string): Promise<Diagnosis> {
  const { checks, cost } = await checkSources({ ...given, clusterRolePath, google: createGoogleClient(given) });
  return { checks: [...checks, ...receiverChecks(given)], cost };
}

import { onTestFinished } from 'vitest';
import { DAY, HOUR } from '../../schemas/time.ts';
import { VIEWS } from '../../shared/adapters/views.ts';
import { toPlainText } from '../../shared/alerts/message.ts';
import { round } from '../../shared/core/lists.ts';
import { addCluster, addNode, addPool, addWorkload, emptyFleet, projectOf } from '../../shared/sources/demo/build.ts';
import { createDemoSources } from '../../shared/sources/demo/index.ts';
import { idle, steady, switchAt } from '../../shared/sources/demo/loads.ts';
import { emptyDatabase } from './database.ts';
import { createPipeline } from './pipeline.ts';
import { AT } from './samples.ts';

/** Three hourly scans. `sleeper` is idle in all, `waker` only in the first, and `dozer` from the second on. */
export const TIMES = [AT, AT + HOUR, AT + 2 * HOUR];
export const ACCELERATORS = 5;
export const BACKFILL = 8 * HOUR;

export function scenarioFleet(at = AT) {
  const fleet = emptyFleet(at + DAY);
  const pools = ['east', 'west'].map((name) =>
    addPool(addCluster(fleet, 'acme-ml', `us-${name}1`, name), 'gpu', 'g2-standard-8'),
  );
  const job = (pool, name, load) => addWorkload(pool, { name, team: 'research', kind: 'Job', load });
  job(pools[0], 'sleeper', idle);
  job(pools[0], 'waker', switchAt(at, idle, steady(80)));
  job(pools[1], 'dozer', switchAt(at - 1.5 * HOUR, steady(80), idle));
  job(pools[1], 'worker', steady(80, 10));
  addNode(pools[1]);
  projectOf(fleet, 'acme-ml').quotas.push({
    region: 'us-east1',
    metric: 'NVIDIA_L4_GPUS',
    limit: 3,
    pools: [pools[0]],
  });
  return fleet;
}

const ACCESS = { get: 'read', list: 'read', query: 'read', put: 'write', remove: 'write', append: 'write' };

/**
 * A context whose calls to the state, the warehouse and the bus go through `around({ method, args }, proceed)`. Its
 * warehouse is queried as BigQuery is, with joined statements and packed days.
 */
export function intercept(context, around) {
  const wrap = (port) =>
    new Proxy(port, {
      get: (_, method) =>
        method === 'billsBytes' ||
        (async (...args) => around({ port, method, args }, (given = args) => port[method](...given))),
    });
  const ports = ['state', 'warehouse', 'bus'].filter((name) => context[name]);
  return { ...context, ...Object.fromEntries(ports.map((name) => [name, wrap(context[name])])) };
}

/** Refuses what a deployment would not grant the route. */
const asGranted = (context, route) =>
  intercept(context, ({ port, method, args }, proceed) => {
    const only = route.only[port === context.state ? 'state' : 'warehouse'];
    const denied = method === 'publish' ? !route.publishes.includes(args[0]) : only && only !== ACCESS[method];
    if (denied) throw new Error(`${route.name} is not granted ${method}`);
    return proceed();
  });

/** Sums in different orders agree only so far, and the order of keys in a JSON column means nothing. */
function comparable(_key, value) {
  if (typeof value === 'number') return round(value, 6);
  return typeof value === 'string' && value.startsWith('{"') ? JSON.parse(value, comparable) : value;
}

/** The whole pipeline over the scenario fleet, with its alerts and gauges gathered. It is closed when the test ends. */
export async function startScenario({ wrap = (context, _route) => context, settings = {}, ...options } = {}) {
  const alerts = [];
  const gauges = [];
  const vitals = [];
  const channels = {
    receivers: new Map([['default', { slack: { channel: 'alerts' }, weeklyDigest: 'off' }]]),
    send: async (_destination, message) => void alerts.push(toPlainText(message)),
  };
  const pipeline = await createPipeline({
    sources: createDemoSources(scenarioFleet()),
    settings: { scan: { backfill: `${BACKFILL}s` }, ...settings },
    ports: {
      channels,
      health: { write: async (written) => void ('last_scan' in written ? gauges : vitals).push(written) },
    },
    wrap: (context, route) => wrap(asGranted(context, route), route),
    ...options,
  });
  onTestFinished(pipeline.close);

  const view = async (name) => JSON.parse(JSON.stringify(await pipeline.rows(`FROM ${name} ORDER BY ALL`)), comparable);

  return {
    ...pipeline,
    alerts,
    gauges,
    /** The gauges that the deadline job wrote. */
    vitals,
    /** All that a user can see. */
    async results() {
      const views = await Promise.all(VIEWS.map(async ({ name }) => [name, await view(name)]));
      return { ...Object.fromEntries(views), alerts: [...alerts], gauges: gauges.at(-1) };
    },
    /** The names of the idle workloads. */
    async idle() {
      const open = await pipeline.rows("SELECT name FROM open_findings WHERE rule = 'idle-accelerator' ORDER BY name");
      return open.map(({ name }) => name);
    },
    /** Hours and dollars by state, from a time on. */
    async ledger(from = 0) {
      const rows = await pipeline.rows(`
        SELECT state, SUM(hours) AS hours, SUM(usd) AS usd FROM ledger
        WHERE UNIX_SECONDS(hour) >= ${from} GROUP BY state ORDER BY state`);
      return JSON.parse(JSON.stringify(rows), comparable);
    },
    async closeOverdue(at) {
      pipeline.clock.time = at;
      await pipeline.context.bus.publish('deadline', { at });
    },
  };
}

const plainRuns = new Map();

/** The scenario after the same scans without a fault. It is run once and stays open for all tests, which only read it. */
export function withoutFaults(times = TIMES) {
  async function run() {
    const scenario = await startScenario({ database: { ...(await emptyDatabase()), close() {} } });
    for (const at of times) await scenario.scan({ at });
    return scenario;
  }
  if (!plainRuns.has(times.join())) plainRuns.set(times.join(), run());
  return plainRuns.get(times.join());
}

let expected;

/** What the three scans come to without a fault. */
export function expectedResults() {
  expected ??= withoutFaults().then((scenario) => scenario.results());
  return expected;
}

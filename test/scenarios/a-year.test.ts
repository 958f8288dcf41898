// A deployment left alone for a year. The clock jumps between the days on which something happens.
import { expect, it, onTestFinished } from 'vitest';
import { handleWithinLimits, MOST_TRIES } from '../../functions/cloud/tries.ts';
import { DAY, HOUR, MINUTE } from '../../schemas/time.ts';
import { deployedChannels } from '../../shared/adapters/channels.ts';
import { ALARMS } from '../../shared/core/health.ts';
import { defaultSettings } from '../../shared/core/settings.ts';
import { addCluster, addPool, addWorkload, emptyFleet } from '../../shared/sources/demo/build.ts';
import { createDemoSources } from '../../shared/sources/demo/index.ts';
import { idle } from '../../shared/sources/demo/loads.ts';
import { createPipeline } from '../support/pipeline.ts';
import { AT } from '../support/samples.ts';
import { intercept } from '../support/scenario.ts';
import { startSlack } from '../support/slack.ts';

const SKU = {
  description: 'A4 Nvidia B200 (1 gpu slice) running in Netherlands',
  category: { usageType: 'OnDemand' },
  serviceRegions: ['europe-west4'],
  pricingInfo: [
    { pricingExpression: { usageUnit: 'h', tieredRates: [{ unitPrice: { currencyCode: 'USD', units: '20' } }] } },
  ],
};

async function startDeployment() {
  const fleet = emptyFleet(AT + 400 * DAY, { period: 10 * MINUTE });
  const pool = addPool(addCluster(fleet, 'acme', 'us-central1', 'main'), 'gpu', 'g2-standard-8');
  addWorkload(pool, { name: 'sleeper', team: 'ml', kind: 'StatefulSet', load: idle, from: AT - 2 * DAY });
  const slack = await startSlack();
  const faults = { poisoned: null, prices: false, unstartable: false };
  const spent = { queries: 0, analyses: 0, published: 0 };
  const gauges = {};
  const pages = new Map();
  const pipeline = await createPipeline({
    sources: createDemoSources(fleet),
    ports: {
      channels: deployedChannels(defaultSettings(), { CHIPWATCH_SLACK_WEBHOOK_URL: slack.webhookUrl() }),
      health: { write: async (written) => void Object.assign(gauges, written) },
      pages: { libraries: async () => '', put: async (name, html) => void pages.set(name, html) },
      catalog: {
        async *skus() {
          if (faults.prices) throw new Error('the catalogue is down');
          yield SKU;
        },
      },
    },
    async run(route, event, context) {
      if (faults.unstartable && route.name === 'analyze-waste') throw new Error('the instance cannot start');
      return handleWithinLimits(route, event, context);
    },
    wrap: (context, route) =>
      intercept(context, ({ method, args: [target, rows] }, proceed) => {
        if (method === 'query') spent.queries++;
        if (method === 'publish' && target === 'scan-ready' && route.name !== 'analyze-disruption') spent.published++;
        if (method === 'append' && target.name === 'ledger_revisions' && rows[0].scanAt === faults.poisoned) {
          spent.analyses++;
          throw new Error(`${route.name} cannot get past this scan`);
        }
        return proceed();
      }),
  });
  onTestFinished(() => Promise.all([pipeline.close(), slack.close()]));
  const { clock, queue, context } = pipeline;

  /** Pub/Sub delivers what failed every ten minutes, 50 times. */
  async function deliverAll() {
    const again = [];
    while (queue.length > 0) {
      const delivery = queue.shift();
      await pipeline.deliver(delivery).catch(() => {
        delivery.failures = (delivery.failures ?? 0) + 1;
        if (delivery.failures < 50 && delivery.topic !== 'prices-due') again.push(delivery);
      });
    }
    queue.push(...again);
  }

  async function schedule(topic, at) {
    clock.time = at;
    await context.bus.publish(topic, { at }).then(deliverAll);
  }

  /** Runs the deadline job up to a time, and gives the alarms that then fire. */
  async function alarmsAt(until, from = until) {
    for (let at = from; at <= until; at += 10 * MINUTE) await schedule('deadline', at);
    return Object.keys(ALARMS).filter((gauge) => gauges[gauge] > ALARMS[gauge].above);
  }

  /** A scan, after that week's prices. It gives what it spent. */
  async function scan(at, wait = 0) {
    const before = { ...spent };
    await schedule('prices-due', at);
    await pipeline.tick({ at }).then(deliverAll);
    const alarms = await alarmsAt(at + wait, at);
    return { alarms, ...Object.fromEntries(Object.entries(spent).map(([key, all]) => [key, all - before[key]])) };
  }

  async function stateSize() {
    const keys = await context.state.list('');
    const objects = await Promise.all(keys.map((key) => context.state.get(key)));
    return { objects: keys.length, bytes: JSON.stringify(objects).length };
  }
  return { ...pipeline, slack, faults, pages, alarmsAt, scan, stateSize };
}

it('raises each alarm and clears it, with bounded state and cost', async () => {
  const { slack, faults, pages, alarmsAt, scan, stateSize, rows, queue, logs } = await startDeployment();
  const day = (number) => AT + number * DAY;

  expect(await alarmsAt(AT - 4 * HOUR)).toEqual([]);
  expect(await alarmsAt(AT - HOUR), 'no first scan').toEqual(['missed_scans']);
  expect((await scan(day(0))).alarms).toEqual([]);
  const usual = await scan(day(0) + HOUR);
  const early = await stateSize();
  expect(slack.messages).toHaveLength(1);

  expect(await alarmsAt(day(4)), "a week's outage").toEqual(['missed_scans']);
  expect((await scan(day(7))).alarms).toEqual([]);

  slack.fail(...Array(100).fill({ status: 404, body: 'no_service' }));
  const requests = slack.requests.length;
  expect((await scan(day(60), 2 * HOUR)).alarms, 'a revoked webhook').toEqual(['failing_destinations']);
  expect(slack.requests.length - requests, 'an alert and a digest, once each').toBe(2);
  slack.recover();
  expect((await scan(day(60) + 3 * HOUR)).alarms).toEqual([]);

  faults.poisoned = day(60) + 4 * HOUR;
  const poisoned = await scan(faults.poisoned, 9 * HOUR);
  expect(poisoned).toMatchObject({ alarms: ['missed_scans', 'given_up'], analyses: MOST_TRIES, published: 2 });
  expect(poisoned.queries).toBeLessThan(MOST_TRIES * usual.queries);
  expect(logs).toContainEqual(expect.objectContaining({ message: expect.stringMatching(/^Giving up.*get past this/) }));

  faults.unstartable = true;
  expect(await scan(day(62), 9 * HOUR)).toMatchObject({ alarms: ['missed_scans', 'given_up'], published: 4 });
  Object.assign(faults, { unstartable: false, prices: true });
  expect((await scan(day(200))).alarms).toEqual(['seconds_since_price_refresh']);
  faults.prices = false;
  await scan(day(365));
  const packing = await scan(day(365) + HOUR);
  const late = await stateSize();
  const last = await scan(day(365) + 2 * HOUR);

  expect(last.alarms).toEqual([]);
  expect(queue).toEqual([]);
  expect(packing.queries, 'two for each day of samples that is packed').toBeLessThanOrEqual(usual.queries + 2 * 30);
  expect(last.queries).toBeLessThanOrEqual(usual.queries + 2);
  expect(late.objects).toBeLessThanOrEqual(early.objects + 2);
  expect(late.bytes).toBeLessThan(1.2 * early.bytes);
  expect(pages.get('latest.html')).toBe([...pages.values()].at(-1));
  const [{ hours }] = await rows(`SELECT SUM(hours) AS hours FROM ledger WHERE UNIX_SECONDS(hour) >= ${AT}`);
  expect(hours, 'each paid hour, once').toBeCloseTo(365 * 24 + 2, 3);
});

it('lets one copy of a message work at a time, and gives up on one that never ends', async () => {
  const { context, clock, tick, deliver, queue, logs } = await startDeployment();
  const scan = await tick();
  await deliver(queue.shift());
  let started = 0;
  const hanging = async () => () => new Promise(() => started++);
  const route = { name: 'notify', topic: 'findings', uses: ['warehouse'], only: {}, load: hanging };
  const deliverCopy = () => handleWithinLimits(route, { scan }, context);
  for (let tries = 1; tries <= MOST_TRIES; tries++) {
    void deliverCopy();
    await expect.poll(() => started, { interval: 5 }).toBe(tries);
    await expect(deliverCopy()).rejects.toMatchObject({ name: 'NotYetError' });
    clock.time += 10 * MINUTE;
  }
  await deliverCopy();
  expect(started).toBe(MOST_TRIES);
  expect(logs.at(-1)).toMatchObject({ level: 'error', message: expect.stringContaining('Giving up on notify') });
});

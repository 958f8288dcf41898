import { ROUTES } from '../functions/routes.ts';
import type { Topic } from '../schemas/events.ts';
import type { Channels } from '../shared/core/channels.ts';
import { clockFrom } from '../shared/core/clock.ts';
import type { Context, PortName, Sources } from '../shared/core/ports.ts';
import { columnsOfQuery } from '../shared/core/sql/codec.ts';
import { parseSettings } from '../shared/rules/parse-settings.ts';
import { decodeMessage, encodeMessage } from '../shared/scan/messages.ts';
import type { Call, Setup } from './functions.ts';
import { peakMegabytes, silent } from './measure.ts';

// One function, as in the cloud: it has its own process, and its ports answer from another, in pages of JSON.

const PAGE_ROWS = 2000;
/** They are loaded, though not called, since their memory counts. */
const ADAPTERS = { bus: 'bus', state: 'state', warehouse: 'bigquery/warehouse' };

const { name, at, quick, settingsText, accelerators, oneGpuNodes, env } = JSON.parse(process.argv[2] ?? '') as Setup;
const route = ROUTES.find((one) => one.name === name);
if (!route) throw new Error(`there is no function ${name}`);
if (!quick) await import('@google-cloud/functions-framework');
for (const [port, module] of quick ? [] : Object.entries(ADAPTERS)) {
  if (port === 'bus' || route.uses.includes(port as PortName)) await import(`../shared/adapters/gcp/${module}.js`);
}

const waiting = new Map<number, (result: never) => void>();
let calls = 0;

const call = <T>(method: Call['method'], ...args: unknown[]): Promise<T> =>
  new Promise((resolve) => {
    waiting.set(++calls, resolve);
    process.send?.({ id: calls, method, args });
  });

const base = { settings: parseSettings(settingsText, 'the benchmark'), clock: clockFrom(at), log: silent };

async function loadSources(): Promise<Sources> {
  const { createLiveSources } = await import('../shared/sources/live/index.ts');
  if (env) return createLiveSources({ ...base, env });
  const { FLEET_END, mixedFleet } = await import('./fleets.ts');
  const { createOneGpuFleet } = await import('./large-fleet.ts');
  const fleet = oneGpuNodes ? createOneGpuFleet(FLEET_END, accelerators) : mixedFleet(accelerators);
  return (await import('./collected.ts')).collectedSources(fleet, base.settings);
}

/** Alerts are drafted and recorded, and go nowhere. */
async function loadChannels(): Promise<Channels> {
  const { createChannels } = await import('../shared/adapters/channels.ts');
  const { receivers } = createChannels(base.settings, { CHIPWATCH_SLACK_WEBHOOK_URL: 'http://127.0.0.1:9/' });
  return { receivers, send: async () => {} };
}

const ports: Partial<Context<PortName>> = {
  ...(route.uses.includes('sources') && { sources: await loadSources() }),
  ...(route.uses.includes('channels') && { channels: await loadChannels() }),
  bus: { publish: (topic, event) => call('publish', topic, encodeMessage(topic, event).toString()) },
  state: {
    get: (key) => call('get', key),
    put: (key, value, generation) => call('put', key, value, generation),
    list: (prefix) => call('list', prefix),
    remove: (key) => call('remove', key),
  },
  warehouse: {
    // A seeded history has no packs, so its scan spends a whole time slice on them, as otherwise one scan a day does.
    // That shows the large fleet's memory and longest request. It would misprice the small fleet, whose day takes seconds.
    billsBytes: env === null,
    async append(table, rows) {
      for (let first = 0; first < rows.length; first += PAGE_ROWS) {
        await call('append', table.name, rows.slice(first, first + PAGE_ROWS));
      }
      return [];
    },
    async query(query) {
      const { sql, parameters } = query;
      const { job, length } = await call<{ job: number; length: number }>(
        'query',
        { sql, parameters },
        columnsOfQuery(query),
      );
      const rows: never[] = [];
      while (rows.length < length) rows.push(...(await call<never[]>('page', job, PAGE_ROWS)));
      return rows;
    },
    select: () => Promise.reject(new Error('no function runs SQL of its own')),
  },
  health: { write: async () => {} },
  pages: {
    libraries: async () => (await import('../shared/adapters/page-libraries.ts')).pageLibraries(),
    put: async () => {},
  },
};

const handle = await route.load();
process.on('message', async (message: { id: number; result: never } | { topic: Topic; data: string }) => {
  if ('id' in message) {
    waiting.get(message.id)?.(message.result);
    waiting.delete(message.id);
    return;
  }
  await handle(decodeMessage(message.topic, Buffer.from(message.data)), { ...base, ...ports } as Context<PortName>);
  process.send?.({ megabytes: peakMegabytes() });
});
process.on('disconnect', () => process.exit());
process.send?.({ megabytes: peakMegabytes() });

import { expect, test } from 'vitest';
import { Report } from '../../schemas/report.ts';
import { HOUR } from '../../schemas/time.ts';
import { InputError } from '../../shared/core/errors.ts';
import { listSome } from '../../shared/core/words.ts';
import { loadDigestSummary } from '../../shared/report/load-digest.ts';
import { entries, finding, hourAt, openStore, resolved, SCOPE } from '../support/reports.ts';

const OTHER = 'beta/us-east1/serving';
const lab = finding();
const api = finding({
  scope: OTHER,
  subject: { name: 'api' },
  team: 'search',
  usdPerMonth: 3000,
  severity: 'critical',
});

async function twoClusters() {
  const store = await openStore();
  await store.ledger([
    ...entries(0, 48, { state: 'idle' }),
    ...entries(0, 48, { scope: OTHER, team: 'search', usd: 5 }),
  ]);
  await store.scan(24, [lab, api], { scopes: [SCOPE, OTHER] });
  await store.scan(48, [lab, resolved(api, 24)], { scopes: [SCOPE, OTHER] });
  return store;
}

test("by default the period is the last scan's window", async () => {
  const report = Report.parse(await (await twoClusters()).report());
  expect(report.window).toEqual({ start: '2026-03-02T00:00:00Z', end: '2026-03-04T00:00:00Z' });
  expect(report.totals).toMatchObject({ paidUsd: 336, wastedUsd: 96, usdPerMonth: 1460 });
  expect(report.funnel).toMatchObject({ allocated: { hours: 96 }, active: { hours: 48 } });
  expect(report.meanUtilization).toBe(40);
  expect([report.findings, report.resolved].map((list) => list.map(({ id }) => id))).toEqual([[lab.id], [api.id]]);
  expect(report.findings[0]).not.toHaveProperty('owners');
});

test('an earlier period has the findings of its time, and cuts hours at its ends', async () => {
  const report = await (await twoClusters()).report({ from: hourAt(10.5), window: 20 * HOUR });
  expect(report.ledger.total).toEqual({ hours: 40, usd: 140, unpricedHours: 0 });
  expect(report.findings.map(({ id }) => id)).toEqual([api.id, lab.id]);
  expect(report.notes.join()).toContain('was at 2026-03-03T00:00:00Z');
});

test('a period before any scan has a ledger, and says why it has no findings', async () => {
  const report = await (await twoClusters()).report({ to: hourAt(10) });
  expect(report).toMatchObject({ ledger: { total: { hours: 20 } }, findings: [], now: { usdPerHour: null } });
  expect(report.notes.join()).toContain('No scan had run');
});

test.each([
  [{ team: ['search'] }, 120, [api.id], 1],
  [{ cluster: ['ml'] }, 48, [lab.id], 1],
  [{ project: ['acme', 'beta'], severity: ['critical'] }, 168, [api.id], 2],
  [{ project: ['beta'], team: ['vision'] }, 0, [], 0],
  [{ workload: ["lab' OR 1=1 --"] }, 0, [], 0],
])('the filters %j narrow the ledger and the findings', async (filters, paidUsd, ids, accelerators) => {
  const report = await (await twoClusters()).report({ to: hourAt(24) }, filters);
  expect(report).toMatchObject({ totals: { paidUsd }, now: { accelerators } });
  expect(report.findings.map(({ id }) => id)).toEqual(ids);
});

test('hours without a price are null, never 0', async () => {
  const store = await openStore();
  await store.ledger(entries(0, 2, { state: 'idle', usd: null }));
  await store.scan(2, [finding({ usdPerMonth: null }), finding({ rule: 'tpu-setup', usdPerMonth: 0 })]);
  const { totals, ledger, notes, findings } = await store.report();
  expect(findings.map(({ usdPerMonth }) => usdPerMonth)).toEqual([null, 0]);
  expect(totals).toMatchObject({ paidUsd: null, wastedUsd: null, usdPerMonth: null });
  expect([ledger.idle, ledger.busy]).toEqual([
    { hours: 2, usd: null, unpricedHours: 2 },
    { hours: 0, usd: 0, unpricedHours: 0 },
  ]);
  expect(notes.join()).toContain('2 hours have no price');
});

test('a period that makes no sense, or an empty store, is bad input', async () => {
  const store = await twoClusters();
  for (const period of [{ from: hourAt(5), to: hourAt(5) }, { from: hourAt(99) }, { from: 1, to: 9, window: 8 }]) {
    await expect(store.report(period)).rejects.toThrow(InputError);
  }
  await expect((await openStore()).report()).rejects.toThrow('no scan is stored');
});

test('the digest tells the change only against a period that the ledger holds', async () => {
  const store = await openStore();
  await store.ledger([...entries(0, 48, { state: 'idle' }), ...entries(24, 48, { usd: 1 })]);
  await store.scan(48, [lab]);
  const day = await loadDigestSummary(store.context, { from: hourAt(24), to: hourAt(48) });
  expect(day.headline).toBe('$72.00 estimated cost, $48.00 wasted, $1,460.00 a month to save in cash');
  expect(day.figures[0].value).toContain('up 50.0% on the period before');
  const longer = await loadDigestSummary(store.context, { from: hourAt(12), to: hourAt(48) });
  expect(JSON.stringify(longer)).not.toContain('period before');
});

test("a team's gaps are those that bear on it, and name no one else", async () => {
  const store = await openStore();
  const [own] = entries(0, 1);
  await store.ledger([...entries(0, 24), ...entries(0, 24, { scope: OTHER, team: 'search', namespace: 'secret' })]);
  const served = (namespace, kind, name) => ({ namespace, kind, name, label: `${namespace}/${name}` });
  const workloads = [served('secret', 'Deployment', 'api'), served(own.namespace, own.workloadKind, own.workload)];
  const gaps = [
    { scope: SCOPE, reason: `No counters for ${listSome(workloads.map(({ label }) => label))}.`, about: { workloads } },
    { scope: SCOPE, reason: 'Pods could not be read in full: Pod secret/api-1 is malformed' },
    { scope: SCOPE, reason: 'Its own pool is silent.', about: { pools: [own.pool] } },
    { scope: SCOPE, reason: 'Another pool is silent.', about: { pools: ['secret'] } },
    { scope: OTHER, reason: 'Dropped 3 samples.' },
    { scope: OTHER, reason: 'Pods were not listed.', about: { hidesOwners: true } },
    { scope: 'beta/us-east1/dark', reason: 'Nothing was read.' },
  ];
  await store.scan(24, [], { scopes: [SCOPE, OTHER], summary: { gaps } });
  expect((await store.report()).gaps).toEqual(gaps.map(({ scope, reason }) => ({ scope, reason })));
  const report = await store.report({}, { team: [own.team] });
  expect(report.gaps.map(({ reason }) => reason)).toEqual([
    `No counters for ${workloads[1].label}.`,
    "Pods could not be read in full: the whole fleet's report says more.",
    'Its own pool is silent.',
    'Pods were not listed.',
    'Nothing was read.',
  ]);
  expect(JSON.stringify(report)).not.toContain('secret');
});

import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { sum } from '../../shared/core/lists.ts';
import { formatTime } from '../../shared/core/time.ts';
import { checkSavings } from '../../shared/findings/savings/check.ts';
import { entries, finding, hourAt, openStore, resolved, SCOPE } from '../support/reports.ts';

const idle = finding();
const idleDay = entries(0, 24, { state: 'idle' });
const poolFinding = (fields = {}) =>
  finding({ rule: 'empty-node', subject: { kind: 'pool', name: 'gpu', namespace: '', workloadKind: '' }, ...fields });

/** Findings that were open after a day and resolved an hour later, checked a day after that. */
async function check(findings, rows, also = entries(0, 49)) {
  const store = await openStore();
  await store.ledger(rows, { also });
  await store.scan(24, findings);
  await store.scan(
    25,
    findings.map((each) => resolved(each, 24)),
  );
  await store.scan(49);
  return { store, savings: (await store.report()).savings };
}

describe('a saving is checked against the ledger', () => {
  test('a workload that went with its node saved what was promised', async () => {
    const { savings, store } = await check([idle], idleDay);
    expect(savings).toMatchObject([
      {
        status: 'saved',
        beforeUsdPerHour: 2,
        afterUsdPerHour: 0,
        savedUsdPerMonth: 1460,
        checkedHours: 24,
        savedUsd: 48,
      },
    ]);
    expect(await store.rows('SELECT status, saved_usd_per_month FROM savings')).toEqual([
      { status: 'saved', saved_usd_per_month: 1460 },
    ]);
  });

  test.each([
    ['left its node up', entries(24, 49, { state: 'empty' })],
    ['went back to work', entries(24, 49)],
    ['left its reservation unused', entries(24, 49, { scope: 'acme', pool: 'spare', state: 'reserved_unused' })],
  ])('one that %s freed capacity and saved no cash', async (_, after) => {
    const { savings } = await check([idle], [...idleDay, ...after]);
    expect(savings).toMatchObject([{ status: 'partly_saved', freedUsdPerMonth: 1460, savedUsdPerMonth: 0 }]);
  });

  test('one whose use is no longer known saved nothing', async () => {
    const unseen = entries(24, 49, { state: 'idle' }).map((entry) => ({ ...entry, state: 'unknown' }));
    const { savings } = await check([idle], [...idleDay, ...unseen]);
    expect(savings).toMatchObject([{ status: 'not_saved', freedUsdPerMonth: 0, savedUsdPerMonth: 0 }]);
  });

  test.each([
    ['workload', finding({ rule: 'spot-candidate' })],
    ['pool', poolFinding({ rule: 'no-sharing' })],
  ])('what a %s costs in its new pool is taken off', async (_, advice) => {
    const { savings } = await check([advice], [...entries(0, 24), ...entries(24, 49, { pool: 'new', usd: 1.5 })]);
    expect(savings).toMatchObject([{ status: 'partly_saved', afterUsdPerHour: 1.5, savedUsdPerMonth: 365 }]);
  });

  test('so is what later runs of a Job cost there', async () => {
    const advice = finding({ rule: 'spot-candidate', subject: { name: 'train', workloadKind: 'Job' } });
    const run = (workload) => ({ workloadKind: 'Job', workload });
    const { savings } = await check(
      [advice],
      [...entries(0, 24, run('train-x7k2q')), ...entries(24, 49, { ...run('train-b9d4z'), pool: 'new', usd: 1.5 })],
    );
    expect(savings).toMatchObject([{ status: 'partly_saved', afterUsdPerHour: 1.5, savedUsdPerMonth: 365 }]);
  });

  test('a check that says nothing new is not stored again', async () => {
    const { store } = await check([idle], idleDay);
    await store.scan(50, [resolved(poolFinding({ pools: ['other'] }), 49)]);
    expect(await store.rows('SELECT name, status FROM saving_checks ORDER BY checked_at')).toEqual([
      { name: idle.subject.name, status: 'checking' },
      { name: idle.subject.name, status: 'saved' },
      { name: 'gpu', status: 'checking' },
    ]);
  });

  test('stopping one run saves an amount once', async () => {
    const run = finding({ basis: 'one-off', usdPerHour: 2, usdPerMonth: 20, cashUsdPerMonth: 20 });
    expect((await check([run], idleDay)).savings).toMatchObject([
      { status: 'saved', savedUsdPerMonth: 0, savedUsd: 20 },
    ]);
  });

  test('one that was stopped overnight and idles again saved nothing', async () => {
    const { savings } = await check([idle], [...idleDay, ...entries(41, 49, { state: 'idle' })]);
    expect(savings).toMatchObject([{ status: 'not_saved', savedUsdPerMonth: 0 }]);
  });

  test('one that is back under the other rule on idleness has come back', async () => {
    const { store } = await check([idle], idleDay);
    await store.scan(60, [finding({ rule: 'recurring-idle', openedAt: formatTime(hourAt(60)) })]);
    expect((await store.report()).savings).toMatchObject([{ status: 'came_back', savedUsdPerMonth: 0 }]);
  });

  test('a neighbour that ended at the same time adds nothing', async () => {
    const { savings } = await check([idle], [...idleDay, ...entries(0, 24, { workload: 'train', usd: 50 })]);
    expect(savings).toMatchObject([{ savedUsdPerMonth: 1460 }]);
  });

  test('a Job of the same name that ended is not taken for it', async () => {
    const { savings } = await check(
      [idle],
      [...entries(0, 49, { state: 'idle' }), ...entries(0, 24, { workloadKind: 'Job' })],
    );
    expect(savings).toMatchObject([{ status: 'not_saved', freedUsdPerMonth: 0, savedUsdPerMonth: 0 }]);
  });

  test('two workloads that went, and one node, save one node', async () => {
    const rows = [
      ...idleDay,
      ...entries(0, 24, { state: 'idle', workload: 'other' }),
      ...entries(24, 49, { state: 'empty' }),
    ];
    const { savings } = await check([idle, finding({ subject: { name: 'other' } })], rows);
    expect(savings.map((saving) => saving.savedUsdPerMonth).sort()).toEqual([0, 1460]);
  });

  test('a node that went after its workload is credited once', async () => {
    const store = await openStore();
    await store.ledger([...idleDay, ...entries(24, 30, { state: 'empty' })], { also: entries(0, 60) });
    const empty = poolFinding({ since: formatTime(hourAt(24)) });
    await store.scan(24, [idle]);
    await store.scan(25, [resolved(idle, 24), empty]);
    await store.scan(30, [empty]);
    await store.scan(31, [resolved(empty, 30)]);
    await store.scan(60);
    const { savings, totals } = await store.report();
    expect(Object.fromEntries(savings.map((each) => [each.rule, each.savedUsdPerMonth]))).toEqual({
      'empty-node': 1460,
      'idle-accelerator': 0,
    });
    expect(totals.savedUsdPerMonth).toBe(1460);
  });

  test.each([
    ['shrunk', [], 1460],
    ['filled', entries(24, 49), 0],
  ])('a reservation that was %s', async (_, after, saved) => {
    const subject = { kind: 'reservation', name: 'spare', namespace: '', workloadKind: '' };
    const unused = finding({ rule: 'unused-reservation', scope: 'acme', subject, pools: [] });
    const before = entries(0, 24, { scope: 'acme', pool: 'spare', state: 'reserved_unused' });
    const { savings } = await check([unused], [...before, ...after], entries(0, 49, { scope: 'acme' }));
    expect(savings).toMatchObject([{ freedUsdPerMonth: 1460, savedUsdPerMonth: saved }]);
  });

  test('hours that were not read are no saving', async () => {
    const { savings, store } = await check([idle], idleDay, []);
    expect(savings).toMatchObject([{ status: 'checking', savedUsdPerMonth: null }]);
    await store.ledger([], { also: entries(24, 200), complete: false });
    await store.scan(200);
    expect((await store.report()).savings).toMatchObject([{ status: 'unknown', savedUsdPerMonth: null }]);
  });

  test('an unpriced finding is unknown, and one without money is not listed', async () => {
    const unpriced = finding({ usdPerMonth: null, cashUsdPerMonth: null });
    const { savings } = await check([unpriced, poolFinding({ usdPerMonth: 0, cashUsdPerMonth: 0 })], idleDay);
    expect(savings).toMatchObject([{ findingId: unpriced.id, status: 'unknown', savedUsdPerMonth: null }]);
  });

  test('a finding that opens again, however much later, came back', async () => {
    const { store } = await check([idle], idleDay);
    await store.scan(2000, [{ ...idle, status: 'opened' }]);
    const cameBack = { status: 'came_back', cameBackAt: formatTime(hourAt(2000)), savedUsdPerMonth: 0, savedUsd: 48 };
    expect((await store.report()).savings).toMatchObject([cameBack]);
    expect((await store.report({ to: hourAt(49) })).savings).toMatchObject([{ status: 'saved', cameBackAt: null }]);
  });
});

test('findings that resolve together are never credited more than their pool fell or than they promised', () => {
  const workload = fc.record({
    before: fc.integer({ min: 0, max: 9 }),
    after: fc.integer({ min: 0, max: 9 }),
    cash: fc.nat(9),
  });
  fc.assert(
    fc.property(fc.array(workload, { minLength: 1, maxLength: 6 }), (workloads) => {
      const place = {
        scope: SCOPE,
        project: 'acme',
        pool: 'gpu',
        model: 'l4',
        reserved: false,
        namespace: 'research',
        workloadKind: 'Deployment',
      };
      const costs = workloads.flatMap(({ before, after }, index) =>
        [before, ...Array(24).fill(after)].map((usd, hour) => ({
          ...place,
          workload: `w${index}`,
          hour: hourAt(hour),
          usd,
          unworkedUsd: usd,
        })),
      );
      const all = workloads.map(({ cash }, index) => ({
        detail: resolved(
          finding({ subject: { name: `w${index}` }, usdPerMonth: 7300, cashUsdPerMonth: 730 * cash }),
          1,
        ),
        resolvedAt: hourAt(1),
        cameBackAt: null,
      }));
      const checks = checkSavings(all, { costs, poolWorkloads: [], wholeHours: entries(0, 25) }, hourAt(25));
      const fall = Math.max(
        0,
        sum(workloads, ({ before, after }) => before - after),
      );
      expect(sum(checks, (each) => each.savedUsdPerMonth)).toBeLessThanOrEqual(730 * fall + 0.01);
      for (const each of checks) {
        expect(each.checkedHours).toBe(24);
        expect(each.savedUsdPerMonth).toBeLessThanOrEqual(each.promisedCashUsdPerMonth);
      }
    }),
    { seed: 7, numRuns: 200 },
  );
});

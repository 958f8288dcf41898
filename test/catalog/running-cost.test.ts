import { expect, test } from 'vitest';
import { runningCost, SERIES_PER_ACCELERATOR } from '../../shared/catalog/prices/running-cost.ts';
import { parseSettings } from '../../shared/rules/parse-settings.ts';

function costOf(accelerators: number, every: string, billedSeries = accelerators * SERIES_PER_ACCELERATOR.billed) {
  const clusters = Math.ceil(accelerators / 8000);
  const counts = {
    accelerators,
    projects: 1,
    clusters,
    shards: accelerators / 1000,
    billedSeries,
    storedSeries: accelerators * SERIES_PER_ACCELERATOR.stored,
  };
  return runningCost(counts, parseSettings(`scan: { every: ${every} }`, 'settings'));
}

test.each([
  [1000, '1h', 1.14],
  [100_000, '1h', 114.06],
  [100_000, '5m', 1318.56],
])(
  'reading 3 series for each of %i accelerators every %s, and once more a day, costs $%d a month',
  (accelerators, every, usd) => {
    expect(costOf(accelerators, every).usdPerMonth.monitoring).toBeCloseTo(usd);
  },
);

test('an hourly scan of 1,000 accelerators streams 5,250 samples, 2,000 entries, 500 rollups and 700 other rows', () => {
  expect(costOf(1000, '1h').usdPerMonth.ingest).toBeCloseTo((730 * 8450 * 0.01) / (200 * 1024));
});

test.each([
  ['monitoring', 113.6],
  ['ingest', 30.1],
  ['storage', 21.2],
  ['pubsub', 1.23],
])('%s for 100,000 accelerators is within 5%% of the $%d that the benchmark counts', (part, usd) => {
  expect(Math.abs(costOf(100_000, '1h').usdPerMonth[part] / usd - 1)).toBeLessThan(0.05);
});

test('series from Prometheus are stored but not billed', () => {
  const [billed, free] = [costOf(1000, '1h'), costOf(1000, '1h', 0)];
  expect(free.usdPerMonth).toEqual({ ...billed.usdPerMonth, monitoring: 0 });
  expect(billed.totalUsdPerMonth - free.totalUsdPerMonth).toBeCloseTo(1.14);
});

test.each([
  [1000, 4.29],
  [100_000, 198],
])(
  'for %i accelerators it is within 5%% of the $%d that the benchmark counts, apart from functions',
  (accelerators, usd) => {
    const { totalUsdPerMonth, usdPerMonth } = costOf(accelerators, '1h');
    expect(Math.abs((totalUsdPerMonth - usdPerMonth.functions) / usd - 1)).toBeLessThan(0.05);
  },
);

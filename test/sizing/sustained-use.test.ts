import { expect, test } from 'vitest';
import { DAY } from '../../schemas/time.ts';
import { AT } from '../support/samples.ts';
import { clusterOf, found } from '../support/sizing.ts';

const v100 = () => clusterOf('n1-standard-8', { both: { model: 'nvidia-tesla-v100' } });
const retried = { load: 85, gib: 12, kind: 'Job', from: AT - 2 * DAY, controller: { retries: 6 } };
const spot = (settings) => found('spot-candidate', v100().run('train', retried), settings, 2);
const spotRate = ({ evidence }) => evidence.newPrice.usdPerHour * evidence.plan.to.paidHoursPerHour;

test('Spot on N1 saves only what it takes off beyond the discount', async () => {
  const [finding] = await spot({ rules: { 'spot-candidate': { minSaving: 1 } } });
  const billed = 0.7 * finding.prices[0].usdPerHour;
  expect(finding.cashUsdPerMonth).toBeCloseTo((billed - spotRate(finding)) * 48, 1);
  expect(finding.usdPerMonth).toBe(finding.cashUsdPerMonth);
  expect(finding.evidence.savingPercent).toBe(Math.round(100 * (1 - spotRate(finding) / billed)));
  expect(finding.fix.cautions.join()).toMatch(/after the sustained-use discount/);
});

test('Spot is not advised where it costs what the discounted nodes do', async () => {
  const priced = (usdPerHour) => ({ machineType: 'n1-standard-8', consumption: 'spot', usdPerHour });
  // The list price is $2.86 an hour, and $2.00 after the discount.
  expect(await spot({ prices: { own: [priced(1.9)] } })).toEqual([]);
  const own = [priced(1.9), { machineType: 'n1-standard-8', usdPerHour: 2.86 }];
  const [finding] = await spot({ prices: { own } });
  expect(finding.cashUsdPerMonth).toBeCloseTo((2.86 - spotRate(finding)) * 48, 1);
});

test('an idle N1 node is worth what the ledger has for it, all of it cash', async () => {
  const [finding] = await found('idle-accelerator', v100().run('parked', { load: 0 }), {}, 1);
  expect(finding.usdPerMonth).toBeCloseTo(finding.prices[0].usdPerHour * 730, 1);
  expect(finding.cashUsdPerMonth).toBe(finding.usdPerMonth);
});

import { expect, test } from 'vitest';
import { defaultSettings } from '../../shared/core/settings.ts';
import { foldFindings } from '../../shared/findings/fold.ts';
import { settle } from '../../shared/findings/settle.ts';
import { RANK } from '../../shared/rules/rule.ts';

const draft = (id, rank, claims) => ({
  id,
  rank,
  rule: id,
  scope: '',
  subject: { name: id },
  severity: 'warning',
  related: [],
  since: null,
  fix: { summary: `fix ${id}`, commands: [] },
  claims: Object.entries(claims).map(([key, usd]) => ({ key, usd, cash: usd, assumed: false })),
});
const settled = (...drafts) => settle(drafts, 0, defaultSettings().thresholds);

test('the cause takes what both claim, and the other keeps the rest', () => {
  expect(settled(draft('effect', RANK.waste, { a: 100, b: 30 }), draft('cause', RANK.cause, { a: 100 }))).toMatchObject(
    [
      { id: 'cause', usdPerMonth: 100, related: ['effect'] },
      { id: 'effect', usdPerMonth: 30, cashUsdPerMonth: 30, related: ['cause'] },
    ],
  );
});

test('of two pieces of advice the better carries the money, and lists the other', () => {
  expect(
    settled(draft('spot', RANK.advice, { a: 40, c: 10 }), draft('share', RANK.advice, { a: 80, b: 80 })),
  ).toMatchObject([
    { id: 'share', usdPerMonth: 160, alternatives: [{ id: 'spot', usdPerMonth: 50, summary: 'fix spot' }] },
    { id: 'spot', usdPerMonth: 0, severity: 'info' },
  ]);
});

test('an unpriced finding is null and comes between those with money and those without', () => {
  const findings = settled(
    draft('none', RANK.waste, {}),
    draft('unpriced', RANK.waste, { a: null }),
    draft('dear', RANK.waste, { b: 10_000 }),
  );
  expect(findings.map(({ usdPerMonth, severity }) => [usdPerMonth, severity])).toEqual([
    [10_000, 'critical'],
    [null, 'warning'],
    [0, 'warning'],
  ]);
});

test('a subject follows one piece of advice, and the other is folded under it unless that is snoozed or left out', () => {
  const on = (...parts) => ({ ...draft(...parts), subject: { name: 'chat' } });
  const [lead, other] = settled(on('spot-candidate', RANK.advice, { a: 40 }), on('smaller', RANK.advice, { b: 80 }));
  expect(lead).toMatchObject({ id: 'smaller', usdPerMonth: 80, category: 'waste' });
  expect(other).toMatchObject({ usdPerMonth: 0, alternativeTo: 'smaller', category: 'buying' });
  expect(foldFindings([lead, other])).toEqual([{ lead, folded: [other] }]);
  const [, underused] = settled(on('smaller', RANK.advice, { b: 80 }), on('underused-gpu', RANK.advice, {}));
  expect(underused.alternativeTo).toBe('smaller');
  expect(foldFindings([other])).toEqual([{ lead: other, folded: [] }]);
  expect(foldFindings([{ ...lead, snooze: {} }, other])).toHaveLength(2);
});

test("of a subject's own advice the best carries the money, even if that is a way to buy", () => {
  const on = (...parts) => ({ ...draft(...parts), subject: { name: 'chat' } });
  expect(settled(on('smaller', RANK.advice, { a: 80 }), on('spot-candidate', RANK.advice, { a: 500 }))).toMatchObject([
    { id: 'spot-candidate', usdPerMonth: 500, alternatives: [{ id: 'smaller', usdPerMonth: 80 }] },
    { id: 'smaller', usdPerMonth: 0, alternativeTo: 'spot-candidate' },
  ]);
});

test("buying advice that is worth more changes nothing about another subject's waste, unless that is worth nothing", () => {
  const spot = draft('spot-candidate', RANK.advice, { a: 500 });
  const smaller = draft('smaller', RANK.advice, { a: 80 });
  const [lead, other] = settled(spot, smaller);
  expect({ ...lead, alternatives: [] }).toEqual(settled(smaller)[0]);
  expect(lead).toMatchObject({ severity: 'warning', alternatives: [{ id: 'spot-candidate', usdPerMonth: 500 }] });
  expect(other).toMatchObject({ usdPerMonth: 0, alternativeTo: 'smaller' });
  expect(settled(spot, draft('smaller', RANK.advice, { a: 0 }))[0]).toMatchObject({ id: spot.id, usdPerMonth: 500 });
});

test("a pool's commitment gives way to advice that needs fewer of its nodes, although it is worth more", () => {
  const commitment = {
    ...draft('commit', RANK.advice, { a: 90, b: 90 }),
    rule: 'consumption-option',
    basis: 'steady',
    subject: { kind: 'pool', name: 'gpu' },
  };
  expect(settled(commitment, draft('fewer', RANK.advice, { a: 100 }))).toMatchObject([
    { id: 'fewer', usdPerMonth: 100 },
    { id: 'commit', usdPerMonth: 0, alternativeTo: 'fewer' },
  ]);
});

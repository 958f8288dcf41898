import { describe, expect, test } from 'vitest';
import { decodeProfile } from '../../shared/ledger/profile.ts';
import { byHolder, hoursBy, ledgerOf } from '../support/ledger.ts';
import { hoursAgo, nodeSample, podSample, series, worldOf } from '../support/samples.ts';

const app = podSample('app', 'n0');
const held = (...signals) => ledgerOf(worldOf({ node: [nodeSample('n0')], pod: [app], series: signals }));
const reading = (signal, value, own = {}) => series('n0', app, value, { signal, ...own });

describe('an energy counter', () => {
  const [from, to] = [hoursAgo(2.5), hoursAgo(1)];
  const stops = (time) => 1000 * (time > from && time < to ? from + 30 : time);

  test.each([
    [0, 'idle'],
    [95, 'busy'],
  ])('that stands still makes a reading of %d unknown, for that time only', (value, state) => {
    expect(hoursBy(held(reading('duty', value), reading('energy', stops)), byHolder)).toEqual({
      [`app ${state}`]: 2.517,
      'app unknown': 1.483,
    });
  });

  test('that stands still leaves the node and its holder billed without any list', () => {
    const world = worldOf({ node: undefined, pod: undefined, series: [reading('duty', 0), reading('energy', 5e10)] });
    expect(hoursBy(ledgerOf(world), byHolder)['app-n0 unknown']).toBeCloseTo(4, 1);
  });

  test('that moves leaves a GPU with steady power idle, though scrapes repeat it', () => {
    const stepwise = reading('energy', (time) => Math.floor(time / 300) * 5e6, { period: 30 });
    expect(hoursBy(held(reading('duty', 0), reading('power', 17), stepwise))).toEqual({ idle: 4 });
  });

  test.each([
    ["GKE's own metrics", { source: 'node' }],
    ['another exporter', { exporter: '10.0.0.2:9400' }],
  ])('that stands still does not silence %s', (_, own) => {
    expect(hoursBy(held(reading('duty', 0), reading('energy', 5e10), reading('duty', 80, own)))).toEqual({ busy: 4 });
  });

  test.each([
    ['is 0 beside work', 0, 90],
    ['stands still while the load moves', 5e10, (time) => 60 + ((time / 300) % 7)],
  ])('that %s is itself broken', (_, energy, load) => {
    expect(hoursBy(held(reading('duty', load), reading('energy', energy)))).toEqual({ busy: 4 });
  });
});

describe('power, where there is no energy counter,', () => {
  const flickers = (time) => 21.2 + ((time / 60) % 5) / 10;
  const stillFor = (hours) => (time) => (time > hoursAgo(hours) ? 28.417 : flickers(time));
  const rising = reading('energy', (time) => time * 6e4);

  test.each([
    [0, 'idle'],
    [95, 'busy'],
  ])('that stands still makes a reading of %d unknown, for that time only', (value, state) => {
    const hours = hoursBy(held(reading('duty', value), reading('power', stillFor(2.5))), byHolder);
    expect(hours).toEqual({ [`app ${state}`]: 1.517, 'app unknown': 2.483 });
  });

  test('that never moves in a short read leaves that time for a later read to class', () => {
    const short = { from: hoursAgo(0.25) };
    expect(hoursBy(held(reading('duty', 0, short), reading('power', 28.417, short))).idle).toBe(0.017);
  });

  test.each([
    ['flickers', [reading('power', flickers)]],
    ['rests for 20 minutes', [reading('power', stillFor(1 / 3))]],
    ['is rounded to whole watts', [reading('power', 21)]],
    ['is sampled too seldom to tell', [reading('power', 21.2, { period: 3600 })]],
    ['is still while memory moves', [reading('power', 21.2), reading('memory_used', flickers)]],
    ['is still beside a counter that rises', [reading('power', 21.2), rising]],
    ["is still beside GKE's duty cycle", [reading('power', 21.2), reading('duty', 0, { source: 'node' })]],
  ])('that %s leaves a GPU idle', (_, signals) => {
    const hours = hoursBy(held(reading('duty', 0), ...signals));
    expect(hours.idle).toBeCloseTo(4, 1);
  });
});

describe('an exporter with no energy counter that has not noticed a running Pod', () => {
  const other = podSample('other', 'n1');
  const hoursOf = (signals, { pod = app, named = other, pool = 'gpu' } = {}) => {
    const node = [nodeSample('n0'), nodeSample('n1', { pool })];
    const world = worldOf({ node, pod: [pod, other], series: [...signals, series('n1', named, 90)] });
    return hoursBy(ledgerOf(world), byHolder);
  };
  const unnamed = (signal, value) => series('n0', null, value, { signal });
  const flat = [unnamed('duty', 0), unnamed('power', 17)];

  test('is frozen if none of its readings moves', () => {
    expect(hoursOf(flat)).toEqual({ 'app unknown': 4, 'other busy': 4 });
  });

  test.each([
    ['its power moves', [unnamed('duty', 0), unnamed('power', (time) => 17 + (time % 7) / 10)], {}],
    ['no exporter names Pods', flat, { named: null }],
    ['only those of another pool do', flat, { pool: 'other' }],
    ['the Pod has not started', flat, { pod: { ...app, phase: 'Pending' } }],
    ["GKE's own metrics agree", [...flat, series('n0', null, 0, { source: 'node' })], {}],
  ])('is believed if %s', (_, signals, world) => {
    expect(hoursOf(signals, world)).toEqual({ 'app idle': 4, 'other busy': 4 });
  });
});

describe('of two signals', () => {
  test('a full encoder outweighs a low duty cycle, in the profile that sizing reads too', () => {
    const { entries } = held(reading('duty', 3), reading('other', 95));
    expect(entries).toMatchObject(Array(4).fill({ state: 'busy', mean: 95 }));
    expect(decodeProfile(entries[0].profile).peaks).toEqual(Array(12).fill(95));
  });

  test('each counts when it shows more', () => {
    const half = (first) => (time) => (time % 3600 < 1800 === first ? 40 : 2);
    expect(held(reading('duty', half(true)), reading('other', half(false))).entries[0].mean).toBe(40);
  });

  test('the lower one changes nothing', () => {
    expect(held(reading('duty', 20), reading('other', 8)).entries[0]).toMatchObject({ state: 'underused', mean: 20 });
  });
});

test.each([
  [0.002, 'idle'],
  [0, 'unknown'],
  [5, 'underused'],
])('a GPU that reports only an engine activity of %d percent is %s', (value, state) => {
  expect(hoursBy(held(reading('engine', value)))).toEqual({ [state]: 4 });
});

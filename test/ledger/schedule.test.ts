import { expect, it } from 'vitest';
import { DAY, HOUR, MINUTE } from '../../schemas/time.ts';
import { defaultSettings } from '../../shared/core/settings.ts';
import { hoursIn } from '../../shared/core/time.ts';
import { GRADE, planCollections } from '../../shared/ledger/schedule.ts';

const START = 20_500 * DAY;
const WATCHED = START + 9 * HOUR;

/** How long after its end each scan wrote one hour, over two days of scans. `unknown` gives the unknown time of each hour. */
function scanTwoDays(every, unknown, settings = defaultSettings()) {
  const stored = new Map();
  const ages = [];
  let metricReads = 0;
  for (let at = START; at < START + 2 * DAY; at += every) {
    const scan = { id: `${at}`, at, from: at - DAY, until: at, startedAt: at };
    const targets = { clusters: [{ scope: 'p/l/c', access: {}, shards: 1 }], projects: [] };
    const ledger = { hours: [...stored.values()], extents: [], renamings: [] };
    const reads = planCollections(scan, targets, ledger, false, settings);
    if (at >= START + DAY) metricReads += reads.filter(({ collector }) => collector === 'metrics').length;
    for (const hour of reads.filter(({ collector }) => collector === 'metrics').flatMap(hoursIn)) {
      const coveredUntil = Math.min(at, hour + HOUR);
      const standing = { complete: true, grade: GRADE.everything, awaits: null, generation: 1 };
      stored.set(hour, {
        scope: 'p/l/c',
        hour,
        coveredUntil,
        scanAt: at,
        hours: 8,
        unknownHours: unknown(hour),
        ...standing,
      });
      if (hour === WATCHED && at >= hour + HOUR) ages.push((at - hour - HOUR) / HOUR);
    }
  }
  return { ages, metricReads };
}

it.each([
  [HOUR, 0, [0, 1]],
  [HOUR, 1, [0, 1, 7]],
  [15 * MINUTE, 1, [0, 0.25, 1, 7]],
])('with scans every %i s, reads an hour in which %i GPUs fell silent at the ages %j', (every, silent, ages) => {
  expect(scanTwoDays(every, (hour) => (hour === WATCHED ? silent : 0)).ages).toEqual(ages);
});

it('reads the hours of a GPU that is always silent once more, a day at a time', () => {
  expect(scanTwoDays(HOUR, () => 1)).toEqual({ ages: [0, 1, 21], metricReads: 25 });
  expect(scanTwoDays(15 * MINUTE, () => 1).ages).toEqual([0, 0.25, 21]);
});

it('does not keep an hour waiting that lacks more than the others, or that would pass out of reach', () => {
  expect(scanTwoDays(HOUR, (hour) => (hour === WATCHED ? 2 : 1)).ages.slice(0, 3)).toEqual([0, 1, 7]);
  const short = defaultSettings();
  expect(scanTwoDays(HOUR, () => 1, { ...short, scan: { ...short.scan, backfill: DAY } }).ages).toEqual([0, 1, 7]);
});

it.each([
  ['on time', {}, { from: START - HOUR, to: START - 30 * MINUTE }],
  ['of the past', { scanStartedAt: START }, { from: START - HOUR, to: START + 30 * MINUTE }],
  ['that could not list Pods', { complete: false }, undefined],
  ['of saved files', { awaits: 'live_read' }, undefined],
])('tells the collector of metrics when Pods were listed, after a scan %s', (_, earlier, listed) => {
  const settings = defaultSettings();
  const scan = { id: 'now', at: START, from: START - 2 * HOUR, until: START, startedAt: START };
  const [hour, scanAt] = [START - 2 * HOUR, START - HOUR];
  const standing = { complete: true, grade: GRADE.everything, awaits: null, generation: 1, hours: 8, unknownHours: 0 };
  const stored = { scope: 'p/l/c', hour, coveredUntil: scanAt, scanAt, scanStartedAt: scanAt, ...standing, ...earlier };
  const targets = { clusters: [{ scope: 'p/l/c', access: {}, shards: 1 }], projects: [] };
  const reads = planCollections(scan, targets, { hours: [stored], extents: [], renamings: [] }, false, settings);
  expect(reads.find(({ collector }) => collector === 'metrics').listed).toEqual(listed);
});

import { describe, expect, test } from 'vitest';
import { HOUR } from '../../schemas/time.ts';
import { findingsOf, pipelineOf } from '../support/pipeline.ts';
import { AT, series } from '../support/samples.ts';

describe('with series alone, an idle workload whose series stop', () => {
  const idle = series('n0', 'api-7d9f8b6c5-x2k2p', 0, { to: AT });
  const freed = series('n0', null, 0, { from: AT });
  const other = series('n1', 'web-7d9f8b6c5-x2k2p', 90);

  /** What becomes of its finding at each of some hours after that. */
  async function fates(after, hours) {
    const world = { series: [idle] };
    const pipeline = await pipelineOf(world);
    expect(findingsOf(await pipeline.scan(), 'idle-accelerator')).toHaveLength(1);
    world.series = after;
    const seen = [];
    for (const hour of hours) {
      const report = await pipeline.scan({ at: AT + hour * HOUR });
      seen.push(report.resolved[0]?.resolution ?? findingsOf(report, 'idle-accelerator')[0].unconfirmed);
    }
    return seen;
  }
  const inDoubt = expect.stringMatching(/series have stopped/);

  test('is fixed once its GPU reports without it', async () => {
    expect(await fates([idle, freed], [0.5])).toEqual(['fixed']);
  });

  test('has ended, and is no saving, an hour after its node fell silent too', async () => {
    expect(await fates([idle, other], [0.5, 1])).toEqual([inDoubt, 'ended']);
  });

  test('is given a day if nothing reports', async () => {
    expect(await fates([idle], [23, 24])).toEqual([inDoubt, 'ended']);
  });

  test('stays open while the series cannot be read', async () => {
    expect(await fates(undefined, [30])).toEqual([expect.stringMatching(/not read in full/)]);
  });
});

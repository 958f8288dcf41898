import assert from 'node:assert/strict';
import { mkdir, readdir, readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Report } from '../schemas/report.ts';
import { type CommandRun, releaseBuild, runCommand, THIS_BUILD } from './builds.ts';
import { type Figure, inNewProcess, median, type Options, timePair } from './measure.ts';
import { type Saved, saveClusters, saveReplies, saveSamples } from './saved-files.ts';

interface Export extends Saved {
  path: string;
}

async function exported({ folder }: Options, save: typeof saveReplies, size: number): Promise<Export> {
  const path = join(folder, `${save.name}-${size}`);
  await rm(path, { recursive: true, force: true });
  await mkdir(path);
  return { path, ...(await save(path, size)) };
}

/** Scans into a new database, and checks the report against what was saved. */
async function scan(
  build: string,
  { path, gpuHours, meanUtilization }: Export,
  { folder }: Options,
): Promise<CommandRun> {
  const database = `${path}.duckdb`;
  await rm(database, { force: true });
  const run = await runCommand(build, ['scan', path, '--db', database, '--format', 'json'], folder);
  const report: Report = JSON.parse(run.stdout);
  // The window starts at the first sample, which may be half a minute into its period.
  assert.ok(Math.abs(report.ledger.total.hours / gpuHours - 1) < 0.002, 'hours');
  assert.ok(Math.abs((report.meanUtilization ?? 0) - meanUtilization) < 0.01, 'mean utilisation');
  return run;
}

export async function countSamples(folder: string): Promise<number> {
  let samples = 0;
  for (const name of await readdir(folder)) {
    for (const { values } of JSON.parse(await readFile(join(folder, name), 'utf8')).data.result)
      samples += values.length;
  }
  return samples;
}

async function againstParsing(options: Options): Promise<Figure[]> {
  const gpus = options.quick ? 16 : 4000;
  const replies = await exported(options, saveReplies, gpus);
  const [parsing, scanning] = await timePair(
    options.quick ? 1 : 3,
    async () => assert.equal(await inNewProcess(import.meta.url, countSamples, replies.path), replies.samples),
    () => scan(THIS_BUILD, replies, options),
  );
  return [
    { what: `reading and parsing a day of ${gpus} GPUs' utilisation`, value: parsing, unit: 's' },
    { what: 'a whole scan', value: scanning, unit: 's' },
    { what: 'ratio', value: scanning / parsing, unit: 'x', atMost: 3.5 },
  ];
}

async function againstRelease(what: string, rounds: number, files: Export, options: Options): Promise<Figure[]> {
  const builds = options.quick ? [THIS_BUILD] : [THIS_BUILD, await releaseBuild(options)];
  const times = builds.map((): number[] => []);
  for (let round = 0; round < (options.quick ? 1 : rounds); round++) {
    for (const [index, build] of builds.entries()) times[index]?.push((await scan(build, files, options)).cpuSeconds);
  }
  const [now = 0, before = now] = times.map(median);
  return [
    { what: `${what}, last release`, value: before, unit: 'CPU s' },
    { what: `${what}, now`, value: now, unit: 'CPU s' },
    { what: 'faster', value: before / now, unit: 'x', atLeast: 3 },
  ];
}

export async function files(options: Options): Promise<Figure[]> {
  const [rows, clusters] = options.quick ? [8000, 3] : [1_000_000, 300];
  return [
    ...(await againstParsing(options)),
    ...(await againstRelease(`a samples CSV of ${rows} rows`, 9, await exported(options, saveSamples, rows), options)),
    ...(await againstRelease(`${clusters} clusters`, 3, await exported(options, saveClusters, clusters), options)),
  ];
}

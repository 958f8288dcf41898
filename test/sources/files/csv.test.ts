import { describe, expect, test } from 'vitest';
import { MEMORY, NumberReader } from '../../../shared/core/numbers.ts';
import { TimeReader } from '../../../shared/sources/files/times.ts';
import { readSaved } from '../../support/files.ts';
import { NOON } from '../../support/raw-objects.ts';

const HEADER = 'timestamp,device,utilization,memory_used';
const [ONE, TWO] = ['2026-12-01T12:00:00Z,a,12.5,2048', '2026-12-01T12:01:00Z,a,40,1024'];
const lines = (...rows) => `${rows.join('\n')}\n`;

test.each([
  ['the clean file', lines(HEADER, ONE, TWO)],
  [
    'semicolons, decimal commas and thousands points',
    lines('sep=;', HEADER.replaceAll(',', ';'), '01.12.2026 12:00;a;12,5;2.048', '01.12.2026 12:01;a;40;1 024'),
  ],
  ['a title that looks like a metric', lines('Report 2026', HEADER, ONE, TWO)],
  ['a title that looks like an error', lines('400 GPU servers', HEADER, ONE, TWO)],
  ['tabs', lines(HEADER, ONE, TWO).replaceAll(',', '\t')],
  ['titles', lines('Exported: today', '"GPU use, December', '', HEADER, ONE, TWO)],
  ['empty rows, a repeated header and totals', lines(HEADER, '', ONE, ',,,', '  ', HEADER, TWO, 'Total,,52.5,3072')],
  ['units in cells', lines(HEADER, '2026-12-01 12:00,a,12.5 %,2 GiB', '2026-12-01 12:01,a,40%,"1,024 MiB"')],
  [
    'other names, order and units',
    lines('Memory Used (GiB),GPU Utilisation,Note,Time,DEVICE', `2,12.5,x,${NOON},a`, `1,40,,${NOON + 60},a`),
  ],
  ['a row of units', lines(HEADER, 'UTC,,%,GiB', `${NOON}000,a,12.5,2`, `${NOON + 60}000,a,40,1`)],
  [
    'an nvidia-smi log',
    lines(
      'timestamp, uuid, utilization.gpu [%], memory.used [MiB]',
      '2026/12/01 12:00:00.000, a, 12.5 %, 2048 MiB',
      '2026/12/01 12:01:00.000, a, 40 %, 1024 MiB',
    ),
  ],
])('%s gives the two samples', async (_, file) => {
  const { first, gaps, at } = await readSaved({ file });
  expect({ at, gaps }).toEqual({ at: NOON + 60, gaps: [] });
  const memory = { memoryLow: 2 ** 30, memoryPeak: 2 ** 31 };
  expect(first.metric).toMatchObject([
    { source: 'csv', signal: 'duty', device: 'a', hour: NOON, total: 52.5, seconds: 120, ...memory },
  ]);
});

test("memory shares the row of its own Pod's utilisation, and keeps a row where it has other minutes", async () => {
  const rows = [`${NOON},a,10,1,8,x`, `${NOON},a,20,2,8,y`, `${NOON},b,30,3,,x`, `${NOON + 60},b,40,,,x`];
  const { first } = await readSaved({
    file: lines('timestamp,device,utilization,memory_used,memory_total,pod', ...rows),
  });
  const MIB = 2 ** 20;
  expect(first.metric).toMatchObject([
    { signal: 'memory_used', device: 'b', peak: 3 * MIB },
    { signal: 'duty', device: 'a', pod: 'x', memoryPeak: MIB, memoryTotal: 8 * MIB },
    { signal: 'duty', device: 'a', pod: 'y', memoryPeak: 2 * MIB, memoryTotal: 8 * MIB },
    { signal: 'duty', device: 'b', memoryPeak: null, memoryTotal: null },
  ]);
});

test.each([
  [lines('timestamp,device,load', `${NOON},a,1`), /line 1: the header has no utilization column/],
  [lines(HEADER, '', ONE, `${NOON},a,busy,1`), /line 4: utilization: "busy" is not a number/],
  [lines(HEADER, `${NOON},"a\nb",1,1`, `${NOON},,1,1`), /line 4: device: the cell is empty/],
  [lines(HEADER, `${NOON},a,1,5 W`), /line 2: memory_used: "5 W" has a unit that does not fit/],
  [lines(HEADER, `${NOON},a,12,5,2048`), /line 2: it has 5 fields and the header has 4/],
  [lines(HEADER, ONE, '2026-12-01T12:01:00Z,a,4', TWO), /line 3: the row is cut short/],
  [lines('node,start,end', 'n0,2026-12-01'), /line 2: the row is cut short/],
  [lines('2026/12/01 12:00:00.000, 0, NVIDIA L4, 40 %'), /line 1: this log has no header. Add a first line/],
  [lines('', `a;${NOON};12,5`), /line 2: this log has no header/],
  [lines(HEADER, '03/11/2026 09:00,a,1,1', '03/12/2026 09:00,a,1,1'), /the order of the rows does not say which/],
  [lines(HEADER, ONE, `${NOON},"a,1,1`), /line 3: the file is cut short, or a quote/],
  [
    lines(HEADER, '01/12/2026 12:00,a,1,1'),
    /line 2: timestamp: "01\/12\/2026 12:00" can be read with the day or the month first/,
  ],
  [lines(HEADER, '13/12/2026,a,1,1', '12/14/2026,a,1,1'), /line 3: .*mixes day-first and month-first/],
  [lines(HEADER, '2026-12-01 12:00 CST,a,1,1'), /names its zone/],
  [lines('timestamp (PST),device,utilization', '2026-12-01 12:00,a,1'), /line 1: timestamp: "pst" may be a time zone/],
  [lines(HEADER, '1.79613E+09,a,1,1'), /a spreadsheet has rounded/],
  [
    lines(HEADER, `${NOON},a,1,2.048`).replaceAll(',', ';'),
    /line 2: memory_used: "2.048" can be read with a decimal mark or/,
  ],
  [
    lines('timestamp, utilization.gpu [%]', '2026/12/01 12:00:00.001, 0 %', '2026/12/01 12:00:00.004, 90 %'),
    /several GPUs/,
  ],
  [lines('node,start,end,cause', 'n0,2026-12-02,2026-12-01,x'), /line 2: an outage of n0 ends before it starts/],
])('bad CSV %# is refused with its cause', (file, message) => expect(readSaved({ file })).rejects.toThrow(message));

test('a later date settles the order of the earlier ones', async () => {
  const file = lines('Node;Start;End;Cause', 'n0;01/12/2026 12:00;02/12/2026 12:00;GPU', 'n1;13/12/2026 12:00;;GPU');
  const { first } = await readSaved({ file }, { now: NOON + 13 * 86_400 });
  expect(first.event.map(({ happenedAt, endedAt }) => [happenedAt, endedAt])).toEqual([
    [NOON, NOON + 86_400],
    [NOON + 12 * 86_400, null],
  ]);
});

describe('the order of rows settles dates', () => {
  const days = ['10/01', '11/01', '12/01', '01/02'].flatMap((day) => [`${day}/2026 09:00`, `${day}/2026 10:00`]);
  test.each([
    [['03-11-2026 23:59', '03-12-2026 00:00'], '2026-03-12T00:00Z'],
    [['11/03/2026 23:59', '12/03/2026 00:00'], '2026-03-12T00:00Z'],
    [['03/12/26 12:00 AM', '03/11/26 11:00 PM'], '2026-03-12T00:00Z'],
    [['03/03/2026 12:00', '03/03/2026 18:00', '04/03/2026 00:00'], '2026-03-04T00:00Z'],
    [days.map((day) => day.replace(/^(..)\/(..)/, '$2/$1')), '2026-02-01T10:00Z'],
    [days, '2026-02-01T10:00Z'],
  ])('%j', async (times, last) => {
    const { at } = await readSaved({ file: lines(HEADER, ...times.map((time) => `${time},a,5,1`)) });
    expect(at).toBe(Date.parse(last) / 1000);
  });
});

describe('an nvidia-smi log', () => {
  const header = 'timestamp, utilization.gpu [%], memory.used [MiB], uuid';
  const row = (minute) => `2026/12/01 11:0${minute}:00.000, 40 %, 9000 MiB, GPU-ab12-cd`;
  const lost = 'Unable to determine the device handle for GPU1: 0000:00:05.0: Unknown Error';
  const duty = ({ first }) => first.metric.filter(({ signal }) => signal === 'duty');

  test('counts its error lines, wherever they are', async () => {
    const gone = '2026/12/01 11:00:00.000, [GPU is lost], [GPU is lost], [GPU is lost]';
    const failed = 'Failed to initialize NVML: Driver/library version mismatch, reboot';
    const read = await readSaved({
      file: lines('nvidia-smi log', lost, header, row(0), lost, gone, header, row(1), failed, '^C'),
    });
    expect(duty(read)).toMatchObject([{ samples: 2, total: 80 }]);
    expect(read.gaps).toEqual([expect.stringMatching(/passed over 5 error lines, the first at line 2: "Unable/)]);
  });

  test('gives the whole rows wherever the last one was cut, also if it was then started again', async () => {
    for (let length = 1; length < row(2).length; length++) {
      const cut = lines(header, row(0), row(1)) + row(2).slice(0, length);
      for (const [file, samples] of [
        [cut, 2],
        [cut + lines(header, row(3)), 3],
      ]) {
        const read = await readSaved({ file });
        expect(duty(read), file).toMatchObject([{ samples, low: 40, device: 'GPU-ab12-cd' }]);
        expect(read.gaps, file).toEqual([expect.stringContaining('passed over 1 half-written row, at line 4')]);
      }
    }
  });

  test('keeps a whole last row that has no line end', async () => {
    const read = await readSaved({ file: lines(header, row(0)) + row(1) });
    expect([duty(read), read.gaps]).toMatchObject([[{ samples: 2 }], []]);
  });
});

test('rows keep their lines and cells when the first quote comes late in a large file', async () => {
  const rows = Array.from({ length: 12_000 }, (_, index) => `${NOON - index},${'a'.repeat(90)},10,`);
  const file = lines(HEADER, ...rows, `${NOON},"b,c",20,`);
  const { first } = await readSaved({ file });
  expect(first.metric.at(-1)).toMatchObject({ device: 'b,c', total: 20 });
  expect(first.metric.reduce((all, { samples }) => all + samples, 0)).toBe(12_001);
  await expect(readSaved({ file: `${file}${NOON},d,x,\n` })).rejects.toThrow('line 12003: utilization');
});

test('cells without a number are dropped and counted, never idle', async () => {
  const rows = ['', '[N/A]', '#DIV/0!', '-1', '250', '60'].map((cell, index) => `${NOON + index * 60},a,${cell},`);
  const { first, gaps } = await readSaved({ file: lines(HEADER, ...rows) });
  expect(first.metric).toMatchObject([{ samples: 1, low: 60 }]);
  expect(gaps).toEqual([expect.stringContaining('Dropped 5 samples')]);
});

test('utilisation that may be a fraction is doubted', async () => {
  expect((await readSaved({ file: lines(HEADER, `${NOON},a,0.93,`) })).gaps).toEqual([
    expect.stringContaining('multiply it by 100'),
  ]);
});

test('GPU 0 of two nodes is two devices', async () => {
  const { first } = await readSaved({
    file: lines('timestamp,device,utilization,node', `${NOON},0,5,a`, `${NOON},0,5,b`),
  });
  expect(first.metric.map(({ device }) => device)).toEqual(['a/0', 'b/0']);
});

test('GPU 0 of two logs that name no node is doubted', async () => {
  const log = (use) => lines('timestamp, index, utilization.gpu [%]', `${NOON}, 0, ${use}`);
  expect((await readSaved({ a: log(5), b: log(90) })).gaps).toEqual([
    expect.stringMatching(/a, .*b: .*taken for one machine/),
  ]);
});

describe('spellings', () => {
  test.each([
    '2026-12-01 13:00:00+01',
    '2026-12-01T17:30:00.000+0530',
    '2026/12/1 12:00',
    '1 Dec 2026 12:00:00 GMT',
    'Tue, 01 Dec 2026 04:00:00 -0800',
    'December 1st, 2026 at 12:00 PM',
    '01-Dec-26 12:00',
    'Tue Dec  1 12:00:00 UTC 2026',
    '2026-12-01 12:00:00 +0000 UTC',
    '2026-12-01 12:00 AM GMT-12',
    '20261201T120000Z',
    '46357.5',
    `${NOON}000000000`,
  ])('%s is noon', (cell) => expect(new TimeReader().read(cell, true)).toBe(NOON));

  test.each(['2026-02-30', '2026-12-01 25:00', 'yesterday', '12:00', '60', '1970-01-01'])('%s is no time', (cell) => {
    expect(() => new TimeReader().read(cell, true)).toThrow(cell);
  });

  test.each(['1234.5', '1,234.5', '1.234,5', '1\u202f234,5', "1'234.5", '1.2345E+03', '+1234.50', '\uff11234.5'])(
    '%s is 1234.5',
    (cell) => {
      expect(new NumberReader(';').read(cell, MEMORY, 'b', true)).toBe(1234.5);
    },
  );
});

import { expect, test } from 'vitest';
import { HOUR } from '../../schemas/time.ts';
import { decodeReservation } from '../../shared/sources/decode/reservation.ts';
import { A100_MONTH, capacityWorld, reservationSample, tpuReservation } from '../support/capacity.ts';
import { argumentsOf, objectionsTo } from '../support/gcloud.ts';
import { findingsOf, pipelineOf } from '../support/pipeline.ts';
import { nodes, only, podsOn, total } from '../support/reservations.ts';
import { fired, judge } from '../support/rules.ts';
import { A100, AT, TPU_HOST } from '../support/samples.ts';

test('takes the money of the nodes that fit, and leaves the reservation only the rest', async () => {
  const node = nodes(2);
  const report = await judge(only(reservationSample({ reserved: 3 }), { node, pod: podsOn(node.slice(0, 1)) }));
  const [missed] = findingsOf(report, 'reservation-missed');
  const [unused] = findingsOf(report, 'unused-reservation');
  expect(missed.cashUsdPerMonth).toBeCloseTo(2 * A100_MONTH, 1);
  expect(argumentsOf(missed.fix.commands).flatMap(objectionsTo)).toEqual([]);
  expect(missed.fix.commands[0]).toContain('--reservation-affinity=specific --reservation=base');
  expect(unused.usdPerMonth).toBeCloseTo(A100_MONTH, 1);
  expect(unused.fix.summary).toMatch(/^Move 2 nodes of gpu onto it.*needs a week/);
  expect(unused.related).toEqual([missed.id]);
  expect(findingsOf(report, 'empty-node')).toMatchObject([{ usdPerMonth: 0 }]);

  const moved = nodes(2, { reservation: 'base' });
  const after = await judge(only(reservationSample({ reserved: 3, inUse: 2 }), { node: moved, pod: podsOn(moved) }));
  expect(findingsOf(after, 'reservation-missed')).toEqual([]);
  expect((report.now.usdPerHour - after.now.usdPerHour) * 730).toBeCloseTo(total(report, 'cashUsdPerMonth'), -1);
});

test.each([
  ['NVME', '--ephemeral-storage-local-ssd=count=2'],
  ['SCSI', '--local-ssd-count=2'],
])("the new pool has the reservation's %s disks, CPU platform and placement policy", async (kind, disks) => {
  const instanceProperties = {
    machineType: A100.machineType,
    minCpuPlatform: 'Intel Cascade Lake',
    localSsds: Array(2).fill({ diskSizeGb: '375', interface: kind }),
  };
  const [sample] = decodeReservation({
    name: 'base',
    zone: 'us-central1-a',
    specificReservation: { count: '2', instanceProperties },
    resourcePolicies: { policy: 'projects/acme-ml/regions/us-central1/resourcePolicies/close' },
  });
  const [{ fix }] = await fired('reservation-missed', only(sample, { node: nodes(2) }));
  const [words] = argumentsOf(fix.commands);
  expect(words).toEqual(
    expect.arrayContaining([disks, '--min-cpu-platform=Intel Cascade Lake', '--placement-policy=close']),
  );
  expect(objectionsTo(words)).toEqual([]);
});

test('gives the money back to the reservation when it is turned off', async () => {
  const settings = { disabledRules: ['reservation-missed'] };
  const [finding] = await fired('unused-reservation', only(reservationSample(), { node: nodes(2) }), { settings });
  expect(finding.usdPerMonth).toBeCloseTo(2 * A100_MONTH, 1);
});

test.each([
  ['another zone', { zone: 'us-central1-b' }],
  ['Spot', { consumption: 'spot' }],
  ['another shape', { machineType: 'a2-highgpu-2g', accelerators: 2 }],
  ['another reservation', { reservation: 'projects/other/reservations/theirs' }],
])('does not fire for nodes of %s', async (_, own) => {
  expect(await fired('reservation-missed', only(reservationSample(), { node: nodes(1, own) }))).toEqual([]);
});

test('uses a shared reservation only from the projects that it is shared with', async () => {
  const guest = (sharedWith) =>
    only(reservationSample({ sharedWith }), { scope: 'guest/us-central1/ml', node: nodes(1) });
  expect(await fired('reservation-missed', guest([]))).toEqual([]);
  const [{ fix }] = await fired('reservation-missed', guest(['guest']));
  expect(fix.commands[0]).toContain('--reservation=projects/acme-ml/reservations/base');
});

test('moves a TPU slice whole or not at all', async () => {
  const slice = (reserved) =>
    capacityWorld(TPU_HOST, { reservation: [tpuReservation({ reserved })], node: nodes(2, TPU_HOST) });
  expect(await fired('reservation-missed', slice(4))).toEqual([]);
  expect(await fired('reservation-missed', slice(8))).toMatchObject([{ accelerators: 8 }]);
});

test('cannot tell once reservations are unread', async () => {
  const world = only(reservationSample(), { node: nodes(1) });
  const pipeline = await pipelineOf(world);
  await pipeline.scan();
  world.project = { read: [] };
  const report = await pipeline.scan({ at: AT + HOUR });
  expect(findingsOf(report, 'reservation-missed')).toMatchObject([{ unconfirmed: 'reservations were not read' }]);
});

const onAutomaticPool = (count, reservation) =>
  fired('reservation-missed', capacityWorld(A100, { reservation, node: nodes(count, { pool: 'nap-a2' }) }));

test('a pool that GKE makes reaches reservations that cannot be named through a ComputeClass', async () => {
  const reservations = ['a', 'b'].map((name) => reservationSample({ name, reserved: 1, specific: false }));
  const [{ fix, cashUsdPerMonth }] = await onAutomaticPool(2, reservations);
  expect(fix.summary).toMatch(/ComputeClass.*AnyBestEffort/);
  expect(fix.manifest).toBeUndefined();
  expect(cashUsdPerMonth).toBeCloseTo(2 * A100_MONTH, 1);
});

test.each([true, false])('a node selector saves cash on the one reservation that it names', async (specific) => {
  const reservations = [reservationSample({ name: 'a', reserved: 1, specific }), reservationSample({ name: 'b' })];
  const [{ fix, usdPerMonth, cashUsdPerMonth }] = await onAutomaticPool(3, reservations);
  expect(fix.manifest).toContain('reservation-name: b');
  expect(fix.cautions.join()).toMatch(/room for 2 nodes.*leaves 1 node/);
  expect(usdPerMonth).toBeCloseTo(3 * A100_MONTH, 1);
  expect(cashUsdPerMonth).toBeCloseTo(2 * A100_MONTH, 1);
});

test('TPU nodes that GKE makes save no cash on a reservation that cannot be named', async () => {
  const own = { reservation: [tpuReservation({ specific: false })], node: nodes(2, { ...TPU_HOST, pool: 'nap-tpu' }) };
  expect(await fired('reservation-missed', capacityWorld(TPU_HOST, own))).toMatchObject([
    { cashUsdPerMonth: 0, fix: { summary: expect.stringMatching(/only a specific reservation/) } },
  ]);
});

test('a reservation is told to take only the nodes that can move onto it', async () => {
  const fixes = async (machine, own) =>
    Object.fromEntries(
      (await fired('unused-reservation', capacityWorld(machine, own))).map(({ subject, fix }) => [
        subject.name,
        fix.summary,
      ]),
    );
  const reservation = [reservationSample({ name: 'a', reserved: 1 }), reservationSample({ name: 'b' })];
  expect(await fixes(A100, { reservation, node: nodes(3, { pool: 'nap-a2' }) })).toEqual({
    a: expect.stringMatching(/^It has room for 1 node of nap-a2 that cannot move/),
    b: 'Move 2 nodes of nap-a2 onto it.',
  });

  const node = nodes(2, { ...TPU_HOST, pool: 'nap-tpu' });
  const any = tpuReservation({ name: 'any', specific: false });
  expect((await fixes(TPU_HOST, { reservation: [any], node })).any).toMatch(
    /^It has room .* cannot move.*only a specific/,
  );
  expect(await fixes(TPU_HOST, { reservation: [any, tpuReservation({ name: 'named' })], node })).toEqual({
    any: expect.not.stringMatching(/nap-tpu/),
    named: 'Move 2 nodes of nap-tpu onto it.',
  });
});

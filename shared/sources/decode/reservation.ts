import { z } from 'zod';
import type { CommitmentSample, ReservationSample, VmProperties } from '../../../schemas/samples/capacity.ts';
import { modelId } from '../../catalog/accelerators.ts';
import { MACHINES, machineOf, seriesOf } from '../../catalog/machines.ts';
import { InputError } from '../../core/errors.ts';
import { groupBy, sum, unique } from '../../core/lists.ts';
import {
  check,
  type Item,
  lastPart,
  listOf,
  mapOf,
  maybeCount,
  maybeTime,
  maybeWord,
  section,
  urlPart,
  word,
  wordOr,
  yes,
} from './fields.ts';

const Accelerator = section({ acceleratorType: maybeWord, acceleratorCount: maybeCount });
const Instance = section({
  machineType: maybeWord,
  guestAccelerators: listOf(Accelerator),
  minCpuPlatform: maybeWord,
  localSsds: listOf(z.object({ interface: wordOr('SCSI') })),
});
const Resources = listOf(z.object({ accelerator: Accelerator }));

const Common = z.object({
  name: word,
  selfLink: maybeWord,
  zone: maybeWord,
  creationTimestamp: maybeTime,
  specificReservationRequired: yes,
  deploymentType: maybeWord,
  reservationMode: maybeWord,
  shareSettings: section({
    shareType: maybeWord,
    projects: listOf(word),
    projectMap: mapOf(section({ projectId: maybeWord })),
  }),
  aggregateReservation: section({ vmFamily: maybeWord, reservedResources: Resources, inUseResources: Resources }),
});
type Common = z.infer<typeof Common>;

const RawReservation = Common.extend({
  status: wordOr('READY'),
  commitment: maybeWord,
  linkedCommitments: listOf(word),
  deleteAtTime: maybeTime,
  resourcePolicies: mapOf(word),
  specificReservation: section({
    count: maybeCount,
    assuredCount: maybeCount,
    inUseCount: maybeCount,
    instanceProperties: Instance,
  }),
});

const RawFuture = Common.extend({
  timeWindow: section({ startTime: maybeTime, endTime: maybeTime, duration: section({ seconds: maybeCount }) }),
  specificSkuProperties: section({ totalCount: maybeCount, instanceProperties: Instance }),
  status: section({ procurementStatus: wordOr(''), autoCreatedReservations: listOf(word) }),
});

type Capacity = Pick<ReservationSample, 'machineType' | 'family' | 'model' | 'perVm' | 'reserved' | 'inUse'>;

const modelOfSeries = (series: string): string | undefined =>
  MACHINES.find(({ name }) => seriesOf(name) === series)?.model;

/** Specific reservations count VMs. Null if these have no accelerators. */
function vmCapacity(instance: z.infer<typeof Instance>, vms: number, vmsInUse: number): Capacity | null {
  const machineType = instance.machineType && lastPart(instance.machineType);
  const machine = machineOf(machineType);
  const named = instance.guestAccelerators[0]?.acceleratorType;
  const perVm = machine?.accelerators ?? sum(instance.guestAccelerators, (each) => each.acceleratorCount ?? 0);
  if (!machineType || perVm === 0) return null;
  const model = machine?.model ?? (named ? modelId(lastPart(named)) : null);
  return { machineType, family: seriesOf(machineType), model, perVm, reserved: vms * perVm, inUse: vmsInUse * perVm };
}

/** Aggregate reservations count chips, of a type that ends in the machine series. */
function chipCapacity({
  vmFamily,
  reservedResources,
  inUseResources,
}: Common['aggregateReservation']): Capacity | null {
  const chips = (resources: z.infer<typeof Resources>): number =>
    sum(resources, ({ accelerator }) => accelerator.acceleratorCount ?? 0);
  if (chips(reservedResources) === 0) return null;
  const type = lastPart(reservedResources[0]?.accelerator.acceleratorType ?? '');
  const family = vmFamily?.split('_').at(-1)?.toLowerCase() ?? type;
  return {
    machineType: null,
    family,
    model: modelOfSeries(family) ?? modelOfSeries(type) ?? modelId(type || family),
    perVm: null,
    reserved: chips(reservedResources),
    inUse: chips(inUseResources),
  };
}

function commonFields(raw: Common, what: string) {
  const { shareType, projects, projectMap } = raw.shareSettings;
  const zone = raw.zone ? lastPart(raw.zone) : urlPart(raw.selfLink, 'zones');
  if (!zone) throw new InputError(`${what}: it names no zone`);
  const named = Object.entries(projectMap).flatMap(([key, { projectId }]) => [key, projectId ?? key]);
  return {
    name: raw.name,
    zone,
    specific: raw.specificReservationRequired,
    sharedWith: shareType === 'ORGANIZATION' ? ['*'] : unique([...projects, ...named].map(lastPart)),
    calendar: raw.reservationMode === 'CALENDAR',
    dense: raw.deploymentType === 'DENSE',
    createdAt: raw.creationTimestamp,
  } satisfies Partial<ReservationSample>;
}

function propertiesOf({ specificReservation, resourcePolicies }: z.infer<typeof RawReservation>): VmProperties {
  const { localSsds, minCpuPlatform } = specificReservation.instanceProperties;
  const nvmeSsds = localSsds.filter((disk) => disk.interface === 'NVME').length;
  const [policy] = Object.values(resourcePolicies);
  return {
    nvmeSsds,
    scsiSsds: localSsds.length - nvmeSsds,
    minCpuPlatform: /^(automatic|any)/i.test(minCpuPlatform ?? '') ? null : minCpuPlatform,
    placementPolicy: policy ? lastPart(policy) : null,
  };
}

/** No rows for a reservation without accelerators. */
export function decodeReservation(item: Item): ReservationSample[] {
  const what = `reservation ${item.name}`;
  const raw = check(RawReservation, item, what);
  const { count, assuredCount, inUseCount, instanceProperties } = raw.specificReservation;
  // What Google has yet to deliver is not billed.
  const vms = Math.min(count ?? 0, assuredCount ?? count ?? 0);
  const capacity = vmCapacity(instanceProperties, vms, inUseCount ?? 0) ?? chipCapacity(raw.aggregateReservation);
  if (!capacity) return [];
  const commitment = raw.commitment ?? raw.linkedCommitments[0];
  return [
    {
      ...commonFields(raw, what),
      ...capacity,
      future: false,
      status: raw.status,
      commitment: commitment ? lastPart(commitment) : null,
      madeReservations: [],
      startsAt: null,
      endsAt: raw.deleteAtTime,
      requires: propertiesOf(raw),
    },
  ];
}

export function decodeFutureReservation(item: Item): ReservationSample[] {
  const what = `future reservation ${item.name}`;
  const raw = check(RawFuture, item, what);
  const { totalCount, instanceProperties } = raw.specificSkuProperties;
  const capacity = vmCapacity(instanceProperties, totalCount ?? 0, 0) ?? chipCapacity(raw.aggregateReservation);
  if (!capacity) return [];
  const { startTime, endTime, duration } = raw.timeWindow;
  return [
    {
      ...commonFields(raw, what),
      ...capacity,
      future: true,
      requires: null,
      status: raw.status.procurementStatus,
      commitment: null,
      madeReservations: raw.status.autoCreatedReservations.map(lastPart),
      startsAt: startTime,
      endsAt: endTime ?? (startTime && duration.seconds ? startTime + duration.seconds : null),
    },
  ];
}

const RawCommitment = z.object({
  name: word,
  selfLink: maybeWord,
  region: maybeWord,
  status: wordOr('ACTIVE'),
  plan: wordOr(''),
  autoRenew: yes,
  startTimestamp: maybeTime,
  endTimestamp: maybeTime,
  resources: listOf(z.object({ type: maybeWord, acceleratorType: maybeWord, amount: maybeCount })),
  reservations: listOf(z.object({ name: word })),
  existingReservations: listOf(word),
});

const PLANS = new Map<string, CommitmentSample['plan']>([
  ['TWELVE_MONTH', 'cud_1y'],
  ['THIRTY_SIX_MONTH', 'cud_3y'],
]);

/** No rows for a commitment that has neither accelerators nor reservations. */
export function decodeCommitment(item: Item): CommitmentSample[] {
  const what = `commitment ${item.name}`;
  const raw = check(RawCommitment, item, what);
  const region = raw.region ? lastPart(raw.region) : urlPart(raw.selfLink, 'regions');
  if (!region) throw new InputError(`${what}: it names no region`);
  const byModel = groupBy(
    raw.resources.filter(({ type }) => type === 'ACCELERATOR'),
    ({ acceleratorType }) => {
      const type = lastPart(acceleratorType ?? '');
      return modelOfSeries(type) ?? modelId(type);
    },
  );
  const accelerators = [...byModel].map(([model, all]) => ({ model, amount: sum(all, ({ amount }) => amount ?? 0) }));
  const reservations = unique([...raw.reservations.map(({ name }) => name), ...raw.existingReservations.map(lastPart)]);
  if (accelerators.length === 0 && reservations.length === 0) return [];
  const { name, status, autoRenew, startTimestamp: startsAt, endTimestamp: endsAt } = raw;
  const plan = PLANS.get(raw.plan) ?? null;
  const total = (wanted: string): number => sum(raw.resources, ({ type, amount }) => (type === wanted && amount) || 0);
  // Memory is stated in MiB.
  const host = { cpu: total('VCPU'), memoryGib: total('MEMORY') / 1024 };
  return [{ name, region, status, plan, accelerators, ...host, reservations, autoRenew, startsAt, endsAt }];
}

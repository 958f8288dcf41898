import { CAUSES } from '../../../schemas/samples/event.ts';
import {
  acceleratorHours,
  accelerators,
  counted,
  type Fields,
  group,
  hours,
  model,
  nodes,
  part,
  percent,
  plain,
  pods,
  replicas,
  term,
  time,
  times,
  usd,
  usdAMonth,
  usdAnHour,
} from './units.ts';

// The evidence that several rules give.

/** Any finding on runs of one name. */
export const RUNS: Fields = { runs: counted('run')('Runs') };

export const LOAD: Fields = {
  meanUtilization: percent('Mean utilisation'),
  peakUtilization: percent('Peak utilisation'),
  sampledHours: counted('hour')('Sampled in'),
  coveragePercent: percent('Time with samples'),
};

export const WORKLOADS: Fields = {
  workloadCount: counted('workload')('Affects'),
  workloads: group('Workloads', {
    namespace: plain('Namespace'),
    kind: plain('Kind'),
    name: plain('Name'),
    pods: pods('Pods'),
    gpusPerPod: counted('GPU')('Each Pod gets'),
  }),
};

export const MOVE: Fields = {
  plan: group('Plan', {
    to: group('Moves to', {
      pool: plain('Pool'),
      create: plain('The pool is new'),
      machineType: plain('Machine type'),
      model: model('Accelerator'),
      accelerators: accelerators('Each node has'),
      consumption: term('Bought as'),
      sharing: plain('Sharing'),
      partitionSize: plain('MIG slice'),
      clientsPerGpu: counted('client')('Each GPU or slice takes'),
      topology: plain('Topology'),
      reservation: plain('Reservation'),
      nodes: nodes('Size'),
      paidHoursPerHour: counted('hour')('Billed for each hour of work'),
    }),
    ...WORKLOADS,
    nodesFreed: nodes('Frees'),
    removedNodes: plain('Nodes that can go'),
    replicas: replicas('Keeps'),
    commitment: term('Commitment'),
    nodes: nodes('Commits to'),
    committedNodes: plain('Committed nodes'),
  }),
  quota: group('Quota for the move', {
    covers: plain('Is enough'),
    metric: plain('Name'),
    free: accelerators('Free'),
    needed: accelerators('Needed'),
  }),
  newPrice: group('New price', {
    item: plain('Machine'),
    region: plain('Region'),
    consumption: term('Bought as'),
    usdPerHour: usdAnHour('A node costs'),
    source: plain('Source'),
    asOf: plain('As of'),
    origin: plain('Kind of price'),
    lowerBound: plain('Is a lower bound'),
    committedShare: part('Committed part'),
  }),
  newUsdPerMonth: usdAMonth('Cost afterwards', 'unpriced'),
};

export const INCIDENTS: Fields = {
  byCause: group('By cause', Object.fromEntries(CAUSES.map((cause) => [cause, times(cause.replace('_', ' '))]))),
  acceleratorHoursLost: acceleratorHours('Downtime'),
  usdLost: usd('Cost of the downtime'),
  lossesAreLowerBounds: plain('Some of it is unpriced or of unknown length'),
  latest: group('Latest incidents', {
    startedAt: time('Began'),
    node: plain('Node'),
    cause: term('Cause'),
    detail: plain('Reported as'),
    status: plain('Status'),
    hoursToRecover: hours('Time to recover'),
  }),
};

export const DEMAND: Fields = {
  cause: term('Cause'),
  resource: plain('Resource'),
  perPod: counted('device')('Each Pod asks for'),
  pools: plain('Pools that match'),
  messages: plain('The scheduler says'),
};

export const QUOTA: Fields = {
  limit: accelerators('Limit'),
  usage: accelerators('In use', 'not read'),
  needed: accelerators('Pools at their largest'),
};

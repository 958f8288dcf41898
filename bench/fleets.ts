import { DAY, HOUR, MINUTE } from '../schemas/time.ts';
import type { Span } from '../shared/core/time.ts';
import { addNode, addWorkload } from '../shared/sources/demo/build.ts';
import { idle, steady } from '../shared/sources/demo/loads.ts';
import type { DemoFleet, DemoPool } from '../shared/sources/demo/model.ts';
import { serveModel } from '../shared/sources/demo/model-server.ts';
import { createLargeFleet } from './large-fleet.ts';
import { NOW } from './measure.ts';

/** It lasts beyond NOW, for the hourly scans that follow a seeded history. */
export const FLEET_END = NOW + 5 * DAY;

const rising = (rate: number) => (time: number) => rate * time;
const SERVER = {
  requests: rising(1),
  inputTokens: rising(1000),
  outputTokens: rising(250),
  prefillSeconds: rising(0.5),
  decodeSeconds: rising(5),
  running: () => 6,
  waiting: () => 0,
  cache: () => 0.25,
};

const poolsOf = (fleet: DemoFleet) => fleet.clusters.flatMap((cluster) => cluster.pools);

/** Every GPU has GKE's series and DCGM's. `replicas` of its Pods are model servers, with eight series each. */
export function mixedFleet(accelerators: number, replicas = 0): DemoFleet {
  const fleet = createLargeFleet({ now: FLEET_END, accelerators });
  for (const pool of poolsOf(fleet)) pool.telemetry = ['system', 'dcgm'];
  const workloads = fleet.clusters.flatMap((cluster) => cluster.workloads);
  for (const workload of replicas > 0 ? workloads.slice(-replicas) : [])
    serveModel(workload, 'example/chat-8b', SERVER);
  return fleet;
}

/** Every device has the given series, with a sample a minute. */
export function minutelyFleet(accelerators: number, now: number, ...telemetry: ('system' | 'dcgm')[]): DemoFleet {
  const fleet = createLargeFleet({ now, accelerators, period: MINUTE });
  for (const pool of poolsOf(fleet)) pool.telemetry = telemetry;
  return fleet;
}

/** Nodes that are each added for one Job of five hours, and removed after it. */
function addChurn(pool: DemoPool, lane: number, span: Span): void {
  for (let from = span.from + lane * 77 * MINUTE; from < span.to; from += 5 * HOUR + 10 * MINUTE) {
    const [started, to] = [from + 5 * MINUTE, from + 5 * HOUR];
    const node = addNode(pool, { from, to: to + 10 * MINUTE });
    addWorkload(pool, { kind: 'Job', name: `job-${lane}-${from}`, team: 'batch', units: 8, node, from: started, to });
  }
}

/** A node whose GPUs each idle for eight hours under one workload after another, so that one is removed every hour. */
function addFixes(pool: DemoPool, span: Span): void {
  const node = addNode(pool);
  for (let from = span.from; from < span.to; from += HOUR) {
    addWorkload(pool, { name: `forgotten-${from}`, team: 'research', load: idle, node, from, to: from + 8 * HOUR });
  }
}

/**
 * A fleet as a real one is over a span: one GPU in a hundred is always silent, a tenth of the nodes come and go, a
 * service has replicas to spare, and savings are being checked, of which one has a week's waste behind it at `fixedAt`.
 */
export function restlessFleet(accelerators: number, span: Span, fixedAt: number): DemoFleet {
  const lanes = Math.ceil(accelerators / 80);
  const fleet = createLargeFleet({ now: span.to, accelerators: accelerators - 8 * (lanes + 2) });
  const pools = poolsOf(fleet);
  const [pool] = pools as [DemoPool];
  for (const one of pools) one.telemetry = ['system', 'dcgm'];
  for (const workload of pool.cluster.workloads
    .filter(({ units }) => units === 8)
    .slice(0, Math.ceil(accelerators / 100))) {
    const { load, memory } = workload;
    workload.load = (time, noise, device) => (device === 0 ? null : load(time, noise, device));
    workload.memory = (time, noise, device) => (device === 0 ? null : memory(time, noise, device));
  }
  const node = addNode(pool);
  addWorkload(pool, { name: 'spare', team: 'serving', replicas: 4, load: steady(10, 4), node });
  addWorkload(pool, { name: 'removed', team: 'research', units: 4, load: idle, node, to: fixedAt - MINUTE });
  for (let lane = 0; lane < lanes; lane++) addChurn(pool, lane, span);
  addFixes(pool, { from: fixedAt - DAY, to: span.to });
  return fleet;
}

import type { ClusterSample, PoolSample } from '../../schemas/samples/cluster.ts';
import type { NodeSample } from '../../schemas/samples/kubernetes.ts';
import type { Scan, Target } from '../../schemas/scan.ts';
import { SERIES_PER_ACCELERATOR } from '../../shared/catalog/prices/running-cost.ts';
import { keyOf, sum, unique } from '../../shared/core/lists.ts';
import { type Place, placeOf, scopeLabel } from '../../shared/core/scope.ts';
import { count, formatDuration, listSome } from '../../shared/core/words.ts';
import { enableMonitoring, kubectl } from '../../shared/fleet/commands.ts';
import { readMetrics } from '../../shared/sources/live/metrics.ts';
import { readSnapshot } from '../../shared/sources/live/nodes.ts';
import type { LiveContext } from '../../shared/sources/live/reach.ts';
import { Access } from '../../shared/sources/live/target.ts';
import { type Check, resultsFor } from './check.ts';

export interface Observed {
  checks: Check[];
  accelerators: number;
  storedSeries: number;
  billedSeries: number;
}

/** Some nodes of one pool. Without Nodes, an instance group tells what their names start with. */
interface Machines {
  pool: string;
  nodes: number;
  hardware: PoolSample | NodeSample;
  reporting(names: Set<string>): number;
}

async function snapshotOf(target: Target, scan: Scan, context: LiveContext) {
  let cluster: ClusterSample | null = null;
  const pools = new Map<string, PoolSample>();
  const machines: Machines[] = [];
  let accelerators = 0;
  for await (const reading of readSnapshot(placeOf(target.scope), Access.parse(target.access), scan.at, context)) {
    if (!('kind' in reading)) continue;
    if (reading.kind === 'cluster') cluster = reading.rows[0] ?? null;
    if (reading.kind === 'pool') for (const pool of reading.rows) pools.set(pool.name, pool);
    for (const node of reading.kind === 'node' ? reading.rows : []) {
      accelerators += node.accelerators;
      // A node that is new or down is not expected to report.
      if (!node.ready || (node.createdAt ?? 0) > scan.from) continue;
      machines.push({
        pool: node.pool ?? node.name,
        nodes: 1,
        hardware: node,
        reporting: (names) => Number(names.has(node.name)),
      });
    }
    for (const { pool, size, baseInstanceName } of reading.kind === 'group' ? reading.rows : []) {
      const hardware = pools.get(pool);
      if (!hardware) continue;
      accelerators += size * hardware.accelerators;
      const reporting = (names: Set<string>): number =>
        sum(names, (name) => Number(name.startsWith(`${baseInstanceName}-`)));
      machines.push({ pool, nodes: size, hardware, reporting });
    }
  }
  return { cluster, machines, accelerators };
}

async function trialRead(target: Target, scan: Scan, context: LiveContext) {
  const [series, devices, nodes, gaps] = [new Set<string>(), new Set<string>(), new Set<string>(), new Set<string>()];
  /** The devices whose memory series has no rows of its own. */
  const carried = new Set<string>();
  let whole = 0;
  /** For each node in GKE's own metrics, whether Monitoring gave its machine type. */
  const typed = new Map<string | null, boolean>();
  for (let shard = 0; shard < target.shards; shard++) {
    const collection = { id: 'doctor', collector: 'metrics' as const, target, shard, from: scan.from, to: scan.at };
    for await (const reading of readMetrics(collection, scan, Access.parse(target.access), context)) {
      if ('gap' in reading) gaps.add(reading.gap.reason);
      else if ('complete' in reading) whole += Number(reading.complete === 'series');
      else if (reading.kind === 'metric') {
        for (const { source, signal, device, migInstance, pod, node, machineType, memoryPeak } of reading.rows) {
          if (memoryPeak !== null) carried.add(device);
          if (source === 'node' || memoryPeak !== null) typed.set(node, machineType !== null);
          series.add(keyOf(source, signal, device, migInstance, pod));
          if (signal !== 'duty' && signal !== 'engine' && signal !== 'tensorcore') continue;
          devices.add(device);
          if (node) nodes.add(node);
        }
      }
    }
  }
  const untyped = typed.size > 0 && ![...typed.values()].includes(true);
  return {
    untyped,
    series: [...series],
    carried: carried.size,
    devices: devices.size,
    nodes,
    gaps: [...gaps],
    complete: whole === target.shards,
  };
}

const silentIn = (some: Machines, reporting: Set<string>): number =>
  Math.max(0, some.nodes - some.reporting(reporting));

/** Why some nodes report nothing, as far as their kind and the cluster's settings tell, and what to run. */
function remedyFor(
  silent: Machines[],
  place: Place,
  cluster: ClusterSample | null,
): { why: string; commands: string[] } {
  const on = cluster?.monitoringComponents;
  const managed = silent.map(({ hardware }) => hardware).filter((one) => !('manager' in one) || one.manager === 'gke');
  if (on && !on.includes('DCGM') && managed.some(({ sharing }) => sharing === 'mig')) {
    return { why: 'MIG reports only through DCGM, which is off.', commands: [enableMonitoring(place, on, 'DCGM')] };
  }
  if (on && !on.includes('SYSTEM_COMPONENTS') && managed.length > 0) {
    return { why: 'System metrics are off.', commands: [enableMonitoring(place, on)] };
  }
  if (!on || managed.length < silent.length) {
    const why = 'Nodes that GKE does not monitor, as under DRA, need dcgm-exporter and a Prometheus that scrapes it.';
    return { why, commands: [] };
  }
  return {
    why: 'Monitoring is on, so check that their device plugin and exporter run.',
    commands: [
      kubectl(place, 'get', 'pods', '--all-namespaces', '--output=wide', '--field-selector=status.phase!=Running'),
    ],
  };
}

/** Reads a cluster as a scan would, over a short span, and tells whether every accelerator node reports its load. */
export async function checkTelemetry(target: Target, scan: Scan, context: LiveContext): Promise<Observed> {
  const { ok, warning, failed } = resultsFor(scopeLabel(target.scope), 'telemetry');
  const { google, prometheus } = Access.parse(target.access);
  const [snapshot, trial] = await Promise.all([snapshotOf(target, scan, context), trialRead(target, scan, context)]);
  const accelerators = snapshot.accelerators || trial.devices;
  // Devices that are silent now will cost as much as the others once they are mended.
  const silentDevices = Math.max(0, Math.ceil(accelerators) - trial.devices);
  const stored = trial.series.length + silentDevices * SERIES_PER_ACCELERATOR.stored;
  const read = trial.series.length + trial.carried + silentDevices * SERIES_PER_ACCELERATOR.billed;
  const free = prometheus.length > 0 ? trial.series.filter((key) => key.startsWith('dcgm')).length : 0;
  const checks = trial.gaps.map((reason) => (trial.complete ? warning : failed)(reason));
  const observed = { checks, accelerators, storedSeries: stored, billedSeries: google ? read - free : 0 };
  if (!trial.complete) return observed;

  if (trial.untyped && trial.gaps.length === 0) {
    const effect =
      'A node that comes and goes between two scans is priced by its pool, or estimated if that is gone too.';
    checks.push(warning(`Monitoring does not give the label node.kubernetes.io/instance-type. ${effect}`));
  }
  const recently = `in the last ${formatDuration(scan.at - scan.from)}`;
  const silent = snapshot.machines.filter((some) => silentIn(some, trial.nodes) > 0);
  if (silent.length === 0) checks.push(ok(`${count(trial.devices, 'accelerator')} reported ${recently}.`));
  else {
    const nodes = count(
      sum(silent, (some) => silentIn(some, trial.nodes)),
      'node',
    );
    const pools = listSome(unique(silent.map(({ pool }) => pool)));
    const { why, commands } = remedyFor(silent, placeOf(target.scope), snapshot.cluster);
    checks.push(warning(`${nodes} of ${pools} reported no load ${recently}. ${why}`, ...commands));
  }
  return observed;
}

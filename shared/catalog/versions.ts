import { acceleratorOf } from './accelerators.ts';

const partsOf = (version: string): number[] => (version.match(/\d+/g) ?? []).map(Number);

function isBefore(version: string, least: string): boolean {
  const has = partsOf(version);
  // A part that a version leaves out, as in `1.28`, may be high enough.
  const steps = partsOf(least).map((part, index) => (has[index] ?? part) - part);
  return (steps.find((step) => step !== 0) ?? 0) < 0;
}

/** The GKE version that a TPU pool needs, if it has an older one. */
export function neededVersion(model: string | null, version: string, autoscaling: boolean): string | null {
  const { oldestGke, oldestGkeToAutoscale = [] } = acceleratorOf(model) ?? {};
  const ofOwnRelease = oldestGkeToAutoscale.findLast(
    (first) => !isBefore(version, partsOf(first).slice(0, 2).join('.')),
  );
  const least = (autoscaling && (ofOwnRelease ?? oldestGkeToAutoscale[0])) || oldestGke;
  return least && isBefore(version, least) ? least : null;
}

/** The first GKE version that reports node conditions and JobSets' kube-state-metrics. */
export const DISRUPTION_METRICS_VERSION = '1.32.1-gke.1357001';

/** A version that is not known is not called old. */
export const tooOldForDisruptionMetrics = (version: string | null): boolean =>
  isBefore(version ?? '', DISRUPTION_METRICS_VERSION);

/** Whether a ComputeClass can make pools although the cluster has no auto-provisioning. */
export const classesMakePools = (version: string | null): boolean =>
  Boolean(version) && !isBefore(version ?? '', '1.33.3-gke.1136000');

import type { LossBounds } from '../../schemas/disruption.ts';
import type { Subject } from '../../schemas/finding.ts';
import type { Incident } from '../../schemas/tables/disruption.ts';
import { hostsPerSlice } from '../catalog/machines.ts';
import { groupBy, roundKnown, sumKnown } from '../core/lists.ts';
import type { Span } from '../core/time.ts';
import { formatTime } from '../core/time.ts';
import { kubectl } from '../fleet/commands.ts';
import { type Change, step } from '../fleet/fix-parts.ts';
import type { Node } from '../fleet/fleet.ts';
import { lossBoundsOf, measureWorkload } from './measures.ts';
import type { Track } from './subjects.ts';

const LATEST_INCIDENTS = 5;

export const NOT_READ = "its cluster's interruptions were not read";

const boundOf = ({ acceleratorHoursLostIsLowerBound: hours, usdLostIsLowerBound: usd }: LossBounds) => ({
  lossesAreLowerBounds: Boolean(hours || usd),
});

/** Past losses are evidence. They are spent, so no fix saves them and no finding claims them. */
export const incidentEvidence = (incidents: readonly Incident[]) => ({
  byCause: Object.fromEntries(
    [...groupBy(incidents, ({ cause }) => cause)].map(([cause, ofCause]) => [cause, ofCause.length]),
  ),
  acceleratorHoursLost: roundKnown(sumKnown(incidents, ({ acceleratorHoursLost }) => acceleratorHoursLost)),
  usdLost: roundKnown(sumKnown(incidents, ({ usdLost }) => usdLost)),
  ...boundOf(lossBoundsOf(incidents)),
  latest: incidents.slice(-LATEST_INCIDENTS).map(({ startedAt, node, cause, detail, status, hoursToRecover }) => ({
    startedAt: formatTime(startedAt),
    node,
    cause,
    detail,
    status,
    hoursToRecover: roundKnown(hoursToRecover),
  })),
});

/** A workload's losses are its own downtime, not that of its nodes. */
export function trackEvidence({ incidents, history }: Track, window: Span): Record<string, unknown> {
  if (!history) return incidentEvidence(incidents);
  const measures = measureWorkload(history, window);
  const { byCause, acceleratorHoursLost, usdLost } = measures;
  return { ...incidentEvidence(incidents), byCause, acceleratorHoursLost, usdLost, ...boundOf(measures) };
}

/** Takes a node out of service so that GKE replaces it. `node` is null if only events name it. */
export function replaceNode(subject: Subject, node: Node | null): Change & { cautions: string[] } {
  const { name } = subject;
  if (node?.sample.otherDevice) {
    return {
      commands: [kubectl(subject, 'describe', 'node', name)],
      cautions: [
        `It offers ${node.sample.otherDevice}, of a device plugin that is not understood, so what runs on its GPUs is not known.`,
      ],
    };
  }
  if (node && hostsPerSlice(node.sample) > 1) {
    return {
      commands: [kubectl(subject, 'describe', 'node', name)],
      cautions: [
        'It is one host of a multi-host slice, which GKE repairs only by recreating the whole slice. Save a checkpoint first.',
      ],
    };
  }
  return {
    commands: [kubectl(subject, 'drain', name, '--ignore-daemonsets', '--delete-emptydir-data')],
    undo: step('Uncordon the node if it is still there.', kubectl(subject, 'uncordon', name)),
    cautions: [
      'Draining stops the Pods on the node and deletes their emptyDir data.',
      'A drained node is billed until the autoscaler removes it or you delete its VM.',
    ],
  };
}

import { z } from 'zod';
import { choice, defineTable, nested, real, text, time, whole } from '../columns.ts';
import { Fives, SERVERS, ServingCounts, ServingSample } from '../samples/serving.ts';

/** The load on all of a workload's replicas, for each five minutes of an hour. */
export const HourLoad = z.object({
  /** Replicas that reported, and the sums of their requests in flight and of their caches. */
  replicas: z.array(z.number()),
  running: Fives,
  cache: Fives,
  /** In how many of the five minutes requests waited, or a cache was full. */
  strained: z.number(),
  /** The most requests that one replica had in flight with none waiting. */
  carried: z.number().nullable(),
  /** The most replicas that did any work at one time. */
  working: z.number(),
});
export type HourLoad = z.infer<typeof HourLoad>;

export const ServingHour = ServingCounts.extend({
  scope: text('Cluster.'),
  hour: time('Start of the UTC clock hour.'),
  startsAt: time('Start of the part of the hour in which it reported.'),
  endsAt: time('End of that part.'),
  namespace: text('Namespace.'),
  workloadKind: text("The workload's kind."),
  workload: text('Workload.'),
  server: choice(SERVERS, 'Model server.'),
  model: text('The model that it serves; empty if the series name none.'),
  pods: whole('Pods that reported it.'),
  replicaSeconds: real("The time for which they reported. A Pod's time is split among its models by their work."),
  costShare: real("This model's part of the time of all the workload's models."),
  acceleratorHours: real(
    'What those replicas held in that time; null if that is all that the workload held.',
  ).nullable(),
  bestTokenRate: real('The most tokens a second that one replica handled for five minutes with no queue.').nullable(),
  lastWorkAt: time('The last sample at which a counter had risen.').nullable(),
  replicaLoad: nested(HourLoad, "The load on the workload's replicas, from all its models."),
  gapSeconds: ServingSample.shape.gapSeconds,
});
export type ServingHour = z.infer<typeof ServingHour>;

export const servingHours = defineTable({
  name: 'serving_hours',
  description: 'What each workload served of each model in an hour. A row may be repeated: query serving_daily.',
  row: ServingHour.omit({ gapSeconds: true }).extend({
    scanId: text('Scan id.'),
    scanAt: time('Time of the scan.'),
    scanStartedAt: time('When the scan was asked for.'),
    // Last, since it was added to a table that exists.
    gapSeconds: ServingHour.shape.gapSeconds,
  }),
  partitionBy: 'hour',
  clusterBy: ['scope'],
  retention: 'results',
});

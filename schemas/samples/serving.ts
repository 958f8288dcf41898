import { z } from 'zod';
import { choice, nested, real, text, time } from '../columns.ts';

export const SERVERS = ['vllm', 'sglang', 'tgi', 'jetstream', 'triton'] as const;
export type ServerId = (typeof SERVERS)[number];

/** A value for each five minutes of an hour; null where it is not known. */
export const Fives = z.array(z.number().nullable());
export type Fives = z.infer<typeof Fives>;

/** Null is a counter that did not report, which differs from 0. */
export const ServingCounts = z.object({
  requests: real('Requests that were answered.').nullable(),
  inputTokens: real('Prompt tokens.').nullable(),
  outputTokens: real('Generated tokens.').nullable(),
  prefillSeconds: real('Time that requests spent on their prompts.').nullable(),
  decodeSeconds: real('Time that requests spent generating.').nullable(),
});
export type ServingCounts = z.infer<typeof ServingCounts>;
export const COUNTERS = ServingCounts.keyof().options;

/** One model on one Pod in one UTC clock hour. */
export const ServingSample = ServingCounts.extend({
  hour: time('Start of the clock hour.'),
  startsAt: time('Start of the part of the hour in which it reported.'),
  endsAt: time('End of that part.'),
  server: choice(SERVERS, 'Model server.'),
  namespace: text("The Pod's namespace.").nullable(),
  pod: text('Pod name.'),
  model: text('The model that it serves, if the series name one.').nullable(),
  lastWorkAt: time('The last sample at which a counter had risen.').nullable(),
  fives: nested(
    z.object({ running: Fives, waiting: Fives, cache: Fives, tokenRate: Fives }).partial(),
    'For each five minutes: the most requests in flight, the mean waiting, the fullest cache, and tokens a second.',
  ),
  gapSeconds: real('Time in earlier gaps of scraping whose counts are in this hour, and in no reported time.')
    .nullable()
    .default(null),
});
export type ServingSample = z.infer<typeof ServingSample>;

import type { Settings } from '../../schemas/settings/index.ts';
import type { Parameter, Query } from '../core/ports.ts';
import { oneOf, param } from '../core/sql/text.ts';
import { floorHour, floorTo, type Span } from '../core/time.ts';
import { FIVE_MINUTES, FIVES_PER_HOUR } from '../ledger/minutes.ts';
import { encodeProfile } from '../ledger/profile.ts';
import { Activity, DeviceWork } from './activity.ts';

/** A hung collective keeps a few multiprocessors spinning. Activity over this is arithmetic. */
const MUCH_OTHER_WORK = 50;

/** A profile's values are text that sorts as they do, so they are compared without being unpacked. */
const packed = (percent: number | null): Parameter => param.text(encodeProfile({ means: [percent], peaks: [] }));

/**
 * The five-minute means of some series from `@earliest` to `@latest`. They are `frozen` while the same exporter's energy
 * counter for the device stood still, unless it never began to count.
 */
const meansWhere = (condition: string): string => `
  SELECT scope, node, namespace, pod, signal, device, workload_kind, workload, began, IFNULL(mean, @no_sample) AS mean,
    MAX(still) OVER (PARTITION BY scope, source, exporter, device, began) = 1 AS frozen
  FROM (
    SELECT scope, source, exporter, node, namespace, pod, signal, device, workload_kind, workload,
      UNIX_SECONDS(hour) + five * ${FIVE_MINUTES} AS began, SUBSTR(profile, 2 * five + 1, 2) AS mean,
      IF(signal = 'energy' AND peak > 0 AND SUBSTR(minutes, five + 1, 1) <> '0', 1, 0) AS still
    FROM metric_samples CROSS JOIN UNNEST(GENERATE_ARRAY(0, ${FIVES_PER_HOUR - 1})) AS five
    WHERE hour BETWEEN @first_hour AND @latest AND (profile IS NOT NULL OR signal = 'energy') AND ${condition}
  ) AS all_means
  WHERE began >= UNIX_SECONDS(@earliest) AND began <= UNIX_SECONDS(@latest)`;

const IS_TENSOR = "signal IN ('tensor', 'tensorcore')";

function parametersOf({ from, to }: Span, { rules }: Settings): Record<string, Parameter> {
  const { utilization, tensor, bandwidth } = rules['stalled-workload'];
  return {
    first_hour: param.time(floorHour(from)),
    earliest: param.time(from),
    latest: param.time(to),
    no_sample: packed(null),
    high: packed(utilization),
    tensor: packed(tensor),
    bandwidth: packed(bandwidth),
  };
}

/** Judges the five-minute means of a scan's series over the time that `stalled-workload` waits. */
export function activityQuery(writeIds: string[], at: number, settings: Settings): Query<Activity> {
  const { after } = settings.rules['stalled-workload'];
  const from = floorTo(at - after, FIVE_MINUTES);
  const needed = Math.ceil((Math.ceil(after / FIVE_MINUTES) * settings.thresholds.coverage) / 100);
  const steady = (signal: string, condition: string): string => `${signal} AND fives >= @needed AND ${condition}`;
  /** A device is counted if any of its signals meets the condition. */
  const counts = Object.entries({
    measured: steady("signal = 'duty'", 'TRUE'),
    spinning: steady("signal = 'duty'", 'lowest >= @high'),
    tensor_quiet: steady(IS_TENSOR, 'highest < @tensor'),
    memory_quiet: steady("signal = 'bandwidth'", 'highest < @bandwidth'),
    others_quiet: steady("signal = 'other'", 'highest < @bandwidth'),
    working: `(${IS_TENSOR} AND highest >= @tensor) OR (signal = 'bandwidth' AND highest >= @bandwidth) OR (signal = 'other' AND highest >= @much)`,
    others_stirring: "signal = 'other' AND highest >= @bandwidth",
    engine_quiet: "signal = 'engine' AND highest < @tensor",
    frozen: 'frozen_fives > 0',
  });
  const owner = 'MAX(workload_kind) AS workload_kind, MAX(workload) AS workload';
  return {
    sql: `
      SELECT scope, node, namespace, pod, ${owner}, ${counts.map(([name]) => `SUM(${name}) AS ${name}`).join(', ')}
      FROM (
        SELECT scope, node, namespace, pod, ${owner},
          ${counts.map(([name, condition]) => `MAX(IF(${condition}, 1, 0)) AS ${name}`).join(', ')}
        FROM (
          SELECT scope, IF(pod IS NULL, node, NULL) AS node, namespace, pod, signal, device,
            MAX(workload_kind) AS workload_kind, MAX(workload) AS workload,
            COUNT(DISTINCT IF(frozen, NULL, began)) AS fives, SUM(IF(frozen, 1, 0)) AS frozen_fives,
            MIN(IF(frozen, NULL, mean)) AS lowest, MAX(IF(frozen, NULL, mean)) AS highest
          FROM (${meansWhere(`${oneOf('write_id', 'write_ids')} AND mig_instance IS NULL`)}) AS means
          WHERE mean <> @no_sample
          GROUP BY 1, 2, 3, 4, 5, 6
        ) AS signals
        GROUP BY scope, node, namespace, pod, device
      ) AS devices
      GROUP BY scope, node, namespace, pod`,
    parameters: {
      ...parametersOf({ from, to: at }, settings),
      write_ids: param.texts(writeIds),
      needed: param.whole(needed),
      much: packed(MUCH_OTHER_WORK),
    },
    row: Activity,
  };
}

/** When each of some devices, and each device of some nodes, last worked. Spinning as in a hang is no work. */
export function deviceWorkQuery(
  span: Span,
  { scopes, nodes, devices }: Record<'scopes' | 'nodes' | 'devices', string[]>,
  settings: Settings,
): Query<DeviceWork> {
  const highest = (condition: string): string => `MAX(IF(${condition}, mean, NULL))`;
  const chosen = `${oneOf('scope', 'scopes')} AND (${oneOf('node', 'nodes')} OR ${oneOf('device', 'devices')})`;
  return {
    sql: `
      SELECT scope, device, MAX(node) AS node, MAX(began) AS worked_at
      FROM (
        SELECT scope, device, began, MAX(node) AS node, ${highest("signal IN ('duty', 'engine')")} AS duty,
          ${highest(IS_TENSOR)} AS tensor, ${highest("signal = 'bandwidth'")} AS bandwidth
        FROM (${meansWhere(chosen)}) AS means
        WHERE mean <> @no_sample AND NOT frozen
        GROUP BY scope, device, began
      ) AS loads
      WHERE duty >= @idle
        AND NOT (duty >= @high AND IFNULL(tensor < @tensor AND bandwidth < @bandwidth, FALSE))
      GROUP BY scope, device`,
    parameters: {
      ...parametersOf(span, settings),
      scopes: param.texts(scopes),
      nodes: param.texts(nodes),
      devices: param.texts(devices),
      idle: packed(settings.thresholds.idle),
    },
    row: DeviceWork,
  };
}

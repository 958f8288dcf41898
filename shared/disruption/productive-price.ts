import type { ProductivePrice } from '../../schemas/disruption.ts';
import type { PriceNote } from '../../schemas/finding.ts';
import type { Settings } from '../../schemas/settings/index.ts';
import type { Consumption } from '../../schemas/terms.ts';
import { HOUR, MINUTE } from '../../schemas/time.ts';
import { hostsPerSlice } from '../catalog/machines.ts';
import { LONGEST_FLEX_START } from '../catalog/offers.ts';
import type { PriceBook } from '../catalog/prices/book.ts';
import { sustainedUseOf } from '../catalog/prices/sustained-use.ts';
import { maxOf, sum, unique } from '../core/lists.ts';
import { regionOf } from '../core/scope.ts';
import type { Node, Workload } from '../fleet/fleet.ts';
import { isBatch, nodesOf } from '../fleet/workloads.ts';
import { dalyInterval, effectiveTime } from './formulas.ts';
import { nodeRateKey, type Rates } from './rates.ts';
import { checkpointTimes } from './training.ts';

interface Known {
  prices: PriceBook;
  disruption: { rates: Rates };
}

interface Estimate extends Pick<ProductivePrice, 'basis' | 'events'> {
  perSecond: number;
}

/** How often the workload loses a node. A null option is each node's own. */
function nodeLoss(workload: Workload, option: Consumption | null, rates: Rates, settings: Settings): Estimate {
  const { minEvents, assumedTimeBetween } = settings.disruption;
  const nodes = nodesOf(workload);
  const each = nodes.map(({ sample }) => {
    const consumption = option ?? sample.consumption;
    const seen = rates.nodes.get(nodeRateKey(sample.machineType, consumption));
    const assumed = assumedTimeBetween[consumption === 'spot' ? 'spot' : 'standard'];
    // A long quiet time refutes the assumption as well as many interruptions do.
    const enough = seen && (seen.events >= minEvents || seen.seconds >= minEvents * assumed);
    return enough
      ? { perSecond: Math.max(1, seen.events) / seen.seconds, seen }
      : { perSecond: 1 / assumed, seen: null };
  });
  const all = sum(each, ({ perSecond }) => perSecond);
  // A service loses only the replica that was on the node, or on its slice.
  const hosts = maxOf(nodes, ({ sample }) => hostsPerSlice(sample)) ?? 1;
  const perSecond = isBatch(workload) ? all : (all / nodes.length) * hosts;
  if (each.some(({ seen }) => seen === null)) return { perSecond, basis: 'assumed', events: 0 };
  return { perSecond, basis: 'fleet', events: sum(unique(each.map(({ seen }) => seen)), (seen) => seen?.events ?? 0) };
}

function estimate(workload: Workload, option: Consumption, rates: Rates, settings: Settings): Estimate {
  const there = nodeLoss(workload, option, rates, settings);
  const own = rates.workloads.get(workload.key);
  if (!own || own.events < settings.disruption.minEvents) return there;
  const perSecond = own.events / own.seconds;
  const sameTerms = nodesOf(workload).every(({ sample }) => (sample.consumption === 'spot') === (option === 'spot'));
  if (sameTerms) return { perSecond, basis: 'workload', events: own.events };
  // What its nodes do not explain, such as its own crashes, would follow it to any option.
  const unexplained = Math.max(0, perSecond - nodeLoss(workload, null, rates, settings).perSecond);
  return { ...there, perSecond: there.perSecond + unexplained };
}

function priceAs({ sample, pool, price }: Node, consumption: Consumption, prices: PriceBook): PriceNote | null {
  if (consumption === sample.consumption) return price;
  const { autopilot, location } = pool.cluster;
  const region = sample.region ?? (location ? regionOf(location) : null);
  return prices.node({ ...sample, region, consumption, autopilot, reservation: null, proposed: true });
}

function heldUsdPerHour({ holdings }: Workload, consumption: Consumption, prices: PriceBook): number | null {
  let total = 0;
  for (const { node, charged } of holdings) {
    const price = priceAs(node, consumption, prices);
    if (!price) return null;
    total += (price.usdPerHour * (1 - sustainedUseOf(price)) * charged) / node.sample.accelerators;
  }
  return total;
}

/**
 * What an hour of work that is kept would cost under a consumption option, for all that the workload holds. Training
 * stops whenever one of its nodes does, and saves at Daly's interval. Null if the workload holds nothing.
 */
export function productivePrice(
  workload: Workload,
  consumption: Consumption,
  { prices, disruption }: Known,
  settings: Settings,
): ProductivePrice | null {
  if (workload.holdings.length === 0) return null;
  const { perSecond, basis, events } = estimate(workload, consumption, disruption.rates, settings);
  const between = 1 / (perSecond + (consumption === 'flex_start' && basis !== 'workload' ? 1 / LONGEST_FLEX_START : 0));
  const { save, restart } = checkpointTimes(workload, settings);
  const interval = isBatch(workload) ? dalyInterval(save, between) : null;
  const effective = effectiveTime({ between, restart, interval: interval ?? 0, save: interval === null ? 0 : save });
  const usdPerHour = heldUsdPerHour(workload, consumption, prices);
  return {
    consumption,
    meanHoursBetween: between / HOUR,
    basis,
    events,
    checkpointMinutes: interval === null ? null : interval / MINUTE,
    effectiveTime: effective,
    usdPerHour,
    usdPerProductiveHour: usdPerHour === null || effective === 0 ? null : usdPerHour / effective,
  };
}

import type { Fix } from '../../schemas/finding.ts';
import { aboutReservation } from '../capacity/about.ts';
import { countsNodes } from '../capacity/needs.ts';
import type { Reservation } from '../capacity/reservations.ts';
import type { PriceBook } from '../catalog/prices/book.ts';
import { groupBy } from '../core/lists.ts';
import { count, listSome } from '../core/words.ts';
import { aboutPool, findingId } from '../fleet/about.ts';
import { type Claim, claimNode } from '../fleet/claims.ts';
import { isEditable } from '../fleet/commands.ts';
import { joinChanges } from '../fleet/fix-parts.ts';
import type { Node, Pool } from '../fleet/fleet.ts';
import { acceleratorsOn, nodeNames } from '../fleet/nodes.ts';
import { ontoReservation } from '../sizing/reserved-pool.ts';
import { cannotTell, fine, RANK, type Rule, type Verdict } from './rule.ts';

type Miss = { node: Node; reservation: Reservation; moves: boolean };

/** The reservation is paid for already, so the move saves the node's whole price, less Autopilot's premium. */
function claimMove(node: Node, moves: boolean, prices: PriceBook): Claim[] {
  const compute = prices.node({ ...node.sample, autopilot: false });
  const part = compute && node.price ? Math.min(1, compute.usdPerHour / node.price.usdPerHour) : 1;
  return claimNode(node, { value: part, cash: moves ? part : 0 });
}

function whyMissed({ sample }: Pool, reservation: Reservation): string {
  if (reservation.sample.specific) return 'only nodes that name the reservation can use it';
  if (sample?.reservationAffinity === 'none') return 'the pool is set to use no reservation';
  return 'the nodes differ from it in a property such as Local SSDs or the minimum CPU platform';
}

function fixFor(pool: Pool, moved: Miss[], left: number): Fix {
  if (moved.length === 0) {
    return {
      summary:
        'TPU nodes that GKE makes can use only a specific reservation: ask your Google account team for one in its place.',
      commands: [],
    };
  }
  const steps = [...groupBy(moved, ({ reservation }) => reservation)].map(([reservation, { length }]) =>
    ontoReservation(pool, reservation, length),
  );
  const summary = isEditable(pool)
    ? `Create a pool on the reservation, move the Pods to it and let this one shrink by ${count(moved.length, 'node')}.`
    : steps[0]?.manifest
      ? "Name the reservation in the Pods' node selector."
      : 'Have the Pods select a ComputeClass whose first priority has this machine type and `reservations.affinity: AnyBestEffort`.';
  const rest = `This leaves ${count(left, 'node')} that another reservation has room for, with no cash counted until a later scan.`;
  return {
    summary,
    ...joinChanges({ cautions: ['Moving restarts the Pods.'] }, ...steps, { cautions: left > 0 ? [rest] : [] }),
  };
}

function finding(pool: Pool, misses: [Miss, ...Miss[]], prices: PriceBook): Verdict {
  const nodes = misses.map(({ node }) => node);
  const moves = [...groupBy(misses, ({ reservation }) => reservation)];
  const fixed = misses.filter(({ moves }) => moves);
  const names = listSome(moves.map(([{ sample }]) => sample.name));
  const because = whyMissed(pool, misses[0].reservation);
  return {
    verdict: 'finding',
    about: aboutPool(pool),
    severity: 'warning',
    summary: `It pays on demand for ${count(nodes.length, 'node')} that the unused reservation ${names} has room for: ${because}.`,
    accelerators: acceleratorsOn(nodes),
    claims: misses.flatMap((miss) => claimMove(miss.node, miss.moves, prices)),
    evidence: {
      because,
      nodes: nodeNames(nodes).slice(0, 20),
      reservations: moves.map(([{ project, sample, inUse }, moved]) => {
        const { name, zone, reserved } = sample;
        return { project, zone, name, reserved, inUse, nodes: moved.length };
      }),
    },
    fix: fixFor(pool, fixed, misses.length - fixed.length),
    related: moves.map(([reservation]) => findingId('unused-reservation', aboutReservation(reservation))),
  };
}

export const reservationMissed: Rule<'waste'> = {
  id: 'reservation-missed',
  analyzer: 'waste',
  rank: RANK.reservation,
  needs: ['cluster'],
  *judge({ clusters, projects, capacity, prices }) {
    const own = new Map(clusters.flatMap(({ nodes }) => nodes.map((node) => [node.key, node])));
    const all = [...capacity.beside].flatMap(([reservation, { missed, movable }]) => {
      const moving = new Set(movable.map(({ key }) => key));
      const nodes = missed.flatMap(({ key }) => own.get(key) ?? []);
      return nodes.map((node) => ({ node, reservation, moves: moving.has(node.key) }));
    });
    const misses = groupBy(all, ({ node }) => node.pool);
    const known = new Set(projects.filter(({ read }) => read.has('reservations')).map(({ name }) => name));
    for (const { pools, project, read } of clusters) {
      for (const pool of pools) {
        const missed = misses.get(pool);
        if (missed) yield finding(pool, missed, prices);
        else if (!known.has(project)) yield cannotTell(aboutPool(pool), 'reservations were not read');
        else if (!countsNodes({ read })) yield cannotTell(aboutPool(pool), 'its nodes were not read');
        else yield fine(aboutPool(pool), 'no unused reservation has room for a node of it that pays on demand');
      }
    }
  },
};

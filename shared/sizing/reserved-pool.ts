import type { Fix } from '../../schemas/finding.ts';
import { type Reservation, sameProject } from '../capacity/reservations.ts';
import { GKE } from '../catalog/labels.ts';
import { count } from '../core/words.ts';
import { isEditable } from '../fleet/commands.ts';
import { toYaml } from '../fleet/controllers/edits.ts';
import type { Pool } from '../fleet/fleet.ts';
import { createPool, freeName, shapeOf } from './new-pool.ts';

/** How to run some of a pool's nodes on a reservation. A pool's reservation cannot be changed, so it takes a new one. */
export function ontoReservation(pool: Pool, reservation: Reservation, nodes: number): Omit<Fix, 'summary'> {
  const { name, zone, specific, requires } = reservation.sample;
  const foreign = !sameProject(reservation.project, pool.cluster.project);
  if (!isEditable(pool)) {
    if (!specific) return { commands: [], cautions: ['Pods can name only a reservation that requires it.'] };
    const nodeSelector = {
      [`${GKE}reservation-name`]: name,
      [`${GKE}reservation-affinity`]: 'specific',
      ...(foreign && { [`${GKE}reservation-project`]: reservation.project }),
    };
    const cautions = [
      `The reservation ${name} has room for ${count(nodes, 'node')} of the pool. Pods that name it stay pending once it is full.`,
    ];
    return { commands: [], manifest: toYaml({ nodeSelector }), cautions };
  }
  const path = foreign ? `projects/${reservation.project}/reservations/${name}` : name;
  const inZone: Pool = {
    ...pool,
    sample: pool.sample && { ...pool.sample, zones: [zone] },
    nodes: pool.nodes.filter(({ sample }) => sample.zone === zone),
  };
  const shape = shapeOf(pool, { reservation: specific ? path : null });
  const create = createPool(inZone, freeName(pool, `${pool.name}-${name}`, 'reserved'), shape, nodes, requires);
  return {
    ...create,
    cautions: ["Add the old pool's other settings, such as its service account and disks."],
  };
}

import { z } from 'zod';
import type { Place } from '../../core/scope.ts';
import type { Json } from './json.ts';

/** How a cluster is read. It travels in messages, so it points at settings and holds no URL or secret. */
export const Access = z.object({
  /** Whether Google's APIs are asked about it. */
  google: z.boolean(),
  kubeContext: z.string().nullable(),
  /** Set if it was deleted, so that only its series are left. */
  deleted: z.object({ autopilot: z.boolean() }).optional(),
  prometheus: z.array(
    z.object({
      /** Its position in the settings' list. */
      server: z.int(),
      /** What picks out the cluster's series; null if the server did not answer when the scan was planned. */
      labels: z.record(z.string(), z.string()).nullable(),
    }),
  ),
});
export type Access = z.infer<typeof Access>;

/** A cluster while a scan is being planned. */
export interface Candidate {
  place: Place;
  access: Access;
  /** Whether it has accelerators, can get them, or was asked for by name. */
  wanted: boolean;
  /** Its description, if a ComputeClass could make it a pool. */
  described?: Json;
  /** An estimate, which only decides the number of shards. */
  accelerators: number;
  /** The addresses of its Kubernetes API. */
  hosts: string[];
  /** The certificate of its cluster authority, or the empty string. */
  authority: string;
  membership: Membership | null;
  /** For a deleted cluster, a time by which its series had ended. */
  goneAt?: number;
  /** What the names of its nodes start with. */
  nodePrefixes: string[];
}

/** A cluster's entry in a fleet. The project is the fleet's host, by id or by number. */
export interface Membership {
  project: string;
  location: string;
  name: string;
}

/** From a membership's name or its Connect gateway URL. */
export function membershipOf(path: string): Membership | null {
  const [, project, location, name] =
    /projects\/([^/]+)\/locations\/([^/]+)\/(?:gkeM|m)emberships\/([^/]+)\/?$/.exec(path) ?? [];
  return project && location && name ? { project, location, name } : null;
}

/** A cluster that the GKE API has not described. */
export const bareCandidate = (place: Place, google: boolean): Candidate => ({
  place,
  access: { google, kubeContext: null, prometheus: [] },
  wanted: true,
  accelerators: 0,
  hosts: [],
  authority: '',
  membership: null,
  nodePrefixes: [],
});

import type { Collection, Scan } from '../../../schemas/scan.ts';
import type { Reading, Sources } from '../../core/ports.ts';
import { placeOf } from '../../core/scope.ts';
import { readProjectCapacity } from './capacity.ts';
import { discover } from './discover.ts';
import { orGap } from './errors.ts';
import { readClusterEvents } from './events.ts';
import { createGoogleClient } from './google.ts';
import type { ClientContext } from './http.ts';
import { readMetrics } from './metrics.ts';
import { readSnapshot } from './nodes.ts';
import { readOperations } from './operations.ts';
import { prometheusOf } from './prometheus-clusters.ts';
import type { LiveContext } from './reach.ts';
import { Access } from './target.ts';

async function* read(collection: Collection, scan: Scan, context: LiveContext): AsyncGenerator<Reading> {
  const { google } = context;
  const { collector, target } = collection;
  const place = placeOf(target.scope);
  if (collector === 'quota') {
    yield* readProjectCapacity(google, place.project, collection);
    yield* readOperations(google, place.project, collection);
    return;
  }
  const access = Access.parse(target.access);
  if (collector === 'metrics') {
    yield* readMetrics(collection, scan, access, context);
    return;
  }
  yield* readSnapshot(place, access, scan.at, context);
  const clients = { google: access.google ? google : null, prometheus: prometheusOf(access, context) };
  yield* readClusterEvents(clients, place, collection);
}

/** Google Cloud, the Kubernetes API and Prometheus, as the settings name them. Nothing is called until it is used. */
export function createLiveSources(given: ClientContext): Sources {
  const context = { ...given, google: createGoogleClient(given) };
  return {
    discover: (scan) => discover(scan, context),
    read: (collection, scan) =>
      orGap(collection.target.scope, `The ${collection.collector}`, read(collection, scan, context)),
  };
}

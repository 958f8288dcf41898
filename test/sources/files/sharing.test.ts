import { expect, test } from 'vitest';
import { readSaved } from '../../support/files.ts';
import { RESERVATION } from '../../support/live-scan.ts';
import { iso, NOON, rawCluster, rawList, rawNode } from '../../support/raw-objects.ts';

const shared = (projectId = '42') => ({
  ...RESERVATION,
  selfLink: RESERVATION.selfLink.replace('acme', 'lender'),
  shareSettings: { shareType: 'SPECIFIC_PROJECTS', projectMap: { 42: { projectId } } },
});
const billed = {
  usage_start_time: iso(NOON - 3600),
  usage_end_time: iso(NOON),
  project: { id: 'acme', number: '42' },
  sku: { description: 'Nvidia L4 GPU running in Americas' },
  cost: 1,
  currency: 'USD',
};

async function read(more) {
  const files = { reservations: [shared()], clusters: [rawCluster('ml')], nodes: rawList(rawNode()), ...more };
  const { scopes, gaps } = await readSaved(files, { at: NOON });
  return { sharedWith: scopes.lender.reservation[0].sharedWith, gaps };
}

test.each([
  ['the list of projects', { projects: [{ projectId: 'acme', projectNumber: '42', name: 'Acme' }] }],
  ["Resource Manager's own form", { projects: [{ projectId: 'acme', name: 'projects/42' }] }],
  [
    "Compute Engine's project",
    { project: { kind: 'compute#project', name: 'acme', defaultServiceAccount: '42-compute@developer.example' } },
  ],
  [
    "a cluster's fleet",
    { clusters: [{ ...rawCluster('ml'), fleet: { project: 'acme', membership: '//hub/projects/42/memberships/ml' } }] },
  ],
  ['the billing export', { billing: [billed] }],
  ['the reservation itself', { reservations: [shared('acme')] }],
])('a project that shares a reservation by number is named by %s', async (_, files) => {
  expect(await read(files)).toEqual({ sharedWith: ['acme'], gaps: [] });
});

test('a number that no file ties to an id is a gap, unless the clusters are known to have another', async () => {
  expect(await read({})).toEqual({ sharedWith: ['42'], gaps: [expect.stringMatching(/spare.*whether acme may use/)] });
  expect((await read({ projects: [{ projectId: 'acme', projectNumber: '7' }] })).gaps).toEqual([]);
});

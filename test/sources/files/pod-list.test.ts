import { expect, test } from 'vitest';
import { readSaved } from '../../support/files.ts';
import { findingsOf, scanOnce } from '../../support/pipeline.ts';
import {
  dcgmSeries,
  minutely,
  NOON,
  prometheusReply,
  rawList,
  rawNode,
  rawObject,
  rawPod,
} from '../../support/raw-objects.ts';
import { A100_X8, nodeSample, podSample, series, worldOf } from '../../support/samples.ts';

const withStatus = (object, status) => ({ ...object, status: { ...object.status, ...status } });
const trimmed = rawNode();
const real = (own = {}) => withStatus(rawNode(own), { nodeInfo: { kernelVersion: '6.6.97+' } });
const pod = rawPod();
const podIn = (namespace) => rawPod({ name: namespace, metadata: { namespace }, spec: { containers: [] } });
const proxy = podIn('kube-system');
const page = (next, ...items) => ({ ...rawList(...items), metadata: { continue: next } });
const deployment = (readyReplicas) =>
  rawObject('Deployment', 'api', { status: { readyReplicas } }, { namespace: 'web' });
const namedUntil = (end) => prometheusReply(dcgmSeries(minutely(end - 120, [0, 0]), { namespace: 'web', pod: 'api' }));
const text = (...documents) => documents.map((one) => JSON.stringify(one)).join('\n');

test.each([
  ['lack kube-system beside images', { a: rawList(withStatus(trimmed, { images: [{}] }), pod) }, /kube-system/],
  ['lack it beside Nodes trimmed of images', { a: rawList(real(), pod) }, /kube-system/],
  ['lack it and ran on a kubelet', { a: rawList(trimmed, withStatus(pod, { hostIP: '10.0.0.2' })) }, /kube-system/],
  ['are of kube-system alone', { a: rawList(real(), proxy) }, /by namespace, of kube-system/],
  ['come a namespace a file', { a: rawList(trimmed, pod), b: rawList(proxy) }, /of kube-system, ml/],
  ['come a namespace a list', { a: text(rawList(real()), rawList(pod), rawList(proxy)) }, /by namespace/],
  ['lack those of a controller', { a: rawList(real(), pod, proxy, deployment(1)) }, /running Pods in web/],
  ['lack those of a node', { a: rawList(real(), real({ name: 'n1' }), pod, proxy) }, /listed on n1/],
  ['lack those that series name', { a: rawList(trimmed, pod), b: namedUntil(NOON) }, /Series name Pods in web/],
])('Pods that %s are not all Pods', async (_, files, reason) => {
  const { first, gaps } = await readSaved(files, { at: NOON });
  expect(first.complete).not.toContain('pods');
  expect(first.pod.length).toBeGreaterThan(0);
  expect(gaps).toEqual([expect.stringMatching(reason)]);
});

test.each([
  ['in one list', { a: rawList(real(), pod, proxy, deployment(0)), b: namedUntil(NOON) }],
  ['in pages', { a: page('b', proxy), b: page('', pod), nodes: rawList(real()) }],
  ['a file each', { a: text(real()), b: text(pod), c: text(proxy) }],
  ['a line each', { a: text(real(), pod, proxy) }],
  ['beside a node that has just come', { a: rawList(real(), real({ name: 'n1', createdAt: NOON - 60 }), pod, proxy) }],
  ['where nothing shows others', { a: rawList(trimmed, pod), b: namedUntil(NOON - 3600) }],
])('Pods %s are all Pods', async (_, files) => {
  const { first, gaps } = await readSaved(files, { at: NOON });
  expect(first.complete).toContain('pods');
  expect(gaps).toEqual([]);
});

test('beside a partial list, a holder that only series name counts, and no node is empty', async () => {
  const listed = podSample('app', 'n0');
  const unlisted = series('n0', { name: 'api', namespace: 'web' }, 90, { device: 'GPU-n0-1' });
  const node = [nodeSample('n0', A100_X8), nodeSample('n1')];
  const world = worldOf({ node, pod: [listed], partial: ['pods'], series: [series('n0', listed, 90), unlisted] });
  const report = await scanOnce(world);
  expect([report.now.allocated, findingsOf(report, 'empty-node')]).toEqual([2, []]);
});

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import pLimit from 'p-limit';
import { parse } from 'yaml';
import { MINUTE } from '../../schemas/time.ts';
import { resourceName } from '../../shared/adapters/gcp/names.ts';
import { messageOf } from '../../shared/core/errors.ts';
import { type Place, placeOf, scopeLabel } from '../../shared/core/scope.ts';
import { clustersCommand, kubectl } from '../../shared/fleet/commands.ts';
import { discover } from '../../shared/sources/live/discover.ts';
import { failedAs } from '../../shared/sources/live/errors.ts';
import { getCluster } from '../../shared/sources/live/gke.ts';
import { type Json, objectsAt } from '../../shared/sources/live/json.ts';
import type { KubeClient } from '../../shared/sources/live/kubernetes.ts';
import { reachCluster } from '../../shared/sources/live/reach.ts';
import { Access } from '../../shared/sources/live/target.ts';
import { bindReaderCommands, READER_ROLE as ROLE } from '../remedies.ts';
import { note } from '../terminal.ts';
import { nameOf } from './configure.ts';
import { describeLacks } from './preflight.ts';
import { agreed, type Session } from './session.ts';
import type { Config } from './store.ts';

const GROUP = 'rbac.authorization.k8s.io';
const [ROLES, BINDINGS] = [`/apis/${GROUP}/v1/clusterroles`, `/apis/${GROUP}/v1/clusterrolebindings`];
const CLUSTERS_AT_ONCE = 8;

const rolePath = ({ root }: Session): string => join(root, 'infra/clusterrole.yaml');

function accountOf({ project }: Session, config: Config, name: 'collect-nodes' | 'plan'): string {
  // The accounts of example.com:project are at project.example.com.
  const domain = project.split(':').reverse().join('.');
  return `${resourceName(nameOf(config), name)}@${domain}.iam.gserviceaccount.com`;
}

const find = (kube: KubeClient, collection: string): Promise<Json | null> =>
  kube.send(`${collection}/${ROLE}`).catch((error: unknown) => {
    if (failedAs(error, 'absent')) return null;
    throw error;
  });

/** A write that has yet to be made. */
type Write = () => Promise<unknown>;

/** The writes that give users the role. The binding's other subjects stay. */
async function bindingWrites(kube: KubeClient, role: Json, users: string[]): Promise<Write[]> {
  const [oldRole, oldBinding] = await Promise.all([find(kube, ROLES), find(kube, BINDINGS)]);
  const write = (collection: string, old: Json | null, object: Json): Write =>
    old
      ? () => kube.send(`${collection}/${ROLE}`, {}, { ...object, metadata: old.metadata }, 'PUT')
      : () => kube.send(collection, {}, object);
  const subjects = objectsAt(oldBinding, 'subjects');
  const added = users.filter((user) => !subjects.some(({ name }) => name === user));
  const binding = {
    apiVersion: `${GROUP}/v1`,
    kind: 'ClusterRoleBinding',
    metadata: { name: ROLE },
    roleRef: { apiGroup: GROUP, kind: 'ClusterRole', name: ROLE },
    subjects: [...subjects, ...added.map((name) => ({ apiGroup: GROUP, kind: 'User', name }))],
  };
  return [
    ...(isDeepStrictEqual(oldRole?.rules, role.rules) ? [] : [write(ROLES, oldRole, role)]),
    ...(added.length === 0 ? [] : [write(BINDINGS, oldBinding, binding)]),
  ];
}

/** The role goes with the binding's last subject. */
async function unbind(kube: KubeClient, users: string[]): Promise<void> {
  const binding = await find(kube, BINDINGS);
  const all = objectsAt(binding, 'subjects');
  const subjects = all.filter(({ name }) => !users.includes(String(name)));
  if (subjects.length === all.length) return;
  if (subjects.length > 0) return void (await kube.send(`${BINDINGS}/${ROLE}`, {}, { ...binding, subjects }, 'PUT'));
  if (await find(kube, ROLES)) await kube.send(`${ROLES}/${ROLE}`, {}, undefined, 'DELETE');
  await kube.send(`${BINDINGS}/${ROLE}`, {}, undefined, 'DELETE');
}

/** The GKE clusters that scans read, as far as the user can see them, and the accounts that read each. */
async function clusterReaders(session: Session, config: Config): Promise<[scope: string, users: string[]][]> {
  session.log.info('Finding clusters');
  const at = Math.floor(session.clock.now());
  const settings = { ...session.settings, kubeContexts: [], prometheus: [] };
  const {
    clusters,
    standby = [],
    gaps,
  } = await discover({ id: 'deploy', at, from: at - 15 * MINUTE, until: at, startedAt: at }, { ...session, settings });
  for (const { scope, reason } of gaps) note(`warning: clusters in ${scopeLabel(scope)} may be missed. ${reason}`);
  const collector = accountOf(session, config, 'collect-nodes');
  const existing = clusters.filter(({ access, goneAt }) => goneAt === undefined && Access.parse(access).google);
  const readers = new Map(existing.map(({ scope }) => [scope, [collector]]));
  // It is the plan that asks whether Pods wait for a cluster's first accelerators.
  for (const { target } of standby) readers.set(target.scope, [collector, accountOf(session, config, 'plan')]);
  return [...readers];
}

const reach = async (session: Session, place: Place): Promise<KubeClient> =>
  reachCluster(await getCluster(session.google, place), null, session);

/** Offers to bind the role wherever it is missing or out of date. A cluster that is left out gets commands instead. */
export async function bindClusters(session: Session, config: Config): Promise<void> {
  const role: Json = parse(readFileSync(rolePath(session), 'utf8'));
  const limit = pLimit(CLUSTERS_AT_ONCE);
  const inspect = async (scope: string, users: string[]): Promise<Write[]> => {
    if (!session.options.bind) throw new Error('--no-bind was given');
    return bindingWrites(await reach(session, placeOf(scope)), role, users);
  };
  const readers = await clusterReaders(session, config);
  const inspected = await Promise.allSettled(readers.map(([scope, users]) => limit(inspect, scope, users)));
  for (const [index, [scope, users]] of readers.entries()) {
    const [place, label, result] = [placeOf(scope), scopeLabel(scope), inspected[index]];
    const leave = (cause: unknown): void => {
      const commands = [
        clustersCommand(place, 'get-credentials'),
        ...bindReaderCommands((...words) => kubectl(place, ...words), rolePath(session), ...users),
      ];
      const problem = `warning: ${ROLE} was not bound in ${label}: ${messageOf(cause)}. Without it, its Pods are a gap.`;
      note(describeLacks([{ problem, commands }]));
    };
    if (result?.status !== 'fulfilled') leave(result?.reason);
    else if (result.value.length === 0) continue;
    else if (!session.options.yes && !session.prompts) leave('that takes a terminal, or --yes');
    else if (!(await agreed(session, `Bind the read-only ClusterRole ${ROLE} in ${label}?`))) leave('you declined');
    else {
      const writeAll = async (): Promise<void> => {
        for (const write of result.value) await write();
      };
      await writeAll().then(() => note(`Bound ${ROLE} in ${label}.`), leave);
    }
  }
}

export async function unbindClusters(session: Session, config: Config): Promise<void> {
  const limit = pLimit(CLUSTERS_AT_ONCE);
  const users = (['collect-nodes', 'plan'] as const).map((name) => accountOf(session, config, name));
  const release = async (scope: string): Promise<void> => {
    const place = placeOf(scope);
    try {
      if (!session.options.bind) throw new Error('--no-bind was given');
      await unbind(await reach(session, place), users);
    } catch (error) {
      const problem = `warning: ${ROLE} may be left in ${scopeLabel(scope)}: ${messageOf(error)}`;
      note(describeLacks([{ problem, commands: [kubectl(place, 'delete', 'clusterrolebinding,clusterrole', ROLE)] }]));
    }
  };
  await Promise.all((await clusterReaders(session, config)).map(([scope]) => limit(release, scope)));
}

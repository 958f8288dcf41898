import type { Settings } from '../../schemas/settings/index.ts';
import type { Holder } from '../disruption/stalls.ts';
import { MODEL_SERVERS, serverOf } from './servers.ts';

// A model server that spans nodes spins while it waits for requests, just as hung training does. The devices cannot tell
// the two apart, and the kind does not either: torchrun often runs as a StatefulSet, and a server on Ray.

const words = (...stems: string[]): RegExp => new RegExp(`(?<![a-z])(?:${stems.join('|')})(?![a-z])`, 'i');

const TRAINING = words(
  ...['(?:pre-?)?train(?:ing|ers?)?', 'fine-?tun(?:er|ing)', 'ddp', 'fsdp'],
  ...['torchrun', 'torchtitan', 'torchtune', 'horovod', 'axolotl', 'verl', 'openrlhf'],
);
/** A server is often named for how its model was trained, or for a framework that serves too. */
const TRAINED = words('fine-?tune', 'sft', 'rlhf', 'deepspeed', 'megatron');
const SERVING = words('serv(?:e|er|ing|ice)', 'infer(?:ence)?', 'predict(?:or|ion)?', 'api', 'chat', 'embeddings?');
// Inference also runs in batches, and training has parameter servers.
const SERVING_A_PORT = words('serv(?:e|ing)', '(?<!param(?:eter)?[-_]?)server', 'api');
const IN_BATCHES = words('batch', 'offline', 'eval(?:s|uate|uation)?');

const NAMING_LABELS = ['app', 'app.kubernetes.io/name', 'app.kubernetes.io/component'];

/** What its owners call it. A registry's host and project are shared with other work, so only an image's own name counts. */
function namesOf({ about: { subject }, parts }: Holder): string {
  const pod = parts[0]?.holding?.pod;
  const containers = pod?.containers.filter(({ accelerators }) => accelerators > 0) ?? [];
  return [
    subject.name,
    ...NAMING_LABELS.map((key) => pod?.labels[key]),
    ...containers.flatMap(({ name, image }) => [name, image.split('/').at(-1)]),
  ].join(' ');
}

/** Whether a workload waits for requests, or computes until it is done. Null if nothing says. */
export function purposeOf(holder: Holder, countsRequests: boolean, settings: Settings): 'serves' | 'computes' | null {
  const { namespace, name, workloadKind } = holder.about.subject;
  if (settings.disruption.workloads.some((one) => one.namespace === namespace && one.name === name)) return 'computes';
  if (countsRequests || /Service(\.|$)/.test(workloadKind)) return 'serves';
  const names = namesOf(holder);
  const workload = holder.parts[0]?.holding?.workload;
  const hasServer = workload !== undefined && serverOf(workload) !== null;
  // Reinforcement learning and batch inference run in images that hold a model server.
  if (holder.type !== 'service') {
    if (TRAINING.test(names)) return 'computes';
    if (holder.type !== 'batch' && hasServer && !TRAINED.test(names)) return 'serves';
    const namesServer = hasServer || Object.values(MODEL_SERVERS).some(({ image }) => image.test(names));
    return SERVING_A_PORT.test(names) || (namesServer && !IN_BATCHES.test(names)) ? null : 'computes';
  }
  if (hasServer || SERVING.test(names)) return 'serves';
  return TRAINING.test(names) ? 'computes' : null;
}

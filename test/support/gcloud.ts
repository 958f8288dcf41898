import { execFileSync } from 'node:child_process';

const words = (text) => text.trim().split(/\s+/);
const GKE_PLACE = 'location project async';
const AUTOSCALING = 'enable-autoscaling min-nodes max-nodes total-min-nodes total-max-nodes location-policy';

/**
 * Flags from the synopsis of each command in the gcloud reference, as far as they bear on accelerators. A command takes
 * any of `flags`, and flags of exactly one of `oneOf`. `--no-` goes before a boolean flag to turn it off.
 */
export const GCLOUD = {
  'container node-pools create': {
    flags: `${GKE_PLACE} cluster ${AUTOSCALING} accelerator machine-type num-nodes node-locations node-labels node-taints
      spot preemptible flex-start enable-queued-provisioning max-run-duration reservation reservation-affinity
      tpu-topology placement-type placement-policy enable-autorepair sandbox enable-confidential-nodes
      ephemeral-storage-local-ssd local-ssd-count min-cpu-platform`,
  },
  'container node-pools update': {
    flags: `${GKE_PLACE} cluster`,
    oneOf: [
      AUTOSCALING,
      'accelerator',
      'node-taints',
      'node-labels',
      'consolidation-delay',
      'node-locations',
      'enable-autorepair enable-autoupgrade',
    ],
  },
  'container node-pools delete': { flags: `${GKE_PLACE} cluster` },
  'container clusters update': {
    flags: GKE_PLACE,
    oneOf: [
      // GKE's guide to DCGM metrics gives these two together.
      'monitoring enable-managed-prometheus',
      'enable-dns-access',
      'remove-maintenance-exclusion',
      'add-maintenance-exclusion-name add-maintenance-exclusion-start add-maintenance-exclusion-end add-maintenance-exclusion-scope',
    ],
  },
  'container clusters upgrade': { flags: `${GKE_PLACE} master node-pool cluster-version` },
  'container clusters resize': { flags: `${GKE_PLACE} node-pool num-nodes` },
  'container clusters describe': { flags: 'location project format' },
  'compute reservations create': {
    flags: 'project zone vm-count machine-type accelerator local-ssd min-cpu-platform require-specific-reservation',
  },
  'compute reservations update': { flags: 'project zone vm-count add-share-with remove-share-with' },
  'compute reservations delete': { flags: 'project zone async' },
  'beta quotas preferences create': {
    flags: 'project service quota-id preferred-value dimensions email justification',
    names: 0,
  },
};

export const ACCELERATOR_KEYS = words(
  'type count gpu-driver-version gpu-partition-size gpu-sharing-strategy max-shared-clients-per-gpu',
);

/**
 * The arguments that each command line gives its program, as bash reads it. The programs are shell functions that print
 * their arguments, and there is no PATH, so nothing is run.
 */
export function argumentsOf(lines) {
  const stub = (name) => `${name}() { printf '%s\\0' ${name} "$@"; printf '\\1'; }`;
  const script = ['set -e', 'PATH=/nonexistent', stub('gcloud'), stub('kubectl'), ...lines].join('\n');
  const output = execFileSync('bash', ['--noprofile', '--norc'], { input: script, encoding: 'utf8' });
  return output
    .split('\x01')
    .slice(0, -1)
    .map((call) => call.split('\0').slice(0, -1));
}

/** Splits arguments into those without a name, and flags. A flag without a value is true. */
export function parseArguments(all) {
  const named = all.filter((word) => word.startsWith('--')).map((word) => /^--([^=]+)(?:=(.*))?$/s.exec(word));
  return {
    plain: all.filter((word) => !word.startsWith('--')),
    flags: Object.fromEntries(named.map(([, name, value]) => [name, value ?? true])),
  };
}

/** What gcloud's reference would have against a call. */
export function objectionsTo(all) {
  const { plain, flags } = parseArguments(all.slice(1));
  const verb = Object.keys(GCLOUD).find((name) => `${plain.join(' ')} `.startsWith(`${name} `));
  if (!verb) return [`no such command: ${plain.join(' ')}`];
  const { flags: free, oneOf = [], names = 1 } = GCLOUD[verb];
  const given = Object.keys(flags).map((flag) => (flags[flag] === true ? flag.replace(/^no-/, '') : flag));
  const known = words([free, ...oneOf].join(' '));
  const groups = oneOf.filter((group) => given.some((flag) => words(group).includes(flag)));
  const keys = String(flags.accelerator ?? 'type=')
    .split(',')
    .map((part) => part.split('=')[0]);
  const has = (pattern) => given.some((flag) => pattern.test(flag));
  return [
    ...given.filter((flag) => !known.includes(flag)).map((flag) => `no flag --${flag}`),
    ...keys.filter((key) => !ACCELERATOR_KEYS.includes(key)).map((key) => `no accelerator key ${key}`),
    plain.length !== words(verb).length + names && `it takes ${names} name`,
    oneOf.length > 0 && groups.length !== 1 && 'it takes one group of settings',
    has(/^total-m/) && has(/^m(in|ax)-nodes/) && 'total and per-zone limits exclude each other',
    !flags.project && 'it names no project',
    Object.values(flags).some((value) => /\b(undefined|null|NaN)\b/.test(value)) && 'a value is missing',
  ].filter(Boolean);
}

export const allDocumentedFlags = () =>
  new Set(Object.values(GCLOUD).flatMap(({ flags, oneOf = [] }) => words([flags, ...oneOf].join(' '))));

import { command } from '../shared/core/shell.ts';

// The commands that both doctor and deploy print.

/** The name of the ClusterRole that scans read with, and of its binding. */
export const READER_ROLE = 'chipwatch-reader';

/** `kubectl` makes a command line for the cluster. */
export const bindReaderCommands = (
  kubectl: (...words: string[]) => string,
  rolePath: string,
  ...users: string[]
): string[] => [
  kubectl('apply', '-f', rolePath),
  kubectl(
    'create',
    'clusterrolebinding',
    READER_ROLE,
    `--clusterrole=${READER_ROLE}`,
    ...users.map((user) => `--user=${user}`),
  ),
];

/** Null unless the problem is that user credentials have no quota project. */
export const quotaProjectCommand = (problem: string, project: string): string | null =>
  /requires a quota project/.test(problem)
    ? command('gcloud', 'auth', 'application-default', 'set-quota-project', project)
    : null;

const BINDERS: Record<string, string[]> = {
  projects: ['projects'],
  folders: ['resource-manager', 'folders'],
  organizations: ['organizations'],
};

/** `resource` is such as `projects/ID` or `folders/NUMBER`. */
export function grantCommand(resource: string, member: string, role: string): string {
  const [kind = '', id] = resource.split('/');
  return command(
    'gcloud',
    ...(BINDERS[kind] ?? []),
    'add-iam-policy-binding',
    id,
    `--member=${member}`,
    `--role=${role}`,
    '--condition=None',
  );
}

/** Who scans. User credentials do not state their address, so a placeholder stands for it. */
export const callerOf = (email: string | undefined): { user: string; member: string } =>
  email ? { user: email, member: `serviceAccount:${email}` } : { user: 'YOUR_EMAIL', member: 'user:YOUR_EMAIL' };

// Stopping what runs to an end, or can be suspended.
import type { Fix } from '../../../schemas/finding.ts';
import type { Controller } from '../../../schemas/samples/control.ts';
import { quote } from '../../core/shell.ts';
import { step } from '../fix-parts.ts';
import { describeOnly, type Home, inNamespace, mergePatch, remove, run, setField } from './edits.ts';

export const LOSES_WORK = 'Its Pods are deleted, and whatever they have not saved is lost.';
const KUEUE_WORKLOADS = 'workloads.kueue.x-k8s.io';

function deactivate(home: Home, job: Controller, workload: string | null): Fix {
  const summary = 'Kueue would resume it if it were suspended, so deactivate its Workload, which also frees its quota.';
  if (!workload && !job.uid)
    return {
      summary: `${summary} The command lists the Workloads: set spec.active to false in its own.`,
      commands: [inNamespace(home, 'get', KUEUE_WORKLOADS)],
    };
  const find = inNamespace(
    home,
    'get',
    KUEUE_WORKLOADS,
    `--selector=kueue.x-k8s.io/job-uid=${job.uid}`,
    '--output=name',
  );
  const set = (active: boolean): string =>
    workload
      ? inNamespace(home, 'patch', `${KUEUE_WORKLOADS}/${workload}`, ...mergePatch({ spec: { active } }))
      : `${inNamespace(home, 'patch', ...mergePatch({ spec: { active } }))} "$(${find})"`;
  return {
    summary,
    commands: [set(false)],
    cautions: [LOSES_WORK],
    undo: step('Activate the Workload; it queues again.', set(true)),
  };
}

/** KubeRay suspends only a job that is still running and that shuts its cluster down. */
function unsuspendable(home: Home, job: Controller): Fix | null {
  const { fields } = job;
  if (!fields) {
    const summary = 'The RayJob was not read, and KubeRay suspends only some. Delete it if it has finished.';
    return describeOnly(home, job, summary);
  }
  const finished = ['Complete', 'Failed'].includes(String(fields['status.jobDeploymentStatus']));
  if (!finished && fields['spec.shutdownAfterJobFinishes'] === true) return null;
  return {
    summary: finished
      ? 'The job has finished and its cluster is still up. Delete the RayJob.'
      : 'KubeRay cannot suspend it, since shutdownAfterJobFinishes is false. See what it waits for, then delete the RayJob.',
    ...remove(home, job),
    cautions: ["Its cluster goes with it, and so do the logs and anything else on its Pods' disks."],
  };
}

export function suspend(home: Home, job: Controller, path: string[]): Fix {
  const refused = job.kind === 'RayJob' && unsuspendable(home, job);
  if (refused) return refused;
  if (job.kueue) return deactivate(home, job, job.kueue.workload);
  if (job.kind === 'RayService') {
    return {
      summary: 'Suspend it until it is needed.',
      ...setField(home, job, path, true, false),
      cautions: [
        'Its Ray cluster and its Kubernetes Services are deleted, and it answers no request until it is resumed.',
        'If kubectl warns of an unknown field, this KubeRay cannot suspend a RayService and nothing changed: delete it instead.',
      ],
    };
  }
  return {
    summary: 'Look at its logs to see what it waits for, then suspend it.',
    ...setField(home, job, path, true, false),
    cautions: [LOSES_WORK],
  };
}

export const shutDown = (home: Home, workflow: Controller): Fix => ({
  summary: 'Look at its logs to see what it waits for, then stop the Workflow. Its exit handlers still run.',
  commands: [run(home, 'patch', workflow, ...mergePatch({ spec: { shutdown: 'Stop' } }))],
  cautions: [LOSES_WORK],
  undo: step('A stopped Workflow has failed. argo retry runs its unfinished steps again.'),
});

/** Volcano's Job has no field for it, and takes orders from Command objects, as `vcctl job suspend` makes them. */
export function abort(home: Home, job: Controller): Fix {
  const { name, uid } = job;
  if (!uid) return describeOnly(home, job, 'Abort it with vcctl job suspend.');
  const order = (action: string): string => {
    const target = { apiVersion: 'batch.volcano.sh/v1alpha1', kind: 'Job', name, uid };
    const metadata = { generateName: `${action.toLowerCase()}-`, ownerReferences: [target] };
    const body = { apiVersion: 'bus.volcano.sh/v1alpha1', kind: 'Command', metadata, action, target };
    return `${inNamespace(home, 'create', '--filename=-')} <<< ${quote(JSON.stringify(body))}`;
  };
  return {
    summary: 'Look at its logs to see what it waits for, then have Volcano abort it.',
    commands: [order('AbortJob')],
    cautions: [LOSES_WORK],
    undo: step('Have Volcano resume it.', order('ResumeJob')),
  };
}

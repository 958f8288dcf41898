import type { Settings } from '../../../schemas/settings/index.ts';
import { type About, aboutWorkload } from '../../fleet/about.ts';
import type { Cluster, Workload } from '../../fleet/fleet.ts';
import { runsName } from '../../fleet/keys.ts';
import { USER_LABEL } from '../../fleet/users.ts';
import type { WorkloadStretch } from './queries.ts';

/** Between two runs nothing is listed, so the ledger's team and user stand in for the labels that gave them. */
export function aboutRuns(
  cluster: Cluster,
  last: WorkloadStretch,
  pools: string[],
  present: Workload | undefined,
  settings: Settings,
): About {
  const { namespace, workloadKind, workload, baseName, team, user } = last;
  const name = runsName(workloadKind, workload, baseName);
  const labels = {
    ...(team && settings.teamLabels[0] && { [settings.teamLabels[0]]: team }),
    ...(user && { [USER_LABEL]: user }),
  };
  const unlisted = {
    cluster,
    namespace: namespace ?? '',
    kind: workloadKind ?? '',
    name,
    baseName,
    sample: null,
    holdings: [],
    waiting: [],
  };
  const about = aboutWorkload(present ?? unlisted);
  return {
    ...about,
    subject: { ...about.subject, name },
    owners: present ? about.owners : [{ labels, annotations: {} }, ...about.owners],
    pools,
  };
}

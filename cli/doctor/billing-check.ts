import { tableParts } from '../../schemas/settings/billing.ts';
import { SLICE } from '../../shared/billing/store-export.ts';
import { GIB } from '../../shared/core/bytes.ts';
import { messageOf } from '../../shared/core/errors.ts';
import { command } from '../../shared/core/shell.ts';
import { formatNumber } from '../../shared/core/words.ts';
import { createBillingExport } from '../../shared/sources/live/billing.ts';
import { disabledProjectOf, failedAs } from '../../shared/sources/live/errors.ts';
import type { LiveContext } from '../../shared/sources/live/reach.ts';
import { callerOf, grantCommand } from '../remedies.ts';
import { type Check, resultsFor } from './check.ts';

/** Whether the export's own query would run, by a dry run, which BigQuery does not bill. */
export async function checkBilling(context: LiveContext): Promise<Check[]> {
  const { table: name, maxGibPerQuery } = context.settings.billing;
  if (name === undefined) return [];
  const { ok, failed } = resultsFor(name, 'billing');
  const billing = createBillingExport(context);
  const now = Math.floor(context.clock.now());
  try {
    const gib = (await billing.bytesToRead({ from: now - SLICE, to: now })) / GIB;
    if (gib <= maxGibPerQuery) return [ok('The billing export can be queried.')];
    return [
      failed(`A query would read ${formatNumber(gib)} GiB. Raise billing.maxGibPerQuery, which is ${maxGibPerQuery}.`),
    ];
  } catch (error) {
    if (failedAs(error, 'disabled')) {
      const project = disabledProjectOf(error) ?? billing.runsIn;
      return [
        failed(
          error.message,
          command('gcloud', 'services', 'enable', 'bigquery.googleapis.com', `--project=${project}`),
        ),
      ];
    }
    if (!failedAs(error, 'denied')) return [failed(messageOf(error))];
    const { member } = callerOf((await context.google.credentials()).email);
    const { project, dataset, table } = tableParts(name);
    const grant = error.message.includes('bigquery.jobs.create')
      ? grantCommand(`projects/${billing.runsIn}`, member, 'roles/bigquery.jobUser')
      : command(
          'bq',
          'add-iam-policy-binding',
          `--member=${member}`,
          '--role=roles/bigquery.dataViewer',
          `${project}:${dataset}.${table}`,
        );
    return [failed(error.message, grant)];
  }
}

export interface Check {
  /** A project, a cluster, a receiver, or chipwatch itself. */
  subject: string;
  check:
    | 'settings'
    | 'credentials'
    | 'apis'
    | 'roles'
    | 'discovery'
    | 'reachability'
    | 'rbac'
    | 'telemetry'
    | 'billing'
    | 'receivers';
  /** With a warning, scans run and see less than they could. */
  status: 'ok' | 'warning' | 'failed';
  message: string;
  /** What mends it, in order. */
  commands: string[];
}

/** Makers of one subject's results of one check. */
export function resultsFor(subject: string, check: Check['check']) {
  const result =
    (status: Check['status']) =>
    (message: string, ...commands: string[]): Check => ({ subject, check, status, message, commands });
  return { ok: result('ok'), warning: result('warning'), failed: result('failed') };
}

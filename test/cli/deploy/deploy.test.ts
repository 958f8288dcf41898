import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeEach, describe, expect, test } from 'vitest';
import { Terraform } from '../../../cli/deploy/terraform.ts';
import { PROJECT, READER, SLACK_SECRET, STORE, startProject } from '../../support/deploy/index.ts';
import { standInRbac, standInTerraform, table, tableChange } from '../../support/deploy/stand-ins.ts';
import { saveFiles, temporaryFolder } from '../../support/folders.ts';
import { Refusal } from '../../support/loopback.ts';

let project;
let terraform;
let rbac;
beforeEach(async () => {
  project = await startProject();
  terraform = standInTerraform(project);
  rbac = standInRbac(project);
});
afterEach(() => project.close());

const deploy = (args, host = {}) => project.run(args, { terraform, ...host });
const first = (...args) => deploy(['--scan', 'acme', '--yes', ...args], { env: project.webhook });
const settingsFile = (text) => ['--config', join(saveFiles({ 'settings.yaml': text }), 'settings.yaml')];
const tick = () => project.scheduler.jobs.get('chipwatch-tick');
const storedSecrets = (path = SLACK_SECRET) => project.admin.resources.get(path)?.values;
const expectUntouched = () => expect([project.events, [...project.admin.resources]]).toEqual([[], []]);

function typing(secret, ...answers) {
  const asked = [];
  const ask = (answer) => async (question) => {
    asked.push(question);
    return answer();
  };
  return { asked, secret: ask(() => secret), confirm: ask(() => answers.shift()) };
}

test('a first run asks, applies, binds and tests before it scans; a rerun with no flags changes nothing', async () => {
  const prompts = typing(project.slack.webhookUrl(), true, true);
  const { code, stdout, stderr } = await deploy(['--scan', 'acme', '--operator', 'ops@example.com'], { prompts });
  expect({ code, stderr }).toMatchObject({ code: 0 });
  expect(prompts.asked.join('\n')).toMatch(/^Slack webhook.*\nApply this plan\?\nBind .*main\?$/);
  expect(project.events).toEqual(['apply', 'POST clusterroles', 'POST clusterrolebindings', 'test while PAUSED']);
  expect(rbac.get('clusterrolebindings').subjects).toMatchObject([{ kind: 'User', name: READER }]);
  expect([project.slack.messages.length, tick().state]).toEqual([1, 'ENABLED']);
  expect(project.scheduler.runs).toEqual(['chipwatch-prices-due', 'chipwatch-tick']);
  expect(stdout).toMatch(/Add 1 resource.*Total +\$\d.*For 8 accelerators.*report --dataset watch-project\.chipwatch/s);
  expect(stdout).toContain('https://storage.cloud.google.com/chipwatch-reports-123456789012/latest.html');
  expect(storedSecrets()).toEqual([project.slack.webhookUrl()]);
  expect(JSON.stringify([stdout, stderr, project.config(), terraform.applied])).not.toContain(project.slack.secret);

  tick().state = 'PAUSED';
  expect(await deploy([])).toMatchObject({ code: 0, stdout: expect.stringContaining('need no change') });
  expect([project.events.length, project.scheduler.runs.length, tick().state]).toEqual([4, 2, 'PAUSED']);
});

test('in a cluster with no accelerator pool yet, the plan is bound too, and unbound again', async () => {
  const [main] = project.google.clusters.get('acme');
  project.google.clusters.set('acme', [{ ...main, name: 'new', nodePools: [] }]);
  await first();
  const users = rbac.get('clusterrolebindings').subjects.map(({ name }) => name);
  expect(users).toEqual([READER, READER.replace('collect-nodes', 'plan')]);
  await deploy(['--destroy', '--yes', '--allow-data-loss']);
  expect(rbac.size).toBe(0);
});

test('nothing changes in a dry run, after a no, or where nobody can be asked', async () => {
  expect(await deploy(['--dry-run'])).toMatchObject({ code: 0, stdout: expect.stringContaining('Store the secret') });
  expect(await deploy([], { prompts: typing(project.slack.webhookUrl(), false) })).toMatchObject({ code: 0 });
  expect(await deploy([], { env: project.webhook })).toMatchObject({ code: 2, stderr: expect.stringMatching(/--yes/) });
  expectUntouched();
});

test('the settings are stored as written, and keep what is scanned when a new file names nothing', async () => {
  const text = `# Costs \${money}\nprojects:   [acme]\nscan: { every: 2h }\nretention:\n  results: 1100d\n`;
  await first(...settingsFile(text), '--set', 'memory=2Gi', '--reader', 'group:finops@example.com');
  expect(terraform.applied).toMatchObject({ settings: text, memory: '2Gi', readers: ['group:finops@example.com'] });
  expect(JSON.parse(terraform.applied.settings_json)).toMatchObject({
    scan: { every: '7200s' },
    retention: { samples: null, results: '95040000s' },
  });
  const module = readdirSync('infra').flatMap((file) => (file.endsWith('.tf') ? readFileSync(`infra/${file}`) : []));
  const sections = [...module.join().matchAll(/local\.written\.(\w+)/g)].map(([, section]) => section);
  expect(Object.keys(JSON.parse(terraform.applied.settings_json))).toEqual(expect.arrayContaining(sections));
  expect((await deploy(['--show-settings'])).stdout).toBe(text);
  expect((await deploy(['--dry-run', ...settingsFile(text.replace('2h', '3h'))])).stdout).toContain(
    'Change the settings:\n  - scan: { every: 2h }\n  + scan: { every: 3h }\nChange 1 resource',
  );

  await deploy([
    '--yes',
    ...settingsFile('# New\nthresholds: { busy: 30 }\n'),
    '--scan',
    'folders/12',
    '--set=memory=',
  ]);
  expect(terraform.applied.settings).toMatch(/^# New\nthresholds.*\nprojects:\n {2}- acme\nfolders:\n {2}- "12"\n$/);
  expect(terraform.applied).not.toHaveProperty('memory');
  expect(terraform.applied.readers).toHaveLength(1);
});

test("each of the settings' secrets is asked for once, and only its users get it", async () => {
  const file = settingsFile(`
    prometheus: [${project.google.url}]
    alerts: { receivers: { ml: { slack: { webhookUrlEnv: ML_HOOK } } } }`);
  const prompts = typing(project.slack.webhookUrl('ml'));
  await deploy(['--yes', ...file], { prompts, env: { CHIPWATCH_PROMETHEUS_TOKEN: 'token' } });
  await deploy(['--yes'], { prompts });
  expect(prompts.asked).toEqual(['ML_HOOK']);
  expect(terraform.applied).toMatchObject({
    alert_secrets: { ML_HOOK: 'chipwatch-ml-hook' },
    source_secrets: { CHIPWATCH_PROMETHEUS_TOKEN: 'chipwatch-prometheus-token' },
  });
  expect(project.slack.messages).toMatchObject([{ channel: 'ml' }]);
});

test.each([
  [['--scan', 'Not an id'], '', /expected a project id/],
  [['--reader', 'finops@example.com'], '', /not a principal/],
  [['--operator', 'nobody'], '', /not a mail address/],
  [['--region', 'us-central1-a'], '', /not a region/],
  [['--set', 'memroy=2Gi'], '', /one of .*memory/],
  [['--set', 'retention_days={}'], '', /belongs in the settings/],
  [['--secret', 'https://s3cret'], '', /takes the name of a variable/],
  [['--destroy'], '', /no deployment/],
  [[], '', /nobody would get alerts/],
  [[], 's3cret', /CHIPWATCH_SLACK_WEBHOOK_URL/],
  [[], 'smtp://user:s3cret@127.0.0.1', /--mail-to/],
  [settingsFile('scan: { every: 45m }'), '', /scan.every must be one of/],
  [settingsFile('\nthreshold: 1'), '', /settings.yaml, line 2/],
])('bad input changes nothing: %j %s', async (args, typed, message) => {
  const { code, stderr } = await deploy(['--yes', ...args], { prompts: typing(typed) });
  expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringMatching(message) });
  expect(stderr).not.toContain('s3cret');
  expectUntouched();
});

describe('what is lacking', () => {
  test('is listed together, with the commands that mend it', async () => {
    project.google.lacking.add('iam.roles.create');
    project.google.route(/\/billingInfo$/, () => ({}));
    const { code, stderr } = await deploy(['--yes'], { terraform: new Terraform(temporaryFolder(), { PATH: '' }) });
    expect(code).toBe(1);
    expect(stderr).toMatch(
      /PATH has none.*brew install.*run bundle.*gcloud billing projects link.*--role=roles\/iam.roleAdmin/s,
    );
    expectUntouched();
  });

  test.each([
    [401, 'Invalid credentials', 'gcloud auth application-default login'],
    [403, 'The API has not been used in project 77 before', 'serviceusage.googleapis.com --project=77'],
    [403, 'The API requires a quota project', `set-quota-project ${PROJECT}`],
  ])('in a project that answers %d %s', async (status, message, command) => {
    project.google.fault({ when: `/v3/projects/${PROJECT}`, status, message });
    expect(await first()).toMatchObject({ code: 1, stderr: expect.stringContaining(command) });
  });

  test('on a scanned folder', async () => {
    project.google.lacking.add('resourcemanager.folders.setIamPolicy');
    expect((await first('--scan', 'folders/12')).stderr).toMatch(/folders add-iam-policy-binding 12 .*folderIamAdmin/);
    expectUntouched();
  });

  test("a bucket of somebody else's is not trusted", async () => {
    project.admin.resources.set(`/storage/v1/b/${STORE}`, { projectNumber: '1' });
    expect(await first()).toMatchObject({ code: 1, stderr: expect.stringContaining('belongs to another project') });
  });
});

describe('after a failure', () => {
  const refusing = (method) => () => project.admin.failNext(method, { status: 400 });
  const failing = (method) => () => Object.assign(terraform, { failing: method });
  const switching = (fault) => () => Object.assign(project.faults, { [fault]: true });
  function mend() {
    terraform.failing = null;
    Object.assign(project.faults, { scanHangs: false, notifyIsDown: false });
  }

  test.each([
    ['planning', failing('plan'), /plan failed/, true],
    ['making the bucket', refusing('buckets.insert'), /cannot create gs:/, true],
    ['storing the configuration', refusing('objects.insert'), /cannot write to gs:/, true],
    ['enabling Secret Manager', refusing('services.enable'), /cannot store the secret/, false],
    ['storing the secret', refusing('secrets.addVersion'), /cannot store the secret/, false],
    ['applying', failing('apply'), /apply failed/, false],
    ['waiting for the notifier', switching('notifyIsDown'), /chipwatch-notify did not answer/, false],
    ['waiting for the scan', switching('scanHangs'), /first scan has not finished.*dead-letters list/s, false],
  ])('in %s, the next run finishes', async (step, plant, message, needsFlags) => {
    plant();
    expect(await first()).toMatchObject({ code: 1, stderr: expect.stringMatching(message) });
    expect(tick()?.state === 'ENABLED').toBe(step === 'waiting for the scan');
    mend();
    const again = needsFlags ? await first() : await deploy(['--yes'], { env: project.webhook });
    expect(again).toMatchObject({ code: 0 });
    expect(project.config()).toMatchObject({ stage: 'running', settings: 'projects:\n  - acme\n' });
    expect([storedSecrets().length, project.slack.messages.length, tick().state]).toEqual([1, 1, 'ENABLED']);
  });

  test('in starting the schedule, the next run starts it', async () => {
    const { apply } = terraform;
    terraform.apply = () => apply().then(() => Object.assign(tick(), { denied: true }));
    expect(await first()).toMatchObject({ code: 1, stderr: expect.stringContaining('roles/cloudscheduler') });
    tick().denied = false;
    expect(await deploy([])).toMatchObject({ code: 0 });
    expect([project.slack.messages.length, tick().state]).toEqual([1, 'ENABLED']);
  });

  test('of the test message, nothing scans until another secret works', async () => {
    const env = { CHIPWATCH_SLACK_WEBHOOK_URL: `${project.slack.webhookUrl()}-revoked` };
    expect(await deploy(['--yes'], { env })).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/404.*--secret/s),
    });
    expect([tick().state, project.scheduler.runs]).toEqual(['PAUSED', []]);
    expect(await first('--secret', 'CHIPWATCH_SLACK_WEBHOOK_URL')).toMatchObject({ code: 0 });
    expect([terraform.applied.secret_versions, tick().state]).toEqual([
      { 'chipwatch-slack-webhook-url': '2' },
      'ENABLED',
    ]);
  });

  test('to bind a cluster, the commands are printed, and the next run binds it', async () => {
    const lift = project.google.fault({
      when: ({ method, path }) => method === 'POST' && /rbac/.test(path),
      status: 403,
    });
    expect(await first()).toMatchObject({ code: 0, stderr: expect.stringContaining(`--user=${READER}`) });
    lift();
    expect(await deploy([])).toMatchObject({ code: 0, stderr: expect.stringContaining('a terminal, or --yes') });
    await deploy(['--yes']);
    expect(rbac.size).toBe(2);
  });

  test.each([
    ['lifting the protection', failing('unprotect')],
    ['destroying', failing('apply')],
    ['deleting the secret', refusing('secrets.delete')],
  ])('in %s, the next removal finishes', async (_, plant) => {
    await first();
    plant();
    const remove = () => deploy(['--destroy', '--yes', '--allow-data-loss']);
    expect(await remove()).toMatchObject({ code: 1 });
    mend();
    expect(await remove()).toMatchObject({ code: 0 });
    expect([terraform.applied, rbac.size, storedSecrets(), project.admin.under(`/storage/v1/b/${STORE}`)]).toEqual([
      null,
      0,
      undefined,
      [],
    ]);
  });
});

test('--yes allows no downgrade and no loss of data, and their own flags do', async () => {
  await deploy(['--yes', '--no-alerts'], { version: '0.10.0' });
  const before = project.config();
  terraform.extra = [tableChange('update', table(['usd', 'team'], 400), table(['usd'], 30))];
  const older = (...args) => deploy(['--yes', ...args], { version: '0.9.0' });
  expect(await older()).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/0.10.0 is deployed.*--allow-downgrade/),
  });
  expect(await older('--allow-downgrade')).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/column ledger_entries.team.*from 400 to 30 days.*--allow-data-loss/s),
  });
  expect(await older('--allow-downgrade', '--destroy')).toMatchObject({ code: 1 });
  expect([project.config(), project.events]).toEqual([before, ['apply']]);
  expect(await older('--allow-downgrade', '--allow-data-loss')).toMatchObject({ code: 0 });
  expect(project.events).toEqual(['apply', 'apply']);
});

test('a plan is not applied over a change that somebody made while it was shown', async () => {
  await first('--no-bind');
  const confirm = async () => Boolean(project.admin.putObject(STORE, 'chipwatch/deployment.json', project.config()));
  const { code, stderr } = await deploy(['--set', 'memory=2Gi'], { prompts: { confirm } });
  expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringContaining('somebody else has changed') });
  expect(terraform.applied).not.toHaveProperty('memory');
});

test('a fleet that the user cannot see has an unknown cost, and is deployed', async () => {
  project.google.route(/\/(clusters|timeSeries)$/, () => {
    throw new Refusal(403, 'Permission denied');
  });
  const { code, stdout, stderr } = await first();
  expect([code, stdout, stderr]).toEqual([
    0,
    expect.stringMatching(/cannot be estimated/),
    expect.stringMatching(/may be missed/),
  ]);
});

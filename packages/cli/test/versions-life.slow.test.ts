// A kind's whole life, on the generated manifests, with the operator in a process under the generated role.
import { expect, jest, test } from '@jest/globals';
import { buildSync } from 'esbuild';
import { ConfigMap, CustomResourceDefinition, Namespace } from 'kube-tender/kinds';
import { type ControlPlane, eventually, startControlPlane } from 'kube-tender/testing';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { mapBounded } from '../../core/src/internal.js';
import { freePorts } from '../../testing/src/control-plane/servers.js';
import { connectAs } from '../../testing/src/kit/admin.js';
import { root } from '../../tooling/src/project.js';
import { ReportV1, reportV2, type Stage } from './fixtures/reports.js';
import { objectsIn } from './helm.js';
import { project, start, succeed, tender, tenderPath, writeFiles } from './support.js';

jest.setTimeout(300_000);

const ReportV2 = reportV2('v2');
const CRD = { name: `reports.${ReportV2.group}` };
const [HOME, WATCHED, UNWATCHED] = ['reports-system', 'watched', 'unwatched'];
const PROFILE = `{ defaults: { namespaces: [${WATCHED}] } }`;
const patiently = <T>(check: () => T | Promise<T>) => eventually(check, { timeout: 60_000 });

/** The project, and what a cluster would run of it. */
class Installation {
  readonly folder = project('', { 'operator.prod.yaml': PROFILE });
  #operator: ReturnType<typeof start> | undefined;
  #logs = '';

  constructor(
    private readonly plane: ControlPlane,
    private readonly port: number,
    private readonly applyFlags: readonly string[],
  ) {
    const entryPoints = [join(root, 'packages/cli/test/fixtures/reports.ts')];
    const tsconfigRaw = { compilerOptions: { experimentalDecorators: true } };
    buildSync({ entryPoints, outdir: join(this.folder, 'dist'), target: 'node20', tsconfigRaw });
  }

  get logs(): string {
    return this.#logs + (this.#operator?.output.stdout ?? '') + (this.#operator?.output.stderr ?? '');
  }

  build(stage: Stage): void {
    const main = `import { reportOperator } from './reports.js';\nawait reportOperator('${stage}').run();`;
    writeFiles(this.folder, { 'dist/main.js': main });
  }

  tender(command: 'plan' | 'migrate') {
    return start(this.folder, [process.execPath, tenderPath(), command, '--kubeconfig', this.plane.kubeconfig]);
  }

  async deploy(stage: Stage): Promise<void> {
    await this.apply(stage);
    await this.stop('SIGTERM');
    await this.start();
  }

  async apply(stage: Stage): Promise<void> {
    this.build(stage);
    await succeed(this.folder, [process.execPath, tenderPath(), 'generate']);
    const items = objectsIn(await this.#kubectl(['kustomize', 'deploy/kustomize'])).map((each) =>
      this.#onLoopback(each),
    );
    await this.#kubectl(
      ['apply', ...this.applyFlags, '-f', '-'],
      JSON.stringify({ apiVersion: 'v1', kind: 'List', items }),
    );
  }

  async start(): Promise<void> {
    const token = (await this.#kubectl(['create', 'token', 'reports', '-n', HOME])).trim();
    const config = parse(readFileSync(this.plane.kubeconfig, 'utf8'));
    config.users[0].user = { token };
    config.contexts[0].context.namespace = HOME;
    writeFiles(this.folder, { kubeconfig: JSON.stringify(config) });
    const env = {
      KUBECONFIG: join(this.folder, 'kubeconfig'),
      OPERATOR_PROFILE: 'prod',
      OPERATOR_HTTP__PORT: '0',
      OPERATOR_WEBHOOKS__PORT: String(this.port),
    };
    this.#operator = start(this.folder, [process.execPath, 'dist/main.js'], { env });
  }

  async stop(signal: NodeJS.Signals): Promise<void> {
    this.#operator?.child.kill(signal);
    await this.#operator?.ended;
    this.#logs = this.logs;
    this.#operator = undefined;
  }

  #kubectl(args: string[], input?: string): Promise<string> {
    const { kubectl, kubeconfig } = this.plane;
    return succeed(this.folder, [kubectl, '--kubeconfig', kubeconfig, '--cache-dir', 'cache', ...args], { input });
  }

  /** No Pod runs, so the webhooks' Service stands for localhost, where the port is another. Nothing else is changed. */
  #onLoopback(object) {
    if (object.kind === 'Service' && object.metadata.name === 'reports-webhooks')
      return { ...object, spec: { type: 'ExternalName', externalName: 'localhost' } };
    for (const webhook of [object.webhooks ?? [], object.spec?.conversion?.webhook ?? []].flat())
      webhook.clientConfig.service.port = this.port;
    return object;
  }
}

async function wholeLife(plane: ControlPlane, installation: Installation, client): Promise<void> {
  const apply = (type, name: string, spec: object, fieldManager = 'author', namespace = WATCHED) =>
    client.apply(type, { metadata: { name, namespace, labels: { [fieldManager]: 'yes' } }, spec }, { fieldManager });
  const reconciled = (name: string, cron: string) =>
    patiently(async () => expect((await client.get(ConfigMap, { name, namespace: WATCHED }))?.data).toEqual({ cron }));
  const pages = async () => (await client.list(ConfigMap)).filter(({ metadata }) => metadata.ownerReferences);
  const managedFields = async () => (await client.list(ReportV2)).map(({ metadata }) => metadata.managedFields);
  const storedVersions = async () => (await client.get(CustomResourceDefinition, CRD)).status.storedVersions;
  const everything = async () => ({
    reports: (await client.list(ReportV2)).map(
      ({ metadata: { uid, labels, finalizers, generation }, spec, status }) => {
        return { uid, labels, finalizers, generation, spec, status };
      },
    ),
    pages: (await pages()).map(({ metadata: { uid, ownerReferences }, data }) => {
      return { uid, data, owners: ownerReferences.map(({ apiVersion: _, ...reference }) => reference) };
    }),
  });

  // v1, with objects in a namespace that the operator does not watch too.
  for (const name of [WATCHED, UNWATCHED]) await client.create(Namespace, { metadata: { name } });
  await installation.deploy('v1');
  await patiently(() => client.list(ReportV1));
  await plane.refreshGarbageCollector();
  for (const name of ['edited', 'untouched']) await apply(ReportV1, name, { cron: '@daily', title: name });
  await mapBounded([...Array(200).keys()], 8, (index) =>
    apply(ReportV1, `early-${index}`, { cron: `${index}` }, 'author', UNWATCHED),
  );
  const { apiVersion, kind, metadata: owner } = await client.get(ReportV1, { name: 'early-0', namespace: UNWATCHED });
  const ownerReferences = [{ apiVersion, kind, name: owner.name, uid: owner.uid }];
  await client.apply(ConfigMap, { metadata: { name: 'left', namespace: UNWATCHED, ownerReferences } });
  for (const name of ['edited', 'untouched']) await reconciled(name, '@daily');
  const firstPages = (await pages()).map(({ metadata }) => metadata.uid);

  // Both versions.
  await installation.deploy('both');
  await patiently(() => apply(ReportV2, 'edited', { schedule: { timeZone: 'Europe/Oslo' } }, 'zones'));
  await apply(ReportV1, 'edited', { cron: '@hourly', title: 'edited' });
  await apply(ReportV2, 'young', { schedule: { cron: '@weekly', timeZone: 'UTC' } });
  await patiently(() =>
    expect(apply(ReportV1, 'refused', { cron: 'x', title: 'forbidden' })).rejects.toThrow('another title'),
  );
  await reconciled('edited', '@hourly');
  await reconciled('young', '@weekly');
  await patiently(async () => {
    for (const { metadata, status } of await client.list(ReportV2, { namespace: WATCHED }))
      expect(status?.observedGeneration).toBe(metadata.generation);
  });
  const before = await everything();
  expect(before.reports).toHaveLength(203);
  expect(before.pages.map(({ uid }) => uid)).toEqual(expect.arrayContaining(firstPages));

  installation.build('v2');
  const refusal = { code: 1, stderr: expect.stringContaining('v1 is removed while it is served') };
  expect(await tender(installation.folder, ['generate'])).toMatchObject(refusal);

  // The operator dies during a first migration, and a second one runs while it is down.
  installation.build('both');
  const managers = await managedFields();
  const interrupted = async (interrupt: (run: ReturnType<typeof start>) => unknown) => {
    const run = installation.tender('migrate');
    await new Promise((resolve) =>
      run.child.stderr.on('data', () => run.output.stderr.includes(': 100 of') && resolve(0)),
    );
    await interrupt(run);
    return run.ended;
  };
  const failed = await interrupted(() => installation.stop('SIGKILL'));
  expect(failed).toMatchObject({ code: 1, stderr: expect.stringMatching(/not migrated:\n +Report \w+\/\w+/) });
  await installation.start();
  await patiently(() => client.list(ReportV1));
  expect(await installation.tender('migrate').ended).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('still served'),
  });
  await installation.stop('SIGKILL');
  expect((await installation.tender('migrate').ended).code).toBe(1);
  // With no conversion, this list also shows that every object is now stored as v2.
  expect(await everything()).toEqual(before);
  expect(await managedFields()).toEqual(managers);

  // v1 is no longer served, and the migration itself dies.
  await installation.apply('v1 not served');
  expect((await client.get(CustomResourceDefinition, CRD)).spec.conversion.webhook.clientConfig.caBundle).toBeDefined();
  await installation.start();
  await patiently(() => apply(ReportV2, 'edited', { schedule: { timeZone: 'Europe/Oslo' } }, 'zones'));
  await interrupted(({ child }) => child.kill('SIGKILL'));
  expect(JSON.stringify(await managedFields())).toContain(ReportV1.apiVersion);
  expect(await storedVersions()).toEqual(['v1', 'v2']);
  installation.build('v2');
  expect(await installation.tender('plan').ended).toMatchObject({ code: 2 });
  installation.build('v1 not served');
  const done = { code: 0, stdout: expect.stringContaining('v1 can now be removed') };
  expect(await installation.tender('migrate').ended).toMatchObject(done);

  // v2 alone.
  installation.build('v2');
  expect(await installation.tender('plan').ended).toMatchObject({ code: 1, stdout: expect.stringContaining(CRD.name) });
  // The narrower role would refuse the old operator, which still keeps the CRD's certificate.
  await installation.stop('SIGTERM');
  await installation.deploy('v2');
  const { spec } = await client.get(CustomResourceDefinition, CRD);
  expect(spec).toMatchObject({ versions: [{ name: 'v2' }], conversion: { strategy: 'None' } });
  expect(await everything()).toEqual(before);
  expect(JSON.stringify([await managedFields(), await pages()])).not.toContain(ReportV1.apiVersion);

  const edited = await patiently(() => apply(ReportV2, 'edited', { schedule: { cron: '@yearly' } }));
  expect(edited.spec).toEqual({ schedule: { cron: '@yearly', timeZone: 'Europe/Oslo' } });
  await apply(ReportV2, 'early-1', { schedule: { cron: '@yearly' } }, 'author', UNWATCHED);
  await reconciled('edited', '@yearly');
  await plane.refreshGarbageCollector();
  await client.delete(ReportV2, { name: 'untouched', namespace: WATCHED });
  await client.delete(ReportV2, { name: 'early-0', namespace: UNWATCHED });
  await patiently(async () =>
    expect((await pages()).map(({ metadata }) => metadata.name)).toEqual(['edited', 'young']),
  );
  // RBAC's refusals. Admission also refuses owner references to a new version, for up to 30 seconds.
  expect(installation.logs).not.toMatch(/forbidden: User/);
}

test.each([
  ['server-side', ['--server-side']],
  ['client-side', []],
])('a kind goes from v1 to v2 by %s applies, and loses nothing', async (_, applyFlags) => {
  const plane = await startControlPlane();
  const admin = await connectAs('test', plane.kubeconfig);
  const installation = new Installation(plane, (await freePorts()).api, applyFlags);
  try {
    await wholeLife(plane, installation, admin.client);
  } catch (error) {
    console.error(installation.logs.slice(-4000));
    throw error;
  } finally {
    await installation.stop('SIGKILL');
    admin.close();
    await plane.stop();
  }
});

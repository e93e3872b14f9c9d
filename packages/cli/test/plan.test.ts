import { expect, test } from '@jest/globals';
import { type Context, ControllerConfiguration, Dependent, KubernetesDependent, Operator } from 'kube-tender';
import { defineResource, ReadOnlyDependent, type ResourceOf, UpdateControl } from 'kube-tender';
import { ConfigMap, Deployment, Secret, Service } from 'kube-tender/kinds';
import { type OperatorTest, withOperator } from 'kube-tender/testing';
import { z } from 'zod';
import { deployment, mirror, put, Widget, widgets } from '../../core/test/dependents/support.js';
import { fieldChanges } from '../src/plan/field-diff.js';
import { planText } from '../src/plan/plan-text.js';
import { preview } from '../src/plan/preview.js';
import { type Build, passwordOf, vaultKind, vaultOperator } from './fixtures/vault.js';
import { folderWith, project, runsVault, tender } from './support.js';

const group = 'plan.cli.example.com';
const Vault = vaultKind({ group });
type Vault = ResourceOf<typeof Vault>;
const CANARIES = [passwordOf(false), passwordOf(true), 'canary-setting-c4d1'].flatMap((value) => [value, btoa(value)]);
const LEAK = new RegExp([...CANARIES, 'pin [01]7', btoa('07'), btoa('17')].join('|'));

/** Runs the scenario once the first build has done its work and stopped. Plans go through the test's proxy. */
const afterFirstBuild = (scenario: (t: OperatorTest) => Promise<void>) =>
  withOperator(vaultOperator({ group }), async (t) => {
    await t.apply(Vault, 'main');
    await t.ready(Vault, 'main');
    await t.stop();
    const before = t.proxy.requests.length;
    await scenario(t);
    // A deletion asks for a dry run in its body.
    const writes = t.proxy.requests
      .slice(before)
      .filter(({ write, body }) => write && !body.includes('"dryRun":["All"]'));
    expect(writes.map(({ method, path }) => `${method} ${path}`)).toEqual([]);
    expect(await t.get(Service, 'main')).toBeDefined();
  });

const envOf = (t: OperatorTest) => ({
  KUBECONFIG: t.proxy.kubeconfig,
  OPERATOR_DEFAULTS__NAMESPACES: t.namespace,
  OPERATOR_LEADER_ELECTION__ENABLED: 'true',
});

const planOf = (t: OperatorTest, build: Partial<Build>, options = {}, effects: string[] = []) =>
  preview(vaultOperator({ group, ...build }, effects).definition, {
    env: envOf(t),
    cwd: folderWith(),
    timeout: 50_000,
    ...options,
  });

test('an upgrade is shown field by field, with no write, side effect or secret', () =>
  afterFirstBuild(async (t) => {
    const effects: string[] = [];
    const plan = await planOf(t, { isUpgrade: true }, {}, effects);
    expect(plan.errors).toEqual([]);
    expect(plan.changes.map(({ action, kind }) => `${action} ${kind}`)).toEqual([
      'change ConfigMap',
      'change Secret',
      'delete Service',
      'create ServiceAccount',
      'create record',
    ]);
    expect(plan.changes[0]?.fields).toContainEqual({ path: 'data.mode', before: 'slow', after: 'fast' });
    const masked = { before: '[redacted] (before)', after: '[redacted] (after)' };
    expect(plan.changes[1]?.fields).toContainEqual({ path: 'data.password', ...masked });
    expect(plan.unforeseen[0]).toContain("VaultReconciler's own code (reconcile)");
    expect(JSON.stringify(plan) + planText(plan)).not.toMatch(LEAK);
    expect(effects).toEqual([]);

    const withCode = await planOf(t, { isUpgrade: true }, { runReconcilers: true }, effects);
    const status = withCode.changes.find(({ kind }) => kind === 'Vault');
    expect(status?.fields).toEqual([{ path: 'status.note', before: 'old', after: 'new' }]);
    expect(effects).toEqual(['reconcile']);
    expect((await planOf(t, { isUpgrade: true }, { namespace: 'other' })).changes).toEqual([]);
  }));

test('a Secret that would be created, or is quoted by an error, stays hidden', () =>
  afterFirstBuild(async (t) => {
    await t.delete(Secret, 'main');
    const plan = await planOf(t, { fails: true });
    expect(plan.changes).toMatchObject([{ action: 'create', kind: 'Secret' }]);
    expect(plan.errors).toEqual([expect.stringContaining('config: cannot use [redacted] or [redacted]')]);
    expect(JSON.stringify(plan) + planText(plan)).not.toMatch(LEAK);
  }));

test("someone else's Secret stays hidden wherever a dependent copies it", async () => {
  const canary = 'canary-foreign-93ab';
  class Source extends ReadOnlyDependent<Vault, Secret> {
    readonly resource = Secret;
    override references = () => 'foreign';
  }
  class Copy extends KubernetesDependent<Vault, ConfigMap> {
    readonly resource = ConfigMap;
    desired(_vault: Vault, context: Context) {
      const encoded = context.get(Source)[0]?.data?.['key'] ?? '';
      const plain = atob(encoded);
      return { metadata: { name: `of-${plain}` }, data: { encoded, lines: `a\n${plain}\n`, [plain]: 'a key' } };
    }
  }
  @ControllerConfiguration({ resource: Vault })
  @Dependent(Source)
  @Dependent(Copy)
  class CopyReconciler {}
  const operator = new Operator({ name: 'copier' }).register(CopyReconciler);
  const leak = new RegExp(`${canary}|${btoa(canary)}`);

  await withOperator(
    operator,
    async (t) => {
      await t.apply(Secret, 'foreign', { stringData: { key: canary } });
      await t.apply(Vault, 'main');
      const plan = await preview(operator.definition, { env: envOf(t), cwd: folderWith(), timeout: 50_000 });
      expect(plan.changes).toMatchObject([{ action: 'create', name: 'of-[redacted]' }]);
      expect(JSON.stringify(plan) + planText(plan)).not.toMatch(leak);
    },
    { start: false },
  );
});

test('CRDs are planned too', () =>
  afterFirstBuild(async (t) => {
    const narrowed = await planOf(t, { choices: ['small'] });
    expect(narrowed.changes).toMatchObject([{ action: 'change', kind: 'CustomResourceDefinition' }]);
    expect(narrowed.unforeseen).toContainEqual(expect.stringContaining('no longer allows "large"'));
    const first = await planOf(t, { group: `absent.${group}` });
    expect(first).toMatchObject({ errors: [], changes: [{ action: 'create', kind: 'CustomResourceDefinition' }] });
  }));

test('a status field that only the new CRD has is no error of the plan', () =>
  afterFirstBuild(async (t) => {
    const status = z.object({ note: z.string().optional(), added: z.int().optional() });
    const NewVault = defineResource({ ...Vault.definition, status });
    @ControllerConfiguration({ name: 'vault', resource: NewVault })
    class NewReconciler {
      reconcile = () => UpdateControl.patchStatus<any>({ added: 1 });
    }
    const { definition } = new Operator({ name: 'newer' }).register(NewReconciler);
    const plan = await preview(definition, { env: envOf(t), cwd: folderWith(), timeout: 50_000, runReconcilers: true });
    expect(plan.errors).toEqual([]);
    expect(plan.changes.map(({ kind }) => kind)).toEqual(['CustomResourceDefinition']);
    expect(plan.unforeseen).toContainEqual(expect.stringContaining('needs the new CRD'));
  }));

test('the exit codes are those of kubectl diff', () =>
  afterFirstBuild(async (t) => {
    const folder = project(runsVault({ group }));
    const run = (env = {}, ...flags: string[]) => tender(folder, ['plan', ...flags], { env: { ...envOf(t), ...env } });
    const clean = await run();
    expect(clean).toMatchObject({ code: 0, stdout: expect.stringContaining('No changes.'), stderr: '' });
    await t.patch(ConfigMap, 'main', { data: { mode: 'by hand\u001b[2J' } }, 'someone');
    const [coloured, plain, wrong] = await Promise.all([
      run({ FORCE_COLOR: '1' }),
      run(),
      run({}, '--context', 'absent'),
    ]);
    expect(coloured).toMatchObject({ code: 1, stdout: expect.stringContaining('\u001b[32m+ slow') });
    expect(plain.stdout).not.toContain('\u001b');
    expect(wrong).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/^error: There is no context "absent".*\n$/),
    });
  }));

test('explain says who changed which field, and shows no secret', async () => {
  const explain = (t: OperatorTest, ...args: string[]) =>
    tender(folderWith(), ['explain', ...args, '-n', t.namespace, '--port', new URL(t.url).port]);
  await withOperator(vaultOperator({ group, fails: true }), async (t) => {
    await t.apply(Vault, 'main');
    await t.failed(Vault, 'main');
    await t.patch(Secret, 'main', { data: { password: btoa(passwordOf(true)) } }, 'someone');
    await t.waitFor(Secret, 'main', ({ data }) => data?.['password'] === btoa(passwordOf(false)));
    await t.runtime.idle();
    // The history is bounded, and retries would push the repair out of it.
    await t.patch(Vault, 'main', { metadata: { annotations: { 'kube-tender/paused': 'true' } } });
    const [text, json, absent, unknown] = await Promise.all([
      explain(t, 'vault/main'),
      explain(t, 'vaults', 'main', '-o', 'json'),
      explain(t, 'vault/a&b=c'),
      explain(t, 'pod/main'),
    ]);
    expect(text).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/repaired data.password of Secret .* someone/),
    });
    expect(JSON.parse(json.stdout)).toMatchObject([{ controller: 'vault', isWatched: true }]);
    expect(text.stdout + json.stdout).not.toMatch(LEAK);
    expect(absent).toMatchObject({ code: 1, stdout: expect.stringMatching(/a&b=c[^]*does not exist/) });
    expect(unknown).toMatchObject({ code: 1, stderr: expect.stringContaining(`Its kinds are: vaults.${group}`) });
  });
});

test('list items are matched by name, unless their order changes', () => {
  const [a, b] = [
    { name: 'a', value: 1 },
    { name: 'b', value: 2 },
  ];
  expect(fieldChanges({ env: [a] }, { env: [b, { ...a, value: 3 }] })).toEqual([
    { path: 'env[name=a].value', before: 1, after: 3 },
    { path: 'env[name=b]', after: b },
  ]);
  expect(fieldChanges([a, b], [b, a]).map(({ path }) => path)).toEqual([
    '[0].name',
    '[0].value',
    '[1].name',
    '[1].value',
  ]);
  expect(fieldChanges({ 'a.b': [1] }, { 'a.b': [1, 2] })).toEqual([{ path: '["a.b"]', before: [1], after: [1, 2] }]);
});

test('a field that must give way to the desired state is shown as removed, and stays', () => {
  const operator = widgets([mirror(Deployment)]);
  return withOperator(operator, async (t) => {
    await put(t, 'w', { object: deployment() });
    await t.stop();
    await t.apply(Widget, 'w', { spec: { object: deployment({}, { strategy: { type: 'Recreate' } }) } });
    const before = await t.get(Deployment, 'w');
    const plan = await preview(operator.definition, { env: envOf(t), cwd: folderWith(), timeout: 50_000 });
    expect(plan.errors).toEqual([]);
    expect(planText(plan)).toMatch(/rollingUpdate[^]*Recreate|Recreate[^]*rollingUpdate/);
    expect(await t.get(Deployment, 'w')).toEqual(before);
  });
});

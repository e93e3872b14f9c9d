import { expect, test } from '@jest/globals';
import { AdmissionConfiguration, Client, defineResource, injectable, Operator } from 'kube-tender';
import { ConfigMap, Pod, Secret, ServiceAccount } from 'kube-tender/kinds';
import { assertRunsUnderRbac, eventually, withOperator } from 'kube-tender/testing';
import { spawn } from 'node:child_process';
import { text } from 'node:stream/consumers';
import { z } from 'zod';
import { admitting, refusalOf } from './fixtures.js';

const Window = defineResource({
  group: 'admission.webhooks.example.com',
  version: 'v1',
  kind: 'Window',
  spec: z
    .object({ from: z.number().int(), to: z.number().int(), owner: z.string().optional() })
    .refine(({ from, to }) => from < to, { path: ['to'], message: 'must be after from' }),
});

/** The client shows no warnings, and kubectl does. */
function warningsOf(t, ...args: string[]): Promise<string> {
  const { kubectl, kubeconfig } = t.controlPlane;
  return text(spawn(kubectl, ['--kubeconfig', kubeconfig, '-n', t.namespace, ...args]).stderr);
}

test('a class mutates, refuses and warns, with the old object, the user and a client', async () => {
  const rules = {
    mutate({ spec }, { user }) {
      spec.owner ??= user.groups.includes('system:masters') ? 'admin' : 'other';
    },
    async validate({ metadata, spec }, { old, client, refuse, warn }) {
      if (await client.get(ConfigMap, metadata)) refuse('is frozen');
      if (old && spec.to < old.spec.to) warn('the window\ngot shorter');
    },
  };
  const permissions = [{ resource: ConfigMap, verbs: ['get'] }];
  await assertRunsUnderRbac(admitting({ resource: Window, checkSchema: true, permissions }, rules), async (t) => {
    expect((await t.apply(Window, 'a', { spec: { from: 1, to: 5 } })).spec.owner).toBe('admin');
    expect(await refusalOf(t.patch(Window, 'a', { spec: { to: 0 } }))).toMatchObject({
      code: 422,
      causes: [{ field: 'spec.to', message: 'must be after from' }],
    });
    expect(await warningsOf(t, 'patch', `windows.${Window.group}/a`, '--type=merge', '-p', '{"spec":{"to":4}}')).toBe(
      'Warning: the window got shorter\n',
    );

    await t.apply(ConfigMap, 'a');
    const refusal = await refusalOf(t.patch(Window, 'a', { spec: { to: 9 } }));
    expect(refusal).toMatchObject({ code: 403, message: expect.stringContaining('is frozen') });
    await t.patch(Window, 'a', { metadata: { finalizers: ['example.com/hold'] } });

    const metrics = await (await fetch(`${t.url}/metrics`)).text();
    expect(metrics).toContain('controller_runtime_webhook_requests_total{webhook="/validate/rules",code="200"} 4');
    expect(metrics).toContain('controller_runtime_webhook_latency_seconds_count{webhook="/mutate/rules"} 4');

    await t.stop();
    expect((await refusalOf(t.patch(Window, 'a', { spec: { to: 9 } }))).message).toContain('failed calling webhook');
    await t.delete(Window, 'a');
    await t.patch(Window, 'a', { metadata: { finalizers: null } });
    await t.gone(Window, 'a');
  });
});

test('selectors narrow it, and an object that is labelled into the selection is seen', () => {
  const declaration = { resource: ConfigMap, labelSelector: 'example.com/checked', namespaceSelector: 'tier!=free' };
  const validate = ({ data }, { operation, refuse }) => data?.bad && refuse(`no ${operation}`);
  const labels = { 'example.com/checked': 'yes' };
  return withOperator(
    admitting(declaration, { validate }),
    async (t) => {
      const namespace = await t.createNamespace({ tier: 'free' });
      await t.apply(ConfigMap, { namespace, name: 'a' }, { metadata: { labels }, data: { bad: '1' } });
      await t.apply(ConfigMap, 'a', { data: { bad: '1' } });
      expect((await refusalOf(t.patch(ConfigMap, 'a', { metadata: { labels } }))).message).toContain('no update');

      await t.apply(ConfigMap, 'b', { metadata: { labels } });
      await t.crash();
      await t.patch(ConfigMap, 'b', { metadata: { labels: { other: 'x' }, annotations: { note: 'x' } } });
    },
    { config: { admission: { rules: { operations: ['create', 'update', 'delete'] } } } },
  );
});

test('it can see deletions and changes of metadata, and writes nothing in a dry run', () => {
  const declaration = { resource: ServiceAccount, operations: ['update', 'delete'], metadataChanges: true };
  const validate = async ({ metadata: { name, namespace } }, { operation, client, refuse }) => {
    if (operation === 'delete') refuse(`${name} stays`);
    else await client.apply(ConfigMap, { metadata: { name, namespace } });
  };
  return withOperator(admitting(declaration, { validate }), async (t) => {
    const { metadata } = await t.apply(ServiceAccount, 'a');
    const change = { metadata: { annotations: { note: 'x' } } };
    await t.client.patch(ServiceAccount, metadata, change, { dryRun: true });
    expect(await t.get(ConfigMap, 'a')).toBeUndefined();
    await t.patch(ServiceAccount, 'a', change);
    expect(await t.get(ConfigMap, 'a')).toBeDefined();
    expect((await refusalOf(t.delete(ServiceAccount, 'a'))).message).toContain('a stays');
  });
});

test('a class that refuses every ConfigMap starts in a test, and sees none that the test kit makes', () => {
  const seen: string[] = [];
  const mutate = ({ metadata }, { refuse }) => {
    seen.push(metadata.name);
    refuse('none is allowed');
  };
  return withOperator(admitting({ resource: ConfigMap }, { mutate, validate() {} }), async (t) => {
    expect((await refusalOf(t.apply(ConfigMap, 'a'))).message).toContain('none is allowed');
    expect(seen).toEqual(['a']);
  });
});

test("on Pods it spares the operator's own", () => {
  const mutate = (pod) => void (pod.metadata.labels = { 'example.com/seen': 'yes' });
  return withOperator(admitting({ resource: Pod, operations: ['create'] }, { mutate }), async (t) => {
    const labelsOf = async (serviceAccountName: string, namespace = t.namespace) => {
      await t.apply(ServiceAccount, { name: serviceAccountName, namespace });
      const spec = { serviceAccountName, containers: [{ name: 'main', image: 'main' }] };
      const pod = { metadata: { generateName: 'p-', namespace }, spec };
      return (await eventually(() => t.client.create(Pod, pod, { dryRun: true }))).metadata.labels;
    };
    expect(await labelsOf('app')).toEqual({ 'example.com/seen': 'yes' });
    expect(await labelsOf('gate')).toBeUndefined();
    expect(await labelsOf('gate', await t.createNamespace())).toEqual({ 'example.com/seen': 'yes' });
  });
});

test.each(['fail', 'ignore'])(
  'a class that throws or hangs answers by the policy %s, and leaks no Secret',
  (failurePolicy) => {
    const [sent, read] = ['sent-hunter2', 'read-hunter3'];
    const validate = async ({ metadata, data }, { client, refuse }) => {
      if (metadata.name === 'hangs') await new Promise(() => {});
      if (metadata.name === 'refused') refuse(`${atob(data.key)} is weak`, 'data.key');
      if (metadata.name !== 'throws') return;
      const other = await client.get(Secret, { ...metadata, name: 'other' });
      throw new Error(`${atob(data.key)} or ${data.key} is not ${atob(other.data.key)}`);
    };
    return withOperator(admitting({ resource: Secret, failurePolicy, timeout: '2s' }, { validate }), async (t) => {
      await t.apply(Secret, 'other', { stringData: { key: read } });
      const create = (name: string) => warningsOf(t, 'create', 'secret', 'generic', name, `--from-literal=key=${sent}`);
      const said = await Promise.all(['throws', 'hangs', 'refused'].map(create));
      const lead = failurePolicy === 'fail' ? 'denied the request:' : 'Warning: Not checked:';
      expect(said).toEqual([
        expect.stringContaining(`${lead} rules failed.`),
        expect.stringContaining(`${lead} rules took over 1.8 s.`),
        expect.stringContaining('is weak'),
      ]);
      const stored = (await t.list(Secret)).map(({ metadata }) => metadata.name).filter((name) => !name.includes('-'));
      expect(stored).toEqual(failurePolicy === 'fail' ? ['other'] : ['hangs', 'other', 'throws']);
      expect(JSON.stringify(t.logs)).toContain('Rules.validate failed');
      expect(JSON.stringify([said, t.logs])).not.toMatch(new RegExp(`${sent}|${read}|${btoa(sent)}`));
      const metrics = await (await fetch(`${t.url}/metrics`)).text();
      expect(metrics).toContain('controller_runtime_webhook_panics_total{webhook="/validate/rules"} 2');
    });
  },
);

test('a Secret that a class has read through an injected client stays out of the log', () => {
  @injectable()
  @AdmissionConfiguration({ resource: ConfigMap })
  class Rules {
    constructor(private readonly client: Client) {}

    async validate({ metadata }, { log }) {
      const { data } = await this.client.get(Secret, metadata);
      log.warn(`trying ${atob(data.key)}`);
      throw new Error(`${atob(data.key)} was turned down`);
    }
  }
  return withOperator(new Operator({ name: 'gate' }).register(Rules), async (t) => {
    await t.apply(Secret, 'a', { stringData: { key: 'hunter2' } });
    await refusalOf(t.apply(ConfigMap, 'a'));
    expect(JSON.stringify(t.logs)).toContain('was turned down');
    expect(JSON.stringify(t.logs)).not.toContain('hunter2');
  });
});

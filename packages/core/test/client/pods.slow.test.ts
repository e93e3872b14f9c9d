import { expect, jest, test } from '@jest/globals';
import { inspect } from 'node:util';
import { Client, ExecError } from 'kube-tender';
import { ConfigMap, Deployment, Pod, PodDisruptionBudget, Secret, ServiceAccount } from 'kube-tender/kinds';
import { assertRunsUnderRbac, render, withOperator } from 'kube-tender/testing';
import { preview } from '../../../cli/src/plan/preview.js';
import { failureOf, Note, noteOperator, oneNote } from '../../../testing/test/notes.js';
import { ServerClient } from '../../src/client/server-client.js';
import { behindProxy } from './support.js';

jest.setTimeout(120_000);

const labels = { app: 'a' };
const podSpec = { containers: [{ name: 'app', image: 'app:1' }] };
const deployment = { spec: { selector: { matchLabels: {} }, template: { metadata: {}, spec: podSpec } } };
deployment.spec.selector.matchLabels = deployment.spec.template.metadata.labels = { app: 'web' };

async function runningPod(t) {
  await t.apply(Pod, 'a', { metadata: { labels }, spec: podSpec });
  return (await t.waitFor(Pod, 'a', ({ status }) => status.phase === 'Running')).metadata;
}

/** Gives the scenario a running Pod, and the operator's own client. */
const withPod = (scenario, options = {}) =>
  withOperator(
    noteOperator(options),
    async (t) => scenario(t, t.runtime.assembly.cluster.client, await runningPod(t)),
    {
      pods: true,
    },
  );
const thrown = (promise) =>
  promise.then(
    () => Promise.reject(new Error('It passed.')),
    (error) => error,
  );

test('a command gets its arguments and input as they are, and is recorded and counted', () =>
  withPod(async (t, client, pod) => {
    await t.pods.onExec('a', ({ command, container, stdin }) => ({
      stdout: JSON.stringify({ command, container, stdin }),
      stderr: 'é',
    }));
    const command = ['echo', 'a b', '', '&command=rm', '$(id); #?', '100%+', 'ünï\n'];
    const stdin = 'ü'.repeat(100_000);
    const { stdout, stderr } = await client.exec(pod, command, { stdin });
    expect([JSON.parse(stdout), stderr]).toEqual([{ command, container: 'app', stdin }, 'é']);
    expect(t.proxy.find({ subresource: 'exec' })).toMatchObject([{ name: 'a', status: 101 }]);
    expect(await (await fetch(`${t.url}/metrics`)).text()).toMatch(/rest_client_requests_total\{code="101".*\} 1\n/);
  }));

test('a failed command says which Pod, which command and why', () =>
  withPod(async (t, client, pod) => {
    const lead = `The command \`sh -c "exit 3"\` failed in Pod ${t.namespace}/a`;
    const run = (options = {}, key = pod) => thrown(client.exec(key, ['sh', '-c', 'exit 3'], options));
    await t.pods.onExec('a', () => ({ stdout: 'out', stderr: 'it\nbroke\n', exitCode: 3 }));
    const error = await run();
    expect(error).toBeInstanceOf(ExecError);
    expect([error.message, error.exitCode, error.stdout]).toEqual([`${lead}: exit code 3: it broke`, 3, 'out']);
    expect((await run({ container: 'other' })).message).toContain(', container other: container other is not valid');
    expect(await run({}, { ...pod, name: 'absent' })).toMatchObject({ exitCode: undefined, cause: { code: 404 } });
    expect((await run({ maxBytes: 5 })).message).toBe(`${lead}: its output is over the limit of 5 bytes (maxBytes)`);
    t.proxy.inject({ subresource: 'exec' }, { loseReply: true }, 1);
    expect((await run()).message).toContain(`${lead}: Cannot reach the API server`);
    t.proxy.inject({ subresource: 'exec' }, { refuse: 401 }, 1);
    expect((await run()).exitCode).toBe(3);

    let onStart = () => {};
    await t.pods.onExec('a', () => new Promise(() => onStart()));
    expect((await run({ timeout: 200 })).message).toBe(
      `${lead}: it did not end within 0.2 s, and may still be running`,
    );
    const stop = new AbortController();
    onStart = () => stop.abort(new Error('enough'));
    expect((await run({ signal: stop.signal })).message).toBe('enough');
    onStart = () => t.proxy.partition();
    expect((await run()).message).toBe(`${lead}: the connection ended before the command did`);
    for (const bad of ['ls -l', [], ['ls', 1]]) await expect(client.exec(pod, bad)).rejects.toThrow('a list of texts');
  }));

test("a failure shows no Secret's value and no input", () =>
  withPod(async (t, client, pod) => {
    const password = 'hunter "2" pass';
    const { metadata } = await t.apply(Secret, 'login', { stringData: { password } });
    await client.get(Secret, metadata);
    await t.pods.onExec('a', ({ stdin }) => ({ stderr: `wrong: ${password} ${stdin}`, exitCode: 1 }));
    const error = await thrown(client.exec(pod, ['login', `--password=${password}`], { stdin: 'typed-in' }));
    expect(error.message).toMatch(/`login --password=\[redacted\]` .*wrong: \[redacted\] \[redacted\]$/);
    expect(inspect(error) + JSON.stringify(error)).not.toMatch(/hunter|typed-in/);
    const withBytes = await thrown(client.exec(pod, ['login'], { stdin: Buffer.from('typed-in') }));
    expect(withBytes.message).toMatch(/wrong: \[redacted\] \[redacted\]$/);
    const refused = await thrown(
      client.jsonPatch(Secret, metadata, [{ op: 'add', path: '/stringData', value: { a: 'top-secret', b: 1 } }]),
    );
    expect([refused.code, refused.message]).toEqual([422, expect.not.stringContaining('top-secret')]);
  }));

test('a log is text, and has a limit', () =>
  withPod(async (t, client, pod) => {
    expect(await client.logs(pod)).toBe('');
    await t.pods.onLogs('a', ({ previous }) => (previous ? 'old\n' : 'start\n{"level":"info"}\n'));
    expect(await client.logs(pod, { tailLines: 1 })).toBe('{"level":"info"}\n');
    expect(await client.logs(pod, { previous: true, maxBytes: 4 })).toBe('old\n');
    await expect(client.logs(pod, { maxBytes: 4 })).rejects.toThrow('over the limit of 4 bytes');
    await expect(client.logs({ ...pod, name: 'absent' })).rejects.toMatchObject({ code: 404 });
  }));

test('an eviction heeds budgets and preconditions', () =>
  withPod(async (t, client, pod) => {
    await t.apply(PodDisruptionBudget, 'a', { spec: { selector: { matchLabels: labels }, minAvailable: 1 } });
    await t.waitFor(PodDisruptionBudget, 'a', ({ status }) => status.currentHealthy === 1);
    await expect(client.evict(pod)).rejects.toMatchObject({ code: 429 });
    await t.delete(PodDisruptionBudget, 'a');
    await expect(client.evict(pod, { preconditions: { uid: 'another' } })).rejects.toMatchObject({ code: 409 });
    expect(await client.evict(pod, { preconditions: { uid: pod.uid } })).toBe(true);
    await t.gone(Pod, 'a');
    expect(await client.evict(pod)).toBe(false);
    t.proxy.inject({ subresource: 'eviction' }, { refuse: 404 });
    await expect(client.evict(pod)).rejects.toThrow('Cannot tell whether Pod a exists');
  }));

test('scale, JSON patch and other subresources', () =>
  withPod(async (t, client, pod) => {
    const { metadata: key } = await t.apply(Deployment, 'web', deployment);
    await client.scale(Deployment, key, 2);
    await expect(client.scale(Deployment, key, NaN)).rejects.toThrow('a whole number');
    expect(await client.subresource(Deployment, key, 'scale')).toMatchObject({ kind: 'Scale', spec: { replicas: 2 } });
    const path = '/spec/template/spec/containers/0/image';
    const swap = [
      { op: 'test', path, value: 'app:1' },
      { op: 'replace', path, value: 'app:2' },
    ];
    expect((await client.jsonPatch(Deployment, key, swap)).spec.template.spec.containers[0].image).toBe('app:2');
    await expect(client.jsonPatch(Deployment, key, swap)).rejects.toMatchObject({ code: 422 });
    const { metadata: account } = await t.apply(ServiceAccount, 'a');
    const token = { method: 'POST', body: { spec: {} } };
    expect((await client.subresource(ServiceAccount, account, 'token', token)).status.token).toMatch(/^ey/);
    await expect(client.subresource(Pod, pod, 'eviction', token)).rejects.toThrow('Use client.evict');
    await expect(client.subresource(Pod, pod, '../secrets')).rejects.toThrow('cannot be a name');
  }));

const ACTIONS = {
  exec: (client, pod) => client.exec(pod, ['ls']),
  evict: (client, pod) => client.evict(pod),
  scale: (client, pod) => client.scale(Deployment, { ...pod, name: 'web' }, 3),
  jsonPatch: (client, pod) => client.jsonPatch(Pod, pod, [{ op: 'add', path: '/metadata/labels/b', value: 'c' }]),
  subresource: (client, pod) =>
    client.subresource(ServiceAccount, pod, 'token', { method: 'POST', body: { spec: {} } }),
};
const podOf = ({ metadata }) => ({ name: 'a', namespace: metadata.namespace });
const actingOperator = (act, permissions = []) =>
  noteOperator({
    options: { permissions },
    build: () => ({ reconcile: async (note, { client }) => void (await act(client, podOf(note))) }),
  });

async function setTheScene(t) {
  const commands = [];
  await t.pods.onExec('a', ({ command }) => void commands.push(command));
  await t.apply(Deployment, 'web', deployment);
  await t.apply(ServiceAccount, 'a');
  return { commands, pod: await runningPod(t) };
}

test('nothing that acts is sent once the claim is lost', () =>
  withPod(async (t, _, pod) => {
    const { proxy, transport } = await behindProxy(t.controlPlane);
    const lost = new Error('The lease is lost.');
    const guard = () => {
      throw lost;
    };
    const client = new ServerClient({ transport: () => transport, fieldManager: 'test', guard });
    for (const act of Object.values(ACTIONS)) expect(await thrown(act(client, pod))).toBe(lost);
    expect(proxy.requests).toEqual([]);
  }));

test('a plan and a rendering change nothing and run nothing', async () => {
  const refusals = {};
  const tryAll = async (client, pod) => {
    for (const [name, act] of Object.entries(ACTIONS))
      await act(client, pod).catch((e) => (refusals[name] = e.message));
  };
  const operator = actingOperator(tryAll);
  await withOperator(
    operator,
    async (t) => {
      const { commands } = await setTheScene(t);
      await t.apply(Note, 'a', { spec: {} });
      const env = { OPERATOR_DEFAULTS__NAMESPACES: t.namespace };
      const options = { env, cwd: '.', kubeconfig: t.proxy.kubeconfig, runReconcilers: true, timeout: 60_000 };
      const { changes } = await preview(operator.definition, options);
      expect(changes.filter(({ kind }) => ['Pod', 'Deployment'].includes(kind))).toMatchObject([
        { action: 'change', name: 'web', fields: [{ path: 'spec.replicas', before: 1, after: 3 }] },
        { action: 'delete', name: 'a' },
      ]);
      expect(refusals).toEqual({
        exec: expect.stringContaining('a plan runs no commands'),
        subresource: expect.stringContaining('is not sent in a plan'),
      });
      expect([commands, t.proxy.writes, (await t.get(Pod, 'a')).metadata.deletionTimestamp]).toEqual([
        [],
        [],
        undefined,
      ]);
    },
    { pods: true, start: false },
  );
  const early = noteOperator({
    build: () => ({ initContext: (note, { client }) => client.exec(podOf(note), ['ls']) }),
  });
  await expect(render(early, Note, 'a', { spec: {} })).rejects.toThrow('does not talk to a cluster');
});

test('the derived role allows what is declared, and the check names what is not', async () => {
  const permissions = [
    { resource: Pod, subresource: 'exec', verbs: ['get', 'create'] },
    { resource: Pod, subresource: 'log', verbs: ['get'] },
    { resource: Pod, subresource: 'eviction', verbs: ['create'] },
    { resource: Pod, verbs: ['patch'] },
    { resource: Deployment, subresource: 'scale', verbs: ['patch'] },
    { resource: ServiceAccount, subresource: 'token', verbs: ['create'] },
  ];
  const { evict, ...others } = ACTIONS;
  const act = async (client, pod) => {
    await client.logs(pod);
    for (const step of [...Object.values(others), evict]) await step(client, pod);
  };
  const scenario = async (t) => {
    await setTheScene(t);
    await oneNote(t);
  };
  await assertRunsUnderRbac(actingOperator(act, permissions), scenario, { pods: true });
  const check = assertRunsUnderRbac(actingOperator(act, permissions.slice(1)), scenario, { pods: true });
  expect(await failureOf(check)).toContain('does not let the operator get pods/a/exec');
});

test('a Client of the first release still works, and says what it lacks', async () => {
  const patch = jest.fn(() => Promise.resolve({}));
  class Fake extends Client {
    patch = patch;
  }
  await new Fake().scale(ConfigMap, { name: 'a' }, 2);
  expect(patch.mock.calls).toEqual([[ConfigMap, { name: 'a' }, { spec: { replicas: 2 } }, { subresource: 'scale' }]]);
  await expect(new Fake().exec({ name: 'a' }, ['ls'])).rejects.toThrow(
    'Fake replaces Client, and does not implement exec()',
  );
});

import { expect, test } from '@jest/globals';
import { eventually, type OperatorTest } from 'kube-tender/testing';
import { put, withWidgets } from '../controller/harness.js';
import { Widget } from '../controller/widget.js';
import { startProgram } from './program.js';

const ELECTED = { OPERATOR_LEADER_ELECTION__ENABLED: 'true', OPERATOR_DEFAULTS__CONCURRENCY: '1' };
const withCluster = (scenario: (t: OperatorTest) => Promise<void>) =>
  withWidgets({}, { kit: { start: false } }, scenario);

/** Gives a process that has had SIGTERM while `a` runs and `b` waits. */
async function draining(t: OperatorTest) {
  await Promise.all([put(t, 'a'), put(t, 'b')]);
  const program = await startProgram(t, 'main', ELECTED);
  const { port } = await program.logged('widgets has started');
  await program.logged('running a');
  program.child.kill('SIGTERM');
  await eventually(async () => {
    const reply = await fetch(`http://127.0.0.1:${port}/readyz`);
    expect([reply.status, await reply.text()]).toEqual([503, 'The operator is shutting down.\n']);
  });
  return program;
}

test('on SIGTERM the run in progress finishes, nothing new starts, and the lease is released last', () =>
  withCluster(async (t) => {
    const { child, exited, lines } = await draining(t);
    child.stdin.end('go\n');
    expect(await exited).toEqual({ code: 0, stderr: '' });
    await t.ready(Widget, 'a');
    expect(lines.filter(({ message }) => message.startsWith('running'))).toEqual([
      {
        time: expect.stringMatching(/^\d{4}-.*Z$/),
        level: 'info',
        message: 'running a',
        controller: 'widget',
        resource: `${t.namespace}/a`,
        reconcileId: expect.any(String),
      },
    ]);
    const writes = t.proxy.find({ write: true });
    const releases = writes.filter(
      ({ resource, body }) => resource === 'leases' && !JSON.parse(body).spec.holderIdentity,
    );
    expect(releases.at(-1)).toBe(writes.at(-1));
    expect(writes.indexOf(releases[0]!)).toBeGreaterThan(writes.findIndex(({ resource }) => resource === 'widgets'));
  }));

test('a second signal does not wait for the drain', () =>
  withCluster(async (t) => {
    const { child, exited } = await draining(t);
    child.kill('SIGINT');
    expect((await exited).code).toBe(1);
  }));

test('an embedded stop() resolves, and Node.js exits unaided, although a run never returns', () =>
  withCluster(async (t) => {
    await Promise.all([put(t, 'a'), put(t, 'hung')]);
    const { child, logged } = await startProgram(t, 'embedded', { ...ELECTED, OPERATOR_SHUTDOWN_TIMEOUT: '50ms' });
    expect(await logged('stopped')).toMatchObject({ signalHandlers: 0 });
    await eventually(() => expect(child.exitCode).toBe(0));
  }));

test('no kubeconfig, an unreachable server and a refused token each give one line and exit code 1', () =>
  withCluster(async (t) => {
    const ending = async (env: Record<string, string>) => (await startProgram(t, 'main', env)).exited;
    const oneLine = (text: string) => ({ code: 1, stderr: expect.stringMatching(new RegExp(`^.*${text}.*\n$`)) });
    expect(await ending({ KUBECONFIG: '' })).toEqual(oneLine('kubeconfig'));
    const stranger = t.controlPlane.writeKubeconfig({ user: { token: 'unknown' } });
    expect(await ending({ KUBECONFIG: stranger })).toEqual(oneLine('refuses the kubeconfig'));
    t.proxy.partition();
    expect(await ending({})).toEqual(oneLine(`Cannot reach the API server at ${t.proxy.server}`));
  }));

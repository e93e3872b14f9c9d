import { expect, jest, test } from '@jest/globals';
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { CronJob, DaemonSet, Deployment, Job, PersistentVolume, PersistentVolumeClaim } from 'kube-tender/kinds';
import { Pod, PodDisruptionBudget, Service, StatefulSet } from 'kube-tender/kinds';
import { eventually, sharedControlPlane, withOperator } from 'kube-tender/testing';
import { findBinaries } from '../src/control-plane/binaries.js';
import { startFrom } from '../src/control-plane/start.js';
import { noteOperator } from './notes.js';

jest.setTimeout(120_000);

const withPods = (scenario) => withOperator(noteOperator(), scenario, { pods: true, start: false });
const podSpec = (more = {}, image = 'app:1') => ({ containers: [{ name: 'app', image }], ...more });
const selector = { matchLabels: { app: 'a' } };
const workload = (more = {}, image?: string) => ({
  spec: { selector, template: { metadata: { labels: { app: 'a' } }, spec: podSpec({}, image) }, ...more },
});
const job = (restartPolicy, more = {}) => ({ spec: { template: { spec: podSpec({ restartPolicy }) }, ...more } });
const claim = (storage, more = {}) => ({
  spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage } }, ...more },
});
const has = (type) => (object) =>
  object.status?.conditions?.some((c) => c.type === type && c.status === 'True') === true;
const shows = (status) => (object) => expect(object.status).toMatchObject(status);

test('a rollout waits for a Pod that hangs, and endpoints and budgets follow', () =>
  withPods(async (t) => {
    await t.apply(Deployment, 'a', workload({ replicas: 2 }));
    await t.apply(Service, 'a', { spec: { selector: { app: 'a' }, ports: [{ port: 80 }] } });
    await t.apply(PodDisruptionBudget, 'a', { spec: { selector, minAvailable: 1 } });
    await t.waitFor(PodDisruptionBudget, 'a', shows({ currentHealthy: 2, disruptionsAllowed: 1 }));
    const slices = `/apis/discovery.k8s.io/v1/namespaces/${t.namespace}/endpointslices`;
    await eventually(async () => {
      const { items } = await t.controlPlane.request('GET', slices);
      expect(items.flatMap(({ endpoints }) => endpoints).filter(({ conditions }) => conditions.ready)).toHaveLength(2);
    });

    await t.pods.hang(({ spec }) => spec.containers[0].image === 'app:2');
    await t.apply(Deployment, 'a', workload({ replicas: 2 }, 'app:2'));
    await t.waitFor(Deployment, 'a', shows({ replicas: 3, updatedReplicas: 1, readyReplicas: 2 }));
    await t.pods.run(/^a-/);
    await t.waitFor(Deployment, 'a', shows({ replicas: 2, updatedReplicas: 2, availableReplicas: 2 }));
    await eventually(async () => expect(await t.list(Pod)).toHaveLength(2));
  }));

test("a StatefulSet's claims are bound, grow, and take their volumes with them", () =>
  withPods(async (t) => {
    const volumeClaimTemplates = [{ metadata: { name: 'data' }, ...claim('1Gi') }];
    await t.apply(StatefulSet, 'a', workload({ replicas: 2, serviceName: 'a', volumeClaimTemplates }));
    await t.waitFor(StatefulSet, 'a', shows({ readyReplicas: 2 }));
    const { spec } = await t.patch(PersistentVolumeClaim, 'data-a-1', claim('2048Mi'));
    await t.waitFor(PersistentVolumeClaim, 'data-a-1', shows({ phase: 'Bound', capacity: { storage: '2Gi' } }));
    await t.delete(StatefulSet, 'a');
    await t.delete(PersistentVolumeClaim, 'data-a-1');
    await t.gone(PersistentVolume, spec.volumeName);
  }));

test('a Pod waits for its claim and its readiness gate', () =>
  withPods(async (t) => {
    const volumes = [{ name: 'data', persistentVolumeClaim: { claimName: 'late' } }];
    await t.apply(Pod, 'a', { spec: podSpec({ volumes, readinessGates: [{ conditionType: 'example.com/open' }] }) });
    await t.apply(DaemonSet, 'witness', workload());
    await t.waitFor(DaemonSet, 'witness', shows({ numberReady: 1 }));
    expect((await t.get(Pod, 'a')).status.phase).toBe('Pending');
    await t.apply(PersistentVolumeClaim, 'late', claim('1Gi'));
    const pod = await t.waitFor(Pod, 'a', has('ContainersReady'));
    expect(has('Ready')(pod)).toBe(false);
    const conditions = [...pod.status.conditions, { type: 'example.com/open', status: 'True' }];
    await t.client.patchStatus(Pod, pod.metadata, { conditions });
    await t.waitFor(Pod, 'a', has('Ready'));
  }));

test('Jobs finish, expire, fail and hang', () =>
  withPods(async (t) => {
    await t.pods.fail(/^bad/, { exitCode: 3 });
    await t.pods.hang(/^slow/);
    await t.apply(Job, 'brief', job('Never', { ttlSecondsAfterFinished: 0 }));
    await t.apply(Job, 'bad', job('Never', { backoffLimit: 0 }));
    await t.apply(Job, 'bad-restarting', job('OnFailure'));
    await t.apply(Job, 'slow', job('OnFailure'));
    await t.gone(Job, 'brief');
    for (const name of ['bad', 'bad-restarting']) await t.waitFor(Job, name, has('Failed'));
    await t.waitFor(Job, 'slow', shows({ active: 1 }));
    await t.pods.finish(/^slow/);
    await t.waitFor(Job, 'slow', has('Complete'));
  }));

test('a CronJob makes up for a missed run', () =>
  withPods(async (t) => {
    await t.apply(CronJob, 'a', { spec: { schedule: '* * * * *', suspend: true, jobTemplate: job('Never') } });
    const lastScheduleTime = new Date(Date.now() - 120_000).toISOString();
    await t.client.patchStatus(CronJob, { name: 'a', namespace: t.namespace }, { lastScheduleTime });
    await t.patch(CronJob, 'a', { spec: { suspend: false } });
    await t.waitFor(CronJob, 'a', ({ status }) => Boolean(status.lastSuccessfulTime));
    await t.delete(CronJob, 'a');
  }));

test("a server crashes and recovers, in the test's namespaces only", () =>
  withPods(async (t) => {
    await t.pods.fail('a', { message: 'out of disk' });
    const key = { name: 'a', namespace: await t.createNamespace() };
    await t.apply(Pod, key, { spec: podSpec() });
    const lastState = { terminated: { exitCode: 1, message: 'out of disk' } };
    const crashing = { ready: false, lastState, state: { waiting: { reason: 'CrashLoopBackOff' } } };
    await t.waitFor(Pod, key, shows({ phase: 'Running', containerStatuses: [crashing] }));
    await withPods(async (other) => {
      await other.apply(Pod, 'a', { spec: podSpec() });
      await other.waitFor(Pod, 'a', has('Ready'));
    });
    await t.pods.run('a');
    await t.waitFor(Pod, key, shows({ containerStatuses: [{ ready: true, restartCount: 10 }] }));
    await expect(t.pods.fail('a', { exitCode: 0 })).rejects.toThrow('from 1 to 255, not 0');
  }));

test('kubectl gets scripted logs and runs scripted commands', () =>
  withPods(async (t) => {
    const { kubectl: program, kubeconfig, directory } = t.controlPlane;
    const flags = ['--kubeconfig', kubeconfig, '--cache-dir', directory, '--namespace', t.namespace];
    const kubectl = (...args) => promisify(execFile)(program, [...flags, ...args]);
    await t.apply(Pod, 'a', { spec: podSpec() });
    await t.waitFor(Pod, 'a', has('Ready'));
    expect((await kubectl('logs', 'a')).stdout).toBe('');
    await expect(kubectl('exec', 'a', '--', 'ls')).rejects.toThrow('The Pod is simulated');
    await t.pods.onLogs('a', 'one\ntwo\n');
    await t.pods.onExec('a', ({ command }) => ({ stdout: command.join('|'), exitCode: 4 }));
    expect((await kubectl('logs', 'a', '--tail=1')).stdout).toBe('two\n');
    await expect(kubectl('exec', 'a', '--', 'echo', 'a b')).rejects.toMatchObject({ code: 4, stdout: 'echo|a b' });
  }));

test('tests that do not ask have another control plane, with no node', async () => {
  const [plain, simulating] = await Promise.all([sharedControlPlane(), sharedControlPlane({ pods: true })]);
  expect([plain.simulatesPods, simulating.simulatesPods]).toEqual([false, true]);
  await expect(plain.request('GET', '/api/v1/nodes/simulated-node')).rejects.toMatchObject({ status: 404 });
  await expect(withOperator(noteOperator(), (t) => t.pods, { start: false })).rejects.toThrow('the option `pods`');
});

test('with no controller manager, one line says so and the rest works', async () => {
  const write = jest.spyOn(process.stderr, 'write').mockReturnValue(true);
  const plane = await startFrom({ ...(await findBinaries()), controllerManager: undefined }, { pods: true });
  try {
    expect(write.mock.calls).toEqual([[expect.stringMatching(/^Pods are not simulated.*\n$/)]]);
    expect(plane.simulatesPods).toBe(false);
    expect((await plane.request('GET', '/api/v1/nodes')).items).toEqual([]);
  } finally {
    write.mockRestore();
    await plane.stop();
  }
});

import { beforeAll, beforeEach, expect, jest, test } from '@jest/globals';
import { sharedControlPlane, type ControlPlaneAccess } from '../../../testing/src/control-plane/index.js';
import { eventually } from '../../../testing/src/eventually.js';
import { LeaderElector, NotLeaderError, type LeaderElectorOptions } from '../../src/leadership/leader-election.js';
import type { Lease } from '../../src/resource/built-in.js';
import { systemClock } from '../../src/support/clock.js';
import { afterTest, behindProxy, Lines, newNamespace } from '../client/support.js';

let plane: ControlPlaneAccess;
let namespace: string;
beforeAll(async () => void (plane = await sharedControlPlane()), 180_000);
beforeEach(async () => void (namespace = await newNamespace(plane)));

const leases = () => `/apis/coordination.k8s.io/v1/namespaces/${namespace}/leases`;
const spec = async () => (await plane.request<Lease>('GET', `${leases()}/lock`)).spec;
/** So long that only a release or a moved clock can end it within a test. */
const LONG = { leaseDuration: 600_000, renewDeadline: 400_000, retryPeriod: 50 };

async function candidate(identity: string, options: Partial<LeaderElectorOptions> & { token?: string } = {}) {
  const { proxy, transport } = await behindProxy(plane, { token: options.token });
  const events: string[] = [];
  const time = { skipped: 0 };
  const log = new Lines();
  const clock = { ...systemClock, now: () => systemClock.now() + time.skipped };
  const callbacks = { onStarted: () => events.push('started'), onStopped: () => events.push('stopped') };
  const elector = new LeaderElector({
    transport,
    log,
    clock,
    namespace,
    name: 'lock',
    identity,
    ...LONG,
    ...callbacks,
    ...options,
  });
  afterTest(() => elector.stop());
  elector.start();
  const leads = () => eventually(() => elector.assertLeading());
  async function looks(times = 3) {
    const enough = proxy.requests.length + times;
    await eventually(() => expect(proxy.requests.length).toBeGreaterThan(enough));
  }
  return { elector, proxy, events, time, log, leads, looks };
}

test('one of several leads, renews with no reads, and hands over when it stops', async () => {
  const all = await Promise.all(['a', 'b', 'c'].map((name) => candidate(name)));
  await Promise.all(all.map(({ looks }) => looks()));
  const leaders = () => all.filter(({ elector }) => elector.isLeader);
  expect(leaders()).toHaveLength(1);
  const [first] = leaders();
  expect(first.proxy.find({ method: 'GET' })).toHaveLength(1);
  expect(await spec()).toMatchObject({ leaseDurationSeconds: 600, leaseTransitions: 0 });

  await first.elector.stop();
  expect(first.events).toEqual(['started', 'stopped']);
  expect(() => first.elector.assertLeading()).toThrow(NotLeaderError);
  await eventually(() => expect(leaders()).toHaveLength(1));
  expect(await spec()).toMatchObject({ leaseTransitions: 1 });
  expect(all.map(({ elector }) => elector.problem)).toEqual([undefined, undefined, undefined]);
});

test('a leader that is cut off stops before the standby starts, and competes again', async () => {
  const order: string[] = [];
  const short = { leaseDuration: 3000, renewDeadline: 2000, retryPeriod: 100 };
  const a = await candidate('a', { ...short, onStopped: () => order.push('a stopped') });
  await a.leads();
  const b = await candidate('b', { ...short, onStarted: () => order.push('b started') });
  a.proxy.partition();
  await b.leads();
  expect(order).toEqual(['a stopped', 'b started']);
  expect(a.elector.problem).toMatch(/Cannot reach the API server/);
  a.proxy.heal();
  await b.elector.stop();
  await a.leads();
  expect(a.elector.problem).toBeUndefined();
});

test.each(['freeze', 'suspend'])('writes are fenced at once after a %s, before any timer runs', async (kind) => {
  const a = await candidate('a');
  await a.leads();
  const now = Date.now.bind(Date);
  if (kind === 'freeze') a.time.skipped = LONG.renewDeadline;
  else jest.spyOn(Date, 'now').mockImplementation(() => now() + LONG.renewDeadline);
  afterTest(() => jest.restoreAllMocks());
  expect(() => a.elector.assertLeading()).toThrow(NotLeaderError);
  await eventually(() => expect(a.events).toEqual(['started', 'stopped', 'started']));
});

test('a renewal counts from when it was sent, not from when it was answered', async () => {
  const a = await candidate('a');
  await a.leads();
  let renewals = 0;
  const secondArrived = new Promise<void>((resolve) => {
    a.proxy.intercept = async () => {
      if (++renewals === 1) return void (a.time.skipped += 300_000);
      resolve();
      await new Promise((release) => afterTest(() => release(undefined)));
    };
  });
  await secondArrived;
  a.proxy.intercept = () => {};
  expect(a.elector.isLeader).toBe(true);
  a.time.skipped += 100_000;
  expect(a.elector.isLeader).toBe(false);
});

test("a standby waits out the holder's own duration, whatever its clock says and even if the Lease is deleted", async () => {
  const held = { holderIdentity: 'other', leaseDurationSeconds: 900, renewTime: '2001-01-01T00:00:00.000000Z' };
  await plane.request('POST', leases(), { metadata: { name: 'lock' }, spec: held });
  const b = await candidate('b');
  await b.looks();
  b.time.skipped += 800_000;
  await b.looks();
  await plane.request('DELETE', `${leases()}/lock`);
  await b.looks();
  expect(b.events).toEqual([]);
  b.time.skipped += 900_000;
  await b.leads();
});

test('a leader outlives a lost reply and a deleted Lease, but yields to a new holder and leaves it alone', async () => {
  const a = await candidate('a');
  await a.leads();
  a.proxy.inject({ method: 'PUT' }, { loseReply: true }, 1);
  await a.looks(5);
  await plane.request('DELETE', `${leases()}/lock`);
  await eventually(async () => expect(await spec()).toMatchObject({ holderIdentity: 'a' }));
  expect(a.events).toEqual(['started']);
  await plane.request('PATCH', `${leases()}/lock`, { spec: { holderIdentity: 'other' } });
  await eventually(() => expect(a.events).toEqual(['started', 'stopped']));
  await a.elector.stop();
  expect(await spec()).toMatchObject({ holderIdentity: 'other' });
});

test('a missing permission or namespace is named, and logged once', async () => {
  await plane.request('POST', `/api/v1/namespaces/${namespace}/serviceaccounts`, { metadata: { name: 'nobody' } });
  const a = await candidate('a', { token: await plane.serviceAccountToken(namespace, 'nobody') });
  const b = await candidate('b', { namespace: 'absent' });
  await Promise.all([a.looks(), b.looks()]);
  expect(a.elector.problem).toMatch(
    new RegExp(`cannot get leases.coordination.k8s.io "lock" in namespace "${namespace}".*Grant`),
  );
  expect(a.log.lines).toEqual([`warn: ${a.elector.problem}`]);
  expect(b.elector.problem).toMatch(/cannot create .*"absent".*Create the namespace/);
});

test('stop() returns although the server does not answer', async () => {
  const a = await candidate('a');
  await a.leads();
  a.proxy.hold({});
  await a.elector.stop();
  expect(a.log.lines.at(-1)).toMatch(/Cannot release the lease/);
});

test('durations that would allow two leaders are refused', async () => {
  await expect(candidate('a', { renewDeadline: LONG.leaseDuration })).rejects.toThrow(/renewDeadline < leaseDuration/);
});

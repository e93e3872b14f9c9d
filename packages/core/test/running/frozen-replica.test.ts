import { once } from 'node:events';
import { afterEach, describe, expect, jest, test } from '@jest/globals';
import { type Context, UpdateControl } from 'kube-tender';
import { ConfigMap } from 'kube-tender/kinds';
import { eventually, type OperatorTest } from 'kube-tender/testing';
import { put, withWidgets } from '../controller/harness.js';
import { Widget } from '../controller/widget.js';
import { LONG } from './rival.js';

/** As after a suspend: the lease has expired by the wall clock, and no timer has run. Gives what lets it be renewed. */
function expireLease(t: OperatorTest) {
  const now = Date.now.bind(Date);
  jest.spyOn(Date, 'now').mockImplementation(() => now() + 100_000);
  return t.proxy.hold({ resource: 'leases' });
}

afterEach(() => void jest.restoreAllMocks());

const ABORTED = 'The run was aborted: the lease was lost.';
const done = () => UpdateControl.patchStatus<Widget>({ note: 'done' });
const messagesAt = (t: OperatorTest, wanted: string) =>
  t.logs.filter(({ level }) => level === wanted).map(({ message }) => message);

async function createConfigMap({ metadata: { namespace } }: Widget, client: Context['client'], options = {}) {
  await client.create(ConfigMap, { metadata: { name: 'late', namespace } }, options);
}

describe.each([
  ['leader election', { leaderElection: LONG }],
  ['sharding', { leaderElection: LONG, sharding: { enabled: true } }],
])('with %s, on waking past the lease', (_, config) => {
  /** Runs a Widget once with the given methods, and once more when the lease is held again. Then it checks. */
  function acrossExpiry(methodsWith, check, options = {}) {
    let expire = () => {};
    const { reconcile, onError } = methodsWith(() => expire());
    const methods = { reconcile: jest.fn(done).mockImplementationOnce(reconcile), onError };
    return withWidgets(methods, { ...options, kit: { config } }, async (t, runs) => {
      let allowRenewal = () => {};
      expire = () => void (allowRenewal = expireLease(t));
      await put(t, 'a');
      // The line that ends the run.
      await eventually(() => expect(messagesAt(t, 'debug')).toContain('no dependent changed'));
      allowRenewal();
      await t.waitFor(Widget, 'a', ({ status }) => status?.note === 'done');
      expect(runs.map(({ signal }) => signal.aborted)).toEqual([true, false]);
      check(t);
    });
  }

  test.each([
    ['writes its status', done],
    ['writes its primary', () => UpdateControl.patchResource<Widget>({ metadata: { labels: { late: 'yes' } } })],
    ['writes an object', (widget: Widget, { client }: Context) => createConfigMap(widget, client)],
    [
      'writes with its signal',
      (widget: Widget, { client, signal }: Context) => createConfigMap(widget, client, { signal }),
    ],
    ['finds its outside call cut', () => Promise.reject(new Error('socket hang up'))],
  ])('a run that %s is aborted and not failed', (_, goOn) => {
    const onError = jest.fn();
    const methodsWith = (expire) => ({
      reconcile(widget: Widget, context: Context) {
        expire();
        return goOn(widget, context);
      },
      onError,
    });
    return acrossExpiry(methodsWith, (t) => {
      expect(t.proxy.writes.map(({ subresource }) => subresource)).toEqual(['status']);
      expect(messagesAt(t, 'error')).toEqual([]);
      expect(messagesAt(t, 'info')).toContain(ABORTED);
      expect(onError).not.toHaveBeenCalled();
    });
  });

  test('a failure that has reached onError is still reported', () => {
    const methodsWith = (expire) => ({ reconcile: () => Promise.reject(new Error('no quota')), onError: expire });
    return acrossExpiry(methodsWith, (t) => {
      expect(t.proxy.writes.map(({ subresource }) => subresource)).toEqual(['status']);
      expect(messagesAt(t, 'error')).toEqual(['no quota']);
    });
  });

  test('a run that has timed out does not go on to onError', () => {
    const onError = jest.fn();
    const methodsWith = (expire) => ({
      reconcile: (_widget: Widget, { signal }: Context) => once(signal, 'abort').then(expire),
      onError,
    });
    const check = (t: OperatorTest) => {
      expect(messagesAt(t, 'error')).toEqual([expect.stringContaining('timed out')]);
      expect(onError).not.toHaveBeenCalled();
    };
    return acrossExpiry(methodsWith, check, { timeout: '1s' });
  });

  test('a run that has stored its finalizer does not go on to initContext', () => {
    const methods = { initContext: jest.fn(), cleanup() {} };
    return withWidgets(methods, { kit: { config } }, async (t) => {
      const isFinalizerWrite = { resource: 'widgets', write: true };
      const allowFinalizer = t.proxy.hold(isFinalizerWrite);
      await put(t, 'a');
      await eventually(() => expect(t.proxy.find(isFinalizerWrite)).toHaveLength(1));
      const allowRenewal = expireLease(t);
      allowFinalizer();
      await eventually(() => expect(messagesAt(t, 'info')).toContain(ABORTED));
      expect(methods.initContext).not.toHaveBeenCalled();
      allowRenewal();
      await t.ready(Widget, 'a');
    });
  });

  test('a queued run does not start', () => {
    const initContext = jest.fn();
    return withWidgets({ initContext }, { kit: { config } }, async (t) => {
      await put(t, 'a');
      await t.ready(Widget, 'a');
      await t.settled();
      initContext.mockClear();
      expect(t.trigger(Widget, 'a')).toBe(true);
      const allowRenewal = expireLease(t);
      await eventually(() => expect(messagesAt(t, 'warn')).toEqual([expect.stringContaining('not renewed in time')]));
      expect(initContext).not.toHaveBeenCalled();
      allowRenewal();
      await eventually(() => expect(initContext).toHaveBeenCalledTimes(1));
    });
  });

  test.each(['reconcile', 'cleanup'])('a run that has begun does not go on to %s', (method) => {
    const methods = { initContext: jest.fn(), reconcile: jest.fn(), cleanup: jest.fn() };
    return withWidgets(methods, { kit: { config } }, async (t) => {
      await put(t, 'a');
      await t.ready(Widget, 'a');
      await t.settled();
      methods[method].mockClear();
      let allowRenewal = () => {};
      methods.initContext.mockImplementationOnce(() => void (allowRenewal = expireLease(t)));
      await (method === 'cleanup' ? t.delete(Widget, 'a') : put(t, 'a', 2));
      await eventually(() => expect(messagesAt(t, 'info')).toContain(ABORTED));
      expect(methods[method]).not.toHaveBeenCalled();
      allowRenewal();
      await eventually(() => expect(methods[method]).toHaveBeenCalledTimes(1));
    });
  });
});

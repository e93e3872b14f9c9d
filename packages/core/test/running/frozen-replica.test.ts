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

const done = () => UpdateControl.patchStatus<Widget>({ note: 'done' });
const messagesAt = (t: OperatorTest, wanted: string) =>
  t.logs.filter(({ level }) => level === wanted).map(({ message }) => message);

async function createConfigMap({ metadata: { namespace } }: Widget, client: Context['client'], options = {}) {
  await client.create(ConfigMap, { metadata: { name: 'late', namespace } }, options);
}

describe.each([
  ['leader election', { leaderElection: LONG }],
  ['sharding', { leaderElection: LONG, sharding: { enabled: true } }],
])('with %s, a run that wakes past the lease', (_, config) => {
  /** Runs a Widget once with the given methods, and once more when the lease is held again. Then it checks. */
  function acrossExpiry(methodsWith, check) {
    let expire = () => {};
    const { reconcile, onError } = methodsWith(() => expire());
    const methods = { reconcile: jest.fn(done).mockImplementationOnce(reconcile), onError };
    return withWidgets(methods, { kit: { config } }, async (t, runs) => {
      let allowRenewal = () => {};
      expire = () => void (allowRenewal = expireLease(t));
      await put(t, 'a');
      // The line that ends the run.
      await eventually(() => expect(messagesAt(t, 'debug')).toContain('no dependent changed'));
      allowRenewal();
      await t.waitFor(Widget, 'a', ({ status }) => status?.note === 'done');
      expect(runs.map(({ signal }) => signal.aborted)).toEqual([true, false]);
      expect(t.proxy.writes.map(({ subresource }) => subresource)).toEqual(['status']);
      check(t);
    });
  }

  test.each([
    ['its status', done],
    ['its primary', () => UpdateControl.patchResource<Widget>({ metadata: { labels: { late: 'yes' } } })],
    ['an object of its own', (widget: Widget, { client }: Context) => createConfigMap(widget, client)],
    ['with its signal', (widget: Widget, { client, signal }: Context) => createConfigMap(widget, client, { signal })],
  ])('is aborted and not failed when it writes %s', (_, write) => {
    const onError = jest.fn();
    const methodsWith = (expire) => ({
      reconcile(widget: Widget, context: Context) {
        expire();
        return write(widget, context);
      },
      onError,
    });
    return acrossExpiry(methodsWith, (t) => {
      expect(messagesAt(t, 'error')).toEqual([]);
      expect(messagesAt(t, 'info')).toContain('The run was aborted: the lease was lost.');
      expect(onError).not.toHaveBeenCalled();
    });
  });

  test('still reports a failure from before', () => {
    const methodsWith = (expire) => ({ reconcile: () => Promise.reject(new Error('no quota')), onError: expire });
    return acrossExpiry(methodsWith, (t) => expect(messagesAt(t, 'error')).toEqual(['no quota']));
  });
});

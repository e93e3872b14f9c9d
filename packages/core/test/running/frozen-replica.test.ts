import { afterEach, describe, expect, jest, test } from '@jest/globals';
import { type Context, UpdateControl } from 'kube-tender';
import { ConfigMap } from 'kube-tender/kinds';
import { put, withWidgets } from '../controller/harness.js';
import { Widget } from '../controller/widget.js';
import { LONG } from './rival.js';

/** As after a suspend: the lease has expired by the wall clock, and no timer has run since. */
function passRenewDeadline() {
  const now = Date.now.bind(Date);
  jest.spyOn(Date, 'now').mockImplementation(() => now() + 100_000);
}

afterEach(() => void jest.restoreAllMocks());

const done = () => UpdateControl.patchStatus<Widget>({ note: 'done' });

async function createBeside({ metadata: { namespace } }: Widget, client: Context['client'], options = {}) {
  await client.create(ConfigMap, { metadata: { name: 'late', namespace } }, options);
}

describe.each([
  ['leader election', { leaderElection: LONG }],
  ['sharding', { leaderElection: LONG, sharding: { enabled: true } }],
])('with %s, a run that wakes past the lease is aborted and not failed', (_, config) => {
  test.each([
    ['its status', done],
    ['its primary', () => UpdateControl.patchResource<Widget>({ metadata: { labels: { late: 'yes' } } })],
    ['an object of its own', (widget: Widget, { client }: Context) => createBeside(widget, client)],
    ['with its signal', (widget: Widget, { client, signal }: Context) => createBeside(widget, client, { signal })],
  ])('when it writes %s', (_, write) => {
    const onError = jest.fn(() => undefined);
    let isFirst = true;
    const reconcile = (widget: Widget, context: Context) => {
      if (!isFirst) return done();
      isFirst = false;
      passRenewDeadline();
      return write(widget, context);
    };
    return withWidgets({ reconcile, onError }, { kit: { config } }, async (t, runs) => {
      await put(t, 'a');
      await t.waitFor(Widget, 'a', ({ status }) => status?.note === 'done');
      expect(t.logs.filter(({ level }) => level === 'error')).toEqual([]);
      expect(t.logs.map(({ message }) => message)).toContain('The run was aborted: the lease was lost.');
      expect(onError).not.toHaveBeenCalled();
      expect(runs.map(({ signal }) => signal.aborted)).toEqual([true, false]);
      expect(t.proxy.writes.map(({ subresource }) => subresource)).toEqual(['status']);
    });
  });
});

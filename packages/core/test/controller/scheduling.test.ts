import { expect, test } from '@jest/globals';
import { Dependent, UpdateControl } from 'kube-tender';
import { ConfigMap } from 'kube-tender/kinds';
import { eventually } from 'kube-tender/testing';
import { fail, gate, nextOf, put, untilCached, untilLength, withWidgets } from './harness.js';
import { Sheet, Widget } from './widget.js';

const label = (value: string) => ({ metadata: { labels: { value } } });

test('any number of edits during a run gives one more run, of the newest', () => {
  const { passed, open } = gate();
  return withWidgets({ reconcile: () => passed }, {}, async (t, runs) => {
    await put(t, 'a');
    await untilLength(runs, 1);
    for (const size of [2, 3, 4]) await untilCached(t, await put(t, 'a', size));
    expect(runs).toHaveLength(1);
    open();
    await t.settled();
    expect(runs.map(({ size }) => size)).toEqual([1, 4]);
    expect(runs[1]?.reasons).toContain('its generation became 4');
  });
});

test('no more run at once than the concurrency allows, and a change overtakes the startup backlog', () => {
  const { passed, open } = gate();
  return withWidgets({ reconcile: () => passed }, { concurrency: 2, kit: { start: false } }, async (t, runs) => {
    await Promise.all(Array.from({ length: 20 }, (_, index) => put(t, `old-${index + 10}`)));
    await t.start();
    await untilCached(t, await put(t, 'old-29', 2));
    await untilCached(t, await put(t, 'new'));
    expect(runs.map(({ name }) => name)).toEqual(['old-10', 'old-11']);
    open();
    await t.settled();
    expect(runs.slice(2, 4).map(({ name }) => name)).toEqual(['old-29', 'new']);
    expect(runs).toHaveLength(21);
  });
});

test.each([
  [true, 1],
  [false, 2],
])('with generationAware %s, a creation and a new label give %i runs, and our own writes none', (aware, count) => {
  let calls = 0;
  const reconcile = () => UpdateControl.patchStatus<Widget>({ attempt: ++calls });
  const options = { generationAware: aware, dependents: [Dependent(Sheet)] };
  return withWidgets({ reconcile, cleanup() {} }, options, async (t, runs) => {
    await put(t, 'a');
    await t.settled();
    await t.patch(Widget, 'a', label('x'));
    await t.settled();
    expect(runs).toHaveLength(count);
  });
});

test('a filter drops events but never a deletion, and one that throws drops nothing', () => {
  const filter = ({ spec }: Widget, previous?: Widget) =>
    spec.size === 9 ? fail('bad filter') : spec.size > (previous?.spec.size ?? 0);
  return withWidgets({ cleanup() {} }, { filter }, async (t, runs) => {
    for (const size of [3, 2, 9, 1]) {
      await put(t, 'a', size);
      await t.settled();
    }
    expect(runs.map(({ size }) => size)).toEqual([3, 9]);
    expect(t.logs).toContainEqual(expect.objectContaining({ message: expect.stringMatching(/filter.*bad filter/) }));
    await t.delete(Widget, 'a');
    await t.gone(Widget, 'a');
  });
});

test('a label selector decides which primaries are ours', () =>
  withWidgets({}, { labelSelector: 'value=ours' }, async (t, runs) => {
    await put(t, 'a');
    await t.settled();
    expect(runs).toEqual([]);
    await t.patch(Widget, 'a', label('ours'));
    await t.reconciled(Widget, 'a');
  }));

test('a status write does not cancel a requested reschedule', () => {
  let calls = 0;
  const reconcile = () => {
    const control = UpdateControl.patchStatus<Widget>({ attempt: ++calls });
    return calls < 3 ? control.rescheduleAfter('100ms') : control;
  };
  return withWidgets({ reconcile }, { generationAware: false }, async (t, runs) => {
    await put(t, 'a');
    await untilLength(runs, 3);
    await t.settled();
    expect(runs.map(({ reasons }) => reasons)).toEqual([['it was created'], ['reschedule'], ['reschedule']]);
    expect(runs[1]!.at - runs[0]!.at).toBeGreaterThan(95);
    expect(nextOf(t, 'a')?.reason).toBe('resync');
  });
});

test('a resync comes unasked and writes nothing', () =>
  withWidgets({}, { resync: '50ms', dependents: [Dependent(Sheet)] }, async (t, runs) => {
    await put(t, 'a');
    await untilLength(runs, 4);
    expect(runs[3]?.reasons).toEqual(['resync']);
    expect(t.proxy.writes.map(({ resource }) => resource)).toEqual(['configmaps', 'widgets']);
  }));

test('a rate limit holds back one primary and no other', () =>
  withWidgets({}, { rateLimit: { limit: 2, period: '1h' } }, async (t, runs) => {
    for (const size of [1, 2, 3]) {
      await put(t, 'busy', size);
      await t.settled();
    }
    await put(t, 'calm');
    await t.settled();
    expect(runs.map(({ name, size }) => `${name} ${size}`)).toEqual(['busy 1', 'busy 2', 'calm 1']);
  }));

test('what a rate limit held back runs when the period ends', () =>
  withWidgets({}, { rateLimit: { limit: 1, period: '400ms' } }, async (t, runs) => {
    await put(t, 'a');
    await untilLength(runs, 1);
    await put(t, 'a', 2);
    await t.reconciled(Widget, 'a');
    expect(runs.map(({ size }) => size)).toEqual([1, 2]);
  }));

test('a trigger in code runs a known primary only', () =>
  withWidgets({}, {}, async (t, runs) => {
    await put(t, 'a');
    await t.settled();
    expect([t.trigger(Widget, 'a'), t.trigger(Widget, 'absent')]).toEqual([true, false]);
    await eventually(() => expect(runs[1]?.reasons).toEqual(['a trigger in code']));
  }));

test('a paused resource is left alone, across a restart too, and unpausing repairs it', () =>
  withWidgets({}, { dependents: [Dependent(Sheet)] }, async (t, runs) => {
    const pause = (value: string | null) =>
      t.patch(Widget, 'a', { metadata: { annotations: { 'kube-tender/paused': value } } });
    await put(t, 'a');
    await t.settled();
    await pause('true');
    await t.settled();
    t.proxy.requests = [];
    await t.patch(ConfigMap, 'a', { data: { size: 'by hand' } });
    await put(t, 'a', 2);
    await t.settled();
    await t.restart();
    await t.resync();
    expect([runs.length, t.proxy.writes.length, t.explain(Widget, 'a')[0]?.isPaused]).toEqual([1, 0, true]);

    await pause(null);
    await t.reconciled(Widget, 'a');
    expect((await t.get(ConfigMap, 'a'))?.data).toEqual({ size: '2' });
  }));

import { expect, test } from '@jest/globals';
import { Dependent } from 'kube-tender';
import { ConfigMap, Namespace } from 'kube-tender/kinds';
import { eventually, type OperatorTest } from 'kube-tender/testing';
import { randomUUID } from 'node:crypto';
import { gate, put, untilLength, withWidgets } from '../controller/harness.js';
import { Sheet, Widget } from '../controller/widget.js';

const dependents = [Dependent(Sheet)];

function untilWatched(t: OperatorTest, namespaces: (string | undefined)[]) {
  const watched = (resource: string) =>
    new Set(t.proxy.openWatches.filter((watch) => watch.resource === resource).map(({ namespace }) => namespace));
  return eventually(() => expect(['widgets', 'configmaps'].map(watched)).toEqual(Array(2).fill(new Set(namespaces))));
}

test('the list changes while running: a dropped namespace is closed and left as it is, and caught up on return', () =>
  withWidgets({ cleanup() {} }, { dependents }, async (t, runs) => {
    const namespace = await t.createNamespace();
    const there = { name: 'there', namespace };
    await Promise.all([put(t, 'here'), put(t, 'there', 1, namespace)]);
    await t.settled();
    t.setNamespaces([t.namespace, namespace]);
    await t.ready(Widget, there);
    expect(runs.map(({ name }) => name)).toEqual(['here', 'there']);

    await t.settled();
    t.proxy.requests = [];
    t.setNamespaces([t.namespace], 'widget');
    await untilWatched(t, [t.namespace]);
    await put(t, 'there', 2, namespace);
    await t.resync();
    expect(t.proxy.writes).toEqual([]);
    expect((await t.get(ConfigMap, there))?.data).toEqual({ size: '1' });

    t.setNamespaces([namespace]);
    await t.ready(Widget, there);
    expect((await t.get(ConfigMap, there))?.data).toEqual({ size: '2' });
    t.setNamespaces([]);
    await untilWatched(t, []);
    expect(t.problems()).toEqual([]);
  }));

test('a run in a namespace that is dropped is aborted, and reports no failure there', () => {
  const { passed, open } = gate();
  const started: AbortSignal[] = [];
  const initContext = (_: Widget, { signal }: { signal: AbortSignal }) => (started.push(signal), passed);
  return withWidgets({ initContext }, { dependents }, async (t) => {
    await put(t, 'a');
    await untilLength(started, 1);
    t.setNamespaces([]);
    open();
    await t.settled();
    expect(t.proxy.find({ write: true })).toEqual([]);
    expect(started[0]?.aborted).toBe(true);
  });
});

test('a selector follows namespaces as they get and lose its label', () => {
  const team = randomUUID();
  const options = { dependents, namespaceSelector: { team }, kit: { isolate: false, start: false } };
  return withWidgets({}, options, async (t, runs) => {
    const first = await t.createNamespace({ team });
    await Promise.all([put(t, 'first', 1, first), put(t, 'later')]);
    await t.start();
    await t.settled();
    expect(runs.map(({ name }) => name)).toEqual(['first']);

    await t.patch(Namespace, t.namespace, { metadata: { labels: { team } } });
    await t.ready(Widget, 'later');
    await t.patch(Namespace, first, { metadata: { labels: { team: null } } });
    await untilWatched(t, [t.namespace]);
    expect(await t.get(ConfigMap, { name: 'first', namespace: first })).toBeDefined();
    expect(t.proxy.find({ resource: 'widgets', namespace: undefined })).toEqual([]);
  });
});

test('a bad list or controller is refused, and changes nothing', () =>
  withWidgets({}, { dependents }, async (t) => {
    expect(() => t.setNamespaces(['fine', 'Not/Fine'])).toThrow('"Not/Fine" cannot be a namespace');
    expect(() => t.setNamespaces('team-a' as never)).toThrow('Give a list of namespaces');
    expect(() => t.setNamespaces([], 'widgte')).toThrow(/No running controller is named "widgte".*widget/);
    await untilWatched(t, [t.namespace]);
  }));

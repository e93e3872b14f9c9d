import { describe, expect, test } from '@jest/globals';
import { Dependent, Watch } from 'kube-tender';
import { ConfigMap, Secret } from 'kube-tender/kinds';
import { withOperator } from 'kube-tender/testing';
import { dependentWrites, namesOf, put, putFailing, readOnly, single, Widget, widgets } from './support.js';

/** An operator that notes what each run read. `woken` gives that by primary, for the runs that a change causes. */
function reader(decorators, read = (context) => namesOf(context.secondaries(ConfigMap))) {
  const runs = [];
  const reconcile = ({ metadata }, context) => void runs.push([metadata.name, read(context)]);
  const woken = async (t, change) => {
    await t.settled();
    runs.length = 0;
    await change();
    await t.settled();
    return Object.fromEntries(runs);
  };
  return { operator: widgets(decorators, { reconcile }), runs, woken };
}

const Inputs = readOnly(ConfigMap, { references: ({ spec }) => spec.inputs });
const labelled = (labels) => ({ metadata: { labels } });
let edits = 0;
const touch = (t, key) => () => t.patch(ConfigMap, key, { data: { edit: String(edits++) } });

describe('by name', () => {
  test('a change wakes exactly those that refer to it, as references go from A, B to B, C', () => {
    const { operator, woken } = reader([Dependent(Inputs)]);
    return withOperator(operator, async (t) => {
      for (const name of ['a', 'b', 'unread']) await t.apply(ConfigMap, name);
      await put(t, 'one', { inputs: ['b', 'a'] });
      await put(t, 'two', { inputs: 'b' });
      await put(t, 'none');
      expect(await woken(t, touch(t, 'a'))).toEqual({ one: ['b', 'a'] });
      expect(await woken(t, touch(t, 'b'))).toEqual({ one: ['b', 'a'], two: ['b'] });
      expect(await woken(t, touch(t, 'unread'))).toEqual({});

      await put(t, 'one', { inputs: ['b', 'c'] });
      expect(await woken(t, touch(t, 'a'))).toEqual({});
      expect(await woken(t, () => t.apply(ConfigMap, 'c'))).toEqual({ one: ['b', 'c'] });
      expect(await woken(t, () => t.delete(ConfigMap, 'b'))).toEqual({ one: ['c'], two: [] });
      await t.delete(Widget, 'one');
      expect(await woken(t, touch(t, 'c'))).toEqual({});
      expect(dependentWrites(t)).toEqual([]);
    });
  });

  test('another namespace is reached by a key, never by a slash in a name', () => {
    const { operator, woken } = reader([Dependent(Inputs, { namespaces: 'all' })]);
    return withOperator(operator, async (t) => {
      const far = { name: 'far', namespace: await t.createNamespace() };
      await put(t, 'by-key', { inputs: [far] });
      await put(t, 'by-name', { inputs: ['far', `${far.namespace}/far`, ''] });
      expect(await woken(t, () => t.apply(ConfigMap, far))).toEqual({ 'by-key': ['far'] });
    });
  });

  test('a reference into a namespace that is not watched fails, and does not read as absent', () =>
    withOperator(reader([Dependent(Inputs)]).operator, async (t) => {
      const inputs = [{ name: 'far', namespace: 'elsewhere' }];
      expect(await putFailing(t, 'w', { inputs })).toMatch(/not watched in namespace elsewhere/);
    }));

  test('asking for one secondary of several names them and the call to use', () =>
    withOperator(reader([Dependent(Inputs)], (context) => context.secondary(ConfigMap)).operator, async (t) => {
      for (const name of ['a', 'b']) await t.apply(ConfigMap, name);
      await put(t, 'w', { inputs: ['a'] });
      expect(await putFailing(t, 'w', { inputs: ['a', 'b'] })).toMatch(
        /there are 2: \S+\/a, \S+\/b\. Use context\.secondaries\(ConfigMap\)/,
      );
    }));
});

describe('by selector', () => {
  test('an object that enters or leaves a selection wakes exactly those that select it', () => {
    const { operator, woken } = reader([Dependent(Inputs)]);
    return withOperator(operator, async (t) => {
      await put(t, 'red', { inputs: { selector: { colour: 'red' } } });
      await put(t, 'warm', { inputs: { selector: 'colour in (red, orange), !hidden' } });
      await put(t, 'blue', { inputs: { selector: 'colour=blue' } });
      const label = (labels) => woken(t, () => t.apply(ConfigMap, 'a', labelled(labels)));
      expect(await label({ colour: 'red' })).toEqual({ red: ['a'], warm: ['a'] });
      expect(await label({ colour: 'blue' })).toEqual({ red: [], warm: [], blue: ['a'] });
      expect(await label({ colour: 'orange', hidden: '' })).toEqual({ blue: [] });
      expect(await label({ colour: 'green' })).toEqual({});
      expect(await putFailing(t, 'bad', { inputs: { selector: 'colour in red' } })).toMatch(/colour in red/);
    });
  });

  test('200 secondaries that exist at startup are all seen by the first run', () => {
    const { operator, runs } = reader([Dependent(Inputs)]);
    const scenario = async (t) => {
      const names = Array.from({ length: 200 }, (_, index) => `input-${index}`).sort();
      await Promise.all(names.map((name) => t.apply(ConfigMap, name, labelled({ input: 'yes' }))));
      await t.apply(Widget, 'w', { spec: { inputs: { selector: 'input' } } });
      await t.start();
      await t.settled();
      expect(runs).toEqual([['w', names]]);
    };
    return withOperator(operator, scenario, { start: false });
  });
});

describe('mappers and watches', () => {
  const toPrimaries = ({ data }) => data?.for && JSON.parse(data.for);
  const assign = (t, name, text) => () => t.apply(ConfigMap, name, { data: { for: text } });
  class Addressees {
    toPrimaries = toPrimaries;
  }
  class Listed {
    toSecondaries = ({ spec }) => spec.inputs;
  }

  test.each([
    ['a function', Watch(ConfigMap, { toPrimaries })],
    ['a class', Watch(ConfigMap, { toPrimaries: Addressees })],
    ['the dependent itself', Dependent(readOnly(ConfigMap, { toPrimaries }))],
  ])('%s maps to primaries: the old and the new are woken', (_, decorator) => {
    const { operator, woken } = reader([decorator]);
    return withOperator(operator, async (t) => {
      for (const name of ['one', 'two', 'three']) await put(t, name);
      expect(await woken(t, assign(t, 'a', '["one", "two", "unknown"]'))).toEqual({ one: ['a'], two: ['a'] });
      expect(await woken(t, assign(t, 'a', '"three"'))).toEqual({ one: [], two: [], three: ['a'] });
      expect(await woken(t, () => t.delete(ConfigMap, 'a'))).toEqual({ three: [] });
    });
  });

  test('a class maps to secondaries, and a filter drops events but not deletions', () => {
    const filter = ({ data }, previous) => data?.wanted !== previous?.data?.wanted;
    const { operator, woken } = reader([Watch(ConfigMap, { toSecondaries: Listed, filter })]);
    return withOperator(operator, async (t) => {
      await put(t, 'w', { inputs: ['a'] });
      expect(await woken(t, () => t.apply(ConfigMap, 'a', { data: { wanted: '1' } }))).toEqual({ w: ['a'] });
      expect(await woken(t, touch(t, 'a'))).toEqual({});
      expect(await woken(t, () => t.delete(ConfigMap, 'a'))).toEqual({ w: [] });
    });
  });

  test('with no mapper, a watch wakes the owners', () => {
    const { operator, woken } = reader([Watch(ConfigMap)]);
    return withOperator(operator, async (t) => {
      const { apiVersion, kind, metadata } = await put(t, 'owner');
      await put(t, 'other');
      const ownerReferences = [{ apiVersion, kind, name: 'owner', uid: metadata.uid }];
      expect(await woken(t, () => t.apply(ConfigMap, 'a', { metadata: { ownerReferences } }))).toEqual({
        owner: ['a'],
      });
    });
  });

  test('a mapper that throws is reported on the primary concerned, stops no other, and recovers', () => {
    const { operator, runs } = reader([Watch(ConfigMap, { toPrimaries })]);
    return withOperator(operator, async (t) => {
      await assign(t, 'a', '"one"')();
      await put(t, 'one');
      await t.settled();
      runs.length = 0;
      await assign(t, 'a', 'not JSON')();
      expect(await t.failed(Widget, 'one')).toMatch(/^configmaps: the mapper threw on ConfigMap \S+\/a/);
      await put(t, 'two');
      expect(runs).toEqual([['two', []]]);
      await assign(t, 'a', '"one"')();
      await t.reconciled(Widget, 'one');
    });
  });

  test("a mapper's error about a Secret that we write is not quoted", () => {
    const parse = ({ data }) => JSON.parse(atob(data.key));
    const Key = single(Secret, () => ({ stringData: { key: 'sesame, open for me and no other' } }));
    return withOperator(widgets([Dependent(Key, { name: 'key', toPrimaries: parse })]), async (t) => {
      expect(await putFailing(t, 'w')).toMatch(/^key: the mapper threw on Secret \S+\/w: SyntaxError$/);
      expect(JSON.stringify(t.logs)).toMatch(/the mapper threw/);
      expect(JSON.stringify(t.logs)).not.toMatch(/sesame/);
    });
  });
});

describe('smaller caches', () => {
  const Logins = readOnly(Secret, { references: () => 'login' });
  const login = (user) => ({ metadata: { labels: { user } }, data: { user: btoa(user), key: btoa('long') } });

  test.each([
    ['metadata', 'metadata', undefined],
    ['a projection', ({ data }) => ({ data: { user: data.user } }), { user: btoa('bob') }],
  ])('%s is all that is kept, from the list and from the watch', (_, cache, data) => {
    const { operator, woken } = reader([Dependent(Logins, { cache })], (context) => context.secondary(Logins));
    return withOperator(operator, async (t) => {
      await t.apply(Secret, 'login', login('ann'));
      await put(t, 'w');
      const metadata = expect.objectContaining({ labels: { user: 'bob' } });
      const expected = { w: { apiVersion: 'v1', kind: 'Secret', metadata, data } };
      expect(await woken(t, () => t.apply(Secret, 'login', login('bob')))).toEqual(expected);
      expect(await woken(t, () => t.restart())).toEqual(expected);
      const asksForMetadata = t.proxy
        .find({ resource: 'secrets' })
        .map(({ headers }) => /Partial/.test(headers.accept));
      expect(new Set(asksForMetadata)).toEqual(new Set([cache === 'metadata']));
    });
  });
});

import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { ControllerConfiguration, Dependent, KubernetesDependent, Operator, ReadOnlyDependent } from 'kube-tender';
import { ConfigMap, Pod, Secret } from 'kube-tender/kinds';
import { eventually, withOperator } from 'kube-tender/testing';
import { noteOperator, oneNote } from '../../../testing/test/notes.js';
import { formatFieldSelector, matchesFields, parseFieldSelector } from '../../src/resource/field-selector.js';

test('any value survives being written and read', () => {
  const value = fc.string({ unit: fc.constantFrom('a', ',', '=', '\\', '!', '/') });
  const terms = fc.array(fc.record({ field: fc.constantFrom('type', 'spec.a'), isEqual: fc.boolean(), value }));
  const roundTrip = fc.property(terms, (all) => void expect(parseFieldSelector(formatFieldSelector(all))).toEqual(all));
  fc.assert(roundTrip, { seed: 1 });
  expect(formatFieldSelector(parseFieldSelector(' a == b , c!= '))).toBe('a=b,c!=');
  for (const bad of ['a', 'a in (b)', '=b', 'a=b=c', 'a=b,,c=d'])
    expect(() => parseFieldSelector(bad)).toThrow('is no field selector');
});

test('an absent field is left to the server', () => {
  const matches = (text) => matchesFields(parseFieldSelector(text), { spec: { count: 1 } });
  expect(['spec.count=1', 'spec.count!=1', 'spec.flag!=false'].map(matches)).toEqual([true, false, undefined]);
});

function podOperator(seen: string[], fieldSelector?: string) {
  class Copy extends KubernetesDependent {
    resource = ConfigMap;
    desired = () => ({ data: {} });
  }
  class Pods {
    reconcile = ({ metadata }) => void seen.push(metadata.name);
    cleanup = () => void seen.push('cleanup');
  }
  Dependent(Copy)(Pods);
  ControllerConfiguration({ resource: Pod, name: 'pods', fieldSelector })(Pods);
  return new Operator({ name: 'fields' }).register(Pods);
}

test('a primary that leaves the selection is not cleaned up, and is reconciled when it returns', () => {
  const seen: string[] = [];
  const env = { OPERATOR_CONTROLLERS__PODS__FIELD_SELECTOR: 'status.phase=Running' };
  const scenario = async (t) => {
    const spec = { containers: [{ name: 'app', image: 'app' }] };
    const [{ metadata }] = await Promise.all(['in', 'out'].map((name) => t.apply(Pod, name, { spec })));
    const enter = async (phase) => {
      await t.client.patchStatus(Pod, metadata, { phase });
      await t.settled();
      return [...new Set(seen.splice(0))];
    };
    expect(await enter('Running')).toEqual(['in']);
    const copy = await t.get(ConfigMap, 'in');
    expect(await enter('Pending')).toEqual([]);
    await t.restart();
    await t.settled();
    expect([seen, (await t.get(Pod, 'in')).metadata.finalizers.length]).toEqual([[], 1]);
    expect(await enter('Running')).toEqual(['in']);
    expect(await t.list(ConfigMap)).toEqual([copy]);
  };
  return withOperator(podOperator(seen, 'status.phase=Failed'), scenario, { env });
});

test("a read-only dependent has only what is selected, even of the operator's own writes", () => {
  class Logins extends ReadOnlyDependent {
    resource = Secret;
    references = () => ['in', 'out'];
  }
  let names;
  const reconcile = (_, context) => void (names = context.get(Logins).map(({ metadata }) => metadata.name));
  const dependents = [[Logins, { fieldSelector: 'type=example.com/login' }]];
  return withOperator(noteOperator({ dependents, build: () => ({ reconcile }) }), async (t) => {
    await oneNote(t);
    const { client } = t.runtime.assembly.cluster;
    await client.create(Secret, { metadata: { name: 'out', namespace: t.namespace } });
    await client.create(Secret, { metadata: { name: 'in', namespace: t.namespace }, type: 'example.com/login' });
    await t.settled();
    expect(names).toEqual(['in']);
  });
});

test('a malformed selector stops the start, and a field that the kind lacks is named', async () => {
  await expect(withOperator(podOperator([], 'status.phase'), () => {})).rejects.toThrow('is no field selector');
  await withOperator(podOperator([], 'spec.colour=red'), (t) =>
    eventually(() => expect(t.problems().join()).toContain('field label not supported: spec.colour')),
  );
});

import { describe, expect, test } from '@jest/globals';
import { Dependent, Watch } from 'kube-tender';
import { manifest } from 'kube-tender/bundles';
import { ConfigMap, Secret, Service } from 'kube-tender/kinds';
import { withOperator } from 'kube-tender/testing';
import { Cloud } from './cloud.js';
import { deletionsOf, named } from './past-support.js';
import { pools } from './shared-support.js';
import { bulk, bundle, put, putFailing, readOnly, readyOf, single, Widget, widgets } from './support.js';

// Each role is the input of four dependents that would delete their objects if they took it for empty.

/** Makes the input's own code throw while `world.isBroken`. */
const unlessBroken = (world, value) => {
  if (world.isBroken) throw new Error('cannot tell');
  return value;
};
const input = { metadata: { name: 'input' } };
const roles = {
  single: (world) => single(ConfigMap, () => unlessBroken(world, input)),
  bulk: (world) => bulk(ConfigMap, () => unlessBroken(world, [input])),
  bundle: (world) => bundle([Service, ConfigMap], () => unlessBroken(world, [manifest(ConfigMap, input)])),
  shared: (world) => pools({ contribute: () => unlessBroken(world, { input: 'word' }) }),
  'read-only': (world) => readOnly(ConfigMap, { references: () => unlessBroken(world, 'given') }),
  external: (world) => world.cloud.single({ byKey: true, desired: () => unlessBroken(world, { size: 1 }) }),
  'bulk-external': (world) => world.cloud.bulk({ desired: () => unlessBroken(world, { item: { size: 1 } }) }),
};
const inCluster = ['single', 'bulk', 'bundle', 'shared', 'read-only', 'watch'];
const everyRole = [...Object.keys(roles), 'watch'];

const refuseInput = (status, filter) => (t) =>
  t.proxy.inject((request) => request.resource === 'configmaps' && filter(request, t), { refuse: status });
const ways = [
  ['its list is forbidden', inCluster, refuseInput(403, () => true)],
  ['a gateway answers its requests with 404', inCluster, refuseInput(404, () => true)],
  ['its list fails with 500', inCluster, refuseInput(500, () => true)],
  [
    'one of its two namespaces is forbidden',
    inCluster,
    refuseInput(403, ({ namespace }, t) => namespace === t.namespace),
  ],
  ['its own code throws', everyRole, (_t, world) => (world.isBroken = true)],
  ['its outside system is down', ['external', 'bulk-external'], (_t, world) => (world.cloud.isDown = true)],
  [
    'it waits for another',
    everyRole.filter((role) => !['shared', 'watch'].includes(role)),
    (_t, world) => (world.isClosed = true),
  ],
  [
    'it waits for another, and one of its two namespaces is forbidden',
    ['single', 'bulk', 'bundle', 'read-only'],
    (t, world) => {
      world.isClosed = true;
      refuseInput(403, ({ namespace }) => namespace === t.namespace)(t);
    },
  ],
];

function declarations(role, world, outputs) {
  const Input = role === 'watch' ? undefined : roles[role](world);
  const read = (context) => (Input ? context.get(Input) : context.secondaries(ConfigMap));
  const isThere = (_primary, context) => Object.keys(read(context) ?? {}).length > 0;
  const Gate = single(Secret, () => ({ metadata: { name: 'gate' } }));
  const Items = bulk(Secret, (...call) => (isThere(...call) ? [{ metadata: { name: 'item' } }] : []));
  const Bundle = bundle([Secret], (...call) =>
    isThere(...call) ? [manifest(Secret, { metadata: { name: 'part' } })] : [],
  );
  const Outside = outputs.bulk({ desired: (...call) => (isThere(...call) ? { item: { size: 1 } } : {}) });
  return [
    Dependent(Gate, { name: 'gate', readyWhen: () => !world.isClosed }),
    Input
      ? Dependent(Input, { name: 'input', ...(role !== 'shared' && { dependsOn: ['gate'] }) })
      : Watch(ConfigMap, { name: 'input', toSecondaries: () => unlessBroken(world, 'given') }),
    Dependent(Items, { name: 'items' }),
    Dependent(
      single(Secret, () => ({ metadata: { name: 'conditional' } })),
      { name: 'conditional', existsWhen: isThere },
    ),
    Dependent(Bundle, { name: 'bundle' }),
    Dependent(Outside, { name: 'outside' }),
  ];
}

describe.each(ways)('nothing is deleted for want of an input while %s', (way, applicable, apply) => {
  test.each(applicable)('%s', (role) => {
    const world = { cloud: new Cloud() };
    const outputs = new Cloud();
    let other;
    const config = ({ namespace }) => {
      const hasTwo = other && way.includes('two namespaces');
      return { controllers: { widget: { dependents: { input: hasTwo ? { namespaces: [namespace, other] } : {} } } } };
    };
    const scenario = async (t) => {
      other = await t.createNamespace();
      await t.apply(ConfigMap, 'given', {});
      await put(t, 'w');
      await t.waitFor(Secret, 'item');
      await t.ready(Widget, 'w');
      await t.stop();
      apply(t, world);
      await t.apply(Widget, 'w', { spec: { edited: true } });
      await t.start();
      const widget = await t.waitFor(
        Widget,
        'w',
        ({ status, metadata }) => status.observedGeneration === metadata.generation,
      );
      expect(readyOf(widget).status).toBe('False');
      expect(deletionsOf(t)).toEqual([]);
      expect(outputs.sizes).toEqual([1]);
      expect(world.cloud.buckets.size).toBe(role.includes('external') ? 1 : 0);
    };
    return withOperator(widgets(declarations(role, world, outputs)), scenario, { config });
  });
});

describe('context.secondaries', () => {
  const reading = (name) => Dependent(readOnly(ConfigMap, { references: () => name }), { name });
  const copies = (kind, options = {}) => {
    const desired = ({ spec }, context) =>
      context
        .secondaries(ConfigMap)
        .flatMap(({ metadata }) => (spec.isOff ? [] : { metadata: { name: `of-${metadata.name}` } }));
    return Dependent(bulk(kind, desired), { name: 'copies', ...options });
  };
  const switchOff = (dependents, options, expectation) =>
    withOperator(widgets(dependents, {}, options), async (t) => {
      await t.apply(ConfigMap, 'first', {});
      await t.settled();
      await put(t, 'w');
      await t.apply(Widget, 'w', { spec: { isOff: true } });
      await expectation(t);
    });
  const isHeldFor = (name) => async (t) => {
    expect(await putFailing(t, 'w', { isOff: true })).toContain(`is read before "${name}" has had its turn`);
    expect(deletionsOf(t)).toEqual([]);
  };
  const isPruned = async (t) => {
    await t.reconciled(Widget, 'w');
    expect(deletionsOf(t)).toEqual(['of-first']);
  };

  test('prunes nothing while a later dependent that reads the kind is missing from it', () =>
    switchOff([reading('first'), copies(Secret), reading('second')], {}, isHeldFor('second')));

  test('prunes nothing while a dependent that runs in parallel is missing from it', () => {
    const dependents = [
      reading('first'),
      Dependent(named('own'), { name: 'own', dependsOn: ['first'] }),
      copies(Secret, { dependsOn: ['first'] }),
    ];
    return switchOff(dependents, { parallel: true }, isHeldFor('own'));
  });

  test.each([false, true])('need not hold what the reader and its successors write (parallel: %s)', (parallel) => {
    const later = Dependent(named('own'), { name: 'own', dependsOn: ['copies'] });
    return switchOff([reading('first'), copies(ConfigMap, { dependsOn: ['first'] }), later], { parallel }, isPruned);
  });
});

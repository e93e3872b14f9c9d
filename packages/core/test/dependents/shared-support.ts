import { Dependent, SharedDependent } from 'kube-tender';
import { ConfigMap } from 'kube-tender/kinds';
import { extend, Fleet, hasData, operatorOf, put, reconciler, widgets } from './support.js';

/** `spec.gives` maps `name` or `namespace/name` to a word. An object holds its owners' words, in their order. */
export function pools({ outside = new Map(), ...members } = {}) {
  return extend(SharedDependent, {
    resource: ConfigMap,
    contribute({ metadata, spec }) {
      if (spec.fail) throw new Error('cannot tell');
      const entries = Object.entries(outside.get(metadata.name) ?? spec.gives ?? {});
      return new Map(entries.map(([target, word]) => [keyFrom(target), word]));
    },
    merge: (words) => ({ data: { words: words.join(' ') } }),
    ...members,
  });
}

function keyFrom(target) {
  const [name, namespace] = target.split('/').toReversed();
  return namespace ? { name, namespace } : name;
}

export const sharing = (Shared = pools(), options = {}, methods = {}) =>
  widgets([Dependent(Shared, { name: 'pools', ...options })], methods);
export const holds = (t, key, words) => t.waitFor(ConfigMap, key, hasData({ words }));
export const give = (t, owner, gives) => put(t, owner, { gives });

/** Two controllers, of Widgets and of Fleets, that share the dependent. */
export function widgetsAndFleets(Shared, methods = {}) {
  const decorators = [Dependent(Shared, { name: 'pools' })];
  return operatorOf(reconciler(decorators, methods), reconciler(decorators, methods, { resource: Fleet }));
}

/** Both controllers watch these namespaces, and the Fleets of the test that has the first. */
export const across = (namespaces) => ({
  controllers: { widget: { namespaces }, fleet: { namespaces, labelSelector: `test=${namespaces[0]}` } },
});

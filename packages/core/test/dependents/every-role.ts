import { expect } from '@jest/globals';
import { Dependent, keep, UpdateControl } from 'kube-tender';
import { ConfigMap, Deployment, Secret, Service } from 'kube-tender/kinds';
import { randomUUID } from 'node:crypto';
import { Cloud } from './cloud.js';
import { pools } from './shared-support.js';
import { bulk, deployment, hasData, put, readOnly, single, Widget, widgets } from './support.js';

const named = ({ metadata }, suffix) => ({ name: `${metadata.name}-${suffix}` });
const passwordFrom = (live) => ({ password: live?.data?.password ?? btoa(randomUUID()) });
const keepPassword = [keep.field((secret) => secret.data?.password)];

/** An operator with a dependent of every role, most with a generated password, and a life for two of its primaries. */
export function everyRole() {
  const cloud = new Cloud();
  const places = new Map();
  const Inputs = readOnly(ConfigMap, { references: () => ['input'] });
  const Login = single(Secret, (widget, _, live) => ({ metadata: named(widget, 'login'), data: passwordFrom(live) }));
  const Vault = single(Secret, (widget, _, live) => ({ metadata: named(widget, 'vault'), data: passwordFrom(live) }));
  const Far = single(Secret, ({ metadata, spec }) => ({
    metadata: { name: `${metadata.namespace}-${metadata.name}`, namespace: spec.far },
    data: { ...passwordFrom(), user: btoa(metadata.name) },
  }));
  const Keys = bulk(Secret, (widget, context) =>
    Object.keys(context.get(Inputs)[0]?.data ?? {}).map((key) => ({
      metadata: named(widget, key),
      data: passwordFrom(),
    })),
  );
  const Workload = single(Deployment, ({ spec }) =>
    deployment({ env: [{ name: 'SIZE', value: String(spec.size) }], ports: [{ name: 'http', containerPort: 80 }] }),
  );
  const Endpoint = single(Service, () => ({ spec: { ports: [{ name: 'http', port: 80, targetPort: 'http' }] } }));
  const Pools = pools({
    resource: Secret,
    merge: (words) => ({ data: { words: btoa(words.join(' ')), ...passwordFrom() } }),
  });
  const Replicas = cloud.bulk({
    desired: ({ spec }) => ({ east: { size: spec.size } }),
    fetch({ ids, key }) {
      const bucket =
        cloud.buckets.get(ids.east) ?? [...cloud.buckets.values()].find((each) => each.key === `${key}-east`);
      return bucket ? { east: { ...bucket } } : {};
    },
  });
  const operator = widgets(
    [
      Dependent(Inputs, { name: 'inputs' }),
      Dependent(Login, { name: 'login' }),
      Dependent(Vault, { name: 'vault', keepOnDeletion: true }),
      Dependent(Far, { name: 'far', keep: keepPassword }),
      Dependent(Keys, { name: 'keys', keep: keepPassword }),
      Dependent(Workload, { name: 'workload' }),
      Dependent(Endpoint, { name: 'endpoint' }),
      Dependent(Pools, { name: 'pools', keep: keepPassword }),
      Dependent(cloud.single({ byKey: true }), { name: 'bucket' }),
      Dependent(Replicas, { name: 'replicas' }),
    ],
    { reconcile: (_, context) => UpdateControl.patchStatus({ inputs: context.get(Inputs).length }) },
  );

  async function life(t) {
    const far = await t.createNamespace();
    places.set(t.namespace, [t.namespace, far]);
    await t.apply(ConfigMap, 'input', { data: { red: '', blue: '' } });
    await t.start();
    await t.apply(Widget, 'b', { spec: { far, size: 2, gives: { pool: 'b', 'pool-of-b': 'b' } } });
    await put(t, 'a', { far, size: 1, gives: { pool: 'a', [`${far}/far-pool`]: 'a' } });

    await t.apply(ConfigMap, 'input', { data: { red: '' } });
    await t.gone(Secret, 'a-blue');
    await t.delete(Widget, 'b');
    await t.gone(Secret, 'pool-of-b');
    await put(t, 'a', { far, size: 3, gives: { pool: 'a', [`${far}/far-pool`]: 'a' } });

    await t.delete(Widget, 'a');
    for (const name of ['a-login', 'a-red', 'pool']) await t.gone(Secret, name);
    for (const name of ['far-pool', `${t.namespace}-a`]) await t.gone(Secret, { name, namespace: far });
    await t.gone(Widget, 'a');
    expect(cloud.sizes).toEqual([]);
    expect(await t.get(Secret, 'a-vault')).toBeDefined();
    await t.waitFor(ConfigMap, 'input', hasData({ red: '' }));
  }

  const options = {
    start: false,
    config: (t) => ({ controllers: { widget: { namespaces: places.get(t.namespace) ?? [t.namespace] } } }),
    outside: () => Object.fromEntries([...cloud.buckets].map(([id, { size }]) => [id, size])),
  };
  return { operator, life, options };
}

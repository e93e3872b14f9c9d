import { ConfigMap, Secret } from 'kube-tender/kinds';
import { withOperator } from 'kube-tender/testing';
import { randomBytes } from 'node:crypto';
import { bulk, operatorOf, reconciler, single } from './support.js';

/** Runs the first list of dependents. `upgrade` restarts the operator with another. */
export function withReleases(first, scenario, options = {}) {
  let release = reconciler(first);
  const upgrading = (t) =>
    scenario(t, async (next) => {
      release = reconciler(next);
      await t.restart();
      await t.settled();
    });
  return withOperator(operatorOf(), upgrading, { ...options, customize: (operator) => operator.register(release) });
}

/** Creates an object from a saved manifest, as `kubectl create` or a backup tool would. */
export function createFrom(t, type, saved, metadata = {}) {
  const { name, namespace, labels, annotations } = saved.metadata;
  const { status: _status, ...content } = saved;
  const object = { ...content, metadata: { name, namespace, labels, annotations, ...metadata } };
  return t.client.create(type, object, { fieldManager: 'kubectl-create' });
}

export const deletionsOf = (t) => t.proxy.find({ method: 'DELETE' }).map(({ name }) => name);
export const passwordOf = async (t, key) => (await t.get(Secret, key)).data.password;

const withPassword = (metadata, live) => ({
  metadata,
  data: { password: live?.data.password ?? randomBytes(9).toString('base64') },
});

/** A Secret with a generated password, named `spec.secret` or as given. */
export const login = (name = 'login') =>
  single(Secret, ({ spec }, _context, live) => withPassword({ name: spec.secret ?? name }, live));

/** The same as a set, which finds its live object by name alone. */
export const logins = (name = 'login') =>
  bulk(Secret, ({ spec }, _context, live) =>
    [spec.secret ?? name].map((each) =>
      withPassword(
        { name: each },
        live.findLast(({ metadata }) => metadata.name === each),
      ),
    ),
  );

export const named = (...names) => bulk(ConfigMap, () => names.map((name) => ({ metadata: { name } })));

import { Event } from 'kube-tender/kinds';
import { eventually } from 'kube-tender/testing';

const pathOf = (t, { group, apiVersion, plural }) =>
  `${group ? '/apis' : '/api'}/${apiVersion}/namespaces/${t.namespace}/${plural}`;

/** Changes the object `w` as `kubectl edit` does. */
export async function edit(t, kind, change, manager = 'editor') {
  const object = structuredClone(await t.get(kind, 'w'));
  change(object);
  await t.controlPlane.request('PUT', `${pathOf(t, kind)}/w?fieldManager=${manager}`, object);
}

/** Creates the object `w` as another party. */
export function createAs(t, manager, kind, { metadata, ...content }) {
  const object = { apiVersion: kind.apiVersion, kind: kind.kind, ...content, metadata: { name: 'w', ...metadata } };
  return t.controlPlane.request('POST', `${pathOf(t, kind)}?fieldManager=${manager}`, object);
}

/** Replaces the object `w` by its copy from a backup, while the operator is stopped. */
export async function restore(t, kind, changes = {}, keepsOwners = true) {
  const { metadata, ...content } = await t.get(kind, 'w');
  const { labels, annotations } = metadata;
  const ownerReferences = keepsOwners ? metadata.ownerReferences : undefined;
  await t.stop();
  await t.delete(kind, 'w');
  await createAs(t, 'restorer', kind, { ...content, ...changes, metadata: { labels, annotations, ownerReferences } });
  await t.start();
  await t.settled();
}

export async function warning(t, reason) {
  const find = async () => (await t.list(Event)).find((event) => event.reason === reason)?.message;
  return eventually(async () => (await find()) ?? Promise.reject(new Error(`no ${reason} event`)));
}

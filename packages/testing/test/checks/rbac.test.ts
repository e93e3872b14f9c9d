import { expect, test } from '@jest/globals';
import { KubernetesDependent, UpdateControl } from 'kube-tender';
import { ClusterRole, ConfigMap, Role, RoleBinding, Secret } from 'kube-tender/kinds';
import { assertRunsUnderRbac } from 'kube-tender/testing';
import { failureOf, Note, noteOperator, oneNote } from '../notes.js';

const readsSecret = () => ({
  reconcile: async ({ metadata }, { client }) => void (await client.get(Secret, metadata).catch(() => {})),
});

test('names a request that nothing declares, even if the operator carries on', async () => {
  const message = await failureOf(assertRunsUnderRbac(noteOperator({ build: readsSecret }), oneNote));
  expect(message).toMatch(
    /^The generated role does not let the operator get secrets\/a:\n.*cannot get resource "secrets"/,
  );
  expect(message).toContain('"permissions"');
});

test('patchResource passes once it is declared', async () => {
  const build = () => ({ reconcile: () => UpdateControl.patchResource({ metadata: { labels: { seen: 'yes' } } }) });
  expect(await failureOf(assertRunsUnderRbac(noteOperator({ build }), oneNote))).toContain('operator patch notes/a:');
  const options = { permissions: [{ resource: Note, verbs: ['patch'] }] };
  await assertRunsUnderRbac(noteOperator({ build, options }), oneNote);
});

test('names the rules that the scenario does not need', async () => {
  const permissions = [Secret, ConfigMap].map((resource) => ({ resource, verbs: ['get'] }));
  const operator = noteOperator({ build: readsSecret, options: { permissions } });
  expect(await failureOf(assertRunsUnderRbac(operator, oneNote, { minimal: true }))).toContain(
    'without each of these rules:\n  get on configmaps\n  create, patch on events\nRemove',
  );
});

test("the scenario's own failure is passed on", async () => {
  const scenario = () => Promise.reject(new Error('wrong answer'));
  expect(await failureOf(assertRunsUnderRbac(noteOperator(), scenario))).toBe('wrong answer');
});

test('the role is enough for objects that no owner reference can reach, and for a namespace selector', () => {
  class Global extends KubernetesDependent {
    resource = ClusterRole;
    desired = ({ metadata }) => ({ metadata: { name: metadata.namespace } });
  }
  const life = async (t) => {
    const note = { name: 'a', namespace: await t.createNamespace({ kit: t.namespace }) };
    await t.apply(Note, note, { spec: {} });
    await t.reconciled(Note, note);
    await t.delete(Note, note);
    await t.gone(Note, note);
    expect(await t.get(ClusterRole, note.namespace)).toBeUndefined();
  };
  const config = (t) => ({ defaults: { namespaceSelector: `kit=${t.namespace}` } });
  return assertRunsUnderRbac(noteOperator({ dependents: [Global] }), life, { isolate: false, config });
});

test('granting what the operator does not hold passes once escalate and bind are declared', async () => {
  class Readers extends KubernetesDependent {
    resource = Role;
    desired = () => ({ rules: [{ apiGroups: [''], resources: ['pods'], verbs: ['get'] }] });
  }
  class Binding extends KubernetesDependent {
    resource = RoleBinding;
    desired = ({ metadata: { name } }) => ({
      roleRef: { apiGroup: Role.group, kind: 'Role', name },
      subjects: [{ kind: 'User', name: 'reader' }],
    });
  }
  const check = (...verbs) => {
    const options = { permissions: [{ resource: Role, verbs }] };
    return assertRunsUnderRbac(noteOperator({ dependents: [Readers, Binding], options }), oneNote);
  };
  expect(await failureOf(check('bind'))).toMatch(/apply roles\/a:[^]*"escalate"/);
  expect(await failureOf(check('escalate'))).toMatch(/apply rolebindings\/a:[^]*"bind"/);
  await check('bind', 'escalate');
}, 120_000);

import { ControllerConfiguration, defineResource, Dependent, KubernetesDependent, Operator } from 'kube-tender';
import { ConfigMap } from 'kube-tender/kinds';
import { z } from 'zod';

export const Note = defineResource({
  group: 'kit.example.com',
  version: 'v1',
  kind: 'Note',
  spec: z.object({ text: z.string().default('hello') }),
  status: z.object({ remark: z.string().optional() }),
});

/** A ConfigMap of the note's name, with the data that the function gives. */
export function copyWith(data = (note) => ({ text: note.spec.text })) {
  return class Copy extends KubernetesDependent {
    resource = ConfigMap;
    desired = (note) => ({ data: data(note) });
  };
}

/** An operator of notes, whose reconciler has the given methods. It is built anew at each start, from `build`. */
export function noteOperator({ dependents = [], options = {}, build = () => ({}) } = {}) {
  class NoteReconciler {
    constructor() {
      Object.assign(this, build());
    }
  }
  for (const dependent of dependents.toReversed()) Dependent(...[dependent].flat())(NoteReconciler);
  ControllerConfiguration({ resource: Note, ...options })(NoteReconciler);
  return new Operator({ name: 'notes' }).register(NoteReconciler);
}

export async function oneNote(t) {
  await t.apply(Note, 'a', { spec: {} });
  await t.reconciled(Note, 'a');
}

/** The message of a rejection, without the report that follows it. */
export async function failureOf(promise) {
  const error = await promise.then(
    () => Promise.reject(new Error('It passed.')),
    (thrown) => thrown,
  );
  return error.message.split("\n\nThe operator's log")[0];
}

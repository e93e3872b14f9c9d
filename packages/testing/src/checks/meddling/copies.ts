import type { KubernetesObject } from '../../../../core/src/index.js';
import { isObject, markOf } from '../../../../core/src/internal.js';
import { eventually } from '../../eventually.js';
import { titleOf } from '../state.js';
import { Backup, manifestOf, standsAlone } from './backup.js';
import type { Action, Step } from './step.js';
import { isKeptBy, survey, type Surveyed } from './survey.js';

interface Copy {
  readonly path: string;
  readonly object: KubernetesObject;
}

export const copyDependent: Action = async (step) => {
  const original = pickDependent(step);
  if (!original) return;
  const isElsewhere = original.object.metadata.namespace !== undefined && step.dice.below(2) === 0;
  const copy = isElsewhere ? inSpareNamespace(original, step) : underAnotherName(original);
  await step.colleague.remove(copy.path);
  step.colleague.protect(copy.path, copy.object);
  if (!(await step.colleague.createCopy(copy.path, withOtherData(copy.object)))) return;
  step.say(`copied ${original.title} to ${isElsewhere ? 'another namespace' : copy.object.metadata.name}`);
  await step.letOperatorReact();
  await step.test.resync();
  // One that the scenario cannot see stays, to meet the pruning and the cleanup that follow.
  if (!isElsewhere) await step.colleague.remove(copy.path);
};

export const renameDependent: Action = async (step) => {
  const original = pickDependent(step);
  if (!original || original.object.metadata.generateName) return;
  const copy = underAnotherName(original);
  step.colleague.protect(copy.path, copy.object);
  if (!(await step.colleague.createCopy(copy.path, copy.object))) return;
  step.say(`renamed ${original.title} to ${copy.object.metadata.name}`);
  await step.colleague.remove(original.path);
  await step.letOperatorReact();
  step.say('renamed it back');
  await step.stopOperator();
  await step.colleague.remove(copy.path);
  await new Backup(step).restore(original);
};

export const copyPrimary: Action = async (step) => {
  const original = pickPrimary(step);
  if (!original) return;
  const isElsewhere = original.object.metadata.namespace !== undefined && step.dice.below(2) === 0;
  // The copy's dependents would rightly take over earlier copies of their names.
  await step.colleague.removeCopies();
  const copy = isElsewhere ? inSpareNamespace(original, step) : underAnotherName(original);
  const created = await step.colleague.createCopy(copy.path, copy.object);
  if (!created) return;
  step.say(`copied ${original.title} to ${isElsewhere ? 'another namespace' : created.metadata.name}`);
  await step.letOperatorReact();
  step.say('deleted the copy');
  await deletePrimary(step, { path: copy.path, object: created });
};

export const renamePrimary: Action = async (step) => {
  const { colleague } = step;
  const original = pickPrimary(step);
  const scope = Backup.scopeOf(step.objects);
  if (!original || scope.length === 0) return;
  const { uid } = original.object.metadata;
  const belongings = scope.filter((each) => each !== original && JSON.stringify(each.object.metadata).includes(uid));
  if (!belongings.every((each) => standsAlone(each, step.objects))) return;
  const copy = underAnotherName(original);
  await step.stopOperator();
  const created = await colleague.createCopy(copy.path, copy.object);
  if (!created) return;
  step.say(`renamed ${original.title} to ${created.metadata.name}, leaving its dependents as orphans`);
  for (const { path, object } of belongings) {
    const ownerReferences = object.metadata.ownerReferences?.filter((owner) => owner.uid !== uid);
    await colleague.patch(path, { metadata: { ownerReferences } });
  }
  await colleague.remove(original.path);
  await step.letOperatorReact();
  step.say('renamed it back');
  await deletePrimary(step, { path: copy.path, object: created });
  await step.stopOperator();
  const backup = new Backup(step);
  await backup.restorePrimaries([original]);
  for (const each of belongings) {
    // What the primary took over under its other name has rightly gone with it.
    if ((await colleague.get(each.path))?.metadata.uid !== each.object.metadata.uid) await backup.undo(each);
    else if (!each.dependent) await backup.reconnect(each);
  }
};

function pickDependent({ objects, dice }: Step): Surveyed | undefined {
  return dice.shuffled(objects).find((each) => each.dependent && standsAlone(each, objects));
}

function pickPrimary({ objects, dice, test }: Step): Surveyed | undefined {
  // The colleague could not remove an outside object that was kept for the copy.
  const dependents = test.runtime.assembly.wiring.controllers.flatMap((controller) => controller.dependents);
  if (dependents.some(({ kinds, spec }) => kinds.length === 0 && spec.keepOnDeletion)) return undefined;
  return dice.shuffled(objects).find(({ isPrimary, object }) => isPrimary && !markOf(object));
}

/** Waits for the operator's cleanup, and removes what it is right to leave: kept objects, and those made by hand. */
async function deletePrimary(step: Step, { path, object }: Copy): Promise<void> {
  const { colleague, test } = step;
  await colleague.delete(path);
  const assertGone = async (): Promise<void> => {
    const finalizers = (await colleague.get(path))?.metadata.finalizers;
    // Nobody is here to remove a finalizer that the scenario put on the original.
    const ours = finalizers?.filter((name) =>
      test.runtime.assembly.controllers.some(({ spec }) => spec.finalizer === name),
    );
    if (ours?.length) throw new Error(`${titleOf(object, test.namespace)} is still held by ${ours.join(', ')}.`);
  };
  await eventually(assertGone, { signal: test.interruption.signal });
  await colleague.remove(path);
  await test.settled();
  const known = new Set(step.objects.map((each) => each.path));
  const hasKept = (mark: string, left: KubernetesObject) =>
    test.runtime.assembly.wiring.controllers.some(({ spec, dependents }) =>
      dependents.some((each) => mark === `${spec.name}/${each.spec.name}` && isKeptBy(each, left)),
    );
  for (const left of await survey(test)) {
    const mark = markOf(left.object);
    if (!known.has(left.path) && (mark === undefined || hasKept(mark, left.object))) await colleague.remove(left.path);
  }
}

function underAnotherName({ path, object }: Surveyed): Copy {
  return { path: `${path}-copy`, object: manifestOf(object, { name: `${object.metadata.name}-copy` }) };
}

/** By search and replace, so that marks which name the namespace change too. */
function inSpareNamespace({ path, object }: Surveyed, { spareNamespace }: Step): Copy {
  const { namespace = '', labels, annotations } = object.metadata;
  const marks = JSON.parse(JSON.stringify({ labels, annotations }).replaceAll(namespace, spareNamespace)) as object;
  return {
    path: path.replace(`/namespaces/${namespace}/`, `/namespaces/${spareNamespace}/`),
    // The garbage collector would delete it for a reference into another namespace.
    object: manifestOf(object, { ...marks, namespace: spareNamespace, ownerReferences: undefined }),
  };
}

/** Makes it show if the operator takes a value from the copy. The text is valid base64. */
function withOtherData(object: KubernetesObject): object {
  if (!['Secret', 'ConfigMap'].includes(object.kind) || !('data' in object) || !isObject(object.data)) return object;
  return { ...object, data: Object.fromEntries(Object.keys(object.data).map((key) => [key, 'Y29weQ=='])) };
}

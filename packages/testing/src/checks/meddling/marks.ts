import type { KubernetesObject } from '../../../../core/src/index.js';
import {
  EXTERNAL_IDS_ANNOTATION,
  MARK_PREFIX,
  OPERATOR_LABEL,
  PAUSED_ANNOTATION,
} from '../../../../core/src/internal.js';
import type { Action } from './step.js';

const GARBLED_ANNOTATIONS = ['garbled', '', '[{"uid":', 'null', '[null,{"namespace":{"toString":1}}]', '{"ids":7}'];

interface Mark {
  readonly field: 'labels' | 'annotations';
  readonly key: string;
}

export const stripMarks: Action = async ({ objects, dice, colleague, say, test }) => {
  const target = dice.shuffled(objects).find(({ dependent }) => dependent);
  if (!target) return;
  const marks = marksOn(target.object);
  const { field, key } = dice.pick(marks);
  const nulls = (wanted: Mark['field']) =>
    Object.fromEntries(marks.filter((mark) => mark.field === wanted).map((mark) => [mark.key, null]));
  const choices: [string, object][] = [[key, { [field]: { [key]: null } }]];
  const { ownerReferences = [], managedFields = [] } = target.object.metadata;
  // On an object that the operator has only marked, the marks may be the last sign that it is the operator's.
  const holdsContent = managedFields.some(
    ({ manager, fieldsV1 }) =>
      manager === test.runtime.assembly.spec.name && Object.keys(fieldsV1 ?? {}).some((name) => name !== 'f:metadata'),
  );
  if (holdsContent || ownerReferences.some(({ controller }) => controller))
    choices.push(["Tender's labels and annotations", { labels: nulls('labels'), annotations: nulls('annotations') }]);
  const areAllOurs = ownerReferences.every(({ uid }) =>
    objects.some((each) => each.isPrimary && each.object.metadata.uid === uid),
  );
  if (ownerReferences.length > 0 && areAllOurs) choices.push(['the owner references', { ownerReferences: null }]);
  const [what, metadata] = dice.pick(choices);
  if (await colleague.patch(target.path, { metadata })) say(`removed ${what} from ${target.title}`);
};

export const garbleMark: Action = async ({ objects, dice, colleague, say, letOperatorReact }) => {
  const target = dice.shuffled(objects).find(({ dependent }) => dependent);
  if (!target) return;
  const { field, key } = dice.pick(marksOn(target.object));
  const value = field === 'labels' ? 'garbled' : dice.pick(GARBLED_ANNOTATIONS);
  if (!(await colleague.patch(target.path, { metadata: { [field]: { [key]: value } } }))) return;
  say(`set ${key} of ${target.title} to '${value}'`);
  if (key !== OPERATOR_LABEL) return;
  // It now says that it is another operator's, which is a reason to leave it alone.
  await letOperatorReact();
  say('undid that');
  await colleague.patch(target.path, { metadata: { labels: { [key]: target.object.metadata.labels?.[key] } } });
};

/** A change to a primary's metadata starts no reconciliation, so a resync follows. */
export const stripFinalizer: Action = async ({ objects, dice, colleague, say, test, letOperatorReact }) => {
  const isOurs = (name: string) => test.runtime.assembly.controllers.some(({ spec }) => spec.finalizer === name);
  const target = dice
    .shuffled(objects)
    .find(({ isPrimary, object }) => isPrimary && object.metadata.finalizers?.some(isOurs));
  const finalizers = target?.object.metadata.finalizers?.filter((name) => !isOurs(name));
  if (!target || !(await colleague.patch(target.path, { metadata: { finalizers } }))) return;
  say(`removed the operator's finalizer from ${target.title}`);
  await letOperatorReact();
  await test.resync();
};

/** The operator may refuse to work from a damaged record, and then asks for its removal. */
export const garbleIds: Action = async ({ objects, dice, colleague, say, test, letOperatorReact }) => {
  // A restored primary has a new key, so its record is the only way to its outside objects.
  const target = dice
    .shuffled(objects)
    .find(
      ({ isPrimary, object: { metadata } }) =>
        isPrimary && metadata.annotations?.[EXTERNAL_IDS_ANNOTATION] && !colleague.hasCreated(metadata.uid),
    );
  if (!target) return;
  const garbled = dice.pick(GARBLED_ANNOTATIONS);
  for (const value of [garbled, null]) {
    await colleague.patch(target.path, { metadata: { annotations: { [EXTERNAL_IDS_ANNOTATION]: value } } });
    say(value === null ? 'removed it' : `set ${EXTERNAL_IDS_ANNOTATION} of ${target.title} to '${value}'`);
    await letOperatorReact();
    await test.resync();
  }
};

function marksOn({ metadata }: KubernetesObject): Mark[] {
  return (['labels', 'annotations'] as const).flatMap((field) =>
    Object.keys(metadata[field] ?? {})
      .filter((key) => key.startsWith(MARK_PREFIX) && key !== PAUSED_ANNOTATION)
      .map((key) => ({ field, key })),
  );
}

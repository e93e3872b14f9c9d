import { expect, test } from '@jest/globals';
import { UpdateControl } from 'kube-tender';
import { ConfigMap } from 'kube-tender/kinds';
import { assertQuiet } from 'kube-tender/testing';
import { copyWith, failureOf, Note, noteOperator, oneNote } from '../notes.js';
import { ticketSystem } from './outside.js';

const counting = () => {
  let count = 0;
  return noteOperator({ dependents: [copyWith(() => ({ count: String(++count) }))] });
};

test('names the write and the field that change on a resync', async () => {
  expect(await failureOf(assertQuiet(counting(), oneNote))).toBe(
    'The operator is not quiet on a resync once Note a was reconciled.\n' +
      'It wrote:\n  apply configmaps/a\nWhat changed:\n  ConfigMap a: data.count is "2" instead of "1"',
  );
});

test('finds what changes only on a restart', async () => {
  let starts = 0;
  const build = (start = ++starts) => ({ reconcile: () => UpdateControl.patchStatus({ remark: `start ${start}` }) });
  const message = await failureOf(assertQuiet(noteOperator({ build }), oneNote));
  expect(message).toMatch(/on a restart.*\n.*\n {2}patch notes\/a\/status\n.*\n {2}Note a: status.remark is "start/);
});

test('finds a write that changes nothing', async () => {
  const reconcile = async ({ metadata: { name, namespace } }, { client }) => {
    await client.apply(ConfigMap, { metadata: { name, namespace } });
  };
  const message = await failureOf(assertQuiet(noteOperator({ build: () => ({ reconcile }) }), oneNote));
  expect(message).toMatch(/apply configmaps\/a\n.*needless/);
});

test('sees writes outside Kubernetes', async () => {
  const { Ticket } = ticketSystem();
  await assertQuiet(noteOperator({ dependents: [Ticket] }), oneNote);
  class Restless extends Ticket {
    matches = () => false;
  }
  const message = await failureOf(assertQuiet(noteOperator({ dependents: [Restless] }), oneNote));
  expect(message).toContain('apply() of the external dependent "restless"');
});

test('sees a change of the outside state that the reconciler makes by hand', async () => {
  let mails = 0;
  const operator = noteOperator({ build: () => ({ reconcile: () => void mails++ }) });
  const message = await failureOf(assertQuiet(operator, oneNote, { outside: () => ({ mails }) }));
  expect(message).toContain('The outside state: mails is 2 instead of 1');
});

test('a scenario cannot hide a finding by catching it and tidying up', async () => {
  const scenario = (t) => oneNote(t).catch(() => t.delete(Note, 'a'));
  expect(await failureOf(assertQuiet(counting(), scenario))).toContain('is not quiet');
});

test('refuses a scenario with no primary', async () => {
  expect(await failureOf(assertQuiet(counting(), () => {}))).toContain('Nothing was checked');
});

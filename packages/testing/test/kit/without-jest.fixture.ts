import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertQuiet, assertRunsUnderRbac, assertSurvivesCrashes, withOperator } from 'kube-tender/testing';
import { noteOperator, oneNote } from '../notes.js';

for (const run of [withOperator, assertQuiet, assertSurvivesCrashes, assertRunsUnderRbac]) {
  await test(run.name, () => run(noteOperator(), oneNote));
}

await test('a failure', () => withOperator(noteOperator(), (t) => oneNote(t).then(() => assert.equal(1, 2))));

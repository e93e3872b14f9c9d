import { test } from '@jest/globals';
import { defineResource } from 'kube-tender';
import { assertRunsUnderRbac } from 'kube-tender/testing';
import { z } from 'zod';
import { copyWith, noteOperator } from '../notes.js';

test('the role is enough for a kind that is newer than the admission plugin knows', async () => {
  for (const kind of ['Early', 'Late']) {
    const shape = { spec: z.object({ text: z.string() }), status: z.object({}) };
    const resource = defineResource({ group: 'kit.example.com', version: 'v1', kind, ...shape });
    await assertRunsUnderRbac(noteOperator({ dependents: [copyWith()], options: { resource } }), async (t) => {
      await t.apply(resource, 'a', { spec: { text: 'hello' } });
      await t.reconciled(resource, 'a');
    });
  }
}, 180_000);

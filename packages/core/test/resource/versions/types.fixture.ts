// Compiled, never run: converters get their types from both definitions, with no annotation or cast.
import { z } from 'zod';
import { defineResource, olderVersion } from '../../../src/index.js';

const names = { group: 'example.com', kind: 'Job' } as const;
const V1 = defineResource({
  ...names,
  version: 'v1',
  spec: z.object({ fast: z.boolean(), size: z.enum(['s', 'l']) }),
  status: z.object({ done: z.boolean() }),
});
const current = {
  ...names,
  version: 'v2',
  spec: z.object({ mode: z.enum(['slow', 'fast']), bytes: z.int(), tags: z.array(z.string()) }),
  status: z.object({ phase: z.enum(['Running', 'Done']) }),
};

defineResource({
  ...current,
  olderVersions: [
    olderVersion(V1, {
      up: ({ fast }) => ({ mode: fast ? 'fast' : 'slow', tags: ['a'] }),
      down: ({ mode, bytes = 0 }) => ({ fast: mode === 'fast', size: bytes > 9 ? 'l' : 's' }),
      status: {
        up: ({ done }) => ({ phase: done ? 'Done' : 'Running' }),
        down: ({ phase }) => ({ done: phase === 'Done' }),
      },
    }),
  ],
});

defineResource({
  ...current,
  // @ts-expect-error There is no such mode.
  olderVersions: [olderVersion(V1, { up: () => ({ mode: 'quick' }), down: () => ({}) })],
});

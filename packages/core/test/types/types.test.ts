import { expect, test } from '@jest/globals';
import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';

test('the compiler accepts and refuses what api.fixture.ts says', async () => {
  const project = fileURLToPath(new URL('.', import.meta.url));
  const result = await new Promise((resolve) =>
    execFile(process.execPath, ['node_modules/typescript/bin/tsc', '-p', project], (...all) => resolve(all)),
  );
  expect(result).toEqual([null, '', '']);
});

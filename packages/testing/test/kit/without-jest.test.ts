import { expect, test } from '@jest/globals';
import { build } from 'esbuild';
import { execFile } from 'node:child_process';
import { rmSync } from 'node:fs';
import { resolve } from 'node:path';
import { promisify } from 'node:util';

test('under node:test the kit passes, reports a failure, and lets the process end', async () => {
  const outfile = resolve(`node_modules/.cache/without-jest-${process.pid}.mjs`);
  await build({
    entryPoints: ['packages/testing/test/kit/without-jest.fixture.ts'],
    tsconfig: 'packages/tooling/tsconfig.json',
    outfile,
    bundle: true,
    packages: 'external',
    platform: 'node',
    format: 'esm',
  });
  const { code, stdout } = await promisify(execFile)(process.execPath, ['--test-reporter=spec', outfile], {
    env: process.env,
  })
    .catch((failure) => failure)
    .finally(() => rmSync(outfile));
  expect(stdout).toMatch(/pass 4\n.*fail 1\n/);
  expect(stdout).toMatch(/1 !== 2[^]*The operator's log:[^]*by controller note/);
  expect(code).toBe(1);
}, 120_000);

import { expect, test } from '@jest/globals';
import { checkLayers } from '../src/layers.js';

const core = 'packages/core/src';

test('accepts imports that run one way', () => {
  const sources = {
    [`${core}/index.ts`]: "export * from './operator/a.js'; export { inject } from 'tsyringe';",
    [`${core}/operator/a.ts`]: "import { b } from '../client/b.js'; import { container } from 'tsyringe';",
    [`${core}/client/b.ts`]: "import { c } from './c.js'; await import('@kubernetes/client-node');",
    [`${core}/client/c.ts`]: "import type { B } from './b.js'; import { type V1Pod } from '@kubernetes/client-node';",
    [`${core}/support/d.ts`]: 'const text = "import \'../operator/a.js\'";',
    'packages/cli/src/e.ts': "import '../../testing/src/f.js'; import '../../core/src/index.js';",
    'samples/a/src/main.ts': "import 'kube-tender/kinds'; import './operator.js'; import 'winston';",
  };
  expect(checkLayers(sources)).toEqual([]);
});

test.each([
  [`${core}/client/a.ts`, "import { b } from '../cache/b.js';", 'client comes before cache'],
  [`${core}/client/a.ts`, "import type { B } from '../cache/b.js';", 'client comes before cache'],
  [`${core}/client/a.ts`, "export * from '../cache/b.js';", 'client comes before cache'],
  [`${core}/client/a.ts`, "const load = () => import('../cache/b.js');", 'client comes before cache'],
  [`${core}/client/a.ts`, "type B = import('../cache/b.js').B;", 'client comes before cache'],
  [`${core}/operator/a.ts`, "import '../index.js';", 'operator comes before the entry points'],
  [`${core}/operator/a.ts`, "import 'kube-tender';", 'by relative path'],
  [`${core}/misc/a.ts`, '', 'is in no layer'],
  [`${core}/index.ts`, "import '../../testing/src/a.js';", 'core may import only'],
  ['packages/testing/src/a.ts', "import '../../cli/src/a.js';", 'testing may import only'],
  ['packages/cli/src/a.ts', "import '../../core/src/cache/store.js';", 'only the entry points of core'],
  ['samples/a/src/main.ts', "import '../../../packages/core/src/index.js';", 'a sample may use only'],
  ['samples/a/src/main.ts', "import '../../ab/src/main.js';", 'a sample may use only'],
  ['samples/a/src/main.ts', "import 'kube-tender/dist/core/src/index.js';", 'a sample may use only'],
])('refuses %s with %s', (path, source, breach) => {
  expect(checkLayers({ [path]: source })).toEqual([expect.stringContaining(breach)]);
});

test.each([
  "import winston from 'winston';",
  "import { container as root } from 'tsyringe';",
  "await import('@kubernetes/client-node');",
])('refuses a second home for %s', (source) => {
  expect(checkLayers({ [`${core}/api/a.ts`]: source, [`${core}/api/b.ts`]: source })).toEqual([
    expect.stringContaining('Only one module may import'),
  ]);
});

test('names a cycle once', () => {
  expect(checkLayers({ [`${core}/a.ts`]: "import './b.js';", [`${core}/b.ts`]: "import './a.js';" })).toEqual([
    `Import cycle: ${core}/a.ts -> ${core}/b.ts -> ${core}/a.ts.`,
  ]);
});

import { expect, test } from '@jest/globals';
import { existsSync, readFileSync } from 'node:fs';
import { checkExamples, examplesIn } from '../src/doc-examples.js';
import { filesUnder } from '../src/project.js';

test('every example in the README and the docs type-checks or quotes its file', () => {
  const pages = ['README.md', ...filesUnder('docs')].filter((page) => page.endsWith('.md') && existsSync(page));
  const examples = pages.flatMap((page) => examplesIn(page, readFileSync(page, 'utf8')));
  expect(examples.length).toBeGreaterThan(0);
  expect(checkExamples(examples)).toEqual([]);
}, 180_000);

test('a wrong example is reported at its line', () => {
  const markdown = [
    ['```ts', 'const count = 1;', '```'],
    ['```ts', "const count: number = 'one';", '```'],
    ['<!-- from: jest.config.ts -->', '', '```ts', 'export default config;', '```'],
    ['<!-- from: jest.config.ts -->', '```ts', 'export default nothing;', '```'],
    ['<!-- from: absent.ts -->', '```ts', 'anything', '```'],
    ['```sh', 'not TypeScript', '```'],
  ];
  expect(checkExamples(examplesIn('page.md', markdown.flat().join('\n')))).toEqual([
    'page.md:13: this is not an excerpt of jest.config.ts.',
    'page.md:17: absent.ts does not exist.',
    expect.stringMatching(/^page.md:5: error TS2322/),
  ]);
});

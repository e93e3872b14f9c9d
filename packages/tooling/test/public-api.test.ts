import { beforeAll, describe, expect, test } from '@jest/globals';
import { readFileSync } from 'node:fs';
import { apiOf, currentApi, SNAPSHOT, UPDATE } from '../src/public-api.js';

const read = (path: string) => readFileSync(path, 'utf8').replaceAll('\r\n', '\n');

describe('the public API', () => {
  let api: ReturnType<typeof currentApi>;
  beforeAll(() => void (api = currentApi()));

  test(`is that of its snapshot (to accept a change: ${UPDATE})`, () => {
    expect(api.text).toBe(read(SNAPSHOT));
  });

  test('has no any', () => {
    expect(api.withAny).toEqual([]);
  });

  test('is what docs/api.md lists, under each entry point', () => {
    const sections = read('docs/api.md').split(/^## /m).slice(1);
    const listed = sections.map((section) => {
      const rows = [...section.matchAll(/^\| (`.*?) \| /gm)];
      // A cell that starts with a dot names a member.
      const names = rows.flatMap(([, cell]) => [...cell!.matchAll(/`@?(\w+)[^`]*`/g)].map(([, name]) => name));
      return [/^`(.*)`/.exec(section)?.[1], [...new Set(names)].sort()];
    });
    expect(listed).toEqual([...api.exports]);
  });
});

describe('a snapshot', () => {
  const files = {
    'index.js': "export { open as start, type Door } from './door.js';\nexport * from './more.js';",
    'door.js': [
      "import type { Key as Opener } from './key.js';",
      'export declare class Door {\n    private secret;\n    get key(): Opener;\n}',
      'export declare function open(any: string): Door;',
      'export declare function internal(value: any): void;',
    ].join('\n'),
    'key.js': 'interface Metal {\n    weight: number;\n}\nexport interface Key extends Metal {\n}',
    'more.js': 'export declare const spare: import("./key.js").Key;',
  };
  const changed = (from: string, to: string) =>
    apiOf({ house: 'index.js' }, JSON.parse(JSON.stringify(files).replaceAll(from, to)));
  const original = apiOf({ house: 'index.js' }, files);

  test('names what can be imported', () => {
    expect(original).toMatchObject({ exports: new Map([['house', ['Door', 'spare', 'start']]]), withAny: [] });
  });

  test.each([
    ['weight: number', 'weight?: number'],
    ['type Door', 'Door'],
    ['as start', 'as begin'],
    ['any: string', 'any: number'],
  ])('changes when %s becomes %s', (from, to) => {
    expect(changed(from, to).text).not.toBe(original.text);
  });

  test.each([
    ['key.js', 'moved.js'],
    ['private secret', 'private other'],
    ['function internal', 'function other'],
  ])('stays when %s becomes %s', (from, to) => {
    expect(changed(from, to).text).toBe(original.text);
  });

  test('finds an any that no export names, and a type that was stripped', () => {
    expect(changed('weight: number', 'weight: Set<any>').withAny).toEqual(['Metal']);
    expect(() => changed('export interface Key', 'interface Gone')).toThrow('needs Key of key.js');
  });
});

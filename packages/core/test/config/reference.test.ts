import { readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { Pod } from 'kube-tender/kinds';
import { parse } from 'yaml';
import { z } from 'zod';
import { configurationSchema } from '../../src/operator/configuration-schema.js';
import { admitting } from '../webhooks/fixtures.js';
import { define, load } from './fixtures.js';

const page = readFileSync(new URL('../../../../docs/configuration.md', import.meta.url), 'utf8');
const schema = await configurationSchema(define());

function rowsUnder(heading, text = page) {
  const [, section] = text.split(`## ${heading}\n`);
  const rows = section.split('\n#')[0].matchAll(/^\| `([\w.]+)` +\| (?:`(.*?)`)? *\|/gm);
  return Object.fromEntries([...rows].map(([, key, fallback]) => [key, fallback ?? '']));
}

function defaultsOf(properties, prefix = '') {
  return Object.entries(properties).flatMap(([key, inner]) =>
    inner.properties ? defaultsOf(inner.properties, `${prefix}${key}.`) : [[prefix + key, String(inner.default ?? '')]],
  );
}

test('the reference has every key of the schema, with its default', () => {
  const { defaults, controllers, ...top } = schema.properties;
  const dependents = Object.values(controllers.properties.webpage.properties.dependents.properties);
  const { image: _, ...dependent } = Object.assign({}, ...dependents.map(({ properties }) => properties));
  expect(rowsUnder('Operator')).toEqual(Object.fromEntries(defaultsOf(top)));
  expect(rowsUnder('Controller')).toEqual(Object.fromEntries(defaultsOf(defaults.properties)));
  expect(rowsUnder('Dependent')).toEqual(Object.fromEntries(defaultsOf(dependent)));
});

test("the reference's example is accepted by the operator and by the schema", async () => {
  const [, yaml] = /```yaml\n(.*?)```/s.exec(page);
  expect((await load({ yaml })).controller).toMatchObject({ concurrency: 32, namespaces: ['team-a', 'team-b'] });
  const validator = z.fromJSONSchema(schema);
  expect(validator.safeParse(parse(yaml)).error).toBeUndefined();
  for (const wrong of [
    'htp: {}',
    'shutdownTimeout: 30',
    'controllers: { webpage: { dependents: { html: { poll: 1m } } } }',
  ]) {
    expect(validator.safeParse(parse(wrong)).success).toBe(false);
  }
});

test('the admission page has every option of an admission class, with its default', async () => {
  const { admission } = (await configurationSchema(admitting({ resource: Pod }).definition)).properties;
  const { settings: _, ...options } = admission.properties.rules.properties;
  const text = readFileSync(new URL('../../../../docs/admission.md', import.meta.url), 'utf8');
  expect(rowsUnder('Options', text)).toEqual(Object.fromEntries(defaultsOf(options)));
});

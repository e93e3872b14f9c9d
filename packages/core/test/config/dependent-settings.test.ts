import { expect, test } from '@jest/globals';
import { z } from 'zod';
import { Dependent } from '../../src/api/decorators.js';
import { Settings } from '../../src/api/settings.js';
import { environmentLayers } from '../../src/config/environment.js';
import { option, Section } from '../../src/config/fields.js';
import { Layers } from '../../src/config/layers.js';
import { flag } from '../../src/config/values.js';
import { configurationSchema } from '../../src/operator/configuration-schema.js';
import { settingFields } from '../../src/spec/setting-fields.js';
import { define, Html, load, NginxSettings, problemsOf, reconciler } from './fixtures.js';

const KEY = 'controllers.webpage.dependents.deployment';
const VARIABLE = 'OPERATOR_CONTROLLERS__WEBPAGE__DEPENDENTS__DEPLOYMENT__';
const file = (inner) => `controllers: { webpage: { dependents: { deployment: ${inner} } } }`;

test.each([
  [{ yaml: file('{ settings: { image: mine } }') }, 'settings.image'],
  [{ yaml: file('{ image: mine }') }, 'image'],
  [{ yaml: file('{ image: old }'), env: { [`${VARIABLE}SETTINGS__IMAGE`]: 'mine' } }, 'settings.image'],
  [{ yaml: file('{ settings: { image: old } }'), env: { [`${VARIABLE}IMAGE`]: 'mine' } }, 'image'],
  [{ override: (config) => config.dependent('deployment', { settings: { image: 'mine' } }) }, 'image'],
])('%j sets the setting, which is listed once as %s', async (setup, listed) => {
  const { controller, entries } = await load(setup);
  expect(controller.dependents[1].settings.get(NginxSettings).image).toBe('mine');
  expect(entries.filter(({ path }) => path.endsWith('image'))).toMatchObject([{ path: `${KEY}.${listed}` }]);
});

test('one layer cannot use both spellings, and a misspelled setting gets a hint', async () => {
  expect(await problemsOf({ yaml: file('{ image: a, settings: { image: b, imag: c } }') })).toEqual([
    `operator.yaml:1: ${KEY}.settings.image: this setting is also given at operator.yaml:1. Keep one.`,
    expect.stringMatching(/"imag" is not a setting of the dependent. Did you mean "image"/),
  ]);
});

test('the JSON Schema takes both spellings', async () => {
  const validator = z.fromJSONSchema(await configurationSchema(define()));
  const accepts = (deployment) => validator.safeParse({ controllers: { webpage: { dependents: { deployment } } } });
  const given = [{ image: 'a' }, { settings: { image: 'a' } }, { settings: { adopt: true } }];
  expect(given.map((deployment) => accepts(deployment).success)).toEqual([true, true, false]);
});

test("a setting wins over a newer option's name, except in the decorator", () => {
  const settings = settingFields([Settings({ fast: z.string() })]);
  const dependent = new Section({ fast: option(flag, ''), settings: new Section(settings) }, '', settings);
  const root = new Section({ job: dependent });
  const problems = [];
  const layers = new Layers(root, problems);
  const values = () => [layers.find(['job', 'fast']).value, layers.find(['job', 'settings', 'fast']).value];
  const source = () => 'here';
  layers.add({ data: { job: { fast: true, settings: { fast: 'code' } } }, isCode: true, prefersOptions: true, source });
  expect(values()).toEqual([true, 'code']);
  layers.add({ data: { job: { fast: 'file' } }, isCode: false, source });
  expect(values()).toEqual([true, 'file']);
  layers.add(...environmentLayers({ OPERATOR_JOB__FAST: 'variable' }, root, problems));
  expect([...values(), problems]).toEqual([true, 'variable', []]);
});

test('a setting may have the name of any option that the first release lacked', async () => {
  class Mine extends Settings({ once: z.string(), restartOn: z.string() }) {}
  const job = Object.assign(class Job extends Html {}, { inject: [Mine] });
  const { controller } = await load({
    reconcilers: [reconciler({}, Dependent(job, { settings: { once: 'a' } }))],
    yaml: 'controllers: { page: { dependents: { job: { restartOn: b } } } }',
  });
  expect({ ...controller.dependents[0].settings.get(Mine) }).toEqual({ once: 'a', restartOn: 'b' });
});

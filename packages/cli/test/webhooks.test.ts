import { expect, test } from '@jest/globals';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { descriptionOf } from '../src/describe/description.js';
import { descriptionText } from '../src/describe/views.js';
import { inspect } from '../src/inspect.js';
import { gateOperator } from './fixtures/gate.js';
import { generatedFor, objectsIn } from './helm.js';
import { folderWith } from './support.js';

const describeWith = async (yaml: string) =>
  descriptionText(descriptionOf(await inspect(gateOperator().definition, {}, folderWith({ 'operator.yaml': yaml }))));

test('describe shows the webhooks as the configuration leaves them', async () => {
  const text = await describeWith('admission: { ticket-rules: { failurePolicy: ignore, operations: [delete] } }');
  expect(text.replaceAll(/ +/g, ' ')).toContain(
    [
      ' validate tickets.gate.cli.example.com ticket-rules delete ignore',
      ' mutate pods pod-labels create fail',
      ' convert tickets.gate.cli.example.com - - -',
    ].join('\n'),
  );
});

test.each([
  ['admission: { ticket-rule: { timeout: 1s } }', /operator.yaml:1.*"ticket-rules"/],
  ['admission: { ticket-rules: { timeout: 31s } }', 'whole seconds from 1s to 30s'],
  ['admission: { ticket-rules: { labelSelector: "a>1" } }', 'cannot use < or >'],
  ['admission: { pod-labels: { operations: [delete] } }', 'PodLabels: it would never be called'],
  ['admission: { pod-labels: { checkSchema: true } }', 'needs a kind made by defineResource'],
])('%s is refused', (yaml, message) => expect(describeWith(yaml)).rejects.toThrow(message));

test.each([
  ['webhooks: { port: 0 }', 'a fixed webhooks.port'],
  ['webhooks: { port: 8080 }', 'are the same'],
  ['webhooks: { host: localhost }', 'on loopback'],
  ['webhooks: { certificateDirectory: certs }', 'must begin with "/"'],
])('generate refuses %s', (profile, message) => expect(generatedFor(gateOperator(), profile)).rejects.toThrow(message));

test('the roles name the certificates and their holders, and leave them out when certificates come from files', async () => {
  const rulesFor = async (profile: string) => {
    const { out } = await generatedFor(gateOperator(), profile);
    return objectsIn(readFileSync(join(out, 'kustomize/rbac.yaml'), 'utf8'))
      .flatMap(({ rules = [] }) => rules)
      .filter(({ resources }) => /secrets|configurations|definitions/.test(resources[0]))
      .map(({ resources, resourceNames = ['*'], verbs }) => `${resources} ${resourceNames}: ${verbs.toSorted()}`);
  };
  expect((await rulesFor('')).sort()).toEqual([
    'customresourcedefinitions tickets.gate.cli.example.com: get,list,patch,watch',
    'mutatingwebhookconfigurations gate-webhooks: get,list,patch,watch',
    'secrets *: create',
    'secrets gate-webhooks: get,list,patch,watch',
    'validatingwebhookconfigurations gate-webhooks: get,list,patch,watch',
  ]);
  expect(await rulesFor('webhooks: { certificateDirectory: /certs }')).toEqual([]);
});

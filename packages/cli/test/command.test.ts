import { expect, test } from '@jest/globals';
import { utimesSync } from 'node:fs';
import { join } from 'node:path';
import { descriptionOf } from '../src/describe/description.js';
import { descriptionText, mermaidGraph } from '../src/describe/views.js';
import { inspect } from '../src/inspect.js';
import { withProfile } from '../src/project.js';
import { vaultOperator } from './fixtures/vault.js';
import { folderWith, installSdk, project, runsVault, tender, writeFiles } from './support.js';

const group = 'command.cli.example.com';
const vault = `import { vaultOperator } from './vault.js';\nconst operator = vaultOperator({ group: '${group}' });\n`;

test('describe lists the dependents in order, and each value with its source', async () => {
  const cwd = folderWith({ 'operator.yaml': '\ndefaults: { concurrency: 3 }' });
  const description = descriptionOf(
    await inspect(vaultOperator({ group }).definition, { OPERATOR_LOG__LEVEL: 'warn' }, cwd),
  );
  const text = descriptionText(description);
  expect(text).toMatch(/1\. credentials +single +secrets .*\n +2\. config +single +configmaps +credentials/);
  expect(text).toMatch(/controllers.vault.concurrency +3 +operator.yaml:2/);
  expect(text).toMatch(/log.level +warn +OPERATOR_LOG__LEVEL/);
  expect(text).toMatch(/config.token +\[redacted\]/);
  expect(JSON.stringify(description)).not.toContain('canary');
  expect(
    mermaidGraph(description)
      .split('\n')
      .map((line) => line.trim()),
  ).toEqual(
    expect.arrayContaining([
      'c0d1["2. config<br>configmaps"]',
      'c0d0 --> c0d1',
      'c0 -->|existsWhen| c0d2',
      'c0 -.-> c0d5',
    ]),
  );
});

test.each([
  ['exports it', 'export default operator;'],
  ['runs it later', 'setTimeout(() => operator.run(), 50);'],
  ['starts it, and holds the process', 'setInterval(() => {}, 1000);\nawait operator.start();\nconsole.log("ran");'],
])('a module that %s is read, and nothing starts', async (_, ending) => {
  const { stdout, ...rest } = await tender(project(vault + ending), ['describe', '-o', 'json']);
  expect(rest).toEqual({ code: 0, stderr: '' });
  expect(JSON.parse(stdout)).toMatchObject({ name: 'vault', controllers: [{ resource: `vaults.${group}` }] });
});

test.each([
  [['describe', 'absent.js'], 1, 'absent.js does not exist. Build first'],
  [
    ['generate', 'src/main.ts'],
    1,
    'Install tsx, or build it (npm run build) and name the result, such as dist/main.js.',
  ],
  [['describe', 'operator.yaml'], 1, 'operator.yaml is no module'],
  [['generate', '--out', 'package.json'], 1, '--out takes a folder'],
  [['plan', '-n', 'Team A'], 2, '"Team A" cannot be a namespace'],
  [['describe', 'dist'], 1, 'dist is a folder'],
  [['describe', 'dist/vault.js'], 1, 'dist/vault.js has no operator'],
  [['plan'], 2, 'Cannot load dist/main.js: broken (file://'],
  [['plan', '-o', 'xml'], 2, 'Allowed choices are text, json, yaml'],
  [['dev', '--context', ''], 1, 'cannot be empty'],
  [['import', 'absent.yaml'], 1, 'There is no file absent.yaml'],
  [['explain', 'vault'], 1, 'Name one resource as <kind>/<name>'],
])('%j gives one clear line', async (args, code, message) => {
  const result = await tender(project('throw new Error("broken");', { 'src/main.ts': '@A class B {}' }), args);
  expect(result).toEqual({ code, stdout: '', stderr: expect.stringMatching(/^error: .*\n$/) });
  expect(result.stderr).toContain(message);
});

test('the schema is printed even while operator.yaml is wrong, with a warning of an old build', async () => {
  const folder = project(runsVault({ group }), { 'operator.yaml': 'nonsense: 1', 'src/main.ts': '' });
  utimesSync(join(folder, 'src/main.ts'), new Date(), new Date(Date.now() + 60_000));
  const { stdout, stderr } = await tender(folder, ['describe', '-o', 'schema']);
  expect(JSON.parse(stdout).properties.controllers.properties).toHaveProperty('vault');
  expect(stderr).toBe('warning: src has changed since dist was built. Run npm run build.\n');
});

test.each(['json', 'schema'])('what the module prints stays out of describe -o %s', async (format) => {
  const noisy = `console.log('loading');\nprocess.stdout.write('more\\n');\n${vault}export default operator;`;
  const { stdout, stderr } = await tender(project(noisy), ['describe', '-o', format]);
  expect(() => JSON.parse(stdout)).not.toThrow();
  expect(stderr).toBe('loading\nmore\n');
});

const withVersions = (...versions: string[]) => `
  import { ControllerConfiguration, defineResource, Operator } from 'kube-tender';
  import { z } from 'zod';
  const controllers = ${JSON.stringify(versions)}.map((version) => {
    const spec = z.object({ step: z.number().multipleOf(0.5) });
    const resource = defineResource({ group: '${group}', version, kind: 'Dial', spec });
    class Dials { reconcile() {} }
    ControllerConfiguration({ name: 'dial-' + version, resource })(Dials);
    return Dials;
  });
  export default controllers.reduce((operator, each) => operator.register(each), new Operator({ name: 'dials' }));`;

test.each(['describe', 'generate'])('%s warns of a check that the CRD cannot hold', async (command) => {
  const { code, stderr } = await tender(project(withVersions('v1')), [command]);
  expect(stderr).toBe('warning: Dial: spec.step: the server does not check multipleOf 0.5. The operator does.\n');
  expect(code).toBe(0);
});

test('generate refuses two versions of one kind', async () => {
  const { code, stderr } = await tender(project(withVersions('v1', 'v2')), ['generate']);
  expect(stderr).toContain(`error: dials.${group} is defined as both v1 and v2`);
  expect(code).toBe(1);
});

test('the usual profile is looked for beside the file that OPERATOR_CONFIG names', () => {
  const folder = folderWith({ 'app.prod.yaml': '' });
  const env = { OPERATOR_CONFIG: join(folder, 'app.yaml') };
  expect(withProfile(env, undefined, 'prod').OPERATOR_PROFILE).toBe('prod');
  expect(withProfile(env, undefined, 'dev').OPERATOR_PROFILE).toBeUndefined();
});

test("another copy of the command hands over to the project's", async () => {
  const folder = project(runsVault({ group }));
  installSdk(folder);
  expect(await tender(folder, ['describe'])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('Controller vault'),
  });
  const fromOutside = await tender(folderWith(), ['describe', join(folder, 'dist/main.js')]);
  expect(fromOutside.stderr).toContain('uses another copy of kube-tender');
});

test('--help loads no command', async () => {
  const hook = `export const load = (url, context, next) => (fs.writeSync(2, url + '\\n'), next(url, context));`;
  const folder = writeFiles(folderWith(), {
    'hook.mjs': `import fs from 'node:fs';\n${hook}`,
    'register.mjs': `(await import('node:module')).register('./hook.mjs', import.meta.url);`,
  });
  const { stdout, stderr } = await tender(folder, ['--help'], { env: { NODE_OPTIONS: '--import ./register.mjs' } });
  expect(stdout).toContain('Usage: tender');
  const own = [...stderr.matchAll(/kube-tender\/dist\/.*\/(.*)\.js/g)].map(([, name]) => name);
  expect(own.sort()).toEqual(['main', 'program', 'sdk-copy', 'terminal']);
});

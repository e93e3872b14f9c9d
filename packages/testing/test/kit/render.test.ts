import { expect, test } from '@jest/globals';
import { ControllerConfiguration, Operator, Settings } from 'kube-tender';
import { Deployment, Node, Pod } from 'kube-tender/kinds';
import { render } from 'kube-tender/testing';
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { z } from 'zod';
import { copyWith, Note, noteOperator } from '../notes.js';
import { Database, Endpoints, Index, Inputs, Login, operator, Passwords } from './render.fixture.js';

const app = (options = {}, name = 'shop') => render(operator, Deployment, { name, namespace: 'team' }, {}, options);

test('gives what each role wants, in order, and calls no outside system', async () => {
  const rendered = await app();
  expect(rendered.order).toEqual(['database', 'inputs', 'login', 'endpoints', 'index']);
  expect(rendered.desired(Database)).toEqual({ size: 3 });
  expect(rendered.desired(Login)).toEqual({
    metadata: { name: 'shop', namespace: 'team' },
    stringData: { url: 'none', user: 'admin', password: 'real', region: 'north' },
  });
  expect(rendered.desired(Endpoints)).toEqual([]);
  expect(rendered.desired(Index)).toEqual([
    { metadata: { name: 'index', namespace: 'team' }, data: { names: 'shop' } },
  ]);
});

test('uses replaced services, settings, and what dependents and watches are given', async () => {
  const rendered = await app({
    customize: (copy) => copy.provide(Passwords, { useValue: { next: () => 'fake' } }),
    env: { OPERATOR_CONTROLLERS__APP__DEPENDENTS__LOGIN__USER: 'guest' },
    given(give) {
      give(Database, { url: 'db:5432' });
      give(Inputs, [{ metadata: { name: 'input' } }]);
      give(Node, [{ metadata: { name: 'node' } }]);
    },
  });
  expect(rendered.desired(Login).stringData).toMatchObject({ url: 'db:5432', user: 'guest', password: 'fake' });
  expect(rendered.desired(Endpoints).map(({ metadata }) => metadata.name)).toEqual(['input', 'node']);
});

test('leaves out those that wait, and those that must not exist', async () => {
  for (const rendered of [await app({ given: (give) => give(Database, { url: '' }) }), await app({}, 'public')]) {
    expect(rendered.order).toEqual(['database', 'inputs', 'index']);
    expect(rendered.desired(Login)).toBeUndefined();
  }
});

test("fills in the spec's defaults", async () => {
  const Copy = copyWith();
  const rendered = await render(noteOperator({ dependents: [Copy] }), Note, 'a', {});
  expect(rendered.desired(Copy).data).toEqual({ text: 'hello' });
});

test('names what is wrong', async () => {
  const Broken = copyWith(() => JSON.parse('{'));
  await expect(render(noteOperator({ dependents: [Broken] }), Note, 'a', {})).rejects.toThrow(/^copy: .*JSON/);
  await expect(render(noteOperator(), Note, 'a', { spec: { text: 1 } })).rejects.toThrow('spec.text');
  await expect(render(operator, Pod, 'a', {})).rejects.toThrow('no enabled controller of Pod');
  await expect(app({ controller: 'other' })).rejects.toThrow('one of the controllers of Deployment: "app"');
  await expect(app({ given: (give) => give(Broken, {}) })).rejects.toThrow('Copy is not a dependent');
  await expect(app({ given: (give) => give(Pod, []) })).rejects.toThrow('Pod is not watched');
  await expect(app().then((rendered) => rendered.desired(Broken))).rejects.toThrow('Copy is not a dependent');
});

test('the types accept and refuse what render.fixture.ts says', async () => {
  const tsc = ['node_modules/typescript/bin/tsc', '-p', 'packages/testing/test/kit'];
  const { stdout } = await promisify(execFile)(process.execPath, tsc).catch((failure) => failure);
  expect(stdout).toBe('');
});

test('a missing setting says how a test gives it', async () => {
  class Region extends Settings({ region: z.string() }) {}
  @ControllerConfiguration({ resource: Deployment })
  class Needy {
    static inject = [Region];
  }
  await expect(render(new Operator({ name: 'needy' }).register(Needy), Deployment, 'a', {})).rejects.toThrow(
    /region is required.*\n.*the `env` option/,
  );
});

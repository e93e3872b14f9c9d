import 'reflect-metadata';
import { expect, test } from '@jest/globals';
import {
  container,
  delay,
  inject,
  injectable,
  injectAll,
  injectWithTransform,
  Lifecycle,
  registry,
  scoped,
  singleton,
} from 'tsyringe';
import { z } from 'zod';
import { Dependent, Logger, Operator, Settings } from '../../src/index.js';
import { OperatorContainer } from '../../src/operator/container.js';
import { resolveConfiguration } from '../../src/operator/resolve-configuration.js';
import { Html, Nginx, reconciler } from '../config/fixtures.js';

const log = { builtIn: true };

function operatorOf(parent, tokens, ...decorators) {
  const type = Object.assign(reconciler({}, ...decorators), { inject: tokens });
  return new Operator({ name: 'web', container: parent }).register(type);
}

async function wired(operator, env = {}) {
  const { definition } = operator.copy();
  const { spec } = await resolveConfiguration(definition, { env, cwd: '/nonexistent' });
  return new OperatorContainer(definition, spec).wire(new Map([[Logger, log]]));
}

class Closable {
  closed = 0;
  dispose() {
    this.closed++;
  }
}

test('registrations are followed, with the built-ins and settings that they take', async () => {
  class Limits extends Settings({ most: z.int() }) {}
  @injectable()
  class Quota {
    constructor(
      readonly limits: Limits,
      readonly logger: Logger,
    ) {}
  }
  class Length {
    transform = (text) => text.length;
  }
  @registry([
    { token: 'rule', useClass: Quota },
    { token: 'rule', useValue: 'last' },
  ])
  class Rules {
    constructor(
      @injectAll('rule') readonly all,
      @injectWithTransform('rule', Length) readonly length,
      @injectAll('none', { isOptional: true }) readonly none,
    ) {}
  }
  const wiring = await wired(operatorOf(container, [Rules]), { OPERATOR_SETTINGS__MOST: '3' });
  expect(wiring.resolve(Rules)).toMatchObject({
    all: [{ limits: { most: 3 }, logger: log }, 'last'],
    length: 4,
    none: [],
  });
  await expect(wired(operatorOf(container, [Rules]))).rejects.toThrow('settings.most is required');
  await expect(wired(operatorOf(undefined, [Rules]))).rejects.toThrow(/nothing provides "rule".*{ container }/);
});

test('each lifecycle holds, and only when the container is given', async () => {
  @singleton()
  class One extends Closable {}
  @scoped(Lifecycle.ContainerScoped)
  class PerStart extends Closable {}
  @scoped(Lifecycle.ResolutionScoped)
  class PerResolution extends Closable {}
  class Both {
    static inject = [PerResolution, PerResolution];
    constructor(
      readonly first,
      readonly second,
    ) {}
  }
  const [a, b] = [await wired(operatorOf(container, [])), await wired(operatorOf(container, []))];
  expect(a.resolve(One)).toBe(container.resolve(One));
  expect(a.resolve(PerStart)).toBe(a.resolve(PerStart));
  expect(a.resolve(PerStart)).not.toBe(b.resolve(PerStart));
  expect(a.resolve(Both).first).toBe(a.resolve(Both).second);
  expect(a.resolve(Both).first).not.toBe(a.resolve(PerResolution));
  expect((await wired(operatorOf(undefined, []))).resolve(One)).not.toBe(container.resolve(One));
});

test('what the parent keeps, and what went into it, is left for the parent to dispose', async () => {
  class Pool extends Closable {}
  class Own extends Closable {}
  class Kept extends Closable {
    static inject = [Pool];
  }
  const parent = container.createChildContainer().registerSingleton(Kept);
  parent.register('value', { useValue: new Closable() }).register('made', { useFactory: () => new Closable() });
  const tokens = [Pool, Kept, Own, 'value', 'made'];
  const wiring = await wired(operatorOf(parent, tokens));
  const instances = tokens.map((token) => wiring.resolve(token));
  await wiring.dispose();
  expect(instances.map(({ closed }) => closed)).toEqual([0, 0, 1, 0, 0]);
  await parent.dispose();
  expect(instances.map(({ closed }) => closed)).toEqual([1, 1, 1, 0, 0]);
});

test('delay() lets two classes need each other', async () => {
  class Hen {
    name = 'hen';
    constructor(@inject(delay(() => Egg)) readonly egg) {}
  }
  class Egg {
    static inject = [Hen];
    constructor(readonly hen) {}
  }
  const hen = (await wired(operatorOf(container, [Hen]))).resolve(Hen);
  expect(hen.egg.hen).toBe(hen);
});

test('a provider wins, and a singleton dependent still has the settings of each declaration', async () => {
  const parent = container.createChildContainer().registerSingleton(Nginx).registerInstance('region', 'theirs');
  parent.registerInstance(Html, new Html());
  const dependents = [Dependent(Nginx), Dependent(Nginx, { name: 'b', settings: { image: 'b' } }), Dependent(Html)];
  const wiring = await wired(operatorOf(parent, ['region'], ...dependents).provide('region', { useValue: null }));
  const [first, second, html] = wiring.controllers[0].dependents.map(({ instance }) => instance);
  expect([wiring.resolve('region'), first.settings.image, second.settings.image]).toEqual([null, 'nginx:1.27', 'b']);
  expect(html).toBe(parent.resolve(Html));
  expect(parent.resolve('region')).toBe('theirs');
});

test('mistakes in the container are reported at startup', async () => {
  class Needy {
    static inject = ['absent'];
  }
  const parent = container.createChildContainer().register('needy', Needy);
  parent.register('broken', { useFactory: () => JSON.parse('{') });
  await expect(wired(operatorOf(parent, ['needy']))).rejects.toThrow('Needy: nothing provides "absent"');
  await expect(wired(operatorOf(parent, ['broken']))).rejects.toThrow('A factory in your container threw: ');
  await expect(wired(operatorOf({}, []))).rejects.toThrow("Give tsyringe's container");
});

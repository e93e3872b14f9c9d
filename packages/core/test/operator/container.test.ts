import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { execFileSync } from 'node:child_process';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { describe, expect, test } from '@jest/globals';
import { buildSync } from 'esbuild';
import 'reflect-metadata';
import { delay, inject, injectable, singleton } from 'tsyringe';
import { z } from 'zod';
import { ControllerConfiguration, Dependent, Watch } from '../../src/api/decorators.js';
import { KubernetesDependent, ReadOnlyDependent } from '../../src/api/dependents.js';
import { secret, Settings } from '../../src/api/settings.js';
import { ConfigMap, Deployment } from '../../src/kinds.js';
import { OperatorContainer } from '../../src/operator/container.js';
import { Logger } from '../../src/telemetry/logger.js';
import { DNSRecord, Html, Inputs, load, Members, Nginx, reconciler } from '../config/fixtures.js';

const logger = { builtIn: true };
const builtIns = new Map([[Logger, logger]]);

async function wired(setup) {
  const { definition, spec } = await load(setup);
  return new OperatorContainer(definition, spec).wire(builtIns);
}

const taking = (...tokens) => Object.assign(reconciler(), { inject: tokens });
const dependentsOf = async (...decorators) =>
  (await wired({ reconcilers: [reconciler({}, ...decorators)] })).controllers[0].dependents;

abstract class Directory {
  abstract members(): string[];
}

@singleton()
class Urls {
  constructor(readonly log: Logger) {}
}

@injectable()
class Page extends Html {
  constructor(
    readonly urls: Urls,
    @inject('region') readonly region: string,
    @inject('absent', { isOptional: true }) readonly absent: string,
    @inject(delay(() => Urls)) readonly delayed: unknown,
    readonly retries = 3,
  ) {
    super();
  }
}

@ControllerConfiguration({ resource: Deployment })
@Dependent(Page)
@Dependent(class Inheriting extends Page {})
class SiteReconciler {
  constructor(readonly urls: Urls) {}
}

const site = { reconcilers: [SiteReconciler], providers: [{ token: 'region', provider: { useValue: '' } }] };

test('emitted types and @inject are followed, and services are one per operator', async () => {
  const [one, other] = [await wired(site), await wired(site)];
  const [{ reconciler: built, dependents }] = one.controllers;
  expect(built.urls.log).toBe(logger);
  for (const { instance } of dependents) {
    expect(instance).toMatchObject({ region: '', absent: undefined, retries: 3 });
    expect(instance.urls).toBe(built.urls);
    expect(instance.delayed).toBe(built.urls);
  }
  expect(one.resolve(SiteReconciler)).toBe(built);
  expect(other.resolve(Urls)).not.toBe(built.urls);
});

test('each declaration is an instance with its own settings', async () => {
  const dependents = await dependentsOf(Dependent(Nginx), Dependent(Nginx, { name: 'b', settings: { image: 'b' } }));
  expect(dependents.map(({ instance }) => instance.settings.image)).toEqual(['nginx:1.27', 'b']);
});

test('the last provider of the profile wins, and useClass shares its instance', async () => {
  class Ldap {
    members() {}
  }
  const providers = [
    { token: Directory, provider: { useValue: 'first' } },
    { token: Directory, provider: { useClass: Ldap } },
    { token: Directory, provider: { useFactory: (resolve) => [resolve(Logger)] }, profile: 'dev' },
  ];
  const plain = await wired({ providers });
  expect(plain.resolve(Directory)).toBe(plain.resolve(Ldap));
  expect((await wired({ providers, env: { OPERATOR_PROFILE: 'dev' } })).resolve(Directory)).toEqual([logger]);
});

test('a factory gets the settings that it lists', async () => {
  class Pool extends Settings({ size: z.int().default(2) }) {}
  const useFactory = (resolve) => resolve(Pool).size;
  const pool = async (provider) => (await wired({ providers: [{ token: 'pool', provider }] })).resolve('pool');
  expect(await pool({ useFactory, inject: [Pool] })).toBe(2);
  await expect(pool({ useFactory })).rejects.toThrow('inject: [Pool]');
});

test('a replaced logger can be had early, may wrap the original, and is the one that is injected', async () => {
  const replacement = { token: Logger, provider: { useFactory: (resolve) => ({ inner: resolve(Logger) }) } };
  const { definition, spec } = await load({ ...site, providers: [...site.providers, replacement] });
  const container = new OperatorContainer(definition, spec);
  expect(container.providedValue(Urls)).toBeUndefined();
  const early = container.providedValue(Logger, builtIns);
  expect(early.inner).toBe(logger);
  expect(container.wire(builtIns).resolve(Urls).log).toBe(early);
});

test('a switched-off controller is neither built nor counted', async () => {
  const setup = { reconcilers: [SiteReconciler], env: { OPERATOR_CONTROLLERS__SITE__ENABLED: 'false' } };
  const [off, on] = [await load(setup), await load(site)];
  expect(new OperatorContainer(off.definition, off.spec).wire(builtIns).controllers).toEqual([]);
  expect(new OperatorContainer(off.definition, off.spec).requiredTokens().has(Logger)).toBe(false);
  expect(new OperatorContainer(on.definition, on.spec).requiredTokens().has(Logger)).toBe(true);
});

test('matchers and mappers come from the option, or else from the dependent, bound', async () => {
  class Own extends Html {
    matches() {
      return this.resource.kind;
    }
    toPrimaries() {
      return this.resource.plural;
    }
  }
  class Helper {
    answer = 'helper';
    isCurrent() {
      return this.answer;
    }
    toPrimaries = () => this.answer;
  }
  class Matching extends DNSRecord {
    matches() {}
  }
  const [own, helped, dryRun, plain, inputs, watch, external] = await dependentsOf(
    Dependent(Own),
    Dependent(Own, { name: 'helped', matcher: Helper, toPrimaries: Helper }),
    Dependent(Own, { name: 'dry', matcher: 'dry-run' }),
    Dependent(Html),
    Dependent(Inputs),
    Watch(ConfigMap, { toSecondaries: () => 'function' }),
    Dependent(Matching),
  );
  expect([own.matcher.matches(), own.toPrimaries()]).toEqual(['ConfigMap', 'configmaps']);
  expect([helped.matcher.isCurrent(), helped.matcher.matches, helped.toPrimaries()]).toEqual([
    'helper',
    undefined,
    'helper',
  ]);
  expect([dryRun.matcher, plain.matcher, plain.toPrimaries]).toEqual(['dry-run', undefined, undefined]);
  expect([inputs.toSecondaries(), watch.toSecondaries(), watch.resource]).toEqual([
    'configmaps',
    'function',
    ConfigMap,
  ]);
  expect([external.matcher, external.resource]).toEqual([undefined, undefined]);
});

test('what only an instance shows is reported at once', async () => {
  class Empty extends KubernetesDependent {}
  class Blind extends ReadOnlyDependent {
    resource = ConfigMap;
  }
  class Judging extends Members {
    isCurrent() {}
  }
  const decorators = [
    Dependent(Empty),
    Dependent(Blind),
    Dependent(Judging),
    Dependent(Html, { matcher: class Idle {} }),
  ];
  const { problems } = await dependentsOf(...decorators).catch((error) => error);
  expect(problems).toEqual([
    'Empty: it must implement desired().',
    expect.stringMatching(/^Empty: its resource is undefined/),
    expect.stringMatching(/^Blind: .* Implement references\(\)/),
    expect.stringMatching(/^Judging: .* Use matches\(\)/),
    expect.stringMatching(/^Idle: it must implement matches\(\) or isCurrent\(\)/),
  ]);
});

interface Shape {}
@injectable()
class TakesInterface {
  constructor(readonly shape: Shape) {}
}
class Undecorated {
  constructor(readonly urls: Urls) {}
}
class Short extends Undecorated {
  static inject = [];
  constructor(urls) {
    super(urls);
  }
}
class Hen {
  static get inject() {
    return [Egg];
  }
}
class Egg {
  static inject = [Hen];
}
class Login extends Settings({ password: secret(z.string().default('hunter2')) }) {}
class Throwing {
  static inject = [Login];
  constructor({ password }) {
    throw new Error(`${password} is refused`);
  }
}

test.each([
  [Directory, /^PageReconciler: nothing provides Directory, which looks abstract/],
  ['region', /^PageReconciler: nothing provides "region"/],
  [undefined, /item 1 of static inject is undefined/],
  [TakesInterface, /^TakesInterface: constructor parameter 1 has a type that does not exist at run time/],
  [Undecorated, /^Undecorated: .* static inject/],
  [Short, /^Short: its constructor takes 1, but static inject lists 0/],
  [Hen, /Hen → Egg → Hen/],
  [Throwing, /^Throwing: its constructor threw: \[redacted\] is refused$/],
])('injecting %p says what to change', async (token, line) => {
  await expect(wired({ reconcilers: [taking(token)] })).rejects.toMatchObject({
    problems: [expect.stringMatching(line)],
  });
});

test('what the container built is disposed once, last first, whatever fails', async () => {
  const disposed = [];
  class Pool {
    dispose() {
      disposed.push('pool');
    }
  }
  class Repository {
    static inject = [Pool, 'lent'];
    async dispose() {
      disposed.push('repository');
      throw new Error('busy');
    }
  }
  const providers = [{ token: 'lent', provider: { useValue: { dispose: () => disposed.push('lent') } } }];
  const wiring = await wired({ reconcilers: [taking(Repository)], providers });
  await expect(wiring.dispose()).rejects.toThrow('Repository.dispose() failed: busy');
  await wiring.dispose();
  expect(disposed).toEqual(['repository', 'pool']);
});

describe('under esbuild, which emits no types', () => {
  /** Compiles and runs a program, and gives what each of its reconcilers came to. */
  function outcomes(experimentalDecorators, extra = '') {
    const contents = `
      import { ControllerConfiguration, Dependent } from './api/decorators.js';
      import { KubernetesDependent } from './api/dependents.js';
      import { resolveConfiguration } from './operator/resolve-configuration.js';
      import { ConfigMap } from './kinds.js';
      import { OperatorContainer } from './operator/container.js';
      import { inject } from 'tsyringe';
      class Urls { base = 'urls' }
      class Html extends KubernetesDependent { resource = ConfigMap; desired() {} }
      @ControllerConfiguration({ resource: ConfigMap }) @Dependent(Html) @Dependent(Html, { name: 'second' })
      class ListedReconciler { static inject = [Urls]; constructor(readonly urls: Urls) {} }
      @ControllerConfiguration({ resource: ConfigMap })
      class TypedReconciler { constructor(readonly urls: Urls) {} }
      const all = [ListedReconciler, TypedReconciler];
      ${extra}
      Promise.all(all.map(async (reconciler) => {
        const definition = { name: 'web', registrations: [{ reconciler }], providers: [] };
        const { spec } = await resolveConfiguration(definition, { env: {}, cwd: '.' });
        const [built] = new OperatorContainer(definition, spec).wire(new Map()).controllers;
        return [built.spec.name, built.reconciler.urls.base, ...built.dependents.map(({ spec }) => spec.name)].join();
      }).map((outcome) => outcome.catch((error) => error.message))).then((lines) => console.log(lines.join('\\n')));`;
    const { outputFiles } = buildSync({
      stdin: { contents, loader: 'ts', resolveDir: fileURLToPath(new URL('../../src', import.meta.url)) },
      tsconfigRaw: { compilerOptions: { experimentalDecorators } },
      bundle: true,
      write: false,
      platform: 'node',
      target: 'node20',
    });
    const cwd = mkdtempSync(join(tmpdir(), 'tender-esbuild-'));
    try {
      writeFileSync(join(cwd, 'main.cjs'), outputFiles[0].text);
      return execFileSync(process.execPath, ['main.cjs'], { cwd, encoding: 'utf8' }).trim().split('\n');
    } finally {
      rmSync(cwd, { recursive: true });
    }
  }
  const common = ['listed,urls,html,second', expect.stringMatching(/^TypedReconciler: .* static inject = /)];

  test('standard decorators work through static inject', () => {
    expect(outcomes(false)).toEqual(common);
  });

  test('legacy decorators also work when every parameter has @inject', () => {
    const extra = `
      @ControllerConfiguration({ resource: ConfigMap })
      class FullReconciler { constructor(@inject(Urls) readonly urls: Urls) {} }
      @ControllerConfiguration({ resource: ConfigMap })
      class PartReconciler { constructor(@inject(Urls) readonly urls: Urls, readonly other: Urls) {} }
      all.push(FullReconciler, PartReconciler);`;
    const partly = expect.stringMatching(/^PartReconciler: constructor parameter 2 has no @inject/);
    expect(outcomes(true, extra)).toEqual([...common, 'full,urls', partly]);
  });
});

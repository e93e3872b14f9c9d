import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { z } from 'zod';
import { ControllerConfiguration, Dependent, Watch } from '../../src/api/decorators.js';
import { KubernetesDependent, ReadOnlyDependent, SharedDependent } from '../../src/api/dependents.js';
import { ExternalDependent } from '../../src/api/external-dependents.js';
import { Settings } from '../../src/api/settings.js';
import { resolveConfiguration } from '../../src/operator/resolve-configuration.js';
import { ConfigMap, Deployment, Secret } from '../../src/kinds.js';
import { StartupError } from '../../src/support/errors.js';

export class Html extends KubernetesDependent {
  resource = ConfigMap;
  desired() {
    return {};
  }
}

export class NginxSettings extends Settings({ image: z.string().default('nginx:1.27') }) {}

export class Nginx extends Html {
  static inject = [NginxSettings];
  constructor(readonly settings) {
    super();
  }
}

export class Inputs extends ReadOnlyDependent {
  resource = ConfigMap;
  references() {
    return this.resource.plural;
  }
}

export class Members extends SharedDependent {
  resource = ConfigMap;
  contribute() {
    return {};
  }
  merge() {
    return {};
  }
}

export class DNSRecord extends ExternalDependent {
  desired() {}
  fetch() {}
  apply() {}
  delete() {}
}

@ControllerConfiguration({ resource: Deployment, concurrency: 4 })
@Dependent(Html)
@Dependent(Nginx, { name: 'deployment', dependsOn: [Html] })
@Dependent(Inputs)
@Dependent(DNSRecord, { poll: '1m' })
@Watch(Secret)
export class WebPageReconciler {}

/** A reconciler with the given options and decorators, applied as the compiler would. */
export function reconciler(options = {}, ...decorators) {
  class PageReconciler {}
  for (const decorate of decorators.toReversed()) decorate(PageReconciler);
  ControllerConfiguration({ resource: Deployment, ...options })(PageReconciler);
  return PageReconciler;
}

export function define({ reconcilers = [WebPageReconciler], override, providers = [], config, name = 'web' } = {}) {
  return { name, config, providers, registrations: reconcilers.map((type) => ({ reconciler: type, override })) };
}

/** Resolves in a folder that holds the files. `yaml` is short for operator.yaml. */
export async function load({ yaml, files = {}, env = {}, overrides, lenient, ...rest } = {}) {
  const cwd = mkdtempSync(join(tmpdir(), 'tender-config-'));
  try {
    const all = yaml === undefined ? files : { 'operator.yaml': yaml, ...files };
    for (const [name, content] of Object.entries(all)) writeFileSync(join(cwd, name), content);
    const definition = define(rest);
    const { spec, entries, warnings } = await resolveConfiguration(definition, { env, cwd, overrides, lenient });
    return { definition, spec, entries, warnings, controller: spec.controllers[0] };
  } finally {
    rmSync(cwd, { recursive: true });
  }
}

export async function problemsOf(setup) {
  const outcome = await load(setup).catch((error) => error);
  if (outcome instanceof StartupError) return outcome.problems;
  throw outcome instanceof Error ? outcome : new Error('It was accepted.');
}

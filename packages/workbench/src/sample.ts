import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import type { Client, DefinedResource, Operator, ResourceType } from '../../core/src/index.js';
import { assemble, type Assembly, qualifiedName } from '../../core/src/internal.js';
import { LOCAL_CONTEXT } from '../../testing/src/control-plane/access.js';
import type { ControlPlaneAccess } from '../../testing/src/control-plane/index.js';
import { freePorts } from '../../testing/src/control-plane/servers.js';
import { definedResources } from '../../testing/src/kit/crds.js';
import { LoopbackWebhooks } from '../../testing/src/kit/loopback-webhooks.js';
import { Program } from './program.js';

type Variables = Readonly<Record<string, string>>;

export interface Launch {
  readonly launcher?: readonly string[];
  readonly nodeFlags?: readonly string[];
  readonly main?: string | undefined;
  readonly variables?: Variables;
}

/** The project's top folder, seen from dist/workbench/src. */
export const ROOT = fileURLToPath(new URL('../../..', import.meta.url));

export function sampleNames(): string[] {
  return readdirSync(join(ROOT, 'samples')).filter((name) => existsSync(join(ROOT, 'samples', name, 'src/main.ts')));
}

/** One of the built samples. */
export class Sample {
  #webhooks: LoopbackWebhooks | undefined;

  private constructor(
    readonly name: string,
    readonly folder: string,
    readonly primaries: readonly ResourceType[],
    readonly secondaries: readonly ResourceType[],
    private readonly crds: readonly DefinedResource[],
    private readonly assembly: Assembly,
    /** How to reach the outside systems that were started for it. */
    readonly environment: Variables,
  ) {}

  /** Also starts what the sample needs outside Kubernetes, if it has a src/dev/environment.ts. */
  static async load(name: string): Promise<Sample> {
    const folder = join(ROOT, 'samples', name);
    const load = <T>(file: string) => import(pathToFileURL(join(folder, 'dist', file)).href) as Promise<T>;
    const { default: operator } = await load<{ default: Operator }>('operator.js');
    const assembly = await assemble(operator.definition, { env: {}, cwd: folder, offline: true });
    const { spec, wiring } = assembly;
    await wiring.dispose();
    const { controllers } = wiring;
    const secondaries = controllers.flatMap(({ dependents }) => dependents.flatMap(({ resource }) => resource ?? []));
    const outside = existsSync(join(folder, 'dist/dev/environment.js'))
      ? await load<{ startEnvironment(): Promise<Variables> }>('dev/environment.js')
      : undefined;
    return new Sample(
      name,
      folder,
      controllers.map(({ spec }) => spec.resource),
      [...new Set(secondaries)],
      definedResources(controllers, spec.admissions),
      assembly,
      (await outside?.startEnvironment()) ?? {},
    );
  }

  /** The primary or secondary of this kind. */
  kind(name: string): ResourceType {
    const kind = [...this.primaries, ...this.secondaries].find((type) => type.kind === name);
    if (!kind) throw new Error(`${this.name} has no kind ${name}.`);
    return kind;
  }

  /** Installs its CRDs and webhooks, and gives the names of the CRDs. */
  async install(client: Client, plane: ControlPlaneAccess): Promise<string[]> {
    this.#webhooks = new LoopbackWebhooks(client, this.assembly, 'default', (await freePorts()).api);
    if (await this.#webhooks.installCrds(this.crds)) await plane.refreshGarbageCollector();
    await this.#webhooks.install();
    return this.crds.map(qualifiedName);
  }

  /** Where its webhooks are served. */
  get webhookSite(): LoopbackWebhooks['site'] {
    if (!this.#webhooks) throw new Error(`${this.name} is not installed.`);
    return this.#webhooks.site;
  }

  /** Resolves once the API server can call the webhooks of the started sample, and at once if it has none. */
  async untilWebhooksAnswer(): Promise<void> {
    await this.#webhooks?.untilCalled();
  }

  /** Runs it in a process of its own, against this kubeconfig whatever the user's variables and files say. */
  start(
    kubeconfig: string,
    variables: Variables = {},
    { launcher, nodeFlags = [], main = 'dist/main.js', variables: ofLaunch }: Launch = {},
  ): Program {
    const all = {
      ...this.environment,
      OPERATOR_HTTP__PORT: '0',
      ...this.#webhooks?.variables,
      ...ofLaunch,
      ...variables,
      KUBECONFIG: kubeconfig,
      OPERATOR_CLIENT__KUBECONFIG: kubeconfig,
      OPERATOR_CLIENT__CONTEXT: LOCAL_CONTEXT,
    };
    return new Program([...nodeFlags, main], this.folder, all, launcher);
  }
}

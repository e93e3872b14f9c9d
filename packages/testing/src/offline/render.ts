import {
  type BundleObject,
  DependentsError,
  type Desired,
  isReady,
  type KubernetesObject,
  Logger,
  type Operator,
  type ResourceType,
} from '../../../core/src/index.js';
import {
  type AnyDependent,
  type Assembly,
  type Class,
  isOfType,
  keyOf,
  parseSpec,
  RunState,
  type StatusOf,
  type ValueOf,
  type WiredDependent,
  Workflow,
} from '../../../core/src/internal.js';
import type { TestKey } from '../kit/cluster.js';
import { assembleOffline } from '../kit/offline-assembly.js';
import { RecordingLogger } from '../kit/recording-logger.js';
import type { TestOptions } from '../kit/with-operator.js';
import { asStored, DryRunner } from './dry-runner.js';

type Sketch<R extends KubernetesObject> = Partial<Desired<R>> & { status?: StatusOf<R> };
type OneOrMany<D extends AnyDependent, T> = ValueOf<D> extends readonly unknown[] ? T[] : T | undefined;

type FoundBy<D extends AnyDependent> = D extends { resource: ResourceType<infer R extends KubernetesObject> }
  ? OneOrMany<D, Sketch<R>>
  : D extends { isKeptOnDeletion: unknown }
    ? BundleObject[]
    : ValueOf<D>;

type DesiredBy<D extends AnyDependent> = D extends { resource: ResourceType<infer R extends KubernetesObject> }
  ? OneOrMany<D, Desired<R>>
  : D extends { isKeptOnDeletion: unknown }
    ? BundleObject[]
    : D extends { desired(...args: never[]): infer Wanted }
      ? Awaited<Wanted> | undefined
      : never;

interface Give {
  <D extends AnyDependent>(dependent: Class<D>, found: NoInfer<FoundBy<D>>): void;
  <R extends KubernetesObject>(watched: ResourceType<R>, found: NoInfer<Sketch<R>>[]): void;
}

/** How the operator that `render` builds differs from the real one, and what it finds. */
export interface RenderOptions extends Pick<TestOptions, 'env' | 'cwd'> {
  /** Gets a copy of the operator, to replace services with `provide` or override with `register`. */
  readonly customize?: (operator: Operator) => unknown;
  /** Data in the shape of operator.yaml, which wins over every other layer. */
  readonly config?: Readonly<Record<string, unknown>>;
  /** The controller's name, if the kind has several. */
  readonly controller?: string;
  /** Says what dependents and watches find. A dependent that is given nothing finds nothing, and counts as ready. */
  readonly given?: (give: Give) => unknown;
}

/** What one reconciliation asks for. */
export interface Rendered {
  /** The names of the dependents that were reconciled, in order. Those that wait or must not exist are left out. */
  readonly order: readonly string[];
  /** What a dependent wants, with names and namespaces filled in. Give its name too if the class is declared twice. */
  desired<D extends AnyDependent>(dependent: Class<D>, name?: string): DesiredBy<D>;
}

/** Takes one primary through `initContext` and its dependents, with the operator's services and settings and no cluster. */
export async function render<P extends KubernetesObject>(
  operator: Operator,
  type: ResourceType<P>,
  key: TestKey,
  primary: NoInfer<Desired<P> & { status?: StatusOf<P> }>,
  options: RenderOptions = {},
): Promise<Rendered> {
  const { env = {}, cwd = process.cwd(), config: overrides } = options;
  const { name, namespace = 'default' } = typeof key === 'string' ? { name: key } : key;
  const copy = operator.copy().provide(Logger, { useValue: new RecordingLogger() });
  options.customize?.(copy);
  const assembly = await assembleOffline(copy.definition, { env, cwd, overrides });
  try {
    return await runDependents(assembly, type, asStored(type, primary, { name, namespace }), options);
  } finally {
    await assembly.wiring.dispose();
  }
}

async function runDependents(
  assembly: Assembly,
  type: ResourceType,
  primary: KubernetesObject,
  options: RenderOptions,
): Promise<Rendered> {
  const { wired, controller } = controllerOf(assembly, type, options.controller);
  const { dependents, reconciler } = wired;
  const given = givenTo(dependents, options);
  const stages = dependents.map((dependent) => {
    const { spec } = dependent;
    const readyWhen = spec.readyWhen ?? (spec.once ? (isReady as (value: unknown) => boolean) : undefined);
    const judged = {
      ...spec,
      once: false,
      deletedWhen: undefined,
      readyWhen: given.has(dependent) ? readyWhen : undefined,
    };
    return { spec: judged, runner: new DryRunner(dependent, given.get(dependent)) };
  });
  const run = new RunState(controller, dependents, keyOf(primary.metadata), primary, ['created'], {
    attempt: 1,
    isLast: false,
  });
  const workflow = new Workflow(stages, false);
  run.primary = parseSpec(type, primary);
  await workflow.readWatches(run);
  await reconciler.initContext?.(run.primary, run.context);
  await workflow.reconcile(run);
  if (run.ledger.errors().size > 0) throw new DependentsError(run.ledger.errors());
  return {
    order: stages.filter(({ spec, runner }) => runner.hasRun && spec.class).map(({ spec }) => spec.name),
    desired(dependent, name) {
      // It throws if the class is unknown or ambiguous.
      run.ledger.value(dependent, name);
      return stages.find(({ spec }) => spec.class === dependent && (name ?? spec.name) === spec.name)?.runner
        .desired as never;
    },
  };
}

function controllerOf({ wiring, controllers }: Assembly, type: ResourceType, name: string | undefined) {
  const ofKind = wiring.controllers.filter(({ spec }) => isOfType(type, spec.resource));
  const [wired, second] = ofKind.filter(({ spec }) => (name ?? spec.name) === spec.name);
  const controller = controllers.find(({ spec }) => spec === wired?.spec);
  if (wired && controller && !second) return { wired, controller };
  if (ofKind.length === 0) throw new Error(`The operator has no enabled controller of ${type.kind}.`);
  const names = ofKind.map(({ spec }) => `"${spec.name}"`).join(', ');
  throw new Error(`Set "controller" to one of the controllers of ${type.kind}: ${names}.`);
}

function givenTo(dependents: readonly WiredDependent[], { given }: RenderOptions): Map<WiredDependent, unknown> {
  const values = new Map<WiredDependent, unknown>();
  given?.((source: Class | ResourceType, found: unknown) => {
    const isClass = typeof source === 'function';
    const takers = dependents.filter(({ spec }) =>
      isClass ? spec.class === source : spec.resource && isOfType(source, spec.resource),
    );
    if (takers.length === 0)
      throw new Error(
        `${isClass ? source.name : source.kind} is not ${isClass ? 'a dependent of' : 'watched by'} this controller.`,
      );
    for (const taker of takers) values.set(taker, found);
  });
  return values;
}

import 'reflect-metadata';
import type { KubernetesObject } from '../resource/object.js';
import type { ResourceType } from '../resource/resource-type.js';
import type { Class } from '../support/types.js';
import type { AnyDependent } from './context.js';
import type { ControllerDeclaration, DependentOptions, PrimaryOf, WatchOptions } from './options.js';

/** One `@Dependent` or `@Watch`, unchecked: JavaScript callers and import cycles can put anything here. */
export interface DeclaredDependent {
  readonly decorator: 'Dependent' | 'Watch';
  readonly subject: unknown;
  readonly options: Readonly<Record<string, unknown>>;
}

export interface Declarations {
  readonly controllers: unknown[];
  readonly dependents: DeclaredDependent[];
}

const DECLARATIONS = Symbol.for('kube-tender.declarations');

/** What the decorators recorded on exactly this class. */
export function declarationsOf(target: object): Declarations | undefined {
  return Reflect.getOwnMetadata(DECLARATIONS, target) as Declarations | undefined;
}

function record(target: object): Declarations {
  const declarations = declarationsOf(target) ?? { controllers: [], dependents: [] };
  Reflect.defineMetadata(DECLARATIONS, declarations, target);
  return declarations;
}

type Reconciles<C> =
  C extends Class<{ reconcile(primary: infer P, ...rest: never[]): unknown }>
    ? P
    : C extends Class<{ cleanup(primary: infer P, ...rest: never[]): unknown }>
      ? P
      : unknown;

/** Adds nothing to a parameter's type if `Fits` is true, and otherwise makes the compiler show `Problem`. */
type Unless<Fits, Problem> = Fits extends true ? unknown : { error: Problem };
type Fits<C, From, To> = unknown extends Reconciles<C> ? true : [From] extends [To] ? true : false;

/** The second parameter lets it serve as a standard decorator too. */
export type DecoratorFor<P> = <C extends Class>(
  reconciler: C & Unless<Fits<C, Reconciles<C>, P>, 'this was written for another kind of primary'>,
  context?: unknown,
) => void;

/** Makes a class the reconciler of a kind. */
export function ControllerConfiguration<P extends KubernetesObject>(declaration: ControllerDeclaration<P>) {
  return <C extends Class>(
    reconciler: C & Unless<Fits<C, P, Reconciles<C>>, 'this reconciler takes another kind of primary'>,
    _context?: unknown,
  ): void => {
    record(reconciler).controllers.push(declaration);
  };
}

/** Adds a dependent. Dependents run in the order in which they stand on the page. */
export function Dependent<C extends Class<AnyDependent>>(
  dependent: C,
  options?: NoInfer<DependentOptions<C>>,
): DecoratorFor<PrimaryOf<InstanceType<C>>> {
  return declare({ decorator: 'Dependent', subject: dependent, options: { ...options } });
}

/** Watches a kind with no dependent. Read its objects with `context.secondary` or `context.secondaries`. */
export function Watch<R extends KubernetesObject, P extends KubernetesObject = KubernetesObject>(
  resource: ResourceType<R>,
  options?: WatchOptions<P, NoInfer<R>>,
): DecoratorFor<P> {
  return declare({ decorator: 'Watch', subject: resource, options: { ...options } });
}

/** Applies decorators with no decorator syntax, which Node.js cannot run. List them as they would stand above the class. */
export function decorate<C extends Class>(reconciler: C, ...decorators: NoInfer<(reconciler: C) => void>[]): C {
  for (const decorator of decorators.toReversed()) decorator(reconciler);
  return reconciler;
}

function declare(dependent: DeclaredDependent): (reconciler: object) => void {
  // Decorators run bottom-up, so each goes in front.
  return (reconciler) => void record(reconciler).dependents.unshift(dependent);
}

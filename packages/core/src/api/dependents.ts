import type { Desired, KubernetesObject, ObjectKey } from '../resource/object.js';
import type { ResourceType } from '../resource/resource-type.js';
import type { Awaitable } from '../support/types.js';
import { type Context, DependentOf } from './context.js';
import type { Reference, References } from './relations.js';

/** One object that the primary owns. It may also implement Matcher and SecondaryToPrimaryMapper. */
export abstract class KubernetesDependent<P extends KubernetesObject, R extends KubernetesObject> extends DependentOf<
  P,
  R | undefined
> {
  abstract readonly resource: ResourceType<R>;

  /** The object as it should be. Its name and namespace are the primary's unless given. */
  abstract desired(primary: P, context: Context, live: R | undefined): Awaitable<Desired<R>>;
}

/** A set of objects that the primary owns. Those that `desired` no longer gives are deleted. */
export abstract class BulkDependent<P extends KubernetesObject, R extends KubernetesObject> extends DependentOf<
  P,
  R[]
> {
  abstract readonly resource: ResourceType<R>;

  /** The objects as they should be, each with a name, in any order. */
  abstract desired(primary: P, context: Context, live: readonly R[]): Awaitable<readonly Desired<R>[]>;
}

/** Objects that the primary reads and never writes. A change reconciles exactly the primaries that refer to it. */
export abstract class ReadOnlyDependent<P extends KubernetesObject, R extends KubernetesObject> extends DependentOf<
  P,
  R[]
> {
  abstract readonly resource: ResourceType<R>;

  /** Names or selectors. Leave it out only if a mapper says which objects belong to which primary. */
  references?(primary: P, context: Context): Awaitable<References>;
}

/** An owner's parts, by the name of the shared object that each goes into. A Map can also name other namespaces. */
export type Contributions<Part> = Readonly<Record<string, Part>> | ReadonlyMap<Reference, Part>;

/** Objects that many primaries, of one kind or several, build together. Each goes with its last contributor. */
export abstract class SharedDependent<P extends KubernetesObject, R extends KubernetesObject, Part> extends DependentOf<
  P,
  R[]
> {
  abstract readonly resource: ResourceType<R>;

  /** What this owner adds. It is called again before its objects are written, so it may read an outside source. */
  abstract contribute(owner: P): Awaitable<Contributions<Part>>;

  /** The whole object, from one part or more. They come ordered by the owner's kind, namespace and name. */
  abstract merge(parts: readonly Part[], target: ObjectKey): Awaitable<Desired<R>>;
}

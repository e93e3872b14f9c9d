import type { LabelSelector } from '../resource/label-selector.js';
import type { Desired, KubernetesObject, ObjectKey } from '../resource/object.js';
import type { Awaitable } from '../support/types.js';
import type { Context } from './context.js';

/** A name, or a name and a namespace. With no namespace it is that of the object which refers. */
export type Reference = string | ObjectKey;

/** Objects that match the selector, in the primary's namespace unless one is given. `*` is all that are watched. */
export interface SelectorReference {
  readonly selector: LabelSelector;
  readonly namespace?: string | undefined;
}

/** The objects that a primary reads: one reference or selector, a list of them, or nothing. */
export type References = Reference | SelectorReference | readonly (Reference | SelectorReference)[] | undefined;

/** Says which primaries a secondary belongs to. It must depend on the secondary alone. */
export interface SecondaryToPrimaryMapper<R extends KubernetesObject> {
  toPrimaries: (secondary: R) => Reference | readonly Reference[] | undefined;
}

/** Says which secondaries a primary reads. The reverse direction is derived. */
export interface PrimaryToSecondaryMapper<P extends KubernetesObject> {
  toSecondaries: (primary: P, context: Context) => Awaitable<References>;
}

/** Decides whether a live object needs a write. */
export interface Matcher<R extends KubernetesObject, P extends KubernetesObject = KubernetesObject> {
  /** True if no write is needed. `byDefault` gives the default matcher's answer. */
  matches?: (actual: R, desired: Desired<R>, byDefault: () => boolean) => Awaitable<boolean>;
  /** True if the object is known to be right, so that an expensive `desired` need not run at all. */
  isCurrent?: (actual: R, primary: P, context: Context) => Awaitable<boolean>;
}

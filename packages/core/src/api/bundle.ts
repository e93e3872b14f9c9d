import type { DesiredMeta, KubernetesObject } from '../resource/object.js';
import type { ResourceType } from '../resource/resource-type.js';
import type { Awaitable } from '../support/types.js';
import { type Context, DependentOf } from './context.js';

/** One object of a bundle, as in a manifest. It is in the primary's namespace unless it names another. */
export interface BundleObject {
  apiVersion: string;
  kind: string;
  metadata: DesiredMeta;
  [field: string]: unknown;
}

/** Objects of many kinds that the primary owns. Those that `desired` no longer gives are deleted. */
export abstract class BundleDependent<P extends KubernetesObject> extends DependentOf<P, KubernetesObject[]> {
  /** Every kind that `desired` may give. The watches and the generated role follow from them. */
  abstract readonly kinds: readonly ResourceType[];

  /** The objects as they should be, each with a name, in any order. The same inputs must give the same objects. */
  abstract desired(primary: P, context: Context): Awaitable<readonly BundleObject[]>;

  /** Whether the object is never deleted. Deleting a Namespace or a CRD would take other people's objects with it. */
  isKeptOnDeletion({ apiVersion, kind, metadata }: Pick<BundleObject, 'apiVersion' | 'kind' | 'metadata'>): boolean {
    return (
      (apiVersion === 'v1' && kind === 'Namespace') ||
      (apiVersion === 'apiextensions.k8s.io/v1' && kind === 'CustomResourceDefinition') ||
      metadata.annotations?.['helm.sh/resource-policy'] === 'keep'
    );
  }
}

import type { KubernetesObject } from './object.js';

/** Describes one kind to the client and the caches, and carries its TypeScript type. */
export interface ResourceType<R extends KubernetesObject = KubernetesObject> {
  /** Empty for the core group. */
  readonly group: string;
  readonly version: string;
  readonly apiVersion: string;
  readonly kind: R['kind'];
  readonly plural: string;
  readonly scope: 'Namespaced' | 'Cluster';
  /** Whether the kind has a status subresource. */
  readonly hasStatus: boolean;
  /** Exists only for the compiler. */
  readonly '~object'?: R;
}

/** The type of the objects of a kind: `type WebPage = ResourceOf<typeof WebPage>`. */
export type ResourceOf<T extends ResourceType> = NonNullable<T['~object']>;

/** `deployments.apps`, as kubectl and RBAC messages name a kind. */
export function qualifiedName({ plural, group }: ResourceType): string {
  return group ? `${plural}.${group}` : plural;
}

export function groupOf(apiVersion: string): string {
  const slash = apiVersion.indexOf('/');
  return slash < 0 ? '' : apiVersion.slice(0, slash);
}

/** Versions are ignored: an owner reference may name an older one. */
export function isOfType(type: ResourceType, { apiVersion, kind }: { apiVersion: string; kind: string }): boolean {
  return kind === type.kind && (apiVersion === type.apiVersion || groupOf(apiVersion) === type.group);
}

export function isSecretType({ group, kind }: ResourceType): boolean {
  return group === '' && kind === 'Secret';
}

import { checkNames, resourceType } from './names.js';
import type { KubernetesObject, ObjectMeta } from './object.js';
import type { ResourceType } from './resource-type.js';

/** An object of someone else's kind. `Body` lists the fields that you use, such as `{ spec: { size: number } }`. */
export type ExternalObject<ApiVersion extends string, Kind extends string, Body extends object = object> = {
  apiVersion: ApiVersion;
  kind: Kind;
  metadata: ObjectMeta;
} & Body;

/** The names under which the API server serves someone else's kind. They must agree with the object type. */
export interface ExternalResourceOptions<R extends KubernetesObject> {
  readonly group: R['apiVersion'] extends `${infer Group}/${string}` ? Group : string;
  readonly version: R['apiVersion'] extends `${string}/${infer Version}` ? Version : string;
  readonly kind: R['kind'];
  /** By default the English plural of the kind, in lower case. */
  readonly plural?: string;
  /** `Namespaced` by default. */
  readonly scope?: 'Namespaced' | 'Cluster';
  /** Whether the kind has a status subresource. True by default. */
  readonly hasStatus?: boolean;
}

/** Names a kind that someone else defines. Its objects are not parsed, and no CRD is generated for it. */
export function externalResource<R extends KubernetesObject>(options: ExternalResourceOptions<R>): ResourceType<R> {
  checkNames('externalResource', options, false);
  return resourceType(options, options.hasStatus ?? true);
}

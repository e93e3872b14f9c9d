// Which updates an admission class sees. The rule stands twice: in CEL, so that it holds while the operator is down,
// and in code, for a configuration that has lost its conditions.
import type { KubernetesObject } from '../../resource/object.js';
import type { AdmissionSpec } from '../../spec/admissions.js';
import { jsonEqual } from '../../support/json.js';

type Options = Pick<AdmissionSpec, 'metadataChanges'>;

export function isUnchanged(object: KubernetesObject, old: KubernetesObject, { metadataChanges }: Options): boolean {
  const partOf = ({ metadata: { labels = {}, annotations = {} }, ...rest }: KubernetesObject) => ({
    ...rest,
    status: null,
    metadata: metadataChanges ? { labels, annotations } : null,
  });
  return jsonEqual(partOf(object), partOf(old));
}

export function changedCondition({ metadataChanges }: Options): string {
  const differs = (a: string, b: string) =>
    `${a}.exists(k, k != 'metadata' && k != 'status' && (!(k in ${b}) || ${a}[k] != ${b}[k]))`;
  const inMetadata = (key: string) => `object.metadata.?${key}.orValue({}) != oldObject.metadata.?${key}.orValue({})`;
  return [
    `request.operation != 'UPDATE'`,
    differs('object', 'oldObject'),
    differs('oldObject', 'object'),
    ...(metadataChanges ? ['labels', 'annotations'].map(inMetadata) : []),
  ].join(' || ');
}

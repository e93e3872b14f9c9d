// Which updates an admission class sees. The rule stands twice: in CEL, so that it holds while the operator is down,
// and in code, for a configuration that has lost its conditions.
import type { KubernetesObject } from '../../resource/object.js';
import type { AdmissionSpec } from '../../spec/admissions.js';
import { jsonEqual, own } from '../../support/json.js';

type Options = Pick<AdmissionSpec, 'metadataChanges' | 'labelSelector'>;

/** An object that is labelled into the selection must be seen, since it was not when it was created. */
const selectingLabels = ({ labelSelector }: Options): string[] => [...new Set(labelSelector.map(({ key }) => key))];

export function isUnchanged(object: KubernetesObject, old: KubernetesObject, options: Options): boolean {
  const partOf = ({ metadata: { labels = {}, annotations = {} }, ...rest }: KubernetesObject) => ({
    ...rest,
    status: null,
    metadata: options.metadataChanges
      ? { labels, annotations }
      : selectingLabels(options).map((key) => own(labels, key) ?? null),
  });
  return jsonEqual(partOf(object), partOf(old));
}

export function changedCondition(options: Options): string {
  const differs = (a: string, b: string) =>
    `${a}.exists(k, k != 'metadata' && k != 'status' && (!(k in ${b}) || ${a}[k] != ${b}[k]))`;
  const inMetadata = (key: string) => `object.metadata.?${key}.orValue({}) != oldObject.metadata.?${key}.orValue({})`;
  // A label's key holds no quote.
  const inLabel = (key: string) => `object.metadata.?labels[?'${key}'] != oldObject.metadata.?labels[?'${key}']`;
  return [
    `request.operation != 'UPDATE'`,
    differs('object', 'oldObject'),
    differs('oldObject', 'object'),
    ...(options.metadataChanges ? ['labels', 'annotations'].map(inMetadata) : selectingLabels(options).map(inLabel)),
  ].join(' || ');
}

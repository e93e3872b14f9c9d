// What testing, cli and workbench may use of core beyond its public entry points. Users cannot import it.

export type { AnyDependent, ValueOf } from './api/context.js';
export type { OperatorDefinition } from './api/definition.js';
export { desiredState, targetOf } from './apply/desired-state.js';
export { type FieldPath, fieldsOfItem, formatPath, isLeaf, itemsOf } from './apply/field-paths.js';
export {
  CONTENT_ANNOTATION,
  EXTERNAL_IDS_ANNOTATION,
  HASH_ANNOTATION,
  MARK_PREFIX,
  markOf,
  OPERATOR_LABEL,
  ownersOf,
  PAUSED_ANNOTATION,
  RESTART_KEY_ANNOTATION,
  SECRETS_ANNOTATION,
} from './apply/marks.js';
export { compact, type FieldSet } from './cache/compact.js';
export { Informer } from './cache/informer.js';
export { collectionPath, objectPath } from './client/paths.js';
export { addSecretValues } from './client/secret-values.js';
export { ServerClient } from './client/server-client.js';
export type { PreviewedWrite } from './client/write-observer.js';
export type { Environment } from './config/environment.js';
export { profileFiles } from './config/files.js';
export type { ConfigurationKey } from './config/keys.js';
export { DNS_LABEL_RULE, isDnsLabel, kebabCase } from './config/names.js';
export { pasteMistake } from './config/pasted-text.js';
export type { RunRecord } from './controller/history.js';
export type { Preview } from './controller/preview.js';
export { RunState } from './controller/run/run-state.js';
export { withCommonLabels } from './dependents/managed-kind.js';
export { isPausedFor } from './dependents/pause.js';
export type { OutsideWriteHook } from './dependents/controller-handle.js';
export { roleOf } from './dependents/roles.js';
export type { Run, Runner, Step } from './dependents/runner.js';
export { Workflow } from './dependents/workflow.js';
export const loadMembership = () => import('./leadership/sharding/membership.js');
export { assemble, type Assembly } from './operator/assembly.js';
export { INSPECTOR } from './operator/operator.js';
export { blocksOwnerDeletion, type Grants, type PolicyRule, requiredPermissions } from './operator/permissions.js';
export { Runtime } from './operator/runtime.js';
export { type CrdManifest, crdWarnings } from './resource/crd.js';
export { isDefined, parseSpec } from './resource/define-resource.js';
export { goPattern } from './resource/go-pattern.js';
export { ANYTHING, INT_OR_STRING, rulesOf, type Schema } from './resource/json-schema.js';
export { formatFieldSelector } from './resource/field-selector.js';
export { formatSelector } from './resource/label-selector.js';
export { checkNames, isSubdomain, pluralOf } from './resource/names.js';
export { keyOf, parseKey, type Patch, type StatusOf } from './resource/object.js';
export { isOfType, isSecretType, qualifiedName } from './resource/resource-type.js';
export { convertObject } from './resource/versions/conversion.js';
export { missingConversion } from './resource/versions/missing-conversion.js';
export { olderVersionsOf } from './resource/versions/older-version.js';
export type { Explanation } from './serve/explanation.js';
export {
  admissionConfigurations,
  clientConfigOf,
  type WebhookSite,
  withConversion,
} from './serve/webhooks/manifests.js';
export type { WebhookHooks } from './serve/webhooks/webhook-server.js';
export type { AdmissionSpec } from './spec/admissions.js';
export { type Webhooks, WEBHOOKS_READY_PATH, webhooksOf } from './spec/webhooks.js';
export type { ConfigurationEntry } from './spec/entries.js';
export { configurationSchema } from './operator/configuration-schema.js';
export { resolveConfiguration, type ResolveOptions } from './operator/resolve-configuration.js';
export type { ControllerSpec, OperatorSpec } from './spec/specs.js';
export type { WiredController, WiredDependent } from './spec/wired.js';
export { withDeadline } from './support/deadline.js';
export { toMilliseconds } from './support/duration.js';
export { asError, isError, messageOf } from './support/errors.js';
export { applyMergePatch, canonical, digest, isObject, jsonEqual, type JsonObject, own } from './support/json.js';
export { cutAtNestingLimit } from './support/nesting.js';
export { REDACTED, Redactor } from './support/redactor.js';
export { mapBounded, Semaphore } from './support/semaphore.js';
export type { Class } from './support/types.js';
export { connect } from './transport/connect.js';
export { hasCode } from './transport/errors.js';
export type { Transport } from './transport/transport.js';

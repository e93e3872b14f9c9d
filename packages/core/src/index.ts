import 'reflect-metadata';

export { BundleDependent, type BundleObject } from './api/bundle.js';
export {
  type Admission,
  AdmissionConfiguration,
  type AdmissionDeclaration,
  type AdmissionOptions,
  type AdmissionRequest,
  type Draft,
} from './api/admission.js';
export {
  type AnyDependent,
  type Context,
  ContextKey,
  type DependentResult,
  type Outcome,
  type RecordedEvent,
} from './api/context.js';
export { DeleteControl, type ResourceUpdate, type StatusUpdate, UpdateControl } from './api/controls.js';
export { ControllerConfiguration, decorate, Dependent, Watch } from './api/decorators.js';
export {
  BulkDependent,
  type Contributions,
  KubernetesDependent,
  ReadOnlyDependent,
  SharedDependent,
} from './api/dependents.js';
export {
  BulkExternalDependent,
  ExternalDependent,
  type ExternalItemCall,
  type ExternalObjectCall,
  type ExternalSetCall,
} from './api/external-dependents.js';
export { keep, type KeepRule } from './api/keep.js';
export type {
  ControllerDeclaration,
  ControllerOptions,
  DependentOptions,
  Namespaces,
  Permission,
  RetryOptions,
  WatchOptions,
} from './api/options.js';
export { DependentsError, type Reconciler } from './api/reconciler.js';
export type {
  Matcher,
  PrimaryToSecondaryMapper,
  Reference,
  References,
  SecondaryToPrimaryMapper,
  SelectorReference,
} from './api/relations.js';
export { secret, Settings, type SettingsClass, type SettingsValues } from './api/settings.js';
export { Triggers } from './api/triggers.js';
export {
  Client,
  type DeleteOptions,
  type EvictOptions,
  type ExecOptions,
  type ExecResult,
  type JsonPatch,
  type ListOptions,
  type LogsOptions,
  type Manifest,
  type PatchOptions,
  type RequestOptions,
  type SubresourceOptions,
  type WriteRequestOptions,
} from './client/client.js';
export { ExecError } from './client/exec.js';
export { ApiError, ConnectionError, type StatusCause } from './transport/errors.js';
export type { InjectionToken, LibraryObjects, Provider, Resolve } from './api/definition.js';
export type { Overrider } from './api/overrider.js';
export { Operator, type OperatorOptions, type StartOptions } from './operator/operator.js';
export { inject, injectable } from './inject/tsyringe.js';
export { isReady, whyNotReady } from './readiness/is-ready.js';
export { type CrdManifest, customResourceDefinition } from './resource/crd.js';
export {
  type DefinedObject,
  type DefinedResource,
  defineResource,
  type PrinterColumn,
  type ResourceDefinition,
  type ScalePaths,
  type ValidationRule,
} from './resource/define-resource.js';
export { type ExternalObject, externalResource } from './resource/external-resource.js';
export type { LabelSelector } from './resource/label-selector.js';
export type {
  Condition,
  Desired,
  KubernetesObject,
  ObjectKey,
  ObjectMeta,
  OwnerReference,
  Patch,
  StatusOf,
} from './resource/object.js';
export { compareQuantities } from './resource/quantity.js';
export type { ResourceOf, ResourceType } from './resource/resource-type.js';
export {
  type Converters,
  type OlderVersion,
  olderVersion,
  type OlderVersionOptions,
  type Sparse,
} from './resource/versions/older-version.js';
export type { Duration } from './support/duration.js';
export { type FailureOptions, ReconcileError, StartupError, TerminalError } from './support/errors.js';
export type { Class } from './support/types.js';
export { type LogFields, Logger, type LogLevel } from './telemetry/logger.js';
export { MetricsRegistry } from './telemetry/metrics-registry.js';

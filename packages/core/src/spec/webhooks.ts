import {
  CustomResourceDefinition,
  MutatingWebhookConfiguration,
  ValidatingWebhookConfiguration,
} from '../resource/built-in.js';
import { type DefinedResource, isDefined } from '../resource/define-resource.js';
import { qualifiedName, type ResourceType } from '../resource/resource-type.js';
import { needsConversionWebhook } from '../resource/versions/conversion.js';
import type { AdmissionPhase, AdmissionSpec } from './admissions.js';
import type { OperatorSpec } from './specs.js';
import type { WiredController } from './wired.js';

/** The webhooks that an operator serves. */
export interface Webhooks {
  /** The enabled ones. */
  readonly admissions: readonly AdmissionSpec[];
  /** The kinds whose versions differ in their schemas. */
  readonly converted: readonly DefinedResource[];
}

export const CONVERSION_PATH = '/convert';
/** Answers 200 once the API server can call this replica, whatever the state of its caches. */
export const WEBHOOKS_READY_PATH = '/readyz';
export const admissionPath = (phase: AdmissionPhase, { name }: AdmissionSpec): string => `/${phase}/${name}`;

/** Nothing for an operator that has none. */
export function webhooksOf(spec: OperatorSpec, controllers: readonly WiredController[]): Webhooks | undefined {
  const admissions = spec.admissions.filter(({ enabled }) => enabled);
  // Switching a class off leaves its objects in the cluster, and they must stay readable.
  const declared = [...spec.controllers, ...spec.admissions];
  const kinds = [
    ...declared.flatMap(({ resource, permissions }) => [resource, ...permissions.map((each) => each.resource)]),
    ...spec.controllers.flatMap(({ dependents }) => dependents.flatMap(({ resource }) => resource ?? [])),
    ...controllers.flatMap(({ dependents }) => dependents.flatMap((dependent) => dependent.kinds)),
  ];
  const versioned = kinds.filter(isDefined).filter(needsConversionWebhook);
  const converted = [...new Map(versioned.map((type) => [qualifiedName(type), type])).values()];
  return admissions.length + converted.length > 0 ? { admissions, converted } : undefined;
}

export const CONFIGURATION_KINDS = { mutate: MutatingWebhookConfiguration, validate: ValidatingWebhookConfiguration };

/** An object that has caBundle fields. */
export interface BundleHolder {
  readonly type: ResourceType;
  readonly name: string;
}

export function bundleHolders({ admissions, converted }: Webhooks, name: string): BundleHolder[] {
  const phases = new Set(admissions.flatMap((admission) => admission.phases));
  return [
    ...[...phases].map((phase) => ({ type: CONFIGURATION_KINDS[phase], name })),
    ...converted.map((kind) => ({ type: CustomResourceDefinition, name: qualifiedName(kind) })),
  ];
}

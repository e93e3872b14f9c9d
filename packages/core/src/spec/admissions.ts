// Reads admission classes into outlines, and outlines with the merged layers into specs.
import { admissionDeclarationsOf } from '../api/admission.js';
import { declarationsOf } from '../api/decorators.js';
import type { OperatorDefinition } from '../api/definition.js';
import type { Permission } from '../api/options.js';
import type { ValuesOf } from '../config/fields.js';
import { DNS_LABEL_RULE, isDnsLabel, kebabCase, nameOf, normalizedKey } from '../config/names.js';
import type { SettingsInstances } from '../inject/services.js';
import { isDefined } from '../resource/define-resource.js';
import type { ResourceType } from '../resource/resource-type.js';
import { isObject } from '../support/json.js';
import type { Class } from '../support/types.js';
import { type ControllerOutline, isPermission, isResourceType, kindAdvice, recordOverride } from './declarations.js';
import type { SpecInputs } from './spec-builder.js';
import { ADMISSION_OPTIONS } from './webhook-options.js';

/** It has a controller's shape, with no dependents. */
export interface AdmissionOutline extends ControllerOutline {
  build(inputs: SpecInputs): AdmissionSpec;
}

export interface AdmissionSpec extends ValuesOf<typeof ADMISSION_OPTIONS> {
  readonly name: string;
  readonly class: Class;
  readonly resource: ResourceType;
  readonly permissions: readonly Permission[];
  /** The webhooks that it needs. */
  readonly phases: readonly AdmissionPhase[];
  readonly settings: SettingsInstances;
}

export type AdmissionPhase = 'mutate' | 'validate';

export async function outlineAdmissionClasses(
  { registrations }: OperatorDefinition,
  problems: string[],
): Promise<AdmissionOutline[]> {
  const outlines: AdmissionOutline[] = [];
  for (const type of new Set(registrations.map(({ reconciler }) => reconciler))) {
    if (admissionDeclarationsOf(type).length === 0) continue;
    const outline = outlineAdmission(type, outlines);
    if (typeof outline === 'string') {
      problems.push(`${nameOf(type)}: ${outline}`);
      continue;
    }
    for (const registration of registrations)
      if (registration.reconciler === type) await recordOverride(outline, registration, problems);
    outlines.push(outline);
  }
  return outlines;
}

/** The outline, or what is wrong with the class. */
function outlineAdmission(type: Class, earlier: readonly AdmissionOutline[]): AdmissionOutline | string {
  const [declaration, second] = admissionDeclarationsOf(type);
  if (second !== undefined) return 'it has more than one @AdmissionConfiguration. Write one class per kind.';
  if (declarationsOf(type)) return 'it is both an admission class and a reconciler. Write one class for each.';
  const {
    resource,
    name = kebabCase(type.name),
    permissions = [],
    ...options
  } = isObject(declaration) ? declaration : {};
  if (!isResourceType(resource))
    return `the resource in @AdmissionConfiguration is ${nameOf(resource)}, not a kind. ${kindAdvice(resource)}`;
  if (!Array.isArray(permissions) || !permissions.every(isPermission))
    return `permissions must be a list such as [{ resource: Pod, verbs: ['get'] }].`;
  if (!isDnsLabel(name))
    return `${nameOf(name)} cannot name an admission class. Set name in @AdmissionConfiguration. ${DNS_LABEL_RULE}`;
  const twin = earlier.find((other) => normalizedKey(other.name) === normalizedKey(name));
  if (twin) return `${nameOf(twin.class)} is named "${twin.name}" too. Set another name in @AdmissionConfiguration.`;
  const code = [{ source: `@AdmissionConfiguration on ${nameOf(type)}`, options }];
  const outline: AdmissionOutline = {
    name,
    class: type,
    resource,
    permissions: permissions as Permission[],
    code,
    dependents: [],
    build: (inputs) => buildAdmission(inputs, outline),
  };
  return outline;
}

function buildAdmission(inputs: SpecInputs, outline: AdmissionOutline): AdmissionSpec {
  const { layout, layers, graph, filler, problems } = inputs;
  const { name, class: type, resource, permissions } = outline;
  const path = ['admission', name];
  const values = layers.read(ADMISSION_OPTIONS, path);
  const has = (method: AdmissionPhase) => method in type.prototype;
  const phases: AdmissionPhase[] = [];
  if (has('mutate') && values.operations.some((operation) => operation !== 'delete')) phases.push('mutate');
  if (has('validate') || values.checkSchema) phases.push('validate');

  const report = (problem: string) => problems.push(`${nameOf(type)}: ${problem}`);
  if (values.enabled && phases.length === 0)
    report('it would never be called. Give it a method named validate, or one named mutate for creates and updates.');
  if (values.checkSchema && !isDefined(resource))
    report(`checkSchema needs a kind made by defineResource, and ${resource.kind} is not one.`);
  const needed = values.enabled ? graph.settingsOf([type]) : [];
  const settings = filler.fill([...path, 'settings'], layout.reconcilerSettings(outline), needed);
  return Object.freeze({ ...values, name, class: type, resource, permissions, phases, settings });
}

import { admissionDeclarationsOf } from '../api/admission.js';
import type { AnyDependent } from '../api/context.js';
import { type DeclaredDependent, declarationsOf } from '../api/decorators.js';
import type { Permission } from '../api/options.js';
import type { ResourceType } from '../resource/resource-type.js';
import { messageOf } from '../support/errors.js';
import { isObject, type JsonObject } from '../support/json.js';
import type { Class } from '../support/types.js';
import type { OperatorDefinition, Registration } from '../api/definition.js';
import { choices, normalizedKey, isKeyName, KEY_NAME_RULE, kebabCase, nameOf } from '../config/names.js';
import { RecordingOverrider } from '../api/overrider.js';
import type { Section } from '../config/fields.js';

// Reads decorators and overriders into an outline: who there is, under which name, in which order.

/** Unchecked options from one place in the user's code. */
export interface CodeOptions {
  readonly source: string;
  readonly options: JsonObject;
}

/** The part of a role's descriptor that reading declarations needs. dependents/role.ts has the rest. */
export interface RoleDeclaration {
  readonly name: string;
  /** The class that users extend. A watch has none. */
  readonly base: (abstract new (...args: never[]) => unknown) | undefined;
  readonly options: Section;
  /** Mistakes that show only across controllers. */
  checkDeclared?(controllers: readonly ControllerOutline[]): string[];
}

export interface DependentOutline {
  readonly name: string;
  readonly role: RoleDeclaration;
  readonly class: Class<AnyDependent> | undefined;
  readonly resource: ResourceType | undefined;
  /** The decorator's, then the overrider's. */
  readonly code: CodeOptions[];
}

export interface ControllerOutline {
  readonly name: string;
  readonly class: Class;
  readonly resource: ResourceType;
  readonly permissions: readonly Permission[];
  /** The decorator's, then the overrider's. */
  readonly code: CodeOptions[];
  readonly dependents: readonly DependentOutline[];
}

const IMPORT_CYCLE = 'If two modules import each other, move it to a module of its own.';

/** Whether the value is a class that carries our decorators. */
export function isRegistrable(value: unknown): value is Class {
  return (
    typeof value === 'function' && (declarationsOf(value) !== undefined || admissionDeclarationsOf(value).length > 0)
  );
}

export function isResourceType(value: unknown): value is ResourceType {
  return isObject(value) && ['apiVersion', 'kind', 'plural'].every((key) => typeof value[key] === 'string');
}

export async function outlineControllers(
  { registrations }: OperatorDefinition,
  roles: readonly RoleDeclaration[],
  problems: string[],
): Promise<ControllerOutline[]> {
  if (registrations.length === 0) problems.push('No reconciler is registered. Call operator.register(MyReconciler).');
  const controllers: ControllerOutline[] = [];
  for (const reconciler of new Set(registrations.map((registration) => registration.reconciler))) {
    if (admissionDeclarationsOf(reconciler).length > 0) continue;
    const controller = outlineController(reconciler, roles, problems);
    if (!controller) continue;
    const twin = controllers.find(({ name }) => normalizedKey(name) === normalizedKey(controller.name));
    if (twin) {
      problems.push(
        `Two controllers are named "${twin.name}" (${nameOf(twin.class)} and ${nameOf(reconciler)}). ` +
          `Give one another name in its @ControllerConfiguration.`,
      );
      continue;
    }
    for (const registration of registrations) {
      if (registration.reconciler === reconciler) await recordOverride(controller, registration, problems);
    }
    controllers.push(controller);
  }
  problems.push(...roles.flatMap((role) => role.checkDeclared?.(controllers) ?? []));
  return controllers;
}

function outlineController(
  reconciler: Class,
  roles: readonly RoleDeclaration[],
  problems: string[],
): ControllerOutline | undefined {
  if (typeof reconciler !== 'function') {
    problems.push(`register() was given ${nameOf(reconciler)}. Give it the reconciler's class. ${IMPORT_CYCLE}`);
    return undefined;
  }
  const report = (problem: string): undefined => void problems.push(`${nameOf(reconciler)}: ${problem}`);
  const { controllers = [], dependents = [] } = declarationsOf(reconciler) ?? {};
  const outlined = outlineDependents(reconciler, dependents, roles, report);
  const [declaration] = controllers;
  if (controllers.length > 1) report('it has more than one @ControllerConfiguration. Write one class per controller.');
  if (!isObject(declaration)) {
    return report('it needs @ControllerConfiguration({ resource: MyKind }) on the class itself.');
  }

  const { resource, name = defaultName(reconciler), permissions = [], ...options } = declaration;
  if (!isResourceType(resource)) {
    report(`the resource in @ControllerConfiguration is ${nameOf(resource)}, not a kind. ${kindAdvice(resource)}`);
  }
  if (!Array.isArray(permissions) || !permissions.every(isPermission)) {
    report(`permissions must be a list such as [{ resource: Pod, verbs: ['get'] }].`);
  }
  if (!isKeyName(name)) {
    return report(`${nameOf(name)} cannot name a controller. Set name in @ControllerConfiguration. ${KEY_NAME_RULE}`);
  }
  return {
    name,
    class: reconciler,
    // Unsound only after a report, which stops startup once the remaining mistakes are found.
    resource: resource as ResourceType,
    permissions: permissions as Permission[],
    code: [{ source: `@ControllerConfiguration on ${nameOf(reconciler)}`, options }],
    dependents: outlined,
  };
}

function defaultName(reconciler: Class): string {
  return reconciler.name.replace(/^_+|Reconciler$/g, '').toLowerCase();
}

export function kindAdvice(given: unknown): string {
  return given === undefined ? IMPORT_CYCLE : 'Use the result of defineResource, or a kind from kube-tender/kinds.';
}

export function isPermission(value: unknown): boolean {
  return isObject(value) && isResourceType(value['resource']) && Array.isArray(value['verbs']);
}

function outlineDependents(
  reconciler: Class,
  declared: readonly DeclaredDependent[],
  roles: readonly RoleDeclaration[],
  report: (problem: string) => void,
): DependentOutline[] {
  const dependents: DependentOutline[] = [];
  for (const [index, { decorator, subject, options: given }] of declared.entries()) {
    const identity = decorator === 'Watch' ? identifyWatch(subject, roles) : identifyDependent(subject, roles);
    if (typeof identity === 'string') {
      report(`@${decorator} at position ${index + 1} was given ${nameOf(subject)}${identity}`);
      continue;
    }
    const { name = identity.name, ...options } = given;
    const label = labelOf(identity);
    const twin = dependents.find(
      (other) => typeof name === 'string' && normalizedKey(other.name) === normalizedKey(name),
    );
    if (!isKeyName(name)) report(`${nameOf(name)} cannot name the dependent ${label}. ${KEY_NAME_RULE}`);
    else if (twin) {
      const free = normalizedKey(kebabCase(label)) === normalizedKey(name) ? `${name}-2` : kebabCase(label);
      report(
        `two dependents are named "${name}" (${labelOf(twin)} and ${label}). ` +
          `Give one a name: @${decorator}(${label}, { name: '${free}' }).`,
      );
    } else {
      const source = `@${decorator}(${label}) on ${nameOf(reconciler)}`;
      dependents.push({ ...identity, name, code: [{ source, options }] });
    }
  }
  return dependents;
}

type Identity = Omit<DependentOutline, 'code'>;

function labelOf(dependent: Identity): string {
  return dependent.resource?.kind ?? nameOf(dependent.class);
}

function identifyWatch(subject: unknown, roles: readonly RoleDeclaration[]): Identity | string {
  const role = roles.find(({ base }) => !base);
  if (role && isResourceType(subject)) return { name: subject.plural, role, class: undefined, resource: subject };
  return `, not a kind. ${typeof subject === 'function' ? 'For a class, use @Dependent.' : kindAdvice(subject)}`;
}

function identifyDependent(subject: unknown, roles: readonly RoleDeclaration[]): Identity | string {
  if (isResourceType(subject)) return `, the kind ${subject.kind}. Give it a dependent's class, or use @Watch.`;
  if (typeof subject !== 'function') return `, not a class. Declare the class above the reconciler. ${IMPORT_CYCLE}`;
  const role = roles.find(({ base }) => base && subject.prototype instanceof base);
  if (!role) return `, which must extend one of ${roles.flatMap(({ base }) => base?.name ?? []).join(', ')}.`;
  return { name: kebabCase(subject.name), role, class: subject as Class<AnyDependent>, resource: undefined };
}

/** The one dependent that a class or a name stands for, or what is wrong with it. */
export function findDependent(dependents: readonly DependentOutline[], subject: unknown): DependentOutline | string {
  const found = dependents.filter(({ name, class: type }) => subject === name || (type && subject === type));
  if (found.length > 1) {
    return `${nameOf(subject)} is declared more than once. Use a name: ${found.map(({ name }) => name).join(', ')}.`;
  }
  const word = typeof subject === 'string' ? subject : nameOf(subject);
  const known = dependents.map(({ name }) => name);
  return found[0] ?? `${nameOf(subject)} is not a dependent of this controller. ${choices(word, known)}`;
}

export async function recordOverride(
  controller: ControllerOutline,
  { override }: Registration,
  problems: string[],
): Promise<void> {
  const source = `the override of ${nameOf(controller.class)}`;
  const recorded = new RecordingOverrider();
  try {
    await override?.(recorded as never);
  } catch (error) {
    problems.push(`${source}: it threw: ${messageOf(error)}`);
  }
  controller.code.push(...recorded.controller.map((options) => ({ source, options: { ...options } })));
  for (const { subject, options } of recorded.dependents) {
    const dependent = findDependent(controller.dependents, subject);
    if (typeof dependent === 'string') problems.push(`${source}: ${dependent}`);
    else dependent.code.push({ source, options: { ...options } });
  }
}

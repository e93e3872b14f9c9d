import type { Namespaces, Permission } from '../api/options.js';
import type { ControllerSpec, OperatorSpec } from '../spec/specs.js';
import type { WiredController, WiredDependent } from '../spec/wired.js';
import { needsFinalizer } from '../controller/run/reconciliation.js';
import { Event, Lease, Namespace } from '../resource/built-in.js';
import { isDefined } from '../resource/define-resource.js';
import type { ResourceType } from '../resource/resource-type.js';

/** One rule of a Role or ClusterRole. It is about one resource or subresource. */
export interface PolicyRule {
  apiGroups: string[];
  resources: string[];
  resourceNames?: string[];
  verbs: string[];
}

/** The rules that an operator needs, by where they apply. */
export interface Grants {
  readonly cluster: PolicyRule[];
  /** By namespace, in order of name. */
  readonly namespaces: ReadonlyMap<string, PolicyRule[]>;
  /** For the namespace that the operator runs in: the lease, unless the configuration puts that elsewhere. */
  readonly home: PolicyRule[];
}

type Verb = Permission['verbs'][number];
const VERBS: readonly Verb[] = ['get', 'list', 'watch', 'create', 'update', 'patch', 'delete', 'bind', 'escalate'];

interface Need {
  readonly type: ResourceType;
  readonly subresource?: string | undefined;
  readonly name?: string;
  readonly verbs: readonly Verb[];
  readonly where: Namespaces | 'home';
}

/** The least that RBAC must allow for all that the runtime can send. The order does not depend on the declarations'. */
export function requiredPermissions(controllers: readonly WiredController[], spec: OperatorSpec): Grants {
  const needs = [...controllers.flatMap(needsOfController), ...needsOfLease(spec)];
  const everywhere = needs.filter(({ type, where }) => where === 'all' || type.scope === 'Cluster');
  const local = needs.map((need) => without(need, everywhere));
  const namespacesOf = ({ where, verbs }: Need) => (typeof where === 'string' || verbs.length === 0 ? [] : where);
  const rulesIn = (namespace: string) => rulesFor(local.filter((need) => namespacesOf(need).includes(namespace)));
  const namespaces = [...new Set(local.flatMap(namespacesOf))].sort();
  return {
    cluster: rulesFor(everywhere),
    namespaces: new Map(namespaces.map((namespace) => [namespace, rulesIn(namespace)])),
    home: rulesFor(local.filter(({ where }) => where === 'home')),
  };
}

/** Whether its objects get a controller reference, which sets blockOwnerDeletion. */
export function blocksOwnerDeletion({ spec: controller, dependents }: WiredController): boolean {
  return dependents.some(
    ({ spec, resource }) =>
      (spec.role === 'single' || spec.role === 'bulk') &&
      !spec.keepOnDeletion &&
      (controller.resource.scope === 'Cluster' || resource?.scope === 'Namespaced'),
  );
}

function needsOfController(controller: WiredController): Need[] {
  const { spec, dependents } = controller;
  const where = spec.namespaces;
  const needs: Need[] = [
    ...needsOfPrimary(controller),
    ...dependents.flatMap((dependent) => needsOfDependent(dependent, where)),
    ...spec.permissions.map(({ resource: type, subresource, verbs }) => ({ type, subresource, verbs, where })),
    { type: Event, verbs: ['create', 'patch'], where: spec.resource.scope === 'Cluster' ? ['default'] : where },
  ];
  if (spec.namespaceSelector) needs.push({ type: Namespace, verbs: ['list', 'watch'], where: 'all' });
  return needs;
}

function needsOfPrimary(controller: WiredController): Need[] {
  const { spec, reconciler, dependents } = controller;
  const { resource: type, namespaces: where } = spec;
  const writesStatus = type.hasStatus && (isDefined(type) || 'reconcile' in reconciler || 'onError' in reconciler);
  const writesMetadata =
    needsFinalizer(controller) ||
    spec.formerFinalizers.length > 0 ||
    dependents.some((each) => marksPrimary(each, spec));
  // A write reads the primary again after a conflict, and a shared dependent reads its owners before each write.
  const rereads = writesStatus || writesMetadata || dependents.some((each) => each.spec.role === 'shared');
  const needs: Need[] = [{ type, verbs: ['list', 'watch'], where }];
  if (rereads) needs.push({ type, verbs: ['get'], where });
  if (writesMetadata) needs.push({ type, verbs: ['patch'], where });
  if (writesStatus) needs.push({ type, subresource: 'status', verbs: ['patch'], where });
  // Nothing is sent there: the admission plugin OwnerReferencesPermissionEnforcement asks for it.
  if (blocksOwnerDeletion(controller)) needs.push({ type, subresource: 'finalizers', verbs: ['update'], where });
  return needs;
}

/** Whether it records ids on the primary, or adds the finalizer for objects that no owner reference can reach. */
function marksPrimary({ spec, instance, resource }: WiredDependent, controller: ControllerSpec): boolean {
  if (!resource) return instance !== undefined && 'idOf' in instance;
  if (spec.role === 'read-only' || spec.role === 'watch' || spec.keepOnDeletion) return false;
  if (controller.resource.scope === 'Cluster') return false;
  if (resource.scope === 'Cluster') return true;
  // `desired` may name any namespace in which the dependent is watched.
  const primaries = controller.namespaces;
  const own = spec.namespaces ?? primaries;
  return own === 'all' || primaries === 'all' || new Set([...own, ...primaries]).size > 1;
}

function needsOfDependent({ spec, resource: type }: WiredDependent, inherited: Namespaces): Need[] {
  if (!type) return [];
  const where = spec.namespaces ?? inherited;
  if (spec.role === 'read-only' || spec.role === 'watch') return [{ type, verbs: ['list', 'watch'], where }];
  // An apply is a patch, and is also checked as a create when the object is new.
  const verbs: Verb[] = ['get', 'list', 'watch', 'create', 'patch'];
  if (!spec.keepOnDeletion || spec.recreate) verbs.push('delete');
  return [{ type, verbs, where }];
}

function needsOfLease({ leaderElection: { enabled, name, namespace } }: OperatorSpec): Need[] {
  if (!enabled) return [];
  const where = namespace === undefined ? 'home' : [namespace];
  // RBAC cannot limit a create to one name.
  return [
    { type: Lease, verbs: ['create'], where },
    { type: Lease, name, verbs: ['get', 'update'], where },
  ];
}

const resourceOf = ({ type, subresource }: Need) => (subresource ? `${type.plural}/${subresource}` : type.plural);
const subjectOf = (need: Need) => `${need.type.group} ${resourceOf(need)}`;

function without(need: Need, wider: readonly Need[]): Need {
  const granted = wider.filter((other) => subjectOf(other) === subjectOf(need)).flatMap(({ verbs }) => verbs);
  return { ...need, verbs: need.verbs.filter((verb) => !granted.includes(verb)) };
}

function rulesFor(needs: readonly Need[]): PolicyRule[] {
  const rules = new Map<string, PolicyRule>();
  for (const need of needs.filter(({ verbs }) => verbs.length > 0)) {
    const key = `${subjectOf(need)} ${need.name ?? ''}`;
    const wanted = [...(rules.get(key)?.verbs ?? []), ...need.verbs];
    rules.set(key, {
      apiGroups: [need.type.group],
      resources: [resourceOf(need)],
      ...(need.name !== undefined && { resourceNames: [need.name] }),
      verbs: VERBS.filter((verb) => wanted.includes(verb)),
    });
  }
  return [...rules.keys()].sort().flatMap((key) => rules.get(key) ?? []);
}

import type { Namespaces, Permission } from '../api/options.js';
import type { ControllerSpec, OperatorSpec } from '../spec/specs.js';
import type { WiredController, WiredDependent } from '../spec/wired.js';
import { needsFinalizer } from '../controller/run/reconciliation.js';
import { Event, Lease, Namespace, Secret } from '../resource/built-in.js';
import { isDefined } from '../resource/define-resource.js';
import type { ResourceType } from '../resource/resource-type.js';
import { bundleHolders, webhooksOf } from '../spec/webhooks.js';
import { roleOf } from '../dependents/roles.js';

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
  /** For the namespace that the operator runs in: the lease and the webhooks' Secret, unless they are put elsewhere. */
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
  const needs = [
    ...controllers.flatMap(needsOfController),
    ...needsOfLease(spec),
    ...needsOfWebhooks(controllers, spec),
  ];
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
  return dependents.some((each) => roleOf(each.spec).permissions(each, controller).blocksOwnerDeletion);
}

function needsOfController(controller: WiredController): Need[] {
  const { spec, dependents } = controller;
  const where = spec.namespaces;
  const needs: Need[] = [
    ...needsOfPrimary(controller),
    ...dependents.flatMap((dependent) => needsOfDependent(dependent, spec)),
    ...spec.permissions.map(({ resource: type, subresource, verbs }) => ({ type, subresource, verbs, where })),
    { type: Event, verbs: ['create', 'patch'], where: spec.resource.scope === 'Cluster' ? ['default'] : where },
  ];
  if (spec.namespaceSelector) needs.push({ type: Namespace, verbs: ['list', 'watch'], where: 'all' });
  return needs;
}

function needsOfPrimary(controller: WiredController): Need[] {
  const { spec, reconciler } = controller;
  const { resource: type, namespaces: where } = spec;
  const writesStatus = type.hasStatus && (isDefined(type) || 'reconcile' in reconciler || 'onError' in reconciler);
  const writesMetadata = needsFinalizer(controller) || spec.formerFinalizers.length > 0;
  const needs: Need[] = [{ type, verbs: ['list', 'watch'], where }];
  // A write reads the primary again after a conflict.
  if (writesStatus || writesMetadata) needs.push({ type, verbs: ['get'], where });
  if (writesMetadata) needs.push({ type, verbs: ['patch'], where });
  if (writesStatus) needs.push({ type, subresource: 'status', verbs: ['patch'], where });
  // Nothing is sent there: the admission plugin OwnerReferencesPermissionEnforcement asks for it.
  if (blocksOwnerDeletion(controller)) needs.push({ type, subresource: 'finalizers', verbs: ['update'], where });
  return needs;
}

function needsOfDependent(dependent: WiredDependent, controller: ControllerSpec): Need[] {
  const { onKinds, onOtherKinds = [], onPrimary } = roleOf(dependent.spec).permissions(dependent, controller);
  const where = dependent.spec.namespaces ?? controller.namespaces;
  const needs = dependent.kinds.map((type) => ({ type, verbs: onKinds, where }));
  const others = onOtherKinds.map((need) => ({ ...need, where }));
  return [...needs, ...others, { type: controller.resource, verbs: onPrimary, where: controller.namespaces }];
}

function needsOfLease({ leaderElection: { enabled, name, namespace }, sharding }: OperatorSpec): Need[] {
  if (!enabled) return [];
  const where = namespace === undefined ? 'home' : [namespace];
  // RBAC cannot limit a create to one name.
  return [
    { type: Lease, verbs: ['create'], where },
    { type: Lease, name, verbs: sharding.enabled ? ['get', 'watch', 'update'] : ['get', 'update'], where },
  ];
}

function needsOfWebhooks(controllers: readonly WiredController[], spec: OperatorSpec): Need[] {
  const webhooks = webhooksOf(spec, controllers);
  if (!webhooks) return [];
  const needs: Need[] = webhooks.admissions.flatMap(({ permissions, namespaces: where }) =>
    permissions.map(({ resource: type, subresource, verbs }) => ({ type, subresource, verbs, where })),
  );
  const { name, namespace, certificateDirectory } = spec.webhooks;
  if (certificateDirectory) return needs;
  const where = namespace === undefined ? 'home' : [namespace];
  const verbs = ['get', 'list', 'watch', 'patch'] as const;
  return [
    ...needs,
    { type: Secret, verbs: ['create'], where },
    { type: Secret, name, verbs, where },
    ...bundleHolders(webhooks, name).map((holder): Need => ({ ...holder, verbs, where: 'all' })),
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

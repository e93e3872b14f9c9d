import type { ResourceType } from '../../../core/src/index.js';
import {
  type Assembly,
  type ConfigurationEntry,
  isDefined,
  olderVersionsOf,
  qualifiedName,
  type Webhooks,
  webhooksOf,
  type WiredDependent,
} from '../../../core/src/internal.js';

export interface DependentDescription {
  readonly name: string;
  readonly role: string;
  readonly class: string | undefined;
  /** Absent outside Kubernetes, and for a controller that is switched off, whose dependents are not built. */
  readonly resource: string | undefined;
  /** A bundle has these in place of a resource. */
  readonly kinds?: readonly string[];
  readonly dependsOn: readonly string[];
  /** Which of existsWhen, readyWhen and deletedWhen it has. */
  readonly conditions: readonly string[];
  /** The dependents whose content restarts its Pods. This and the next two are absent unless set. */
  readonly restartOn?: readonly string[];
  readonly once?: true;
  readonly required?: true;
}

export interface OlderVersionDescription {
  readonly name: string;
  readonly served: boolean;
  readonly deprecated: boolean;
}

export interface ControllerDescription {
  readonly name: string;
  readonly class: string;
  readonly resource: string;
  /** Absent for a kind with one version. The current one is stored and reconciled. */
  readonly versions?: { readonly current: string; readonly older: readonly OlderVersionDescription[] } | undefined;
  readonly enabled: boolean;
  /** In the order in which they run. */
  readonly dependents: readonly DependentDescription[];
}

export interface WebhookDescription {
  readonly type: 'mutate' | 'validate' | 'convert';
  readonly resource: string;
  /** A conversion has none of these. */
  readonly name?: string;
  readonly class?: string;
  readonly operations?: readonly string[];
  readonly failurePolicy?: string;
}

/** What `tender describe -o json` prints. */
export interface Description {
  readonly name: string;
  readonly profile: string | undefined;
  readonly controllers: readonly ControllerDescription[];
  /** Absent if it has none. */
  readonly webhooks?: readonly WebhookDescription[] | undefined;
  readonly configuration: readonly ConfigurationEntry[];
}

export function descriptionOf({ spec, wiring, configuration }: Assembly): Description {
  const wired = wiring.controllers.flatMap(({ dependents }) => dependents);
  const controllers = spec.controllers.map((controller) => ({
    name: controller.name,
    class: controller.class.name,
    resource: qualifiedName(controller.resource),
    versions: describeVersions(controller.resource),
    enabled: controller.enabled,
    dependents: controller.dependents.map((dependent) =>
      describeDependent(
        wired.find((each) => each.spec === dependent) ?? { spec: dependent, resource: dependent.resource, kinds: [] },
      ),
    ),
  }));
  const webhooks = webhooksOf(spec, wiring.controllers);
  const entries = configuration.entries.filter(({ path }) => webhooks ?? !path.startsWith('webhooks.'));
  return {
    name: spec.name,
    profile: spec.profile,
    controllers,
    ...(webhooks && { webhooks: describeWebhooks(webhooks) }),
    configuration: entries,
  };
}

function describeVersions(type: ResourceType): ControllerDescription['versions'] {
  const older = (isDefined(type) ? olderVersionsOf(type) : []).map(
    ({ type: { version }, served = true, deprecated }) => {
      return { name: version, served, deprecated: Boolean(deprecated) };
    },
  );
  return older.length > 0 ? { current: type.version, older } : undefined;
}

function describeDependent({
  spec,
  resource,
  kinds,
}: Pick<WiredDependent, 'spec' | 'resource' | 'kinds'>): DependentDescription {
  return {
    name: spec.name,
    role: spec.role,
    class: spec.class?.name,
    resource: resource && qualifiedName(resource),
    ...(!resource && kinds.length > 0 && { kinds: kinds.map(qualifiedName) }),
    dependsOn: spec.dependsOn,
    conditions: (['existsWhen', 'readyWhen', 'deletedWhen'] as const).filter((condition) => spec[condition]),
    ...(spec.restartOn.length > 0 && { restartOn: spec.restartOn }),
    ...(spec.once && { once: true }),
    ...(spec.required && { required: true }),
  };
}

function describeWebhooks({ admissions, converted }: Webhooks): WebhookDescription[] {
  return [
    ...admissions.flatMap(({ name, class: type, resource, phases, operations, failurePolicy }) =>
      phases.map((phase) => ({
        type: phase,
        resource: qualifiedName(resource),
        name,
        class: type.name,
        operations: operations.filter((operation) => phase === 'validate' || operation !== 'delete'),
        failurePolicy,
      })),
    ),
    ...converted.map((type) => ({ type: 'convert' as const, resource: qualifiedName(type) })),
  ];
}

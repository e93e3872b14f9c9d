import type { AnyDependent } from '../api/context.js';
import type {
  ControllerOptions,
  DeletionOptions,
  Namespaces,
  OnceOptions,
  OwnedOptions,
  Permission,
  ReadOptions,
  WorkflowOptions,
  WriteOptions,
} from '../api/options.js';
import type { SettingsInstances } from '../inject/services.js';
import type { FieldRequirement } from '../resource/field-selector.js';
import type { Requirement } from '../resource/label-selector.js';
import type { KubernetesObject } from '../resource/object.js';
import type { ResourceType } from '../resource/resource-type.js';
import type { Backoff } from '../support/backoff.js';
import type { Class } from '../support/types.js';
import type { LogLevel } from '../telemetry/logger.js';
import type { AdmissionSpec } from './admissions.js';
import type { WebhookServerSpec } from './webhook-options.js';

// The effective configuration: checked, frozen, with every default filled in. Times are milliseconds.

/** The options that are code, which only decorators and the overrider can set. */
export type DependentCode = Pick<WorkflowOptions<KubernetesObject, unknown>, 'readyWhen' | 'existsWhen'> &
  DeletionOptions<KubernetesObject, unknown> &
  OnceOptions<KubernetesObject> &
  Pick<WriteOptions<KubernetesObject, KubernetesObject>, 'matcher' | 'keep'> &
  Pick<OwnedOptions<KubernetesObject>, 'toPrimaries'> &
  Pick<ReadOptions<KubernetesObject, KubernetesObject>, 'toSecondaries' | 'filter' | 'cache'>;

export interface DependentSpec extends DependentCode {
  readonly name: string;
  /** The name of its role. `roleOf` gives the descriptor. */
  readonly role: string;
  /** Absent for a watch. */
  readonly class: Class<AnyDependent> | undefined;
  /** Only for a watch: a dependent's kind is a field of its instance. */
  readonly resource: ResourceType | undefined;
  /** Names of earlier dependents. */
  readonly dependsOn: readonly string[];
  /** Names of earlier dependents. */
  readonly restartOn: readonly string[];
  readonly optional: boolean;
  readonly required: boolean;
  /** Absent when inherited from the controller. */
  readonly namespaces: Namespaces | undefined;
  readonly labelSelector: readonly Requirement[];
  readonly fieldSelector: readonly FieldRequirement[];
  /** Its controller's. */
  readonly commonLabels: ControllerOptions['commonLabels'];
  readonly adopt: boolean;
  readonly createOnly: boolean;
  readonly recreate: boolean;
  /** Whether `recreate` leaves what the object owns to its replacement. */
  readonly keepChildren: boolean;
  readonly keepOnDeletion: boolean;
  /** 0 is never. */
  readonly poll: number;
  readonly pollConcurrency: number;
  readonly settings: SettingsInstances;
}

export interface ControllerSpec extends Pick<ControllerOptions, 'filter' | 'pausedWhen'> {
  readonly name: string;
  readonly class: Class;
  readonly resource: ResourceType;
  readonly permissions: readonly Permission[];
  readonly enabled: boolean;
  readonly finalizer: string;
  readonly formerFinalizers: readonly string[];
  readonly generationAware: boolean;
  readonly conditions: boolean;
  readonly namespaces: Namespaces;
  /** When present, it decides the namespaces, and `namespaces` is 'all'. */
  readonly namespaceSelector: readonly Requirement[] | undefined;
  readonly labelSelector: readonly Requirement[];
  readonly fieldSelector: readonly FieldRequirement[];
  /** `maxAttempts` is Infinity when there is no limit. */
  readonly retry: Backoff & { readonly maxAttempts: number };
  readonly rateLimit: { readonly limit: number; readonly period: number } | undefined;
  /** 0 is never. */
  readonly resync: number;
  readonly concurrency: number;
  /** 0 is never. */
  readonly timeout: number;
  readonly parallel: boolean;
  readonly orderedCleanup: boolean;
  readonly sharded: boolean;
  readonly settings: SettingsInstances;
  /** In declared order. */
  readonly dependents: readonly DependentSpec[];
}

export interface OperatorSpec {
  /** A DNS label. It is the field manager, and the value of our label on what we write. */
  readonly name: string;
  readonly profile: string | undefined;
  /** `auto` is readable text on a terminal, and JSON elsewhere. */
  readonly log: { readonly level: LogLevel | 'silent'; readonly format: 'json' | 'text' | 'auto' };
  /** With no host: every address in a cluster, and loopback outside one. Port 0 takes a free one. */
  readonly http: { readonly enabled: boolean; readonly port: number; readonly host: string | undefined };
  readonly leaderElection: {
    readonly enabled: boolean;
    /** With none: the Pod's or the kube context's namespace. */
    readonly namespace: string | undefined;
    readonly name: string;
    readonly leaseDuration: number;
    readonly renewDeadline: number;
    readonly retryPeriod: number;
  };
  /** It implies `leaderElection.enabled`. */
  readonly sharding: { readonly enabled: boolean };
  readonly webhooks: WebhookServerSpec;
  readonly shutdownTimeout: number;
  readonly client: {
    readonly kubeconfig: string | undefined;
    readonly context: string | undefined;
    readonly requestTimeout: number;
    /** With none, only the server's own fairness limits the rate. */
    readonly requestsPerSecond: number | undefined;
  };
  /** The settings that the user's services take. */
  readonly settings: SettingsInstances;
  /** Switched-off ones included. */
  readonly controllers: readonly ControllerSpec[];
  /** Switched-off ones included. */
  readonly admissions: readonly AdmissionSpec[];
  /** The values of settings that are marked secret, for the redactor. */
  readonly secrets: readonly string[];
}

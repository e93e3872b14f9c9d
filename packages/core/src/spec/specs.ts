import type { AnyDependent } from '../api/context.js';
import type { Permission } from '../api/options.js';
import type { Fields, ValuesOf } from '../config/fields.js';
import type { SettingsInstances } from '../inject/services.js';
import type { ResourceType } from '../resource/resource-type.js';
import type { Class } from '../support/types.js';
import type { AdmissionSpec } from './admissions.js';
import type { CONTROLLER_OPTIONS, DEPENDENT_OPTIONS, OPERATOR_OPTIONS } from './options.js';
import type { WebhookServerSpec } from './webhook-options.js';

// The effective configuration: checked, frozen, with every default filled in. Times are milliseconds.

/** The values of a table in options.ts, less those that spec-builder.ts works out further. */
type Given<Options extends Fields, Derived extends keyof Options> = Omit<ValuesOf<Options>, Derived>;

export interface DependentSpec extends Given<typeof DEPENDENT_OPTIONS, 'dependsOn' | 'restartOn' | 'recreate'> {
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
  /** Its controller's. */
  readonly commonLabels: ControllerSpec['commonLabels'];
  readonly recreate: boolean;
  /** Whether `recreate` leaves what the object owns to its replacement. */
  readonly keepChildren: boolean;
  readonly settings: SettingsInstances;
}

export interface ControllerSpec extends Given<typeof CONTROLLER_OPTIONS, 'finalizer' | 'rateLimit'> {
  readonly name: string;
  readonly class: Class;
  readonly resource: ResourceType;
  readonly permissions: readonly Permission[];
  readonly finalizer: string;
  readonly rateLimit: { readonly limit: number; readonly period: number } | undefined;
  readonly settings: SettingsInstances;
  /** In declared order. */
  readonly dependents: readonly DependentSpec[];
}

type OperatorValues = ValuesOf<typeof OPERATOR_OPTIONS>;

export interface OperatorSpec extends Omit<OperatorValues, 'client'> {
  /** A DNS label. It is the field manager, and the value of our label on what we write. */
  readonly name: string;
  readonly profile: string | undefined;
  readonly leaderElection: OperatorValues['leaderElection'] & { readonly name: string };
  readonly client: Omit<OperatorValues['client'], 'requestsPerSecond'> & {
    readonly requestsPerSecond?: number | undefined;
  };
  readonly webhooks: WebhookServerSpec;
  /** The settings that the user's services take. */
  readonly settings: SettingsInstances;
  /** Switched-off ones included. */
  readonly controllers: readonly ControllerSpec[];
  /** Switched-off ones included. */
  readonly admissions: readonly AdmissionSpec[];
  /** The values of settings that are marked secret, for the redactor. */
  readonly secrets: readonly string[];
}

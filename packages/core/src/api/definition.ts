import type { DependencyContainer } from 'tsyringe';
import type { Logger as WinstonLogger, transport } from 'winston';
import type { KubeConfigLike } from '../transport/auth/kubeconfig.js';
import type { ControllerOptions } from './options.js';
import type { Duration } from '../support/duration.js';
import type { Class } from '../support/types.js';
import type { LogLevel } from '../telemetry/logger.js';

/** What a constructor asks the container for: a class, abstract or not, or a name used with `@inject`. */
export type InjectionToken<T = unknown> = (abstract new (...args: never[]) => T) | string | symbol;

/** Gives the operator's one instance of a service. */
export type Resolve = <T>(token: InjectionToken<T>) => T;

/** How the container gets the value for a token. */
export type Provider<T = unknown> =
  | { readonly useValue: T }
  | { readonly useClass: Class<T> }
  | {
      /** Called once, when the value is first needed. */
      readonly useFactory: (resolve: Resolve) => T;
      /** What the factory resolves. Settings and `KubeConfig` are prepared ahead, so they must be listed. */
      readonly inject?: readonly InjectionToken[];
    };

/** The top level of operator.yaml, in code. Files and variables win over it. */
export interface OperatorConfig {
  readonly log?: {
    /** `info` unless given. */
    readonly level?: LogLevel | 'silent';
    /** `auto` unless given: text on a terminal, and JSON elsewhere. */
    readonly format?: 'json' | 'text' | 'auto';
  };
  /** Serves /healthz, /readyz and /metrics, on port 8080 unless given. */
  readonly http?: { readonly enabled?: boolean; readonly port?: number; readonly host?: string };
  /** Lets one replica work while the others stand by. Off unless enabled. */
  readonly leaderElection?: {
    readonly enabled?: boolean;
    readonly namespace?: string;
    readonly name?: string;
    readonly leaseDuration?: Duration;
    readonly renewDeadline?: Duration;
    readonly retryPeriod?: Duration;
  };
  /** Lets the replicas divide the primaries, with the Lease and the timings of `leaderElection`. Off unless enabled. */
  readonly sharding?: { readonly enabled?: boolean };
  /** How webhooks are served, if the operator has any. */
  readonly webhooks?: {
    /** 9443 unless given. */
    readonly port?: number;
    readonly host?: string;
    /** Names the Service, the Secret and the configurations. `<operator>-webhooks` unless given. */
    readonly name?: string;
    readonly namespace?: string;
    /** A folder with tls.crt and tls.key, in place of self-made certificates. */
    readonly certificateDirectory?: string;
    readonly certificateLifetime?: Duration;
    readonly shutdownDelay?: Duration;
  };
  /** How long running reconciliations get to finish. 30 seconds unless given. */
  readonly shutdownTimeout?: Duration;
  /** How the API server is reached. */
  readonly client?: {
    readonly kubeconfig?: string;
    readonly context?: string;
    readonly requestTimeout?: Duration;
    readonly requestsPerSecond?: number;
  };
  /** For every controller that has no value of its own, from its decorator or from any other layer. */
  readonly defaults?: ControllerOptions;
  /** Values for the settings that your services take. */
  readonly settings?: Readonly<Record<string, unknown>>;
}

export interface Registration {
  readonly reconciler: Class;
  /** Takes the `Overrider` of that reconciler. */
  readonly override?: ((config: never) => unknown) | undefined;
}

export interface ProviderEntry {
  readonly token: InjectionToken;
  readonly provider: Provider;
  /** When given, the entry applies only in this profile. */
  readonly profile?: string | undefined;
}

/** The user's own objects of the libraries that the operator builds on. Unlike configuration, they are given in code only. */
export interface LibraryObjects {
  /** The parent of the operator's own container. Without one, no tsyringe registration is seen, not even a global one. */
  readonly container?: DependencyContainer | undefined;
  /** The server and the credentials, in place of `KUBECONFIG` or the Pod's service account. `client.kubeconfig` wins over it. */
  readonly kubeConfig?: KubeConfigLike | undefined;
  /** Where log lines go in place of standard output, with secrets removed: a winston logger, or a list of transports. */
  readonly winston?: WinstonLogger | readonly transport[] | undefined;
}

/** All that the user's code says about an operator. */
export interface OperatorDefinition extends LibraryObjects {
  readonly name: string;
  readonly config?: OperatorConfig | undefined;
  /** A class that is listed twice is one controller, with both overrides. */
  readonly registrations: readonly Registration[];
  /** Later entries win. */
  readonly providers: readonly ProviderEntry[];
}

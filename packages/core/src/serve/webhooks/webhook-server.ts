import { once } from 'node:events';
import type { Admission } from '../../api/admission.js';
import type { Resolve } from '../../api/definition.js';
import { ServerClient, type ServerClientOptions } from '../../client/server-client.js';
import type { Cluster } from '../../cluster/cluster.js';
import { CustomResourceDefinition } from '../../resource/built-in.js';
import type { KubernetesObject } from '../../resource/object.js';
import { qualifiedName } from '../../resource/resource-type.js';
import { missingConversion } from '../../resource/versions/missing-conversion.js';
import type { OperatorSpec } from '../../spec/specs.js';
import { admissionPath, bundleHolders, CONVERSION_PATH, type Webhooks } from '../../spec/webhooks.js';
import { pause, systemClock } from '../../support/clock.js';
import type { Component } from '../../support/component.js';
import { StartupError } from '../../support/errors.js';
import type { Redactor } from '../../support/redactor.js';
import type { Logger } from '../../telemetry/logger.js';
import type { Metrics } from '../../telemetry/metrics.js';
import type { Connection } from '../../transport/connect.js';
import { AdmissionEndpoint } from './admission-endpoint.js';
import type { CertificateSource, KeyPair } from './certificate-source.js';
import { ConversionEndpoint } from './conversion-endpoint.js';
import { FileCertificates } from './file-certificates.js';
import { HttpsServer } from './https-server.js';
import { ManagedCertificates } from './managed-certificates.js';
import type { Endpoint } from './review.js';

/** The time for a Pod's endpoint to be withdrawn everywhere. */
const SHUTDOWN_DELAY_IN_POD = 5000;
/** What calls in progress get once the server closes. With the delay, it fits the time that a generated Pod has. */
const CLOSING_GRACE = 4000;

/** For the tools that tell a local API server of the webhooks, which they can do only once the port is known. */
export interface WebhookHooks {
  readonly onWebhooksListening?: (port: number) => Promise<void>;
  /** The caches are filled after this. */
  readonly onWebhooksServing?: () => Promise<void>;
  readonly onWebhooksClosed?: () => Promise<void>;
}

export interface WebhookServices {
  readonly spec: OperatorSpec;
  readonly wiring: { readonly resolve: Resolve };
  readonly cluster: Cluster;
  readonly log: Logger;
  readonly metrics: Metrics;
  readonly redactor: Redactor;
}

/** An operator's webhooks with their certificate. Every replica serves them, from before its caches fill to its end. */
export class WebhookServer implements Component {
  readonly #server: HttpsServer;
  readonly #certificates: CertificateSource;
  readonly #abandoned = new AbortController();
  #stoppingSince: number | undefined;

  constructor(
    private readonly webhooks: Webhooks,
    private readonly services: WebhookServices,
    private readonly connection: Connection,
    private readonly hooks: WebhookHooks,
  ) {
    const { spec, wiring, cluster, log, metrics, redactor } = services;
    const series = metrics.addWebhookSeries();
    const plain: ServerClientOptions = { transport: () => connection.transport, fieldManager: spec.name };
    const shared = { clientOptions: { ...plain, observer: cluster.caches }, injected: cluster.client, log, redactor };

    const endpoints = new Map<string, Endpoint>();
    if (webhooks.converted.length > 0) endpoints.set(CONVERSION_PATH, new ConversionEndpoint(webhooks.converted, log));
    for (const admission of webhooks.admissions) {
      const handler = wiring.resolve(admission.class) as Admission<KubernetesObject>;
      for (const phase of admission.phases) {
        const webhook = admissionPath(phase, admission);
        const onFailure = () => series.failures.inc({ webhook });
        endpoints.set(webhook, new AdmissionEndpoint(phase, admission, handler, { ...shared, onFailure }));
      }
    }
    const problems = () => (this.#server.isDraining ? ['The operator is shutting down.'] : this.problems());
    this.#server = new HttpsServer(endpoints, problems, series, log);

    const { name, namespace = connection.namespace ?? 'default', certificateDirectory } = spec.webhooks;
    const use = (pair: KeyPair) => this.#server.use(pair);
    this.#certificates = certificateDirectory
      ? new FileCertificates(certificateDirectory, use, log)
      : new ManagedCertificates({
          client: new ServerClient(plain),
          operator: spec.name,
          service: { name, namespace },
          holders: bundleHolders(webhooks, name),
          lifetime: spec.webhooks.certificateLifetime,
          use,
          log,
        });
  }

  get port(): number | undefined {
    return this.#server.port;
  }

  /** Whether a Service should send it new connections. */
  get isReady(): boolean {
    return this.port !== undefined && !this.#server.isDraining && this.problems().length === 0;
  }

  async start(stopping: AbortSignal): Promise<void> {
    const { host = this.connection.inPod ? undefined : '127.0.0.1', port } = this.services.spec.webhooks;
    const stopped = once(stopping, 'abort').then(() => {
      this.#stoppingSince = systemClock.now();
      this.#server.isDraining = true;
    });
    await this.#server.listen(host, port);
    await this.hooks.onWebhooksListening?.(this.port ?? port);
    await Promise.race([this.#certificates.start(), stopped]);
    await this.#checkCrds(stopping);
    if (!stopping.aborted && this.problems().length === 0)
      await Promise.race([this.hooks.onWebhooksServing?.(), stopped]);
  }

  problems(): string[] {
    const { problem } = this.#certificates;
    return problem ? [this.services.redactor.redact(problem)] : [];
  }

  abandon(): void {
    this.#abandoned.abort();
    void this.#certificates.stop();
    void this.#server.close(0);
    this.#server.dropConnections();
  }

  async stop(): Promise<void> {
    const { shutdownDelay = this.connection.inPod ? SHUTDOWN_DELAY_IN_POD : 0 } = this.services.spec.webhooks;
    if (this.#stoppingSince !== undefined && this.problems().length === 0)
      await pause(Math.max(0, this.#stoppingSince + shutdownDelay - systemClock.now()), this.#abandoned.signal);
    await Promise.all([this.#server.close(CLOSING_GRACE), this.#certificates.stop()]);
    await this.hooks.onWebhooksClosed?.();
  }

  async #checkCrds(signal: AbortSignal): Promise<void> {
    const { spec, cluster } = this.services;
    // The role then has no right to read a CRD.
    if (spec.webhooks.certificateDirectory) return;
    for (const type of this.webhooks.converted) {
      const key = { name: qualifiedName(type) };
      // The certificates need the same read, and report its failure.
      const crd = await cluster.client.get(CustomResourceDefinition, key, { signal }).catch(() => undefined);
      const danger = crd && missingConversion(type, crd);
      if (danger) throw new StartupError(danger);
    }
  }
}

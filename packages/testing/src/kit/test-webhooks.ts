import { join } from 'node:path';
import type { DefinedResource } from '../../../core/src/index.js';
import {
  type Assembly,
  qualifiedName,
  type Runtime,
  type WebhookHooks,
  webhooksOf,
} from '../../../core/src/internal.js';
import { TEST_LABEL } from './cluster.js';
import { LoopbackWebhooks, type Webhook } from './loopback-webhooks.js';
import type { OperatorTest } from './operator-test.js';
import { ReplicaPort } from './replica-port.js';

/** One test's webhooks, on a control plane that other tests use at the same time. */
export class TestWebhooks {
  readonly #releases: (() => Promise<void>)[] = [];
  readonly #replicas: Runtime[] = [];
  #service: ReplicaPort | undefined;
  #installed: LoopbackWebhooks | undefined;

  constructor(
    private readonly test: OperatorTest,
    private readonly options: { readonly isolate?: boolean; readonly controlPlane?: unknown },
  ) {}

  /** A CRD has one conversion webhook for the whole cluster, so the tests of such a kind take turns. */
  async installCrds(assembly: Assembly, types: readonly DefinedResource[]): Promise<boolean> {
    const loopback = await this.#loopback(assembly);
    for (const name of loopback.webhooks?.converted.map(qualifiedName).sort() ?? []) {
      const { default: lockfile } = await import('proper-lockfile');
      const retries = { retries: 6000, factor: 1, minTimeout: 100 };
      const options = {
        realpath: false,
        stale: 30_000,
        retries,
        onCompromised: (error: Error) => this.test.interruption.abort(error),
      };
      this.#releases.push(await lockfile.lock(join(this.test.controlPlane.directory, name), options));
    }
    return loopback.installCrds(types);
  }

  /** For one life of the operator. */
  hooks(built: () => Runtime): WebhookHooks {
    const isAlone = this.options.controlPlane !== undefined && this.options.isolate === false;
    return {
      onWebhooksListening: async () => {
        this.#replicas.push(built());
        this.#installed = await this.#loopback(built().assembly);
        return this.#installed.install(isAlone ? undefined : (webhook) => this.#confine(webhook));
      },
      onWebhooksServing: async () => this.#installed?.untilCalled(),
      onWebhooksClosed: async () => this.#service?.untilDisconnected(this.#listening()).catch(() => {}),
    };
  }

  async remove(): Promise<void> {
    await this.#installed?.remove();
  }

  async release(): Promise<void> {
    await Promise.allSettled([this.#service?.close(), ...this.#releases.map((release) => release())]);
  }

  async #loopback(assembly: Assembly): Promise<LoopbackWebhooks> {
    const { spec, wiring } = assembly;
    if (webhooksOf(spec, wiring.controllers)) this.#service ??= await ReplicaPort.open(() => this.#ports());
    return new LoopbackWebhooks(
      this.test.client,
      assembly,
      spec.webhooks.namespace ?? this.test.namespace,
      this.#service?.port,
    );
  }

  /** Those of the ready replicas. If there is none, a stopping one may still need conversion to finish its work. */
  #ports(): number[] {
    const ready = this.#replicas.flatMap(({ webhooks }) => (webhooks?.isReady ? (webhooks.port ?? []) : []));
    return ready.length > 0 ? ready : this.#listening();
  }

  #listening(): number[] {
    return this.#replicas.flatMap(({ webhooks }) => webhooks?.port ?? []);
  }

  /** To the test's namespaces, or for a cluster-scoped kind to objects that are named after the test's namespace. */
  #confine(webhook: Webhook): Webhook {
    const { namespace } = this.test;
    if (webhook.rules[0]?.scope === 'Cluster') {
      const expression = `(object != null ? object : oldObject).metadata.?name.orValue('').contains('${namespace}')`;
      return { ...webhook, matchConditions: [...webhook.matchConditions, { name: 'of-this-test', expression }] };
    }
    const ofTest = { key: TEST_LABEL, operator: 'In' as const, values: [namespace] };
    return {
      ...webhook,
      namespaceSelector: { matchExpressions: [...(webhook.namespaceSelector?.matchExpressions ?? []), ofTest] },
    };
  }
}

import { randomBytes } from 'node:crypto';
import type { Client, CrdManifest, DefinedResource } from '../../../core/src/index.js';
import {
  admissionConfigurations,
  type Assembly,
  clientConfigOf,
  messageOf,
  qualifiedName,
  type Webhooks,
  type WebhookSite,
  webhooksOf,
  withConversion,
} from '../../../core/src/internal.js';
import {
  ConfigMap,
  CustomResourceDefinition,
  MutatingWebhookConfiguration,
  Service,
  ValidatingWebhookConfiguration,
} from '../../../core/src/kinds.js';
import { eventually } from '../eventually.js';
import { installCrds, LOOPBACK_LABEL } from './crds.js';

export type Webhook = ReturnType<typeof admissionConfigurations<string>>[number]['webhooks'][number];

const KINDS = [MutatingWebhookConfiguration, ValidatingWebhookConfiguration] as const;
const PROBE_LABEL = 'kube-tender/probe';
/** Stands in a CRD until the operator listens. Nothing can listen there without privileges. */
const NO_PORT = 1;
const START_TIMEOUT = 60_000;

/** Has a local API server call an operator's webhooks on loopback, through a Service that stands for localhost. */
export class LoopbackWebhooks {
  readonly webhooks: Webhooks | undefined;
  readonly site: WebhookSite<string>;

  constructor(
    private readonly client: Client,
    { spec, wiring }: Pick<Assembly, 'spec' | 'wiring'>,
    namespace: string,
    port = NO_PORT,
    /** Keeps the probe from matching the configuration of an earlier start. */
    private readonly id = randomBytes(5).toString('hex'),
  ) {
    this.webhooks = webhooksOf(spec, wiring.controllers);
    const { name } = spec.webhooks;
    this.site = {
      operator: spec.name,
      name,
      namespace,
      port,
      serviceAccount: spec.name,
      join: (...all) => all.join(''),
    };
  }

  /** What an operator in another process needs, to serve where the API server will call. */
  get variables(): Record<string, string> {
    const { name, namespace, port } = this.site;
    if (!this.webhooks) return {};
    return {
      OPERATOR_WEBHOOKS__NAME: name,
      OPERATOR_WEBHOOKS__NAMESPACE: namespace,
      OPERATOR_WEBHOOKS__HOST: '127.0.0.1',
      OPERATOR_WEBHOOKS__PORT: String(port),
    };
  }

  /** As `installCrds`, with the conversion webhook for the kinds that need it. */
  installCrds(types: readonly DefinedResource[]): Promise<boolean> {
    return installCrds(this.client, types, (crd): CrdManifest => {
      const served = withConversion(crd, this.webhooks, this.site);
      return served === crd ? crd : { ...served, metadata: { ...crd.metadata, labels: { [LOOPBACK_LABEL]: 'true' } } };
    });
  }

  /** Writes the Service and the configurations, and points the installed CRDs at the port. */
  async install(confine = (webhook: Webhook): Webhook => webhook): Promise<void> {
    const { client, webhooks } = this;
    const { name, namespace } = this.site;
    if (!webhooks) return;
    await client.apply(Service, {
      metadata: { name, namespace },
      spec: { type: 'ExternalName', externalName: 'localhost' },
    });
    for (const { type, webhooks: own } of this.#configurations())
      await client.apply(type, {
        metadata: { name },
        webhooks: [...own.map(confine).map(withoutProbes), this.#probe(type.kind)],
      });
    for (const type of webhooks.converted)
      if (await client.get(CustomResourceDefinition, { name: qualifiedName(type) })) await this.installCrds([type]);
  }

  /** The API server learns of a configuration and of its caBundle a moment after they are written. */
  async untilCalled(): Promise<void> {
    const { client } = this;
    for (const { type } of this.#configurations()) {
      const labels = { [PROBE_LABEL]: this.#probeName(type.kind) };
      const metadata = { generateName: 'probe-', namespace: this.site.namespace, labels };
      const probe = async () => {
        const outcome = await client.create(ConfigMap, { metadata }, { dryRun: true }).then(() => 'no call', messageOf);
        if (!outcome.includes('could not find the requested resource'))
          throw new Error(`The API server does not reach the webhooks: ${outcome}`);
      };
      await eventually(probe, { timeout: START_TIMEOUT });
    }
    for (const type of this.webhooks?.converted ?? []) {
      const probe = async () => {
        const crd = await client.get(CustomResourceDefinition, { name: qualifiedName(type) });
        if (!crd) return;
        if (!crd.spec.conversion?.webhook?.clientConfig?.caBundle)
          throw new Error(`${crd.metadata.name} has no caBundle.`);
        for (const { name: version } of crd.spec.versions.filter(({ served }) => served))
          await client.list(
            { ...type, version, apiVersion: `${type.group}/${version}` },
            { namespace: this.site.namespace },
          );
      };
      await eventually(probe, { timeout: START_TIMEOUT });
    }
  }

  async remove(): Promise<void> {
    await Promise.all(KINDS.map((type) => this.client.delete(type, { name: this.site.name })));
  }

  #configurations() {
    return admissionConfigurations(this.webhooks?.admissions ?? [], this.site).map(({ kind, webhooks }) => ({
      type: kind === MutatingWebhookConfiguration.kind ? KINDS[0] : KINDS[1],
      webhooks,
    })) as { type: typeof ValidatingWebhookConfiguration; webhooks: Webhook[] }[];
  }

  #probeName(kind: string): string {
    return `${kind}-${this.id}`;
  }

  /** A webhook at a path that the operator does not serve. Its 404 shows that the whole way there works. */
  #probe(kind: string) {
    return {
      name: 'probe.loopback.kube-tender',
      admissionReviewVersions: ['v1'],
      clientConfig: clientConfigOf(this.site, '/probe'),
      rules: [{ apiGroups: [''], apiVersions: ['v1'], resources: ['configmaps'], operations: ['CREATE'] }],
      namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': this.site.namespace } },
      objectSelector: { matchLabels: { [PROBE_LABEL]: this.#probeName(kind) } },
      sideEffects: 'None',
    };
  }
}

/** A class on ConfigMaps must not see the probes, or its refusal would stand in for their answer. */
function withoutProbes(webhook: Webhook): Webhook {
  const noProbe = { key: PROBE_LABEL, operator: 'DoesNotExist' as const };
  return {
    ...webhook,
    objectSelector: { matchExpressions: [...(webhook.objectSelector?.matchExpressions ?? []), noProbe] },
  };
}

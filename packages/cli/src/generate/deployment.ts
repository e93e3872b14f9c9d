import { type OperatorSpec, WEBHOOKS_READY_PATH } from '../../../core/src/internal.js';
import type { Installation } from './installation.js';
import type { Site } from './site.js';
import { WEBHOOK_PORT_NAME } from './webhooks.js';

/** What the process gets after its own shutdown timeout, to release the lease and close. */
export const EXIT_SECONDS = 10;
/** Kubernetes' defaults, spelled out: a server-side apply removes only what it named, and Recreate forbids them. */
const ROLLING_UPDATE = { type: 'RollingUpdate', rollingUpdate: { maxSurge: '25%', maxUnavailable: '25%' } };

/** Whether several replicas can run at once without two of them writing the same object. */
export const canRunSeveral = (spec: OperatorSpec): boolean =>
  spec.controllers.length === 0 || spec.leaderElection.enabled;

function variablesOf({ profile, sharding }: OperatorSpec) {
  const variables = [
    ...(profile ? [{ name: 'OPERATOR_PROFILE', value: profile }] : []),
    // Sharding implies the lease. An installer who switches sharding off must not leave several replicas without one.
    ...(sharding.enabled ? [{ name: 'OPERATOR_LEADER_ELECTION__ENABLED', value: 'true' }] : []),
  ];
  return variables.length > 0 ? variables : undefined;
}

/** They meet the `restricted` Pod Security Standard. The user is the image's, so that OpenShift can assign its own. */
export function deploymentDefaults(spec: OperatorSpec) {
  return {
    replicas: spec.sharding.enabled ? 3 : canRunSeveral(spec) ? 2 : 1,
    port: spec.http.port,
    terminationGracePeriodSeconds: Math.ceil(spec.shutdownTimeout / 1000) + EXIT_SECONDS,
    resources: { requests: { cpu: '50m', memory: '128Mi' }, limits: { memory: '512Mi' } },
    env: variablesOf(spec),
    envFrom: [{ secretRef: { name: `${spec.name}-settings`, optional: true } }],
    securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: ['ALL'] } },
    podSecurityContext: { runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } },
    volumeMounts: [{ name: 'tmp', mountPath: '/tmp' }],
    volumes: [{ name: 'tmp', emptyDir: {} }],
  };
}

type Tunable = keyof ReturnType<typeof deploymentDefaults> | 'imagePullPolicy' | 'podLabels' | 'podAnnotations';

/** What an installer may change, each as data or as a Helm expression. */
export interface DeploymentOptions extends Partial<Record<Tunable, unknown>> {
  readonly image: unknown;
  /** Kubernetes lets no upgrade change it. */
  readonly matchLabels?: unknown;
  /** More fields of the Pod's spec. */
  readonly pod?: Readonly<Record<string, unknown>>;
}

/** Where certificates come from files, the Secret that holds them. */
export function certificateVolume({ spec, webhooks }: Installation, secretName: unknown) {
  const mountPath = webhooks && spec.webhooks.certificateDirectory;
  const name = 'webhook-certificate';
  return {
    volumes: mountPath ? [{ name, secret: { secretName } }] : [],
    volumeMounts: mountPath ? [{ name, mountPath, readOnly: true }] : [],
  };
}

export function deploymentManifest(installation: Installation, site: Site, given: DeploymentOptions): object {
  const { spec, webhooks } = installation;
  const defaults = deploymentDefaults(spec);
  const certificate = certificateVolume(installation, site.webhookName);
  const options = {
    ...defaults,
    volumes: [...defaults.volumes, ...certificate.volumes],
    volumeMounts: [...defaults.volumeMounts, ...certificate.volumeMounts],
    ...given,
  };
  const { podLabels = site.labels, matchLabels = site.selector } = options;
  const probe = (path: string) => ({ httpGet: { path, port: 'http' }, timeoutSeconds: 5 });
  const httpPorts = spec.http.enabled ? [{ name: 'http', containerPort: options.port }] : [];
  const container = {
    name: 'operator',
    image: options.image,
    imagePullPolicy: options.imagePullPolicy,
    env: options.env,
    envFrom: options.envFrom,
    ...(spec.http.enabled && {
      ports: httpPorts,
      startupProbe: { ...probe('/healthz'), periodSeconds: 2, failureThreshold: 60 },
      livenessProbe: probe('/healthz'),
      readinessProbe: probe('/readyz'),
    }),
    // Caches may need conversion, and conversion needs a ready Pod. So this readiness does not wait for the caches.
    ...(webhooks && {
      ports: [...httpPorts, { name: WEBHOOK_PORT_NAME, containerPort: spec.webhooks.port }],
      readinessProbe: {
        httpGet: { path: WEBHOOKS_READY_PATH, port: WEBHOOK_PORT_NAME, scheme: 'HTTPS' },
        periodSeconds: 2,
        timeoutSeconds: 5,
      },
    }),
    resources: options.resources,
    securityContext: options.securityContext,
    volumeMounts: options.volumeMounts,
  };
  const pod = {
    serviceAccountName: site.serviceAccount,
    terminationGracePeriodSeconds: options.terminationGracePeriodSeconds,
    securityContext: options.podSecurityContext,
    containers: [container],
    volumes: options.volumes,
    ...options.pod,
  };
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name: site.name, namespace: site.namespace, labels: site.labels },
    spec: {
      replicas: options.replicas,
      strategy: canRunSeveral(spec) ? ROLLING_UPDATE : { type: 'Recreate' },
      selector: { matchLabels },
      template: { metadata: { labels: podLabels, annotations: options.podAnnotations }, spec: pod },
    },
  };
}

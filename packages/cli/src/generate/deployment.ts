import type { OperatorSpec } from '../../../core/src/internal.js';
import type { Site } from './site.js';

/** What the process gets after its own shutdown timeout, to release the lease and close. */
export const EXIT_SECONDS = 10;
/** Kubernetes' defaults, spelled out: a server-side apply removes only what it named, and Recreate forbids them. */
const ROLLING_UPDATE = { type: 'RollingUpdate', rollingUpdate: { maxSurge: '25%', maxUnavailable: '25%' } };

/** Whether several replicas can run at once without two of them writing the same object. */
export const canRunSeveral = (spec: OperatorSpec): boolean => spec.leaderElection.enabled;

/** They meet the `restricted` Pod Security Standard. The user is the image's, so that OpenShift can assign its own. */
export function deploymentDefaults(spec: OperatorSpec) {
  return {
    replicas: spec.sharding.enabled ? 3 : canRunSeveral(spec) ? 2 : 1,
    port: spec.http.port,
    terminationGracePeriodSeconds: Math.ceil(spec.shutdownTimeout / 1000) + EXIT_SECONDS,
    resources: { requests: { cpu: '50m', memory: '128Mi' }, limits: { memory: '512Mi' } },
    env: spec.profile ? [{ name: 'OPERATOR_PROFILE', value: spec.profile }] : undefined,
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

export function deploymentManifest(spec: OperatorSpec, site: Site, given: DeploymentOptions): object {
  const options = { ...deploymentDefaults(spec), ...given };
  const { podLabels = site.labels, matchLabels = site.selector } = options;
  const probe = (path: string) => ({ httpGet: { path, port: 'http' }, timeoutSeconds: 5 });
  const container = {
    name: 'operator',
    image: options.image,
    imagePullPolicy: options.imagePullPolicy,
    env: options.env,
    envFrom: options.envFrom,
    ...(spec.http.enabled && {
      ports: [{ name: 'http', containerPort: options.port }],
      startupProbe: { ...probe('/healthz'), periodSeconds: 2, failureThreshold: 60 },
      livenessProbe: probe('/healthz'),
      readinessProbe: probe('/readyz'),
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

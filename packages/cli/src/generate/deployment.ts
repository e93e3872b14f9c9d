import type { OperatorSpec } from '../../../core/src/internal.js';
import type { HelmExpression } from '../yaml-text.js';
import type { Installation } from './installation.js';

/** What the process gets after its own shutdown timeout, to release the lease and close. */
const EXIT_SECONDS = 10;
/** Kubernetes' defaults, spelled out: a server-side apply removes only what it named, and Recreate forbids them. */
const ROLLING_UPDATE = { type: 'RollingUpdate', rollingUpdate: { maxSurge: '25%', maxUnavailable: '25%' } };

/** What an installer may change. In the chart, each is a value. */
export type Tunables = Readonly<Record<string, unknown>>;

export function labelsOf({ name }: OperatorSpec): Record<string, string> {
  return { 'app.kubernetes.io/name': name, 'app.kubernetes.io/component': 'operator' };
}

export function defaultTunables({ spec, image }: Installation): Tunables {
  return {
    image,
    // Without a lease, two replicas would both write.
    ...(spec.leaderElection.enabled && { replicas: 2 }),
    resources: { requests: { cpu: '50m', memory: '128Mi' }, limits: { memory: '512Mi' } },
    envFrom: [{ secretRef: { name: `${spec.name}-settings`, optional: true } }],
  };
}

/** It meets the `restricted` Pod Security Standard. The user is the image's, so that OpenShift can assign its own. */
export function deploymentManifest(spec: OperatorSpec, namespace: string | HelmExpression, tunables: Tunables): object {
  const { image, imagePullPolicy, replicas = 1, resources, env, envFrom, ...placement } = tunables;
  const labels = labelsOf(spec);
  const probe = (path: string) => ({ httpGet: { path, port: 'http' }, timeoutSeconds: 5 });
  const container = {
    name: 'operator',
    image,
    imagePullPolicy,
    env,
    envFrom,
    ...(spec.http.enabled && {
      ports: [{ name: 'http', containerPort: spec.http.port }],
      startupProbe: { ...probe('/healthz'), periodSeconds: 2, failureThreshold: 60 },
      livenessProbe: probe('/healthz'),
      readinessProbe: probe('/readyz'),
    }),
    resources,
    securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: ['ALL'] } },
    volumeMounts: [{ name: 'tmp', mountPath: '/tmp' }],
  };
  const pod = {
    serviceAccountName: spec.name,
    terminationGracePeriodSeconds: Math.ceil(spec.shutdownTimeout / 1000) + EXIT_SECONDS,
    securityContext: { runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } },
    containers: [container],
    volumes: [{ name: 'tmp', emptyDir: {} }],
    ...placement,
  };
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name: spec.name, namespace, labels },
    spec: {
      replicas,
      strategy: spec.leaderElection.enabled ? ROLLING_UPDATE : { type: 'Recreate' },
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: pod },
    },
  };
}

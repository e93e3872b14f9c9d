// Real installs and upgrades. fixtures/released-chart is what version 0.1.0 generated for the same operator.
import { afterAll, beforeAll, describe, expect, jest, test } from '@jest/globals';
import { type ControlPlane, eventually, startControlPlane } from 'kube-tender/testing';
import { join } from 'node:path';
import { root } from '../../tooling/src/project.js';
import { vaultOperator } from './fixtures/vault.js';
import { generatedFor, helmOf, valuesFile, variablesOf } from './helm.js';
import { project, runsVault, start, tenderPath } from './support.js';

jest.setTimeout(300_000);

const group = 'chart.cli.example.com';
const PROFILE = 'leaderElection: { enabled: true }';
const released = join(root, 'packages/cli/test/fixtures/released-chart');
const CRDS = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions';
const RBAC = '/apis/rbac.authorization.k8s.io/v1';

const POD = {
  imagePullSecrets: [{ name: 'registry' }],
  priorityClassName: 'system-cluster-critical',
  nodeSelector: { pool: '1' },
  tolerations: [{ key: 'spot', operator: 'Exists' }],
  affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [{ topologyKey: 'zone' }] } },
  topologySpreadConstraints: [{ maxSkew: 1, topologyKey: 'zone', whenUnsatisfiable: 'ScheduleAnyway' }],
};
const EVERY_VALUE = {
  ...POD,
  image: { repository: 'example/vault', tag: '1.10', pullPolicy: 'Always' },
  replicaCount: 3,
  podAnnotations: { note: '"a"\n{{ b }}' },
  podLabels: { tier: 'on' },
  podSecurityContext: { fsGroup: 2000 },
  securityContext: { readOnlyRootFilesystem: false },
  resources: { limits: { memory: '1Gi' } },
  env: [{ name: 'OPERATOR_LOG__LEVEL', value: 'warn' }],
  envFrom: [{ configMapRef: { name: 'more' } }],
  extraVolumes: [{ name: 'ca', secret: { secretName: 'ca' } }],
  extraVolumeMounts: [{ name: 'ca', mountPath: '/ca' }],
  serviceAccount: { name: 'robot', annotations: { role: 'a:b' }, automount: false },
  config: { log: { level: 'debug', format: 'json' } },
  podDisruptionBudget: { enabled: true, minAvailable: '50%' },
  metricsService: { annotations: { a: 'b' } },
  serviceMonitor: { enabled: true, labels: { release: 'prometheus' } },
  prometheusRule: { enabled: true },
};

describe.each([3, 4])('Helm %i', (major) => {
  let plane: ControlPlane, helm, chart;
  const get = (path: string) => plane.request<any>('GET', path);
  const deployment = (namespace: string, name = 'vault') =>
    get(`/apis/apps/v1/namespaces/${namespace}/deployments/${name}`);
  const podIn = async (namespace: string) => (await deployment(namespace)).spec.template.spec;
  const vaults = (namespace: string) => `/apis/${group}/v1/namespaces/${namespace}/vaults`;
  const createVault = (namespace: string) =>
    eventually(() =>
      plane.request('POST', vaults(namespace), {
        apiVersion: `${group}/v1`,
        kind: 'Vault',
        metadata: { name: 'a' },
        spec: {},
      }),
    );
  const upgrade = (namespace: string, from: string, ...args: string[]) =>
    helm('upgrade', '--install', 'vault', from, '-n', namespace, '--create-namespace', ...args);

  beforeAll(async () => {
    plane = await startControlPlane();
    helm = await helmOf(major, plane.kubeconfig);
    ({ chart } = await generatedFor(vaultOperator({ group }), PROFILE));
    for (const kind of ['ServiceMonitor', 'PrometheusRule']) {
      const plural = `${kind.toLowerCase()}s`;
      const openAPIV3Schema = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };
      const versions = [{ name: 'v1', served: true, storage: true, schema: { openAPIV3Schema } }];
      const spec = { group: 'monitoring.coreos.com', names: { kind, plural }, scope: 'Namespaced', versions };
      await plane.request('POST', CRDS, { metadata: { name: `${plural}.${spec.group}` }, spec });
    }
  });
  afterAll(() => plane?.stop());

  test('an upgrade from the released chart keeps its objects and its values', async () => {
    await upgrade('ops', released, '--set', 'image=example.com:5000/team/vault:1,replicas=3,imagePullPolicy=Always');
    await createVault('ops');
    const paths = [
      `${vaults('ops')}/a`,
      `${CRDS}/vaults.${group}`,
      '/apis/apps/v1/namespaces/ops/deployments/vault',
      '/api/v1/namespaces/ops/serviceaccounts/vault',
      `${RBAC}/clusterrolebindings/vault-controller`,
      `${RBAC}/namespaces/ops/roles/vault-leader-election`,
    ];
    const uids = () => Promise.all(paths.map(async (path) => (await get(path)).metadata.uid));
    const [before, pod] = [await uids(), await podIn('ops')];

    await upgrade('ops', chart);
    expect(await podIn('ops')).toEqual({ ...pod, automountServiceAccountToken: true });
    expect((await deployment('ops')).spec.replicas).toBe(3);

    await helm('rollback', 'vault', '1', '-n', 'ops');
    await upgrade('ops', chart, '--reuse-values', '--set', 'image.tag=2');
    const containers = [{ ...pod.containers[0], image: 'example.com:5000/team/vault:2' }];
    expect(await podIn('ops')).toEqual({ ...pod, containers, automountServiceAccountToken: true });
    await upgrade('ops', chart, '--reuse-values', '--set', 'replicaCount=2,podSecurityContext.fsGroup=1');
    expect((await deployment('ops')).spec).toMatchObject({
      replicas: 2,
      template: { spec: { containers, securityContext: { runAsNonRoot: true, fsGroup: 1 } } },
    });
    expect(await uids()).toEqual(before);
  });

  test('every value reaches the cluster, and leaves it again', async () => {
    const file = valuesFile(EVERY_VALUE);
    await helm('lint', '--strict', chart);
    await helm('lint', '--strict', chart, '-f', file);
    await upgrade('ops', chart, '-f', file);
    const { replicas, template } = (await deployment('ops')).spec;
    expect(replicas).toBe(3);
    expect(template.metadata).toMatchObject({ annotations: EVERY_VALUE.podAnnotations, labels: EVERY_VALUE.podLabels });
    expect(template.spec).toMatchObject({
      ...POD,
      serviceAccountName: 'robot',
      securityContext: { runAsNonRoot: true, fsGroup: 2000 },
      volumes: [{ name: 'tmp' }, ...EVERY_VALUE.extraVolumes],
    });
    const [container] = template.spec.containers;
    const { securityContext, resources, envFrom, extraVolumeMounts } = EVERY_VALUE;
    expect(container).toMatchObject({
      image: 'example/vault:1.10',
      imagePullPolicy: 'Always',
      securityContext,
      resources,
      envFrom,
      volumeMounts: [{ name: 'tmp' }, ...extraVolumeMounts],
    });
    expect(variablesOf(container)).toEqual({
      OPERATOR_PROFILE: 'prod',
      OPERATOR_LOG__FORMAT: 'json',
      OPERATOR_LOG__LEVEL: 'warn',
    });
    const optional = {
      '/api/v1/namespaces/ops/serviceaccounts/robot': {
        metadata: { annotations: { role: 'a:b' } },
        automountServiceAccountToken: false,
      },
      '/api/v1/namespaces/ops/services/vault-metrics': { metadata: { annotations: { a: 'b' } } },
      '/apis/policy/v1/namespaces/ops/poddisruptionbudgets/vault': { spec: { minAvailable: '50%' } },
      '/apis/monitoring.coreos.com/v1/namespaces/ops/servicemonitors/vault': {
        metadata: { labels: { release: 'prometheus' } },
      },
      '/apis/monitoring.coreos.com/v1/namespaces/ops/prometheusrules/vault': { spec: { groups: [{ name: 'tender' }] } },
      [`${RBAC}/clusterrolebindings/vault-controller`]: { subjects: [{ name: 'robot' }] },
    };
    for (const [path, content] of Object.entries(optional)) expect(await get(path)).toMatchObject(content);

    await upgrade('ops', chart, '--set', 'crds.install=false,rbac.create=false,serviceAccount.create=false');
    for (const path of Object.keys(optional)) await expect(get(path)).rejects.toMatchObject({ status: 404 });
    expect((await get(`${CRDS}/vaults.${group}`)).metadata.deletionTimestamp).toBeUndefined();
    await upgrade('ops', chart, '--set', 'nameOverride=renamed');
    expect((await deployment('ops', 'renamed')).spec.selector.matchLabels['app.kubernetes.io/name']).toBe('renamed');
    await upgrade('ops', chart, '--reset-values');
  });

  test('a second release runs under the Roles that watchNamespaces gives', async () => {
    for (const name of ['team-a', '123']) await plane.request('POST', '/api/v1/namespaces', { metadata: { name } });
    const values = { fullnameOverride: 'teams', crds: { install: false }, watchNamespaces: ['team-a', '123'] };
    await upgrade('teams', chart, '-f', valuesFile(values));
    await expect(get(`${RBAC}/clusterroles/teams-controller`)).rejects.toMatchObject({ status: 404 });
    const pod = (await deployment('teams', 'teams')).spec.template.spec;
    const token = await plane.serviceAccountToken('teams', pod.serviceAccountName);
    const KUBECONFIG = plane.writeKubeconfig({ user: { token }, namespace: 'teams' });
    const env = { ...variablesOf(pod.containers[0]), KUBECONFIG, OPERATOR_HTTP__PORT: '0' };
    tenderPath(); // installs the SDK that the project imports
    const folder = project(runsVault({ group }), { 'operator.prod.yaml': PROFILE });
    const { child, ended } = start(folder, [process.execPath, 'dist/main.js'], { env });
    for (const namespace of values.watchNamespaces) {
      await createVault(namespace);
      await eventually(async () => expect((await get(`${vaults(namespace)}/a`)).status.note).toBe('old'), {
        timeout: 60_000,
      });
    }
    child.kill('SIGTERM');
    const { code, stdout, stderr } = await ended;
    expect(stdout + stderr).not.toMatch(/forbidden/i);
    expect(code).toBe(0);
    expect((await get(`${vaults('ops')}/a`)).status?.note).toBeUndefined();
  });

  test('an uninstall keeps the CRD and the resources', async () => {
    await helm('uninstall', 'vault', '-n', 'ops');
    for (const path of [`${CRDS}/vaults.${group}`, `${vaults('ops')}/a`])
      expect((await get(path)).metadata.deletionTimestamp).toBeUndefined();
  });
});

// What `helm template` makes of values, as Argo CD runs it: with no cluster.
import { beforeAll, describe, expect, test } from '@jest/globals';
import { ControllerConfiguration, Dependent, KubernetesDependent, Operator, Settings } from 'kube-tender';
import { ConfigMap, Service } from 'kube-tender/kinds';
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { requiredPermissions } from '../../core/src/internal.js';
import { inspect } from '../src/inspect.js';
import { yamlText } from '../src/yaml-text.js';
import { AWKWARD } from './fixtures/texts.js';
import { vaultOperator } from './fixtures/vault.js';
import { generatedFor, helmOf, objectsIn, valuesFile, variablesOf } from './helm.js';
import { folderWith, project, runsVault, tender, writeFiles } from './support.js';

const group = 'values.cli.example.com';
const DIGEST = `sha256:${'ab'.repeat(32)}`;

class MirrorSettings extends Settings({
  texts: z.array(z.string()).default([]),
  text: z.string().default(''),
  limits: z.record(z.string(), z.int()).default({}),
  mail: z.email().optional(),
  size: z.int().default(1),
}) {}
class Copy extends KubernetesDependent<Service, ConfigMap> {
  readonly resource = ConfigMap;
  desired = () => ({});
}
@ControllerConfiguration({ resource: Service, namespaceSelector: 'team' })
@Dependent(Copy)
@Dependent(Copy, { name: 'central', namespaces: ['a'] })
class MirrorReconciler {
  static inject = [MirrorSettings];
  constructor(readonly settings: MirrorSettings) {}
}
const mirror = new Operator({ name: 'mirror' }).register(MirrorReconciler);

describe.each([3, 4])('Helm %i', (major) => {
  let helm, chart;
  beforeAll(async () => {
    helm = await helmOf(major);
    ({ chart } = await generatedFor(vaultOperator({ group }), 'leaderElection: { enabled: true }', {
      image: 'registry.example.com:5000/vault:1.10',
    }));
  }, 300_000);
  const render = async (from: string, ...args: string[]) =>
    objectsIn(await helm('template', 'one', from, '-n', 'ops', ...args));
  const one = (objects, wanted) => objects.find(({ kind }) => kind === wanted);
  const containerIn = (objects) => one(objects, 'Deployment').spec.template.spec.containers[0];

  test.each([
    ['crds.install=true', 'registry.example.com:5000/vault:1.10'],
    ['image=other:2', 'other:2'],
    ['image.tag=1.20', 'registry.example.com:5000/vault:1.20'],
    ['image.tag=7', 'registry.example.com:5000/vault:7'],
    ['image.repository=mine,image.tag=20260102030405', 'mine:20260102030405'],
    ['image.repository=mine,image.tag=', 'mine:1.10'],
    [`image.repository=mine,image.digest=${DIGEST}`, `mine@${DIGEST}`],
    [`image.repository=mine,image.tag=2,image.digest=${DIGEST}`, `mine:2@${DIGEST}`],
  ])('--set %s runs %s', async (setting, image) => {
    expect(containerIn(await render(chart, '--set', setting)).image).toBe(image);
  });

  test.each([
    ['replicaCont: 1', /replicaCont/],
    ['image: { tag: 1.10 }', /image.tag/],
    ['image: { tag: 1.0 }', /image.tag is a number/],
    ['image: { repository: "a:1" }', /image.repository/],
    ['securityContext: { runAsUsr: 1 }', /runAsUsr/],
    ['podLabels: { app.kubernetes.io/name: other }', /podLabels cannot change app.kubernetes.io\/name/],
    ['watchNamespaces: [all]', /watchNamespaces/],
    ['podDisruptionBudget: { minAvailable: 0, maxUnavailable: 1 }', /both minAvailable and maxUnavailable/],
    ['config: { log: { levl: debug } }', /levl/],
    ['config: { defaults: { namespaces: [a] } }', /config.defaults.namespaces .* Use watchNamespaces/],
    ['config: { leaderElection: { enabled: false } }', /config.leaderElection.enabled would need/],
    ['config: { leaderElection: { leaseDuration: 5s } }', /renewDeadline < leaseDuration.* 2000ms, 10000ms and 5000ms/],
    ['config: { leaderElection: { retryPeriod: 10s } }', /10000ms, 10000ms and 15000ms/],
    ['config: { leaderElection: { retryPeriod: 0s } }', /be 0ms, 10000ms/],
    ['config: { leaderElection: { leaseDuration: 15.5s } }', /leaseDuration must be whole seconds/],
    ['config: { leaderElection: { name: Bad_Name } }', /leaderElection.name/],
    ['config: { defaults: { commonLabels: { team: "a,b=c" } } }', /commonLabels/],
    [
      'config: { controllers: { vault: { finalizer: a.example.com/b } } }',
      /vault.finalizer is stored on the primaries/,
    ],
    ['config: { controllers: { vault: { orderedCleanup: true } } }', /vault.orderedCleanup would need/],
    ['config: { controllers: { vault: { dependents: { config: { token: x } } } } }', /config.token is a secret/],
    ['config: { controllers: { vault: { dependents: { config: { settings: { token: x } } } } } }', /token is a secret/],
  ])('%s is refused by name', async (values, message) => {
    const failure = await render(chart, '-f', valuesFile(values)).catch((error) => error.message);
    expect(failure).toMatch(message);
  });

  test('without a lease there is never a second replica', async () => {
    const { chart: single } = await generatedFor(mirror, 'http: { enabled: false }');
    await expect(render(single, '--set', 'replicaCount=2')).rejects.toThrow('replicaCount is above 1');
    expect(one(await render(single, '--set', 'replicas=2'), 'Deployment').spec.replicas).toBe(1);
    expect(one(await render(single, '--set', 'replicaCount=0'), 'Deployment').spec.replicas).toBe(0);
  });

  test('switching sharding off leaves the replicas their lease', async () => {
    const { chart: sharded, project } = await generatedFor(mirror, 'sharding: { enabled: true }');
    const off = 'config.sharding.enabled=false';
    for (const setting of [off, `${off},config.leaderElection.enabled=true`]) {
      const container = containerIn(await render(sharded, '--set', setting));
      const variables = variablesOf(container);
      expect(Object.keys(variables)).toHaveLength(container.env.length);
      const { spec } = await inspect(mirror.definition, variables, project);
      expect(spec).toMatchObject({ sharding: { enabled: false }, leaderElection: { enabled: true } });
    }
    await expect(render(sharded, '--set', `${off},config.leaderElection.enabled=false`)).rejects.toThrow(
      'config.leaderElection.enabled would need',
    );
  });

  test('config sets the common labels and the timings of the lease', async () => {
    const { chart, project } = await generatedFor(mirror, 'leaderElection: { enabled: true }');
    const config = {
      defaults: { commonLabels: { 'example.com/team': 'web', cost: '010', empty: '', removed: null } },
      leaderElection: { leaseDuration: '1m 30s', renewDeadline: '0.5m', retryPeriod: '500ms' },
    };
    const objects = await render(chart, '-f', valuesFile({ config }));
    const { spec } = await inspect(mirror.definition, variablesOf(containerIn(objects)), project);
    expect(spec.controllers[0].commonLabels).toEqual({ 'example.com/team': 'web', cost: '010', empty: '' });
    expect(spec.leaderElection).toMatchObject({ leaseDuration: 90_000, renewDeadline: 30_000, retryPeriod: 500 });
  });

  test('null takes back a key of config that an earlier file set', async () => {
    const { chart } = await generatedFor(mirror, '');
    const settings = { size: 2, texts: ['a'] };
    const config = { log: { level: 'debug' }, shutdownTimeout: '5s', controllers: { mirror: { settings } } };
    const nulls = 'log.level shutdownTimeout controllers.mirror.settings.size controllers.mirror.settings.texts'
      .split(' ')
      .flatMap((key) => ['--set', `config.${key}=null`]);
    expect(await render(chart, '-f', valuesFile({ config }), ...nulls)).toEqual(await render(chart));
  });

  test('text stays text, and the operator reads config as it was written', async () => {
    const { chart, project } = await generatedFor(mirror, 'log: { level: warn }');
    const texts = [...AWKWARD, 'a,b', '$(HOME) $$', '\u007f'];
    const settings = { texts, text: texts.join('\n'), limits: { 'a.b': 10_000_000 }, size: 20_000_000 };
    const podAnnotations = Object.fromEntries(texts.map((text, index) => [`a${index}`, text]));
    const controllers = {
      mirror: { settings, labelSelector: 'a in (b,c)', dependents: { central: { dependsOn: ['copy'] } } },
    };
    const config = { controllers, http: { port: 9000, enabled: true }, shutdownTimeout: '1m 30.5s' };
    const objects = await render(chart, '-f', valuesFile(yamlText({ podAnnotations, config })));
    const { metadata, spec: pod } = one(objects, 'Deployment').spec.template;
    expect(metadata.annotations).toEqual(podAnnotations);
    expect(pod).toMatchObject({
      terminationGracePeriodSeconds: 101,
      containers: [{ ports: [{ containerPort: 9000 }] }],
    });
    const { spec, wiring } = await inspect(mirror.definition, variablesOf(containerIn(objects)), project);
    expect(spec).toMatchObject({ log: { level: 'warn' }, http: { port: 9000 }, shutdownTimeout: 90_500 });
    expect(spec.controllers[0].dependents[1].dependsOn).toEqual(['copy']);
    expect({ ...wiring.controllers[0].reconciler.settings }).toEqual(settings);
  });

  test.each(['', 'b', 'b,a,b', 'b,c'])(
    'with watchNamespaces={%s} the roles are those that the Pod needs',
    async (list) => {
      const { chart, project } = await generatedFor(mirror, 'leaderElection: { enabled: true, namespace: b }');
      const watch = list ? ['--set', `watchNamespaces={${list}}`] : [];
      const objects = await render(chart, ...watch, '--set', 'config.leaderElection.name=second');
      const { spec, wiring } = await inspect(mirror.definition, variablesOf(containerIn(objects)), project);
      const { cluster, namespaces } = requiredPermissions(wiring.controllers, spec);
      const rights = (places) =>
        new Set(
          places.flatMap(([namespace, rules]) =>
            rules.flatMap(({ resources, resourceNames, verbs }) =>
              verbs.map((verb) => [namespace, resources, resourceNames, verb].join(' ')),
            ),
          ),
        );
      const roles = objects.filter(({ kind }) => kind.endsWith('Role'));
      expect(rights(roles.map(({ metadata, rules }) => [metadata.namespace, rules]))).toEqual(
        rights([[undefined, cluster], ...namespaces]),
      );
      expect(roles.some(({ kind }) => kind === 'ClusterRole')).toBe(list === '');
    },
  );

  test('the alerts ask only for what the monitor scrapes', async () => {
    const objects = await render(
      chart,
      '--set',
      'serviceMonitor.enabled=true,serviceMonitor.interval=15s,prometheusRule.enabled=true',
    );
    const service = one(objects, 'Service');
    const { selector, endpoints } = one(objects, 'ServiceMonitor').spec;
    expect(service.metadata.labels).toMatchObject(selector.matchLabels);
    expect(one(objects, 'Deployment').spec.template.metadata.labels).toMatchObject(service.spec.selector);
    expect(endpoints).toEqual([{ port: service.spec.ports[0].name, path: '/metrics', interval: '15s' }]);
    const { rules } = one(objects, 'PrometheusRule').spec.groups[0];
    expect(rules[0]).toMatchObject({
      expr: 'tender_watch_healthy{job="vault-metrics",namespace="ops"} == 0',
      annotations: { summary: '{{ $labels.job }} cannot watch {{ $labels.resource }}' },
    });
    for (const { expr } of rules)
      expect(expr).not.toMatch(/\b[a-z]+_[a-z_]+\b(?!\{job="vault-metrics",namespace="ops"[,}])/);
  });

  test('it is a subchart, twice, under a parent with globals', async () => {
    const dependencies = ['first', 'second'].map((alias) => ({
      name: 'vault',
      version: '1.2.3',
      alias,
      condition: `${alias}.enabled`,
    }));
    const second = { fullnameOverride: 'second', crds: { install: false }, image: 'other:2', replicas: 3 };
    const parent = folderWith({
      'Chart.yaml': yamlText({ apiVersion: 'v2', name: 'platform', version: '1.0.0', dependencies }),
      'values.yaml': yamlText({ global: { team: 'a' }, first: { enabled: true }, second }),
    });
    cpSync(chart, join(parent, 'charts/vault'), { recursive: true });
    const objects = await render(parent);
    expect(new Set(objects.map(({ kind, metadata }) => `${kind}/${metadata.name}`)).size).toBe(objects.length);
    const deployments = objects.filter(({ kind }) => kind === 'Deployment');
    expect(deployments.map(({ metadata, spec }) => [metadata.name, spec.replicas])).toEqual([
      ['vault', 2],
      ['second', 3],
    ]);
    const [first, other] = deployments.map(({ spec }) => spec);
    expect(other.template.metadata.labels).not.toMatchObject(first.selector.matchLabels);
    expect(first.template.metadata.labels).not.toMatchObject(other.selector.matchLabels);
  });

  test("--into a chart from helm create binds that chart's account, and still guards the CRDs", async () => {
    const folder = project(runsVault({ group }));
    const mine = join(folder, 'mine');
    await helm('create', mine);
    const values = readFileSync(join(mine, 'values.yaml'), 'utf8');
    expect(await tender(folder, ['generate', '--into', 'mine'])).toMatchObject({ code: 0, stderr: '' });
    expect(readFileSync(join(mine, 'values.yaml'), 'utf8')).toBe(values);
    await helm('lint', '--strict', mine);
    const objects = await render(mine);
    const { serviceAccountName: name } = one(objects, 'Deployment').spec.template.spec;
    expect(one(objects, 'ClusterRoleBinding').subjects).toEqual([{ kind: 'ServiceAccount', name, namespace: 'ops' }]);
    expect(one(objects, 'CustomResourceDefinition').metadata.annotations['helm.sh/resource-policy']).toBe('keep');
    const kinds = (await render(mine, '--set', 'crds.install=false,rbac.create=false')).map(({ kind }) => kind);
    expect(kinds.join()).not.toMatch(/Role|Definition/);
    writeFiles(folder, { 'dist/main.js': runsVault({ group, choices: ['small'] }) });
    expect((await tender(folder, ['generate', '--into', 'mine'])).stderr).toContain('no longer allows "large"');
  });
});

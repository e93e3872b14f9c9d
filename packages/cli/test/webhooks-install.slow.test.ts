// The generated manifests on a real server. With no Pods there, the Service is turned into a name for localhost.
import { afterEach, beforeEach, describe, expect, jest, test } from '@jest/globals';
import { AdmissionConfiguration, Operator } from 'kube-tender';
import { Secret } from 'kube-tender/kinds';
import { type ControlPlane, eventually, sharedControlPlane, startControlPlane } from 'kube-tender/testing';
import { buildSync } from 'esbuild';
import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { freePorts } from '../../testing/src/control-plane/servers.js';
import { root } from '../../tooling/src/project.js';
import { installationOf } from '../src/generate/installation.js';
import { outputInto } from '../src/generate/own-folder.js';
import { inspect } from '../src/inspect.js';
import { gateOperator, Ticket, TicketV1 } from './fixtures/gate.js';
import { generatedFor, helmOf, objectsIn, variablesOf } from './helm.js';
import { folderWith, project, runsVault, start, succeed, tender, tenderPath, writeFiles } from './support.js';

jest.setTimeout(300_000);

const HOOKS = '/apis/admissionregistration.k8s.io/v1';
const CRD = `/apis/apiextensions.k8s.io/v1/customresourcedefinitions/tickets.${Ticket.group}`;
const patiently = <T>(check: () => T) => eventually(check, { timeout: 60_000 });

function gateProject(files = {}): string {
  const folder = project(`import { gateOperator } from './gate.js';\nawait gateOperator().run();`, files);
  const entryPoints = [join(root, 'packages/cli/test/fixtures/gate.ts')];
  const tsconfigRaw = { compilerOptions: { experimentalDecorators: true } };
  buildSync({ entryPoints, outdir: join(folder, 'dist'), target: 'node20', tsconfigRaw });
  return folder;
}

describe('on a control plane', () => {
  let plane: ControlPlane;
  beforeEach(async () => void (plane = await startControlPlane()));
  afterEach(() => plane.stop());

  const get = (path: string) => plane.request<any>('GET', path);
  const tickets = ({ apiVersion }) => `/apis/${apiVersion}/namespaces/default/tickets`;
  const createTicket = (name: string, seat: string) =>
    plane.request('POST', tickets(TicketV1), {
      apiVersion: TicketV1.apiVersion,
      kind: 'Ticket',
      metadata: { name },
      spec: { seat },
    });
  const labelsOfPod = async (namespace: string, serviceAccountName = 'default') => {
    await plane
      .request('POST', `/api/v1/namespaces/${namespace}/serviceaccounts`, { metadata: { name: serviceAccountName } })
      .catch(() => {});
    const pod = { metadata: { name: 'p' }, spec: { serviceAccountName, containers: [{ name: 'c', image: 'i' }] } };
    return (await plane.request<any>('POST', `/api/v1/namespaces/${namespace}/pods?dryRun=All`, pod)).metadata.labels;
  };

  /** Runs the operator as its Deployment would, under its account, and checks each webhook. */
  async function exercise(namespace: string, deployment: string, name: string, isBundled = false) {
    const { template } = (await get(`/apis/apps/v1/namespaces/${namespace}/deployments/${deployment}`)).spec;
    const [container] = template.spec.containers;
    const account = template.spec.serviceAccountName;
    const service = `/api/v1/namespaces/${namespace}/services/${name}`;
    const { selector, ports } = (await get(service)).spec;
    expect(template.metadata.labels).toMatchObject(selector);
    expect(container.ports).toContainEqual(expect.objectContaining({ name: ports[0].targetPort, containerPort: 9443 }));
    expect(container.readinessProbe.httpGet).toEqual({ path: '/readyz', port: 'webhooks', scheme: 'HTTPS' });

    // Nothing answers yet, and these Pods must be possible all the same.
    await patiently(() => expect(labelsOfPod('default')).rejects.toThrow('failed calling webhook'));
    expect(await labelsOfPod('kube-system')).toBeUndefined();
    await plane.request('PATCH', `/api/v1/namespaces/${namespace}`, {
      metadata: { labels: { 'pod-security.kubernetes.io/enforce': null } },
    });
    expect(await patiently(() => labelsOfPod(namespace, account))).toBeUndefined();

    const { api: port } = await freePorts();
    const holders = [
      `${HOOKS}/mutatingwebhookconfigurations/${name}`,
      `${HOOKS}/validatingwebhookconfigurations/${name}`,
      CRD,
    ];
    await plane.request('PATCH', service, { spec: { type: 'ExternalName', externalName: 'localhost' } });
    for (const holder of holders) {
      const path = `${holder === CRD ? '/spec/conversion/webhook' : '/webhooks/0'}/clientConfig/service/port`;
      await plane.request('PATCH', holder, [{ op: 'replace', path, value: port }], {
        'content-type': 'application/json-patch+json',
      });
    }
    const token = await plane.serviceAccountToken(namespace, account);
    const env = {
      ...variablesOf(container),
      KUBECONFIG: plane.writeKubeconfig({ user: { token }, namespace }),
      OPERATOR_HTTP__PORT: '0',
      OPERATOR_WEBHOOKS__PORT: String(port),
    };
    tenderPath();
    const folder = gateProject({ 'operator.prod.yaml': '' });
    if (isBundled) {
      mkdirSync(join(folder, 'node_modules'), { recursive: true });
      symlinkSync(join(root, 'node_modules/esbuild'), join(folder, 'node_modules/esbuild'));
      await succeed(folder, [process.execPath, tenderPath(), 'bundle']);
    }
    const main = isBundled ? 'bundle/main.mjs' : 'dist/main.js';
    const { child, output, ended } = start(folder, [process.execPath, main], { env });
    await patiently(() => createTicket('a', '4F'));
    expect((await get(`${tickets(Ticket)}/a`)).spec).toEqual({ place: '4F' });
    await expect(createTicket('b', 'stage')).rejects.toThrow('is not for guests');
    expect(await patiently(() => labelsOfPod('default'))).toEqual({ seen: 'yes' });
    child.kill('SIGTERM');
    expect((await ended).code).toBe(0);
    expect(output.stdout).not.toMatch(/forbidden/i);

    const bundles = () =>
      Promise.all(holders.map(async (holder) => /"caBundle":"(.*?)"/.exec(JSON.stringify(await get(holder)))?.[1]));
    const published = await bundles();
    expect(published).toEqual(holders.map(() => expect.any(String)));
    return { assertBundlesStay: async () => expect(await bundles()).toEqual(published) };
  }

  test('Kustomize installs working webhooks for a bundle, and neither another apply nor a plan touches the certificates', async () => {
    const { out } = await generatedFor(gateOperator(), '');
    const apply = () =>
      succeed(out, [
        plane.kubectl,
        '--kubeconfig',
        plane.kubeconfig,
        'apply',
        '--server-side',
        '--force-conflicts',
        '-k',
        'kustomize',
      ]);
    await apply();
    const { assertBundlesStay } = await exercise('gate-system', 'gate', 'gate-webhooks', true);

    const plan = await tender(gateProject(), ['plan', '--kubeconfig', plane.kubeconfig, '-o', 'json']);
    expect(JSON.parse(plan.stdout)).toMatchObject({
      errors: [],
      unforeseen: expect.arrayContaining([expect.stringContaining('webhooks')]),
    });
    expect((await get('/api/v1/namespaces/default/secrets')).items).toEqual([]);
    await apply();
    await assertBundlesStay();
  });

  test.each([3, 4])(
    'Helm %i installs working webhooks under other names, and an upgrade keeps the caBundles',
    async (major) => {
      const helm = await helmOf(major, plane.kubeconfig);
      const { chart } = await generatedFor(gateOperator(), '');
      const values = ['--set', 'fullnameOverride=door,serviceAccount.name=robot'];
      const upgrade = (...more: string[]) =>
        helm('upgrade', '--install', 'gate', chart, '-n', 'ops', '--create-namespace', ...values, ...more);
      await helm('lint', '--strict', chart);
      await upgrade();
      const { assertBundlesStay } = await exercise('ops', 'door', 'door-webhooks');
      // The conflicts are over the ports that this test has changed.
      await upgrade('--set', 'image.tag=2', ...(major === 4 ? ['--force-conflicts'] : []));
      await assertBundlesStay();
      await expect(upgrade('--set', 'config.admission.pod-labels.enabled=false')).rejects.toThrow(
        'run tender generate',
      );
    },
  );

  test('Helm can install and roll back an operator that admits Secrets, while no Pod answers', async () => {
    @AdmissionConfiguration({ resource: Secret })
    class SecretRules {
      validate() {}
    }
    const helm = await helmOf(3, plane.kubeconfig);
    const { chart } = await generatedFor(new Operator({ name: 'gate' }).register(SecretRules), '');
    await helm('install', 'gate', chart, '-n', 'ops', '--create-namespace');
    const secret = { metadata: { name: 'other' } };
    await patiently(() =>
      expect(plane.request('POST', '/api/v1/namespaces/ops/secrets?dryRun=All', secret)).rejects.toThrow('webhook'),
    );
    await helm('upgrade', 'gate', chart, '-n', 'ops', '--set', 'image.tag=2');
    await helm('rollback', 'gate', '-n', 'ops');
    expect(await helm('status', 'gate', '-n', 'ops')).toContain('STATUS: deployed');
  });

  test('an operator with no webhook loads none of their code', async () => {
    const folder = project(runsVault({ group: 'plain.cli.example.com' }), {
      'hook.mjs': `import fs from 'node:fs';\nexport const load = (url, context, next) => (fs.writeSync(2, url + '\\n'), next(url, context));`,
      'register.mjs': `(await import('node:module')).register('./hook.mjs', import.meta.url);`,
    });
    tenderPath();
    const env = { KUBECONFIG: plane.kubeconfig, OPERATOR_HTTP__PORT: '0' };
    const { child, output } = start(folder, [process.execPath, '--import', './register.mjs', 'dist/main.js'], { env });
    await patiently(() => expect(output.stdout).toContain('has started'));
    child.kill('SIGTERM');
    expect(output.stderr).toContain('/serve/http-server.js');
    expect(output.stderr).not.toMatch(/\/serve\/webhooks\/|@peculiar|spec\/admissions/);
  });
});

test('with certificates from files, the chart mounts their Secret and asks cert-manager for the caBundles', async () => {
  const { chart } = await generatedFor(gateOperator(), 'webhooks: { certificateDirectory: /certs }');
  const objects = objectsIn(
    await (
      await helmOf(3)
    )('template', 'gate', chart, '-n', 'ops', '--set', 'fullnameOverride=door'),
  );
  const pod = objects.find(({ kind }) => kind === 'Deployment').spec.template.spec;
  expect(pod.volumes).toContainEqual({ name: 'webhook-certificate', secret: { secretName: 'door-webhooks' } });
  expect(pod.containers[0].volumeMounts).toContainEqual({
    name: 'webhook-certificate',
    mountPath: '/certs',
    readOnly: true,
  });
  const injected = objects.flatMap(({ metadata }) => metadata.annotations?.['cert-manager.io/inject-ca-from'] ?? []);
  expect(injected).toEqual(Array(3).fill('ops/door-webhooks'));
});

test("in a chart of the user's, the Service selects that chart's Pods", async () => {
  const helm = await helmOf(3);
  const chart = join(folderWith(), 'mine');
  await helm('create', chart);
  const { files, advice } = outputInto(chart)(
    installationOf(await inspect(gateOperator().definition, {}, folderWith()), {}),
  );
  writeFiles(chart, Object.fromEntries(files));
  const objects = objectsIn(await helm('template', 'live', chart));
  const named = objects.filter(({ metadata }) => metadata.name === 'live-mine-webhooks');
  expect(named.map(({ kind }) => kind).sort((a, b) => a.localeCompare(b))).toEqual([
    'MutatingWebhookConfiguration',
    'Service',
    'ValidatingWebhookConfiguration',
  ]);
  const { matchLabels } = objects.find(({ kind }) => kind === 'Deployment').spec.selector;
  expect(named.find(({ kind }) => kind === 'Service').spec.selector).toEqual(matchLabels);
  expect(advice.join('\n')).toContain('OPERATOR_WEBHOOKS__NAME');
});

test('tender dev serves the webhooks on loopback, again after a restart', async () => {
  const folder = gateProject({
    'package.json': JSON.stringify({ type: 'module', scripts: { build: 'node -e 0' } }),
    'operator.dev.yaml': 'http: { port: 0 }',
  });
  const { child, output, ended } = start(folder, [process.execPath, tenderPath(), 'dev']);
  const said = () => output.stdout + output.stderr;
  const untilStarted = (times: number) => patiently(() => expect(said().split('has started')).toHaveLength(times + 1));
  try {
    await untilStarted(1);
    const [, kubeconfig] = /KUBECONFIG='?([^\s']+)/.exec(said());
    const { kubectl } = await sharedControlPlane();
    const apply = (seat: string) => {
      const input = JSON.stringify({
        apiVersion: TicketV1.apiVersion,
        kind: 'Ticket',
        metadata: { name: 'a' },
        spec: { seat },
      });
      return succeed(folder, [kubectl, '--kubeconfig', kubeconfig, 'apply', '-f', '-'], { input });
    };
    await apply('4F');
    writeFiles(folder, { 'operator.dev.yaml': 'http: { port: 0 }\nlog: { level: info }' });
    await untilStarted(2);
    await expect(apply('stage')).rejects.toThrow('is not for guests');
  } finally {
    child.kill('SIGTERM');
    await ended;
  }
});

import { beforeAll, describe, expect, test } from '@jest/globals';
import { build } from 'esbuild';
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import http from 'node:http';
import net, { type AddressInfo } from 'node:net';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { sharedControlPlane, type ControlPlaneAccess } from '../../../testing/src/control-plane/index.js';
import { eventually } from '../../../testing/src/eventually.js';
import { systemClock } from '../../src/support/clock.js';
import { StartupError } from '../../src/support/errors.js';
import { Redactor } from '../../src/support/redactor.js';
import { afterTest, folderWith, Lines, newNamespace, open, watching, whoAmI } from './support.js';

let plane: ControlPlaneAccess;
let namespace: string;
let robotToken: string;
beforeAll(async () => {
  plane = await sharedControlPlane();
  namespace = await newNamespace(plane);
  await plane.request('POST', `/api/v1/namespaces/${namespace}/serviceaccounts`, { metadata: { name: 'robot' } });
  robotToken = await plane.serviceAccountToken(namespace, 'robot');
}, 180_000);

const base64 = (text: string) => Buffer.from(text).toString('base64');
const podEnv = () => ({ KUBERNETES_SERVICE_HOST: '127.0.0.1', KUBERNETES_SERVICE_PORT: new URL(plane.server).port });
const serviceAccount = () => folderWith({ token: robotToken, 'ca.crt': plane.ca, namespace: `${namespace}\n` });
const inNamespace = (name: string) => plane.writeKubeconfig({ namespace: name });

describe('finding the cluster', () => {
  test('the option, then KUBECONFIG, then the service account, then the home folder', async () => {
    const HOME = folderWith({ '.kube/config': readFileSync(inNamespace('home')) });
    const serviceAccountFolder = serviceAccount();
    const env = { HOME, ...podEnv(), KUBECONFIG: inNamespace('variable') };
    const found = [
      await open({ serviceAccountFolder, env, kubeconfig: inNamespace('option') }),
      await open({ serviceAccountFolder, env }),
      await open({ serviceAccountFolder, env: { ...env, KUBECONFIG: '' } }),
      await open({ serviceAccountFolder, env: { HOME } }),
    ];
    expect(found.map((one) => one.namespace)).toEqual(['option', 'variable', namespace, 'home']);
    expect(found.map((one) => one.inCluster)).toEqual([false, false, true, false]);
    expect((await whoAmI(found[2].transport)).username).toBe(`system:serviceaccount:${namespace}:robot`);
  });

  test('files merge as in kubectl, each with its own relative paths, however they were saved', async () => {
    const { cert, key } = await plane.clientCertificate('alice');
    const folder = folderWith({
      'a/config': `\uFEFFcurrent-context: one\r\nusers:\r\n- name: u\r\n  user: { client-certificate: c.pem, client-key: ./k.pem }\r\n`,
      'a/c.pem': cert,
      'a/k.pem': key,
      empty: '',
      'b/ca.pem': plane.ca,
      'b/config': `current-context: two
users: [{ name: u, user: { token: shadowed } }]
clusters: [{ name: c, cluster: { server: "${plane.server}/", certificate-authority: ca.pem } }]
contexts:
- { name: one, context: { cluster: c, user: u, namespace: first } }
- { name: two, context: { cluster: c, user: u, namespace: second } }`,
    });
    const KUBECONFIG = ['absent', 'a/config', 'empty', 'b/config'].map((name) => join(folder, name)).join(delimiter);
    const connection = await open({ env: { KUBECONFIG } });
    expect([connection.namespace, connection.transport.server]).toEqual(['first', plane.server]);
    expect((await whoAmI(connection.transport)).username).toBe('alice');
    expect((await open({ env: { KUBECONFIG }, context: 'two' })).namespace).toBe('second');
  });

  const file = (config: string | Buffer) => ({ kubeconfig: join(folderWith({ config }), 'config') });
  const user = (entry: Record<string, unknown>) => ({ kubeconfig: plane.writeKubeconfig({ user: entry }) });
  test.each([
    ['nothing', () => ({}), /No kubeconfig: KUBECONFIG is not set/],
    ['a Pod with no token', () => ({ env: podEnv(), serviceAccountFolder: folderWith() }), /automount/],
    ['an absent KUBECONFIG', () => ({ env: { KUBECONFIG: join(folderWith(), 'x') } }), /names no file that exists/],
    ['an absent file', () => ({ kubeconfig: join(folderWith(), 'x') }), /Cannot read the kubeconfig/],
    ['broken YAML', () => file('users:\n- user: { token: "hunter2 }'), /not valid YAML.*line 2/],
    ['UTF-16', () => file(Buffer.from('\uFEFFusers: []\nclusters: []', 'utf16le')), /UTF-8/],
    ['other text', () => file('hunter2'), /is not a kubeconfig/],
    ['an unknown context', () => ({ kubeconfig: plane.kubeconfig, context: 'x' }), /no context "x".*tender-local/],
    ['an absent token file', () => user({ tokenFile: 'gone' }), /ENOENT.*gone/],
    ['a token of two lines', () => user({ token: 'hunter2\nx: y' }), /Invalid character/],
    ['a bad key', () => user({ 'client-key-data': 'hunter2' }), /client-key-data is not PEM/],
  ])('%s gives one clear line', async (_, options, message) => {
    const error = await open(options()).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(StartupError);
    expect(error.message).toMatch(message);
    expect(error.message).not.toMatch(/\n|hunter2/);
  });
});

describe('credentials', () => {
  test('impersonation carries groups and extras', async () => {
    const user = { token: plane.token, as: 'bob', 'as-groups': ['a', 'b'], 'as-user-extra': { 'x.io/team': ['red'] } };
    const { transport } = await open({ kubeconfig: plane.writeKubeconfig({ user }) });
    const groups = ['a', 'b', 'system:authenticated'];
    expect(await whoAmI(transport)).toEqual({ username: 'bob', groups, extra: { 'x.io/team': ['red'] } });
  });

  test('the server is verified, under tls-server-name if there is one, unless that is turned off', async () => {
    const version = async (cluster: Record<string, unknown>) =>
      (await open({ kubeconfig: plane.writeKubeconfig({ cluster }) })).transport.send({
        method: 'GET',
        path: '/version',
      });
    const distrust = { 'certificate-authority-data': undefined };
    await expect(version({ 'tls-server-name': 'localhost' })).resolves.toHaveProperty('major');
    await expect(version({ 'tls-server-name': 'other.invalid' })).rejects.toThrow(/altnames/);
    await expect(version(distrust)).rejects.toThrow(/^Cannot reach the API server at https:.*certificate/);
    await expect(version({ ...distrust, 'insecure-skip-tls-verify': true })).resolves.toHaveProperty('major');
  });

  test('a refused token is read again, by requests and by watches, and both tokens are redacted', async () => {
    const redactor = new Redactor();
    const tokenFile = join(folderWith({ token: 'expired-token\n' }), 'token');
    const kubeconfig = plane.writeKubeconfig({ user: { tokenFile } });
    const codes: unknown[] = [];
    const first = await open({ kubeconfig, redactor, onResponse: (_, code) => codes.push(code) });
    const second = await open({ kubeconfig });
    await expect(whoAmI(first.transport)).rejects.toMatchObject({ code: 401, reason: 'Unauthorized' });
    writeFileSync(tokenFile, plane.token);
    await whoAmI(first.transport);
    expect(codes).toEqual([401, 401, 401, 201]);
    await watching(second.transport, `/api/v1/namespaces/${namespace}/configmaps?watch=true&resourceVersion=0`).opened;
    expect(redactor.redact(`expired-token ${plane.token}`)).toBe('[redacted] [redacted]');
  });

  test('a rotated certificate is picked up unasked, and a half-written one is not', async () => {
    const kubeconfigOf = ({ cert, key }: { cert: string; key: string }) =>
      plane.writeKubeconfig({ user: { 'client-certificate-data': base64(cert), 'client-key-data': base64(key) } });
    const [old, next] = [await plane.clientCertificate('old'), await plane.clientCertificate('next')];
    let now = 0;
    const log = new Lines();
    const kubeconfig = kubeconfigOf(old);
    const { transport } = await open({ kubeconfig, log, clock: { ...systemClock, now: () => now } });

    writeFileSync(kubeconfig, readFileSync(kubeconfigOf({ cert: next.cert, key: old.key })));
    now += 31_000;
    await whoAmI(transport);
    await eventually(() => expect(log.lines.join()).toMatch(/Cannot renew the credentials/));
    expect((await whoAmI(transport)).username).toBe('old');

    writeFileSync(kubeconfig, readFileSync(kubeconfigOf(next)));
    now += 31_000;
    await eventually(async () => expect((await whoAmI(transport)).username).toBe('next'));
  });

  test('an exec plugin runs once for many requests, and again after a refusal', async () => {
    const answer = (token: string) =>
      JSON.stringify({ status: { token, expirationTimestamp: '2999-01-01T00:00:00Z' } });
    const script = '#!/bin/sh\ncd "$(dirname "$0")"; echo "$KUBERNETES_EXEC_INFO" >> runs; cat answer; cp next answer';
    const folder = folderWith({ plugin: script, answer: answer('revoked'), next: answer(robotToken) });
    const exec = { apiVersion: 'client.authentication.k8s.io/v1', command: join(folder, 'plugin') };
    const { transport } = await open({ kubeconfig: plane.writeKubeconfig({ user: { exec } }) });
    const users = await Promise.all(Array.from({ length: 16 }, () => whoAmI(transport)));
    expect(users.every(({ username }) => username.endsWith(':robot'))).toBe(true);
    const runs = readFileSync(join(folder, 'runs'), 'utf8').trim().split('\n');
    expect(runs.map((run) => JSON.parse(run).apiVersion)).toEqual([exec.apiVersion, exec.apiVersion]);
  });

  test('a failing plugin is named, and its output is not repeated', async () => {
    const exec = { command: 'echo', args: ['hunter2'] };
    const { transport } = await open({ kubeconfig: plane.writeKubeconfig({ user: { exec } }) });
    await expect(whoAmI(transport)).rejects.toThrow(/credential plugin echo failed: its output is not JSON$/);
  });

  test("kubeConfig() serves client-node's own APIs", async () => {
    const { CoreV1Api } = await import('@kubernetes/client-node');
    const tokenFile = join(folderWith({ token: plane.token }), 'token');
    const config = await (await open({ kubeconfig: plane.writeKubeconfig({ user: { tokenFile } }) })).kubeConfig();
    expect((await config.makeApiClient(CoreV1Api).readNamespace({ name: namespace })).metadata?.name).toBe(namespace);
  });
});

describe('proxies', () => {
  async function listening(server: http.Server) {
    await once(server.listen(0, '127.0.0.1'), 'listening');
    afterTest(() => server.close().closeAllConnections());
    return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  }

  test('plain HTTP keeps the path prefix, and carries no token', async () => {
    const echo = http.createServer(({ url, headers }, response) =>
      response.end(`${JSON.stringify({ url, headers })}\n`),
    );
    const server = `${await listening(echo)}/k8s/one/`;
    const { transport } = await open({ kubeconfig: plane.writeKubeconfig({ cluster: { server } }) });
    const seen = await transport.send({ method: 'GET', path: '/version', guard() {} });
    expect(seen).toMatchObject({ url: '/k8s/one/version', headers: { 'user-agent': 'test' } });
    expect(seen).not.toHaveProperty('headers.authorization');
    const watch = watching(transport, '/api?watch=true');
    expect(await watch.ended).toBe('clean');
    expect(JSON.parse(watch.lines[0]).url).toMatch(/^\/k8s\/one\/api\?watch=true&timeoutSeconds=(1[5-9]|20)$/);
  });

  test('proxy-url carries requests and watches through one kept tunnel', async () => {
    const tunnels: unknown[] = [];
    const proxy = http.createServer().on('connect', (request, client) => {
      tunnels.push(request.url);
      const upstream = net.connect(Number(new URL(plane.server).port), '127.0.0.1');
      afterTest(() => [client, upstream].forEach((socket) => socket.destroy()));
      client.on('error', () => {}).write('HTTP/1.1 200 OK\r\n\r\n');
      client.pipe(upstream.on('error', () => {})).pipe(client);
    });
    const cluster = { 'proxy-url': await listening(proxy) };
    const { transport } = await open({ kubeconfig: plane.writeKubeconfig({ cluster }) });
    for (let round = 0; round < 3; round++) await transport.send({ method: 'GET', path: '/version', guard() {} });
    const watch = watching(transport, `/api/v1/namespaces/${namespace}/serviceaccounts?watch=true&resourceVersion=0`);
    await eventually(() => expect(watch.lines.join()).toContain('robot'));
    expect(tunnels).toEqual([new URL(plane.server).host]);
  });
});

test('static credentials never load client-node, and after close() the process ends', async () => {
  const contents = `
    import { connect } from './client/connect.ts';
    import { Redactor } from './support/redactor.ts';
    const { transport } = await connect({ env: process.env, serviceAccountFolder: process.argv[2],
      requestTimeout: 600_000, requestsPerSecond: 0.001, userAgent: 'test', redactor: new Redactor(), log: console });
    const send = () => transport.send({ method: 'GET', path: '/version' });
    await send();
    const queued = send().catch((error) => console.log(error.name));
    const watch = { path: '/api/v1/namespaces?watch=true&resourceVersion=0', signal: new AbortController().signal };
    await transport.watch({ ...watch, onOpen() {}, onLine: () => transport.close() }).catch((error) => console.log(error.name));`;
  // The bundle lies where client-node cannot be found, so loading it would fail.
  const outfile = join(folderWith(), 'main.mjs');
  const stdin = { contents, resolveDir: fileURLToPath(new URL('../../src', import.meta.url)) };
  const banner = { js: 'const require = (await import("node:module")).createRequire(import.meta.url);' };
  const external = ['@kubernetes/client-node'];
  await build({ stdin, outfile, banner, external, bundle: true, platform: 'node', format: 'esm' });
  const account = folderWith({ token: plane.token, 'ca.crt': plane.ca });
  for (const env of [{ KUBECONFIG: plane.kubeconfig }, podEnv()]) {
    const options = { env: { HOME: account, ...env }, timeout: 20_000 };
    const output = await promisify(execFile)(process.execPath, [outfile, account], options);
    expect(output).toEqual({ stdout: 'ConnectionError\nConnectionError\n', stderr: '' });
  }
});

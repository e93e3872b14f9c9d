import { beforeAll, describe, expect, test } from '@jest/globals';
import { build } from 'esbuild';
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import http from 'node:http';
import net, { type AddressInfo } from 'node:net';
import { delimiter, join } from 'node:path';
import type { Duplex } from 'node:stream';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { sharedControlPlane, type ControlPlaneAccess } from '../../../testing/src/control-plane/index.js';
import { eventually } from '../../../testing/src/eventually.js';
import { CredentialReader } from '../../src/transport/auth/credentials.js';
import { readKubeconfig } from '../../src/transport/auth/kubeconfig.js';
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
    expect(found.map((one) => one.inPod)).toEqual([true, true, true, false]);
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

  /** A plugin that runs this script in a folder with these files, and notes its process id at each run. */
  function plugin(script: string, files: Record<string, string> = {}, entry: object = {}) {
    const folder = folderWith({
      ...files,
      runs: '',
      plugin: `#!/bin/sh\ncd "$(dirname "$0")"; echo $$ >> runs\n${script}`,
    });
    const exec = { apiVersion: 'client.authentication.k8s.io/v1', command: join(folder, 'plugin'), ...entry };
    const runs = () => readFileSync(join(folder, 'runs'), 'utf8').split('\n').filter(Boolean).map(Number);
    return { folder, exec, runs, kubeconfig: plane.writeKubeconfig({ user: { exec } }) };
  }
  const answer = (status: object) => JSON.stringify({ status });
  const hasEnded = (pid: number) => eventually(() => expect(() => process.kill(pid, 0)).toThrow(/ESRCH/));

  test.each([
    ['no expiry is kept', undefined, 1],
    ['a past expiry is asked for again', '2001-01-01T00:00:00Z', 2],
  ])("a plugin's answer with %s", async (_, expirationTimestamp, expected) => {
    const { kubeconfig, runs } = plugin('cat - answer', { answer: answer({ token: robotToken, expirationTimestamp }) });
    const target = await readKubeconfig([kubeconfig], undefined);
    const reader = new CredentialReader(new Redactor(), { timeout: 10_000, signal: new AbortController().signal });
    await reader.read(target);
    expect((await reader.read(target)).headers.authorization).toBe(`Bearer ${robotToken}`);
    expect(runs()).toHaveLength(expected);
  });

  test('a refusal that meets a routine re-read still gets new credentials', async () => {
    const files = { answer: answer({ token: 'revoked' }), next: answer({ token: 'revoked' }) };
    const { folder, kubeconfig } = plugin('cat answer; cp next answer', files);
    let now = 0;
    const { transport } = await open({ kubeconfig, clock: { ...systemClock, now: () => now } });
    await expect(whoAmI(transport)).rejects.toMatchObject({ code: 401 });
    writeFileSync(join(folder, 'answer'), answer({ token: robotToken }));
    now += 31_000;
    expect((await whoAmI(transport)).username).toMatch(/:robot$/);
  });

  test('a plugin is told of the cluster, and may answer with a certificate', async () => {
    const { cert, key } = await plane.clientCertificate('carol');
    const files = { 'ca.pem': plane.ca, answer: answer({ clientCertificateData: cert, clientKeyData: key }) };
    const entry = { provideClusterInfo: true, args: ['info'], env: [{ name: 'FILE', value: 'answer' }] };
    const { folder, exec } = plugin('printf %s "$KUBERNETES_EXEC_INFO" > "$1"; cat "$FILE"', files, entry);
    const cluster = {
      'certificate-authority-data': undefined,
      'certificate-authority': join(folder, 'ca.pem'),
      extensions: [{ name: 'client.authentication.k8s.io/exec', extension: { audience: 'a' } }],
    };
    const { transport } = await open({ kubeconfig: plane.writeKubeconfig({ cluster, user: { exec } }) });
    expect((await whoAmI(transport)).username).toBe('carol');
    expect(JSON.parse(readFileSync(join(folder, 'info'), 'utf8')).spec).toEqual({
      interactive: false,
      cluster: { server: plane.server, 'certificate-authority-data': base64(plane.ca), config: { audience: 'a' } },
    });
  });

  test('a certificate in the kubeconfig comes before a plugin', async () => {
    const { cert, key } = await plane.clientCertificate('dave');
    const { exec, runs } = plugin('exit 1');
    const user = { exec, 'client-certificate-data': base64(cert), 'client-key-data': base64(key) };
    const { transport } = await open({ kubeconfig: plane.writeKubeconfig({ user }) });
    expect([(await whoAmI(transport)).username, runs()]).toEqual(['dave', []]);
  });

  test('a hung plugin is shared, then killed and run again; close() kills one too', async () => {
    const { kubeconfig, runs } = plugin('echo log in >&2; trap "" TERM; exec sleep 60');
    const { transport } = await open({ kubeconfig, requestTimeout: 400 });
    await expect(whoAmI(transport)).rejects.toThrow(/no credentials came within 0.4 s/);
    await expect(whoAmI(transport)).rejects.toThrow(/Cannot get credentials/);
    expect(runs()).toHaveLength(1);
    await hasEnded(runs()[0]);
    await expect(whoAmI(transport)).rejects.toThrow(/Cannot get credentials/);
    expect(runs()).toHaveLength(2);

    const patient = await open({ kubeconfig, requestTimeout: 600_000 });
    const waiting = whoAmI(patient.transport).catch((error) => error.message);
    await eventually(() => expect(runs()).toHaveLength(3));
    patient.transport.close();
    await hasEnded(runs()[2]);
    expect(await waiting).toMatch(/has been closed/);
  });

  test.each([
    [{ command: 'sh', args: ['-c', 'echo log in first >&2; exit 3'] }, /sh failed: it ended with 3: log in first$/],
    [{ command: './absent', installHint: 'Install it so.' }, /absent failed: it is not installed. Install it so.$/],
    [{ command: 'echo', args: ['{}'] }, /gave no token and no certificate$/],
    [{ command: 'yes' }, /its output is too long$/],
    [{}, /names no command$/],
  ])('the failure of the plugin %j is worded', async (exec, message) => {
    const { transport } = await open({ kubeconfig: plane.writeKubeconfig({ user: { exec } }) });
    await expect(whoAmI(transport)).rejects.toThrow(message);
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

  function joinToServer(client: Duplex) {
    const upstream = net.connect(Number(new URL(plane.server).port), '127.0.0.1');
    afterTest(() => [client, upstream].forEach((socket) => socket.destroy()));
    client
      .on('error', () => {})
      .pipe(upstream.on('error', () => {}))
      .pipe(client);
  }

  /** A proxy that leads every tunnel to the API server, whatever name it is asked for. */
  async function tunnelling() {
    const tunnels: unknown[] = [];
    const logins: unknown[] = [];
    const sockets: net.Socket[] = [];
    const proxy = http.createServer().on('connect', (request, client) => {
      tunnels.push(request.url);
      logins.push(request.headers['proxy-authorization']);
      sockets.push(request.socket);
      client.write('HTTP/1.1 200 OK\r\n\r\n');
      joinToServer(client);
    });
    return { tunnels, logins, sockets, url: await listening(proxy) };
  }
  const farAway = { server: 'https://cluster.invalid:6443', 'tls-server-name': 'localhost' };

  test('HTTPS_PROXY is used, with its password kept out of the log, but never for loopback', async () => {
    const { tunnels, logins, url } = await tunnelling();
    const log = new Lines();
    const env = { HTTPS_PROXY: url.replace('http://', 'me:hunter2@') };
    await whoAmI((await open({ env, log, kubeconfig: plane.kubeconfig })).transport);
    expect(tunnels).toEqual([]);
    const connection = await open({ env, log, kubeconfig: plane.writeKubeconfig({ cluster: farAway }) });
    await whoAmI(connection.transport);
    expect([tunnels, logins]).toEqual([['cluster.invalid:6443'], [`Basic ${base64('me:hunter2')}`]]);
    expect(log.lines).toEqual([`info: The API server is reached through the proxy ${new URL(url).host}.`]);
    expect((await connection.kubeConfig()).getCurrentCluster()?.proxyUrl).toContain(new URL(url).host);
  });

  test('a large list comes compressed, except on loopback or under disable-compression', async () => {
    const path = `/api/v1/namespaces/${await newNamespace(plane)}/configmaps`;
    const data = { page: 'ein größeres Stück Text '.repeat(20_000) };
    await plane.request('POST', path, { metadata: { name: 'large' }, data });
    async function isCompressed(cluster: object) {
      const { sockets, url } = await tunnelling();
      const { transport } = await open({
        kubeconfig: plane.writeKubeconfig({ cluster: { ...cluster, 'proxy-url': url } }),
      });
      expect(await transport.send({ method: 'GET', path })).toMatchObject({ items: [{ data }] });
      return sockets[0].bytesWritten < data.page.length / 10;
    }
    expect(await isCompressed(farAway)).toBe(true);
    expect(await isCompressed({ ...farAway, 'disable-compression': true })).toBe(false);
    expect(await isCompressed({})).toBe(false);
  });

  test('a SOCKS proxy is given the name of the server to look up', async () => {
    const names: string[] = [];
    async function serve(client: net.Socket) {
      await once(client, 'data');
      client.write(Buffer.of(5, 0));
      const [request] = await once(client, 'data');
      names.push(request.subarray(5, -2).toString());
      client.write(Buffer.of(5, 0, 0, 1, 0, 0, 0, 0, 0, 0));
      joinToServer(client);
    }
    const proxy = net.createServer((client) => void serve(client));
    await once(proxy.listen(0, '127.0.0.1'), 'listening');
    afterTest(() => proxy.close());
    const cluster = { ...farAway, 'proxy-url': `socks5://127.0.0.1:${(proxy.address() as AddressInfo).port}` };
    const { transport } = await open({ kubeconfig: plane.writeKubeconfig({ cluster }) });
    for (let round = 0; round < 2; round++) await transport.send({ method: 'GET', path: '/version', guard() {} });
    expect(names).toEqual(['cluster.invalid']);
  });

  test('a tunnel that never opens is given up', async () => {
    let ended = 0;
    const proxy = http.createServer().on('connect', (_, client) => {
      afterTest(() => client.destroy());
      client.on('end', () => ended++).resume();
    });
    const cluster = { 'proxy-url': await listening(proxy) };
    await import('@kubernetes/client-node');
    const { transport } = await open({ kubeconfig: plane.writeKubeconfig({ cluster }), requestTimeout: 1000 });
    await expect(whoAmI(transport)).rejects.toThrow(/Cannot reach the API server/);
    await eventually(() => expect(ended).toBe(1));
  });

  test('proxy-url carries requests and watches through one kept tunnel', async () => {
    const { tunnels, url } = await tunnelling();
    const cluster = { 'proxy-url': url };
    const { transport } = await open({ kubeconfig: plane.writeKubeconfig({ cluster }) });
    for (let round = 0; round < 3; round++) await transport.send({ method: 'GET', path: '/version', guard() {} });
    const watch = watching(transport, `/api/v1/namespaces/${namespace}/serviceaccounts?watch=true&resourceVersion=0`);
    await eventually(() => expect(watch.lines.join()).toContain('robot'));
    expect(tunnels).toEqual([new URL(plane.server).host]);
  });
});

test('static credentials and exec plugins never load client-node, and after close() the process ends', async () => {
  const contents = `
    import { connect } from './transport/connect.ts';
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
  const exec = { command: '/bin/echo', args: [JSON.stringify({ status: { token: plane.token } })] };
  const withPlugin = plane.writeKubeconfig({ user: { exec } });
  for (const env of [{ KUBECONFIG: plane.kubeconfig }, { KUBECONFIG: withPlugin }, podEnv()]) {
    const options = { env: { HOME: account, ...env }, timeout: 20_000 };
    const output = await promisify(execFile)(process.execPath, [outfile, account], options);
    expect(output).toEqual({ stdout: 'ConnectionError\nConnectionError\n', stderr: '' });
  }
});

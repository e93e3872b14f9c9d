// Certificates, names and libraries that kubectl copes with.
import { beforeAll, describe, expect, test } from '@jest/globals';
import { build } from 'esbuild';
import { execFile } from 'node:child_process';
import { KeyObject, webcrypto } from 'node:crypto';
import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import net from 'node:net';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { sharedControlPlane, type ControlPlaneAccess } from '../../../testing/src/control-plane/index.js';
import { ServerClient } from '../../src/client/server-client.js';
import { Secret } from '../../src/kinds.js';
import { Redactor } from '../../src/support/redactor.js';
import { afterTest, folderWith, newNamespace, open, watching, whoAmI } from './support.js';

let plane: ControlPlaneAccess;
beforeAll(async () => {
  plane = await sharedControlPlane();
}, 180_000);

async function listening(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  afterTest(() => server.close().closeAllConnections());
  return server.address().port;
}

/** Runs a module, which imports from core's source, in a process of its own. */
async function outputOf(contents: string, KUBECONFIG: string, ...flags: string[]) {
  const HOME = folderWith();
  const outfile = join(HOME, 'main.mjs');
  const stdin = { contents, resolveDir: fileURLToPath(new URL('../../src', import.meta.url)) };
  const banner = { js: 'const require = (await import("node:module")).createRequire(import.meta.url);' };
  const external = ['@kubernetes/client-node'];
  await build({ stdin, outfile, banner, external, bundle: true, platform: 'node', format: 'esm' });
  return (await promisify(execFile)(process.execPath, [...flags, outfile], { env: { HOME, KUBECONFIG } })).stdout;
}

/** A root, an intermediate, and a certificate from that for an address which the server does not have. */
async function certificateChain() {
  await import('reflect-metadata');
  const x509 = await import('@peculiar/x509');
  const algorithm = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
  const issue = async (subject, extension, issuer?) => {
    const { publicKey, privateKey } = await webcrypto.subtle.generateKey(algorithm, true, ['sign', 'verify']);
    const signer = issuer ?? { subject, privateKey };
    const certificate = await x509.X509CertificateGenerator.create({
      subject,
      publicKey,
      issuer: signer.subject,
      signingKey: signer.privateKey,
      signingAlgorithm: algorithm,
      extensions: [extension],
    });
    return { subject, privateKey, cert: certificate.toString('pem') };
  };
  const authority = new x509.BasicConstraintsExtension(true);
  const root = await issue('CN=root', authority);
  const [intermediate, sibling] = [await issue('CN=ours', authority, root), await issue('CN=other', authority, root)];
  const names = new x509.SubjectAlternativeNameExtension([{ type: 'ip', value: '192.0.2.1' }]);
  const { cert, privateKey } = await issue('CN=server', names, intermediate);
  return { intermediate, sibling, cert, key: KeyObject.from(privateKey).export({ type: 'pkcs8', format: 'pem' }) };
}

test.each(['directly', 'through a proxy'])('an intermediate CA and an IP as tls-server-name work %s', async (way) => {
  const { intermediate, sibling, cert, key } = await certificateChain();
  const port = await listening(https.createServer({ cert, key }, (_, response) => response.end('{}\n')));
  const proxy = http.createServer().on('connect', (_, client) => {
    const upstream = net.connect(port, '127.0.0.1').on('error', () => {});
    afterTest(() => [client, upstream].forEach((socket) => socket.destroy()));
    client.on('error', () => {}).write('HTTP/1.1 200 OK\r\n\r\n');
    client.pipe(upstream).pipe(client);
  });
  const proxyUrl = way === 'directly' ? undefined : `http://127.0.0.1:${await listening(proxy)}`;
  const get = async (ca, name) => {
    const cluster = {
      server: `https://127.0.0.1:${port}`,
      'certificate-authority-data': Buffer.from(ca.cert).toString('base64'),
      'tls-server-name': name,
      'proxy-url': proxyUrl,
    };
    const { transport } = await open({ kubeconfig: plane.writeKubeconfig({ cluster, user: {} }) });
    return [await transport.send({ method: 'GET', path: '/' }), await watching(transport, '/').ended];
  };
  expect(await get(intermediate, '192.0.2.1')).toEqual([{}, 'clean']);
  await expect(get(intermediate, '192.0.2.2')).rejects.toThrow(/altnames/);
  await expect(get(intermediate, undefined)).rejects.toThrow(/altnames/);
  await expect(get(sibling, '192.0.2.1')).rejects.toThrow(/certificate/);
});

test.each(['José', '山田😀'])('%s can be impersonated, in requests and in watches', async (name) => {
  const user = { token: plane.token, as: name, 'as-groups': [name], 'as-user-extra': { team: [name] } };
  const { transport } = await open({ kubeconfig: plane.writeKubeconfig({ user }) });
  const groups = [name, 'system:authenticated'];
  expect(await whoAmI(transport)).toEqual({ username: name, groups, extra: { team: [name] } });
  await expect(transport.send({ method: 'GET', path: '/api/v1/secrets' })).rejects.toThrow(`User "${name}"`);
  await expect(watching(transport, '/api/v1/secrets?watch=true').opened).rejects.toThrow(`User "${name}"`);
});

test("requests keep their credentials under OpenTelemetry's HTTP instrumentation", async () => {
  // A process of its own, since the instrumentation hooks `require`, which Jest replaces.
  const contents = `
    import { trace } from '@opentelemetry/api';
    import { HttpInstrumentation } from '@opentelemetry/instrumentation-http';
    import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-base';
    import { connect } from './transport/connect.ts';
    import { Redactor } from './support/redactor.ts';
    const exporter = new InMemorySpanExporter();
    trace.setGlobalTracerProvider(new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }));
    new HttpInstrumentation();
    require('https');
    const { transport } = await connect({ env: process.env, requestTimeout: 20_000, userAgent: 'test', redactor: new Redactor(), log: console });
    const { kind } = await transport.send({ method: 'GET', path: '/api/v1/namespaces/default' });
    transport.close();
    process.on('exit', () => console.log(kind, exporter.getFinishedSpans().map(({ name }) => name).join()));`;
  expect(await outputOf(contents, plane.kubeconfig)).toBe('Namespace GET\n');
});

describe("a process's first write", () => {
  const contents = `
    import { connect } from './transport/connect.ts';
    import { Redactor } from './support/redactor.ts';
    const { transport } = await connect({ env: process.env, requestTimeout: 20_000, userAgent: 'test', redactor: new Redactor(), log: console });
    const body = JSON.stringify({ metadata: { name: 'never' } });
    const sent = transport.send({ method: 'POST', path: '/api/v1/namespaces?dryRun=All', body });
    console.log(await sent.then(({ kind }) => kind, (error) => error.name + ' ' + error.cause?.code + ': ' + error.message));
    transport.close();`;
  // undici compiles its parser once in a process, and listens to no socket until then.
  const withSlowParser = `
    const { prototype } = require('node:tls').TLSSocket;
    const [{ emit }, { compile }] = [prototype, WebAssembly];
    const closed = new Promise((resolve) => {
      prototype.emit = function (name, ...rest) {
        if (name === 'close') resolve();
        return emit.call(this, name, ...rest);
      };
    });
    WebAssembly.compile = (bytes) => closed.then(() => compile(bytes));
    ${contents}`;

  async function kubeconfigFor(server) {
    const cluster = {
      server: `https://127.0.0.1:${await listening(server)}`,
      'certificate-authority-data': undefined,
      'insecure-skip-tls-verify': true,
    };
    return plane.writeKubeconfig({ cluster, user: {} });
  }

  test.each(['resetAndDestroy', 'end'])('fails at once if the server calls %s after the handshake', async (hangUp) => {
    const { cert, key } = await certificateChain();
    let socket;
    const server = https.createServer({ cert, key }).on('connection', (each) => (socket = each));
    server.removeAllListeners('secureConnection').on('secureConnection', (secure) => {
      secure.on('error', () => {}).resume();
      (hangUp === 'end' ? secure : socket)[hangUp]();
    });
    const output = await outputOf(withSlowParser, await kubeconfigFor(server));
    expect(output).toMatch(/^ConnectionError ECONNRESET: Cannot reach/);
    expect(output).not.toContain('no answer');
  });

  test('has the same cause as a read when the server hangs up on it', async () => {
    const { cert, key } = await certificateChain();
    const server = https.createServer({ cert, key }, (request) =>
      request.resume().on('end', () => request.socket.end()),
    );
    const output = await outputOf(contents, await kubeconfigFor(server));
    expect(output).toMatch(/^ConnectionError ECONNRESET: Cannot reach .*socket hang up/);
  });

  test('works where Node.js has no WebAssembly', async () => {
    expect(await outputOf(contents, plane.kubeconfig, '--jitless')).toBe('Namespace\n');
  });
});

test("a Secret's value is redacted however Go quotes it", async () => {
  const { transport } = await open({ kubeconfig: plane.kubeconfig });
  const client = new ServerClient({ transport: () => transport, fieldManager: 'test' });
  const key = { namespace: await newNamespace(plane), name: 'a' };
  await client.create(Secret, { metadata: key });
  for (const value of ['<canary>&', 'canary"\\\n<a', 'canary\u0001\u007f\u00a0\u2028\u{e0001}a']) {
    // The server quotes the patched object when a field is unknown, and a label's value when it is invalid.
    for (const mistake of [{ unknown: 1 }, { metadata: { labels: { a: value } } }]) {
      const error = await client.patch(Secret, key, { stringData: { value }, ...mistake }).catch((each) => each);
      expect(error.message).toContain('[redacted]');
      expect(JSON.stringify([error.message, error.causes])).not.toContain('canary');
    }
  }
  const redactor = new Redactor();
  redactor.add('a<b>c');
  expect(redactor.redact(String.raw`denied: {"password":"a\u003cb\u003ec"}`)).toBe('denied: {"password":"[redacted]"}');
});

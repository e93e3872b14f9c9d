import { afterEach } from '@jest/globals';
import { randomUUID } from 'node:crypto';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import type { ControlPlaneAccess } from '../../../testing/src/control-plane/index.js';
import { FaultProxy, type FaultProxyOptions } from '../../../testing/src/faults/fault-proxy.js';
import { connect, type ConnectOptions } from '../../src/transport/connect.js';
import type { Transport } from '../../src/transport/transport.js';
import type { TransportOptions } from '../../src/transport/http/http-transport.js';
import { Redactor } from '../../src/support/redactor.js';
import { Logger, type LogLevel } from '../../src/telemetry/logger.js';

const cleanups: (() => unknown)[] = [];
afterEach(async () => {
  for (const cleanup of cleanups.splice(0).reverse()) await cleanup();
});

export function afterTest(cleanup: () => unknown) {
  cleanups.push(cleanup);
}

export class Lines extends Logger {
  readonly lines: string[] = [];
  isEnabled() {
    return true;
  }
  log(level: LogLevel, message: string) {
    this.lines.push(`${level}: ${message}`);
  }
}

/** A folder with these files, removed after the test. */
export function folderWith(files: Record<string, string | Buffer> = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'tender-client-'));
  afterTest(() => rmSync(folder, { recursive: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content, { mode: 0o700 });
  }
  return folder;
}

/** Connects with an empty home, so that the user's own kubeconfig is out of reach. */
export async function open(options: Partial<ConnectOptions & Pick<TransportOptions, 'onResponse'>>) {
  const defaults = { requestTimeout: 20_000, userAgent: 'test', redactor: new Redactor(), log: new Lines() };
  const connection = await connect({
    ...defaults,
    ...options,
    observe: () => options.onResponse,
    env: { HOME: folderWith(), ...options.env },
  });
  afterTest(() => connection.transport.close());
  return connection;
}

export async function behindProxy(
  plane: ControlPlaneAccess,
  options: Parameters<typeof open>[0] & FaultProxyOptions = {},
) {
  const proxy = await FaultProxy.start(plane, options);
  afterTest(() => proxy.close());
  const { transport } = await open({ kubeconfig: proxy.kubeconfig, ...options });
  return { proxy, transport };
}

export async function newNamespace(plane: ControlPlaneAccess) {
  const name = `test-${randomUUID().slice(0, 8)}`;
  await plane.request('POST', '/api/v1/namespaces', { metadata: { name } });
  return name;
}

export async function whoAmI(transport: Transport) {
  const path = '/apis/authentication.k8s.io/v1/selfsubjectreviews';
  const review = await transport.send({ method: 'POST', path, body: '{}' });
  return (review as { status: { userInfo: { username: string; groups: string[]; extra?: object } } }).status.userInfo;
}

/** Starts a watch. `ended` gives its error, or 'clean'. */
export function watching(transport: Transport, path: string) {
  const stop = new AbortController();
  const lines: string[] = [];
  let onOpen = () => {};
  const answered = new Promise<void>((resolve) => (onOpen = resolve));
  const onLine = (line: string) => {
    lines.push(line);
    return 'unwanted' as const;
  };
  const watch = transport.watch({ path, signal: stop.signal, onOpen, onLine });
  const opened = Promise.race([answered, watch]);
  opened.catch(() => {});
  const ended = watch.then(
    () => 'clean',
    (error: unknown) => error,
  );
  return { lines, opened, ended, stop: () => stop.abort() };
}

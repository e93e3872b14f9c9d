// Runs a kubeconfig's exec credential plugin. client-node could, but it is costly to load and cannot end one that hangs.
import { isatty } from 'node:tty';
import { type Cancel, systemClock } from '../../support/clock.js';
import { objectAt, parseJson } from '../../support/json.js';
import type { ExecEntry, Target } from './kubeconfig.js';

export interface Identity {
  readonly token: string | undefined;
  readonly cert: string | undefined;
  readonly key: string | undefined;
}

export interface ExecLimits {
  /** Milliseconds after which a run is killed. */
  readonly timeout: number;
  /** Kills a run too. */
  readonly signal: AbortSignal;
}

const CLUSTER_EXTENSION = 'client.authentication.k8s.io/exec';
const LONGEST_OUTPUT = 1 << 20;
const LONGEST_QUOTE = 1000;

/** Keeps a plugin's answer until it expires or is forgotten. Callers share a run. */
export class ExecPlugin {
  #answer: { readonly identity: Identity; readonly expires: number; readonly question: string } | undefined;
  #running: Promise<Identity> | undefined;

  constructor(private readonly limits: ExecLimits) {}

  forget(): void {
    this.#answer = undefined;
  }

  async identity(exec: ExecEntry, target: Target, ca: string | undefined): Promise<Identity> {
    const info = execInfo(exec, target, ca);
    const question = JSON.stringify([exec, info]);
    if (this.#answer?.question === question && Date.now() < this.#answer.expires) return this.#answer.identity;
    return (this.#running ??= run(exec, info, this.limits)
      .then((output) => (this.#answer = { ...parseAnswer(exec, output), question }).identity)
      .finally(() => (this.#running = undefined)));
  }
}

/** The value of KUBERNETES_EXEC_INFO, from which a plugin learns which version to answer in. */
export function execInfo(exec: ExecEntry, { cluster }: Target, ca?: string): string {
  const told = {
    server: cluster.server,
    'tls-server-name': cluster['tls-server-name'],
    'insecure-skip-tls-verify': cluster['insecure-skip-tls-verify'],
    'certificate-authority-data': ca ? Buffer.from(ca).toString('base64') : cluster['certificate-authority-data'],
    'proxy-url': cluster['proxy-url'],
    config: cluster.extensions?.find(({ name }) => name === CLUSTER_EXTENSION)?.extension,
  };
  const spec = { interactive: false, cluster: exec.provideClusterInfo ? told : undefined };
  return JSON.stringify({ apiVersion: exec.apiVersion, kind: 'ExecCredential', spec });
}

async function run(exec: ExecEntry, info: string, { timeout, signal }: ExecLimits): Promise<string> {
  const { command, args, installHint } = exec;
  if (!command) throw new Error('its exec entry names no command');
  const { spawn } = await import('node:child_process');
  signal.throwIfAborted();
  const added = Object.fromEntries((exec.env ?? []).map(({ name, value }) => [name, value]));
  const env = { ...process.env, ...added, KUBERNETES_EXEC_INFO: info };
  const child = spawn(command, args ?? [], { env, stdio: ['ignore', 'pipe', 'pipe'], signal, killSignal: 'SIGKILL' });
  let output = '';
  let complaint = '';
  let cancelDeadline: Cancel | undefined;
  return new Promise<string>((resolve, reject) => {
    const fail = (why: string): void => reject(failure(exec, complaint.trim() ? `${why}: ${complaint.trim()}` : why));
    cancelDeadline = systemClock.after(timeout, () => fail(`it was killed after ${timeout / 1000} s`));
    child.on('close', (code, killedBy) => (code === 0 ? resolve(output) : fail(`it ended with ${code ?? killedBy}`)));
    child.on('error', ({ code, message }: NodeJS.ErrnoException) => {
      fail(code === 'ENOENT' ? `it is not installed${installHint ? `. ${installHint}` : ''}` : message);
    });
    child.stdout.setEncoding('utf8').on('data', (text: string) => {
      if ((output += text).length > LONGEST_OUTPUT) fail('its output is too long');
    });
    child.stderr.setEncoding('utf8').on('data', (text: string) => {
      complaint = (complaint + text).slice(-LONGEST_QUOTE);
      // A person must see where to log in. Logs must not, since no redactor knows the new token yet.
      if (isatty(2)) process.stderr.write(text);
    });
  }).finally(() => {
    cancelDeadline?.();
    child.kill('SIGKILL');
    // The plugin's own children may hold the pipes open.
    child.stdout.destroy();
    child.stderr.destroy();
  });
}

function parseAnswer(exec: ExecEntry, output: string): { identity: Identity; expires: number } {
  const answer = parseJson(output);
  // The parser's own message would quote the output.
  if (answer === undefined) throw failure(exec, 'its output is not JSON');
  const status = objectAt(answer, ['status']) ?? {};
  const text = (field: string) => (typeof status[field] === 'string' && status[field]) || undefined;
  const identity = { token: text('token'), cert: text('clientCertificateData'), key: text('clientKeyData') };
  if (!identity.token && !identity.cert) throw failure(exec, 'it gave no token and no certificate');
  // With no expiry, an answer holds until the server refuses it.
  return { identity, expires: Date.parse(text('expirationTimestamp') ?? '') || Infinity };
}

function failure({ command }: ExecEntry, why: string): Error {
  return new Error(`the credential plugin ${command} failed: ${why}`);
}

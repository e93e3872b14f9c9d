// Reads kubeconfig files as kubectl does. client-node could, but it is costly to load and ignores some fields.
import { readFile } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { messageOf, StartupError } from '../../support/errors.js';
import { isObject } from '../../support/json.js';

/** What Tender uses of client-node's `KubeConfig`. That class has private members, so no other version's would fit it. */
export interface KubeConfigLike {
  readonly currentContext: string;
  exportConfig(): string;
}

export interface ClusterEntry {
  server?: string;
  'certificate-authority'?: string;
  'certificate-authority-data'?: string;
  'insecure-skip-tls-verify'?: boolean;
  'tls-server-name'?: string;
  'proxy-url'?: string;
  'disable-compression'?: boolean;
  extensions?: { name?: string; extension?: unknown }[] | null;
}

export interface ExecEntry {
  apiVersion?: string;
  command?: string;
  args?: string[];
  env?: { name: string; value: string }[] | null;
  provideClusterInfo?: boolean;
  installHint?: string;
}

export interface UserEntry {
  token?: string;
  tokenFile?: string;
  username?: string;
  password?: string;
  'client-certificate'?: string;
  'client-certificate-data'?: string;
  'client-key'?: string;
  'client-key-data'?: string;
  as?: string;
  'as-uid'?: string;
  'as-groups'?: string[];
  'as-user-extra'?: Record<string, string[]>;
  exec?: ExecEntry;
  'auth-provider'?: { name?: string; config?: Record<string, string> };
}

interface ContextEntry {
  cluster?: string;
  user?: string;
  namespace?: string;
}

interface KubeconfigFile {
  'current-context'?: string;
  clusters: { name: string; cluster?: ClusterEntry }[];
  users: { name: string; user?: UserEntry }[];
  contexts: { name: string; context?: ContextEntry }[];
}

/** One server and one identity. Every path in it is absolute. */
export interface Target {
  /** Says where it came from, in messages. */
  readonly origin: string;
  readonly context: string;
  readonly server: URL;
  readonly cluster: ClusterEntry;
  readonly user: UserEntry;
  readonly namespace: string | undefined;
}

export async function readKubeconfig(paths: readonly string[], wanted: string | undefined): Promise<Target> {
  return targetIn(await Promise.all(paths.map(readOne)), `the kubeconfig ${paths.join(', ')}`, wanted);
}

/** Reads a KubeConfig of client-node through its own export, so the library is not loaded here. */
export function readKubeConfigObject(config: KubeConfigLike, wanted: string | undefined): Target {
  if (typeof config.exportConfig !== 'function') {
    throw new StartupError(
      'new Operator(…): kubeConfig must be a KubeConfig of @kubernetes/client-node. For a path, use client.kubeconfig.',
    );
  }
  const file = JSON.parse(config.exportConfig()) as KubeconfigFile;
  for (const { user } of file.users) {
    // This is how `loadFromCluster` names the service account's token.
    if (user?.['auth-provider']?.name === 'tokenFile') user.tokenFile = user['auth-provider'].config?.tokenFile ?? '';
  }
  anchorPaths(file, process.cwd());
  return targetIn([file], 'the given KubeConfig', wanted);
}

/** The first file to define a name, or the current context, wins. */
function targetIn(files: readonly KubeconfigFile[], where: string, wanted: string | undefined): Target {
  const contexts = files.flatMap((file) => file.contexts);
  const known = `Its contexts: ${[...new Set(contexts.map(({ name }) => name))].join(', ') || 'none'}.`;
  const name = wanted || files.map((file) => file['current-context']).find(Boolean);
  if (!name) throw new StartupError(`No current-context is set in ${where}. ${known}`);
  const context = contexts.find((entry) => entry.name === name)?.context;
  if (!context) throw new StartupError(`There is no context "${name}" in ${where}. ${known}`);

  const origin = `context "${name}" of ${where}`;
  const cluster = files.flatMap((file) => file.clusters).find((entry) => entry.name === context.cluster)?.cluster;
  if (!cluster) throw new StartupError(`The ${origin} names the cluster "${context.cluster}", which is not defined.`);
  const user = files.flatMap((file) => file.users).find((entry) => entry.name === context.user);
  if (context.user && !user) {
    throw new StartupError(`The ${origin} names the user "${context.user}", which is not defined.`);
  }
  const namespace = context.namespace ? String(context.namespace) : undefined;
  return { origin, context: name, server: serverOf(cluster, origin), cluster, user: user?.user ?? {}, namespace };
}

export function serverOf({ server }: ClusterEntry, origin: string): URL {
  const text = typeof server === 'string' ? server.trim() : '';
  const full = text.includes('://') ? text : `https://${text}`;
  if (/^https?:/i.test(full) && URL.canParse(full)) return new URL(full);
  throw new StartupError(`The ${origin} has no valid server. It should look like https://host:6443.`);
}

/** The server's URL with no credentials and no closing slash. */
export function addressOf(server: URL): string {
  return server.origin + server.pathname.replace(/\/+$/, '');
}

async function readOne(path: string): Promise<KubeconfigFile> {
  const text = await readFile(path, 'utf8').catch((cause: unknown) => {
    throw new StartupError(`Cannot read the kubeconfig ${path}: ${messageOf(cause)}`, { cause });
  });
  const { parseDocument } = await import('yaml');
  const document = parseDocument(text, { merge: true, uniqueKeys: false });
  const [mistake] = document.errors;
  // The parser's own message quotes the line, which may hold a credential.
  if (mistake) {
    const line = mistake.linePos?.[0].line;
    throw new StartupError(`The kubeconfig ${path} is not valid YAML in UTF-8: ${mistake.code} at line ${line}.`);
  }
  const content = (document.toJS() ?? {}) as Partial<KubeconfigFile>;
  const file = {
    ...content,
    clusters: content.clusters ?? [],
    users: content.users ?? [],
    contexts: content.contexts ?? [],
  };
  if (!isObject(content) || ![file.clusters, file.users, file.contexts].every(isListOfMaps)) {
    throw new StartupError(
      `${path} is not a kubeconfig: it should be UTF-8 YAML that lists clusters, users and contexts.`,
    );
  }
  anchorPaths(file, dirname(path));
  return file;
}

function isListOfMaps(value: unknown): boolean {
  return Array.isArray(value) && value.every(isObject);
}

function anchorPaths({ clusters, users }: KubeconfigFile, folder: string): void {
  for (const { cluster } of clusters) {
    if (cluster?.['certificate-authority']) {
      cluster['certificate-authority'] = resolve(folder, cluster['certificate-authority']);
    }
  }
  for (const { user } of users) {
    for (const field of ['tokenFile', 'client-certificate', 'client-key'] as const) {
      if (user?.[field]) user[field] = resolve(folder, user[field]);
    }
    // A bare command is looked up on the PATH.
    if (user?.exec?.command && /[/\\]/.test(user.exec.command)) user.exec.command = resolve(folder, user.exec.command);
  }
}

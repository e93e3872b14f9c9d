// A lower bound, not an operator: it reads four kinds and makes a page's four writes with node:https alone.
// It caches no dependent, repairs no drift and retries nothing.
import { readFileSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { Agent, request } from 'node:https';
import { createInterface } from 'node:readline';
import { isObserved, objectsOf, type Page } from './page-objects.js';

interface Kubeconfig {
  clusters: [{ cluster: { server: string; 'certificate-authority-data': string } }];
  users: [{ user: { token: string } }];
}
type Kind = Pick<Page, 'apiVersion' | 'kind'>;

const CONCURRENCY = 16;
const { clusters, users } = JSON.parse(readFileSync(process.env['KUBECONFIG'] ?? '', 'utf8')) as Kubeconfig;
const { server, 'certificate-authority-data': authority } = clusters[0].cluster;
const { hostname: host, port } = new URL(server);
const agent = new Agent({ keepAlive: true, ca: Buffer.from(authority, 'base64') });
const authorization = `Bearer ${users[0].user.token}`;

function pathOf({ apiVersion, kind }: Kind, namespace?: string): string {
  const scope = namespace ? `/namespaces/${namespace}` : '';
  return `/${apiVersion === 'v1' ? 'api' : 'apis'}/${apiVersion}${scope}/${kind.toLowerCase()}s`;
}

function open(path: string, onReply: (reply: IncomingMessage) => void, patch?: { type: string; body: string }): void {
  const headers = patch ? { authorization, 'content-type': `application/${patch.type}` } : { authorization };
  request({ host, port, agent, path, headers, method: patch ? 'PATCH' : 'GET' }, onReply).end(patch?.body);
}

function call<T>(path: string, patch?: { type: string; body: string }): Promise<T> {
  return new Promise((resolve, reject) => {
    const read = (reply: IncomingMessage): void => {
      let text = '';
      reply.setEncoding('utf8').on('data', (chunk: string) => (text += chunk));
      reply.on('end', () =>
        (reply.statusCode ?? 500) < 300 ? resolve(JSON.parse(text) as T) : reject(new Error(text)),
      );
    };
    open(path, read, patch);
  });
}

async function follow(kind: Kind, onObject: (object: Page) => void): Promise<void> {
  const { items, metadata } = await call<{ items: Page[]; metadata: { resourceVersion: string } }>(pathOf(kind));
  items.forEach(onObject);
  open(`${pathOf(kind)}?watch=true&resourceVersion=${metadata.resourceVersion}`, (input) => {
    createInterface({ input }).on('line', (line) => onObject((JSON.parse(line) as { object: Page }).object));
  });
}

const lastSent = new Map<string, string>();
const pending: Page[] = [];
let workers = 0;

async function work(): Promise<void> {
  workers++;
  for (let page; (page = pending.shift());) {
    const { namespace, name, generation } = page.metadata;
    for (const object of objectsOf(page)) {
      const path = `${pathOf(object, namespace)}/${object.metadata.name}`;
      const body = JSON.stringify(object);
      if (lastSent.get(path) !== body) await call(`${path}?fieldManager=baseline`, { type: 'apply-patch+yaml', body });
      lastSent.set(path, body);
    }
    const body = JSON.stringify({ status: { observedGeneration: generation } });
    await call(`${pathOf(page, namespace)}/${name}/status`, { type: 'merge-patch+json', body });
  }
  workers--;
}

await follow({ apiVersion: 'v1', kind: 'ConfigMap' }, () => {});
await follow({ apiVersion: 'apps/v1', kind: 'Deployment' }, () => {});
await follow({ apiVersion: 'v1', kind: 'Service' }, () => {});
await follow({ apiVersion: 'samples.example.com/v1', kind: 'WebPage' }, (page) => {
  if (isObserved(page)) return;
  pending.push(page);
  if (workers < CONCURRENCY) void work();
});

// The same work on @dot-i/k8s-operator, which is installed in the folder that the first argument names.
// That library caches nothing, so each page that it finds at startup is applied again.
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { isObserved, objectsOf, type Page } from './page-objects.js';

interface PageEvent {
  readonly type: 'ADDED' | 'MODIFIED' | 'DELETED';
  readonly object: Page;
  readonly meta: unknown;
}

interface PeerOperator {
  readonly kubeConfig: unknown;
  watchResource(group: string, version: string, plural: string, on: (event: PageEvent) => Promise<void>): Promise<void>;
  patchResourceStatus(meta: unknown, status: object): Promise<unknown>;
}

interface ClientNode {
  KubernetesObjectApi: { makeApiClient(config: unknown): { patch(...args: unknown[]): Promise<unknown> } };
}

const load = createRequire(join(process.argv[2] ?? '', 'index.js'));
const { default: Operator } = load('@dot-i/k8s-operator') as { default: new () => PeerOperator };
const { KubernetesObjectApi } = load('@kubernetes/client-node') as ClientNode;

const operator = new Operator();
const objects = KubernetesObjectApi.makeApiClient(operator.kubeConfig);
const asApply = { headers: { 'Content-Type': 'application/apply-patch+yaml' } };

await operator.watchResource('samples.example.com', 'v1', 'webpages', async ({ type, object: page, meta }) => {
  if (type === 'DELETED' || (type === 'MODIFIED' && isObserved(page))) return;
  // It takes one event at a time, so a page's writes go together.
  await Promise.all(
    objectsOf(page).map((object) => objects.patch(object, undefined, undefined, 'dot-i', true, asApply)),
  );
  if (!isObserved(page)) await operator.patchResourceStatus(meta, { observedGeneration: page.metadata.generation });
});

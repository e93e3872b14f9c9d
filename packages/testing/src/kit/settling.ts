import type { Client } from '../../../core/src/index.js';
import { formatFieldSelector, formatSelector, type Informer, keyOf, type Runtime } from '../../../core/src/internal.js';
import { eventually } from '../eventually.js';

/** Resolves when the operator has seen all that the server holds, and has nothing left to do but for timers. */
export function untilSettled(running: () => Promise<Runtime>, admin: Client, signal: AbortSignal): Promise<void> {
  const assertSettled = async (): Promise<void> => {
    const runtime = await running();
    const { controllers } = runtime.assembly;
    const { caches, events } = runtime.assembly.cluster;
    const runs = () => controllers.reduce((sum, { history }) => sum + history.total, 0);
    await runtime.idle();
    const before = runs();
    await Promise.all(caches.informers.map((informer) => assertCurrent(informer, admin)));
    await runtime.idle();
    if (runs() !== before) throw new Error('The operator does not settle: it keeps reconciling.');
    await events.flush();
    if ((await running()) !== runtime) throw new Error('The operator does not settle: it has been started anew.');
  };
  return eventually(assertSettled, { signal });
}

async function assertCurrent({ state, selection, store }: Informer, admin: Client): Promise<void> {
  const { type, namespace, selector, fields } = selection;
  if (state === 'failed' || state === 'absent') return;
  const objects = await admin.list(type, {
    namespace,
    labelSelector: formatSelector(selector),
    fieldSelector: formatFieldSelector(fields),
  });
  const isCached = ({ metadata }: (typeof objects)[number]) =>
    store.objects.get(keyOf(metadata))?.metadata.resourceVersion === metadata.resourceVersion;
  if (state === 'loading' || objects.length !== store.objects.size || !objects.every(isCached))
    throw new Error(`The operator does not settle: its cache of ${type.plural} is behind the server.`);
}

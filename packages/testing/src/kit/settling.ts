import type { Client } from '../../../core/src/index.js';
import { formatFieldSelector, formatSelector, type Informer, keyOf, type Runtime } from '../../../core/src/internal.js';
import { eventually } from '../eventually.js';

/** Resolves when the operator has seen all that the server holds, and has nothing left to do but for timers. */
export function untilSettled(running: () => Promise<Runtime[]>, admin: Client, signal: AbortSignal): Promise<void> {
  const assertSettled = async (): Promise<void> => {
    const runtimes = await running();
    const assemblies = runtimes.map(({ assembly }) => assembly);
    const controllers = assemblies.flatMap((assembly) => assembly.controllers);
    const runs = () => controllers.reduce((sum, { history }) => sum + history.total, 0);
    const idle = () => Promise.all(runtimes.map((runtime) => runtime.idle()));
    await idle();
    const before = runs();
    const informers = assemblies.flatMap(({ cluster }) => cluster.caches.informers);
    await Promise.all(informers.map((informer) => assertCurrent(informer, admin)));
    await idle();
    if (runs() !== before) throw new Error('The operator does not settle: it keeps reconciling.');
    await Promise.all(assemblies.map(({ cluster }) => cluster.events.flush()));
    if ((await running())[0] !== runtimes[0])
      throw new Error('The operator does not settle: it has been started anew.');
  };
  return eventually(assertSettled, { signal });
}

async function assertCurrent({ state, selection, store }: Informer, admin: Client): Promise<void> {
  const { type, namespace, selector, fields } = selection;
  if (state === 'failed' || state === 'absent') return;
  const listed = await admin.list(type, {
    namespace,
    labelSelector: formatSelector(selector),
    fieldSelector: formatFieldSelector(fields),
  });
  const objects = listed.filter((object) => selection.share?.admits(object) ?? true);
  const isCached = ({ metadata }: (typeof objects)[number]) =>
    store.objects.get(keyOf(metadata))?.metadata.resourceVersion === metadata.resourceVersion;
  if (state === 'loading' || objects.length !== store.objects.size || !objects.every(isCached))
    throw new Error(`The operator does not settle: its cache of ${type.plural} is behind the server.`);
}

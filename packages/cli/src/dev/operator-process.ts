// The process that DevCluster.run starts. Its parent's going, for whatever reason, is the request to stop.
import { type Assembly, Runtime } from '../../../core/src/internal.js';
import { definedResources } from '../../../testing/src/kit/crds.js';
import { withCluster } from '../cluster-client.js';
import { loadOperator } from '../load-operator.js';
import type { ClusterFlags } from '../project.js';
import { tellError } from '../tell-error.js';
import { exit, inert, tell } from '../terminal.js';
import { crdNews } from './crd-news.js';
import { installLocally, installRemotely, localWebhooks, withoutWebhooks } from './webhooks.js';

const [module, flags = '{}', place] = process.argv.slice(2);
let runtime: Runtime | undefined;
const stop = () => void Promise.resolve(runtime?.stop()).finally(() => exit(0));
// Ctrl-C reaches the parent too.
process.on('disconnect', stop).on('SIGINT', stop).on('SIGTERM', stop);
if (!process.connected) await exit(0);

try {
  // Overrides win over every file and variable, so none of those can lead to another cluster.
  const overrides = { client: JSON.parse(flags) as ClusterFlags };
  const definition = { ...(await loadOperator(module)), kubeConfig: undefined };
  const sources = { env: process.env, cwd: process.cwd(), overrides };
  const webhooks =
    place === 'local' ? localWebhooks(sources, () => assembly) : await withoutWebhooks(definition, sources);
  runtime = await Runtime.create(definition, { ...sources, ...webhooks });
  const assembly: Assembly = runtime.assembly;
  const { spec, wiring } = assembly;
  const isAnyNew = await withCluster(spec.client, async (client) => {
    const types = definedResources(wiring.controllers, spec.admissions);
    for (const type of types) for (const line of await crdNews(client, type)) tell(inert(line));
    return place === 'local' ? installLocally(client, assembly, types) : installRemotely(client, assembly, types);
  });
  if (isAnyNew && process.connected) process.send?.('new-crds');
  await runtime.start();
} catch (error) {
  tellError(error);
  await exit(1);
}

import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, request, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { accessTo, type ControlPlaneAccess, type ControlPlaneAddress } from './access.js';
import { startControlPlane, type ControlPlane, type ControlPlaneOptions } from './start.js';

const HOST_VARIABLE = 'TENDER_CONTROL_PLANE';

/** Workload controllers act in every namespace, so tests that want them get a control plane apart from the others. */
class Planes {
  readonly #started = new Map<boolean, Promise<ControlPlane>>();

  constructor(private readonly options: ControlPlaneOptions = {}) {}

  get(wantsPods: boolean): Promise<ControlPlane> {
    const pods = wantsPods || this.options.pods === true;
    const plane = this.#started.get(pods) ?? startControlPlane({ ...this.options, pods });
    this.#started.set(pods, plane);
    return plane;
  }

  async stop(): Promise<void> {
    for (const starting of this.#started.values()) await (await starting.catch(() => undefined))?.stop();
  }
}

/**
 * Makes this process the owner of one control plane for itself and every process that it starts from now on.
 * The servers start when `sharedControlPlane` is first called, so a run that needs none pays nothing.
 * Call it in a test runner's global setup. It returns a function that stops it all, as the end of this process does.
 */
export async function hostControlPlane(options?: ControlPlaneOptions): Promise<() => Promise<void>> {
  const secret = randomUUID();
  const planes = new Planes(options);

  async function answer(url = ''): Promise<ControlPlaneAddress> {
    const [path, query] = url.split('?');
    const refresh = path === `/${secret}/refresh`;
    if (!refresh && path !== `/${secret}/address`)
      throw new Error(`${HOST_VARIABLE} belongs to another run. Unset it.`);
    const plane = await planes.get(query === 'pods');
    if (refresh) await plane.refreshGarbageCollector();
    const { server, token, kubeconfig, kubectl, directory, simulatesPods } = plane;
    return { server, token, kubeconfig, kubectl, directory, simulatesPods };
  }

  const host = createServer(({ url }, response) => {
    answer(url).then(
      (address) => response.end(JSON.stringify(address)),
      (error: Error) => response.writeHead(500).end(error.message),
    );
  });
  await once(host.listen(0, '127.0.0.1').unref(), 'listening');
  const url = `http://127.0.0.1:${(host.address() as AddressInfo).port}/${secret}`;
  process.env[HOST_VARIABLE] = url;

  return async () => {
    if (process.env[HOST_VARIABLE] === url) delete process.env[HOST_VARIABLE];
    host.close();
    await planes.stop();
  };
}

const ownPlanes = new Planes();

/**
 * The run's one control plane: the one that `hostControlPlane` offers, in this process or an ancestor, or else one
 * that is started for this process and ends with it. Others use it too, so work in a namespace of your own.
 * With `pods` it is a second one, which simulates Pods.
 */
export async function sharedControlPlane({
  pods = false,
}: Pick<ControlPlaneOptions, 'pods'> = {}): Promise<ControlPlaneAccess> {
  const host = process.env[HOST_VARIABLE];
  if (!host) return ownPlanes.get(pods);
  const query = pods ? '?pods' : '';
  return accessTo(await ask(`${host}/address${query}`), async () => {
    await ask(`${host}/refresh${query}`);
  });
}

async function ask(url: string): Promise<ControlPlaneAddress> {
  const reply = await new Promise<IncomingMessage>((resolve, reject) => {
    request(url, { method: 'POST', agent: false }, resolve).on('error', reject).end();
  }).catch((cause: unknown) => {
    throw new Error(`The process that set ${HOST_VARIABLE} does not answer. Unset the variable.`, { cause });
  });
  const content = await text(reply);
  if (reply.statusCode !== 200) throw new Error(content);
  return JSON.parse(content) as ControlPlaneAddress;
}

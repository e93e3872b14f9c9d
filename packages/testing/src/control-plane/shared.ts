import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, request, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { accessTo, type ControlPlaneAccess, type ControlPlaneAddress } from './access.js';
import { startControlPlane, type ControlPlane, type ControlPlaneOptions } from './start.js';

const HOST_VARIABLE = 'TENDER_CONTROL_PLANE';

/**
 * Makes this process the owner of one control plane for itself and every process that it starts from now on.
 * The servers start when `sharedControlPlane` is first called, so a run that needs none pays nothing.
 * Call it in a test runner's global setup. It returns a function that stops it all, as the end of this process does.
 */
export async function hostControlPlane(options?: ControlPlaneOptions): Promise<() => Promise<void>> {
  const secret = randomUUID();
  let starting: Promise<ControlPlane> | undefined;

  async function answer(path: string | undefined): Promise<ControlPlaneAddress> {
    const refresh = path === `/${secret}/refresh`;
    if (!refresh && path !== `/${secret}/address`)
      throw new Error(`${HOST_VARIABLE} belongs to another run. Unset it.`);
    const plane = await (starting ??= startControlPlane(options));
    if (refresh) await plane.refreshGarbageCollector();
    const { server, token, kubeconfig, kubectl, directory } = plane;
    return { server, token, kubeconfig, kubectl, directory };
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
    const plane = await starting?.catch(() => undefined);
    await plane?.stop();
  };
}

let ownPlane: Promise<ControlPlane> | undefined;

/**
 * The run's one control plane: the one that `hostControlPlane` offers, in this process or an ancestor, or else one
 * that is started for this process and ends with it. Others use it too, so work in a namespace of your own.
 */
export async function sharedControlPlane(): Promise<ControlPlaneAccess> {
  const host = process.env[HOST_VARIABLE];
  if (!host) return (ownPlane ??= startControlPlane());
  return accessTo(await ask(`${host}/address`), async () => {
    await ask(`${host}/refresh`);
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

import type { ObjectKey } from '../resource/object.js';
import type { ResourceType } from '../resource/resource-type.js';
import type { SubresourceOptions } from './client.js';

/** Others, such as `proxy`, may ignore `dryRun` and act. */
const WITH_DRY_RUN = new Set(['status', 'scale', 'resize', 'ephemeralcontainers', 'approval']);
const OWN_METHODS = new Map([
  ['eviction', 'evict'],
  ['exec', 'exec'],
  ['log', 'logs'],
]);

/** Throws unless `client.subresource` may send this request. */
export function requireSendable(
  type: ResourceType,
  key: ObjectKey,
  subresource: string,
  { method, body, dryRun }: SubresourceOptions,
): void {
  const subject = `${method} of the subresource "${subresource}" of ${type.kind} ${key.name}`;
  const better = type.group === '' && type.kind === 'Pod' && OWN_METHODS.get(subresource);
  if (better) throw new Error(`Use client.${better} in place of a ${subject}.`);
  if (!subresource || (method === 'GET') !== (body === undefined))
    throw new Error(`Cannot send a ${subject}: it needs a name, and a body unless it is a GET.`);
  const isHarmless = method === 'GET' ? subresource !== 'proxy' : method !== 'POST' && WITH_DRY_RUN.has(subresource);
  if (dryRun && !isHarmless)
    throw new Error(`A ${subject} is not sent in a plan or a dry run, since it might take effect.`);
}

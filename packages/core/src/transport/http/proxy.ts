// Chooses the proxy as Go does. The npm libraries for this read no address ranges, which is how clusters exempt their API server.
import { BlockList, isIP } from 'node:net';
import { StartupError } from '../../support/errors.js';
import type { Target } from '../auth/kubeconfig.js';

const LOOPBACK = ['127.0.0.0/8', '::1'];
const SCHEMES = ['http:', 'https:', 'socks5:', 'socks5h:'];

/** The kubeconfig's `proxy-url`, or else the one that the environment gives for this server. */
export function proxyFor(
  { server, cluster, origin }: Pick<Target, 'server' | 'cluster' | 'origin'>,
  env: NodeJS.ProcessEnv,
): URL | undefined {
  if (cluster['proxy-url']) return parse(String(cluster['proxy-url']), `The proxy-url of the ${origin}`);
  const secure = server.protocol === 'https:';
  const variable = secure ? 'HTTPS_PROXY' : 'HTTP_PROXY';
  const proxy = env[variable] || env[variable.toLowerCase()];
  const host = server.hostname.replace(/^\[|\]$/g, '');
  if (!proxy || isLoopback(host)) return undefined;
  const port = server.port || (secure ? '443' : '80');
  const exemptions = (env.NO_PROXY || env.no_proxy || '').toLowerCase().split(',');
  return exemptions.some((entry) => covers(entry.trim(), host, port)) ? undefined : parse(proxy, variable);
}

export function isLoopback(host: string): boolean {
  return host === 'localhost' || (isIP(host) !== 0 && LOOPBACK.some((range) => isInRange(host, range)));
}

/** The text may hold a password, so the error does not quote it. */
function parse(text: string, source: string): URL {
  const full = text.includes('://') ? text : `http://${text}`;
  const url = URL.canParse(full) ? new URL(full) : undefined;
  if (url?.hostname && SCHEMES.includes(url.protocol)) return url;
  throw new StartupError(`${source} is not an http, https or socks5 URL. It should look like http://host:3128.`);
}

function covers(entry: string, host: string, port: string): boolean {
  if (entry === '*') return true;
  const [, name = entry, onlyPort = port] = /^\[(.+)\]:(\d+)$/.exec(entry) ?? /^([^:]+):(\d+)$/.exec(entry) ?? [];
  if (!name || onlyPort !== port) return false;
  if (isIP(host)) return isInRange(host, name);
  return /^\*?\./.test(name) ? host.endsWith(name.replace('*', '')) : `.${host}`.endsWith(`.${name}`);
}

/** An address alone is a range of one. */
function isInRange(address: string, range: string): boolean {
  const [, first = range, bits] = /^(.+)\/(\d+)$/.exec(range) ?? [];
  const [family, width] = isIP(address) === 6 ? (['ipv6', 128] as const) : (['ipv4', 32] as const);
  if (isIP(first) !== isIP(address) || Number(bits) > width) return false;
  const list = new BlockList();
  list.addSubnet(first, Number(bits ?? width), family);
  return list.check(address, family);
}

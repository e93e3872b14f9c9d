// The only module that loads @kubernetes/client-node, whose import costs more than the rest of a startup.
import type { Agent } from 'node:http';
import type { RequestOptions } from 'node:https';
import type { Exec, KubeConfig } from '@kubernetes/client-node';
import { messageOf } from '../../support/errors.js';
import { execInfo, type Identity } from './exec-plugin.js';
import { addressOf, type ExecEntry, type Target } from './kubeconfig.js';

export async function toKubeConfig(target: Target): Promise<KubeConfig> {
  const { context: name, server, cluster, user, namespace } = target;
  const config = new (await import('@kubernetes/client-node')).KubeConfig();
  const tokenFile = user.tokenFile && { name: 'tokenFile', config: { tokenFile: user.tokenFile } };
  config.loadFromOptions({
    currentContext: name,
    contexts: [{ name, cluster: name, user: name, namespace }],
    clusters: [
      {
        name,
        server: addressOf(server),
        caFile: cluster['certificate-authority'],
        caData: cluster['certificate-authority-data'],
        // client-node refuses plain HTTP without this.
        skipTLSVerify: cluster['insecure-skip-tls-verify'] === true || server.protocol === 'http:',
        tlsServerName: cluster['tls-server-name'],
        // As in Go, the proxy looks the name up: often only it can.
        proxyUrl: cluster['proxy-url']?.replace(/^socks5:/, 'socks5h:'),
      },
    ],
    users: [
      {
        name,
        token: tokenFile ? undefined : user.token,
        username: user.username,
        password: user.password,
        certFile: user['client-certificate'],
        certData: user['client-certificate-data'],
        keyFile: user['client-key'],
        keyData: user['client-key-data'],
        impersonateUser: user.as,
        authProvider: user['auth-provider'] ?? tokenFile,
        exec: user.exec && withExecInfo(user.exec, target),
      },
    ],
  });
  return config;
}

/** client-node does not set this variable. */
function withExecInfo(exec: ExecEntry, target: Target): ExecEntry {
  const info = { name: 'KUBERNETES_EXEC_INFO', value: execInfo(exec, target) };
  return { ...exec, args: exec.args ?? [], env: [...(exec.env ?? []), info] };
}

/** Asks the target's `auth-provider`, such as OIDC. The function remembers an answer until it expires. */
export async function authProvider(target: Target): Promise<() => Promise<Identity>> {
  const config = await toKubeConfig(target);
  return async () => {
    const options: { headers: Record<string, string>; cert?: string | Buffer; key?: string | Buffer } = { headers: {} };
    const name = `the auth-provider ${target.user['auth-provider']?.name}`;
    try {
      await config.applyToHTTPSOptions(options);
    } catch (error) {
      // The message of a SyntaxError quotes the provider's output, so the cause is not kept either.
      const why = (error as Error).name === 'SyntaxError' ? 'its output is not JSON' : messageOf(error).trim();
      throw new Error(`${name} failed: ${why}`);
    }
    const token = options.headers.Authorization?.replace(/^Bearer /, '');
    if (!token && !options.cert) throw new Error(`${name} gave no token and no certificate`);
    return { token, cert: options.cert?.toString(), key: options.key?.toString() };
  };
}

/** A keep-alive agent that goes through the target's HTTP or SOCKS proxy. */
export async function proxyAgent(target: Target, settings: RequestOptions): Promise<Agent> {
  const config = await toKubeConfig({ ...target, cluster: { 'proxy-url': target.cluster['proxy-url'] }, user: {} });
  const options = { ...settings };
  await config.applyToHTTPSOptions(options);
  const agent = options.agent as Agent & { options?: RequestOptions };
  // client-node hands only some of the TLS settings to its agent.
  return Object.assign(agent, { keepAlive: true, options: { ...agent.options, ...settings } });
}

/** Opens the WebSocket of an exec. */
export type ExecDialer = Exec['handler'];

/** Loads client-node's Exec alone, without the generated APIs. With a dialer it never reads its KubeConfig. */
export async function loadExec(): Promise<(dialer: ExecDialer) => Exec> {
  const library = await import('@kubernetes/client-node/dist/exec.js');
  return (dialer) => new library.Exec({} as KubeConfig, dialer);
}

// The node runs in the process that owns the control plane, and a test may run in another. So a test serves its
// answers on loopback, and says where in an annotation on its namespaces.
import { type IncomingMessage, request } from 'node:http';
import { json } from 'node:stream/consumers';
import type { Namespace, Pod } from '../../../core/src/kinds.js';
import type { AdminClient } from '../control-plane/admin-client.js';

/** Its value is `<port>/<secret>/<revision>`. */
export const SCRIPT_ANNOTATION = 'testing.kube-tender.dev/pod-script';

/** What a Pod's containers do. */
export type Behaviour =
  | { readonly does: 'run' | 'hang' }
  | { readonly does: 'exit'; readonly exitCode: number; readonly message?: string | undefined };

/** A request for a container's log. */
export interface LogsCall {
  readonly pod: Pod;
  readonly container: string;
  /** Whether it asks for the log from before the last restart. */
  readonly previous: boolean;
}

/** A command that is run in a simulated container. */
export interface ExecCall {
  readonly pod: Pod;
  readonly container: string;
  readonly command: string[];
  readonly stdin: string;
}

/** What a command prints, and its exit code, which is 0 unless given. */
export interface ExecReply {
  readonly stdout?: string;
  readonly stderr?: string;
  readonly exitCode?: number;
}

/** What the node may ask a test. */
export interface Questions {
  behaviour: { call: { readonly pod: Pod }; reply: Behaviour };
  logs: { call: LogsCall; reply: string };
  exec: { call: ExecCall; reply: ExecReply };
}

export type Answer<T> = { reply?: T; error?: string };

/** The answer of the test that has the Pod's namespace. It is empty if there is no such test, or it has no rule. */
export async function askScript<Q extends keyof Questions>(
  client: AdminClient,
  question: Q,
  call: Questions[Q]['call'],
): Promise<Answer<Questions[Q]['reply']>> {
  const { metadata } = await client.send<Namespace>('GET', `/api/v1/namespaces/${call.pod.metadata.namespace}`);
  const [, port, secret] = /^(\d+)\/([\w-]+)\//.exec(metadata.annotations?.[SCRIPT_ANNOTATION] ?? '') ?? [];
  if (!port) return {};
  try {
    const reply = await new Promise<IncomingMessage>((resolve, reject) => {
      request({ host: '127.0.0.1', port, path: `/${secret}/${question}`, method: 'POST', agent: false }, resolve)
        .on('socket', (socket) => socket.unref())
        .on('error', reject)
        .end(JSON.stringify(call));
    });
    return (await json(reply)) as Answer<Questions[Q]['reply']>;
  } catch {
    // The test has ended.
    return {};
  }
}

import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { messageOf } from '../../../core/src/internal.js';
import type { Pod } from '../../../core/src/kinds.js';
import type { ControlPlaneAccess } from '../control-plane/access.js';
import { type Answer, type ExecCall, type ExecReply, type LogsCall, type Questions } from './script.js';
import { SCRIPT_ANNOTATION } from './script.js';

/** Chooses Pods: by name, by a pattern for the name, or by a function. */
export type PodFilter = string | RegExp | ((pod: Pod) => boolean);

type Rule = { question: keyof Questions; filter: PodFilter; answer: (call: never) => unknown };

/** What the Pods in a test's namespaces do. A rule holds for present and future Pods, and the latest one wins. */
export class SimulatedPods {
  readonly #rules: Rule[] = [];
  readonly #secret = randomUUID();
  #server: Promise<Server> | undefined;

  /** @internal */
  constructor(
    private readonly plane: ControlPlaneAccess,
    private readonly namespaces: readonly string[],
  ) {}

  /** They run and are ready, even those of a Job. */
  run(filter: PodFilter): Promise<void> {
    return this.#add('behaviour', filter, () => ({ does: 'run' }));
  }

  /** They run, but are not ready and do not end. */
  hang(filter: PodFilter): Promise<void> {
    return this.#add('behaviour', filter, () => ({ does: 'hang' }));
  }

  /** Their containers exit with 0. */
  finish(filter: PodFilter): Promise<void> {
    return this.#add('behaviour', filter, () => ({ does: 'exit', exitCode: 0 }));
  }

  /** Their containers exit with an error. The Pod fails, or is in CrashLoopBackOff if its policy is to restart them. */
  async fail(filter: PodFilter, { exitCode = 1, message }: { exitCode?: number; message?: string } = {}) {
    if (!Number.isInteger(exitCode) || exitCode < 1 || exitCode > 255)
      throw new Error(`The exit code of a failure is a whole number from 1 to 255, not ${exitCode}.`);
    await this.#add('behaviour', filter, () => ({ does: 'exit', exitCode, message }));
  }

  /** Gives their logs, which are otherwise empty. */
  onLogs(filter: PodFilter, log: string | ((call: LogsCall) => string | Promise<string>)): Promise<void> {
    return this.#add('logs', filter, typeof log === 'string' ? () => log : log);
  }

  /** Answers the commands that are run in them, which otherwise fail. */
  onExec(filter: PodFilter, answer: (call: ExecCall) => ExecReply | void | Promise<ExecReply | void>): Promise<void> {
    return this.#add('exec', filter, async (call) => (await answer(call)) ?? {});
  }

  /** @internal Tells the node that the rules, or the namespaces, have changed. */
  async announce(): Promise<void> {
    if (this.#rules.length === 0) return;
    const { port } = (await (this.#server ??= this.#listen())).address() as AddressInfo;
    await this.#annotate(`${port}/${this.#secret}/${this.#rules.length}`);
  }

  /** @internal */
  async close(): Promise<void> {
    const server = await this.#server;
    if (!server) return;
    await this.#annotate(null).finally(() => server.close().closeAllConnections());
  }

  #add<Q extends keyof Questions>(
    question: Q,
    filter: PodFilter,
    answer: (call: Questions[Q]['call']) => Questions[Q]['reply'] | Promise<Questions[Q]['reply']>,
  ): Promise<void> {
    this.#rules.unshift({ question, filter, answer });
    return this.announce();
  }

  async #annotate(value: string | null): Promise<void> {
    const patch = { metadata: { annotations: { [SCRIPT_ANNOTATION]: value } } };
    for (const name of this.namespaces) {
      await this.plane.request('PATCH', `/api/v1/namespaces/${name}`, patch).catch((error: { status?: number }) => {
        if (error.status !== 404) throw error;
      });
    }
  }

  async #listen(): Promise<Server> {
    const server = createServer((request, response) => {
      void this.#answer(request)
        .catch((error: unknown) => ({ error: `The test's rule threw: ${messageOf(error)}` }))
        .then((answer) => response.end(JSON.stringify(answer)));
    });
    await once(server.listen(0, '127.0.0.1').unref(), 'listening');
    return server;
  }

  async #answer(request: IncomingMessage): Promise<Answer<unknown>> {
    const rules = this.#rules.filter(({ question }) => request.url === `/${this.#secret}/${question}`);
    if (rules.length === 0) return {};
    const call = (await json(request)) as { pod: Pod };
    return { reply: await rules.find(({ filter }) => matches(filter, call.pod))?.answer(call as never) };
  }
}

function matches(filter: PodFilter, pod: Pod): boolean {
  if (typeof filter === 'function') return filter(pod);
  return typeof filter === 'string' ? pod.metadata.name === filter : pod.metadata.name.search(filter) >= 0;
}

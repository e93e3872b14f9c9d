import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { createSecureContext } from 'node:tls';
import { pause } from '../../support/clock.js';
import { messageOf, StartupError } from '../../support/errors.js';
import type { Logger } from '../../telemetry/logger.js';
import type { CertificateSource, KeyPair } from './certificate-source.js';

/** The files are read again and again, since a kubelet replaces them by moving a link, which file watchers miss. */
const POLL = 1000;

/** A certificate that something else issues into a folder, and whose authority something else publishes. */
export class FileCertificates implements CertificateSource {
  readonly problem = undefined;
  readonly #stopping = new AbortController();
  #current: KeyPair | undefined;
  #following: Promise<void> | undefined;

  constructor(
    private readonly directory: string,
    private readonly use: (pair: KeyPair) => void,
    private readonly log: Logger,
  ) {}

  async start(): Promise<void> {
    await this.#load().catch((cause: unknown) => {
      throw new StartupError(this.#complaint(cause), { cause });
    });
    this.#following = this.#follow();
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await this.#following;
  }

  async #follow(): Promise<void> {
    const { signal } = this.#stopping;
    let reported: string | undefined;
    for (await pause(POLL, signal); !signal.aborted; await pause(POLL, signal)) {
      const complaint = await this.#load().then(
        () => undefined,
        (error: unknown) => this.#complaint(error),
      );
      if (complaint && complaint !== reported) this.log.warn(`${complaint} The earlier certificate stays in use.`);
      reported = complaint;
    }
  }

  async #load(): Promise<void> {
    const read = async (name: string) => new TextDecoder().decode(await readFile(join(this.directory, name)));
    const pair = { cert: await read('tls.crt'), key: await read('tls.key') };
    if (pair.cert === this.#current?.cert && pair.key === this.#current.key) return;
    if (!pair.cert || !pair.key) throw new Error('one of them is empty');
    // Throws unless the two belong together, as between the writes of one and the other.
    createSecureContext(pair);
    this.use(pair);
    if (this.#current) this.log.info('The webhooks use a new certificate.');
    this.#current = pair;
  }

  #complaint(error: unknown): string {
    const files = `tls.crt and tls.key in ${this.directory} (webhooks.certificateDirectory)`;
    return `${files} are not a certificate and its key, as PEM: ${messageOf(error)}.`;
  }
}

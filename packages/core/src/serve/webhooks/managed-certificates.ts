import { Informer } from '../../cache/informer.js';
import type { ServerClient } from '../../client/server-client.js';
import { Secret } from '../../resource/built-in.js';
import { parseFieldSelector } from '../../resource/field-selector.js';
import { backoffDelay } from '../../support/backoff.js';
import { pause } from '../../support/clock.js';
import { messageOf } from '../../support/errors.js';
import type { Logger } from '../../telemetry/logger.js';
import { hasCode } from '../../transport/errors.js';
import type { BundleHolder } from '../../spec/webhooks.js';
import { reviseBundles } from './ca-bundles.js';
import { CertificateSecret, type ServiceKey } from './certificate-secret.js';
import type { CertificateSource, KeyPair } from './certificate-source.js';
import { authoritiesIn, type Credentials } from './certificates.js';

const RETRY = { initialInterval: 200, maxInterval: 15_000, multiplier: 2 };
/** A watch that is down, or a clock that jumps, delays a pass by no more than this. */
const LONGEST_REST = 600_000;
/** Bounds the rate of writes if something else keeps undoing ours. */
const SHORTEST_REST = 50;
const MOST_CONFLICTS = 5;
/** What a starting replica gives the API server to learn of an authority, where other replicas may be serving. */
const JOINING_DELAY = 1000;

export interface ManagedOptions {
  /** With no guard: every replica needs a certificate, and every write here is a compare-and-swap. */
  readonly client: ServerClient;
  readonly operator: string;
  readonly service: ServiceKey;
  readonly holders: readonly BundleHolder[];
  readonly lifetime: number;
  readonly use: (pair: KeyPair) => void;
  readonly log: Logger;
}

/**
 * Certificates that make and rotate themselves. Every replica follows the same three steps whenever the Secret holds
 * another certificate than the one that it serves, whether by renewal, a restore or a hand edit:
 * add its authority to the bundles, serve it once every API server has had time to learn of that, and drop the other
 * authorities once every replica has had time to do the same.
 */
export class ManagedCertificates implements CertificateSource {
  readonly #stopping = new AbortController();
  readonly #secret: CertificateSecret;
  readonly #informers: Informer[];
  readonly #serveAfter: number;
  readonly #retireAfter: number;
  readonly #warnings = new Set<string>();
  #wake = new AbortController();
  #running: Promise<unknown> | undefined;
  #served: Credentials | undefined;
  /** The Secret's certificate, and since when all bundles are known to vouch for it. */
  #trusted: { readonly cert: string; readonly since: number } | undefined;
  #failure: string | undefined;

  constructor(private readonly options: ManagedOptions) {
    const { client, service, operator, holders, lifetime, log } = options;
    this.#secret = new CertificateSecret(client, service, operator, lifetime);
    this.#serveAfter = Math.min(10_000, lifetime / 10);
    this.#retireAfter = Math.min(3_600_000, lifetime / 4);
    // The watches only say when to look. Each pass reads from the server, so that it never acts on a stale copy.
    this.#informers = [{ type: Secret, ...service }, ...holders].map(({ name, ...object }) => {
      const fields = parseFieldSelector(`metadata.name=${name}`);
      const selection = { namespace: undefined, ...object, selector: [], fields, detail: 'metadata' as const };
      const informer = new Informer(selection, { client, log, onFailure: () => {} });
      informer.listeners.add({ onChange: () => this.#wake.abort(), onState: () => {} });
      return informer;
    });
  }

  get problem(): string | undefined {
    if (this.#served && Date.now() < this.#served.notAfter) return undefined;
    return this.#failure ?? 'The webhooks have no certificate yet.';
  }

  start(): Promise<void> {
    return new Promise((afterPass) => {
      this.#running = Promise.all([this.#run(afterPass), ...this.#informers.map((informer) => informer.run())]);
    });
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    this.#wake.abort();
    for (const informer of this.#informers) informer.stop();
    await this.#running;
  }

  async #run(afterPass: () => void): Promise<void> {
    const { signal } = this.#stopping;
    let failures = 0;
    while (!signal.aborted) {
      this.#wake = new AbortController();
      let rest: number;
      try {
        rest = (await this.#pass(signal)) - Date.now();
        [failures, this.#failure] = [0, undefined];
      } catch (error) {
        failures++;
        if (signal.aborted || (hasCode(error, 409) && failures <= MOST_CONFLICTS)) continue;
        const failure = `Cannot keep the webhooks' certificate: ${messageOf(error)}.`;
        if (failure !== this.#failure) this.options.log.error(failure);
        this.#failure = failure;
        rest = backoffDelay(RETRY, failures);
      }
      afterPass();
      await pause(SHORTEST_REST, signal);
      await pause(Math.min(rest, LONGEST_REST), this.#wake.signal);
    }
    afterPass();
  }

  /** Gives the time of the next step. */
  async #pass(signal: AbortSignal): Promise<number> {
    const served = this.problem ? undefined : this.#served;
    const { credentials: stored, overdue } = await this.#secret.ensure(served, signal).catch(async (error: unknown) => {
      // Trouble with the Secret must not keep a re-applied configuration from trusting what is served.
      if (served && !hasCode(error, 409)) await this.#publish(served.authorities, false, signal);
      throw error;
    });
    const known = this.#trusted?.cert === stored.cert ? this.#trusted : undefined;
    const retires =
      known !== undefined && served?.cert === stored.cert && Date.now() >= known.since + this.#retireAfter;
    const { hadAll, hadOthers } = await this.#publish(
      [...stored.authorities, ...(served?.authorities ?? [])],
      retires,
      signal,
    );
    const { since } = (this.#trusted = known && hadAll ? known : { cert: stored.cert, since: Date.now() });

    if (!served && hadOthers) await pause(JOINING_DELAY, signal);
    const now = Date.now();
    if (served?.cert !== stored.cert && (!served || now >= since + this.#serveAfter)) {
      this.options.use(stored);
      this.#served = stored;
      if (served) this.options.log.info('The webhooks use a new certificate.');
    }
    if (overdue) throw new Error(overdue);
    const steps = [this.#secret.renewalTime(stored)];
    if (this.#served?.cert !== stored.cert) steps.push(since + this.#serveAfter);
    else if (!retires) steps.push(since + this.#retireAfter);
    return Math.min(...steps);
  }

  /** Puts the authorities into every bundle, alone or beside the present ones. Says what they held before. */
  async #publish(wanted: readonly string[], alone: boolean, signal: AbortSignal) {
    const { client, holders, service } = this.options;
    let [hadAll, hadOthers] = [true, false];
    const revise = (bundle: string): string | undefined => {
      const present = authoritiesIn(bundle, Date.now());
      const lacksOne = wanted.some((authority) => !present.includes(authority));
      hadAll &&= !lacksOne;
      hadOthers ||= present.some((authority) => !wanted.includes(authority));
      const next = [...new Set([...(alone ? [] : present), ...wanted])].join('');
      return lacksOne || (alone && next !== bundle) ? next : undefined;
    };
    // One object that cannot be written must not hold back the others.
    const results = await Promise.allSettled(
      holders.map((holder) => reviseBundles(client, holder, service, revise, signal)),
    );
    for (const result of results) {
      if (result.status === 'rejected') throw result.reason;
      for (const warning of result.value.filter((each) => !this.#warnings.has(each))) {
        this.#warnings.add(warning);
        this.options.log.warn(warning);
      }
    }
    return { hadAll, hadOthers };
  }
}

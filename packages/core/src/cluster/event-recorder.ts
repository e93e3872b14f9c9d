import { randomBytes } from 'node:crypto';
import type { RecordedEvent } from '../api/context.js';
import { hasCode } from '../transport/errors.js';
import type { ServerClient } from '../client/server-client.js';
import { Event } from '../resource/built-in.js';
import type { KubernetesObject, ObjectKey } from '../resource/object.js';
import { systemClock, timestamp } from '../support/clock.js';
import { messageOf } from '../support/errors.js';
import { RecentMap } from '../support/recent-map.js';
import { Semaphore } from '../support/semaphore.js';
import type { Logger } from '../telemetry/logger.js';
import { shorten } from '../support/shorten.js';

interface Series {
  readonly key: ObjectKey;
  readonly firstTimestamp: string;
  count: number;
  isStored: boolean;
  isSending: boolean;
  sentCount: number;
}

const MOST_SERIES = 4096;
const MOST_WAITING = 1000;
/** client-go's limits: a burst per object, then one every five minutes. */
const BURST = 25;
const REFILL = 300_000;

/** Writes Kubernetes Events in the background. A repeat raises a count, and a failure never fails a reconciliation. */
export class EventRecorder {
  readonly #series = new RecentMap<Series>(MOST_SERIES);
  readonly #allowances = new RecentMap<{ tokens: number; at: number }>(MOST_SERIES);
  readonly #senders = new Semaphore(4);
  readonly #pending = new Set<Promise<void>>();
  #lastProblem: string | undefined;

  constructor(
    private readonly client: ServerClient,
    private readonly operator: string,
    private readonly log: Logger,
  ) {}

  record(subject: KubernetesObject, { type = 'Normal', reason, message }: RecordedEvent): void {
    if (this.client.isPreview) return;
    const { uid, name, namespace = 'default' } = subject.metadata;
    const event = { type, reason: shorten(reason, 128), message: shorten(message, 1000) };
    const id = `${uid} ${type} ${event.reason} ${event.message}`;
    const series = this.#series.get(id) ?? {
      key: { namespace, name: eventName(name) },
      firstTimestamp: timestamp(),
      count: 0,
      isStored: false,
      isSending: false,
      sentCount: 0,
    };
    series.count++;
    this.#series.set(id, series);
    if (series.isSending || this.#pending.size >= MOST_WAITING || !this.#isAllowed(`${uid} ${type} ${event.reason}`))
      return;
    series.isSending = true;
    const sending = this.#senders
      .run(() => this.#send(series, subject, event))
      .finally(() => this.#pending.delete(sending));
    this.#pending.add(sending);
  }

  async flush(): Promise<void> {
    await Promise.all(this.#pending);
  }

  #isAllowed(id: string): boolean {
    const at = systemClock.now();
    const before = this.#allowances.get(id) ?? { tokens: BURST, at };
    const tokens = Math.min(BURST, before.tokens + (at - before.at) / REFILL);
    this.#allowances.set(id, { tokens: tokens >= 1 ? tokens - 1 : tokens, at });
    return tokens >= 1;
  }

  async #send(series: Series, subject: KubernetesObject, event: RecordedEvent): Promise<void> {
    try {
      while (series.sentCount < series.count) {
        const { count } = series;
        await this.#store(series, subject, event, count);
        series.sentCount = count;
      }
    } catch (error) {
      // A namespace that is being deleted takes no new events.
      const isExpected =
        hasCode(error, 404) ||
        (hasCode(error, 403) && error.causes.some(({ reason }) => reason === 'NamespaceTerminating'));
      const problem = `Cannot record an Event: ${messageOf(error)}`;
      if (!isExpected && problem !== this.#lastProblem) this.log.warn((this.#lastProblem = problem));
    } finally {
      series.isSending = false;
    }
  }

  async #store(
    series: Series,
    { apiVersion, kind, metadata }: KubernetesObject,
    event: RecordedEvent,
    count: number,
  ): Promise<void> {
    const { key, firstTimestamp } = series;
    const latest = { count, lastTimestamp: timestamp() };
    if (series.isStored) {
      // The server drops an Event after an hour.
      series.isStored = await this.client.patch(Event, key, latest).then(
        () => true,
        (error: unknown) => (hasCode(error, 404) ? false : Promise.reject(error)),
      );
      if (series.isStored) return;
    }
    const involvedObject = { apiVersion, kind, name: metadata.name, namespace: metadata.namespace, uid: metadata.uid };
    const origin = { source: { component: this.operator }, reportingComponent: this.operator };
    // Set first: after a lost reply the Event may exist, and a patch finds out.
    series.isStored = true;
    await this.client.create(Event, { metadata: key, involvedObject, ...event, ...origin, firstTimestamp, ...latest });
  }
}

/** Some kinds allow names that an Event may not have. */
function eventName(subject: string): string {
  const stem = subject
    .slice(0, 200)
    .replace(/[^a-z0-9]+/g, '-')
    .replace(/^-|-$/g, '');
  return `${stem || 'event'}.${randomBytes(8).toString('hex')}`;
}

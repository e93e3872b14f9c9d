import { isPausedFor } from '../dependents/pause.js';
import type { Change } from '../cache/store.js';
import type { ControllerSpec } from '../spec/specs.js';
import type { KubernetesObject } from '../resource/object.js';
import { systemClock, timestamp } from '../support/clock.js';
import { RecentMap } from '../support/recent-map.js';
import type { Logger } from '../telemetry/logger.js';
import { isHeldBy } from './finalizers.js';

/** The server gives up on a request after this long, so no deletion that began before the finalizer can end later. */
const LONGEST_REQUEST = 60_000;
const MOST_RECENT = 10_000;

/**
 * The server reads an object's finalizers and deletes it in two steps, so a finalizer that is added between them holds
 * nothing. This keeps the primaries that may have gone that way, for a cleanup from memory.
 */
export class MissedCleanups {
  readonly #finalizedAt = new RecentMap<number>(MOST_RECENT);
  readonly #primaries = new Map<string, KubernetesObject>();

  constructor(
    private readonly controller: ControllerSpec,
    private readonly log: Logger,
  ) {}

  /** Keeps a primary that left the cache with a new finalizer and no warning. It may also just have left a selector. */
  notice({ key, previous, current }: Change): void {
    if (!previous) return;
    const wasHeld = isHeldBy(this.controller, previous);
    if (current?.metadata.uid === previous.metadata.uid) {
      if (!wasHeld && isHeldBy(this.controller, current)) this.#finalizedAt.set(key, systemClock.now());
      return;
    }
    const age = systemClock.now() - (this.#finalizedAt.get(key) ?? -Infinity);
    this.#finalizedAt.delete(key);
    if (
      !wasHeld ||
      age > LONGEST_REQUEST ||
      previous.metadata.deletionTimestamp ||
      isPausedFor(this.controller, previous)
    )
      return;
    const metadata = Object.freeze({ ...previous.metadata, deletionTimestamp: timestamp() });
    this.#primaries.set(key, Object.freeze({ ...previous, metadata }));
  }

  /** The primary as it was last seen, marked as being deleted. */
  get(key: string): KubernetesObject | undefined {
    return this.#primaries.get(key);
  }

  keys(): string[] {
    return [...this.#primaries.keys()];
  }

  delete(key: string): void {
    this.#primaries.delete(key);
  }

  /** Another replica may give the name to a new primary, whose objects a later cleanup would take. */
  giveUp(keys: (key: string) => boolean): void {
    for (const key of [...this.#finalizedAt.keys()].filter(keys)) this.#finalizedAt.delete(key);
    for (const resource of this.keys().filter(keys)) {
      this.#primaries.delete(resource);
      this.log.warn('It is gone, and its cleanup may be unfinished: this replica no longer holds it.', { resource });
    }
  }
}

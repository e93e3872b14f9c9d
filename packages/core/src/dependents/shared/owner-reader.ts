import { setImmediate as nextEventLoopTick } from 'node:timers/promises';
import { type KubernetesObject, keyOf, type ObjectKey } from '../../resource/object.js';
import { asError } from '../../support/errors.js';
import { mapBounded, Semaphore } from '../../support/semaphore.js';
import type { Contribution, Contributions, Member } from './contributions.js';
import type { Cluster } from '../../cluster/cluster.js';

const AT_ONCE = 16;

/** An owner, with the controller that is responsible for its kind. */
export interface Candidate {
  readonly id: string;
  readonly member: Member;
  readonly owner: ObjectKey;
}

/** What the server and a new call of `contribute` said of one owner. */
export type Reading =
  | { readonly state: 'gone' }
  | { readonly state: 'unreadable'; readonly error: Error }
  | { readonly state: 'present'; readonly contribution: Contribution; readonly isOrphaning: boolean };

/** By key. An owner that does not exist has no entry. */
type Found = Map<string, KubernetesObject | Error>;

/** The owners of one controller that are read together. */
interface Batch {
  readonly owners: ObjectKey[];
  /** When its first request was sent. Until then it is later than any moment. */
  begunAt: number;
  readonly found: Promise<Found>;
}

/** Reads owners from the server and asks for their parts. One reading serves all the objects that were seen before it. */
export class OwnerReader {
  readonly #last = new Map<string, { readonly batch: Batch; readonly reading: Promise<Reading> }>();
  readonly #gathering = new Map<Member, Batch>();
  readonly #calls = new Semaphore(AT_ONCE);
  #clock = 0;

  constructor(
    private readonly cluster: Cluster,
    private readonly contributions: Contributions,
  ) {}

  /** A logical timestamp to pass to `readAfter`. It is a counter, not a time of day. */
  now(): number {
    return ++this.#clock;
  }

  /** Gives a reading of each candidate that began after the moment. It never rejects. */
  async readAfter(moment: number, candidates: readonly Candidate[]): Promise<Reading[]> {
    // An earlier reading ends first, so that all the objects that come meanwhile share the next.
    await Promise.all(
      candidates.flatMap(({ id }) => {
        const last = this.#last.get(id);
        return last && last.batch.begunAt < moment ? last.reading : [];
      }),
    );
    return Promise.all(
      candidates.map((candidate) => {
        const last = this.#last.get(candidate.id);
        return last && last.batch.begunAt > moment ? last.reading : this.#read(candidate);
      }),
    );
  }

  forget(id: string): void {
    this.#last.delete(id);
  }

  forgetAll(): void {
    this.#last.clear();
  }

  #read({ id, member, owner }: Candidate): Promise<Reading> {
    const batch = this.#gathering.get(member) ?? this.#gather(member);
    batch.owners.push(owner);
    const reading = batch.found
      .then((found) => this.#ask(member, found.get(keyOf(owner))))
      .catch((error: unknown): Reading => ({ state: 'unreadable', error: asError(error) }));
    this.#last.set(id, { batch, reading });
    return reading;
  }

  #gather(member: Member): Batch {
    const found = nextEventLoopTick().then(() => {
      this.#gathering.delete(member);
      batch.begunAt = this.now();
      return this.#fetch(member, batch.owners);
    });
    const batch: Batch = { owners: [], begunAt: Infinity, found };
    this.#gathering.set(member, batch);
    return batch;
  }

  async #ask(member: Member, object: KubernetesObject | Error | undefined): Promise<Reading> {
    if (!object) return { state: 'gone' };
    if (object instanceof Error) return { state: 'unreadable', error: object };
    const contribution = await this.#calls.run(() => this.contributions.ask(member, object));
    if (contribution.isNews) member.controller?.trigger(keyOf(object.metadata), 'contributionsChanged');
    const { deletionTimestamp, finalizers } = object.metadata;
    return {
      state: 'present',
      contribution,
      isOrphaning: Boolean(deletionTimestamp && finalizers?.includes('orphan')),
    };
  }

  /** Brings the cache up to what it reads. */
  async #fetch(member: Member, owners: readonly ObjectKey[]): Promise<Found> {
    const { client, caches } = this.cluster;
    const { resource } = member;
    const found: Found = new Map();
    const scope = listScope(member, owners);
    if (!scope) {
      await mapBounded(owners, AT_ONCE, async (owner) => {
        const object = await caches.refresh(resource, owner).catch(asError);
        if (object) found.set(keyOf(owner), object);
      });
      return found;
    }
    const wanted = new Set(owners.map(keyOf));
    for (const object of await client.list(resource, scope)) {
      if (!wanted.has(keyOf(object.metadata))) continue;
      caches.observe(resource, object);
      found.set(keyOf(object.metadata), object);
    }
    return found;
  }
}

/** Where one list finds all the owners, if that is cheaper: they must be many, and a good part of all there are. */
function listScope(
  { controller }: Member,
  owners: readonly ObjectKey[],
): { namespace: string | undefined } | undefined {
  if (!controller || owners.length <= AT_ONCE || owners.length * 10 <= controller.primaries.size) return undefined;
  const namespace = owners[0]?.namespace;
  if (owners.every((owner) => owner.namespace === namespace)) return { namespace };
  const isWatchedWhole = controller.primaries.informers().some(({ selection }) => selection.namespace === undefined);
  return isWatchedWhole ? { namespace: undefined } : undefined;
}

import type { BulkDependent, KubernetesDependent } from '../../api/dependents.js';
import { targetOf } from '../../apply/desired-state.js';
import type { WiredDependent } from '../../spec/wired.js';
import { type Desired, type KubernetesObject, keyOf, type ObjectKey } from '../../resource/object.js';
import type { ResourceType } from '../../resource/resource-type.js';
import { TerminalError } from '../../support/errors.js';
import type { Run } from '../runner.js';

/** One object that `desired` gives. */
export interface Wanted {
  readonly key: string;
  readonly target: ObjectKey;
  readonly desired: Desired<KubernetesObject>;
  /** Set where `keepOnDeletion` differs between the objects of one dependent. */
  readonly isKept?: boolean;
  /** Not even `recreate` deletes it. */
  readonly isNeverDeleted?: boolean;
  /** The version of the object that `desired` was shown, on which the write is conditional. */
  readonly shown: KubernetesObject | undefined;
  /** A deleted object that this one replaces. `desired` was shown it in place of a live one. */
  readonly former?: KubernetesObject | undefined;
}

/** The object at a key, if it exists and the primary may write it. */
export type Lookup = (key: string) => KubernetesObject | undefined;

const MOST_CALLS = 5;

/**
 * Calls a single or bulk dependent's `desired` until its `live` argument holds the objects that will be written.
 * Their names are known only from its answer, so the first call rests on a guess.
 */
export class DesiredObjects {
  constructor(
    private readonly type: ResourceType,
    private readonly wired: WiredDependent,
  ) {}

  ask(run: Run, guess: readonly KubernetesObject[], lookup: Lookup): Promise<Wanted[]> {
    return this.wired.spec.role === 'bulk'
      ? this.#askForSet(run, guess, lookup)
      : this.#askForOne(run, guess[0], lookup);
  }

  /** Asks as if the deleted objects still existed, so that their replacements get the same generated values. */
  async askWithFormers(
    run: Run,
    guess: readonly KubernetesObject[],
    lookup: Lookup,
    formers: ReadonlyMap<string, KubernetesObject>,
  ): Promise<Wanted[]> {
    const wanted = await this.ask(run, guess, (key) => formers.get(key) ?? lookup(key));
    return wanted.map((item) => (formers.has(item.key) ? { ...item, shown: undefined, former: item.shown } : item));
  }

  async #askForOne(run: Run, guess: KubernetesObject | undefined, lookup: Lookup): Promise<Wanted[]> {
    const dependent = this.wired.instance as KubernetesDependent<KubernetesObject, KubernetesObject>;
    let live = guess;
    let successor: Wanted | undefined;
    for (let calls = 0; calls < MOST_CALLS; calls++) {
      const desired = await dependent.desired(run.primary, run.context, live);
      const target = targetOf(this.type, desired, run.primary.metadata);
      const wanted = { key: keyOf(target), target, desired, shown: undefined };
      if (live && keyOf(live.metadata) === wanted.key) return [{ ...wanted, shown: live }];
      // The name is made from the old object's, as in "v3" to "v4", so only the earlier answer is meaningful.
      if (successor && successor.key !== wanted.key) return [successor];
      const existing = lookup(wanted.key);
      if (!live && !existing) return [wanted];
      successor = !existing && live?.metadata.namespace === target.namespace ? wanted : undefined;
      live = existing;
    }
    throw unstableNames(this.type);
  }

  async #askForSet(run: Run, guess: readonly KubernetesObject[], lookup: Lookup): Promise<Wanted[]> {
    const dependent = this.wired.instance as BulkDependent<KubernetesObject, KubernetesObject>;
    let live = guess;
    for (let calls = 0; calls < MOST_CALLS; calls++) {
      const wanted = this.#itemsIn(await dependent.desired(run.primary, run.context, live), run, live);
      const unseen = wanted.flatMap(({ key, shown }) => (shown ? [] : (lookup(key) ?? [])));
      const related = calls === 0 ? withoutOtherNamespaces(live, wanted, run) : live;
      if (unseen.length === 0 && related.length === live.length) return wanted;
      live = [...related, ...unseen].sort((a, b) => (keyOf(a.metadata) < keyOf(b.metadata) ? -1 : 1));
    }
    throw unstableNames(this.type);
  }

  #itemsIn(answer: unknown, { primary }: Run, live: readonly KubernetesObject[]): Wanted[] {
    if (!Array.isArray(answer))
      throw new TerminalError('desired must give a list. To have no objects, give an empty one.');
    const liveByKey = new Map(live.map((object) => [keyOf(object.metadata), object]));
    const items = new Map<string, Wanted>();
    for (const desired of answer as Desired<KubernetesObject>[]) {
      const target = targetOf(this.type, desired, { namespace: primary.metadata.namespace });
      const key = keyOf(target);
      if (items.has(key)) throw new TerminalError(`desired gives ${this.type.kind} ${key} twice.`);
      items.set(key, { key, target, desired, shown: liveByKey.get(key) });
    }
    return [...items.values()];
  }
}

/** Leaves out the unwanted objects that could lend their values to a wanted one in another namespace. */
function withoutOtherNamespaces(
  live: readonly KubernetesObject[],
  wanted: readonly Wanted[],
  { primary }: Run,
): readonly KubernetesObject[] {
  const shown = new Set(wanted.map((item) => item.shown));
  if (wanted.length === 0 || live.every((object) => shown.has(object))) return live;
  const names = new Set(wanted.map(({ target }) => target.name));
  const namespaces = new Set([primary.metadata.namespace, ...wanted.map(({ target }) => target.namespace)]);
  return live.filter(
    (object) => shown.has(object) || (namespaces.has(object.metadata.namespace) && !names.has(object.metadata.name)),
  );
}

function unstableNames({ kind }: ResourceType): Error {
  return new TerminalError(`desired names another ${kind} each time that it is shown the one that it named before.`);
}

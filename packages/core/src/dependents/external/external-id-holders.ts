import { EXTERNAL_IDS_ANNOTATION, type IdRecord, parseIdRecord } from '../../apply/marks.js';
import { holdsAnnotation } from '../../apply/ownership.js';
import { compact } from '../../cache/compact.js';
import { type KubernetesObject, keyOf, parseKey } from '../../resource/object.js';
import { MultiMap } from '../../support/multi-map.js';
import type { ControllerHandle } from '../controller-handle.js';

/** One primary's place for the ids of one dependent. */
export interface Holder {
  readonly controller: ControllerHandle;
  /** `<controller>/<dependent>`. */
  readonly mark: string;
  readonly key: string;
}

/** What is wrong with the ids that one holder records. */
export interface Verdict {
  /** Another primary has the better claim to these. */
  readonly lost: ReadonlySet<string>;
  /** Another primary has as good a claim to these. */
  readonly disputed: ReadonlySet<string>;
  /** The holders of those claims. */
  readonly rivals: readonly Holder[];
}

interface Holdings {
  readonly holder: Holder;
  readonly recorded: readonly string[];
  /** The ids of the objects that the outside system last showed for this holder, while this process ran. */
  readonly confirmed: ReadonlySet<string>;
}

const nameOf = ({ mark, key }: Holder): string => `${mark} ${key}`;

/** The primary's record of ids, or nothing if it is malformed. */
export function recordOn({ metadata }: KubernetesObject): IdRecord | undefined {
  return parseIdRecord(metadata.annotations?.[EXTERNAL_IDS_ANNOTATION], keyOf(metadata));
}

/**
 * Which primaries hold each id of one external dependent class. Anyone can write any id on their own primary, so
 * where two hold the same, a confirmed id is the best claim, and a record that this operator wrote is the next.
 */
export class IdHolders {
  readonly #holdings = new Map<string, Holdings>();
  readonly #byId = new MultiMap();

  /** Ids that may repeat say nothing of who holds an object, so none is noted. */
  constructor(private readonly mayRepeat: boolean) {}

  noteRecorded(holder: Holder, recorded: readonly string[]): void {
    this.#update(holder, { recorded });
  }

  noteConfirmed(holder: Holder, ids: readonly string[]): void {
    this.#update(holder, { confirmed: new Set(ids) });
  }

  forget(holder: Holder): void {
    this.#update(holder, { recorded: [], confirmed: new Set() });
  }

  /** The other primaries that hold the id, unless it is confirmed for this one. */
  rivalsFor(holder: Holder, id: string): Holder[] {
    if (this.#isConfirmed(holder, id)) return [];
    return this.#byId
      .get(id)
      .flatMap((name) => this.#holdings.get(name)?.holder ?? [])
      .filter(
        ({ controller, key }) => key !== holder.key || controller.spec.resource !== holder.controller.spec.resource,
      );
  }

  /** Sends no request unless another primary holds one of the ids. */
  async judge(holder: Holder, ids: readonly string[], signal: AbortSignal): Promise<Verdict> {
    const [lost, disputed, rivals] = [new Set<string>(), new Set<string>(), new Set<Holder>()];
    const read = new Map<string, Promise<boolean>>();
    const hasOurRecord = (each: Holder): Promise<boolean> => {
      const answer = read.get(nameOf(each)) ?? isRecordOurs(each, signal);
      read.set(nameOf(each), answer);
      return answer;
    };
    for (const id of ids) {
      for (const rival of this.rivalsFor(holder, id)) {
        const isOurs = await hasOurRecord(holder);
        const isSameDependent = rival.mark === holder.mark;
        // One class may serve two outside systems, whose ids can be equal by chance.
        if (isOurs && !isSameDependent) continue;
        if (this.#isConfirmed(rival, id)) lost.add(id);
        else if (isOurs === (await hasOurRecord(rival))) disputed.add(id);
        else if (isOurs) continue;
        else lost.add(id);
        rivals.add(rival);
      }
      if (lost.has(id)) disputed.delete(id);
    }
    return { lost, disputed, rivals: [...rivals] };
  }

  #isConfirmed(holder: Holder, id: string): boolean {
    return this.#holdings.get(nameOf(holder))?.confirmed.has(id) ?? false;
  }

  #update(holder: Holder, change: Partial<Holdings>): void {
    if (this.mayRepeat) return;
    const name = nameOf(holder);
    const before = this.#holdings.get(name) ?? { holder, recorded: [], confirmed: new Set<string>() };
    const after = { ...before, ...change };
    for (const id of [...before.recorded, ...before.confirmed]) this.#byId.delete(id, name);
    for (const id of [...after.recorded, ...after.confirmed]) this.#byId.add(id, name);
    if (after.recorded.length + after.confirmed.size > 0) this.#holdings.set(name, after);
    else this.#holdings.delete(name);
  }
}

/** Asks the server, since cached primaries do not keep who wrote their fields. */
export async function isRecordOurs({ controller, key }: Holder, signal: AbortSignal): Promise<boolean> {
  const primary = await controller.cluster.client.get(controller.spec.resource, parseKey(key), { signal });
  return (
    primary !== undefined && holdsAnnotation(controller.operator.name, compact(primary, true), EXTERNAL_IDS_ANNOTATION)
  );
}

import { EXTERNAL_IDS_ANNOTATION, type IdRecord, type Ids, parseIdRecord } from '../../apply/marks.js';
import type { Change } from '../../cache/store.js';
import { type KubernetesObject, keyOf } from '../../resource/object.js';
import { canonical, own } from '../../support/json.js';
import { RecentMap } from '../../support/recent-map.js';
import { type Holder, type IdHolders, isRecordOurs, recordOn } from './external-id-holders.js';
import type { ControllerHandle } from '../controller-handle.js';
import type { Run } from '../runner.js';

export interface CheckedIds {
  /** The recorded ids that may be handed to the user's code. */
  readonly own: Ids;
  /** The names of the items whose id another primary records too, with as good a claim. */
  readonly disputed: readonly string[];
}

const MOST_UNRECORDED = 1000;
const RETRY_RECORD = 5000;

/** Each controller's dependents by mark. They share one annotation. */
const dependentsOf = new WeakMap<ControllerHandle, Map<string, ExternalIds>>();

/** The ids that an outside system generated for one dependent's objects, as recorded on its primaries. */
export class ExternalIds {
  /** By the primary's uid. While the server refuses the record, each retry would make another object without them. */
  readonly #unrecorded = new RecentMap<Ids>(MOST_UNRECORDED);

  constructor(
    private readonly mark: string,
    private readonly controller: ControllerHandle,
    private readonly holders: IdHolders,
  ) {
    dependentsOf.set(controller, new Map(dependentsOf.get(controller)).set(mark, this));
  }

  onPrimaryChange({ key, previous, current }: Change): void {
    const isSame = previous?.metadata.uid === current?.metadata.uid;
    if (previous && !isSame) this.holders.forget(this.#holder(key));
    if (current && (!isSame || textOn(current) !== textOn(previous)))
      this.holders.noteRecorded(this.#holder(key), Object.values(own(recordOn(current)?.ids, this.mark) ?? {}));
  }

  /** The outside system has just shown objects with these ids for the primary. */
  confirm({ metadata }: KubernetesObject, ids: readonly string[]): void {
    const key = keyOf(metadata);
    if (this.controller.primaries.get(key)?.metadata.uid === metadata.uid)
      this.holders.noteConfirmed(this.#holder(key), ids);
  }

  /** The primary's ids, less those that another primary holds. With `fresh`, as the server has them now. */
  async checked(run: Run, fresh: boolean): Promise<CheckedIds> {
    if (this.controller.primaries.isLoading()) await this.controller.primaries.settled();
    const primary = await run.storedPrimary(fresh);
    const all = requireRecord(textOn(primary), run.key).ids;
    const recorded = Object.entries(own(all, this.mark) ?? {});
    if (fresh && recorded.length === 0) this.#warnOfRename(run, Object.keys(all));
    const ids = recorded.map(([, id]) => id);
    const { lost, disputed, rivals } = await this.holders.judge(this.#holder(run.key), ids, run.signal);
    if (rivals.length > 0) {
      const names = rivals.map(({ controller, key }) => `${controller.spec.resource.kind} ${key}`).join(', ');
      run.context.log.warn(`An id in ${EXTERNAL_IDS_ANNOTATION} is not used, since it is also held by ${names}.`);
    }
    if (lost.size > 0 && !primary.metadata.deletionTimestamp) await this.#dropCopied(run, lost, rivals);
    const usable = recorded.filter(([, id]) => !lost.has(id) && !disputed.has(id));
    return {
      own: { ...Object.fromEntries(usable), ...this.#unrecorded.get(primary.metadata.uid) },
      disputed: recorded.filter(([, id]) => disputed.has(id)).map(([name]) => name),
    };
  }

  /** Only the ids that are beyond doubt. A damaged record must not fail the poll of all the others: a run reports it. */
  forPoll(primary: KubernetesObject): Ids {
    const holder = this.#holder(keyOf(primary.metadata));
    const recorded = Object.entries(own(recordOn(primary)?.ids, this.mark) ?? {});
    const usable = recorded.filter(([, id]) => this.holders.rivalsFor(holder, id).length === 0);
    return { ...Object.fromEntries(usable), ...this.#unrecorded.get(primary.metadata.uid) };
  }

  /** Whether the id has yet to be stored, or was stored before a restore: a record that we wrote is the better claim. */
  needsRecord({ key, primary }: Run, name: string): boolean {
    const { uid } = primary.metadata;
    if (own(this.#unrecorded.get(uid), name) !== undefined) return true;
    return (recordOn(this.controller.primaries.get(key) ?? primary)?.uid ?? uid) !== uid;
  }

  /** Records one item's id on the primary, or with no id removes it. */
  async record(run: Run, name: string, id: string | undefined): Promise<void> {
    this.#remember(run, name, id);
    if (await this.#rewrite(run, (all) => withEntry(all, this.mark, withEntry(own(all, this.mark), name, id))))
      this.#remember(run, name, undefined);
    else run.wakeAfter(RETRY_RECORD);
  }

  /**
   * A write makes the whole record count as ours, the other dependents' ids included. So it drops those that another
   * primary has the better claim to. While one is disputed it gives false, and writes nothing.
   */
  async #rewrite(run: Run, change: (ids: IdRecord['ids']) => IdRecord['ids'] | undefined): Promise<boolean> {
    const kept = change(requireRecord(textOn(await run.storedPrimary(false)), run.key).ids);
    const lostByMark = new Map<string, ReadonlySet<string>>();
    for (const [mark, other] of dependentsOf.get(this.controller) ?? []) {
      if (other === this) continue;
      const holder = other.#holder(run.key);
      const { lost, disputed } = await other.holders.judge(holder, Object.values(own(kept, mark) ?? {}), run.signal);
      if (disputed.size > 0 && !(await isRecordOurs(holder, run.signal))) return false;
      lostByMark.set(mark, lost);
    }
    await run.annotate(EXTERNAL_IDS_ANNOTATION, (text) => {
      const changed = change(requireRecord(text, run.key).ids) ?? {};
      const ids = without(changed, (mark, _name, id) => lostByMark.get(mark)?.has(id) ?? false);
      return ids && JSON.stringify({ primary: run.key, uid: run.primary.metadata.uid, ids } satisfies IdRecord);
    });
    return true;
  }

  /** A renamed dependent finds no id and makes a second object, which nothing else would show. */
  #warnOfRename(run: Run, marks: readonly string[]): void {
    const { spec, operator } = this.controller;
    for (const mark of marks.filter((each) => each.startsWith(`${spec.name}/`) && !operator.isDeclared(each))) {
      run.context.log.warn(
        `${EXTERNAL_IDS_ANNOTATION} has no id for "${this.mark}", but has one for "${mark}", which is not declared. ` +
          'Its outside objects are neither used nor deleted. If the dependent was renamed, set "name" to the old name.',
      );
    }
  }

  /** Drops the other dependents' copied ids as well, since the rest of the record counts as ours after this write. */
  async #dropCopied(run: Run, lost: ReadonlySet<string>, rivals: readonly Holder[]): Promise<void> {
    const theirs = rivals.map(({ controller, key }) => {
      const rival = controller.primaries.get(key);
      return rival && recordOn(rival)?.ids;
    });
    const isCopied = (mark: string, name: string, id: string): boolean =>
      mark === this.mark ? lost.has(id) : theirs.some((ids) => own(own(ids, mark), name) === id);
    await this.#rewrite(run, (all) => without(all, isCopied));
  }

  #holder(key: string): Holder {
    return { controller: this.controller, mark: this.mark, key };
  }

  #remember({ primary: { metadata } }: Run, name: string, id: string | undefined): void {
    const ids = withEntry(this.#unrecorded.get(metadata.uid), name, id);
    if (ids) this.#unrecorded.set(metadata.uid, ids);
    else this.#unrecorded.delete(metadata.uid);
  }
}

function textOn(primary: KubernetesObject | undefined): string | undefined {
  return primary?.metadata.annotations?.[EXTERNAL_IDS_ANNOTATION];
}

function requireRecord(text: string | undefined, primary: string): IdRecord {
  const record = parseIdRecord(text, primary);
  if (record) return record;
  throw new Error(
    `the annotation ${EXTERNAL_IDS_ANNOTATION} is damaged. Restore it, or remove it to have the objects looked up by key.`,
  );
}

/** A copy less some ids, or nothing if that leaves it empty. */
function without(all: IdRecord['ids'], isDropped: (mark: string, name: string, id: string) => boolean) {
  let kept: IdRecord['ids'] | undefined;
  for (const [mark, ids] of Object.entries(all)) {
    const rest = Object.entries(ids).filter(([name, id]) => !isDropped(mark, name, id));
    if (rest.length > 0) kept = withEntry(kept, mark, Object.fromEntries(rest));
  }
  return kept;
}

/** A sorted copy with one entry set or removed, or nothing if that leaves it empty. */
function withEntry<T>(entries: Readonly<Record<string, T>> | undefined, name: string, value: T | undefined) {
  const copy = canonical({ ...entries, [name]: value }) as Record<string, T>;
  return Object.keys(copy).length > 0 ? copy : undefined;
}

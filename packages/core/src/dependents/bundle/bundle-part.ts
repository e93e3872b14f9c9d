import { isDeletedWith } from '../../apply/marks.js';
import { type KubernetesObject, keyOf } from '../../resource/object.js';
import { qualifiedName, type ResourceType } from '../../resource/resource-type.js';
import type { WiredDependent } from '../../spec/wired.js';
import { asError, messageOf } from '../../support/errors.js';
import { type Knowable, Unknown } from '../../support/unknown.js';
import type { ControllerHandle } from '../controller-handle.js';
import { type OwnedResult, OwnedRunner } from '../owned/owned-runner.js';
import type { Run } from '../runner.js';
import type { Source } from '../source.js';
import { type ItemResult, report } from '../steps.js';
import { type BundleItem, keepRulesFor } from './renderer.js';

/** A bundle's objects of one kind. They are watched, matched, written and deleted as those of a bulk dependent. */
export class BundlePart {
  readonly source: Source;
  readonly #owned: OwnedRunner;

  constructor(
    readonly type: ResourceType,
    private readonly wired: WiredDependent,
    private readonly isKept: (object: KubernetesObject) => boolean,
    private readonly controller: ControllerHandle,
  ) {
    const spec = { ...wired.spec, role: 'bulk', keep: keepRulesFor(type, wired.spec) };
    this.#owned = new OwnedRunner(type, { ...wired, spec, resource: type, kinds: [type] }, controller);
    this.source = this.#owned.objects.source;
  }

  /** Whether the server lacks the kind, so that no object of it exists. The primary is woken when that changes. */
  async isAbsent(run: Run): Promise<boolean> {
    await this.source.view.settled(run.primary.metadata.namespace);
    return this.source.isAbsent(run.key);
  }

  async write(items: readonly BundleItem[], run: Run): Promise<OwnedResult[]> {
    if (items.length === 0 && (await this.isAbsent(run))) return [];
    try {
      await this.#owned.objects.requireCache(run);
    } catch (error) {
      return [{ subject: qualifiedName(this.type), error: asError(error), isUnseen: true }];
    }
    return this.#owned.write(items, this.isKept, run);
  }

  async observe(run: Run): Promise<Knowable<KubernetesObject[]>> {
    if (await this.isAbsent(run)) return [];
    const failed = (error: unknown) => new Unknown('failed', messageOf(error));
    return (await this.#owned.observe(run).catch(failed)) as Knowable<KubernetesObject[]>;
  }

  /** Deletes the primary's objects other than these. One item waits while any of them is still going. */
  async prune(wanted: readonly BundleItem[], run: Run, isCleanup: boolean): Promise<ItemResult[]> {
    if (await this.isAbsent(run)) return [];
    const { objects } = this.#owned;
    await objects.requireCache(run);
    if (isCleanup) await objects.catchUp(run);
    const keys = new Set(wanted.map(({ key }) => key));
    const unwanted = () => objects.markedFor(run).filter(({ metadata }) => !keys.has(keyOf(metadata)));
    const extras = await objects.handOver(unwanted(), run);
    const doomed = [
      ...extras.filter((each) => this.#isDeletable(each, run)),
      ...(isCleanup ? objects.straysOf(run) : []),
    ];
    const items = [...(await this.#release(extras, run)), ...(await objects.delete(doomed, run))];
    const going = unwanted().find(
      (each) => each.metadata.deletionTimestamp && objects.isWritten(each) && this.#isDeletable(each, run),
    );
    if (!going || run.isPreview) return items;
    const subject = `${this.type.kind} ${keyOf(going.metadata)}`;
    return [...items, { subject, waiting: `${subject} is being deleted` }];
  }

  async pruneStrays(run: Run): Promise<void> {
    await this.#owned.hooks.afterAllReady?.(run);
  }

  /** An object that came to be kept after its last write would otherwise go to the garbage collector. */
  async #release(unwanted: readonly KubernetesObject[], run: Run): Promise<ItemResult[]> {
    const items: ItemResult[] = [];
    for (const object of unwanted) {
      if (!this.isKept(object) || !isDeletedWith(run.primary, object) || !this.#owned.objects.isWritten(object))
        continue;
      await this.#owned.setKept(object, true, run);
      const subject = `${this.type.kind} ${keyOf(object.metadata)}`;
      items.push(report({ subject, action: 'updated' }, this.wired.spec.name, run, this.controller));
    }
    return items;
  }

  #isDeletable(object: KubernetesObject, { primary }: Run): boolean {
    return isDeletedWith(primary, object) && !this.isKept(object);
  }
}

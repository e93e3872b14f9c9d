import type { BundleDependent } from '../../api/bundle.js';
import type { KubernetesObject } from '../../resource/object.js';
import { isOfType, qualifiedName } from '../../resource/resource-type.js';
import type { WiredDependent } from '../../spec/wired.js';
import { type Knowable, knownPart, Unknown } from '../../support/unknown.js';
import type { ControllerHandle } from '../controller-handle.js';
import type { OwnedResult } from '../owned/owned-runner.js';
import type { Run, Runner, RunnerHooks, Step } from '../runner.js';
import type { Source } from '../source.js';
import { type ItemResult, summarise } from '../steps.js';
import { BundlePart } from './bundle-part.js';
import { DroppedKinds } from './dropped-kinds.js';
import { CRDS, inWritingOrder, NAMESPACES } from './kind-order.js';
import { changeRecord, type KindsInUse, union } from './kinds-record.js';
import { type BundleItem, Renderer } from './renderer.js';

/** Renders a bundle, records its kinds, writes them in order, and prunes once all of it is written. */
export class BundleRunner implements Runner {
  readonly sources: readonly Source[];
  readonly hooks: RunnerHooks = {
    // By now another dependent has taken any of these objects that it wants.
    afterAllReady: async (run) => {
      for (const part of this.#parts.toReversed()) await part.pruneStrays(run);
      await this.#droppedKinds?.prune(run);
    },
    forget: (key) => this.#renderer.forget(key),
  };
  readonly #mark: string;
  readonly #renderer: Renderer;
  /** In the order of writing. */
  readonly #parts: readonly BundlePart[];
  /** Absent with `keepOnDeletion`. */
  readonly #droppedKinds: DroppedKinds | undefined;

  constructor(
    private readonly wired: WiredDependent,
    controller: ControllerHandle,
  ) {
    const { spec, kinds } = wired;
    const dependent = wired.instance as BundleDependent<KubernetesObject>;
    const isKept = (object: KubernetesObject) => dependent.isKeptOnDeletion(object);
    this.#mark = `${controller.spec.name}/${spec.name}`;
    this.#renderer = new Renderer(wired);
    this.#parts = inWritingOrder(kinds).map((type) => new BundlePart(type, wired, isKept, controller));
    this.#droppedKinds = spec.keepOnDeletion ? undefined : new DroppedKinds(spec.name, isKept, controller);
    this.sources = this.#parts.map(({ source }) => source);
  }

  async reconcile(run: Run): Promise<Step> {
    const items = await this.#renderer.render(run);
    const byKind = this.#parts.map(({ type }) => ({ type, objects: items.filter((item) => item.type === type) }));
    run.desired.set(this.#mark, byKind);
    const mayDelete = !this.wired.spec.keepOnDeletion;
    // Before the first write, so that after a crash a later build still knows where to look.
    if (mayDelete) await changeRecord(run, this.#mark, (stored) => union(stored, inUseBy(items)));

    const results = await this.#write(items, run);
    const isWhole = results.length === items.length && results.every(({ object, error }) => object && !error);
    if (!isWhole) {
      const step = summarise(results, await this.#knownAfter(results, run));
      // `plan` lists a skipped dependent among what it cannot foresee.
      const isUnforeseen = run.isPreview && !step.error;
      return isUnforeseen ? { ...step, outcome: 'skipped' } : step;
    }
    const objects = results.flatMap(({ object }) => object ?? []);
    return summarise([...results, ...(mayDelete ? await this.#prune(items, run, false) : [])], objects);
  }

  async remove(run: Run, isCleanup: boolean): Promise<Step> {
    const isOrphaning = isCleanup && run.primary.metadata.finalizers?.includes('orphan');
    if (this.wired.spec.keepOnDeletion || isOrphaning) return { outcome: 'skipped', value: [] };
    if (isCleanup) await this.#droppedKinds?.prune(run);
    const results = await this.#prune([], run, isCleanup);
    const left = results.some(({ waiting }) => waiting) ? await this.observe(run) : [];
    const step = summarise(results, knownPart(left) ?? []);
    return step.outcome === 'unchanged' ? { ...step, outcome: 'skipped' } : step;
  }

  async observe(run: Run): Promise<Knowable<KubernetesObject[]>> {
    const values = await Promise.all(this.#parts.map((part) => part.observe(run)));
    const known = values.flatMap((value) => (knownPart(value) ?? []) as KubernetesObject[]);
    const unknowns = values.filter((value) => value instanceof Unknown);
    const worst = unknowns.find(({ kind }) => kind === 'failed') ?? unknowns[0];
    return worst ? new Unknown(worst.kind, worst.reason, known) : known;
  }

  /** One object's failure holds up no other, unless it is a Namespace or a CRD. */
  async #write(items: readonly BundleItem[], run: Run): Promise<OwnedResult[]> {
    const results: OwnedResult[] = [];
    /** A dry run stores no Namespace, so the server would refuse what goes into a new one. */
    const unstored = new Set<string | undefined>();
    for (const part of this.#parts) {
      const { type } = part;
      const ofKind = items.filter((item) => item.type === type);
      const hasOwnCrd = items.some((item) => qualifiedName(item.type) === CRDS && item.key === qualifiedName(type));
      if (hasOwnCrd && ofKind.length > 0 && (await part.isAbsent(run))) {
        for (const informer of part.source.view.informers()) informer.lookForKind();
        results.push({ subject: qualifiedName(type), waiting: `the server does not serve ${qualifiedName(type)} yet` });
        // Webhooks come later, and could refuse these objects.
        break;
      }
      const writable = ofKind.filter(({ target }) => !unstored.has(target.namespace));
      const written = await part.write(writable, run);
      results.push(...written);
      if (![NAMESPACES, CRDS].includes(qualifiedName(type))) continue;
      if (written.some(({ object, error }) => error || !object)) break;
      for (const { subject, action, object } of written) {
        if (!run.isPreview || action !== 'created' || type.kind !== 'Namespace') continue;
        unstored.add(object?.metadata.name);
        if (items.some(({ target }) => target.namespace === object?.metadata.name))
          results.push({ subject, waiting: `${subject} does not exist yet` });
      }
    }
    return results;
  }

  async #knownAfter(results: readonly OwnedResult[], run: Run): Promise<Knowable<KubernetesObject[]>> {
    const value = await this.observe(run);
    const unseen = results.find(({ isUnseen }) => isUnseen);
    return unseen && !(value instanceof Unknown)
      ? new Unknown('partial', `${unseen.subject} cannot be read`, value)
      : value;
  }

  /** Each kind is gone before the next is deleted, so that a custom resource goes while its controller still runs. */
  async #prune(wanted: readonly BundleItem[], run: Run, isCleanup: boolean): Promise<ItemResult[]> {
    const results: ItemResult[] = [];
    for (const part of this.#parts.toReversed()) {
      const ofKind = wanted.filter(({ type }) => type === part.type);
      results.push(...(await part.prune(ofKind, run, isCleanup)));
      if (results.some(({ error, waiting }) => error ?? waiting)) return results;
    }
    if (!isCleanup) await changeRecord(run, this.#mark, (stored) => union(this.#undeclaredIn(stored), inUseBy(wanted)));
    return results;
  }

  /** What is left for `DroppedKinds` to prune. */
  #undeclaredIn({ kinds, namespaces }: KindsInUse): KindsInUse {
    const dropped = kinds.filter((type) => !this.wired.kinds.some((declared) => isOfType(declared, type)));
    return { kinds: dropped, namespaces: dropped.length > 0 ? namespaces : [] };
  }
}

function inUseBy(items: readonly BundleItem[]): KindsInUse {
  const deletable = items.filter(({ isKept }) => !isKept);
  return {
    kinds: deletable.map(({ type }) => type),
    namespaces: deletable.flatMap(({ target }) => target.namespace ?? []),
  };
}

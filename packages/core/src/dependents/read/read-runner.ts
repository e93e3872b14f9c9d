import type { References } from '../../api/relations.js';
import { ownersOf } from '../../apply/marks.js';
import type { Origin } from '../../cache/cache-view.js';
import type { Change } from '../../cache/store.js';
import type { WiredDependent } from '../../spec/wired.js';
import { parseSelector } from '../../resource/label-selector.js';
import { type KubernetesObject, keyOf, parseKey } from '../../resource/object.js';
import { quoteError } from '../../resource/quote-error.js';
import type { ResourceType } from '../../resource/resource-type.js';
import { asError } from '../../support/errors.js';
import { Relation } from '../../support/multi-map.js';
import { Unknown } from '../../support/unknown.js';
import { keyOfReference, mappedPrimaries } from '../mapped-primaries.js';
import type { ControllerHandle } from '../controller-handle.js';
import type { Run, Runner, RunnerHooks, Step } from '../runner.js';
import { describeMissing, type Sought } from './missing.js';
import { type Query, SelectorIndex } from './selector-index.js';
import { Source } from '../source.js';

/** Read-only dependents and watches: knows which primary reads which object, from whichever side the user states it. */
export class ReadRunner implements Runner {
  readonly sources: readonly Source[];
  readonly hooks: RunnerHooks = {
    beforeDependents: (run) => this.#checkTraced(run),
    forget: (key) => this.#forget(key),
  };
  readonly #source: Source;
  /** Primaries to the objects that they name. */
  readonly #named = new Relation();
  readonly #selected: SelectorIndex;
  /** Objects to the primaries that the mapper gives. */
  readonly #mapped = new Relation();
  readonly #mapperErrors = new Map<string, Error>();
  /** Objects on which the mapper has thrown ever since they were loaded: any primary may have read them before. */
  readonly #untraced = new Set<string>();
  /** Primaries whose deletions are held until every object is traced. */
  readonly #held = new Set<string>();

  constructor(
    private readonly type: ResourceType,
    private readonly wired: WiredDependent,
    private readonly controller: ControllerHandle,
  ) {
    const { labelSelector: selector, fieldSelector: fields, cache: detail = 'full' } = wired.spec;
    this.#source = new Source(controller, { type, selector, fields, detail }, (change, origin) =>
      this.#onChange(change, origin),
    );
    this.sources = [this.#source];
    this.#selected = new SelectorIndex(this.#source.view);
  }

  async reconcile(run: Run): Promise<Step> {
    const { required } = this.wired.spec;
    const { objects, references } = await this.#read(run);
    const waiting = required ? describeMissing(this.type, references, objects) : undefined;
    return { outcome: 'unchanged', value: waiting ? new Unknown('waiting', waiting, objects) : objects, waiting };
  }

  remove(run: Run): Promise<Step> {
    // While cleanup goes on, the reconciler may be waiting for one of these objects.
    if (!run.primary.metadata.deletionTimestamp) this.#forget(run.key);
    return Promise.resolve({ outcome: 'skipped', value: [] });
  }

  async observe(run: Run): Promise<KubernetesObject[]> {
    return (await this.#read(run)).objects;
  }

  async #read(run: Run): Promise<{ objects: KubernetesObject[]; references?: Sought | undefined }> {
    const { key, primary, context } = run;
    const { toSecondaries, spec } = this.wired;
    const references = toSecondaries && (await this.#refer(run, await toSecondaries(primary, context)));
    if (!references) await this.#source.require(key, spec.namespaces ? undefined : primary.metadata.namespace);
    const mapped = this.#mapped.leftOf(key);
    const failure = mapped.map((object) => this.#mapperErrors.get(object)).find(Boolean);
    // An owned object goes only after its owner, so it must not hold up that owner's cleanup.
    if (failure && !primary.metadata.deletionTimestamp) throw failure;
    this.#checkTraced(run);
    const { view } = this.#source;
    if (!toSecondaries)
      return { objects: view.getAll(mapped).filter((object) => this.#isNotPredecessors(object, primary)) };
    // Named objects come in the order of their references.
    const keys = new Set([...this.#named.rightOf(key), ...this.#selected.objectsOf(key).sort()]);
    return { objects: [...keys].flatMap((object) => view.get(object) ?? []), references };
  }

  #forget(key: string): void {
    this.#named.set(key, []);
    this.#selected.set(key, []);
    this.#held.delete(key);
  }

  /** Stops the run from deleting while the mapper throws on some object, since that may be one of this primary's inputs. */
  #checkTraced(run: Run): void {
    const [object] = this.#untraced;
    if (object === undefined || this.wired.toSecondaries) return;
    this.#held.add(run.key);
    // The mapper's error is not quoted: the object may be another tenant's.
    const reason =
      `the mapper of ${this.wired.spec.name} throws on ${this.type.kind} ${object}, ` +
      "which may be this resource's. Mend or delete that object; the operator's log has the error.";
    run.noteUnknownInput(new Unknown('partial', reason));
  }

  #trace(key: string, origin: Origin): void {
    if (!this.#mapperErrors.has(key)) this.#untraced.delete(key);
    else if (origin === 'loaded') this.#untraced.add(key);
    if (this.#untraced.size > 0) return;
    for (const primary of this.#held) this.controller.trigger(primary, { mapperRecovered: this.wired.spec.name });
    this.#held.clear();
  }

  /** Indexes the references before the objects are read, so that no change falls between the two. */
  async #refer({ key, primary }: Run, references: References): Promise<Sought> {
    const near = primary.metadata.namespace;
    const names: string[] = [];
    const impossibleNames: string[] = [];
    const queries: Query[] = [];
    for (const reference of [references ?? []].flat()) {
      if (typeof reference === 'object' && 'selector' in reference) {
        const namespace = reference.namespace ?? near;
        const everywhere = this.type.scope === 'Cluster' || namespace === '*';
        queries.push({ namespace: everywhere ? undefined : namespace, selector: parseSelector(reference.selector) });
      } else {
        const name = typeof reference === 'string' ? reference : reference.name;
        // No object has such a name, and as a key it could reach into another namespace.
        if (name !== '' && !name?.includes('/')) names.push(keyOfReference(reference, this.type, near));
        else impossibleNames.push(name);
      }
    }
    this.#named.set(key, names);
    this.#selected.set(key, queries);
    const namespaces = new Set([...names.map(parseKey), ...queries].map(({ namespace }) => namespace));
    for (const namespace of namespaces) await this.#source.require(key, namespace);
    return { names, impossibleNames, queries };
  }

  #isNotPredecessors(object: KubernetesObject, primary: KubernetesObject): boolean {
    if (this.wired.toPrimaries) return true;
    return ownersOf(object, this.controller.spec.resource).some(({ uid }) => uid === primary.metadata.uid);
  }

  #onChange(change: Change, origin: Origin): void {
    const { key, current } = change;
    const affected = [...this.#mapped.rightOf(key), ...this.#named.leftOf(key), ...this.#selected.update(change)];
    this.#map(key, current);
    this.#trace(key, origin);
    // A cache that fills late brings objects of which running primaries have heard nothing.
    if (origin === 'dropped' || (origin === 'event' && !this.#passesFilter(change))) return;
    const reason = { kind: this.type.kind, secondary: change };
    for (const primary of new Set([...affected, ...this.#mapped.rightOf(key)])) {
      this.controller.trigger(primary, reason, change.writerId);
    }
  }

  #map(key: string, object: KubernetesObject | undefined): void {
    const { toPrimaries, toSecondaries, spec } = this.wired;
    if (toSecondaries && !toPrimaries) return;
    const primaryType = this.controller.spec.resource;
    const owners = (): string[] => (object ? ownersOf(object, primaryType).map(keyOf) : []);
    this.#mapperErrors.delete(key);
    try {
      this.#mapped.set(
        key,
        object && toPrimaries ? mappedPrimaries(toPrimaries, object, this.type, primaryType) : owners(),
      );
    } catch (thrown) {
      // Those that it last belonged to are told, so that they do not take it for deleted.
      this.#mapped.set(key, [...new Set([...this.#mapped.rightOf(key), ...this.#named.leftOf(key), ...owners()])]);
      const error = asError(thrown);
      this.#mapperErrors.set(key, error);
      this.controller.log.error(`${spec.name}: ${error.message}`);
    }
  }

  #passesFilter({ key, previous, current }: Change): boolean {
    const { filter, name } = this.wired.spec;
    if (!filter || !current) return true;
    try {
      return filter(current, previous);
    } catch (error) {
      this.controller.log.error(
        `${name}: the filter threw on ${this.type.kind} ${key}: ${quoteError(this.type, error)}`,
      );
      return true;
    }
  }
}

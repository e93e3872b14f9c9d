import { EXTERNAL_IDS_ANNOTATION } from '../../apply/marks.js';
import type { WiredDependent } from '../../spec/wired.js';
import { type KubernetesObject, keyOf } from '../../resource/object.js';
import { asError } from '../../support/errors.js';
import { digest, jsonEqual, own, setOwn } from '../../support/json.js';
import { mapBounded } from '../../support/semaphore.js';
import type { Logger } from '../../telemetry/logger.js';
import type { IdHolders } from './external-id-holders.js';
import { type CheckedIds, ExternalIds } from './external-ids.js';
import { type Call, ExternalSystem, type Items } from './external-system.js';
import { Poller } from '../poller.js';
import type { ControllerHandle } from '../controller-handle.js';
import type { Run, Runner, RunnerHooks, Step } from '../runner.js';
import { type ItemResult, ITEMS_AT_ONCE, report, summarise } from '../steps.js';

interface Fetched {
  readonly call: Call;
  readonly actual: Record<string, unknown>;
}

/** Milliseconds between checks that an outside object is gone, since no event says so. */
const RECHECK_DELETION = 5000;

/** External dependents, single and bulk: fetch, match, apply, delete, and polling. */
export class ExternalRunner implements Runner {
  readonly sources = [];
  readonly hooks: RunnerHooks = {
    onPrimaryChange: (change) => this.#system.generatesIds && this.#ids.onPrimaryChange(change),
    forget: (key) => this.#poller?.forget(key),
    lead: (signal) => this.#poller?.start(signal),
  };
  readonly #system: ExternalSystem;
  readonly #poller: Poller<KubernetesObject> | undefined;
  readonly #ids: ExternalIds;
  /** Of one length, so that no dependent's key is the start of another's: items are often listed by that. */
  readonly #keySuffix: string;

  constructor(
    private readonly wired: WiredDependent,
    private readonly controller: ControllerHandle,
    holders: IdHolders,
  ) {
    const { name, poll: period, pollConcurrency: concurrency } = wired.spec;
    this.#system = new ExternalSystem(wired, controller.operator.aroundOutsideWrite);
    const mark = `${controller.spec.name}/${name}`;
    this.#ids = new ExternalIds(mark, controller, holders);
    this.#keySuffix = digest(mark, 8);
    if (period === 0) return;
    this.#poller = new Poller<KubernetesObject>({
      period,
      concurrency,
      together: this.#system.fetchesAll,
      fetch: (primaries, signal) => this.#poll(primaries, signal),
      onChange: (key, error) => controller.trigger(key, { polled: name, failed: Boolean(error) }),
    });
  }

  async reconcile(run: Run): Promise<Step> {
    const desired = await this.#system.desired(run.primary, run.context);
    let state: Record<string, unknown> | undefined;
    this.#poller?.suspend(run.key);
    try {
      const names = Object.keys(desired);
      const { call, actual } = await this.#fetchFor(run, names);
      state = actual;
      const items = await this.#each(names, run, (name) => this.#apply(name, desired[name], actual, call, run));
      if (!this.wired.spec.keepOnDeletion) items.push(...(await this.#prune(desired, actual, call, run)));
      return summarise(items, this.#system.valueOf(actual));
    } finally {
      if (state) this.#ids.confirm(run.primary, this.#system.idsOf(state));
      this.#poller?.track(run.key, run.primary, state);
    }
  }

  async remove(run: Run, isCleanup: boolean): Promise<Step> {
    this.#poller?.forget(run.key);
    if (this.wired.spec.keepOnDeletion) return { outcome: 'skipped', value: this.#system.valueOf({}) };
    const { call, actual } = await this.#fetch(run, await this.#idsFor(run, isCleanup));
    const items = await this.#prune({}, actual, call, run);
    const step = summarise(items, this.#system.valueOf(actual));
    return items.length > 0 ? step : { ...step, outcome: 'skipped' };
  }

  async observe(run: Run): Promise<unknown> {
    return this.#system.valueOf((await this.#fetch(run, await this.#idsFor(run, false))).actual);
  }

  /** A late cache must not hide an id that another process recorded, so the primary is read again before a creation. */
  async #fetchFor(run: Run, wanted: readonly string[]): Promise<Fetched> {
    const ids = await this.#idsFor(run, false);
    const fetched = await this.#fetch(run, ids);
    if (wanted.every((name) => Object.hasOwn(fetched.actual, name))) return fetched;
    const fresh = await this.#idsFor(run, true);
    return jsonEqual(fresh, ids) ? fetched : this.#fetch(run, fresh);
  }

  async #idsFor(run: Run, fresh: boolean): Promise<CheckedIds> {
    return this.#system.generatesIds ? this.#ids.checked(run, fresh) : { own: {}, disputed: [] };
  }

  /** An object whose id is disputed must be found without it. Otherwise it would be made twice, or left behind. */
  async #fetch(run: Run, { own: ids, disputed }: CheckedIds): Promise<Fetched> {
    const call = this.#call(run.primary, ids, run.signal, run.context.log);
    const actual = { ...(await this.#system.fetch(call)) };
    if (disputed.every((name) => Object.hasOwn(actual, name))) return { call, actual };
    throw new Error(
      `another resource records the same id in ${EXTERNAL_IDS_ANNOTATION}, and nothing shows whose it is. ` +
        "Remove the annotation from the one that is a copy. The operator's log names both. " +
        'If ids are not unique, set "idsMayRepeat" on the dependent.',
    );
  }

  #call(primary: KubernetesObject, ids: Call['ids'], signal: AbortSignal, log: Logger): Call {
    return { primary, key: `${primary.metadata.uid}-${this.#keySuffix}`, ids, signal, log };
  }

  async #poll(primaries: readonly KubernetesObject[], signal: AbortSignal): Promise<Items[]> {
    const calls = primaries.map((primary) => {
      const resource = keyOf(primary.metadata);
      const latest = this.controller.primaries.get(resource) ?? primary;
      const ids = this.#system.generatesIds ? this.#ids.forPoll(latest) : {};
      return this.#call(primary, ids, signal, this.controller.log.child({ resource }));
    });
    return this.#system.fetchesAll
      ? this.#system.fetchAll(calls)
      : Promise.all(calls.map((call) => this.#system.fetch(call)));
  }

  /** Deletes the items that are not desired. Each stays in `actual`, and keeps its id, while `fetch` still finds it. */
  async #prune(desired: Items, actual: Record<string, unknown>, call: Call, run: Run): Promise<ItemResult[]> {
    const isExtra = (name: string): boolean => !Object.hasOwn(desired, name);
    const extras = Object.keys(actual).filter(isExtra);
    const items = await this.#each(extras, run, (name) => this.#delete(name, actual[name], call, run));
    // An input that is unknown may lack these items, so their recorded ids must stay too.
    if (run.unknownInput) return items;
    const after = extras.length === 0 || run.isPreview ? {} : await this.#system.fetch(call);
    for (const name of extras) {
      if (Object.hasOwn(after, name)) setOwn(actual, name, after[name]);
      else delete actual[name];
    }
    const isLeft = (name: string): boolean => Object.hasOwn(actual, name);
    if (extras.some(isLeft)) run.wakeAfter(RECHECK_DELETION);
    // The ids need not be removed from a primary that is being deleted.
    if (!run.primary.metadata.deletionTimestamp) {
      for (const name of Object.keys(call.ids))
        if (isExtra(name) && !isLeft(name)) await this.#ids.record(run, name, undefined);
    }
    return items.map((item, index) => {
      const name = extras[index] ?? '';
      return isLeft(name) ? { ...item, waiting: `${name || 'it'} is being deleted` } : item;
    });
  }

  #each(
    names: readonly string[],
    run: Run,
    task: (name: string) => Promise<ItemResult['action']>,
  ): Promise<ItemResult[]> {
    const dependent = this.wired.spec.name;
    return mapBounded(names, ITEMS_AT_ONCE, async (name) => {
      const subject = name || dependent;
      try {
        return report({ subject, action: await task(name) }, dependent, run, this.controller);
      } catch (error) {
        return { subject, error: asError(error) };
      }
    });
  }

  async #apply(name: string, desired: unknown, actual: Record<string, unknown>, call: Call, run: Run) {
    const before = own(actual, name);
    const matches = before !== undefined && this.#system.matches(before, desired);
    if (!matches && this.#mayWrite(run)) setOwn(actual, name, await this.#system.apply(name, desired, before, call));
    const after = own(actual, name);
    const id = after === undefined ? undefined : this.#system.idOf(after);
    if (id !== undefined && (id !== own(call.ids, name) || this.#ids.needsRecord(run, name)))
      await this.#ids.record(run, name, id);
    if (matches) return undefined;
    return before === undefined ? 'created' : 'updated';
  }

  async #delete(name: string, actual: unknown, call: Call, run: Run): Promise<'deleted'> {
    await this.controller.operator.deletions.deleteOutside(() => this.#system.delete(name, actual, call), run);
    return 'deleted';
  }

  /** Throws once the lease is lost, as a write to the cluster would. In a preview it gives false. */
  #mayWrite(run: Run): boolean {
    run.throwIfAborted();
    this.controller.cluster.client.assertMayWrite(run.writerId);
    return !run.isPreview;
  }
}

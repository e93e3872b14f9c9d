import type { ExternalSetCall } from '../api/external-dependents.js';
import type { WiredDependent } from '../config/wired.js';
import { type KubernetesObject, keyOf } from '../resource/object.js';
import { asError } from '../support/errors.js';
import { own, setOwn } from '../support/json.js';
import { mapBounded } from '../support/semaphore.js';
import type { Logger } from '../telemetry/logger.js';
import { recordedIds, recordId } from './external-ids.js';
import { ExternalSystem, type Items } from './external-system.js';
import { Poller } from './poller.js';
import type { Host, Run, Runner, Step } from './runner.js';
import { type ItemResult, ITEMS_AT_ONCE, report, summarise } from './steps.js';

type Any = KubernetesObject;
type Call = ExternalSetCall<Any>;

/** No event tells of an outside object's end. */
const RECHECK_DELETION = 5000;

/** External dependents, single and bulk: fetch, match, apply, delete, and polling. */
export class ExternalRunner implements Runner {
  readonly empty: unknown;
  readonly #system: ExternalSystem;
  readonly #poller: Poller<Any> | undefined;
  readonly #mark: string;

  constructor(
    private readonly wired: WiredDependent,
    private readonly host: Host,
  ) {
    const { name, poll: period, pollConcurrency: concurrency } = wired.spec;
    this.#system = new ExternalSystem(wired);
    this.#mark = `${host.controller.name}/${name}`;
    this.empty = this.#system.valueOf(Object.freeze({}));
    if (period === 0) return;
    this.#poller = new Poller<Any>({
      period,
      concurrency,
      together: this.#system.fetchesAll,
      fetch: (primaries, signal) => this.#poll(primaries, signal),
      onChange: (key, error) => host.trigger(key, error ? `polling ${name} failed` : `polling ${name} found a change`),
    });
  }

  async reconcile(run: Run): Promise<Step> {
    const desired = await this.#system.desired(run.primary, run.context);
    let state: Record<string, unknown> | undefined;
    this.#poller?.suspend(run.key);
    try {
      const call = await this.#callFor(run, (ids) => Object.keys(desired).some((name) => !Object.hasOwn(ids, name)));
      const actual = (state = { ...(await this.#system.fetch(call)) });
      const extras = this.wired.spec.keepOnDeletion
        ? []
        : Object.keys(actual).filter((name) => !Object.hasOwn(desired, name));
      const items = await this.#each(Object.keys(desired), run, (name) =>
        this.#apply(name, desired[name], actual, call, run),
      );
      items.push(...(await this.#each(extras, run, (name) => this.#delete(name, actual, call))));
      const vanished = Object.keys(call.ids).filter((name) => !Object.hasOwn(desired, name) && !extras.includes(name));
      if (!this.wired.spec.keepOnDeletion)
        for (const name of vanished) await recordId(run, this.#mark, name, undefined);
      return summarise(items, this.#system.valueOf(actual));
    } finally {
      this.#poller?.track(run.key, run.primary, state);
    }
  }

  async remove(run: Run, isCleanup: boolean): Promise<Step> {
    this.forget(run.key);
    if (this.wired.spec.keepOnDeletion) return { outcome: 'skipped', value: this.empty };
    const call = await this.#callFor(run, () => isCleanup);
    const actual = { ...(await this.#system.fetch(call)) };
    const items = await this.#each(Object.keys(actual), run, (name) => this.#delete(name, actual, call));
    const left = items.length === 0 || this.host.client.isPreview ? {} : await this.#system.fetch(call);
    const step = summarise(items, this.#system.valueOf(left));
    if (Object.keys(left).length > 0) {
      run.wakeAfter(RECHECK_DELETION);
      return { ...step, waiting: 'it is being deleted' };
    }
    if (!isCleanup) for (const name of Object.keys(call.ids)) await recordId(run, this.#mark, name, undefined);
    return items.length > 0 ? step : { ...step, outcome: 'skipped' };
  }

  async observe(run: Run): Promise<unknown> {
    return this.#system.valueOf(await this.#system.fetch(await this.#callFor(run, () => false)));
  }

  forget(key: string): void {
    this.#poller?.forget(key);
  }

  lead(signal: AbortSignal): void {
    this.#poller?.start(signal);
  }

  /** A late cache must not hide an id that another process recorded, so `mayLack` has the primary read again. */
  async #callFor(run: Run, mayLack: (ids: Call['ids']) => boolean): Promise<Call> {
    const { generatesIds } = this.#system;
    let ids = generatesIds ? recordedIds(await run.storedPrimary(), this.#mark) : {};
    if (generatesIds && mayLack(ids)) ids = recordedIds(await run.storedPrimary(true), this.#mark);
    return this.#call(run.primary, ids, run.signal, run.context.log);
  }

  #call(primary: Any, ids: Call['ids'], signal: AbortSignal, log: Logger): Call {
    return { primary, key: `${primary.metadata.uid}-${this.wired.spec.name}`, ids, signal, log };
  }

  async #poll(primaries: readonly Any[], signal: AbortSignal): Promise<Items[]> {
    const calls = primaries.map((primary) => {
      const resource = keyOf(primary.metadata);
      const ids = this.#system.generatesIds
        ? recordedIds(this.host.primaries.get(resource) ?? primary, this.#mark)
        : {};
      return this.#call(primary, ids, signal, this.host.log.child({ resource }));
    });
    return this.#system.fetchesAll
      ? this.#system.fetchAll(calls)
      : Promise.all(calls.map((call) => this.#system.fetch(call)));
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
        return report({ subject, action: await task(name) }, dependent, run, this.host);
      } catch (error) {
        return { subject, error: asError(error) };
      }
    });
  }

  async #apply(name: string, desired: unknown, actual: Record<string, unknown>, call: Call, run: Run) {
    const before = own(actual, name);
    const matches = before !== undefined && this.#system.matches(before, desired);
    if (!matches && this.#mayWrite(call)) setOwn(actual, name, await this.#system.apply(name, desired, before, call));
    const after = own(actual, name);
    const id = after === undefined ? undefined : this.#system.idOf(after);
    if (id !== undefined && id !== own(call.ids, name)) await recordId(run, this.#mark, name, id);
    if (matches) return undefined;
    return before === undefined ? 'created' : 'updated';
  }

  async #delete(name: string, actual: Record<string, unknown>, call: Call): Promise<'deleted'> {
    if (this.#mayWrite(call)) await this.#system.delete(name, actual[name], call);
    delete actual[name];
    return 'deleted';
  }

  /** The lease fences outside systems too. A preview only says what it would do. */
  #mayWrite({ signal }: Call): boolean {
    signal.throwIfAborted();
    this.host.client.assertMayWrite();
    return !this.host.client.isPreview;
  }
}

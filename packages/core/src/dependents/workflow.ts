import type { DependentSpec } from '../spec/specs.js';
import { isOfType } from '../resource/resource-type.js';
import { asError, messageOf } from '../support/errors.js';
import { assertWithinNestingLimit } from '../support/nesting.js';
import { Unknown } from '../support/unknown.js';
import { markSpanFailed, traced } from '../telemetry/tracing.js';
import { type Entry, type Ledger, UnknownValueError } from './ledger.js';
import type { Run, Runner } from './runner.js';
import { roleOf } from './roles.js';

export interface Stage {
  readonly spec: DependentSpec;
  readonly runner: Runner;
}

/** `deletedWhen` may look at something that sends no event. */
const RECHECK_DELETED_WHEN = 5000;

/** Takes one controller's dependents through a reconciliation, or a cleanup, in order and under their conditions. */
export class Workflow {
  readonly #watches: readonly Stage[];
  readonly #dependents: readonly Stage[];

  constructor(
    readonly stages: readonly Stage[],
    private readonly parallel: boolean,
  ) {
    this.#watches = stages.filter(({ spec }) => !spec.class);
    this.#dependents = stages.filter(({ spec }) => spec.class);
  }

  /** Watches have no place in the order: they come first, so that everything can read them. */
  async readWatches(run: Run, ledger: Ledger): Promise<void> {
    for (const stage of this.#watches)
      await this.#settle(stage, run, ledger, () => this.#reconcile(stage, run, ledger));
  }

  async reconcile(run: Run, ledger: Ledger): Promise<void> {
    const turns = new Map<string, Promise<void>>();
    // Before any turn: an earlier dependent may build on a later one's input by way of the status.
    for (const { runner } of this.#dependents) runner.hooks.beforeDependents?.(run);
    ledger.isInTurns = true;
    for (const stage of this.#dependents) {
      const take = () => this.#settle(stage, run, ledger, () => this.#reconcile(stage, run, ledger));
      if (!this.parallel) await take();
      else
        turns.set(
          stage.spec.name,
          Promise.all(stage.spec.dependsOn.flatMap((name) => turns.get(name) ?? [])).then(() =>
            ledger.inParallelTurn(stage.spec.name, take),
          ),
        );
    }
    if (this.parallel) await Promise.all(turns.values());
    ledger.isInTurns = false;
    const absent = this.#dependents.filter(({ spec }) => ledger.entry(spec.name)?.standing === 'absent');
    if (absent.length > 0) await this.#remove(absent, run, ledger, false);
    // Only after a whole pass: a renamed dependent that has not had its turn would lose its object.
    if (!this.#dependents.every(({ spec }) => ledger.entry(spec.name)?.ready)) return;
    const leftOut = this.#dependents.filter(({ spec }) => ledger.entry(spec.name)?.standing === 'unavailable');
    for (const { runner } of this.#dependents) {
      if (!leftOut.some((stage) => haveKindInCommon(stage.runner, runner))) await runner.hooks.afterAllReady?.(run);
    }
  }

  /** Fills the ledger with what exists, for the reconciler's `cleanup` to read. */
  async observe(run: Run, ledger: Ledger, stages = this.#dependents): Promise<void> {
    for (const stage of stages) {
      await this.#settle(stage, run, ledger, async () => {
        const value = hasNoCrd(stage.runner, run) ? roleOf(stage.spec).empty : await stage.runner.observe(run);
        return { outcome: 'unchanged', standing: 'ready', ready: true, value };
      });
    }
  }

  /** Deletes all dependents, last first. True once none is left. */
  async cleanUp(run: Run, ledger: Ledger): Promise<boolean> {
    // `deletedWhen` may read what `desired` may: the watches, and the dependents before its own.
    const last = this.#dependents.findLastIndex(({ spec }) => spec.deletedWhen);
    if (last >= 0) {
      const unread = [...this.#watches, ...this.#dependents.slice(0, last)].filter(
        ({ spec }) => !ledger.entry(spec.name),
      );
      await this.observe(run, ledger, unread);
    }
    return this.#remove(this.#dependents, run, ledger, true);
  }

  async #settle(stage: Stage, run: Run, ledger: Ledger, task: () => Promise<Entry>): Promise<void> {
    const { spec } = stage;
    await traced(
      `dependent ${spec.name}`,
      () => ({ 'tender.dependent': spec.name }),
      async () => {
        let entry: Entry;
        try {
          run.signal.throwIfAborted();
          entry = await task();
          if (entry.standing !== 'absent') assertWithinNestingLimit(entry.value);
        } catch (thrown) {
          entry = isReadOfWaiting(thrown)
            ? await this.#blocked(stage, run, `it reads ${thrown.dependent}`)
            : {
                outcome: 'failed',
                standing: 'blocked',
                ready: false,
                value: failedValue(thrown),
                error: asError(thrown),
              };
        }
        if (entry.error) markSpanFailed(entry.error);
        ledger.set(spec.name, entry);
      },
    );
  }

  async #reconcile({ spec, runner }: Stage, run: Run, ledger: Ledger): Promise<Entry> {
    const { primary, context } = run;
    const skipped = (standing: 'absent' | 'unavailable', reason: string): Entry => {
      return { outcome: 'skipped', standing, ready: true, value: roleOf(spec).empty, reason };
    };
    const parent = (standing: Entry['standing']) =>
      spec.dependsOn.find((name) => ledger.entry(name)?.standing === standing);
    if (spec.dependsOn.length > 0) {
      const [absent, unavailable, blocked] = [parent('absent'), parent('unavailable'), parent('blocked')];
      if (absent) return skipped('absent', `it depends on ${absent}, which does not exist`);
      if (unavailable) return skipped('unavailable', `it depends on ${unavailable}, which is skipped`);
      if (blocked) return this.#blocked({ spec, runner }, run, `it depends on ${blocked}`);
    }
    if (spec.optional && runner.sources.some((source) => source.isAbsent(run.key)))
      return skipped('unavailable', 'its CRD is not installed');
    if (spec.existsWhen && !(await spec.existsWhen(primary, context))) return skipped('absent', 'existsWhen is false');

    const { outcome, value, waiting, error } = await runner.reconcile(run).catch(async (thrown: unknown) => {
      if (isReadOfWaiting(thrown)) throw thrown;
      const existing = await observeOr({ spec, runner }, run, failedValue(thrown));
      return { outcome: 'failed' as const, value: existing, waiting: undefined, error: asError(thrown) };
    });
    let ready = !error && !waiting;
    if (ready && spec.readyWhen) ready = isPresent(value) && (await spec.readyWhen(value, primary, context));
    return { outcome, standing: ready ? 'ready' : 'blocked', ready, value, reason: waiting, error };
  }

  async #blocked(stage: Stage, run: Run, reason: string): Promise<Entry> {
    const value = await observeOr(stage, run, new Unknown('waiting', reason, roleOf(stage.spec).empty));
    return { outcome: 'skipped', standing: 'blocked', ready: false, value, reason };
  }

  async #remove(stages: readonly Stage[], run: Run, ledger: Ledger, isCleanup: boolean): Promise<boolean> {
    const remaining: Stage[] = [];
    for (const stage of stages.toReversed()) {
      const { name } = stage.spec;
      const before = ledger.entry(name);
      const holder = remaining.find(({ spec }) => spec.dependsOn.includes(name));
      if (holder) {
        const reason = `it is deleted after ${holder.spec.name}`;
        ledger.set(name, {
          outcome: 'skipped',
          standing: 'absent',
          ready: false,
          value: before?.value ?? roleOf(stage.spec).empty,
          reason,
        });
      } else await this.#settle(stage, run, ledger, () => this.#removeOne(stage, run, before, isCleanup));
      if (!ledger.entry(name)?.ready) remaining.push(stage);
    }
    return remaining.length === 0;
  }

  async #removeOne({ spec, runner }: Stage, run: Run, before: Entry | undefined, isCleanup: boolean): Promise<Entry> {
    const gone = { standing: 'absent' as const, ready: true, value: roleOf(spec).empty, reason: before?.reason };
    if (hasNoCrd(runner, run)) return { ...gone, outcome: 'skipped' };
    const { outcome, value, waiting, error } = await runner.remove(run, isCleanup);
    if (error) return { ...gone, outcome, ready: false, reason: undefined, error };
    const isDeleted = spec.deletedWhen ? await spec.deletedWhen(value, run.primary, run.context) : !waiting;
    if (isDeleted) return { ...gone, outcome };
    if (spec.deletedWhen) run.wakeAfter(RECHECK_DELETED_WHEN);
    return { ...gone, outcome, ready: false, reason: waiting ?? 'deletedWhen is false' };
  }
}

/** Only owned objects can be found without running the user's code, which has failed or must wait. */
async function observeOr({ spec, runner }: Stage, run: Run, unknown: Unknown): Promise<unknown> {
  return roleOf(spec).ownsObjects ? runner.observe(run).catch(() => unknown) : unknown;
}

function isReadOfWaiting(thrown: unknown): thrown is UnknownValueError {
  return thrown instanceof UnknownValueError && thrown.unknown.kind === 'waiting';
}

function failedValue(thrown: unknown): Unknown {
  return new Unknown('failed', messageOf(thrown));
}

function isPresent(value: unknown): value is NonNullable<unknown> {
  return value !== undefined && value !== null && !(value instanceof Unknown);
}

/** Whether the server has none of the dependent's kinds, so that no object of it can exist. */
function hasNoCrd({ sources }: Runner, run: Run): boolean {
  return sources.length > 0 && sources.every((source) => source.isAbsent(run.key));
}

function haveKindInCommon(a: Runner, b: Runner): boolean {
  return a.sources.some((one) => b.sources.some((other) => isOfType(one.view.type, other.view.type)));
}

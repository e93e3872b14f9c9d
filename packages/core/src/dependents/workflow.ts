import type { DependentSpec } from '../spec/specs.js';
import { isOfType } from '../resource/resource-type.js';
import { readinessFrom } from '../readiness/ready-when.js';
import { asError, messageOf } from '../support/errors.js';
import { assertWithinNestingLimit } from '../support/nesting.js';
import { Unknown } from '../support/unknown.js';
import { markSpanFailed, traced } from '../telemetry/tracing.js';
import { type Entry, type Ledger, UnknownValueError } from './ledger.js';
import type { Run, Runner } from './runner.js';
import { roleOf } from './roles.js';

type WorkflowRun = Run & { readonly ledger: Ledger };

export interface Stage {
  readonly spec: DependentSpec;
  readonly runner: Runner;
}

const emptyValue = (spec: DependentSpec) => roleOf(spec).empty;

/** `deletedWhen` may look at something that sends no event. */
const RECHECK_DELETED_WHEN = 5000;
const FAILED = { outcome: 'failed', state: 'blocked', ready: false } as const;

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
  readWatches(run: WorkflowRun): Promise<void> {
    return this.#reconcileInOrder(this.#watches, run);
  }

  async reconcile(run: WorkflowRun): Promise<void> {
    // These come first, since an earlier dependent may build on a later one's input by way of the status.
    for (const { runner } of this.#dependents) runner.hooks.beforeDependents?.(run);
    await run.ledger.whileWriting(() =>
      this.parallel ? this.#reconcileInParallel(run) : this.#reconcileInOrder(this.#dependents, run),
    );
    const absent = this.#dependents.filter(({ spec }) => run.ledger.entry(spec.name)?.state === 'absent');
    if (absent.length > 0) await this.#remove(absent, run, false);
    // These hooks may delete, and a renamed dependent that has not been reconciled would lose its object.
    if (!this.#dependents.every(({ spec }) => run.ledger.entry(spec.name)?.ready)) return;
    const leftOut = this.#dependents.filter(({ spec }) => run.ledger.entry(spec.name)?.state === 'unavailable');
    for (const { runner } of this.#dependents) {
      if (!leftOut.some((stage) => haveKindInCommon(stage.runner, runner))) await runner.hooks.afterAllReady?.(run);
    }
  }

  /** Fills the ledger with what exists, for the reconciler's `cleanup` to read. */
  async observe(run: WorkflowRun, stages = this.#dependents): Promise<void> {
    for (const stage of stages) {
      await this.#record(stage, run, async () => {
        const value = hasNoCrd(stage.runner, run) ? emptyValue(stage.spec) : await stage.runner.observe(run);
        return { outcome: 'unchanged', state: 'ready', ready: true, value };
      });
    }
  }

  /** Deletes all dependents, last first. True once none is left. */
  async cleanUp(run: WorkflowRun): Promise<boolean> {
    // `deletedWhen` may read what `desired` may: the watches, and the dependents before its own.
    const last = this.#dependents.findLastIndex(({ spec }) => spec.deletedWhen);
    if (last >= 0) {
      const unread = [...this.#watches, ...this.#dependents.slice(0, last)].filter(
        ({ spec }) => !run.ledger.entry(spec.name),
      );
      await this.observe(run, unread);
    }
    return this.#remove(this.#dependents, run, true);
  }

  async #reconcileInOrder(stages: readonly Stage[], run: WorkflowRun): Promise<void> {
    for (const stage of stages) await this.#record(stage, run, () => this.#reconcile(stage, run));
  }

  async #reconcileInParallel(run: WorkflowRun): Promise<void> {
    const started = new Map<string, Promise<void>>();
    for (const stage of this.#dependents) {
      const { name, dependsOn, restartOn } = stage.spec;
      const task = () => this.#record(stage, run, () => this.#reconcile(stage, run));
      const earlier = [...dependsOn, ...restartOn].flatMap((each) => started.get(each) ?? []);
      const inParallel = () => run.ledger.runInParallel(name, task);
      started.set(name, Promise.all(earlier).then(inParallel));
    }
    await Promise.all(started.values());
  }

  /** Runs one dependent's task in a span, and puts its result or its failure in the ledger. */
  #record(stage: Stage, run: WorkflowRun, task: () => Promise<Entry>): Promise<void> {
    const { spec } = stage;
    return traced(
      `dependent ${spec.name}`,
      () => ({ 'tender.dependent': spec.name }),
      async () => {
        let entry: Entry;
        try {
          run.throwIfAborted();
          entry = await task();
          if (entry.state !== 'absent') assertWithinNestingLimit(entry.value);
        } catch (thrown) {
          entry = isReadOfWaiting(thrown)
            ? await this.#blocked(stage, run, `it reads ${thrown.dependent}`)
            : { ...FAILED, value: failedValue(thrown), error: asError(thrown) };
        }
        if (entry.error) markSpanFailed(entry.error);
        run.ledger.set(spec.name, entry);
      },
    );
  }

  async #reconcile({ spec, runner }: Stage, run: WorkflowRun): Promise<Entry> {
    const { primary, context } = run;
    const skipped = (state: 'absent' | 'unavailable', reason: string): Entry => {
      return { outcome: 'skipped', state, ready: true, value: emptyValue(spec), reason };
    };
    const parent = (state: Entry['state']) => spec.dependsOn.find((name) => run.ledger.entry(name)?.state === state);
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
    let [ready, reason]: [boolean, string?] = [!error && !waiting, waiting];
    // A `once` dependent's runner asks readyWhen itself, and stays ready when its object is gone.
    if (ready && spec.readyWhen && !spec.once) {
      const answer = isPresent(value) && (await spec.readyWhen(value, primary, context));
      ({ ready, reason } = readinessFrom(answer, spec.readyWhen, isPresent(value) ? value : undefined));
    }
    return { outcome, state: ready ? 'ready' : 'blocked', ready, value, reason, error };
  }

  async #blocked(stage: Stage, run: WorkflowRun, reason: string): Promise<Entry> {
    const value = await observeOr(stage, run, new Unknown('waiting', reason, emptyValue(stage.spec)));
    return { outcome: 'skipped', state: 'blocked', ready: false, value, reason };
  }

  async #remove(stages: readonly Stage[], run: WorkflowRun, isCleanup: boolean): Promise<boolean> {
    const remaining: Stage[] = [];
    for (const stage of stages.toReversed()) {
      const { name } = stage.spec;
      const before = run.ledger.entry(name);
      const holder = remaining.find(({ spec }) => spec.dependsOn.includes(name));
      if (holder) {
        const reason = `it is deleted after ${holder.spec.name}`;
        const value = before?.value ?? emptyValue(stage.spec);
        run.ledger.set(name, { outcome: 'skipped', state: 'absent', ready: false, value, reason });
      } else await this.#record(stage, run, () => this.#removeOne(stage, run, before, isCleanup));
      if (!run.ledger.entry(name)?.ready) remaining.push(stage);
    }
    return remaining.length === 0;
  }

  async #removeOne(
    { spec, runner }: Stage,
    run: WorkflowRun,
    before: Entry | undefined,
    isCleanup: boolean,
  ): Promise<Entry> {
    const gone = { state: 'absent' as const, ready: true, value: emptyValue(spec), reason: before?.reason };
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
async function observeOr({ spec, runner }: Stage, run: WorkflowRun, unknown: Unknown): Promise<unknown> {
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
function hasNoCrd({ sources }: Runner, run: WorkflowRun): boolean {
  return sources.length > 0 && sources.every((source) => source.isAbsent(run.key));
}

function haveKindInCommon(a: Runner, b: Runner): boolean {
  return a.sources.some((one) => b.sources.some((other) => isOfType(one.view.type, other.view.type)));
}

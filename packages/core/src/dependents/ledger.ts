import { AsyncLocalStorage } from 'node:async_hooks';
import type { DependentResult, Outcome } from '../api/context.js';
import type { WiredDependent } from '../spec/wired.js';
import { Secret } from '../resource/built-in.js';
import { type KubernetesObject, keyOf } from '../resource/object.js';
import { isOfType, isSecretType, qualifiedName, type ResourceType } from '../resource/resource-type.js';
import type { Class } from '../support/types.js';
import { type Knowable, knownPart, Unknown } from '../support/unknown.js';
import type { Run } from './runner.js';
import { roleOf } from './roles.js';

/** Decides what the dependents that depend on this one do. In order: run, wait, be deleted, or be skipped. */
export type DependentState = 'ready' | 'blocked' | 'absent' | 'unavailable';

export interface Entry {
  readonly outcome: Outcome;
  readonly state: DependentState;
  readonly value: Knowable<unknown>;
  readonly ready: boolean;
  readonly reason?: string | undefined;
  readonly error?: Error | undefined;
}

/** Thrown by a read of a dependent whose value is unknown. It adds nothing to that dependent's own result. */
export class UnknownValueError extends Error {
  override readonly name = 'UnknownValueError';

  constructor(
    readonly dependent: string,
    readonly unknown: Unknown,
    cause: Error | undefined,
  ) {
    super(`"${dependent}" could not be read: ${unknown.reason}`, { cause });
  }
}

/** The name of the dependent whose code is running, where dependents run in parallel. */
const runningDependent = new AsyncLocalStorage<string>();

/** What has become of each dependent in one reconciliation, and the lookups that a Context offers on it. */
export class Ledger {
  readonly #entries = new Map<string, Entry>();
  /** While dependents are `writing`, a read of one that waits throws. While `reporting`, it gives the known part. */
  #phase: 'writing' | 'reporting' = 'reporting';

  constructor(
    private readonly dependents: readonly WiredDependent[],
    private readonly run: Pick<Run, 'noteUnknownInput'>,
  ) {}

  /** Runs the part of a reconciliation in which what dependents read decides what they write and delete. */
  async whileWriting(task: () => Promise<void>): Promise<void> {
    this.#phase = 'writing';
    try {
      await task();
    } finally {
      this.#phase = 'reporting';
    }
  }

  set(name: string, entry: Entry): void {
    this.#entries.set(name, entry);
  }

  entry(name: string): Entry | undefined {
    return this.#entries.get(name);
  }

  get results(): DependentResult[] {
    return this.dependents
      .filter(({ spec }) => this.#entries.has(spec.name))
      .map(({ spec }) => this.#resultOf(spec.name));
  }

  /** By dependent name. Failures that only follow from another are left out. */
  errors(): Map<string, Error> {
    const errors = new Map<string, Error>();
    for (const { spec } of this.dependents) {
      const error = this.#entries.get(spec.name)?.error;
      if (error && !(error instanceof UnknownValueError)) errors.set(spec.name, error);
    }
    return errors;
  }

  /** Names the dependents that `Ready` waits for, or gives nothing. */
  waitingFor(): string | undefined {
    const unready = this.results.filter(({ ready }) => !ready);
    const waiting = unready.map(({ name, reason }) => (reason ? `${name} (${reason})` : name));
    return waiting.length > 0 ? `Waiting for ${waiting.join(', ')}` : undefined;
  }

  result(dependent: Class | string): DependentResult {
    const { spec } = typeof dependent === 'string' ? this.#find(undefined, dependent) : this.#find(dependent);
    return this.#resultOf(spec.name);
  }

  #resultOf(name: string): DependentResult {
    const { outcome, ready, reason, error } = this.#entryOrThrow(name);
    return { name, outcome, ready, reason, error };
  }

  value(dependent: Class, name?: string): unknown {
    return this.#valueOf(this.#find(dependent, name));
  }

  secondaries(kind: ResourceType): KubernetesObject[] {
    const sources = this.dependents.filter(({ kinds }) => kinds.some((each) => isOfType(kind, each)));
    if (sources.length === 0)
      throw new Error(`No dependent or watch is on ${kind.kind}. Add @Watch(${kind.kind}) to the reconciler.`);
    const done = sources.filter(({ spec }) => this.#entries.has(spec.name));
    const missing = sources.find((source) => !done.includes(source) && this.#isMissedByReader(source.spec));
    if (missing && done.length > 0) {
      const reason =
        `context.secondaries(${kind.kind}) is read before "${missing.spec.name}" has had its turn. ` +
        'Declare that one earlier, and name it in dependsOn if dependents run in parallel, or use context.get.';
      this.run.noteUnknownInput(new Unknown('partial', reason));
    }
    const objects = (done.length > 0 ? done : sources).flatMap((source) =>
      objectsIn(this.#valueOf(source)).filter((object) => source.kinds.length === 1 || isOfType(kind, object)),
    );
    return [...new Map(objects.map((object) => [keyOf(object.metadata), object])).values()];
  }

  secondary(source: ResourceType | Class): KubernetesObject | undefined {
    const isClass = typeof source === 'function';
    const objects = isClass ? objectsIn(this.value(source)) : this.secondaries(source);
    if (objects.length < 2) return objects[0];
    const names = objects.slice(0, 10).map(({ metadata }) => keyOf(metadata));
    const call = isClass ? `context.get(${source.name})` : `context.secondaries(${source.kind})`;
    const list = names.join(', ') + (objects.length > names.length ? ', …' : '');
    throw new Error(`Asked for one ${objects[0]?.kind}, but there are ${objects.length}: ${list}. Use ${call}.`);
  }

  /** The Secrets that this reconciliation has seen. */
  secrets(): KubernetesObject[] {
    const sources = this.dependents.filter(({ kinds }) => kinds.some(isSecretType));
    return sources
      .flatMap(({ spec }) => objectsIn(this.#entries.get(spec.name)?.value))
      .filter((each) => isOfType(Secret, each));
  }

  /** A reader does not miss what it writes itself, or what is certain to be written after it. */
  #isMissedByReader(spec: WiredDependent['spec']): boolean {
    if (!roleOf(spec).ownsObjects) return true;
    const reader = runningDependent.getStore();
    return reader !== undefined && !this.#waitsFor(spec.name, reader);
  }

  #waitsFor(name: string, earlier: string): boolean {
    const { dependsOn, restartOn } = this.#find(undefined, name).spec;
    return name === earlier || [...dependsOn, ...restartOn].some((each) => this.#waitsFor(each, earlier));
  }

  /** Reconciles one dependent while others run too, so that its reads can be told from theirs. */
  runInParallel<T>(name: string, task: () => T): T {
    const kinds = this.dependents.flatMap((dependent) => dependent.kinds.map(qualifiedName));
    // Following a call across its promises slows the whole process, and matters only where a kind has two sources.
    return new Set(kinds).size < kinds.length ? runningDependent.run(name, task) : task();
  }

  /** The one place that decides what a read of an unknown value does. */
  #valueOf({ spec: { name } }: WiredDependent): unknown {
    const { value, error } = this.#entryOrThrow(name);
    if (!(value instanceof Unknown)) return value;
    if (value.kind === 'failed' || (value.kind === 'waiting' && this.#phase === 'writing'))
      throw new UnknownValueError(name, value, error);
    this.run.noteUnknownInput(new Unknown(value.kind, `"${name}" is not fully known: ${value.reason}`));
    return value.part;
  }

  #entryOrThrow(name: string): Entry {
    const entry = this.#entries.get(name);
    if (entry) return entry;
    throw new Error(
      `"${name}" has not had its turn yet. Declare it earlier, and name it in dependsOn if dependents run in parallel.`,
    );
  }

  #find(dependent: Class | undefined, name?: string): WiredDependent {
    const found = this.dependents.filter(
      ({ spec }) => (!dependent || spec.class === dependent) && (name ?? spec.name) === spec.name,
    );
    if (found.length === 1 && found[0]) return found[0];
    const names = (found.length > 1 ? found : this.dependents).map(({ spec }) => `"${spec.name}"`).join(', ') || 'none';
    if (found.length > 1)
      throw new Error(`${dependent?.name} is declared more than once. Give its name too: one of ${names}.`);
    throw new Error(
      `${name ? `"${name}"` : dependent?.name} is not a dependent of this controller. Its dependents are: ${names}.`,
    );
  }
}

function objectsIn(value: unknown): KubernetesObject[] {
  return [knownPart(value) ?? []].flat() as KubernetesObject[];
}

import { randomUUID } from 'node:crypto';
import { type Context, ContextKey, type DependentResult, type RecordedEvent } from '../../api/context.js';
import type { Client } from '../../client/client.js';
import { addSecretValues } from '../../client/secret-values.js';
import type { WiredDependent } from '../../spec/wired.js';
import { Ledger } from '../../dependents/ledger.js';
import type { ControllerHandle } from '../../dependents/controller-handle.js';
import type { Action, Run } from '../../dependents/runner.js';
import type { Condition, KubernetesObject } from '../../resource/object.js';
import { isSecretType, type ResourceType } from '../../resource/resource-type.js';
import { Redactor } from '../../support/redactor.js';
import type { Class } from '../../support/types.js';
import type { Unknown } from '../../support/unknown.js';
import type { Logger } from '../../telemetry/logger.js';
import { RedactingLogger } from '../../telemetry/redacting-logger.js';
import { ConditionChanges } from '../conditions.js';
import { PrimaryWriter, Superseded } from './primary-writer.js';

const MOST_ACTIONS = 100;

/** What one reconciliation has gathered so far. */
export class RunState implements Run {
  readonly id = randomUUID().slice(0, 8);
  readonly writerId: string;
  readonly context: Context;
  readonly ledger: Ledger;
  readonly primaryWriter: PrimaryWriter;
  readonly conditions: ConditionChanges;
  readonly actions: Action[] = [];
  readonly desired: Run['desired'] = new Map();
  readonly abort = new AbortController();
  primary: KubernetesObject;
  /** The soonest run that a dependent has asked for. */
  wake = Infinity;
  unknownInput: Unknown | undefined;
  readonly #concealed: object[] = [];
  /** Kept beside the signal, whose reason stays that of an earlier timeout. */
  #superseded: Superseded | undefined;

  constructor(
    readonly controller: ControllerHandle,
    dependents: readonly WiredDependent[],
    readonly key: string,
    readonly unparsed: KubernetesObject,
    readonly reasons: readonly string[],
    readonly retry: Context['retry'],
    /** The server has deleted the primary past our finalizer. */
    isGone = false,
  ) {
    this.primary = unparsed;
    this.writerId = writerIdOf(controller, key);
    this.ledger = new Ledger(dependents, this);
    this.primaryWriter = new PrimaryWriter(controller, unparsed, this.writerId, isGone);
    this.conditions = new ConditionChanges(controller.spec, (text) => this.redact(text));
    this.context = new RunContext(this) as Context;
    if (isSecretType(controller.spec.resource)) this.conceal(unparsed);
  }

  get signal(): AbortSignal {
    return this.abort.signal;
  }

  get isPreview(): boolean {
    return this.controller.cluster.client.isPreview;
  }

  /** Aborts the run for a reason that is no failure, such as a lost lease. */
  supersede(why: string): void {
    this.abort.abort((this.#superseded ??= new Superseded(why)));
  }

  throwIfSuperseded(): void {
    this.controller.noticeLeaseExpiry();
    if (this.#superseded) throw this.#superseded;
  }

  throwIfAborted(): void {
    this.throwIfSuperseded();
    this.signal.throwIfAborted();
  }

  noteUnknownInput(unknown: Unknown): void {
    if (!this.unparsed.metadata.deletionTimestamp) this.unknownInput ??= unknown;
  }

  async requireFinalizer(): Promise<void> {
    await this.primaryWriter.addFinalizer();
    this.#followOwnWrites();
  }

  storedPrimary(fresh?: boolean): Promise<KubernetesObject> {
    return this.primaryWriter.read(fresh);
  }

  async annotate(name: string, change: (value: string | undefined) => string | undefined): Promise<void> {
    await this.primaryWriter.annotate(name, change);
    this.#followOwnWrites();
  }

  wakeAfter(milliseconds: number): void {
    this.wake = Math.min(this.wake, milliseconds);
  }

  conceal(secret: object): void {
    this.#concealed.push(secret);
  }

  record(action: Action): void {
    const { operator, spec } = this.controller;
    operator.metrics.writes.inc({ controller: spec.name, dependent: action.dependent, action: action.action });
    if (action.drift) operator.metrics.drift.inc({ controller: spec.name, dependent: action.dependent });
    if (this.actions.length < MOST_ACTIONS || this.isPreview) this.actions.push(action);
  }

  /** Removes the operator's secrets, and the values of every Secret that this run has seen. */
  redact(text: string): string {
    return this.controller.operator.redactor.redact(this.redactSecrets(text));
  }

  redactSecrets(text: string): string {
    const secrets = [...this.#concealed, ...this.ledger.secrets()];
    if (secrets.length === 0) return text;
    const redactor = new Redactor();
    for (const secret of secrets) addSecretValues(redactor, secret);
    return redactor.redact(text);
  }

  /** Updates `primary` after our own write. With the old resourceVersion, the reconciler's writes would conflict. */
  #followOwnWrites(): void {
    const { metadata } = this.primaryWriter.ownVersion;
    if (metadata !== this.primary.metadata) this.primary = { ...this.primary, metadata };
  }
}

export function writerIdOf({ spec }: ControllerHandle, key: string): string {
  return `${spec.name} ${key}`;
}

/** Nothing for the `writerId` of a shared object, which is written for many primaries. */
export function parseWriterId(writerId = ''): { controller: string; key: string } | undefined {
  const space = writerId.indexOf(' ');
  return space < 0 ? undefined : { controller: writerId.slice(0, space), key: writerId.slice(space + 1) };
}

/** The user's view of a run. Its signatures are Context's; here they are loose. */
class RunContext {
  readonly #run: RunState;
  #values: Map<ContextKey<unknown>, unknown> | undefined;
  #log: Logger | undefined;

  constructor(run: RunState) {
    this.#run = run;
  }

  get retry(): Context['retry'] {
    return this.#run.retry;
  }

  get reasons(): readonly string[] {
    return this.#run.reasons;
  }

  get signal(): AbortSignal {
    return this.#run.signal;
  }

  get client(): Client {
    return this.#run.controller.operator.userClient;
  }

  get log(): Logger {
    const run = this.#run;
    return (this.#log ??= new RedactingLogger(
      this.#run.controller.log.child({ resource: run.key, reconcileId: run.id }),
      (text) => run.redactSecrets(text),
    ));
  }

  get results(): readonly DependentResult[] {
    return this.#run.ledger.results;
  }

  get(source: Class | ContextKey<unknown>, name?: string): unknown {
    if (!(source instanceof ContextKey)) return this.#run.ledger.value(source, name);
    if (this.#values?.has(source)) return this.#values.get(source);
    throw new Error(
      `The context has no "${source.name}". Store it first with context.set, for example in initContext.`,
    );
  }

  set(key: ContextKey<unknown>, value: unknown): void {
    (this.#values ??= new Map()).set(key, value);
  }

  secondary(source: ResourceType | Class): unknown {
    return this.#run.ledger.secondary(source);
  }

  secondaries(kind: ResourceType): unknown {
    return this.#run.ledger.secondaries(kind);
  }

  result(dependent: Class | string): DependentResult {
    return this.#run.ledger.result(dependent);
  }

  setCondition(condition: Condition): void {
    this.#run.conditions.set(condition);
  }

  removeCondition(type: string): void {
    this.#run.conditions.remove(type);
  }

  recordEvent(event: RecordedEvent): void {
    this.#run.controller.cluster.events.record(this.#run.unparsed, {
      ...event,
      message: this.#run.redact(event.message),
    });
  }
}

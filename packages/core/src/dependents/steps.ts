import type { Outcome } from '../api/context.js';
import type { Drift } from '../apply/object-writer.js';
import type { KubernetesObject } from '../resource/object.js';
import { chosenReasonOf, messageOf, ReconcileError, TerminalError } from '../support/errors.js';
import { firstFew } from '../support/shorten.js';
import type { ControllerHandle } from './controller-handle.js';
import type { Action, Run, Step } from './runner.js';

/** How often a write that met a newer object is recomputed before it counts as a failure. */
export const CONFLICT_ATTEMPTS = 5;
/** How many of one dependent's objects are written at once. */
export const ITEMS_AT_ONCE = 8;
const NAMED_FAILURES = 5;

/** What became of one of a dependent's objects. */
export interface ItemResult {
  /** Such as `ConfigMap default/home-html`. */
  readonly subject: string;
  readonly action?: Action['action'] | undefined;
  readonly object?: KubernetesObject | undefined;
  readonly waiting?: string | undefined;
  readonly error?: Error | undefined;
  readonly drift?: Drift | undefined;
  /** What the write did to something that was not ours to write. */
  readonly warning?: { readonly reason: string; readonly message: string } | undefined;
  /** How long a repair has been put off for. */
  readonly fightDelay?: number | undefined;
}

export function summarise(items: readonly ItemResult[], value: unknown): Step {
  const failed = items.filter(({ error }) => error);
  const waiting = items.find((item) => item.waiting)?.waiting;
  if (failed.length > 0) return { outcome: 'failed', value, error: combine(failed, items.length > 1) };
  let outcome: Outcome | undefined;
  for (const { action } of items)
    if (action) outcome = outcome === undefined || outcome === action ? action : 'updated';
  return { outcome: outcome ?? (waiting ? 'skipped' : 'unchanged'), value, waiting };
}

function combine(failed: readonly ItemResult[], nameThem: boolean): Error | undefined {
  if (!nameThem) return failed[0]?.error;
  const named = failed.map(({ subject, error }) => `${subject}: ${messageOf(error)}`);

  const errors = failed.map(({ error }) => error);
  const message = firstFew(named, NAMED_FAILURES).join('; ');
  const reason = chosenReasonOf(errors);
  if (errors.every((error) => error instanceof TerminalError)) return new TerminalError(message, { reason });
  const all = new AggregateError(errors, message);
  return reason === undefined ? all : new ReconcileError(message, { reason, cause: all });
}

/** Puts an item's write on record, or warns of the fight that holds it up. */
export function report(
  item: ItemResult,
  dependent: string,
  run: Run,
  { operator, spec }: ControllerHandle,
): ItemResult {
  const { subject, action, drift, warning, fightDelay } = item;
  if (action) run.record({ dependent, action, object: subject, drift });
  if (warning) warn(run, warning.reason, warning.message);
  if (!fightDelay) return item;
  const message = describeFight(subject, drift);
  operator.metrics.fights.inc({ controller: spec.name, dependent });
  warn(run, 'Fight', message);
  run.wakeAfter(fightDelay);
  return { ...item, waiting: message };
}

function warn({ context }: Run, reason: string, message: string): void {
  context.log.warn(message);
  context.recordEvent({ type: 'Warning', reason, message });
}

function describeFight(subject: string, drift: Drift | undefined): string {
  if (!drift) {
    return (
      `${subject} keeps needing the same write, so repairs are slowed down. Another build of this operator may be ` +
      "running, a webhook may replace its labels or annotations, the dependent's matcher may never match, " +
      'or merge may give a new value each time.'
    );
  }
  if (!drift.field) return `An unknown party keeps deleting ${subject}, so repairs are slowed down.`;
  const { field, manager = 'unknown' } = drift;
  const rule = `(object) => object.${field.replace(/\["[^"]*"\]|\[|\./g, (step) => (step === '.' ? '?.' : `?.${step}`))}`;
  return (
    `Field manager "${manager}" keeps changing ${field} of ${subject}, so repairs are slowed down. ` +
    `To leave it to them, add keep.field(${rule}) to the dependent, or keep.items for a part of a list.`
  );
}

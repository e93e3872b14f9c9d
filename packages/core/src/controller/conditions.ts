import type { Condition, KubernetesObject } from '../resource/object.js';
import { isDefined } from '../resource/define-resource.js';
import { isLabelKey } from '../resource/label-selector.js';
import type { ControllerSpec } from '../spec/specs.js';
import { describeValue, TerminalError } from '../support/errors.js';
import { shorten } from '../support/shorten.js';
import { conditionsIn } from './status.js';

/** Whether the controller keeps `Reconciled`, `Ready` and `Stalled` on its primaries. */
export function keepsConditions({ resource, conditions }: ControllerSpec): boolean {
  return conditions && isDefined(resource) && resource.hasStatus;
}

/** What Kubernetes allows in a condition's reason, at the length that an Event's may have. */
export function isReason(text: unknown): text is string {
  return typeof text === 'string' && text.length <= 128 && /^[A-Za-z]([\w,:]*\w)?$/.test(text);
}

const STATUSES: readonly unknown[] = ['True', 'False', 'Unknown'];

interface Changes {
  readonly set: Condition[];
  readonly removed: string[];
  /** The redacted types of the conditions that cannot be written. */
  readonly withheld: string[];
}

/** What one run has set and removed through its context. The last call for a type counts. */
export class ConditionChanges {
  readonly #byType = new Map<string, Condition | undefined>();

  constructor(
    private readonly spec: ControllerSpec,
    private readonly redact: (text: string) => string,
  ) {}

  set({ type, status, reason, message }: Condition): void {
    this.#check(type);
    if (!STATUSES.includes(status)) throw refusal(type, `its status must be 'True', 'False' or 'Unknown'`);
    if (reason !== undefined && !isReason(reason)) throw refusal(type, 'its reason must be one word, such as NotFound');
    if (message !== undefined && typeof message !== 'string') throw refusal(type, 'its message must be text');
    this.#byType.set(type, { type, status, reason: reason ?? type.replace(/^.*\/|\W/g, ''), message: message ?? '' });
  }

  remove(type: string): void {
    this.#check(type);
    this.#byType.set(type, undefined);
  }

  /** Redacted only now, since the run may have met a Secret after the call. A type cannot be masked, so it is withheld. */
  read(primary: KubernetesObject): Changes {
    const changes: Changes = { set: [], removed: [], withheld: [] };
    const hasNoSecret = (text: string) => this.redact(text) === text;
    // One that is stored gives nothing more away, and must not be left with an old value.
    const isStored = (type: string) => conditionsIn(primary).some((stored) => stored.type === type);
    for (const [type, condition] of this.#byType) {
      if (!condition) changes.removed.push(type);
      else if (!hasNoSecret(type) && !isStored(type)) changes.withheld.push(this.redact(type));
      else {
        const { status, reason = '', message = '' } = condition;
        const shown = hasNoSecret(reason) ? reason : 'Redacted';
        changes.set.push({ type, status, reason: shown, message: shorten(this.redact(message)) });
      }
    }
    return changes;
  }

  #check(type: string): void {
    const { resource } = this.spec;
    if (!resource.hasStatus) throw refusal(type, `${resource.kind} has no status`);
    if (!isLabelKey(type)) throw refusal(type, 'its type must be a name such as BackedUp or example.com/BackedUp');
    if (type === 'Reconciled' && keepsConditions(this.spec))
      throw refusal(type, 'Tender keeps it, unless the controller has "conditions: false"');
  }
}

function refusal(type: unknown, why: string): Error {
  return new TerminalError(`The condition "${describeValue(type)}" cannot be changed: ${why}.`);
}

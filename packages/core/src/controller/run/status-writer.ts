import { isDefined } from '../../resource/define-resource.js';
import type { ResourceType } from '../../resource/resource-type.js';
import { TerminalError } from '../../support/errors.js';
import type { ComputePatch } from './primary-writer.js';
import type { RunState } from './run-state.js';
import { StatusSchema } from './status-schema.js';
import { listOf, statusPatch, type Verdict, withoutStoredConditions } from '../status.js';
import type { Verdicts, Voter } from '../verdicts.js';

/** Whether we keep `observedGeneration` and our conditions on this kind. */
export function keepsConditions(type: ResourceType): boolean {
  return isDefined(type) && type.hasStatus;
}

/** Writes one controller's part of its primaries' status: the reconciler's fields, and how the run went. */
export class StatusWriter {
  readonly #schema: StatusSchema;

  constructor(
    private readonly type: ResourceType,
    private readonly verdicts: Verdicts,
    private readonly voter: Voter,
  ) {
    this.#schema = new StatusSchema(type);
    if (keepsConditions(type)) verdicts.join(voter);
  }

  async write(run: RunState, given: object | undefined, failure: Verdict['failure'], waiting?: string): Promise<void> {
    const { type, verdicts, voter } = this;
    const { key, unparsed } = run;
    if (given && !type.hasStatus) throw new TerminalError(`${type.kind} has no status.`);
    if (!given && !keepsConditions(type)) return;
    const { conditions: list, ...fields } = this.#schema.storable(withoutStoredConditions(given ?? {}, unparsed));
    const conditions = listOf(list);
    if (!keepsConditions(type))
      return this.#send(run, (current) =>
        statusPatch(current, { fields, conditions, generation: undefined, verdict: undefined }),
      );

    const { generation, deletionTimestamp } = unparsed.metadata;
    const own: Verdict = {
      generation,
      failure: failure && { reason: failure.reason, chosenReason: failure.chosenReason, message: failure.message, isTerminal: failure.isTerminal },
      waiting:
        waiting === undefined ? undefined : { reason: deletionTimestamp ? 'Deleting' : 'Waiting', message: waiting },
      ready: conditions.findLast((condition) => condition.type === 'Ready'),
    };
    verdicts.record(voter, key, unparsed, own);
    // A reconciler that returns `{ ...primary.status }` passes the stored value back.
    delete fields['observedGeneration'];
    const others = conditions.filter((condition) => condition.type !== 'Ready' && condition.type !== 'Reconciled');
    await this.#send(run, (current) => {
      const verdict = verdicts.joint(key, unparsed, own);
      return statusPatch(current, { fields, conditions: others, generation, verdict });
    });
  }

  async #send(run: RunState, compute: ComputePatch): Promise<void> {
    try {
      await run.primaryWriter.update(compute, 'status');
    } catch (error) {
      throw this.#schema.reword(error);
    }
  }
}

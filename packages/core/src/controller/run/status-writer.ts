import { isDefined } from '../../resource/define-resource.js';
import type { ControllerSpec } from '../../spec/specs.js';
import { TerminalError } from '../../support/errors.js';
import { keepsConditions } from '../conditions.js';
import type { ComputePatch } from './primary-writer.js';
import type { RunState } from './run-state.js';
import { StatusSchema } from './status-schema.js';
import { listOf, statusPatch, type Verdict, withoutStoredConditions } from '../status.js';
import type { Verdicts, Voter } from '../verdicts.js';

/** Writes one controller's part of its primaries' status: the reconciler's fields, and how the run went. */
export class StatusWriter {
  readonly #schema: StatusSchema;

  constructor(
    private readonly spec: ControllerSpec,
    private readonly verdicts: Verdicts,
    private readonly voter: Voter,
  ) {
    this.#schema = new StatusSchema(spec.resource);
    if (keepsConditions(spec)) verdicts.join(voter);
  }

  async write(run: RunState, given: object | undefined, failure: Verdict['failure'], waiting?: string): Promise<void> {
    const { spec, verdicts, voter } = this;
    const type = spec.resource;
    const { key, unparsed } = run;
    if (given && !type.hasStatus) throw new TerminalError(`${type.kind} has no status.`);
    const { set, removed, withheld } = run.conditions.read(unparsed);
    for (const name of withheld)
      run.context.log.warn(`The condition ${name} is left out, since its type holds a secret value. Rename it.`);
    const hasOurFields = isDefined(type) && type.hasStatus;
    if (!given && !hasOurFields && set.length + removed.length === 0) return;
    const { conditions: list, ...fields } = this.#schema.storable(withoutStoredConditions(given ?? {}, unparsed));
    const conditions = [...set, ...listOf(list)];
    const { generation, deletionTimestamp } = unparsed.metadata;
    // A reconciler that returns `{ ...primary.status }` passes the stored value back.
    if (hasOurFields) delete fields['observedGeneration'];
    if (!keepsConditions(spec)) {
      // Where another controller keeps the conditions, the generation must not run ahead of them.
      if (hasOurFields && verdicts.isEmpty) fields['observedGeneration'] = generation;
      const wanted = { fields, conditions, removed, generation: hasOurFields ? generation : undefined };
      return this.#send(run, (current) => statusPatch(current, { ...wanted, verdict: undefined }));
    }

    const own: Verdict = {
      generation,
      failure: failure && {
        reason: failure.reason,
        chosenReason: failure.chosenReason,
        message: failure.message,
        isTerminal: failure.isTerminal,
      },
      waiting:
        waiting === undefined ? undefined : { reason: deletionTimestamp ? 'Deleting' : 'Waiting', message: waiting },
      ready: conditions.findLast((condition) => condition.type === 'Ready'),
    };
    verdicts.record(voter, key, unparsed, own);
    const others = conditions.filter((condition) => condition.type !== 'Ready' && condition.type !== 'Reconciled');
    await this.#send(run, (current) => {
      const verdict = verdicts.joint(key, unparsed, own);
      return statusPatch(current, { fields, conditions: others, removed, generation, verdict });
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

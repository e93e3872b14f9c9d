import type { Runtime } from '../../../../core/src/internal.js';
import { Dice } from '../../dice.js';
import { eventually } from '../../eventually.js';
import type { RecordedRequest } from '../../faults/recorded-request.js';
import { createNamespace } from '../../kit/cluster.js';
import type { OperatorTest } from '../../kit/operator-test.js';
import { listed } from '../differences.js';
import { type CheckOptions, stateOf } from '../state.js';
import { describeRequest } from '../writes.js';
import { keepStatuses } from './backup.js';
import { Colleague } from './colleague.js';
import { Comparison } from './comparison.js';
import type { Action, Step } from './step.js';
import { survey } from './survey.js';

/** The operator slows down its repairs of an object that keeps changing, and a restart makes it forget. */
const MOST_STEPS_PER_START = 3;
/** How long retries get to bring the state back. */
const GRACE = 10_000;

/** The colleague's steps during one run of a scenario, and the verdict after each. */
export class MeddlingSession {
  /** Each step so far, in words. */
  readonly account: string[] = [];
  readonly #colleague: Colleague;
  readonly #comparison: Comparison;
  readonly #dice: Dice;
  /** Actions are dealt like cards, so that each has its turn before any has a second. */
  #undealt: Action[] = [];
  #stepsSinceStart = 0;
  #spareNamespace = '';

  constructor(
    private readonly test: OperatorTest,
    private readonly actions: readonly Action[],
    private readonly options: CheckOptions & { readonly seed: number },
  ) {
    this.#colleague = new Colleague(test);
    this.#comparison = new Comparison(options.random);
    this.#dice = new Dice(String(options.seed));
  }

  /** Makes an operator that is about to start watch the spare namespace too. */
  async prepare(runtime: Runtime): Promise<void> {
    this.#stepsSinceStart = 0;
    this.#spareNamespace ||= await createNamespace(this.test.client);
    for (const { spec } of runtime.assembly.controllers) {
      if (Array.isArray(spec.namespaces))
        runtime.setNamespaces([...(spec.namespaces as string[]), this.#spareNamespace], spec.name);
    }
  }

  /** Takes up to `steps` steps, and fewer if no action finds anything to work on. */
  async meddle(steps: number, moment: string): Promise<void> {
    this.#assertNothingDeleted();
    if (!(await survey(this.test, this.#spareNamespace)).some(({ isPrimary }) => isPrimary)) return;
    const goal = this.account.length + steps;
    for (let misses = 0; this.account.length < goal && misses < 2 * this.actions.length;) {
      if (this.#undealt.length === 0) this.#undealt = this.#dice.shuffled(this.actions);
      const taken = this.account.length;
      await this.#takeStep(this.#undealt.pop() as Action, moment);
      misses = this.account.length > taken ? 0 : misses + 1;
    }
  }

  tidyUp(): Promise<void> {
    return this.#colleague.removeCopies();
  }

  async #takeStep(action: Action, moment: string): Promise<void> {
    const { test } = this;
    if (this.#stepsSinceStart >= MOST_STEPS_PER_START) await test.restart();
    await test.settled();
    const { objects, state: before } = await this.#look();
    const problems = test.problems().length;
    const number = this.account.length;
    const words: string[] = [];
    const tidies = [() => keepStatuses(step)];
    const say = (text: string): void => {
      words.push(text);
      this.account[number] = `${number + 1}. ${moment[0]?.toUpperCase()}${moment.slice(1)}: ${words.join('; ')}.`;
    };
    const step: Step = {
      test,
      objects,
      say,
      colleague: this.#colleague,
      dice: this.#dice,
      spareNamespace: this.#spareNamespace,
      random: this.options.random,
      stopOperator: () => test.stop(),
      beforeEachLook: (tidy) => void tidies.push(tidy),
      letOperatorReact: async () => {
        if (!test.isRunning) await test.start();
        await test.settled();
        this.#assertNothingDeleted();
      },
    };

    const endTrouble = this.#startTrouble(step);
    await action(step).finally(() => endTrouble(words.length > 0));
    if (words.length === 0) return;
    this.#stepsSinceStart++;

    const assertRecovered = async (): Promise<void> => {
      for (const tidy of tidies) await tidy();
      await test.settled();
      const found = this.#comparison.between(before, (await this.#look()).state);
      if (found.length > 0)
        throw new Error(`The state has not returned to what it was before the last step:${listed(found)}`);
      if (test.problems().length > problems) throw new Error(`The operator is not ready:${listed(test.problems())}`);
    };
    await eventually(assertRecovered, { timeout: GRACE, signal: test.interruption.signal }).finally(() =>
      this.#assertNothingDeleted(),
    );
  }

  /** Some steps come with refused requests or a crash. The function that it gives ends that, once the action is over. */
  #startTrouble({ test, dice, say, letOperatorReact }: Step): (hasActed: boolean) => Promise<void> {
    const trouble = dice.pick(['none', 'none', 'crash', 403, 404] as const);
    const [passed, refused] = [dice.below(3), 1 + dice.below(2)];
    const hit: string[] = [];
    let seen = 0;
    const isRefused = (request: RecordedRequest): boolean => {
      const { resource, watch } = request;
      if (!resource || resource === 'events' || watch || ++seen <= passed || hit.length === refused) return false;
      hit.push(describeRequest(request));
      return true;
    };
    const lift = typeof trouble === 'number' ? test.proxy.inject(isRefused, { refuse: trouble }) : undefined;
    return async (hasActed) => {
      if (hasActed && trouble === 'crash') {
        say('the operator crashed');
        await test.crash();
      }
      try {
        await letOperatorReact();
      } finally {
        lift?.();
        if (hasActed && hit.length > 0) say(`a gateway answered ${trouble} to ${hit.join(' and ')}`);
      }
      // A controller may allow no retries.
      if (hit.length > 0) await test.resync();
    };
  }

  async #look() {
    const objects = await survey(this.test, this.#spareNamespace);
    this.#comparison.note(objects);
    const state = await stateOf(
      objects.map(({ object }) => object),
      this.test,
      this.options,
    );
    return { objects, state };
  }

  #assertNothingDeleted(): void {
    const deleted = this.#colleague.wronglyDeleted();
    if (deleted.length > 0) throw new Error(`It deleted what it did not write:${listed(deleted)}`);
  }
}

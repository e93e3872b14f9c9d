import type { Dice } from '../../dice.js';
import type { OperatorTest } from '../../kit/operator-test.js';
import type { Colleague } from './colleague.js';
import type { Surveyed } from './survey.js';

/** What one step of the colleague has to work with. */
export interface Step {
  readonly test: OperatorTest;
  readonly colleague: Colleague;
  readonly dice: Dice;
  /** All objects, as they were before the step. */
  readonly objects: readonly Surveyed[];
  /** A namespace that the operator watches and the scenario does not know. */
  readonly spareNamespace: string;
  /** The check's option of that name. */
  readonly random: readonly string[] | undefined;
  /** Adds to the account of the step that a failure prints. */
  readonly say: (words: string) => void;
  /** Starts the operator if it is stopped, and waits until it has dealt with what was done so far. */
  readonly letOperatorReact: () => Promise<void>;
  /** Stops the operator until `letOperatorReact`. */
  readonly stopOperator: () => Promise<void>;
  /** Has `tidy` called before each look at the state, to remove what the operator is right to leave. */
  readonly beforeEachLook: (tidy: () => Promise<void>) => void;
}

/**
 * One kind of meddling. It ends with the colleague's own additions removed and what it destroyed put back, so the
 * state must then return to what it was. An action that finds nothing to work on says nothing.
 */
export type Action = (step: Step) => Promise<void>;

import { digest } from '../../core/src/internal.js';

/** Choices that follow from a seed. */
export class Dice {
  #rolls = 0;

  constructor(private readonly seed: string) {}

  below(bound: number): number {
    return Number.parseInt(digest(`${this.seed} ${this.#rolls++}`, 12), 16) % bound;
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.below(choices.length)] as T;
  }

  shuffled<T>(items: readonly T[]): T[] {
    const rest = [...items];
    return items.flatMap(() => rest.splice(this.below(rest.length), 1));
  }

  /** One of `pool` names. */
  name(stem: string, pool = 12): string {
    return `${stem}-${this.below(pool)}`;
  }

  /** Up to `most` different names. */
  names(stem: string, most: number): string[] {
    return [...new Set(Array.from({ length: this.below(most + 1) }, () => this.name(stem)))];
  }
}

import { InvalidArgumentError } from 'commander';

/** Parses an option's value as a whole number from 1 to `most`. */
export function upTo(most: number): (text: string) => number {
  return (text) => {
    if (/^[1-9]\d*$/.test(text) && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Give a whole number from 1 to ${most}.`);
  };
}

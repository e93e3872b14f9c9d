export interface Backoff {
  readonly initialInterval: number;
  readonly maxInterval: number;
  readonly multiplier: number;
}

/** Shortens a delay by up to a fifth, so that things which failed together do not return together. */
export function jittered(milliseconds: number, random = Math.random): number {
  return milliseconds * (1 - 0.2 * random());
}

/** The wait after so many failures in a row, counted from 1. Never above `maxInterval`. */
export function backoffDelay(backoff: Backoff, failures: number, random = Math.random): number {
  const grown = backoff.initialInterval * backoff.multiplier ** (failures - 1);
  return jittered(Math.min(grown, backoff.maxInterval), random);
}

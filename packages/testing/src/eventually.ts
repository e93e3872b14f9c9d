import { setTimeout as sleep } from 'node:timers/promises';

/** How long `eventually` keeps trying. */
export interface EventuallyOptions {
  /** Milliseconds after which the check's last error is thrown. Default: 20 seconds. */
  timeout?: number;
  /** Ends the wait early, with the signal's reason. */
  signal?: AbortSignal | undefined;
}

/**
 * Calls `check` until it stops throwing, and returns its value. Only throwing counts as failure:
 * a check that returns `false` has passed. When the time is up, the check's last error is thrown.
 */
export async function eventually<T>(
  check: () => T | Promise<T>,
  { timeout = 20_000, signal }: EventuallyOptions = {},
): Promise<T> {
  let lastError: unknown = new Error(`eventually: the check did not finish within ${timeout} ms.`);
  let timer: NodeJS.Timeout | undefined;
  let expired = false;
  const deadline = new Promise<never>((_, reject) => {
    timer = setTimeout(() => {
      expired = true;
      reject(lastError);
    }, timeout);
  });
  const attempts = async (): Promise<T> => {
    for (let pause = 10; ; pause = Math.min(pause * 1.5, 200)) {
      signal?.throwIfAborted();
      try {
        return await check();
      } catch (error) {
        lastError = error;
      }
      await sleep(pause);
      if (expired) throw lastError;
    }
  };
  try {
    return await Promise.race([attempts(), deadline]);
  } finally {
    clearTimeout(timer);
  }
}

import { systemClock } from './clock.js';

/** Rejects after the time, and aborts the task's signal. A task that ignores it is left to finish alone. */
export async function withDeadline<T>(
  milliseconds: number,
  what: string,
  task: (signal: AbortSignal) => T | Promise<T>,
  outer?: AbortSignal,
): Promise<T> {
  outer?.throwIfAborted();
  const abort = new AbortController();
  let stop: (reason: unknown) => void = () => {};
  const stopped = new Promise<never>((_, reject) => {
    stop = (reason) => {
      reject(reason);
      abort.abort(reason);
    };
  });
  const follow = (): void => stop(outer?.reason);
  const cancel = systemClock.after(milliseconds, () => stop(new Error(`${what} took over ${milliseconds / 1000} s`)));
  outer?.addEventListener('abort', follow);
  try {
    return await Promise.race([task(abort.signal), stopped]);
  } finally {
    cancel();
    outer?.removeEventListener('abort', follow);
  }
}

import type { Cancel } from './clock.js';
import { InProgress } from './in-progress.js';

const actionsBySignal = new WeakMap<AbortSignal, InProgress<() => void>>();

/** Runs the action when the signal aborts. Any number of actions share one listener, which is cheap and never warns. */
export function onAbort(signal: AbortSignal, action: () => void): Cancel {
  return (actionsBySignal.get(signal) ?? listenTo(signal)).add(action);
}

function listenTo(signal: AbortSignal): InProgress<() => void> {
  const actions = new InProgress<() => void>();
  actionsBySignal.set(signal, actions);
  signal.addEventListener('abort', () => {
    for (const action of actions) action();
  });
  return actions;
}

/** Starts a wait that rejects with the reason of the first signal to abort. `start` returns how to cancel it. */
export function abortable<T>(
  signals: readonly (AbortSignal | undefined)[],
  start: (resolve: (value: T) => void, reject: (error: unknown) => void) => Cancel | void,
): Promise<T> {
  const cleanups: (Cancel | void)[] = [];
  return new Promise<T>((resolve, reject) => {
    for (const signal of signals) signal?.throwIfAborted();
    const cancel = start(resolve, reject);
    for (const signal of signals) {
      if (!signal) continue;
      const stop = (): void => {
        cancel?.();
        reject(signal.reason);
      };
      cleanups.push(onAbort(signal, stop));
    }
  }).finally(() => cleanups.forEach((cleanup) => cleanup?.()));
}

import type { Cancel } from '../support/clock.js';

const actionsBySignal = new WeakMap<AbortSignal, Set<() => void>>();

/** Runs the action when the signal aborts. Any number of actions share one listener, which is cheap and never warns. */
export function onAbort(signal: AbortSignal, action: () => void): Cancel {
  const actions = actionsBySignal.get(signal) ?? listenTo(signal);
  actions.add(action);
  return () => actions.delete(action);
}

function listenTo(signal: AbortSignal): Set<() => void> {
  const actions = new Set<() => void>();
  actionsBySignal.set(signal, actions);
  signal.addEventListener('abort', () => actions.forEach((action) => action()));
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

export type Awaitable<T> = T | Promise<T>;

/** A class whose instances are `T`, whatever its constructor takes. */
export type Class<T = object> = new (...args: never[]) => T;

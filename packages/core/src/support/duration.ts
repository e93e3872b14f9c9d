import parse from 'parse-duration';

/** Milliseconds, or text with units such as `250ms`, `30s` or `1h 30m`. */
export type Duration = number | string;

// The library skips what it does not know and reads "1,5s" as 15 s, so the shape is checked first.
const UNIT = 'ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?';
const WITH_UNITS = new RegExp(String.raw`^(?:(?:\d+(?:\.\d+)?|\.\d+)\s*(?:${UNIT})\s*)+$`, 'i');

export function toMilliseconds(duration: Duration): number {
  const milliseconds = typeof duration === 'number' ? duration : parseText(duration.trim());
  if (milliseconds === null || !Number.isFinite(milliseconds) || milliseconds < 0) {
    throw new Error(`"${duration}" is not a duration. Write a number and a unit, such as 250ms, 30s, 5m or 1h30m.`);
  }
  return milliseconds;
}

function parseText(text: string): number | null {
  if (text === '0') return 0;
  return WITH_UNITS.test(text) ? parse(text.toLowerCase()) : null;
}

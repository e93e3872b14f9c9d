// The server keeps integers of 64 bits. JSON.parse rounds those above 2^53, and nothing shows that it did.
import type { z } from 'zod';

type Path = readonly PropertyKey[];

/**
 * Where a spec has such an integer that its schema passes on unchecked, as `z.unknown()` does.
 * A field that is declared a number is a float by the user's choice, and is not reported.
 */
export function roundedIntegers(schema: z.ZodType, spec: unknown, parsed: unknown): Path[] {
  if (!holdsRounded(parsed)) return [];
  const paths: Path[] = [];
  const withObjectsInstead = (value: unknown, path: Path): unknown => {
    if (Array.isArray(value)) return value.map((item, index) => withObjectsInstead(item, [...path, index]));
    if (typeof value === 'object' && value !== null) {
      const entries = Object.entries(value).map(([key, item]) => [key, withObjectsInstead(item, [...path, key])]);
      return Object.fromEntries(entries);
    }
    if (!mayBeRounded(value)) return value;
    paths.push(path);
    return {};
  };
  // Only a schema that takes any value takes an object in place of the number.
  const issues = schema.safeParse(withObjectsInstead(spec, [])).error?.issues ?? [];
  const refused = new Set(issues.map(({ path }) => JSON.stringify(path)));
  return paths.filter((path) => !path.some((_, last) => refused.has(JSON.stringify(path.slice(0, last + 1)))));
}

function holdsRounded(root: unknown): boolean {
  // A transform may give a value that contains itself. A set visits each value once, those added meanwhile included.
  const values = new Set([root]);
  for (const value of values) {
    if (mayBeRounded(value)) return true;
    if (typeof value === 'object' && value !== null) for (const item of Object.values(value)) values.add(item);
  }
  return false;
}

/** An integer past 64 bits is a float on the server too, so parsing loses nothing. */
function mayBeRounded(value: unknown): boolean {
  return typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER && Math.abs(value) <= 2 ** 63;
}

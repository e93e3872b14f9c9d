import type { State, Subject } from './state.js';

export interface Difference {
  readonly text: string;
  /** As the option `random` would name it. Absent when a whole object is missing or extra. */
  readonly field?: string;
}

const MOST_LINES = 10;
const LONGEST_VALUE = 80;

export function differences(expected: State, actual: State): Difference[] {
  const [before, after] = [byTitle(expected), byTitle(actual)];
  return [...new Set([...before.keys(), ...after.keys()])].flatMap((title) => {
    const [wanted, found] = [before.get(title), after.get(title)];
    if (wanted && found) return fieldDifferences(title, wanted, found);
    return { text: `${title} ${found ? 'exists, and should not' : 'is missing'}` };
  });
}

/** As an indented list of bounded length. */
export function listed(lines: readonly string[]): string {
  const rest = lines.length > MOST_LINES ? [`and ${lines.length - MOST_LINES} more`] : [];
  return [...lines.slice(0, MOST_LINES), ...rest].map((line) => `\n  ${line}`).join('');
}

function fieldDifferences(title: string, expected: Subject, actual: Subject): Difference[] {
  const [before, after] = [numbered(expected.fields), numbered(actual.fields)];
  const changed = [...new Set([...before.keys(), ...after.keys()])].filter(
    (path) => before.get(path) !== after.get(path),
  );
  return changed.map((path) => {
    const isSecret = expected.kind === 'Secret' && path.startsWith('data');
    const change = isSecret ? 'differs' : `is ${shown(after.get(path))} instead of ${shown(before.get(path))}`;
    return { text: `${title}: ${path || 'it'} ${change}`, field: `${expected.kind} ${path}`.trim() };
  });
}

function shown(value = 'absent'): string {
  return value.length > LONGEST_VALUE ? `${value.slice(0, LONGEST_VALUE)}…` : value;
}

/** Objects with generated names share a title, and are paired by their content. */
function byTitle(state: State): Map<string, Subject> {
  const sorted = state.toSorted((a, b) =>
    `${a.title} ${a.fields.join()}`.localeCompare(`${b.title} ${b.fields.join()}`),
  );
  return numbered(sorted.map((subject) => [subject.title, subject]));
}

/** Names that held a uid may have become equal. None is lost, so that a duplicate shows. */
function numbered<T>(entries: readonly (readonly [string, T])[]): Map<string, T> {
  const map = new Map<string, T>();
  for (const [name, value] of entries) {
    let key = name;
    for (let count = 2; map.has(key); count++) key = `${name} (${count})`;
    map.set(key, value);
  }
  return map;
}

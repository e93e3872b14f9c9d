import { styleText } from 'node:util';
import { diffArrays } from 'diff';
import { keyOf } from '../../../core/src/internal.js';
import { inert } from '../terminal.js';
import { yamlText } from '../yaml-text.js';
import type { Change } from './changes.js';
import type { FieldChange } from './field-diff.js';
import type { Plan } from './preview.js';

const SIGNS = { create: '+', change: '~', delete: '-' } as const;
const COLOURS = { '+': 'green', '~': 'yellow', '-': 'red' } as const;
const CONTEXT_LINES = 2;
/** Past this many edits, a line diff is slow and no easier to read than both texts. */
const MOST_EDITS = 2000;

export function planText({ server, profile, changes, errors, unforeseen }: Plan): string {
  const count = (action: Change['action']) =>
    `${changes.filter((change) => change.action === action).length} to ${action}`;
  const list = (title: string, items: readonly string[]) =>
    items.length > 0 ? ['', title, ...items.map((item) => `  ${inert(item)}`)] : [];
  return [
    `Plan for ${server}${profile ? `, profile ${profile}` : ''}`,
    ...changes.flatMap((change) => ['', ...changeLines(change)]),
    '',
    changes.length > 0 ? `${count('create')}, ${count('change')}, ${count('delete')}.` : 'No changes.',
    ...list('Errors, which leave the plan incomplete:', errors),
    ...list('Not foreseen:', unforeseen),
  ].join('\n');
}

function changeLines(change: Change): string[] {
  const { action, kind, apiVersion, fields } = change;
  const title = line(SIGNS[action], `${action} ${kind} ${keyOf(change)}${apiVersion ? '' : ' (outside Kubernetes)'}`);
  const created = (field: FieldChange) => linesOf({ [field.path]: field.after }).map((text) => line('+', text));
  const body = fields.flatMap(action === 'create' ? created : fieldLines);
  return [styleText('bold', title), ...body.map((text) => `    ${text}`)];
}

function fieldLines({ path, before, after }: FieldChange): string[] {
  const [old, next] = [linesOf(before), linesOf(after)];
  const parts = diffArrays(old, next, { maxEditLength: MOST_EDITS }) ?? [
    { value: old, removed: true, added: false },
    { value: next, removed: false, added: true },
  ];
  const lines = parts.flatMap(({ value, added, removed }) => {
    if (added || removed) return value.map((text) => line(added ? '+' : '-', text));
    const isLong = value.length > 2 * CONTEXT_LINES + 1;
    const shown = isLong ? [...value.slice(0, CONTEXT_LINES), '…', ...value.slice(-CONTEXT_LINES)] : value;
    return shown.map((text) => `  ${inert(text)}`);
  });
  return [`${inert(path)}:`, ...lines.map((text) => `  ${text}`)];
}

function linesOf(value: unknown): string[] {
  return value === undefined ? [] : yamlText(value).replace(/\n$/, '').split('\n');
}

/** styleText leaves out the colour in a pipe, and under NO_COLOR. */
function line(sign: keyof typeof COLOURS, text: string): string {
  return styleText(COLOURS[sign], `${sign} ${inert(text)}`);
}

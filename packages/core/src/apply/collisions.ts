// A refusal's causes name fields near a collision, not always on it. So dry runs find out which leftovers must go.
import { startsWith } from '../support/json.js';
import type { StatusCause } from '../transport/errors.js';
import { type FieldPath, namesInCause, namesOf, overlaps } from './field-paths.js';
import type { Leftover } from './local-merge.js';

const NEVER_CLAIMED = new Set<unknown>(['metadata', 'status']);

/** Whether the server takes the merged object without these leftovers. */
export type Accepts = (removed: readonly Leftover[]) => Promise<boolean>;

/** The leftovers that lie nearest to the causes, from the narrowest choice to the widest. */
export function suspectsOf(leftovers: readonly Leftover[], causes: readonly StatusCause[]): Leftover[][] {
  const fields = causes.map(({ field }) => namesInCause(field));
  const claimable = leftovers.filter(({ path }) => !NEVER_CLAIMED.has(path[0]));
  const choices: Leftover[][] = [];
  for (let up = 0; fields.some(({ length }) => up <= length); up++) {
    const scopes = fields.map((names) => names.slice(0, Math.max(0, names.length - up)));
    const near = claimable.filter(({ path }) => scopes.some((scope) => overlaps(namesOf(path), scope)));
    if (near.length > (choices.at(-1)?.length ?? 0)) choices.push(near);
  }
  return choices;
}

/** Leftovers whose removal makes the apply valid, none of which can be spared. Empty if there are no such. */
export async function findCollisions(
  leftovers: readonly Leftover[],
  causes: readonly StatusCause[],
  kept: readonly FieldPath[],
  accepts: Accepts,
): Promise<Leftover[]> {
  const unprotected = (each: Leftover): Leftover[] => {
    if (kept.some((path) => startsWith(each.path, path))) return [];
    return kept.some((path) => startsWith(path, each.path)) ? each.parts.flatMap(unprotected) : [each];
  };
  const choices = suspectsOf(leftovers.flatMap(unprotected), causes);
  if (choices.length === 0 || (await accepts([]))) return [];
  for (const suspects of choices) {
    if (!(await accepts(suspects))) continue;
    return narrow(await fewest(suspects, [], accepts), [], causes, accepts);
  }
  return [];
}

/** Halves the suspects until only the needed ones remain. Removing all of them and `others` is known to work. */
async function fewest(suspects: Leftover[], others: readonly Leftover[], accepts: Accepts): Promise<Leftover[]> {
  if (suspects.length < 2) return suspects;
  const [first, second] = [suspects.slice(0, suspects.length >> 1), suspects.slice(suspects.length >> 1)];
  for (const half of [first, second]) if (await accepts([...others, ...half])) return fewest(half, others, accepts);
  const needed = await fewest(first, [...others, ...second], accepts);
  return [...needed, ...(await fewest(second, [...others, ...needed], accepts))];
}

/** Replaces each culprit by some of its parts where those are enough, such as one mount of someone's container. */
async function narrow(
  culprits: readonly Leftover[],
  others: readonly Leftover[],
  causes: readonly StatusCause[],
  accepts: Accepts,
): Promise<Leftover[]> {
  const found: Leftover[] = [];
  for (const [index, culprit] of culprits.entries()) {
    const rest = [...others, ...found, ...culprits.slice(index + 1)];
    const parts = separableParts(culprit, causes);
    const isSeparable = parts.length > 0 && (await accepts([...rest, ...parts]));
    const needed = isSeparable ? await narrow(await fewest(parts, rest, accepts), rest, causes, accepts) : [];
    const isWhole = !isSeparable || (isField(culprit) && culprit.parts.every((part) => needed.includes(part)));
    found.push(...(isWhole && !needed.some((part) => !isField(part)) ? [culprit] : needed));
  }
  return found;
}

/** A list item keeps its own fields together: without its name, a renumbered port would be valid and stay. */
function separableParts(leftover: Leftover, causes: readonly StatusCause[]): Leftover[] {
  if (isField(leftover)) return leftover.parts;
  const isRefused = ({ path }: Leftover): boolean =>
    causes.some(({ field }) => startsWith(namesInCause(field), namesOf(path)));
  return leftover.parts.filter((part) => isRefused(part) && part.parts.some((item) => !isField(item)));
}

function isField({ path }: Leftover): boolean {
  return typeof path.at(-1) === 'string';
}

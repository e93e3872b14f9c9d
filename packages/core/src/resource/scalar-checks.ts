// The checks on text and numbers, in a form under which the API server refuses nothing that zod accepts.
import { goPattern } from './go-pattern.js';
import { type LeaveOut, pick, type Schema } from './json-schema.js';

/** The API server reads other formats more narrowly than zod does, or warns about them. */
const FORMATS = new Set(['date-time', 'date', 'uuid', 'ipv4', 'ipv6', 'byte', 'password', 'int32', 'int64']);
const INT64_LIMIT = 2 ** 63;
/** zod gives these bounds to every integer or float. */
const IMPLIED_BOUNDS = new Set([Number.MAX_SAFE_INTEGER, Number.MAX_VALUE]);

const SIDES = [
  { inclusive: 'minimum', exclusive: 'exclusiveMinimum', outward: -1 },
  { inclusive: 'maximum', exclusive: 'exclusiveMaximum', outward: 1 },
] as const;

export function scalarChecks(source: Schema, leaveOut: LeaveOut): Schema {
  const { format, pattern, multipleOf, allOf = [] } = source;
  const result = pick(source, /^(min|max)Length$/);
  for (const side of SIDES) Object.assign(result, boundOf(source, side, leaveOut));

  // The server turns the factor into an integer when the value is one.
  if (Number.isSafeInteger(multipleOf)) result.multipleOf = multipleOf;
  else if (typeof multipleOf === 'number') leaveOut(`multipleOf ${multipleOf}`);

  if (typeof format === 'string' && FORMATS.has(format)) result.format = format;
  else if (typeof format === 'string' && !pattern && allOf.length === 0) leaveOut(`the format ${format}`);

  if (typeof pattern === 'string') {
    const inGo = goPattern(pattern);
    if (inGo !== undefined) result.pattern = inGo;
    else leaveOut(typeof format === 'string' ? `the format ${format}` : `the pattern /${pattern}/`);
  }
  for (const extra of allOf) leaveOut(extra.pattern ? 'its several patterns' : 'more than one multipleOf');
  return result;
}

/** To compare a bound with an integer value, the server cuts the bound's fraction off and casts it to 64 bits. */
function boundOf(source: Schema, { inclusive, exclusive, outward }: (typeof SIDES)[number], leaveOut: LeaveOut) {
  const isExclusive = typeof source[exclusive] === 'number';
  const bound = source[isExclusive ? exclusive : inclusive];
  if (typeof bound !== 'number' || IMPLIED_BOUNDS.has(bound * outward)) return {};
  if (Math.abs(bound) >= INT64_LIMIT) {
    leaveOut(`the ${inclusive} ${bound}`);
    return {};
  }
  if (Number.isInteger(bound)) return { [inclusive]: bound, ...(isExclusive && { [exclusive]: true }) };
  if (source.type === 'integer') return { [inclusive]: outward > 0 ? Math.floor(bound) : Math.ceil(bound) };

  const isCutInward = Math.sign(bound) === outward;
  if (isExclusive && !isCutInward) return { [inclusive]: bound, [exclusive]: true };
  if (isExclusive || !isCutInward) leaveOut(`that it is not ${isExclusive ? bound : Math.trunc(bound)}`);
  return { [inclusive]: bound };
}

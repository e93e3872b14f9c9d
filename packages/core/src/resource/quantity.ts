import { TerminalError } from '../support/errors.js';

export const LONGEST_QUANTITY = 64;
/** The exponent is short, since the server and we compute with every digit that it stands for. */
export const QUANTITY = /^[+-]?(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?\d\d?)?$/;
export const NOT_A_QUANTITY = 'is not a quantity, such as 500m, 2 or 10Gi';

const UNITS = ['n', 'u', 'm', '', 'k', 'M', 'G', 'T', 'P', 'E'];
const BINARY_UNITS = ['', 'Ki', 'Mi', 'Gi', 'Ti', 'Pi', 'Ei'];
const LARGEST_BINARY = (2n ** 63n - 1n) * 10n ** 9n;

/** The amount in billionths, rounded away from zero as the server does it. Undefined if it is not a quantity. */
export function billionthsOf(quantity: string): bigint | undefined {
  const [, digits, unit = ''] = (quantity.length <= LONGEST_QUANTITY && QUANTITY.exec(quantity)) || [];
  if (digits === undefined) return undefined;
  const [whole = '', fraction = ''] = digits.split('.');
  const isBinary = unit.endsWith('i');
  const power = isBinary ? 9 : UNITS.includes(unit) ? 3 * UNITS.indexOf(unit) : 9 + Number(unit.slice(1));
  const shift = BigInt(power - fraction.length);
  const scaled = BigInt(whole + fraction) * (isBinary ? 1024n ** BigInt(BINARY_UNITS.indexOf(unit)) : 1n);
  const exact = shift >= 0n ? scaled * 10n ** shift : (scaled + 10n ** -shift - 1n) / 10n ** -shift;
  const size = isBinary && exact > LARGEST_BINARY ? LARGEST_BINARY : exact;
  return quantity.startsWith('-') ? -size : size;
}

/** -1 if `a` is less than `b`, 1 if it is more, and 0 if they are the same amount, as `1Gi` and `1024Mi` are. */
export function compareQuantities(a: string | number, b: string | number): -1 | 0 | 1 {
  const difference = amountOf(a) - amountOf(b);
  return difference === 0n ? 0 : difference < 0n ? -1 : 1;
}

function amountOf(quantity: string | number): bigint {
  const text = String(quantity);
  const amount = billionthsOf(text);
  if (amount !== undefined) return amount;
  throw new TerminalError(`${JSON.stringify(text.slice(0, LONGEST_QUANTITY))} ${NOT_A_QUANTITY}.`);
}

// A quota's refusal has no causes, so its message is parsed. The whole text must match, so that no name can imitate it.
import { hasCode } from '../transport/errors.js';
import { qualifiedName, type ResourceType } from '../resource/resource-type.js';

const EXCEEDED = /^\S+ "[^"]*" is forbidden: exceeded quota: \S+, requested: (\S+), used: (\S+), limited: (\S+)$/;
const UNITS = ['n', 'u', 'm', '', 'k', 'M', 'G', 'T', 'P', 'E'];

type Amounts = ReadonlyMap<string, number>;

export interface Excess {
  readonly requested: Amounts;
  readonly used: Amounts;
  readonly limited: Amounts;
}

export function quotaExcess(refusal: unknown): Excess | undefined {
  const [, requested, used, limited] = (hasCode(refusal, 403) && EXCEEDED.exec(refusal.message)) || [];
  if (!requested || !used || !limited) return undefined;
  return { requested: amountsOf(requested), used: amountsOf(used), limited: amountsOf(limited) };
}

/** Whether the replacement fits once the live object is gone. `freed` is what a copy of that one is refused for. */
export function fitsInstead(type: ResourceType, { requested, used, limited }: Excess, freed?: Excess): boolean {
  return [...requested].every(([name, amount]) => {
    const isCount = name === type.plural || name === `count/${qualifiedName(type)}`;
    const released = isCount ? 1 : (freed?.requested.get(name) ?? 0);
    return (used.get(name) ?? NaN) - released + amount <= (limited.get(name) ?? NaN);
  });
}

function amountsOf(list: string): Amounts {
  const pairs = list.split(',').map((pair) => pair.split('='));
  return new Map(pairs.map(([name = '', quantity = '']) => [name, numberOf(quantity)]));
}

function numberOf(quantity: string): number {
  const [, digits, unit = '', binary] = /^(\d+)([numkKMGTPE]?)(i?)$/.exec(quantity) ?? [];
  if (digits === undefined) return Number(quantity);
  return Number(digits) * (binary ? 1024 : 1000) ** (UNITS.indexOf(unit === 'K' ? 'k' : unit) - UNITS.indexOf(''));
}

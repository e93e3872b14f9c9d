// A quota's refusal has no causes, so its message is parsed. The whole text must match, so that no name can imitate it.
import { hasCode } from '../transport/errors.js';
import { billionthsOf } from '../resource/quantity.js';
import { qualifiedName, type ResourceType } from '../resource/resource-type.js';

const EXCEEDED = /^\S+ "[^"]*" is forbidden: exceeded quota: \S+, requested: (\S+), used: (\S+), limited: (\S+)$/;
const ONE = 10n ** 9n;

/** In billionths. */
type Amounts = ReadonlyMap<string, bigint | undefined>;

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
    const released = isCount ? ONE : (freed?.requested.get(name) ?? 0n);
    const [taken, limit] = [used.get(name), limited.get(name)];
    return amount !== undefined && taken !== undefined && limit !== undefined && taken - released + amount <= limit;
  });
}

function amountsOf(list: string): Amounts {
  const pairs = list.split(',').map((pair) => pair.split('='));
  return new Map(pairs.map(([name = '', quantity = '']) => [name, billionthsOf(quantity)]));
}

const refuse = (): never => {
  throw new Error('not readable');
};
const circular: Record<string, unknown> = { code: 500 };
circular['self'] = circular;
const revoked = Proxy.revocable({}, {});
revoked.revoke();
const containsItself = new AggregateError([], '');
containsItself.errors.push(containsItself, containsItself);
const withGetter = (object: object, key: string) =>
  Object.defineProperty(object, key, { get: refuse, enumerable: true });

/** Values that code may throw or log, and that break whoever reads them carelessly. */
export const AWKWARD: Record<string, () => unknown> = {
  circular: () => circular,
  bigint: () => 10n,
  'holds-bigint': () => ({ id: 10n }),
  symbol: () => Symbol('odd'),
  undefined: () => undefined,
  null: () => null,
  'no-prototype': () => Object.create(null),
  'function-with-no-prototype': () => Object.setPrototypeOf(() => {}, null),
  'message-getter': () => withGetter({}, 'message'),
  'name-getter': () => withGetter(new Error('named'), 'name'),
  'stack-getter': () => withGetter(new Error('stacked'), 'stack'),
  'symbol-as-name': () => ({ message: '', name: Symbol('name') }),
  'to-json': () => ({ toJSON: refuse }),
  'empty-to-json': () => ({ toJSON: () => undefined }),
  proxy: () => new Proxy(new Error('wrapped'), { getPrototypeOf: refuse, has: refuse, ownKeys: refuse }),
  'revoked-proxy': () => revoked.proxy,
  'contains-itself': () => containsItself,
};

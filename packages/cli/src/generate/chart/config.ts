// The chart's value `config`, which has the shape of operator.yaml and reaches the Pod as variables.
import { type ConfigurationKey, goPattern, isObject, type JsonObject, own } from '../../../../core/src/internal.js';
import type { Installation } from '../installation.js';

/** The options that the manifests follow or do not depend on. Any other, a new one too, keeps its generated value. */
const FREE_OPTIONS = {
  operator: [
    'log.level',
    'log.format',
    'http.port',
    'webhooks.certificateLifetime',
    'shutdownTimeout',
    'client.requestTimeout',
    'client.requestsPerSecond',
    'leaderElection.name',
    'leaderElection.leaseDuration',
    'leaderElection.renewDeadline',
    'leaderElection.retryPeriod',
  ],
  controller: [
    'commonLabels',
    'generationAware',
    'labelSelector',
    'fieldSelector',
    'retry',
    'rateLimit',
    'resync',
    'concurrency',
    'timeout',
    'parallel',
    'sharded',
  ],
  dependent: [
    'dependsOn',
    'optional',
    'required',
    'labelSelector',
    'fieldSelector',
    'matcher',
    'adopt',
    'createOnly',
    'cache',
    'poll',
    'pollConcurrency',
  ],
};

export const LABEL_VALUE = '[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?';
/** The templates compute with these, so they are limited to the units that Go knows. */
const DURATION = String.raw`([0-9]+(\.[0-9]+)? *(ms|s|m|h) *)+`;
const LEASE_TIMING = { type: 'string', pattern: `^${DURATION}$` };
const LABELS = { type: 'object', additionalProperties: { type: ['string', 'null'], pattern: `^(${LABEL_VALUE})?$` } };

/** Where the chart reads less than the operator does. */
const NARROWER: Readonly<Record<string, JsonObject>> = {
  'http.port': { type: 'integer', minimum: 1, maximum: 65_535 },
  shutdownTimeout: { anyOf: [{ type: 'string', pattern: `^(0|${DURATION})$` }, { const: 0 }] },
  'leaderElection.name': { type: 'string', pattern: '^[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?$' },
  'leaderElection.leaseDuration': LEASE_TIMING,
  'leaderElection.renewDeadline': LEASE_TIMING,
  'leaderElection.retryPeriod': LEASE_TIMING,
};

/** What the template needs to know of a key. */
export interface ChartKey {
  readonly path: readonly string[];
  readonly variable: string;
  /** A setting's list or map is passed as JSON, and an option's with commas. */
  readonly isSetting?: true;
  /** Why any value but the `allowed` ones is refused. */
  readonly refusal?: keyof ReturnType<typeof refusals>;
  readonly allowed?: readonly unknown[];
}

export function refusals({ spec }: Installation) {
  return {
    secret: `is a secret, and a Deployment is not. Put it into the Secret ${spec.name}-settings, or into env with valueFrom.`,
    namespaces: 'would need other roles. Use watchNamespaces.',
    finalizer:
      "is stored on the primaries. To change it, set it and formerFinalizers in the profile's file, and run tender generate.",
    fixed: "would need other roles or another Deployment. Set it in the profile's file, and run tender generate.",
  };
}

export function chartKeys({ keys, entries, spec }: Installation): ChartKey[] {
  return keys.map(({ path, variable, kind }): ChartKey => {
    if (kind === 'secret setting') return { path, variable, refusal: 'secret' };
    if (kind === 'setting') return { path, variable, isSetting: true };
    if (isFree(path)) return { path, variable };
    // Sharding needs the roles and the Deployment of leader election, and no more.
    const hasLease = spec.leaderElection.enabled;
    if (path.join('.') === 'sharding.enabled' && hasLease) return { path, variable };
    if (path.join('.') === 'leaderElection.enabled') return { path, variable, refusal: 'fixed', allowed: [hasLease] };
    const isOfController = path[0] !== 'admission' && path.length === (path[0] === 'defaults' ? 2 : 3);
    if (isOfController && path.at(-1) === 'namespaces') return { path, variable, refusal: 'namespaces' };
    const generated = entries.filter((entry) => entry.path === path.join('.')).map(({ value }) => value);
    // A controller that is switched off needs no rights.
    const off = isOfController && path.at(-1) === 'enabled' ? [false] : [];
    const refusal = isOfController && path.at(-1) === 'finalizer' ? 'finalizer' : 'fixed';
    return { path, variable, refusal, allowed: [...generated, ...off] };
  });
}

function isFree(path: readonly string[]): boolean {
  const [top, second = '', third = '', , fifth = ''] = path;
  if (top === 'defaults') return FREE_OPTIONS.controller.includes(second);
  if (top !== 'controllers') return FREE_OPTIONS.operator.includes(path.join('.'));
  return third === 'dependents' ? FREE_OPTIONS.dependent.includes(fifth) : FREE_OPTIONS.controller.includes(third);
}

/** The variables that `watchNamespaces` sets. `defaults` would not reach a controller that has namespaces of its own. */
export function namespaceVariables({ keys }: Installation): string[] {
  return keys
    .filter(({ path }) => path.length === 3 && path[0] === 'controllers' && path[2] === 'namespaces')
    .map(({ variable }) => variable);
}

export function configSchema(keys: readonly ConfigurationKey[], depth = 0): JsonObject {
  const names = new Set(keys.map(({ path }) => path[depth] ?? ''));
  const properties = [...names].map((name) => {
    const below = keys.filter(({ path }) => path[depth] === name);
    const leaf = below.find(({ path }) => path.length === depth + 1);
    return [name, leaf ? orNull(leafSchema(leaf)) : configSchema(below, depth + 1)];
  });
  return { type: ['object', 'null'], properties: Object.fromEntries(properties), additionalProperties: false };
}

/** Null is how Helm's users take back an earlier value. A further `anyOf` around each key would bury Helm's messages. */
function orNull(schema: JsonObject): JsonObject {
  const { type, enum: words, const: only, anyOf } = schema;
  const allowed: unknown = only === undefined ? words : [only];
  return {
    ...schema,
    const: undefined,
    type: type === undefined ? undefined : [...new Set([type, 'null'].flat())],
    enum: Array.isArray(allowed) ? [...new Set([...(allowed as unknown[]), null])] : undefined,
    anyOf: Array.isArray(anyOf) ? [...(anyOf as unknown[]), { type: 'null' }] : undefined,
  };
}

function leafSchema({ path, schema, kind }: ConfigurationKey): JsonObject {
  // Helm's complaint about a value may quote it.
  if (kind === 'secret setting') return {};
  if (kind === 'option' && path.at(-1) === 'labelSelector') return { type: 'string' };
  if (kind === 'option' && path.at(-1) === 'commonLabels') return LABELS;
  return own(NARROWER, path.join('.')) ?? portable(schema);
}

const PLAIN_KEYWORDS = [
  'type',
  'enum',
  'const',
  'description',
  'minimum',
  'maximum',
  'exclusiveMinimum',
  'exclusiveMaximum',
  'minLength',
  'maxLength',
  'minItems',
  'maxItems',
  'required',
];

/** The checks that every Helm can compile: one that it cannot would fail the whole chart. The operator makes the rest. */
function portable(schema: unknown): JsonObject {
  if (!isObject(schema)) return {};
  const { pattern, properties, additionalProperties, items, prefixItems } = schema;
  const alternatives = schema['anyOf'] ?? schema['oneOf'];
  const each = (map: JsonObject) =>
    Object.fromEntries(Object.entries(map).map(([key, inner]) => [key, portable(inner)]));
  return {
    ...Object.fromEntries(PLAIN_KEYWORDS.map((keyword) => [keyword, schema[keyword]])),
    pattern: typeof pattern === 'string' ? goPattern(pattern) : undefined,
    properties: isObject(properties) ? each(properties) : undefined,
    additionalProperties: isObject(additionalProperties) ? portable(additionalProperties) : additionalProperties,
    items: items && !prefixItems ? portable(items) : undefined,
    anyOf: Array.isArray(alternatives) ? alternatives.map(portable) : undefined,
  };
}

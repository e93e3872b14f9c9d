import type { KubernetesObject } from '../../../core/src/index.js';
import {
  canonical,
  EXTERNAL_IDS_ANNOTATION,
  type FieldPath,
  formatPath,
  HASH_ANNOTATION,
  isObject,
  RESTART_KEY_ANNOTATION,
  SECRETS_ANNOTATION,
} from '../../../core/src/internal.js';
import type { OperatorTest } from '../kit/operator-test.js';
import type { TestOptions } from '../kit/with-operator.js';
import { objectsOf } from './objects.js';

/** Options of the checks that compare states. */
export interface CheckOptions extends TestOptions {
  /**
   * Fields that differ from run to run, as a kind and a path: `Secret data.password`, `outside roles`.
   * Their values are not compared. That they exist is, and so is when they change.
   */
  readonly random?: readonly string[];
  /** Reads this test's state outside Kubernetes, as JSON data, to be compared along with the objects. */
  readonly outside?: (test: OperatorTest) => unknown;
}

/** One object, or the outside state, as its leaves: pairs of a path and a value in JSON. */
export interface Subject {
  readonly kind: string;
  readonly title: string;
  readonly fields: readonly (readonly [string, string])[];
}

export type State = readonly Subject[];

/** These count the steps that led to a state, and are no part of it. */
const BOOKKEEPING = new Set([
  ...['uid', 'resourceVersion', 'generation', 'creationTimestamp'].map((field) => `metadata.${field}`),
  ...[HASH_ANNOTATION, RESTART_KEY_ANNOTATION, SECRETS_ANNOTATION].map((key) =>
    formatPath(['metadata', 'annotations', key]),
  ),
]);
const ASSIGNED = [
  /^Service spec\.(clusterIP|healthCheckNodePort|ports\[\d+\]\.nodePort)/,
  { test: (field: string) => field.endsWith(`${EXTERNAL_IDS_ANNOTATION}"]`) },
];
export const TIME = /\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z/g;
export const UID = /[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/g;

export async function readState(test: OperatorTest, options: CheckOptions): Promise<State> {
  return stateOf([...(await objectsOf(test)).values()], test, options);
}

export async function stateOf(
  objects: readonly KubernetesObject[],
  test: OperatorTest,
  { outside }: CheckOptions,
): Promise<State> {
  const state = objects.map((object) => subjectOf(object, test.namespace));
  if (!outside) return state;
  const fields = leavesOf(canonical(await outside(test)), []);
  return [...state, { kind: 'outside', title: 'The outside state', fields }];
}

/** Whether a field, given as a kind and a path, is one of those listed or lies below one. */
export function isAmong(field: string, listed: readonly string[] = []): boolean {
  return listed.some((given) => field.startsWith(given) && /^($|[.[ ])/.test(field.slice(given.length)));
}

/** Whether the server or an outside system chooses the field's value. */
export function isAssigned(field: string): boolean {
  return ASSIGNED.some((pattern) => pattern.test(field));
}

/** Rewrites one run's states, in the order of their moments, so that another run's are equal unless they truly differ. */
export class Normaliser {
  /** The values that each random field has had so far. */
  readonly #seen = new Map<string, string[]>();

  constructor(private readonly random: readonly string[] = []) {}

  normalise(state: State, namespaces: readonly string[]): State {
    const neutral = (text: string): string =>
      namespaces
        .reduce((result, name, index) => result.replaceAll(name, `<namespace ${index + 1}>`), text)
        .replace(UID, '<uid>');
    return state.map(({ kind, title, fields }) => ({
      kind,
      title: neutral(title),
      fields: fields.map(([path, exact]) => {
        const value = exact.replace(TIME, '<time>');
        return [
          neutral(path),
          this.#isRandom(`${kind} ${path}`) ? this.#number(`${title} ${path}`, value) : neutral(value),
        ];
      }),
    }));
  }

  #isRandom(field: string): boolean {
    return isAmong(field, this.random) || isAssigned(field);
  }

  #number(field: string, value: string): string {
    const values = this.#seen.get(field) ?? [];
    if (!values.includes(value)) values.push(value);
    this.#seen.set(field, values);
    return `<random value ${values.indexOf(value) + 1}>`;
  }
}

/** Such as `ConfigMap home-html`, with the namespace unless it is `home`. */
export function titleOf({ kind, metadata: { namespace, name } }: KubernetesObject, home: string): string {
  return `${kind} ${namespace === undefined || namespace === home ? '' : `${namespace}/`}${name}`;
}

function subjectOf(object: KubernetesObject, home: string): Subject {
  const { kind, metadata } = object;
  const { generateName, ownerReferences, finalizers } = metadata;
  const name = generateName ? `${generateName}*` : metadata.name;
  // The order of these lists depends on who came first.
  const owners = ownerReferences?.toSorted((a, b) => `${a.kind} ${a.name}`.localeCompare(`${b.kind} ${b.name}`));
  const steady = {
    ...metadata,
    name,
    managedFields: null,
    ownerReferences: owners,
    finalizers: finalizers?.toSorted(),
  };
  const fields = leavesOf(canonical({ ...object, ...decoded(object), metadata: steady }), []);
  return {
    kind,
    title: titleOf({ ...object, metadata: { ...metadata, name } }, home),
    fields: fields.filter(([path]) => !BOOKKEEPING.has(path) && !path.endsWith('.observedGeneration')),
  };
}

/** A Secret may hold the namespace's name, which cannot be found in base64. */
function decoded(object: KubernetesObject): object {
  if (object.kind !== 'Secret' || !('data' in object) || !isObject(object.data)) return {};
  const entries = Object.entries(object.data).map(([key, value]) => [
    key,
    Buffer.from(String(value), 'base64').toString('latin1'),
  ]);
  return { data: Object.fromEntries(entries) as object };
}

function leavesOf(value: unknown, path: FieldPath): [string, string][] {
  const isConditions = path.at(-1) === 'conditions';
  const stepTo = (item: unknown, index: number) => (isConditions && isObject(item) ? String(item['type']) : index);
  const children = Array.isArray(value)
    ? value.map((item: unknown, index) => [stepTo(item, index), item] as const)
    : Object.entries(isObject(value) ? value : {});
  if (children.length === 0) return [[formatPath(path), JSON.stringify(value ?? null)]];
  return children.flatMap(([step, child]) => leavesOf(child, [...path, step]));
}

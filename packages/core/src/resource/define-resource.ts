import type { z } from 'zod';
import { StartupError, TerminalError } from '../support/errors.js';
import { firstFew } from '../support/shorten.js';
import { withoutDefaultStatus } from './default-status.js';
import { assertWithinNestingLimit } from '../support/nesting.js';
import { checkNames, resourceType } from './names.js';
import type { Condition, KubernetesObject, ObjectMeta, WritableSpec } from './object.js';
import type { ResourceType } from './resource-type.js';
import { roundedIntegers } from './rounded-integers.js';
import { checkOlderVersions, type OlderVersion } from './versions/older-version.js';

/** A column of `kubectl get`. */
export interface PrinterColumn {
  readonly name: string;
  readonly type: 'string' | 'integer' | 'number' | 'boolean' | 'date';
  /** Such as `.spec.replicas`. */
  readonly jsonPath: string;
  readonly description?: string;
  readonly format?: string;
  /** Above 0, the column shows only with `-o wide`. */
  readonly priority?: number;
}

/** A CEL rule that the API server enforces. Put those of one field in its schema: `.meta({ rules: [...] })`. */
export interface ValidationRule {
  readonly rule: string;
  readonly message?: string;
  readonly messageExpression?: string;
  readonly reason?: 'FieldValueInvalid' | 'FieldValueForbidden' | 'FieldValueRequired' | 'FieldValueDuplicate';
  readonly fieldPath?: string;
  readonly optionalOldSelf?: boolean;
}

/** Where the scale subresource, which `kubectl scale` and autoscalers use, finds its fields. */
export interface ScalePaths {
  /** The wanted number, such as `.spec.replicas`. */
  readonly specReplicasPath: string;
  /** The present number, such as `.status.replicas`. */
  readonly statusReplicasPath: string;
  /** The Pods' label selector as text, such as `.status.selector`. A HorizontalPodAutoscaler needs it. */
  readonly labelSelectorPath?: string;
}

declare module 'zod/v4/core' {
  interface GlobalMeta {
    /** CEL rules that the API server enforces on this field. */
    rules?: readonly ValidationRule[];
  }
}

/** What `defineResource` takes. */
export interface ResourceDefinition<
  Group extends string = string,
  Version extends string = string,
  Kind extends string = string,
  Spec extends z.ZodType<object> = z.ZodType<object>,
  Status extends z.ZodType<object> | undefined = z.ZodType<object> | undefined,
> {
  /** A domain name, such as `shop.example.com`. */
  readonly group: Group;
  readonly version: Version;
  readonly kind: Kind;
  /** By default the English plural of the kind, in lower case. */
  readonly plural?: string;
  /** `Namespaced` by default. */
  readonly scope?: 'Namespaced' | 'Cluster';
  readonly shortNames?: readonly string[];
  readonly categories?: readonly string[];
  /** Shown by `kubectl explain`. */
  readonly description?: string;
  /** `Ready` (for a kind with a status) and `Age` follow these, unless a column here has that name. */
  readonly printerColumns?: readonly PrinterColumn[];
  /** Rules in which `self` is the whole object. */
  readonly rules?: readonly ValidationRule[];
  /** Gives the kind a scale subresource. */
  readonly scale?: ScalePaths;
  /** Up to 8 fields that a field selector may name, such as `.spec.engine`: strings, integers or booleans. */
  readonly selectableFields?: readonly string[];
  readonly spec: Spec;
  /** Gives the kind a status subresource, which also holds `observedGeneration` and `conditions`. */
  readonly status?: Status;
  /** Earlier versions of the kind, each made by `olderVersion`. This version is the one that is stored and reconciled. */
  readonly olderVersions?: readonly OlderVersion<
    NoInfer<z.input<Spec>>,
    NoInfer<Status extends z.ZodType ? z.output<Status> : unknown>
  >[];
}

/** A kind made by `defineResource`. */
export interface DefinedResource<R extends KubernetesObject = KubernetesObject> extends ResourceType<R> {
  readonly definition: ResourceDefinition;
}

/** `z.object({})` forbids every key, which would forbid the two that all statuses have. */
type OwnStatus<Fields> = Fields extends Record<string, never> ? unknown : Partial<Fields>;

/** An object of a kind made by `defineResource`. Name it with `ResourceOf`. */
export type DefinedObject<ApiVersion extends string, Kind extends string, Spec, SpecInput, Status> = {
  apiVersion: ApiVersion;
  kind: Kind;
  metadata: ObjectMeta;
  spec: Spec;
} & WritableSpec<SpecInput> &
  ([Status] extends [undefined]
    ? unknown
    : { status?: OwnStatus<Status> & { observedGeneration?: number; conditions?: Condition[] } });

/** Defines a custom resource. Its schemas give the TypeScript types, the CRD and the parsing of each spec. */
export function defineResource<
  Group extends string,
  Version extends string,
  Kind extends string,
  Spec extends z.ZodType<object>,
  Status extends z.ZodType<object> | undefined = undefined,
>(
  definition: ResourceDefinition<Group, Version, Kind, Spec, Status>,
): DefinedResource<
  DefinedObject<
    `${Group}/${Version}`,
    Kind,
    z.output<Spec>,
    z.input<Spec>,
    Status extends z.ZodType ? z.output<Status> : undefined
  >
>;
export function defineResource(definition: ResourceDefinition): DefinedResource {
  const { kind, spec, status } = definition;
  checkNames('defineResource', definition, true);
  checkSchema(kind, 'spec', spec);
  if (status !== undefined) checkSchema(kind, 'status', status);
  const type = Object.freeze({ ...resourceType(definition, status !== undefined), definition });
  checkOlderVersions(type);
  return type;
}

function checkSchema(kind: string, field: string, schema: unknown): void {
  if (typeof schema === 'object' && schema !== null && '_zod' in schema) return;
  throw new StartupError(`defineResource(${kind}): ${field} is not a zod 4 schema. Write ${field}: z.object({ ... }).`);
}

export function isDefined<R extends KubernetesObject>(type: ResourceType<R>): type is DefinedResource<R> {
  return 'definition' in type;
}

/** Keeps the message short enough for a condition when every item of a long list is wrong. */
const MOST_ISSUES = 20;
const ROUNDED = 'an integer beyond 2^53 cannot be read exactly. Write it as a string';

/** A shallow copy with the spec as its schema parses it. Objects of other kinds pass through. */
export function parseSpec<R extends KubernetesObject>(type: ResourceType<R>, object: R): R {
  assertWithinNestingLimit(object);
  if (!isDefined(type)) return object;
  const { data, issues } = specIssues(type, object);
  if (issues.length === 0) return { ...withoutDefaultStatus(object, type.definition.status), spec: data };
  const parts = issues.map(({ field, message }) => `${field}: ${message}`);

  throw new TerminalError(firstFew(parts, MOST_ISSUES).join('; ').replace(/\s+/g, ' '));
}

/** What the schema makes of an object's spec, and what it finds wrong there. */
export function specIssues({ definition: { spec: schema } }: DefinedResource, object: KubernetesObject) {
  const spec = ('spec' in object ? object.spec : undefined) ?? {};
  const { data, error } = schema.safeParse(spec);
  const issues = error?.issues ?? roundedIntegers(schema, spec, data).map((path) => ({ path, message: ROUNDED }));
  return { data, issues: issues.map(({ path, message }) => ({ field: `spec${path.map(step).join('')}`, message })) };
}

function step(key: PropertyKey): string {
  return typeof key === 'number' ? `[${key}]` : `.${String(key)}`;
}

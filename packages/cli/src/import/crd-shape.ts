// The parts of a CRD that the import reads. A field with no value counts as absent, as it does for the API server.
import { z } from 'zod';
import { checkNames, messageOf } from '../../../core/src/internal.js';

const flag = z.boolean().nullish();

const Schema = z.object({
  type: z.enum(['object', 'array', 'string', 'integer', 'number', 'boolean']).nullish(),
  description: z.string().nullish(),
  default: z.unknown().optional(),
  enum: z.array(z.unknown()).nullish(),
  required: z.array(z.string()).nullish(),
  nullable: flag,
  'x-kubernetes-int-or-string': flag,
  'x-kubernetes-preserve-unknown-fields': flag,
  'x-kubernetes-embedded-resource': flag,
  get items() {
    return Schema.nullish();
  },
  get properties() {
    return z.record(z.string(), Schema).nullish();
  },
  get additionalProperties() {
    return z.union([z.boolean(), Schema]).nullish();
  },
});
export type Schema = z.infer<typeof Schema>;

const Version = z.object({
  name: z.string(),
  served: z.boolean(),
  storage: z.boolean(),
  deprecated: flag,
  subresources: z
    .object({ status: z.object({}).nullish(), scale: z.object({ specReplicasPath: z.string() }).nullish() })
    .nullish(),
  selectableFields: z.array(z.object({ jsonPath: z.string() })).nullish(),
  schema: z.object({ openAPIV3Schema: Schema }),
});

const Crd = z.object({
  spec: z.object({
    group: z.string(),
    scope: z.enum(['Namespaced', 'Cluster']),
    names: z.object({ kind: z.string(), plural: z.string() }),
    versions: z.array(Version).min(1),
  }),
});

/** One version of someone else's kind, with checked names. */
export interface ImportedKind {
  readonly group: string;
  readonly version: string;
  readonly kind: string;
  readonly plural: string;
  readonly scope: 'Namespaced' | 'Cluster';
  readonly hasStatus: boolean;
  readonly isDeprecated: boolean;
  /** The other versions that are served, and not deprecated. */
  readonly otherVersions: readonly string[];
  /** The field that the scale subresource sets, if there is one. */
  readonly scaledField: string | undefined;
  readonly selectableFields: readonly string[];
  readonly schema: Schema;
}

/** `origin` begins each error. With no `wanted` version, it takes the stored one if that is served. */
export function kindIn(manifest: { readonly apiVersion?: unknown }, origin: string, wanted?: string): ImportedKind {
  if (manifest.apiVersion !== 'apiextensions.k8s.io/v1') {
    const found = JSON.stringify(manifest.apiVersion ?? null);
    throw new Error(`${origin}: the CRD's apiVersion is ${found}. Only apiextensions.k8s.io/v1 can be imported.`);
  }
  const { data, error } = Crd.safeParse(manifest);
  if (error) throw new Error(`${origin}: ${error.issues[0]?.path.join('.')}: ${error.issues[0]?.message}.`);
  const { group, scope, names, versions } = data.spec;
  const served = versions.filter((version) => version.served);
  const chosen = wanted
    ? served.find(({ name }) => wanted === name || wanted === `${group}/${name}`)
    : (served.find(({ storage }) => storage) ?? served[0]);
  if (!chosen) {
    const others = served.map(({ name }) => name).join(', ') || 'none';
    throw new Error(`${origin}: ${names.kind} is not served in ${wanted ?? 'any version'}. Served: ${others}.`);
  }
  const kind = { group, version: chosen.name, ...names, scope, hasStatus: Boolean(chosen.subresources?.status) };
  try {
    checkNames('CRD', kind, true);
  } catch (cause) {
    throw new Error(`${origin}: ${messageOf(cause).split('\n')[0]}`, { cause });
  }
  return {
    ...kind,
    isDeprecated: Boolean(chosen.deprecated),
    otherVersions: served.filter((other) => other !== chosen && !other.deprecated).map(({ name }) => name),
    scaledField: chosen.subresources?.scale?.specReplicasPath,
    selectableFields: chosen.selectableFields?.map(({ jsonPath }) => jsonPath) ?? [],
    schema: chosen.schema.openAPIV3Schema,
  };
}

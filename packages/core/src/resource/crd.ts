import type { $ZodType } from 'zod/v4/core';
import { StartupError, messageOf } from '../support/errors.js';
import type { CustomResourceDefinition } from './built-in.js';
import { checkDeclaredPaths } from './declared-paths.js';
import { DEFAULT_STATUS } from './default-status.js';
import type { DefinedResource, PrinterColumn, ResourceDefinition } from './define-resource.js';
import { RULES, type Schema } from './json-schema.js';
import type { Desired } from './object.js';
import { qualifiedName } from './resource-type.js';
import { type SchemaOptions, structuralSchema, UnexpressibleError } from './structural-schema.js';
import { olderVersionsOf } from './versions/older-version.js';

/** A CRD that is ready to be applied or written to a file. */
export type CrdManifest = Desired<CustomResourceDefinition> &
  Pick<CustomResourceDefinition, 'apiVersion' | 'kind'> & { metadata: { name: string } };

type Warn = SchemaOptions['warn'];

/** The server refuses a CRD in these groups unless it says whether the Kubernetes project approved it. */
const PROTECTED_GROUP = /(^|\.)(k8s|kubernetes)\.io$/;
const UNAPPROVED = { 'api-approved.kubernetes.io': 'unapproved' };

const READY: PrinterColumn = {
  name: 'Ready',
  type: 'string',
  jsonPath: '.status.conditions[?(@.type=="Ready")].status',
};
const AGE: PrinterColumn = { name: 'Age', type: 'date', jsonPath: '.metadata.creationTimestamp' };

const MANAGED_STATUS: Record<string, Schema> = {
  observedGeneration: { type: 'integer', format: 'int64', description: 'The generation that this status describes.' },
  conditions: {
    type: 'array',
    description: 'The latest observations of the resource, one of each type.',
    'x-kubernetes-list-type': 'map',
    'x-kubernetes-list-map-keys': ['type'],
    items: {
      type: 'object',
      required: ['type', 'status'],
      properties: {
        type: { type: 'string', maxLength: 316 },
        status: { type: 'string', enum: ['True', 'False', 'Unknown'] },
        reason: { type: 'string' },
        message: { type: 'string' },
        observedGeneration: { type: 'integer', format: 'int64' },
        lastTransitionTime: { type: 'string', format: 'date-time' },
      },
    },
  },
};

/** The CRD of a defined kind. The same definition always gives the same manifest. */
export function customResourceDefinition(type: DefinedResource): CrdManifest {
  return manifestOf(type, () => {});
}

/** Where the CRD differs from the definition, such as checks that it cannot hold, or why there can be no CRD. */
export function crdWarnings(type: DefinedResource): string[] {
  const warnings = new Set<string>();
  try {
    manifestOf(type, (warning) => warnings.add(`${type.kind}: ${warning}`));
  } catch (error) {
    return [messageOf(error)];
  }
  return [...warnings];
}

function manifestOf(type: DefinedResource, warn: Warn): CrdManifest {
  const { group, kind, plural, scope, definition } = type;
  const { shortNames, categories } = definition;
  const versions = [
    { name: type.version, served: true, storage: true, ...versionContent(type, warn) },
    ...olderVersionsOf(type).map(({ type: older, served = true, deprecated }) => ({
      name: older.version,
      served,
      storage: false,
      deprecated: deprecated ? true : undefined,
      deprecationWarning:
        deprecated === true
          ? `${older.apiVersion} ${kind} is deprecated; use ${type.version}`
          : deprecated || undefined,
      ...versionContent(older, (warning) => warn(`in ${older.version}, ${warning}`)),
    })),
  ];
  const names = { kind, listKind: `${kind}List`, plural, singular: kind.toLowerCase(), shortNames, categories };
  const isProtected = PROTECTED_GROUP.test(group);
  if (isProtected) warn(`the group ${group} belongs to the Kubernetes project, so the CRD is marked as unapproved.`);
  const manifest = {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: qualifiedName(type), annotations: isProtected ? UNAPPROVED : undefined },
    spec: { group, names, scope, versions },
  };
  // The round trip drops absent fields and shared objects, which YAML would print as anchors.
  return JSON.parse(JSON.stringify(manifest)) as CrdManifest;
}

function versionContent(type: DefinedResource, warn: Warn) {
  const { scale, selectableFields } = type.definition;
  return {
    subresources: type.hasStatus ? { status: {}, scale } : undefined,
    selectableFields: selectableFields?.length ? selectableFields.map((jsonPath) => ({ jsonPath })) : undefined,
    additionalPrinterColumns: columnsOf(type),
    schema: { openAPIV3Schema: rootSchema(type.definition, warn) },
  };
}

function columnsOf({ hasStatus, definition: { printerColumns = [] } }: DefinedResource): PrinterColumn[] {
  const taken = new Set(printerColumns.map(({ name }) => name.toLowerCase()));
  return [
    ...printerColumns,
    ...(hasStatus ? [READY, AGE] : [AGE]).filter(({ name }) => !taken.has(name.toLowerCase())),
  ];
}

function rootSchema(definition: ResourceDefinition, warn: Warn): Schema {
  try {
    const rules = definition.rules?.map(({ rule }) => rule) ?? [];
    const spec = objectSchema(definition.spec, { field: 'spec', io: 'input', rules, warn });
    const mayBeEmpty = !spec.required?.length && !spec[RULES] && !spec.minProperties;
    const root: Schema = {
      type: 'object',
      description: definition.description,
      required: mayBeEmpty || 'default' in spec ? undefined : ['spec'],
      properties: {
        apiVersion: { type: 'string' },
        kind: { type: 'string' },
        metadata: { type: 'object' },
        // The server fills in the defaults of a spec's fields only when there is a spec.
        spec: mayBeEmpty ? { default: {}, ...spec } : spec,
        ...(definition.status && { status: statusSchema(definition.status, rules, warn) }),
      },
      [RULES]: definition.rules,
    };
    checkDeclaredPaths(definition, root, warn);
    return root;
  } catch (cause) {
    throw new StartupError(`${definition.kind}: ${messageOf(cause)}`, { cause });
  }
}

/** No field is required, since conditions may be written alone. */
function statusSchema(status: $ZodType, rules: readonly string[], warn: Warn): Schema {
  const schema = objectSchema(status, { field: 'status', io: 'output', rules, warn });
  if (schema.additionalProperties) throw new UnexpressibleError('status', 'it is a record', 'Put it in a field');
  const result = { ...schema, required: undefined, properties: { ...schema.properties, ...MANAGED_STATUS } };
  // The server checks a default against the CEL rules, which may expect fields that the default lacks.
  if (schema[RULES] || schema.minProperties || rules.some((rule) => /\bself\.\??status\b/.test(rule))) {
    warn('status: it has no default, since a rule reads it. Flux counts a resource with no status as healthy.');
    return result;
  }
  return { ...result, default: { ...(schema.default as object | undefined), ...DEFAULT_STATUS } };
}

function objectSchema(source: $ZodType, options: SchemaOptions): Schema {
  const schema = structuralSchema(source, options);
  if (schema.type !== 'object') throw new UnexpressibleError(options.field, 'it is not an object', 'Use z.object()');
  return schema;
}

import type { $ZodType } from 'zod/v4/core';
import { StartupError, messageOf } from '../support/errors.js';
import type { CustomResourceDefinition } from './built-in.js';
import type { DefinedResource, PrinterColumn, ResourceDefinition } from './define-resource.js';
import type { Desired } from './object.js';
import { qualifiedName } from './resource-type.js';
import { RULES, structuralSchema, UnexpressibleError, type Schema } from './structural-schema.js';

/** A CRD that is ready to be applied or written to a file. */
export type CrdManifest = Desired<CustomResourceDefinition> &
  Pick<CustomResourceDefinition, 'apiVersion' | 'kind'> & { metadata: { name: string } };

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
  const { group, kind, plural, scope, hasStatus, definition } = type;
  const { shortNames, categories } = definition;
  const version = {
    name: type.version,
    served: true,
    storage: true,
    subresources: hasStatus ? { status: {} } : undefined,
    additionalPrinterColumns: columnsOf(type),
    schema: { openAPIV3Schema: rootSchema(definition) },
  };
  const names = { kind, listKind: `${kind}List`, plural, singular: kind.toLowerCase(), shortNames, categories };
  const manifest = {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: qualifiedName(type) },
    spec: { group, names, scope, versions: [version] },
  };
  // The round trip drops absent fields and shared objects, which YAML would print as anchors.
  return JSON.parse(JSON.stringify(manifest)) as CrdManifest;
}

function columnsOf({ hasStatus, definition: { printerColumns = [] } }: DefinedResource): PrinterColumn[] {
  const taken = new Set(printerColumns.map(({ name }) => name.toLowerCase()));
  return [
    ...printerColumns,
    ...(hasStatus ? [READY, AGE] : [AGE]).filter(({ name }) => !taken.has(name.toLowerCase())),
  ];
}

function rootSchema(definition: ResourceDefinition): Schema {
  try {
    const spec = objectSchema(definition.spec, 'spec', 'input');
    const mayBeEmpty = !spec.required?.length && !spec[RULES] && !spec.minProperties;
    return {
      type: 'object',
      description: definition.description,
      required: mayBeEmpty || 'default' in spec ? undefined : ['spec'],
      properties: {
        apiVersion: { type: 'string' },
        kind: { type: 'string' },
        metadata: { type: 'object' },
        // The server fills in the defaults of a spec's fields only when there is a spec.
        spec: mayBeEmpty ? { default: {}, ...spec } : spec,
        ...(definition.status && { status: statusSchema(definition.status) }),
      },
      [RULES]: definition.rules,
    };
  } catch (cause) {
    throw new StartupError(`${definition.kind}: ${messageOf(cause)}`, { cause });
  }
}

/** No field is required, since conditions may be written alone. */
function statusSchema(status: $ZodType): Schema {
  const schema = objectSchema(status, 'status', 'output');
  if (schema.additionalProperties) throw new UnexpressibleError('status', 'it is a record', 'Put it in a field');
  return { ...schema, required: undefined, properties: { ...schema.properties, ...MANAGED_STATUS } };
}

function objectSchema(source: $ZodType, field: string, io: 'input' | 'output'): Schema {
  const schema = structuralSchema(source, field, io);
  if (schema.type !== 'object') throw new UnexpressibleError(field, 'it is not an object', 'Use z.object()');
  return schema;
}

import { isDefined } from '../resource/define-resource.js';
import { ANYTHING, type Schema } from '../resource/json-schema.js';
import type { ResourceType } from '../resource/resource-type.js';
import { structuralSchema } from '../resource/structural-schema.js';
import { own } from '../support/json.js';
import type { FieldPath } from './field-paths.js';

const specSchemas = new WeakMap<ResourceType, Schema>();

/** Whether the kind's schema takes null as a value of this field. Only `defineResource` gives us a schema. */
export function allowsNull(type: ResourceType, [top, ...path]: FieldPath): boolean {
  if (top !== 'spec' || path.length === 0 || !isDefined(type)) return false;
  if (!specSchemas.has(type)) specSchemas.set(type, schemaOrNone(type.definition.spec));
  let schema = specSchemas.get(type) as Schema;
  for (const step of path) {
    const below =
      typeof step === 'number' ? schema.items : (own(schema.properties, step) ?? schema.additionalProperties);
    if (typeof below !== 'object') return schema[ANYTHING] === true;
    schema = below;
  }
  return schema['nullable'] === true;
}

/** A schema that no CRD can express describes a kind whose CRD comes from elsewhere. */
function schemaOrNone(spec: Parameters<typeof structuralSchema>[0]): Schema {
  try {
    return structuralSchema(spec, { field: 'spec', io: 'input', rules: [], warn() {} });
  } catch {
    return {};
  }
}

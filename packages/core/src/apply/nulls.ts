import { isDefined } from '../resource/define-resource.js';
import { ANYTHING, type Schema } from '../resource/json-schema.js';
import type { ResourceType } from '../resource/resource-type.js';
import { structuralSchema } from '../resource/structural-schema.js';
import { unlessThrown } from '../support/errors.js';
import { own } from '../support/json.js';
import type { FieldPath } from './field-paths.js';

const specSchemas = new WeakMap<ResourceType, Schema>();

/** Whether the kind's schema takes null as a value of this field. Only `defineResource` gives us a schema. */
export function allowsNull(type: ResourceType, [top, ...path]: FieldPath): boolean {
  if (top !== 'spec' || path.length === 0 || !isDefined(type)) return false;
  if (!specSchemas.has(type)) specSchemas.set(type, schemaOrNone(type.definition.spec));
  return path.reduce(schemaBelow, specSchemas.get(type))?.['nullable'] === true;
}

/** The schema of a field, or with a number that of a list's items. Below a free-form schema, anything is allowed. */
export function schemaBelow(schema: Schema | undefined, step: string | number): Schema | undefined {
  const below =
    typeof step === 'number' ? schema?.items : (own(schema?.properties, step) ?? schema?.additionalProperties);
  if (typeof below === 'object') return below;
  return schema?.[ANYTHING] ? { nullable: true, [ANYTHING]: true } : undefined;
}

/** A schema that no CRD can express describes a kind whose CRD comes from elsewhere. */
function schemaOrNone(spec: Parameters<typeof structuralSchema>[0]): Schema {
  return unlessThrown(() => structuralSchema(spec, { field: 'spec', io: 'input', rules: [], warn() {} })) ?? {};
}

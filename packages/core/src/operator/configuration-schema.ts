import { StartupError } from '../support/errors.js';
import type { JsonObject } from '../support/json.js';
import { outlineAdmissions } from '../spec/admission-outlines.js';
import { outlineControllers } from '../spec/declarations.js';
import type { OperatorDefinition } from '../api/definition.js';
import { dataKeys, type Leaf, Section } from '../config/fields.js';
import { Layout } from '../spec/layout.js';
import { ROLES } from '../dependents/roles.js';

/** The JSON Schema of this operator's operator.yaml. Nothing in it is required: another layer may give the value. */
export async function configurationSchema(definition: OperatorDefinition): Promise<JsonObject> {
  const problems: string[] = [];
  const controllers = await outlineControllers(definition, ROLES, problems);
  const { root } = new Layout(definition, controllers, await outlineAdmissions(definition, problems), problems);
  if (problems.length > 0) throw new StartupError([...new Set(problems)]);
  const schema = {
    $schema: 'https://json-schema.org/draft/2020-12/schema',
    title: `Configuration of ${definition.name}`,
    ...schemaOf(root, '#'),
  };
  return JSON.parse(JSON.stringify(schema)) as JsonObject;
}

function schemaOf(field: Leaf | Section, pointer: string): JsonObject {
  if (!(field instanceof Section)) {
    const schema = { description: field.description, default: field.fallback, ...field.type.schema };
    // A setting's references count from its own schema, which now stands inside this one.
    return JSON.parse(JSON.stringify(schema).replaceAll('"$ref":"#', () => `"$ref":"${pointer}`)) as JsonObject;
  }
  const properties = dataKeys(field).map((key) => [
    key,
    schemaOf(field.accepted[key] as Leaf | Section, `${pointer}/properties/${encodeURIComponent(key)}`),
  ]);
  return { type: ['object', 'null'], properties: Object.fromEntries(properties), additionalProperties: false };
}

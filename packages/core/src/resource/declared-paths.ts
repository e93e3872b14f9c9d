// The fields that a definition names by path. The server accepts a wrong scale path, and fails only when it is used.
import { own } from '../support/json.js';
import type { ResourceDefinition } from './define-resource.js';
import { ANYTHING, INT_OR_STRING, type Schema } from './json-schema.js';

const MOST_SELECTABLE_FIELDS = 8;
const SCALE_PATHS = {
  specReplicasPath: { roots: ['spec'], types: ['integer'] },
  statusReplicasPath: { roots: ['status'], types: ['integer'] },
  labelSelectorPath: { roots: ['spec', 'status'], types: ['string'] },
};
const SELECTABLE = { roots: ['spec', 'status'], types: ['string', 'integer', 'boolean'] };

interface Field {
  readonly type: string;
  /** Every stored object has it. */
  readonly isCertain: boolean;
}

/** Throws unless each path of `scale` and `selectableFields` leads to a field of a fitting type in `root`. */
export function checkDeclaredPaths(
  { scale, selectableFields = [] }: Pick<ResourceDefinition, 'scale' | 'selectableFields'>,
  root: Schema,
  warn: (warning: string) => void,
): void {
  if (scale) {
    const replicas = fieldAt(root, 'scale.specReplicasPath', scale.specReplicasPath, SCALE_PATHS.specReplicasPath);
    if (!replicas.isCertain)
      warn(`${scale.specReplicasPath.slice(1)}: an autoscaler cannot read an object without it. Give it a default.`);
    fieldAt(root, 'scale.statusReplicasPath', scale.statusReplicasPath, SCALE_PATHS.statusReplicasPath);
    if (scale.labelSelectorPath !== undefined)
      fieldAt(root, 'scale.labelSelectorPath', scale.labelSelectorPath, SCALE_PATHS.labelSelectorPath);
  }
  if (selectableFields.length > MOST_SELECTABLE_FIELDS)
    throw new Error(
      `selectableFields has ${selectableFields.length} paths. The server takes ${MOST_SELECTABLE_FIELDS}.`,
    );
  for (const [index, path] of selectableFields.entries()) {
    if (selectableFields.indexOf(path) < index) throw new Error(`selectableFields has ${path} twice.`);
    if (path === '.metadata.name' || path === '.metadata.namespace')
      throw new Error(`selectableFields: ${path} can always be selected. Leave it out.`);
    if (fieldAt(root, 'selectableFields', path, SELECTABLE).type === 'any')
      throw new Error(`selectableFields: ${path} has no fixed type, which the server needs.`);
  }
}

function fieldAt(root: Schema, option: string, path: unknown, { roots, types }: typeof SELECTABLE): Field {
  const names = typeof path === 'string' && /^(\.[^\s.[\]]+){2,}$/.test(path) ? path.slice(1).split('.') : [];
  if (!roots.includes(names[0] ?? '')) {
    const form = roots.map((name) => `.${name}.name`).join(' or ');
    throw new Error(`${option}: ${JSON.stringify(path)} is not a path of the form ${form}, with no list on the way.`);
  }
  const refuse = (why: string) => new Error(`${option}: ${String(path)} ${why}.`);
  let [schema, isCertain] = [root, true];
  for (const [depth, name] of names.entries()) {
    const parent = `.${names.slice(0, depth).join('.')}`;
    const child = own(schema.properties, name) ?? schema.additionalProperties;
    if (typeof child !== 'object') {
      if (schema[ANYTHING]) return { type: 'any', isCertain: false };
      if (depth === 0) throw refuse('needs a status, which the definition lacks');
      if (schema.type !== 'object') throw refuse(`leads through ${parent}, which is of type ${typeOf(schema)}`);
      throw refuse(
        `is not in the schema. ${parent} has: ${Object.keys(schema.properties ?? {}).join(', ') || 'nothing'}`,
      );
    }
    isCertain &&= 'default' in child || Boolean(schema.required?.includes(name));
    schema = child;
  }
  const type = typeOf(schema);
  if (type === 'any' || types.includes(type)) return { type, isCertain };
  throw refuse(`is of type ${type}, and must be ${types.join(' or ')}${type === 'number' ? '. Use z.int()' : ''}`);
}

function typeOf(schema: Schema): string {
  return schema[INT_OR_STRING] ? 'int-or-string' : String(schema.type ?? 'any');
}

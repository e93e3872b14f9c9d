import type { JsonObject } from '../support/json.js';
import { leavesOf, type Section } from './fields.js';
import { variableFor } from './names.js';

/** A key that files and variables can set. */
export interface ConfigurationKey {
  readonly path: readonly string[];
  readonly variable: string;
  readonly schema: JsonObject;
  /** An option is Tender's. A setting is the user's own. */
  readonly kind: 'option' | 'setting' | 'secret setting';
}

export function listKeys(root: Section): ConfigurationKey[] {
  return leavesOf(root, [], 'accepted').flatMap(([path, { type, setting }]) => {
    const kind = setting ? (setting.secret ? 'secret setting' : 'setting') : 'option';
    return type.schema ? { path, variable: variableFor(path), schema: type.schema, kind } : [];
  });
}

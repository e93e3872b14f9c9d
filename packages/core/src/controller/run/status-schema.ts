import { schemaBelow } from '../../apply/nulls.js';
import { unlessThrown } from '../../support/errors.js';
import { ApiError } from '../../transport/errors.js';
import { customResourceDefinition } from '../../resource/crd.js';
import { isDefined } from '../../resource/define-resource.js';
import type { ResourceType } from '../../resource/resource-type.js';
import type { Schema } from '../../resource/json-schema.js';
import { isObject, type JsonObject } from '../../support/json.js';

/** The installed CRD lacks status fields that this build's CRD has. */
export class OutdatedCrdError extends Error {
  override readonly name = 'OutdatedCrdError';
}

const STRICT_DECODING = 'strict decoding error: ';

/** What the CRD of a defined kind says of its status. Of other kinds it knows nothing. */
export class StatusSchema {
  readonly #root: Schema | undefined;

  constructor(private readonly type: ResourceType) {
    this.#root = statusSchemaOf(type);
  }

  /** The fields as JSON carries them. A null stays where the schema allows it, and elsewhere removes its field. */
  storable(fields: object): JsonObject {
    const removed = Object.keys(fields).map((name): [string, unknown] => [name, undefined]);
    const kept = withAllowedNulls(JSON.parse(JSON.stringify(fields)), this.#root) as JsonObject;
    return { ...Object.fromEntries(removed), ...kept };
  }

  /** The server names an unknown field only after quoting the whole object, where a condition would cut it off. */
  reword(error: unknown): unknown {
    const paths = error instanceof ApiError ? unknownFieldsIn(error) : [];
    if (paths.length === 0) return error;
    const { kind } = this.type;
    const undeclared = paths.filter((path) => !this.#declares(path));
    if (undeclared.length === 0) {
      const message = `the installed CRD of ${kind} lacks ${paths.join(', ')}. Install the current CRD.`;
      return new OutdatedCrdError(message, { cause: error });
    }
    return new Error(`the schema of ${kind} has no ${undeclared.join(', ')}.`, { cause: error });
  }

  #declares(path: string): boolean {
    const [, ...steps] = path.split(/\.|(?=\[)/);
    let schema = this.#root;
    for (const step of steps) schema = schemaBelow(schema, step.startsWith('[') ? 0 : step);
    return schema !== undefined;
  }
}

function statusSchemaOf(type: ResourceType): Schema | undefined {
  if (!isDefined(type)) return undefined;
  // A schema that no CRD can express still runs, under a CRD that was written by hand.
  const [version] = unlessThrown(() => customResourceDefinition(type))?.spec?.versions ?? [];
  return (version?.schema?.openAPIV3Schema as Schema | undefined)?.properties?.['status'];
}

/** The cause's field is just `patch`, so only its wording has the paths. */
function unknownFieldsIn({ causes, message }: ApiError): string[] {
  const text = causes.find(({ field }) => field === 'patch')?.message ?? message;
  const start = text.lastIndexOf(STRICT_DECODING);
  if (start < 0) return [];
  return [...text.slice(start).matchAll(/unknown field "(status\.[^"]+)"/g)].flatMap(([, path]) => path ?? []);
}

function withAllowedNulls(value: unknown, schema: Schema | undefined): unknown {
  if (Array.isArray(value)) return value.map((item) => withAllowedNulls(item, schemaBelow(schema, 0)));
  if (!isObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value)
      .filter(([name, field]) => field !== null || schemaBelow(schema, name)?.['nullable'] === true)
      .map(([name, field]) => [name, withAllowedNulls(field, schemaBelow(schema, name))]),
  );
}

import { isDeepStrictEqual } from 'node:util';
import { safeParse, type $ZodObject, type $ZodType } from 'zod/v4/core';
import { isObject, own } from '../support/json.js';

/** The CRD's default. With no status at all, Flux and other users of kstatus would count a new resource as healthy. */
export const DEFAULT_STATUS = { observedGeneration: -1 };

/** A copy of the object without what that default put there, so that a reconciler sees no status on its first run. */
export function withoutDefaultStatus<R extends object>(object: R, schema: $ZodType | undefined): R {
  const { status, ...rest } = object as { status?: unknown };
  if (!schema || !isObject(status) || status['observedGeneration'] !== DEFAULT_STATUS.observedGeneration) return object;
  const { observedGeneration: _, ...fields } = status;
  const { shape } = (schema as $ZodObject)._zod.def;
  const isWritten = Object.entries(fields).some(([name, value]) => {
    const field = own(shape, name);
    return !field || !isDeepStrictEqual(safeParse(field, undefined).data, value);
  });
  return (isWritten ? { ...rest, status: fields } : rest) as R;
}

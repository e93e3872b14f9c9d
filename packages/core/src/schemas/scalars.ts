import { z } from 'zod';
import { LONGEST_QUANTITY, NOT_A_QUANTITY, QUANTITY } from '../resource/quantity.js';

const error = `it ${NOT_A_QUANTITY}`;

/** An amount, such as `500m` or `10Gi`. */
export type Quantity = string;
/** An amount, such as `500m` or `10Gi`. It may be written as an integer, and is always read as text. */
export const Quantity = z
  .union([z.int(), z.string().max(LONGEST_QUANTITY, { error }).regex(QUANTITY, { error })], { error })
  // Unlike a transform, this keeps a default in the CRD, and can stand in a status.
  .overwrite(String) as z.ZodType<Quantity, string | number>;

/** A number or a text, such as a port or its name. */
export type IntOrString = number | string;
/** A number or a text, such as a port or its name. */
export const IntOrString: z.ZodType<IntOrString, IntOrString> = z.union([z.int32(), z.string()]);

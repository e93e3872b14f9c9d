// Kubernetes' own types as zod schemas, for a custom resource's spec, and the merging of users' overrides.
import type { z } from 'zod';
import { overrideOf } from './schemas/build.js';
import { Container, PodTemplateSpec } from './schemas/generated/types.js';
import type { Override } from './schemas/override.js';

export { type ObjectSchema, overrideOf } from './schemas/build.js';
export * from './schemas/generated/types.js';
export type { Override } from './schemas/override.js';
export { IntOrString, Quantity } from './schemas/scalars.js';
export { strategicMerge } from './schemas/strategic-merge.js';

/** Changes to a Pod template, for `strategicMerge`. */
export interface PodTemplateOverride extends Override<PodTemplateSpec> {}
/** Changes to a Pod template, for `strategicMerge`. */
export const PodTemplateOverride: z.ZodType<PodTemplateOverride, PodTemplateOverride> = overrideOf(PodTemplateSpec);

/** Changes to one container, for `strategicMerge`. */
export interface ContainerOverride extends Override<Container> {}
/** Changes to one container, for `strategicMerge`. */
export const ContainerOverride: z.ZodType<ContainerOverride, ContainerOverride> = overrideOf(Container);

import type { CustomResourceDefinition } from '../built-in.js';
import type { DefinedResource } from '../define-resource.js';
import { needsConversionWebhook } from './conversion.js';

/**
 * Why no object of the kind may be written under the installed CRD, if so. With no webhook, the server converts by
 * dropping every field that the other version lacks, and a write then stores the object without them.
 */
export function missingConversion(type: DefinedResource, { metadata, spec }: CustomResourceDefinition) {
  const hasSeveral = spec.versions.length > 1 && spec.versions.some(({ name }) => name === type.version);
  if (!hasSeveral || spec.conversion?.strategy === 'Webhook' || !needsConversionWebhook(type)) return undefined;
  return (
    `The CRD ${metadata.name} has no conversion webhook, so a write could erase fields of a ${type.kind}. ` +
    'Install the CRD that tender generate writes.'
  );
}

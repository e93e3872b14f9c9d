import { admissionDeclarationsOf } from '../api/admission.js';
import type { OperatorDefinition } from '../api/definition.js';
import type { AdmissionOutline } from './admissions.js';

/** The code that reads admission classes loads only for an operator that has one. */
export async function outlineAdmissions(
  definition: OperatorDefinition,
  problems: string[],
): Promise<AdmissionOutline[]> {
  if (definition.registrations.every(({ reconciler }) => admissionDeclarationsOf(reconciler).length === 0)) return [];
  return (await import('./admissions.js')).outlineAdmissionClasses(definition, problems);
}

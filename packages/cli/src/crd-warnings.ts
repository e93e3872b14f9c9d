import { type Assembly, crdWarnings, qualifiedName } from '../../core/src/internal.js';
import { definedResources, usesOfDefinedResources } from '../../testing/src/kit/crds.js';
import { inert, tell } from './terminal.js';

/** Says where the server will check less, or more, than the schemas do. */
export function tellOfCrdWarnings({ spec, wiring }: Assembly): void {
  for (const warning of definedResources(wiring.controllers, spec.admissions).flatMap(crdWarnings))
    tell(`warning: ${inert(warning)}`);
}

/** A CRD is generated from one definition. Applying it could stop the server from serving the other. */
export function checkOneVersionEach({ spec, wiring }: Assembly): void {
  const versions = new Map<string, string>();
  for (const type of usesOfDefinedResources(wiring.controllers, spec.admissions)) {
    const name = qualifiedName(type);
    const other = versions.get(name) ?? type.version;
    if (other !== type.version) {
      throw new Error(
        `${name} is defined as both ${other} and ${type.version}, and a CRD is generated from one definition. ` +
          'Use only the newer one in controllers, dependents and admission classes, and list the other in its olderVersions.',
      );
    }
    versions.set(name, type.version);
  }
}

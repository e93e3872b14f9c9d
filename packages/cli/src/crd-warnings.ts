import { crdWarnings, qualifiedName, type WiredController } from '../../core/src/internal.js';
import { definedResources, usesOfDefinedResources } from '../../testing/src/kit/crds.js';
import { inert, tell } from './terminal.js';

/** Says where the server will check less, or more, than the schemas do. */
export function tellOfCrdWarnings(controllers: readonly WiredController[]): void {
  for (const warning of definedResources(controllers).flatMap(crdWarnings)) tell(`warning: ${inert(warning)}`);
}

/** A CRD is generated from one definition. Applying it could stop the server from serving the other. */
export function checkOneVersionEach(controllers: readonly WiredController[]): void {
  const versions = new Map<string, string>();
  for (const type of usesOfDefinedResources(controllers)) {
    const name = qualifiedName(type);
    const other = versions.get(name) ?? type.version;
    if (other !== type.version) {
      throw new Error(
        `${name} is defined as both ${other} and ${type.version}, and a CRD is generated from one definition. ` +
          'Use only the newer one in controllers and dependents, and list the other in its olderVersions.',
      );
    }
    versions.set(name, type.version);
  }
}

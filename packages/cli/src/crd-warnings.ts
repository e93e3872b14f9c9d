import { crdWarnings, qualifiedName, type WiredController } from '../../core/src/internal.js';
import { definedResources, usesOfDefinedResources } from '../../testing/src/kit/crds.js';
import { inert, tell } from './terminal.js';

/** Says where the server will check less, or more, than the schemas do. */
export function tellOfCrdWarnings(controllers: readonly WiredController[]): void {
  for (const warning of definedResources(controllers).flatMap(crdWarnings)) tell(`warning: ${inert(warning)}`);
}

/** A generated CRD has one version. Applying it would stop the server from serving the other. */
export function checkOneVersionEach(controllers: readonly WiredController[]): void {
  const versions = new Map<string, string>();
  for (const type of usesOfDefinedResources(controllers)) {
    const name = qualifiedName(type);
    const other = versions.get(name) ?? type.version;
    if (other !== type.version) {
      throw new Error(
        `${name} is defined as both ${other} and ${type.version}, and a generated CRD has one version. ` +
          'Use one definition, or write the CRD by hand and describe its versions with externalResource().',
      );
    }
    versions.set(name, type.version);
  }
}

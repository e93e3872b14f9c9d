// The sources of a bundle's objects. They have an entry point of their own, so that other operators do not load them.

export { readManifests } from './manifests/files.js';
export { type HelmOptions, helmTemplate } from './manifests/helm.js';
export { parseManifests } from './manifests/parse.js';
export { manifest, objectsOfKind } from './manifests/typed.js';

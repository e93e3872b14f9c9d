// Rewrites packages/core/src/schemas/generated from the OpenAPI documents of a real API server. Build first.
// It takes the structure only: names, types, allowed values and merge keys.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { format, resolveConfig } from 'prettier';
import { root } from './project.js';

/**
 * @typedef {{ type?: string, format?: string, enum?: string[], required?: string[], $ref?: string, allOf?: Node[],
 *   items?: Node, additionalProperties?: Node, properties?: Record<string, Node>,
 *   'x-kubernetes-patch-strategy'?: string, 'x-kubernetes-patch-merge-key'?: string,
 *   'x-kubernetes-group-version-kind'?: { group: string, version: string, kind: string }[] }} Node
 */

/** These get a schema. What they hold gets a type. */
const EXPORTED =
  `Affinity ConfigMapKeySelector Container ContainerPort DeploymentSpec EnvFromSource EnvVar LabelSelector
  LocalObjectReference NodeAffinity NodeSelector PersistentVolumeClaimSpec PodAffinity PodAntiAffinity
  PodSecurityContext PodSpec PodTemplateSpec Probe ResourceRequirements SecretKeySelector SecurityContext ServicePort
  ServiceSpec StatefulSetSpec Toleration TopologySpreadConstraint Volume VolumeMount`.split(/\s+/);
/** What the server fills in, or refuses in a template. */
const LEFT_OUT = /^(.*\.status|PodSpec\.ephemeralContainers|ObjectMeta\.(?!(name|labels|annotations|finalizers)$).*)$/;
/** The document does not list these values, though the server checks them. @type {Record<string, string[]>} */
const VALUES = { 'LabelSelectorRequirement.operator': ['DoesNotExist', 'Exists', 'In', 'NotIn'] };
/** These have a type of the same name in another entry point. */
const UNNAMED = ['ObjectMeta', 'PersistentVolumeClaim'];
/** client-node's names, where they are not V1 and the type's name. @type {Record<string, string>} */
const MODELS = { ResourceClaim: 'CoreV1ResourceClaim' };

/** @param {string} path */
const built = (path) => import(pathToFileURL(join(root, 'dist', path)).href);
/** @type {import('../../core/src/index.js').ResourceType[]} */
const kinds = Object.values(await built('core/src/kinds.js'));
const { definitions, version } = await readDocuments();

async function readDocuments() {
  /** @type {import('../../testing/src/index.js').ControlPlane} */
  const plane = await (await built('testing/src/index.js')).startControlPlane();
  try {
    /** @type {Record<string, Node>} */
    const all = {};
    for (const path of new Set(kinds.map(({ group, apiVersion }) => `${group ? 'apis' : 'api'}/${apiVersion}`))) {
      /** @type {{ components: { schemas: Record<string, Node> } }} */
      const document = await plane.request('GET', `/openapi/v3/${path}`);
      Object.assign(all, document.components.schemas);
    }
    /** @type {{ major: string, minor: string }} */
    const { major, minor } = await plane.request('GET', '/version');
    return { definitions: all, version: `${major}.${minor}` };
  } finally {
    await plane.stop();
  }
}

/** @param {Node} node */
const referenceOf = (node) => (node.allOf?.[0] ?? node).$ref?.split('/').at(-1);
/** @param {string} id */
const nameOf = (id) => id.slice(id.lastIndexOf('.') + 1);
/** @param {string} id */
const fieldsOf = (id) => Object.entries(definitions[id]?.properties ?? {});
/** @template T @param {Map<string, T>} map */
const sorted = (map) => Object.fromEntries([...map].sort(([a], [b]) => (a < b ? -1 : 1)));

/** @param {string} name */
function idOf(name) {
  const packages = ['api.core', 'api.apps', 'apimachinery.pkg.apis.meta'];
  const id = packages.map((each) => `io.k8s.${each}.v1.${name}`).find((each) => each in definitions);
  if (!id) throw new Error(`The server does not describe ${name}.`);
  return id;
}

/** @type {Map<string, Record<string, string>>} */
const structure = new Map();

/** A field's type in the notation of schemas/build.ts. @param {Node} node @returns {string} */
function notationOf(node) {
  const id = referenceOf(node);
  if (id) return addStructure(id);
  if (node.items) return `${notationOf(node.items)}[]`;
  if (node.additionalProperties) return `${notationOf(node.additionalProperties)}{}`;
  if (node.enum) return `(${node.enum.join('|')})`;
  const scalar = node.type === 'integer' ? node.format : node.type;
  if (!scalar || !/^(string|boolean|int32|int64)$/.test(scalar)) throw new Error(`There is no notation for ${scalar}.`);
  return scalar;
}

/** @param {string} id */
function addStructure(id) {
  const name = nameOf(id);
  if (name === 'Quantity' || name === 'IntOrString' || structure.has(name)) return name;
  if (fieldsOf(id).length === 0) throw new Error(`There is no notation for ${id}.`);
  const fields = fieldsOf(id)
    .filter(([field]) => !LEFT_OUT.test(`${name}.${field}`))
    .map(([field, node]) => {
      const mark = definitions[id]?.required?.includes(field) ? '!' : '';
      return [field, notationOf({ enum: VALUES[`${name}.${field}`], ...node }) + mark];
    });
  structure.set(name, Object.fromEntries(fields));
  return name;
}

/** @type {Map<string, Record<string, { key?: string, type?: string }>>} */
const merging = new Map();
/** @type {Map<string, string | undefined>} */
const mergingNames = new Map();

/** The type's name in the table, unless nothing in it merges by key. @param {string | undefined} id */
function addMerging(id) {
  if (!id || mergingNames.has(id)) return id && mergingNames.get(id);
  mergingNames.set(id, undefined);
  const fields = fieldsOf(id).flatMap(([field, node]) => {
    const isMerged = node.items && node['x-kubernetes-patch-strategy']?.includes('merge');
    if (field === 'status' || (node.items && !isMerged)) return [];
    const type = addMerging(referenceOf(node.items ?? node));
    return isMerged || type
      ? [[field, { key: isMerged ? (node['x-kubernetes-patch-merge-key'] ?? '') : undefined, type }]]
      : [];
  });
  if (fields.length === 0) return undefined;
  const name = nameOf(id);
  if (merging.has(name)) throw new Error(`Two types with merge keys are called ${name}.`);
  merging.set(name, Object.fromEntries(fields));
  mergingNames.set(id, name);
  return name;
}

for (const name of EXPORTED) {
  addStructure(idOf(name));
  addMerging(idOf(name));
}
for (const { group, version: served, kind } of kinds) {
  const isKind = (/** @type {string} */ id) =>
    definitions[id]?.['x-kubernetes-group-version-kind']?.some(
      (each) => each.group === group && each.version === served && each.kind === kind,
    );
  if (addMerging(Object.keys(definitions).find(isKind)) !== kind)
    throw new Error(`The server does not describe ${kind}.`);
}

/** @type {Map<string, string[]>} */
const keysByField = new Map();
for (const [field, { key }] of [...merging.values()].flatMap((fields) => Object.entries(fields))) {
  if (key) keysByField.set(field, [...new Set([...(keysByField.get(field) ?? []), key])]);
}

/** @param {string} file @param {string[]} parts */
async function write(file, parts) {
  const filepath = join(root, 'packages/core/src/schemas/generated', file);
  const header = `// Generated from Kubernetes ${version} by packages/tooling/src/generate-schemas.js. Do not edit.`;
  writeFileSync(
    filepath,
    await format([header, ...parts].join('\n'), { ...(await resolveConfig(filepath)), filepath }),
  );
}

const keyTypes = Object.entries(sorted(keysByField)).map(([field, keys]) => `${field}: '${keys.join("' | '")}';`);
await write('structure.ts', [
  `export const STRUCTURE: Record<string, Record<string, string>> = ${JSON.stringify(sorted(structure))};`,
]);
await write('merge-keys.ts', [
  '\n/** By type and field. A list with a `key` is merged: by that field, or by value if it is empty. */',
  `export const MERGING: Record<string, Record<string, { key?: string; type?: string }>> = ${JSON.stringify(sorted(merging))};`,
  '\n/** The fields by which lists of these names are merged. */',
  `export interface MergeKeys {${keyTypes.join('')}}`,
  `\nexport const BUILT_IN_VERSIONS = ${JSON.stringify([...new Set(kinds.map(({ apiVersion }) => apiVersion))].sort())};`,
]);
await write('types.ts', [
  "import type * as models from '@kubernetes/client-node';",
  "import type { Wire } from '../../resource/wire.js';",
  "import { type ObjectSchema, schemaOf } from '../build.js';\n",
  ...Object.keys(sorted(structure))
    .filter((name) => !UNNAMED.includes(name))
    .flatMap((name) => [
      // An interface, so that the compiler can name it in a user's declarations.
      `export interface ${name} extends Wire<models.${MODELS[name] ?? `V1${name}`}> {}`,
      ...(EXPORTED.includes(name) ? [`export const ${name}: ObjectSchema<${name}> = schemaOf('${name}');`] : []),
    ]),
]);
console.log(`Wrote ${structure.size} types, and the merge keys of ${kinds.length} kinds.`);

import type { ResourceType } from '../resource/resource-type.js';

/** A name stays one segment, whatever it holds. */
function segment(text: string): string {
  if (typeof text !== 'string' || text === '' || text === '.' || text === '..' || /[/%]/.test(text)) {
    throw new Error(
      `${JSON.stringify(text)} cannot be a name: it must not be empty, "." or "..", nor hold "/" or "%".`,
    );
  }
  return encodeURIComponent(text);
}

/** With no namespace, the path of all objects of the kind. */
export function collectionPath(type: ResourceType, namespace: string | undefined): string {
  const root = type.group ? `/apis/${type.apiVersion}` : `/api/${type.version}`;
  const scoped = type.scope === 'Namespaced' && namespace !== undefined;
  return scoped ? `${root}/namespaces/${segment(namespace)}/${type.plural}` : `${root}/${type.plural}`;
}

export function objectPath(
  type: ResourceType,
  namespace: string | undefined,
  name: string,
  subresource?: string,
): string {
  if (type.scope === 'Namespaced' && !namespace) throw new Error(`${type.kind} ${name} needs a namespace.`);
  const path = `${collectionPath(type, namespace)}/${segment(name)}`;
  return subresource ? `${path}/${segment(subresource)}` : path;
}

export function query(parameters: Readonly<Record<string, string | number | undefined>>): string {
  let text = '';
  for (const name in parameters) {
    const value = parameters[name];
    if (value !== undefined && value !== '') text += `${text ? '&' : '?'}${name}=${encodeURIComponent(value)}`;
  }
  return text;
}

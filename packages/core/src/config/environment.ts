import { own } from '../support/json.js';
import { dataKeys, type Leaf, leavesOf, Section } from './fields.js';
import type { Layer } from './layers.js';
import { normalizedKey, nearest, variableFor } from './names.js';

export type Environment = Readonly<Record<string, string | undefined>>;

const PREFIX = 'OPERATOR_';

/** One layer for each variable that stands for a key of the configuration. */
export function environmentLayers(env: Environment, root: Section, problems: string[]): Layer[] {
  // Kubernetes sets names such as OPERATOR_HTTP_PORT for Services, so a name with no `__` counts only if it is exact.
  const exact = Object.entries(root.fields).flatMap(([key, field]) =>
    field instanceof Section ? [] : variableFor([key]),
  );
  return Object.keys(env)
    .filter((name) => name.startsWith(PREFIX) && (name.includes('__') || exact.includes(name)))
    .filter((name) => env[name] !== undefined)
    .sort()
    .flatMap((name) => {
      const at = pathOf(name, root);
      if (typeof at !== 'string') return { at, data: env[name], isCode: false, source: () => name };
      problems.push(`${name}: ${at}`);
      return [];
    });
}

/** Warns of variables that lack only a `__`. They are no error, since they may be another program's. */
export function nearMisses(env: Environment, root: Section): string[] {
  const isOfService = (value = '') => /^(tcp|udp|sctp):\/\//.test(value);
  return Object.keys(env)
    .filter((name) => name.startsWith(PREFIX) && !name.includes('__') && env[name] && !isOfService(env[name]))
    .flatMap((name) => {
      const variables = leavesOf(root, [], 'accepted').flatMap(([path, leaf]) =>
        leaf.type.schema ? variableFor(path) : [],
      );
      const meant = variables.find((variable) => normalizedKey(variable) === normalizedKey(name));
      return meant && meant !== name ? `${name} is ignored. Did you mean ${meant}?` : [];
    });
}

/** The key that a variable stands for, or what is wrong with its name. */
function pathOf(name: string, root: Section): string[] | string {
  const words = name.slice(PREFIX.length).split('__');
  const path: string[] = [];
  let field: Leaf | Section | undefined = root;
  for (const [index, word] of words.entries()) {
    if (!(field instanceof Section)) return `${path.join('.')} has no keys below it. Set ${variableFor(path)}.`;
    const key: string | undefined = Object.keys(field.accepted).find(
      (known) => normalizedKey(known) === normalizedKey(word),
    );
    if (key === undefined) {
      const meant = nearest(word, dataKeys(field));
      const hint = meant ? `Did you mean ${variableFor([...path, meant, ...words.slice(index + 1)])}? ` : '';
      return `${word} is not ${field.member}. ${hint}Known: ${dataKeys(field).join(', ') || 'none'}.`;
    }
    path.push(key);
    field = own(field.accepted, key);
  }
  if (!(field instanceof Section)) return path;
  const [first = 'key'] = dataKeys(field);
  return `${path.join('.')} has keys of its own. Set each by itself, as in ${variableFor([...path, first])}.`;
}

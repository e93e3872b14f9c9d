import { REDACTED } from '../support/redactor.js';
import { leavesOf } from '../config/fields.js';
import { defaultOf, type Path } from '../config/layers.js';
import { type SpecInputs, selectsNamespaces } from './spec-builder.js';
import type { OperatorSpec } from './specs.js';

/** One value of the effective configuration. */
export interface ConfigurationEntry {
  /** Such as `controllers.webpage.retry.maxInterval`. */
  readonly path: string;
  /** As a file would give it. Secrets are masked. */
  readonly value: unknown;
  /** `default`, a decorator, an override, a file and line, or a variable. */
  readonly source: string;
}

/** Every key that has a value. What `defaults` gives is listed under the controllers that take it. */
export function listEntries({ layers, filler }: SpecInputs, spec: OperatorSpec): ConfigurationEntry[] {
  const derived = new Map([
    ['leaderElection.name', spec.leaderElection.name],
    ['webhooks.name', spec.webhooks.name],
    ...spec.controllers.map(({ name, finalizer }) => [`controllers.${name}.finalizer`, finalizer] as const),
  ]);
  // Code may give a class, where a file gives the dependent's name.
  const dependentNames = new Map<string, readonly string[]>(
    spec.controllers.flatMap((controller) =>
      controller.dependents.flatMap((dependent) =>
        (['dependsOn', 'restartOn'] as const).map(
          (option) =>
            [`controllers.${controller.name}.dependents.${dependent.name}.${option}`, dependent[option]] as const,
        ),
      ),
    ),
  );
  const isReplaced = (path: Path): boolean => {
    if (path.length !== 3 || path[0] !== 'controllers' || !path[2]?.startsWith('namespace')) return false;
    const bySelector = selectsNamespaces({ layers, problems: [] }, [path.slice(0, 2), ['defaults']]);
    return bySelector === (path[2] === 'namespaces');
  };

  const leaves = leavesOf(layers.root);
  const allPaths = new Set(leaves.map(([keys]) => keys.join('.')));
  /** A dependent's setting is listed by its short key, unless it was given under `settings` or an option has that key. */
  const listedPath = (keys: Path, written: string | undefined): string => {
    const full = keys.join('.');
    if (keys[0] !== 'controllers' || keys[2] !== 'dependents' || written === full) return full;
    const short = keys.filter((_, index) => index !== 4).join('.');
    return allPaths.has(short) ? full : short;
  };

  return leaves.flatMap(([keys, leaf]) => {
    if (keys[0] === 'defaults' || isReplaced(keys)) return [];
    const path = keys.join('.');
    const given = layers.find(keys, ...(keys[0] === 'controllers' ? [['defaults', ...keys.slice(2)]] : []));
    const source = given?.source ?? 'default';
    if (leaf.setting) {
      const value = given?.value ?? filler.effective.get(path);
      if (value === undefined) return [];
      return { path: listedPath(keys, given?.written), value: leaf.setting.secret ? REDACTED : value, source };
    }
    if (!given && leaf.fallback === undefined && !derived.has(path)) return [];
    const value = dependentNames.get(path) ?? (given ? given.value : (derived.get(path) ?? defaultOf(leaf)));
    return { path, value: leaf.type.show ? leaf.type.show(value) : value, source };
  });
}

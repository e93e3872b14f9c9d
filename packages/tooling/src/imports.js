import { parseSync } from '@swc/core';

/**
 * @typedef {object} Import
 * @property {string} specifier
 * @property {string[]} values The names that it takes at run time: `*` for all, and none if it takes only types.
 */

/**
 * Every import of a TypeScript module: static, re-exported, dynamic, or inside a type.
 * @param {string} source
 * @returns {Import[]}
 */
export function importsOf(source) {
  /** @type {Import[]} */
  const found = [];
  /** @param {any} node */
  function visit(node) {
    if (typeof node !== 'object' || node === null) return;
    if (node.source?.type === 'StringLiteral') {
      found.push({ specifier: node.source.value, values: node.typeOnly ? [] : valuesOf(node.specifiers) });
    } else if (node.type === 'TsImportType') {
      found.push({ specifier: node.argument.value, values: [] });
    } else if (node.callee?.type === 'Import' || node.callee?.value === 'require') {
      const argument = node.arguments?.[0]?.expression;
      if (argument?.type === 'StringLiteral') found.push({ specifier: argument.value, values: ['*'] });
    }
    Object.values(node).forEach(visit);
  }
  visit(parseSync(source, { syntax: 'typescript', decorators: true, target: 'esnext' }));
  return found;
}

/**
 * @param {any[] | undefined} specifiers
 * @returns {string[]}
 */
function valuesOf(specifiers) {
  if (!specifiers?.length) return ['*'];
  return specifiers
    .filter(({ isTypeOnly }) => !isTypeOnly)
    .map(({ type, imported, orig, local }) =>
      /Namespace|Default/.test(type) ? '*' : (imported ?? orig ?? local).value,
    );
}

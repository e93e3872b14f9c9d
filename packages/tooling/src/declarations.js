// Reads the .d.ts files that the compiler emits. There, only a top-level statement starts a line with a letter.
import { parseSync } from '@swc/core';

/**
 * @typedef {object} Link A name in another module, or `*` for the whole module.
 * @property {string} from
 * @property {string} name
 *
 * @typedef {object} Declaration
 * @property {string} name
 * @property {string} text With no `export`, and no private members.
 * @property {(string | Link)[]} uses
 * @property {boolean} hasAny
 *
 * @typedef {object} Module
 * @property {Declaration[]} declarations
 * @property {Declaration[]} augmentations Its `declare module` and `declare global` blocks.
 * @property {Map<string, Link>} imports
 * @property {Map<string, { target: string | Link, isTypeOnly: boolean }>} exports
 * @property {string[]} stars The modules of its `export * from`.
 */

/**
 * @param {string} source
 * @returns {Module}
 */
export function readModule(source) {
  /** @type {Module} */
  const module = { declarations: [], augmentations: [], imports: new Map(), exports: new Map(), stars: [] };
  for (const statement of source.split(/^(?=[a-z])/m)) {
    /** @type {any} */
    const node = parseSync(statement, { syntax: 'typescript', target: 'esnext' }).body[0];
    const from = node?.source?.value;
    if (!node) continue;
    if (node.type === 'ExportAllDeclaration') module.stars.push(from);
    else if (node.type === 'ImportDeclaration') {
      for (const { type, imported, local } of node.specifiers) {
        const name = type === 'ImportSpecifier' ? (imported ?? local).value : /Default/.test(type) ? 'default' : '*';
        module.imports.set(local.value, { from, name });
      }
    } else if (node.type === 'ExportNamedDeclaration') {
      for (const { orig, exported, isTypeOnly } of node.specifiers) {
        if (!orig) throw new Error(`This form of export is not supported: ${statement}`);
        const target = from ? { from, name: orig.value } : orig.value;
        module.exports.set((exported ?? orig).value, { target, isTypeOnly: isTypeOnly || node.typeOnly });
      }
    } else if (node.type === 'ExportDefaultExpression') {
      module.exports.set('default', { target: node.expression.value, isTypeOnly: false });
    } else {
      const declaration = declarationOf(node.declaration ?? node.decl ?? node, statement);
      const isAugmentation = node.type === 'TsModuleDeclaration' && (node.global || node.id.type === 'StringLiteral');
      (isAugmentation ? module.augmentations : module.declarations).push(declaration);
      const name = node.decl ? 'default' : declaration.name;
      if (node.type.startsWith('Export')) module.exports.set(name, { target: declaration.name, isTypeOnly: false });
    }
  }
  return module;
}

/**
 * @param {any} declared
 * @param {string} statement
 * @returns {Declaration}
 */
function declarationOf(declared, statement) {
  const name = (declared.id ?? declared.identifier ?? declared.declarations?.[0].id)?.value ?? 'default';
  const text = statement
    .replace(/^(export )?(declare |default )?/, '')
    .replace(/^ +(#private|private (?!constructor).*);\n/gm, '')
    // The path would tie the text to where a file is.
    .replace(/import\("\.[^"]*"\)\./g, '');
  /** @type {Declaration} */
  const declaration = { name, text: text.trimEnd(), uses: [], hasAny: false };
  /** The `a` of `a.b.c`. @type {(node: any) => string} */
  const first = (node) => (node.left || node.object ? first(node.left ?? node.object) : node.value);
  /** @param {any} node */
  function visit(node) {
    if (typeof node !== 'object' || node === null) return;
    if (node.type === 'TsKeywordType' && node.kind === 'any') declaration.hasAny = true;
    if (node.type === 'TsImportType')
      declaration.uses.push({ from: node.argument.value, name: node.qualifier ? first(node.qualifier) : '*' });
    const used = node.typeName ?? node.exprName ?? node.superClass ?? node.expression;
    if (used && first(used)) declaration.uses.push(first(used));
    Object.values(node).forEach(visit);
  }
  visit(declared);
  return declaration;
}

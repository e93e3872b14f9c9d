import { posix } from 'node:path';
import { importsOf } from './imports.js';

/** @typedef {import('./imports.js').Import & { from: string, to: string | undefined }} Edge */

// In both lists, each may import only from those before it.
const PACKAGES = ['core', 'testing', 'cli', 'workbench'];
const LAYERS = [
  'support',
  'telemetry',
  'resource',
  'schemas',
  'readiness',
  'transport',
  'client',
  'api',
  'cache',
  'cluster',
  'config',
  'manifests',
  'inject',
  'spec',
  'apply',
  'dependents',
  'leadership',
  'controller',
  'serve',
  'operator',
];
const PUBLIC = [
  'kube-tender',
  'kube-tender/bundles',
  'kube-tender/kinds',
  'kube-tender/schemas',
  'kube-tender/testing',
];

/** What only one module of the SDK may import. @type {Record<string, (edge: Edge) => boolean>} */
const CONFINED = {
  "client-node's values": ({ specifier, values }) =>
    /^@kubernetes\/client-node(\/|$)/.test(specifier) && values.length > 0,
  winston: ({ specifier, values }) => /^winston(\/|$)/.test(specifier) && values.length > 0,
  "tsyringe's container": ({ specifier, values }) =>
    specifier === 'tsyringe' && values.some((name) => name === 'container' || name === '*'),
};

/**
 * Checks the direction of imports, and returns a line for each breach.
 * @param {Record<string, string>} sources The text of each source file, by its path from the top folder.
 * @returns {string[]}
 */
export function checkLayers(sources) {
  const edges = Object.entries(sources).flatMap(([from, source]) =>
    importsOf(source).map((found) => {
      const path = posix.join(posix.dirname(from), found.specifier).replace(/\.js$/, '.ts');
      return { ...found, from, to: found.specifier.startsWith('.') ? path : undefined };
    }),
  );
  const misplaced = Object.keys(sources).filter((path) => path.startsWith('packages/core/') && rankOf(path) < 0);
  return [
    ...misplaced.map((path) => `${path} is in no layer. Move it into one of: ${LAYERS.join(', ')}.`),
    ...edges.flatMap((edge) => {
      const rule = edge.from.startsWith('samples/') ? brokenInSample(edge) : brokenInPackage(edge);
      return rule ? [`${edge.from} imports ${edge.specifier}, but ${rule}.`] : [];
    }),
    ...secondHomes(edges.filter(({ from }) => from.startsWith('packages/'))),
    ...cycles(edges),
  ];
}

/** A core file's place among the layers. The entry points, directly in src/, stand above all. @param {string} path */
function rankOf(path) {
  const [, , , layer = '', below] = path.split('/');
  return below === undefined ? LAYERS.length : LAYERS.indexOf(layer);
}

/** @param {Edge} edge */
function brokenInSample({ from, to, specifier }) {
  const own = `${from.split('/', 2).join('/')}/`;
  const allowed = to ? to.startsWith(own) : !/^kube-tender(\/|$)/.test(specifier) || PUBLIC.includes(specifier);
  return allowed ? undefined : `a sample may use only its own files, other packages and ${PUBLIC.join(', ')}`;
}

/** @param {Edge} edge */
function brokenInPackage({ from, to, specifier }) {
  if (!to) return /^kube-tender(\/|$)/.test(specifier) ? 'the SDK imports itself by relative path' : undefined;
  const own = from.split('/')[1] ?? '';
  const other = /^packages\/([^/]+)\/src\//.exec(to)?.[1] ?? '';
  const allowed = PACKAGES.slice(0, PACKAGES.indexOf(own) + 1);
  if (!allowed.includes(other)) return `${own} may import only the source of ${allowed.join(', ')}`;
  if (own !== 'core' && other === 'core' && rankOf(to) < LAYERS.length)
    return 'other packages may import only the entry points of core, and its internal.ts';
  if (own !== 'core' || rankOf(from) < 0 || rankOf(to) <= rankOf(from)) return undefined;
  return `${LAYERS[rankOf(from)]} comes before ${LAYERS[rankOf(to)] ?? 'the entry points'}`;
}

/** @param {Edge[]} edges */
function secondHomes(edges) {
  return Object.entries(CONFINED).flatMap(([what, uses]) => {
    const homes = [...new Set(edges.filter(uses).map(({ from }) => from))];
    return homes.length > 1 ? [`Only one module may import ${what}, but these do: ${homes.join(', ')}.`] : [];
  });
}

/** Cycles at run time. Types in one layer may refer to each other. @param {Edge[]} edges */
function cycles(edges) {
  /** @type {string[]} */
  const found = [];
  const finished = new Set();
  /**
   * @param {string} file
   * @param {string[]} trail
   */
  function follow(file, trail) {
    if (trail.includes(file)) found.push(`Import cycle: ${[...trail.slice(trail.indexOf(file)), file].join(' -> ')}.`);
    else if (!finished.has(file)) {
      for (const { from, to, values } of edges) if (from === file && to && values.length) follow(to, [...trail, file]);
      finished.add(file);
    }
  }
  for (const { from } of edges) follow(from, []);
  return found;
}

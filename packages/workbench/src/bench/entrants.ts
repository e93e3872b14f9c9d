import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { writeBundle } from '../../../cli/src/bundle/bundle.js';
import { cached } from '../../../testing/src/control-plane/cache.js';
import { Program } from '../program.js';
import { type Launch, ROOT } from '../sample.js';
import type { Rig } from './rig.js';

/** Starts one implementation of the webpage operator. */
export type Entrant = (rig: Rig) => Program | Promise<Program>;

const DOT_I_VERSION = '1.3.9';

function script(name: string, rig: Rig, ...args: string[]): Program {
  const path = fileURLToPath(new URL(`entrants/${name}.js`, import.meta.url));
  return new Program([...rig.nodeFlags, path, ...args], ROOT, { KUBECONFIG: rig.kubeconfig });
}

export function installDotI(): Promise<string> {
  return cached(`dot-i-k8s-operator-${DOT_I_VERSION}`, async (folder) => {
    await mkdir(folder);
    const flags = ['--prefix', folder, '--ignore-scripts', '--no-audit', '--no-fund'];
    await promisify(execFile)('npm', ['install', ...flags, `@dot-i/k8s-operator@${DOT_I_VERSION}`], { cwd: folder });
  });
}

const BUNDLED_WEBPAGE = join(ROOT, 'node_modules/.cache/webpage-bundle/main.mjs');
const DOCKERFILE = readFileSync(join(ROOT, 'packages/cli/templates/Dockerfile.tmpl'), 'utf8');
const DOCKERFILE_FLAGS = /^CMD .*/m.exec(DOCKERFILE)?.[0].match(/--[^"]+/g) ?? [];
const DOCKERFILE_VARIABLES = Object.fromEntries(
  [...DOCKERFILE.matchAll(/^ENV (\w+)=(\S+)$/gm)].map(([, name = '', value = '']) => [name, value]),
);

export async function bundleWebpage(): Promise<void> {
  await writeBundle(join(ROOT, 'samples/webpage/dist/main.js'), { out: dirname(BUNDLED_WEBPAGE) });
}

/** The entrants that are the webpage sample itself. */
export const BUILDS = {
  tender: {},
  bundled: { main: BUNDLED_WEBPAGE },
  image: { main: BUNDLED_WEBPAGE, nodeFlags: DOCKERFILE_FLAGS, variables: DOCKERFILE_VARIABLES },
} satisfies Record<string, Launch>;

export const ENTRANTS = {
  tender: (rig) => rig.startSample(BUILDS.tender),
  bundled: (rig) => rig.startSample(BUILDS.bundled),
  image: (rig) => rig.startSample(BUILDS.image),
  baseline: (rig) => script('baseline', rig),
  'dot-i': async (rig) => script('dot-i', rig, await installDotI()),
} satisfies Record<string, Entrant>;

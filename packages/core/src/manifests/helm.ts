import { execFile } from 'node:child_process';
import { readdir, stat } from 'node:fs/promises';
import { devNull } from 'node:os';
import { join } from 'node:path';
import type { BundleObject } from '../api/bundle.js';
import { digest } from '../support/json.js';
import { RecentMap } from '../support/recent-map.js';
import { Semaphore } from '../support/semaphore.js';
import { absolutePath } from './files.js';
import { LARGEST_TEXT, objectsIn } from './parse.js';

/** What `helmTemplate` takes. */
export interface HelmOptions {
  /** A chart's folder or archive. Nothing is downloaded. */
  readonly chart: string | URL;
  readonly release: string;
  /** `default` unless given. */
  readonly namespace?: string | undefined;
  readonly values?: object | undefined;
  /** Leaves out the chart's hooks. Otherwise a hook is an error, since a bundle cannot run it. */
  readonly skipHooks?: boolean | undefined;
  /** For `.Capabilities`, which Helm cannot ask the cluster for. */
  readonly kubeVersion?: string | undefined;
  readonly apiVersions?: readonly string[] | undefined;
  /** The program. `helm` on the PATH unless given. */
  readonly command?: string | undefined;
  readonly signal?: AbortSignal | undefined;
}

const TIME_LIMIT = 60_000;
/** Each process needs its own memory, within the limit of the operator's Pod. */
const processes = new Semaphore(2);
/** By a digest of all inputs. A result is reused only once Helm has given it twice, so a random part is not hidden. */
const results = new RecentMap<{ output: string; objects: BundleObject[] | undefined }>(100);

/** The objects of a local chart, with its CRDs and without its tests, by `helm template`. They are yours to change. */
export async function helmTemplate(options: HelmOptions): Promise<BundleObject[]> {
  const { release, namespace = 'default', skipHooks, kubeVersion, apiVersions = [], command = 'helm' } = options;
  const chart = absolutePath(options.chart);
  const args = ['template', '--include-crds', '--skip-tests', '--values=-', `--namespace=${namespace}`];
  if (skipHooks) args.push('--no-hooks');
  if (kubeVersion) args.push(`--kube-version=${kubeVersion}`);
  args.push(...apiVersions.map((version) => `--api-versions=${version}`), '--', release, chart);
  const values = JSON.stringify(options.values ?? {});
  const key = digest(JSON.stringify([command, args, values, await stampOf(chart)]), 64);
  const earlier = results.get(key);
  if (earlier?.objects) {
    results.set(key, earlier);
    return structuredClone(earlier.objects);
  }
  const text = await processes.run(() => run(command, args, values, options.signal));
  const objects = objectsIn(text, `the output of helm template for ${chart}`, false);
  requireNoHooks(objects);
  const output = digest(text, 64);
  results.set(key, { output, objects: earlier?.output === output ? structuredClone(objects) : undefined });
  return objects;
}

/** Changes when a file of the chart does. It throws for a missing chart, which Helm would look for in a repository. */
async function stampOf(chart: string): Promise<unknown> {
  const names = (await stat(chart)).isDirectory() ? await readdir(chart, { recursive: true }) : [''];
  const stamps = names.sort().map(async (name) => {
    const { size, ctimeMs } = await stat(join(chart, name));
    return [name, size, ctimeMs];
  });
  return Promise.all(stamps);
}

/** The values go in by standard input, so that no secret shows in the list of processes. */
function run(command: string, args: string[], values: string, signal: AbortSignal | undefined): Promise<string> {
  const options = {
    env: { ...process.env, KUBECONFIG: devNull },
    maxBuffer: LARGEST_TEXT,
    timeout: TIME_LIMIT,
    signal,
  };
  return new Promise((resolve, reject) => {
    const { stdin } = execFile(command, args, options, (error, stdout, stderr) => {
      if (!error) return resolve(stdout);
      if (error.code === 'ENOENT')
        return reject(new Error(`${command} is not installed. Add it to the operator's image.`));
      // Helm's warnings come before its error.
      const said = stderr.slice(Math.max(stderr.search(/^Error: /m), 0)).replace(/^Error: |\s*Use --debug flag.*/g, '');
      const why = error.killed ? `it took more than ${TIME_LIMIT / 1000} s.` : said.trim() || error.message;
      reject(new Error(`helm template failed: ${why}`));
    });
    // A Helm that fails early closes the pipe, and the callback says why.
    stdin?.on('error', () => {}).end(values);
  });
}

function requireNoHooks(objects: readonly BundleObject[]): void {
  const hooks = objects.filter(({ metadata }) => metadata.annotations?.['helm.sh/hook']);
  if (hooks.length === 0) return;
  const names = hooks.map(({ kind, metadata }) => `${kind} ${metadata.name}`).join(', ');
  throw new Error(
    `the chart has hooks, which a bundle cannot run: ${names}. Switch them off in its values, or set "skipHooks".`,
  );
}

import { condaInstall } from 'kube-tender/testing';
import { join } from 'node:path';
import { parseAllDocuments } from 'yaml';
import { findConda } from '../../testing/src/control-plane/conda.js';
import { installationOf } from '../src/generate/installation.js';
import { fullOutput } from '../src/generate/layouts.js';
import { inspect } from '../src/inspect.js';
import { folderWith, succeed } from './support.js';

/** Runs that major version of Helm or, with no conda, the one on the PATH. It reaches no cluster but the given one. */
export async function helmOf(major: number, kubeconfig?: string) {
  const folder = findConda() ? await condaInstall(`helm-${major}`, [`kubernetes-helm=${major}`]) : '';
  const home = folderWith();
  const env = { HELM_CACHE_HOME: home, HELM_CONFIG_HOME: home, ...(kubeconfig && { KUBECONFIG: kubeconfig }) };
  return (...args: string[]) => succeed(home, [join(folder, 'helm'), ...args], { env });
}

export const valuesFile = (values: object | string) =>
  join(folderWith({ 'values.yaml': typeof values === 'string' ? values : JSON.stringify(values) }), 'values.yaml');

export const objectsIn = (text: string): any[] =>
  parseAllDocuments(text)
    .map((document) => document.toJS())
    .filter(Boolean);

/** A folder with what `generate` writes for an operator whose prod profile is `profile`. */
export async function generatedFor({ definition }, profile: string, choices = {}) {
  const project = folderWith({ 'operator.prod.yaml': profile });
  const assembly = await inspect(definition, { OPERATOR_PROFILE: 'prod' }, project);
  const { files } = fullOutput(installationOf(assembly, { version: '1.2.3', ...choices }));
  const out = folderWith(Object.fromEntries(files));
  return { project, out, chart: join(out, 'helm') };
}

/** The variables of a container as Kubernetes would set them. */
export const variablesOf = ({ env }): Record<string, string> =>
  Object.fromEntries(
    env.map(({ name, value }) => [
      name,
      value.replaceAll(/\$\$|\$\(\w+\)/g, (found) => (found === '$$' ? '$' : 'expanded')),
    ]),
  );

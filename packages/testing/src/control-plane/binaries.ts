import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { isCached } from './cache.js';
import { condaInstall, executable, findConda } from './conda.js';
import { ENVTEST, envtestEntry, installEnvtest, type EnvtestRelease } from './envtest.js';

const DEFAULT_VERSION = '1.34';

/** The paths of a control plane's programs. */
export interface Binaries {
  etcd: string;
  apiServer: string;
  kubectl: string;
  /** The envtest archive has none. */
  controllerManager: string | undefined;
}

/** Finds the programs in KUBEBUILDER_ASSETS or the cache, or else installs them. */
export async function findBinaries(version?: string, envtest: EnvtestRelease = ENVTEST): Promise<Binaries> {
  const { KUBEBUILDER_ASSETS, TENDER_KUBERNETES_VERSION } = process.env;
  const folder =
    KUBEBUILDER_ASSETS ||
    (await install(parseVersion(version || TENDER_KUBERNETES_VERSION || DEFAULT_VERSION), envtest));
  const optional = (name: string) => [resolve(folder, executable(name))].find((path) => existsSync(path));
  const required = (name: string): string => {
    const path = optional(name);
    if (path) return path;
    const remedy = KUBEBUILDER_ASSETS
      ? 'Point KUBEBUILDER_ASSETS at a folder with etcd, kube-apiserver and kubectl, or unset it'
      : 'Delete this entry of the cache to have it installed again';
    throw new Error(`Cannot start the control plane: ${folder} has no ${name}. ${remedy}.`);
  };
  return {
    etcd: required('etcd'),
    apiServer: required('kube-apiserver'),
    kubectl: required('kubectl'),
    controllerManager: optional('kube-controller-manager'),
  };
}

function parseVersion(text: string): string {
  const version = /^v?(1\.\d+(?:\.\d+)?)(?:\.x)?$/.exec(text.trim())?.[1];
  if (version) return version;
  throw new Error(`"${text}" is no Kubernetes version. Set TENDER_KUBERNETES_VERSION to one like 1.33 or 1.33.4.`);
}

async function install(version: string, envtest: EnvtestRelease): Promise<string> {
  const entry = `kubernetes-${version}`;
  const fromConda = () => condaInstall(entry, [`kubernetes-server=${version}`, `kubernetes-client=${version}`, 'etcd']);
  const archiveFits = `${envtest.version}.`.startsWith(`${version}.`);
  if (isCached(entry)) return fromConda();
  if (archiveFits && isCached(envtestEntry(envtest))) return installEnvtest(envtest);
  if (findConda()) {
    return fromConda().catch((error: Error) => {
      // conda-forge does not build the servers for every platform.
      if (!archiveFits) throw error;
      process.stderr.write(`${error.message}\nTrying the envtest archive instead.\n`);
      return installEnvtest(envtest);
    });
  }
  if (archiveFits) return installEnvtest(envtest);
  throw new Error(
    `Cannot install Kubernetes ${version}: only ${envtest.version} can be downloaded and verified. ` +
      'Put micromamba, mamba or conda on the PATH, or set KUBEBUILDER_ASSETS to a folder with that version.',
  );
}

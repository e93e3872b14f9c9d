import { deploymentManifest } from './deployment.js';
import { type File, inFolder, yamlFile } from './files.js';
import type { Installation } from './installation.js';
import { crdParts, otherParts, type Part } from './parts.js';
import { roleManifests, serviceAccountManifest } from './rbac.js';
import { fixedSite, type Site } from './site.js';

export function kustomizeFiles(installation: Installation): File[] {
  const { spec, image, namespace, ownsNamespace } = installation;
  const site = fixedSite(spec, namespace);
  const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
  const home = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace, labels } };
  const others = otherParts(installation, site, (fixed) => fixed);
  return [
    ...baseFiles([
      ...crdParts(installation, site),
      ...(ownsNamespace ? [{ name: 'namespace', objects: [home] }] : []),
      rbacPart(installation, site),
      { name: 'deployment', objects: [deploymentManifest(installation, site, { image })] },
      ...others.filter(({ optional }) => !optional),
    ]),
    ...others.filter(({ optional }) => optional).flatMap(componentFiles),
  ];
}

export function rbacPart({ grants }: Installation, site: Site): Part {
  return { name: 'rbac', objects: [serviceAccountManifest(site), ...roleManifests(site, grants)] };
}

export function baseFiles(parts: readonly Part[]): File[] {
  const files = parts.map(({ name, objects }) => yamlFile(`${name}.yaml`, ...objects));
  const resources = files.map(([path]) => path);
  // It has no `namespace` field, which would move the Roles of the watched namespaces too.
  const index = { apiVersion: 'kustomize.config.k8s.io/v1beta1', kind: 'Kustomization', resources };
  return [yamlFile('kustomization.yaml', index), ...files];
}

function componentFiles({ name, objects, optional }: Part): File[] {
  const index = {
    apiVersion: 'kustomize.config.k8s.io/v1alpha1',
    kind: 'Component',
    resources: [`${name}.yaml`],
    components: optional?.needs?.map((needed) => `../${needed}`),
  };
  return inFolder(`components/${name}`, [yamlFile('kustomization.yaml', index), yamlFile(`${name}.yaml`, ...objects)]);
}

// The same objects, laid out for Kustomize and for Helm.
import { chartFiles } from './chart/chart.js';
import { inFolder, type Output } from './files.js';
import type { Installation } from './installation.js';
import { kustomizeFiles } from './kustomize.js';

export function fullOutput(installation: Installation): Output {
  const files = [...inFolder('kustomize', kustomizeFiles(installation)), ...inFolder('helm', chartFiles(installation))];
  return { files: new Map(files), roots: ['kustomize', 'helm'], crdFolder: 'kustomize/crds/' };
}

import { existsSync } from 'node:fs';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { isSubdomain } from '../../../core/src/internal.js';
import { CustomResourceDefinition } from '../../../core/src/kinds.js';
import { withCluster } from '../cluster-client.js';
import type { ClusterFlags } from '../project.js';
import { inert, print, tell } from '../terminal.js';
import { type ImportedKind, kindIn } from './crd-shape.js';
import { type FoundCrd, readCrds } from './read-crds.js';
import { GENERATED_MARK, moduleFor } from './typescript.js';

export interface ImportFlags extends ClusterFlags {
  readonly fromCluster?: boolean;
  readonly apiVersion?: string;
  readonly out?: string;
}

export async function importCrds(sources: readonly string[], flags: ImportFlags): Promise<void> {
  const kinds = await importedKinds(sources, flags);
  const module = moduleFor(kinds);
  for (const { kind, version, otherVersions } of kinds.filter(({ isDeprecated }) => isDeprecated)) {
    const advice = otherVersions.length > 0 ? ` --api-version also takes ${otherVersions.join(', ')}.` : '';
    tell(inert(`warning: ${kind} ${version} is deprecated.${advice}`));
  }
  const { out } = flags;
  if (out === undefined) return print(module);
  if (!/\.m?ts$/.test(out)) throw new Error(`--out takes a TypeScript file, such as src/kinds.ts, and not ${out}.`);
  if (existsSync(out) && !(await readFile(out, 'utf8')).includes(GENERATED_MARK))
    throw new Error(`${out} exists, and tender import did not write it. Choose another file.`);
  await mkdir(dirname(out), { recursive: true });
  await writeFile(out, module);
  tell(`Wrote ${kinds.map(({ kind }) => kind).join(', ')} to ${out}.`);
}

export async function importedKinds(sources: readonly string[], flags: ImportFlags): Promise<ImportedKind[]> {
  if (!flags.fromCluster && (flags.context ?? flags.kubeconfig))
    throw new Error('--context and --kubeconfig go with --from-cluster.');
  const found = flags.fromCluster ? await fetchCrds(sources, flags) : await readCrds(sources);
  const kinds = new Map<string, { kind: ImportedKind; origin: string }>();
  for (const { manifest, origin } of found) {
    const kind = kindIn(manifest, origin, flags.apiVersion);
    const name = `${kind.plural}.${kind.group}`;
    const earlier = kinds.get(name);
    if (earlier && !isDeepStrictEqual(earlier.kind, kind))
      throw new Error(`${earlier.origin} and ${origin} define ${name} differently. Import one of them.`);
    kinds.set(name, { kind, origin });
  }
  return [...kinds.values()].map(({ kind }) => kind);
}

async function fetchCrds(names: readonly string[], flags: ClusterFlags): Promise<FoundCrd[]> {
  const remedy = 'A CRD is named like certificates.cert-manager.io: kubectl get crds lists them.';
  const bad = names.find((name) => !isSubdomain(name));
  if (bad !== undefined) throw new Error(`${JSON.stringify(bad)} cannot name a CRD. ${remedy}`);
  return withCluster(flags, (client) =>
    Promise.all(
      names.map(async (name) => {
        const manifest = await client.get(CustomResourceDefinition, { name });
        if (!manifest) throw new Error(`The cluster has no CRD ${name}. ${remedy}`);
        return { manifest, origin: name };
      }),
    ),
  );
}

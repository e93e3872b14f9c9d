import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import type { KubernetesObject } from '../../../../core/src/index.js';
import { createPages, KINDS } from '../pages.js';
import { Rig } from '../rig.js';

/** What a real API server held of one kind, before and after the webpage sample had reconciled. */
export interface RecordedKind {
  readonly plural: string;
  readonly before: readonly KubernetesObject[];
  readonly after: readonly KubernetesObject[];
}

export type Recording = readonly RecordedKind[];

/** Reads the file if it exists. Otherwise it records, and saves there, so that two builds can meet the same traffic. */
export async function recordingOf(pages: number, file: string | undefined): Promise<Recording> {
  if (file && existsSync(file)) return JSON.parse(readFileSync(file, 'utf8')) as Recording;
  const recording = await Rig.run('webpage', [], (rig) => record(rig, pages));
  if (file) writeFileSync(file, JSON.stringify(recording));
  return recording;
}

async function record(rig: Rig, pages: number): Promise<Recording> {
  const types = [...KINDS, 'Ingress'].map((kind) => rig.sample.kind(kind));
  const listAll = () =>
    Promise.all(
      types.map(async (type) => {
        const objects = await rig.client.list(type, { namespace: 'default' });
        return objects.filter(({ metadata }) => metadata.name.startsWith('page-'));
      }),
    );
  await createPages(rig, pages);
  const before = await listAll();
  const operator = rig.startSample();
  await rig.converged(operator);
  await operator.stop();
  const after = await listAll();
  return types.map(({ plural }, index) => ({ plural, before: before[index] ?? [], after: after[index] ?? [] }));
}

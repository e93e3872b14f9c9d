// A StatefulSet's claim templates cannot change, and a new template does not change the claims that exist.
import { isConflict } from '../../apply/refusals.js';
import type { ServerClient } from '../../client/server-client.js';
import { PersistentVolumeClaim, type StatefulSet } from '../../resource/built-in.js';
import { type KubernetesObject, keyOf } from '../../resource/object.js';
import { compareQuantities } from '../../resource/quantity.js';
import type { ResourceType } from '../../resource/resource-type.js';
import { messageOf, TerminalError } from '../../support/errors.js';
import { contains } from '../../support/json.js';
import { mapBounded } from '../../support/semaphore.js';
import type { Run } from '../runner.js';
import { ITEMS_AT_ONCE } from '../steps.js';

export function isStatefulSet({ group, kind }: ResourceType): boolean {
  return group === 'apps' && kind === 'StatefulSet';
}

interface Resize {
  readonly template: string;
  readonly from: string;
  readonly to: string;
}

function sizeOf({ spec }: Pick<PersistentVolumeClaim, 'spec'>): string | undefined {
  return spec?.resources?.requests?.['storage'];
}

const templatesOf = (set: object) => (set as StatefulSet).spec?.volumeClaimTemplates ?? [];

function resizes(desired: object, live: object): Resize[] {
  return templatesOf(desired).flatMap((wanted) => {
    const template = wanted.metadata?.name;
    const present = templatesOf(live).find(({ metadata }) => metadata?.name === template);
    const [from, to] = [present && sizeOf(present), sizeOf(wanted)];
    return template && from && to && compareQuantities(from, to) !== 0 ? { template, from, to } : [];
  });
}

export function refuseShrinking(desired: object, live: KubernetesObject): void {
  const smaller = resizes(desired, live).find(({ from, to }) => compareQuantities(to, from) < 0);
  if (!smaller) return;
  const { template, from, to } = smaller;
  throw new TerminalError(
    `the "${template}" claims of StatefulSet ${keyOf(live.metadata)} cannot shrink from ${from} to ${to}. ` +
      `Ask for ${from} or more.`,
    { reason: 'StorageCannotShrink' },
  );
}

/** Kubernetes would try for ever to add the volume to the adopted Pods, and roll out nothing meanwhile. */
export function refuseNewTemplates(desired: object, live: KubernetesObject): void {
  const present = templatesOf(live).map(({ metadata }) => metadata?.name);
  const added = templatesOf(desired).find(({ metadata }) => !present.includes(metadata?.name));
  if (!added || (live as StatefulSet).spec?.replicas === 0) return;
  throw new TerminalError(
    `StatefulSet ${keyOf(live.metadata)} cannot keep its Pods with the new claim template "${added.metadata?.name}". ` +
      'Delete it with --cascade=orphan, and then its Pods one by one.',
  );
}

/** The claims that are smaller than their new template, those of Pods that were scaled away included. */
export async function claimsToGrow(
  client: ServerClient,
  desired: object,
  live: KubernetesObject,
  { signal }: Run,
): Promise<Growth[]> {
  const larger = resizes(desired, live).filter(({ from, to }) => compareQuantities(to, from) > 0);
  if (larger.length === 0) return [];
  const { metadata, spec } = live as StatefulSet;
  const claims = await client.list(PersistentVolumeClaim, { namespace: metadata.namespace, signal });
  return larger.flatMap(({ template, to: size }) => {
    const prefix = `${template}-${metadata.name}-`;
    const isOfSet = ({ metadata: { name, labels } }: PersistentVolumeClaim): boolean => {
      if (!name.startsWith(prefix) || !/^(0|[1-9]\d*)$/.test(name.slice(prefix.length))) return false;
      // Kubernetes labels the claims that it makes. One that was made by hand counts while a Pod of the set uses it.
      const index = Number(name.slice(prefix.length)) - (spec?.ordinals?.start ?? 0);
      return (index >= 0 && index < (spec?.replicas ?? 1)) || contains(labels ?? {}, spec?.selector.matchLabels ?? {});
    };
    return claims
      .filter((claim) => isOfSet(claim) && !claim.metadata.deletionTimestamp)
      .filter((claim) => compareQuantities(sizeOf(claim) ?? 0, size) < 0)
      .map((claim) => ({ claim, size }));
  });
}

export interface Growth {
  readonly claim: PersistentVolumeClaim;
  readonly size: string;
}

/** Tries all by dry runs first, so that none grows if the server would refuse one. */
export async function grow(
  client: ServerClient,
  growths: readonly Growth[],
  dependent: string,
  run: Run,
): Promise<void> {
  const { signal, writerId } = run;
  const request = async ({ claim: { metadata }, size }: Growth, dryRun: boolean): Promise<void> => {
    const { uid, resourceVersion } = metadata;
    const patch = { metadata: { uid, resourceVersion }, spec: { resources: { requests: { storage: size } } } };
    const object = `PersistentVolumeClaim ${keyOf(metadata)}`;
    await client.patch(PersistentVolumeClaim, metadata, patch, { signal, writerId, dryRun }).catch((cause: unknown) => {
      if (isConflict(cause)) throw cause;
      // The server follows its first line with a diff of the whole spec.
      throw new Error(`${object} cannot grow to ${size}: ${messageOf(cause).split('\n')[0]}`, { cause });
    });
    if (!dryRun) run.record({ dependent, action: 'updated', object });
  };
  if (!client.isPreview) await mapBounded(growths, ITEMS_AT_ONCE, (growth) => request(growth, true));
  await mapBounded(growths, ITEMS_AT_ONCE, (growth) => request(growth, false));
}

import { canReference, type Owner, OWNERS_ANNOTATION } from '../../apply/marks.js';
import type { KubernetesObject, ObjectKey } from '../../resource/object.js';
import type { Contribution } from './contributions.js';

/** The server takes 256 KiB of annotations on an object. The rest is left for those that the write itself adds. */
const MOST_KIB = 250;

export interface Admission {
  readonly admitted: readonly Contribution[];
  /** The ids of the owners that there is no room for. */
  readonly refused?: ReadonlySet<string> | undefined;
}

/**
 * The contributors that an object has room to list. Those that it lists already always stay, so that a newcomer
 * cannot stop their edits and revocations from being written.
 */
export function admitOwners(
  contributors: readonly Contribution[],
  listed: ReadonlyMap<string, Owner>,
  { namespace }: ObjectKey,
  live: KubernetesObject | undefined,
): Admission {
  const isNear = ({ owner }: Contribution): boolean => canReference(owner, namespace);
  const newcomers = contributors.filter(({ id }) => !listed.has(id));
  if (newcomers.length === 0 || contributors.every(isNear)) return { admitted: contributors };

  const present = contributors.filter(({ id }) => listed.has(id));
  let room = MOST_KIB * 1024 - otherAnnotationBytes(live) - present.reduce((sum, each) => sum + bytesOf(each), 0);
  let isAnnotated = !present.every(isNear);
  const refused = new Set<string>();
  for (const newcomer of newcomers) {
    // Owner references take no room in the annotation, until the first owner that they cannot express moves all there.
    if (bytesOf(newcomer) > room && (isAnnotated || !isNear(newcomer))) refused.add(newcomer.id);
    else {
      room -= bytesOf(newcomer);
      isAnnotated ||= !isNear(newcomer);
    }
  }
  return { admitted: contributors.filter(({ id }) => !refused.has(id)), refused };
}

export function tooManyOwners(subject: string): Error {
  return new Error(
    `${subject} has no room for another owner, so this one's part is left out. Its annotations, which list owners ` +
      `from other namespaces, may take ${MOST_KIB} KiB. Spread the owners over several objects.`,
  );
}

function bytesOf({ owner }: Contribution): number {
  return Buffer.byteLength(`${JSON.stringify(owner)},`);
}

function otherAnnotationBytes(live: KubernetesObject | undefined): number {
  return Object.entries(live?.metadata.annotations ?? {})
    .filter(([name]) => name !== OWNERS_ANNOTATION)
    .reduce((sum, [name, value]) => sum + Buffer.byteLength(name + value), 0);
}

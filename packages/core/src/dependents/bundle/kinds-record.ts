import { BUNDLES_ANNOTATION } from '../../apply/marks.js';
import { isDnsLabel } from '../../config/names.js';
import { checkNames, type KindNames, resourceType } from '../../resource/names.js';
import { qualifiedName, type ResourceType } from '../../resource/resource-type.js';
import { isObject, objectAt, parseJson } from '../../support/json.js';
import type { Run } from '../runner.js';

/** Where one bundle may have objects to delete. */
export interface KindsInUse {
  readonly kinds: readonly ResourceType[];
  readonly namespaces: readonly string[];
}

/** By `<controller>/<dependent>`. */
export type KindsRecord = ReadonlyMap<string, KindsInUse>;

export const NOTHING_IN_USE: KindsInUse = { kinds: [], namespaces: [] };

/** For a kind that both have, the later one's version counts. */
export function union(...parts: readonly KindsInUse[]): KindsInUse {
  const kinds = new Map(parts.flatMap((part) => part.kinds).map((type) => [qualifiedName(type), type]));
  return {
    kinds: [...kinds.keys()].sort().flatMap((name) => kinds.get(name) ?? []),
    namespaces: [...new Set(parts.flatMap((part) => part.namespaces))].sort(),
  };
}

export async function readRecord(run: Run): Promise<KindsRecord> {
  const { metadata } = await run.storedPrimary();
  return parseRecord(metadata.annotations?.[BUNDLES_ANNOTATION]) ?? new Map();
}

/** Changes one bundle's entry. It sends nothing if that stays the same. */
export function changeRecord(run: Run, mark: string, change: (stored: KindsInUse) => KindsInUse): Promise<void> {
  return run.annotate(BUNDLES_ANNOTATION, (text) => {
    const stored = parseRecord(text);
    if (!stored) run.context.log.warn(`The annotation ${BUNDLES_ANNOTATION} is damaged, and is written anew.`);
    return formatRecord(new Map(stored).set(mark, union(change(stored?.get(mark) ?? NOTHING_IN_USE))));
  });
}

function formatRecord(record: KindsRecord): string | undefined {
  const entries = [...record]
    .filter(([, { kinds }]) => kinds.length > 0)
    .map(([mark, { kinds, namespaces }]) => {
      const names = kinds.map(({ group, version, kind, plural, scope }) => ({ group, version, kind, plural, scope }));
      return [mark, { kinds: names, namespaces }] as const;
    });
  return entries.length > 0 ? JSON.stringify(Object.fromEntries(entries)) : undefined;
}

/** Gives nothing if any part is malformed. Whoever can edit the primary can write it, and its names go into URLs. */
function parseRecord(text: string | undefined): KindsRecord | undefined {
  const value = text === undefined ? {} : parseJson(text);
  if (!isObject(value)) return undefined;
  const record = new Map<string, KindsInUse>();
  for (const [mark, entry] of Object.entries(value)) {
    const { kinds, namespaces } = objectAt(entry, []) ?? {};
    if (!Array.isArray(kinds) || !kinds.every(isKind)) return undefined;
    if (!Array.isArray(namespaces) || !namespaces.every(isDnsLabel)) return undefined;
    record.set(mark, { kinds: kinds.map((names) => resourceType(names, false)), namespaces });
  }
  return record;
}

function isKind(value: unknown): value is KindNames {
  try {
    checkNames(BUNDLES_ANNOTATION, value as KindNames, false);
    return true;
  } catch {
    return false;
  }
}

// Which changes to a CRD would have the server refuse, drop or lose what is already stored.
import {
  ANYTHING,
  type CrdManifest,
  goPattern,
  INT_OR_STRING,
  jsonEqual,
  own,
  rulesOf,
  type Schema,
} from '../../core/src/internal.js';

type Version = CrdManifest['spec']['versions'][number];

const FLOORS = ['minimum', 'minLength', 'minItems', 'minProperties'];
const CEILINGS = ['maximum', 'maxLength', 'maxItems', 'maxProperties'];
/** No order says whether a new value of these is wider or narrower. */
const CONSTRAINTS = ['pattern', 'format', 'multipleOf', 'x-kubernetes-list-map-keys'];

export const RETIRE_FIRST = 'Keep it in olderVersions with served: false, deploy that, and run tender migrate';

export function breakingChanges(before: CrdManifest, after: CrdManifest | undefined): string[] {
  return (after ? changesOfCrd(before, after) : ['the CRD is removed']).map(
    (each) => `${before.metadata.name}: ${each}`,
  );
}

function changesOfCrd({ spec: before }: CrdManifest, { spec: after }: CrdManifest): string[] {
  const changes: string[] = [];
  if (before.scope !== after.scope) changes.push(`the scope changes from ${before.scope} to ${after.scope}`);
  if (before.names.kind !== after.names.kind) changes.push(`the kind is renamed to ${after.names.kind}`);
  for (const old of before.versions) {
    const { name, schema } = old;
    const successor = after.versions.find((version) => version.name === name);
    if (!successor) {
      if (old.served) changes.push(`the version ${name} is removed while it is served. ${RETIRE_FIRST}`);
      continue;
    }
    const ofVersion = [
      ...changesOf(asSchema(schema?.openAPIV3Schema), asSchema(successor.schema?.openAPIV3Schema), ''),
      ...lostRequests(old, successor),
    ];
    changes.push(...ofVersion.map((change) => (after.versions.length > 1 ? `in ${name}, ${change}` : change)));
  }
  return changes;
}

/** Only a cluster can tell whether a version that is no longer served was also migrated. */
export function removalReminders(before: CrdManifest, after: CrdManifest | undefined): string[] {
  return before.spec.versions
    .filter(({ name, served }) => !served && after?.spec.versions.every((version) => version.name !== name))
    .map(
      ({ name }) =>
        `${before.metadata.name} loses the version ${name}. Run tender migrate on each cluster before you deploy this. tender plan checks that.`,
    );
}

/** What autoscalers and clients with a field selector could ask of the old version, and cannot of the new. */
function lostRequests(before: Version, after: Version): string[] {
  const [was, is] = [before, after].map(({ subresources }) => subresources?.scale);
  const [oldFields = [], newFields = []] = [before, after].map((each) => each.selectableFields?.map((f) => f.jsonPath));
  const changes = oldFields
    .filter((path) => !newFields.includes(path))
    .map((path) => `${path.slice(1)} is no longer selectable`);
  if (was && !is) changes.push('the scale subresource is removed');
  if (was && is && was.specReplicasPath !== is.specReplicasPath)
    changes.push(`scaling sets ${is.specReplicasPath} in place of ${was.specReplicasPath}`);
  if (was?.labelSelectorPath && is && !is.labelSelectorPath) changes.push('the scale subresource loses its selector');
  return changes;
}

/** `true` and nothing both accept any value. */
function asSchema(value: unknown): Schema {
  return typeof value === 'object' && value !== null ? (value as Schema) : { [ANYTHING]: true };
}

function changesOf(before: Schema, after: Schema, path: string): string[] {
  const here = (change: string) => `${path || 'the object'} ${change}`;
  const [was, is] = [typeOf(before), typeOf(after)];
  const isWider =
    is === 'any' ||
    (is === 'number' && was === 'integer') ||
    (is === 'int-or-string' && /^(integer|string)$/.test(was));
  if (was !== is && !isWider) return [here(`changes from ${was} to ${is}`)];
  const own = narrowings(comparable(before, after), comparable(after, after)).map(here);
  if (is === 'array') return [...own, ...changesOf(asSchema(before.items), asSchema(after.items), `${path}[]`)];
  return is === 'object' ? [...own, ...changesOfFields(before, after, path)] : own;
}

function typeOf(schema: Schema): string {
  return schema[INT_OR_STRING] ? 'int-or-string' : String(schema.type ?? 'any');
}

/** One spelling for each check: a nullable field has its values in `allOf`, and a pattern may be widened for Go. */
function comparable(schema: Schema, { pattern }: Schema): Schema {
  const isWidened = typeof schema['pattern'] === 'string' && goPattern(schema['pattern']) === pattern;
  return { ...schema, ...schema.allOf?.[0], ...(isWidened && { pattern }) };
}

function narrowings(before: Schema, after: Schema): string[] {
  const changes: string[] = [];
  const bound = (schema: Schema, keyword: string, open: number) => (schema[keyword] as number | undefined) ?? open;
  const tighter = [
    ...FLOORS.filter((keyword) => {
      const open = keyword === 'minimum' ? -Infinity : 0;
      return bound(after, keyword, open) > bound(before, keyword, open);
    }),
    ...CEILINGS.filter((keyword) => bound(after, keyword, Infinity) < bound(before, keyword, Infinity)),
    ...CONSTRAINTS.filter((keyword) => after[keyword] !== undefined && !jsonEqual(before[keyword], after[keyword])),
  ];
  for (const keyword of tighter) changes.push(`gets ${keyword} ${JSON.stringify(after[keyword])}`);
  for (const [exclusive, limit] of [
    ['exclusiveMinimum', 'minimum'],
    ['exclusiveMaximum', 'maximum'],
  ] as const) {
    if (after[exclusive] && !before[exclusive] && after[limit] === before[limit])
      changes.push(`no longer allows ${JSON.stringify(after[limit])}`);
  }
  const lost = before.enum?.filter((value) => after.enum && !after.enum.some((kept) => jsonEqual(kept, value)));
  if (lost?.length) changes.push(`no longer allows ${lost.map((value) => JSON.stringify(value)).join(', ')}`);
  if (after.enum && !before.enum) changes.push('is limited to a list of values');
  if (before['nullable'] && !after['nullable']) changes.push('no longer allows null');
  const [oldList, newList] = [before, after].map((schema) => schema['x-kubernetes-list-type'] ?? 'atomic');
  if (newList !== 'atomic' && newList !== oldList) changes.push('must have unique items');
  const added = rulesOf(after).filter((rule) => !rulesOf(before).includes(rule));
  return [...changes, ...added.map((rule) => `gets the rule ${JSON.stringify(rule)}`)];
}

function changesOfFields(before: Schema, after: Schema, path: string): string[] {
  const inner = (name: string) => (path ? `${path}.${name}` : name);
  const othersOf = (schema: Schema) =>
    (schema.additionalProperties ?? schema[ANYTHING]) ? asSchema(schema.additionalProperties) : undefined;
  const [oldOthers, newOthers] = [othersOf(before), othersOf(after)];
  const changes: string[] = [];
  const compare = (old: Schema | undefined, successor: Schema | undefined, name: string): void => {
    if (old) changes.push(...(successor ? changesOf(old, successor, inner(name)) : [`${inner(name)} is removed`]));
  };
  for (const name of new Set(Object.keys({ ...before.properties, ...after.properties })))
    compare(own(before.properties, name) ?? oldOthers, own(after.properties, name) ?? newOthers, name);
  compare(oldOthers, newOthers, '*');
  // The server fills in a default when it reads a stored object.
  const hasDefault = (schema: Schema, name: string) => own(schema.properties, name)?.['default'] !== undefined;
  const required = after.required?.filter((name) => !before.required?.includes(name) && !hasDefault(after, name));
  return [...changes, ...(required ?? []).map((name) => `${inner(name)} becomes required, with no default`)];
}

import { StartupError } from '../../support/errors.js';
import type { DefinedResource } from '../define-resource.js';
import type { KubernetesObject, WritableSpec } from '../object.js';

/** A value in which any field, at any depth, may be missing. An apply sends only the fields that it sets. */
export type Sparse<T> = T extends readonly (infer Item)[]
  ? Sparse<Item>[]
  : T extends object
    ? { [Field in keyof T]?: Sparse<T[Field]> | undefined }
    : T;

/** Two pure functions between an older shape and the current one. They neither validate nor fill in defaults. */
export interface Converters<Older, Current> {
  up(older: Sparse<Older>): Sparse<Current>;
  down(current: Sparse<Current>): Sparse<Older>;
}

/** What `olderVersion` takes. Without `up` and `down`, fields of the same name and type are copied. */
export interface OlderVersionOptions<OlderSpec, Spec, OlderStatus, Status> extends Partial<
  Converters<OlderSpec, Spec>
> {
  /** Converts the status, less `conditions` and `observedGeneration`, which are the same in all versions. */
  readonly status?: Converters<OlderStatus, Status>;
  /** Clients of this version get a warning: this text, or for `true` one that names the current version. */
  readonly deprecated?: boolean | string;
  /** `false` turns clients of this version away, while stored objects are still read. It comes before removal. */
  readonly served?: boolean;
}

export interface VersionDeclaration<Spec = unknown, Status = unknown> extends OlderVersionOptions<
  object,
  Spec,
  object,
  Status
> {
  readonly type: DefinedResource;
}

/**
 * An entry of `olderVersions`. It is a function because the compiler checks calls that give functions last,
 * when it knows the current version's schemas, and so can type the parameters of `down`.
 */
export type OlderVersion<Spec = unknown, Status = unknown> = () => VersionDeclaration<Spec, Status>;

/** Keeps serving an earlier definition of a kind. List the result in `olderVersions` of the current definition. */
export function olderVersion<const OlderSpec, const OlderStatus, const Spec, const Status>(
  type: DefinedResource<KubernetesObject & WritableSpec<OlderSpec> & { status?: OlderStatus }>,
  options?: OlderVersionOptions<NoInfer<OlderSpec>, NoInfer<Spec>, NoInfer<OlderStatus>, NoInfer<Status>>,
): OlderVersion<Spec, Status>;
export function olderVersion(type: DefinedResource, options: object = {}): OlderVersion {
  const declaration = Object.freeze({ ...options, type });
  return () => declaration;
}

export function olderVersionsOf({ definition }: DefinedResource): VersionDeclaration[] {
  return definition.olderVersions?.map((entry) => entry()) ?? [];
}

/** The API server's limit. */
const LONGEST_WARNING = 256;

export function checkOlderVersions(current: DefinedResource): void {
  const prefix = `defineResource(${current.kind}): `;
  const entries: unknown = current.definition.olderVersions ?? [];
  const isEntry = (entry: OlderVersion): boolean => typeof entry === 'function' && Boolean(entry()?.type?.definition);
  if (!Array.isArray(entries) || !entries.every(isEntry)) {
    throw new StartupError(
      `${prefix}write olderVersions: [olderVersion(Older, { up, down })], where Older comes from defineResource.`,
    );
  }
  const all = olderVersionsOf(current);
  const names = [current.version, ...all.map(({ type }) => type.version)];
  const problems = [
    ...names.filter((name, index) => names.indexOf(name) < index).map((name) => `the version ${name} is there twice.`),
    ...all.flatMap((older) => problemsOf(older, current).map((text) => `the version ${older.type.version} ${text}`)),
  ];
  if (problems.length > 0) throw new StartupError(problems.map((problem) => prefix + problem));
}

function problemsOf(older: VersionDeclaration, current: DefinedResource): string[] {
  const { type, status, deprecated } = older;
  const problems = (['group', 'kind', 'plural', 'scope'] as const)
    .filter((field) => type[field] !== current[field])
    .map((field) => `has the ${field} "${type[field]}". All versions must have "${current[field]}".`);
  if (type.definition.olderVersions?.length) {
    problems.push(`has older versions of its own. List them all here, each converted to ${current.version}.`);
  }
  if (typeof older.up !== typeof older.down) problems.push('needs both up and down, or neither.');
  if (status && (typeof status.up !== 'function' || typeof status.down !== 'function')) {
    problems.push('needs both status.up and status.down.');
  }
  if (status && !(type.hasStatus && current.hasStatus)) {
    problems.push('converts the status, but one of the two versions has none.');
  }
  if (
    typeof deprecated === 'string' &&
    (Buffer.byteLength(deprecated) > LONGEST_WARNING || /\p{C}/u.test(deprecated))
  ) {
    problems.push(`has a warning that the server would refuse. Use one line of up to ${LONGEST_WARNING} bytes.`);
  }
  return problems;
}

// What `restartOn`, `keepChildren` and `once` need beside their dependent.
import { nameOf } from '../../config/names.js';
import { ControllerRevision, Job, PersistentVolumeClaim } from '../../resource/built-in.js';
import { isOfType, isSecretType } from '../../resource/resource-type.js';
import { kindOf, type WiredController, type WiredDependent } from '../../spec/wired.js';
import type { RolePermissions } from '../role.js';
import { isStatefulSet } from './claim-growth.js';

export function workloadPermissions(wired: WiredDependent, managed: RolePermissions): RolePermissions {
  const { once, keepChildren } = wired.spec;
  if (once) return { ...managed, onPrimary: ['get', 'patch'] };
  if (!keepChildren) return managed;
  const copies = { type: ControllerRevision, verbs: ['get', 'create', 'patch', 'delete'] } as const;
  const claims = { type: PersistentVolumeClaim, verbs: ['list', 'patch'] } as const;
  return { ...managed, onOtherKinds: isStatefulSet(kindOf(wired)) ? [copies, claims] : [copies] };
}

export function workloadProblems(controllers: readonly WiredController[]): string[] {
  return controllers.flatMap(({ dependents }) =>
    dependents.flatMap((wired) =>
      [...problemsOf(wired, dependents)].map((text) => `${nameOf(wired.spec.class)}: ${text}`),
    ),
  );
}

function* problemsOf({ spec, matcher, resource }: WiredDependent, all: readonly WiredDependent[]): Iterable<string> {
  const { restartOn, once, createOnly, recreate, keepChildren } = spec;
  if (once && recreate) yield 'once never changes its object, so recreate has no effect. Give once a function.';
  if (keepChildren && resource && (resource.scope === 'Cluster' || isSecretType(resource)))
    yield 'keepChildren is for namespaced kinds other than Secret. Use recreate: true.';
  if (keepChildren && resource && isOfType(Job, resource))
    yield 'a new Job cannot adopt the Pods of an old one, so keepChildren would run the work twice. Use recreate: true.';
  if (restartOn.length === 0) return;
  if (once || createOnly || (typeof matcher === 'object' && matcher.isCurrent))
    yield 'restartOn must update its object, which once, createOnly and isCurrent() prevent. Drop one of them.';
  for (const { spec: source, kinds } of all.filter((each) => restartOn.includes(each.spec.name))) {
    if (kinds.length === 0)
      yield `restartOn: "${source.name}" is outside the cluster. Write its values to a Secret or ConfigMap.`;
    if (source.cache === 'metadata')
      yield `restartOn: "${source.name}" caches only metadata, so its content is not seen.`;
  }
}

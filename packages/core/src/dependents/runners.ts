import type { DependentSpec } from '../config/specs.js';
import type { WiredDependent } from '../config/wired.js';
import type { Class } from '../support/types.js';
import { ExternalRunner } from './external-runner.js';
import { OwnedRunner } from './owned-runner.js';
import { ReadRunner } from './read-runner.js';
import type { Host, Runner } from './runner.js';
import { SharedObjects } from './shared-objects.js';
import { SharedRunner } from './shared-runner.js';

/** One operator's shared dependents. Controllers that declare the same class share its objects. */
export type SharedByClass = Map<Class | undefined, SharedObjects>;

export function createRunner(wired: WiredDependent, host: Host, shared: SharedByClass): Runner {
  const { spec, resource } = wired;
  if (!resource) return new ExternalRunner(wired, host);
  if (spec.role === 'single' || spec.role === 'bulk') return new OwnedRunner(resource, wired, host);
  if (spec.role !== 'shared') return new ReadRunner(resource, wired, host);
  const objects = shared.get(spec.class) ?? new SharedObjects(resource, wired, host);
  shared.set(spec.class, objects);
  return new SharedRunner(objects, wired, host);
}

/** Whether it needs a finalizer whatever its objects. One that lives out of its owner's reach adds one when it writes. */
export function alwaysNeedsFinalizer({ role, deletedWhen, keepOnDeletion }: DependentSpec): boolean {
  return deletedWhen !== undefined || ((role === 'external' || role === 'bulk-external') && !keepOnDeletion);
}

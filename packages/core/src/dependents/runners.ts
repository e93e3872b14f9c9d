import type { ControllerSpec, DependentSpec } from '../spec/specs.js';
import type { WiredDependent } from '../spec/wired.js';
import type { Class } from '../support/types.js';
import { IdHolders } from './external/external-id-holders.js';
import { ExternalRunner } from './external/external-runner.js';
import { OwnedRunner } from './owned/owned-runner.js';
import { ReadRunner } from './read/read-runner.js';
import type { ControllerHandle } from './controller-handle.js';
import type { Runner } from './runner.js';
import { SharedObjects } from './shared/shared-objects.js';
import { SharedRunner } from './shared/shared-runner.js';

/** What the controllers of one operator have in common when they declare the same dependent class. */
export class SharedByClass {
  readonly objects = new Map<Class | undefined, SharedObjects>();
  readonly idHolders = new Map<Class | undefined, IdHolders>();

  /** The primaries of controllers that are switched off still have their parts in shared objects. */
  constructor(readonly switchedOff: readonly ControllerSpec[]) {}
}

export function createRunner(wired: WiredDependent, controller: ControllerHandle, shared: SharedByClass): Runner {
  const { spec, resource } = wired;
  if (!resource) {
    const holders = shared.idHolders.get(spec.class) ?? new IdHolders();
    shared.idHolders.set(spec.class, holders);
    return new ExternalRunner(wired, controller, holders);
  }
  if (spec.role === 'single' || spec.role === 'bulk') return new OwnedRunner(resource, wired, controller);
  if (spec.role !== 'shared') return new ReadRunner(resource, wired, controller);
  const objects = shared.objects.get(spec.class) ?? new SharedObjects(resource, wired, controller, shared.switchedOff);
  shared.objects.set(spec.class, objects);
  return new SharedRunner(objects, wired, controller);
}

/** Whether it needs a finalizer whatever its objects. One that lives out of its owner's reach adds one when it writes. */
export function alwaysNeedsFinalizer({ role, deletedWhen, keepOnDeletion }: DependentSpec): boolean {
  return deletedWhen !== undefined || ((role === 'external' || role === 'bulk-external') && !keepOnDeletion);
}

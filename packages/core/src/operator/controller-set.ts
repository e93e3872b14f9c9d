import { once } from 'node:events';
import type { Controller } from '../controller/controller.js';
import { keepsConditions } from '../controller/conditions.js';
import { ALL_KEYS } from '../leadership/work-claim.js';
import { qualifiedName } from '../resource/resource-type.js';
import type { Component } from '../support/component.js';
import { withDeadline } from '../support/deadline.js';
import type { Assembly } from './assembly.js';

/** The milliseconds that aborted runs, and Events still on their way, get after the shutdown timeout. */
export const FINAL_GRACE = 1000;

/** An operator's controllers as one component: it fills their caches, lets them run, and drains them. */
export class ControllerSet implements Component {
  readonly #warm = new Set<Controller>();
  #isAbandoned = false;

  constructor(private readonly assembly: Assembly) {}

  /** Resolves once every cache has been filled or has failed once. */
  async start(stopping: AbortSignal): Promise<void> {
    const { controllers } = this.assembly;
    stopping.addEventListener('abort', () => controllers.forEach((controller) => controller.stopRunning()));
    const starts = groupedByConditions(controllers).map(async (group) => {
      await Promise.all(group.map((controller) => controller.warmUp()));
      for (const controller of group) {
        this.#warm.add(controller);
        if (!stopping.aborted) controller.startRunning();
      }
    });
    await Promise.race([Promise.all(starts), once(stopping, 'abort')]);
  }

  problems(): string[] {
    return this.assembly.controllers.flatMap((controller) => {
      const own = controller.problems();
      if (own.length === 0 && !this.#warm.has(controller)) own.push('Starting.');
      return own.map((problem) => `${controller.spec.name}: ${problem}`);
    });
  }

  async idle(): Promise<void> {
    for (const controller of this.assembly.controllers) await controller.idle();
  }

  abandon(): void {
    this.#isAbandoned = true;
    for (const controller of this.assembly.controllers) {
      controller.abortRuns(ALL_KEYS, 'the operator has stopped');
      controller.close();
    }
  }

  async stop(): Promise<void> {
    const { spec, log, cluster, controllers } = this.assembly;
    if (!this.#isAbandoned) {
      await withDeadline(spec.shutdownTimeout, 'stopping', () => this.idle()).catch(() => {
        log.warn(`Reconciliations still run after ${spec.shutdownTimeout / 1000} s, and are aborted.`);
        for (const controller of controllers) controller.abortRuns(ALL_KEYS, 'the operator is shutting down');
      });
    }
    await withDeadline(FINAL_GRACE, 'stopping', () => this.idle().then(() => cluster.events.flush())).catch(() => {});
    for (const controller of controllers) controller.close();
  }
}

/** Controllers that write the same conditions start together, or the first would overwrite another's stored failure. */
function groupedByConditions(controllers: readonly Controller[]): Controller[][] {
  const groups = new Map<unknown, Controller[]>();
  for (const controller of controllers) {
    const { resource } = controller.spec;
    const key = keepsConditions(controller.spec) ? qualifiedName(resource) : controller;
    groups.set(key, [...(groups.get(key) ?? []), controller]);
  }
  return [...groups.values()];
}

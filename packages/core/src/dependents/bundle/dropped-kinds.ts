import { BUNDLES_ANNOTATION, isDeletedWith, markOf, OPERATOR_LABEL } from '../../apply/marks.js';
import { compact } from '../../cache/compact.js';
import { isKindGone } from '../../client/discovery.js';
import { type KubernetesObject, keyOf } from '../../resource/object.js';
import { qualifiedName, type ResourceType } from '../../resource/resource-type.js';
import { messageOf } from '../../support/errors.js';
import { hasCode } from '../../transport/errors.js';
import type { ControllerHandle } from '../controller-handle.js';
import type { Run } from '../runner.js';
import { report } from '../steps.js';
import { inWritingOrder } from './kind-order.js';
import { changeRecord, readRecord } from './kinds-record.js';

/**
 * Deletes the objects of the kinds that an earlier build recorded and this one does not declare. No watch sees them,
 * so they are listed. That covers this bundle, and the controller's bundles that were since renamed or removed.
 */
export class DroppedKinds {
  constructor(
    private readonly name: string,
    private readonly isKept: (object: KubernetesObject) => boolean,
    private readonly controller: ControllerHandle,
  ) {}

  async prune(run: Run): Promise<void> {
    const { spec, operator } = this.controller;
    for (const [mark, { kinds, namespaces }] of await readRecord(run)) {
      if (!mark.startsWith(`${spec.name}/`)) continue;
      const dropped = kinds.filter((type) => !operator.isDeclared(mark, type));
      for (const type of inWritingOrder(dropped).reverse()) {
        for (const namespace of type.scope === 'Cluster' ? [undefined] : namespaces) {
          await this.#pruneIn(type, namespace, mark, run).catch(async (error: unknown) => {
            if (!(await this.#isGone(type, error, run))) throw failure(type, error);
          });
        }
        await changeRecord(run, mark, (stored) => ({
          ...stored,
          kinds: stored.kinds.filter((each) => qualifiedName(each) !== qualifiedName(type)),
        }));
      }
    }
  }

  async #pruneIn(type: ResourceType, namespace: string | undefined, mark: string, run: Run): Promise<void> {
    const { cluster, operator } = this.controller;
    const labelSelector = { [OPERATOR_LABEL]: operator.name };
    for (const listed of await cluster.client.list(type, { namespace, labelSelector, signal: run.signal })) {
      const object = compact(listed, true);
      const isOurs = markOf(object) === mark && isDeletedWith(run.primary, object);
      if (!isOurs || object.metadata.deletionTimestamp || this.isKept(object)) continue;
      if (await operator.deletions.deleteObject(type, object, run)) {
        const subject = `${type.kind} ${keyOf(object.metadata)}`;
        report({ subject, action: 'deleted' }, this.name, run, this.controller);
      }
    }
  }

  async #isGone(type: ResourceType, error: unknown, { signal }: Run): Promise<boolean> {
    return hasCode(error, 404) && isKindGone(await this.controller.cluster.client.transport(), type, signal);
  }
}

function failure(type: ResourceType, cause: unknown): unknown {
  if (!hasCode(cause, 403, 404)) return cause;
  return new Error(
    `A bundle had ${qualifiedName(type)}, and they cannot be pruned. Have ${type.kind} in its "kinds" for one more ` +
      `release, or delete the objects and take the kind out of the annotation ${BUNDLES_ANNOTATION}: ${messageOf(cause)}`,
    { cause },
  );
}

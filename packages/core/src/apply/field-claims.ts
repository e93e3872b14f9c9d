import { compact, type FieldOwner, fieldOwnersOf, type FieldSet } from '../cache/compact.js';
import { ApiError } from '../transport/errors.js';
import { type KubernetesObject, keyOf, type ManagedFieldsEntry, type Patch } from '../resource/object.js';
import type { Caller } from './deletion.js';
import { ourFields } from './drift.js';
import { subtract, withNode, withoutNode } from './field-sets.js';
import { DEPENDENT_ANNOTATION } from './marks.js';
import type { Target } from './refusals.js';

const MARK = ['f:metadata', 'f:annotations', `f:${DEPENDENT_ANNOTATION}`];

type Entry = ManagedFieldsEntry & { fieldsV1?: FieldSet };

/** Moves fields into our entry of managedFields and out of others'. No value changes. Each step gives the new object. */
export class FieldClaims {
  constructor(private readonly target: Target) {}

  /** Makes these fields ours alone, so that the next apply removes them. */
  claim(live: KubernetesObject, fields: readonly (readonly string[])[], caller: Caller): Promise<KubernetesObject> {
    return this.#edit(live, caller, (ours, others) => {
      for (const steps of fields) {
        ours.fieldsV1 = withNode(ours.fieldsV1, steps);
        for (const other of others) other.fieldsV1 &&= withoutNode(other.fieldsV1, steps);
      }
    });
  }

  /** Records that we wrote this very object, where a patch of its marks has changed nothing and so left no trace. */
  claimMark(live: KubernetesObject, caller: Caller): Promise<KubernetesObject> {
    return this.claim(live, [MARK], caller);
  }

  /**
   * Takes the fields that we own out of the entries of earlier managers, which would keep them when `desired` drops them.
   * A manager that used Update always loses them. One that used Apply may share them on purpose: `fromAppliers` decides.
   */
  async endSharing(live: KubernetesObject, fromAppliers: boolean, caller: Caller): Promise<KubernetesObject> {
    const owned = ourFields(live, this.target.manager);
    const shares = (other: FieldOwner): boolean =>
      other !== owned &&
      (fromAppliers || !other.isApply) &&
      !other.isSubresource &&
      subtract(other.fields, owned?.fields ?? {}) !== other.fields;
    if (!owned || this.target.client.isPreview || !fieldOwnersOf(live).some(shares)) return live;
    return this.#edit(live, caller, (ours, others) => {
      for (const other of others) {
        if (other.subresource || (other.operation === 'Apply' && !fromAppliers)) continue;
        other.fieldsV1 &&= subtract(other.fieldsV1, ours.fieldsV1 ?? {});
      }
    });
  }

  /** The caches keep only a part of managedFields, so the entries are read from the server. */
  async #edit(
    live: KubernetesObject,
    caller: Caller,
    change: (ours: Entry, others: Entry[]) => void,
  ): Promise<KubernetesObject> {
    const { type, client, manager } = this.target;
    const { uid, resourceVersion } = live.metadata;
    const stored = await client.get(type, live.metadata, caller);
    if (stored?.metadata.resourceVersion !== resourceVersion) {
      throw new ApiError({
        code: 409,
        reason: 'Conflict',
        message: `${type.kind} ${keyOf(live.metadata)} has changed`,
      });
    }
    const entries = (stored.metadata.managedFields ?? []) as Entry[];
    const ours = entries.find(
      (each) => each.manager === manager && each.operation === 'Apply' && !each.subresource,
    ) ?? {
      manager,
      operation: 'Apply',
      apiVersion: type.apiVersion,
      fieldsType: 'FieldsV1',
    };
    const others = entries.filter((each) => each !== ours);
    change(ours, others);
    const managedFields = [ours, ...others].filter(({ fieldsV1 }) => fieldsV1);
    const patch = { metadata: { uid, resourceVersion, managedFields } } as Patch<KubernetesObject>;
    return compact(await client.patch(type, live.metadata, patch, caller), true);
  }
}

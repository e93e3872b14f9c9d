import { BundleDependent, type KubernetesObject } from '../../../../core/src/index.js';
import {
  isOfType,
  isPausedFor,
  keyOf,
  markOf,
  ownersOf,
  roleOf,
  type WiredDependent,
} from '../../../../core/src/internal.js';
import type { OperatorTest } from '../../kit/operator-test.js';
import { objectsOf } from '../objects.js';
import { titleOf } from '../state.js';

/** An object as it was before a step, and what it is to the operator. */
export interface Surveyed {
  readonly path: string;
  readonly title: string;
  readonly object: KubernetesObject;
  /** Whether a controller reconciles it. */
  readonly isPrimary: boolean;
  /** The dependent that would repair it now. There is none while, say, its primary is paused or its dependent waits. */
  readonly dependent: WiredDependent | undefined;
}

const WRITTEN = new Set(['created', 'updated', 'unchanged']);

/** The test's objects outside the `ignored` namespace, in an order that is the same in each run. */
export async function survey(test: OperatorTest, ignored?: string): Promise<Surveyed[]> {
  const entries = [...(await objectsOf(test))]
    .filter(([, { metadata }]) => !ignored || metadata.namespace !== ignored)
    .filter(([, object]) => !runsOnce(test, object));
  const objects = entries.map(([, object]) => object);
  const rank = ({ object: { kind, metadata } }: Surveyed) =>
    `${kind} ${test.namespaces.indexOf(metadata.namespace ?? '')} ${metadata.name}`;
  return entries
    .map(([path, object]) => ({
      path,
      object,
      title: titleOf(object, test.namespace),
      isPrimary: isPrimary(test, object),
      dependent: repairerOf(test, object, objects),
    }))
    .sort((a, b) => rank(a).localeCompare(rank(b)));
}

/** Whether the dependent never deletes this object of its own. */
export function isKeptBy({ spec, instance }: WiredDependent, object: KubernetesObject): boolean {
  return spec.keepOnDeletion || (instance instanceof BundleDependent && instance.isKeptOnDeletion(object));
}

/** Such an object is not brought back once it has finished, and may expire at any time. */
function runsOnce({ runtime }: OperatorTest, object: KubernetesObject): boolean {
  return runtime.assembly.controllers.some(({ spec }) =>
    spec.dependents.some(({ name, once }) => once && markOf(object) === `${spec.name}/${name}`),
  );
}

function isPrimary({ runtime }: OperatorTest, object: KubernetesObject): boolean {
  const key = keyOf(object.metadata);
  const isWatched = runtime.assembly.controllers.some(
    ({ spec, primaries }) =>
      isOfType(spec.resource, object) && primaries.get(key) !== undefined && !isPausedFor(spec, object),
  );
  return isWatched && !object.metadata.deletionTimestamp;
}

function repairerOf(test: OperatorTest, object: KubernetesObject, all: readonly KubernetesObject[]) {
  const mark = markOf(object);
  if (object.metadata.deletionTimestamp) return undefined;
  for (const { spec, dependents } of test.runtime.assembly.wiring.controllers) {
    const dependent = dependents.find(({ spec: { name } }) => mark === `${spec.name}/${name}` || mark === `*/${name}`);
    if (!dependent) continue;
    const uidsOf = (each: KubernetesObject) => ownersOf(each, spec.resource).map(({ uid }) => uid);
    const owners = all.filter((each) => uidsOf(object).includes(each.metadata.uid) && isPrimary(test, each));
    const hasHadItsTurn = owners.some(({ metadata }) => {
      const explanation = test.explain(spec.resource, metadata).find(({ controller }) => controller === spec.name);
      const result = explanation?.runs.at(-1)?.dependents.find(({ name }) => name === dependent.spec.name);
      return WRITTEN.has(result?.outcome ?? '');
    });
    // A kept object stays when `desired` stops naming it, and nothing on it tells that it has.
    const siblings = all.filter((each) => markOf(each) === mark && uidsOf(each).join() === uidsOf(object).join());
    const { ownsObjects, empty } = roleOf(dependent.spec);
    const isSet = ownsObjects && Array.isArray(empty);
    const mayBeLeftOver = isKeptBy(dependent, object) && (isSet || siblings.length > 1);
    if (hasHadItsTurn && !mayBeLeftOver) return dependent;
  }
  return undefined;
}

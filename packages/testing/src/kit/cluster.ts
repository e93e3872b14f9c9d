import { randomBytes } from 'node:crypto';
import type {
  Client,
  Condition,
  Desired,
  KubernetesObject,
  Manifest,
  ObjectKey,
  ResourceType,
} from '../../../core/src/index.js';
import type { Patch } from '../../../core/src/internal.js';
import { Namespace } from '../../../core/src/kinds.js';
import { eventually } from '../eventually.js';
import { readyStatusOf } from './workloads.js';

/** On each namespace of a test, with the name of its first. It keeps the test's webhooks off other tests' objects. */
export const TEST_LABEL = 'kube-tender/test';

/** A name in the test's namespace, or a name and another namespace. */
export type TestKey = string | ObjectKey;

type Reported = KubernetesObject & { status?: { observedGeneration?: number; conditions?: Condition[] } };

export async function createNamespace(
  client: Client,
  labels: Record<string, string> = {},
  test?: string,
): Promise<string> {
  const name = `test-${randomBytes(5).toString('hex')}`;
  await client.create(Namespace, { metadata: { name, labels: { [TEST_LABEL]: test ?? name, ...labels } } });
  return name;
}

/** What a test does to the cluster, and waits for. Its requests go straight to the server, as the administrator's. */
export class TestCluster {
  /** They would outlive the test, and be seen by the next one. */
  readonly #clusterScoped: { type: ResourceType; name: string }[] = [];
  /** @internal Those that the test has made, in order. */
  readonly namespaces: string[];
  /** @internal Lets a check end the scenario's waits as soon as it has its answer. */
  readonly interruption = new AbortController();
  /** @internal Runs each time that the scenario has seen a primary succeed. */
  checkpoint: (moment: string) => Promise<void> = () => Promise.resolve();

  /** @internal */
  constructor(
    /** Its field manager is `test`. */
    readonly client: Client,
    /** Made for this test alone. */
    readonly namespace: string,
  ) {
    this.namespaces = [namespace];
  }

  /** Makes another fresh namespace, and gives its name. */
  async createNamespace(labels?: Record<string, string>): Promise<string> {
    const name = await createNamespace(this.client, labels, this.namespace);
    this.namespaces.push(name);
    return name;
  }

  /** Creates or updates an object, as `kubectl apply --server-side` does. */
  apply<R extends KubernetesObject>(type: ResourceType<R>, key: TestKey, object?: NoInfer<Desired<R>>): Promise<R> {
    const target = this.keyOf(type, key);
    if (type.scope === 'Cluster') this.#clusterScoped.push({ type, name: target.name });
    return this.client.apply(type, { ...object, metadata: { ...object?.metadata, ...target } } as Manifest<R>);
  }

  /** Sends a JSON merge patch. Give a field manager to act as a third party. */
  patch<R extends KubernetesObject>(
    type: ResourceType<R>,
    key: TestKey,
    patch: NoInfer<Patch<R>>,
    fieldManager?: string,
  ): Promise<R> {
    return this.client.patch(type, this.keyOf(type, key), patch, { fieldManager });
  }

  /** Asks for an object's deletion. `gone` waits for it. */
  async delete(type: ResourceType, key: TestKey): Promise<void> {
    await this.client.delete(type, this.keyOf(type, key));
  }

  /** The object now, or nothing. */
  get<R extends KubernetesObject>(type: ResourceType<R>, key: TestKey): Promise<R | undefined> {
    return this.client.get(type, this.keyOf(type, key));
  }

  /** The objects of a kind in the test's namespace, by name. */
  list<R extends KubernetesObject>(type: ResourceType<R>): Promise<R[]> {
    return this.client.list(type, { namespace: type.scope === 'Namespaced' ? this.namespace : undefined });
  }

  /** Waits until the object exists and `check` neither throws nor returns false. */
  waitFor<R extends KubernetesObject>(type: ResourceType<R>, key: TestKey, check?: (object: R) => unknown): Promise<R> {
    return this.#eventually(async () => {
      const object = await this.get(type, key);
      if (!object) throw new Error(`${this.#describe(type, key)} does not exist.`);
      if ((await check?.(object)) === false) throw new Error(`${this.#describe(type, key)} fails ${String(check)}`);
      return object;
    });
  }

  /** Waits until the primary's current generation has been reconciled with success. */
  reconciled<R extends KubernetesObject>(type: ResourceType<R>, key: TestKey): Promise<R> {
    return this.#reached(type, key, 'Reconciled');
  }

  /** Waits until the primary is `Ready` at its current generation. */
  ready<R extends KubernetesObject>(type: ResourceType<R>, key: TestKey): Promise<R> {
    return this.#reached(type, key, 'Ready');
  }

  /** Waits until the primary's current generation has failed to reconcile, and gives the message. */
  async failed(type: ResourceType, key: TestKey): Promise<string> {
    assertHasStatus(type);
    const object = await this.waitFor(type, key, (each) => assertCondition(each, 'Reconciled', 'False'));
    return assertCondition(object, 'Reconciled', 'False').message ?? '';
  }

  /** Waits until the object does not exist. */
  gone(type: ResourceType, key: TestKey): Promise<void> {
    return this.#eventually(async () => {
      const object = await this.get(type, key);
      if (!object) return;
      const { deletionTimestamp, finalizers = [] } = object.metadata;
      const why = deletionTimestamp ? `is held by ${finalizers.join(', ')}` : 'is not being deleted';
      throw new Error(`${this.#describe(type, key)} still exists, and ${why}.`);
    });
  }

  /** No Pods run here, so this writes the status of a ready workload, a finished Job or a bound claim. */
  async makeReady<R extends KubernetesObject>(type: ResourceType<R>, key: TestKey): Promise<R> {
    const patch = { status: readyStatusOf(await this.waitFor(type, key)) } as unknown as Patch<R>;
    return this.client.patch(type, this.keyOf(type, key), patch, { subresource: 'status' });
  }

  /** @internal */
  keyOf({ scope }: ResourceType, key: TestKey): ObjectKey {
    const { name, namespace = this.namespace } = typeof key === 'string' ? { name: key } : key;
    return scope === 'Cluster' ? { name } : { name, namespace };
  }

  /** @internal */
  async removeClusterScoped(): Promise<void> {
    for (const { type, name } of this.#clusterScoped) {
      if (!(await this.get(type, name))) continue;
      await this.patch(type, name, { metadata: { finalizers: null } });
      await this.delete(type, name);
    }
  }

  async #reached<R extends KubernetesObject>(type: ResourceType<R>, key: TestKey, condition: string): Promise<R> {
    assertHasStatus(type);
    const object = await this.waitFor(type, key, (each) => assertCondition(each, condition, 'True'));
    await this.checkpoint(`once ${this.#describe(type, key)} was ${condition.toLowerCase()}`);
    return object;
  }

  #eventually<T>(check: () => Promise<T>): Promise<T> {
    return eventually(check, { signal: this.interruption.signal });
  }

  #describe(type: ResourceType, key: TestKey): string {
    return `${type.kind} ${this.keyOf(type, key).name}`;
  }
}

function assertHasStatus({ kind, hasStatus }: ResourceType): void {
  if (!hasStatus) throw new Error(`${kind} has no status, so no condition to wait for. Use waitFor() or settled().`);
}

function assertCondition({ kind, metadata, status }: Reported, type: string, wanted: string): Condition {
  const condition = status?.conditions?.find((each) => each.type === type);
  const subject = `${kind} ${metadata.name}`;
  if (!condition || status?.observedGeneration !== metadata.generation)
    throw new Error(`Generation ${metadata.generation} of ${subject} has not been reconciled.`);
  if (condition.status !== wanted) throw new Error(`${subject} has ${type}=${condition.status}. ${condition.message}`);
  return condition;
}

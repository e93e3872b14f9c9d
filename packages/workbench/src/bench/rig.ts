import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import type { KubernetesObject, ResourceType } from '../../../core/src/index.js';
import { Informer, mapBounded, type ServerClient } from '../../../core/src/internal.js';
import { type ControlPlane, startControlPlane } from '../../../testing/src/control-plane/index.js';
import { eventually } from '../../../testing/src/eventually.js';
import { connectAs } from '../../../testing/src/kit/admin.js';
import { RecordingLogger } from '../../../testing/src/kit/recording-logger.js';
import type { Program } from '../program.js';
import { type Launch, Sample } from '../sample.js';

/** One row of results. */
export type Figures = Record<string, number>;

export interface Counts {
  readonly writes: number;
  /** Writes, gets and lists. */
  readonly requests: number;
}

export const NAMESPACE = 'default';
const WRITES = new Set(['POST', 'PUT', 'PATCH', 'APPLY', 'DELETE']);
const PATIENCE = 3_600_000;

export const range = (length: number): number[] => Array.from({ length }, (_, index) => index);

/** A fresh control plane with a sample's CRDs, and the instruments of a measurement. */
export class Rig {
  readonly #informers: Informer[] = [];
  /** By primary: its generation, and the one that its status has observed. */
  readonly #generations = new Map<string, { current: number; observed: number }>();
  #unobserved = 0;
  readonly #onProgress = new Set<() => void>();

  private constructor(
    readonly sample: Sample,
    readonly client: ServerClient,
    readonly nodeFlags: readonly string[],
    private readonly plane: ControlPlane,
  ) {}

  static async run<T>(sampleName: string, nodeFlags: readonly string[], task: (rig: Rig) => Promise<T>): Promise<T> {
    const [plane, sample] = await Promise.all([startControlPlane(), Sample.load(sampleName)]);
    const admin = await connectAs('bench', plane.kubeconfig);
    const rig = new Rig(sample, admin.client, nodeFlags, plane);
    try {
      await sample.install(admin.client, plane);
      return await task(rig);
    } finally {
      for (const informer of rig.#informers) informer.stop();
      admin.close();
      await plane.stop();
    }
  }

  get kubeconfig(): string {
    return this.plane.kubeconfig;
  }

  startSample({ nodeFlags = [], ...launch }: Launch = {}, variables: Record<string, string> = {}): Program {
    return this.sample.start(this.kubeconfig, variables, { ...launch, nodeFlags: [...this.nodeFlags, ...nodeFlags] });
  }

  async createAll(kind: string, objects: readonly (readonly [name: string, body: object])[]): Promise<void> {
    await mapBounded(objects, 16, ([name, body]) =>
      this.client.create(this.sample.kind(kind), { metadata: { name, namespace: NAMESPACE }, ...body }),
    );
  }

  patch(kind: string, name: string, patch: object): Promise<KubernetesObject> {
    return this.client.patch(this.sample.kind(kind), { name, namespace: NAMESPACE }, patch);
  }

  /** Follows the primaries from now on, for `converged` and `timeChange`. */
  async followPrimaries(): Promise<void> {
    const selection = { type: this.sample.primaries[0] as ResourceType, namespace: NAMESPACE, selector: [] };
    const detail = (object: KubernetesObject) => ({ status: 'status' in object ? object.status : undefined }) as object;
    const services = { client: this.client, log: new RecordingLogger(), onFailure: () => {} };
    const informer = new Informer({ ...selection, detail }, services);
    informer.listeners.add({ onChange: ({ current }) => current && this.#note(current), onState: () => {} });
    this.#informers.push(informer);
    void informer.run();
    await eventually(() => informer.state === 'synced' || Promise.reject(new Error('The primaries were not listed.')));
  }

  get unobserved(): number {
    return this.#unobserved;
  }

  /** Resolves when every primary's status has observed its generation, or all but `left`. */
  converged(operator: Program, left = 0): Promise<void> {
    return this.#until(() => this.#unobserved <= left, operator);
  }

  /** Milliseconds from sending a change of the spec to seeing it observed. */
  async timeChange(operator: Program, kind: string, name: string, spec: object): Promise<number> {
    const start = performance.now();
    const { generation = 0 } = (await this.patch(kind, name, { spec })).metadata;
    await this.#until(() => (this.#generations.get(name)?.observed ?? 0) >= generation, operator);
    return performance.now() - start;
  }

  /** Gives a function that says how many requests on these kinds the API server has counted since. */
  count(kinds: readonly string[]): Promise<() => Promise<Counts>> {
    return this.countPlurals(kinds.map((kind) => this.sample.kind(kind).plural));
  }

  async countPlurals(names: readonly string[]): Promise<() => Promise<Counts>> {
    const plurals = new Set(names);
    const before = await this.#counted(plurals);
    return async () => {
      const after = await this.#counted(plurals);
      return { writes: after.writes - before.writes, requests: after.requests - before.requests };
    };
  }

  async #counted(plurals: ReadonlySet<string>): Promise<Counts> {
    const args = ['--kubeconfig', this.kubeconfig, 'get', '--raw', '/metrics'];
    const { stdout } = await promisify(execFile)(this.plane.kubectl, args, { maxBuffer: 2 ** 28 });
    const counts = { writes: 0, requests: 0 };
    const series = /^apiserver_request_total\{.*,resource="(\w+)".*,verb="(\w+)".*\} (\S+)$/gm;
    for (const [, resource = '', verb = '', value] of stdout.matchAll(series)) {
      if (!plurals.has(resource) || verb === 'WATCH') continue;
      counts.requests += Number(value);
      if (WRITES.has(verb)) counts.writes += Number(value);
    }
    return counts;
  }

  #note({ metadata, status }: KubernetesObject & { status?: { observedGeneration?: number } }): void {
    const before = this.#generations.get(metadata.name);
    const now = { current: metadata.generation ?? 0, observed: status?.observedGeneration ?? 0 };
    this.#unobserved += Number(now.current !== now.observed) - Number(before?.current !== before?.observed);
    this.#generations.set(metadata.name, now);
    for (const check of this.#onProgress) check();
  }

  #until(condition: () => boolean, operator: Program): Promise<void> {
    if (condition()) return Promise.resolve();
    return new Promise((resolve, reject) => {
      const fail = () => reject(new Error(`The operator did not finish. Its last output:\n${operator.output}`));
      setTimeout(fail, PATIENCE).unref();
      void operator.ended.then(fail);
      const check = (): void => {
        if (!condition()) return;
        this.#onProgress.delete(check);
        resolve();
      };
      this.#onProgress.add(check);
    });
  }
}

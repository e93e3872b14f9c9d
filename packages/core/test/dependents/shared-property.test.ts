import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { ConfigMap } from 'kube-tender/kinds';
import { eventually, withOperator } from 'kube-tender/testing';
import { across, pools, widgetsAndFleets } from './shared-support.js';
import { expectQuiet, Fleet, Widget } from './support.js';

const OWNERS = 5;
const TARGETS = 4;
const owner = fc.nat(OWNERS - 1);
const target = fc.nat(TARGETS - 1);
const step = fc.oneof(
  { weight: 8, arbitrary: fc.tuple(fc.constant('edit'), owner, fc.uniqueArray(target, { maxLength: 3 })) },
  { weight: 3, arbitrary: fc.tuple(fc.constant('delete'), owner) },
  { weight: 2, arbitrary: fc.tuple(fc.constantFrom('tamper', 'remove'), target) },
  { weight: 2, arbitrary: fc.tuple(fc.constant('pause'), fc.constantFrom('widgets', 'fleets', 'configmaps')) },
  { weight: 3, arbitrary: fc.tuple(fc.constantFrom('resume', 'loseReply', 'crash', 'restart', 'converge')) },
);

/** Widgets in two namespaces and a cluster-scoped Fleet, giving to ConfigMaps in both, beside a model of them. */
class World {
  readonly #gives = new Map();
  #edits = 0;

  constructor(
    private readonly t,
    private readonly namespaces,
  ) {}

  async edit(index, targets) {
    const [kind, key] = this.#owner(index);
    const word = `${index}.${this.#edits++}`;
    const gives = Object.fromEntries(targets.map((each) => [pathOf(this.#target(each)), word]));
    // An owner that is still going cannot be made again.
    if (!this.#gives.has(index) && (await this.t.get(kind, key))) {
      await this.resume();
      await this.t.gone(kind, key);
    }
    await this.t.apply(kind, key, { metadata: { labels: { test: this.t.namespace } }, spec: { gives } });
    this.#gives.set(index, gives);
  }

  async delete(index) {
    this.#gives.delete(index);
    await this.t.delete(...this.#owner(index));
  }

  async tamper(index) {
    await this.t.patch(ConfigMap, this.#target(index), { data: { words: 'tampered' } }, 'editor').catch((error) => {
      if (error.code !== 404) throw error;
    });
  }

  remove(index) {
    return this.t.delete(ConfigMap, this.#target(index));
  }

  pause(resource) {
    this.t.proxy.pauseWatches({ resource });
  }

  async resume() {
    this.t.proxy.resumeWatches();
    if (!this.t.isRunning) await this.t.start();
  }

  loseReply() {
    this.t.proxy.inject({ resource: 'configmaps', write: true }, { loseReply: true }, 1);
  }

  crash() {
    return this.t.crash();
  }

  restart() {
    return this.t.restart();
  }

  async converge() {
    await this.resume();
    const union = {};
    for (const [path, word] of [...this.#gives.values()].flatMap(Object.entries))
      union[path] = [...(union[path] ?? []), word].sort(alphabetically);
    await eventually(async () => {
      await this.t.settled();
      expect(await this.#stored()).toEqual(union);
      for (let index = 0; index < OWNERS; index++) {
        if (this.#gives.has(index)) await this.t.ready(...this.#owner(index));
        else await this.t.gone(...this.#owner(index));
      }
    });
  }

  async #stored() {
    const lists = await Promise.all(this.namespaces.map((namespace) => this.t.client.list(ConfigMap, { namespace })));
    const objects = lists.flat().filter(({ metadata }) => metadata.name.startsWith('pool-'));
    return Object.fromEntries(
      objects.map(({ metadata, data }) => [pathOf(metadata), data.words.split(' ').sort(alphabetically)]),
    );
  }

  #owner(index) {
    return index === 0
      ? [Fleet, this.t.namespace]
      : [Widget, { name: `w${index}`, namespace: this.namespaces[index % 2] }];
  }

  #target(index) {
    return { name: `pool-${index}`, namespace: this.namespaces[index % 2] };
  }
}

const alphabetically = (a, b) => a.localeCompare(b);
const pathOf = ({ namespace, name }) => `${namespace}/${name}`;
const histories = fc.sample(fc.array(step, { minLength: 40, maxLength: 40 }), {
  seed: Number(process.env.SHARED_SEED ?? 20_260),
  numRuns: Number(process.env.SHARED_RUNS ?? 6),
});

test.each(histories.map((steps) => [steps]))("random history %# ends at the model's union", (steps) => {
  const namespaces = [];
  const scenario = async (t) => {
    namespaces.push(t.namespace, await t.createNamespace());
    await t.start();
    const world = new World(t, namespaces);
    for (const [action, ...parameters] of steps) await world[action](...parameters);
    await world.converge();
    await expectQuiet(t);
  };
  const config = (t) => across(namespaces.length > 0 ? namespaces : [t.namespace]);
  return withOperator(widgetsAndFleets(pools()), scenario, { start: false, config });
});

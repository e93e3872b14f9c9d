import { expect, test } from '@jest/globals';
import { type Context, ControllerConfiguration, Dependent, ExternalDependent, Operator } from 'kube-tender';
import { KubernetesDependent } from 'kube-tender';
import { ConfigMap, Event, Lease, Pod, ServiceAccount } from 'kube-tender/kinds';
import { assertRunsUnderRbac, eventually, type OperatorTest, withOperator } from 'kube-tender/testing';
import { fail, gate, put, untilLength, withWidgets } from './harness.js';
import { FINALIZER, reconcilerOf, Widget, widgetOperator } from './widget.js';

const THEIRS = 'example.com/theirs';
const FORMER = 'kube-tender/widgets.gadget';
const create = (t: OperatorTest, name: string, finalizers: string[]) =>
  t.client.create(Widget, { metadata: { name, namespace: t.namespace, finalizers }, spec: {} });

test('former finalizers are replaced on a live primary, and cleaned up after on one that is going', () => {
  const cleaned: string[] = [];
  const cleanup = ({ metadata }: Widget) => void cleaned.push(metadata.name);
  const formerFinalizers = [FORMER, 'deletion.finalizers.example.com'];
  return withWidgets({ cleanup }, { formerFinalizers, kit: { start: false } }, async (t) => {
    await create(t, 'live', [FORMER, THEIRS]);
    await create(t, 'going', formerFinalizers);
    await t.delete(Widget, 'going');
    await t.start();
    await t.gone(Widget, 'going');
    expect((await t.reconciled(Widget, 'live')).metadata.finalizers).toEqual([THEIRS, FINALIZER]);
    expect(cleaned).toEqual(['going']);
  });
});

test('a finalizer of ours that no controller claims is reported, and left', () =>
  withWidgets({}, {}, async (t) => {
    const finalizers = [FORMER, THEIRS, 'kube-tender/widgets-2.widget'];
    await create(t, 'a', finalizers);
    await t.reconciled(Widget, 'a');
    await t.delete(Widget, 'a');
    const report = expect.stringMatching(/kube-tender\/widgets\.gadget.*formerFinalizers/);
    await eventually(async () => expect(await t.list(Event)).toMatchObject([{ type: 'Warning', message: report }]));
    expect(t.explain(Widget, 'a')[0]?.problems).toEqual([report]);
    expect(t.logs.filter(({ level }) => level === 'warn')).toMatchObject([{ message: report }]);
    expect((await t.get(Widget, 'a'))?.metadata.finalizers).toEqual(finalizers);
  }));

test('the first reconcile gets the version that has the finalizer', () => {
  const reconcile = async ({ metadata }: Widget, { client }: Context) => {
    const { resourceVersion } = metadata;
    await client.patch(Widget, metadata, { metadata: { resourceVersion, labels: { seen: 'yes' } } });
  };
  return withWidgets({ reconcile, cleanup() {} }, {}, async (t, runs) => {
    await put(t, 'a');
    await t.reconciled(Widget, 'a');
    expect(runs.map(({ attempt }) => attempt)).toEqual([1]);
  });
});

function outsideSystem() {
  const objects = new Set<string>();
  class Bucket extends ExternalDependent<Widget, string> {
    desired = () => 'bucket';
    fetch = ({ primary }) => (objects.has(primary.metadata.name) ? 'bucket' : undefined);
    apply = (desired: string, _, { primary }) => (objects.add(primary.metadata.name), desired);
    delete = (_, { primary }) => void objects.delete(primary.metadata.name);
  }
  return { objects, dependents: [Dependent(Bucket)] };
}

/** Its objects can be found only by the ids that it generates. */
function systemWithIds() {
  const objects = new Set<string>();
  class Volume extends ExternalDependent<Widget, string> {
    desired = () => 'volume';
    idOf = (id: string) => id;
    matches = () => true;
    fetch = ({ id }) => (objects.has(id) ? id : undefined);
    apply() {
      const id = crypto.randomUUID();
      objects.add(id);
      return id;
    }
    delete = (id: string) => void objects.delete(id);
  }
  return { objects, dependents: [Dependent(Volume)] };
}

test.each([
  ['by name', outsideSystem],
  ['by id', systemWithIds],
])('primaries that are deleted right after their creation leak no outside object, %s', (_, system) => {
  const { objects, dependents } = system();
  return withWidgets({}, { dependents }, async (t) => {
    for (let index = 0; index < 40; index++) {
      await put(t, `w${index}`);
      // The delay moves the deletion across the moment at which the finalizer is written.
      await new Promise((resolve) => setTimeout(resolve, index % 8));
      await t.delete(Widget, `w${index}`);
    }
    await eventually(async () => expect([await t.list(Widget), [...objects]]).toEqual([[], []]));
  });
});

test('a primary that only leaves the selector is not cleaned up, even when a gateway says 404', () => {
  const { objects, dependents } = outsideSystem();
  return withWidgets({}, { dependents, labelSelector: '!exempt', retry: { initialInterval: 10 } }, async (t) => {
    await put(t, 'a');
    await t.reconciled(Widget, 'a');
    const reads = { method: 'GET', resource: 'widgets', name: 'a' };
    const before = t.proxy.find(reads).length;
    t.proxy.inject(reads, { refuse: 404 }, 1);
    await t.patch(Widget, 'a', { metadata: { labels: { exempt: 'yes' } } });
    await eventually(() => expect(t.proxy.find(reads)).toHaveLength(before + 2));
    await t.settled();
    expect([...objects]).toEqual(['a']);
  });
});

test.each([1, 2])("%i of a gateway's 404s lose no primary, and blame no CRD", (times) =>
  withWidgets({}, { retry: { initialInterval: 10 } }, async (t) => {
    await put(t, 'a');
    await t.reconciled(Widget, 'a');
    t.proxy.inject({ resource: 'widgets', name: 'a' }, { refuse: 404 }, times);
    await put(t, 'a', 2);
    await t.reconciled(Widget, 'a');
    expect(JSON.stringify(t.logs)).not.toContain('Install the current CRD');
  }),
);

test('a controller of Pods sees their phase and labels', () => {
  const seen: string[] = [];
  const reconcile = ({ metadata, status }: Pod) => void seen.push(`${status?.phase} ${metadata.labels?.['tier']}`);
  const reconciler = reconcilerOf({ reconcile }, ControllerConfiguration({ name: 'pods', resource: Pod }));
  return withOperator(new Operator({ name: 'pods' }).register(reconciler), async (t) => {
    await t.apply(ServiceAccount, 'default');
    const { metadata } = await t.apply(Pod, 'a', { spec: { containers: [{ name: 'main', image: 'main' }] } });
    await untilLength(seen, 1);
    await t.client.patchStatus(Pod, metadata, { phase: 'Running' });
    await eventually(() => expect(seen).toContain('Running undefined'));
    await t.patch(Pod, 'a', { metadata: { labels: { tier: 'web' } } });
    await eventually(() => expect(seen).toContain('Running web'));
  });
});

test.each(['returns', 'throws'])('a run that %s after the lease was lost is no success', (ending) => {
  const held = gate();
  const reconcile = () => held.passed.then(() => (ending === 'throws' ? fail() : undefined));
  const config = ({ namespace }) => ({
    leaderElection: { enabled: true, namespace, leaseDuration: '120s', renewDeadline: '100s', retryPeriod: '50ms' },
  });
  return withWidgets({ reconcile }, { kit: { config } }, async (t, runs) => {
    await put(t, 'a');
    await untilLength(runs, 1);
    await t.patch(Lease, 'widgets', { spec: { holderIdentity: 'another replica' } });
    await eventually(() => expect(runs[0]?.signal.aborted).toBe(true));
    held.open();
    await eventually(() => expect(t.explain(Widget, 'a')[0]?.runs[0]?.error).toContain('the lease was lost'));
    const metrics = await (await fetch(`${t.url}/metrics`)).text();
    expect(metrics).toMatch(/reconcile_total\{.*result="success".*\} 0/);
    expect(metrics).toMatch(/reconcile_total\{.*result="aborted".*\} 1/);
  });
});

test('a dependent in another namespace is written and removed under the generated role', () => {
  let elsewhere = '';
  class Mirror extends KubernetesDependent<Widget, ConfigMap> {
    resource = ConfigMap;
    desired = () => ({ metadata: { namespace: elsewhere } });
  }
  const scenario = async (t: OperatorTest) => {
    elsewhere = await t.createNamespace();
    await t.apply(Widget, 'a', { metadata: { labels: { mirrored: 'yes' } } });
    await t.reconciled(Widget, 'a');
    await t.delete(Widget, 'a');
    await t.gone(ConfigMap, { namespace: elsewhere, name: 'a' });
    await t.gone(Widget, 'a');
  };
  const operator = widgetOperator({}, { labelSelector: 'mirrored', dependents: [Dependent(Mirror)] });
  return assertRunsUnderRbac(operator, scenario, { isolate: false });
});

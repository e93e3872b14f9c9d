import { expect, test } from '@jest/globals';
import { defineResource, keep, KubernetesDependent } from 'kube-tender';
import { ConfigMap, Deployment } from 'kube-tender/kinds';
import { assertSurvivesMeddling } from 'kube-tender/testing';
import { randomUUID } from 'node:crypto';
import { copyWith, failureOf, Note, noteOperator, oneNote } from '../notes.js';
import { ticketSystem } from './outside.js';

const only = (kind) => ['copy', 'rename', 'restore', 'edit', 'marks'].filter((each) => each !== kind);

test('finds a reconciler that deletes a copy, and tells the same steps for the same seed', async () => {
  const reconcile = async ({ metadata: { name, namespace } }, { client }) => {
    if (name === 'a') await client.delete(ConfigMap, { name: 'a-copy', namespace });
  };
  const operator = noteOperator({ dependents: [copyWith()], build: () => ({ reconcile }) });
  const run = () => failureOf(assertSurvivesMeddling(operator, oneNote, { seed: 7, except: only('copy') }));
  const message = await run();
  expect(message).toMatch(
    /^The operator does not survive meddling with \{ seed: 7 \}. The steps:\n {2}1\. Once Note a/,
  );
  expect(message).toMatch(/copied ConfigMap a to a-copy.*\nIt deleted what it did not write:\n {2}ConfigMap a-copy$/);
  expect(await run()).toBe(message);
});

test('finds a generated value that a restore replaces, though it is listed as random', async () => {
  const tokens = new Map();
  const tokenOf = ({ metadata: { uid } }) => tokens.get(uid) ?? tokens.set(uid, randomUUID()).get(uid);
  const operator = noteOperator({ dependents: [copyWith((note) => ({ token: tokenOf(note) }))] });
  const options = { except: only('restore'), random: ['ConfigMap data.token'] };
  expect(await failureOf(assertSurvivesMeddling(operator, oneNote, options))).toMatch(
    /restored all objects from a backup.*\nThe state has not returned.*\n {2}ConfigMap a: data.token is/,
  );
});

test('finds an outside object that a restore loses', async () => {
  const { Ticket, outside } = ticketSystem();
  const check = assertSurvivesMeddling(noteOperator({ dependents: [Ticket] }), oneNote, {
    outside,
    except: only('restore'),
  });
  expect(await failureOf(check)).toContain('The outside state: tickets[1].id is');
});

class Workload extends KubernetesDependent {
  resource = Deployment;
  desired = ({ metadata: { name, uid } }) => ({
    spec: {
      replicas: 1,
      selector: { matchLabels: { name } },
      template: { metadata: { labels: { name, uid } }, spec: { containers: [{ name: 'main', image: 'one' }] } },
    },
  });
}
const generating = () => copyWith(() => ({ token: randomUUID() }));
const isRolledOut = ({ metadata, status }) => status?.observedGeneration === metadata.generation;

test.each([
  ['a value that is created once', [generating(), { createOnly: true }]],
  ['a value that is created once and kept', [generating(), { createOnly: true, keepOnDeletion: true }]],
  ['a value that a rule keeps', [generating(), { keep: [keep.field(({ data }) => data?.token)] }]],
])('raises no false alarm over %s', (_, dependent) =>
  assertSurvivesMeddling(noteOperator({ dependents: [dependent] }), oneNote),
);

test('raises no false alarm over a workload that the scenario made ready, or a paused primary', () =>
  assertSurvivesMeddling(noteOperator({ dependents: [[Workload, { readyWhen: isRolledOut }]] }), async (t) => {
    for (const name of ['a', 'paused']) {
      await t.apply(Note, name, { spec: {} });
      await t.makeReady(Deployment, name);
    }
    await t.settled();
    await t.patch(Note, 'paused', { metadata: { annotations: { 'kube-tender/paused': 'true' } } });
    await t.ready(Note, 'a');
  }));

test('raises no false alarm over an object that the reconciler makes by hand', () => {
  const reconcile = async ({ apiVersion, kind, metadata: { name, namespace, uid } }, { client }) => {
    if (await client.get(ConfigMap, { name, namespace })) return;
    const metadata = { name, namespace, ownerReferences: [{ apiVersion, kind, name, uid }] };
    await client.create(ConfigMap, { metadata, data: { token: randomUUID() } });
  };
  return assertSurvivesMeddling(noteOperator({ build: () => ({ reconcile }) }), oneNote);
});

test('raises no false alarm over a cluster-scoped primary', () => {
  const Board = defineResource({ ...Note.definition, kind: 'Board', scope: 'Cluster' });
  class Pinned extends KubernetesDependent {
    resource = ConfigMap;
    desired = ({ spec }) => ({ metadata: { namespace: spec.text }, data: { a: '1' } });
  }
  return assertSurvivesMeddling(noteOperator({ dependents: [Pinned], options: { resource: Board } }), async (t) => {
    await t.apply(Board, t.namespace, { spec: { text: t.namespace } });
    await t.reconciled(Board, t.namespace);
  });
});

test('refuses bad options, and a scenario with no primary', async () => {
  const failure = (scenario, options) => failureOf(assertSurvivesMeddling(noteOperator(), scenario, options));
  expect(await failure(oneNote, { steps: 0 })).toBe('"steps" must be a whole number of 1 or more, not 0.');
  expect(await failure(oneNote, { except: ['copies'] })).toBe(
    '"except" takes copy, rename, restore, edit, marks, not "copies".',
  );
  expect(await failure(() => {})).toContain('Nothing was checked');
});

import { expect, jest, test } from '@jest/globals';
import { keep, KubernetesDependent } from 'kube-tender';
import { ClusterRole, ConfigMap, Secret } from 'kube-tender/kinds';
import { assertSurvivesCrashes } from 'kube-tender/testing';
import { randomBytes } from 'node:crypto';
import { copyWith, failureOf, Note, noteOperator, oneNote } from '../notes.js';
import { ticketSystem } from './outside.js';

// Each test runs its scenario up to a dozen times.
jest.setTimeout(180_000);
const concurrency = 4;

class Credentials extends KubernetesDependent {
  resource = Secret;
  desired = ({ metadata }) => ({ stringData: { user: metadata.namespace, password: randomBytes(12).toString('hex') } });
}
const withPassword = () =>
  noteOperator({ dependents: [[Credentials, { keep: [keep.field(({ data }) => data.password)] }]] });

test('names the write after which an object is never made', async () => {
  const reconcile = async ({ metadata: { namespace } }, { client }) => {
    if (await client.get(ConfigMap, { namespace, name: 'first' })) return;
    for (const name of ['first', 'second']) await client.create(ConfigMap, { metadata: { namespace, name } });
  };
  const operator = noteOperator({ build: () => ({ reconcile }) });
  expect(await failureOf(assertSurvivesCrashes(operator, oneNote, { concurrency }))).toBe(
    'The operator does not survive a crash after write 1, create configmaps/first.\n' +
      'The state once Note a was reconciled is not that of a run with no crash:\n  ConfigMap second is missing',
  );
});

test('finds an outside object that is made twice, since only its recorded id leads to it', async () => {
  const { Ticket, outside } = ticketSystem((ticket, call) => ticket.id === call.id);
  const check = assertSurvivesCrashes(noteOperator({ dependents: [Ticket] }), oneNote, { outside, concurrency });
  const message = await failureOf(check);
  expect(message).toContain('crash after write 2, apply() of the external dependent "ticket".');
  expect(message).toContain('The outside state: tickets[1].text is "hello" instead of absent');
});

test('passes an outside object that is found by its key, through to its deletion', async () => {
  const { Ticket, outside } = ticketSystem();
  const life = async (t) => {
    await oneNote(t);
    await t.delete(Note, 'a');
    await t.gone(Note, 'a');
    expect(outside(t).tickets).toEqual([]);
  };
  await assertSurvivesCrashes(noteOperator({ dependents: [Ticket] }), life, { outside, concurrency });
});

test('tells a random field from the work of a crash, and does not print a Secret', async () => {
  expect(await failureOf(assertSurvivesCrashes(withPassword(), oneNote))).toBe(
    'Two runs with no crash differ once Note a was reconciled:\n  Secret a: data.password differs\n' +
      "If that is by nature, say so: { random: ['Secret data.password'] }.",
  );
  await assertSurvivesCrashes(withPassword(), oneNote, { random: ['Secret data.password'], concurrency });
});

test('finds a random field that a crash changes', async () => {
  class Forgetful extends Credentials {
    password = randomBytes(12).toString('hex');
    desired = ({ spec }) => ({ stringData: { text: spec.text, password: this.password } });
  }
  const life = async (t) => {
    await oneNote(t);
    await t.apply(Note, 'a', { spec: { text: 'again' } });
    await t.reconciled(Note, 'a');
  };
  const options = { random: ['Secret data.password'], concurrency };
  const message = await failureOf(assertSurvivesCrashes(noteOperator({ dependents: [Forgetful] }), life, options));
  expect(message).toMatch(/crash before write 3, apply secrets\/a[^]*Secret a: data.password differs/);
});

test("a run leaves no cluster-scoped object in the next one's way", () => {
  class Shared extends KubernetesDependent {
    resource = ClusterRole;
    desired = () => ({ metadata: { name: 'kit-crash-check' } });
  }
  return assertSurvivesCrashes(noteOperator({ dependents: [Shared] }), oneNote);
});

test('a scenario may start, resync and restart the operator around the crashes', () => {
  const life = async (t) => {
    await t.apply(Note, 'a', { spec: {} });
    await t.start();
    await t.resync();
    await t.apply(Note, 'a', { spec: { text: 'again' } });
    await t.restart();
  };
  return assertSurvivesCrashes(noteOperator({ dependents: [copyWith()] }), life, { start: false, concurrency });
});

test('refuses a scenario with no write, and a concurrency that would run nothing', async () => {
  expect(await failureOf(assertSurvivesCrashes(noteOperator(), () => {}))).toContain('Nothing was checked');
  expect(await failureOf(assertSurvivesCrashes(noteOperator(), oneNote, { concurrency: 0 }))).toContain('whole number');
});

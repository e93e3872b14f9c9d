import { expect, test } from '@jest/globals';
import {
  type Context,
  ControllerConfiguration,
  Dependent,
  KubernetesDependent,
  Operator,
  UpdateControl,
} from 'kube-tender';
import { Event, Secret } from 'kube-tender/kinds';
import { eventually, withOperator } from 'kube-tender/testing';
import { fail, put, withWidgets } from '../controller/harness.js';
import { reconcilerOf, Widget } from '../controller/widget.js';
import { recordSpans } from '../telemetry/spans.js';

const CANARY = 'canary-"7f3a9c"-do-not-print';
const base64 = (text: string) => Buffer.from(text).toString('base64');
const spans = recordSpans();

class Credentials extends KubernetesDependent<Widget, Secret> {
  readonly resource = Secret;
  desired({ spec: { size } }: Widget) {
    // The server quotes a key that it refuses.
    return { stringData: { password: CANARY, size: String(size), ...(size === 3 && { [CANARY]: '' }) } };
  }
}

test('a canary, its base64 and the bearer token appear nowhere, through create, drift, 409, 422 and careless code', () => {
  let token = '';
  const methods = {
    reconcile({ spec }: Widget, context: Context) {
      const secret = context.get(Credentials);
      const text = `${CANARY} ${secret?.data?.password} ${token}`;
      context.log.debug(`using ${text}`, { secret, nested: [{ text }], error: new Error(text) });
      context.recordEvent({ reason: 'Careless', message: text });
      return spec.size === 4 ? fail(`cannot log in with ${text}`) : UpdateControl.noUpdate().notReady(text);
    },
    onError: (_: Widget, error: Error) => UpdateControl.patchStatus<Widget>({ note: `Failed: ${error.message}` }),
  };
  const options = { dependents: [Dependent(Credentials)], retry: { maxAttempts: 1 } };
  return withWidgets(methods, options, async (t) => {
    token = t.controlPlane.token;
    const seen: unknown[] = [];
    const look = async () => {
      await t.settled();
      seen.push(await t.get(Widget, 'a'), (await t.get(Secret, 'a'))?.metadata, t.explain(Widget, 'a'));
    };
    await put(t, 'a');
    await look();
    await t.patch(Secret, 'a', { data: { password: base64(`changed-${CANARY}`) } }, 'intruder');
    await look();
    expect((await t.get(Secret, 'a'))?.data?.password).toBe(base64(CANARY));

    const release = t.proxy.hold({ resource: 'secrets', write: true });
    await put(t, 'a', 2);
    await eventually(() => expect(t.proxy.find({ resource: 'secrets', write: true })).toHaveLength(3));
    await t.patch(Secret, 'a', { metadata: { labels: { raced: 'yes' } } });
    release();
    await look();
    await put(t, 'a', 3);
    await look();
    await put(t, 'a', 4);
    await look();
    expect(t.proxy.find({ resource: 'secrets', write: true }).map(({ status }) => status)).toEqual(
      expect.arrayContaining([201, 200, 409, 422]),
    );
    expect((await t.get(Widget, 'a'))?.status?.note).toBe(`Failed: cannot log in with${' [redacted]'.repeat(3)}`);

    const outputs = {
      seen,
      logs: t.logs,
      events: await t.list(Event),
      metrics: await (await fetch(`${t.url}/metrics`)).text(),
      spans: spans().map(({ name, attributes, events, status }) => ({ name, attributes, events, status })),
    };
    for (const [name, output] of Object.entries(outputs)) {
      expect(output.length).toBeGreaterThan(0);
      const text = `${name}: ${JSON.stringify(output)}`;
      for (const secret of ['7f3a9c', base64(CANARY), base64(`changed-${CANARY}`), token])
        expect(text).not.toContain(secret);
    }
  });
});

test('where the primary is a Secret, neither its filter nor its reconciler can print it by throwing', () => {
  const quote = ({ data }: Secret) => fail(`bad ${data?.password}`);
  const controller = ControllerConfiguration({ name: 'secret', resource: Secret, filter: quote });
  const operator = new Operator({ name: 'secrets' }).register(reconcilerOf({ reconcile: quote }, controller));
  return withOperator(operator, async (t) => {
    await t.apply(Secret, 'a', { stringData: { password: CANARY } });
    await t.settled();
    expect(t.logs.filter(({ level }) => level === 'error').length).toBeGreaterThanOrEqual(2);
    expect(JSON.stringify([t.logs, await t.list(Event)])).not.toContain(base64(CANARY));
  });
});

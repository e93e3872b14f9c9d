import { expect, test } from '@jest/globals';
import { SpanKind, SpanStatusCode, trace } from '@opentelemetry/api';
import { type Context, Dependent, UpdateControl } from 'kube-tender';
import { put, untilLength, withWidgets } from '../controller/harness.js';
import { Sheet, Widget } from '../controller/widget.js';
import { recordSpans } from './spans.js';

const spans = recordSpans();
type Span = ReturnType<typeof spans>[number];

const runsOf = (resource: string) => spans().filter(({ attributes }) => attributes['tender.resource'] === resource);

function treeOf(span: Span): unknown {
  const children = spans().filter(({ parentSpanContext }) => parentSpanContext?.spanId === span.spanContext().spanId);
  const name = span.status.code === SpanStatusCode.ERROR ? `${span.name} (failed)` : span.name;
  return children.length > 0 ? { [name]: children.map(treeOf) } : name;
}

test("a reconciliation's span holds those of its dependents, its requests and the user's code", () => {
  const reconcile = () => trace.getTracer('user').startSpan('mine').end();
  return withWidgets({ reconcile }, { dependents: [Dependent(Sheet)] }, async (t) => {
    await put(t, 'a');
    await t.settled();
    const [run] = runsOf(`${t.namespace}/a`);
    expect(treeOf(run!)).toEqual({ 'reconcile widget': [{ 'dependent sheet': ['PATCH'] }, 'mine', 'PATCH'] });
    const request = spans().find(
      ({ attributes }) => attributes['k8s.resource'] === 'configmaps' && attributes['http.request.method'] === 'PATCH',
    );
    expect(request?.kind).toBe(SpanKind.CLIENT);
    expect(request?.attributes).toMatchObject({
      'server.address': '127.0.0.1',
      'server.port': expect.any(Number),
      'http.response.status_code': 201,
    });
    expect(run?.attributes['tender.reconcile_id']).toBe(t.explain(Widget, 'a')[0]?.runs[0]?.id);
  });
});

test('a failure marks the request, the dependent and the reconciliation', () =>
  withWidgets({}, { dependents: [Dependent(Sheet)], retry: { maxAttempts: 1 } }, async (t) => {
    t.proxy.inject({ resource: 'configmaps', write: true }, { refuse: 500 });
    await put(t, 'a');
    await t.settled();
    expect(treeOf(runsOf(`${t.namespace}/a`)[0]!)).toEqual({
      'reconcile widget (failed)': [{ 'dependent sheet (failed)': ['PATCH (failed)'] }, 'PATCH', 'POST'],
    });
  }));

test('each reconciliation is a trace of its own, although the one before set its timer', () => {
  const reconcile = (_: Widget, { reasons }: Context) =>
    reasons.includes('reschedule') ? undefined : UpdateControl.noUpdate().rescheduleAfter(1);
  return withWidgets({ reconcile }, {}, async (t, runs) => {
    await put(t, 'a');
    await untilLength(runs, 2);
    await t.settled();
    expect(runsOf(`${t.namespace}/a`).map(({ parentSpanContext }) => parentSpanContext)).toEqual([
      undefined,
      undefined,
    ]);
  });
});

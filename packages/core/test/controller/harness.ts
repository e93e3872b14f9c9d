import { expect } from '@jest/globals';
import type { Context, Reconciler } from 'kube-tender';
import { eventually, type OperatorTest, type TestOptions, withOperator } from 'kube-tender/testing';
import { Widget, widgetOperator, type WidgetOptions } from './widget.js';

export interface Run extends Pick<Context, 'reasons' | 'signal'>, Pick<Context['retry'], 'attempt' | 'isLast'> {
  name: string;
  namespace: string | undefined;
  uid: string;
  size: number;
  at: number;
}

/** Runs an operator of Widgets, and gives the scenario every call of `reconcile` so far. */
export function withWidgets(
  methods: Reconciler<Widget>,
  { kit, ...options }: WidgetOptions & { kit?: TestOptions },
  scenario: (t: OperatorTest, runs: Run[]) => Promise<void>,
): Promise<void> {
  const runs: Run[] = [];
  const reconcile = (widget: Widget, context: Context) => {
    const { name, namespace, uid } = widget.metadata;
    const { reasons, signal, retry } = context;
    runs.push({ name, namespace, uid, size: widget.spec.size, at: performance.now(), reasons, signal, ...retry });
    return methods.reconcile?.(widget, context);
  };
  return withOperator(widgetOperator({ ...methods, reconcile }, options), (t) => scenario(t, runs), kit);
}

export const put = (t: OperatorTest, name: string, size = 1, namespace = t.namespace) =>
  t.apply(Widget, { name, namespace }, { spec: { size } });

/** A list of Widgets, other than the one that only asks for the server's version. */
export const isListOfAll = ({ resource, query }) => resource === 'widgets' && Number(query.get('limit')) > 1;

export const untilLength = (list: readonly unknown[], length: number) =>
  eventually(() => expect(list.length).toBeGreaterThanOrEqual(length));

/** The timer that the Widget's last run set. */
export const nextOf = (t: OperatorTest, name: string) => t.explain(Widget, name)[0]?.runs.at(-1)?.next;

export const conditionOf = (widget: Widget | undefined, type: string) =>
  widget?.status?.conditions?.find((condition) => condition.type === type);

/** Waits until the operator has heard of this version, which `settled` cannot do while a run is held. */
export function untilCached(t: OperatorTest, { metadata }: Widget) {
  const { primaries } = t.runtime.assembly.controllers[0]!;
  return eventually(() => {
    const cached = primaries.get(`${metadata.namespace}/${metadata.name}`)?.metadata;
    expect(Number(cached?.resourceVersion)).toBeGreaterThanOrEqual(Number(metadata.resourceVersion));
  });
}

/** Holds whatever awaits `passed` until `open` is called. */
export function gate() {
  let open = () => {};
  const passed = new Promise<void>((resolve) => (open = resolve));
  return { passed, open };
}

export function fail(message = 'out of stock'): never {
  throw new Error(message);
}

import { expect } from '@jest/globals';
import {
  BulkDependent,
  BundleDependent,
  ControllerConfiguration,
  defineResource,
  Dependent,
  KubernetesDependent,
  Operator,
  ReadOnlyDependent,
} from 'kube-tender';
import { ConfigMap } from 'kube-tender/kinds';
import type { OperatorTest } from 'kube-tender/testing';
import { randomBytes } from 'node:crypto';
import { z } from 'zod';

export const GROUP = 'dependents.example.com';
const anyContent = { group: GROUP, version: 'v1', spec: z.looseObject({}), status: z.looseObject({}) };

export const Widget = defineResource({ ...anyContent, kind: 'Widget' });
export const Fleet = defineResource({ ...anyContent, kind: 'Fleet', scope: 'Cluster' });

/** A reconciler of Widgets, unless `options` names another resource. `decorators` stand in the order of the page. */
export function reconciler(decorators, methods = {}, options = {}) {
  class TestReconciler {}
  Object.assign(TestReconciler.prototype, methods);
  for (const decorate of decorators.toReversed()) decorate(TestReconciler);
  const { resource = Widget } = options;
  const retry = { initialInterval: 50, maxInterval: 400 };
  ControllerConfiguration({ name: resource.kind.toLowerCase(), resource, retry, ...options })(TestReconciler);
  return TestReconciler;
}

/** Its name is its own, so that it never takes another test's cluster-scoped objects for its own. */
export function operatorOf(...reconcilers) {
  const operator = new Operator({ name: `test-${randomBytes(4).toString('hex')}` });
  for (const each of reconcilers) operator.register(each);
  return operator;
}

export const widgets = (...parts) => operatorOf(reconciler(...parts));

export function extend(Base, members) {
  return class TestDependent extends Base {
    constructor() {
      super();
      Object.assign(this, members);
    }
  };
}

export const single = (resource, desired, members = {}) =>
  extend(KubernetesDependent, { resource, desired, ...members });
export const bulk = (resource, desired, members = {}) => extend(BulkDependent, { resource, desired, ...members });
export const bundle = (kinds, desired, members = {}) => extend(BundleDependent, { kinds, desired, ...members });
export const readOnly = (resource, members) => extend(ReadOnlyDependent, { resource, ...members });

/** A dependent that is whatever the Widget's `spec.object` says. */
export const mirror = (resource, options = {}, members = {}) =>
  Dependent(
    single(resource, ({ spec }) => spec.object, members),
    { name: 'object', ...options },
  );

/** A dependent ConfigMap, `<primary>-<name>`, that holds `spec.data`. It fails while `spec.fail` lists its name. */
export function configMap(name, options = {}) {
  const desired = ({ metadata, spec }) => {
    if (spec.fail?.includes(name)) throw new Error(`${name} broke`);
    return { metadata: { name: `${metadata.name}-${name}` }, data: spec.data };
  };
  return Dependent(single(ConfigMap, desired), { name, ...options });
}

/** Sets a Widget's whole spec, and waits until that has been reconciled with success. */
export async function put(t: OperatorTest, key, spec = {}) {
  await t.apply(Widget, key, { spec });
  return t.reconciled(Widget, key);
}

/** Sets a Widget's whole spec, and gives the message with which that fails. */
export async function putFailing(t: OperatorTest, key, spec = {}) {
  await t.apply(Widget, key, { spec });
  return t.failed(Widget, key);
}

/** Fleets are cluster-scoped, so each test's are named and labelled after its namespace, and selected by that. */
export const ownFleets = ({ namespace }) => ({ controllers: { fleet: { labelSelector: `test=${namespace}` } } });
export const putFleet = (t: OperatorTest, spec) =>
  t.apply(Fleet, t.namespace, { metadata: { labels: { test: t.namespace } }, spec });

export const namesOf = (objects) => objects.map(({ metadata }) => metadata.name);
export const configMapNames = async (t: OperatorTest) =>
  namesOf(await t.list(ConfigMap)).filter((name) => name !== 'kube-root-ca.crt');
export const readyOf = ({ status }) => status.conditions.find(({ type }) => type === 'Ready');
export const hasData = (data) => (object) => expect(object.data).toEqual(data);

/** The writes to dependents since the proxy's record was last emptied, such as `DELETE w-a`. */
export const dependentWrites = (t: OperatorTest) =>
  t.proxy.writes.filter(({ resource }) => resource !== 'widgets').map(({ method, name }) => `${method} ${name}`);

/** Further reconciliations, and a restart, send no write. */
export async function expectQuiet(t: OperatorTest) {
  await t.settled();
  t.proxy.requests = [];
  await t.resync();
  await t.restart();
  await t.settled();
  expect(t.proxy.writes.map(({ method, path, body }) => `${method} ${path} ${body}`)).toEqual([]);
}

export function deployment(container = {}, spec = {}) {
  const labels = { app: 'w' };
  const template = { metadata: { labels }, spec: { containers: [{ name: 'main', image: 'one', ...container }] } };
  return { spec: { selector: { matchLabels: labels }, template, ...spec } };
}

export const containerOf = (workload) => workload.spec.template.spec.containers[0];

import { expect, test } from '@jest/globals';
import { ControllerConfiguration, customResourceDefinition, defineResource, Dependent, Watch } from 'kube-tender';
import { ConfigMap, CustomResourceDefinition, Role, RoleBinding, Secret, ServiceAccount } from 'kube-tender/kinds';
import { eventually, type OperatorTest, withOperator } from 'kube-tender/testing';
import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import { put, withWidgets } from '../controller/harness.js';
import { reconcilerOf, Sheet, Widget, widgetOperator } from '../controller/widget.js';

const OWN = ['widgets', 'widgets/status', 'widgets/finalizers', 'configmaps', 'events'];
const token = (t: OperatorTest) => t.controlPlane.serviceAccountToken(t.namespace, 'operator');
const untilReady = (t: OperatorTest) => eventually(() => expect(t.problems()).toEqual([]), { timeout: 40_000 });

/** Gives the operator's account a Role, and nothing cluster-wide. */
async function grant(t: OperatorTest, resources: string[], namespace = t.namespace) {
  const key = { name: 'operator', namespace };
  await t.apply(ServiceAccount, 'operator');
  await t.apply(Role, key, { rules: [{ apiGroups: ['', Widget.group], resources, verbs: ['*'] }] });
  await t.apply(RoleBinding, key, {
    roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name: 'operator' },
    subjects: [{ kind: 'ServiceAccount', name: 'operator', namespace: t.namespace }],
  });
}

test('a missing CRD holds up its own controller only, shows in /readyz, and heals with no restart', () => {
  const group = `late-${randomBytes(4).toString('hex')}.tender.test`;
  const Late = defineResource({ group, version: 'v1', kind: 'Late', spec: z.object({}), status: z.object({}) });
  const late = reconcilerOf({ reconcile() {} }, ControllerConfiguration({ name: 'late', resource: Late }));
  const scenario = async (t: OperatorTest) => {
    const message = `The server does not serve lates.${group} in version v1. Install its CRD; no restart is needed.`;
    const reply = await fetch(`${t.url}/readyz`);
    expect([reply.status, await reply.text()]).toEqual([503, `late: ${message}\n`]);
    expect((await fetch(`${t.url}/healthz`)).status).toBe(200);
    await put(t, 'a');
    await t.ready(Widget, 'a');
    expect(t.logs.filter(({ level }) => level === 'warn')).toMatchObject([{ message }]);

    await t.client.apply(CustomResourceDefinition, customResourceDefinition(Late));
    await eventually(() => t.apply(Late, 'a', { spec: {} }));
    await untilReady(t);
    await t.ready(Late, 'a');
  };
  return withOperator(widgetOperator().register(late), scenario, { withoutCrds: [Late] });
});

test('a forbidden kind holds up only the dependent that needs it, names the grant, and heals with no restart', () => {
  const dependents = [Watch(Secret), Dependent(Sheet)];
  return withWidgets({}, { dependents, retry: { maxAttempts: 1 }, kit: { start: false, token } }, async (t) => {
    await grant(t, OWN);
    await put(t, 'a');
    await t.start();
    const message = `Forbidden to list secrets in namespace ${t.namespace}. Grant list and watch on it in a Role; no restart is needed.`;
    await eventually(async () => expect(await t.failed(Widget, 'a')).toBe(`secrets: ${message}`));
    expect(await t.get(ConfigMap, 'a')).toBeDefined();
    expect(t.problems()).toContain(`widget: ${message}`);
    expect(t.logs).toContainEqual({ level: 'warn', message });

    await grant(t, [...OWN, 'secrets']);
    await untilReady(t);
    await t.ready(Widget, 'a');
  });
});

test('a forbidden namespace holds up no other, and heals with no restart; a fixed list needs only Roles', () => {
  const options = { dependents: [Dependent(Sheet)], kit: { start: false, token } };
  return withWidgets({ cleanup() {} }, options, async (t) => {
    const closed = await t.createNamespace();
    await grant(t, OWN);
    await Promise.all([put(t, 'a'), put(t, 'a', 1, closed)]);
    await t.start();
    t.setNamespaces([t.namespace, closed]);
    await t.ready(Widget, 'a');
    await eventually(() => expect(t.problems().join()).toMatch(`list widgets.${Widget.group} in namespace ${closed}`));

    await grant(t, OWN, closed);
    await untilReady(t);
    await t.ready(Widget, { name: 'a', namespace: closed });
    await t.delete(Widget, 'a');
    await t.gone(Widget, 'a');
    const clusterWide = t.proxy.find({ namespace: undefined }).map(({ path }) => path);
    expect(clusterWide).toEqual(['/version']);
  });
});

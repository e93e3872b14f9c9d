import { expect, test } from '@jest/globals';
import { Dependent, type Operator, StartupError } from 'kube-tender';
import { ServiceAccount, ClusterRoleBinding } from 'kube-tender/kinds';
import { eventually, type OperatorTest } from 'kube-tender/testing';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { put, withWidgets } from '../controller/harness.js';
import { Sheet, Widget, widgetOperator } from '../controller/widget.js';

/** The kit gives the cluster and the proxy, and the test starts the operator through its public methods. */
function withEmbedded(operator: Operator, scenario: (t: OperatorTest, start: Start) => Promise<void>) {
  return withWidgets({}, { kit: { start: false } }, async (t) => {
    const own = { OPERATOR_DEFAULTS__NAMESPACES: t.namespace, OPERATOR_HTTP__PORT: '0', OPERATOR_LOG__LEVEL: 'silent' };
    const start: Start = (env) => operator.start({ env: { KUBECONFIG: t.proxy.kubeconfig, ...own, ...env } });
    await scenario(t, start).finally(() => operator.stop());
  });
}
type Start = (env?: Record<string, string>) => Promise<void>;

test('an operator can be stopped while it starts, and started again, but not twice', () => {
  const operator = widgetOperator();
  return withEmbedded(operator, async (t, start) => {
    const release = t.proxy.hold({ resource: 'widgets' });
    const starting = start();
    await eventually(() => expect(t.proxy.find({ resource: 'widgets' })).toHaveLength(1));
    expect(operator.problems()).toEqual([expect.stringContaining('Still listing widgets')]);
    await Promise.all([operator.stop(), starting]);
    expect(operator.problems()).toEqual(['The operator is not running.']);
    release();

    await start();
    await expect(start()).rejects.toThrow('already running');
    await put(t, 'a');
    await t.ready(Widget, 'a');
    expect(operator.trigger(Widget, t.keyOf(Widget, 'a'))).toBe(true);
    await operator.stop();
    await eventually(() => expect(t.proxy.openSockets).toBe(0));
  });
});

test('a mistake in a decorator stops startup before any request', () =>
  withEmbedded(widgetOperator({}, { dependents: [Dependent(Sheet), Dependent(Sheet)] }), async (t, start) => {
    const error = await start().catch((thrown) => thrown);
    expect(error).toBeInstanceOf(StartupError);
    expect(error.message).toMatch(/^Annotated: two dependents are named "sheet".*@Dependent\(Sheet, \{ name/);
    expect(t.proxy.totalSockets).toBe(0);
  }));

test('a port that is taken is named with its mend, and leaves the operator startable', () =>
  withEmbedded(widgetOperator(), async (t, start) => {
    const taken = { OPERATOR_HTTP__PORT: new URL(t.proxy.server).port };
    await expect(start(taken)).rejects.toThrow(/EADDRINUSE.*Set http\.port/);
    await start();
  }));

test('a rotated token is picked up by writes and watches, with no restart', () =>
  withEmbedded(widgetOperator(), async (t, start) => {
    const tokenFile = join(t.controlPlane.directory, `${t.namespace}.token`);
    const old = t.controlPlane.token;
    writeFileSync(tokenFile, old);
    await start({
      KUBECONFIG: t.controlPlane.writeKubeconfig({ user: { tokenFile }, cluster: { server: t.proxy.server } }),
    });
    await t.apply(ServiceAccount, 'next');
    await t.apply(ClusterRoleBinding, t.namespace, {
      roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: 'cluster-admin' },
      subjects: [{ kind: 'ServiceAccount', name: 'next', namespace: t.namespace }],
    });
    writeFileSync(tokenFile, await t.controlPlane.serviceAccountToken(t.namespace, 'next'));
    t.proxy.inject(({ headers }) => headers.authorization === `Bearer ${old}`, { refuse: 401 });
    t.proxy.cutWatches();
    await put(t, 'a');
    await t.ready(Widget, 'a');
    expect(t.proxy.writes.at(-1)?.headers.authorization).not.toContain(old);
  }));

import { expect, test } from '@jest/globals';
import { ControllerConfiguration, Operator } from 'kube-tender';
import { ConfigMap } from 'kube-tender/kinds';
import { eventually, withOperator } from 'kube-tender/testing';

test('a start that follows an unawaited stop waits for the drain', () => {
  const steps: string[] = [];
  class Slow {
    async reconcile(_primary, { signal }) {
      steps.push('began');
      await new Promise((resolve) => signal.addEventListener('abort', resolve));
      steps.push('ended');
    }
  }
  ControllerConfiguration({ resource: ConfigMap, labelSelector: 'slow' })(Slow);
  const config = { shutdownTimeout: '1s', http: { port: 0 }, log: { level: 'silent' } } as const;
  const operator = new Operator({ name: 'slow', ...config }).register(Slow);
  const scenario = async (t) => {
    const env = { KUBECONFIG: t.proxy.kubeconfig, OPERATOR_DEFAULTS__NAMESPACES: t.namespace };
    await t.apply(ConfigMap, 'a', { metadata: { labels: { slow: 'yes' } } });
    await operator.start({ env });
    await eventually(() => expect(steps).toEqual(['began']));
    void operator.stop();
    await operator.start({ env });
    await eventually(() => expect(steps).toEqual(['began', 'ended', 'began']));
  };
  return withOperator(operator, (t) => scenario(t).finally(() => operator.stop()), { start: false });
});

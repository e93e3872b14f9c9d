import { expect } from '@jest/globals';
import { Dependent } from 'kube-tender';
import { ConfigMap } from 'kube-tender/kinds';
import { eventually, type OperatorTest } from 'kube-tender/testing';
import { put, withWidgets } from '../controller/harness.js';
import { Sheet, Widget } from '../controller/widget.js';

export const NAMES = Array.from({ length: 18 }, (_, index) => `w${index}`);
export const LONG = { leaseDuration: '120s', renewDeadline: '100s', retryPeriod: '200ms' };
export const SHORT = { leaseDuration: '3s', renewDeadline: '2s', retryPeriod: '200ms' };
export const dependents = [Dependent(Sheet)];

export const sharded = (lease = LONG) => ({ sharding: { enabled: true }, leaderElection: lease });
const holds = (t: OperatorTest, namespace: string, name: string) =>
  t.explain(Widget, { namespace, name })[0]?.placement?.isHere;
export const heldBy = (t: OperatorTest, namespace = t.namespace) => NAMES.filter((name) => holds(t, namespace, name));
const metricsOf = async (t: OperatorTest) => (await fetch(`${t.url}/metrics`)).text();
export const untilHolding = (t: OperatorTest, buckets: number) =>
  eventually(async () => expect(await metricsOf(t)).toContain(`tender_shard_buckets_held ${buckets}\n`));

export async function putAll(t: OperatorTest, size = 1) {
  await Promise.all(NAMES.map((name) => put(t, name, size)));
  for (const name of NAMES) await t.waitFor(ConfigMap, name, ({ data }) => data?.['size'] === String(size));
}

/** Another replica with a proxy of its own, which works in the first one's namespace. */
export function withPeer({ namespace }: OperatorTest, config, scenario, methods = {}, options = {}) {
  const placed = {
    ...config,
    leaderElection: { ...config.leaderElection, namespace },
    controllers: { widget: { namespaces: [namespace] } },
  };
  return withWidgets(methods, { dependents, ...options, kit: { config: placed } }, scenario);
}

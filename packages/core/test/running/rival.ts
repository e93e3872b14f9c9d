import { Dependent, UpdateControl } from 'kube-tender';
import type { OperatorTest } from 'kube-tender/testing';
import { type Run, withWidgets } from '../controller/harness.js';
import { Sheet, type Widget } from '../controller/widget.js';

export const dependents = [Dependent(Sheet)];
export const LONG = { enabled: true, leaseDuration: '120s', renewDeadline: '100s', retryPeriod: '100ms' };

/** A second replica, which competes in the first one's namespace. */
export function withRival(
  first: OperatorTest,
  lease: object,
  scenario: (t: OperatorTest, runs: Run[]) => Promise<void>,
  options = {},
) {
  const { namespace } = first;
  const config = { leaderElection: { ...lease, namespace }, controllers: { widget: { namespaces: [namespace] } } };
  const reconcile = () => UpdateControl.patchStatus<Widget>({ note: 'rival' });
  return withWidgets({ reconcile }, { dependents, ...options, kit: { config } }, scenario);
}

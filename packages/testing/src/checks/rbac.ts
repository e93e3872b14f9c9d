import type { Operator } from '../../../core/src/index.js';
import { type PolicyRule, requiredPermissions } from '../../../core/src/internal.js';
import type { RecordedRequest } from '../faults/recorded-request.js';
import type { TestOptions } from '../kit/with-operator.js';
import { listed } from './differences.js';
import { rehearse, type Scenario } from './rehearsal.js';
import { accountToken, grant } from './service-account.js';
import { describeRequest } from './writes.js';

/** Options of `assertRunsUnderRbac`. */
export interface RbacOptions extends Omit<TestOptions, 'token'> {
  /** Also runs the scenario without each rule in turn, and rejects if it does not miss one. */
  readonly minimal?: boolean;
}

/** Not every 403 is for want of a rule: a quota and a terminating namespace give one too. */
const BY_RBAC = /cannot \w+ (resource|path)|cannot set (blockOwnerDeletion|an ownerRef)|attempting to grant RBAC/;

/**
 * Runs the scenario with the operator bound to only the rules that `tender generate` gives it,
 * and rejects as soon as the server refuses it anything, even if the operator carries on.
 */
export async function assertRunsUnderRbac(
  operator: Operator,
  scenario: Scenario,
  options: RbacOptions = {},
): Promise<void> {
  const rules = new Set<string>();
  /** Gives the failure that a refusal has caused, if there was one. */
  const runWithout = async (dropped?: string): Promise<unknown> => {
    let isRefused = false;
    try {
      return await rehearse(operator, scenario, {
        ...options,
        token: accountToken,
        async onBuilt({ assembly: { wiring, spec } }, test) {
          test.proxy.onForbidden = (request, reply) => {
            if (!BY_RBAC.test(reply)) return;
            isRefused = true;
            test.interruption.abort(new Error(complaint(request, reply)));
          };
          await grant(test, requiredPermissions(wiring.controllers, spec), (rule) => {
            if (!dropped) rules.add(describeRule(rule));
            return describeRule(rule) !== dropped;
          });
        },
      });
    } catch (error) {
      if (isRefused) return error;
      throw error;
    }
  };

  const refusal = await runWithout();
  if (refusal) throw refusal;
  if (!options.minimal) return;
  const unneeded: string[] = [];
  for (const rule of rules) if (!(await runWithout(rule))) unneeded.push(rule);
  if (unneeded.length === 0) return;
  throw new Error(
    `The scenario passes without each of these rules:${listed(unneeded)}\n` +
      'Remove what the operator does not use, or extend the scenario. Any failed reconciliation uses the rule for events.',
  );
}

/** The same rule in several namespaces counts as one, since their names change from run to run. */
function describeRule({ apiGroups: [group], resources, resourceNames, verbs }: PolicyRule): string {
  return `${verbs.join(', ')} on ${resources.join()}${group ? ` (${group})` : ''}${resourceNames ? ` named ${resourceNames.join()}` : ''}`;
}

function complaint(request: RecordedRequest, reply: string): string {
  const { message } = JSON.parse(reply) as { message: string };
  const remedy = message.includes('attempting to grant RBAC')
    ? 'Declare those rules in the "permissions" of the @ControllerConfiguration, or else a verb on roles there: ' +
      '"escalate" to write a role, and "bind" to bind one.'
    : 'Declare what the reconciler does by hand, and UpdateControl.patchResource, in the "permissions" of its ' +
      '@ControllerConfiguration. A dependent outside its primary\'s namespace needs "namespaces".';
  return `The generated role does not let the operator ${describeRequest(request)}:\n  ${message}\n${remedy}`;
}

import { DNS_LABEL_RULE, isDnsLabel, toMilliseconds } from '../../../core/src/internal.js';
import { loadCurrentOperator } from '../load-operator.js';
import { type ClusterFlags, withProfile } from '../project.js';
import { print } from '../terminal.js';
import { dataText } from '../yaml-text.js';
import { planText } from './plan-text.js';
import { preview } from './preview.js';

export interface PlanFlags extends ClusterFlags {
  readonly profile?: string;
  readonly namespace?: string;
  readonly runReconcilers?: boolean;
  readonly timeout: string;
  readonly output: 'text' | 'json' | 'yaml';
}

export async function plan(module: string | undefined, flags: PlanFlags): Promise<number> {
  // A name that nothing can have would pass for "No changes".
  if (flags.namespace && !isDnsLabel(flags.namespace))
    throw new Error(`${JSON.stringify(flags.namespace)} cannot be a namespace. ${DNS_LABEL_RULE}`);
  const timeout = toMilliseconds(flags.timeout);
  const env = withProfile(process.env, flags.profile, 'prod');
  const result = await preview(await loadCurrentOperator(module), { ...flags, env, cwd: process.cwd(), timeout });
  print(flags.output === 'text' ? planText(result) : dataText(result, flags.output));
  return result.errors.length > 0 ? 2 : Math.min(result.changes.length, 1);
}

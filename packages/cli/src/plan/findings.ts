import { type ControllerSpec, parseKey, roleOf, type RunRecord } from '../../../core/src/internal.js';
import type { Change } from './changes.js';

/** What a preview learns besides the writes to Kubernetes. */
export interface Findings {
  readonly changes: Change[];
  readonly errors: string[];
  readonly unforeseen: string[];
}

const ACTIONS = { created: 'create', updated: 'change', deleted: 'delete' } as const;
const NAMED_PRIMARIES = 3;

/** Adds the failures, what external dependents would do, and the dependents that were skipped while they wait. */
export function findingsOfRuns(
  controllers: readonly ControllerSpec[],
  runs: ReadonlyMap<ControllerSpec, ReadonlyMap<string, RunRecord>>,
  namespace: string | undefined,
  found: Findings,
): void {
  for (const spec of controllers) {
    const external = spec.dependents.filter((each) => roleOf(each).writes === 'outside').map(({ name }) => name);
    const held = new Map<string, string[]>();
    for (const [key, run] of [...(runs.get(spec) ?? [])].sort(([a], [b]) => (a < b ? -1 : 1))) {
      const primary = parseKey(key);
      if (namespace && (primary.namespace ?? namespace) !== namespace) continue;
      const subject = `${spec.resource.kind} ${key}`;
      // The plan holds the new CRD too, but a dry run is checked against the installed one.
      if (run.isCrdOutdated) found.unforeseen.push(`The status of ${subject}, which needs the new CRD.`);
      else if (run.error) found.errors.push(`${subject}: ${run.error}`);
      for (const { dependent, action, object } of run.actions) {
        if (!external.includes(dependent)) continue;
        const name = object === dependent ? primary.name : `${primary.name}/${object}`;
        found.changes.push({
          action: ACTIONS[action],
          kind: dependent,
          namespace: primary.namespace,
          name,
          fields: [],
        });
      }
      for (const { name, outcome, ready, reason } of run.dependents) {
        if (outcome !== 'skipped' || ready) continue;
        const subject = `What the dependent ${name} does later (${reason ?? 'it waits'})`;
        if (!held.has(subject)) held.set(subject, []);
        held.get(subject)?.push(key);
      }
    }
    for (const [subject, keys] of held) {
      const more = keys.length > NAMED_PRIMARIES ? ` and ${keys.length - NAMED_PRIMARIES} more` : '';
      found.unforeseen.push(
        `${subject}, for ${spec.resource.kind} ${keys.slice(0, NAMED_PRIMARIES).join(', ')}${more}.`,
      );
    }
    for (const { name, recreate } of spec.dependents)
      if (recreate) found.unforeseen.push(`The object that the dependent ${name} recreates, if it deletes one.`);
    if (external.length > 0)
      found.unforeseen.push(
        `Whether outside systems accept the changes of: ${external.join(', ')}. They were only read.`,
      );
  }
}

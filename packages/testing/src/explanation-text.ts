import type { Explanation, RunRecord } from '../../core/src/internal.js';

/** An explanation as people read it, the newest reconciliation last. */
export function explanationText(explanation: Explanation): string {
  const { kind, resource, controller, conditions, problems, runs } = explanation;
  const lines = [
    `${kind} ${resource}, by controller ${controller}`,
    ...stateOf(explanation).map((state) => `  ${state}`),
    ...conditions.map(({ type, status, message }) => `  ${type}=${status}${message ? `: ${message}` : ''}`),
    ...problems.map((problem) => `  Problem: ${problem}`),
    ...runs.flatMap((run) => ['', ...runLines(run)]),
  ];
  // Text from a resource must not start a line of its own or drive the terminal.
  return lines.map((line) => line.replace(/\p{Cc}/gu, ' ')).join('\n');
}

function stateOf({ isWatched, isPaused, isLeader, isListing, placement, runs }: Explanation): string[] {
  if (isListing) return ['This replica has just taken over, and is still listing. Ask again in a few seconds.'];
  if (placement && !placement.isHere) return elsewhere(placement);
  if (!isLeader && !placement) return ['This replica is a standby. Ask the leader.'];
  if (!isWatched) return ["It does not exist, or is outside the controller's namespaces or label selector."];
  if (isPaused) return ['It is paused by its annotation, or by pausedWhen.'];
  return runs.length === 0 ? ['No reconciliation of it is remembered.'] : [];
}

function elsewhere({ bucket, holder, waiting }: NonNullable<Explanation['placement']>): string[] {
  if (waiting) return [waiting];
  if (!holder) return ['No replica holds it at the moment. Ask again in a few seconds.'];
  const pod = holder.slice(0, holder.lastIndexOf('_'));
  const role = bucket === undefined ? 'is the leader, which holds its kind' : 'holds its bucket';
  return [`The replica ${holder} ${role}. Ask there, after: kubectl port-forward -n <namespace> pod/${pod} 8080`];
}

function runLines(run: RunRecord): string[] {
  const attempt = run.attempt > 1 ? `, attempt ${run.attempt}` : '';
  const generation = run.generation === undefined ? '' : ` of generation ${run.generation}`;
  const dependents = run.dependents.flatMap(({ name, outcome, ready, reason, error }) => [
    `    ${name}: ${[outcome, error ?? reason ?? (!ready && 'not ready')].filter(Boolean).join(', ')}`,
    ...run.actions.filter(({ dependent }) => dependent === name).map((action) => `      ${actionText(action)}`),
  ]);
  return [
    `  ${new Date(run.startedAt).toISOString()} ${run.kind}${generation}${attempt}, ${run.milliseconds} ms (${run.id})`,
    `    Because: ${run.reasons.join('; ')}`,
    ...dependents,
    ...(run.error ? [`    Failed: ${run.error}`] : []),
    ...(run.waiting ? [`    ${run.waiting}`] : []),
    ...(run.next ? [`    Next: ${run.next.reason} in ${durationText(run.next.milliseconds)}`] : []),
  ];
}

function actionText({ action, object, drift }: RunRecord['actions'][number]): string {
  if (!drift) return `${action} ${object}`;
  if (!drift.field) return `restored ${object}, which had been deleted`;
  return `repaired ${drift.field} of ${object}, which ${drift.manager ?? 'someone unknown'} had changed`;
}

function durationText(milliseconds: number): string {
  if (milliseconds >= 3_600_000) return `${(milliseconds / 3_600_000).toFixed(1)} h`;
  return milliseconds >= 1000 ? `${Math.round(milliseconds / 1000)} s` : `${Math.round(milliseconds)} ms`;
}

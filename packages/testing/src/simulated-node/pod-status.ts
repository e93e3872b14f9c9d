import type { Pod } from '../../../core/src/kinds.js';
import type { Behaviour } from './script.js';

type Status = NonNullable<Pod['status']>;
type Container = NonNullable<Pod['spec']>['containers'][number];

/** More than a Job's default `backoffLimit`, so that a Job that restarts its containers fails too. */
const CRASHES = 10;

export const hasEnded = ({ status }: Pod): boolean => status?.phase === 'Succeeded' || status?.phase === 'Failed';

/** A Pod that would be restarted is taken for a server, and any other for a task. */
export const usualBehaviour = ({ spec }: Pod): Behaviour =>
  spec?.restartPolicy === 'Always' ? { does: 'run' } : { does: 'exit', exitCode: 0 };

/** A server shuts down in order when it is told to. A task is cut short. */
export const behaviourOnDeletion = ({ spec }: Pod): Behaviour => ({
  does: 'exit',
  exitCode: spec?.restartPolicy === 'Always' ? 0 : 143,
});

/** The status that a kubelet would report. It equals the Pod's own if that already shows the behaviour. */
export function statusOf(pod: Pod, behaviour: Behaviour, podIP: string, now: string): Status {
  const { metadata, spec, status = {} } = pod;
  const startedAt = status.startTime ?? now;
  const exit = behaviour.does === 'exit' ? behaviour : undefined;
  const restarts = spec?.restartPolicy === 'Always' || (spec?.restartPolicy === 'OnFailure' && exit?.exitCode !== 0);
  const isCrashing = exit !== undefined && restarts && !metadata.deletionTimestamp;
  const isOver = exit !== undefined && !isCrashing;
  const isUp = behaviour.does === 'run';
  const terminated = (exitCode: number, message?: string) => ({
    terminated: { exitCode, message, reason: exitCode ? 'Error' : 'Completed', startedAt, finishedAt: startedAt },
  });
  const running = { started: true, state: { running: { startedAt } } };
  const completed = { started: false, state: terminated(0) };
  const identity = ({ name, image = '' }: Container) => ({ name, image, imageID: '' });

  const containerStatuses = spec?.containers.map((container) => {
    const before = status.containerStatuses?.find(({ name }) => name === container.name);
    const common = { ...identity(container), ready: isUp, restartCount: before?.restartCount ?? 0 };
    const lastState = before?.lastState ?? {};
    if (!exit) return { ...common, lastState, ...running };
    const ended = terminated(exit.exitCode, exit.message);
    if (isOver) return { ...common, lastState, started: false, state: ended };
    const restartCount = common.restartCount + (before?.state?.waiting ? 0 : CRASHES);
    const state = { waiting: { reason: 'CrashLoopBackOff' } };
    return { ...common, restartCount, lastState: ended, started: false, state };
  });
  const initContainerStatuses = spec?.initContainers?.map((container) => ({
    ...identity(container),
    ready: true,
    restartCount: 0,
    lastState: {},
    ...(container.restartPolicy === 'Always' && !isOver ? running : completed),
  }));

  const conditions = status.conditions ?? [];
  const holds = (type: string) => conditions.some((other) => other.type === type && other.status === 'True');
  const condition = (type: string, isTrue: boolean) => {
    const value = isTrue ? 'True' : 'False';
    const same = conditions.find((other) => other.type === type && other.status === value);
    return same ?? { type, status: value, lastProbeTime: null, lastTransitionTime: now };
  };
  const gatesAreOpen = (spec?.readinessGates ?? []).every(({ conditionType }) => holds(conditionType));
  const ours = [
    condition('PodScheduled', true),
    condition('Initialized', true),
    condition('ContainersReady', isUp),
    condition('Ready', isUp && gatesAreOpen),
  ];
  const others = conditions.filter(({ type }) => !ours.some((own) => own.type === type));

  return {
    ...status,
    phase: isOver ? (exit.exitCode ? 'Failed' : 'Succeeded') : 'Running',
    conditions: [...ours, ...others],
    hostIP: '127.0.0.1',
    podIP,
    startTime: startedAt,
    containerStatuses,
    initContainerStatuses,
  } as Status;
}

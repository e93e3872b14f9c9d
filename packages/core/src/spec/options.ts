import type {
  ControllerOptions,
  DeletionOptions,
  OnceOptions,
  OwnedOptions,
  ReadOptions,
  WorkflowOptions,
  WriteOptions,
} from '../api/options.js';
import { isSubdomain } from '../resource/names.js';
import type { KubernetesObject } from '../resource/object.js';
import { isObject } from '../support/json.js';
import { option, Section } from '../config/fields.js';
import { isClass } from '../inject/injection.js';
import { isFinalizerName } from '../config/names.js';

import { WEBHOOK_OPTIONS } from './webhook-options.js';
import {
  attempts,
  code,
  codeOrWord,
  duration,
  fieldSelector,
  flag,
  labels,
  listOf,
  namespace,
  namespaces,
  number,
  oneOf,
  positiveDuration,
  refuse,
  selector,
  text,
  type ValueType,
} from '../config/values.js';

// Every built-in option, with its type and default.

export const OPERATOR_OPTIONS = {
  log: new Section({
    level: option(oneOf('error', 'warn', 'info', 'debug', 'silent'), 'The least severe level that is logged.', 'info'),
    format: option(oneOf('json', 'text', 'auto'), '`auto` is text on a terminal and JSON elsewhere.', 'auto'),
  }),
  http: new Section({
    enabled: option(flag, 'Serves /healthz, /readyz and /metrics.', true),
    port: option(number('integer', 0, 65_535), '0 takes a free port.', 8080),
    host: option(text(), 'Unless given: every address in a cluster, and loopback outside one.'),
  }),
  leaderElection: new Section({
    enabled: option(flag, 'Lets one replica work while the others stand by.', false),
    namespace: option(namespace, "The Lease's namespace. Unless given: the Pod's or the kube context's."),
    name: option(
      text(isSubdomain, `a Lease's name. Use lower-case letters, digits, "-" and ".".`),
      "The Lease's name. Unless given: the operator's.",
    ),
    leaseDuration: option(positiveDuration, 'How long the others wait for a silent leader.', '15s'),
    renewDeadline: option(positiveDuration, 'How long the leader tries to renew before it stops.', '10s'),
    retryPeriod: option(positiveDuration, 'The time between attempts to take or renew the Lease.', '2s'),
  }),
  sharding: new Section({
    enabled: option(
      flag,
      'Lets the replicas divide the primaries. It implies leader election, and uses its Lease.',
      false,
    ),
  }),
  webhooks: new Section(WEBHOOK_OPTIONS),
  shutdownTimeout: option(duration, 'How long running reconciliations get to finish.', '30s'),
  client: new Section({
    kubeconfig: option(text(), 'The path of a kubeconfig file, in place of KUBECONFIG.'),
    context: option(text(), 'The kube context, in place of the current one.'),
    requestTimeout: option(positiveDuration, 'The deadline of one request. Watches have their own.', '30s'),
    requestsPerSecond: option(number('number', 0), 'A limit on the request rate. 0 is none.', 0),
  }),
};

const finalizer = text(
  isFinalizerName,
  `a name for your own finalizer. Write a domain, "/" and at most 63 characters: example.com/cleanup.`,
);

const finalizers = listOf(finalizer, "a list of finalizers' names.");

export const CONTROLLER_OPTIONS = {
  enabled: option(flag, 'False switches the controller off.', true),
  finalizer: option(finalizer, 'Used only where one is needed. If it changes, list the old one in `formerFinalizers`.'),
  formerFinalizers: option(finalizers, 'Earlier names of the finalizer, which are cleaned up after and removed.', []),
  generationAware: option(flag, 'False reconciles on any change to the primary.', true),
  namespaces: option(namespaces, 'A list of namespaces, or `all`.', 'all'),
  namespaceSelector: option(selector, 'Watches the namespaces whose labels match, in place of `namespaces`.'),
  labelSelector: option(selector, 'Selects the primaries.', ''),
  fieldSelector: option(fieldSelector, 'Selects the primaries by their fields.', ''),
  filter: option(code<ControllerOptions['filter']>(), 'Drops events of the primary.'),
  pausedWhen: option(code<ControllerOptions['pausedWhen']>(), 'Says whether a primary is paused.'),
  conditions: option(flag, 'False leaves `Reconciled`, `Ready` and `Stalled` to you.', true),
  commonLabels: option(labels, 'Labels for every object that the dependents write.'),
  retry: new Section({
    initialInterval: option(positiveDuration, 'The wait after the first failure.', '250ms'),
    maxInterval: option(positiveDuration, 'The longest wait.', '5m'),
    multiplier: option(number('number', 1), 'By how much the wait grows.', 2),
    maxAttempts: option(attempts, 'Counts the first attempt, so 1 means no retries.', 'unlimited'),
  }),
  rateLimit: new Section({
    limit: option(number('integer', 0), 'The most reconciliations of one primary per period. 0 is no limit.'),
    period: option(positiveDuration, 'The period of that limit.'),
  }),
  resync: option(duration, 'The longest time between two reconciliations of a primary. 0 is never.', '10h'),
  concurrency: option(number('integer', 1), 'How many primaries are reconciled at once.', 16),
  timeout: option(duration, 'Aborts and reports a reconciliation that takes longer. 0 is never.', '10m'),
  parallel: option(flag, 'Runs dependents at once, except where `dependsOn` orders them.', false),
  sharded: option(flag, 'False keeps all primaries of its kind on the leader, under sharding.', true),
  orderedCleanup: option(flag, 'Deletes dependents last first, behind a finalizer.', false),
};

/** The options that are code, which only decorators and the overrider can set. */
type DependentCode = Pick<WorkflowOptions<KubernetesObject, unknown>, 'readyWhen' | 'existsWhen'> &
  DeletionOptions<KubernetesObject, unknown> &
  OnceOptions<KubernetesObject> &
  Pick<WriteOptions<KubernetesObject, KubernetesObject>, 'matcher' | 'keep'> &
  Pick<OwnedOptions<KubernetesObject>, 'toPrimaries'> &
  Pick<ReadOptions<KubernetesObject, KubernetesObject>, 'toSecondaries' | 'filter' | 'cache'>;

const references = listOf<unknown>(
  { schema: { type: 'string' }, parse: (item) => item },
  'a list of earlier dependents.',
);

const earlierDependents: ValueType<readonly unknown[]> = {
  parse: (value) => (Array.isArray(value) ? value : refuse(value, 'a list of earlier dependents.')),
};

const recreation: ValueType<boolean | { readonly keepChildren: boolean }> = {
  ...flag,
  parse(value) {
    if (!isObject(value)) return flag.parse(value);
    if (Object.keys(value).join() !== 'keepChildren')
      throw new Error('it must be true, false or { keepChildren: true }.');
    return Object.freeze({ keepChildren: flag.parse(value['keepChildren']) });
  },
};

const onceFor = code<DependentCode['once']>('true, or a function of the primary.');
const once: typeof onceFor = {
  ...onceFor,
  parse: (value) => (typeof value === 'boolean' ? value : onceFor.parse(value)),
};

const keepRules: ValueType<DependentCode['keep']> = {
  parse(value) {
    if (Array.isArray(value) && value.every((rule) => isObject(rule) && typeof rule['select'] === 'function')) {
      const rules = value as NonNullable<DependentCode['keep']>;
      const parts = rules.flatMap((rule) =>
        rule.kind === 'items' && rule.nested ? [rule.nested.key, rule.nested.items, rule.isTheirs] : [],
      );
      if (parts.every((part) => typeof part === 'function')) return Object.freeze([...rules]);
      throw new Error('keep.items needs three functions for nested lists: { key, items, isTheirs }.');
    }
    throw new Error('it must be a list of rules made by keep.items(…) or keep.field(…).');
  },
  show: (rules) => rules?.map(({ kind }) => `[code: keep.${kind}]`),
};

const matcherOrWord = codeOrWord<DependentCode['matcher']>('dry-run', 'default');
const matcher: typeof matcherOrWord = {
  ...matcherOrWord,
  parse(value) {
    if (isClass(value) || typeof value === 'string') return matcherOrWord.parse(value);
    throw new Error(`it must be a class with a matches method, or 'dry-run'.`);
  },
};

// Groups of a dependent's options. Each role's descriptor picks its own from them.
export const WORKFLOW = {
  dependsOn: option(references, 'Earlier dependents that must have succeeded, and be ready, first.', []),
  readyWhen: option(code<DependentCode['readyWhen']>(), 'Says when it is ready.'),
  existsWhen: option(code<DependentCode['existsWhen']>(), 'Says whether it should exist.'),
};
export const SOURCE = {
  optional: option(flag, 'Skips the dependent while its CRD is absent.', false),
  namespaces: option(namespaces, "Where its objects are. Unless given: the controller's namespaces."),
  labelSelector: option(selector, 'Narrows the watch on its objects.', ''),
};
export const WRITE = {
  matcher: option(matcher, '`dry-run` asks the server whether a write is needed.', 'default'),
  keep: option(keepRules, 'What third parties may change.'),
  adopt: option(flag, 'Takes over an existing object that has no other controller.', false),
  createOnly: option(flag, 'Creates the object when it is absent, and never updates it.', false),
  recreate: option(flag, 'Deletes and creates the object when a change is refused as immutable.', false),
};
export const WORKLOAD = {
  restartOn: option(earlierDependents, 'Earlier dependents whose change of content replaces its Pods.'),
  recreate: option(recreation, WRITE.recreate.description ?? '', false),
};
export const ONCE = {
  once: option(once, 'Creates the object until it has finished once, and then never again.'),
};
export const DELETION = {
  deletedWhen: option(code<DependentCode['deletedWhen']>(), 'Says when it counts as deleted.'),
  keepOnDeletion: option(flag, 'Never deletes the object, not even with its primary.', false),
};
export const READ = {
  toPrimaries: option(code<DependentCode['toPrimaries']>('a mapper class or a function.'), 'Maps to primaries.'),
  toSecondaries: option(code<DependentCode['toSecondaries']>('a mapper class or a function.'), 'Maps to objects.'),
  fieldSelector: option(fieldSelector, 'Narrows the watch by the fields of its objects.', ''),
  filter: option(code<DependentCode['filter']>(), 'Drops events of its objects.'),
  cache: option(codeOrWord<DependentCode['cache']>('metadata', 'full'), '`metadata` caches nothing else.', 'full'),
};
export const REQUIRED = {
  required: option(flag, 'Waits for the objects that it refers to, and names the missing ones.', false),
};
export const POLL = {
  poll: option(duration, 'How often the outside system is checked for changes. 0 is never.', '0'),
  pollConcurrency: option(number('integer', 1), 'The most polls in flight at once.', 8),
};

export const DEPENDENT_OPTIONS = {
  ...WORKFLOW,
  ...SOURCE,
  ...WRITE,
  ...WORKLOAD,
  ...ONCE,
  ...DELETION,
  ...READ,
  ...REQUIRED,
  ...POLL,
};

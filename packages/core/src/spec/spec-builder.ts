import { qualifiedName } from '../resource/resource-type.js';
import { type ControllerOutline, type DependentOutline, findDependent, isResourceType } from './declarations.js';
import type { Layers, Path } from '../config/layers.js';
import type { Layout } from './layout.js';
import { defaultFinalizer, nameOf } from '../config/names.js';
import { CONTROLLER_OPTIONS, DEPENDENT_OPTIONS, OPERATOR_OPTIONS } from './options.js';
import { classesOf, classesOfController, type ServiceGraph } from '../inject/service-graph.js';
import type { SettingsFiller } from './setting-values.js';
import type { ControllerSpec, DependentSpec, OperatorSpec } from './specs.js';
import { defaultWebhookName } from './webhook-options.js';
import { formatDuration } from '../config/values.js';

export interface SpecInputs {
  readonly name: string;
  readonly profile: string | undefined;
  readonly layout: Layout;
  readonly layers: Layers;
  readonly graph: ServiceGraph;
  readonly filler: SettingsFiller;
  readonly problems: string[];
}

// Turns the merged layers into specs, and checks what only a combination of values can get wrong.

export function buildOperator(inputs: SpecInputs, outlines: readonly ControllerOutline[]): OperatorSpec {
  const { name, profile, layout, layers, graph, filler, problems } = inputs;
  const values = layers.read(OPERATOR_OPTIONS, []);
  const lease = values.leaderElection;
  checkOrder(inputs, [['leaderElection']], lease, 'renewDeadline', 'leaseDuration');
  checkOrder(inputs, [['leaderElection']], lease, 'retryPeriod', 'renewDeadline');
  if (lease.leaseDuration % 1000 !== 0) {
    const source = layers.find(['leaderElection', 'leaseDuration'])?.source;
    problems.push(`${source}: leaderElection.leaseDuration must be whole seconds, as a Lease stores it.`);
  }

  const controllers = outlines.map((outline) => buildController(inputs, outline));
  const running = controllers.filter(({ enabled }) => enabled);
  problems.push(...finalizerProblems(running));
  const admissions = layout.admissions.map((outline) => outline.build(inputs));
  const scoped = [...running, ...admissions.filter(({ enabled }) => enabled)].flatMap(classesOfController);
  const services = graph.providersInUse([...controllers, ...admissions]);
  problems.push(...graph.problems([...scoped, ...services]));
  const settings = filler.fill(['settings'], layout.serviceSettings(), graph.serviceSettings(scoped, services));

  return Object.freeze({
    ...values,
    name,
    profile,
    leaderElection: Object.freeze({
      ...lease,
      enabled: lease.enabled || values.sharding.enabled,
      name: lease.name ?? name,
    }),
    client: Object.freeze({ ...values.client, requestsPerSecond: values.client.requestsPerSecond || undefined }),
    webhooks: Object.freeze({ ...values.webhooks, name: values.webhooks.name ?? defaultWebhookName(name) }),
    settings,
    controllers: Object.freeze(controllers),
    admissions: Object.freeze(admissions),
    secrets: Object.freeze([...filler.secrets]),
  });
}

function buildController(inputs: SpecInputs, outline: ControllerOutline): ControllerSpec {
  const { layout, layers, graph, filler, problems } = inputs;
  const path = ['controllers', outline.name];
  const places = [path, ['defaults']];
  const below = (...keys: string[]): Path[] => places.map((place) => [...place, ...keys]);
  const values = layers.read(CONTROLLER_OPTIONS, ...places);

  if (values.retry.initialInterval > values.retry.maxInterval) {
    checkOrder(inputs, below('retry'), values.retry, 'initialInterval', 'maxInterval');
  }
  const { limit, period } = values.rateLimit;
  if ((limit === undefined ? period : limit && !period) && !below('rateLimit').some((at) => layers.wasRefused(at))) {
    const source = layers.find(...below('rateLimit', 'limit'), ...below('rateLimit', 'period'))?.source;
    problems.push(`${source}: rateLimit needs both limit and period, as in { limit: 10, period: 1m }.`);
  }

  const bySelector = selectsNamespaces(inputs, places);
  const needed = values.enabled ? graph.settingsOf([outline.class]) : [];
  return Object.freeze({
    ...values,
    name: outline.name,
    class: outline.class,
    resource: outline.resource,
    permissions: outline.permissions,
    finalizer: values.finalizer ?? defaultFinalizer(inputs.name, outline.name),
    namespaces: bySelector ? 'all' : values.namespaces,
    namespaceSelector: bySelector && values.namespaceSelector?.length ? values.namespaceSelector : undefined,
    rateLimit: limit && period ? Object.freeze({ limit, period }) : undefined,
    settings: filler.fill([...path, 'settings'], layout.reconcilerSettings(outline), needed),
    dependents: Object.freeze(outline.dependents.map((inner) => buildDependent(inputs, outline, inner, values))),
  });
}

/** `namespaces` and `namespaceSelector` both choose the namespaces, so the one that was set last replaces the other. */
export function selectsNamespaces(
  { layers, problems }: Pick<SpecInputs, 'layers' | 'problems'>,
  places: readonly Path[],
): boolean {
  for (const place of places) {
    const list = layers.find([...place, 'namespaces']);
    const found = layers.find([...place, 'namespaceSelector']);
    const selector = Array.isArray(found?.value) && found.value.length > 0 ? found : undefined;
    if (list && selector?.rank === list.rank && list.value !== 'all') {
      problems.push(`${selector.source}: namespaceSelector and namespaces (${list.source}) are both set. Keep one.`);
    }
    if (list ?? found) return (selector?.rank ?? -1) >= (list?.rank ?? 0);
  }
  return false;
}

function buildDependent(
  { layout, layers, graph, filler, problems }: SpecInputs,
  controller: ControllerOutline,
  outline: DependentOutline,
  { enabled, commonLabels }: Pick<ControllerSpec, 'enabled'> & Pick<DependentSpec, 'commonLabels'>,
): DependentSpec {
  const { name, role, resource } = outline;
  const path = ['controllers', controller.name, 'dependents', name];
  const values = { ...layers.read(DEPENDENT_OPTIONS), ...layers.read(role.options.fields, path) };

  const nameOfEarlier = (option: string, subject: unknown): string | never[] => {
    const target = findDependent(controller.dependents, subject);
    const report = (problem: string): never[] => {
      problems.push(`${layers.find([...path, option])?.source}: ${option}: ${problem}`);
      return [];
    };
    if (typeof target === 'string') return report(target);
    if (target === outline) return report(`"${name}" cannot depend on itself.`);
    if (!target.class) return report(`"${target.name}" is a watch. Make it a ReadOnlyDependent.`);
    if (controller.dependents.indexOf(target) < controller.dependents.indexOf(outline)) return target.name;
    return report(`"${target.name}" is declared after "${name}". Move its @Dependent above that one.`);
  };
  const earlier = (option: 'dependsOn' | 'restartOn'): readonly string[] =>
    Object.freeze([...new Set(values[option]?.flatMap((subject) => nameOfEarlier(option, subject)))]);
  const [dependsOn, restartOn] = [earlier('dependsOn'), earlier('restartOn')];

  const needed = enabled ? graph.settingsOf(classesOf({ ...values, class: outline.class })) : [];
  return Object.freeze({
    ...values,
    name,
    role: role.name,
    commonLabels,
    class: outline.class,
    resource,
    dependsOn,
    restartOn,
    recreate: values.recreate !== false,
    keepChildren: typeof values.recreate === 'object' && values.recreate.keepChildren,
    settings: filler.fill([...path, 'settings'], layout.dependentSettings(outline), needed),
  });
}

function checkOrder<Key extends string>(
  { layers, problems }: SpecInputs,
  places: readonly Path[],
  values: Readonly<Record<NoInfer<Key>, number>>,
  shorter: Key,
  longer: Key,
): void {
  if (values[shorter] < values[longer]) return;
  const paths = [shorter, longer].flatMap((key) => places.map((place) => [...place, key]));
  if (paths.some((path) => layers.wasRefused(path))) return;
  const describe = (key: Key): string => `${places[0]?.at(-1)}.${key} (${formatDuration(values[key])})`;
  problems.push(`${layers.find(...paths)?.source}: ${describe(shorter)} must be shorter than ${describe(longer)}.`);
}

/** If two controllers of a kind had one finalizer, the first to finish its cleanup would release the resource for both. */
function finalizerProblems(controllers: readonly ControllerSpec[]): string[] {
  const owners = new Map<string, ControllerSpec>();
  return controllers.flatMap((controller) => {
    if (!isResourceType(controller.resource)) return [];
    return [controller.finalizer, ...controller.formerFinalizers].flatMap((finalizer) => {
      const key = `${qualifiedName(controller.resource)} ${finalizer}`;
      const owner = owners.get(key) ?? controller;
      owners.set(key, owner);
      if (owner === controller) return [];
      return (
        `${nameOf(owner.class)} and ${nameOf(controller.class)} reconcile one kind with one finalizer, ` +
        `"${finalizer}". Give each its own.`
      );
    });
  });
}

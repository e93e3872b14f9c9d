import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { ControllerConfiguration, Dependent, Watch } from '../../src/api/decorators.js';
import { isRegistrable } from '../../src/spec/declarations.js';
import { defaultFinalizer, isFinalizerName } from '../../src/config/names.js';
import { ConfigMap, Deployment } from '../../src/kinds.js';
import {
  DNSRecord,
  Html,
  Inputs,
  load,
  Members,
  Nginx,
  problemsOf,
  reconciler,
  WebPageReconciler,
} from './fixtures.js';

test('decorators become frozen specs, in the order of the page', async () => {
  const { spec, controller } = await load();
  expect(controller.dependents.map(({ name, role, dependsOn }) => [name, role, dependsOn])).toEqual([
    ['html', 'single', []],
    ['deployment', 'single', ['html']],
    ['inputs', 'read-only', []],
    ['dns-record', 'external', []],
    ['secrets', 'watch', []],
  ]);
  expect(controller).toMatchObject({
    name: 'webpage',
    finalizer: 'kube-tender/web.webpage',
    concurrency: 4,
    namespaces: 'all',
    labelSelector: [],
    retry: { initialInterval: 250, maxInterval: 300_000, multiplier: 2, maxAttempts: Infinity },
    resync: 36_000_000,
    rateLimit: undefined,
  });
  expect(controller.dependents[3]).toMatchObject({ poll: 60_000, pollConcurrency: 8, namespaces: undefined });
  expect(spec).toMatchObject({
    log: { level: 'info', format: 'auto' },
    http: { enabled: true, port: 8080 },
    leaderElection: { enabled: false, name: 'web', leaseDuration: 15_000, renewDeadline: 10_000, retryPeriod: 2000 },
    shutdownTimeout: 30_000,
    client: { requestTimeout: 30_000, requestsPerSecond: undefined },
  });
  const parts = [spec, spec.controllers, controller, controller.retry, controller.dependents, ...controller.dependents];
  expect(parts.filter((part) => !Object.isFrozen(part))).toEqual([]);
});

test('only decorated classes are reconcilers', () => {
  expect([WebPageReconciler, Html, ConfigMap, undefined].filter(isRegistrable)).toEqual([WebPageReconciler]);
});

const withDependents = (...decorators) => reconciler({}, ...decorators);

test.each([
  [class Bare {}, /^Bare: it needs @ControllerConfiguration/],
  [undefined, /register\(\) was given undefined/],
  [withDependents(ControllerConfiguration({ resource: Deployment })), /more than one @ControllerConfiguration/],
  [reconciler({ resource: undefined }), /^PageReconciler: the resource .* is undefined.*import each other/],
  [reconciler({ name: 'a/b' }), /"a\/b" cannot name a controller/],
  [reconciler({ concurency: 2 }), /on PageReconciler: "concurency" is not an option. Did you mean "concurrency"/],
  [reconciler({ labelSelector: 'a b' }), /labelSelector: The label selector "a b" is not valid/],
  [reconciler({ namespaces: ['Team'] }), /"Team" is not a namespace's name/],
  [reconciler({ finalizer: 'clean up' }), /example.com\/cleanup/],
  [reconciler({ formerFinalizers: ['orphan'] }), /your own finalizer/],
  [reconciler({ filter: true }), /filter: true is not a function/],
  [reconciler({ permissions: [{ resource: 'pods' }] }), /permissions must be a list/],
  [reconciler({ rateLimit: { limit: 3 } }), /needs both limit and period/],
  [reconciler({ retry: { initialInterval: '6m' } }), /retry.initialInterval \(6m\) .* retry.maxInterval \(5m\)/],
  [withDependents(Dependent(undefined)), /@Dependent at position 1 was given undefined.*import each other/],
  [withDependents(Dependent(class Plain {})), /Plain, which must extend one of KubernetesDependent/],
  [withDependents(Dependent(ConfigMap)), /or use @Watch/],
  [withDependents(Watch(Html)), /use @Dependent/],
  [withDependents(Dependent(Html, { name: 'a*' })), /"a\*" cannot name the dependent Html/],
  [withDependents(Dependent(Html, { poll: '1m' })), /"poll" is not an option of a KubernetesDependent/],
  [withDependents(Dependent(Inputs, { adopt: true })), /"adopt" is not an option of a ReadOnlyDependent/],
  [withDependents(Dependent(DNSRecord, { optional: true })), /"optional" is not an option of an ExternalDependent/],
  [withDependents(Dependent(Html, { matcher: () => true })), /must be a class with a matches method/],
  [withDependents(Dependent(Html, { keep: [() => 1] })), /rules made by keep/],
  [withDependents(Dependent(Html, { dependsOn: ['htm'] })), /Did you mean "html"/],
  [withDependents(Dependent(Html, { dependsOn: [Html] })), /cannot depend on itself/],
  [withDependents(Dependent(Html, { dependsOn: [Nginx] }), Dependent(Nginx)), /"nginx" is declared after "html"/],
  [
    withDependents(Dependent(Html), Dependent(Html, { name: 'b' }), Dependent(Nginx, { dependsOn: [Html] })),
    /Html is declared more than once. Use a name: html, b/,
  ],
  [
    withDependents(Dependent(Html, { name: 'config' }), Dependent(Nginx, { name: 'config' })),
    /^PageReconciler: two dependents are named "config" \(Html and Nginx\).*@Dependent\(Nginx, { name: 'nginx' }\)/,
  ],
])('mistake %# in a decorator gives one line', async (type, line) => {
  expect(await problemsOf({ reconcilers: [type] })).toEqual([expect.stringMatching(line)]);
});

test('mistakes between controllers are found, all at once', async () => {
  const reconcilers = [
    reconciler({ name: 'a', finalizer: 'example.com/x' }, Dependent(Members)),
    reconciler({ name: 'b', finalizer: 'example.com/x' }, Dependent(Members, { name: 'users' })),
    reconciler({ name: 'a' }),
  ];
  expect(await problemsOf({ reconcilers, name: 'Web Operator' })).toEqual([
    expect.stringContaining('"Web Operator" cannot name an operator'),
    expect.stringContaining('Two controllers are named "a"'),
    expect.stringContaining('Members is named "users" here and "members"'),
    expect.stringContaining('one kind with one finalizer'),
  ]);
});

test('an override changes what it names, and a dependent keeps its position', async () => {
  const readyWhen = () => true;
  const { controller } = await load({
    override: (config) =>
      config
        .set({ retry: { maxAttempts: 3 }, resync: 1500 })
        .dependent(Nginx, { readyWhen, settings: { image: 'other' } })
        .dependent('html', { adopt: true }),
  });
  expect(controller).toMatchObject({ concurrency: 4, resync: 1500, retry: { maxAttempts: 3, initialInterval: 250 } });
  expect(controller.dependents[0]).toMatchObject({ name: 'html', adopt: true });
  expect(controller.dependents[1]).toMatchObject({ name: 'deployment', readyWhen, dependsOn: ['html'] });
  expect([...controller.dependents[1].settings.values()]).toEqual([{ image: 'other' }]);
});

test('an override of an unknown dependent lists the known ones', async () => {
  expect(await problemsOf({ override: (config) => config.dependent('ingress', {}) })).toEqual([
    'the override of WebPageReconciler: "ingress" is not a dependent of this controller. ' +
      'Known: html, deployment, inputs, dns-record, secrets.',
  ]);
});

test('a class that is registered twice is one controller', async () => {
  const { spec } = await load({ reconcilers: [WebPageReconciler, WebPageReconciler] });
  expect(spec.controllers).toHaveLength(1);
});

test('default finalizers are valid and distinct for names of any length', () => {
  const name = fc.stringMatching(/^[a-z](-?[a-z0-9]){0,30}$/, { size: 'max' });
  const property = fc.property(name, name, (operator, controller) => {
    expect(isFinalizerName(defaultFinalizer(operator, `${controller}a`))).toBe(true);
    expect(defaultFinalizer(operator, `${controller}a`)).not.toBe(defaultFinalizer(operator, `${controller}b`));
  });
  fc.assert(property, { seed: 1 });
});

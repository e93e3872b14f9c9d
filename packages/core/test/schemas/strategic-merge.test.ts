import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { externalResource } from 'kube-tender';
import { PodTemplate, Service } from 'kube-tender/kinds';
import { Container, PodTemplateOverride, PodTemplateSpec, strategicMerge } from 'kube-tender/schemas';
import { sharedControlPlane } from 'kube-tender/testing';
import { randomUUID } from 'node:crypto';

const pick = fc.constantFrom;
const some = (fields, requiredKeys = []) => fc.record(fields, { requiredKeys, noNullPrototype: true });
const word = pick('x', 'y', 'z');

/** Templates, or overrides of them, from few names, so that the two often meet. */
function templates(isOverride: boolean) {
  const orNull = (value) => (isOverride ? fc.oneof({ arbitrary: value, weight: 5 }, fc.constant(null)) : value);
  const keyed = (key, keys, fields, required = [], minLength = 0) => {
    const item = some({ [key]: pick(...keys), ...fields }, [key, ...required]);
    const deletion = some({ [key]: pick(...keys), $patch: pick('delete') }, [key, '$patch']);
    return isOverride
      ? fc.array(fc.oneof({ arbitrary: item, weight: 5 }, deletion), { maxLength: 4 })
      : fc.uniqueArray(item, {
          minLength,
          maxLength: 4,
          selector: (each) => (key === 'containerPort' ? JSON.stringify(each) : each[key]),
        });
  };
  const labels = fc.dictionary(word, orNull(word), { noNullPrototype: true });
  const container = {
    image: word,
    args: orNull(fc.array(word, { maxLength: 2 })),
    env: orNull(keyed('name', ['A', 'B', 'C', 'D', 'E'], { value: orNull(word) })),
    ports: keyed('containerPort', [53, 80, 443], { protocol: pick('TCP', 'UDP') }),
    resources: some({ limits: some({ cpu: orNull(pick('1', '2')), memory: pick('1Gi', '2Gi') }) }),
  };
  const volume = isOverride
    ? fc.oneof(
        some(
          { name: word, secret: some({ secretName: word }, ['secretName']), $retainKeys: pick(['name', 'secret']) },
          ['name', 'secret', '$retainKeys'],
        ),
        some({ name: word, $patch: pick('delete') }, ['name', '$patch']),
      )
    : some({ name: word, emptyDir: pick({}) }, ['name', 'emptyDir']);
  const spec = {
    containers: keyed('name', ['a', 'b', 'c', 'd', 'e'], container, ['image'], 2),
    volumes: fc.uniqueArray(volume, { selector: ({ name }) => name }),
    nodeSelector: orNull(labels),
    tolerations: fc.array(some({ key: word, value: word }, ['key']), { maxLength: 2 }),
    securityContext: some({
      runAsUser: pick(1, 2),
      fsGroup: pick(3, 4),
      ...(isOverride && { $patch: pick('replace') }),
    }),
  };
  const metadata = some({ labels, finalizers: fc.uniqueArray(pick('a.io/a', 'a.io/b', 'a.io/c', 'a.io/d')) });
  return some({ metadata, spec: some(spec, ['containers']) }, ['spec']);
}

/** In a container that the override adds, the server takes a deletion for an addition, and a null for a zero. */
function withoutIdleDeletions(template, override) {
  const { containers } = override.spec;
  const isAdded = ({ name }) =>
    !template.spec.containers.some((each) => each.name === name) ||
    containers.some((each) => each.name === name && each.$patch);
  const withoutDeletions = (_, value) =>
    Array.isArray(value) ? value.filter((item) => !item.$patch) : (value ?? undefined);
  const cleaned = containers.map((each) => (isAdded(each) ? JSON.parse(JSON.stringify(each, withoutDeletions)) : each));
  return { ...override, spec: { ...override.spec, containers: cleaned } };
}

test("an override merges as the server's strategic merge patch does", async () => {
  const plane = await sharedControlPlane();
  const namespace = `merge-${randomUUID().slice(0, 8)}`;
  await plane.request('POST', '/api/v1/namespaces', { metadata: { name: namespace } });
  const path = `/api/v1/namespaces/${namespace}/podtemplates`;
  const headers = { 'content-type': 'application/strategic-merge-patch+json' };
  const outcome = (reply) =>
    reply.then(
      ({ template }) => template,
      ({ status }) => status,
    );
  const cases = fc.tuple(templates(false), fc.array(templates(true), { minLength: 5, maxLength: 5 }));
  const options = { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 30) };
  let accepted = 0;
  for (const [index, [template, overrides]] of fc.sample(cases, options).entries()) {
    const stored = await plane.request('POST', path, { metadata: { name: `t${index}` }, template });
    const untouched = JSON.stringify([stored, overrides]);
    const url = `${path}/t${index}?dryRun=All`;
    for (const override of overrides.map((each) => withoutIdleDeletions(template, each))) {
      const theirs = await outcome(plane.request('PATCH', url, { template: override }, headers));
      // The server adds its defaults to our result too.
      const ours = await outcome(
        plane.request('PUT', url, strategicMerge(PodTemplate, stored, { template: override })),
      );
      expect({ template, override, result: ours }).toEqual({ template, override, result: theirs });
      if (typeof theirs === 'object') accepted++;
    }
    expect(JSON.stringify([stored, overrides])).toBe(untouched);
  }
  expect(accepted).toBeGreaterThan(4 * options.numRuns);
}, 180_000);

test('a parsed override keeps its directives, and the result has none', () => {
  const base = { spec: { containers: [{ name: 'a', image: 'a', env: [{ name: 'OLD' }] }] } };
  const probe = { exec: { command: ['true'] } };
  const containers = [
    { name: 'a', env: [{ name: 'OLD', $patch: 'delete' }], livenessProbe: { ...probe, $patch: 'replace' } },
    { name: 'b', env: [{ name: 'OLD', $patch: 'delete' }] },
  ];
  expect(strategicMerge(PodTemplateSpec, base, PodTemplateOverride.parse({ spec: { containers } }))).toEqual({
    spec: {
      containers: [
        { name: 'a', image: 'a', env: [], livenessProbe: probe },
        { name: 'b', env: [] },
      ],
    },
  });
  expect(strategicMerge(PodTemplateSpec, base, undefined)).toEqual(base);
});

test("a Service's ports merge by their own key", () => {
  const merged = strategicMerge(
    Service,
    { spec: { ports: [{ port: 1 }, { port: 2 }] } },
    { spec: { ports: [{ port: 2, name: 'b' }] } },
  );
  expect(merged.spec.ports).toEqual([{ port: 1 }, { port: 2, name: 'b' }]);
});

test('a key named __proto__ stays a key', () => {
  const labels = JSON.parse('{"__proto__":"a","constructor":"b"}');
  expect(JSON.stringify(strategicMerge(PodTemplateSpec, {}, { metadata: { labels } }).metadata.labels)).toBe(
    JSON.stringify(labels),
  );
});

test.each([
  [Container, { env: [{ value: 'a' }] }, 'The override of Container.env[0] has no name, by which the list is merged.'],
  [Container, { env: [{ name: 'A', $patch: 'replace' }] }, 'takes only $patch: delete'],
  [Container, { resources: { $patch: 'delete' } }, 'takes only $patch: replace'],
  [Container, { image: 'a', $retainKeys: ['name'] }, 'sets image, which its $retainKeys lacks'],
  [Container, { '$setElementOrder/env': [] }, 'is not supported'],
  [Container.optional(), {}, 'takes a schema as kube-tender/schemas exports it'],
  [externalResource({ group: 'serving.knative.dev', version: 'v1', kind: 'Service' }), {}, 'is not a built-in kind'],
])('mistake %# is named', (type, override, message) => {
  expect(() => strategicMerge(type, { name: 'a' }, override)).toThrow(message);
});

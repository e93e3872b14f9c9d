import { expect, test } from '@jest/globals';
import { type Converters, defineResource, olderVersion } from 'kube-tender';
import { assertLosslessConversion } from 'kube-tender/testing';
import { z } from 'zod';

const names = { group: 'example.com', kind: 'Timer' } as const;
const steps = z.array(z.object({ name: z.string(), port: z.int().optional() }));
const Older = z.object({ minutes: z.int(), legacy: z.string().nullable().optional(), steps });
const Current = z.object({
  period: z.object({ seconds: z.int(), zone: z.string().optional() }),
  steps: z.array(z.object({ name: z.string(), weight: z.number().optional() })),
  labels: z.record(z.string(), z.string()).optional(),
});
const V1 = defineResource({ ...names, version: 'v1', spec: Older, status: z.object({ last: z.string() }) });
const V0 = defineResource({ ...names, version: 'v1alpha1', spec: Current.extend({ debug: z.boolean() }).partial() });

type Pair = Converters<z.input<typeof Older>, z.input<typeof Current>>;
const sound: Pair = {
  up: ({ minutes, ...rest }) => ({ ...rest, period: { seconds: minutes && minutes * 60 } }),
  down: ({ period, ...rest }) => ({ ...rest, minutes: period?.seconds && Math.floor(period.seconds / 60) }),
};
const timer = (changes: Partial<Pair> = {}) =>
  defineResource({
    ...names,
    version: 'v2',
    spec: Current,
    status: z.object({ runs: z.int() }),
    olderVersions: [olderVersion(V1, { ...sound, ...changes }), olderVersion(V0)],
  });

test.each(['', 'a', 'b'])('converters that round and drop fields are lossless among three versions (%s)', (seed) => {
  expect(() => assertLosslessConversion(timer(), { seed })).not.toThrow();
});

test('a converter that expects a whole object is shown the partial one', () => {
  const down: Pair['down'] = ({ period, steps }) => ({ steps, minutes: period!.seconds });
  expect(() => assertLosslessConversion(timer({ down }))).toThrow(/down\(\) of v1 threw.*\n.*seconds.*\n +given: \{/);
});

test('a converter with state is found', () => {
  let calls = 0;
  const down: Pair['down'] = ({ steps }) => ({ steps, minutes: calls++ });
  expect(() => assertLosslessConversion(timer({ down }))).toThrow('gives two results for one object');
});

test('a required field that is forgotten is named', () => {
  const down: Pair['down'] = ({ steps }) => ({ steps });
  expect(() => assertLosslessConversion(timer({ down }))).toThrow('example.com/v1 requires spec.minutes');
});

test('a check that would test nothing is refused', () => {
  expect(() => assertLosslessConversion(V1)).toThrow('has no olderVersions');
  expect(() => assertLosslessConversion(timer(), { objects: 0 })).toThrow('a whole number from 1');
});

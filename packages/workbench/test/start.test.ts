import { expect, test } from '@jest/globals';
import { npmStart } from './support.js';

test('--once reconciles the webpage example, shows its objects and leaves no trace', async () => {
  const run = await npmStart(['--once']);
  expect([await run.ended, run.output()]).toEqual([0, expect.stringContaining('http://hello.example.com/')]);
  for (const object of ['configmap/hello-html', 'deployment.apps/hello', 'service/hello', 'k8s.io/hello'])
    expect(run.output()).toContain(object);
  await run.expectNoTrace();
}, 300_000);

test('an unknown sample gets one line, which names the samples', async () => {
  const run = await npmStart(['web-page']);
  expect(await run.ended).toBe(1);
  expect(run.output()).toMatch(
    /^.*'web-page'.*backups, benchmark-inputs, postgres-schema, user-groups, valkey, webpage.*\n$/,
  );
  await run.expectNoTrace();
});

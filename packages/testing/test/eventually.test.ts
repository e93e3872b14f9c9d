import { expect, test } from '@jest/globals';
import { eventually } from '../src/eventually.js';

test('returns the value of the first call that does not throw', async () => {
  let calls = 0;
  expect(await eventually(() => (++calls < 3 ? Promise.reject(new Error('not yet')) : calls))).toBe(3);
});

test("throws the check's last error when the time is up", async () => {
  let last: Error | undefined;
  const error = await eventually(() => Promise.reject((last = new Error('never'))), { timeout: 50 }).catch((e) => e);
  expect(error).toBe(last);
});

test('gives up on a check that hangs', async () => {
  await expect(eventually(() => new Promise(() => {}), { timeout: 20 })).rejects.toThrow('did not finish within 20 ms');
});

test('a signal ends the wait with its reason', async () => {
  const controller = new AbortController();
  const check = () => {
    controller.abort(new Error('enough'));
    throw new Error('not yet');
  };
  await expect(eventually(check, { signal: controller.signal })).rejects.toThrow('enough');
});

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, jest, test } from '@jest/globals';
import { withOperator } from 'kube-tender/testing';
import { Logger } from '../../src/index.js';
import { messageOf } from '../../src/support/errors.js';
import { GuardedLogger } from '../../src/telemetry/guarded-logger.js';
import { RedactingLogger } from '../../src/telemetry/redacting-logger.js';
import { WinstonLogger } from '../../src/telemetry/winston-logger.js';
import { AWKWARD } from '../support/awkward-values.js';
import { conditionOf, fail, put, withWidgets } from './harness.js';
import { Widget, widgetOperator } from './widget.js';

const loggerOf = (methods: object): Logger => Object.assign(Object.create(Logger.prototype), methods);

test('whatever is thrown, a condition says so', () => {
  const reconcile = ({ metadata }: Widget) => {
    throw AWKWARD[metadata.name]!();
  };
  return withWidgets({ reconcile }, { retry: { maxAttempts: 1 } }, async (t) => {
    for (const name in AWKWARD) await put(t, name);
    for (const name in AWKWARD) {
      const widget = await t.waitFor(Widget, name, (each) => conditionOf(each, 'Ready')?.status === 'False');
      expect(conditionOf(widget, 'Ready')?.message).toBe(messageOf(AWKWARD[name]!()));
      expect(conditionOf(widget, 'Ready')?.message).not.toBe('');
    }
    expect(conditionOf(await t.get(Widget, 'circular'), 'Ready')?.message).toContain('code: 500');
  });
});

test.each([
  ['throws', { isEnabled: () => true, log: () => fail('the sink is down') }],
  ['rejects', { isEnabled: () => true, log: async () => fail('the sink is down') }],
  ['cannot say what is enabled', { isEnabled: () => fail('the sink is down'), log() {} }],
])('a logger that %s fails no run', (_, methods) => {
  const operator = widgetOperator({ reconcile: (_widget, { log }) => log.error('hello') });
  return withOperator(operator.provide(Logger, { useValue: loggerOf(methods) }), async (t) => {
    await put(t, 'a');
    expect(conditionOf(await t.reconciled(Widget, 'a'), 'Ready')?.status).toBe('True');
  });
});

test('the line on which a logger fails goes to the fallback, with the cause', () => {
  const log = jest.fn();
  const broken = loggerOf({ log: () => fail('down') });
  new GuardedLogger(broken, loggerOf({ log }), (text) => text.toUpperCase()).warn('hello', { size: 1 });
  expect(log.mock.calls).toEqual([['warn', 'hello', { size: 1, loggerError: 'DOWN' }]]);
});

test.each(['json', 'text'] as const)('any value can be logged as %s', (format) => {
  const lines: unknown[] = [];
  const { _stdout: stream } = console as unknown as { _stdout?: NodeJS.WriteStream };
  const spy = stream
    ? jest.spyOn(stream, 'write').mockImplementation((line) => lines.push(line) > 0)
    : jest.spyOn(console, 'log').mockImplementation((line) => void lines.push(line));
  try {
    const log = new RedactingLogger(WinstonLogger.toConsole({ level: 'info', format }, {}), (text) => text);
    for (const name in AWKWARD) log.info(name, { value: AWKWARD[name]!(), beside: 'kept' });
  } finally {
    spy.mockRestore();
  }
  expect(lines).toEqual(Object.keys(AWKWARD).map(() => expect.stringContaining('kept')));
  expect(lines[2]).toContain('{"id":"10"}');
});

test('a process whose standard output closes goes on', async () => {
  const module = new URL('../../../../dist/core/src/telemetry/winston-logger.js', import.meta.url).href;
  const program = `
    const { WinstonLogger } = await import(${JSON.stringify(module)});
    const log = WinstonLogger.toConsole({ level: 'info', format: 'json' }, {});
    for (let line = 0; line < 5; line++) await new Promise((next) => setTimeout(next, 1, log.info('hello')));
    console.error('done');`;
  const child = spawn(process.execPath, ['--input-type=module', '-e', program]);
  child.stdout.destroy();
  let said = '';
  child.stderr.on('data', (text) => (said += text));
  const [code] = await once(child, 'close');
  expect([code, said]).toEqual([0, 'done\n']);
});

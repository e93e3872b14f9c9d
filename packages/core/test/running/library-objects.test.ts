import { expect, test } from '@jest/globals';
import { KubeConfig } from '@kubernetes/client-node';
import { ControllerConfiguration, Operator, type OperatorOptions, type Reconciler } from 'kube-tender';
import { eventually, type OperatorTest } from 'kube-tender/testing';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Writable } from 'node:stream';
import winston from 'winston';
import { put, withWidgets } from '../controller/harness.js';
import { Widget, widgetOperator } from '../controller/widget.js';

type Options = Omit<OperatorOptions, 'name'>;

const withCluster = (scenario: (t: OperatorTest) => Promise<void>) =>
  withWidgets({}, { kit: { start: false } }, scenario);

/** KUBECONFIG names no file, so only a KubeConfig that is handed in can lead to a cluster. */
const start = (operator: Operator, t: OperatorTest) =>
  operator.start({
    env: {
      KUBECONFIG: join(t.controlPlane.directory, 'absent'),
      OPERATOR_DEFAULTS__NAMESPACES: t.namespace,
      OPERATOR_HTTP__PORT: '0',
    },
  });

async function reconcileOne(operator: Operator, t: OperatorTest, name = 'a') {
  try {
    await start(operator, t);
    await put(t, name);
    await t.ready(Widget, name);
  } finally {
    await operator.stop();
  }
}

function kubeConfigOf(t: OperatorTest): KubeConfig {
  const kubeConfig = new KubeConfig();
  kubeConfig.loadFromFile(t.proxy.kubeconfig);
  return kubeConfig;
}

const quiet = (options: Options) => widgetOperator({}, { operator: { log: { level: 'silent' }, ...options } });

function recorder() {
  const lines: string[] = [];
  const stream = new Writable({
    write(chunk, _, done) {
      lines.push(String(chunk));
      done();
    },
  });
  return { lines, transport: new winston.transports.Stream({ stream }) };
}

const logsASecret: Reconciler<Widget> = {
  reconcile(_, { log }) {
    log.debug('a detail');
    log.warn('found', { secret: { kind: 'Secret', data: { password: 'aHVudGVyMg==' } } });
  },
};

test('an operator connects with the KubeConfig that is handed in, and injects that very object', () =>
  withCluster(async (t) => {
    const kubeConfig = kubeConfigOf(t);
    const injected: KubeConfig[] = [];
    @ControllerConfiguration({ resource: Widget })
    class Injecting {
      constructor(config: KubeConfig) {
        injected.push(config);
      }
      reconcile() {}
    }
    await reconcileOne(new Operator({ name: 'widgets', log: { level: 'silent' }, kubeConfig }).register(Injecting), t);
    expect(injected[0]).toBe(kubeConfig);
  }));

test('a token file, as loadFromCluster names it, and a token replaced in the object both work', () =>
  withCluster(async (t) => {
    const kubeConfig = kubeConfigOf(t);
    const { name } = kubeConfig.getCurrentUser()!;
    const tokenFile = join(t.controlPlane.directory, `${t.namespace}.token`);
    writeFileSync(tokenFile, t.controlPlane.token);
    kubeConfig.users = [{ name, authProvider: { name: 'tokenFile', config: { tokenFile } } }];
    await reconcileOne(quiet({ kubeConfig }), t);

    kubeConfig.users = [{ name, token: 'expired-token' }];
    t.proxy.inject(
      ({ headers }) => {
        kubeConfig.users = [{ name, token: t.controlPlane.token }];
        return headers.authorization === 'Bearer expired-token';
      },
      { refuse: 401 },
    );
    await reconcileOne(quiet({ kubeConfig }), t, 'b');
  }));

test('the test kit stays on its own cluster and log, whatever is handed in', async () => {
  const { lines, transport } = recorder();
  await withWidgets({}, { operator: { kubeConfig: new KubeConfig(), winston: [transport] } }, async (t) => {
    await put(t, 'a');
    await t.ready(Widget, 'a');
  });
  expect(lines).toEqual([]);
});

test('a wrong object stops startup with its cause', () =>
  withCluster(async (t) => {
    const kubeConfig = kubeConfigOf(t);
    const mistakes: [Options, string][] = [
      [{ kubeConfig: new KubeConfig() }, 'No current-context is set in the given KubeConfig'],
      [{ kubeConfig, client: { context: 'other' } }, 'There is no context "other" in the given KubeConfig'],
      [{ kubeConfig: 'config.yaml' as never }, 'For a path, use client.kubeconfig'],
      [{ winston: [] }, 'a list of one or more transports'],
      [{ winston: console as never }, 'must be a winston logger'],
      [{ winston: winston.createLogger({ levels: { loud: 0 } }) }, 'needs the levels'],
    ];
    for (const [options, message] of mistakes) await expect(start(quiet(options), t)).rejects.toThrow(message);
  }));

test('transports get each line once, at the configured level and with no secret, after a restart too', () =>
  withCluster(async (t) => {
    const { lines, transport } = recorder();
    const operator = widgetOperator(logsASecret, { operator: { kubeConfig: kubeConfigOf(t), winston: [transport] } });
    await reconcileOne(operator, t);
    const listeners = transport.listenerCount('error');
    await reconcileOne(operator, t, 'b');
    expect(transport.listenerCount('error')).toBe(listeners);
    const parsed = lines.map((line) => JSON.parse(line));
    expect(parsed.filter(({ message }) => message === 'widgets has started')).toHaveLength(2);
    expect(parsed).toContainEqual(expect.objectContaining({ level: 'warn', message: 'found', controller: 'widget' }));
    expect(lines.join()).not.toMatch(/aHVudGVyMg|a detail/);
  }));

test.each([
  ['warn', winston.config.npm.levels],
  ['warning', winston.config.syslog.levels],
])('a logger keeps its own level, format and fields, and gets no secret (%s)', (warn, levels) =>
  withCluster(async (t) => {
    const { lines, transport } = recorder();
    const logger = winston.createLogger({
      levels,
      level: 'debug',
      defaultMeta: { app: 'shop' },
      format: winston.format.printf((line) => `${String(line.app)} ${line.level} ${JSON.stringify(line)}`),
      transports: [transport],
    });
    await reconcileOne(widgetOperator(logsASecret, { operator: { kubeConfig: kubeConfigOf(t), winston: logger } }), t);
    await eventually(() => expect(lines).toContainEqual(expect.stringMatching(`^shop ${warn} .*"found"`)));
    expect(lines).toContainEqual(expect.stringMatching(/^shop debug .*a detail/));
    expect(lines.join()).not.toContain('aHVudGVyMg');
  }),
);

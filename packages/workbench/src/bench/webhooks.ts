import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { Agent, request } from 'node:https';
import { text } from 'node:stream/consumers';
import type { ResourceType } from '../../../core/src/index.js';
import { PersistentVolumeClaim, Secret } from '../../../core/src/kinds.js';
import type { Program } from '../program.js';
import { percentile } from '../statistics.js';
import { type Figures, range, type Rig } from './rig.js';

const CALLS = 2000;
const LISTS = 15;
const SPEC = { schedule: { cron: '0 3 * * *', timeZone: 'Europe/Oslo' }, claim: 'data' };

/** What the webhooks of the backups sample add. Each object has fields that v1 cannot say. */
export async function measureWebhooks(rig: Rig, size: number): Promise<Figures> {
  const operator = rig.startSample();
  try {
    await rig.sample.untilWebhooksAnswer();
    await rig.client.create(PersistentVolumeClaim, {
      metadata: { name: SPEC.claim, namespace: 'default' },
      spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
    });
    await rig.createAll(
      'Backup',
      range(size).map((index) => [`backup-${index}`, { spec: SPEC }]),
    );
    await rig.followPrimaries();
    await rig.converged(operator);
    await operator.idle();
    return await measureCalls(rig, operator);
  } finally {
    await operator.stop();
  }
}

async function measureCalls(rig: Rig, operator: Program): Promise<Figures> {
  const current = rig.sample.kind('Backup');
  const older: ResourceType = { ...current, version: 'v1', apiVersion: `${current.group}/v1` };
  const objects = await rig.client.list(current);
  const call = await callerOf(rig);
  const update = JSON.stringify({
    apiVersion: 'admission.k8s.io/v1',
    kind: 'AdmissionReview',
    request: { uid: '1', operation: 'UPDATE', oldObject: objects[0], object: { ...objects[0], spec: SPEC } },
  });
  const conversionOf = (some: readonly object[]) =>
    JSON.stringify({
      apiVersion: 'apiextensions.k8s.io/v1',
      kind: 'ConversionReview',
      request: { uid: '1', desiredAPIVersion: older.apiVersion, objects: some },
    });
  const [one, all] = [conversionOf(objects.slice(0, 1)), conversionOf(objects)];
  const time = async (name: string, count: number, task: () => Promise<unknown>): Promise<Figures> => {
    const before = operator.cpuSeconds;
    const median = await medianTime(count, task);
    return { [`${name} ms`]: median, [`${name} CPU ms`]: ((operator.cpuSeconds - before) * 1000) / count };
  };
  return {
    ...(await time('mutate', CALLS, () => call('/mutate/backup-rules', update, '"patch"'))),
    ...(await time('validate', CALLS, () => call('/validate/backup-rules', update, '"allowed":true'))),
    ...(await time('convert one', CALLS, () => call('/convert', one, '"Success"'))),
    ...(await time('convert all', LISTS, () => call('/convert', all, '"Success"'))),
    ...(await time('list v2', LISTS, () => rig.client.list(current))),
    ...(await time('list v1', LISTS, () => rig.client.list(older))),
  };
}

/** Calls the operator as the API server does, over one TLS connection that stays open. */
async function callerOf({ sample, client }: Rig) {
  const { name, namespace, port } = sample.webhookSite;
  const secret = await client.get(Secret, { name, namespace });
  const ca = Buffer.from(secret?.data?.['ca.crt'] ?? '', 'base64');
  const agent = new Agent({ keepAlive: true, ca, servername: `${name}.${namespace}.svc` });
  const options = { agent, host: '127.0.0.1', port, method: 'POST', headers: { 'content-type': 'application/json' } };
  return async (path: string, body: string, expected: string): Promise<void> => {
    const [response] = (await once(request({ ...options, path }).end(body), 'response')) as [IncomingMessage];
    const answer = await text(response);
    if (!answer.includes(expected)) throw new Error(`${path} answered ${answer.slice(0, 500)}`);
  };
}

async function medianTime(count: number, task: () => Promise<unknown>): Promise<number> {
  const times: number[] = [];
  for (const _ of range(count)) {
    const start = performance.now();
    await task();
    times.push(performance.now() - start);
  }
  return percentile(times, 50);
}

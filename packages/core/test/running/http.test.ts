import { expect, test } from '@jest/globals';
import { get } from 'node:http';
import { put, withWidgets } from '../controller/harness.js';
import { Widget } from '../controller/widget.js';

const answer = async (url: string, init?: RequestInit) => {
  const reply = await fetch(url, init);
  return [reply.status, await reply.text()];
};

test('the probes answer, and other paths and methods are refused in words', () =>
  withWidgets({}, {}, async ({ url }) => {
    expect(await answer(`${url}/healthz`)).toEqual([200, 'ok\n']);
    expect(await answer(`${url}/readyz?verbose`)).toEqual([200, 'ok\n']);
    expect(await answer(`${url}/readyz`, { method: 'HEAD' })).toEqual([200, '']);
    expect((await fetch(`${url}/metrics`)).headers.get('content-type')).toContain('text/plain; version=0.0.4');
    expect(await answer(`${url}/metrics`, { method: 'POST' })).toEqual([405, 'only GET is served\n']);
    for (const path of ['/other', '//', '//healthz'])
      expect(await answer(url + path)).toEqual([404, expect.stringContaining('/healthz, /readyz and /metrics')]);
  }));

test('/explain gives the recent runs of a primary, to callers on loopback only', () =>
  withWidgets({}, {}, async (t) => {
    await put(t, 'a');
    await t.settled();
    const url = `${t.url}/explain?kind=${Widget.plural}&name=a&namespace=${t.namespace}`;
    expect(await (await fetch(url)).json()).toMatchObject([
      { controller: 'widget', isWatched: true, runs: [{ reasons: ['it was created'], attempt: 1 }] },
    ]);
    expect(await answer(`${t.url}/explain?kind=pods`)).toEqual([404, expect.stringContaining('widgets.core')]);
    const viaMesh = await new Promise((resolve) =>
      get(url, { headers: { host: 'operator.example.com' } }, (reply) => resolve(reply.resume().statusCode)),
    );
    expect(viaMesh).toBe(403);
  }));

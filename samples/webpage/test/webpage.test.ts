import { expect, test } from '@jest/globals';
import { ConfigMap, Deployment } from 'kube-tender/kinds';
import { withOperator } from 'kube-tender/testing';
import operator from '../src/operator.js';
import { WebPage } from '../src/web-page.js';

test('a page is ready once its Deployment is', () =>
  withOperator(operator, async (t) => {
    await t.apply(WebPage, 'home', { spec: { html: 'hello' } });
    await t.reconciled(WebPage, 'home');
    expect((await t.get(ConfigMap, 'home-html'))?.data).toEqual({ 'index.html': 'hello' });

    await t.makeReady(Deployment, 'home');
    await t.ready(WebPage, 'home');
    await t.resync();
    await t.restart();
    await t.settled();
    await t.delete(WebPage, 'home');
    await t.gone(Deployment, 'home');
    expect(t.proxy.writes).toHaveLength(5);
  }));

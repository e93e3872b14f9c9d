import { expect } from '@jest/globals';
import { ConfigMap, Deployment, Ingress } from 'kube-tender/kinds';
import type { OperatorTest } from 'kube-tender/testing';
import { WebPage } from '../src/web-page.js';

/** A page is made, edited and deleted. */
export async function life(t: OperatorTest) {
  await t.apply(WebPage, 'home', { spec: { html: 'hello', host: 'example.com' } });
  await t.reconciled(WebPage, 'home');

  await t.apply(WebPage, 'home', { spec: { html: 'goodbye' } });
  await t.reconciled(WebPage, 'home');
  expect((await t.get(ConfigMap, 'home-html'))?.data).toEqual({ 'index.html': 'goodbye' });
  await t.gone(Ingress, 'home');

  await t.delete(WebPage, 'home');
  await t.gone(Deployment, 'home');
}

/** A failure too, since only that records an Event. */
export async function lifeWithFailure(t: OperatorTest) {
  await life(t);
  await t.apply(WebPage, 'bad', { spec: { html: '', host: 'not a host' } });
  expect(await t.failed(WebPage, 'bad')).toContain('not a host');
}

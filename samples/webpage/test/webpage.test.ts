import { expect, test } from '@jest/globals';
import { ConfigMap, Deployment, Ingress, Service } from 'kube-tender/kinds';
import {
  assertQuiet,
  assertRunsUnderRbac,
  assertSurvivesCrashes,
  assertSurvivesMeddling,
  render,
  withOperator,
} from 'kube-tender/testing';
import { Nginx } from '../src/dependents.js';
import operator from '../src/operator.js';
import { WebPage } from '../src/web-page.js';
import { life, lifeWithFailure } from './life.js';

test('the Ingress comes last, and only with a host', async () => {
  const page = (host?: string) => render(operator, WebPage, 'home', { spec: { html: '', host } });
  expect((await page()).order).toEqual(['html', 'deployment', 'endpoint']);
  expect((await page('example.com')).order).toEqual(['html', 'deployment', 'endpoint', 'route']);
});

test('the image is a setting', async () => {
  const config = { controllers: { webpage: { dependents: { deployment: { image: 'nginx:next' } } } } };
  const page = await render(operator, WebPage, 'home', { spec: { html: '' } }, { config });
  expect(page.desired(Nginx)?.spec?.template.spec?.containers[0]?.image).toBe('nginx:next');
});

test('a new page costs four writes, and is ready once its Deployment is', () =>
  withOperator(operator, async (t) => {
    await t.apply(WebPage, 'home', { spec: { html: 'hello' } });
    const page = await t.reconciled(WebPage, 'home');
    await t.settled();
    expect(t.proxy.writes).toHaveLength(4);
    expect(page.status?.conditions).toContainEqual(expect.objectContaining({ type: 'Ready', status: 'False' }));
    expect((await t.get(Service, 'home'))?.spec?.ports).toMatchObject([{ port: 80 }]);
    expect((await t.get(Deployment, 'home'))?.spec).toMatchObject({
      replicas: 1,
      template: {
        spec: {
          containers: [
            { name: 'nginx', image: 'nginx:1.27', resources: { requests: { cpu: '100m', memory: '128Mi' } } },
          ],
          volumes: [{ configMap: { name: 'home-html' } }],
        },
      },
    });

    await t.makeReady(Deployment, 'home');
    await t.ready(WebPage, 'home');
  }));

test('an edit by hand is undone', () =>
  withOperator(operator, async (t) => {
    await t.apply(WebPage, 'home', { spec: { html: 'hello' } });
    await t.reconciled(WebPage, 'home');
    await t.patch(ConfigMap, 'home-html', { data: { 'index.html': 'edited' } });
    await t.waitFor(ConfigMap, 'home-html', ({ data }) => expect(data).toEqual({ 'index.html': 'hello' }));
  }));

test("others' ACME challenges stay in the Ingress, and their other paths do not", () =>
  withOperator(operator, async (t) => {
    await t.apply(WebPage, 'home', { spec: { html: '', host: 'example.com' } });
    await t.reconciled(WebPage, 'home');
    const backend = { service: { name: 'solver', port: { number: 8089 } } };
    const paths = ['/.well-known/acme-challenge/abc', '/other'].map((path) => ({ path, pathType: 'Exact', backend }));
    await t.patch(Ingress, 'home', { spec: { rules: [{ host: 'example.com', http: { paths } }] } }, 'cert-manager');
    await t.settled();
    const kept = (await t.get(Ingress, 'home'))?.spec?.rules?.[0]?.http?.paths.map(({ path }) => path);
    expect(kept).toEqual(['/.well-known/acme-challenge/abc', '/']);
  }));

test('a challenge stays with its host, also in a rule that cert-manager adds', () =>
  withOperator(operator, async (t) => {
    await t.apply(WebPage, 'home', { spec: { html: '', host: 'a.example.com' } });
    await t.reconciled(WebPage, 'home');
    const rules = async () => (await t.get(Ingress, 'home'))?.spec?.rules ?? [];
    const backend = { service: { name: 'solver', port: { number: 8089 } } };
    const paths = [{ path: '/.well-known/acme-challenge/abc', pathType: 'Exact', backend }];
    const added = { host: 'www.example.com', http: { paths } };
    await t.settled();
    t.proxy.requests = [];
    await t.patch(Ingress, 'home', { spec: { rules: [added, ...(await rules())] } }, 'cert-manager');
    await t.settled();
    expect(t.proxy.writes).toEqual([]);

    await t.apply(WebPage, 'home', { spec: { html: '', host: 'b.example.com' } });
    expect((await t.reconciled(WebPage, 'home')).status?.url).toBe('http://b.example.com/');
    expect(await rules()).toMatchObject([added, { host: 'b.example.com', http: { paths: [{ path: '/' }] } }]);
  }));

test('it is quiet', () => assertQuiet(operator, life));

test('it survives a crash at every write', () => assertSurvivesCrashes(operator, life, { concurrency: 4 }), 300_000);

test('it runs under its generated role', () => assertRunsUnderRbac(operator, lifeWithFailure), 120_000);

test('it survives meddling', () => assertSurvivesMeddling(operator, life));

import { expect, test } from '@jest/globals';
import { proxyFor } from '../../src/transport/http/proxy.js';

const PROXY = 'http://proxy.test:3128/';
const chosen = (server: string, env: NodeJS.ProcessEnv, cluster = {}) =>
  proxyFor({ server: new URL(server), cluster, origin: 'context "c"' }, env)?.href;

test.each([
  ['10.96.0.1', '', false],
  ['10.96.0.1', 'a.test, 10.96.0.0/12', true],
  ['10.112.0.1', '10.96.0.0/12', false],
  ['10.96.0.1', '10.96.0.1', true],
  ['10.96.0.1', '10.96.0.1:443', true],
  ['10.96.0.1:6443', '10.96.0.1:443', false],
  ['10.96.0.1', '10.96.0.0/99,/,::/0,.1,,', false],
  ['[fd00::1]', 'FD00::/108', true],
  ['[fd00::1]', 'fd00:0::1', true],
  ['[fd00::1]:6443', '[fd00::1]:6443', true],
  ['[fd00::2]', 'fd00::1', false],
  ['api.corp.test', 'Corp.test', true],
  ['corp.test', 'corp.test', true],
  ['mycorp.test', 'corp.test', false],
  ['api.corp.test', '.corp.test', true],
  ['api.corp.test', '*.corp.test:443', true],
  ['corp.test', '.corp.test', false],
  ['corp.test', 'a.test,*', true],
  ['localhost:6443', '', true],
  ['127.8.0.1', '', true],
  ['[::1]', '', true],
])('%s with NO_PROXY=%j is reached directly: %s', (host, NO_PROXY, isDirect) => {
  expect(chosen(`https://${host}`, { HTTPS_PROXY: PROXY, NO_PROXY })).toBe(isDirect ? undefined : PROXY);
});

test("the server's scheme picks the variable, upper case first, and the kubeconfig outranks them all", () => {
  expect(chosen('https://a.test', { HTTP_PROXY: PROXY, ALL_PROXY: PROXY })).toBeUndefined();
  expect(chosen('http://a.test', { http_proxy: 'proxy.test:3128', HTTPS_PROXY: 'other' })).toBe(PROXY);
  expect(chosen('https://a.test', { HTTPS_PROXY: PROXY, https_proxy: 'other' })).toBe(PROXY);
  expect(chosen('https://a.test', { https_proxy: PROXY, no_proxy: 'a.test' })).toBeUndefined();
  expect(chosen('https://localhost', { HTTPS_PROXY: 'other', NO_PROXY: '*' }, { 'proxy-url': PROXY })).toBe(PROXY);
});

test('a bad proxy is named and not quoted, and matters only if it would be used', () => {
  const env = { HTTPS_PROXY: 'ftp://me:hunter2@proxy.test' };
  expect(() => chosen('https://a.test', env)).toThrow(/^HTTPS_PROXY is not an http, https or socks5 URL(?!.*hunter2)/);
  expect(() => chosen('https://a.test', {}, { 'proxy-url': 'http://' })).toThrow(/^The proxy-url of the context "c"/);
  expect(chosen('https://localhost', env)).toBeUndefined();
});

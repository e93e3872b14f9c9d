import { expect, test } from '@jest/globals';
import { sharedControlPlane } from '../../../testing/src/control-plane/index.js';
import * as kinds from '../../src/kinds.js';

/** Other versions or groups of kinds that are described once. */
const DUPLICATES = ['autoscaling/v1 HorizontalPodAutoscaler', 'events.k8s.io/v1 Event'];
/** The release of client-node's models. */
const MINOR = 34;

test("the built-in kinds are those of the server's discovery", async () => {
  const plane = await sharedControlPlane();
  const { items } = await plane.request('GET', '/apis/apiregistration.k8s.io/v1/apiservices');
  const served = new Map();
  for (const { metadata, spec } of items) {
    if (metadata.labels?.['kube-aggregator.kubernetes.io/automanaged'] === 'onstart') await discover(spec);
  }
  await discover({ group: 'apiregistration.k8s.io', version: 'v1' });

  async function discover({ group = '', version }) {
    if (!/^v\d+$/.test(version)) return;
    const apiVersion = group ? `${group}/${version}` : version;
    const { resources } = await plane.request('GET', `${group ? '/apis' : '/api'}/${apiVersion}`);
    for (const { name: plural, kind, namespaced, verbs } of resources) {
      if (plural.includes('/') || !verbs.includes('watch') || DUPLICATES.includes(`${apiVersion} ${kind}`)) continue;
      const hasStatus = resources.some(({ name }) => name === `${plural}/status`);
      const scope = namespaced ? 'Namespaced' : 'Cluster';
      served.set(kind, { group, version, apiVersion, kind, plural, scope, hasStatus });
    }
  }

  // An older server lacks some of our kinds, and a newer one has more.
  const minor = parseInt((await plane.request('GET', '/version')).minor);
  const ours = Object.entries(kinds).filter(([kind]) => minor >= MINOR || served.has(kind));
  const theirs = [...served].filter(([kind]) => minor <= MINOR || kind in kinds);
  expect(Object.fromEntries(ours)).toEqual(Object.fromEntries(theirs));
  expect(ours.length).toBeGreaterThan(40);
}, 180_000);

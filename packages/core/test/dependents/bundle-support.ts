import { Dependent } from 'kube-tender';
import { manifest } from 'kube-tender/bundles';
import { ConfigMap, Deployment, Secret, Service } from 'kube-tender/kinds';
import { bundle, deployment } from './support.js';

export const configMap = (name, metadata = {}) => manifest(ConfigMap, { metadata: { name, ...metadata } });
export const secret = (name, value = 'hush-hush') => manifest(Secret, { metadata: { name }, stringData: { value } });
export const service = (name, port = 80) => manifest(Service, { metadata: { name }, spec: { ports: [{ port }] } });
export const workload = (name, spec = {}) => manifest(Deployment, { metadata: { name }, ...deployment({}, spec) });

export const USUAL_KINDS = [Deployment, Service, ConfigMap, Secret];

/** A bundle that is whatever the Widget's `spec.objects` says. */
export const listed = (kinds = USUAL_KINDS, options = {}) =>
  Dependent(
    bundle(kinds, ({ spec }) => spec.objects),
    { name: 'app', ...options },
  );

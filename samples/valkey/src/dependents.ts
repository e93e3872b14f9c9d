import { randomBytes } from 'node:crypto';
import { type Desired, KubernetesDependent } from 'kube-tender';
import { ConfigMap, Secret, Service, StatefulSet } from 'kube-tender/kinds';
import { type Container, PodTemplateSpec, strategicMerge } from 'kube-tender/schemas';
import type { Valkey } from './valkey.js';

export const LABEL = 'samples.example.com/valkey';
const PORT = 6379;

export class Login extends KubernetesDependent<Valkey, Secret> {
  readonly resource = Secret;

  desired(): Desired<Secret> {
    // Only the first password is stored: see the keep rule on the reconciler.
    return { stringData: { password: randomBytes(24).toString('hex') } };
  }
}

/** Between double quotes Valkey reads \xHH as one byte, so no text can end its value or its line. */
const quoted = (text: string) =>
  `"${text.replace(/[^ !#-[\]-~]/gu, (each) => Buffer.from(each).toString('hex').replace(/../g, '\\x$&'))}"`;

export class Config extends KubernetesDependent<Valkey, ConfigMap> {
  readonly resource = ConfigMap;

  desired({ spec }: Valkey): Desired<ConfigMap> {
    const lines = Object.entries(spec.config).map(([name, value]) => `${quoted(name)} ${quoted(value)}\n`);
    return { data: { 'valkey.conf': lines.sort().join('') } };
  }
}

export class Peers extends KubernetesDependent<Valkey, Service> {
  readonly resource = Service;

  desired({ metadata }: Valkey): Desired<Service> {
    return {
      spec: { clusterIP: 'None', selector: { [LABEL]: metadata.name }, ports: [{ name: 'valkey', port: PORT }] },
    };
  }
}

export class Server extends KubernetesDependent<Valkey, StatefulSet> {
  readonly resource = StatefulSet;

  desired({ metadata: { name }, spec }: Valkey): Desired<StatefulSet> {
    const { replicas, storage, resources, affinity, tolerations } = spec;
    const labels = { [LABEL]: name };
    const valkey: Container = {
      name: 'valkey',
      image: 'valkey/valkey:9',
      // Arguments win over the file. Kubernetes fills in the variable, which valkey-cli reads too.
      command: ['valkey-server', '/etc/valkey/valkey.conf'],
      args: ['--requirepass', '$(REDISCLI_AUTH)', '--dir', '/data', '--port', `${PORT}`],
      env: [{ name: 'REDISCLI_AUTH', valueFrom: { secretKeyRef: { name, key: 'password' } } }],
      ports: [{ name: 'valkey', containerPort: PORT }],
      readinessProbe: { exec: { command: ['valkey-cli', '-e', 'ping'] } },
      volumeMounts: [
        { name: 'data', mountPath: '/data' },
        { name: 'config', mountPath: '/etc/valkey' },
      ],
      resources,
    };
    const securityContext = { runAsNonRoot: true, runAsUser: 999, fsGroup: 999 };
    const volumes = [{ name: 'config', configMap: { name } }];
    const ours = { spec: { containers: [valkey], volumes, securityContext, affinity, tolerations } };
    const overridden = strategicMerge(PodTemplateSpec, ours, spec.podTemplate);
    return {
      spec: {
        replicas,
        serviceName: name,
        // The servers are independent, so none need wait for another to start.
        podManagementPolicy: 'Parallel',
        selector: { matchLabels: labels },
        // Our label is merged last, since the selector needs it.
        template: strategicMerge(PodTemplateSpec, overridden, { metadata: { labels } }),
        volumeClaimTemplates: [
          {
            metadata: { name: 'data' },
            spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage } } },
          },
        ],
      },
    };
  }
}

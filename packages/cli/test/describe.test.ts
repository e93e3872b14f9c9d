import { expect, test } from '@jest/globals';
import { ControllerConfiguration, Dependent, KubernetesDependent, Operator, ReadOnlyDependent } from 'kube-tender';
import { ConfigMap, Job, Secret, StatefulSet } from 'kube-tender/kinds';
import { descriptionOf } from '../src/describe/description.js';
import { descriptionText, mermaidGraph } from '../src/describe/views.js';
import { inspect } from '../src/inspect.js';
import { folderWith } from './support.js';

class Login extends ReadOnlyDependent<ConfigMap, Secret> {
  readonly resource = Secret;
  override references() {
    return 'login';
  }
}

class Server extends KubernetesDependent<ConfigMap, StatefulSet> {
  readonly resource = StatefulSet;
  desired() {
    return {};
  }
}

class Migration extends KubernetesDependent<ConfigMap, Job> {
  readonly resource = Job;
  desired() {
    return {};
  }
}

@ControllerConfiguration({ resource: ConfigMap })
@Dependent(Login, { required: true })
@Dependent(Server, { restartOn: [Login] })
@Dependent(Migration, { once: ({ data }) => data?.['version'] ?? '' })
class DatabaseReconciler {}

test('each view shows restartOn and once', async () => {
  const { definition } = new Operator({ name: 'databases' }).register(DatabaseReconciler);
  const description = descriptionOf(await inspect(definition, {}, folderWith()));
  expect(description.controllers[0]?.dependents).toMatchObject([
    { required: true },
    { restartOn: ['login'] },
    { once: true },
  ]);
  expect(descriptionText(description)).toMatch(/OPTIONS\n.* required\n.* restartOn \(login\)\n.* once\n/);
  expect(mermaidGraph(description)).toContain('c0d0 -.->|restartOn| c0d1');
  expect(mermaidGraph(description)).toContain('3. migration (once)');
});

// An operator of the webpage sample's kind whose every run waits a second for an outside system, and writes only status.
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { ControllerConfiguration, Operator, type ResourceType } from '../../../../core/src/index.js';

const { WebPage } = (await import(pathToFileURL(join(process.cwd(), 'dist/web-page.js')).href)) as {
  WebPage: ResourceType;
};

@ControllerConfiguration({ resource: WebPage })
class SlowReconciler {
  async reconcile(): Promise<void> {
    await sleep(1000);
  }
}

await new Operator({ name: 'slow-call' }).register(SlowReconciler).run();

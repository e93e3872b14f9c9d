// An operator as a process's one job. Each run waits for a line on standard input.
import { once } from 'node:events';
import { widgetOperator } from '../../controller/widget.js';

await widgetOperator({
  async reconcile({ metadata }, { log }) {
    log.info(`running ${metadata.name}`);
    await once(process.stdin, 'data');
  },
}).run();

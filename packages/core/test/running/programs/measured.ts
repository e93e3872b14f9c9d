// An operator with hour-long timers, which answers each line on standard input with the heap that it holds.
import { setFlagsFromString } from 'node:v8';
import { Dependent, UpdateControl } from '../../../src/index.js';
import { Sheet, widgetOperator } from '../../controller/widget.js';

// Compiled code is on the heap too, and grows for thousands of runs.
setFlagsFromString('--max-optimized-bytecode-size=0');
setFlagsFromString('--no-sparkplug');

process.stdin.on('data', () => {
  globalThis.gc!();
  const timers = process.getActiveResourcesInfo().filter((kind) => kind === 'Timeout').length;
  console.log(JSON.stringify({ message: 'heap', bytes: process.memoryUsage().heapUsed, timers }));
});
await widgetOperator(
  { reconcile: () => UpdateControl.noUpdate().rescheduleAfter('1h'), cleanup() {} },
  { dependents: [Dependent(Sheet)], rateLimit: { limit: 100, period: '1h' } },
).run();

// Stops an operator that has a timer set and a run that never returns, and then leaves the exit to Node.js.
import { Dependent, UpdateControl } from '../../../src/index.js';
import { Sheet, widgetOperator } from '../../controller/widget.js';

let onHung = () => {};
const hung = new Promise<void>((resolve) => (onHung = resolve));
const operator = widgetOperator(
  {
    reconcile({ metadata }) {
      if (metadata.name !== 'hung') return UpdateControl.noUpdate().rescheduleAfter('1h');
      onHung();
      return new Promise<void>(() => {});
    },
  },
  { dependents: [Dependent(Sheet)] },
);
await operator.start();
await hung;
await operator.stop();
console.log(JSON.stringify({ message: 'stopped', signalHandlers: process.listenerCount('SIGTERM') }));

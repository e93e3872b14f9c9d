import { StartupError } from '../support/errors.js';

/** What the user's own handles get to close in, once the operator has stopped. */
const EXIT_GRACE = 5000;

/** Runs an operator as the process's one job: until SIGTERM or SIGINT, with a mistake printed and exit code 1. */
export async function runAsMain(operator: { start(): Promise<void>; stop(): Promise<void> }): Promise<void> {
  let signalled = false;
  let onSignal = (): void => {};
  const stopped = new Promise<void>((resolve) => {
    onSignal = () => {
      // A second signal means that the user will not wait for the drain.
      if (signalled) process.exit(1);
      signalled = true;
      resolve(operator.stop());
    };
  });
  process.on('SIGTERM', onSignal).on('SIGINT', onSignal);
  // With no HTTP server and no namespace to watch, nothing else may hold the event loop.
  const keepAlive = setInterval(() => {}, 2 ** 30);
  try {
    await operator.start();
    await stopped;
  } catch (error) {
    if (!(error instanceof StartupError)) throw error;
    process.stderr.write(`${error.message}\n`);
    process.exitCode = 1;
  } finally {
    clearInterval(keepAlive);
    process.off('SIGTERM', onSignal).off('SIGINT', onSignal);
  }
  setTimeout(() => process.exit(), EXIT_GRACE).unref();
}

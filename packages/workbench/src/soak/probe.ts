// Loaded into each soaked operator. On SIGUSR2 it prints what it holds on to.
import { readdirSync, readlinkSync } from 'node:fs';

function isSocket(descriptor: string): boolean {
  try {
    return readlinkSync(`/proc/self/fd/${descriptor}`).startsWith('socket:');
  } catch {
    // The listing's own descriptor has been closed.
    return false;
  }
}

process.on('SIGUSR2', () => {
  globalThis.gc?.();
  const sockets = readdirSync('/proc/self/fd').filter(isSocket).length;
  console.log(`probe ${process.memoryUsage().heapUsed / 2 ** 20} ${sockets}`);
});

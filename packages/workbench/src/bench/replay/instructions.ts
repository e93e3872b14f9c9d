import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { writeKubeconfig } from '../../../../testing/src/control-plane/access.js';
import { createCertificates } from '../../../../testing/src/control-plane/certificates.js';
import { eventually } from '../../../../testing/src/eventually.js';
import { Sample } from '../../sample.js';
import type { Figures } from '../rig.js';
import type { Recording } from './recording.js';
import { ReplayServer } from './replay-server.js';

const VALGRIND = ['valgrind', '--tool=cachegrind', '--cache-sim=no', '--cachegrind-out-file=/dev/null'];
/** V8 otherwise decides what to compile and when to collect by the clock, and by how its threads are scheduled. */
const REPEATABLE = ['--predictable', '--predictable-gc-schedule'];
const PATIENCE = 3_600_000;

/** Counts the instructions, in millions, with which the webpage sample gets through a recording, and then restarts. */
export async function countInstructions(recording: Recording, main?: string): Promise<Figures> {
  const sample = await Sample.load('webpage');
  const directory = mkdtempSync(join(tmpdir(), 'tender-replay-'));
  await createCertificates(directory);
  const replay = new ReplayServer(recording, directory);
  const kubeconfig = writeKubeconfig({ server: await replay.listen(), token: 'replay', directory });
  const writes = recording.reduce((sum, { after }) => sum + after.length, 0);

  const count = async (): Promise<number> => {
    const operator = sample.start(kubeconfig, {}, { launcher: VALGRIND, nodeFlags: REPEATABLE, main });
    const ended = new AbortController();
    void operator.ended.then(() => ended.abort(new Error(`The operator has ended:\n${operator.output}`)));
    const isDone = () => replay.writes >= writes && /has started|created/.test(operator.output);
    await eventually(() => isDone() || Promise.reject(new Error(operator.output)), {
      timeout: PATIENCE,
      signal: ended.signal,
    });
    await operator.idle();
    await operator.stop();
    if (replay.writes !== writes) throw new Error(`It wrote ${replay.writes} times, and the recording ${writes}.`);
    return Number(/I\s+refs:\s+([\d,]+)/.exec(operator.output)?.[1]?.replaceAll(',', '')) / 1e6;
  };
  try {
    return { 'converge, million instructions': await count(), 'restart, million instructions': await count() };
  } finally {
    replay.close();
    rmSync(directory, { recursive: true });
  }
}

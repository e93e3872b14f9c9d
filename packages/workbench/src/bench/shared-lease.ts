import { setTimeout as sleep } from 'node:timers/promises';
import { loadMembership } from '../../../core/src/internal.js';
import { RecordingLogger } from '../../../testing/src/kit/recording-logger.js';
import { type Figures, range, type Rig } from './rig.js';

const DEFAULT_TIMINGS = { leaseDuration: 15_000, renewDeadline: 10_000, retryPeriod: 2000 };
const SECONDS = 30;

/** What so many replicas ask of their one Lease. They have no primaries, and run in this process. */
export async function measureLease(rig: Rig, count: number): Promise<Figures> {
  const { Membership } = await loadMembership();
  const log = new RecordingLogger();
  const lease = { ...DEFAULT_TIMINGS, transport: await rig.client.transport(), namespace: 'default', name: 'bench' };
  const members = range(count).map((index) => {
    const identity = `bench-5f7d8c9b64-${index}_00000000-0000-0000-0000-000000000000`;
    const onChange = (): void => member.protocol.release(member.protocol.surplus);
    const member = new Membership({ ...lease, identity, undivided: [], log }, { onChange, onTriggers: () => {} });
    member.start();
    return member;
  });
  await sleep(SECONDS * 500);
  const since = await rig.countPlurals(['leases']);
  await sleep(SECONDS * 1000);
  const { requests, writes } = await since();
  const held = members.reduce((sum, { protocol }) => sum + protocol.held.size, 0);
  for (const member of members) member.abandon();
  return {
    'requests a second': requests / SECONDS,
    'writes a second': writes / SECONDS,
    'missed renewals': log.lines.filter(({ message }) => message.startsWith('Lost')).length,
    'buckets held, of 257': held,
  };
}

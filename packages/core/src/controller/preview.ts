import type { PreviewedWrite } from '../client/write-observer.js';
import type { ControllerSpec } from '../spec/specs.js';
import type { Transport } from '../transport/transport.js';
import type { RunRecord } from './history.js';

/** What `tender plan` gives an operator. Every write is then sent as a dry run, and outside systems are only read. */
export interface Preview {
  /** Unless set, no method of a reconciler is called but `initContext`: a dry run cannot hold back what they do. */
  readonly runsReconcilers: boolean;
  onWrite(write: PreviewedWrite, transport: Transport): void;
  /** Each reply to the client, before a cache strips it. */
  onReply(reply: unknown): void;
  onRun(controller: ControllerSpec, key: string, run: RunRecord): void;
}

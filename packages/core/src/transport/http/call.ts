import type { IncomingHttpHeaders, OutgoingHttpHeaders } from 'node:http';

export interface Outgoing {
  readonly method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  readonly path: string;
  readonly headers: OutgoingHttpHeaders;
  readonly body: Buffer | undefined;
}

/** The only headers of a reply that are read. */
export const REPLY_HEADERS = ['content-encoding', 'content-type', 'retry-after', 'warning'] as const;
export type ReplyHeaders = Pick<IncomingHttpHeaders, (typeof REPLY_HEADERS)[number]>;

/** No method is called before the function that starts the call has returned. */
export interface CallListener {
  /** Asked once the connection stands, just before the bytes leave. If it gives false, it has ended the call. */
  maySend(): boolean;
  onReply(code: number, headers: ReplyHeaders, chunks: Buffer[]): void;
  /** `isStale` says that a socket which had served before was closed with no answer. */
  onBroken(cause: unknown, isStale: boolean): void;
}

/** Ends a call, and closes its socket. */
export type EndCall = () => void;

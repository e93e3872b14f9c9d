import type { FailureStatus } from './errors.js';

export interface ApiRequest {
  readonly method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  /** Path and query, already encoded. */
  readonly path: string;
  readonly body?: string | undefined;
  readonly contentType?: string | undefined;
  readonly accept?: string | undefined;
  /** The reply is given as text, even if it reads as JSON. */
  readonly asText?: boolean | undefined;
  readonly signal?: AbortSignal | undefined;
  /** Milliseconds, in place of the configured deadline. */
  readonly timeout?: number | undefined;
  /** Skips the request-rate limit, so that a backlog cannot cost the lease. */
  readonly urgent?: boolean | undefined;
  /** Called at the last moment before each attempt's bytes leave. If it throws, nothing is sent. */
  readonly guard?: (() => void) | undefined;
  /** Is told the HTTP status of each attempt that gets an answer. */
  readonly onStatus?: ((code: number) => void) | undefined;
}

export interface WatchRequest {
  /** Path and query, already encoded, without `timeoutSeconds`: the transport knows how long it can trust a link. */
  readonly path: string;
  readonly accept?: string | undefined;
  readonly signal: AbortSignal;
  /** The server has answered 200. */
  onOpen(): void;
  /**
   * One whole line of the stream. If it throws, the watch is closed and rejects with that error.
   * After an `unwanted` line, a transport that batches may put off the next lines of all its watches.
   */
  onLine(line: string): 'unwanted' | void;
}

export interface ExecRequest extends Pick<ApiRequest, 'signal' | 'timeout' | 'onStatus'> {
  readonly namespace: string;
  /** The Pod's. */
  readonly name: string;
  readonly container: string | undefined;
  readonly command: readonly string[];
  readonly stdin: Buffer | undefined;
  readonly guard: () => void;
  /** If it throws, the session is closed and rejects with that error. */
  readonly onOutput: (stream: 'stdout' | 'stderr', chunk: Buffer) => void;
}

/** Moves JSON to and from one API server. It knows nothing of kinds. */
export interface Transport {
  /** The server's URL, with no credentials. */
  readonly server: string;
  /** Gives the parsed reply. Rejects with ApiError, ConnectionError, or the signal's reason. */
  send(request: ApiRequest): Promise<unknown>;
  /** Resolves when the stream ends cleanly or the signal aborts. Rejects with ApiError or ConnectionError. */
  watch(request: WatchRequest): Promise<void>;
  /** Runs a command in a Pod, and gives the Status with which it ends. Rejects as `send` does. */
  exec(request: ExecRequest): Promise<FailureStatus>;
  /** Ends every connection and timer. */
  close(): void;
}

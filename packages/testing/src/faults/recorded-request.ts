import type { IncomingHttpHeaders } from 'node:http';

/** One request that a fault proxy received. */
export interface RecordedRequest {
  readonly method: string;
  /** The URL's path, without the query. */
  readonly path: string;
  /** The plural, like `configmaps`. Undefined for discovery and other paths that name no resource. */
  readonly resource: string | undefined;
  readonly namespace: string | undefined;
  readonly name: string | undefined;
  readonly subresource: string | undefined;
  readonly query: URLSearchParams;
  readonly headers: IncomingHttpHeaders;
  /** The body as text; empty when there was none. */
  readonly body: string;
  readonly watch: boolean;
  /** Whether it asks for a change: anything but a read or a dry run. */
  readonly write: boolean;
  /** `1.1` or `2.0`. */
  readonly httpVersion: string;
  /** When it arrived, in milliseconds since the epoch. */
  readonly at: number;
  /** The HTTP status, once there is one. */
  status: number | undefined;
}

type Incoming = { method?: string; url?: string; httpVersion: string; headers: IncomingHttpHeaders };

/** Reads a request as the API server would. */
export function record({ method = 'GET', url = '/', httpVersion, headers }: Incoming, body: string): RecordedRequest {
  const { pathname: path, searchParams: query } = new URL(url, 'https://localhost');
  const [prefix, ...rest] = path.split('/').filter(Boolean).map(decodeURIComponent);
  const parts = prefix === 'api' ? rest.slice(1) : prefix === 'apis' ? rest.slice(2) : [];
  // `namespaces/a/status` is a part of the Namespace, and `namespaces/a/pods` a collection in it.
  const namespaced = parts[0] === 'namespaces' && ![undefined, 'status', 'finalize'].includes(parts[2]);
  const [resource, name, subresource] = parts.slice(namespaced ? 2 : 0);
  return {
    method,
    path,
    resource,
    namespace: namespaced ? parts[1] : undefined,
    name,
    subresource,
    query,
    headers,
    body,
    watch: /^(true|1)$/.test(query.get('watch') ?? ''),
    write: method !== 'GET' && method !== 'HEAD' && !query.has('dryRun'),
    httpVersion,
    at: Date.now(),
    status: undefined,
  };
}

/** The `Status` object with which the API server reports a failure. */
export function failureStatus(code: number, reason = 'Injected', message = `The fault proxy injected ${code}.`) {
  return { apiVersion: 'v1', kind: 'Status', metadata: {}, status: 'Failure', code, reason, message };
}
